"""One session in detail: its agent's own figure, branches, context size and the ledger."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pisnap.facts.log import NO_MODEL, Kind
from pisnap.facts.tally import Tally, total
from pisnap.ledger.model import Stretch
from pisnap.ledger.selection import narrowed
from pisnap.ledger.spend import Spend, in_log_order
from pisnap.ledger.waste import MissCause, miss_cause
from pisnap.report.basis import Basis
from pisnap.report.dto.base import Usage
from pisnap.report.dto.sessions import (
    Branch,
    Confidence,
    ContextPoint,
    LedgerRow,
    PiFigure,
    SessionDetail,
)
from pisnap.report.figures import dollars, grouped, usage


class Line(NamedTuple):
    """A step, or a subagent's summary in one."""

    stretch: Stretch
    step: int
    at: int
    kind: Kind
    model: str
    tally: Tally | None
    is_repeated: bool = False
    miss: MissCause | None = None


def session_detail(basis: Basis) -> SessionDetail | None:
    focus, filter = basis.ledger.history.focus, basis.selection.filter
    if focus is None:
        return None
    stretches = narrowed(basis.ledger.all_branches, filter)
    wanted = (one for one in stretches if filter.keeps_project(one.attribution.project))
    lines = sorted((line for one in wanted for line in _lines(basis, one)), key=lambda one: one.at)
    counted = [line for line in lines if not (line.stretch.is_copy or line.is_repeated)]
    by_branch = grouped(counted, lambda line: line.stretch.branch)
    numbers = {branch: number for number, branch in enumerate(by_branch, start=1)}

    def in_scope(line: Line) -> bool:
        return focus.scope == "tree" or _is_active(line)

    own = [line for line in lines if not line.stretch.file.is_run]
    return SessionDetail(
        pi=PiFigure(
            files=sum((file.header.started or 0) < basis.period.end for file in focus.files),
            total=_usage(own),
            copies=_usage(line for line in own if line.stretch.is_copy),
            rollups=_usage(line for line in own if line.is_repeated and not line.stretch.is_copy),
            subagents=_usage(line for line in counted if line.stretch.file.is_run),
            other_branches=_usage(line for line in counted if not in_scope(line)),
        ),
        branches=tuple(_branch(basis, numbers[key], group) for key, group in by_branch.items()),
        context=tuple(
            ContextPoint(at=basis.local(line.at), tokens=_context_size(line))
            for line in counted
            if _is_active(line)
            and not line.stretch.file.launcher
            and (line.kind is Kind.COMPACTION or _context_size(line))
        ),
        ledger=tuple(
            ledger_row(basis, line, numbers[line.stretch.branch])
            for line in counted
            if in_scope(line)
        ),
    )


def line_of(request: Spend, *, is_repeated: bool = False) -> Line:
    log, action = request.stretch.file.log, request.action
    step, tally = log.requests.step[request.rows[0]], request.tally
    at = log.steps.at[step]
    return Line(
        request.stretch,
        step,
        at,
        action.kind,
        action.model,
        tally if tally.records else None,
        is_repeated,
        miss_cause(log, request.rows[0]) if request.rows[0] in log.misses else None,
    )


def ledger_row(basis: Basis, line: Line, branch: int) -> LedgerRow:
    file, names = line.stretch.file, basis.names
    action = file.log.actions[file.log.steps.action[line.step]]
    duration_ms = file.log.steps.duration_ms[line.step]
    is_timed = duration_ms or (line.kind is Kind.TOOL and action.is_timed)
    return LedgerRow(
        at=basis.local(line.at),
        kind=str(line.kind),
        model=names.model(line.model) if line.model else None,
        tool=names.tool(action.tool) if action.kind is Kind.TOOL else None,
        agent=names.optional("agent", file.log.agent) or "subagent" if file.is_run else None,
        branch=branch,
        status=action.status or None,
        confidence=_confidence(line),
        duration_ms=duration_ms if is_timed and line.kind is not Kind.SUBAGENT else None,
        tokens=line.tally.tokens if line.tally else None,
        cost=dollars(line.tally.cost) if line.tally else None,
        effective_cost=dollars(line.tally.effective) if line.tally else None,
        cache_miss=line.miss,
    )


def _lines(basis: Basis, stretch: Stretch) -> Iterator[Line]:
    """A line for each request, after one for each step that is not a request itself."""
    log, filter, repeated = stretch.file.log, basis.selection.filter, basis.ledger.repeated_rollups
    requests = in_log_order(basis.ledger.spend(stretch, filter))
    paid = (line_of(one, is_repeated=(stretch.file, one.rows[0]) in repeated) for one in requests)
    by_step = grouped(paid, lambda line: line.step)
    at, numbers = log.steps.at, log.steps.action
    for step in stretch.steps:
        kind, lines = log.actions[numbers[step]].kind, by_step.get(step, [])
        is_shown = kind not in (Kind.NOTE, Kind.SETTING) and not filter.models
        if is_shown and not any(line.kind is kind for line in lines):
            yield Line(stretch, step, at[step], kind, NO_MODEL, None)
        yield from lines


def _confidence(line: Line) -> Confidence:
    if line.tally is None and line.kind not in (Kind.PROMPT, Kind.TOOL):
        return "unavailable"
    if line.tally and (line.tally.estimated_tokens or line.tally.replaced):
        return "estimated"
    if line.tally and line.tally.unpriced:
        return "unpriced"
    if line.step in line.stretch.file.log.undated:
        return "inferred"
    return "measured" if line.kind is Kind.SUBAGENT else "native"


def _branch(basis: Basis, number: int, lines: list[Line]) -> Branch:
    return Branch(
        number=number,
        is_active=_is_active(lines[0]),
        first_at=basis.local(lines[0].at),
        last_at=basis.local(lines[-1].at),
        generations=sum(line.kind is Kind.GENERATION for line in lines),
        usage=_usage(lines),
    )


def _is_active(line: Line) -> bool:
    return line.stretch.branch[1] == 0


def _context_size(line: Line) -> int | None:
    return line.tally.prompt_tokens if line.tally and line.kind is Kind.GENERATION else None


def _usage(lines: Iterable[Line]) -> Usage:
    return usage(total([line.tally for line in lines if line.tally]))
