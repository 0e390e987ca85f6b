"""The archive in the user's data folder: an ordinary one for each home, with a note on that home.

It stands in for what was deleted. What it gives back lies where it lay, and names no person, so
the rest of a run, a configured archive included, treats it like a log that is still there.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath
from urllib.parse import quote, unquote_to_bytes

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from pisnap.atomic import write_whole
from pisnap.errors import FileError
from pisnap.extensions.integrations.reader import read_extension_logs
from pisnap.facts.history import History, KeptHome, Watch, Worktree
from pisnap.facts.integration import Observation
from pisnap.facts.log import Log
from pisnap.facts.paths import is_below
from pisnap.facts.text import valid_unicode
from pisnap.facts.unread import Unread
from pisnap.sources import registry
from pisnap.sources.base import Read
from pisnap.sources.discovery import Unit
from pisnap.sources.locations import Home, Locations
from pisnap.store.archive import kinds, logs, worktrees
from pisnap.store.archive.exchange import Exchange, Keepers
from pisnap.store.archive.files import ArchiveKey, State
from pisnap.store.archive.folder import ArchiveFolder, merged_states, notes_in
from pisnap.store.archive.forgotten import ForgottenSessions
from pisnap.store.archive.kinds import ArchivedLog, ArchivedReflog
from pisnap.store.reading import Reading
from pisnap.textfiles import read_small

NOTE = "home.json"


class _Note(msgspec.Struct):
    source: str
    home: str


def folder_of(root: Path, home: Home) -> Path:
    """The folder of a home's archive."""
    digest = xxh3_64_hexdigest(os.fsencode(_portable(home.path)))
    return root / f"{home.source}-{digest}"


def known_homes(root: Path) -> list[Home]:
    """The homes that have an archive, whether or not they are still there."""
    notes = filter(None, (_read_note(file.parent) for file in sorted(root.glob(f"*/{NOTE}"))))
    return [
        Home(note.source, _local(note.home)) for note in notes if note.source in registry.TITLES
    ]


