"""Whose time a task was."""

from collections.abc import Callable, Iterable
from functools import cache

from pisnap.accounting.history import Session
from pisnap.accounting.periods import Period
from pisnap.accounting.work.task import Task
from pisnap.config import Config


def find_people(
    config: Config, sessions: Iterable[Session], period: Period
) -> Callable[[Task], str]:
    """By the folder of the task's session or of its log, else by who alone works on its project.

    The last matters for logs that lie in a project, such as umbra's: as nobody's, their time
    would be added to that of the person who was running them.
    """
    if not config.people:
        return lambda task: ""
    owner = cache(config.person_of)
    by_project: dict[str, set[str]] = {}
    for session in sessions:
        file = session.files[0]
        if (file.header.started or 0) < period.end and (person := owner(file.path)):
            by_project.setdefault(session.project, set()).add(person)

    def person_of(task: Task) -> str:
        candidates = by_project.get(task.project, set())
        return (
            (owner(task.session.files[0].path) if task.session else "")
            or owner(task.path)
            or (min(candidates) if len(candidates) == 1 else "")
        )

    return person_of
