"""Telling what a folder of collected logs holds, by how it is laid out."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pisnap.sources import registry
from pisnap.sources.discovery import holds_logs
from pisnap.sources.locations import Locations
from pisnap.sources.side_files import list_folder

# Enough for a copy of a user's home, with its `.pi/agent`, in a folder for each person.
_DEEPEST = 3
_IN_PROJECT = (".kankaku", ".pi-out")
_ARCHIVE, _AGENT, _PROJECT, _SESSIONS = "archive", "agent", "project", "sessions"


def with_folders(locations: Locations, folders: Sequence[Path]) -> Locations:
    """These locations, and the homes, archives, projects and sessions in some folders."""
    found: dict[str, list[Path]] = {}
    for folder in folders:
        for kind, path in list(_contents(folder, _DEEPEST)) or [(_SESSIONS, folder)]:
            found.setdefault(kind, []).append(path)
    agents = found.get(_AGENT, [])
    # Another machine's settings name folders that are not here.
    sessions = [*(agent / "sessions" for agent in agents), *found.get(_SESSIONS, ())]
    others = [name for name in registry.TITLES if name in found or name in locations.homes]
    return replace(
        locations,
        collected=[*locations.collected, *folders],
        agent_dirs=[*locations.agent_dirs, *agents],
        session_dirs=[*locations.session_dirs, *sessions],
        project_dirs=[*locations.project_dirs, *found.get(_PROJECT, ())],
        archives=[*locations.archives, *found.get(_ARCHIVE, ())],
        homes={name: [*locations.homes.get(name, ()), *found.get(name, ())] for name in others},
    )


def _contents(folder: Path, depth: int) -> Iterator[tuple[str, Path]]:
    if kinds := list(_kinds(folder)):
        yield from ((kind, folder) for kind in kinds)
        if kinds != [_PROJECT]:
            return
    inner = (
        [Path(entry.path) for entry in list_folder(folder, []) if entry.is_dir()] if depth else []
    )
    below = {one: list(_contents(one, depth - 1)) for one in inner if one.name != ".git"}
    if any(below.values()):  # what lies beside homes may be plain sessions
        for one, contents in below.items():
            if contents:
                yield from contents
            elif one.name not in _IN_PROJECT and holds_logs(one):
                yield _SESSIONS, one


def _kinds(folder: Path) -> Iterator[str]:
    if any(folder.glob("log/log-*.json.gz")) or any(folder.glob("worklog/worklog-*.json.gz")):
        yield _ARCHIVE
    if any(os.path.isdir(folder / name) for name in _IN_PROJECT):
        yield _PROJECT
    others = (name for name in registry.TITLES if name != registry.DEFAULT)
    if homes := [name for name in others if registry.source(name).is_home(folder)]:
        yield from homes
    elif os.path.isdir(folder / "sessions"):
        yield _AGENT
