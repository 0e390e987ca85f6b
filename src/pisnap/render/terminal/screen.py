"""Choosing a view's sections and laying them out."""

import io
from collections.abc import Sequence
from datetime import date
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.text import Text

from pisnap.render.terminal import activity, charges, register, spend, summary
from pisnap.report.dto.charges import Charges
from pisnap.report.dto.periods import Periods
from pisnap.report.dto.register import Register
from pisnap.report.dto.report import Report

_NARROWEST = 40
# A longer line would put a figure too far from its name.
_WIDEST = 120
_NARROWEST_PANE = 76
_GUTTER = 4


def render_terminal(report: Report, *, width: int, colour: bool, as_ledger: bool = False) -> str:
    """Lines of at most `width` cells, with no escape sequence unless `colour` is set."""
    panes = [] if as_ledger or report.target == "history" else _panes(report)
    pane_width = min((width - _GUTTER) // 2, _WIDEST)
    is_split = bool(panes) and pane_width >= _NARROWEST_PANE
    width = 2 * pane_width + _GUTTER if is_split else max(min(width, _WIDEST), _NARROWEST)
    top = [
        summary.masthead(report),
        summary.headline(report),
        None if as_ledger else summary.findings(report),
        activity.ledger(report) if as_ledger else summary.daily(report, width),
        spend.latest_sessions(report) if report.target == "history" else None,
    ]
    blocks = [_lines(part, width, colour) for part in top if part]
    rest = [_lines(part, pane_width if is_split else width, colour) for part in panes if part]
    blocks += [_side_by_side(rest, pane_width + _GUTTER)] if is_split else rest
    return "".join(f"{line.rstrip()}\n" for line in _stacked(blocks))


def render_periods(periods: Periods, *, width: int, colour: bool) -> str:
    return _narrow(spend.periods(periods), width, colour)


def render_charges(month: Charges, *, width: int, colour: bool) -> str:
    return _narrow(charges.accounts(month), width, colour)


def render_register(books: Register, *, width: int, colour: bool) -> str:
    lines = _lines(register.books(books), max(min(width, _WIDEST), _NARROWEST_PANE), colour)
    return "".join(f"{line.rstrip()}\n" for line in lines)


def render_recent(days: Periods, months: Periods, today: date, *, width: int, colour: bool) -> str:
    """Today, its month and the one before."""
    return _narrow(spend.recent(days, months, today), width, colour)


def _narrow(table: RenderableType, width: int, colour: bool) -> str:
    lines = _lines(table, max(min(width, _NARROWEST_PANE), _NARROWEST), colour)
    return "".join(f"{line.rstrip()}\n" for line in lines)


def render_tasks(report: Report, *, width: int, colour: bool) -> str:
    """Only the work time and the latest tasks."""
    lines = _lines(activity.work(report), max(min(width, _WIDEST), _NARROWEST), colour)
    return "".join(f"{line.rstrip()}\n" for line in lines)


def _panes(report: Report) -> list[RenderableType | None]:
    """The sections that may stand side by side, in order."""
    return [
        *spend.breakdowns(report),
        spend.by_kind(report),
        summary.changes(report),
        activity.work(report),
        activity.tools(report),
        activity.agents(report),
        None if report.session else spend.dearest_sessions(report),
    ]


def _lines(part: RenderableType, width: int, colour: bool) -> list[str]:
    # Whatever rich would otherwise take from the environment is given.
    console = Console(
        file=(buffer := io.StringIO()),
        width=width,
        color_system="standard" if colour else None,
        force_terminal=colour,
        force_jupyter=False,
        legacy_windows=False,
        markup=False,
        emoji=False,
        highlight=False,
        _environ={},
    )
    console.print(part)
    return buffer.getvalue().rstrip().split("\n")


def _stacked(blocks: Sequence[list[str]]) -> list[str]:
    return [line for block in blocks for line in ("", *block)][1:]


def _side_by_side(blocks: Sequence[list[str]], offset: int) -> list[str]:
    """Two columns, read one after the other, and as near to equal in length as can be."""
    splits = ((_stacked(blocks[:at]), _stacked(blocks[at:])) for at in range(1, len(blocks) + 1))
    left, right = min(splits, key=lambda split: max(map(len, split)))
    return [
        line + " " * (offset - cell_len(Text.from_ansi(line).plain)) + other
        for line, other in zip_longest(left, right, fillvalue="")
    ]
