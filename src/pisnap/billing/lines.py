"""The lines of a statement.

Each line's amount is its printed quantity times its printed rate.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import ROUND_HALF_UP, Decimal, localcontext
from itertools import count

from pisnap.apportion import apportion
from pisnap.billing.billable import BILLED, Billable
from pisnap.billing.time import RoundedTime, rate_on
from pisnap.config.clients import Client
from pisnap.days import are_whole_months, month_of, months_between
from pisnap.errors import UsageError
from pisnap.facts.instants import HOUR_MS
from pisnap.facts.tally import NANOS_PER_DOLLAR
from pisnap.query import LineKind, Measure

# Hours and dollars are printed this finely, so that rounding them barely moves an amount.
QUANTITY_PLACES = 4


@dataclass
class Line:
    kind: LineKind
    measure: Measure  # what the quantity is in
    quantity: Decimal
    rate: Decimal
    amount: Decimal
    month: str | None = None
    text: str | None = None  # the issuer's own words for it
    days: tuple[date, date] | None = None
    fee: Decimal | None = None  # a subscription's whole fee
    share: Decimal | None = None  # the fraction of it that this is
    billed: Decimal | None = None  # before, for the month of a late line
    weights: Counter[str] = field(default_factory=Counter)  # how the items share it


def lines_for(
    billable: Billable, units: Sequence[RoundedTime], key: str, client: Client
) -> list[Line]:
    """A statement's lines in order. A percentage is of some or all of the lines above it."""
    lines = _Lines(billable, key, client)
    models = [*lines.usage(), *lines.subscriptions()]
    found = [*lines.retainers(), *lines.time(units), *models]
    if models and client.markup_percent and not client.folded_markup:
        found.append(lines.percentage("markup", models, client.markup_percent))
    found += lines.differences()
    found += lines.adjustments(found)
    found += lines.late()
    if client.tax_percent is not None:
        found.append(lines.percentage("tax", found, client.tax_percent))
    return found


def sum_of(lines: Iterable[Line], client: Client) -> Decimal:
    return half_up(sum((line.amount for line in lines), Decimal(0)), client.digits)


def half_up(value: Decimal, places: int) -> Decimal:
    with localcontext(prec=80):
        return value.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP) + 0  # never -0.00


def shortened(value: Decimal) -> Decimal:
    """A quantity with two decimals, and more only where they are not zeros."""
    return next(short for places in count(2) if (short := half_up(value, places)) == value)


def by_item(unit: RoundedTime, ms: int) -> Counter[str]:
    """Some of a unit's time, shared among its items as they were worked on."""
    worked: Counter[str] = Counter()
    for stint in unit.stints:
        worked[stint.item] += stint.ms
    return Counter(dict(zip(worked, apportion(ms, list(worked.values())), strict=True)))


