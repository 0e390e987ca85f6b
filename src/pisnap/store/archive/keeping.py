"""The archives of one run: saving what was read, and adding what only they still have."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, reduce
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from pisnap.errors import FileError
from pisnap.facts.extensions import Worklog
from pisnap.facts.history import Checkout, History, LogFile, Sighting
from pisnap.facts.instants import END_OF_TIME
from pisnap.facts.problems import ARCHIVE_GONE
from pisnap.facts.unread import Unread
from pisnap.sources import registry
from pisnap.sources.base import Read
from pisnap.sources.discovery import Unit, original_path
from pisnap.sources.locations import Locations
from pisnap.store.archive import kinds, logs, watches, worktrees
from pisnap.store.archive.exchange import Exchange, Keepers
from pisnap.store.archive.files import ArchiveKey, State, refused
from pisnap.store.archive.folder import ArchiveFolder, merged_states, notes_in, stored_states
from pisnap.store.archive.forgotten import ForgottenSessions
from pisnap.store.archive.homes import HomeArchives
from pisnap.store.archive.kinds import ArchivedLog, ArchivedReflog, FactKind
from pisnap.store.cache import LogCache
from pisnap.store.reading import Reading

T = TypeVar("T")


class Archives:
    """All the archives that a run reads, of which it keeps at most one up to date."""

    def __init__(self, locations: Locations, reading: Reading, history: History) -> None:
        self._locations, self._reading, self._history = locations, reading, history
        for path in locations.archives:
            if not os.path.isdir(path):
                raise FileError(f"no such archive: {path}")
        history.problems += [refused(str(path), ARCHIVE_GONE) for path in locations.lost_archives]
        paths = [*filter(None, [locations.kept_archive]), *locations.archives]
        distinct = {os.path.realpath(path): path for path in paths}.values()
        self._all = [
            ArchiveFolder(path, reading.cache, history.problems, may_fail=True) for path in distinct
        ]
        folders = {archive: os.path.abspath(archive.path) for archive in self._all}
        self._exchange = Exchange(history, folders)
        self._homes = HomeArchives(locations, reading, history)
        self._of_homes: set[str] = set()  # the paths of the logs in them, deleted or not
        self._kept = self._all[0] if locations.kept_archive else None
        self._kept_sources = set(registry.TITLES)
        if self._kept and locations.kept_sources is not None and (held := self._kept.sources()):
            self._kept_sources = {*held, *locations.kept_sources}

        self._forgotten = ForgottenSessions([*notes_in(self._all), *self._homes.notes])
        for archive in self._all:  # a copy may have brought a session back
            (archive.erase if archive is self._kept else archive.hide)(self._forgotten)
        seen = self._merged(kinds.SIGHTING, {}).values()
        here = {sighting.person for sighting in seen if sighting.machine == reading.machine}
        # The people who archive on other machines only.
        self._colleagues = {sighting.person for sighting in seen} - {"", *here}

        # An archive that itself lies in a collected folder is one person's, so it takes no others.
        if self._kept and not locations.is_collected(self._kept.path):
            for archive in self._all[1:]:
                if locations.is_collected(archive.path):
                    self._take_in(self._kept, archive)

    def with_logs(self, read: dict[str, Read]) -> dict[str, Read]:
        """Save the logs that were read. Return each in its fullest state, with those now gone."""
        # A shared archive's notes leave the homes' archives alone, but apply to what those give.
        read = self._without_copies(read, ForgottenSessions(self._homes.notes))
        read = self._without_copies(self._homes.with_logs(read), self._forgotten)
        self._homes.add_saved_runs()
        units = [unit for pairs in read.values() for unit, _ in pairs]
        if not (self._all or self._homes.earlier or any(unit.is_archived for unit in units)):
            return read
        self._of_homes = {unit.path for unit in units}
        history, live = self._history, logs.by_key(read, self._reading.person_of)
        self._exchange.saved_runs(lambda run: self._keepers(registry.PI))
        if self._kept:
            self._save_logs(self._kept, live)
        known = {unit for unit, _ in live.values()}
        merged = {name: [pair for pair in read[name] if pair[0] not in known] for name in read}
        found = list(self._fullest(live))
        sessions = {original_path(unit.name) for unit, log in found if not _is_stub(unit, log)}
        for unit, archived in found:
            if not (_is_stub(unit, archived) and original_path(unit.name) in sessions):
                merged.setdefault(archived.source, []).append((unit, archived.log))
                history.owners |= {unit.path: archived.person} if archived.person else {}
        return merged

    def add_side_logs(self) -> None:
        """Save the history's facts other than logs, and add to it those that are gone."""
        self._add_watches()
        stored = list(self._merged(kinds.WORKTREE, {}).values())
        self._history.worktrees = self._homes.with_worktrees(stored)
        self._homes.add_side_logs()
        if not self._all:
            return
        history = self._history
        present = [file for file in history.files if file.path in self._of_homes]
        saved = [file for file in present if self._keeps(file.producer.name, file.path)]
        self._exchange.worklogs(lambda log: self._keepers(registry.PI, log.path), self._owner)
        self._add_reflogs(present, saved)
        ids = {file.root.header.id for file in saved}
        if self._keeps(registry.PI):
            ids.update(record.session or "" for record in history.work_records())
        self._save(kinds.WORKTREE, worktrees.to_keep(history.worktrees, ids))
        of_pi = self._keepers(registry.PI)
        self._exchange.boards(lambda board: of_pi)
        self._exchange.umbra_runs(lambda run: of_pi)
        observed = [("", history.observations, of_pi)] if history.observations else []
        known = self._exchange.facts(kinds.OBSERVATIONS, observed)
        history.observations = next(iter(known.values()), [])
        named = ((folder, folder, of_pi) for folder in history.named_folders)
        history.named_folders = list(self._exchange.facts(kinds.FOLDER, named).values())
        self._save(kinds.SIGHTING, today := _by_key(kinds.SIGHTING, self._sightings(saved)))
        sightings = self._merged(kinds.SIGHTING, today).values()
        # A name that was corrected has no logs left, and must not look like a forgotten laptop.
        people = {
            state.value.person for states in self._stored(kinds.LOG).values() for state in states
        }
        history.sightings = [seen for seen in sightings if seen.person in people or not seen.person]
        history.unarchived += [archive.failure for archive in self._all if archive.failure]

    def _without_copies(
        self, read: dict[str, Read], forgotten: ForgottenSessions
    ) -> dict[str, Read]:
        """Logs less their copies of forgotten sessions. None that tells of those stays cached."""
        if not forgotten:
            return read
        left: dict[str, Read] = {source: [] for source in read}
        uncached = []
        for source, pairs in read.items():
            for unit, log in pairs:
                is_own = forgotten.is_own(unit.name, log)
                if rest := log if is_own else forgotten.without_copies(log):
                    left[source].append((unit, rest))
                if is_own or rest is not log:
                    uncached.append(unit.path)
                    self._history.has_forgotten |= not unit.is_archived
        if self._reading.cache:
            LogCache(self._reading.cache).drop(uncached)
        return left

    def _keeps(self, source: str, path: str = "") -> bool:
        """Whether this run saves an agent's file. One in a collected folder was asked for."""
        return source in self._kept_sources or bool(path and self._locations.is_collected(path))

    def _keepers(self, source: str, path: str = "") -> Keepers:
        return [self._kept] if self._kept and self._keeps(source, path) else []

    def _take_in(self, kept: ArchiveFolder, other: ArchiveFolder) -> None:
        """Copy another archive, and record the owners that only its folder gives its logs.

        The folder's name also replaces a stored one, but not where several people's logs are.
        """
        kept.copy_from(other)
        stored = [(key, state.value) for key, state in other.of_kind(kinds.LOG)]
        is_shared = len({log.person for _, log in stored} - {""}) > 1
        for key, log in stored:
            person = self._reading.person_of(_path_in(other.path, log))
            if person and not (is_shared and log.person):
                logs.save(kept, key, replace(log, person=person), former_name=log.person)

    def _save_logs(self, archive: ArchiveFolder, live: logs.LiveLogs) -> None:
        saved = {
            key: log
            for key, (unit, log) in live.items()
            if self._keeps(log.source, unit.path) and not self._forgotten.has_log(key, log)
        }
        with archive.adding_many():
            for key, log in saved.items():
                for version in (*self._earlier(*live[key]), log):
                    logs.save(archive, key, version, self._colleagues)

    def _earlier(self, unit: Unit, live: ArchivedLog) -> list[ArchivedLog]:
        """The states from before a log was rewritten, which its home's archive has."""
        left = map(self._forgotten.without_copies, self._homes.earlier.get(unit.path, ()))
        return [replace(live, log=log) for log in left if log]

    def _fullest(self, live: logs.LiveLogs) -> Iterator[tuple[Unit, ArchivedLog]]:
        """Each version of each log that counts. One that has no file is given a path."""
        stored, folders = self._stored(kinds.LOG), self._exchange.folders(kinds.LOG)
        taken, is_copy = set[str](), self._colleagues_copies(live, stored)
        for key in sorted({*live, *stored}):
            unit, present = live.get(key, (None, None))
            states = [state for state in stored.get(key, ()) if self._is_wanted(key, state.value)]
            if unit and present:
                if unit.is_archived and self._forgotten.has_log(key, present):
                    continue
                states += [State(0, "", log) for log in self._earlier(unit, present)]
            stamp = repr([state.name for state in states])
            theirs = [state for state in states if is_copy(key, state.value)]
            ours = [state for state in states if not is_copy(key, state.value)]
            versions = [*logs.versions(theirs, None), *logs.versions(ours, present)]
            # The file that is still there stands for its own state, or else for a fuller one.
            own = [log for log in versions if present and log.log.steps is present.log.steps]
            for version, log in enumerate(versions):
                if unit and log is (own or versions)[0]:
                    self._history.stamps.append((unit.path, unit.name, stamp))
                    yield unit._replace(version=version), log
                    continue
                if unit and key not in folders:  # an earlier state, which lies beside the log
                    folders[key] = os.path.join(unit.path[: -len(unit.name)], "+")
                path = _path_in(folders[key], log)
                while path in taken:  # as two people's logs, or a log and its backup, may be
                    path = os.path.join(folders[key], "+", os.path.relpath(path, folders[key]))
                taken.add(path)
                self._history.stamps.append((path, log.name, stamp))
                yield Unit(path, log.name, 0, stamp, log.is_expected, True, version), log

    def _colleagues_copies(
        self, live: logs.LiveLogs, stored: Mapping[ArchiveKey, list[State[ArchivedLog]]]
    ) -> Callable[[ArchiveKey, ArchivedLog], bool]:
        """A test for a colleague's state of an unnamed log here, which must not give it a name.

        One's own archive may be collected too, but it has all that began here before its state.
        """
        is_collected = self._locations.is_collected
        if not any(is_collected(archive.path) for archive in self._all):
            return lambda key, log: False
        here = {
            key: log
            for key, (unit, log) in live.items()
            if log.log.header and not (log.person or is_collected(unit.path))
        }

        @cache
        def first_lacking(person: str, source: str) -> int:
            starts = (
                min(log.log.steps.at, default=END_OF_TIME)
                for key, log in here.items()
                if log.source == source
                and all(state.value.person != person for state in stored.get(key, ()))
            )
            return min(starts, default=END_OF_TIME)

        def is_copy(key: ArchiveKey, log: ArchivedLog) -> bool:
            if not (log.person and key in here):
                return False
            return first_lacking(log.person, log.source) < log.log.latest

        return is_copy

    def _is_wanted(self, key: ArchiveKey, archived: ArchivedLog) -> bool:
        if archived.source not in registry.TITLES:
            why = "it holds the logs of an agent that this pisnap does not know; upgrade pisnap"
            self._history.problems.append(refused(self._exchange.folders(kinds.LOG)[key], why))
            return False
        asked = self._locations.archived_sources
        is_asked = asked is None or archived.source in asked
        if self._locations.find_left_out and not is_asked:
            span = archived.log.span
            self._history.left_out.append(Unread("option", archived.source, archived.person, span))
        return is_asked

    def _add_watches(self) -> None:
        """Save what was seen of the homes that lose logs. An archive of 0.2 has only sightings."""
        history, reading, kind = self._history, self._reading, kinds.WATCH
        found = watches.present_watches(history, self._locations, reading.today)
        live = self._homes.with_earlier(_by_key(kind, found))
        stored = self._merged(kind, {}).values()
        for seen in self._merged(kinds.SIGHTING, {}).values():
            for key, watch in live.items():
                is_first = all(old.person != watch.person for old in stored)
                if is_first and (seen.person, seen.machine) == (watch.person, reading.machine):
                    gone = (file for file in history.files if file.path not in self._of_homes)
                    own = (
                        file for file in gone if history.owners.get(file.path, "") == seen.person
                    )
                    live[key] = watches.with_earlier_logs(watch, own, seen.day)
        self._save(kind, {key: watch for key, watch in live.items() if self._keeps(watch.source)})
        asked = self._locations.archived_sources or registry.TITLES
        watched = self._merged(kind, live).values()
        history.watches = [watch for watch in watched if watch.source in asked]

    def _owner(self, worklog: Worklog, stored_name: str) -> str:
        """Whose a work log is. A colleague's archived sessions can lead a run to theirs."""
        history, person = self._history, self._reading.person_of(worklog.path)
        if stored_name or not person:
            return stored_name
        ids = {record.session for record in worklog.records}
        owners = {history.owners.get(file.path) for file in history.files if file.header.id in ids}
        return person if person in owners or not any(owners) else stored_name

    def _add_reflogs(self, present: Sequence[LogFile], saved: Sequence[LogFile]) -> None:
        """Save and restore reflogs, also by session, as machines may have clones at one path."""
        history, kind = self._history, kinds.REFLOG
        live, own = (_by_key(kind, _reflogs(history, files)) for files in (present, saved))
        in_use = {reflog.folder for reflog in live.values() if reflog.sessions}
        # A clone in which only other agents ran stays out with them.
        self._save(
            kind, {key: log for key, log in own.items() if log.sessions or log.folder not in in_use}
        )
        by_folder: defaultdict[str, list[ArchivedReflog]] = defaultdict(list)
        by_session: defaultdict[tuple[str, str], list[ArchivedReflog]] = defaultdict(list)
        # Where two cover the same time, the one that ends later was read later, and wins.
        reflogs = self._merged(kind, live).values()
        for reflog in sorted(reflogs, key=lambda reflog: (reflog.checkouts[-1:], reflog.checkouts)):
            by_folder[reflog.folder].append(reflog)
            for id in reflog.sessions:
                by_session[id, reflog.folder].append(reflog)
        history.reflogs, history.own_reflogs = _checkouts(by_folder), _checkouts(by_session)

    def _sightings(self, saved: Sequence[LogFile]) -> Iterator[tuple[object, Sighting]]:
        """A sighting today of each person whose logs were saved from this machine."""
        history, reading = self._history, self._reading
        if not (self._kept and reading.today):
            return
        own = (file.path for file in saved if not self._locations.is_collected(file.path))
        owners = ((path, history.owners.get(path, "")) for path in own)
        # A copy of a colleague's session does not show that they work here.
        people = {
            name
            for path, name in owners
            if name not in self._colleagues or name == reading.person_of(path)
        }
        for person in sorted(people):
            sighting = Sighting(person, reading.machine, reading.today.isoformat())
            yield (person, reading.machine), sighting

    def _save(self, kind: FactKind[T], live: Mapping[ArchiveKey, T]) -> None:
        if self._kept:
            self._kept.save(kind, live)

    def _merged(self, kind: FactKind[T], live: Mapping[ArchiveKey, T]) -> dict[ArchiveKey, T]:
        return merged_states(self._all, kind, live)

    def _stored(self, kind: FactKind[T]) -> dict[ArchiveKey, list[State[T]]]:
        return stored_states(self._all, kind)


