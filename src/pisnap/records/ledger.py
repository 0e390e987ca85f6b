"""Single entries, for the views that list them: one session's page and the ledger export."""

from pisnap.records.digest import NO_MODEL, Record, Rollup, Spend


class Event(Record):
    """A prompt, a response, a tool result, a summary or a usage entry."""

    key: int
    at: int
    kind: str  # "prompt" or a `Kind`
    is_dated: bool
    model: str = NO_MODEL
    tool: str = ""
    status: str = ""
    duration_ms: int | None = None
    spend: Spend | None = None
    rollups: tuple[Rollup, ...] = ()


class Tree(Record):
    """The branch of every entry in a file. Branch 0 is the active one."""

    branch_of: dict[int, int]  # by entry key
    timeline: list[tuple[int, int]]  # (time, branch), sorted
