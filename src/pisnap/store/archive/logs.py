"""The logs in an archive: their keys, whose they are, and which of their states count."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath

from msgspec.structs import replace

from pisnap.facts.history import LogFile
from pisnap.facts.intervals import union
from pisnap.facts.log import Log
from pisnap.facts.paths import without_share_mark
from pisnap.facts.text import valid_unicode
from pisnap.sources.base import Read
from pisnap.sources.discovery import Unit, original_path
from pisnap.store.archive.files import ArchiveKey, State, oldest_first
from pisnap.store.archive.folder import ArchiveFolder
from pisnap.store.archive.kinds import LOG, ArchivedLog

# Logs refer to each other by at most this many of the last parts of a path.
_PARTS_THAT_NAME = 3
_COUNTS = ("input", "output", "cache_read", "cache_write", "cost")

LiveLogs = Mapping[ArchiveKey, tuple[Unit, ArchivedLog]]  # those that this run has read


def by_key(read: Mapping[str, Read], person_of: Callable[[str], str]) -> LiveLogs:
    """The logs that could be read. A log keeps its key when it is moved or compressed."""
    alike: defaultdict[tuple[str, ...], list[tuple[Unit, ArchivedLog]]] = defaultdict(list)
    for source, logs in read.items():
        for unit, log in logs:
            if log.header or (log.size and unit.is_expected):
                above = "/".join(
                    PurePath(unit.path).parts[-_PARTS_THAT_NAME : -unit.name.count("/")]
                )
                person = person_of(unit.path)
                live = ArchivedLog(
                    source, unit.name, valid_unicode(above), log, person, unit.is_expected
                )
                alike[identity(source, unit.name, log)].append((unit, live))
    return {
        ArchiveKey.of(LOG.name, *shared, nth): pair
        for shared, pairs in alike.items()
        for nth, pair in enumerate(
            sorted(pairs, key=lambda pair: (-pair[1].log.size, pair[1].name))
        )
    }


def identity(source: str, name: str, log: Log) -> tuple[str, ...]:
    """What a log's key is made from. Stored archives depend on it, so it never changes."""
    header, file_name = log.header, original_path(name).rpartition("/")[2]
    if header is None:
        return source, name
    return source, file_name, header.id, without_share_mark(header.cwd)


def save(
    archive: ArchiveFolder,
    key: ArchiveKey,
    live: ArchivedLog,
    colleagues: Container[str] = (),
    former_name: str = "",
) -> None:
    """Add a log's present state, unless the archive has that or more.

    It builds only on a state of the same person or of nobody, so another's name is never replaced.
    A log that is given no name keeps the one that it has, unless that is a colleague's.
    """
    own = "", live.person, former_name

    def is_continued(old: ArchivedLog) -> bool:
        is_own = old.person in own if live.person else old.person not in colleagues
        return is_own and holds_all(live.log, old.log)

    states = oldest_first(archive.states(key))[::-1]
    if live.person and _is_anothers(live, states, own):
        return
    if earlier := next((state for state in states if is_continued(state.value)), None):
        live = _with_what_is_gone(live, earlier.value)
        if live != earlier.value:
            archive.add(key, live, earlier)
    elif not any(_replaces(state.value, live) for state in states):
        archive.add(key, live, None)
    if archive.is_broken and all(holds_all(live.log, state.value.log) for state in states):
        archive.mend(key, live.log.size)


def versions(states: Sequence[State[ArchivedLog]], live: ArchivedLog | None) -> list[ArchivedLog]:
    """The states of a log that count, the earliest first: those that no other makes redundant."""
    if live and live.person and _is_anothers(live, states, ("", live.person)):
        live = replace(live, person="")
    counted: list[ArchivedLog] = []
    for log in [*(state.value for state in oldest_first(states)), *filter(None, [live])]:
        replaced = [earlier for earlier in counted if _replaces(log, earlier)]
        if not replaced and any(_replaces(earlier, log) for earlier in counted):
            counted = [
                _with_what_is_gone(old, log) if _replaces(old, log) else old for old in counted
            ]
        else:
            for earlier in replaced:
                log = _with_what_is_gone(log, earlier)
            counted = [*(old for old in counted if not any(old is gone for gone in replaced)), log]
    counted += _rival_copies(states, counted)
    if len(counted) > 1:
        counted.sort(key=lambda version: version.log.latest)
    return counted


