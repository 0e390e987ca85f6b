"""Whose work is it: by project folder, or by the label in a work log."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from pisnap.accounting.history import LogFile, Session
from pisnap.accounting.periods import Period
from pisnap.accounting.projects import matches_project
from pisnap.accounting.work.task import Task
from pisnap.config.clients import Client
from pisnap.errors import UsageError
from pisnap.records.paths import path_ending, session_folder_name

Keys = frozenset[str]


class Assignment:
    """The clients that each session and task matches in one period. More than one is an error."""

    def __init__(
        self, clients: Mapping[str, Client], tasks: Iterable[Task], period: Period
    ) -> None:
        self._clients = clients
        self._by_project: dict[str, Keys] = {}
        # A session goes by its labels in the period or, failing that, by its last label before.
        self._by_label: dict[tuple[str, str], Keys] = {}
        labelled_in_period = set()
        for task in tasks:
            if task.session and task.start < period.end and (keys := self._labelled(task)):
                session = task.session.key
                if session in labelled_in_period:
                    keys |= self._by_label[session]
                self._by_label[session] = keys
                if task.start >= period.start:
                    labelled_in_period.add(session)

    def of_project(self, project: str) -> Keys:
        if project not in self._by_project:
            self._by_project[project] = frozenset(
                key
                for key, client in self._clients.items()
                if any(matches_project(glob, project) for glob in client.projects)
            )
        return self._by_project[project]

    def of_session(self, session: Session) -> Keys:
        return self.of_project(session.project) | self._by_label.get(session.key, frozenset())

    def of_task(self, task: Task) -> Keys:
        by_label = self._labelled(task) or (task.session and self._by_label.get(task.session.key))
        by_project = self.of_project(task.project)
        return by_project | by_label if by_label else by_project

    def _labelled(self, task: Task) -> Keys:
        if not (task.records and task.records[0].labels):
            return frozenset()
        labels = {label.casefold() for label in task.records[0].labels}
        return frozenset(key for key, one in self._clients.items() if labels & one.known_as(key))


def sole_client(keys: Keys, project: str) -> str | None:
    if len(keys) > 1:
        raise UsageError(
            f"work in {project} matches more than one client: {' and '.join(sorted(keys))}; "
            "change their `projects` or `labels` so that it matches one"
        )
    return next(iter(keys), None)


def own_work_only(session: Session, client: Client) -> Session:
    """The session as a statement sees it, with no trace of what other folders' sessions did.

    Copies go, as they may be of another client's work. So does history inherited from another
    client's folder, which the fork owns only when that client's logs are not at hand.
    """

    def stripped(file: LogFile) -> LogFile:
        is_foreign = _forked_from_elsewhere(file, client)
        owned = [part for part in file.owned if not (is_foreign and part.inherited)]
        return replace(file, owned=owned, copies=[], origin=None)

    files, subagents = map(stripped, session.files), map(stripped, session.subagents)
    return replace(session, files=list(files), subagents=list(subagents))


def _forked_from_elsewhere(file: LogFile, client: Client) -> bool:
    folder = path_ending(file.header.parent or "", 2).partition("/")[0]
    if file.launcher or not (folder.startswith("--") and folder.endswith("--")):
        return False
    if folder.lower() == session_folder_name(file.header.cwd).lower():
        return False
    # The folder's name cannot be decoded, so the client's globs are encoded instead.
    globs = (session_folder_name(glob).strip("-") for glob in client.projects)
    return not any(fnmatchcase(folder, f"*-{glob}-*") for glob in globs)
