"""Sets of time, and sharing out whole numbers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pisnap.apportion import apportion
from pisnap.facts.intervals import clip, length, overlap, subtract, union

SPAN = st.tuples(st.integers(0, 30), st.integers(0, 30))


def points(spans):
    return {point for start, end in spans for point in range(start, end)}


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([], []),
        ([(5, 9), (1, 3)], [(1, 3), (5, 9)]),
        ([(1, 5), (3, 9)], [(1, 9)]),
        ([(1, 5), (5, 9)], [(1, 9)]),
        ([(1, 9), (3, 4)], [(1, 9)]),
        ([(4, 4), (9, 2)], []),
    ],
)
def test_a_union_joins_what_touches_and_drops_what_is_empty(spans, expected):
    assert union(spans) == expected


@pytest.mark.parametrize(
    ("holes", "expected"),
    [
        ([], [(10, 20)]),
        ([(12, 14), (13, 16)], [(10, 12), (16, 20)]),
        ([(0, 11), (19, 30)], [(11, 19)]),
        ([(0, 10), (20, 30)], [(10, 20)]),
        ([(0, 30)], []),
    ],
)
def test_subtracting_leaves_what_no_hole_covers(holes, expected):
    assert subtract((10, 20), holes) == expected


@given(st.lists(SPAN, max_size=6), SPAN)
def test_spans_behave_as_sets_of_points(spans, window):
    inside = points(spans) & points([window])
    assert length(union(spans)) == len(points(spans))
    assert points(clip(spans, window)) == points(overlap(union(spans), window)) == inside
    assert points(subtract(window, spans)) == points([window]) - inside


@pytest.mark.parametrize(
    ("whole", "weights", "parts"),
    [
        (100, [1, 1, 1], [34, 33, 33]),  # a tie goes to the first
        (10, [14, 37, 49], [1, 4, 5]),  # 1.4, 3.7 and 4.9
        (1, [2, 3], [0, 1]),
        (7, [0, 5, 0], [0, 7, 0]),
        (7, [0, 0], [7, 0]),
        (-10, [1, 2], [-3, -7]),  # a credit: -3.33 and -6.67
    ],
)
def test_the_largest_remainders_get_what_is_left(whole, weights, parts):
    assert apportion(whole, weights) == parts


@given(st.integers(-(10**12), 10**12), st.lists(st.integers(1, 10**9), min_size=1, max_size=8))
def test_parts_add_up_and_are_each_within_one_of_their_share(whole, weights):
    parts = apportion(whole, weights)
    assert sum(parts) == whole
    for part, weight in zip(parts, weights, strict=True):
        assert abs(part * sum(weights) - whole * weight) < sum(weights)
