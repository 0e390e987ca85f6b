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


def is_unpriced(usage: Usage) -> bool:
    """Whether it shows tokens but no positive cost."""
    if usage.cost is not None and (usage.cost.total or 0.0) * 1e9 + 0.5 >= 1.0:
        return False
    return any((usage.input, usage.output, usage.cache_read, usage.cache_write))


def tally_of(*usages: Usage) -> Tally:
    """Records in exact integers. The logged total is the cost; it is never recomputed."""
    # This runs for every response, so it keeps its sums in locals and avoids `round`.
    input = output = cache_read = cache_write = 0
    reasoning = with_reasoning = write_1h = with_write_1h = 0
    paid = billed = listed = unpriced = unpriced_tokens = 0
    itemised = input_cost = output_cost = read_cost = write_cost = 0
    for usage in usages:
        input += usage.input
        output += usage.output
        cache_read += usage.cache_read
        cache_write += usage.cache_write
        if usage.reasoning is not None:
            reasoning += usage.reasoning
            with_reasoning += 1
        if usage.cache_write1h is not None:
            write_1h += usage.cache_write1h
            with_write_1h += 1

        cost = usage.cost or _NO_COST
        nanos = floor(cost.total * 1e9 + 0.5) if cost.total else 0
        if nanos <= 0:
            tokens = usage.input + usage.output + usage.cache_read + usage.cache_write
            unpriced_tokens += tokens
            unpriced += tokens > 0
            continue
        paid += nanos
        for_input = floor(cost.input * 1e9 + 0.5)
        for_output = floor(cost.output * 1e9 + 0.5)
        for_read = floor(cost.cache_read * 1e9 + 0.5)
        for_write = floor(cost.cache_write * 1e9 + 0.5)
        gap = nanos - for_input - for_output - for_read - for_write
        is_sound = for_input >= 0 and for_output >= 0 and for_read >= 0 and for_write >= 0
        if cost.total_from_provider:
            billed += nanos
            listed += nanos - gap if is_sound else 0
        elif is_sound and (gap == 0 or abs(gap) <= min(_ROUNDING_NANOS, for_output)):
            itemised += 1
            input_cost += for_input
            output_cost += for_output + gap
            read_cost += for_read
            write_cost += for_write
    return Tally(
        records=len(usages),
        input=input,
        output=output,
        cache_read=cache_read,
        cache_write=cache_write,
        reasoning=reasoning,
        with_reasoning=with_reasoning,
        cache_write_1h=write_1h,
        with_cache_write_1h=with_write_1h,
        cost=paid,
        itemised=itemised,
        input_cost=input_cost,
        output_cost=output_cost,
        cache_read_cost=read_cost,
        cache_write_cost=write_cost,
        provider_cost=billed,
        provider_list_cost=listed,
        unpriced=unpriced,
        unpriced_tokens=unpriced_tokens,
    )
