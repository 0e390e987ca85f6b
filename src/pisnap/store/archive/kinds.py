"""The kinds of fact that an archive keeps, and how two states of each are merged."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from pisnap.facts.columns import Fact
from pisnap.facts.extensions import Remnant, TeamBoard, UmbraRun, WorkRecord
from pisnap.facts.history import Checkout, SavedRun, Sighting, Watch, Worktree
from pisnap.facts.integration import Observation
from pisnap.facts.log import Log
from pisnap.facts.problems import Problem
from pisnap.store.archive import watches

T = TypeVar("T")


class ArchivedLog(Fact):
    source: str
    name: str  # its path below the folder that was searched
    folders: str  # those above that, as far as other logs may use them to refer to it
    log: Log
    person: str = ""
    is_expected: bool = True


class ArchivedWorklog(Fact):
    records: list[WorkRecord]
    remnants: list[Remnant] = []
    problems: list[Problem] = []
    person: str = ""


class ArchivedReflog(Fact):
    folder: str
    checkouts: list[Checkout]
    sessions: list[str] = []  # the ids of those that ran in this clone


class Forgotten(Fact):
    session: str  # the digest of its id
    logs: list[str]  # the digests of its logs' keys and paths' endings, and of its subagents' ids
    # The keys of the steps that it wrote and of the others in its logs, by which to know a fork.
    steps: list[int] = []
    inherited: list[int] = []
    since: int = 0  # the time of the first step that it wrote, by which to know its parent


class FactKind(NamedTuple, Generic[T]):
    name: str  # as in its files' names
    type: Any
    # Takes the older state first. The states of a log are not merged: see `logs.versions`.
    merge: Callable[[T, T], T] = lambda old, new: new


def _merged_worklog(old: ArchivedWorklog, new: ArchivedWorklog) -> ArchivedWorklog:
    lacking = _lacking(old.records, new.records)
    remnants = [*_lacking(old.remnants, new.remnants), *new.remnants] if lacking else new.remnants
    person = new.person or old.person
    return ArchivedWorklog([*lacking, *new.records], remnants, new.problems, person)


def _lacking(old: Sequence[T], new: Sequence[T]) -> list[T]:
    """The old records that are not among the new."""
    if old == new[: len(old)]:
        return []
    known = set(map(repr, new))
    return [record for record in old if repr(record) not in known]


def _merged_board(old: TeamBoard, new: TeamBoard) -> TeamBoard:
    """Each card as it was last changed, unless it was dropped since."""
    dropped = {stub.id: stub for stub in (*old.dropped, *new.dropped)}
    cards = {card.id: card for card in old.cards}
    for card in new.cards:
        if card.updated >= cards.get(card.id, card).updated:
            cards[card.id] = card
    kept = (card for card in cards.values() if card.id not in dropped or card in new.cards)
    return replace(new, cards=list(kept), dropped=list(dropped.values()))


def _merged_reflog(old: ArchivedReflog, new: ArchivedReflog) -> ArchivedReflog:
    """The new checkouts, and the old ones that git has since let expire."""
    last = max((checkout.at for checkout in old.checkouts), default=0)
    # Where the new one knows no branch, the old one stands, if it also saw that time end.
    known = {checkout.at for checkout in old.checkouts if checkout.at < last}
    gaps = {at for at, name in dict(new.checkouts).items() if not name and at in known}
    later = [checkout for checkout in new.checkouts if checkout.at not in gaps]
    times = {checkout.at for checkout in later}
    earlier = [checkout for checkout in old.checkouts if checkout.at not in times]
    for gap, end in pairwise(new.checkouts):
        is_open = not gap.git_branch and gap.at < last < end.at
        if is_open and earlier[-1].git_branch != end.git_branch:
            earlier[-1] = Checkout(last, "")  # more checkouts may have followed, and expired
    checkouts = sorted([*earlier, *later], key=lambda checkout: checkout.at)
    return ArchivedReflog(new.folder, checkouts, list(dict.fromkeys(old.sessions + new.sessions)))


def _merged_worktree(old: Worktree, new: Worktree) -> Worktree:
    return new._replace(sessions=list(dict.fromkeys(old.sessions + new.sessions)))


def _merged_observations(old: list[Observation], new: list[Observation]) -> list[Observation]:
    counts = Counter(map(repr, old)) - Counter(map(repr, new))
    by_text = {repr(observation): observation for observation in old}
    return [*(by_text[text] for text in counts.elements()), *new]


def _merged_forgotten(old: Forgotten, new: Forgotten) -> Forgotten:
    steps, inherited = sorted({*old.steps, *new.steps}), sorted({*old.inherited, *new.inherited})
    since = min(filter(None, (old.since, new.since)), default=0)
    return Forgotten(new.session, sorted({*old.logs, *new.logs}), steps, inherited, since)


LOG = FactKind[ArchivedLog]("log", ArchivedLog)
WORKLOG = FactKind[ArchivedWorklog]("worklog", ArchivedWorklog, _merged_worklog)
BOARD = FactKind[TeamBoard]("board", TeamBoard, _merged_board)
REFLOG = FactKind[ArchivedReflog]("reflog", ArchivedReflog, _merged_reflog)
WORKTREE = FactKind[Worktree]("worktree", Worktree, _merged_worktree)
UMBRA_RUN = FactKind[UmbraRun]("umbra", UmbraRun)
SAVED_RUN = FactKind[SavedRun]("run", SavedRun)
OBSERVATIONS = FactKind[list[Observation]]("observations", list[Observation], _merged_observations)
FOLDER = FactKind[str]("folder", str)
SIGHTING = FactKind[Sighting]("seen", Sighting, max)
WATCH = FactKind[Watch]("watch", Watch, watches.merged)
# The names of broken states whose facts were saved again.
MENDED = FactKind[list[str]]("mended", list[str])
FORGOTTEN = FactKind[Forgotten]("forgotten", Forgotten, _merged_forgotten)

# What Pi's extensions leave. It counts as Pi's where an archive keeps only some agents.
OF_PI: tuple[FactKind[Any], ...] = WORKLOG, BOARD, UMBRA_RUN, SAVED_RUN, OBSERVATIONS, FOLDER
_ALL: tuple[FactKind[Any], ...] = LOG, REFLOG, WORKTREE, SIGHTING, WATCH, MENDED, FORGOTTEN, *OF_PI
KINDS = {kind.name: kind for kind in _ALL}
