"""Whose logs they are."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from pisnap.config import Config
from pisnap.facts.history import History, LogFile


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

    def in_order_of_claim(self, files: Sequence[LogFile]) -> Sequence[LogFile]:
        """The files in the order in which they claim the steps that several of them hold.

        That is the order given, except for two people's logs of one session: the log that ends
        first was handed over, so it comes first, and what both hold is its owner's work.
        """
        if not self._by_project:
            return files
        places: dict[tuple[str, str], int] = {}
        ends: defaultdict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        for place, file in enumerate(files):
            places.setdefault(session := (file.header.id, file.header.cwd), place)
            last, person = max(file.log.steps.at[-1:], default=0), self._owner(file.path)
            ends[session][person] = max(ends[session].get(person, 0), last)

        def claim(place: int) -> tuple[int, int]:
            session = files[place].header.id, files[place].header.cwd
            if len(ends[session]) < 2:
                return place, 0
            return places[session], ends[session][self._owner(files[place].path)]

        return [files[place] for place in sorted(range(len(files)), key=claim)]

    def of_project(self, project: str) -> frozenset[str]:
        return frozenset(self._by_project.get(project, ()))

    def person(self, paths: Iterable[str], project: str) -> str:
        """By the first of these logs in a person's folder, else by who alone works on the project.

        The last matters for logs that lie in a project, such as umbra's: as nobody's, their time
        would be added to that of the person who was running them.
        """
        if person := next(filter(None, map(self._owner, paths)), None):
            return person
        candidates = self._by_project.get(project, ())
        return min(candidates) if len(candidates) == 1 else ""
