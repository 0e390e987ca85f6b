"""Facts as the structs of the stored format, and back.

Each fact is paired with its stored struct here, and fields are passed between them by keyword.
So a field that only one of the two has is a TypeError, and is never dropped in silence.
"""

import struct
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, groupby
from operator import le, sub
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict

from pisnap.facts import extensions, history, log
from pisnap.facts.columns import Table
from pisnap.facts.integration import Observation
from pisnap.facts.log import Log
from pisnap.facts.problems import Code, Problem
from pisnap.facts.tally import LOGGED_FIELDS, Tally, logged_fields
from pisnap.store.archive import format, kinds

# Without a column to prove its length, a table of a few bytes could ask for any memory.
_MOST_EMPTY_ROWS = 10_000


def to_json(kind: str, value: Any) -> Any:
    """A fact as the JSON value that is stored for it."""
    plain = msgspec.to_builtins(_CONVERSIONS[kind].store(value), str_keys=True)
    if kind == kinds.LOG.name:
        plain["log"].setdefault("requests", {})
    return plain


def from_json(kind: str, plain: Any) -> Any:
    """The fact in a JSON value. Raises ValueError, with the reason, unless all of it is sound."""
    try:
        return _CONVERSIONS[kind].load(msgspec.convert(plain, format.SHAPES[kind], str_keys=True))
    except (struct.error, OverflowError):
        raise ValueError("a number is out of range") from None


class _Conversion(NamedTuple):
    store: Callable[[Any], Any]
    load: Callable[[Any], Any]


def _pair(
    fact: Callable[..., Any], stored: Callable[..., Any], **inner: _Conversion
) -> _Conversion:
    """A record. Its fields are copied, except for those that have a conversion of their own."""

    def store(value: Any) -> Any:
        fields = asdict(value) if isinstance(value, msgspec.Struct) else value._asdict()
        for name, conversion in inner.items():
            fields[name] = conversion.store(fields[name])
        return stored(**fields)

    def load(value: Any) -> Any:
        fields = asdict(value)
        for name, conversion in inner.items():
            fields[name] = conversion.load(fields[name])
        return fact(**fields)

    return _Conversion(store, load)


def _optional(inner: _Conversion) -> _Conversion:
    return _Conversion(
        lambda value: None if value is None else inner.store(value),
        lambda value: None if value is None else inner.load(value),
    )


def _list(inner: _Conversion) -> _Conversion:
    return _Conversion(
        lambda values: list(map(inner.store, values)), lambda values: list(map(inner.load, values))
    )


def _dict(inner: _Conversion) -> _Conversion:
    return _Conversion(
        lambda values: {key: inner.store(value) for key, value in values.items()},
        lambda values: {key: inner.load(value) for key, value in values.items()},
    )


def _table(fact: type[Table], stored: type[format.StoredTable]) -> _Conversion:
    names = fact.names()

    def store(table: Table) -> Any:
        columns = {name: table.column(position) for position, name in enumerate(names)}
        return _stored_table(stored, columns, range(table.rows)) if table.rows else None

    def load(table: format.StoredTable | None) -> Table:
        columns = _columns([table] if table else [], names)
        return fact.of_columns([columns[name] for name in names])

    return _Conversion(store, load)


def _stored_table(
    stored: type[format.StoredTable], columns: Mapping[str, Sequence[int]], rows: range, **more: Any
) -> format.StoredTable:
    def stored_column(name: str) -> list[int]:
        if not any(values := columns[name][rows.start : rows.stop]):
            return []
        is_relative = stored.__annotations__[name] is format.Differences
        return list(map(sub, values, chain([0], values)) if is_relative else values)

    return stored(len(rows), **{name: stored_column(name) for name in columns}, **more)


def _columns(tables: Sequence[format.StoredTable], names: Sequence[str]) -> dict[str, list[int]]:
    """The columns of these tables, one table below the other."""
    empty = (table for table in tables if not any(getattr(table, name) for name in names))
    if sum(table.rows for table in empty) > _MOST_EMPTY_ROWS:
        raise ValueError("a table lacks its rows")
    columns: dict[str, list[int]] = {name: [] for name in names}
    for table in tables:
        given = {name: getattr(table, name) for name in names}
        if any(values and len(values) != table.rows for values in given.values()):
            raise ValueError("a column has the wrong length")
        types = type(table).__annotations__
        for name, values in given.items():
            is_relative = values and types[name] is format.Differences
            columns[name] += accumulate(values) if is_relative else values or bytes(table.rows)
    return columns


