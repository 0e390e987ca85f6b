"""A source for an agent that keeps its logs below a home folder and links them by id.

A copy may be in any log, so even a report on one session reads them all.
"""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from pisnap.facts.history import History, LogFile, Origin, Producer
from pisnap.facts.log import Log
from pisnap.facts.paths import is_inside
from pisnap.facts.problems import unreadable
from pisnap.sources.base import Fetch, Listing, Source, log_files, problems_in
from pisnap.sources.discovery import Discovery, FoundFile
from pisnap.sources.locations import Locations


@dataclass(frozen=True, kw_only=True)
class HomeSource:
    producer: Producer
    usual_homes: Callable[[Mapping[str, str], Path], Sequence[Path]]
    log_folders: Sequence[str]  # in a home
    is_log: Callable[[str], bool]  # by a file's path
    parse: Callable[[str, int], Log]
    # Completes the links of `link_by_id`, and adds what the homes keep beside the logs.
    link: Callable[[list[LogFile], Sequence[Path], History], None]
    warning: str = ""

    def as_source(self) -> Source:
        return Source(
            self._read, self._gather, self._catalogue, self._folders, self.usual_homes, self.warning
        )

    def _read(self, path: str, size: int, interactive_tools: Collection[str]) -> Log:
        try:
            return self.parse(path, size)
        except OSError as error:
            return Log(None, [unreadable(error)])

    def _homes(self, locations: Locations) -> list[Path]:
        return list(map(Path, locations.homes.get(self.producer.name, ())))

    def _folders(self, locations: Locations) -> list[Path]:
        return [home / name for home in self._homes(locations) for name in self.log_folders]

    def _gather(
        self, locations: Locations, fetch: Fetch, history: History, named_file: Path | None = None
    ) -> dict[str, FoundFile]:
        discovery = Discovery((), self.is_log)
        for folder in self._folders(locations):
            discovery.add_tree(folder)
        if named_file and named_file.is_file():
            discovery.add_file(os.path.abspath(named_file), f"/{named_file.name}")
            discovery.add_tree(named_file.with_suffix(""))
        read = list(zip(discovery.files, fetch(discovery.files), strict=True))
        files = log_files(self.producer, read)
        link_by_id(files)
        self.link(files, self._homes(locations), history)
        for file in files:
            _settle_folders(file)
        history.files += files
        history.problems += discovery.problems + problems_in(read)
        return {found.path: found for found in discovery.files}

    def _catalogue(self, locations: Locations, named_file: Path | None, fetch: Fetch) -> "_Listed":
        everything = History()
        return _Listed(self._gather(locations, fetch, everything, named_file), everything)


class _Listed:
    def __init__(self, found: Mapping[str, FoundFile], everything: History) -> None:
        self._everything = everything
        self.listings = [_listing(found[file.path], file) for file in everything.files]

    def gather(self, chosen: Sequence[FoundFile], history: History) -> None:
        paths, files = {file.path for file in chosen}, self._everything.files
        for file in files:
            if file.path in paths:
                file.launcher = None
        own = {file.path for file in files if file.root.path in paths}
        history.files += files if own else ()
        history.problems += [one for one in self._everything.problems if one.path in own]


def _listing(found: FoundFile, file: LogFile) -> Listing:
    log, started = file.log, file.header.started or 0
    later = (folder for step, folder in log.folders.items() if log.steps.at[step] >= started)
    times = min(log.steps.at, default=started), max(log.steps.at, default=started)
    is_delegated = file.is_subagent or bool(log.launcher)
    return Listing(found, file.header, *times, is_delegated, False, True, tuple(later))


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
        notes = (note for notes in file.log.runs.values() for note in notes)
        file.children = {one.child: by_alias[one.child] for one in notes if one.child in by_alias}
    for file in files:
        set_launcher(file, by_id.get(file.log.launcher))


def set_launcher(file: LogFile, launcher: LogFile | None) -> None:
    above = launcher
    while above and above is not file:
        above = above.launcher
    if launcher and above is None:
        file.launcher = launcher


def _settle_folders(file: LogFile) -> None:
    """A subagent works for its launcher's project, even when it runs in a scratch folder."""
    if not file.launcher:
        return
    log, root = file.log, file.root.log
    moves = [(root.steps.at[step], folder) for step, folder in root.folders.items()]
    for step, own in log.folders.items():
        then = [folder for at, folder in moves if at <= log.steps.at[step]] or [file.root.folder]
        around = (one for one in (then[-1], *root.folders.values()) if is_inside(own, one))
        log.folders[step] = next(around, then[-1])
