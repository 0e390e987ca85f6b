"""From stints to billed time: rates, rounding, and the hours that a retainer includes."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from pisnap.billing.billable import Stint
from pisnap.config.clients import Client, RoundingRule
from pisnap.days import month_of
from pisnap.errors import UsageError
from pisnap.facts.instants import HOUR_MS, MINUTE_MS


@dataclass
class RoundedTime:
    """Time that is rounded as one: a task, a day or a period, at one rate."""

    stints: list[Stint]  # in order of time
    rate: Decimal | None
    billed_ms: int = 0
    included_ms: int = 0  # the part of that which a retainer pays for

    @property
    def day(self) -> date:
        return self.stints[0].day

    @property
    def raw_ms(self) -> int:
        return sum(stint.ms for stint in self.stints)


def units_of(stints: Sequence[Stint], key: str, client: Client) -> list[RoundedTime]:
    """The stints as they are rounded, in order. A task has the rate of its first day."""
    rounding, units = client.rounding, dict[Hashable, RoundedTime]()
    for stint in sorted(stints, key=lambda stint: (stint.day, stint.start)):
        rate = rate_on(stint.day, key, client, stint.person)
        which = {
            "task": stint.task,
            "day": (rate, stint.day),
            "period": (rate, client.retainer and month_of(stint.day)),
        }[rounding.per if rounding else "day"]
        units.setdefault(which, RoundedTime([], rate)).stints.append(stint)
    included = round(client.retainer.hours * HOUR_MS) if client.retainer else 0
    used: Counter[str] = Counter()
    for unit in units.values():
        unit.billed_ms = _rounded(unit.raw_ms, rounding) if rounding else unit.raw_ms
        unit.included_ms = min(unit.billed_ms, included - used[month_of(unit.day)])
        used[month_of(unit.day)] += unit.included_ms
    return list(units.values())


def rate_on(day: date, key: str, client: Client, person: str = "") -> Decimal | None:
    """A person's own rate if one holds on this day, or else the client's."""
    for rates in (client.person_rates.get(person), client.rate):
        if isinstance(rates, Decimal):
            return rates
        if rates and min(rates) <= day:
            return rates[max(since for since in rates if since <= day)]
    if isinstance(client.rate, dict):
        raise UsageError(
            f"clients.{key}.rate begins on {min(client.rate)}, so {day} has none; "
            "add an earlier one"
        )
    if client.person_rates and not client.retainer:
        raise UsageError(
            f"clients.{key}.person_rates has no rate for {person or 'logs outside [people]'} "
            f"on {day}; add one, or a `rate` for everyone else, which may be 0"
        )
    return None


def _rounded(ms: int, rounding: RoundingRule) -> int:
    step = rounding.minutes * MINUTE_MS
    push = {"up": step - 1, "nearest": step // 2, "down": 0}[rounding.mode]
    return (ms + push) // step * step
