"""Facts as plain JSON values: an object for each record, and a list for each column."""

import struct
from collections.abc import Callable, Sequence
from copy import copy
from functools import cache
from itertools import accumulate, chain, groupby
from operator import sub
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, inspect

from pisnap.facts.columns import Table
from pisnap.facts.log import Log, Requests

T = TypeVar("T")

# These columns hold each number's difference from the one before, which compresses far better.
_DIFFERENCES = ("at", "answered_at", "start", "end", "step")
# A log's fields that are by the row of a request. They are stored with their requests.
_BY_REQUEST = ("misses", "rollups")
_FEW_ROWS = 10_000

_type_info: Callable[[Any], inspect.Type] = cache(inspect.type_info)


def to_plain(value: Any) -> Any:
    """A record leaves out the fields that have their default."""
    if isinstance(value, Table):
        return _columns(value, range(value.rows))
    if isinstance(value, Struct):
        fields = ((name, getattr(value, name), default) for name, default in _defaults(type(value)))
        plain = {name: to_plain(one) for name, one, default in fields if one != default}
        return _by_action(value, plain) if isinstance(value, Log) else plain
    if isinstance(value, dict):
        return {str(key): to_plain(one) for key, one in value.items()}
    if isinstance(value, list | tuple | set):
        return [to_plain(one) for one in (sorted(value) if isinstance(value, set) else value)]
    return value


def from_plain(plain: Any, shape: type[T]) -> T:
    """Raises ValueError unless the value has this shape."""
    try:
        return msgspec.convert(_positional(plain, _type_info(shape)), shape, str_keys=True)
    except (AttributeError, KeyError, TypeError, OverflowError, struct.error) as error:
        raise ValueError(error) from None


@cache
def _defaults(kind: type[Struct]) -> list[tuple[str, Any]]:
    return [
        (
            one.name,
            one.default if one.default_factory is msgspec.NODEFAULT else one.default_factory(),
        )
        for one in msgspec.structs.fields(kind)
    ]


def _columns(table: Table, rows: range) -> dict[str, Any]:
    plain: dict[str, Any] = {"rows": len(rows)}
    for position, name in enumerate(table.names()):
        if any(column := list(table.column(position)[rows.start : rows.stop])):
            plain[name] = list(map(sub, column, [0, *column])) if name in _DIFFERENCES else column
    return plain


def _by_action(log: Log, plain: dict[str, Any]) -> dict[str, Any]:
    """Requests are kept in a table for each action, so that a log that grows only adds rows."""
    tables, first = {}, 0
    for action, group in groupby(log.requests.action):
        rows = range(first, first := first + len(list(group)))
        table = tables[str(action)] = _columns(log.requests, rows)
        table.pop("action", None)
        for name in _BY_REQUEST:
            remarks = getattr(log, name).items()
            if own := {str(row - rows.start): to_plain(one) for row, one in remarks if row in rows}:
                table[name] = own
    return {name: one for name, one in plain.items() if name not in _BY_REQUEST} | {
        "requests": tables
    }


def _positional(plain: Any, info: inspect.Type) -> Any:
    """Records as lists of their fields, which is how msgspec takes them."""
    if plain is None or isinstance(plain, Struct):
        return plain
    match info:
        case inspect.StructType(cls=kind) if issubclass(kind, Table):
            return _table(kind, [plain])
        case inspect.StructType(cls=kind, fields=fields):
            given = _in_one_table(plain) if kind is Log else plain
            return [
                _positional(given[name], field.type) if name in given else copy(default)
                for field, (name, default) in zip(fields, _defaults(kind), strict=True)
            ]
        case inspect.NamedTupleType(fields=fields):
            return [_positional(one, field.type) for one, field in zip(plain, fields, strict=False)]
        case inspect.ListType(item_type=item):
            return [_positional(one, item) for one in plain]
        case inspect.DictType(value_type=item):
            return {key: _positional(one, item) for key, one in plain.items()}
        case inspect.UnionType(types=(first, *_)):
            return _positional(plain, first)
    return plain


def _in_one_table(plain: dict[str, Any]) -> dict[str, Any]:
    tables, remarks, first = [], {name: dict[str, Any]() for name in _BY_REQUEST}, 0
    for action, table in sorted(plain.get("requests", {}).items(), key=lambda one: int(one[0])):
        tables.append(table | {"action": [int(action)] * _rows(table)})
        for name in _BY_REQUEST:
            remarks[name] |= {str(first + int(at)): one for at, one in table.get(name, {}).items()}
        first += _rows(table)
    return plain | remarks | {"requests": _table(Requests, tables)}


def _table(kind: type[Table], pieces: Sequence[dict[str, Any]]) -> Table:
    def column(piece: dict[str, Any], name: str) -> Any:
        values = piece.get(name) or bytes(_rows(piece))
        if len(values) != _rows(piece):
            raise ValueError(f"the column {name} has the wrong length")
        return accumulate(values) if name in _DIFFERENCES and name in piece else values

    return kind.of_columns(
        [list(chain.from_iterable(column(one, name) for one in pieces)) for name in kind.names()]
    )


def _rows(table: dict[str, Any]) -> int:
    """A table's length. A column must prove it, or a few bytes could ask for any memory."""
    rows: int = table["rows"]
    if rows > _FEW_ROWS and not any(
        isinstance(one, list) and len(one) == rows for one in table.values()
    ):
        raise ValueError("a table lacks its rows")
    return rows
