"""One session in detail: Pi's own figure, branches, context size and the ledger."""

from collections.abc import Iterable
from typing import Literal

from pisnap.accounting.ledger import Line, ledger_lines
from pisnap.accounting.lineage import agent_name
from pisnap.records.digest import Kind
from pisnap.records.tally import total
from pisnap.report.basis import Basis
from pisnap.report.dto.base import Usage
from pisnap.report.dto.sessions import Branch, ContextPoint, LedgerRow, PiFigure, SessionDetail
from pisnap.report.figures import dollars, grouped, usage


def session_detail(basis: Basis) -> SessionDetail | None:
    focus = basis.history.focus
    if focus is None:
        return None
    postings = sorted(focus.postings if basis.sessions else (), key=lambda one: one.event.at)
    lines = [line for one in postings for line in ledger_lines(one, basis.selection.filter)]
    counted = [line for line in lines if line.treatment == "counted"]
    by_branch = grouped(counted, lambda line: line.posting.branch)
    numbers = {branch: number for number, branch in enumerate(by_branch, start=1)}

    def in_scope(line: Line) -> bool:
        return focus.scope == "tree" or _is_active(line)

    own = [line for line in lines if not line.posting.file.launcher]
    return SessionDetail(
        pi=PiFigure(
            files=sum(
                (file.header.started or 0) < basis.period.end for file in focus.session.files
            ),
            total=_usage(own),
            copies=_usage(line for line in own if line.treatment == "copy"),
            rollups=_usage(line for line in own if line.treatment == "rollup"),
            subagents=_usage(line for line in counted if line.posting.file.launcher),
            other_branches=_usage(line for line in counted if not in_scope(line)),
        ),
        branches=tuple(_branch(basis, numbers[key], group) for key, group in by_branch.items()),
        context=tuple(
            ContextPoint(at=basis.local(line.posting.event.at), tokens=_context_size(line))
            for line in counted
            if _is_active(line)
            and not line.posting.file.launcher
            and (line.kind == Kind.COMPACTION or _context_size(line))
        ),
        ledger=tuple(
            ledger_row(basis, line, numbers[line.posting.branch])
            for line in counted
            if in_scope(line)
        ),
    )


def ledger_row(basis: Basis, line: Line, branch: int) -> LedgerRow:
    file, event = line.posting.file, line.posting.event
    is_summary = line.kind == Kind.SUBAGENT
    agent = (
        basis.names.optional("agent", agent_name(file.digest)) or "subagent"
        if file.launcher
        else None
    )
    return LedgerRow(
        at=basis.local(event.at),
        kind=str(line.kind),
        model=basis.names.model(line.model) if line.model else None,
        tool=basis.names.tool(event.tool) if event.kind == Kind.TOOL else None,
        agent=agent,
        branch=branch,
        status=event.status or None,
        confidence=_confidence(line),
        duration_ms=None if is_summary else event.duration_ms,
        tokens=line.tally.tokens if line.tally else None,
        cost=dollars(line.tally.cost) if line.tally else None,
    )


def _confidence(line: Line) -> Literal["native", "measured", "inferred", "unpriced", "unavailable"]:
    if line.tally is None and line.kind not in ("prompt", Kind.TOOL):
        return "unavailable"
    if line.tally and line.tally.unpriced:
        return "unpriced"
    if not line.posting.event.is_dated:
        return "inferred"
    return "measured" if line.kind == Kind.SUBAGENT else "native"


def _branch(basis: Basis, number: int, lines: list[Line]) -> Branch:
    return Branch(
        number=number,
        is_active=_is_active(lines[0]),
        first_at=basis.local(lines[0].posting.event.at),
        last_at=basis.local(lines[-1].posting.event.at),
        generations=sum(line.kind == Kind.GENERATION for line in lines),
        usage=_usage(lines),
    )


def _is_active(line: Line) -> bool:
    return line.posting.branch[1] == 0


def _context_size(line: Line) -> int | None:
    return line.tally.prompt_tokens if line.tally and line.kind == Kind.GENERATION else None


def _usage(lines: Iterable[Line]) -> Usage:
    return usage(total([line.tally for line in lines if line.tally]))
