"""The branches of the one session that a focus is on."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby

from msgspec.structs import replace

from pisnap.facts.history import Focus, LogFile
from pisnap.facts.log import Log
from pisnap.ledger.model import Stretch


def cut_at_branches(stretches: Iterable[Stretch], focus: Focus) -> Iterator[Stretch]:
    """The stretches of the focus's logs and of their subagents, each on one branch."""
    numbers = {file: _number_branches(file.log, focus.until) for file in focus.files}
    timelines = {
        file: sorted(zip(file.log.steps.at, numbers[file], strict=True)) for file in numbers
    }
    for stretch in stretches:
        file, root = stretch.file, stretch.file.root
        if root not in numbers:
            continue
        nth = focus.files.index(root)
        if file.launcher:
            yield replace(stretch, branch=(nth, _branch_at(timelines[root], _launch_time(file))))
            continue
        for branch, run in groupby(stretch.steps, numbers[file].__getitem__):
            steps = list(run)
            yield replace(stretch, steps=range(steps[0], steps[-1] + 1), branch=(nth, branch))


def _number_branches(log: Log, until: int) -> list[int]:
    """The branch of each step: 0 for the path to the last step, then the others, latest first.

    The last step is the last before `until`, so later work leaves a closed period alone.
    """
    at, back = log.steps.at, log.steps.back
    numbers, count = [-1] * log.steps.rows, 0
    for leaf in sorted(range(log.steps.rows), key=lambda step: (at[step] >= until, -step)):
        step = leaf
        while step >= 0 and numbers[step] < 0:
            numbers[step] = count
            step -= back[step]
        count += numbers[leaf] == count
    return numbers


def _launch_time(subagent: LogFile) -> int:
    """When the top-level log launched the chain of subagents that leads to this one."""
    while subagent.launcher and subagent.launcher.launcher:
        subagent = subagent.launcher
    return subagent.header.started or 0


def _branch_at(timeline: list[tuple[int, int]], at: int) -> int:
    """The branch that was being written at this time."""
    position = bisect_right(timeline, at, key=lambda point: point[0])
    return timeline[position - 1][1] if position else 0
