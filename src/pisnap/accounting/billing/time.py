"""Raw time to billed time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from pisnap.accounting.work.time import Piece, add_up, overlapping
from pisnap.config.clients import Rounding
from pisnap.records.instants import MINUTE_MS


class BilledTime(NamedTuple):
    raw: dict[date, int]
    billed: dict[date, int] | None  # None when only the period as a whole is rounded
    billed_ms: int


def bill_time(pieces: Sequence[Piece], rounding: Rounding | None) -> BilledTime:
    raw: Counter[date] = Counter()
    for group in overlapping(pieces):
        raw[group[0].day] += add_up(group).work_ms
    if rounding is None:
        return BilledTime(raw, raw, raw.total())
    if rounding.per == "period":
        return BilledTime(raw, None, _rounded(raw.total(), rounding))
    billed: Counter[date] = Counter()
    for day, work_ms in raw.items() if rounding.per == "day" else _jobs(pieces):
        billed[day] += _rounded(work_ms, rounding)
    return BilledTime(raw, billed, billed.total())


def _jobs(pieces: Sequence[Piece]) -> Iterator[tuple[date, int]]:
    """What is rounded "per task", with the day it began.

    Tasks that overlap are one job, or parallel minutes would be billed twice; and a task that
    runs past midnight is still one.
    """
    last_piece = {id(piece.task): piece for piece in pieces}
    unfinished: set[int] = set()
    day, work_ms = None, 0
    for group in overlapping(pieces):
        day, work_ms = day or group[0].day, work_ms + add_up(group).work_ms
        for piece in group:
            is_last = last_piece[id(piece.task)] is piece
            (unfinished.discard if is_last else unfinished.add)(id(piece.task))
        if not unfinished:
            yield day, work_ms
            day, work_ms = None, 0


def _rounded(ms: int, rounding: Rounding) -> int:
    step = rounding.minutes * MINUTE_MS
    push = {"up": step - 1, "nearest": step // 2, "down": 0}[rounding.mode]
    return (ms + push) // step * step
