"""Tidying what a section's template wrote.

Patterns are enough to read it: all text from the logs is escaped, so every `<` is a template's.
"""

import re
from typing import NamedTuple

_ONE_LINE = re.compile(r"<(tr|p)\b.*?</\1>", re.DOTALL)
_PADDING = re.compile(r"(<(?:t[rhd]|p)\b[^>]*>|</t[hd]>) +| +(?=</(?:t[hd]|p)>)")
# A pivot table's columns are its chart's series, so it keeps them all.
_TABLE = re.compile(r'<table(?![^>]*\bpivot")[^>]*>.*?</table>', re.DOTALL)
_ROW = re.compile(r"(<tr\b[^>]*>)(.*?)</tr>")
_CELL = re.compile(r"<(t[hd])\b([^>]*)>(.*?)</\1>")
_SPAN = re.compile(r' colspan="(\d+)"')
_PLACEHOLDER = re.compile(r'–?|<span class="none">(?:–|(0|not logged|unknown))</span>')


class _Cell(NamedTuple):
    tag: str
    attributes: str
    content: str
    columns: range


def unwrapped(html: str) -> str:
    """Put each row and paragraph on one line, so that templates can be indented and wrapped."""
    html = "\n".join(filter(None, (line.strip(" ") for line in html.split("\n"))))
    return _ONE_LINE.sub(lambda found: _PADDING.sub(r"\1", found[0].replace("\n", " ")), html)


def without_empty_columns(html: str) -> tuple[str, list[str]]:
    """Unwrapped markup less the columns that hold only placeholders, and those columns' names."""
    names: list[str] = []

    def narrowed(table: re.Match[str]) -> str:
        empty = _empty_columns([_cells(row) for _, row in _ROW.findall(table[0])])
        names.extend(empty.values())
        return _ROW.sub(lambda row: _row(row, set(empty)), table[0]) if empty else table[0]

    return _TABLE.sub(narrowed, html), list(dict.fromkeys(names))


def _cells(row: str) -> list[_Cell]:
    cells, start = [], 0
    for tag, attributes, content in _CELL.findall(row):
        span = _SPAN.search(attributes)
        end = start + (int(span[1]) if span else 1)
        cells.append(_Cell(tag, _SPAN.sub("", attributes), content, range(start, end)))
        start = end
    return cells


def _empty_columns(rows: list[list[_Cell]]) -> dict[int, str]:
    """The empty columns' names, by position, with what the cells said: unavailable is not zero."""
    headings, *body = rows
    empty = {}
    for heading in headings[1:]:
        at = heading.columns.start
        contents = {cell.content for row in body for cell in row if cell.columns.start == at}
        found = [_PLACEHOLDER.fullmatch(content) for content in contents]
        if all(found) and "<" not in heading.content:
            said = " or ".join(sorted({match[1] for match in found if match and match[1]}))
            empty[at] = f"{heading.content} ({said})" if said else heading.content
    # Labels with nothing beside them would not read as a table.
    return empty if len(empty) < len(headings) - 1 else {}


def _row(row: re.Match[str], dropped: set[int]) -> str:
    kept = []
    for tag, attributes, content, columns in _cells(row[2]):
        if width := len(set(columns) - dropped):
            span = f' colspan="{width}"' if width > 1 else ""
            kept.append(f"<{tag}{attributes}{span}>{content}</{tag}>")
    return f"{row[1]}{''.join(kept)}</tr>"
