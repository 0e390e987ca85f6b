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

_UNDATED = -1


class _Rank(IntEnum):
    """How a log came by some steps, the best claim first. Seniority decides among equals."""

    WROTE = 0
    FORKED_IN_PLACE = 1
    FORKED_FROM_ELSEWHERE = 2
    EXPORTED = 3
    UNKNOWN = 4
    RELAYED = 5


class Holding(NamedTuple):
    """Consecutive steps of a log, in time order, that are all its own or all copies."""

    file: LogFile
    steps: range
    origin: Origin | None  # where inherited steps were written; None for the log's own
    is_copy: bool = False


def settle_ownership(files: Sequence[LogFile]) -> Iterator[Holding]:
    """Every step of files that are in order of seniority, in that order."""
    eldest: dict[tuple[str, str], LogFile] = {}
    claims = [
        claim
        for file in files
        for claim in _claims(file, eldest.setdefault((file.header.id, file.header.cwd), file))
    ]
    copied = _copied_steps(holding for _, holding in sorted(claims, key=lambda claim: claim[0]))
    for _, holding in claims:
        if holding.is_copy or (flags := copied.get(holding.file)) is None:
            yield holding
            continue
        start = holding.steps.start
        for is_copy, run in groupby(flags[start : holding.steps.stop]):
            stop = start + len(bytes(run))
            yield holding._replace(steps=range(start, stop), is_copy=bool(is_copy))
            start = stop


def _claims(file: LogFile, eldest: LogFile) -> Iterator[tuple[_Rank, Holding]]:
    """Split a log into what it wrote, what its parent wrote, and what that one inherited."""
    header, here = file.header, flattened(file.header.cwd)
    if origin := file.origin:
        rank = _Rank.FORKED_IN_PLACE if origin.folder == here else _Rank.FORKED_FROM_ELSEWHERE
        rank = rank if origin.folder or origin.id else _Rank.UNKNOWN
    else:
        # An export repeats its own session, and does not say that this was a fork.
        rank, origin = (
            _Rank.EXPORTED,
            Origin(header.id, eldest.header.born * bool(eldest.origin), here),
        )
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


def _copied_steps(ranked: Iterable[Holding]) -> dict[LogFile, bytearray]:
    """For each log that has copies, a flag for each step.

    A copy keeps its time, so keys are compared a day at a time, which bounds the memory.
    """
    by_day: defaultdict[int, list[tuple[Holding, range]]] = defaultdict(list)
    for holding in ranked:
        for day, steps in _days(holding):
            by_day[day].append((holding, steps))

    copied: dict[LogFile, bytearray] = {}
    for rivals in by_day.values():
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


def _days(holding: Holding) -> Iterator[tuple[int, range]]:
    log, rest = holding.file.log, holding.steps
    yield from ((_UNDATED, range(step, step + 1)) for step in log.undated if step in rest)
    while rest:
        day = log.steps.at[rest.start] // DAY_MS
        steps = log.between(rest, 0, (day + 1) * DAY_MS)
        yield day, steps
        rest = rest[len(steps) :]


def _true_copies(shared: set[int], holding: Holding, held_by: dict[int, LogFile]) -> set[int]:
    """Leave out coincidences: unrelated sessions can log a prompt in the same millisecond."""
    if holding.origin or not shared:
        return shared
    own, related = holding.file.header, {held_by[key] for key in shared if key & PAID}
    others = {held_by[key] for key in shared} - related
    related |= {one for one in others if (one.header.id, one.header.cwd) == (own.id, own.cwd)}
    return {key for key in shared if held_by[key] in related}
