"""Ranges of days, also where the clocks change."""

from datetime import date
from zoneinfo import ZoneInfo

import pytest

from pisnap.facts.instants import HOUR_MS
from pisnap.ledger.periods import Period
from tests.rules.values import instant


def period(first, last, zone="UTC"):
    return Period(ZoneInfo(zone), date.fromisoformat(first), date.fromisoformat(last))


def test_a_period_holds_both_its_days_in_its_own_zone():
    november = period("2026-11-01", "2026-11-30", "Europe/Berlin")
    start, end = instant("2026-10-31T23:00Z"), instant("2026-11-30T23:00Z")
    held = [november.holds(at) for at in (start - 1, start, end - 1, end)]
    assert held == [False, True, True, False]


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/Berlin", "2026-03-29", 23),
        ("Europe/Berlin", "2026-10-25", 25),
        ("America/Sao_Paulo", "2018-11-04", 23),  # it had no midnight
    ],
)
def test_a_day_is_as_long_as_the_clocks_make_it(zone, day, hours):
    whole = period(day, day, zone)
    assert whole.end - whole.start == hours * HOUR_MS
    assert whole.day(whole.start) == whole.day(whole.end - 1) == date.fromisoformat(day)


def test_a_span_is_cut_at_each_local_midnight_and_at_the_ends():
    days = period("2026-11-02", "2026-11-03", "Asia/Kolkata")
    second, third = instant("2026-11-01T18:30Z"), instant("2026-11-02T18:30Z")
    assert list(days.by_day(second - HOUR_MS, third + HOUR_MS)) == [
        (date(2026, 11, 2), (second, third)),
        (date(2026, 11, 3), (third, third + HOUR_MS)),
    ]


def test_an_hour_ends_by_the_local_clock():
    moment, end = Period(ZoneInfo("Asia/Kolkata")).hour(instant("2026-11-02T10:10:20Z"))
    assert (moment.hour, end) == (15, instant("2026-11-02T10:30Z"))


@pytest.mark.parametrize(
    ("days", "before"),
    [
        (("2026-03-01", "2026-03-31"), ("2026-02-01", "2026-02-28")),
        (("2026-01-01", "2026-03-31"), ("2025-10-01", "2025-12-31")),
        (("2026-03-01", "2026-03-30"), ("2026-01-30", "2026-02-28")),
        (("2026-11-09", "2026-11-15"), ("2026-11-02", "2026-11-08")),
    ],
)
def test_the_period_before_has_as_many_months_or_else_days(days, before):
    assert period(*days).previous() == period(*before)


def test_an_open_period_has_none_before_it():
    assert Period(ZoneInfo("UTC"), date(2026, 11, 1)).previous() is None
