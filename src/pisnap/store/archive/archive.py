"""One archive: the latest states of its subjects, read through the cache."""

from collections.abc import Container, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from pisnap.errors import FileError, reason
from pisnap.facts.problems import Located
from pisnap.sources.discovery import Unit
from pisnap.store.archive.files import (
    Subject,
    copy_files,
    damaged,
    find_files,
    latest_states,
    write_state,
)
from pisnap.store.archive.plain import from_plain, to_plain
from pisnap.store.archive.sanity import check
from pisnap.store.archive.subjects import KINDS, SubjectKind
from pisnap.store.cache import Key, LogCache

T = TypeVar("T")


class Kept(NamedTuple, Generic[T]):
    depth: int  # of two states that nothing else tells apart, the deeper is the newer
    name: str
    value: T


def by_age(states: Iterable[Kept[T]]) -> list[Kept[T]]:
    """A subject's states, the oldest first."""
    return sorted(states, key=lambda state: (state.depth, state.name))


class Archive:
    def __init__(self, folder: Path, cache_folder: Path | None, problems: list[Located]) -> None:
        self.folder = folder
        self.added = 0
        self._files = find_files(folder, problems)
        self._states: dict[Subject, list[Kept[Any]]] = {}
        for subject in [one for one in self._files if one.kind not in KINDS]:
            detail = "this pisnap does not know its kind; upgrade pisnap"
            problems += [damaged(file.path, detail) for file in self._files.pop(subject)]
        self._read(LogCache(cache_folder) if cache_folder else None, problems)

    def of_kind(self, kind: SubjectKind[T]) -> Iterator[tuple[Subject, list[Kept[T]]]]:
        return ((one, states) for one, states in self._states.items() if one.kind == kind.name)

    def states(self, subject: Subject) -> list[Kept[Any]]:
        return self._states.get(subject, [])

    def add(self, subject: Subject, value: object, after: Kept[Any] | None) -> None:
        """Add a state that follows this one, or else stands by itself."""
        stored = latest_states(self._files.get(subject, []), []) if after else []
        earlier = next((state for state in stored if after and state.name == after.name), None)
        name = write_state(self.folder, subject, to_plain(value), earlier)
        others = [one for one in self.states(subject) if not (earlier and one is after)]
        self._states[subject] = [*others, Kept(earlier.depth + 1 if earlier else 0, name, value)]
        self.added += 1

    def copy_from(self, other: "Archive", *, but: Container[Subject]) -> None:
        """Add the files that only another archive has, unless they are damaged."""
        for subject, files in other._files.items():
            own = self._files.get(subject, [])
            if subject not in but and (added := copy_files(files, own, self.folder / subject.kind)):
                self._files[subject] = [*own, *added]
                self._states[subject] = list(self._decoded(subject, []))

    def remove(self, subject: Subject) -> None:
        self._states.pop(subject, None)
        for file in self._files.pop(subject, ()):
            try:
                Path(file.path).unlink(missing_ok=True)
            except OSError as error:
                raise FileError(f"cannot remove {file.path}: {reason(error)}") from None

    def _read(self, cache: LogCache | None, problems: list[Located]) -> None:
        subjects = sorted(self._files)
        keys = [_key(self._files[subject]) for subject in subjects] if cache else []
        cached, fresh = dict(cache.fetch(keys)) if cache else {}, []
        for position, subject in enumerate(subjects):
            if position in cached:
                self._states[subject] = _decoder(subject.kind).decode(cached.pop(position))
                continue
            known = len(problems)
            states = self._states[subject] = list(self._decoded(subject, problems))
            if cache and len(problems) == known and all(one.stamp for one in self._files[subject]):
                fresh.append((keys[position], msgspec.msgpack.encode(states)))
        if cache:
            cache.store(fresh)

    def _decoded(self, subject: Subject, problems: list[Located]) -> Iterator[Kept[Any]]:
        files = self._files[subject]
        for state in latest_states(files, problems):
            try:
                check(value := from_plain(state.plain, KINDS[subject.kind].shape))
                yield Kept(state.depth, state.name, value)
            except (ValueError, RecursionError):
                path = next(file.path for file in files if state.name in file.name)
                problems.append(damaged(path, "its facts do not hold together"))


def _key(files: list[Unit]) -> Key:
    return Key.of(files[0].path, repr([(file.name, file.stamp) for file in files]), "archive")


@cache
def _decoder(kind: str) -> "msgspec.msgpack.Decoder[list[Kept[Any]]]":
    shape = KINDS[kind].shape
    return msgspec.msgpack.Decoder(list[Kept[shape]])  # type: ignore[valid-type]
