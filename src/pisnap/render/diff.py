"""A comparison in words, for a terminal or a pull request."""

import re
from decimal import Decimal

from pisnap import formats
from pisnap.render import markdown
from pisnap.report.diff import Differences, FigureChange

_HEADINGS = ("What", "Figure", "Before", "After", "Change")
_MOST_IN_SUMMARY = 15
_CENT = Decimal("0.01")


def as_text(comparison: Differences) -> list[str]:
    rows = [_HEADINGS, *map(_cells, comparison.changes)] if comparison.changes else []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = [
        "  ".join(
            cell.ljust(width) if position < 2 else cell.rjust(width)
            for position, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]
    return table + _remarks(comparison)


def as_summary(comparison: Differences) -> list[str]:
    """A short comparison: the largest changes of figures or, if there are none, what differs."""
    if not comparison.changes:
        return as_text(comparison)
    shown = _most_telling(comparison.changes)
    lines = as_text(comparison._replace(changes=shown, elsewhere=[]))
    if more := len(comparison.changes) - len(shown):
        lines.append(f"{more:,} smaller changes are not shown.")
    return lines


def as_markdown(comparison: Differences) -> list[str]:
    shown = _most_telling(comparison.changes)
    rows = [(markdown.inert(what), *rest) for what, *rest in map(_cells, shown)]
    table = markdown.table(_HEADINGS, rows, texts=2) if rows else []
    remarks = list(map(markdown.inert, _remarks(comparison)))
    if more := len(comparison.changes) - len(shown):
        remarks.insert(0, f"{more:,} smaller changes are not shown; `pisnap diff` lists all.")
    return table + [f"- {remark}" for remark in remarks]


def beyond(comparison: Differences, tolerance: Decimal, *, as_markup: bool) -> str:
    """Why a comparison is not within a tolerance, with no rounding."""
    most = max(
        (change for change in comparison.changes if change.is_money),
        key=lambda change: abs(change.delta),
    )
    what = markdown.inert(_what(most)) if as_markup else _what(most)
    moved = f"{what} moved by {abs(most.delta).normalize():f}"
    return f"The {most.figure} of {moved}, which is more than the tolerance of {tolerance}."


def _most_telling(changes: list[FigureChange]) -> list[FigureChange]:
    """The totals, a statement's lines, and as many of the largest changes as fit on a screen."""

    def rank(change: FigureChange) -> tuple[bool, bool, Decimal]:
        is_detail = bool(change.name) and change.group != "statement"
        return is_detail, not change.is_money, -abs(change.delta)

    ranked = sorted(changes, key=rank)
    return sorted(ranked[:_MOST_IN_SUMMARY], key=changes.index)


def _what(change: FigureChange) -> str:
    return f"{change.group} {change.label or change.name}".strip()


def _remarks(comparison: Differences) -> list[str]:
    remarks = [f"Option {key} was {old} and is now {new}." for key, old, new in comparison.settings]
    if comparison.elsewhere and comparison.changes:
        parts = (re.split(r"[.\[]", path)[0] for path in comparison.elsewhere)
        remarks.append(f"Also differs in: {', '.join(parts)}")
    elif comparison.elsewhere:
        remarks.append(f"Differs at: {', '.join(comparison.elsewhere)}")
    return remarks


def _cells(change: FigureChange) -> tuple[str, ...]:
    def spell(value: Decimal | None) -> str:
        if value is None:
            return "none"
        if change.figure in ("cost", "estimate"):
            return (formats.money if abs(change.delta) >= _CENT else formats.exact_money)(value)
        return formats.duration(int(value)) if change.figure == "work" else formats.number(value)

    delta = f"{'-' if change.delta < 0 else '+'}{spell(abs(change.delta))}"
    return _what(change), change.figure, spell(change.before), spell(change.after), delta
