"""Pairing tool calls with their results."""

import re
from typing import NamedTuple

from msgspec import Struct

from pisnap.facts.log import RunNote
from pisnap.facts.text import clean_name
from pisnap.sources.claude.shapes import ClaudeBlock, ClaudeLine
from pisnap.sources.claude.usage import unlogged_searches
from pisnap.sources.claude.waits import AGENT_TOOLS, ClaudeWaits
from pisnap.sources.lenient import Milliseconds, Shape, decode_loosely
from pisnap.sources.transcript import Call, Response, Result, Workplace, key_of

_STATUSES = {"completed": "succeeded", "failed": "failed", "killed": "interrupted"}
_NOTICE = re.compile(r"<task-id>(a[\w-]{1,80})</task-id>.*?<status>(\w+)</status>", re.DOTALL)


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
        self.waits = ClaudeWaits()
        self._launched: set[str] = set()

    def call(self, block: ClaudeBlock, response: Response, at: int) -> None:
        call, subject = Call(response.action.model, clean_name(block.name), at), ""
        if block.name in (*AGENT_TOOLS, "Skill") and (given := decode_loosely(block.input, _Input)):
            subject = clean_name(given.skill or given.subagent_type)
        response.calls = (*response.calls, call)
        self._open[block.id] = _Open(call, key_of(response.key, block.id), subject)
        self.waits.call(block, at)

    def result(
        self, block: ClaudeBlock, line: ClaudeLine, at: int, place: Workplace
    ) -> Result | None:
        """A result's event; None if this log does not hold its call, or has answered that."""
        if (opened := self._open.pop(block.tool_use_id, None)) is None:
            return None
        call, key, subject = opened
        call.answered_at = at
        result = Result(key, at, place, call=call, has_failed=bool(block.is_error))
        self.waits.result(block, line, call.tool, at)
        # A name that did not work may be any text.
        if call.tool == "Skill" and not result.has_failed:
            result.skill = subject
        elif call.tool == "WebSearch":
            result.unlogged = unlogged_searches(line.tool_use_result, call.model)
        elif call.tool in AGENT_TOOLS:
            self._add_run(result, line, block.tool_use_id, "" if result.has_failed else subject)
        return result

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