def _by_key(kind: FactKind[T], identified: Iterable[tuple[object, T]]) -> dict[ArchiveKey, T]:
    return {ArchiveKey.of(kind.name, identity): value for identity, value in identified}


def _reflogs(history: History, files: Sequence[LogFile]) -> Iterator[tuple[object, ArchivedReflog]]:
    """This machine's reflogs, each with its identity and those of the sessions that ran there."""
    sessions: defaultdict[str, set[str]] = defaultdict(set)
    people: defaultdict[str, set[str]] = defaultdict(set)
    for file in files:
        for folder in (file.root.folder, *file.log.folders.values()):
            sessions[folder].add(file.root.header.id)
            people[folder].add(history.owners.get(file.path, ""))
    for folder, checkouts in history.reflogs.items():
        clone = folder, checkouts[0].at, sorted(people[folder])
        yield clone, ArchivedReflog(folder, checkouts, sorted(sessions[folder]))


def _checkouts(groups: Mapping[T, list[ArchivedReflog]]) -> dict[T, list[Checkout]]:
    return {key: reduce(kinds.REFLOG.merge, group).checkouts for key, group in groups.items()}


def _path_in(archive: str | Path, archived: ArchivedLog) -> str:
    """The path to give a log that only an archive still has."""
    return os.path.abspath(os.path.join(archive, archived.folders) + archived.name)


def _is_stub(unit: Unit, archived: ArchivedLog) -> bool:
    """Whether a log may have been archived before its header was written in full."""
    header = archived.log.header
    return not (header.cwd or archived.log.steps.rows) if header else unit.is_archived
