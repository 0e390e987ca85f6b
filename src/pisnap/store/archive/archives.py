"""The archives of one run: saving what was read, and adding what only they still have."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from itertools import filterfalse
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from pisnap.errors import FileError
from pisnap.facts.history import History, Sighting
from pisnap.facts.problems import Located, Problem
from pisnap.facts.worklog import Worklog
from pisnap.sources import registry
from pisnap.sources.base import Read
from pisnap.sources.discovery import Unit, original_path
from pisnap.sources.locations import Locations
from pisnap.store.archive import logs, reflogs, subjects
from pisnap.store.archive.archive import Archive, Kept, by_age
from pisnap.store.archive.files import Subject, damaged
from pisnap.store.archive.subjects import KeptLog, KeptWorklog, SubjectKind
from pisnap.store.reading import Reading

T = TypeVar("T")


class Archives:
    def __init__(self, locations: Locations, reading: Reading, history: History) -> None:
        self._reading, self._history, self._sources = reading, history, locations.archived_sources
        self._is_collected = locations.is_collected
        for folder in locations.archives:
            if not os.path.isdir(folder):
                raise FileError(f"no such archive: {folder}")
        folders = [*filter(None, [locations.kept_archive]), *locations.archives]
        distinct = {os.path.realpath(folder): folder for folder in folders}.values()
        self._all = [Archive(folder, reading.cache, history.problems) for folder in distinct]
        self._kept = self._all[0] if locations.kept_archive else None
        forgotten = self._merged(subjects.FORGOTTEN, {}).values()
        self._forgotten_sessions = {one.session for one in forgotten}
        self._forgotten = {Subject(subjects.LOG.name, key) for one in forgotten for key in one.logs}
        # An archive that itself lies in a collected folder is one person's, so it takes no others.
        if self._kept and not locations.is_collected(self._kept.folder):
            for archive in self._all[1:]:
                if locations.is_collected(archive.folder):
                    self._take_in(self._kept, archive)

    def with_logs(self, read: dict[str, Read]) -> dict[str, Read]:
        """The logs that were read, each in its fullest state, and those that are gone."""
        if not self._all:
            return read
        history, live = self._history, logs.as_kept(read, self._reading.person_of)
        runs = {
            Subject.of(subjects.SAVED_RUN.name, one.note.run): one for one in history.saved_runs
        }
        history.saved_runs = list(self._merged(subjects.SAVED_RUN, runs).values())
        if self._kept:
            self._save_logs(self._kept, live)
        known = {file for file, _ in live.values()}
        merged = {
            name: [one for one in found if one[0] not in known] for name, found in read.items()
        }
        found = list(self._fullest(live))
        sessions = {original_path(file.name) for file, kept in found if not _is_stub(file, kept)}
        for file, kept in found:
            if not (_is_stub(file, kept) and original_path(file.name) in sessions):
                merged.setdefault(kept.source, []).append((file, kept.log))
                history.owners |= {file.path: kept.person} if kept.person else {}
        return merged

    def add_side_logs(self) -> None:
        if not self._all:
            return
        history = self._history
        self._add_worklogs()
        boards = (replace(board, path="") for board in history.boards)
        history.boards = self._all_of(subjects.BOARD, ((one.key, one) for one in boards))
        history.boards.sort(key=lambda board: board.key)
        reflogs.put_into(history, self._all_of(subjects.REFLOG, reflogs.as_kept(history)))
        runs = (replace(run, folder=os.path.basename(run.folder)) for run in history.umbra_runs)
        history.umbra_runs = self._all_of(
            subjects.UMBRA_RUN, (((run.started, run.project, run.folder), run) for run in runs)
        )
        history.umbra_runs.sort(key=lambda run: (run.started or 0, run.project, run.folder))
        observed = [("", history.observations)] if history.observations else []
        history.observations = next(iter(self._all_of(subjects.OBSERVATIONS, observed)), [])
        named = history.named_folders
        history.named_folders = self._all_of(subjects.FOLDER, zip(named, named, strict=True))
        history.sightings = self._all_of(subjects.SIGHTING, self._sightings())

    def _take_in(self, kept: Archive, other: Archive) -> None:
        """Copy another archive and record each log's owner, whom only its folder may name."""
        kept.copy_from(other, but=self._forgotten)
        for subject, states in other.of_kind(subjects.LOG):
            for _, _, one in states if subject not in self._forgotten else ():
                if person := self._reading.person_of(_path_in(other.folder, one)):
                    logs.keep(kept, subject, replace(one, person=person))

    def _save_logs(self, archive: Archive, live: Mapping[Subject, tuple[Unit, KeptLog]]) -> None:
        for subject in self._forgotten:  # a copy of the archive may have brought it back
            archive.remove(subject)
        seen = self._merged(subjects.SIGHTING, {}).values()
        colleagues = {one.person for one in seen if one.machine != self._reading.machine}
        for subject, (_, kept) in live.items():
            if not self._is_forgotten(subject, kept):
                logs.keep(archive, subject, kept, colleagues)

    def _fullest(
        self, live: Mapping[Subject, tuple[Unit, KeptLog]]
    ) -> Iterator[tuple[Unit, KeptLog]]:
        stored, homes = self._stored(subjects.LOG), self._homes(subjects.LOG)
        taken: set[str] = set()
        for subject in sorted({*live, *stored}):
            here, kept = live.get(subject, (None, None))
            states = [one for one in stored.get(subject, ()) if self._is_wanted(subject, one.value)]
            versions, stamp = logs.versions(states, kept), repr([one.name for one in states])
            # The file that is still there stands for its own state, or else for a fuller one.
            own = [one for one in versions if kept and one.log.steps is kept.log.steps] or versions
            for version, one in enumerate(versions):
                if here and one is own[0]:
                    self._history.stamps.append((here.path, here.name, stamp))
                    yield here._replace(version=version), one
                    continue
                path = _path_in(homes[subject], one)
                while path in taken:  # as two people's logs, or a log and its backup, may be
                    path = os.path.join(homes[subject], "+", os.path.relpath(path, homes[subject]))
                taken.add(path)
                self._history.stamps.append((path, one.name, stamp))
                yield Unit(path, one.name, 0, stamp, one.is_expected, True, version), one

    def _is_wanted(self, subject: Subject, kept: KeptLog) -> bool:
        if kept.source not in registry.TITLES:
            detail = "it holds the logs of an agent that this pisnap does not know; upgrade pisnap"
            self._history.problems.append(damaged(self._homes(subjects.LOG)[subject], detail))
            return False
        is_asked = self._sources is None or kept.source in self._sources
        return is_asked and not self._is_forgotten(subject, kept)

    def _is_forgotten(self, subject: Subject, kept: KeptLog) -> bool:
        ids = kept.log.header and kept.log.header.id, kept.log.launcher
        return subject in self._forgotten or not self._forgotten_sessions.isdisjoint(ids)

    def _add_worklogs(self) -> None:
        """A work log is known by its first record. One that was cut at the top is a second."""
        history, kind = self._history, subjects.WORKLOG
        faults: defaultdict[str, list[Problem]] = defaultdict(list)
        for found in history.problems:
            faults[found.path].append(found.problem)
        paths, live = {}, {}
        for path, records, remnants in sorted(history.worklogs, key=lambda one: len(one.records)):
            if records:
                paths[subject := Subject.of(kind.name, records[0].id)] = path
                live[subject] = KeptWorklog(
                    records, remnants, faults[path], self._reading.person_of(path)
                )
        history.worklogs = [one for one in history.worklogs if one.path not in paths.values()]
        merged, homes = self._merged(kind, live), self._homes(kind)
        for subject, one in merged.items():
            path = paths.get(subject) or os.path.join(homes[subject], subject.key, "worklog.jsonl")
            history.owners |= {path: one.person} if one.person else {}
            records = one.records
            if subject not in live:
                history.problems += [Located(path, problem, True) for problem in one.problems]
                records = [old for old in records if old.session not in self._forgotten_sessions]
            history.worklogs.append(Worklog(path, records, one.remnants))

    def _sightings(self) -> Iterator[tuple[object, Sighting]]:
        history, machine, today = self._history, self._reading.machine, self._reading.today
        if not (self._kept and today):
            return
        present = (file.path for file in history.files if not file.is_archived)
        own = filterfalse(self._is_collected, present)
        for person in sorted({history.owners.get(path, "") for path in own}):
            yield (person, machine), Sighting(person, machine, today.isoformat())

    def _all_of(self, kind: SubjectKind[T], live: Iterable[tuple[object, T]]) -> list[T]:
        by_subject = {Subject.of(kind.name, identity): value for identity, value in live}
        return list(self._merged(kind, by_subject).values())

    def _merged(self, kind: SubjectKind[T], live: Mapping[Subject, T]) -> dict[Subject, T]:
        """Each subject's states put together, after saving those that were just read."""
        if archive := self._kept:
            for subject, value in live.items():
                own = by_age(archive.states(subject))
                whole = reduce(kind.merge, [*(one.value for one in own), value])
                if not own or msgspec.to_builtins(whole) != msgspec.to_builtins(own[-1].value):
                    archive.add(subject, whole, own[-1] if own else None)
        stored, merged = self._stored(kind), {}
        for subject in sorted({*stored, *live}):
            states = [one.value for one in by_age(stored.get(subject, ()))]
            states += [live[subject]] if subject in live else []
            merged[subject] = reduce(kind.merge, states)
        return merged

    def _stored(self, kind: SubjectKind[T]) -> dict[Subject, list[Kept[T]]]:
        stored: dict[Subject, list[Kept[T]]] = {}
        for archive in self._all:
            for subject, states in archive.of_kind(kind):
                if states:
                    stored.setdefault(subject, []).extend(states)
        return stored

    def _homes(self, kind: SubjectKind[T]) -> dict[Subject, str]:
        """The folder of an archive that has each subject, under which a lost file is placed."""
        return {
            subject: os.path.abspath(archive.folder)
            for archive in self._all
            for subject, _ in archive.of_kind(kind)
        }


def _path_in(archive: str | Path, kept: KeptLog) -> str:
    """The path to give a log that only an archive still has."""
    return os.path.abspath(os.path.join(archive, kept.folders) + kept.name)


def _is_stub(file: Unit, kept: KeptLog) -> bool:
    """Whether a log may have been archived before its header was written in full."""
    header = kept.log.header
    return not (header.cwd or kept.log.steps.rows) if header else file.is_archived
