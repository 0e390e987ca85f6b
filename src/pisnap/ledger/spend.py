"""Adding up requests: once for each report, a column at a time."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime

from msgspec import Struct
from msgspec.structs import replace

from pisnap.facts.log import Action, Kind
from pisnap.facts.tally import Tally
from pisnap.ledger.filters import Filter
from pisnap.ledger.model import Stretch
from pisnap.ledger.periods import Period


class Spend(Struct, gc=False):
    """The requests of one stretch and day that agree in everything that a report groups by."""

    stretch: Stretch
    rows: range  # of its log's requests
    day: date
    action: Action
    tally: Tally
    generations: int  # how many of them are responses in a conversation

    @property
    def provider(self) -> str:
        return self.action.model.partition("/")[0] or self.action.provider

    def values(self, column: Sequence[int]) -> Sequence[int]:
        """Its rows of a column of its log's requests."""
        return column[self.rows.start : self.rows.stop]

    def costs(self) -> Sequence[int]:
        """The cost of each of its requests."""
        requests = self.stretch.file.log.requests
        return [self.tally.cost] if len(self.rows) == 1 else self.values(requests.cost)

    def times(self) -> Sequence[int]:
        """The time of each of its requests."""
        log = self.stretch.file.log
        at = log.steps.at
        return [at[step] for step in self.values(log.requests.step)]

    def by_hour(self, period: Period) -> Iterator[tuple[datetime, int, int]]:
        """For each local hour with requests: a time in it, their number and their cost."""
        log, rows, first = self.stretch.file.log, self.rows, 0
        at, step, costs = log.steps.at, log.requests.step, self.costs()
        while first < len(rows):
            moment, end = period.hour(at[step[rows[first]]])
            stop = bisect_left(rows, end, first, key=lambda row: at[step[row]])
            yield moment, stop - first, sum(costs[first:stop])
            first = stop

    def each(self) -> Iterator["Spend"]:
        """Its requests, one by one."""
        if len(self.rows) == 1:
            yield self
            return
        columns = map(self.values, self.stretch.file.log.requests.tally_columns())
        for row, values in zip(self.rows, zip(*columns, strict=True), strict=True):
            yield replace(
                self,
                rows=range(row, row + 1),
                tally=Tally(*values),
                generations=min(self.generations, 1),
            )


def spend_in(stretch: Stretch, filter: Filter) -> Iterator[Spend]:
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
