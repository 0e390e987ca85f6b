"""Sessions: all as rows in `history`, the dearest in `global`, or one in detail."""

from collections import Counter
from collections.abc import Iterable

from pisnap.facts.log import Kind
from pisnap.facts.tally import total
from pisnap.ledger.focus import StepLine, line_of
from pisnap.ledger.selection import Excerpt, session_name, step_lines
from pisnap.report.basis import Basis
from pisnap.report.dto.base import Usage
from pisnap.report.dto.sessions import (
    Branch,
    Confidence,
    ContextPoint,
    LedgerRow,
    OtherSessions,
    PiFigure,
    SessionDetail,
    SessionRow,
)
from pisnap.report.figures import dearest_first, dollars, grouped, usage
from pisnap.report.sections.findings import Marks, marks

_MOST_IN_GLOBAL = 20


def sessions(basis: Basis) -> tuple[tuple[SessionRow, ...], OtherSessions | None]:
    shown, others = sorted(basis.selection.excerpts, key=_chronological), None
    if basis.query.target == "global":
        ranked = sorted(
            basis.selection.excerpts,
            key=lambda excerpt: dearest_first(excerpt.session.id, excerpt.tally),
        )
        shown, rest = (
            ranked[:_MOST_IN_GLOBAL],
            [excerpt.tally for excerpt in ranked[_MOST_IN_GLOBAL:]],
        )
        others = OtherSessions(count=len(rest), usage=usage(total(rest))) if rest else None

    def row(excerpt: Excerpt) -> SessionRow:
        parent = excerpt.session.forked_from
        name = session_name(basis.ledger, basis.selection.filter, excerpt, may_inherit=True)
        return _row(
            basis, excerpt, name, None if parent is None else basis.names.session_id(parent)
        )

    return tuple(map(row, shown)), others


def for_client(basis: Basis) -> tuple[SessionRow, ...]:
    shows_names = basis.config.client(basis.query.client or "").show_sessions
    return tuple(
        _row(basis, excerpt, name_for_client(basis, excerpt) if shows_names else "", None)
        for excerpt in sorted(basis.selection.excerpts, key=_chronological)
    )


def name_for_client(basis: Basis, excerpt: Excerpt) -> str:
    """A session's own name. One that a fork inherited may be about another client's work."""
    return session_name(basis.ledger, basis.selection.filter, excerpt, may_inherit=False)


def _chronological(excerpt: Excerpt) -> tuple[int, str, str]:
    session = excerpt.session
    return excerpt.span[0] if excerpt.span else session.started or 0, session.id, session.project


def _row(basis: Basis, excerpt: Excerpt, name: str, forked_from: str | None) -> SessionRow:
    session, names, span = excerpt.session, basis.names, excerpt.span
    generations: Counter[str] = Counter()
    for spend in excerpt.spend:
        generations[spend.action.model] += spend.generations
    most_used = sorted(filter(None, generations), key=lambda name: (-generations[name], name))
    stretches = basis.ledger.stretches[session]
    subagents = {subagent.id for stretch in excerpt.stretches if (subagent := stretch.subagent)}
    return SessionRow(
        id=names.session_id(session.id),
        name=names.optional("session", name),
        project=names.project(session.project),
        usage=usage(excerpt.tally),
        first_at=basis.local(span[0]) if span else None,
        last_at=basis.local(span[1]) if span else None,
        models=tuple(map(names.model, most_used)),
        generations=generations.total(),
        subagents=len(subagents),
        is_fork=session.is_fork,
        forked_from=forked_from,
        source=next((stretch.source.name for stretch in stretches), None),
    )


