"""An archive's files. Each is named for its content and never changes, so copying merges them.

The first file of a key holds a whole state. Each later one holds the change from an earlier one.
"""

import gzip
import hashlib
import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress, count
from operator import ne
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from pisnap.facts.problems import PLACEHOLDER, Code, Located, Problem, unreadable
from pisnap.facts.text import clean_name
from pisnap.sources.discovery import Discovery
from pisnap.store.archive import format
from pisnap.store.archive.writer import FileWriter
from pisnap.textfiles import expanded_blocks, open_regular

T = TypeVar("T")

SUFFIX = ".json.gz"
DAMAGED = "its content is damaged"

_FORMAT = "pisnap.archive/"
_NAME = re.compile(r"([a-z]+)-([0-9a-f]{16})-([0-9a-f]{16})")
# What iCloud, Nextcloud and odrive add to the name of a file that they have not fetched.
_UNFETCHED = tuple(SUFFIX + ending for ending in (".icloud", ".nextcloud", ".cloud"))
# What git-lfs and git-annex leave in one.
_POINTER = re.compile(rb"version https://git-lfs|[./]*(git/)?annex/objects/")
_OFFLINE = 0x1000 | 0x400000  # Windows' attributes of a file that OneDrive has not fetched
_DATALESS = 0x40000000  # the same flag of macOS
ORPHANED = "it builds on a file that is missing or cannot be read"
_DAMAGE = (ValueError, TypeError, KeyError, AttributeError, EOFError, RecursionError, zlib.error)


class ArchiveKey(NamedTuple):
    """Which thing a file is about, such as one log."""

    kind: str
    digest: str

    @classmethod
    def of(cls, kind: str, *identity: object) -> "ArchiveKey":
        return cls(kind, _digest(msgspec.json.encode(identity)))


class State(NamedTuple, Generic[T]):
    """The facts under a key as one run saw them."""

    depth: int  # how many earlier states it builds on
    name: str  # the digest of its file
    value: T


class StateFile(NamedTuple):
    path: str
    state: str  # the name of the state that it holds
    stamp: str = ""  # as for a log; empty if it may not be cached


def oldest_first(states: Iterable[State[T]]) -> list[State[T]]:
    """States in order of age. Files carry no time, so one that builds on more is the newer."""
    return sorted(states, key=lambda state: (state.depth, state.name))


def find_files(folder: Path, problems: list[Located]) -> dict[ArchiveKey, list[StateFile]]:
    """The files at any depth, so that archives may also lie side by side in one folder."""

    def is_own(name: str) -> bool:
        is_hidden = os.path.basename(name).startswith(".")
        return name.endswith(_UNFETCHED) or (name.endswith(SUFFIX) and not is_hidden)

    discovery, files = Discovery((".git",), is_own), defaultdict(list)
    discovery.add_tree(folder)
    for found in discovery.problems:  # git-annex leaves a link that leads nowhere
        is_link = found.path.endswith(SUFFIX) and os.path.islink(found.path)
        problems.append(refused(found.path, PLACEHOLDER) if is_link else found)
    for file in sorted(discovery.files):
        if file.path.endswith(_UNFETCHED):
            problems.append(refused(file.path, PLACEHOLDER))
        elif name := _NAME.match(os.path.basename(file.path)):
            files[ArchiveKey(name[1], name[2])].append(StateFile(file.path, name[3], file.stamp))
        else:
            problems.append(refused(file.path, "its name is not that of an archive's file"))
    return files


def latest_states(files: Sequence[StateFile], problems: list[Located]) -> list[State[Any]]:
    """The JSON of each state that no other builds on. A damaged file is named and left out."""
    documents = {file.state: (file, read) for file in files if (read := _read(file, problems))}
    following: defaultdict[str | None, list[str]] = defaultdict(list)
    for name, (_, document) in documents.items():
        following[document.extends].append(name)
    pending = [State(0, name, documents.pop(name)[1].facts) for name in following[None]]
    latest = []
    while pending:
        state, known = pending.pop(), len(pending)
        for name in following[state.name]:
            file, document = documents.pop(name)
            try:
                pending.append(State(state.depth + 1, name, changed(state.value, document.facts)))
            except _DAMAGE:
                problems.append(refused(file.path, DAMAGED))
        if len(pending) == known:
            latest.append(state)
    problems += [refused(file.path, ORPHANED) for file, _ in documents.values()]
    return oldest_first(latest)


