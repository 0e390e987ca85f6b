"""A page's tables as CSV, read from its markup, so that a new table needs nothing to download."""

import re
from collections.abc import Iterator
from decimal import Decimal
from html import unescape
from types import SimpleNamespace

from pisnap.render.csv import csv_lines
from pisnap.render.markup import Cell, table_cells, unwrapped

# What the macro `table` writes, or a heading that says what the next table is about.
# Tables whose ids differ only in a number, such as one for each run, are one file.
_TABLE = re.compile(
    r"<h(?P<level>[23])\b[^>]*>(?P<heading>.*?)</h[23]>"
    r'|<table id="(?P<name>[a-z_-]+?)(?P<number>-\d+)?-table"(?![^>]*\bpivot")'
    r"(?P<body>.*?)</table>",
    re.DOTALL,
)
# Rows that add up others would count twice in a spreadsheet.
_SUMS = re.compile(r'<tbody class="unfold.*?</tbody>|<tfoot>.*?</tfoot>', re.DOTALL)
_FIGURE = re.compile(r"~?(?P<sign>[-−+]?)~?\$?(?P<digits>[0-9][0-9,]*(?:\.[0-9]+)?)(?: ?\*)?")
_TAG = re.compile(r"<[^>]*>")


def names_in(html: str) -> list[str]:
    return list(dict.fromkeys(found["name"] for found in _TABLE.finditer(html) if found["name"]))


def render_shown(html: str, name: str) -> Iterator[bytes]:
    rows, titles = list[dict[str, object]](), list[str]()
    for found in _TABLE.finditer(html):
        if found["heading"]:
            titles[int(found["level"]) - 2 :] = [_text(found["heading"])]
        elif found["name"] == name:
            about = {"Table": ": ".join(titles)} if found["number"] else {}
            rows += (about | row for row in _rows(found["body"]))
    # A column of drawings has no text.
    filled = {heading for row in rows for heading, value in row.items() if value != ""}
    headings = dict.fromkeys(heading for row in rows for heading in row if heading in filled)
    fields = {heading: f"column{number}" for number, heading in enumerate(headings)}
    flat = (SimpleNamespace(**{fields[key]: row.get(key) for key in fields}) for row in rows)
    return csv_lines(fields, flat) if fields else iter(())


def _rows(table: str) -> Iterator[dict[str, object]]:
    head, *body = table_cells(unwrapped(_SUMS.sub("", table)))
    headings = {cell.columns.start: _text(cell.content) for cell in head}
    for row in body:
        yield {headings[cell.columns.start]: _value(cell) for cell in row}


def _value(cell: Cell) -> Decimal | str:
    """A figure as a plain number, which a spreadsheet can add up, and anything else as text."""
    text = _text(cell.content)
    figure = _FIGURE.fullmatch(text)
    if not figure or cell.tag == "th" or "text" in cell.attributes:
        return "" if text == "–" else text
    return Decimal(figure["sign"].replace("−", "-") + figure["digits"].replace(",", ""))


def _text(markup: str) -> str:
    return " ".join(unescape(_TAG.sub(" ", markup)).split())
