"""The pieces of a terminal view: text, tables that fit, and charts of block characters.

All text is rich's `Text`, so no name is ever read as markup.
"""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from math import ceil
from typing import TYPE_CHECKING, Literal, NamedTuple

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.rule import Rule
from rich.text import Text

from pisnap import formats
from pisnap.report.views import Amount

if TYPE_CHECKING:  # a table of periods does without them, and they are slow to import
    from pisnap.render.charts import Value
    from pisnap.report.dto.report import Report

# The terminal's own palette, which suits its background whether light or dark.
ACCENT = "cyan"
ALERT = "red"
MUTED = "dim"
NOTICE = "yellow"
STRONG = "bold"

Piece = str | Text
_GAP = "  "
_SHORTEST_NAME = 16

Row = Sequence[Piece]
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_HEIGHT = 3
_WIDEST_BAR = 6
_METER_WIDTH = 10


def styled(text: str, style: str = "") -> Text:
    return Text.assemble((text, style))


def muted(text: str) -> Text:
    return styled(text, MUTED)


def joined(pieces: Sequence[Piece | None], separator: str = " ") -> Text:
    """The pieces that are not empty."""
    texts = (Text(piece) if isinstance(piece, str) else piece for piece in pieces if piece)
    return Text(separator).join(texts)


def count(value: int) -> Piece:
    return formats.number(value) if value else muted("0")


def status(text: str) -> Piece:
    if text in ("failed", "aborted", "interrupted", "cut-off"):
        return styled(text.replace("-", " "), ALERT)
    return muted(text) if text in ("unknown", "running") else text


def places(report: Report) -> int:
    return formats.places_for(report.totals.cost.effective)


def cost(amount: Amount, places: int) -> Piece:
    """Unpriced tokens are never shown as free: they get the word, or a mark on the priced part."""
    if amount.unpriced and not amount.cost:
        return muted("unpriced")
    marks = ("*" if amount.unpriced else "") + ("~" if amount.estimated else "")
    return f"{marks}{formats.money(amount.cost, places)}"


def amounts(amount: Amount, places: int) -> tuple[Piece, Piece]:
    return formats.compact(amount.tokens), cost(amount, places)


class TextColumn(NamedTuple):
    heading: str
    kind: Literal["name", "text", "figure"] = "figure"  # only a name may be cut short
    is_minor: bool = False  # left out, last one first, when there is no room


AMOUNTS = TextColumn("Tokens", is_minor=True), TextColumn("Cost")


class TextTable(NamedTuple):
    """Names are cut short and minor columns left out, but a figure never is.

    Rich's own table would squeeze figures too, and takes seconds over a long ledger.
    """

    columns: Sequence[TextColumn]
    rows: Sequence[Row | Text]  # a lone text is a heading between rows
    total: Row | None = None

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        headings = [column.heading for column in self.columns]
        rows = (headings, *self.rows, self.total)
        cells = [row for row in rows if row and not isinstance(row, Text)]
        widths = _fit(self.columns, cells, options.max_width)
        yield self._line(headings, widths, MUTED)
        for row in self.rows:
            yield row if isinstance(row, Text) else self._line(row, widths)
        if self.total:
            yield self._line(self.total, widths, STRONG)

    def _line(self, row: Row, widths: dict[int, int], style: str = "") -> Text:
        cells = []
        for index, width in widths.items():
            cell = Text.assemble(row[index], overflow="ellipsis")
            cell.align("right" if self.columns[index].kind == "figure" else "left", width)
            cells.append(cell)
        return Text(_GAP, style).join(cells)


def section(title: str, *parts: RenderableType | None) -> Group:
    rule = Rule(styled(title, STRONG), align="left", style=MUTED)
    return Group(rule, *(part for part in parts if part is not None))


def nothing(title: str, text: str) -> Group:
    return section(title, muted(text))


def _fit(columns: Sequence[TextColumn], rows: Sequence[Row], room: int) -> dict[int, int]:
    """The width of each column that is shown, by its position."""
    widths = {
        index: max(cell_len(str(row[index])) for row in rows) for index in range(len(columns))
    }
    names = [index for index, column in enumerate(columns) if column.kind == "name"]

    def excess() -> int:
        return sum(widths.values()) + len(_GAP) * (len(widths) - 1) - room

    for index in reversed(range(len(columns))):
        slack = sum(max(widths.get(name, 0) - _SHORTEST_NAME, 0) for name in names)
        if columns[index].is_minor and excess() > slack:
            del widths[index]
    names = [index for index in names if index in widths]
    while excess() > 0 and widths[longest := max(names, key=widths.__getitem__)] > 1:
        widths[longest] -= 1
    widths[names[0]] -= min(excess(), 0)
    return widths


class Sparkline(NamedTuple):
    """A bar for each labelled value. There must be no more of them than columns."""

    points: Sequence[tuple[str, Value]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        labels, values = zip(*self.points, strict=True)
        step = min(options.max_width // len(values), _WIDEST_BAR)
        thickness = step - 1 if step > 1 else 1
        top = max(values) or 1
        heights = [ceil(Decimal(value) * 8 * _HEIGHT / top) for value in values]
        for level in reversed(range(_HEIGHT)):
            line = Text()
            for height in heights:
                if height or level:
                    block = _EIGHTHS[min(max(height - 8 * level, 0), 8)]
                    line.append((block * thickness).ljust(step), ACCENT)
                else:
                    line.append("·".center(thickness).ljust(step), MUTED)
            yield line
        room = step * (len(values) - 1) + thickness - len(labels[0])
        last = f" – {labels[-1]}" if room <= len(labels[-1]) else labels[-1].rjust(room)
        yield muted(labels[0] + (last if len(labels) > 1 else ""))


def meter(percent: Decimal | None) -> Text:
    if percent is None:
        return muted("–")
    bar = "━" * ceil(percent * _METER_WIDTH / 100)
    return Text.assemble((bar.ljust(_METER_WIDTH), ACCENT), formats.percent(percent).rjust(7))
