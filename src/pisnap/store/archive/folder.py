"""One archive's folder: the latest states under each key, read through the cache."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, reduce
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from xxhash import xxh3_128_digest

from pisnap.errors import FileError, reason
from pisnap.facts.private import remove_private
from pisnap.facts.problems import PLACEHOLDER, Located
from pisnap.sources import registry
from pisnap.sources.discovery import stamp_of
from pisnap.store.archive.conversion import from_json, to_json
from pisnap.store.archive.files import (
    DAMAGED,
    ORPHANED,
    ArchiveKey,
    State,
    StateFile,
    copy_files,
    find_files,
    latest_states,
    oldest_first,
    refused,
    stated_size,
    write_state,
)
from pisnap.store.archive.forgotten import ForgottenSessions
from pisnap.store.archive.kinds import FORGOTTEN, KINDS, LOG, MENDED, OF_PI, FactKind, Forgotten
from pisnap.store.archive.writer import FileWriter
from pisnap.store.cache import Key, LogCache

T = TypeVar("T")

_MARK_BYTES = 16
_CACHED_AT_ONCE = 200  # logs; all at once would double the memory that they take


class ArchiveFolder:
    """The states in one archive, and the writing of new ones.

    With `may_fail`, a write that fails only sets `failure`, and no other is tried.
    `live` has logs as they were just read. The files of one that has not changed since it was
    settled, and which have not changed either, are not read.
    """

    def __init__(
        self,
        path: Path,
        cache_folder: Path | None,
        problems: list[Located],
        *,
        is_private: bool = False,
        may_fail: bool = False,
        live: Mapping[ArchiveKey, object] | None = None,
    ) -> None:
        self.path, self.failure = path, ""
        self._may_fail, self._live = may_fail, live or {}
        self._writer = FileWriter(is_private=is_private)
        self._cache = LogCache(cache_folder) if cache_folder else None
        self._problems, known = problems, len(problems)
        self._files = find_files(path, problems)
        self._states: dict[ArchiveKey, list[State[Any]]] = {}
        for key in [key for key in self._files if key.kind not in KINDS]:
            why = "this pisnap does not know its kind; upgrade pisnap"
            problems += [refused(file.path, why) for file in self._files.pop(key)]
        self._settled = self._settled_before()
        self._has_settled_more = False
        self._read()
        self._broken: dict[str, Located] = {}
        self._sort_out(problems[known:])
        self._forgotten = ForgottenSessions()
        self._hidden: set[ArchiveKey] = set()  # the keys whose files have more than their states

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
        return sources | {registry.PI} if has_extensions else sources

    def is_settled(self, key: ArchiveKey) -> bool:
        return key in self._settled

    def settle(self, key: ArchiveKey) -> None:
        """Note that a key's files hold its live log, and nothing more."""
        if self._cache and not (self.failure or self._broken) and (mark := self._mark(key)):
            self._settled[key], self._has_settled_more = mark, True

    def remember_settled(self) -> None:
        if self._cache and self._has_settled_more:
            self._cache.store([(self._settled_key(), b"".join(self._settled.values()))])

    def save(self, kind: FactKind[T], live: Mapping[ArchiveKey, T]) -> None:
        """Add a state for each fact that has anything new."""
        for key, value in live.items():
            own = oldest_first(self.states(key))
            whole = reduce(kind.merge, [*(state.value for state in own), value])
            if (left := self._forgotten.left_of(whole)) is None:
                continue
            whole = left
            if not own or msgspec.to_builtins(whole) != msgspec.to_builtins(own[-1].value):
                self.add(key, whole, own[-1] if own else None)
            self.mend(key)

    def add(self, key: ArchiveKey, value: object, after: State[Any] | None) -> None:
        """Add a state that builds on the one given, or else stands by itself."""
        if after or key.kind == MENDED.name:  # either relies on what was written before
            self._flush()
        files = self._files.setdefault(key, [])
        stored = latest_states(files, []) if after else []
        earlier = next((state for state in stored if after and state.name == after.name), None)
        name = ""
        if not self.failure:
            with self._writing():
                plain = to_json(key.kind, value)
                file = write_state(self.path, key, plain, earlier, self._writer)
                files.append(file)
                name = file.state
        others = [state for state in self.states(key) if not (earlier and state is after)]
        self._states[key] = [*others, State(earlier.depth + 1 if earlier else 0, name, value)]

    @contextmanager
    def adding_many(self) -> Iterator[None]:
        """Hold back writes. Only at the end are the files on the disk, or is `failure` set."""
        self._writer.holds_back, known = True, set(self._files)
        try:
            yield
        finally:
            self._writer.holds_back = False
        self._flush()
        if self._cache and not (self.failure or self._live):  # the next run need not read them back
            new = [key for key in self._files.keys() - known if len(self._files[key]) == 1]
            with suppress(OSError):
                for at in range(0, len(new), _CACHED_AT_ONCE):
                    self._cache.store([*map(self._cache_entry, new[at : at + _CACHED_AT_ONCE])])

    def _flush(self) -> None:
        with self._writing():
            self._writer.flush()

    @property
    def is_broken(self) -> bool:
        return bool(self._broken)

    def mend(self, key: ArchiveKey, log_size: int | None = None) -> None:
        """Note that a key's broken files no longer matter, as its facts were just saved whole.

        They stay, in case what they lack comes back. One that tells of a longer log still matters.
        """
        broken = [file for file in self._files.get(key, ()) if file.path in self._broken]
        if log_size is not None and any(stated_size(file) > log_size for file in broken):
            return
        rewritten = {state.name for state in self.states(key)}
        if names := sorted({file.state for file in broken} - rewritten):
            self.add(ArchiveKey.of(MENDED.name, names), names, None)
        self._excuse(broken)

    def _sort_out(self, faults: list[Located]) -> None:
        """Find the broken files, and withdraw the problems that were mended or have a cause."""
        waiting = [found.path for found in faults if found.problem.detail == PLACEHOLDER]
        for found in faults:
            subject = os.path.basename(found.path).rpartition("-")[0]
            if found.problem.detail == ORPHANED and any(subject in path for path in waiting):
                self._problems.remove(found)
            elif found.problem.detail.startswith((DAMAGED, ORPHANED)):
                self._broken[found.path] = found
        if mended := {name for _, note in self.of_kind(MENDED) for name in note.value}:
            files = (file for files in self._files.values() for file in files)
            self._excuse(file for file in files if file.state in mended)

    def _excuse(self, files: Iterable[StateFile]) -> None:
        for file in files:
            if found := self._broken.pop(file.path, None):
                self._problems.remove(found)

    def copy_from(self, other: "ArchiveFolder") -> None:
        """Add the files that only another archive has, unless they are damaged or hidden."""
        for key, files in other._files.items():
            if key in other._hidden:
                for state in oldest_first(other.states(key)):
                    if key.kind != LOG.name:
                        self.save(KINDS[key.kind], {key: state.value})
                    elif all(own.value != state.value for own in self.states(key)):
                        self.add(key, state.value, None)
                continue
            own = self._files.get(key, [])
            with self._writing():
                if added := copy_files(files, own, self.path / key.kind):
                    self._files[key] = [*own, *added]
                    self._states[key] = list(self._decoded(key, []))

    def hide(self, forgotten: ForgottenSessions) -> None:
        """From now on, neither give nor save anything of these sessions."""
        self._forgotten = forgotten
        for key in self._files if forgotten else ():
            states = self.states(key)
            left = [state._replace(value=forgotten.left_of(state.value)) for state in states]
            if forgotten.has_key(key) or left != states:
                self._hidden.add(key)
                is_all = forgotten.has_key(key)
                self._states[key] = [] if is_all else [state for state in left if state.value]

    def erase(self, forgotten: ForgottenSessions) -> None:
        """Hide these sessions, and take them out of the files."""
        self.hide(forgotten)
        for key in sorted(self._hidden):
            self.rewrite(key)

    def rewrite(self, key: ArchiveKey) -> None:
        """Replace a key's files, and so its earlier states, by what it has now.

        Files that cannot be read may have others' facts, so their key waits until they can.
        """
        old, unread = self._files.get(key, []), {found.path for found in self._problems}
        is_shared = key.kind != LOG.name or self.states(key)
        if is_shared and any(file.path in unread for file in old):
            return
        values = [state.value for state in oldest_first(self._states.pop(key, []))]
        self._files[key] = []
        if values and key.kind != LOG.name:
            values = [reduce(KINDS[key.kind].merge, values)]
        for value in values:
            self.add(key, value, None)
        if not self.failure:
            new = {os.path.abspath(file.path) for file in self._files[key]}
            self._unlink(file for file in old if os.path.abspath(file.path) not in new)

    def remove(self, key: ArchiveKey) -> None:
        self._states.pop(key, None)
        self._unlink(self._files.pop(key, ()))

    def _unlink(self, files: Iterable[StateFile]) -> None:
        for file in files:
            with self._writing():
                try:
                    Path(file.path).unlink(missing_ok=True)
                except OSError as error:
                    raise FileError(f"cannot remove {file.path}: {reason(error)}") from None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except FileError as error:
            if not self._may_fail:
                raise
            self.failure = self.failure or str(error)

    def _settled_before(self) -> dict[ArchiveKey, bytes]:
        if not (self._cache and self._live):
            return {}
        data = dict(self._cache.fetch([self._settled_key()])).get(0, b"")
        known = {data[at : at + _MARK_BYTES] for at in range(0, len(data), _MARK_BYTES)}
        return {key: mark for key in self._live if known and (mark := self._mark(key)) in known}

    def _settled_key(self) -> Key:
        return Key.of(os.path.abspath(self.path), "", "settled")

    def _mark(self, key: ArchiveKey) -> bytes:
        """A digest of a live log and the state of its files; empty if it has none."""
        try:
            files = sorted({(file.path, _stamp(file)) for file in self._files.get(key, ())})
        except OSError:
            return b""
        log = msgspec.msgpack.encode(self._live[key])
        return xxh3_128_digest(ascii(files).encode() + log) if files else b""

    def _read(self) -> None:
        cache, keys = self._cache, sorted(self._files.keys() - self._settled.keys())
        cache_keys = [_cache_key(self._files[key]) for key in keys] if cache else []
        cached, fresh = dict(cache.fetch(cache_keys)) if cache else {}, []
        for position, key in enumerate(keys):
            if position in cached:
                self._states[key] = _cache_decoder(key.kind).decode(cached.pop(position))
                continue
            damage: list[Located] = []
            self._states[key] = list(self._decoded(key, damage))
            self._problems += damage
            if cache and not damage and all(file.stamp for file in self._files[key]):
                fresh.append(self._cache_entry(key))
        if cache:
            cache.store(fresh)

    def _cache_entry(self, key: ArchiveKey) -> tuple[Key, bytes]:
        files = [file._replace(stamp=_stamp(file)) for file in self._files[key]]
        return _cache_key(files), msgspec.msgpack.encode(self._states[key])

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


