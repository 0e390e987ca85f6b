"""The places in a session that hold usage, and what each record amounts to."""

from functools import lru_cache
from math import floor

from pisnap.records.digest import NO_MODEL, Kind, Spend
from pisnap.records.tally import Tally
from pisnap.records.text import clean_name
from pisnap.sources.pi.entries import Entry, Usage

# Rounding four bucket costs and their total one by one can leave them this far apart.
_ROUNDING_NANOS = 4

SUMMARIES = {"compaction": Kind.COMPACTION, "branch_summary": Kind.BRANCH_SUMMARY}
_KINDS = {
    **SUMMARIES,
    "usage": Kind.EXTENSION,
    "model_usage": Kind.EXTENSION,  # oh-my-pi
}


@lru_cache(maxsize=1024)
def model_name(provider: str, model: str) -> str:
    if not model:
        return NO_MODEL
    return f"{clean_name(provider)}/{clean_name(model)}" if provider else clean_name(model)


def entry_spend(entry: Entry) -> Spend | None:
    """The spend of an entry that is not a message, if it is of a kind that has any."""
    kind = _KINDS.get(entry.type)
    if kind is None or entry.usage is None:
        return None
    if entry.kind == "cache_warm":
        kind = Kind.CACHE_WARMING
    return Spend(kind, model_name(entry.provider, entry.model), tally_of(entry.usage))


def tally_of(*usages: Usage) -> Tally:
    """Records in exact integers. The logged total is the cost; it is never recomputed."""
    # This runs for every response, so it keeps its sums in locals and avoids `round`.
    input = output = cache_read = cache_write = 0
    reasoning = with_reasoning = cache_write_1h = with_cache_write_1h = 0
    cost = provider_cost = provider_list_cost = unpriced = unpriced_tokens = 0
    itemised = input_cost = output_cost = cache_read_cost = cache_write_cost = 0
    for usage in usages:
        input += usage.input
        output += usage.output
        cache_read += usage.cache_read
        cache_write += usage.cache_write
        if usage.reasoning is not None:
            reasoning += usage.reasoning
            with_reasoning += 1
        if usage.cache_write1h is not None:
            cache_write_1h += usage.cache_write1h
            with_cache_write_1h += 1

        logged = usage.cost
        if logged is None or (nanos := floor((logged.total or 0.0) * 1e9 + 0.5)) <= 0:
            tokens = usage.input + usage.output + usage.cache_read + usage.cache_write
            unpriced_tokens += tokens
            unpriced += tokens > 0
            continue
        cost += nanos
        if logged.total_from_provider:
            provider_cost += nanos
        for_input = floor(logged.input * 1e9 + 0.5)
        for_output = floor(logged.output * 1e9 + 0.5)
        for_read = floor(logged.cache_read * 1e9 + 0.5)
        for_write = floor(logged.cache_write * 1e9 + 0.5)
        if for_input < 0 or for_output < 0 or for_read < 0 or for_write < 0:
            continue
        gap = nanos - for_input - for_output - for_read - for_write
        if logged.total_from_provider:
            provider_list_cost += nanos - gap
        elif gap == 0 or abs(gap) <= min(_ROUNDING_NANOS, for_output):
            itemised += 1
            input_cost += for_input
            output_cost += for_output + gap
            cache_read_cost += for_read
            cache_write_cost += for_write
    return Tally(  # by position, as Python would put this many keywords in a dict
        len(usages),
        input,
        output,
        cache_read,
        cache_write,
        reasoning,
        with_reasoning,
        cache_write_1h,
        with_cache_write_1h,
        cost,
        itemised,
        input_cost,
        output_cost,
        cache_read_cost,
        cache_write_cost,
        provider_cost,
        provider_list_cost,
        unpriced,
        unpriced_tokens,
    )
