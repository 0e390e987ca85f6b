"""Threads: what a log's header and ids say of one."""

import os
import re
from typing import NamedTuple

from msgspec import Struct

from pisnap.facts.instants import END_OF_TIME, parse_instant
from pisnap.facts.log import Header
from pisnap.facts.paths import normal_path
from pisnap.facts.text import clean_name
from pisnap.sources.codex.shapes import Payload
from pisnap.sources.lenient import decode_loosely

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_UUID_7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")


class _Spawn(Struct):
    parent_thread_id: str | None = None
    agent_role: str | None = None


class _Delegation(Struct):
    thread_spawn: _Spawn | None = None
    other: str | None = None


class _StartedBy(Struct):
    subagent: _Delegation | str | None = None


class ThreadRole(NamedTuple):
    agent: str = ""  # empty unless it is a subagent's
    launcher: str = ""


def header_of(meta: Payload, at: int) -> Header:
    return Header(
        id=clean_name(meta.id),
        cwd=normal_path(meta.cwd or ""),
        started=parse_instant(meta.timestamp) or at or None,
        born=0,
        parent=clean_name(meta.forked_from_id or "") or None,
        version=0,
    )


def role_of(meta: Payload) -> ThreadRole:
    """A subagent's role and launcher. Its nickname and path come from its task, so are private."""
    source = decode_loosely(meta.source, _StartedBy)
    if source is None or (subagent := source.subagent) is None:
        return ThreadRole()
    if isinstance(subagent, str):
        subagent = _Delegation(other=subagent)
    spawn = subagent.thread_spawn or _Spawn()
    agent = clean_name(subagent.other or spawn.agent_role or "") or "subagent"
    return ThreadRole(agent, clean_name(meta.parent_thread_id or spawn.parent_thread_id or ""))


def ids_in_name(path: str) -> list[str]:
    """The ids in a file's name: its thread's and, after a revert, also one of its own."""
    return _UUID.findall(os.path.basename(path))


def time_in(id: str | None) -> int:
    """When a UUIDv7 was made; 0 for any other id, such as those that a migration invents."""
    found = _UUID_7.fullmatch(id or "")
    at = int(found[1] + found[2], 16) if found else 0
    return at if at < END_OF_TIME else 0