def session_detail(basis: Basis) -> SessionDetail | None:
    focus, filter = basis.ledger.focus, basis.selection.filter
    if focus is None:
        return None
    lines = step_lines(basis.ledger, filter)
    counted = [line for line in lines if not (line.stretch.is_copy or line.is_repeated)]
    by_branch = grouped(counted, lambda line: line.stretch.session_branch)
    numbers = {branch: number for number, branch in enumerate(by_branch, start=1)}

    def in_scope(line: StepLine) -> bool:
        return focus.scope == "tree" or _is_active(line)

    marked = marks(basis, basis.selection.excerpts)
    own = [line for line in lines if not line.stretch.subagent]
    return SessionDetail(
        pi=PiFigure(
            files=sum(start < basis.period.end for start in focus.log_starts),
            total=_usage(own),
            copies=_usage(line for line in own if line.stretch.is_copy),
            rollups=_usage(line for line in own if line.is_repeated and not line.stretch.is_copy),
            subagents=_usage(line for line in counted if line.stretch.subagent),
            other_branches=_usage(line for line in counted if not in_scope(line)),
        ),
        branches=tuple(_branch(basis, numbers[key], group) for key, group in by_branch.items()),
        context=tuple(
            ContextPoint(at=basis.local(line.at), tokens=_context_size(line))
            for line in counted
            if _is_active(line)
            and not line.stretch.is_delegated
            and (line.kind is Kind.COMPACTION or _context_size(line))
        ),
        ledger=tuple(
            ledger_row(basis, line, numbers[line.stretch.session_branch], marked)
            for line in counted
            if in_scope(line)
        ),
    )


def marked_requests(basis: Basis, id: str, project: str) -> list[LedgerRow]:
    """The requests in the findings' parts for one session and project, in order of time."""
    # A name has fewer of the path's folders in a report that has fewer projects.
    pieces = [excerpt for excerpt in basis.selection.excerpts if excerpt.session.id == id]
    own = [piece for piece in pieces if basis.names.project(piece.session.project) == project]
    own = own or [piece for piece in pieces if f"/{piece.session.project}".endswith(f"/{project}")]
    marked = marks(basis, own)
    requests = (request for excerpt in own for spend in excerpt.spend for request in spend.each())
    lines = sorted(map(line_of, requests), key=lambda line: line.at)
    return [ledger_row(basis, line, 0, marked) for line in lines if line.request in marked]


def ledger_row(basis: Basis, line: StepLine, branch: int, marked: Marks | None = None) -> LedgerRow:
    names, subagent = basis.names, line.stretch.subagent
    action, duration_ms = line.action, line.duration_ms
    is_timed = duration_ms or (line.kind is Kind.TOOL and action.is_timed)
    return LedgerRow(
        at=basis.local(line.at),
        kind=str(line.kind),
        model=names.model(line.model) if line.model else None,
        tool=names.tool(action.tool) if action.kind is Kind.TOOL else None,
        agent=names.optional("agent", subagent.role) or "subagent" if subagent else None,
        branch=branch,
        status=action.status or None,
        confidence=_confidence(line),
        duration_ms=duration_ms if is_timed and line.kind is not Kind.SUBAGENT else None,
        tokens=line.tally.tokens if line.tally else None,
        cost=dollars(line.tally.cost) if line.tally else None,
        effective_cost=dollars(line.tally.effective) if line.tally else None,
        cache_miss=line.miss(model_first=basis.blames_model_first),
        marks=marked.get(line.request, ()) if marked and line.request else (),
    )


def _confidence(line: StepLine) -> Confidence:
    if line.tally is None and line.kind not in (Kind.PROMPT, Kind.TOOL):
        return "unavailable"
    if line.tally and (line.tally.estimated_tokens or line.tally.replaced):
        return "estimated"
    if line.tally and line.tally.unpriced:
        return "unpriced"
    if line.is_undated:
        return "inferred"
    return "measured" if line.kind is Kind.SUBAGENT else "native"


def _branch(basis: Basis, number: int, lines: list[StepLine]) -> Branch:
    return Branch(
        number=number,
        is_active=_is_active(lines[0]),
        first_at=basis.local(lines[0].at),
        last_at=basis.local(lines[-1].at),
        generations=sum(line.kind is Kind.GENERATION for line in lines),
        usage=_usage(lines),
    )


def _is_active(line: StepLine) -> bool:
    return line.stretch.session_branch[1] == 0


def _context_size(line: StepLine) -> int | None:
    return line.tally.prompt_tokens if line.tally and line.kind is Kind.GENERATION else None


def _usage(lines: Iterable[StepLine]) -> Usage:
    return usage(total([line.tally for line in lines if line.tally]))
