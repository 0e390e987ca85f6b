"""Whose logs they are."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache

from pisnap.config import Config
from pisnap.facts.history import History


class People:
    def __init__(
        self, config: Config, history: History, project_of: Callable[[str], str], until: int
    ) -> None:
        """Logs from `until` on are ignored, so that they cannot touch a closed period."""
        self._owner = cache(lambda path: config.person_of(path) or history.owners.get(path, ""))
        self._by_project: defaultdict[str, set[str]] = defaultdict(set)
        for file in history.files if config.people or history.owners else ():
            is_known = not file.launcher and (file.header.started or 0) < until
            if is_known and (person := self._owner(file.path)):
                self._by_project[project_of(file.folder)].add(person)

    def person(self, paths: Iterable[str], project: str) -> str:
        """By the first of these logs in a person's folder, else by who alone works on the project.

        The last matters for logs that lie in a project, such as umbra's: as nobody's, their time
        would be added to that of the person who was running them.
        """
        if person := next(filter(None, map(self._owner, paths)), None):
            return person
        candidates = self._by_project.get(project, ())
        return min(candidates) if len(candidates) == 1 else ""
