"""Pi as a source: its own folders, and those in which its extensions keep sessions."""

import os
from collections.abc import Collection
from pathlib import Path

from pisnap.extensions import integrations
from pisnap.extensions.integrations.reader import read_extension_logs
from pisnap.extensions.integrations.waits import add_waits
from pisnap.extensions.umbra import reader as umbra
from pisnap.facts.history import History, LogFile, Producer
from pisnap.facts.log import Log
from pisnap.facts.paths import normal_path
from pisnap.facts.text import valid_unicode
from pisnap.sources.base import Search, Source
from pisnap.sources.discovery import Unit, original_path
from pisnap.sources.lines import opening_lines
from pisnap.sources.locations import Locations, distinct
from pisnap.sources.pi import gentle, places
from pisnap.sources.pi.links import link_files
from pisnap.sources.pi.parser import read_log
from pisnap.sources.pi.relatives import events, omp, prime
from pisnap.sources.pi.summaries import settle_summaries
from pisnap.sources.registry import TITLES


class PiSource(Source):
    producer = Producer(
        "pi", TITLES["pi"], has_work_records=True, has_exact_copies=True, logs_costs=True
    )
    # These repeat what sessions hold, or another reader takes them.
    not_sessions = ("subagent-artifacts", ".kankaku")

    def homes(self, locations: Locations) -> list[Path]:
        return list(locations.agent_dirs)

    def folders(self, locations: Locations) -> list[Path]:
        """The folders that were named or, if there are none, those of the agent directories."""
        return list(locations.session_dirs) or [
            places.session_folder(agent, Path.home(), Path.cwd()) for agent in self.homes(locations)
        ]

    def is_home(self, folder: Path) -> bool:
        return os.path.isdir(folder / "sessions")

    def recognises(self, path: str) -> bool:
        return any(line.get("type") == "session" for line in opening_lines(path))

    def find(self, search: Search) -> None:
        agents = self.homes(search.locations)
        for folder in self.folders(search.locations):
            search.add_tree(folder)
        for agent in agents:
            search.add_strays(agent)  # Pi 0.30.0 saved sessions directly in the agent directory
            search.add_tree(agent / omp.ARCHIVE_FOLDER)
            search.add_tree(agent / prime.CHILDREN_FOLDER, is_expected=False)
            if moved := places.subagent_folder(agent, Path.home()):
                _add_configured(search, moved, Path.home())
        search.add_loose()
        if search.named:
            _add_surroundings(search, search.named)
        # Only the sessions that were found so far tell which projects there are.
        if agents and search.locations.project_settings:
            _add_project_sessions(search, agents)
        cwds = _working_directories(search)
        for agent in agents:
            search.add_tree(agent / gentle.FOLDER / "sessions")
            search.history.saved_runs += gentle.read_saved_runs(agent, search.problems)
        _add_umbra_jobs(search, cwds)

    def read(self, unit: Unit, interactive_tools: Collection[str]) -> Log:
        return read_log(unit.path, unit.size, interactive_tools)

    def annotate(self, search: Search) -> None:
        agents = distinct(self.homes(search.locations))
        for agent in agents:
            read_extension_logs(agent, search.history.observations, search.problems)
        add_waits(agents, (log for _, log in search.read()))

    def link(self, files: list[LogFile], history: History) -> None:
        link_files(files, history.saved_runs)
        files.sort(key=lambda file: file.seniority)  # linking dates the copies that a fork made
        events.mark_repeats(files)
        history.integrations += integrations.REGISTRY
        history.problems += [*settle_summaries(files), *prime.doubtful_forks(files)]

    def is_delegated(self, file: LogFile) -> bool:
        is_gentle_run = gentle.FOLDER in file.path.split(os.sep)
        return file.is_subagent or is_gentle_run or bool(file.log.umbra_job)


def _working_directories(search: Search) -> set[str]:
    return {log.header.cwd for _, log in search.read() if log.header}


def _add_project_sessions(search: Search, agents: list[Path]) -> None:
    """Add the session folders that settings give to single projects."""
    locations = search.locations
    here = [str(locations.start_dir)] if locations.start_dir else []
    projects = locations.project_folders([*_working_directories(search), *here])
    for project, folder in places.project_session_folders(projects, agents, Path.home()):
        _add_configured(search, folder, project)


def _add_configured(search: Search, folder: Path, owner: Path) -> None:
    """Add a folder that a setting names, without walking a whole project or home."""
    if Path(os.path.abspath(owner)).is_relative_to(os.path.abspath(folder)):
        search.add_strays(folder)
    else:
        search.add_tree(folder)


def _add_surroundings(search: Search, file: Path) -> None:
    """Add a file from elsewhere with its children, and the sessions it may have forked from."""
    known = len(search.files)
    folder = Path(os.path.abspath(file)).parent
    search.add_file(str(folder / file.name), f"/{folder.name}/{file.name}")
    if len(search.files) == known:
        return
    stem = Path(original_path(file.name)).stem
    search.add_tree(folder / stem)
    search.add_tree(folder.parent / prime.CHILDREN_FOLDER / stem, is_expected=False)
    search.add_strays(folder)
    if folder.name.startswith("--") and folder.name.endswith("--"):
        for project in sorted(folder.parent.glob("--*--")):
            search.add_tree(project)


def _add_umbra_jobs(search: Search, cwds: set[str]) -> None:
    """Add umbra's runs and their sessions, which count for the run's project wherever they ran."""
    runs, project_of = {}, {}  # the latter by the real path of a run's folder
    projects = {os.path.realpath(path): path for path in search.locations.project_folders(cwds)}
    for project in projects.values():
        for folder in umbra.run_folders(project, search.problems):
            # Even a half-built run may have spent money.
            search.add_tree(os.path.join(folder, "sessions"))
            own = cwd if (cwd := normal_path(str(project))) in cwds else ""
            if run := umbra.read_run(folder, search.problems):
                own = run.project = run.project or own
                runs[run.order] = run
            project_of[os.path.realpath(folder)] = own
    search.history.umbra_runs += [runs[key] for key in sorted(runs)]
    for unit, log in search.read():
        above, marker, below = unit.path.rpartition(f"{os.sep}{umbra.FOLDER}{os.sep}")
        if marker:
            name, _, stem, *_ = *below.split(os.sep), "", ""
            log.project = project_of.get(os.path.realpath(above + marker + name), "")
            log.umbra_job = valid_unicode(name), valid_unicode(stem)


SOURCE = PiSource()
