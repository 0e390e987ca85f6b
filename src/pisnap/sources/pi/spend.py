"""The places in a session that hold usage, and what each record amounts to."""

from functools import lru_cache
from math import floor

from pisnap.records.digest import NO_MODEL, Kind, Spend
from pisnap.records.tally import Tally
from pisnap.records.text import clean_name
from pisnap.sources.pi.entries import Cost, Entry, Usage

# Rounding four bucket costs and their total one by one can leave them this far apart.
_ROUNDING_NANOS = 4

_NO_COST = Cost()
_KINDS = {
    "compaction": Kind.COMPACTION,
    "branch_summary": Kind.BRANCH_SUMMARY,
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


def tally_of(usage: Usage) -> Tally:
    """One record in exact integers. The logged total is the cost; it is never recomputed."""
    # This runs for every response, so it avoids `round` and keywords, which double its cost.
    cost = usage.cost or _NO_COST
    nanos = floor(cost.total * 1e9 + 0.5) if cost.total else 0
    itemised = for_input = for_output = for_read = for_write = 0
    billed = listed = unpriced_tokens = 0
    if nanos > 0:
        for_input = floor(cost.input * 1e9 + 0.5)
        for_output = floor(cost.output * 1e9 + 0.5)
        for_read = floor(cost.cache_read * 1e9 + 0.5)
        for_write = floor(cost.cache_write * 1e9 + 0.5)
        parts = for_input + for_output + for_read + for_write
        is_sound = for_input | for_output | for_read | for_write >= 0
        if cost.total_from_provider:
            billed, listed = nanos, parts if is_sound else 0
        elif is_sound and (
            nanos == parts or abs(nanos - parts) <= min(_ROUNDING_NANOS, for_output)
        ):
            itemised = 1
            for_output += nanos - parts
        if not itemised:
            for_input = for_output = for_read = for_write = 0
    else:
        nanos = 0
        unpriced_tokens = usage.input + usage.output + usage.cache_read + usage.cache_write
    reasoning, write_1h = usage.reasoning, usage.cache_write1h
    return Tally(
        1,
        usage.input,
        usage.output,
        usage.cache_read,
        usage.cache_write,
        reasoning or 0,
        0 if reasoning is None else 1,
        write_1h or 0,
        0 if write_1h is None else 1,
        nanos,
        itemised,
        for_input,
        for_output,
        for_read,
        for_write,
        billed,
        listed,
        1 if unpriced_tokens else 0,
        unpriced_tokens,
    )
