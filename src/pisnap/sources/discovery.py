"""Finding the files that hold logs, each once, however the folders are linked or overlap."""

import os
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from time import time_ns
from typing import NamedTuple
from urllib.parse import quote

from pisnap.facts.problems import Located, unreadable
from pisnap.facts.text import valid_unicode
from pisnap.sources.saved_output import is_saved_output
from pisnap.windows import extended, reachable

# A finished log may have been renamed, as OpenClaw does, and then compressed.
_LOG_SUFFIX = re.compile(r"(\.jsonl)(?:\.(?:reset|deleted)\.[^/\\]+|\.gz|\.zst)?$", re.IGNORECASE)
# A subagent's subagent lies six folders deep. A bound keeps the search cheap for other files.
_DEEPEST = 10


def is_log_name(name: str) -> bool:
    """Whether a file is named like a log. macOS keeps the metadata of `x` in `._x`."""
    return bool(_LOG_SUFFIX.search(name)) and not os.path.basename(name).startswith("._")


def holds_logs(*folders: Path, is_log: Callable[[str], bool] = is_log_name) -> bool:
    """Whether any of these folders has a log, at any depth, or a link that may lead to one."""
    return any(
        any(map(is_log, files)) or any(os.path.islink(Path(folder, name)) for name in inner)
        for root in folders
        for folder, inner, files in os.walk(extended(root))
    )


def original_path(path: str) -> str:
    """The path that a log had before it was renamed or compressed, by which others name it."""
    return path if path.endswith(".jsonl") else _LOG_SUFFIX.sub(r"\1", path)


def enclosing_files(path: str) -> Iterator[str]:
    """The files that `path` could be a child of, nearest first: those of `x.jsonl` lie in `x/`."""
    for _ in range(min(path.count(os.sep) - 1, _DEEPEST)):
        path = path.rpartition(os.sep)[0]
        yield f"{path}.jsonl"


class Unit(NamedTuple):
    """What a source reads into one log: a file, or a part of one, such as a database's session."""

    path: str  # for a part, as if its file were a folder
    name: str  # relative to its root, so that it is the same wherever the logs lie
    size: int  # in bytes; for a part, an estimate above 0
    stamp: str  # changes whenever its content may have; empty if that cannot be told yet
    is_expected: bool  # False where other logs lie among the sessions
    is_archived: bool = False
    version: int = 0
    part: str = ""  # how the source finds it in its file

    @property
    def file(self) -> str:
        return os.path.dirname(self.path) if self.part else self.path

    def with_part(self, part: str, size: int, stamp: str) -> "Unit":
        """One of the units in this file."""
        leaf = quote(part, safe="")
        path, name = os.path.join(self.path, leaf), f"{self.name}/{leaf}"
        return self._replace(path=path, name=name, size=max(size, 1), stamp=stamp, part=part)

    def for_nested(self, ending: str) -> "Unit":
        """The unit of a log that was read out of this one's, as if it had a file of its own."""
        path, name = (original_path(each).removesuffix(".jsonl") for each in (self.path, self.name))
        return self._replace(path=path + ending.replace("/", os.sep), name=name + ending)


@dataclass
class Discovery:
    """Collects the files that are named like logs, each once."""

    not_sessions: Collection[str]  # the names of folders to leave aside
    is_log: Callable[[str], bool] = is_log_name
    files: list[Unit] = field(default_factory=list)
    problems: list[Located] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    _seen: set[object] = field(default_factory=set)

    def add_tree(
        self, root: str | os.PathLike[str], *, is_expected: bool = True, with_output: bool = False
    ) -> None:
        """Add every log below `root`. Links go last, so real paths win."""
        pending = deque([(os.path.abspath(root), "", False)])
        while pending:
            path, name, is_plain_file = pending.popleft()
            if is_plain_file or not os.path.isdir(reachable(path)):
                if self.is_log(name) or (with_output and is_saved_output(path)):
                    self.add_file(path, name, is_expected=is_expected)
            elif os.path.basename(name) in self.not_sessions:
                self.ignored.append(path)
            elif self._is_new(os.path.realpath(path)):
                for entry in list_folder(path, self.problems):
                    inner = os.path.join(path, entry.name)  # the entry's own may be extended
                    step = inner, f"{name}/{entry.name}", entry.is_file(follow_symlinks=False)
                    (pending.append if entry.is_symlink() else pending.appendleft)(step)

    def add_path(self, path: str | os.PathLike[str]) -> None:
        """Add every log and saved output below a folder, or a file whatever it is called."""
        if os.path.isfile(reachable(path)):
            self.add_file(os.path.abspath(path), f"/{os.path.basename(path)}")
        else:
            self.add_tree(path, with_output=True)

    def add_strays(self, folder: str | os.PathLike[str]) -> None:
        """Add the sessions that lie directly in a folder that holds other things too."""
        for entry in list_folder(os.path.abspath(folder), self.problems):
            if self.is_log(entry.name) and os.path.isfile(entry.path):
                self.add_file(entry.path, f"/{entry.name}", is_expected=False)

    def add_file(self, path: str, name: str, *, is_expected: bool = True) -> None:
        try:
            status = os.stat(reachable(path))
        except OSError as error:
            self.problems.append(Located(path, unreadable(error)))
            return
        # Some file systems have no inode numbers.
        if self._is_new((status.st_dev, status.st_ino or os.path.realpath(path))):
            stamp = _trusted_stamp(status)
            self.files.append(Unit(path, valid_unicode(name), status.st_size, stamp, is_expected))

    def _is_new(self, identity: object) -> bool:
        is_new = identity not in self._seen
        self._seen.add(identity)
        return is_new


def list_folder(folder: str | os.PathLike[str], problems: list[Located]) -> list[os.DirEntry[str]]:
    """A folder's entries in order of name. One that is not there is empty."""
    try:
        with os.scandir(reachable(folder)) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        if os.path.lexists(folder):
            problems.append(Located(os.fspath(folder), unreadable(error)))
        return []


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _trusted_stamp(status: os.stat_result) -> str:
    # The change time moves even when an editor restores the modification time. But a second
    # write within one tick of the file system's clock would move neither.
    tick_ns = 10**7 if status.st_ctime_ns % 10**7 else 2 * 10**9
    return "" if abs(time_ns() - status.st_ctime_ns) < tick_ns else stamp_of(status)
