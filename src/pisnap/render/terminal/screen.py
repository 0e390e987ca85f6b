"""Choosing a view's sections and laying them out."""

from collections.abc import Sequence
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import RenderableType
from rich.text import Text

from pisnap.render.terminal import activity, spend, summary
from pisnap.render.terminal.console import NARROWEST, NARROWEST_PANE, WIDEST, to_lines, to_text
from pisnap.report.dto.report import Report

_GUTTER = 4


def render_terminal(report: Report, *, width: int, colour: bool, as_ledger: bool = False) -> str:
    """Lines of at most `width` cells, with no escape sequence unless `colour` is set."""
    panes = [] if as_ledger or report.target == "history" else _panes(report)
    pane_width = min((width - _GUTTER) // 2, WIDEST)
    is_split = bool(panes) and pane_width >= NARROWEST_PANE
    width = 2 * pane_width + _GUTTER if is_split else max(min(width, WIDEST), NARROWEST)
    top = [
        summary.masthead(report),
        summary.headline(report),
        None if as_ledger else summary.findings(report),
        activity.ledger(report) if as_ledger else summary.daily(report, width),
        spend.latest_sessions(report) if report.target == "history" else None,
    ]
    blocks = [to_lines(part, width, colour) for part in top if part]
    rest = [to_lines(part, pane_width if is_split else width, colour) for part in panes if part]
    blocks += [_side_by_side(rest, pane_width + _GUTTER)] if is_split else rest
    return to_text(_stacked(blocks))


def render_tasks(report: Report, *, width: int, colour: bool) -> str:
    """Only the work time and the latest tasks."""
    lines = to_lines(activity.work(report), max(min(width, WIDEST), NARROWEST), colour)
    return to_text(lines)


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
