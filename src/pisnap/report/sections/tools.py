"""Tool calls and errors, and the headline counts that follow from them."""

from typing import Final

from pisnap.ledger.activity import Activity
from pisnap.report.basis import Basis
from pisnap.report.dto import activity as dto
from pisnap.report.figures import grouped, usage_if_any

_FAILURES: Final = (
    ("failed", "generation-error"),
    ("aborted", "generation-aborted"),
    ("cut-off", "generation-length"),
)


def tools(basis: Basis, activity: Activity) -> tuple[dto.Tool, ...]:
    in_tools = (spend for spend in basis.selection.spend if spend.action.tool)
    spent = grouped(in_tools, lambda spend: spend.action.tool)
    rows = [
        dto.Tool(
            name=basis.names.tool(name),
            **vars(use) | {"duration_ms": use.duration_ms if use.timed else None},
            usage=usage_if_any(spend.tally for spend in spent.get(name, ())),
        )
        for name, use in activity.tools.items()
    ]
    return tuple(sorted(rows, key=lambda row: (-row.calls, -row.nested_calls, row.name)))


def errors(basis: Basis, activity: Activity) -> tuple[dto.ErrorKind, ...]:
    by_status = grouped(basis.selection.spend, lambda spend: spend.action.status)
    rows = [
        dto.ErrorKind(
            kind=kind,
            count=sum(spend.generations for spend in by_status[status]),
            usage=usage_if_any(spend.tally for spend in by_status[status]),
        )
        for status, kind in _FAILURES
        if status in by_status
    ]
    if failures := sum(use.failures for use in activity.tools.values()):
        rows.append(dto.ErrorKind(kind="tool-error", count=failures, usage=None))
    return tuple(rows)


def counts(basis: Basis, activity: Activity) -> dto.Activity:
    return dto.Activity(
        sessions=len(basis.selection.excerpts),
        prompts=None if basis.query.models else activity.prompts,
        generations=sum(spend.generations for spend in basis.selection.spend),
        tool_calls=sum(use.calls for use in activity.tools.values()),
        errors=sum(error.count for error in errors(basis, activity)),
    )
