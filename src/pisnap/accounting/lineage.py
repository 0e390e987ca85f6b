"""How files relate: which are subagents of which, which are forks, and which form a session."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from pisnap.accounting.history import LogFile, Session
from pisnap.records.digest import AgentTask, Digest
from pisnap.records.paths import path_ending

T = TypeVar("T")

# Pi's own file names hold a time and an id, so they identify a file in any folder.
_UNIQUE_NAME = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z_.+")
_CHILD_TITLE = re.compile(r"subagent-(.+?)-[0-9a-f]{8}[0-9a-f-]*-\d+")


class PathIndex(Generic[T]):
    """Finds a file by the path it had on the machine that wrote the logs."""

    def __init__(self, files: Iterable[tuple[str, T]]) -> None:
        self._by_ending: dict[str, T] = {}
        for path, file in files:
            ending = path_ending(path).split("/")
            for length in (3, 2, 1):
                self._by_ending.setdefault("/".join(ending[-length:]), file)

    def child(self, path: str) -> T | None:
        name = path_ending(path, 1)
        if name == "session.jsonl":
            return self._find(path, (3,))
        return self._find(path, (3, 2, 1) if _UNIQUE_NAME.fullmatch(name) else (3, 2))

    def parent(self, path: str | None) -> T | None:
        """Looser than `child`: a wrong guess here moves no money."""
        if not path:
            return None
        return self._find(path, (3,) if path_ending(path, 1) == "session.jsonl" else (3, 2, 1))

    def _find(self, path: str, lengths: tuple[int, ...]) -> T | None:
        endings = (path_ending(path, length) for length in lengths)
        return next((self._by_ending[end] for end in endings if end in self._by_ending), None)


def link_files(
    files: Sequence[LogFile],
    index: PathIndex[LogFile],
    tasks: Iterable[AgentTask],
    standalone: Collection[str] = (),
) -> None:
    """Set each file's `origin` and `launcher`. Paths in `standalone` get no launcher."""
    by_path = {file.path: file for file in files}
    listed_by: dict[LogFile | None, LogFile] = {}
    for file in files:
        for child in listed_children(file):
            listed_by.setdefault(index.child(child), file)
    by_id = {file.header.id: file for file in reversed(files)}
    for task in tasks:
        if task.note.child and task.parent_session in by_id:
            listed_by.setdefault(index.child(task.note.child), by_id[task.parent_session])

    for file in files:
        origin = index.parent(file.header.parent)
        file.origin = None if origin is file else origin
        launcher = (
            next((by_path[path] for path in enclosing_files(file.path) if path in by_path), None)
            or (file.origin if file.origin and agent_name(file.digest) else None)
            or listed_by.get(file)
        )
        if launcher and file.path not in standalone and root_of(launcher) is not file:
            file.launcher = launcher


def group_sessions(files: Sequence[LogFile]) -> list[Session]:
    """A subagent works for its launcher's project, even when it runs in a scratch worktree."""
    sessions: dict[tuple[str, str], Session] = {}
    for file in files:
        header = root_of(file).header
        key = header.id, header.cwd
        session = sessions.get(key) or sessions.setdefault(key, Session(*key))
        (session.subagents if file.launcher else session.files).append(file)
    return list(sessions.values())


def root_of(file: LogFile) -> LogFile:
    while file.launcher:
        file = file.launcher
    return file


def listed_children(file: LogFile) -> list[str]:
    slots = (slot for part in file.owned for slot in part.slots)
    return [note.child for slot in slots for note in slot.runs if note.child]


def enclosing_files(path: str) -> Iterator[str]:
    """pi-subagents keeps the children of `x.jsonl` below `x/`. Nearest first."""
    # A child lies three folders deep; a bound keeps this cheap for every other file.
    for _ in range(4):
        path = path.rpartition(os.sep)[0]
        yield f"{path}.jsonl"


def agent_name(digest: Digest) -> str:
    """The agent that a pi-subagents child names in its first own title; "" for other files."""
    born = (digest.header and digest.header.started) or 0
    title = _CHILD_TITLE.fullmatch(next((name for at, name in digest.names if at >= born), ""))
    return title[1] if title else ""
