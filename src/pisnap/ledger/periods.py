"""Ranges of whole days in one time zone."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from pisnap.facts.instants import DAY_MS, END_OF_TIME, MINUTE_MS, Span, to_datetime, to_instant

DAY = timedelta(days=1)


@dataclass(frozen=True)
class Period:
    """The days from `first` to `last`, both included. A missing one leaves that end open."""

    zone: ZoneInfo
    first: date | None = None
    last: date | None = None
    # The days that do not begin at midnight, each with its first instant: see `with_bounds`.
    moved: tuple[tuple[date, int], ...] = ()
    # By day in UTC: the last local day that was found there, with its start and its end.
    _days: dict[int, tuple[date, int, int]] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def start(self) -> int:
        return max(0, self.midnight(self.first)) if self.first else 0

    @cached_property
    def end(self) -> int:
        return self.midnight(self.last + DAY) if self.last else END_OF_TIME

    def with_bounds(self, bounds: Span | None) -> "Period":
        """With its first and last days stretched or cut, to meet a period of another zone."""
        if not (bounds and self.first and self.last):
            return self
        moved = (self.first, bounds[0]), (self.last + DAY, bounds[1])
        return Period(self.zone, self.first, self.last, moved)

    def with_days(self, first: date | None, last: date | None) -> "Period":
        """Another range of the same days."""
        return Period(self.zone, first, last, self.moved)

    def holds(self, at: int) -> bool:
        return self.start <= at < self.end

    def midnight(self, day: date) -> int:
        """The first instant of a day, also where the clocks skip midnight."""
        at = to_instant(datetime.combine(day, time(), self.zone))
        for moved, start in self.moved:
            at = start if day == moved else min(at, start) if day < moved else max(at, start)
        return at

    def local(self, at: int) -> datetime:
        return to_datetime(at).astimezone(self.zone)

    def day(self, at: int) -> date:
        return self._day_at(at)[0]

    def end_of_day(self, at: int) -> int:
        return self._day_at(at)[2]

    def hour(self, at: int) -> tuple[datetime, int]:
        """The local time, and when its hour ends."""
        moment = self.local(at)
        return moment, at - at % MINUTE_MS + (60 - moment.minute) * MINUTE_MS

    def by_day(self, start: int, end: int) -> Iterator[tuple[date, Span]]:
        """Cut a span at each midnight, keeping what lies within the period."""
        start, end = max(start, self.start), min(end, self.end)
        while start < end:
            stop = min(end, self.end_of_day(start))
            yield self.day(start), (start, stop)
            start = stop

    def previous(self) -> "Period | None":
        """The period before a bounded one: as many calendar months, or else as many days."""
        if self.first is None or self.last is None:
            return None
        if self.first.day == 1 and (self.last + DAY).day == 1:
            months = 2 * _month_number(self.first) - _month_number(self.last) - 1
            first = date(max(months // 12, 1), months % 12 + 1, 1)
        else:
            length = (self.last - self.first).days + 1
            first = date.fromordinal(max(self.first.toordinal() - length, 1))
        return self.with_days(first, self.first - DAY)

    def _day_at(self, at: int) -> tuple[date, int, int]:
        found = self._days.get(at // DAY_MS)
        if found is None or not found[1] <= at < found[2]:
            day = self.local(at).date()
            while self.moved and at < self.midnight(day):
                day -= DAY
            while self.moved and at >= self.midnight(day + DAY):
                day += DAY
            # Where the clocks go back across midnight, a day returns after it has ended.
            found = day, self.midnight(day), max(self.midnight(day + DAY), at + 1)
            self._days[at // DAY_MS] = found
        return found


def _month_number(day: date) -> int:
    return day.year * 12 + day.month - 1
