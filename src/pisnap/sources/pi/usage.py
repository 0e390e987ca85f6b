"""What a usage record amounts to."""

from functools import lru_cache

from pisnap.facts.log import NO_MODEL, CacheMiss
from pisnap.facts.tally import Tally, to_nanos
from pisnap.facts.text import clean_name
from pisnap.sources.pi.entries import PiUsage

# Rounding four bucket costs and their total one by one can leave them this far apart.
_ROUNDING_NANOS = 4


@lru_cache(maxsize=1024)
def model_name(provider: str, model: str) -> str:
    if not model:
        return NO_MODEL
    return f"{clean_name(provider)}/{clean_name(model)}" if provider else clean_name(model)


def tally_of(usage: PiUsage) -> Tally:
    """A record in exact integers. The logged total is the cost; it is never recomputed."""
    tally = Tally(1, usage.input, usage.output, usage.cache_read, usage.cache_write)
    if usage.reasoning is not None:
        tally.reasoning, tally.with_reasoning = usage.reasoning, 1
    elif usage.reasoning_tokens is not None:
        tally.reasoning, tally.with_reasoning = usage.reasoning_tokens, 1
    if extra := usage.orchestration:
        tally.input += extra.input
        tally.output += extra.output
        tally.cache_read += extra.cache_read
    if usage.cache_write1h is not None:
        tally.cache_write_1h, tally.with_cache_write_1h = usage.cache_write1h, 1

    logged = usage.cost
    if logged is None or (cost := to_nanos(logged.total or 0.0)) <= 0:
        tally.unpriced_tokens = tally.tokens
        tally.unpriced = int(tally.tokens > 0)
        return tally
    tally.cost = cost
    if logged.total_from_provider:
        tally.provider_cost = cost

    for_input, for_output = to_nanos(logged.input), to_nanos(logged.output)
    for_read, for_write = to_nanos(logged.cache_read), to_nanos(logged.cache_write)
    if for_input < 0 or for_output < 0 or for_read < 0 or for_write < 0:
        return tally
    gap = cost - for_input - for_output - for_read - for_write
    if logged.total_from_provider:
        tally.provider_list_cost = cost - gap
    elif gap == 0 or abs(gap) <= min(_ROUNDING_NANOS, for_output):
        tally.itemised = 1
        tally.input_cost, tally.output_cost = for_input, for_output + gap
        tally.cache_read_cost, tally.cache_write_cost = for_read, for_write
    return tally


def cache_miss(tokens: int, usage: PiUsage) -> CacheMiss:
    """Price tokens that were sent again at what this request paid for its uncached tokens."""
    tally = tally_of(usage)
    paid = tally.input_cost + tally.cache_write_cost
    if tally.provider_list_cost and usage.cost:
        # A provider bills one total, which the list prices share out.
        listed = to_nanos(usage.cost.input + usage.cost.cache_write)
        paid = tally.cost * listed // tally.provider_list_cost
    return CacheMiss(tokens, paid * tokens // (tally.input + tally.cache_write))
