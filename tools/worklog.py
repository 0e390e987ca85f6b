"""Writes kankaku work logs, for the demo and the tests."""

import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tools.pilog import Json, iso, ms, to_line


def work_record(start: str | int, end: str | int, waiting_ms: int = 0, **fields: Any) -> Json:
    first, last = (ms(time) if isinstance(time, str) else time for time in (start, end))
    record = {
        "schema": 1,
        "id": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{first} {last} {fields}")),
        "role": "orchestrator",
        "pid": 4100,
        "parentPid": 900,
        "project": "/home/dev/acme-api",
        "prompt": "CANARY-PRIVATE",
        "startedAt": iso(first),
        "settledAt": iso(last),
        "wallMs": max(last - first, 0),
        "waitingMs": waiting_ms,
        "workMs": max(last - first - waiting_ms, 0),
        "runs": 1,
        "turns": 1,
        "tools": {},
        "subagents": [],
        "usage": {},
        "status": "completed",
    }
    return record | fields


def write_worklog(project: Path, records: Iterable[Json]) -> Path:
    path = project / ".kankaku" / "worklog.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(map(to_line, records)))
    return path
