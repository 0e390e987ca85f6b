"""Ranges of whole days in one time zone."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from pisnap.records.instants import END_OF_TIME, SLOT_MS, Span, to_datetime, to_instant

DAY = timedelta(days=1)


@dataclass(frozen=True)
class Period:
    """Both days are included. A missing one leaves that end open."""

    zone: ZoneInfo
    first: date | None = None
    last: date | None = None
    _local_times: dict[int, datetime] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def start(self) -> int:
        return max(0, self.midnight(self.first)) if self.first else 0

    @cached_property
    def end(self) -> int:
        return self.midnight(self.last + DAY) if self.last else END_OF_TIME

    @cached_property
    def slots(self) -> range:
        return range(self.start // SLOT_MS, self.end // SLOT_MS)

    def holds(self, at: int) -> bool:
        return self.start <= at < self.end

    def midnight(self, day: date) -> int:
        """The first instant of a day, also where the clocks skip midnight."""
        return to_instant(datetime.combine(day, time(), self.zone))

    def local(self, slot: int) -> datetime:
        moment = self._local_times.get(slot)
        if moment is None:
            moment = self._local_times[slot] = to_datetime(slot * SLOT_MS).astimezone(self.zone)
        return moment

    def day(self, at: int) -> date:
        return self.local(at // SLOT_MS).date()

    def by_day(self, start: int, end: int) -> Iterator[tuple[date, Span]]:
        """Cut a span at each midnight, keeping what lies within the period."""
        start, end = max(start, self.start), min(end, self.end)
        while start < end:
            day = self.day(start)
            is_whole = self.day(end - 1) == day
            stop = end if is_whole else max(self.midnight(day + DAY), start + 1)
            yield day, (start, stop)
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
        return Period(self.zone, first, self.first - DAY)


def _month_number(day: date) -> int:
    return day.year * 12 + day.month - 1
