"""What a whole history holds, whatever the filter: for telling a mistyped name from a quiet one."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from pisnap.config import Config
from pisnap.facts.history import History
from pisnap.ledger.people import named_person


class LogSeen(NamedTuple):
    path: str
    person: str  # empty if nobody is named for it
    latest: int  # the time of its latest step; 0 if it has none


class Inventory:
    def __init__(self, history: History, config: Config) -> None:
        self._history, self._config = history, config
        self.sightings = history.sightings
        self.archived_people = set(history.owners.values())

    @cached_property
    def models(self) -> set[str]:
        return {action.model for file in self._history.files for action in file.log.actions} - {""}

    @cached_property
    def sources(self) -> set[str]:
        return {file.producer.name for file in self._history.files}

    @cached_property
    def paths(self) -> list[str]:
        """Of all that a person can own: sessions' logs, and timers'."""
        history = self._history
        return [file.path for file in history.files] + [timed.path for timed in history.worklogs]

    @cached_property
    def missing_sessions(self) -> set[str]:
        """The ids of the sessions that forks came from and whose logs were not read."""
        return {file.origin.id for file in self._history.files if file.origin and not file.parent}

    @cached_property
    def first_written(self) -> int:
        """The earliest time that any log shows; 0 if none shows one."""
        times = (filter(None, file.log.steps.at) for file in self._history.files)
        return min(filter(None, (next(dated, 0) for dated in times)), default=0)

    @cached_property
    def last_written(self) -> int:
        """The latest time at which any log ends."""
        logs = (file.log for file in self._history.files)
        return max((log.steps.at[-1] for log in logs if log.steps.rows), default=0)

    def logs(self) -> Iterator[LogSeen]:
        for file in self._history.files:
            person = named_person(self._config, self._history, file.path)
            yield LogSeen(file.path, person, file.log.latest)
