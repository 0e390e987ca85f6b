"""The responses of one slot that a report never tells apart."""

from pisnap.records.digest import Kind, Spend, ToolUse
from pisnap.records.packed import pack
from pisnap.records.tally import Tally, total
from pisnap.records.text import clean_name
from pisnap.sources.pi.entries import Usage
from pisnap.sources.pi.spend import model_name, tally_of

# Provider, model, thinking level and failure.
ResponseKey = tuple[str, str, str, str]


class Responses:
    """Usage records are only collected here, as it is quicker to add up many at once."""

    def __init__(self, key: ResponseKey) -> None:
        self.provider, self.logged_model, self.thinking, self.failure = key
        self.model = model_name(self.provider, self.logged_model)
        self.tools: dict[str, ToolUse] = {}  # the slot's rows for this model, by logged name
        self.count = self.recorded_latencies = self.timed_output = self.cache_checks = 0
        self.usages: list[Usage] = []
        self.latencies: list[int] = []
        self.misses: list[tuple[int, Usage]] = []  # tokens sent again, and by which request

    def close(self) -> list[Spend]:
        """One row, and a second for the usage that has no price if the rest has."""
        tally, *unpriced = _by_pricing(self.usages)
        spend = self._row(tally)
        spend.generations = self.count
        spend.latencies = pack(self.latencies)
        spend.recorded_latencies = self.recorded_latencies
        spend.timed_output = self.timed_output
        spend.cache_checks = self.cache_checks
        for missed, usage in self.misses:
            _add_miss(spend, missed, usage)
        return [spend, *map(self._row, unpriced)]

    def _row(self, tally: Tally) -> Spend:
        thinking = clean_name(self.thinking)
        return Spend(Kind.GENERATION, self.model, tally, thinking=thinking, failure=self.failure)


def _by_pricing(usages: list[Usage]) -> list[Tally]:
    whole = tally_of(*usages)
    if whole.unpriced in (0, whole.records):
        return [whole]
    each = [tally_of(usage) for usage in usages]
    return [total([one for one in each if one.unpriced == which]) for which in (0, 1)]


def _add_miss(spend: Spend, missed: int, usage: Usage) -> None:
    """Price tokens that were sent again at what this request paid for its uncached tokens."""
    tally = tally_of(usage)
    spend.cache_misses += 1
    spend.missed_tokens += missed
    paid = tally.input_cost + tally.cache_write_cost
    if tally.provider_list_cost and usage.cost:
        # A provider bills one total, which the list prices share out.
        listed = round((usage.cost.input + usage.cost.cache_write) * 1e9)
        paid = tally.cost * listed // tally.provider_list_cost
    if paid:
        spend.priced_misses += 1
        spend.missed_cost += paid * missed // (tally.input + tally.cache_write)
