"""Spend: a stretch's requests, added up once for each report and a column at a time."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime

from msgspec import Struct
from msgspec.structs import replace

from pisnap.facts.log import Action, Kind, Payer
from pisnap.facts.tally import Tally
from pisnap.ledger.filters import Filter
from pisnap.ledger.model import Stretch
from pisnap.ledger.periods import Period
from pisnap.prices.rates import CHARGED, Rate


class Spend(Struct, gc=False):
    """The requests of one stretch and day that agree in everything that a report groups by."""

    stretch: Stretch
    rows: range  # of its log's requests
    day: date
    action: Action
    tally: Tally
    generations: int  # how many of them are responses in a conversation
    rate: Rate | None = None  # what they are priced at, unless their cost is as logged

    @property
    def provider(self) -> str:
        return self.action.model.partition("/")[0] or self.action.provider

    @property
    def payer(self) -> Payer:
        """Who paid. A subagent's log shows only a plan's login, so its launcher's is asked."""
        own, file = self.action.payer, self.stretch.file
        if own not in ("", "key") or not file.log.launcher:
            return own
        others = {action.payer for action in file.root.log.actions} - {"", "plan" if own else ""}
        return others.pop() if len(others) == 1 else own

    def values(self, column: Sequence[int]) -> Sequence[int]:
        """Its rows of a column of its log's requests."""
        return column[self.rows.start : self.rows.stop]

    def fields(self, *names: str) -> list[Sequence[int]]:
        """These logged fields of each of its requests' tallies."""
        return [self.values(self.stretch.file.log.requests.tally_column(name)) for name in names]

    def logged(self) -> Tally:
        """Its first request as the log has it, before any price or markup."""
        return self.stretch.file.log.requests.tally(self.rows[0])

    def latencies_ms(self) -> Sequence[int]:
        """The latency of each request; 0 where it is not known."""
        return self.values(self.stretch.file.log.requests.latency_ms)

    def checked_for_misses(self) -> int:
        """How many of its requests would have shown a cache miss."""
        return sum(self.values(self.stretch.file.log.requests.is_checked))

    def logged_costs(self) -> Sequence[int]:
        return [self.tally.cost] if len(self.rows) == 1 else self.fields("cost")[0]

    def effective_costs(self) -> Sequence[int]:
        return (
            list(map(self.rate.cost, *self.fields(*CHARGED))) if self.rate else self.logged_costs()
        )

    def times(self) -> Sequence[int]:
        """The time of each of its requests."""
        log = self.stretch.file.log
        at = log.steps.at
        return [at[step] for step in self.values(log.requests.step)]

    def by_hour(self, period: Period) -> Iterator[tuple[datetime, int, int]]:
        """For each local hour with requests: a time in it, their number and their logged cost."""
        log, rows, first = self.stretch.file.log, self.rows, 0
        at, step, costs = log.steps.at, log.requests.step, self.logged_costs()
        while first < len(rows):
            moment, end = period.hour(at[step[rows[first]]])
            stop = bisect_left(rows, end, first, key=lambda row: at[step[row]])
            yield moment, stop - first, sum(costs[first:stop])
            first = stop

    def part(self, rows: range, rate: Rate | None) -> "Spend":
        """Some of its requests, priced at this rate or else as logged."""
        columns = self.stretch.file.log.requests.tally_columns()
        sums = (sum(column[rows.start : rows.stop]) for column in columns)
        return self._part(rows, Tally(*sums), rate)

    def _part(self, rows: range, tally: Tally, rate: Rate | None) -> "Spend":
        generations = len(rows) if self.generations else 0
        part = replace(self, rows=rows, tally=tally, generations=generations, rate=rate)
        if rate:
            tally.estimated, tally.replaced = sum(part.effective_costs()), tally.cost
            tally.estimated_tokens = tally.unpriced_tokens
            tally.from_table = 0 if rate.is_configured else tally.estimated
        return part

    def each(self) -> Iterator["Spend"]:
        """Its requests, one by one."""
        if len(self.rows) == 1:
            return iter([self])
        columns = map(self.values, self.stretch.file.log.requests.tally_columns())
        logged = zip(self.rows, map(Tally, *columns), strict=True)
        return (self._part(range(row, row + 1), tally, self.rate) for row, tally in logged)


def spend_in(stretch: Stretch, filter: Filter) -> Iterator[Spend]:
    """A stretch's requests as logged. `Ledger.spend` also prices them."""
    log, columns = stretch.file.log, stretch.file.log.requests.tally_columns()
    for day, steps in stretch.by_day(filter.period):
        for number, rows in log.requests.within(steps):
            if filter.keeps_model((action := log.actions[number]).model):
                these = slice(rows.start, rows.stop)
                tally = Tally(*[sum(column[these]) for column in columns])
                generations = len(rows) if action.kind is Kind.GENERATION else 0
                spend = Spend(stretch, rows, day, action, tally, generations)
                # Whether a subagent's summary counts is decided for each on its own.
                yield from spend.each() if action.kind is Kind.SUBAGENT else [spend]


def in_log_order(spends: Iterable[Spend]) -> list[Spend]:
    """The single requests of one log's spends, in the order in which it has them."""

    def place(request: Spend) -> tuple[int, int]:
        log, row = request.stretch.file.log, request.rows.start
        return log.requests.step[row], log.rollups[row].position if row in log.rollups else 0

    return sorted((request for spend in spends for request in spend.each()), key=place)
