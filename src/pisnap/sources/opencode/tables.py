"""Listing and reading the sessions in OpenCode's database.

It also holds credentials, so each query names its table and its columns. Any table may be missing:
version 2 has its own, and leaves those of version 1 in place, where that may go on writing.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from sqlite3 import Connection
from typing import Any

from msgspec import Raw

from pisnap.facts.instants import parse_instant
from pisnap.facts.problems import Code
from pisnap.sources.lenient import Shape, decode_record, strict_json
from pisnap.sources.opencode.shapes import (
    MessagePart,
    ModelRef,
    Place,
    StoredMessage,
    StoredSession,
)

_ROW_BYTES = 1500  # roughly
_TOTALS = (
    "cost, tokens_input, tokens_output, tokens_reasoning, tokens_cache_read, tokens_cache_write"
)
# Rows are added, deleted and changed in place. This notices all three without reading their data.
_CHANGES = "count(*), max(rowid), sum(time_updated % 1000000007)"
_STATES = {
    "session": "SELECT id, 1, time_created, parent_id, directory, version FROM session",
    "session_v2": f"SELECT id, 1, time_created, parent_id, directory, {_TOTALS} FROM session_v2",
    "event": "SELECT aggregate_id, count(*), max(seq) FROM event GROUP BY aggregate_id",
    **{
        table: f"SELECT session_id, {_CHANGES} FROM {table} GROUP BY session_id"
        for table in ("message", "part", "session_message", "session_part")
    },
}
_NOT_SESSIONS = ("event", "part", "session_part")  # a row in these alone makes no session
_ROWS = "id, time_created, CAST(data AS BLOB)"


class _Update(Shape):
    """An event, with the new state of a message or of a part."""

    info: Raw = Raw()
    part: MessagePart | None = None


def tables_in(database: Connection) -> set[str]:
    """The tables to read. Version 1 has a `session_message` too, which is not its record."""
    names = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    unused = () if "session_v2" in names else ("session_message", "session_part")
    return names.intersection([*_STATES, "kv"]).difference(unused)


def is_opencodes(database: Connection) -> bool:
    tables = tables_in(database)
    return "session_v2" in tables or {"message", "part"} <= tables


def list_sessions(database: Connection) -> list[tuple[str, int, str]] | None:
    """Each session's id, rough size and stamp. None if the database has no table of messages."""
    tables = tables_in(database)
    if tables.isdisjoint(("message", "session_message")):
        return None
    ids, rows, states = set(), Counter[str](), defaultdict(list)
    for table in sorted(tables & _STATES.keys()):
        for id, count, *state in database.execute(_STATES[table]):
            states[id].append((table, count, *state))
            rows[id] += count if table != "event" else 0
            if table not in _NOT_SESSIONS and id and isinstance(id, str):
                ids.add(id)
    imported = _imported_at(database, tables)
    return [(id, rows[id] * _ROW_BYTES, repr((imported, states[id]))) for id in sorted(ids)]


def read_session(database: Connection, id: str) -> StoredSession:
    session, tables = StoredSession(id), tables_in(database)
    if "message" in tables:
        query = f"SELECT {_ROWS} FROM message WHERE session_id = ? ORDER BY time_created, id"
        for message, at, data in database.execute(query, [id]):
            session.add_old(data, str(message), _instant(at))
    if "part" in tables:
        _add_parts(database, session)
    if "event" in tables:
        _add_reverted(database, session)
    if "session_v2" in tables:
        _add_version_2(database, session, tables)
    if "session" in tables:
        query = "SELECT time_created, parent_id, directory, version FROM session WHERE id = ?"
        for row in database.execute(query, [id]):
            _describe(session, *row)
    return session


def _describe(session: StoredSession, created: Any, *texts: Any) -> None:
    info = session.info
    info.time.created = _instant(created)
    info.parent_id, info.directory, info.version = (str(text or "") for text in texts)


def _add_parts(database: Connection, session: StoredSession) -> None:
    # Sorting them in the query would copy every tool's output.
    query = "SELECT message_id, id, CAST(data AS BLOB) FROM part WHERE session_id = ?"
    for owner, id, data in database.execute(query, [session.id]):
        message = session.old.get(owner)
        if message and (part := session.decode(data, MessagePart, str(id), message.at)):
            part.id = str(id)
            session.add_part(message, part)
    for message in session.old.values():
        message.content.sort(key=lambda part: part.id)


