"""One archive's folder: the latest states under each key, read through the cache."""

from collections.abc import Container, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pisnap.errors import FileError, reason
from pisnap.facts.private import remove_private
from pisnap.facts.problems import Located
from pisnap.sources import registry
from pisnap.store.archive.conversion import from_json, to_json
from pisnap.store.archive.files import (
    ArchiveKey,
    State,
    StateFile,
    copy_files,
    find_files,
    latest_states,
    refused,
    write_state,
)
from pisnap.store.archive.kinds import KINDS, LOG, OF_PI, FactKind
from pisnap.store.cache import Key, LogCache

T = TypeVar("T")


class ArchiveFolder:
    def __init__(self, path: Path, cache_folder: Path | None, problems: list[Located]) -> None:
        self.path = path
        self._files = find_files(path, problems)
        self._states: dict[ArchiveKey, list[State[Any]]] = {}
        for key in [key for key in self._files if key.kind not in KINDS]:
            why = "this pisnap does not know its kind; upgrade pisnap"
            problems += [refused(file.path, why) for file in self._files.pop(key)]
        self._read(LogCache(cache_folder) if cache_folder else None, problems)

    def of_kind(self, kind: FactKind[T]) -> Iterator[tuple[ArchiveKey, State[T]]]:
        """Each latest state of this kind. A key has several if its facts went different ways."""
        for key, states in self._states.items():
            if key.kind == kind.name:
                yield from ((key, state) for state in states)

    def states(self, key: ArchiveKey) -> list[State[Any]]:
        return self._states.get(key, [])

    def sources(self) -> set[str]:
        """The agents of which it holds anything."""
        sources = {state.value.source for _, state in self.of_kind(LOG)}
        has_extensions = any(any(self.of_kind(kind)) for kind in OF_PI)
        return sources | {registry.DEFAULT} if has_extensions else sources

    def add(self, key: ArchiveKey, value: object, after: State[Any] | None) -> None:
        """Add a state that builds on the one given, or else stands by itself."""
        files = self._files.setdefault(key, [])
        stored = latest_states(files, []) if after else []
        earlier = next((state for state in stored if after and state.name == after.name), None)
        files.append(file := write_state(self.path, key, to_json(key.kind, value), earlier))
        others = [state for state in self.states(key) if not (earlier and state is after)]
        self._states[key] = [*others, State(earlier.depth + 1 if earlier else 0, file.state, value)]

    def copy_from(self, other: "ArchiveFolder", *, but: Container[ArchiveKey]) -> None:
        """Add the files that only another archive has, unless they are damaged."""
        for key, files in other._files.items():
            own = self._files.get(key, [])
            if key not in but and (added := copy_files(files, own, self.path / key.kind)):
                self._files[key] = [*own, *added]
                self._states[key] = list(self._decoded(key, []))

    def remove(self, key: ArchiveKey) -> None:
        self._states.pop(key, None)
        for file in self._files.pop(key, ()):
            try:
                Path(file.path).unlink(missing_ok=True)
            except OSError as error:
                raise FileError(f"cannot remove {file.path}: {reason(error)}") from None

    def _read(self, cache: LogCache | None, problems: list[Located]) -> None:
        keys = sorted(self._files)
        cache_keys = [_cache_key(self._files[key]) for key in keys] if cache else []
        cached, fresh = dict(cache.fetch(cache_keys)) if cache else {}, []
        for position, key in enumerate(keys):
            if position in cached:
                self._states[key] = _cache_decoder(key.kind).decode(cached.pop(position))
                continue
            known = len(problems)
            states = self._states[key] = list(self._decoded(key, problems))
            if cache and len(problems) == known and all(file.stamp for file in self._files[key]):
                fresh.append((cache_keys[position], msgspec.msgpack.encode(states)))
        if cache:
            cache.store(fresh)

    def _decoded(self, key: ArchiveKey, problems: list[Located]) -> Iterator[State[Any]]:
        files = self._files[key]
        for state in latest_states(files, problems):
            try:
                value = from_json(key.kind, state.value)
                if key.kind == LOG.name:  # release 0.2 stored more
                    remove_private(value.source, value.log)
                yield state._replace(value=value)
            except ValueError as error:
                path = next(file.path for file in files if file.state == state.name)
                problems.append(refused(path, f"it does not follow its format: {error}"))


def _cache_key(files: list[StateFile]) -> Key:
    return Key.of(files[0].path, repr([(file.state, file.stamp) for file in files]), "archive")


@cache
def _cache_decoder(kind: str) -> "msgspec.msgpack.Decoder[list[State[Any]]]":
    value = KINDS[kind].type
    return msgspec.msgpack.Decoder(list[State[value]])  # type: ignore[valid-type]
