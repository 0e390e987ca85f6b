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
from pisnap.facts.problems import Located, unreadable
from pisnap.sources.base import Fetch, Read, Source, log_files
from pisnap.sources.discovery import Discovery
from pisnap.sources.locations import Locations


@dataclass(frozen=True, kw_only=True)
class HomeSource:
    producer: Producer
    usual_homes: Callable[[Mapping[str, str], Path], Sequence[Path]]
    signs: Sequence[str]  # globs, of which one matches in a home and in no other agent's
    log_folders: Sequence[str]  # in a home
    is_log: Callable[[str], bool]  # by a file's path
    parse: Callable[[str, int], Log]
    # Adds to the logs' facts what the homes keep beside them.
    annotate: Callable[[list[LogFile], Sequence[Path], list[Located]], None]
    # Completes the links of `link_by_id`.
    link: Callable[[list[LogFile]], None]
    warning: str = ""

    def as_source(self) -> Source:
        return Source(
            self.producer,
            read=self._read,
            collect=self._collect,
            link=self._link,
            catalogue=None,
            folders=self._folders,
            usual_homes=self.usual_homes,
            is_home=self._is_home,
            warning=self.warning,
        )

    def _read(self, path: str, size: int, interactive_tools: Collection[str]) -> Log:
        try:
            return self.parse(path, size)
        except OSError as error:
            return Log(None, [unreadable(error)])

    def _is_home(self, folder: Path) -> bool:
        return any(any(folder.glob(sign)) for sign in self.signs)

    def _homes(self, locations: Locations) -> list[Path]:
        return list(map(Path, locations.homes.get(self.producer.name, ())))

    def _folders(self, locations: Locations) -> list[Path]:
        return [home / name for home in self._homes(locations) for name in self.log_folders]

    def _collect(
        self, locations: Locations, fetch: Fetch, history: History, named: Path | None
    ) -> Read:
        discovery = Discovery((), self.is_log)
        for folder in self._folders(locations):
            discovery.add_tree(folder)
        if named and named.is_file():
            discovery.add_file(os.path.abspath(named), f"/{named.name}")
            discovery.add_tree(named.with_suffix(""))
        read = list(zip(discovery.files, fetch(discovery.files), strict=True))
        history.problems += discovery.problems
        files = log_files(self.producer, read)
        link_by_id(files)
        self.annotate(files, self._homes(locations), history.problems)
        return read

    def _link(self, files: list[LogFile], history: History) -> None:
        link_by_id(files)
        self.link(files)
        for file in files:
            _settle_folders(file)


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