def _add_reverted(database: Connection, session: StoredSession) -> None:
    """Add the messages that a revert deleted, each in the last state that an event shows."""

    def events(kind: str) -> Iterator[_Update]:
        query = (
            "SELECT id, CAST(data AS BLOB) FROM event "
            "WHERE aggregate_id = ? AND type = ? ORDER BY seq"
        )
        rows = database.execute(query, [session.id, kind])
        return filter(None, (session.decode(data, _Update, str(id)) for id, data in rows))

    if not any(events("message.removed.1")):
        return
    gone: dict[str, bytes] = {}
    for update in events("message.updated.1"):
        known = session.decode(bytes(update.info), _Identified, "event")
        if known and known.id not in session.old:
            gone[known.id] = bytes(update.info)
    for id, data in gone.items():
        session.add_old(data, id)
    parts = (update.part for update in events("message.part.updated.1"))
    latest = {part.id: part for part in parts if part and part.message_id in gone}
    for _, part in sorted(latest.items()):
        if message := session.old.get(part.message_id):
            session.add_part(message, part)


class _Identified(Shape):
    id: str = ""


def _add_version_2(database: Connection, session: StoredSession, tables: set[str]) -> None:
    query = (
        f"SELECT fork_session_id, time_created, parent_id, directory, version, {_TOTALS} "
        "FROM session_v2 WHERE id = ?"
    )
    for fork, *row, cost, input, output, reasoning, read, write in database.execute(
        query, [session.id]
    ):
        _describe(session, *row)
        session.forked_from = str(fork) if fork else None
        session.imported_at = _imported_at(database, tables)
        if all(isinstance(n, int | float) for n in (cost, input, output, reasoning, read, write)):
            cache = {"read": read, "write": write}
            tokens = {"input": input, "output": output, "reasoning": reasoning, "cache": cache}
            total = strict_json({"cost": cost, "tokens": tokens})
            session.total = session.decode(total, MessagePart, session.id)
    rows = list(_rows_of_version_2(database, session)) if "session_message" in tables else []
    if "session_part" in tables:
        _add_content(database, session, {row.id: row for row in rows if not row.content})

    # The session's folder is its last, and each move names the one before.
    place, info = Place(session.info.directory), session.info
    for row in reversed(rows):
        if row.role == "location-switched" and row.previous and row.previous.location:
            place = Place(row.previous.location.directory)
            if row.at >= (info.time.created or 0):
                info.directory = place.cwd
        row.path = place
    # An imported row is a poorer copy of the message with its id.
    session.new = [row for row in rows if row.id not in session.old]


def _rows_of_version_2(database: Connection, session: StoredSession) -> Iterator[StoredMessage]:
    query = f"SELECT type, {_ROWS} FROM session_message WHERE session_id = ? ORDER BY seq"
    model = ModelRef()
    for kind, id, at, data in database.execute(query, [session.id]):
        if kind not in ("user", "assistant", "compaction", "model-switched", "location-switched"):
            if b'"tokens"' in (data or b"") and _has_usage(data):
                session.note(Code.UNKNOWN_USAGE, str(id), _instant(at))
        elif row := session.message(data, str(id), _instant(at)):
            model = row.model or model  # a compaction that failed names none
            row.provider_id, row.model_id, row.variant = model.provider_id, model.id, model.variant
            row.role, row.content = kind, [part for part in row.content if part.type == "tool"]
            yield row


def _has_usage(data: bytes) -> bool:
    record = decode_record(data, MessagePart)
    return bool(record and record.tokens and any(record.tokens.counts))


def _add_content(
    database: Connection, session: StoredSession, rows: dict[str, StoredMessage]
) -> None:
    query = (
        "SELECT message_id, call_id, CAST(data AS BLOB) FROM session_part "
        "WHERE session_id = ? AND type = 'tool' ORDER BY message_id, ordinal"
    )
    for owner, call, data in database.execute(query, [session.id]):
        if (row := rows.get(owner)) and (part := session.decode(data, MessagePart, row.id, row.at)):
            part.type, part.id = "tool", part.id or str(call or "")
            row.content.append(part)


def _imported_at(database: Connection, tables: set[str]) -> int:
    query = "SELECT time_updated FROM kv WHERE key = 'migration.v1-v2'"
    row = database.execute(query).fetchone() if "kv" in tables else None
    return _instant(row[0]) if row else 0


def _instant(value: object) -> int:
    return parse_instant(value) or 0
