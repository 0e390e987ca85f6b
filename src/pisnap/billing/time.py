"""Raw time to billed time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from pisnap.config.clients import Rounding
from pisnap.facts.instants import MINUTE_MS
from pisnap.ledger.periods import Period
from pisnap.ledger.work.task import Task
from pisnap.ledger.work.time import add_up, overlapping


class BilledTime(NamedTuple):
    raw: dict[date, int]
    billed: dict[date, int] | None  # None when only the period as a whole is rounded
    billed_ms: int


def bill_time(parts: Sequence[Task], period: Period, rounding: Rounding | None) -> BilledTime:
    raw: Counter[date] = Counter()
    for group in overlapping(parts):
        raw[period.day(group[0].start)] += add_up(group).work_ms
    if rounding is None:
        return BilledTime(raw, raw, raw.total())
    if rounding.per == "period":
        return BilledTime(raw, None, _rounded(raw.total(), rounding))
    billed: Counter[date] = Counter()
    for day, work_ms in raw.items() if rounding.per == "day" else _rounded_together(parts, period):
        billed[day] += _rounded(work_ms, rounding)
    return BilledTime(raw, billed, billed.total())


def _rounded_together(parts: Sequence[Task], period: Period) -> Iterator[tuple[date, int]]:
    """The work that is rounded "per task", each amount with the day on which it began.

    Tasks that overlap count as one, or parallel minutes would be billed twice; and a task that
    runs past midnight is still one.
    """
    last_part = {id(part.first_part or part): part for part in parts}
    unfinished: set[int] = set()
    day, work_ms = None, 0
    for group in overlapping(parts):
        day, work_ms = day or period.day(group[0].start), work_ms + add_up(group).work_ms
        for part in group:
            is_last = last_part[id(part.first_part or part)] is part
            (unfinished.discard if is_last else unfinished.add)(id(part.first_part or part))
        if not unfinished:
            yield day, work_ms
            day, work_ms = None, 0


def _rounded(ms: int, rounding: Rounding) -> int:
    step = rounding.minutes * MINUTE_MS
    push = {"up": step - 1, "nearest": step // 2, "down": 0}[rounding.mode]
    return (ms + push) // step * step
