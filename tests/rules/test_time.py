"""Adding up tasks' time, and placing the waiting of which only a total is known. In minutes."""

from datetime import date

import pytest

from pisnap.extensions.kankaku.rules import WaitFinder
from pisnap.facts.instants import MINUTE_MS
from pisnap.ledger.periods import Period
from pisnap.ledger.tasks import Task, add_up, cut_into_days, work_within
from tests.rules.values import UTC_DAYS, at, log_file, spans, whose

DAY = 24 * 60


def task(start, end, *, waits=(), unplaced=0, person=""):
    times = at(start), at(start), at(end)
    return Task(*times, whose(person), "", waits=spans(*waits), unplaced_ms=unplaced * MINUTE_MS)


def wall_and_work(*tasks, period=UTC_DAYS):
    return tuple(ms / MINUTE_MS for ms in add_up(cut_into_days(tasks, period)))


def test_parallel_work_counts_once():
    assert wall_and_work(task(20, 50), task(0, 30), task(5, 10), task(60, 70)) == (60, 60)


def test_each_persons_time_is_their_own():
    tasks = task(0, 30, person="Ann"), task(10, 40, person="Bob"), task(20, 35, person="Ann")
    assert wall_and_work(*tasks) == (65, 65)


def test_a_wait_is_work_only_while_another_task_works():
    assert wall_and_work(task(0, 60, waits=[(10, 40)])) == (60, 30)
    assert wall_and_work(task(0, 60, waits=[(10, 40)]), task(30, 50)) == (60, 40)


@pytest.mark.parametrize(
    ("other", "work"),
    [
        (task(0, 30), 30),  # all 20 minutes of work fit in the other's
        (task(0, 5), 20),
        (task(0, 60, unplaced=50), 20),
        (task(50, 100, unplaced=20), 40),  # they can share only 50 to 60
    ],
)
def test_unplaced_waiting_gives_the_least_time_in_which_both_can_have_worked(other, work):
    assert wall_and_work(task(0, 60, unplaced=40), other)[1] == work


def test_a_task_is_cut_at_midnight_and_its_unplaced_waiting_in_proportion():
    late = task(DAY - 30, DAY + 10, unplaced=8)
    first, second = cut_into_days([late], UTC_DAYS)
    assert (first.work_ms, second.work_ms) == (24 * MINUTE_MS, 8 * MINUTE_MS)
    assert second.first_part is first
    assert wall_and_work(late, period=Period(UTC_DAYS.zone, date(2026, 11, 3))) == (10, 8)


def test_work_within_some_spans_leaves_out_waits_and_repeats():
    parts = [task(0, 60, waits=[(10, 40)]), task(45, 70)]
    assert work_within(parts, spans((5, 20), (50, 65))) == 20 * MINUTE_MS


def placed(start, end, waiting, steps=None, questions=()):
    """When a task is found to have waited, and how many minutes of its waiting have no place."""
    measured = task(start, end, unplaced=waiting)
    file = steps and log_file("a", [(0, minute) for minute in steps], questions=questions)
    WaitFinder(UTC_DAYS).place(measured, [at(start), at(end)], file)
    assert measured.work_ms == (end - start - waiting) * MINUTE_MS
    return list(measured.waits), measured.unplaced_ms / MINUTE_MS


def test_waiting_goes_first_to_the_questions_in_the_log():
    steps = range(0, 60, 5)
    assert placed(0, 60, 12, steps, questions=[(20, 30)]) == (spans((20, 30)), 2)
    assert placed(0, 60, 4, steps, questions=[(20, 30)]) == (spans((20, 24)), 0)


def test_waiting_goes_to_a_silence_only_if_it_fits_nowhere_else():
    assert placed(0, 60, 40, steps=[5, 55]) == (spans((5, 45)), 0)
    assert placed(0, 60, 8, steps=[5, 55]) == ([], 8)


def test_without_a_log_waiting_goes_to_the_days_on_which_nothing_ran():
    assert placed(DAY - 60, 2 * DAY + 60, DAY + 30) == (spans((DAY, 2 * DAY)), 30)
