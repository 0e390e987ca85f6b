"""Where the logs are."""

import os
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from pisnap.arguments import AnyPath, OptionalPath, Paths, PathsByName, as_path, as_paths
from pisnap.errors import UsageError
from pisnap.facts.history import THIS_MACHINE
from pisnap.facts.paths import is_below, normal_path, plain_path
from pisnap.facts.text import printable
from pisnap.facts.unread import Unread
from pisnap.sources import registry
from pisnap.sources.discovery import list_folder
from pisnap.sources.pi import places


class Home(NamedTuple):
    """A folder of one agent's logs, which has an archive of its own in the user's data folder."""

    source: str
    path: str  # absolute
    also: tuple[str, ...] = ()  # other folders that count as part of it

    def holds(self, path: str) -> bool:
        return any(is_below(path, folder) for folder in (self.path, *self.also))


@dataclass(frozen=True, kw_only=True)
class Locations:
    """What to read. Without `session_dirs`, each agent directory's own sessions are read."""

    agent_dirs: Paths = Paths()
    session_dirs: Paths = Paths()
    project_dirs: Paths = Paths()
    worklogs: Paths = Paths()
    discover: bool = True  # also look for extensions' logs in the sessions' working directories
    kankaku_dir: str = ".kankaku"  # absolute, or relative to each project
    project_settings: bool = True  # with `agent_dirs`, also read each project's own session folder
    # A project to discover, although no session may name it.
    start_dir: OptionalPath = OptionalPath()
    # The homes of agents other than Pi, by the name of their source: {"claude": [folder]}.
    homes: PathsByName = PathsByName()
    # Files and folders of logs outside any home. Each log goes to the source that recognises it.
    loose: Paths = Paths()
    archives: Paths = Paths()  # to read as well
    lost_archives: Paths = Paths()  # that should be read, and have gone
    kept_archive: OptionalPath = OptionalPath()  # to read, and to keep up to date
    # The agents to add to it, beside those that it holds. All, if this is None or it holds none.
    kept_sources: Collection[str] | None = None
    # Folders that hold logs or archives from other machines. `kept_archive` takes those in too.
    collected: Paths = Paths()
    named: Paths = Paths()  # the folders above that a user named, and that may be anyone's
    archived_sources: Collection[str] | None = None  # which of their agents to read; None for all
    left_out: Sequence[Unread] = ()  # the logs that may share a cost with these
    # What finds places that hold the logs in `left_out`, or others of the same kind.
    find_left_out: Callable[[Sequence[Unread]], list["Locations"]] | None = None
    data_archive: OptionalPath = OptionalPath()  # in the data folder, with one for each home
    kept_homes: Sequence[Home] = ()  # those to keep there, of which some may have vanished
    keeps_strays: bool = True  # also keep the logs outside them, such as those in a project
    restores: bool = True  # whether that archive stands in for what was deleted
    unrestored: Sequence[Home] = ()  # if not, the homes whose deleted logs count as left out

    def __post_init__(self) -> None:
        if unknown := self.homes.keys() - (registry.TITLES.keys() - {registry.PI}):
            raise UsageError(f"`homes` names no other agent that pisnap reads: {min(unknown)!r}")

    def sources(self) -> list[str]:
        """The names of the sources to read. Pi's is one unless only other agents are named."""
        of_pi = self.agent_dirs or self.session_dirs or self.project_dirs or not self.homes
        others = [name for name in registry.TITLES if name in self.homes]
        return [registry.PI, *others] if of_pi else others

    def with_usual_homes(
        self, sources: Iterable[str], environ: Mapping[str, str], *, home: Path
    ) -> "Locations":
        """These locations, and the usual homes of those other agents that have none yet."""
        missing = set(sources) - {registry.PI, *self.homes}
        usual = {}
        for name in missing:
            homes = registry.source(name).usual_homes(environ, home)
            usual[name] = [*homes[:1], *filter(os.path.exists, homes[1:])]
        return replace(self, homes={**self.homes, **usual})

    def inputs(self) -> list[Path]:
        """The files and folders that must never be written to."""
        entries = (entry for folder in self.session_dirs for entry in list_folder(folder, []))
        projects = (Path(entry.path) for entry in entries if entry.is_symlink())
        in_agents = (agent / name for agent in self.agent_dirs for name in places.IN_AGENT_DIR)
        in_projects = (
            project / name for project in self.project_dirs for name in places.IN_PROJECT
        )
        others = (folder for name in self.homes for folder in registry.source(name).folders(self))
        sessions = *self.session_dirs, *self.loose, *self.nearby_sessions(), *others
        archives = *self.all_archives(), *filter(None, [self.data_archive])
        return [*sessions, *archives, *projects, *in_agents, *in_projects]

    def is_collected(self, path: str | Path) -> bool:
        return any(
            is_below(os.path.abspath(path), os.path.abspath(folder)) for folder in self.collected
        )

    def places(self) -> dict[str, str]:
        """For each folder of logs, the folder that has all that was brought from its machine.

        What was found is this machine's. So is a lone named folder, and a lone archive beside it.
        """
        homes = (folder for folders in self.homes.values() for folder in folders)
        roots = *self.agent_dirs, *self.session_dirs, *self.loose, *homes, *self.all_archives()
        archives = [archive for archive in self.archives if not self.is_collected(archive)]
        vanished = (
            Path(home.path)
            for home in self.kept_homes
            if not any(home.holds(os.path.abspath(root)) for root in roots)
        )
        brought = {*filter(self.is_collected, roots), *vanished}
        brought.update(*(folders for folders in (self.named, archives) if folders[1:]))
        brought -= {self.kept_archive}
        tops = {
            os.path.abspath(root): os.path.abspath(root) if root in self.archives else _above(root)
            for root in brought
        }
        tops = {root: top for root, top in tops.items() if top != str(Path.home())}
        places = dict.fromkeys(map(os.path.abspath, roots), THIS_MACHINE)
        for root in tops:
            places[root] = min((top for top in tops.values() if is_below(root, top)), key=len)
        return places

    def all_archives(self) -> list[Path]:
        """Those that may be shared, which the one in the data folder is not."""
        return [*self.archives, *filter(None, [self.kept_archive])]

    def nearby_sessions(self) -> list[Path]:
        """The session folders of the start folder's own settings."""
        here = [self.start_dir] if self.start_dir else []
        return [folder for _, folder in places.project_session_folders(here, (), Path.home())]

    def named_projects(self) -> list[str]:
        """The `project_dirs` as a log would spell them."""
        return [normal_path(os.path.realpath(folder)) for folder in self.project_dirs]

    def project_folders(self, cwds: Iterable[str]) -> list[Path]:
        """The folders that were named, and the sessions' own unless discovery is off."""
        found = (path for cwd in sorted(set(cwds)) for path in on_disk(cwd))
        return [*self.project_dirs, *(found if self.discover else ())]

    @classmethod
    def of_agents(cls, *agent_dirs: AnyPath, home: AnyPath, cwd: AnyPath) -> "Locations":
        """Agent directories, each with the session folder that its own settings name."""
        agents, home, cwd = as_paths(agent_dirs), as_path(home), as_path(cwd)
        folders = [places.session_folder(agent, home, cwd) for agent in agents]
        return cls(agent_dirs=agents, session_dirs=folders)

    @classmethod
    def like_pi(cls, environ: Mapping[str, str], *, home: AnyPath, cwd: AnyPath) -> "Locations":
        """Wherever Pi and its relatives would look if started in `cwd` with this environment."""
        home, cwd = as_path(home), as_path(cwd)
        named_agent, named_sessions = places.named_places(environ, home, cwd)
        agent = named_agent or home / ".pi" / "agent"
        found = replace(cls.of_agents(agent, home=home, cwd=cwd), start_dir=cwd)
        if named_sessions:  # it overrides all settings
            found = cls(agent_dirs=[agent], session_dirs=[named_sessions], project_settings=False)
        others = [
            other
            for other in places.other_homes(environ, home, cwd)
            if places.has_logs(other, home, cwd)
            and os.path.realpath(other) != os.path.realpath(agent)
        ]
        relatives = cls.of_agents(*others, home=home, cwd=cwd)
        return replace(
            found,
            agent_dirs=[*found.agent_dirs, *relatives.agent_dirs],
            session_dirs=[*found.session_dirs, *relatives.session_dirs],
        )