_REQUEST_COLUMNS = [name for name in log.Requests.names() if name != "action"]
_MISS = _pair(log.CacheMiss, format.StoredCacheMiss)
_ROLLUP = _pair(log.Rollup, format.StoredRollup)


def _stored_log(
    requests: log.Requests, misses: dict[int, Any], rollups: dict[int, Any], **fields: Any
) -> format.StoredLog:
    """Cuts the requests into a table for each action, each with its own misses and rollups."""
    if fields.pop("nested"):
        raise TypeError("nested logs are stored one by one")
    del fields["slow_calls"]
    columns = {name: requests.column(position) for position, name in enumerate(requests.names())}
    tables: dict[int, Any] = {}
    rows = range(0)
    for action, group in groupby(columns.pop("action")):
        rows = range(rows.stop, rows.stop + len(list(group)))
        own_misses, own_rollups = (
            {row - rows.start: conversion.store(notes[row]) for row in notes if row in rows}
            for notes, conversion in ((misses, _MISS), (rollups, _ROLLUP))
        )
        tables[action] = _stored_table(
            format.StoredRequests, columns, rows, misses=own_misses, rollups=own_rollups
        )
    return format.StoredLog(requests=tables, **fields)


def _loaded_log(requests: dict[int, format.StoredRequests], **fields: Any) -> Log:
    tables = dict(sorted(requests.items()))
    columns = _columns(list(tables.values()), _REQUEST_COLUMNS)
    actions = columns["action"] = []
    misses: dict[int, log.CacheMiss] = {}
    rollups: dict[int, log.Rollup] = {}
    for action, table in tables.items():
        misses |= {len(actions) + row: _MISS.load(miss) for row, miss in table.misses.items()}
        rollups |= {len(actions) + row: _ROLLUP.load(note) for row, note in table.rollups.items()}
        actions += [action] * table.rows
    whole = log.Requests.of_columns([columns[name] for name in log.Requests.names()])
    loaded = Log(requests=whole, misses=misses, rollups=rollups, **fields)
    if not all(_invariants(loaded)):
        raise ValueError("a log's tables do not agree")
    return loaded


def _invariants(facts: Log) -> Iterator[bool]:
    """What every reader's logs hold to, and the ledger relies on, beyond the bounds of a field."""
    steps, requests, calls, turns = facts.steps, facts.requests, facts.calls, facts.turns
    opening = facts.base.opening or () if facts.base else ()
    yield _below(steps.rows, facts.names, facts.folders, facts.git_branches, facts.unlogged)
    yield _below(steps.rows, facts.runs, facts.summaries, facts.relayed, facts.undated)
    yield _below(steps.rows, facts.setbacks, facts.checkouts, facts.commands, opening[:1])
    yield _below(steps.rows, requests.step, calls.step, facts.marks.step)
    yield _below(steps.rows, turns.first_step, turns.last_step)
    yield _below(steps.rows, (total.step for total in facts.running_totals))
    yield _below(len(facts.actions), steps.action, requests.action, calls.action)
    yield _below(requests.rows, facts.misses, facts.rollups)
    yield _below(turns.rows, facts.gaps.turn)
    yield _below(len(log.TURN_ENDINGS), turns.ending)
    yield _below(len(facts.counters), facts.marks.counter)
    yield _below(
        len(facts.offers), (action.offer for action in facts.actions if action.offer is not None)
    )
    yield _below(format.END_OF_INSTANTS, steps.at, turns.end, calls.answered_at)
    yield _below(format.END_OF_INSTANTS, facts.gaps.start, facts.gaps.end)
    yield _below(2**64, opening, (checkpoint.total for checkpoint in facts.checkpoints))
    yield all(map(le, steps.back, range(1, steps.rows + 1)))
    yield all(map(le, turns.start, turns.end))
    yield all(_is_sorted(steps.at[part.start : part.stop]) for part in facts.in_time_order())
    yield _is_sorted(list(zip(requests.action, requests.step, strict=True)))
    paid, written = requests.tally_column("input"), requests.tally_column("cache_write")
    yield all(paid[row] + written[row] for row in facts.misses)


def _below(limit: int, *columns: Iterable[int]) -> bool:
    return all(max(column, default=-1) < limit for column in columns)


