"""The logs in an archive: which is which, and which state of one holds all that another does."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from pathlib import PurePath

from msgspec.structs import replace

from pisnap.facts.history import LogFile
from pisnap.facts.log import Log
from pisnap.sources.base import Read
from pisnap.sources.discovery import Unit, original_path
from pisnap.store.archive.archive import Archive, Kept, by_age
from pisnap.store.archive.files import Subject
from pisnap.store.archive.subjects import LOG, KeptLog

# Logs refer to each other by at most this many of the last parts of a path.
_PARTS_THAT_NAME = 3
_COUNTS = ("input", "output", "cache_read", "cache_write", "cost")


def as_kept(
    read: Mapping[str, Read], person_of: Callable[[str], str]
) -> dict[Subject, tuple[Unit, KeptLog]]:
    """The logs that could be read, by subject. A log keeps that when it is moved or compressed."""
    alike: defaultdict[tuple[object, ...], list[tuple[Unit, KeptLog]]] = defaultdict(list)
    for source, logs in read.items():
        for file, log in logs:
            if log.header or (log.size and file.is_expected):
                above = PurePath(file.path).parts[-_PARTS_THAT_NAME : -file.name.count("/")]
                person = person_of(file.path)
                kept = KeptLog(source, file.name, "/".join(above), log, person, file.is_expected)
                alike[identity(kept)].append((file, kept))
    return {
        Subject.of(LOG.name, *same, nth): pair
        for same, pairs in alike.items()
        for nth, pair in enumerate(sorted(pairs, key=lambda one: (-one[1].log.size, one[1].name)))
    }


def identity(kept: KeptLog) -> tuple[object, ...]:
    header, name = kept.log.header, original_path(kept.name).rpartition("/")[2]
    return (kept.source, name, header.id, header.cwd) if header else (kept.source, kept.name)


def keep(
    archive: Archive, subject: Subject, live: KeptLog, colleagues: Container[str] = ()
) -> None:
    """Add a log's present state, unless the archive has that or more.

    `colleagues` are the people who archive on other machines. An earlier owner who is not
    among them is taken to be the present owner under a former name.
    """

    def continues(old: KeptLog) -> bool:
        return _replaces(live, old) if old.person in colleagues else _holds_all(live.log, old.log)

    states = by_age(archive.states(subject))[::-1]
    earlier = next((one for one in states if continues(one.value)), None)
    if earlier:
        live = with_what_is_gone(live, earlier.value)
        if live != earlier.value:
            archive.add(subject, live, earlier)
    elif not any(_replaces(one.value, live) for one in states):
        archive.add(subject, live, None)


def with_what_is_gone(live: KeptLog, earlier: KeptLog) -> KeptLog:
    """A log with what an earlier state knew from files beside it, or from its owner."""
    log, old = live.log, earlier.log
    filled = replace(
        log,
        side_names=sorted({*old.side_names, *log.side_names}) if old.side_names else log.side_names,
        launching_call=log.launching_call or old.launching_call,
        payer=log.payer or old.payer,
    )
    return replace(live, log=filled, person=live.person or earlier.person)


def versions(states: Sequence[Kept[KeptLog]], live: KeptLog | None) -> list[KeptLog]:
    """The states of a log of which none holds all of another, the earliest first."""
    kept: list[KeptLog] = []
    for state in [*(one.value for one in by_age(states)), *filter(None, [live])]:
        superseded = [one for one in kept if _replaces(state, one)]
        if superseded or not any(_replaces(one, state) for one in kept):
            for earlier in superseded:
                state = with_what_is_gone(state, earlier)
            kept = [*(one for one in kept if not any(one is old for old in superseded)), state]
    return sorted(kept, key=lambda one: max(one.log.steps.at, default=0)) if kept[1:] else kept


def mark_repeats(files: Sequence[LogFile]) -> None:
    """Mark the requests in a rewritten log that an earlier state has, so that they count once.

    Keys do not reveal these: where copies are not exact, a key may depend on lines now cut away.
    """
    rewritten = {(file.header.id, file.name) for file in files if file.version}
    known_until: dict[object, int] = {}  # by log and counts: the end of a state that has them
    for file in files if rewritten else ():
        log = file.header.id, file.name
        if log in rewritten and not file.producer.has_exact_copies:
            requests = list(_requests(file.log))
            file.repeated_steps |= {
                step for step, at, counts in requests if at <= known_until.get((log, counts), 0)
            }
            end = max(file.log.steps.at, default=0)
            known_until |= {(log, counts): end for _, _, counts in requests}


def _requests(log: Log) -> Iterator[tuple[int, int, tuple[int, ...]]]:
    """The step, the time and the counts of each request that has any."""
    columns = map(log.requests.tally_column, _COUNTS)
    for step, *counts in zip(log.requests.step, *columns, strict=True):
        if any(counts):
            yield step, log.steps.at[step], tuple(counts)


def _replaces(state: KeptLog, other: KeptLog) -> bool:
    """Whether one state of a log makes another redundant.

    After a handover the first person's state stays, as only it shows which work was theirs.
    """
    is_handed_over = state.person and other.person not in ("", state.person)
    if is_handed_over and state.log.steps != other.log.steps:
        return False
    return _holds_all(state.log, other.log)


def _holds_all(log: Log, other: Log) -> bool:
    """Whether a log has every step of another, and no less spend."""
    if log.steps == other.steps and log.requests == other.requests:
        return True
    if not set(log.steps.key).issuperset(other.steps.key):
        return False
    return all(a >= b for a, b in zip(_spend(log), _spend(other), strict=True))


def _spend(log: Log) -> Iterator[int]:
    return (sum(log.requests.tally_column(name)) for name in _COUNTS)
