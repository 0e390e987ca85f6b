"""Whose logs they are: by the names that they are given, and by the homes they come from."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property, partial
from itertools import combinations
from os.path import normpath, sep
from typing import NamedTuple

from pisnap.config import Config
from pisnap.config.starter import people_table
from pisnap.errors import UsageError
from pisnap.facts.history import THIS_MACHINE, History, LogFile
from pisnap.facts.instants import Span
from pisnap.facts.intervals import overlap, union
from pisnap.facts.paths import login_in
from pisnap.ledger.model import Session
from pisnap.ledger.tasks import Task
from pisnap.ledger.user_homes import UserHome, proposed_names, user_homes, where_found


def named_person(config: Config, history: History, path: str) -> str:
    """The person whom [people], or else an archive, names for a log; empty if neither does."""
    return config.person_of(path) or history.owners.get(path, "")


class People:
    def __init__(
        self, config: Config, history: History, project_of: Callable[[str], str], until: int
    ) -> None:
        """Name the logs' owners. Logs from `until` on are ignored, to spare a closed period."""
        self._config, self._history = config, history
        self._named = cache(partial(named_person, config, history))
        self._by_project: defaultdict[str, set[str]] = defaultdict(set)
        self._implied: dict[str, str] = {}  # by path, for logs that no folder or archive names
        self._has_names = bool(config.people or history.owners)
        if not self._has_names:
            return
        for file in history.files:
            if person := config.person_with_login(login_in(file.root.folder)):
                self._implied[file.path] = person
        known = [file for file in self._homes if (file.header.started or 0) < until]
        self._name_this_machine(known)
        for file in known:
            person = self._owner(file.path)
            # A copy of another's session does not show that its holder works in that project.
            if person and self._shared.get(_session(file), [person])[0] == person:
                self._by_project[project_of(file.folder)].add(person)

    def of_project(self, project: str) -> frozenset[str]:
        return frozenset(self._by_project.get(project, ()))

    def person(self, paths: Iterable[str], project: str) -> str:
        """The owner of the first of these logs that has one, or else the project's only person.

        The last matters for logs that lie in a project, and in nobody's folder. Their time
        would otherwise be added to that of the person who was running them.
        """
        for path in paths if self._has_names else ():
            if (person := self._owner(path)) or path in self._began_unnamed:
                return person
        candidates = self._by_project.get(project, ())
        return min(candidates) if len(candidates) == 1 else ""

    def in_order_of_claim(self, files: Sequence[LogFile]) -> Sequence[LogFile]:
        """The files in the order in which they claim the steps that several of them hold.

        That is the order given, except for two people's logs of one session. What both hold is
        the work of whoever began it.
        """
        if not self._has_names:
            return files
        places: dict[tuple[str, str], int] = {}
        for place, file in enumerate(files):
            places.setdefault(_session(file), place)

        def claim(place: int) -> tuple[int, ...]:
            session, person = _session(files[place]), self._owner(files[place].path)
            if session not in self._shared:
                return (place,)
            return places[session], self._shared[session].index(person)

        return [files[place] for place in sorted(range(len(files)), key=claim)]

    def holders(self, session: Session) -> Sequence[str]:
        """The people who have a session's log, if several do, beginning with its author."""
        return self._shared.get((session.id, session.folder), ()) if self._has_names else ()

    @cached_property
    def has_several_homes(self) -> bool:
        """Whether the logs come from several homes, or from one login in several places."""
        return sum(len(home.places) for home in set(self._homes.values())) > 1

    def require_names(self, parts: Iterable[Task]) -> None:
        """Stop where parallel work may be one person's or two people's."""
        busy: defaultdict[tuple[str, UserHome, bool], list[Span]] = defaultdict(list)
        for part in parts:
            files = part.attribution.session.files
            if home := self._homes.get(files[0]) if files else None:
                is_named = bool(self._owner(files[0].path))
                busy[part.attribution.person, home, is_named] += part.spans
        times = [(*key, union(spans)) for key, spans in busy.items()]
        for first, second in combinations(times, 2):
            person, home, is_named, spans = first
            other_person, other, is_other_named, other_spans = second
            is_open = person == other_person and not (is_named and is_other_named)
            # One login on two machines, of which only one has a name.
            is_split = home is other and len(home.places) > 1 and bool(person) != bool(other_person)
            if (is_split or (is_open and home.may_differ(other))) and _meet(spans, other_spans):
                raise UsageError(self._question(person or other_person, home, other))

    def _question(self, person: str, home: UserHome, other: UserHome) -> str:
        present = {name: list(folders) for name, folders in self._config.people.items()}
        apart = proposed_names(self._homes.values(), {*present, *self._history.owners.values()})
        name = person or min(apart, default=home.name)
        folders = [*present.get(name, ()), *(path for paths in apart.values() for path in paths)]
        where = "in place of the [people] in" if present else "at the end of"
        both = f"{home.name} in two places" if home is other else f"{home.name} and {other.name}"
        return (
            f"the logs of {both} show work at the same time, and nothing "
            f"says whether that is one person's. Put one of these {where} pisnap.toml.\n\n"
            "# One person, whose parallel work counts once:\n"
            f"{people_table(present | {name: folders})}\n"
            "# Different people, whose time adds up:\n"
            f"{people_table(present | apart).rstrip()}"
        )

    def _owner(self, path: str) -> str:
        return self._named(path) or self._implied.get(path, "")

    @cached_property
    def _homes(self) -> dict[LogFile, UserHome]:
        return user_homes(self._history, lambda file: self._owner(file.path))

    def _name_this_machine(self, known: Iterable[LogFile]) -> None:
        """One machine is one person: where its named logs are all one person's, so are the rest."""
        found = {file: where_found(file, self._history) for file in self._homes}
        own = [file for file in known if found[file].is_own]
        named = [file for file in own if self._owner(file.path)]
        if len(names := {self._owner(file.path) for file in named}) != 1:
            return
        typed = [normpath(folder) for listed in self._config.people.values() for folder in listed]
        roots = {found[file].root for file in own} - {""}
        if any(folder.startswith(root + sep) for folder in typed for root in roots):
            return  # [people] divides an agent's own folder
        # An archive names all that a machine had by then. Less than that is a colleague's copy.
        if not any(self._config.person_of(file.path) for file in named):
            logins = {found[file].login for file in own if not self._owner(file.path)} - {""}
            if own[: len(named)] != named or logins - {found[file].login for file in named}:
                return
        for file, home in self._homes.items():
            if home.is_this_machine and found[file].place == THIS_MACHINE:
                self._implied.setdefault(file.path, *names)

    @cached_property
    def _began_unnamed(self) -> set[str]:
        """The paths of unnamed logs of which someone with a name has only a copy."""
        shared = (file for file in self._history.files if _session(file) in self._shared)
        return {file.path for file in shared if not self._shared[_session(file)][0]}

    @cached_property
    def _shared(self) -> dict[tuple[str, str], list[str]]:
        """For each session that several people hold, those people, the best claim first."""
        held: defaultdict[tuple[str, str], dict[str, LogFile]] = defaultdict(dict)
        for file in self._history.files:
            logs, person = held[_session(file)], self._owner(file.path)
            logs[person] = max(logs.get(person, file), file, key=_end)
        shared = {session: logs for session, logs in held.items() if len(logs) > 1}
        others: defaultdict[str, list[LogFile]] = defaultdict(list)
        for file in self._homes if shared else ():
            if _session(file) not in shared:
                others[self._owner(file.path)].append(file)
        habits = cache(lambda person: _habits(person, others[person]))
        return {session: _by_claim(logs, habits) for session, logs in shared.items()}


