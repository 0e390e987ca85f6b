"""Tables that fit: names are cut short and minor columns left out, but a figure never is."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.rule import Rule
from rich.text import Text

from pisnap.render.terminal.text import MUTED, STRONG, Piece, muted, styled

_GAP = "  "
_SHORTEST_NAME = 16

Row = Sequence[Piece]


class Column(NamedTuple):
    heading: str
    kind: Literal["name", "text", "figure"] = "figure"  # only a name may be cut short
    is_minor: bool = False  # left out, last one first, when there is no room


AMOUNTS = Column("Tokens", is_minor=True), Column("Cost")


class Table(NamedTuple):
    """Rich's own table would squeeze figures too, and takes seconds over a long ledger."""

    columns: Sequence[Column]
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


def _fit(columns: Sequence[Column], rows: Sequence[Row], room: int) -> dict[int, int]:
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
