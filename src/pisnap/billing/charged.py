"""What metered usage really cost, where an account's export says so."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from fractions import Fraction
from functools import cache, cached_property
from itertools import groupby

from pisnap.billing.bridge import Bridge, bridges, configured_bills, everyones_spend
from pisnap.billing.payers import payment_of
from pisnap.errors import FileError
from pisnap.facts.instants import DAY_MS, to_datetime
from pisnap.ledger.core import Ledger
from pisnap.ledger.spend import Spend


class Charged:
    """The bridges of a ledger's months, each made when it is first needed."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._bridges, self._factors = cache(self._bridges_in), cache(self._factors_in)

    def total(self, months: Sequence[date]) -> int:
        """What the agents' keys were charged in these months, in UTC."""
        own = (bridge for month in months for bridge in self._bridges(month))
        return sum(bridge.charged - bridge.other_keys for bridge in own)

    def unlogged(self, month: date) -> int:
        """The part of a month's `total` that falls on no request."""
        if month not in self._months:
            return 0
        spends = everyones_spend(self._ledger, month)
        config = self._ledger.config
        metered = (spend for spend in spends if payment_of(spend, config).way != "plan")
        pieces = (piece for spend in metered for piece in self.split(spend))
        logged = sum(piece.tally.effective * (factor or 0) for piece, factor in pieces)
        return self.total([month]) - round(logged)

    def split(self, spend: Spend) -> Iterator[tuple[Spend, Fraction | None]]:
        """A metered spend by day in UTC, each piece with what a logged dollar of it was charged.

        That is None for a piece that is not in any `total`.
        """
        if not self._months:
            yield spend, None
            return
        first = spend.rows.start
        for number, times in groupby(spend.times(), lambda at: at // DAY_MS):
            rows = range(first, first := first + len(list(times)))
            day = to_datetime(number * DAY_MS).date()
            piece = spend if rows == spend.rows else spend.part(rows, spend.rate)
            yield piece, self._factors(day.replace(day=1)).get(_key(spend, day))

    @cached_property
    def is_readable(self) -> bool:
        """Whether every export can be read. If not, the other methods raise FileError."""
        try:
            configured_bills(self._ledger.config)
        except FileError:
            return False
        return True

    @cached_property
    def _months(self) -> set[date]:
        bills = configured_bills(self._ledger.config)
        return {day.replace(day=1) for bill in bills for day in bill.export.days}

    def _bridges_in(self, month: date) -> list[Bridge]:
        return bridges(self._ledger, month) if month in self._months else []

    def _factors_in(self, month: date) -> dict[object, Fraction]:
        logged: Counter[object] = Counter()
        beyond: dict[object, Fraction] = {}
        for bridge in self._bridges(month):
            rates = {model: own.per_dollar() for model, own in bridge.differences().items()}
            for cell in bridge.booked_cells():
                for spend, cost in cell.costs:
                    # With no charge and no known payer, a plan may have paid.
                    if cell.charges or payment_of(spend, self._ledger.config).way == "metered":
                        key = _key(spend, cell.day)
                        logged[key] += cost
                        rate = rates.get(cell.item, 0) if cell.is_tokens else 0
                        beyond[key] = beyond.get(key, Fraction(0)) + cost * rate
        return {key: 1 + amount / (logged[key] or 1) for key, amount in beyond.items()}


def _key(spend: Spend, day: date) -> object:
    """A key for the cell of a spend's requests, the same whichever zone it was cut in."""
    return spend.stretch.log_id, spend.action, day