class _Habits(NamedTuple):
    """What a person's name and other sessions show."""

    logins: set[str]
    busy: list[Span]


def _habits(person: str, files: Sequence[LogFile]) -> _Habits:
    logins = {person.casefold(), *(login_in(file.folder) for file in files)} - {""}
    return _Habits(logins, union(span for file in files for span in _turns(file)))


def _by_claim(logs: Mapping[str, LogFile], habits: Callable[[str], _Habits]) -> list[str]:
    """The people who hold one session, beginning with whoever began it.

    The first sign that tells them apart decides: it ran in their home; their log does not break
    off in a turn that another goes on with; they were not at other work. With no sign, the log
    that ends first was handed over.
    """
    shortest, longest = min(logs.values(), key=_end), max(logs.values(), key=_end)

    def doubts(person: str) -> tuple[bool, bool, bool, int]:
        last, turns = logs[person].log.steps.rows - 1, longest.log.turns
        return (
            login_in(shortest.folder) not in habits(person).logins,
            any(
                first <= last < final
                for first, final in zip(turns.first_step, turns.last_step, strict=True)
            ),
            _meet(habits(person).busy, _turns(shortest)),
            _end(logs[person]),
        )

    return sorted(logs, key=doubts)


def _session(file: LogFile) -> tuple[str, str]:
    return file.header.id, file.header.cwd


def _end(file: LogFile) -> int:
    return max(file.log.steps.at[-1:], default=0)


def _turns(file: LogFile) -> Iterable[Span]:
    """The turns that a log did not inherit, as a fork's copy of a turn is no other work."""
    turns = zip(file.log.turns.start, file.log.turns.end, strict=True)
    return (turn for turn in turns if turn[0] >= file.header.born)


def _meet(spans: Sequence[Span], others: Iterable[Span]) -> bool:
    return any(overlap(spans, span) for span in others)
