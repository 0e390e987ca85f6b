"""Whether facts from an archive hold together, as those from a reader always do."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import le
from typing import Any

from msgspec import Struct

from pisnap.facts.board import LANES, Card, Move
from pisnap.facts.columns import Table
from pisnap.facts.instants import END_OF_TIME
from pisnap.facts.log import TURN_ENDINGS, Action, Command, Log, Offer, RunNote
from pisnap.facts.text import printable

# The numbers that may be anything: process ids, exit codes and keys.
_FREE = ("pid", "parent_pid", "top_process", "exit_code", "index", "total", "opening", "since")
_RUN_STATUSES = ("", "succeeded", "failed", "interrupted", "running", "unknown")
# These are paths, which a report cleans as it names them.
_PATHS = ("cwd", "parent", "child", "name", "folders", "folder", "project", "payer", "log_name")


def check(value: Any) -> None:
    """Raise ValueError for facts that would mislead or break a report."""
    if not all(_holds(value, "")):
        raise ValueError


def _holds(value: Any, field: str) -> Iterator[bool]:
    if isinstance(value, Table) or field in _FREE:
        return
    if isinstance(value, Action | Offer) and field:
        yield _shared_holds(value)
    elif isinstance(value, Struct):
        yield from _log_holds(value) if isinstance(value, Log) else ()
        yield not isinstance(value, RunNote) or value.status in _RUN_STATUSES
        yield not isinstance(value, Card | Move) or value.lane in LANES
        yield not isinstance(value, Card) or value.id.isdecimal()
        yield not isinstance(value, Command) or printable(value.name) == value.name
        for name in value.__struct_fields__:
            if one := getattr(value, name):
                yield from _holds(one, name)
    elif isinstance(value, dict | list | tuple):
        for one in value.values() if isinstance(value, dict) else value:
            yield from _holds(one, field)
    elif isinstance(value, str):
        yield field in _PATHS or printable(value) == value
    elif isinstance(value, int):
        yield 0 <= value < (2**62 if field == "cost" else END_OF_TIME)


@lru_cache(maxsize=4096)
def _shared_holds(value: Action | Offer) -> bool:
    """Most logs have the same few."""
    return all(_holds(value, ""))


def _log_holds(log: Log) -> Iterator[bool]:
    steps, actions, requests = log.steps.rows, len(log.actions), log.requests
    by_step = log.names, log.folders, log.git_branches, log.unlogged, log.runs, log.summaries
    yield _below(steps, *by_step, log.relayed, log.undated, log.setbacks)
    yield _below(steps, log.checkouts, log.commands)
    yield _below(steps, requests.step, log.calls.step, log.marks.step)
    yield _below(steps, log.turns.first_step, log.turns.last_step)
    yield _below(steps, [one.step for one in log.running_totals])
    yield _below(steps, log.base.opening[:1] if log.base and log.base.opening else ())
    yield _below(actions, log.steps.action, requests.action, log.calls.action)
    yield _below(requests.rows, log.misses, log.rollups)
    yield _below(log.turns.rows, log.gaps.turn)
    yield _below(len(TURN_ENDINGS), log.turns.ending)
    yield _below(len(log.counters), log.marks.counter)
    yield _below(len(log.offers), [one.offer for one in log.actions if one.offer is not None])
    yield _below(END_OF_TIME, log.steps.at, log.turns.start, log.turns.end, log.gaps.end)
    yield _below(END_OF_TIME, log.steps.duration_ms, requests.latency_ms, log.marks.count)
    yield _below(2**51, *requests.tally_columns())
    yield all(map(le, log.steps.back, range(1, steps + 1)))
    yield all(map(le, log.turns.start, log.turns.end))
    yield all(_is_sorted(log.steps.at[part.start : part.stop]) for part in log.in_time_order())
    yield all(_is_sorted(requests.step[a:b]) for a, b in _runs_of(requests.action))
    yield all(requests.tally(row).input + requests.tally(row).cache_write for row in log.misses)


def _below(limit: int, *columns: Iterable[int]) -> bool:
    return all(min(one, default=0) >= 0 and max(one, default=-1) < limit for one in columns)


def _is_sorted(values: Sequence[int]) -> bool:
    return all(map(le, values, values[1:]))


def _runs_of(column: Sequence[int]) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(column):
        yield start, (start := bisect_right(column, column[start], start))
