"""Whose work is it: by project folder, or by the label in a work log."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from pisnap.accounting.history import Session
from pisnap.accounting.labels import Keys, Labels
from pisnap.accounting.projects import matches_project
from pisnap.accounting.selection import Selection, SessionExcerpt, Share, Side, select
from pisnap.accounting.work.task import Task
from pisnap.config.clients import Client
from pisnap.errors import UsageError


class Assignment:
    """The clients that each piece of work matches. More than one is an error."""

    def __init__(self, clients: Mapping[str, Client], tasks: Iterable[Task], until: int) -> None:
        """Labels from `until` on are ignored, so that they cannot touch a closed period."""
        self._clients = clients
        self._by_project: dict[str, Keys] = {}
        by_session: defaultdict[Session, list[tuple[Task, Keys | None]]] = defaultdict(list)
        for task in tasks if clients else ():
            if task.session and task.start < until:
                by_session[task.session].append((task, self._labelled(task)))
        self._labels = {
            session.key: Labels(session, own, until)
            for session, own in by_session.items()
            if any(keys is not None for _, keys in own)
        }

    def of_project(self, project: str) -> Keys:
        if project not in self._by_project:
            self._by_project[project] = frozenset(
                key
                for key, client in self._clients.items()
                if any(matches_project(glob, project) for glob in client.projects)
            )
        return self._by_project[project]

    def shares(self, session: Session) -> dict[Keys, Share]:
        """What goes to each set of clients. Most sessions go whole, as one empty share."""
        by_project = self.of_project(session.project)
        labels = self._labels.get(session.key)
        if labels is None:
            return {by_project: {}}
        stretches = list(labels.stretches())
        shares: dict[Keys, dict[Side, list[range]]] = {
            by_project | by_label: {side: [] for side, _, _ in stretches}
            for by_label in sorted(labels.used(), key=sorted)
        }
        for side, slots, by_label in stretches:
            shares[by_project | by_label][side].append(slots)
        return {keys: share if len(shares) > 1 else {} for keys, share in shares.items()}

    def of_client(self, client: str, sessions: Iterable[Session]) -> tuple[list[Session], Share]:
        """The sessions that are a client's in whole or in part, and those parts."""
        own: list[Session] = []
        wanted: dict[Side, list[range]] = {}
        for session in sessions:
            shares = [share for keys, share in self.shares(session).items() if client in keys]
            if shares:
                own.append(session)
            for side, slots in (pair for share in shares for pair in share.items()):
                wanted.setdefault(side, []).extend(slots)
        return own, wanted

    def divide(self, selection: Selection) -> Iterator[tuple[Keys, SessionExcerpt]]:
        """Each selected session, or each of its shares in which it did anything."""
        for one in selection.sessions:
            for keys, share in self.shares(one.session).items():
                if share:
                    narrowed = select([one.session], replace(selection.filter, share=share))
                    yield from ((keys, part) for part in narrowed.sessions)
                else:
                    yield keys, one

    def of_task(self, task: Task) -> Keys:
        by_label = self._labelled(task)
        if by_label is None and task.session and (labels := self._labels.get(task.session.key)):
            by_label = labels.of_task(task)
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
            "change their `projects` or `labels` so that it matches one"
        )
    return next(iter(keys), None)
