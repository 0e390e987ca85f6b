"""Sharing the lines for time and usage among the items that they were for."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from math import ceil
from typing import NamedTuple

from pisnap.apportion import apportion
from pisnap.billing.lines import QUANTITY_PLACES, Line, by_item, shortened
from pisnap.billing.time import RoundedTime

_MOST_PLACES = 18  # enough for the highest rate
_HALF = Fraction(1, 2)


class TimeShare(NamedTuple):
    hours: Decimal
    rate: Decimal
    amount: Decimal


class ItemShare(NamedTuple):
    name: str  # empty for the remainder
    work_ms: int
    billed_ms: int
    included_ms: int  # the part of that which a retainer pays for
    unrated_ms: int  # the part that nothing pays for, for want of a rate
    time: list[TimeShare]
    usage: Decimal
    amount: Decimal


def items_of(units: Sequence[RoundedTime], lines: Sequence[Line], digits: int) -> list[ItemShare]:
    """Each item's share of the lines, to the smallest coin: dearest first, the remainder last."""
    worked, billed, included, unrated, coins, usage = (Counter[str]() for _ in range(6))
    for unit in units:
        worked.update(by_item(unit, unit.raw_ms))
        billed.update(by_item(unit, unit.billed_ms))
        included.update(by_item(unit, unit.included_ms))
        if unit.rate is None:
            unrated.update(by_item(unit, unit.billed_ms - unit.included_ms))
    time: defaultdict[str, list[TimeShare]] = defaultdict(list)
    for line in lines:
        names = sorted(name for name, weight in line.weights.items() if weight)
        weights = [line.weights[name] for name in names]
        parts = apportion(int(line.amount.scaleb(digits)), weights)
        coins.update(dict(zip(names, parts, strict=True)))
        if line.kind != "time":
            usage.update(dict(zip(names, parts, strict=True)))
            continue
        for name, hours, part in zip(
            names, _hours(line, weights, parts, digits), parts, strict=True
        ):
            time[name].append(TimeShare(hours, line.rate, Decimal(part).scaleb(-digits)))
    order = sorted(
        {*worked, *coins}, key=lambda name: (not name, -coins[name], -worked[name], name)
    )
    return [
        ItemShare(
            name,
            worked[name],
            billed[name],
            included[name],
            unrated[name],
            time[name],
            Decimal(usage[name]).scaleb(-digits),
            Decimal(coins[name]).scaleb(-digits),
        )
        for name in order
    ]


def _hours(line: Line, worked: list[int], coins: list[int], digits: int) -> list[Decimal]:
    """Hours that add up to a line's, and that each give an item's amount at the line's rate.

    They are the hours worked, moved by at most about a coin's worth, with the fewest decimals
    that allow it.
    """
    for places in range(QUANTITY_PLACES, _MOST_PLACES):
        steps = apportion(whole := int(line.quantity.scaleb(places)), worked)
        if line.rate:
            coins_per_step = Fraction(line.rate) * 10**digits / 10**places
            # For each item, the numbers of steps whose price rounds half up to its amount.
            edges = ((max(own - _HALF, 0), own + _HALF) for own in coins)
            fits = [range(*(ceil(edge / coins_per_step) for edge in pair)) for pair in edges]
            steps = _moved_into(fits, steps, whole) if all(fits) else []
        if sum(steps) == whole and steps:
            break
    return [shortened(Decimal(count).scaleb(-places)) for count in steps]


def _moved_into(ranges: list[range], numbers: list[int], whole: int) -> list[int]:
    """Numbers within their ranges, as near to adding up as those allow. Round ones move last."""
    moved = list(numbers)
    order = sorted(range(len(moved)), key=lambda at: -len(str(numbers[at]).rstrip("0")))
    for may_fill in (False, True):
        for at in order:
            wanted = moved[at] + (whole - sum(moved) if may_fill else 0)
            moved[at] = min(max(wanted, ranges[at][0]), ranges[at][-1])
    return moved
