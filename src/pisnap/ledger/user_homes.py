"""Grouping logs by the user's home that they come from, before anyone is named."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from itertools import count
from os.path import basename, dirname, sep
from typing import NamedTuple

from pisnap.facts.history import THIS_MACHINE, History, LogFile
from pisnap.facts.paths import login_in


@dataclass(eq=False)
class UserHome:
    """The logs that are surely one person's: this machine's, one login's, or else one folder's."""

    name: str  # to propose for that person
    is_this_machine: bool = False
    logins: set[str] = field(default_factory=set)
    places: set[str] = field(default_factory=set)
    agents: set[str] = field(default_factory=set)
    has_archive: bool = False
    folders: set[str] = field(default_factory=set)  # what [people] needs for its unnamed logs

    def may_differ(self, other: "UserHome") -> bool:
        """Whether two people may be behind them. Two agents' folders alone are no sign of that."""
        if self.logins and other.logins:
            return self is not other
        is_twice = self.has_archive or other.has_archive or bool(self.agents & other.agents)
        return is_twice and self.places.isdisjoint(other.places)


class _LogPlace(NamedTuple):
    """Where a log was found."""

    root: str  # the folder in which the log was found; empty if it is none of `History.places`
    place: str
    login: str
    is_own: bool  # it is this machine's, and not just in an archive that may be shared


def user_homes(history: History, owner: Callable[[LogFile], str]) -> dict[LogFile, UserHome]:
    """The home of each session's log."""
    found = {file: where_found(file, history) for file in history.files if not file.launcher}
    own_logins = {where.login for where in found.values() if where.is_own} - {""}
    logins: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for where in found.values():
        if where.login and where.place != THIS_MACHINE:
            logins[where.place][where.login] += 1

    by_key = {THIS_MACHINE: UserHome(min(own_logins, default="me"), is_this_machine=True)}
    homes: dict[LogFile, UserHome] = {}
    tenants: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
    for file, (root, place, login, is_own) in found.items():
        login = login or max(logins[place], key=logins[place].__getitem__, default="")
        key = THIS_MACHINE if is_own or login in own_logins else login or place
        home = homes[file] = by_key.get(key) or by_key.setdefault(key, UserHome(basename(key)))
        home.logins.update(filter(None, [login]))
        home.places.add(place)
        home.agents.add(file.producer.name)
        home.has_archive |= root in history.archives and place != THIS_MACHINE
        tenants[place].add((key, owner(file)))

    unnamed = [(file, homes[file], found[file]) for file in homes if not owner(file)]
    for _, home, (root, place, login, is_own) in unnamed:
        if place != THIS_MACHINE and (len(tenants[place]) == 1 or not home.logins):
            home.folders.add(place)
        elif is_own and root:
            home.folders.add(root)
        elif login:  # in a folder that others' logs lie in too
            home.folders.add(f"~{login}")
    for file, home, where in unnamed:
        home.folders = home.folders or {where.root or dirname(file.path)}
    return homes


def where_found(file: LogFile, history: History) -> _LogPlace:
    places = history.places
    root = max((root for root in places if file.path.startswith(root + sep)), key=len, default="")
    root = file.path if file.path in places else root
    place = places.get(root, THIS_MACHINE)
    is_own = place == THIS_MACHINE and root not in history.archives
    return _LogPlace(root, place, login_in(file.folder), is_own)


def proposed_names(homes: Iterable[UserHome], taken: Collection[str]) -> dict[str, list[str]]:
    """A [people] table that makes a new person of each home with unnamed logs."""
    table: dict[str, list[str]] = {}
    for home in sorted(set(homes), key=lambda home: (home.name, sorted(home.folders))):
        if home.folders:
            names = (home.name if number == 1 else f"{home.name} {number}" for number in count(1))
            free = next(name for name in names if name not in table and name not in taken)
            table[free] = sorted(home.folders)
    return table
