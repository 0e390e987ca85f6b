"""Tokens and money in a form that only ever needs adding."""

from collections.abc import Iterable, Sequence
from math import floor

from msgspec import Struct
from msgspec.structs import astuple

NANOS_PER_DOLLAR = 1_000_000_000


class Tally(Struct, array_like=True, gc=False):
    """The usage of one request, or the sum of many. Money is integer nano-dollars."""

    records: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    # Parts of `output` and of `cache_write`, and how many records reported each.
    reasoning: int = 0
    with_reasoning: int = 0
    cache_write_1h: int = 0
    with_cache_write_1h: int = 0

    cost: int = 0

    # Only records whose bucket costs add up to their total are itemised.
    itemised: int = 0
    input_cost: int = 0
    output_cost: int = 0
    cache_read_cost: int = 0
    cache_write_cost: int = 0

    # The part of `cost` that a provider billed, and the list price of the same requests.
    provider_cost: int = 0
    provider_list_cost: int = 0

    # Records with tokens but no positive cost.
    unpriced: int = 0
    unpriced_tokens: int = 0

    searches: int = 0  # of the web, for each of which the provider charges a fee

    # No log has these. The ledger sets them where it prices requests.
    estimated: int = 0
    from_table: int = 0  # the part of `estimated` that is from the price table
    replaced: int = 0  # the part of `cost` that `estimated` stands in for
    estimated_tokens: int = 0  # the part of `unpriced_tokens` that `estimated` is for

    @property
    def effective(self) -> int:
        """The cost as logged, or by prices where the log has none or is overridden."""
        return self.cost - self.replaced + self.estimated

    @property
    def tokens_without_cost(self) -> int:
        return self.unpriced_tokens - self.estimated_tokens

    @property
    def prompt_tokens(self) -> int:
        return self.input + self.cache_read + self.cache_write

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write


LOGGED_FIELDS = Tally.__struct_fields__[: Tally.__struct_fields__.index("estimated")]
_LOGGED = len(LOGGED_FIELDS)


def logged_fields(tally: Tally) -> tuple[int, ...]:
    """The fields of a tally that a log's table of requests holds."""
    return astuple(tally)[:_LOGGED]


def to_nanos(dollars: float) -> int:
    """A logged amount in whole nano-dollars, with halves rounded up."""
    return floor(dollars * 1e9 + 0.5)


def total(tallies: Sequence[Tally]) -> Tally:
    if len(tallies) == 1:
        return tallies[0]
    return Tally(*map(sum, zip(*map(astuple, tallies), strict=True)))


def totals_by_model(tallies: Iterable[tuple[str, Tally]]) -> dict[str, Tally]:
    """The sum for each model, of which several spellings may have been given one name."""
    groups: dict[str, list[Tally]] = {}
    for model, tally in tallies:
        groups.setdefault(model, []).append(tally)
    return {model: total(group) for model, group in groups.items()}


def flat_tally(input: int, output: int, cache_read: int, cache_write: int, cost: int) -> Tally:
    """One request that has a total cost and no further detail."""
    unpriced_tokens = 0 if cost > 0 else input + output + cache_read + cache_write
    return Tally(
        records=1,
        input=input,
        output=output,
        cache_read=cache_read,
        cache_write=cache_write,
        cost=max(cost, 0),
        unpriced=int(unpriced_tokens > 0),
        unpriced_tokens=unpriced_tokens,
    )
