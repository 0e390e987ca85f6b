"""Where the logs are."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pisnap.facts.text import printable
from pisnap.sources.pi import places


@dataclass(frozen=True, kw_only=True)
class Locations:
    """What to read. Without `session_dirs`, each agent directory's own sessions are read."""

    agent_dirs: Sequence[Path] = ()
    session_dirs: Sequence[Path] = ()
    project_dirs: Sequence[Path] = ()
    worklogs: Sequence[Path] = ()
    discover: bool = True  # also look for extensions' logs in the sessions' working directories
    kankaku_dir: str = ".kankaku"  # absolute, or relative to each project

    def inputs(self) -> list[Path]:
        """The files and folders that must never be written to."""
        projects = (link for folder in self.session_dirs for link in _links_in(folder))
        in_agents = (agent / name for agent in self.agent_dirs for name in places.IN_AGENT_DIR)
        in_projects = (one / name for one in self.project_dirs for name in places.IN_PROJECT)
        return [*self.session_dirs, *projects, *in_agents, *in_projects]

    def project_folders(self, cwds: Iterable[str]) -> list[Path]:
        """The folders that were named, and the sessions' own unless discovery is off."""
        # A path from another system is relative here, and must not be looked up.
        usable = {cwd for cwd in cwds if os.path.isabs(cwd) and printable(cwd) == cwd}
        return [*self.project_dirs, *map(Path, sorted(usable) if self.discover else ())]

    @classmethod
    def of_agents(cls, *agent_dirs: Path, home: Path, cwd: Path) -> "Locations":
        """Agent directories, each with the session folder that its own settings name."""
        folders = [places.session_folder(agent, home, cwd) for agent in agent_dirs]
        return cls(agent_dirs=agent_dirs, session_dirs=folders)

    @classmethod
    def like_pi(cls, environ: Mapping[str, str], *, home: Path, cwd: Path) -> "Locations":
        """Wherever Pi would look if it were started in `cwd` with this environment."""
        agent, sessions = places.usual_places(environ, home, cwd)
        return cls(agent_dirs=[agent], session_dirs=[sessions])


def _links_in(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            return [Path(entry.path) for entry in entries if entry.is_symlink()]
    except OSError:
        return []
