"""A run of pi-umbra-subagents: headless Pi processes in phases.

umbra calls such a process a branch. Here it is a job, as a branch is a path through a session.
"""

from pisnap.facts.columns import Record


class Job(Record):
    stem: str  # its name in file names
    phase: str
    name: str
    parent: str | None
    index: float
    model: str
    status: str
    report: str | None
    context_tokens: int | None  # the size of its last request, not what it spent
    started: int | None
    updated: int | None
    has_exited: bool
    exit_code: int | None

    @property
    def is_settled(self) -> bool:
        """Otherwise it may be at work or long dead; the files cannot tell."""
        return self.has_exited or self.status in ("done", "error")


class UmbraRun(Record):
    folder: str
    name: str
    project: str
    started: int | None
    phases: list[str]
    jobs: list[Job]
