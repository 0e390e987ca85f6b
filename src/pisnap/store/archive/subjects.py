"""The kinds of thing that an archive keeps, and how two states of one are put together."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from pisnap.facts.board import Board
from pisnap.facts.columns import Record
from pisnap.facts.history import Checkout, SavedRun, Sighting
from pisnap.facts.integration import Observation
from pisnap.facts.log import Log
from pisnap.facts.problems import Problem
from pisnap.facts.umbra import UmbraRun
from pisnap.facts.worklog import Remnant, WorkRecord

T = TypeVar("T")


class KeptLog(Record):
    source: str
    name: str  # its path below the folder that was searched
    folders: str  # those above that, as far as other logs may use them to refer to it
    log: Log
    person: str = ""
    is_expected: bool = True


class KeptWorklog(Record):
    records: list[WorkRecord]
    remnants: list[Remnant] = []
    problems: list[Problem] = []
    person: str = ""


class KeptReflog(Record):
    folder: str
    checkouts: list[Checkout]
    sessions: list[str] = []  # the ids of those that ran in this clone


class Forgotten(Record):
    session: str
    logs: list[str]  # the keys of its logs' subjects


class SubjectKind(NamedTuple, Generic[T]):
    name: str
    shape: Any
    # Takes the older state first. Logs are not merged, but compared.
    merge: Callable[[T, T], T] = lambda old, new: new


def _merged_worklog(old: KeptWorklog, new: KeptWorklog) -> KeptWorklog:
    lacking = _lacking(old.records, new.records)
    remnants = [*_lacking(old.remnants, new.remnants), *new.remnants] if lacking else new.remnants
    return KeptWorklog([*lacking, *new.records], remnants, new.problems, new.person or old.person)


def _lacking(old: Sequence[T], new: Sequence[T]) -> list[T]:
    if old == new[: len(old)]:
        return []
    known = set(map(repr, new))
    return [one for one in old if repr(one) not in known]


def _merged_board(old: Board, new: Board) -> Board:
    """Each card as it was last changed, unless it was dropped since."""
    dropped = {stub.id: stub for stub in (*old.dropped, *new.dropped)}
    cards = {card.id: card for card in old.cards}
    cards |= {one.id: one for one in new.cards if one.updated >= cards.get(one.id, one).updated}
    kept = (one for one in cards.values() if one.id not in dropped or one in new.cards)
    return replace(new, cards=list(kept), dropped=list(dropped.values()))


def _merged_reflog(old: KeptReflog, new: KeptReflog) -> KeptReflog:
    """git lets old entries expire."""
    times = {checkout.at for checkout in new.checkouts}
    earlier = [checkout for checkout in old.checkouts if checkout.at not in times]
    checkouts = sorted([*earlier, *new.checkouts], key=lambda one: one.at)
    return KeptReflog(new.folder, checkouts, list(dict.fromkeys(old.sessions + new.sessions)))


def _merged_observations(old: list[Observation], new: list[Observation]) -> list[Observation]:
    counts = Counter(map(repr, old)) - Counter(map(repr, new))
    by_text = {repr(one): one for one in old}
    return [*(by_text[text] for text in counts.elements()), *new]


LOG = SubjectKind[KeptLog]("log", KeptLog)
WORKLOG = SubjectKind[KeptWorklog]("worklog", KeptWorklog, _merged_worklog)
BOARD = SubjectKind[Board]("board", Board, _merged_board)
REFLOG = SubjectKind[KeptReflog]("reflog", KeptReflog, _merged_reflog)
UMBRA_RUN = SubjectKind[UmbraRun]("umbra", UmbraRun)
SAVED_RUN = SubjectKind[SavedRun]("run", SavedRun)
OBSERVATIONS = SubjectKind[list[Observation]](
    "observations", list[Observation], _merged_observations
)
FOLDER = SubjectKind[str]("folder", str)
SIGHTING = SubjectKind[Sighting]("seen", Sighting, max)
FORGOTTEN = SubjectKind[Forgotten](
    "forgotten", Forgotten, lambda old, new: replace(new, logs=sorted({*old.logs, *new.logs}))
)

KINDS: dict[str, SubjectKind[Any]] = {
    kind.name: kind
    for kind in (
        *(LOG, WORKLOG, BOARD, REFLOG, UMBRA_RUN, SAVED_RUN),
        *(OBSERVATIONS, FOLDER, SIGHTING, FORGOTTEN),
    )
}
