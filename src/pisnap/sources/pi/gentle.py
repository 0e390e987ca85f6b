"""gentle-pi: the tasks that `subagent_run` starts, and the files that say whose they are."""

import os
from collections.abc import Mapping
from typing import Any

from msgspec import Raw

from pisnap.facts.history import SavedRun
from pisnap.facts.instants import elapsed_ms, parse_instant
from pisnap.facts.log import RunNote
from pisnap.facts.paths import path_ending
from pisnap.facts.problems import Code, Located
from pisnap.facts.tally import flat_tally, to_nanos
from pisnap.facts.text import clean_name
from pisnap.sources.discovery import list_folder
from pisnap.sources.lenient import Count, Shape, decode_loosely, read_record
from pisnap.sources.pi.entries import Dollars

FOLDER = "gentle-agents"
DETAILS_KEY = "gentleAgents"
RESULT_TYPE = "gentle-agents.result"

_STATUSES = {
    **dict.fromkeys(("queued", "running", "waiting"), "running"),
    **dict.fromkeys(("cancelled", "timed_out"), "interrupted"),
    "completed": "succeeded",
    "failed": "failed",
}


class _Mention(Shape):
    task_id: str = ""
    agent: str = ""
    status: str = ""


class _GentleDetails(Shape):
    gentle_agents: _Mention | None = None


class _GentleTask(Shape):
    parent_session_id: str | None = None
    session_path: str | None = None
    model: str | None = None
    started_at: Any = None
    ended_at: Any = None
    tool_calls: Count | None = None
    cost: Dollars | None = None


class _TaskFile(Shape):
    task: _GentleTask


def runs_in_result(details: Mapping[str, Raw]) -> list[RunNote]:
    return _notes(decode_loosely(details[DETAILS_KEY], _Mention))


def runs_in_message(details: Raw) -> list[RunNote]:
    return _notes((decode_loosely(details, _GentleDetails) or _GentleDetails()).gentle_agents)


def read_saved_runs(agent_dir: str | os.PathLike[str], problems: list[Located]) -> list[SavedRun]:
    runs = []
    for entry in list_folder(os.path.join(agent_dir, FOLDER, "tasks"), problems):
        if not entry.name.endswith(".json"):
            continue
        if saved := read_record(entry.path, _TaskFile, Code.INVALID_RUN, problems):
            task = saved.task
            started, ended = parse_instant(task.started_at), parse_instant(task.ended_at)
            note = RunNote(
                run=_run_key(entry.name.removesuffix(".json")),
                model=clean_name(task.model or ""),
                child=path_ending(task.session_path or ""),
                reported=flat_tally(0, 0, 0, 0, to_nanos(task.cost)) if task.cost else None,
                started=started,
                duration_ms=elapsed_ms(started, ended),
                tool_calls=task.tool_calls,
            )
            runs.append(SavedRun(clean_name(task.parent_session_id or ""), note))
    return runs


def _notes(mention: _Mention | None) -> list[RunNote]:
    if mention is None or not mention.task_id:
        return []
    status = _STATUSES.get(mention.status, "unknown")
    return [RunNote(_run_key(mention.task_id), agent=clean_name(mention.agent), status=status)]


def _run_key(task_id: str) -> str:
    return f"gentle:{task_id}"
