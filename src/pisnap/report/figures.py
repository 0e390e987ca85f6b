"""Turning the ledger's integers into the report's figures."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from itertools import accumulate
from operator import itemgetter
from typing import TypeVar

from pisnap.facts.tally import Tally, total
from pisnap.ledger.spend import Spend
from pisnap.ledger.tasks import Durations, Task, add_up
from pisnap.prices.rates import BUCKETS, Rate
from pisnap.report.dto.base import CacheReuse, Cost, Coverage, Tokens, Usage

K = TypeVar("K")
V = TypeVar("V")


def dollars(amount: int) -> Decimal:
    """An amount of nano-dollars in dollars. `nanos` is the inverse."""
    return Decimal(f"{amount}e-9")


def nanos(amount: Decimal) -> int:
    return int(amount.scaleb(9))


def prices_of(rate: Rate) -> dict[str, Decimal | None]:
    """Dollars per million tokens, by the kind of token."""
    prices = {name: getattr(rate, name) for name in BUCKETS}
    return {name: None if n is None else dollars(n).normalize() for name, n in prices.items()}


def ratio(numerator: int, denominator: int) -> Decimal:
    """A quotient to one decimal, with halves rounded away from zero, in integer arithmetic."""
    tenths = (abs(numerator) * 20 + denominator) // (denominator * 2)
    return Decimal(f"{tenths if numerator >= 0 else -tenths}e-1")


def percent(part: int, whole: int) -> Decimal | None:
    return ratio(part * 100, whole) if whole else None


def percentiles(counts: Counter[int], *points: int) -> list[int]:
    """Percentiles of counted values by nearest rank, so each is one that really occurred."""
    values = sorted(counts)
    ranks = list(accumulate(map(counts.__getitem__, values)))
    return [values[bisect_left(ranks, (ranks[-1] * point + 99) // 100)] for point in points]


def usage(tally: Tally) -> Usage:
    buckets = tally.input_cost, tally.output_cost, tally.cache_read_cost, tally.cache_write_cost
    for_input, for_output, for_read, for_write = (
        dollars(cost) if tally.itemised else None for cost in buckets
    )
    return Usage(
        tokens=Tokens(
            input=tally.input,
            output=tally.output,
            cache_read=tally.cache_read,
            cache_write=tally.cache_write,
            total=tally.tokens,
            reasoning=tally.reasoning if tally.with_reasoning else None,
            cache_write_1h=tally.cache_write_1h if tally.with_cache_write_1h else None,
            unpriced=tally.unpriced_tokens,
            estimated=tally.estimated_tokens,
        ),
        cost=Cost(
            total=dollars(tally.cost),
            input=for_input,
            output=for_output,
            cache_read=for_read,
            cache_write=for_write,
            unitemised=dollars(tally.cost - sum(buckets)),
            effective=dollars(tally.effective),
            estimated=dollars(tally.estimated),
        ),
        cache_reuse=CacheReuse(
            percent=percent(tally.cache_read, tally.prompt_tokens),
            prompt_tokens=tally.prompt_tokens,
        ),
        coverage=Coverage(
            records=tally.records,
            priced=tally.records - tally.unpriced,
            itemised=tally.itemised,
            reasoning=tally.with_reasoning,
            cache_write_1h=tally.with_cache_write_1h,
        ),
    )


def usage_if_any(tallies: Iterable[Tally]) -> Usage | None:
    tallies = list(tallies)
    return usage(total(tallies)) if tallies else None


def total_spend(rows: Iterable[Spend]) -> Tally:
    return total([row.tally for row in rows])


def dearest_first(name: str, tally: Tally) -> tuple[int, int, str]:
    """The one order of every breakdown."""
    return -tally.effective, -tally.tokens, name


def grouped(items: Iterable[V], key: Callable[[V], K]) -> dict[K, list[V]]:
    groups: defaultdict[K, list[V]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def times(parts: Sequence[Task]) -> dict[str, int]:
    return time_fields(add_up(parts))


def times_by(parts: Iterable[Task], key: Callable[[Task], K]) -> dict[K, Durations]:
    return {name: add_up(group) for name, group in grouped(parts, key).items()}


def total_times(days: Iterable[dict[K, Durations]]) -> dict[K, Durations]:
    """Each key's time on several days together."""
    pairs = grouped((pair for day in days for pair in day.items()), itemgetter(0))
    return {
        key: Durations(sum(time.wall_ms for _, time in own), sum(time.work_ms for _, time in own))
        for key, own in pairs.items()
    }


def time_fields(time: Durations) -> dict[str, int]:
    """The three fields of any row of time."""
    return {"wall_ms": time.wall_ms, "waiting_ms": time.waiting_ms, "work_ms": time.work_ms}