def stored_states(
    archives: Iterable[ArchiveFolder], kind: FactKind[T]
) -> dict[ArchiveKey, list[State[T]]]:
    stored: dict[ArchiveKey, list[State[T]]] = {}
    for archive in archives:
        for key, state in archive.of_kind(kind):
            stored.setdefault(key, []).append(state)
    return stored


def merged_states(
    archives: Iterable[ArchiveFolder], kind: FactKind[T], live: Mapping[ArchiveKey, T]
) -> dict[ArchiveKey, T]:
    """For each key, its stored states and the one that was just read, merged."""
    stored, merged = stored_states(archives, kind), {}
    for key in sorted({*stored, *live}):
        values = [state.value for state in oldest_first(stored.get(key, ()))]
        merged[key] = reduce(kind.merge, [*values, live[key]] if key in live else values)
    return merged


def notes_in(archives: Iterable[ArchiveFolder]) -> list[Forgotten]:
    return list(merged_states(archives, FORGOTTEN, {}).values())


def _stamp(file: StateFile) -> str:
    """A file's stamp. Even a new file's can be trusted, as it is never written to again."""
    return file.stamp or stamp_of(os.stat(file.path))


def _cache_key(files: list[StateFile]) -> Key:
    stamps = repr([(file.state, file.stamp) for file in files])
    return Key.of(os.path.abspath(files[0].path), stamps, "archive")


@cache
def _cache_decoder(kind: str) -> "msgspec.msgpack.Decoder[list[State[Any]]]":
    value = KINDS[kind].type
    return msgspec.msgpack.Decoder(list[State[value]])  # type: ignore[valid-type]
