"""What pisnap needs from the folder of each agent whose logs it reads."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from pisnap.facts.history import History, LogFile, Producer
from pisnap.facts.log import Header, Log
from pisnap.facts.problems import Located
from pisnap.sources.discovery import FoundFile
from pisnap.sources.locations import Locations

# Gets the facts of files through the source's own `read`, the cache and the workers.
Fetch = Callable[[Sequence[FoundFile]], list[Log]]


class Listing(NamedTuple):
    """A session's log, as far as choosing one needs to know it."""

    file: FoundFile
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

    def gather(self, chosen: Sequence[FoundFile], history: History) -> None:
        """Add these logs, their subagents and whatever they may have copied, linked."""


class Source(NamedTuple):
    # Reads the first bytes of one file, given the names of the tools that ask the user.
    read: Callable[[str, int, Collection[str]], Log]
    # Adds all its logs to a history, linked, with whatever is kept beside them.
    gather: Callable[[Locations, Fetch, History], object]
    # Lists its sessions, and also those around a file that was named.
    catalogue: Callable[[Locations, Path | None, Fetch], Catalogue]
    # The folders in which it looks.
    folders: Callable[[Locations], Sequence[Path]]
    # Where the agent keeps its files, given the environment and the user's home.
    usual_homes: Callable[[Mapping[str, str], Path], Sequence[Path]] = lambda environ, home: ()
    # What `doctor` says to anyone who has its logs.
    warning: str = ""


def log_files(producer: Producer, read: Collection[tuple[FoundFile, Log]]) -> list[LogFile]:
    """The files that are sessions, in order of seniority and not yet linked."""
    files = [
        LogFile(producer, found.path, found.name, log.header, log, log.header.cwd)
        for found, log in read
        if log.header
    ]
    return sorted(files, key=lambda file: file.seniority)


def problems_in(read: Collection[tuple[FoundFile, Log]]) -> list[Located]:
    return [
        Located(found.path, problem)
        for found, log in sorted(read, key=lambda pair: pair[0].path)
        if log.header or found.is_expected
        for problem in log.problems
    ]
