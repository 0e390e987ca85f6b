"""Findings: the spend that a rule points at, by session and down to each request."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from pisnap.facts.tally import NANOS_PER_DOLLAR
from pisnap.ledger import waste
from pisnap.ledger.rollups import RequestRow
from pisnap.ledger.selection import Excerpt, session_name
from pisnap.query import FindingKind
from pisnap.report.basis import Basis
from pisnap.report.dto.sessions import Mark
from pisnap.report.dto.spend import Finding, FindingPart
from pisnap.report.figures import dollars, grouped, percent

Marks = dict[RequestRow, tuple[Mark, ...]]

_MOST_FINDINGS = 5
_MOST_SESSIONS = 20
_LEAST_NANOS, _LEAST_PERCENT = NANOS_PER_DOLLAR // 10, 1

_ADVICE: dict[FindingKind, str] = {
    "cache-miss-pause": "Compact or start a new session before a break, or use a longer cache.",
    "cache-miss-model-change": "Choose the model at the start, or compact before you switch.",
    "cache-miss-prompt-change": "Look for an extension or a setting that rewrites the prompt.",
    "tool-failure-loop": "Stop the agent when a tool keeps failing, and fix the cause first.",
    "failed-responses": "Check the provider's status and your limits before the agent retries.",
    "long-context": "Compact sooner, or start a new session for each task.",
}


def findings(basis: Basis) -> tuple[Finding, ...]:
    """The few kinds of avoidable spend that matter, largest first."""
    costs = defaultdict[FindingKind, Counter[Excerpt]](Counter)
    requests = defaultdict[FindingKind, Counter[Excerpt]](Counter)
    excerpts = basis.selection.excerpts
    sums = basis.selection.memo.each(_sums, excerpts, basis.blames_model_first)
    for excerpt, by_kind in zip(excerpts, sums, strict=True):
        for kind, (cost, count) in by_kind.items():
            costs[kind][excerpt], requests[kind][excerpt] = cost, count
    least = max(_LEAST_NANOS, basis.selection.tally.effective * _LEAST_PERCENT // 100)
    kinds = sorted(costs, key=lambda kind: (-costs[kind].total(), kind))[:_MOST_FINDINGS]
    return tuple(
        _finding(basis, kind, costs[kind], requests[kind])
        for kind in kinds
        if costs[kind].total() >= least
    )


def marks(basis: Basis, excerpts: Iterable[Excerpt]) -> Marks:
    """Each request's part in the findings, also in those that are too small to be listed."""
    marked: Marks = {}
    for excerpt in excerpts:
        for kind, found in _found_in(excerpt, basis.blames_model_first):
            for request, cost in found.items():
                marked[request] = *marked.get(request, ()), Mark(kind=kind, cost=dollars(cost))
    return marked


def _sums(excerpt: Excerpt, model_first: bool) -> dict[FindingKind, tuple[int, int]]:
    """The cost and the number of the requests that each rule points at."""
    sums: dict[FindingKind, tuple[int, int]] = {}
    for kind, found in _found_in(excerpt, model_first):
        cost, count = sums.get(kind, (0, 0))
        sums[kind] = cost + sum(found.values()), count + len(found)
    return sums


def _found_in(excerpt: Excerpt, model_first: bool) -> Iterator[tuple[FindingKind, waste.Costs]]:
    return waste.found_in(excerpt.stretches, excerpt.spend, model_first=model_first)


def _finding(
    basis: Basis, kind: FindingKind, costs: Counter[Excerpt], requests: Counter[Excerpt]
) -> Finding:
    names, by_id = basis.names, Counter[str]()
    for excerpt, cost in costs.items():
        by_id[excerpt.session.id] += cost
    ids = sorted(by_id, key=lambda id: (-by_id[id], id))
    # A session that was resumed in another worktree has two excerpts in one project.
    pieces = grouped(costs, lambda excerpt: (excerpt.session.id, excerpt.session.project))
    parts = (
        FindingPart(
            id=names.session_id(id),
            name=names.optional("session", _name(basis, excerpts)),
            project=names.project(project),
            requests=sum(requests[excerpt] for excerpt in excerpts),
            cost=dollars(sum(costs[excerpt] for excerpt in excerpts)),
        )
        for (id, project), excerpts in pieces.items()
    )
    return Finding(
        kind=kind,
        cost=dollars(costs.total()),
        cost_percent=percent(costs.total(), basis.selection.tally.effective),
        requests=requests.total(),
        sessions=tuple(map(names.session_id, ids[:_MOST_SESSIONS])),
        session_count=len(ids),
        advice=_ADVICE[kind],
        parts=tuple(sorted(parts, key=lambda part: (-part.cost, part.id, part.project))),
    )


def _name(basis: Basis, excerpts: Iterable[Excerpt]) -> str:
    ledger, filter = basis.ledger, basis.selection.filter
    return max(session_name(ledger, filter, excerpt, may_inherit=True) for excerpt in excerpts)
