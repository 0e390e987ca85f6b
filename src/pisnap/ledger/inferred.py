"""Tasks from a session's own log, timed or inferred, for the prompts that no timer measured."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from operator import attrgetter

from msgspec import Struct

from pisnap.facts.history import LogFile
from pisnap.facts.instants import Span
from pisnap.facts.intervals import clip, overlap, subtract, union
from pisnap.facts.log import TURN_ENDINGS
from pisnap.ledger.model import Stretch
from pisnap.ledger.periods import Period
from pisnap.ledger.tasks import LATE_START_MS, Task, Timer


class Turn(Struct, gc=False):
    """The part of a log's turn that lies in one stretch, which is nearly always all of it."""

    stretch: Stretch
    start: int
    end: int
    is_prompted: bool
    ending: str
    whole: Span
    gaps: list[tuple[int, int, int]] | None  # of the whole turn: start, end, and if it is a wait
    is_timed: bool


def turns_in(stretch: Stretch) -> Iterator[Turn]:
    log, steps = stretch.file.log, stretch.steps
    turns, at = log.turns, log.steps.at
    rows = slice(
        bisect_left(turns.last_step, steps.start), bisect_left(turns.first_step, steps.stop)
    )
    in_rows = slice(bisect_left(log.gaps.turn, rows.start), bisect_left(log.gaps.turn, rows.stop))
    gaps: dict[int, list[tuple[int, int, int]]] = {}
    for row, start, end, is_wait in log.gaps.sliced(in_rows):
        gaps.setdefault(row, []).append((start, end, is_wait))
    for row, (first, last, start, end, is_prompted, ending, is_timed) in enumerate(
        turns.sliced(rows), rows.start
    ):
        turn = Turn(
            stretch,
            start,
            end,
            bool(is_prompted),
            TURN_ENDINGS[ending],
            (start, end),
            gaps.get(row),
            bool(is_timed),
        )
        if turn.gaps and log.runs and stretch.file.producer.has_one_clock:
            turn.gaps = _without_timed_runs(turn.gaps, stretch.file)
        if log.side_waits:
            _add_waits(turn, overlap(log.side_waits, turn.whole))
        if first < steps.start:
            turn.start, turn.is_prompted = min(max(start, at[steps.start - 1]), end), False
        if last >= steps.stop:
            turn.end = max(min(end, at[steps.stop - 1]), turn.start)
        yield turn


def infer_tasks(
    stretches: Iterable[Stretch], timer: Timer, days: Period, cap_ms: int, until: int
) -> list[Task]:
    """A task from each prompt to the last activity it caused, in its log or a subagent's."""
    turns = [turn for stretch in stretches if not stretch.is_copy for turn in turns_in(stretch)]
    _share_gaps(turns)
    tasks: list[Task] = []
    is_measured, latest = False, 0  # of the last prompt and what it has caused so far
    prompt_end = 0
    for turn in sorted(turns, key=attrgetter("start")):
        stretch = turn.stretch
        is_covered = timer.covers(stretch.file, turn.start, turn.whole)
        # A notice may wake the agent long after the prompt, and `/run` starts a subagent without
        # one. Each is a task of its own.
        if stretch.file.launcher:
            follows = not is_measured or turn.start <= latest + LATE_START_MS
        else:
            follows = not turn.is_prompted and turn.start <= latest + cap_ms
        extends = follows and not is_measured
        if not (stretch.file.launcher and follows):
            is_measured, prompt_end = is_covered, turn.end
        latest = turn.end if turn.end > latest or not follows else latest
        if is_covered:
            continue
        if is_measured:
            # A subagent with no timer of its own may go on in the background.
            if not stretch.file.producer.has_one_clock or turn.end <= prompt_end + LATE_START_MS:
                continue
            turn.start = max(turn.start, prompt_end)
        # How it ended after `until` is not known to a report that ends there.
        status = turn.ending if turn.whole[1] < until else "unfinished"
        task = Task(turn.start, turn.start, turn.end, stretch.attribution, status)
        task.is_timed = turn.is_timed
        if turn.gaps:
            _take_out_gaps(task, turn.gaps, days, cap_ms)
        if extends and tasks and _can_join(last := tasks[-1], task, stretch):
            last.set_times(union(last.spans + task.spans), union(last.busy + task.busy))
        else:
            tasks.append(task)
    return [task for task in tasks if task.start < task.end]


