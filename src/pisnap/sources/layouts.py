"""Telling what a named folder or file holds: homes, archives, projects or loose logs."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pisnap.sources import registry
from pisnap.sources.base import agent_of
from pisnap.sources.discovery import Discovery, holds_logs, list_folder
from pisnap.sources.locations import Locations
from pisnap.sources.saved_output import is_saved_output

# Enough for a copy of a user's home, with its `.pi/agent`, in a folder for each person.
_DEEPEST = 3
_IN_PROJECT = (".kankaku", ".pi-out")
# What a path can be, besides the home of a source, which goes by the source's name.
_ARCHIVE, _PROJECT, _SESSIONS = "an archive", "a project", "sessions"


def with_folders(locations: Locations, paths: Sequence[Path]) -> Locations:
    """These locations, and the homes, archives, projects and logs in some folders or files."""
    found: defaultdict[str, list[Path]] = defaultdict(list)
    for named in paths:
        for kind, path in list(_contents(named, _DEEPEST)) or [(_SESSIONS, named)]:
            found[kind].append(path)
    agents = found.pop(registry.PI, [])
    # Another machine's settings name folders that are not here.
    sessions, loose = [agent / "sessions" for agent in agents], []
    wanted = {*found, *locations.homes}
    for path in found[_SESSIONS]:
        writers = _agents_in(path) or {registry.PI}
        others = writers - {registry.PI}
        wanted |= others
        if registry.PI in writers:
            sessions.append(path)
        if others or os.path.isfile(path):
            loose.append(path)
    names = [name for name in registry.TITLES if name in wanted]
    return replace(
        locations,
        collected=[*locations.collected, *paths],
        agent_dirs=[*locations.agent_dirs, *agents],
        session_dirs=[*locations.session_dirs, *sessions],
        loose=[*locations.loose, *loose],
        project_dirs=[*locations.project_dirs, *found[_PROJECT]],
        archives=[*locations.archives, *found[_ARCHIVE]],
        homes={name: [*locations.homes.get(name, ()), *found[name]] for name in names},
    )


def holds_anything(path: Path) -> bool:
    """Whether a folder or file has a home, an archive, a project's records or any agent's log."""
    return any(_contents(path, _DEEPEST)) or bool(_agents_in(path)) or holds_logs(path)


def _contents(folder: Path, depth: int) -> Iterator[tuple[str, Path]]:
    if kinds := list(_kinds(folder)):
        yield from ((kind, folder) for kind in kinds)
        if kinds != [_PROJECT]:
            return
    inner = (
        [Path(entry.path) for entry in list_folder(folder, []) if entry.is_dir()] if depth else []
    )
    below = {path: list(_contents(path, depth - 1)) for path in inner if path.name != ".git"}
    if any(below.values()):  # what lies beside homes may be plain sessions
        for path, contents in below.items():
            if contents:
                yield from contents
            elif path.name not in _IN_PROJECT and (holds_logs(path) or _agents_in(path)):
                yield _SESSIONS, path
        files = (entry.path for entry in list_folder(folder, []) if entry.is_file())
        likely = (file for file in files if _is_log(file) or is_saved_output(file))
        yield from ((_SESSIONS, Path(file)) for file in likely if agent_of(file))


def _kinds(folder: Path) -> Iterator[str]:
    if any(folder.glob("log/log-*.json.gz")) or any(folder.glob("worklog/worklog-*.json.gz")):
        yield _ARCHIVE
    if any(os.path.isdir(folder / name) for name in _IN_PROJECT):
        yield _PROJECT
    homes = [name for name in registry.TITLES if registry.source(name).is_home(folder)]
    # Pi's only sign is a folder called `sessions`, which other agents and CI jobs have too.
    if others := [name for name in homes if name != registry.PI]:
        yield from others
    elif homes:
        first = min(folder.glob("sessions/*.jsonl"), default=None)
        is_pis = first is None or agent_of(str(first)) in (None, registry.PI)
        yield registry.PI if is_pis else _SESSIONS


def _is_log(name: str) -> bool:
    return any(registry.source(source).is_log(name) for source in registry.TITLES)


def _agents_in(path: Path) -> set[str]:
    """The sources that recognise a file, or any file below a folder."""
    discovery = Discovery((".git",), _is_log)
    discovery.add_path(path)
    return {agent for file in discovery.files if (agent := agent_of(file.path))}
