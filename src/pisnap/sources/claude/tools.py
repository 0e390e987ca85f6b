"""Pairing tool calls with their results, and finding the time that waited for the user."""

import re
from typing import NamedTuple

from msgspec import Struct

from pisnap.facts.log import RunNote
from pisnap.facts.text import clean_name
from pisnap.sources.claude.shapes import ClaudeBlock, ClaudeLine
from pisnap.sources.lenient import Milliseconds, Shape, decode_loosely
from pisnap.sources.transcript import Call, Response, Result, Workplace, key_of

_AGENT_TOOLS = ("Agent", "Task")
_QUESTION_TOOLS = ("AskUserQuestion", "ExitPlanMode")
_STATUSES = {"completed": "succeeded", "failed": "failed", "killed": "interrupted"}
_NOTICE = re.compile(r"<task-id>(a[\w-]{1,80})</task-id>.*?<status>(\w+)</status>", re.DOTALL)
# Clocks that are read at different places in the program differ by less.
_LEAST_WAIT_MS = 2000


class _Input(Struct):
    skill: str = ""
    subagent_type: str = ""


class _AgentResult(Shape):
    status: str = ""
    agent_id: str = ""
    agent_type: str = ""
    total_duration_ms: Milliseconds | None = None


class _Open(NamedTuple):
    call: Call
    key: int
    subject: str  # the skill or the kind of subagent that it names


class ClaudeCalls:
    def __init__(self) -> None:
        self._open: dict[str, _Open] = {}
        self._started: dict[str | None, int] = {}
        self._of_turn: list[Result] = []
        self._launched: set[str] = set()

    def call(self, block: ClaudeBlock, response: Response, at: int) -> None:
        call, subject = Call(response.action.model, clean_name(block.name), at), ""
        if block.name in (*_AGENT_TOOLS, "Skill") and (
            given := decode_loosely(block.input, _Input)
        ):
            subject = clean_name(given.skill or given.subagent_type)
        response.calls = (*response.calls, call)
        self._open[block.id] = _Open(call, key_of(response.key, block.id), subject)

    def start(self, line: ClaudeLine, at: int) -> None:
        self._started[line.tool_use_id] = at

    def result(
        self, block: ClaudeBlock, line: ClaudeLine, at: int, place: Workplace
    ) -> Result | None:
        """None for the result of a call that this log does not hold, or that it has answered."""
        if (opened := self._open.pop(block.tool_use_id, None)) is None:
            return None
        call, key, subject = opened
        call.answered_at = at
        result = Result(key, at, place, call=call, has_failed=bool(block.is_error))
        decision = line.permission_decision
        if call.tool in _QUESTION_TOOLS:
            result.wait_ms = max(at - call.at, 0)
        elif decision and decision.source.startswith("user"):
            result.wait_ms = max(min(self._started.get(block.tool_use_id, at), at) - call.at, 0)
        # A name that did not work may be any text.
        if call.tool == "Skill" and not result.has_failed:
            result.skill = subject
        elif call.tool in _AGENT_TOOLS:
            self._add_run(result, line, block.tool_use_id, "" if result.has_failed else subject)
        self._of_turn.append(result)
        return result

    def begin_turn(self) -> None:
        self._of_turn = []

    def end_turn(self, paused_ms: int) -> None:
        """Place the time for which the program stopped its clock: in the slowest calls."""
        results = [(event, event.at - event.call.at) for event in self._of_turn if event.call]
        missing = paused_ms - sum(result.wait_ms for result, _ in results)
        for result, elapsed in sorted(results, key=lambda pair: -pair[1]):
            if missing >= _LEAST_WAIT_MS and elapsed > result.wait_ms:
                added = min(missing, elapsed - result.wait_ms)
                result.wait_ms, missing = result.wait_ms + added, missing - added
        self._of_turn = []

    def runs_in_notice(self, text: str) -> list[RunNote]:
        notice = _NOTICE.search(text[:2000])
        if not notice or notice[1] not in self._launched:
            return []
        return [RunNote(notice[1], status=_STATUSES.get(notice[2], ""), child=notice[1])]

    def _add_run(self, result: Result, line: ClaudeLine, call_id: str, agent: str) -> None:
        told = decode_loosely(line.tool_use_result, _AgentResult) or _AgentResult()
        child = clean_name(told.agent_id)
        self._launched.add(child)
        if told.total_duration_ms is not None:
            result.duration_ms = round(told.total_duration_ms)
        status = "running" if told.status == "async_launched" else "succeeded"
        note = RunNote(
            child or clean_name(call_id),
            agent=clean_name(told.agent_type) or agent,
            status="failed" if result.has_failed else status,
            child=child,
            started=result.call.at if result.call else None,
            duration_ms=result.duration_ms,
        )
        result.runs = (note,)
