"""Tool calls and errors, and the headline counts that follow from them."""

from collections import Counter
from operator import attrgetter
from typing import Final

from pisnap.records.digest import PROMPTS, Spend, ToolUse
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
    by_name = grouped([use for slot in slots for use in slot.tools], attrgetter("name"))
    rows = [
        _tool(basis.names.tool(name), uses, unanswered[name], spend.get(name, []))
        for name, uses in by_name.items()
    ]
    return tuple(sorted(rows, key=lambda row: (-row.calls, -row.nested_calls, row.name)))


def _tool(name: str, uses: list[ToolUse], unanswered: int, spend: list[Spend]) -> Tool:
    def count(field: str) -> int:
        return sum(map(attrgetter(field), uses))

    timed = count("timed")
    return Tool(
        name=name,
        calls=count("calls"),
        results=count("results"),
        failures=count("failures"),
        without_result=unanswered,
        nested_calls=count("nested_calls"),
        nested_failures=count("nested_failures"),
        timed=timed,
        duration_ms=count("duration_ms") if timed else None,
        with_usage=count("with_usage"),
        usage=usage_if_any(row.tally for row in spend),
    )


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
