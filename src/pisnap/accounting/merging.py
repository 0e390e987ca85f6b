"""Adding up the rows of many slots, so that each section has few to go through."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter

from msgspec.structs import fields, replace

from pisnap.records.digest import NO_MODEL, Slot, Spend, ToolUse
from pisnap.records.tally import total

_LABELS = tuple(field.name for field in fields(Spend) if issubclass(field.type, str))
_COUNTS = tuple(field.name for field in fields(Spend) if field.type is int)


def merged_spend(slots: Iterable[Slot]) -> list[Spend]:
    """One row for all that differ only in when they were, and in whether they were priced."""
    groups: defaultdict[object, list[Spend]] = defaultdict(list)
    labels_of = attrgetter(*_LABELS)
    for slot in slots:
        for row in slot.spend:
            groups[labels_of(row)].append(row)
    return [_sum_of(rows) for rows in groups.values()]


def merged_tools(slots: Iterable[Slot]) -> dict[str, ToolUse]:
    """Each tool's use, over all models."""
    sums: dict[str, ToolUse] = {}
    for slot in slots:
        for use in slot.tools:
            whole = sums.get(use.name) or sums.setdefault(use.name, ToolUse(NO_MODEL, use.name))
            whole.calls += use.calls
            whole.results += use.results
            whole.failures += use.failures
            if use.timed or use.with_usage or use.nested_calls:
                whole.timed += use.timed
                whole.duration_ms += use.duration_ms
                whole.with_usage += use.with_usage
                whole.nested_calls += use.nested_calls
                whole.nested_failures += use.nested_failures
    return sums


def _sum_of(rows: Sequence[Spend]) -> Spend:
    columns = zip(*map(attrgetter(*_COUNTS), rows), strict=True)
    return replace(
        rows[0],
        tally=total([row.tally for row in rows]),
        latencies=b"".join([row.latencies for row in rows]),
        **dict(zip(_COUNTS, map(sum, columns), strict=True)),
    )
