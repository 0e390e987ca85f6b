"""Compact storage: tables of unsigned integers, kept as one bytes object for each column."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Self

from msgspec import Struct

# The array type for each width in bytes, beyond one.
_TYPES: dict[int, Any] = {2: "H", 4: "I", 8: "Q"}


class Fact(Struct, array_like=True, gc=False):
    """A value that is compact in the cache and free of cycles, so the collector can ignore it."""


class Table(Fact):
    """Rows of numbers. A subclass names its columns."""

    rows: int = 0
    packed: list[bytes] = []

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> Self:
        return cls(len(rows), [_pack(column) for column in zip(*rows, strict=True)])

    @classmethod
    def of_columns(cls, columns: Sequence[Sequence[int]]) -> Self:
        return cls(len(columns[0]), list(map(_pack, columns))) if columns[0] else cls()

    @classmethod
    def names(cls) -> list[str]:
        """The names of its columns, in order."""
        inherited = (vars(kind).items() for kind in reversed(cls.__mro__))
        return [name for fields in inherited for name, value in fields if isinstance(value, Column)]

    def column(self, position: int) -> Sequence[int]:
        if not self.rows:
            return ()
        data = self.packed[position]
        width = len(data) // self.rows
        return data if width == 1 else memoryview(data).cast(_TYPES[width])

    def sliced(self, rows: slice = slice(None)) -> Iterator[tuple[int, ...]]:
        """Some rows, each as a tuple."""
        return zip(*(self.column(at)[rows] for at in range(len(self.packed))), strict=True)


class Column:
    """Makes the column at this position an attribute of its table."""

    def __init__(self, position: int) -> None:
        self._position = position

    def __get__(self, table: Table, owner: type) -> Sequence[int]:
        return table.column(self._position)


def _pack(column: Sequence[int]) -> bytes:
    """A column in the narrowest width that holds all its numbers."""
    with suppress(ValueError):
        return bytes(column)
    for width in (2, 4):
        with suppress(struct.error):
            return struct.pack(f"{len(column)}{_TYPES[width]}", *column)
    return struct.pack(f"{len(column)}Q", *column)
