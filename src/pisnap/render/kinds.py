"""The cost by kind of token as rows, for the page and the terminal alike."""

from decimal import Decimal
from typing import NamedTuple

from pisnap.formats import number
from pisnap.report.dto.base import Coverage
from pisnap.report.dto.report import Report
from pisnap.report.dto.spend import KindRow
from pisnap.report.views import Amount

_LABELS = {
    "input": "New input",
    "cache-read": "Read from cache",
    "cache-write": "Written to cache",
    "output": "Output",
    "searches": "Web searches",
    "unitemised": "Logged only as a total",
    "unpriced": "With no price",
    "one-hour": "for one hour",
    "reasoning": "reasoning",
}


class Part(NamedTuple):
    label: str
    tokens: int
    records: int  # how many of the report's usage records give such a count


class KindLine(NamedTuple):
    label: str
    tokens: int | None  # None for a charge for each call
    amount: Amount | None  # None if the cost of these tokens is not known apart
    parts: list[Part]


def lines(report: Report) -> list[KindLine]:
    if report.cost_by_kind is None:
        return _of_totals(report)
    return [_line(row, report.totals.coverage) for row in report.cost_by_kind]


def _line(row: KindRow, coverage: Coverage) -> KindLine:
    unpriced = row.tokens if row.cost is None else 0
    amount = Amount(row.cost or Decimal(0), row.tokens, unpriced, row.estimated)
    if row.kind == "searches":
        calls = sum(part.count for part in row.parts)
        return KindLine(f"{_LABELS[row.kind]} ({number(calls)})", None, amount, [])
    records = {"one-hour": coverage.cache_write_1h, "reasoning": coverage.reasoning}
    parts = [
        Part(
            _LABELS.get(part.kind, part.kind).lower(),
            part.count,
            records.get(part.kind, coverage.records),
        )
        for part in row.parts
    ]
    return KindLine(_LABELS[row.kind], row.tokens, amount, parts)


def _of_totals(report: Report) -> list[KindLine]:
    """The lines for a report of revision 1 or 2, with costs only if all were logged by kind."""
    tokens, cost = report.totals.tokens, report.totals.cost
    is_split = not (cost.unitemised or cost.estimated or tokens.unpriced)
    buckets = {
        "input": (tokens.input, cost.input),
        "cache-read": (tokens.cache_read, cost.cache_read),
        "cache-write": (tokens.cache_write, cost.cache_write),
        "output": (tokens.output, cost.output),
    }
    return [
        KindLine(
            _LABELS[kind],
            count,
            Amount(logged or Decimal(0), count, 0, Decimal(0)) if is_split else None,
            [],
        )
        for kind, (count, logged) in buckets.items()
    ]
