"""One session in detail: the branches of its tree of steps, and a line for each step."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from pisnap.facts.history import Focus, LogFile, Scope
from pisnap.facts.log import NO_MODEL, Action, Kind, Log
from pisnap.facts.tally import Tally
from pisnap.ledger.filters import Filter
from pisnap.ledger.model import Stretch
from pisnap.ledger.rollups import RequestRow
from pisnap.ledger.spend import Spend, in_log_order
from pisnap.ledger.waste import MissCause, miss_cause


class FocusedSession(NamedTuple):
    """The one session that a ledger was narrowed to."""

    id: str
    scope: Scope
    log_starts: list[int]  # when each of its logs began


class StepLine(NamedTuple):
    """A step, or a subagent's summary in one."""

    stretch: Stretch
    step: int
    at: int
    kind: Kind
    model: str
    tally: Tally | None
    is_repeated: bool = False
    request: RequestRow | None = None

    @property
    def action(self) -> Action:
        """What its step did."""
        log = self.stretch.file.log
        return log.actions[log.steps.action[self.step]]

    @property
    def duration_ms(self) -> int:
        return self.stretch.file.log.steps.duration_ms[self.step]

    @property
    def is_undated(self) -> bool:
        return self.step in self.stretch.file.log.undated

    def miss(self, *, model_first: bool) -> MissCause | None:
        """Why it missed the cache, if it did."""
        log = self.stretch.file.log
        if self.request is None or self.request[1] not in log.misses:
            return None
        return miss_cause(log, self.request[1], model_first=model_first)


def line_of(request: Spend, *, is_repeated: bool = False) -> StepLine:
    log, action = request.stretch.file.log, request.action
    step, tally = log.requests.step[request.rows[0]], request.tally
    at = log.steps.at[step]
    return StepLine(
        request.stretch,
        step,
        at,
        action.kind,
        action.model,
        tally if tally.records else None,
        is_repeated,
        (request.stretch.file, request.rows[0]),
    )


def lines_of(
    stretch: Stretch, spends: Iterable[Spend], repeated: Container[RequestRow], filter: Filter
) -> Iterator[StepLine]:
    """A line for each request, after one for each step that is not a request itself."""
    log, by_step = stretch.file.log, defaultdict[int, list[StepLine]](list)
    for request in in_log_order(spends):
        line = line_of(request, is_repeated=(stretch.file, request.rows[0]) in repeated)
        by_step[line.step].append(line)
    at, numbers = log.steps.at, log.steps.action
    for step in stretch.steps:
        kind, lines = log.actions[numbers[step]].kind, by_step.get(step, [])
        is_shown = kind not in (Kind.NOTE, Kind.SETTING) and not filter.models
        if is_shown and not any(line.kind is kind for line in lines):
            yield StepLine(stretch, step, at[step], kind, NO_MODEL, None)
        yield from lines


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
            branch = _branch_at(timelines[root], _launch_time(file))
            yield replace(stretch, session_branch=(nth, branch))
            continue
        for branch, same in groupby(stretch.steps, numbers[file].__getitem__):
            steps = list(same)
            yield replace(
                stretch, steps=range(steps[0], steps[-1] + 1), session_branch=(nth, branch)
            )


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
