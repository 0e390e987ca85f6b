"""A statement's figures as they are printed, so that every column adds up to its total."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from pisnap.apportion import apportion
from pisnap.report.dto.statement import Statement

_PLACES = 4


class PrintedColumn(NamedTuple):
    rows: list[Decimal]
    total: Decimal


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
    rounded = time.units or (bill.days if is_daily else ())
    seconds = [((row.raw_ms or 0) + push) // 1000 for row in rounded or [time]]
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


def costs(bill: Statement) -> PrintedColumn:
    """The days' costs, adding up to the quantities of the usage lines."""
    lines = (line for line in bill.lines if line.kind in ("usage", "estimate"))
    total = sum((line.quantity for line in lines), Decimal(0))
    return _shared(total, [int(day.cost.scaleb(9)) for day in bill.days], _PLACES)


def item_hours(bill: Statement) -> PrintedColumn:
    """The items' billed hours. If every hour has a line, they add up to those of the lines."""
    weights = [item.billed_ms or 0 for item in bill.items]
    total = sum((line.quantity for line in bill.lines if line.kind == "time"), Decimal(0))
    if bill.time.retainer_hours is not None or any(unit.rate is None for unit in bill.time.units):
        total = round(Decimal(sum(weights)) / 3_600_000, _PLACES)
    return _shared(total, weights, max(-int(total.normalize().as_tuple().exponent), 2))


def _shared(total: Decimal, weights: Sequence[int], places: int) -> PrintedColumn:
    units = int(total.scaleb(places))
    rows = [Decimal(part).scaleb(-places) for part in apportion(units, weights)]
    return PrintedColumn(rows, Decimal(units).scaleb(-places))


def _ms(seconds: Sequence[int]) -> list[int]:
    return [count * 1000 for count in seconds]
