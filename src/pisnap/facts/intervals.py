"""Sets of time as sorted, disjoint, half-open spans."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from pisnap.facts.instants import Span


def union(spans: Iterable[Span]) -> list[Span]:
    """Any spans, sorted and merged. Empty and reversed ones add nothing."""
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


def clip(spans: Iterable[Span], window: Span) -> list[Span]:
    """The parts of any spans that lie in a window."""
    parts = ((max(start, window[0]), min(end, window[1])) for start, end in spans)
    return [(start, end) for start, end in parts if start < end]


def overlap(spans: Sequence[Span], window: Span) -> list[Span]:
    """The same as `clip`, but quick for sorted, disjoint spans."""
    first = bisect_right(spans, window[0], key=lambda span: span[1])
    return clip(spans[first : bisect_left(spans, window[1], key=lambda span: span[0])], window)


def length(spans: Sequence[Span]) -> int:
    return sum(end - start for start, end in spans)
