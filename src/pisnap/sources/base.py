"""The protocol that every source follows: it lists units, reads each into a log, and links those.

Apart from `read`, each method has a default for an agent that keeps one file for each session
below a home folder. docs/architecture.md shows how to add a source.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

from pisnap.facts.history import History, LogFile, Producer, Retention
from pisnap.facts.log import Log
from pisnap.facts.paths import is_below
from pisnap.facts.problems import Located
from pisnap.sources import registry
from pisnap.sources.discovery import Discovery, Unit, holds_logs, is_log_name
from pisnap.sources.linking import link_by_id, settle_folders
from pisnap.sources.locations import Locations
from pisnap.windows import glob_below

# Gets the logs of units through the source's own `read`, the cache and the workers.
Fetch = Callable[[Sequence[Unit]], list[Log]]

Read = list[tuple[Unit, Log]]


class Source(ABC):
    """One agent's logs: where they are, how to read one, and how they relate."""

    producer: Producer
    signs: Sequence[str] = ()  # globs, of which one matches in a home and in no other agent's
    log_folders: Sequence[str] = ()  # in a home
    not_sessions: Collection[str] = ()  # the names of folders to leave aside
    warning = ""  # what `doctor` says to anyone who has its logs and no archive

    # Where its logs are.

    def usual_homes(self, environ: Mapping[str, str], home: Path) -> Sequence[Path]:
        """Where the agent keeps its files, given the environment and the user's home.

        Any but the first is read only if it is there.
        """
        return ()

    def homes(self, locations: Locations) -> list[Path]:
        return list(locations.homes.get(self.producer.name, ()))

    def folders(self, locations: Locations) -> list[Path]:
        """The folders that hold its logs."""
        return [home / name for home in self.homes(locations) for name in self.log_folders]

    def has_logs(self, locations: Locations) -> bool:
        return holds_logs(*self.folders(locations), is_log=self.is_log)

    def retention(self, home: Path) -> Retention | None:
        """How the agent deletes this home's logs, if it does."""
        return None

    # Recognising what a user names.

    def is_home(self, folder: Path) -> bool:
        return any(any(glob_below(folder, sign)) for sign in self.signs)

    def is_log(self, name: str) -> bool:
        """Whether a file is named like one that holds its logs."""
        return is_log_name(name)

    def recognises(self, path: str) -> bool:
        """Whether a file outside any home is this agent's, by a look at its start."""
        return False

    # Listing and reading.

    def find(self, search: "Search") -> None:
        """Add the files that hold its logs to a search."""
        for folder in self.folders(search.locations):
            search.add_tree(folder)
        search.add_loose()
        if search.named:
            search.add_path(search.named)
            search.add_tree(search.named.with_suffix(""))

    def units_in(self, file: Unit, problems: list[Located]) -> Iterable[Unit]:
        """The file itself or, if it holds many sessions, `file.with_part(...)` for each."""
        return [file]

    @abstractmethod
    def read(self, unit: Unit, interactive_tools: Collection[str]) -> Log:
        """The facts of one unit, which must depend on nothing else, as they are cached.

        This may run in another process. An `OSError` becomes a located problem. A log whose `size`
        is 0 is not cached.
        """

    def annotate(self, search: "Search") -> None:  # noqa: B027, as most agents keep nothing there
        """Add to the logs that were read, or to the history, what the agent keeps beside them."""

    # Linking. It goes by facts alone, as the logs may come from an archive.

    def link(self, files: list[LogFile], history: History) -> None:
        """Link logs that are in order of seniority, by `Header.parent` and `Log.launcher`."""
        link_by_id(files)
        self.link_further(files)
        for file in files:
            settle_folders(file)

    def link_further(self, files: list[LogFile]) -> None:  # noqa: B027, as ids may be enough
        """Add the links that no single log states."""

    def is_delegated(self, file: LogFile) -> bool:
        """Whether another session started it, so that it is never the current one."""
        return file.is_subagent or bool(file.log.launcher)


class Search(Discovery):
    """One source's search for its logs. What it has read so far may tell it where else to look."""

    def __init__(
        self,
        source: Source,
        locations: Locations,
        history: History,
        fetch: Fetch,
        named: Path | None,
    ) -> None:
        super().__init__(source.not_sessions, source.is_log, [], history.problems, history.ignored)
        self.locations, self.history = locations, history
        self.named = named  # the file of a report on one session, if it is this source's
        self._source, self._fetch = source, fetch
        self._loose = list(map(os.path.abspath, locations.loose))
        self._read: Read = []
        self._files_read = 0

    def run(self) -> Read:
        self._source.find(self)
        self._source.annotate(self)
        return self.read()

    def add_loose(self) -> None:
        for path in self._loose:
            self.add_path(path)

    def read(self) -> Read:
        """Each unit in the files that were added so far, with its log."""
        files, self._files_read = self.files[self._files_read :], len(self.files)
        own = filter(self._is_own, files)
        units = [unit for file in own for unit in self._units_in(file)]
        for unit, log in zip(units, self._fetch(units), strict=True):
            self._read.append((unit, log))
            self._read += [(unit.for_nested(name), inner) for name, inner in log.nested.items()]
            log.nested = {}
        return self._read

    def sessions(self) -> list[LogFile]:
        """The sessions that were read, linked by their ids alone."""
        link_by_id(files := log_files(self._source.producer, self.read()))
        return files

    def _units_in(self, file: Unit) -> list[Unit]:
        known = len(self.problems)
        units = list(self._source.units_in(file, self.problems))
        if not units and len(self.problems) == known:
            self.history.emptied.append(file.path)
        return units

    def _is_own(self, file: Unit) -> bool:
        if any(is_below(file.path, root) for root in self._loose):
            return reader_of(file.path, self.locations) == self._source.producer.name
        return True


def agent_of(path: str) -> str | None:
    """The name of the source that recognises a file."""
    return next((name for name in registry.TITLES if registry.source(name).recognises(path)), None)


def reader_of(path: str, locations: Locations) -> str:
    """The source for a file outside any home. If none knows it, the first reports its faults."""
    return agent_of(path) or locations.sources()[0]


def log_files(producer: Producer, read: Collection[tuple[Unit, Log]]) -> list[LogFile]:
    """The files that are sessions, in order of seniority and not yet linked."""
    files = [
        LogFile(
            producer,
            unit.path,
            unit.name,
            log.header,
            log,
            log.project or log.header.cwd,
            version=unit.version,
            is_archived=unit.is_archived,
        )
        for unit, log in read
        if log.header
    ]
    return sorted(files, key=lambda file: file.seniority)


def problems_in(read: Collection[tuple[Unit, Log]]) -> list[Located]:
    return [
        Located(unit.path, problem, unit.is_archived)
        for unit, log in sorted(read, key=lambda pair: pair[0].path)
        if log.header or unit.is_expected
        for problem in log.problems
    ]