class HomeArchives:
    """The archives of the homes that a run reads."""

    def __init__(self, locations: Locations, reading: Reading, history: History) -> None:
        self._locations, self._reading, self._history = locations, reading, history
        self._archives: dict[Home, ArchiveFolder] = {}
        root = locations.data_archive
        noted = root.glob(f"*/{kinds.FORGOTTEN.name}") if root else ()
        # Of every home, as a session's work records may be kept with another.
        self.notes = notes_in(ArchiveFolder(folder, None, []) for folder in noted)
        self._forgotten = ForgottenSessions(self.notes)
        self._logs: defaultdict[Home, list[Log]] = defaultdict(list)
        self._by_path: dict[str, Home] = {}
        self._taken: set[str] = set()  # the paths of logs
        self._alive: defaultdict[object, list[Log]] = defaultdict(list)  # by identity
        # Work logs, reflogs and logs outside a home are found through the sessions' projects.
        self._discovers = locations.discover
        # By path: the earlier states of a log that was rewritten.
        self.earlier: dict[str, list[Log]] = {}

    def with_logs(self, read: dict[str, Read]) -> dict[str, Read]:
        """Save the logs that were read. Return each in its fullest state, with those now gone."""
        if not (root := self._locations.data_archive):
            return read
        found, fullest = self._by_home(read), {}
        for source, pairs in read.items():
            for unit, log in pairs:
                self._taken.add(unit.path)
                self._alive[logs.identity(source, unit.name, log)].append(log)
        gone: defaultdict[str, Read] = defaultdict(list)
        for home in self._locations.kept_homes:
            self._logs[home] = [log for _, log in found[home]]
            for unit, log in self._exchange_logs(home, folder_of(root, home), found[home]):
                fullest[unit.path] = log
                if unit.is_archived:
                    gone[home.source].append((unit, log))
                    self._logs[home].append(log)
                    self._by_path[unit.path] = home
                    if home in self._locations.unrestored:
                        self._history.left_out.append(Unread("deleted", home.source, span=log.span))
        if not self._locations.restores:
            return read
        return {
            name: [(unit, fullest.get(unit.path, log)) for unit, log in read.get(name, ())]
            + gone[name]
            for name in registry.TITLES
            if name in read or gone[name]
        }

    def add_saved_runs(self) -> None:
        if self._archives:
            keepers: defaultdict[str, set[ArchiveFolder]] = defaultdict(set)
            for home, own in self._logs.items():
                for header in filter(None, (log.header for log in own)):
                    keepers[header.id].add(self._archives[home])
            self._exchange.saved_runs(lambda run: keepers[run.launcher])

    def add_side_logs(self) -> None:
        """Save each other fact with the homes that led to it, and add those that are gone."""
        if not self._archives:
            return
        self._exchange.boards(lambda board: self._of(self._around(registry.PI, board.path)))
        self._add_observations()
        if self._discovers:
            self._add_project_logs()
        for home, archive in self._archives.items():
            self._sum_up(home, archive)

    def with_worktrees(self, stored: Sequence[Worktree]) -> list[Worktree]:
        """Save the history's worktrees. Return them with those kept here, and those given."""
        kind, history = kinds.WORKTREE, self._history
        archives = self._archives if self._discovers else {}
        own = merged_states(archives.values(), kind, {}).values()
        trees = worktrees.with_stored(history.worktrees, [*stored, *own])
        timed = {record.session or "" for record in history.work_records()}
        for home, archive in archives.items():
            ids = {log.header.id for log in self._logs[home] if log.header}
            ids |= timed if home.source == registry.PI else set()
            archive.save(kind, worktrees.to_keep(trees, ids))
        return (
            trees if self._locations.restores else worktrees.with_stored(history.worktrees, stored)
        )

    def with_earlier(self, live: Mapping[ArchiveKey, Watch]) -> dict[ArchiveKey, Watch]:
        """Save each home's watch. Return them with what earlier runs saw of those homes."""
        kind, watches = kinds.WATCH, dict(live)
        keys, only = {watch.home: key for key, watch in live.items()}, ArchiveKey.of(kind.name)
        for home, archive in self._archives.items():
            path = valid_unicode(home.path)
            key = keys.get(path) or ArchiveKey.of(kind.name, (home.source, path))
            if now := live.get(key):
                archive.save(kind, {only: now._replace(home="", person="")})
            if self._locations.restores and (known := merged_states([archive], kind, {}).get(only)):
                watches[key] = known._replace(home=path, person=now.person if now else "")
        return watches

    def _by_home(self, read: Mapping[str, Read]) -> defaultdict[Home, Read]:
        """Each log with the home that holds it or, if it is in a project, that works there."""
        found: defaultdict[Home, Read] = defaultdict(list)
        for source, pairs in read.items():
            outside = []
            for pair in pairs:
                if around := self._around(source, pair[0].path):
                    found[around[0]].append(pair)
                elif self._discovers and self._locations.keeps_strays:
                    outside.append(pair)
            own = [home for home in self._locations.kept_homes if home.source == source]
            projects = {
                log.header.cwd: home
                for home in (reversed(own) if outside else ())
                for _, log in found[home]
                if log.header and log.header.cwd
            }
            for unit, log in outside if own else ():
                above = (projects.get(folder.as_posix()) for folder in PurePath(unit.path).parents)
                found[next(filter(None, above), own[0])].append((unit, log))
        self._by_path = {unit.path: home for home in found for unit, _ in found[home]}
        return found

    def _around(self, source: str, path: str) -> list[Home]:
        """The innermost home that holds a path, if any does."""
        around = [
            (len(folder), home)
            for home in self._locations.kept_homes
            for folder in (home.path, *home.also)
            if home.source == source and is_below(path, folder)
        ]
        return [max(around)[1]] if around else []

    def _exchange_logs(self, home: Home, folder: Path, found: Read) -> Iterator[tuple[Unit, Log]]:
        """Save a home's logs, and give those of which its archive has more, or the only trace."""
        portable = cache(_portable)  # logs share a few roots
        live = {
            key: (unit, replace(log, folders=portable(unit.path[: -len(unit.name)])))
            for key, (unit, log) in logs.by_key({home.source: found}, lambda path: "").items()
        }
        archive = self._archives[home] = ArchiveFolder(
            folder,
            self._reading.cache,
            self._history.problems if self._locations.restores else [],
            is_private=True,
            may_fail=True,
            live={key: log for key, (_, log) in live.items()},
        )
        archive.erase(self._forgotten)  # a backup may have brought one back
        unsettled = {
            key: (unit, log)
            for key, (unit, log) in live.items()
            if not (archive.is_settled(key) or self._forgotten.has_log(key, log))
        }
        with archive.adding_many():
            for key, (_, log) in unsettled.items():
                logs.save(archive, key, log)
        for key, (unit, log) in unsettled.items():
            if logs.versions(archive.states(key), log) == [log]:
                archive.settle(key)
            else:
                versions = logs.versions(self._states(archive, key), log)
                own = [version for version in versions if version.log.steps is log.log.steps]
                yield self._standing(archive, key, unit, (own or versions)[0], versions)
        archive.remember_settled()
        for key in sorted({key for key, _ in archive.of_kind(kinds.LOG)} - live.keys()):
            if not (versions := logs.versions(self._states(archive, key), None)):
                continue
            last = versions[-1]
            if path := self._place_of(home, last):
                unit = Unit(path, last.name, 0, "", last.is_expected, True)
                yield self._standing(archive, key, unit, last, versions)

    def _states(self, archive: ArchiveFolder, key: ArchiveKey) -> list[State[ArchivedLog]]:
        """A log's states, but none of a file that is still there and was not looked for."""

        def is_passed_over(archived: ArchivedLog) -> bool:
            path = os.path.normpath(_local(archived.folders) + archived.name)
            return path not in self._taken and os.path.isfile(path) and os.access(path, os.R_OK)

        return [state for state in archive.states(key) if not is_passed_over(state.value)]

    def _standing(
        self,
        archive: ArchiveFolder,
        key: ArchiveKey,
        unit: Unit,
        main: ArchivedLog,
        versions: Sequence[ArchivedLog],
    ) -> tuple[Unit, Log]:
        """A unit with the version that stands for it. Any others are noted as earlier."""
        stamp = repr([state.name for state in archive.states(key)])
        self._history.stamps.append((unit.path, unit.name, stamp))
        if self._locations.restores and len(versions) > 1:
            self.earlier[unit.path] = [version.log for version in versions if version is not main]
        return unit, main.log

    def _place_of(self, home: Home, archived: ArchivedLog) -> str | None:
        """The path of a log that was not read, unless it has only moved or is not looked for."""
        root = _local(archived.folders)
        path = os.path.normpath(root + archived.name)
        namesakes = self._alive[logs.identity(archived.source, archived.name, archived.log)]
        if any(logs.holds_all(log, archived.log) for log in namesakes):
            return None
        if not (self._discovers or self._around(home.source, path)):
            return None
        while path in self._taken:  # another log has taken its place
            root = os.path.join(root, "+")
            path = os.path.normpath(root + archived.name)
        self._taken.add(path)
        return path

    @property
    def _exchange(self) -> Exchange:
        restoring = self._archives.items() if self._locations.restores else ()
        return Exchange(self._history, {archive: home.path for home, archive in restoring})

    def _of(self, homes: Iterable[Home]) -> Keepers:
        return [self._archives[home] for home in homes]

    def _add_observations(self) -> None:
        history, kind = self._history, kinds.OBSERVATIONS
        key = ArchiveKey.of(kind.name, "")
        agents = set(map(os.path.abspath, self._locations.agent_dirs))
        for home, archive in self._archives.items():
            own: list[Observation] = []
            if history.observations:
                for agent in agents.intersection((home.path, *home.also)):
                    read_extension_logs(agent, own, [])
            archive.save(kind, {key: own} if own else {})
            known = merged_states([archive], kind, {key: own})[key]
            if self._locations.restores:
                history.observations[:0] = known[: len(known) - len(own)]

    def _add_project_logs(self) -> None:
        history = self._history
        working: defaultdict[str, set[Home]] = defaultdict(set)
        for file in (file for file in history.files if file.root.header.id not in self._forgotten):
            for folder in (file.header.cwd, *file.work_folders):
                working[folder].update(filter(None, [self._by_path.get(file.path)]))
        of_pi = [home for home in self._archives if home.source == registry.PI]

        def keepers(path: str, projects: Collection[str]) -> Keepers:
            there = [home for home in of_pi if any(home in working[name] for name in projects)]
            return self._of(self._around(registry.PI, path) or there or of_pi[:1])

        self._exchange.umbra_runs(lambda run: keepers(run.folder, [run.project]))
        if not self._locations.worklogs:
            self._exchange.worklogs(
                lambda log: keepers(log.path, {record.project for record in log.records})
            )
            for record in history.work_records():
                if record.session not in self._forgotten:
                    working[record.project] = working[record.project] or set(of_pi[:1])
        reflogs = (
            (folder, ArchivedReflog(folder, checkouts), self._of(working[folder]))
            for folder, checkouts in history.reflogs.items()
        )
        for reflog in self._exchange.facts(kinds.REFLOG, reflogs).values():
            history.reflogs[reflog.folder] = reflog.checkouts
        history.reflogs = dict(sorted(history.reflogs.items()))

    def _sum_up(self, home: Home, archive: ArchiveFolder) -> None:
        """Note beside the facts whose they are, and tell the history how it went."""
        if os.path.isdir(archive.path) and not (archive.failure or _read_note(archive.path)):
            note = msgspec.json.encode(_Note(home.source, _portable(home.path)))
            try:
                write_whole(archive.path / NOTE, [note], is_private=True)
            except FileError as error:
                archive.failure = str(error)
        self._history.unarchived += filter(None, [archive.failure])
        self._history.kept_homes.append(KeptHome(home.source, home.path, str(archive.path)))


def _read_note(folder: Path) -> _Note | None:
    with suppress(OSError, ValueError):
        return msgspec.json.decode(read_small(folder / NOTE), type=_Note)
    return None


def _portable(path: str) -> str:
    """A relative spelling of a path, which still holds when the user's own folder has moved."""
    absolute, home = Path(os.path.abspath(path)), Path(os.path.abspath(Path.home()))
    if absolute.is_relative_to(home):
        spelt = f"~/{absolute.relative_to(home).as_posix()}"
    else:
        spelt = f"@{absolute.as_posix()}"
    return quote(os.fsencode(spelt), safe="/~@: ")


def _local(portable: str) -> str:
    spelt = os.fsdecode(unquote_to_bytes(portable))
    return os.path.abspath(Path.home() / spelt[2:] if spelt.startswith("~") else spelt[1:])