def _is_sorted(values: Sequence[Any]) -> bool:
    return all(map(le, values, values[1:]))


# A tally's later fields are the ledger's estimates, which no log has.
_TALLY = _Conversion(
    lambda tally: format.StoredTally(**dict(zip(LOGGED_FIELDS, logged_fields(tally), strict=True))),
    lambda stored: Tally(**asdict(stored)),
)
_PROBLEMS = _list(_pair(Problem, format.StoredProblem, code=_Conversion(str, Code)))
_ACTION = _pair(log.Action, format.StoredAction, kind=_Conversion(str, log.Kind))
_RUN_NOTE = _pair(log.RunNote, format.StoredRunNote, reported=_optional(_TALLY))
_SUMMARY = _pair(
    log.Summary,
    format.StoredSummary,
    action=_ACTION,
    tally=_TALLY,
    match=_Conversion(str, log.SummaryMatch),
)
_LOG = _pair(
    _loaded_log,
    _stored_log,
    header=_optional(_pair(log.Header, format.StoredHeader)),
    problems=_PROBLEMS,
    base=_optional(_pair(log.Base, format.StoredBase)),
    checkpoints=_list(_pair(log.Checkpoint, format.StoredCheckpoint)),
    running_totals=_list(
        _pair(log.RunningTotal, format.StoredRunningTotal, by_model=_dict(_TALLY))
    ),
    actions=_list(_ACTION),
    steps=_table(log.Steps, format.StoredSteps),
    calls=_table(log.ToolCalls, format.StoredCalls),
    turns=_table(log.Turns, format.StoredTurns),
    gaps=_table(log.Gaps, format.StoredGaps),
    marks=_table(log.Marks, format.StoredMarks),
    offers=_list(_pair(log.Offer, format.StoredOffer)),
    unlogged=_dict(_dict(_TALLY)),
    runs=_dict(_list(_RUN_NOTE)),
    summaries=_dict(_list(_SUMMARY)),
    undated=_Conversion(sorted, set),
    commands=_dict(_list(_pair(log.Command, format.StoredCommand))),
)
_LINK = _optional(_pair(extensions.Linked, format.StoredLink))
_WORK_RECORD = _pair(
    extensions.WorkRecord,
    format.StoredWorkRecord,
    delegations=_list(_pair(extensions.Delegation, format.StoredDelegation)),
    hub_project=_LINK,
    hub_task=_LINK,
)
_CARD = _pair(
    extensions.Card, format.StoredCard, moves=_list(_pair(extensions.Move, format.StoredMove))
)

_CONVERSIONS = {
    kinds.LOG.name: _pair(kinds.ArchivedLog, format.StoredLogFile, log=_LOG),
    kinds.WORKLOG.name: _pair(
        kinds.ArchivedWorklog,
        format.StoredWorklog,
        records=_list(_WORK_RECORD),
        remnants=_list(_pair(extensions.Remnant, format.StoredRemnant)),
        problems=_PROBLEMS,
    ),
    kinds.BOARD.name: _pair(
        extensions.TeamBoard,
        format.StoredBoard,
        cards=_list(_CARD),
        dropped=_list(_pair(extensions.Dropped, format.StoredDropped)),
    ),
    kinds.UMBRA_RUN.name: _pair(
        extensions.UmbraRun,
        format.StoredUmbraRun,
        jobs=_list(_pair(extensions.UmbraJob, format.StoredJob)),
    ),
    kinds.REFLOG.name: _pair(
        kinds.ArchivedReflog,
        format.StoredReflog,
        checkouts=_list(_pair(history.Checkout, format.StoredCheckout)),
    ),
    kinds.WORKTREE.name: _pair(history.Worktree, format.StoredWorktree),
    kinds.SAVED_RUN.name: _pair(history.SavedRun, format.StoredSavedRun, note=_RUN_NOTE),
    kinds.OBSERVATIONS.name: _list(
        _pair(Observation, format.StoredObservation, counts=_Conversion(dict, dict))
    ),
    kinds.FOLDER.name: _Conversion(str, str),
    kinds.SIGHTING.name: _pair(history.Sighting, format.StoredSighting),
    kinds.WATCH.name: _pair(history.Watch, format.StoredWatch),
    kinds.MENDED.name: _Conversion(list, list),
    kinds.FORGOTTEN.name: _pair(kinds.Forgotten, format.StoredForgotten),
}