def _rival_copies(
    states: Sequence[State[ArchivedLog]], counted: Sequence[ArchivedLog]
) -> list[ArchivedLog]:
    """States like one that counts, which others archived apart. The ledger decides whose it is.

    A corrected name is no rival, as it builds on the state that it corrects.
    """
    rivals: dict[str, ArchivedLog] = {}
    for log in counted if len(states) > 1 else ():
        alike = [state for state in states if _has_same_steps(state.value.log, log.log)]
        deepest = max((state.depth for state in alike), default=0)
        for state in alike:
            if state.depth == deepest and state.value.person not in ("", log.person):
                rivals[state.value.person] = state.value
    return [rivals[person] for person in sorted(rivals.keys() - {log.person for log in counted})]


def _is_anothers(
    live: ArchivedLog, states: Iterable[State[ArchivedLog]], own_names: Container[str]
) -> bool:
    """Whether a log is only a copy of one that is stored under someone else's name."""
    others = (state.value for state in states if state.value.person not in own_names)
    return any(_has_same_steps(other.log, live.log) for other in others)


def _with_what_is_gone(live: ArchivedLog, earlier: ArchivedLog) -> ArchivedLog:
    """A log with what only an earlier state has: its person, and facts from files beside it."""
    log, old = live.log, earlier.log
    filled = replace(
        log,
        side_names=sorted({*old.side_names, *log.side_names}) if old.side_names else log.side_names,
        side_waits=union([*old.side_waits, *log.side_waits]),
        launching_call=log.launching_call or old.launching_call,
        project=log.project or old.project,
    )
    return replace(live, log=filled, person=live.person or earlier.person)


def mark_repeats(files: Sequence[LogFile]) -> None:
    """Mark the requests in a rewritten log that an earlier state has, so that they count once.

    Steps' keys cannot find them: where copies are not exact, those depend on lines now cut away.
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
            end = file.log.latest
            known_until |= {(log, counts): end for _, _, counts in requests}


def _requests(log: Log) -> Iterator[tuple[int, int, tuple[int, ...]]]:
    """The step, the time and the counts of each request that has any."""
    columns = map(log.requests.tally_column, _COUNTS)
    for step, *counts in zip(log.requests.step, *columns, strict=True):
        if any(counts):
            yield step, log.steps.at[step], tuple(counts)


def _replaces(state: ArchivedLog, other: ArchivedLog) -> bool:
    """Whether one state of a log makes another redundant.

    After a handover the first person's state stays, as only it shows which work was theirs.
    """
    is_handed_over = state.person and other.person not in ("", state.person)
    if is_handed_over and not _has_same_steps(state.log, other.log):
        return False
    # Release 0.2 stored the same requests without their payers.
    if _has_payers(other.log) and not _has_payers(state.log) and holds_all(other.log, state.log):
        return False
    return holds_all(state.log, other.log)


def _has_payers(log: Log) -> bool:
    return any(action.payer for action in log.actions)


def _has_same_steps(log: Log, other: Log) -> bool:
    """Whether keys and times agree. Actions may not, as each release numbers them its own way."""
    return log.steps.key == other.steps.key and log.steps.at == other.steps.at


def holds_all(log: Log, other: Log) -> bool:
    """Whether a log has every step of another, and no less spend."""
    if log.steps == other.steps and log.requests == other.requests:
        return True
    if not set(log.steps.key).issuperset(other.steps.key):
        return False
    return all(a >= b for a, b in zip(_spend(log), _spend(other), strict=True))


def _spend(log: Log) -> Iterator[int]:
    return (sum(log.requests.tally_column(name)) for name in _COUNTS)
