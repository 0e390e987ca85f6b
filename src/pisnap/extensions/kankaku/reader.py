"""kankaku's work logs, read by the rules of its version 0.5, which also serve 0.1."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Raw

from pisnap.facts.extensions import Delegation, Linked, Remnant, Worklog, WorkRecord
from pisnap.facts.history import History
from pisnap.facts.instants import DAY_MS, parse_instant
from pisnap.facts.paths import normal_path, path_ending
from pisnap.facts.problems import Code, Located, Problem, unreadable
from pisnap.facts.tally import to_nanos
from pisnap.facts.text import clean_name
from pisnap.sources.lenient import Shape, decode_record, fault_in
from pisnap.sources.locations import Locations, distinct
from pisnap.textfiles import numbered_lines

FILE_NAME = "worklog.jsonl"
# The tools whose time is waiting, unless KANKAKU_INTERACTIVE_TOOLS names others.
INTERACTIVE_TOOLS = ("ask_user_choice", "ask_user_question")

# A longer record comes from a wrong clock, and would fill a report with days.
_LONGEST_MS = 366 * DAY_MS
_BUCKETS = ("input", "output", "cacheRead", "cacheWrite")
_Duration = Annotated[float, Meta(ge=0, le=1e15)]


class _Reference(Shape):
    pid: float
    started_at: str


class _Line(Shape):
    """A line of a work log. With a field missing or mistyped, it is no record."""

    schema: float
    id: str
    role: Literal["orchestrator", "subagent"]
    pid: float
    parent_pid: float
    project: str
    prompt: Raw  # private, so never decoded
    started_at: str
    settled_at: str
    wall_ms: _Duration
    waiting_ms: _Duration
    work_ms: _Duration
    runs: float
    turns: float
    tools: dict[str, Raw]
    subagents: list[Any]
    usage: dict[str, Any]
    status: Literal["completed", "aborted", "interrupted"]
    session_id: str | None = None
    session_file: Any = None
    client: str | None = None
    client_name: str | None = None
    machine: str | None = None
    profile: str | None = None
    role_confidence: str | None = None
    orchestrator_ref: _Reference | None = None
    project_id: Any = None
    project_name: Any = None
    hub_task_id: Any = None
    hub_task_title: Any = None
    segments: Any = None


def add_worklogs(history: History, locations: Locations) -> None:
    """Read the work logs that were named, or else those in the sessions' projects."""
    if locations.worklogs:  # named ones stand in for those that would be discovered
        locations = replace(locations, discover=False)
    measurable = (file for file in history.files if file.producer.has_work_records)
    cwds = (cwd for file in measurable for cwd in (file.header.cwd, *file.work_folders))
    names = dict.fromkeys((locations.kankaku_dir, ".kankaku"))
    folders = locations.project_folders(cwds)
    candidates = [folder / name / FILE_NAME for folder in folders for name in names]
    if locations.discover and os.path.isabs(locations.kankaku_dir):
        candidates.append(Path(locations.kankaku_dir, FILE_NAME))
    paths = distinct([*locations.worklogs, *filter(os.path.lexists, candidates)])
    history.worklogs = [_read_worklog(path, history.problems) for path in paths]


def _read_worklog(path: str, problems: list[Located]) -> Worklog:
    worklog = Worklog(path, [], [])
    try:
        for number, line in numbered_lines(path):
            if record := _record(line):
                worklog.records.append(record)
            elif line.strip():
                problems.append(Located(path, _salvage(line, number, worklog)))
    except OSError as error:
        problems.append(Located(path, unreadable(error)))
    return worklog


def _salvage(line: bytes, number: int, worklog: Worklog) -> Problem:
    """Keep what an invalid line still tells of its time and place, and describe its fault."""

    def field(name: bytes) -> str:
        found = re.search(rb'"%s"\s*:\s*("(?:[^"\\]|\\.){1,1000}")' % name, line)
        return (decode_record(found[1], str) if found else None) or ""

    at, project = parse_instant(field(b"startedAt")), normal_path(field(b"project"))
    if at:
        worklog.remnants.append(Remnant(at, project, clean_name(field(b"sessionId")) or None))
    detail = fault_in(line, _Line)
    return Problem(Code.INVALID_WORK_RECORD, number, at, detail=detail, project=project)


def _record(data: bytes) -> WorkRecord | None:
    line = decode_record(data, _Line)
    if line is None or memoryview(line.prompt)[0] != ord('"'):
        return None
    start, end = parse_instant(line.started_at), parse_instant(line.settled_at)
    if start is None or end is None or end - start > _LONGEST_MS:
        return None
    top = line.orchestrator_ref
    top_started = parse_instant(top.started_at) if top else None
    return WorkRecord(
        id=clean_name(line.id),
        is_child=line.role == "subagent",
        is_uncertain=line.role == "orchestrator" and line.role_confidence == "uncertain",
        pid=line.pid,
        parent_pid=line.parent_pid,
        machine=line.machine,
        profile=line.profile,
        top_process=(top.pid, top_started) if top and top_started else None,
        project=normal_path(line.project),
        session=clean_name(line.session_id) if line.session_id else None,
        log_name=path_ending(line.session_file, 1) if isinstance(line.session_file, str) else "",
        labels=tuple(clean_name(label) for label in (line.client, line.client_name) if label),
        start=start,
        end=end,
        wall_ms=round(line.wall_ms),
        waiting_ms=round(line.waiting_ms),
        status=line.status,
        tokens=sum(round(_number(line.usage, bucket, 1e12)) for bucket in _BUCKETS),
        cost=_cost(line.usage),
        delegations=[_delegation(span) for span in line.subagents if isinstance(span, dict)],
        hub_project=_linked(line.project_id, line.project_name),
        hub_task=_linked(line.hub_task_id, line.hub_task_title),
        segments=_segments(line.segments),
    )


def _linked(id: object, name: object) -> Linked | None:
    texts = [clean_name(value) if isinstance(value, str) else "" for value in (id, name)]
    return Linked(*texts) if any(texts) else None


def _segments(segments: object) -> dict[str, int]:
    tags = segments if isinstance(segments, dict) else {}
    return {clean_name(tag): ms for tag in tags if (ms := round(_number(tags, tag, _LONGEST_MS)))}


def _delegation(span: dict[str, Any]) -> Delegation:
    profile = span.get("profile")
    return Delegation(
        profile if isinstance(profile, str) else None, _cost(span.get("forwardedUsage"))
    )


def _cost(usage: object) -> int:
    return to_nanos(_number(usage, "cost", 1e6))


def _number(usage: object, key: str, most: float) -> float:
    value = usage.get(key) if isinstance(usage, dict) else None
    return value if isinstance(value, int | float) and 0 <= value <= most else 0
