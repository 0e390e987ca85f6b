"""A task: one prompt and all the work it caused."""

from msgspec import Struct

from pisnap.accounting.history import Session
from pisnap.records.instants import Span
from pisnap.records.worklog import WorkRecord


class Task(Struct, gc=False):
    start: int
    spans: list[Span]  # when it was under way
    busy: list[Span]  # the same, less the waits whose times are known
    waiting_ms: int  # waiting of which only the total is known
    status: str
    project: str
    session_id: str
    session: Session | None  # None if Pi's logs do not have it
    path: str  # of the log that shows it
    records: tuple[WorkRecord, ...] = ()  # the orchestrator's, then its children's; or inferred
    cost: int = 0  # as kankaku saw it, which is never added to Pi's

    @property
    def id(self) -> str:
        return self.records[0].id if self.records else f"inferred-{self.start}"
