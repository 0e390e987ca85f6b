"""The outcome of `pisnap check`: a line for each gate, or a summary for a pull request."""

from collections.abc import Iterator, Sequence

from pisnap import formats
from pisnap.render import words
from pisnap.render.breakdowns import BREAKDOWNS, Breakdown
from pisnap.render.command import filters_in_words
from pisnap.render.markdown import inert, table
from pisnap.report.dto.report import Report
from pisnap.report.views import Amount, amount, bounded

Gates = Sequence[tuple[bool, str, str]]  # whether each passed, its name and its detail

# What fits on one screen.
_MOST_GATES = 8
_MOST_LINES = 5


def as_text(gates: Gates) -> list[str]:
    return [f"{'ok  ' if passed else 'FAIL'}  {name}: {detail}" for passed, name, detail in gates]


def as_markdown(report: Report, gates: Gates) -> list[str]:
    failed = sum(not passed for passed, _, _ in gates)
    verdict = f"{failed} of {formats.plural(len(gates), 'gate')} failed" if failed else "passed"
    scope = (
        formats.period(report.range.first, report.range.last, short=True),
        formats.plural(report.activity.sessions, "session"),
        *filters_in_words(report),
    )
    lines = [f"### Cost of coding agents: {_total(report)}, {verdict}", ""]
    lines += [inert(" · ".join(scope)), "", *_gates(gates)]
    for name in ("models", "sources"):
        lines += _breakdown(report, BREAKDOWNS[name])
    notes = " ".join(_notes(report))
    return [*lines, inert(notes), ""] if notes else lines


def _total(report: Report) -> str:
    whole = amount(report.totals)
    if whole.unpriced and not whole.cost:
        return "unknown"
    is_partial = whole.unpriced or report.is_lower_bound
    return f"{'at least ' if is_partial else ''}{formats.money(whole.cost)}"


def _gates(gates: Gates) -> list[str]:
    """The table of gates. Failed ones come first, so that none is left out for one that passed."""
    shown, rest = bounded(sorted(gates, key=lambda gate: gate[0]), _MOST_GATES)
    rows = [(inert(name), _result(passed), inert(detail)) for passed, name, detail in shown]
    if rest:
        failed = sum(not passed for passed, _, _ in rest)
        detail = f"{failed or 'none'} failed; `pisnap check` lists all"
        rows.append((f"{len(rest)} other gates", _result(not failed), detail))
    return table(("Gate", "Result", "Detail"), rows, texts=3) if rows else []


def _result(passed: bool) -> str:
    return "ok" if passed else "**FAIL**"


def _breakdown(report: Report, breakdown: Breakdown) -> list[str]:
    single, *rest = breakdown.lines(report, _MOST_LINES)
    rows = [
        (inert(line.label), formats.number(line.amount.tokens), _cost(line.amount))
        for line in (*single, *filter(None, rest))
    ]
    return table((breakdown.heading, "Tokens", "Cost"), rows, texts=1) if rows else []


def _cost(spent: Amount) -> str:
    """A row's cost in words, in which unpriced tokens never look free."""
    if not spent.unpriced:
        return formats.money(spent.cost)
    return f"at least {formats.money(spent.cost)}" if spent.cost else "unpriced"


def _notes(report: Report) -> Iterator[str]:
    if report.prices and report.prices.used:
        yield words.estimate(report.prices, formats.money)
    if unpriced := report.totals.tokens.without_cost:
        yield words.unpriced(unpriced)
    if report.unlogged:
        yield words.unlogged(report.unlogged, formats.money)