def stated_size(file: StateFile) -> int:
    """The size that a log had by a file that holds a change to it, or 0 if that does not say."""
    document = _read(file, [])
    match document.facts if document else None:
        case {"change": {"log": {"change": {"size": {"set": int(size)}}}}}:
            return size
    return 0


def write_state(
    folder: Path,
    key: ArchiveKey,
    plain: Any,
    earlier: State[Any] | None,
    writer: FileWriter | None = None,
) -> StateFile:
    """Add the file of a state. Two runs that write the same one do no harm."""
    document = format.Document(f"{_FORMAT}{format.lowest_format(key.kind, plain)}", facts=plain)
    if earlier:
        as_read = msgspec.json.decode(msgspec.json.encode(plain))  # with lists for its tuples
        document.extends, document.facts = earlier.name, change(earlier.value, as_read)
    name = _digest(data := msgspec.json.encode(document) + b"\n")
    path = folder / key.kind / f"{key.kind}-{key.digest}-{name}{SUFFIX}"
    (writer or FileWriter()).write(path, data)
    return StateFile(str(path), name)


def copy_files(
    files: Sequence[StateFile], known: Sequence[StateFile], folder: Path
) -> list[StateFile]:
    """Copy those files of one key that are whole and whose states are not yet known."""
    names, copies = {file.state for file in known}, []
    for file in files:
        if file.state not in names and (data := _content(file, [])):
            FileWriter().write(path := folder / os.path.basename(file.path), data)
            copies.append(StateFile(str(path), file.state))
    return copies


def refused(path: str, why: str) -> Located:
    """The problem of a file that is left out. The reason may quote it, so it is cleaned."""
    return Located(path, Problem(Code.UNREADABLE_FILE, detail=clean_name(why)))


def change(old: Any, new: Any) -> dict[str, Any]:
    """The change from one JSON value to the next. It is small if lists only grew at their end."""
    if isinstance(old, dict) and isinstance(new, dict):
        differing = (key for key in new if key not in old or old[key] != new[key])
        changes = {key: change(old.get(key), new[key]) for key in differing}
        return {"change": changes, "drop": [key for key in old if key not in new]}
    if isinstance(old, list) and isinstance(new, list):
        kept = next(compress(count(), map(ne, old, new)), min(len(old), len(new)))
        return {"keep": kept, "add": new[kept:]}
    return {"set": new}


def changed(old: Any, changes: dict[str, Any]) -> Any:
    """A JSON value after a `change`."""
    match sorted(changes):
        case ["set"]:
            return changes["set"]
        case ["add", "keep"]:
            return old[: changes["keep"]] + changes["add"]
        case ["change", "drop"]:
            new = {key: changed(old.get(key), inner) for key, inner in changes["change"].items()}
            return {key: value for key, value in (old | new).items() if key not in changes["drop"]}
    raise ValueError


def _read(file: StateFile, problems: list[Located]) -> format.Document | None:
    if data := _content(file, problems):
        try:
            return msgspec.json.decode(data, type=format.Document)
        except _DAMAGE as error:
            problems.append(refused(file.path, f"{DAMAGED}: {error}"))
    return None


def _content(file: StateFile, problems: list[Located]) -> bytes | None:
    """A file's JSON, if that is of a known format and is what its name says."""
    try:
        with open_regular(file.path) as packed, gzip.GzipFile(fileobj=packed) as unpacked:
            data = b"".join(expanded_blocks(unpacked, packed))
        stated = re.match(rb'\s*\{\s*"format"\s*:\s*"pisnap\.archive/(\d{1,6})"', data)
        if stated and (number := int(stated[1])) not in format.ADDITIONS:
            why = f"this pisnap does not know its format, {_FORMAT}{number}; upgrade pisnap"
            problems.append(refused(file.path, why))
            return None
        if not stated or _digest(data) != file.state:
            raise ValueError
        return data
    except (*_DAMAGE, gzip.BadGzipFile):
        problem = refused(file.path, DAMAGED)
    except OSError as error:
        problem = Located(file.path, unreadable(error))
    problems.append(refused(file.path, PLACEHOLDER) if _is_placeholder(file.path) else problem)
    return None


def _is_placeholder(path: str) -> bool:
    """Whether a file that cannot be read stands for one that a syncing tool has not fetched."""
    try:
        status = os.stat(path)
        attributes, flags = getattr(status, "st_file_attributes", 0), getattr(status, "st_flags", 0)
        if attributes & _OFFLINE or flags & _DATALESS:
            return True
        with open_regular(path) as file:
            start = file.read(64)
    except OSError:
        return False
    return not start.strip(b"\0") or bool(_POINTER.match(start))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
