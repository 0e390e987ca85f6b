"""The register's amounts and margins, in the words that all views share."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from pisnap import formats
from pisnap.report.dto.register import Earner, Margin, WhyUnknown

UNKNOWN = "unknown"
_CAUSES: dict[WhyUnknown, str] = {
    "no-exchange": "the client’s terms had no `exchange` rate",
    "no-record": "release 0.2 recorded no costs",
    "no-fee": "a plan’s fee in US dollars was not known",
    "no-price": "some tokens had no price",
    "no-payer": "the logs did not show who paid for some usage",
}


def signed(amount: Decimal, symbol: str = "") -> str:
    return f"{'−' * (amount < 0)}{symbol}{formats.number(abs(amount))}"


def margin_cells(row: Margin) -> tuple[str, str, str]:
    """Revenue, cost and margin."""
    revenue, cost, margin = (
        UNKNOWN if figure is None else signed(figure, "$")
        for figure in (row.revenue, row.cost, row.margin)
    )
    is_partial = row.cost is None and row.known_cost
    return revenue, f"at least {signed(row.known_cost, '$')}" if is_partial else cost, margin


def margin_notes(margins: Sequence[Earner], *, by_key: bool = False) -> Iterator[str]:
    """For each row with an unknown figure: why, and what its other months come to."""
    for row in (row for row in margins if row.unknown):
        causes = []
        for cause in row.unknown:
            first, *more = (month.month for month in row.months if cause in month.unknown)
            when = f"{len(more) + 1} months from {first} to {more[-1]}" if more else first
            causes.append(f"{_CAUSES[cause]} for {when}" if row.months[1:] else _CAUSES[cause])
        known = [month.margin for month in row.months if month.margin is not None]
        rest = f" The margin of its other months is {signed(sum(known, Decimal(0)), '$')}."
        name = row.client if by_key and row.client else row.name
        yield f"{name}: {'; '.join(causes)}.{rest if known else ''}"
