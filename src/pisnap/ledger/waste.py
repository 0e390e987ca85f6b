"""The rules that find spend which could have been avoided. docs/findings.md states them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress, repeat
from operator import add
from typing import Literal

from pisnap.facts.history import LogFile
from pisnap.facts.instants import MINUTE_MS
from pisnap.facts.log import Action, CacheMiss, Kind, Log
from pisnap.ledger.model import Stretch
from pisnap.ledger.rollups import RequestRow
from pisnap.ledger.spend import Spend
from pisnap.query import FindingKind

Costs = dict[RequestRow, int]
MissCause = Literal["pause", "model-change", "prompt-change"]

_MISSES: dict[MissCause, FindingKind] = {
    "pause": "cache-miss-pause",
    "model-change": "cache-miss-model-change",
    "prompt-change": "cache-miss-prompt-change",
}
_LONG_CONTEXT_TOKENS = 150_000
_FAILURES_IN_A_LOOP = 5
_CACHE_LIFE_MS, _LONG_CACHE_LIFE_MS = 5 * MINUTE_MS, 60 * MINUTE_MS
# Each step is a letter: r for a response, f for a failed tool, s for one that succeeded.
_LOOP = re.compile(rf"(?:r\.*)?f(?:[r.]*f){{{_FAILURES_IN_A_LOOP - 1},}}")


def found_in(
    stretches: Iterable[Stretch], spends: Iterable[Spend], *, model_first: bool = False
) -> Iterator[tuple[FindingKind, Costs]]:
    """The cost of each request that a rule points at, in the work of one session."""
    looping: defaultdict[LogFile, set[int]] = defaultdict(set)
    for stretch in stretches:
        looping[stretch.file] |= _steps_in_loops(stretch)
    for spend in spends:
        file = spend.stretch.file
        for row, miss in misses(spend):
            cause = miss_cause(file.log, row, model_first=model_first)
            yield _MISSES[cause], {(file, row): miss.cost}
        if not spend.generations:
            continue
        if looping[file]:
            steps = spend.values(file.log.requests.step)
            if costs := _costs(spend, map(looping[file].__contains__, steps)):
                yield "tool-failure-loop", costs
        if spend.action.status == "failed" and (costs := _costs(spend, spend.effective_costs())):
            yield "failed-responses", costs
        if costs := _costs_of_long_contexts(spend):
            yield "long-context", costs


def misses(spend: Spend) -> Iterator[tuple[int, CacheMiss]]:
    """The rows that missed the cache, at their rate for uncached tokens or else as logged."""
    log, rate = spend.stretch.file.log, spend.rate
    for row in filter(log.misses.__contains__, spend.rows):
        miss = log.misses[row]
        if rate:
            sent = log.requests.tally(row)
            paid = rate.cost(sent.input, 0, 0, sent.cache_write, sent.cache_write_1h)
            miss = CacheMiss(miss.tokens, paid * miss.tokens // (sent.input + sent.cache_write))
        yield row, miss


def miss_cause(log: Log, row: int, *, model_first: bool) -> MissCause:
    """What lay between a request that missed the cache and the response before it.

    A cache that has expired is lost to any model, so a pause comes first, unless `model_first`.
    """
    steps, step = log.steps, log.requests.step[row]
    before, has_changed = step, False
    while back := steps.back[before]:
        before -= back
        if (earlier := log.actions[steps.action[before]]).kind is Kind.GENERATION:
            has_changed = earlier.model != log.actions[log.requests.action[row]].model
            break
    if has_changed and model_first:
        return "model-change"
    # What another model writes says nothing of how long the earlier one's cache lasted.
    of_earlier = (rows.start for _, rows in log.requests.within(range(before, before + 1)))
    writers = of_earlier if has_changed else [row]
    is_long_lived = any(map(log.requests.tally_column("cache_write_1h").__getitem__, writers))
    pause = steps.at[step] - steps.duration_ms[step] - steps.at[before]
    if pause > (_LONG_CACHE_LIFE_MS if is_long_lived else _CACHE_LIFE_MS):
        return "pause"
    return "model-change" if has_changed else "prompt-change"


def _steps_in_loops(stretch: Stretch) -> set[int]:
    """The steps of each series of failing tool calls, from the response that made the first."""
    log, first = stretch.file.log, stretch.steps.start
    letters = list(map(_letter, log.actions))
    text = "".join(map(letters.__getitem__, log.steps.action[first : stretch.steps.stop]))
    return {first + at for loop in _LOOP.finditer(text) for at in range(*loop.span())}


def _letter(action: Action) -> str:
    if action.kind is Kind.TOOL:
        return "f" if action.status == "failed" else "s"
    return "r" if action.kind is Kind.GENERATION else "."


def _costs(spend: Spend, is_chosen: Iterable[object]) -> Costs:
    """The costs of some of a spend's requests."""
    requests = zip(repeat(spend.stretch.file), spend.rows)
    return dict(compress(zip(requests, spend.effective_costs(), strict=True), is_chosen))


def _costs_of_long_contexts(spend: Spend) -> Costs:
    if spend.tally.prompt_tokens <= _LONG_CONTEXT_TOKENS:
        return {}
    input, read, write = spend.fields("input", "cache_read", "cache_write")
    sent = map(add, map(add, input, read), write)
    is_long = list(map(_LONG_CONTEXT_TOKENS.__lt__, sent))
    return _costs(spend, is_long) if any(is_long) else {}
