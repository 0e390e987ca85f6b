"""@tintinweb/pi-subagents, whose subagents are ordinary sessions named `<agent>#<id>`."""

import re
from collections.abc import Mapping

import msgspec
from msgspec import Raw

from pisnap.facts.instants import elapsed_ms, parse_instant
from pisnap.facts.log import Action, Kind, RunNote, Summary, SummaryMatch
from pisnap.facts.tally import Tally, flat_tally, to_nanos
from pisnap.facts.text import clean_name
from pisnap.sources.lenient import Count, Milliseconds, Shape, decode_loosely
from pisnap.sources.pi.entries import Dollars

TOOLS = ("Agent", "SubagentWorkflow", "get_subagent_result", "steer_subagent")
RECORD_TYPE = "subagents:record"
CHILD_TITLE = re.compile(r"(.+)(#[0-9a-f]{8})")

_STATUSES = {
    **dict.fromkeys(("queued", "running", "background"), "running"),
    **dict.fromkeys(("completed", "steered"), "succeeded"),
    **dict.fromkeys(("aborted", "stopped"), "interrupted"),
    "error": "failed",
}


class _AgentRecord(Shape):
    id: str = ""
    type: str = ""
    status: str = ""
    started_at: float | None = None
    completed_at: float | None = None


class _AgentDetails(Shape):
    agent_id: str = ""
    subagent_type: str = ""
    status: str = ""
    duration_ms: Milliseconds | None = None
    tool_uses: Count | None = None
    cost: Dollars = 0


def runs_in_record(data: Raw) -> list[RunNote]:
    record = decode_loosely(data, _AgentRecord)
    if record is None or not record.id:
        return []
    note = _note(record.id, record.type, record.status)
    note.started, ended = parse_instant(record.started_at), parse_instant(record.completed_at)
    note.duration_ms = elapsed_ms(note.started, ended)
    return [note]


class Results:
    """Reads one log's results in order, as what each adds depends on those before it."""

    def __init__(self) -> None:
        self._has_pool = False
        self._costs: dict[str, int] = {}  # so far, by run

    def read(
        self, tool: str, details: Mapping[str, Raw], usage: Tally | None
    ) -> tuple[list[RunNote], list[Summary]]:
        """The run that a result names, and what it says was spent."""
        told = decode_loosely(msgspec.json.encode(details), _AgentDetails) or _AgentDetails()
        action = Action(Kind.SUBAGENT, tool=tool)
        notes = [_note(told.agent_id, told.subagent_type, told.status)] if told.agent_id else []
        for note in notes:
            if note.status != "running":
                note.tool_calls = told.tool_uses
                note.duration_ms = None if told.duration_ms is None else round(told.duration_ms)
        if usage:
            # With `reportUsage`, this is what all subagents spent since the previous result.
            self._has_pool = True
            return notes, [Summary(action, usage, SummaryMatch.POOL, notes[0].run if notes else "")]
        if self._has_pool or not notes or told.cost <= 0:
            return notes, []
        note, cost = notes[0], to_nanos(told.cost)
        note.reported = flat_tally(0, 0, 0, 0, cost)
        # The cost is the agent's whole life's, so a resumed one's includes the earlier figure.
        earlier = self._costs.get(note.run, 0)
        if cost <= earlier:
            return notes, []
        self._costs[note.run] = cost
        added = flat_tally(0, 0, 0, 0, cost - earlier)
        return notes, [
            Summary(action, added, SummaryMatch.POOL, note.run, note.child, is_logged=False)
        ]


def _note(agent_id: str, agent: str, status: str) -> RunNote:
    return RunNote(
        run=f"tintinweb:{clean_name(agent_id)}",
        agent=clean_name(agent),
        status=_STATUSES.get(status, "unknown"),
        child=f"#{clean_name(agent_id[:8])}",
    )
