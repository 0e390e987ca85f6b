"""A statement's figures as they are printed, so that every column adds up to its total."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from pisnap.apportion import apportion
from pisnap.formats import rounded
from pisnap.report.dto.statement import EstimatePart, ModelUse, Statement

_PLACES = 4


class PrintedColumn(NamedTuple):
    rows: list[Decimal]
    total: Decimal


class ItemHours(NamedTuple):
    """Each item's hours within a retainer, and those beyond it that have no rate."""

    included: list[Decimal]
    unrated: list[Decimal]
    total: Decimal  # of all hours that are not included
    places: int  # the fewest decimals that show every figure whole


class Times(NamedTuple):
    """Milliseconds, in whole seconds."""

    total: int
    billed: int | None
    days: list[int]
    billed_days: list[int]
    units: list[int]
    billed_units: list[int]


def times(bill: Statement) -> Times:
    """Each time that is rounded is shown so that rounding what is shown gives the same result."""
    time = bill.time
    push = {"up": 999, "down": 0, "nearest": 0}[time.rounding.mode] if time.rounding else 500
    is_daily = bool(time.rounding and time.rounding.per == "day")
    rows = time.units or (bill.days if is_daily else ())
    seconds = [((row.raw_ms or 0) + push) // 1000 for row in rows or [time]]
    total = sum(seconds)
    worked = [day.raw_ms or 0 for day in bill.days]
    days = seconds if is_daily and not time.units else apportion(total, worked)
    billed = None if time.billed_ms is None else time.billed_ms // 1000 if time.rounding else total
    return Times(
        total * 1000,
        None if billed is None else billed * 1000,
        _ms(days),
        [day.billed_ms or 0 for day in bill.days] if time.rounding else _ms(days),
        _ms(seconds),
        [unit.billed_ms for unit in time.units] if time.rounding else _ms(seconds),
    )


def retained(bill: Statement) -> list[int] | None:
    """What a retainer covers of each unit's printed time, or of each day's if none are listed."""
    time, shown = bill.time, times(bill)
    is_by_period = time.rounding and time.rounding.per == "period"
    if not time.retainer_hours or (is_by_period and not time.units):
        return None
    days = [unit.date for unit in time.units] or [day.date for day in bill.days]
    included, used, covered = round(time.retainer_hours * 3600) * 1000, Counter[date](), []
    for day, ms in zip(days, shown.billed_units if time.units else shown.billed_days, strict=True):
        covered.append(min(ms, included - used[day.replace(day=1)]))
        used[day.replace(day=1)] += covered[-1]
    return covered


def costs(bill: Statement) -> PrintedColumn:
    """The days' costs, adding up to the quantities of the usage lines."""
    total = _quantity(bill, "usage") + _quantity(bill, "estimate")
    return _shared(total, [int(day.cost.scaleb(9)) for day in bill.days])


def model_costs(bill: Statement) -> PrintedColumn:
    """The costs of the rows of `usage`. Those of each kind add up to its lines' quantities."""
    printed: dict[ModelUse, Decimal] = {}
    for kind in ("usage", "estimate"):
        rows = [row for row in bill.usage if row.billing == kind]
        shares = _shared(_quantity(bill, kind), [int(row.cost.scaleb(9)) for row in rows])
        printed.update(zip(rows, shares.rows, strict=True))
    return PrintedColumn([printed.get(row, Decimal(0)) for row in bill.usage], costs(bill).total)


def estimated(part: EstimatePart) -> Decimal:
    return rounded(part.count * part.price / (1 if part.kind == "searches" else 10**6), _PLACES)


def estimates(bill: Statement) -> tuple[Decimal, Decimal]:
    """The quantity of the estimate lines, and how much of that the rounded rows leave over."""
    total = rounded(_quantity(bill, "estimate"), _PLACES)
    return total, total - sum(estimated(part) for row in bill.estimates for part in row.parts)


def item_hours(bill: Statement) -> ItemHours:
    charged = [[part.hours for part in item.time] for item in bill.items]
    included, unrated = (
        _shared(rounded(Decimal(sum(ms)) / 3_600_000, _PLACES), ms).rows
        for ms in (
            [item.included_ms or 0 for item in bill.items],
            [item.unrated_ms or 0 for item in bill.items],
        )
    )
    figures = [*included, *unrated, *(hours for own in charged for hours in own)]
    places = max([2, *(-int(hours.normalize().as_tuple().exponent) for hours in figures)])
    return ItemHours(included, unrated, sum(figures, Decimal(0)) - sum(included), places)


def _quantity(bill: Statement, kind: str) -> Decimal:
    return sum((line.quantity for line in bill.lines if line.kind == kind), Decimal(0))


def _shared(total: Decimal, weights: Sequence[int]) -> PrintedColumn:
    units = int(total.scaleb(_PLACES))
    rows = [Decimal(part).scaleb(-_PLACES) for part in apportion(units, weights)]
    return PrintedColumn(rows, Decimal(units).scaleb(-_PLACES))


def _ms(seconds: Sequence[int]) -> list[int]:
    return [count * 1000 for count in seconds]
