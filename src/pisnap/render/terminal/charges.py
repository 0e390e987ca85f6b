"""An account's charges against its logs, in the terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from pisnap import formats
from pisnap.render.charges import AccountView, cause_in_words
from pisnap.render.terminal.console import narrow
from pisnap.render.terminal.pieces import NOTICE, Row, TextColumn, TextTable, muted, section, styled
from pisnap.report.dto.charges import Balance, Charges

_MOST_ROWS = 10


def render_charges(charges: Charges, *, width: int, colour: bool) -> str:
    views = map(AccountView, charges.accounts)
    parts = (part for view in views for part in _account(view, charges.month))
    return narrow(Group(*parts), width, colour)


def _account(view: AccountView, month: str) -> Iterator[RenderableType]:
    account, blank = view.account, Text()
    yield section(f"{account.name}, {formats.month(month)} (UTC)", Text(view.headline()))
    if uncovered := view.uncovered():
        yield styled(uncovered, NOTICE)
    yield blank
    if not account.days:
        return
    columns = TextColumn("From logs to bill", "name"), TextColumn("Amount")
    yield TextTable(columns, view.bridge(), ("Charged", view.usd(account.charged)))
    yield from map(muted, account.notes)
    if view.gaps:
        yield from (blank, section("Largest gaps", *_gaps(view)))
    yield from (blank, _table(view, "Model", ((row.name, row) for row in account.models)))
    yield from (
        blank,
        _table(view, "Day", ((formats.short_day(row.date), row) for row in view.days)),
    )
    if len(account.keys) > 1:
        rows = [
            (key.name or "(no name)", "agents" if key.is_agents else "other", view.usd(key.charged))
            for key in account.keys
        ]
        headings = TextColumn("Key", "name"), TextColumn("Counts as", "text"), TextColumn("Charged")
        yield from (blank, TextTable(headings, _first(rows)))
    yield blank


def _gaps(view: AccountView) -> Iterator[RenderableType]:
    for gap in view.gaps:
        shown = view.figures(gap)
        yield Text.assemble(
            (f"{shown.difference}  ", "bold"),
            f"{formats.short_day(gap.date)}, {gap.model}: ",
            f"charged {shown.charged}, logged {shown.logged}",
        )
        for cause in gap.causes:
            yield Padding(muted(cause_in_words(cause)), (0, 0, 0, 2))
    yield from _more(len(view.more_gaps))


def _table(view: AccountView, heading: str, rows: Iterable[tuple[str, Balance]]) -> TextTable:
    headings = "Charged", "Other keys" if view.account.other_keys else "", "Logged", "Difference"

    def cells(name: str, row: Balance) -> list[str]:
        figures = zip(headings, view.figures(row), strict=True)
        return [name, *(figure for heading, figure in figures if heading)]

    columns = [TextColumn(heading, "name"), *map(TextColumn, filter(None, headings))]
    return TextTable(columns, _first([cells(*row) for row in rows]), cells("Total", view.account))


def _first(rows: Sequence[Row]) -> list[Row | Text]:
    return [*rows[:_MOST_ROWS], *_more(len(rows[_MOST_ROWS:]))]


def _more(count: int) -> list[Text]:
    return [muted(f"and {count:,} more, on the page and in the JSON")] if count else []
