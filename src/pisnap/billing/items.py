"""What the time and usage on a statement were for."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from pisnap.apportion import apportion
from pisnap.billing.lines import Charge, by_item
from pisnap.billing.time import Unit


class Item(NamedTuple):
    name: str  # empty for the remainder
    work_ms: int
    billed_ms: int
    amount: Decimal


def items_of(units: Sequence[Unit], lines: Sequence[Charge], digits: int) -> list[Item]:
    """The dearest first and the remainder last. Each line is shared out to the smallest coin."""
    worked, billed, coins = Counter[str](), Counter[str](), Counter[str]()
    for unit in units:
        worked.update(by_item(unit, unit.raw_ms))
        billed.update(by_item(unit, unit.billed_ms))
    for line in lines:
        names = sorted(name for name, weight in line.weights.items() if weight)
        parts = apportion(int(line.amount.scaleb(digits)), [line.weights[name] for name in names])
        coins.update(dict(zip(names, parts, strict=True)))
    order = sorted({*worked, *coins}, key=lambda one: (not one, -coins[one], -worked[one], one))
    return [
        Item(name, worked[name], billed[name], Decimal(coins[name]).scaleb(-digits))
        for name in order
    ]
