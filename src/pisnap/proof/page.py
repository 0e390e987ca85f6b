"""Reading a snapshot's text back, to rebuild it and to say how it differs.

Markup can hide text or add some, so nothing read here shows that a page is right.
"""

import re
from contextlib import suppress
from datetime import date
from html import unescape
from html.parser import HTMLParser

from pisnap.formats import MONTHS

_CHECKSUMS = ("fingerprint", "seal")


class Page(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.html = html
        self.labelled: dict[str, str] = {}  # the text of each `code` or `p` that has an id
        self.tables: dict[str, list[list[str]]] = {}
        self._text: list[str] = []
        self._label: str | None = None
        self._rows: list[list[str]] = []
        self._in_cell = False
        # How the parser refuses an unknown `<![` section, and an endless character reference.
        with suppress(AssertionError, ValueError):
            self.feed(html)
            self.close()

    def price_table(self) -> str | None:
        return self.find(r"price table ([0-9-]{10}, from genai-prices [0-9.]{1,12}[0-9])")

    def words(self) -> list[str]:
        return " ".join(self._text).split()

    def find(self, pattern: str) -> str | None:
        """The text of the pattern's group, where the pattern first matches the markup."""
        found = re.search(pattern, self.html)
        if not found:
            return None
        keyed = re.sub('<span data-key="([^"]*)">[^<]*', r"\1", found[1])
        return unescape(re.sub("<[^<>]*>", "", keyed.replace("<br>", ", ")))

    def rows(self, table: str) -> dict[str, dict[str, str]]:
        """Each row by its label, with its cells by their headings. Both are in English."""
        texts = [[" ".join(cell.split()) for cell in row] for row in self.tables.get(table, [])]
        headings, *rows = texts or [[]]
        by_label: dict[str, dict[str, str]] = {}
        for label, *cells in filter(None, rows):
            label = _as_iso(label)
            label = f"{label} ({len(by_label) + 1})" if label in by_label else label
            # Counted from the right, as a total's label may span several columns.
            by_label[label] = dict(zip(reversed(headings), reversed(cells), strict=False))
        return by_label

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        id, key = dict(attrs).get("id") or "", dict(attrs).get("data-key")
        if tag in ("code", "p") and id:
            self._label, self.labelled[id] = id, ""
        elif tag == "table":
            self._rows = self.tables[id.removesuffix("-table")] = []
            self._in_cell = False
        elif tag == "tr":
            self._rows.append([])
            self._in_cell = False
        elif tag in ("th", "td") and self._rows:
            self._rows[-1].append(key or "")
            self._in_cell = not key
        elif self._in_cell:
            self._rows[-1][-1] += " "

    def handle_endtag(self, tag: str) -> None:
        if tag in ("code", "p"):
            self._label = None
        elif tag in ("th", "td", "table"):
            self._in_cell = False

    def handle_data(self, data: str) -> None:
        if self.cdata_elem == "style":
            return
        if self._label:
            self.labelled[self._label] += data
        if self._in_cell:
            self._rows[-1][-1] += data
        if self._label not in _CHECKSUMS:
            self._text.append(data)


def _as_iso(label: str) -> str:
    if day := re.fullmatch(r"(?:\w{3} )?(\d\d?) (\w{3}) (\d{4})", label):
        with suppress(ValueError):
            month = [name[:3] for name in MONTHS].index(day[2]) + 1
            return date(int(day[3]), month, int(day[1])).isoformat()
    return label
