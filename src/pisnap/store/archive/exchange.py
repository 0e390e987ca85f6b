"""Saving facts to some archives and restoring those that are gone, whichever archives those are."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from msgspec.structs import replace

from pisnap.facts.extensions import TeamBoard, UmbraRun, Worklog
from pisnap.facts.history import History, SavedRun
from pisnap.facts.problems import Located
from pisnap.store.archive import kinds
from pisnap.store.archive.files import ArchiveKey
from pisnap.store.archive.folder import ArchiveFolder, merged_states
from pisnap.store.archive.kinds import ArchivedWorklog, FactKind

T = TypeVar("T")

Keepers = Iterable[ArchiveFolder]  # the archives to which a fact is saved


class Exchange:
    """A history and the archives that restore to it, each with the folder for its lost files."""

    def __init__(self, history: History, restoring: Mapping[ArchiveFolder, str]) -> None:
        self._history, self._restoring = history, restoring

    def facts(
        self, kind: FactKind[T], found: Iterable[tuple[object, T, Keepers]]
    ) -> dict[ArchiveKey, T]:
        """Save facts, each given with its identity and its keepers. Return all of their kind."""
        live = {ArchiveKey.of(kind.name, name): (fact, keepers) for name, fact, keepers in found}
        for key, (fact, keepers) in live.items():
            for archive in keepers:
                archive.save(kind, {key: fact})
        return merged_states(self._restoring, kind, {key: live[key][0] for key in live})

    def folders(self, kind: FactKind[T]) -> dict[ArchiveKey, str]:
        """For each key, the folder in which to place its file if that is lost."""
        restoring = self._restoring.items()
        return {key: folder for archive, folder in restoring for key, _ in archive.of_kind(kind)}

    def saved_runs(self, keepers: Callable[[SavedRun], Keepers]) -> None:
        runs = ((run.note.run, run, keepers(run)) for run in self._history.saved_runs)
        self._history.saved_runs = list(self.facts(kinds.SAVED_RUN, runs).values())

    def boards(self, keepers: Callable[[TeamBoard], Keepers]) -> None:
        live = self._history.boards
        paths = {board.key: board.path for board in live}
        found = ((board.key, replace(board, path=""), keepers(board)) for board in live)
        known = sorted(self.facts(kinds.BOARD, found).values(), key=lambda board: board.key)
        self._history.boards = [replace(board, path=paths.get(board.key, "")) for board in known]

    def umbra_runs(self, keepers: Callable[[UmbraRun], Keepers]) -> None:
        live = {run.identity: run for run in self._history.umbra_runs}
        found = ((key, replace(run, folder=key[-1]), keepers(run)) for key, run in live.items())
        known = (live.get(run.identity, run) for run in self.facts(kinds.UMBRA_RUN, found).values())
        self._history.umbra_runs = sorted(known, key=lambda run: run.order)

    def worklogs(
        self,
        keepers: Callable[[Worklog], Keepers],
        owner: Callable[[Worklog, str], str] = lambda worklog, stored_name: "",
    ) -> None:
        history, kind = self._history, kinds.WORKLOG
        stored, paths, found = merged_states(self._restoring, kind, {}), {}, []
        for name, worklog in _named(history.worklogs, stored):
            path, records, remnants = worklog
            paths[key := ArchiveKey.of(kind.name, name)] = path
            faults = [located.problem for located in history.problems if located.path == path]
            person = owner(worklog, stored[key].person if key in stored else "")
            live = ArchivedWorklog(records, remnants, faults, person)
            found.append((name, live, keepers(worklog)))
        by_path, folders = {log.path: log for log in history.worklogs}, self.folders(kind)
        for key, known in self.facts(kind, found).items():
            if not (path := paths.get(key, "")):
                path = os.path.join(folders[key], key.digest, "worklog.jsonl")
                history.problems += [Located(path, problem, True) for problem in known.problems]
            history.owners |= {path: known.person} if known.person else {}
            by_path[path] = Worklog(path, known.records, known.remnants)
        history.worklogs = list(by_path.values())


def _named(
    worklogs: Iterable[Worklog], stored: Mapping[ArchiveKey, ArchivedWorklog]
) -> Iterator[tuple[str, Worklog]]:
    """Each work log with the id of its first record, so that one cut at the top is a new one.

    Copies begin alike. The one that goes on from the archive's, or else the longest, has that id.
    Another goes by the first record of its own, and a mere backup is left out.
    """

    def claim(worklog: Worklog) -> tuple[bool, int]:
        old = stored.get(ArchiveKey.of(kinds.WORKLOG.name, worklog.records[0].id))
        last = [record.id for record in old.records[-1:]] if old else []
        return any(record.id in last for record in worklog.records), len(worklog.records)

    taken: defaultdict[str, set[str]] = defaultdict(set)
    for worklog in sorted((log for log in worklogs if log.records), key=claim)[::-1]:
        ids = [record.id for record in worklog.records]
        if own := [id for id in ids if id not in taken[ids[0]]]:
            yield own[0], worklog
        taken[ids[0]].update(ids)
