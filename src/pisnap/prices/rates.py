"""A rate: what each kind of token costs, and when."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from pisnap.facts.instants import DAY_MS, MINUTE_MS
from pisnap.facts.tally import NANOS_PER_DOLLAR

BUCKETS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
# The fields of a tally that `Rate.cost` takes.
CHARGED = (*BUCKETS, "searches")

# The fields of a rate that hold a price.
PRICES = (*BUCKETS, "search")
_MILLION = 10**6
_Nanos = Annotated[int, Meta(ge=0, le=10**13)]


class Rate(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """Nano-dollars per million tokens. A bucket that is None has no price."""

    input: _Nanos
    output: _Nanos
    cache_read: _Nanos | None
    cache_write: _Nanos | None
    cache_write_1h: _Nanos | None
    search: _Nanos = 0  # for each web search, not per million

    # The requests that it is for.
    above: int = 0  # those with more prompt tokens than this
    since: int = 0
    daily: tuple[int, int] | None = None  # the first minute of a day in UTC, and the one after
    service: str = ""  # such as "fast"

    is_configured: bool = False  # it is from `[[prices]]`, not from the table

    def applies(self, at: int, prompt_tokens: int) -> bool:
        if at < self.since or (self.above and prompt_tokens <= self.above):
            return False
        if self.daily is None:
            return True
        return is_within(at % DAY_MS // MINUTE_MS, self.daily)

    def covers(self, cache_read: int, cache_write: int) -> bool:
        """Whether it has a price for the cached tokens of a request."""
        lacks_read, lacks_write = self.cache_read is None, self.cache_write is None
        return not ((cache_read and lacks_read) or (cache_write and lacks_write))

    def cost(
        self, input: int, output: int, read: int, write: int, write_1h: int, searches: int = 0
    ) -> int:
        """One request's cost in nano-dollars, halves rounded up. `write_1h` is part of `write`."""
        write_1h = min(write_1h, write)
        exact = input * self.input + output * self.output + read * (self.cache_read or 0)
        exact += (write - write_1h) * (self.cache_write or 0)
        exact += write_1h * (self.cache_write_1h or 0)
        return (exact + _MILLION // 2) // _MILLION + searches * self.search

    def with_cache_as_input(self) -> "Rate":
        """This rate, with the price of input for any kind of cached token that has none."""
        read, write, hour = self.cache_read, self.cache_write, self.cache_write_1h
        write = self.input if write is None else write
        return replace(
            self,
            cache_read=self.input if read is None else read,
            cache_write=write,
            cache_write_1h=write if hour is None else hour,
        )

    def times(self, factor: Decimal) -> "Rate":
        prices = ((name, getattr(self, name)) for name in PRICES)
        return replace(self, **{name: price and round(price * factor) for name, price in prices})


def is_within(minute: int, window: tuple[int, int]) -> bool:
    """Whether a minute of the day lies in a window, which may reach over midnight."""
    start, end = window
    return start <= minute < end if start <= end else not end <= minute < start


def per_million(dollars: Decimal) -> int:
    """A price in dollars per million tokens, as a `Rate` holds it."""
    return round(dollars * NANOS_PER_DOLLAR)


def in_force(rates: Iterable[Rate], at: int, prompt_tokens: int) -> Rate | None:
    """The first of these rates that applies to a request."""
    for rate in rates:
        if rate.applies(at, prompt_tokens):
            return rate
    return None
