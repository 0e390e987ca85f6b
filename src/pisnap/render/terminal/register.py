"""The register in the terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from pisnap.render.register import margin_cells, margin_notes, signed
from pisnap.render.terminal.console import NARROWEST_PANE, WIDEST, to_lines, to_text
from pisnap.render.terminal.pieces import STRONG, Row, TextColumn, TextTable, muted, section, styled
from pisnap.report.dto.register import Register, StatementRow, Total

_CLIENT = TextColumn("Client", "name")
_AMOUNTS = TextColumn("Net", is_minor=True), TextColumn("Tax", is_minor=True), TextColumn("Total")


def render_register(register: Register, *, width: int, colour: bool) -> str:
    width = max(min(width, WIDEST), NARROWEST_PANE)
    return to_text(to_lines(Group(*_sections(register)), width, colour))


def _sections(register: Register) -> Iterator[RenderableType]:
    title = f"Statements for {register.year}" if register.year else "Statements"
    yield section(title, _statements(register) if register.statements else muted("None."))
    for year in dict.fromkeys(total.year for total in register.totals):
        yield from (Text(), section(f"Totals for {year}", _totals(register, year)))
    if register.margins:
        columns = _CLIENT, *map(TextColumn, ("Revenue", "Model cost", "Margin"))
        rows = [(row.client or row.name, *margin_cells(row)) for row in register.margins]
        table = TextTable(columns, rows, ("Total", *margin_cells(register.margin)))
        notes = "In US dollars, before tax.", *margin_notes(register.margins, by_key=True)
        yield from (Text(), section("Margin over all closed months", table, *map(muted, notes)))


def _statements(register: Register) -> TextTable:
    columns = (
        *(TextColumn(heading, "text") for heading in ("Reference", "Month")),
        _CLIENT,
        TextColumn("Status", "text"),
        TextColumn("Issued", "text", is_minor=True),
        *_AMOUNTS,
    )
    rows: list[Row | Text] = []
    for row in register.statements:
        cells = row.reference, row.month, row.client, row.status, str(row.issued or "–")
        style = str if row.status == "issued" else muted
        rows.append([style(cell) for cell in (*cells, *_amounts(row))])
        rows += [muted(f"  replaces {row.replaces}")] if row.replaces else []
    return TextTable(columns, rows)


def _totals(register: Register, year: int) -> TextTable:
    rows: list[Row] = []
    for total in (total for total in register.totals if total.year == year):
        cells = total.client or f"All in {total.currency}", str(total.count), *_amounts(total)
        rows.append([styled(cell, "" if total.client else STRONG) for cell in cells])
    return TextTable((_CLIENT, TextColumn("Standing"), *_AMOUNTS), rows)


def _amounts(row: StatementRow | Total) -> tuple[str, str, str]:
    return signed(row.net), signed(row.tax), f"{signed(row.total)} {row.currency}"
