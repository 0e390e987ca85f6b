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
from pisnap.records.paths import is_absolute, normal_path, path_ending, session_folder_name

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
            keys = self._labelled(task)
            if task.session and task.start < period.end and keys is not None:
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
        by_label = self._labelled(task)
        if by_label is None and task.session:
            by_label = self._by_label.get(task.session.key)
        by_project = self.of_project(task.project)
        return by_project | by_label if by_label else by_project

    def _labelled(self, task: Task) -> Keys | None:
        """None without a label; empty for the label of a client that is not configured."""
        if not (task.records and task.records[0].labels):
            return None
        labels = {label.casefold() for label in task.records[0].labels}
        return frozenset(key for key, one in self._clients.items() if labels & one.known_as(key))


def sole_client(keys: Keys, project: str) -> str | None:
    if len(keys) > 1:
        raise UsageError(
            f"work in {project} matches more than one client: {' and '.join(sorted(keys))}; "
            "change their `projects` or `labels` so that it matches one, or, if a session "
            "changed its label, report on a range before or after the change"
        )
    return next(iter(keys), None)


def own_work_only(session: Session, client: Client) -> Session:
    """The session as a statement sees it, with no trace of what other folders' sessions did.

    Copies go, as they may be of another client's work. So does inherited history that is not
    known to come from this client, which a fork owns only while its parent's log is not at hand.
    """

    def stripped(file: LogFile) -> LogFile:
        is_foreign = _forked_from_elsewhere(file, client)
        owned = [part for part in file.owned if not (is_foreign and part.inherited)]
        return replace(file, owned=owned, copies=[], origin=None)

    files, subagents = map(stripped, session.files), map(stripped, session.subagents)
    return replace(session, files=list(files), subagents=list(subagents))


def _forked_from_elsewhere(file: LogFile, client: Client) -> bool:
    if file.launcher or not file.header.parent:
        return False
    # The name of the parent's folder cannot be decoded, so the client's paths are encoded. That
    # makes "app/beta" look like "app-beta", so subfolders do not count here.
    folder = path_ending(file.header.parent, 2).partition("/")[0].lower()
    globs = (
        glob if is_absolute(glob) else f"*/{glob}" for glob in map(normal_path, client.projects)
    )
    own = (session_folder_name(path).lower() for path in (file.header.cwd, *globs))
    return not any(folder == name or fnmatchcase(folder, name) for name in own)
