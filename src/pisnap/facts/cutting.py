"""Cutting steps or requests out of a log, with all that its other tables say of them."""

from collections.abc import Container, Iterable, Mapping
from typing import TypeVar

from msgspec.structs import replace

from pisnap.facts.log import Gaps, Log, Marks, Requests, Steps, ToolCalls, Turns

T = TypeVar("T")


def without_first(count: int, log: Log) -> Log:
    """A log less this many of its steps, of which at least one must go and one must stay."""
    end = log.steps.at[count - 1]

    def by_step(facts: Mapping[int, T]) -> dict[int, T]:
        return {step - count: fact for step, fact in facts.items() if step >= count}

    def in_force(changes: Mapping[int, T]) -> dict[int, T]:
        return {max(step - count, 0): changes[step] for step in sorted(changes)}

    log = without_requests(range(count), log)
    steps, requests = list(log.steps.sliced(slice(count, None))), list(log.requests.sliced())
    calls = [call for call in log.calls.sliced() if call[0] >= count]
    marks = [mark for mark in log.marks.sliced() if mark[0] >= count]
    # A turn that is cut goes on from the last step that went, as it does after a copy.
    turns = {
        number: (first - count, last - count, start, stop, prompted, *rest)
        if first >= count
        else (0, last - count, min(max(start, end), stop), stop, False, *rest)
        for number, (first, last, start, stop, prompted, *rest) in enumerate(log.turns.sliced())
        if last >= count
    }
    used = *log.steps.action[count:], *(row[1] for row in (*requests, *calls))
    actions, counters = _renumbered(used), _renumbered(mark[1] for mark in marks)
    turn_rows = _renumbered(turns)
    return replace(
        log,
        problems=[problem for problem in log.problems if (problem.at or end) >= end],
        # A count that began earlier includes what is cut off.
        running_totals=[
            replace(total, step=total.step - count)
            for total in log.running_totals
            if total.since > end and total.step >= count
        ],
        actions=[log.actions[number] for number in actions],
        counters=[log.counters[number] for number in counters],
        steps=Steps.of(
            [
                (key, at, back if back <= step else 0, actions[action], duration)
                for step, (key, at, back, action, duration) in enumerate(steps)
            ]
        ),
        requests=Requests.of(
            [(step - count, actions[action], *rest) for step, action, *rest in requests]
        ),
        calls=ToolCalls.of([(step - count, actions[action], at) for step, action, at in calls]),
        marks=Marks.of([(step - count, counters[name], times) for step, name, times in marks]),
        turns=Turns.of(list(turns.values())),
        gaps=Gaps.of(
            [
                (turn_rows[turn], max(start, turns[turn][2]), stop, is_wait)
                for turn, start, stop, is_wait in log.gaps.sliced()
                if turn in turns and stop > turns[turn][2]
            ]
        ),
        side_waits=[wait for wait in log.side_waits if wait[1] > end],
        names=by_step(log.names),
        unlogged=by_step(log.unlogged),
        runs=by_step(log.runs),
        summaries=by_step(log.summaries),
        folders=in_force(log.folders),
        git_branches=in_force(log.git_branches),
        checkouts=in_force(log.checkouts),
        commands=in_force(log.commands),
        relayed=in_force(log.relayed),
        undated={step - count for step in log.undated if step >= count},
        setbacks=[step - count for step in log.setbacks if step > count],
    )


def without_requests(steps: Container[int], log: Log) -> Log:
    """A log less the requests of these steps, which themselves stay."""
    left = {row: cells for row, cells in enumerate(log.requests.sliced()) if cells[0] not in steps}
    rows = _renumbered(left)
    return replace(
        log,
        requests=Requests.of(list(left.values())),
        misses={rows[row]: miss for row, miss in log.misses.items() if row in rows},
        rollups={rows[row]: whose for row, whose in log.rollups.items() if row in rows},
    )


def _renumbered(numbers: Iterable[int]) -> dict[int, int]:
    """For each of these numbers, its position among them."""
    return {number: position for position, number in enumerate(sorted(set(numbers)))}
