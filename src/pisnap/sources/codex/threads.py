"""What the first line of a log says of its thread, and what an id says of its time."""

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


class _Subagent(Struct):
    thread_spawn: _Spawn | None = None
    other: str | None = None


class _Source(Struct):
    subagent: _Subagent | str | None = None


class Role(NamedTuple):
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


def role_of(meta: Payload) -> Role:
    """A subagent's nickname and path are made from its task, so only its role names it."""
    source = decode_loosely(meta.source, _Source)
    if source is None or (subagent := source.subagent) is None:
        return Role()
    if isinstance(subagent, str):
        subagent = _Subagent(other=subagent)
    spawn = subagent.thread_spawn or _Spawn()
    agent = clean_name(subagent.other or spawn.agent_role or "") or "subagent"
    return Role(agent, clean_name(meta.parent_thread_id or spawn.parent_thread_id or ""))


def ids_in_name(path: str) -> list[str]:
    """A file's name has its thread's id, and after a revert also one of its own."""
    return _UUID.findall(os.path.basename(path))


def time_in(id: str | None) -> int:
    """When a UUIDv7 was made; 0 for any other id, such as those that a migration invents."""
    found = _UUID_7.fullmatch(id or "")
    at = int(found[1] + found[2], 16) if found else 0
    return at if at < END_OF_TIME else 0
