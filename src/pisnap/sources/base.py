"""What pisnap needs from the folder of each agent whose logs it reads."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from pisnap.facts.history import History, LogFile, Producer
from pisnap.facts.log import Header, Log
from pisnap.facts.problems import Located
from pisnap.sources.discovery import Unit, enclosing_files, original_path
from pisnap.sources.locations import Locations

# Gets the facts of files through the source's own `read`, the cache and the workers.
Fetch = Callable[[Sequence[Unit]], list[Log]]

Read = list[tuple[Unit, Log]]


class Listing(NamedTuple):
    """A session's log, as far as choosing one needs to know it."""

    file: Unit
    header: Header
    first: int
    last: int
    is_delegated: bool  # another session started it, so it is never the current one
    is_relay: bool = False  # it repeats what the session's own log, if there is one, holds
    is_part: bool = False  # the session goes on in any other log that has its id
    later_folders: tuple[str, ...] = ()  # where the session was resumed


class Catalogue(Protocol):
    """The sessions from which one can be chosen."""

    listings: list[Listing]

    def gather(self, chosen: Sequence[Unit], history: History) -> None:
        """Add these logs, their subagents and whatever they may have copied, linked."""


class Source(NamedTuple):
    producer: Producer
    # Reads the first bytes of one file, given the names of the tools that ask the user.
    read: Callable[[str, int, Collection[str]], Log]
    # Finds and reads all its logs, and adds to a history whatever is kept beside them.
    collect: Callable[[Locations, Fetch, History, Path | None], Read]
    # Links logs by their facts alone, as they may come from an archive.
    link: Callable[[list[LogFile], History], None]
    # Lists its sessions, and also those around a file that was named. Without this, all its logs
    # are read to choose one.
    catalogue: Callable[[Locations, Path | None, Fetch], Catalogue] | None
    # The folders in which it looks.
    folders: Callable[[Locations], Sequence[Path]]
    # Where the agent keeps its files, given the environment and the user's home.
    usual_homes: Callable[[Mapping[str, str], Path], Sequence[Path]] = lambda environ, home: ()
    # Whether a folder is laid out like one of those.
    is_home: Callable[[Path], bool] = lambda folder: False
    # What `doctor` says to anyone who has its logs.
    warning: str = ""


def log_files(producer: Producer, read: Collection[tuple[Unit, Log]]) -> list[LogFile]:
    """The files that are sessions, in order of seniority and not yet linked."""
    files = [
        LogFile(
            producer,
            found.path,
            found.name,
            log.header,
            log,
            log.payer or log.header.cwd,
            version=found.version,
            is_archived=found.is_archived,
        )
        for found, log in read
        if log.header
    ]
    return sorted(files, key=lambda file: file.seniority)


def problems_in(read: Collection[tuple[Unit, Log]]) -> list[Located]:
    return [
        Located(found.path, problem, found.is_archived)
        for found, log in sorted(read, key=lambda pair: pair[0].path)
        if log.header or found.is_expected
        for problem in log.problems
    ]


class Enclosures:
    """Finds the log in whose folder another lies: those of `x.jsonl` lie in `x/`."""

    def __init__(self, files: Sequence[LogFile]) -> None:
        self._by_path = {original_path(file.path): file for file in reversed(files)}
        self._by_name = {original_path(file.name): file for file in reversed(files)}
        self._archived = {
            original_path(file.name): file for file in reversed(files) if file.is_archived
        }

    def above(self, file: LogFile) -> LogFile | None:
        """The nearest. A log in an archive is under another root, so its name must do."""
        by_name = self._by_name if file.is_archived else self._archived
        found = [self._by_path.get(path) for path in enclosing_files(file.path)]
        names = enclosing_files(file.name.replace("/", os.sep)) if by_name else ()
        for depth, name in enumerate(names):
            found[depth] = found[depth] or by_name.get(name.replace(os.sep, "/"))
        return next(filter(None, found), None)
