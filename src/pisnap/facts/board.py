"""A team's feature board. Notes, block reasons and contracts are never kept."""

from pisnap.facts.columns import Record

LANES = ("backlog", "plan", "execute", "blocked", "done")


class Move(Record):
    lane: str
    at: int


class Card(Record):
    id: str
    title: str
    lane: str
    is_archived: bool
    priority: int  # 0 is the highest
    owner: str | None
    owner_session: str | None
    handed_over: int | None
    depends_on: list[str]
    is_offered: bool
    lacks_plan: bool
    lacks_approval: bool
    lacks_review: bool
    commit: str | None
    landed: int | None
    created: int
    updated: int
    moves: list[Move]
    is_log_complete: bool


class Dropped(Record):
    id: str
    title: str
    at: int


class Board(Record):
    path: str
    key: str
    cards: list[Card]
    dropped: list[Dropped]
