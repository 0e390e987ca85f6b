"""Finding Pi's session files, and those that extensions keep outside its folder."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from pisnap.extensions import integrations
from pisnap.extensions.umbra import reader as umbra
from pisnap.facts.history import History, LogFile, Producer, SavedRun
from pisnap.facts.paths import normal_path
from pisnap.facts.problems import Located
from pisnap.facts.umbra import UmbraRun
from pisnap.sources.base import Read
from pisnap.sources.discovery import Discovery
from pisnap.sources.locations import Locations
from pisnap.sources.pi import gentle, places
from pisnap.sources.pi.links import link_files
from pisnap.sources.pi.relatives import events, omp, prime
from pisnap.sources.pi.summaries import settle_summaries
from pisnap.sources.registry import TITLES

PI = Producer("pi", TITLES["pi"], has_work_records=True, has_exact_copies=True)

# Folders of logs that repeat what sessions hold, or that another reader takes.
_NOT_SESSIONS = ("subagent-artifacts", ".kankaku")


def session_folders(locations: Locations) -> list[Path]:
    """The folders that were named or, if there are none, those of the agent directories."""
    return list(locations.session_dirs) or [
        places.session_folder(Path(agent), Path.home(), Path.cwd())
        for agent in locations.agent_dirs
    ]


def is_delegated(path: str) -> bool:
    return not {umbra.FOLDER, gentle.FOLDER}.isdisjoint(path.split(os.sep))


class Search:
    """Pi's own folders are searched at once, and the projects when their folders are known."""

    def __init__(self, locations: Locations) -> None:
        self._locations = locations
        self.discovery = Discovery(_NOT_SESSIONS)
        self.saved_runs: list[SavedRun] = []
        self.umbra_runs: list[UmbraRun] = []
        self._umbra_projects: dict[str, str] = {}  # by the real path of a run's folder
        for folder in session_folders(locations):
            self.discovery.add_tree(folder)
        # Pi 0.30.0 saved sessions directly in the agent directory.
        for folder in locations.agent_dirs:
            self.discovery.add_strays(folder)
            self.discovery.add_tree(Path(folder, omp.ARCHIVE_FOLDER))
            self.discovery.add_tree(Path(folder, prime.CHILDREN_FOLDER), is_expected=False)
            if moved := places.subagent_folder(Path(folder), Path.home()):
                self._add_configured(moved, Path.home())

    def add_project_sessions(self, cwds: Iterable[str]) -> None:
        """Add the session folders that settings give to single projects."""
        locations = self._locations
        if not (locations.agent_dirs and locations.project_settings):
            return
        here = [str(locations.start_dir)] if locations.start_dir else []
        projects = locations.project_folders([*cwds, *here])
        agents = list(map(Path, locations.agent_dirs))
        for project, folder in places.project_session_folders(projects, agents, Path.home()):
            self._add_configured(folder, project)

    def _add_configured(self, folder: Path, owner: Path) -> None:
        """Add a folder that a setting names, without walking a whole project or home."""
        if Path(os.path.abspath(owner)).is_relative_to(os.path.abspath(folder)):
            self.discovery.add_strays(folder)
        else:
            self.discovery.add_tree(folder)

    def add_delegated(self, cwds: Iterable[str]) -> None:
        """Add the sessions of gentle-pi's runs and of umbra's jobs, which are in no parent's."""
        discovery = self.discovery
        for agent_dir in self._locations.agent_dirs:
            discovery.add_tree(os.path.join(agent_dir, gentle.FOLDER, "sessions"))
            self.saved_runs += gentle.read_saved_runs(agent_dir, discovery.problems)

        runs, cwds = {}, set(cwds)
        projects = {os.path.realpath(one): one for one in self._locations.project_folders(cwds)}
        for project in projects.values():
            for folder in umbra.run_folders(project, discovery.problems):
                # Even a half-built run may have spent money.
                discovery.add_tree(os.path.join(folder, "sessions"))
                payer = cwd if (cwd := normal_path(str(project))) in cwds else ""
                if run := umbra.read_run(folder, discovery.problems):
                    payer = run.project = run.project or payer
                    runs[run.started or 0, run.project, os.path.basename(folder)] = run
                self._umbra_projects[os.path.realpath(folder)] = payer
        self.umbra_runs = [runs[key] for key in sorted(runs)]

    def annotate(self, read: Read) -> None:
        """A job may work in a scratch worktree, but its run's project pays for it."""
        for file, log in read:
            project, marker, below = file.path.rpartition(f"{os.sep}{umbra.FOLDER}{os.sep}")
            if marker:
                run, _, stem, *_ = *below.split(os.sep), "", ""
                log.payer = self._umbra_projects.get(os.path.realpath(project + marker + run), "")
                log.umbra_job = run, stem


def link(files: list[LogFile], history: History, standalone: Collection[str] = ()) -> list[Located]:
    """Link files to each other and to the history's saved runs, and return the doubts."""
    link_files(files, history.saved_runs, standalone)
    files.sort(key=lambda file: file.seniority)  # linking dates the copies that a fork made
    events.mark_repeats(files)
    history.integrations += integrations.REGISTRY
    return [*settle_summaries(files), *prime.doubtful_forks(files)]
