"""The waits in the permission system's review log, each joined to the call that it held up.

That log serves all sessions and names none. Its only link to one is the id of a tool call.
"""

import os
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from pisnap.extensions.integrations.permission import REVIEW_LOG
from pisnap.facts.instants import parse_instant
from pisnap.facts.intervals import union
from pisnap.facts.log import Log, SlowCalls
from pisnap.sources.lenient import Shape, decode_record
from pisnap.sources.transcript import key_of
from pisnap.textfiles import numbered_lines

_ANSWERS = ("permission_request.approved", "permission_request.denied")
# Pi numbers the calls that a tool makes after that tool's own, as in "toolu_01A/2".
_NESTING = re.compile(r"(?:/\d+){1,9}$")
# Some providers count their calls instead, so that "call_0" is in many sessions.
_RANDOM_PART = re.compile("[0-9A-Za-z]{20}")
# A question is raised as soon as it is its call's turn.
_PROMPTLY_MS = 5000


class _ReviewLine(Shape):
    timestamp: str
    event: str
    request_id: str
    tool_call_id: str | None = None
    message: str | None = None  # private; it tells apart open questions with one id


class _Wait(NamedTuple):
    start: int
    end: int
    call: int  # as `SlowCalls.key`
    has_random_id: bool


def add_waits(agent_dirs: Iterable[str], logs: Iterable[Log]) -> None:
    """Give each log the waits of its calls. One that fits two different calls goes to neither."""
    by_call: defaultdict[int, list[_Wait]] = defaultdict(list)
    for wait in sorted(wait for folder in agent_dirs for wait in _read_waits(folder)):
        by_call[wait.call].append(wait)
    fits: list[tuple[Log, dict[_Wait, int]]] = []
    callers: defaultdict[_Wait, set[int]] = defaultdict(set)
    for log in logs:
        fits.append((log, own := dict(_fitting(log, by_call)) if by_call else {}))
        for wait, step_key in own.items():
            callers[wait].add(step_key)
        log.slow_calls = SlowCalls()
    for log, own in fits:
        sure = (wait for wait in own if wait.has_random_id or len(callers[wait]) == 1)
        log.side_waits = union([*log.side_waits, *((wait.start, wait.end) for wait in sure)])


def _read_waits(agent_dir: str) -> Iterator[_Wait]:
    """Each answered question about a call. Damage is reported where the lines are counted."""
    unanswered: defaultdict[str, dict[str | None, _ReviewLine]] = defaultdict(dict)
    with suppress(OSError):
        for _, text in numbered_lines(os.path.join(agent_dir, REVIEW_LOG)):
            if (line := decode_record(text, _ReviewLine)) is None:
                continue
            if line.event == "permission_request.waiting":
                unanswered[line.request_id][line.message] = line
            elif line.event in _ANSWERS and (questions := unanswered[line.request_id]):
                question = questions.pop(line.message, None) or questions.popitem()[1]
                start, end = parse_instant(question.timestamp), parse_instant(line.timestamp)
                call = _NESTING.sub("", question.tool_call_id or "")
                if call and start and end and start <= end:
                    yield _Wait(start, end, key_of(call), bool(_RANDOM_PART.search(call)))


def _fitting(log: Log, by_call: Mapping[int, Sequence[_Wait]]) -> Iterator[tuple[_Wait, int]]:
    """The waits that lie within a call with their id, each with the key of that call's step."""
    last_result = last_answer = 0
    for step, call, answered_at in log.slow_calls.sliced():
        made, waits = log.steps.at[step], by_call.get(call, ())
        for wait in waits[bisect_left(waits, (made,)) : bisect_left(waits, (answered_at,))]:
            turns = made, last_result, last_answer
            is_prompt = any(0 <= wait.start - at <= _PROMPTLY_MS for at in turns)
            if wait.end <= answered_at and (wait.has_random_id or is_prompt):
                last_answer = wait.end
                yield wait, log.steps.key[step]
        last_result = answered_at
