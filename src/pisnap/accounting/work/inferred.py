"""Tasks from a session's own timestamps, for the prompts that no work log covers."""

from pisnap.accounting.history import Session
from pisnap.accounting.intervals import subtract, union
from pisnap.accounting.periods import Period
from pisnap.accounting.work.matching import LATE_START_MS
from pisnap.accounting.work.measured import Measured
from pisnap.accounting.work.task import Task
from pisnap.records.digest import Turn
from pisnap.records.instants import Span

_STATUS_OF_STOP = {"aborted": "aborted", "toolUse": "unfinished", "": "unfinished"}


def infer_tasks(session: Session, measured: Measured, period: Period, cap_ms: int) -> list[Task]:
    """From each prompt to the last activity it caused, in its session or in a subagent's."""
    turns = [
        (file, turn) for file in session.all_files for part in file.owned for turn in part.turns
    ]
    turns.sort(key=lambda pair: pair[1].start)
    tasks: list[Task] = []
    is_measured, latest = False, 0  # of the last prompt and what it has caused so far
    for file, turn in turns:
        is_covered = measured.covers(file, turn)
        # A notice may wake the agent long after the prompt, and `/run` starts a subagent without
        # one. Each is a task of its own.
        if file.launcher:
            follows = not is_measured or turn.start <= latest + LATE_START_MS
        else:
            follows = not turn.prompted and turn.start <= latest + cap_ms
        extends = tasks and follows and not is_measured
        if not (file.launcher and follows):
            is_measured = is_covered
        latest = turn.end if turn.end > latest or not follows else latest
        if is_covered or is_measured:
            continue
        spans, busy = _times(turn, period, cap_ms)
        if extends:
            task = tasks[-1]
            task.spans, task.busy = union(task.spans + spans), union(task.busy + busy)
        else:
            # How it ended after the period is not known to the period's report.
            stop_reason = turn.stop_reason if turn.end < period.end else ""
            status = _STATUS_OF_STOP.get(stop_reason, "completed")
            tasks.append(
                Task(
                    turn.start,
                    spans,
                    busy,
                    0,
                    status,
                    session.project,
                    session.id,
                    session,
                    file.path,
                )
            )
    return [task for task in tasks if task.spans]


def _times(turn: Turn, period: Period, cap_ms: int) -> tuple[list[Span], list[Span]]:
    """When the turn was under way, and when it was not also waiting for the user.

    Of a long silence only the end is kept, and of a long wait only the day of the answer.
    Otherwise an entry written today could add time to a month that closed yesterday.
    """
    whole = turn.start, turn.end
    if not turn.pauses and not turn.waits:
        spans = [whole] if turn.start < turn.end else []
        return spans, spans
    silences = [(start, end - cap_ms) for start, end in turn.pauses]
    waits = [(max(start, period.midnight(period.day(end))), end) for start, end in turn.waits]
    return union(subtract(whole, silences) + waits), subtract(whole, silences + turn.waits)
