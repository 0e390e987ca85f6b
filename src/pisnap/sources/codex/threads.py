"""Threads: what a log's header and ids say of one, and its names in the index beside the logs."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from pisnap.facts.history import LogFile
from pisnap.facts.instants import END_OF_TIME, parse_instant
from pisnap.facts.log import Header
from pisnap.facts.paths import normal_path
from pisnap.facts.problems import Code, Located, Problem, unreadable
from pisnap.facts.text import clean_name
from pisnap.sources.codex.shapes import Payload
from pisnap.sources.lenient import decode_loosely, decode_record
from pisnap.textfiles import open_regular, read_lines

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


class _IndexEntry(Struct):
    id: str
    thread_name: str
    updated_at: str | None = None


def add_names(files: Sequence[LogFile], homes: Sequence[Path], problems: list[Located]) -> None:
    """Give each log the names that the user chose for its thread.

    Codex's apps also make a name from the first prompt, and record it just as they do the user's.
    Only the time tells them apart: such a name arrives before the thread's second turn.
    """
    given: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for home in homes:
        for entry in _entries(os.path.abspath(home / "session_index.jsonl"), problems):
            given[entry.id].append(
                (parse_instant(entry.updated_at) or 0, clean_name(entry.thread_name))
            )
    turns: defaultdict[str, set[int]] = defaultdict(set)
    for file in files:
        if file.header.id in given:
            turns[file.header.id].update(
                at for at in file.log.turns.start if at >= file.header.born
            )
    for file in files:
        if names := given.get(file.header.id):
            chosen = _chosen(_lineage(file), given, turns)
            file.log.side_names = [(at, name) for at, name in names if chosen[name]]


def _chosen(
    threads: set[str],
    given: Mapping[str, Sequence[tuple[int, str]]],
    turns: Mapping[str, set[int]],
) -> dict[str, bool]:
    """Whether the user chose each name. Forks inherit names, so its first use decides."""
    chosen: dict[str, bool] = {}
    uses = sorted((at, name, id) for id in threads for at, name in given.get(id, ()))
    for at, name, id in uses:
        chosen.setdefault(name, sum(start <= at for start in turns.get(id, ())) > 1)
    return chosen


def _lineage(file: LogFile) -> set[str]:
    """The ids of a thread and of those from which it was forked."""
    ids = {file.header.id}
    while (parent := file.header.parent) and parent not in ids:
        ids.add(parent)
        file = file.parent or file
    return ids


def _entries(path: str, problems: list[Located]) -> Iterator[_IndexEntry]:
    try:
        with open_regular(path) as file:
            for number, line in enumerate(read_lines(file, os.fstat(file.fileno()).st_size), 1):
                if entry := decode_record(line, _IndexEntry):
                    yield entry
                elif line.strip():
                    problems.append(Located(path, Problem(Code.UNREADABLE_LINE, number)))
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        problems.append(Located(path, unreadable(error)))
