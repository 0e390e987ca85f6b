"""The few kinds of avoidable spend that matter in a report, largest first."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from pisnap.facts.history import LogFile
from pisnap.facts.tally import NANOS_PER_DOLLAR
from pisnap.ledger import waste
from pisnap.ledger.selection import Excerpt
from pisnap.report.basis import Basis
from pisnap.report.dto.spend import Finding, FindingKind
from pisnap.report.figures import dollars, percent

_MOST_FINDINGS = 5
_MOST_SESSIONS = 20
_LEAST_NANOS, _LEAST_PERCENT = NANOS_PER_DOLLAR // 10, 1

_MISSES: dict[waste.MissCause, FindingKind] = {
    "pause": "cache-miss-pause",
    "model-change": "cache-miss-model-change",
    "prompt-change": "cache-miss-prompt-change",
}
_ADVICE: dict[FindingKind, str] = {
    "cache-miss-pause": "Compact or start a new session before a break, or use a longer cache.",
    "cache-miss-model-change": "Choose the model at the start, or compact before you switch.",
    "cache-miss-prompt-change": "Look for an extension or a setting that rewrites the prompt.",
    "tool-failure-loop": "Stop the agent when a tool keeps failing, and fix the cause first.",
    "failed-responses": "Check the provider's status and your limits before the agent retries.",
    "long-context": "Compact sooner, or start a new session for each task.",
}


def findings(basis: Basis) -> tuple[Finding, ...]:
    by_session: defaultdict[FindingKind, Counter[str]] = defaultdict(Counter)
    requests, whole = Counter[FindingKind](), basis.selection.tally.effective
    for excerpt in basis.selection.excerpts:
        for kind, costs in _found_in(excerpt):
            if costs:
                by_session[kind][excerpt.session.id] += sum(costs)
                requests[kind] += len(costs)
    least = max(_LEAST_NANOS, whole * _LEAST_PERCENT // 100)
    found = [
        Finding(
            kind=kind,
            cost=dollars(costs.total()),
            cost_percent=percent(costs.total(), whole),
            requests=requests[kind],
            sessions=tuple(map(basis.names.session_id, _dearest(costs))),
            session_count=len(costs),
            advice=_ADVICE[kind],
        )
        for kind, costs in by_session.items()
        if costs.total() >= least
    ]
    return tuple(sorted(found, key=lambda one: (-one.cost, one.kind))[:_MOST_FINDINGS])


def _found_in(excerpt: Excerpt) -> Iterator[tuple[FindingKind, Sequence[int]]]:
    """The cost of each request that a rule points at."""
    looping: defaultdict[LogFile, set[int]] = defaultdict(set)
    for stretch in excerpt.stretches:
        looping[stretch.file] |= waste.steps_in_loops(stretch)
    for spend in excerpt.spend:
        file = spend.stretch.file
        for row, miss in waste.misses(spend):
            yield _MISSES[waste.miss_cause(file.log, row)], [miss.cost]
        if spend.generations and looping[file]:
            yield "tool-failure-loop", waste.costs_in(spend, looping[file])
        if spend.generations and spend.action.status == "failed":
            yield "failed-responses", list(filter(None, spend.effective_costs()))
        yield "long-context", waste.costs_of_long_contexts(spend)


def _dearest(costs: Counter[str]) -> list[str]:
    return sorted(costs, key=lambda id: (-costs[id], id))[:_MOST_SESSIONS]
