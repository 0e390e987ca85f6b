"""Sets of time as sorted, disjoint, half-open spans."""

from collections.abc import Iterable, Sequence

from pisnap.records.instants import Span


def union(spans: Iterable[Span]) -> list[Span]:
    """Empty and reversed spans add nothing."""
    merged: list[Span] = []
    for span in sorted(spans):
        start, end = span
        if end <= start:
            continue
        if not merged or start > merged[-1][1]:
            merged.append(span)
        elif end > merged[-1][1]:
            merged[-1] = merged[-1][0], end
    return merged


def subtract(span: Span, holes: Iterable[Span]) -> list[Span]:
    start, end = span
    left = []
    for hole_start, hole_end in union(holes):
        left.append((start, min(hole_start, end)))
        start = max(start, hole_end)
    return [(start, stop) for start, stop in (*left, (start, end)) if start < stop]


def length(spans: Sequence[Span]) -> int:
    if len(spans) == 1:
        return spans[0][1] - spans[0][0]
    return sum(end - start for start, end in spans)
