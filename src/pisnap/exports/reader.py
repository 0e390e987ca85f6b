"""Reading one export: its header, its rows, and the days that it covers."""

import csv
import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from itertools import islice

from pisnap.days import last_of_month
from pisnap.errors import FileError, reason
from pisnap.exports import MAX_EXPORT_BYTES, Charge, Export
from pisnap.exports.cells import Amounts, Days
from pisnap.exports.layouts import Layout, Row, layout_of, why_unknown
from pisnap.facts.text import printable
from pisnap.textfiles import read_small

_MOST_TITLE_ROWS = 20
_OPENING = 2**16
_DAY_IN_NAME = re.compile(r"(?<!\d)(20\d\d)[-_](\d\d)(?:[-_](\d\d))?(?!\d)")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)


def read_export(path: str | os.PathLike[str]) -> Export:
    try:
        data = read_small(path, MAX_EXPORT_BYTES)
        return parse_export(os.path.basename(path), data.decode(errors="replace"))
    except OSError as error:
        raise FileError(f"cannot read {path}: {reason(error)}") from None
    except ValueError as error:
        raise FileError(f"{path}: {error}") from None


def parse_export(name: str, text: str) -> Export:
    """The export in a file's text. Any fault is a ValueError that says where it is."""
    layout, columns, delimiter, header_line = _header(text[:_OPENING])
    records = [
        (line, cells)
        for line, cells in _records(text, delimiter)
        if line > header_line and any(cells) and not _is_header(cells, columns)
    ]

    def cells_of(*wanted: str) -> Iterator[str]:
        places = [place for place, column in enumerate(columns) if column in wanted]
        return (cells[place] for _, cells in records for place in places if place < len(cells))

    stated = _range_in(name)
    days, amounts = Days(cells_of(layout.day), stated), Amounts(cells_of(*layout.money))
    charges: list[Charge] = []
    for line, cells in records:
        row = Row(dict(zip(columns, cells, strict=False)), days, amounts)
        try:
            if any(cells[len(columns) :]):
                raise ValueError("it has more cells than the header; is there a comma in a number?")
            if layout.money[0] in columns[len(cells) :] and layout.provider != "openai":
                raise ValueError("it ends before its amount; download the file again")
            if not _is_sum(row, layout, charges):
                charges += layout.charges(row)
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
    # OpenAI has a row for every day, and the range in its file's name may end a day later.
    stated = None if layout.provider == "openai" else stated
    kept = [charge for charge in charges if charge.amount or charge.item]
    return Export(
        (printable(name),), layout.provider, kept, _covered(charges, stated), bool(stated)
    )


def _header(opening: str) -> tuple[Layout, list[str], str, int]:
    """The layout, its columns, the delimiter and the header's line."""
    for delimiter in ",;\t|":
        for line, cells in islice(_records(opening, delimiter, is_strict=False), _MOST_TITLE_ROWS):
            columns = list(map(_column, cells))
            if layout := layout_of(set(columns)):
                if twice := [
                    name for name in (layout.day, *layout.money) if columns.count(name) > 1
                ]:
                    raise ValueError(f"line {line}: there are two columns {twice[0]}")
                return layout, columns, delimiter, line
    raise ValueError(why_unknown(opening))


def _column(heading: str) -> str:
    name = re.sub(r"[\s-]+", "_", heading.lower().removeprefix("\ufeff"))
    return "day" if name == "date" else name


def _is_header(cells: Sequence[str], columns: Sequence[str]) -> bool:
    """Whether a row repeats the header, as where files were joined."""
    return _column(cells[0]) == columns[0] and list(map(_column, cells)) == columns


def _records(text: str, delimiter: str, is_strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=is_strict)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: it is damaged or cut off ({error})") from None


def _is_sum(row: Row, layout: Layout, above: Sequence[Charge]) -> bool:
    """Whether a row has no date and holds the total of those above it, as people add one."""
    day = row.text(layout.day)
    if day and not _TOTAL.fullmatch(day):
        return False
    labels = [text for column, text in row.cells.items() if text and column not in layout.money]
    if not (day or not labels or _TOTAL.fullmatch(labels[0])):
        return False
    total, half_a_cent = sum(charge.amount for charge in above), 5 * 10**6
    if abs(row.amount(layout.money[0], total) - total) > half_a_cent:
        raise ValueError("it has no date, and is not the total of the rows above it; delete it")
    return True


def _range_in(name: str) -> tuple[date, date] | None:
    """The two days, or the one month, in a file's name."""
    found = _DAY_IN_NAME.findall(name)
    with suppress(ValueError):
        days = [date(int(year), int(month), int(day or 1)) for year, month, day in found]
        if len(found) == 2 or (len(found) == 1 and not found[0][2]):
            return days[0], days[-1] if found[-1][2] else last_of_month(days[-1])
    return None


def _covered(charges: Sequence[Charge], stated: tuple[date, date] | None) -> frozenset[date]:
    """The range in the file's name, if that holds every row; or else from row to row."""
    days = {charge.day for charge in charges}
    if stated and all(stated[0] <= day <= stated[1] for day in days):
        days.update(stated)
    if not days:
        return frozenset()
    first, last = min(days), max(days)
    return frozenset(first + timedelta(days=step) for step in range((last - first).days + 1))
