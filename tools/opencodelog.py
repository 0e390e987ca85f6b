"""Writes invented OpenCode databases, with those of its tables and columns that pisnap reads."""

import json
import sqlite3
from itertools import count
from pathlib import Path

from tools.pilog import Json, ms

FOLDER = "/home/dev/acme-api"
START = ms("2026-11-02") + 9 * 3_600_000

_SESSION = "id text PRIMARY KEY, parent_id, directory, title, version, time_created, time_updated"
_ROW = "id text PRIMARY KEY, session_id text, time_created, time_updated"
_COUNTS = ("input", "output", "reasoning", "cache_read", "cache_write")
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE session ({_SESSION});
CREATE TABLE message ({_ROW}, data);
CREATE TABLE part ({_ROW}, message_id, data);
CREATE TABLE event (id, aggregate_id text, seq, type, data);
CREATE TABLE session_v2 ({_SESSION}, fork_session_id, cost DEFAULT 0,
    {", ".join(f"tokens_{name} DEFAULT 0" for name in _COUNTS)});
CREATE TABLE session_message ({_ROW}, type, seq, data);
CREATE TABLE credential (value);
CREATE INDEX message_session ON message (session_id, time_created, id);
CREATE INDEX part_session ON part (session_id);
CREATE INDEX part_message ON part (message_id, id);
CREATE INDEX event_order ON event (aggregate_id, seq);
CREATE INDEX event_type ON event (aggregate_id, type, seq);
CREATE INDEX session_message_order ON session_message (session_id, seq);
INSERT INTO credential VALUES ('CANARY-PRIVATE');
"""


def usage(output: int, input: int = 0, reasoning: int = 0, read: int = 0, **more: int) -> Json:
    """A request's counts, and its cost at a cent for each thousand tokens of output."""
    cache = {"read": read, "write": 0}
    tokens = {"input": input, "output": output, "reasoning": reasoning, "cache": cache}
    return {"tokens": tokens | more, "cost": output / 100_000}


def tool(name: str, start: float, end: float, **state: object) -> Json:
    """A tool's part in version 1. Here and below, times are seconds after `START`."""
    times = {"start": _at(start), "end": _at(end)}
    whole = {"status": "completed", "input": {}, "time": times} | state
    return {"type": "tool", "tool": name, "callID": f"call_{start}", "state": whole}


class Database:
    """Each statement is committed at once, and stays in the write-ahead log until `close`."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self.connection = path, sqlite3.connect(path, isolation_level=None)
        self.connection.executescript(_SCHEMA)
        self._numbers = count(1)

    def close(self) -> None:
        self.connection.close()

    def run(self, statement: str, *values: object) -> None:
        self.connection.execute(statement, values)

    def insert(self, table: str, **row: object) -> None:
        values = (json.dumps(value) if isinstance(value, dict) else value for value in row.values())
        self.run(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES (?{', ?' * (len(row) - 1)})", *values
        )

    def session(self, id: str, at: float = 0, table: str = "session", **columns: object) -> None:
        row = {"directory": FOLDER, "title": "CANARY-PRIVATE", "version": "1.19.5"} | columns
        self.insert(table, id=id, time_created=_at(at), time_updated=_at(at), **row)

    def prompt(
        self, session: str, at: float, text: str = "CANARY-PRIVATE", **fields: object
    ) -> None:
        data = {"role": "user", "time": {"created": _at(at)}}
        self._message(session, at, data, {"type": "text", "text": text} | fields)

    def answer(
        self, session: str, at: float, end: float | None, *parts: Json, **fields: object
    ) -> str:
        """A response of version 1. It is still under way if it has no end."""
        times = {"created": _at(at)} | ({"completed": _at(end)} if end else {})
        data = {"role": "assistant", "time": times, "path": {"cwd": FOLDER}, "agent": "build"}
        model = {"providerID": "anthropic", "modelID": "claude-sonnet-4-5"}
        finish = {"finish": "stop"} if end else {}
        return self._message(session, at, data | model | finish | usage(0) | fields, *parts)

    def row(self, session: str, kind: str, at: float, **fields: object) -> str:
        """A message of version 2."""
        data: Json = {"time": {"created": _at(at)}}
        if kind == "assistant":
            data["time"] |= {"streamed": _at(at + 1), "completed": _at(at + 1)}
            data |= {"model": {"providerID": "anthropic", "id": "claude-sonnet-4-5"}}
            data |= {"finish": "stop"}
        return self._add("session_message", session, at, type=kind, seq=at, data=data | fields)

    def _message(self, session: str, at: float, data: object, *parts: Json) -> str:
        id = self._add("message", session, at, data=data)
        for part in parts:
            self._add("part", session, at, message_id=id, data=part)
        return id

    def _add(self, table: str, session: str, at: float, **columns: object) -> str:
        id, times = f"id_{next(self._numbers):09}", _at(at)
        self.insert(
            table, id=id, session_id=session, time_created=times, time_updated=times, **columns
        )
        return id


def _at(seconds: float) -> int:
    return START + round(seconds * 1000)
