"""A comparison in words, for a terminal or a pull request."""

import re
from decimal import Decimal

from pisnap.proof.compare import Change, Comparison
from pisnap.render import formats

_HEADINGS = ("What", "Figure", "Before", "After", "Change")


def as_text(comparison: Comparison) -> list[str]:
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


def as_markdown(comparison: Comparison) -> list[str]:
    def row(cells: tuple[str, ...]) -> str:
        return f"| {' | '.join(cells)} |"

    rows = [row((_inert(what), *rest)) for what, *rest in map(_cells, comparison.changes)]
    head = [row(_HEADINGS), row(("---", "---", "--:", "--:", "--:"))]
    table = [*head, *rows, ""] if rows else []
    return table + [f"- {_inert(remark)}" for remark in _remarks(comparison)]


def _remarks(comparison: Comparison) -> list[str]:
    remarks = [f"Option {key} was {old} and is now {new}." for key, old, new in comparison.settings]
    if comparison.elsewhere:
        lead = "Also differs" if comparison.changes else "Differs"
        remarks.append(f"{lead} at: {', '.join(comparison.elsewhere)}")
    return remarks


def _cells(change: Change) -> tuple[str, ...]:
    def spell(value: Decimal | None) -> str:
        if value is None:
            return "none"
        if change.figure in ("cost", "estimate"):
            return formats.exact_money(value)
        return formats.duration(int(value)) if change.figure == "work" else formats.number(value)

    delta = f"{'-' if change.delta < 0 else '+'}{spell(abs(change.delta))}"
    what = f"{change.group} {change.name}".strip()
    return what, change.figure, spell(change.before), spell(change.after), delta


def _inert(text: str) -> str:
    """A name from a log must not become markup, a link or a mention."""
    return re.sub(r"[\\`*_\[\]<>|&~#@$!]|:(?=//)|(?<=www)\.", r"\\\g<0>", text)
