"""Linking the logs of one source to each other: forks to parents, and subagents to launchers."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from pisnap.facts.history import LogFile, Origin
from pisnap.facts.paths import is_inside
from pisnap.sources.discovery import enclosing_files, original_path


def link_by_id(files: Sequence[LogFile]) -> None:
    """Link forks to their parents and subagents to their launchers, in order of seniority."""
    by_id = {file.header.id: file for file in reversed(files)}
    by_alias = {file.log.alias: file for file in reversed(files) if file.log.alias}
    for file in files:
        file.is_subagent = bool(file.log.agent)
        # All logs with one id are one session, wherever each was begun.
        file.folder = by_id[file.header.id].header.cwd
        file.header = replace(file.header, cwd=file.folder)
        if parent := file.header.parent:
            file.origin = Origin(parent)
            file.parent = by_id.get(parent) if parent != file.header.id else None
        named = (note.child for _, note in file.log.run_notes())
        file.children = {alias: by_alias[alias] for alias in named if alias in by_alias}
    for file in files:
        set_launcher(file, by_id.get(file.log.launcher))


def set_launcher(file: LogFile, launcher: LogFile | None) -> None:
    """Make a log a subagent of another, unless that would close a circle."""
    above = launcher
    while above and above is not file:
        above = above.launcher
    if launcher and above is None:
        file.launcher = launcher


def settle_folders(file: LogFile) -> None:
    """Put a subagent's steps into its launcher's project, even if it ran in a scratch folder."""
    if not file.launcher:
        return
    log, root = file.log, file.root.log
    moves = [(root.steps.at[step], folder) for step, folder in root.folders.items()]
    for step, own in log.folders.items():
        then = [folder for at, folder in moves if at <= log.steps.at[step]] or [file.root.folder]
        around = (place for place in (then[-1], *root.folders.values()) if is_inside(own, place))
        log.folders[step] = next(around, then[-1])


class Enclosures:
    """Finds the log in whose folder another lies: those of `x.jsonl` lie in `x/`."""

    def __init__(self, files: Sequence[LogFile]) -> None:
        self._by_path = {original_path(file.path): file for file in reversed(files)}
        self._by_name = {original_path(file.name): file for file in reversed(files)}
        self._archived = {
            original_path(file.name): file for file in reversed(files) if file.is_archived
        }

    def above(self, file: LogFile) -> LogFile | None:
        """The nearest log around a file. An archived log has lost its path, and goes by name."""
        by_name = self._by_name if file.is_archived else self._archived
        found = [self._by_path.get(path) for path in enclosing_files(file.path)]
        names = enclosing_files(file.name.replace("/", os.sep)) if by_name else ()
        for depth, name in enumerate(names):
            found[depth] = found[depth] or by_name.get(name.replace(os.sep, "/"))
        return next(filter(None, found), None)