def _share_gaps(turns: list[Turn]) -> None:
    """Settle the gaps of subagents and their launchers, so that neither fills the other's wait."""
    by_file: defaultdict[LogFile, list[Turn]] = defaultdict(list)
    for turn in turns:
        by_file[turn.stretch.file].append(turn)
    open_calls, pauses = cache(_open_calls), cache(_pauses_for_subagents)
    for turn, own in [(turn, _waits_in(turn)) for turn in turns if turn.stretch.file.launcher]:
        file = turn.stretch.file
        if paused := overlap(pauses(file.root), turn.whole):
            _add_waits(turn, paused)  # only the agent's clock shows all of them
            continue
        while own and file.launcher:
            file = file.launcher
            own = [part for wait in own for part in overlap(open_calls(file), wait)]
            for above in by_file[file] if own else ():
                _add_waits(above, overlap(own, above.whole))


def _waits_in(turn: Turn) -> list[Span]:
    return union((start, end) for start, end, is_wait in turn.gaps or () if is_wait)


def _add_waits(turn: Turn, waits: list[Span]) -> None:
    if waits:
        turn.gaps = [*(turn.gaps or ()), *((start, end, True) for start, end in waits)]


def _open_calls(file: LogFile) -> list[Span]:
    at, calls = file.log.steps.at, file.log.calls
    return union((at[step], end) for step, end in zip(calls.step, calls.answered_at, strict=True))


def _pauses_for_subagents(file: LogFile) -> list[Span]:
    """The waits that end with a subagent's run: the agent's clock stopped somewhere within it."""
    log = file.log
    ends = {log.steps.at[step] for step in log.runs} if file.producer.has_one_clock else ()
    return union(
        (start, end) for _, start, end, is_wait in log.gaps.sliced() if is_wait and end in ends
    )


def _without_timed_runs(
    gaps: list[tuple[int, int, int]], file: LogFile
) -> list[tuple[int, int, int]]:
    """Take the logged duration of a subagent out of the silences, unless its own log says more."""
    runs = [
        (file.log.steps.at[step] - note.duration_ms, file.log.steps.at[step])
        for step, note in file.log.run_notes()
        if note.duration_ms and note.child not in file.children
    ]
    return [
        (*part, is_wait)
        for start, end, is_wait in gaps
        for part in subtract((start, end), () if is_wait else runs)
    ]


def _can_join(task: Task, more: Task, stretch: Stretch) -> bool:
    """Whether further work can be part of a task, which is measured only if all its time is."""
    if task.attribution != more.attribution:
        return False
    if task.is_timed:
        return more.is_timed or more.end <= task.end
    return not more.is_timed or stretch.file.launcher is not None


def _take_out_gaps(task: Task, gaps: list[tuple[int, int, int]], days: Period, cap_ms: int) -> None:
    """Keep only the end of a long silence, and of a long wait only the day of the answer.

    Otherwise an entry written today could add time to a month that closed yesterday.
    """
    silences = [
        (start, end - cap_ms)
        for start, end, is_wait in gaps
        if end - start > cap_ms and not is_wait
    ]
    waits = [(start, end) for start, end, is_wait in gaps if is_wait]
    if silences or waits:
        whole = task.start, task.end
        answered = [(max(start, days.midnight(days.day(end))), end) for start, end in waits]
        spans = union(subtract(whole, silences) + clip(answered, whole))
        task.set_times(spans, subtract(whole, silences + waits))
