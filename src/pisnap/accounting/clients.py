"""Whose work is it: by project folder, or by the label in a work log."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from pisnap.accounting.history import Session
from pisnap.accounting.projects import matches_project
from pisnap.accounting.selection import Selection, SessionExcerpt, select, share_of
from pisnap.accounting.work.task import Task
from pisnap.config.clients import Client
from pisnap.errors import UsageError
from pisnap.records.instants import END_OF_TIME, SLOT_MS

Keys = frozenset[str]

_NOBODY: Keys = frozenset()


class Assignment:
    """The clients that each piece of work matches, in any range. More than one is an error."""

    def __init__(self, clients: Mapping[str, Client], tasks: Iterable[Task]) -> None:
        """`tasks` are the measured ones, in the order they began."""
        self._clients = clients
        self._by_project: dict[str, Keys] = {}
        by_session = defaultdict(list)
        for task in tasks if clients else ():
            if task.session:
                by_session[task.session.key].append((task, self._labelled(task)))
        self._changes = {key: _label_changes(own) for key, own in by_session.items()}

    def of_project(self, project: str) -> Keys:
        if project not in self._by_project:
            self._by_project[project] = frozenset(
                key
                for key, client in self._clients.items()
                if any(matches_project(glob, project) for glob in client.projects)
            )
        return self._by_project[project]

    def shares(self, session: Session) -> dict[Keys, list[range]]:
        """The slots of a session that go to each set of clients. Most sessions have one share."""
        by_project = self.of_project(session.project)
        changes = self._changes.get(session.key, [(0, _NOBODY)])
        ends = [*(slot for slot, _ in changes[1:]), END_OF_TIME // SLOT_MS]
        shares: dict[Keys, list[range]] = {}
        for (start, by_label), end in zip(changes, ends, strict=True):
            shares.setdefault(by_project | by_label, []).append(range(start, end))
        return shares

    def divide(self, selection: Selection) -> Iterator[tuple[Keys, SessionExcerpt]]:
        """Each selected session, or each of its shares in which it did anything."""
        for one in selection.sessions:
            shares = self.shares(one.session)
            if len(shares) == 1:
                yield next(iter(shares)), one
                continue
            for keys, slots in shares.items():
                filter = replace(selection.filter, shares=share_of(one.session, slots))
                yield from ((keys, share) for share in select([one.session], filter).sessions)

    def of_task(self, task: Task) -> Keys:
        """A measured task goes by its own label, and an inferred one by its session's."""
        by_label = self._labelled(task)
        if not task.records and task.session and (changes := self._changes.get(task.session.key)):
            position = bisect_right(changes, task.start // SLOT_MS, key=lambda change: change[0])
            by_label = changes[max(position - 1, 0)][1]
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


def _label_changes(tasks: Sequence[tuple[Task, Keys | None]]) -> list[tuple[int, Keys]]:
    """The slots from which a session's usage goes to other clients, starting with slot 0.

    A task's label holds until the next task. Usage is known by the quarter hour, so one in which
    two labels meet goes to neither.
    """
    meeting: defaultdict[int, set[Keys]] = defaultdict(set)
    starts = [task.start // SLOT_MS for task, _ in tasks]
    for start, (task, keys) in zip(starts, tasks, strict=True):
        if keys is not None:
            meeting[start].add(keys)
            meeting[(task.spans[-1][1] - 1) // SLOT_MS if task.spans else start].add(keys)

    changes = [(0, _NOBODY)]
    for slot in sorted({*starts, *meeting, *(slot + 1 for slot in meeting)}):
        labels = meeting.get(slot) or {tasks[bisect_right(starts, slot) - 1][1] or _NOBODY}
        keys = next(iter(labels)) if len(labels) == 1 else _NOBODY
        if keys != changes[-1][1]:
            changes.append((slot, keys))
    return changes
