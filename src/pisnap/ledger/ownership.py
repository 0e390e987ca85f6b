"""Counting each step once: of the logs that hold it, the one with the best claim owns it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import groupby, repeat
from typing import NamedTuple

from pisnap.facts.history import LogFile, Origin
from pisnap.facts.instants import DAY_MS, END_OF_TIME
from pisnap.facts.log import PAID
from pisnap.facts.paths import flattened
from pisnap.facts.text import is_random

_UNDATED, _ANY_DAY = -1, -2


class _Rank(IntEnum):
    """How a log came by some steps, the best claim first. Seniority decides among equals."""

    WROTE = 0
    FORKED_IN_PLACE = 1
    FORKED_FROM_ELSEWHERE = 2
    EXPORTED = 3
    FORKED_FROM_EXPORTED = 4
    UNKNOWN = 5
    RELAYED = 6


class Holding(NamedTuple):
    """Consecutive steps of a log, in time order, that are all its own or all copies."""

    file: LogFile
    steps: range
    origin: Origin | None  # where inherited steps were written; None for the log's own
    is_copy: bool = False


def settle_ownership(files: Sequence[LogFile]) -> Iterator[Holding]:
    """Every step of files that are in order of seniority, in that order."""
    origins = _Origins(files)
    claims = [claim for file in files for claim in _claims(file, *origins.of(file))]
    ranked = [holding for _, holding in sorted(claims, key=lambda claim: claim[0])]
    copied = _copied_steps(ranked)
    _prefer_fuller_copies(ranked, copied)
    for _, holding in claims:
        if holding.is_copy or (flags := copied.get(holding.file)) is None:
            yield holding
            continue
        start = holding.steps.start
        for is_copy, run in groupby(flags[start : holding.steps.stop]):
            stop = start + len(bytes(run))
            yield holding._replace(steps=range(start, stop), is_copy=bool(is_copy))
            start = stop


class _Origins:
    """Where each log's inherited steps came from, and how good its claim to them is."""

    def __init__(self, files: Sequence[LogFile]) -> None:
        self._eldest = {(file.header.id, file.header.cwd): file for file in reversed(files)}
        self._named = {_session(file.origin): file.origin for file in files if file.origin}
        self._present = {_session(_own(file)) for file in files}

    def of(self, file: LogFile) -> tuple[_Rank, Origin]:
        own, origin = _own(file), file.origin
        if origin is None:
            # An export repeats its own session, and only other logs can tell that this was a fork.
            eldest = self._eldest[file.header.id, file.header.cwd]
            started = self._named.get(_session(own), own).started
            return _Rank.EXPORTED, own._replace(
                started=eldest.header.born if eldest.origin else started
            )
        if origin.folder == own.folder:
            return _Rank.FORKED_IN_PLACE, origin
        # An export of the origin says more about it than a fork in another folder does.
        if _session(origin) in self._present:
            return _Rank.FORKED_FROM_EXPORTED, origin
        return _Rank.FORKED_FROM_ELSEWHERE if origin.folder or origin.id else _Rank.UNKNOWN, origin


def _own(file: LogFile) -> Origin:
    return Origin(file.header.id, 0, flattened(file.header.cwd))


def _session(origin: Origin) -> tuple[str, str]:
    """What two mentions of a session have in common. A UUID needs no folder."""
    return (origin.id, "" if is_random(origin.id) else origin.folder)


def _claims(file: LogFile, rank: _Rank, origin: Origin) -> Iterator[tuple[_Rank, Holding]]:
    """Split a log into what it wrote, what its parent wrote, and what that one inherited."""
    header = file.header
    since = min(origin.started, header.born)
    eras = (
        (_Rank.UNKNOWN, Origin(), 0, since),
        (rank, origin, since, header.born),
        (_Rank.WROTE, None, header.born, END_OF_TIME),
    )
    for ordered in file.log.in_time_order():
        for rank, written_in, start, end in eras:
            if start < end and (steps := file.log.between(ordered, start, end)):
                for part, is_copy in _cut_at_repeats(file, steps):
                    holding = Holding(file, part, written_in, is_copy)
                    yield _Rank.RELAYED if is_copy else rank, holding


def _cut_at_repeats(file: LogFile, steps: range) -> Iterator[tuple[range, bool]]:
    """Parts of these steps, each with whether its source found it in a better log."""
    if not file.repeated_steps:
        yield steps, False
        return
    for is_repeated, run in groupby(steps, file.repeated_steps.__contains__):
        part = list(run)
        yield range(part[0], part[-1] + 1), is_repeated


