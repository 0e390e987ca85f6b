"""Tool calls and errors, and the headline counts that follow from them."""

from collections import Counter
from operator import attrgetter
from typing import Final

from pisnap.records.digest import PROMPTS
from pisnap.report.basis import Basis
from pisnap.report.dto.activity import Activity, ErrorKind, Tool
from pisnap.report.figures import grouped, usage_if_any

_FAILURES: Final = (
    ("error", "generation-error"),
    ("aborted", "generation-aborted"),
    ("length", "generation-length"),
)


def tools(basis: Basis) -> tuple[Tool, ...]:
    slots = basis.selection.slots
    spend = grouped((row for row in basis.selection.spend if row.tool), attrgetter("tool"))
    # A result after the period's end must not change the period's report when it arrives.
    end = basis.period.slots.stop
    unanswered = Counter(
        call.name
        for slot in slots
        for call in slot.open_calls
        if call.answered_slot is None or call.answered_slot >= end
    )
    rows = [
        Tool(
            name=basis.names.tool(name),
            calls=use.calls,
            results=use.results,
            failures=use.failures,
            without_result=unanswered[name],
            nested_calls=use.nested_calls,
            nested_failures=use.nested_failures,
            timed=use.timed,
            duration_ms=use.duration_ms if use.timed else None,
            with_usage=use.with_usage,
            usage=usage_if_any(row.tally for row in spend.get(name, ())),
        )
        for name, use in basis.selection.tools.items()
    ]
    return tuple(sorted(rows, key=lambda row: (-row.calls, -row.nested_calls, row.name)))


def errors(basis: Basis, tools: tuple[Tool, ...]) -> tuple[ErrorKind, ...]:
    failed = grouped((row for row in basis.selection.spend if row.failure), attrgetter("failure"))
    rows = [
        ErrorKind(
            kind=kind,
            count=sum(row.generations for row in failed[stop_reason]),
            usage=usage_if_any(row.tally for row in failed[stop_reason]),
        )
        for stop_reason, kind in _FAILURES
        if stop_reason in failed
    ]
    if failures := sum(tool.failures for tool in tools):
        rows.append(ErrorKind(kind="tool-error", count=failures, usage=None))
    return tuple(rows)


def activity(basis: Basis, tools: tuple[Tool, ...], errors: tuple[ErrorKind, ...]) -> Activity:
    # A subagent's prompts are written by its parent, not by the user.
    own = (excerpt for excerpt in basis.selection.excerpts() if not excerpt.file.launcher)
    prompts = sum(slot.marks.get(PROMPTS, 0) for excerpt in own for slot in excerpt.slots)
    return Activity(
        sessions=len(basis.selection.sessions),
        prompts=None if basis.query.models else prompts,
        generations=sum(row.generations for row in basis.selection.spend),
        tool_calls=sum(tool.calls for tool in tools),
        errors=sum(error.count for error in errors),
    )