def on_disk(normal: str) -> list[Path]:
    """The folders that a normal path may mean here. Linux tells `é` from `e` with an accent."""
    spelled = normal if os.path.isabs(normal) and normal[:2] != "//" else plain_path(normal)
    # A path from another system is relative here, and one on a share would reach the network.
    if not os.path.isabs(spelled) or spelled.startswith("//") or printable(spelled) != spelled:
        return []
    if spelled.isascii():
        return [Path(spelled)]
    found = [Path()]
    for part in Path(spelled).parts:
        names = dict.fromkeys((part, unicodedata.normalize("NFD", part)))
        found = [above / name for above in found for name in names if os.path.isdir(above / name)]
        # A Mac finds one folder under both names.
        found = found[:1] if found[1:] and found[0].samefile(found[1]) else found
    return found or [Path(spelled)]


def distinct(paths: Iterable[Path]) -> list[str]:
    """These paths made absolute, and only one of those that lead to the same place."""
    return list({os.path.realpath(path): os.path.abspath(path) for path in paths}.values())


def _above(folder: Path) -> str:
    """The folder above an agent's hidden one, such as `.pi/agent/sessions`; or else itself."""
    path = Path(os.path.abspath(folder))
    hidden = (part for part in (path, *path.parents)[:3] if part.name.startswith("."))
    return str(next((part.parent for part in hidden), path))