def _copied_steps(ranked: Sequence[Holding]) -> dict[LogFile, bytearray]:
    """For each log that has copies, a flag for each step."""
    copied: dict[LogFile, bytearray] = {}
    for rivals in _rival_groups(ranked):
        held_by: dict[int, LogFile] = {}
        for holding, steps in rivals if len(rivals) > 1 else ():
            file = holding.file
            keys = [*file.log.steps.key[steps.start : steps.stop]]
            if shared := _true_copies(held_by.keys() & keys, holding, held_by):
                flags = copied.get(file) or copied.setdefault(file, bytearray(file.log.steps.rows))
                for step, key in zip(steps, keys, strict=True):
                    flags[step] |= key in shared
            held_by.update(zip(keys, repeat(file)))
    return copied


def _rival_groups(ranked: Sequence[Holding]) -> Iterable[list[tuple[Holding, range]]]:
    """The groups of steps within which keys are compared, each with the best claim first.

    Where a copy keeps its time, a group is one day, which bounds the memory. Where it does not,
    each family of forks is also a group, lest a stranger with the same key come between them.
    """
    inexact = [claim for claim in ranked if not claim.file.producer.has_exact_copies]
    families: dict[str, list[tuple[Holding, range]]] = {
        _ancestor(claim.file): [] for claim in inexact if claim.file.origin
    }
    for holding in inexact if families else ():
        families.get(_ancestor(holding.file), []).append((holding, holding.steps))
    by_day: defaultdict[int, list[tuple[Holding, range]]] = defaultdict(list)
    for holding in ranked:
        for day, steps in _days(holding):
            by_day[day].append((holding, steps))
    return *by_day.values(), *families.values()


def _days(holding: Holding) -> Iterator[tuple[int, range]]:
    log, rest = holding.file.log, holding.steps
    if not holding.file.producer.has_exact_copies:
        yield _ANY_DAY, rest
        return
    yield from ((_UNDATED, range(step, step + 1)) for step in log.undated if step in rest)
    while rest:
        day = log.steps.at[rest.start] // DAY_MS
        steps = log.between(rest, 0, (day + 1) * DAY_MS)
        yield day, steps
        rest = rest[len(steps) :]


def _true_copies(shared: set[int], holding: Holding, held_by: dict[int, LogFile]) -> set[int]:
    """The shared keys that are copies. Unrelated sessions can log a prompt at the same instant."""
    if holding.origin or not shared:
        return shared
    own, related = holding.file.header, {held_by[key] for key in shared if key & PAID}
    others = {held_by[key] for key in shared} - related
    related |= {
        other for other in others if (other.header.id, other.header.cwd) == (own.id, own.cwd)
    }
    if not holding.file.producer.has_exact_copies:
        related |= {other for other in others if _ancestor(other) == _ancestor(holding.file)}
    return {key for key in shared if held_by[key] in related}


def _ancestor(file: LogFile) -> str:
    """The id of the first session in a chain of forks."""
    first = file.lineage()[-1]
    return first.origin.id if first.origin else first.header.id


def _prefer_fuller_copies(ranked: Sequence[Holding], copied: dict[LogFile, bytearray]) -> None:
    """Where copies of a request differ, as one was taken while it streamed, the largest counts."""
    fullest: dict[int, tuple[int, LogFile, int]] = {}
    for file in dict.fromkeys(claim.file for claim in ranked if claim.file in copied):
        if not file.producer.has_exact_copies:
            keys, flags = file.log.steps.key, copied[file]
            for step, tokens in file.log.requests.tokens_by_step().items():
                is_rival = flags[step] and step not in file.repeated_steps
                if is_rival and keys[step] & PAID and tokens > fullest.get(keys[step], (0,))[0]:
                    fullest[keys[step]] = tokens, file, step
    for file in dict.fromkeys(claim.file for claim in ranked) if fullest else ():
        if fullest.keys().isdisjoint(keys := file.log.steps.key):
            continue
        flags = copied.setdefault(file, bytearray(file.log.steps.rows))
        for step, tokens in file.log.requests.tokens_by_step().items():
            most, holder, at = fullest.get(keys[step], (0, file, step))
            if tokens < most and not flags[step]:
                flags[step], copied[holder][at] = True, False