@dataclass
class _Lines:
    billable: Billable
    key: str
    client: Client

    def retainers(self) -> Iterator[Line]:
        first, last = self.billable.first, self.billable.last
        if (retainer := self.client.retainer) is None:
            return
        if not (first and last and are_whole_months(first, last)):
            raise UsageError(
                f"the retainer of clients.{self.key} is for whole calendar months, and this range "
                "is not",
                hint="; use --month, or --from and --to at the ends of months",
            )
        for month in months_between(first, last):
            yield self._line("retainer", "once", Decimal(1), retainer.fee, month_of(month))

    def time(self, units: Sequence[RoundedTime]) -> Iterator[Line]:
        """A line for each rate and, with a retainer, for each month that has further hours."""
        client, groups = self.client, dict[tuple[str | None, Decimal], list[RoundedTime]]()
        for unit in units:
            if unit.rate is not None and (unit.billed_ms > unit.included_ms or not client.retainer):
                month = month_of(unit.day) if client.retainer else None
                groups.setdefault((month, unit.rate), []).append(unit)
        if not (units or client.retainer) and isinstance(client.rate, Decimal):
            groups[None, client.rate] = []
        for (month, rate), group in groups.items():
            weights: Counter[str] = Counter()
            for unit in group:
                weights.update(by_item(unit, unit.billed_ms - unit.included_ms))
            line = self._line("time", "hours", _quantity(weights.total(), HOUR_MS), rate, month)
            line.weights = weights
            if len(groups) > 1:
                line.days = group[0].day, max(unit.stints[-1].day for unit in group)
            yield line

    def usage(self) -> Iterator[Line]:
        """A line for each month that has an exchange rate of its own."""
        is_monthly = self.client.currency != "USD" and isinstance(self.client.exchange, dict)
        sums: dict[tuple[str | None, LineKind], Counter[str]] = {}
        for used in sorted(self.billable.used, key=lambda used: used.day):
            month = month_of(used.day) if is_monthly else None
            for kind in BILLED:
                nanos = used.nanos if used.treatment == kind else 0
                sums.setdefault((month, kind), Counter())[used.item] += nanos
        for (month, of_kind), weights in sums.items():
            if weights.total():
                line = self._in_dollars(of_kind, weights.total(), month)
                line.weights = weights
                yield line

    def subscriptions(self) -> Iterator[Line]:
        for share in (share for share in self.billable.shares if share.nanos):
            places = self.client.digits if share.currency else QUANTITY_PLACES
            part = Decimal(share.nanos) / NANOS_PER_DOLLAR
            if share.currency:
                amount = half_up(part, places)
                line = self._line("subscription", "once", Decimal(1), amount, share.month)
            else:
                line = self._in_dollars("subscription", share.nanos, share.month)
            line.text = share.name
            if fee := half_up(Decimal(share.fee or 0) / NANOS_PER_DOLLAR, places):
                line.fee = fee if share.currency else shortened(fee)
                line.share = _fraction_of(fee, part, places)
            yield line

    def differences(self) -> Iterator[Line]:
        lines = (self._in_dollars("difference", n, month) for month, n in self.billable.differences)
        return (line for line in lines if line.quantity)

    def adjustments(self, others: Sequence[Line]) -> list[Line]:
        """The period's adjustments. Percentages come last, and leave each other out of account."""
        first, last = self.billable.first or date.min, self.billable.last or date.max
        due = [
            adjustment for adjustment in self.client.adjustments if first <= adjustment.day <= last
        ]
        lines, base = [], list(others)
        for adjustment in sorted(due, key=lambda entry: (entry.percent is not None, entry.day)):
            if adjustment.percent is not None:
                line = self.percentage("adjustment", base, adjustment.percent)
            elif adjustment.hours is not None:
                rate = rate_on(adjustment.day, self.key, self.client) or Decimal(0)
                base.append(line := self._line("adjustment", "hours", adjustment.hours, rate))
            else:
                amount = adjustment.amount or Decimal(0)
                base.append(line := self._line("adjustment", "once", Decimal(1), amount))
            line.text, line.days = adjustment.text, (adjustment.day, adjustment.day)
            lines.append(line)
        return lines

    def late(self) -> Iterator[Line]:
        """The carried lines. They had their own month's markup and adjustments, but no tax."""
        for month, amount, billed in self.billable.carried:
            line = self._line("late", "once", Decimal(1), amount, month)
            line.billed = half_up(billed, self.client.digits)
            yield line

    def percentage(self, kind: LineKind, of: Sequence[Line], percent: Decimal) -> Line:
        return self._line(kind, "amount", sum_of(of, self.client), percent / 100)

    def _in_dollars(self, kind: LineKind, nanos: int, month: str | None) -> Line:
        client, rate = self.client, self.client.exchange
        if isinstance(rate, dict):
            if client.currency != "USD" and month not in rate:
                raise UsageError(
                    f"clients.{self.key}.exchange has no rate for {month}; "
                    f'add "{month}" = the number of {client.currency} per US dollar'
                )
            rate = Decimal(1) if client.currency == "USD" else rate[month or ""]
        return self._line(kind, "dollars", _quantity(nanos, NANOS_PER_DOLLAR), rate, month)

    def _line(
        self,
        kind: LineKind,
        measure: Measure,
        quantity: Decimal,
        rate: Decimal,
        month: str | None = None,
    ) -> Line:
        with localcontext(prec=60):
            amount = half_up(quantity * rate, self.client.digits)
        return Line(kind, measure, quantity, rate, amount, month)


def _quantity(amount: int, per_unit: int) -> Decimal:
    return shortened(half_up(Decimal(amount) / per_unit, QUANTITY_PLACES))


def _fraction_of(fee: Decimal, exact: Decimal, places: int) -> Decimal:
    """The shortest fraction which, times a fee, gives a share as it is rounded to these places."""
    share = half_up(exact, places)
    fractions = (half_up(part / fee, decimals) for decimals in count(2) for part in (exact, share))
    return next(fraction for fraction in fractions if half_up(fee * fraction, places) == share)
