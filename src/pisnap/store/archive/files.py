"""An archive's files. Each is named for its content and never changes, so copying merges them.

A subject, such as one log, has a file for each state in which it was seen. All but the first hold
only the change from an earlier one.
"""

import gzip
import hashlib
import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from pisnap.atomic import write_whole
from pisnap.errors import FileError, reason
from pisnap.facts.problems import Code, Located, Problem, unreadable
from pisnap.sources.discovery import Discovery, Unit
from pisnap.store.archive.changes import apply, change
from pisnap.textfiles import open_regular

FORMAT = "pisnap.archive/1"
SUFFIX = ".json.gz"

_NAME = re.compile(r"([a-z]+)-([0-9a-f]{16})-([0-9a-f]{16})")
_LARGEST = 2**30
_DAMAGE = (ValueError, TypeError, KeyError, AttributeError, EOFError, RecursionError, zlib.error)


class Subject(NamedTuple):
    kind: str
    key: str

    @classmethod
    def of(cls, kind: str, *identity: object) -> "Subject":
        return cls(kind, _digest(msgspec.json.encode(identity)))


class State(NamedTuple):
    name: str  # the digest of its file
    depth: int  # how many states it builds on
    plain: Any


class _Document(msgspec.Struct, omit_defaults=True):
    format: str
    extends: str | None = None
    facts: Any = None  # or, if it extends a state, the change from that


def find_files(folder: Path, problems: list[Located]) -> dict[Subject, list[Unit]]:
    """The files at any depth, so that archives may also lie side by side in one folder."""

    def is_own(name: str) -> bool:
        return name.endswith(SUFFIX) and not os.path.basename(name).startswith(".")

    discovery, subjects = Discovery((".git",), is_own), defaultdict(list)
    discovery.add_tree(folder)
    problems += discovery.problems
    for file in sorted(discovery.files):
        if name := _NAME.match(os.path.basename(file.path)):
            subjects[Subject(name[1], name[2])].append(file)
        else:
            problems.append(damaged(file.path, "its name is not that of an archive's file"))
    return subjects


def latest_states(files: Sequence[Unit], problems: list[Located]) -> list[State]:
    """The states of one subject that no other builds on. A damaged one is named and left out."""
    documents = {_state_name(file): (file, one) for file in files if (one := _read(file, problems))}
    following: defaultdict[str | None, list[str]] = defaultdict(list)
    for name, (_, document) in documents.items():
        following[document.extends].append(name)
    pending = [State(name, 0, documents.pop(name)[1].facts) for name in following[None]]
    latest = []
    while pending:
        state, known = pending.pop(), len(pending)
        for name in following[state.name]:
            file, document = documents.pop(name)
            try:
                pending.append(State(name, state.depth + 1, apply(state.plain, document.facts)))
            except _DAMAGE:
                problems.append(damaged(file.path, "its content is damaged"))
        if len(pending) == known:
            latest.append(state)
    missing = "it builds on a file that is missing or damaged"
    problems += [damaged(file.path, missing) for file, _ in documents.values()]
    return sorted(latest, key=lambda state: (state.depth, state.name))


def write_state(folder: Path, subject: Subject, plain: Any, earlier: State | None) -> str:
    """Add a state, and return its name. Two runs that write the same one do no harm."""
    facts = change(earlier.plain, plain) if earlier else plain
    data = msgspec.json.encode(_Document(FORMAT, earlier.name if earlier else None, facts)) + b"\n"
    name = _digest(data)
    _write(folder / subject.kind / f"{subject.kind}-{subject.key}-{name}{SUFFIX}", data)
    return name


def copy_files(files: Sequence[Unit], known: Sequence[Unit], folder: Path) -> list[Unit]:
    """Copy those files of one subject that are whole and whose states are not yet known."""
    names, copies = set(map(_state_name, known)), []
    for file in files:
        if _state_name(file) not in names and (data := _content(file, [])):
            _write(path := folder / os.path.basename(file.path), data)
            copies.append(file._replace(path=str(path)))
    return copies


def damaged(path: str, detail: str) -> Located:
    return Located(path, Problem(Code.UNREADABLE_FILE, detail=detail))


def _write(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"cannot write {path.parent}: {reason(error)}") from None
    write_whole(path, [gzip.compress(data, compresslevel=6, mtime=0)])


def _read(file: Unit, problems: list[Located]) -> _Document | None:
    if data := _content(file, problems):
        try:
            return msgspec.json.decode(data, type=_Document)
        except _DAMAGE:
            problems.append(damaged(file.path, "its content is damaged"))
    return None


def _content(file: Unit, problems: list[Located]) -> bytes | None:
    """A file's JSON, if that is of this format and is what its name says."""
    try:
        with open_regular(file.path) as packed, gzip.GzipFile(fileobj=packed) as unpacked:
            data = b"".join(_blocks(unpacked))
        stated = re.match(rb'\s*\{\s*"format"\s*:\s*"(pisnap\.archive/\d{1,6})"', data)
        if stated and stated[1].decode() != FORMAT:
            detail = f"its format {stated[1].decode()} is newer than {FORMAT}; upgrade pisnap"
            problems.append(damaged(file.path, detail))
            return None
        if not stated or _digest(data) != _state_name(file):
            raise ValueError
        return data
    except (*_DAMAGE, gzip.BadGzipFile):
        problems.append(damaged(file.path, "its content is damaged"))
    except OSError as error:
        problems.append(Located(file.path, unreadable(error)))
    return None


def _blocks(file: gzip.GzipFile) -> Iterator[bytes]:
    while block := file.read(2**20):
        if file.tell() > _LARGEST:
            raise ValueError
        yield block


def _state_name(file: Unit) -> str:
    return os.path.basename(file.path).split("-")[2][:16]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
