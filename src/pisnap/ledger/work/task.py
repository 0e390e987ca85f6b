"""A task: one prompt and all the work it caused."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from pisnap.facts.instants import Span
from pisnap.ledger.intervals import length, subtract
from pisnap.ledger.model import Attribution
from pisnap.ledger.work.matching import Family


class Task(Struct, gc=False):
    """A whole task, or the part of one that falls on one day."""

    began: int  # of the whole task
    start: int
    end: int
    attribution: Attribution
    status: str
    breaks: Sequence[Span] = ()  # between start and end, when it was not under way
    waits: Sequence[Span] = ()  # when it was under way and waiting for the user
    unplaced_ms: int = 0  # further waiting, of which only the total is known
    family: Family | None = None  # the work records that measured it, if any did
    first_part: "Task | None" = None  # set in the later parts of a task that was cut
    git_branch: str = ""  # of a part
    is_timed: bool = False  # its session's own log measured it

    @property
    def is_measured(self) -> bool:
        return self.is_timed or self.family is not None

    @property
    def evidence(self) -> Literal["measured", "inferred"]:
        return "measured" if self.is_measured else "inferred"

    @property
    def id(self) -> str:
        return self.family.head.id if self.family else f"{self.evidence}-{self.began}"

    @property
    def spans(self) -> list[Span]:
        """When it was under way."""
        whole = self.start, self.end
        return subtract(whole, self.breaks) if self.breaks or self.start == self.end else [whole]

    @property
    def busy(self) -> list[Span]:
        """When it was under way and not known to be waiting."""
        if not self.waits:
            return self.spans
        return subtract((self.start, self.end), (*self.breaks, *self.waits))

    @property
    def wall_ms(self) -> int:
        return self.end - self.start - (length(self.breaks) if self.breaks else 0)

    @property
    def work_ms(self) -> int:
        return self.wall_ms - self.unplaced_ms - (length(self.waits) if self.waits else 0)

    def set_times(self, spans: Sequence[Span], busy: Sequence[Span]) -> None:
        """Say when it was under way, and when in that time it was not waiting."""
        self.start, self.end = (spans[0][0], spans[-1][1]) if spans else (self.began, self.began)
        self.breaks = subtract((self.start, self.end), spans) or ()
        self.waits = subtract((self.start, self.end), (*self.breaks, *busy)) or ()
