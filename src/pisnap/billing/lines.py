"""The lines of a statement. Each amount is its printed quantity times its printed rate."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Literal, NamedTuple

from pisnap.billing.usage import DayUsage
from pisnap.config.clients import Client
from pisnap.errors import UsageError
from pisnap.facts.instants import HOUR_MS
from pisnap.facts.tally import NANOS_PER_DOLLAR

LineKind = Literal["time", "usage", "estimate", "markup", "tax"]

# Hours and dollars are printed this finely, so that rounding them barely moves an amount.
_QUANTITY_PLACES = 4


class Charge(NamedTuple):
    kind: LineKind
    month: str | None
    quantity: Decimal
    rate: Decimal
    amount: Decimal


def charges(
    key: str, client: Client, billed_ms: int, usage: Mapping[date, DayUsage]
) -> list[Charge]:
    def charge(
        kind: LineKind, quantity: Decimal, rate: Decimal, month: str | None = None
    ) -> Charge:
        with localcontext(prec=60):
            return Charge(kind, month, quantity, rate, half_up(quantity * rate, client.digits))

    def sum_of(lines: list[Charge]) -> Decimal:
        return half_up(sum((line.amount for line in lines), Decimal(0)), client.digits)

    time = (
        [] if client.rate is None else [charge("time", _quantity(billed_ms, HOUR_MS), client.rate)]
    )
    models = [
        charge(kind, _quantity(nanos, NANOS_PER_DOLLAR), _exchange(key, client, month), month)
        for kind, month, nanos in _usage_by_month(client, usage)
    ]
    lines = time + models
    if models and client.markup_percent and not client.folded_markup:
        lines.append(charge("markup", sum_of(models), client.markup_percent / 100))
    if client.tax_percent is not None:
        lines.append(charge("tax", sum_of(lines), client.tax_percent / 100))
    return lines


def half_up(value: Decimal, places: int) -> Decimal:
    return value.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)


def _quantity(amount: int, per_unit: int) -> Decimal:
    fine = half_up(Decimal(amount) / per_unit, _QUANTITY_PLACES)
    return next(short for places in (2, 3, 4) if (short := half_up(fine, places)) == fine)


def _usage_by_month(
    client: Client, usage: Mapping[date, DayUsage]
) -> Iterator[tuple[LineKind, str | None, int]]:
    """Each month has its own exchange rate. Dollars need none, and so no split."""
    sums: Counter[tuple[LineKind, str | None]] = Counter()
    for day in sorted(usage):
        month = None if client.currency == "USD" else f"{day.year:04d}-{day.month:02d}"
        sums["usage", month] += usage[day].logged
        sums["estimate", month] += usage[day].estimated
    return ((kind, month, nanos) for (kind, month), nanos in sums.items() if nanos)


def _exchange(key: str, client: Client, month: str | None) -> Decimal:
    if month is None:
        return Decimal(1)
    if month not in client.exchange:
        raise UsageError(
            f"clients.{key}.exchange has no rate for {month}; "
            f'add "{month}" = the number of {client.currency} per US dollar'
        )
    return client.exchange[month]
