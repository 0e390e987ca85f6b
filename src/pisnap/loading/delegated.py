"""Sessions that lie outside Pi's folder and are in no parent's total."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from pisnap.loading.files import Digested
from pisnap.records.digest import AgentTask
from pisnap.records.paths import normal_path
from pisnap.records.problems import Located
from pisnap.records.umbra import UmbraRun
from pisnap.sources import gentle, umbra
from pisnap.sources.locations import Locations
from pisnap.sources.pi.discover import Discovery


@dataclass
class Delegated:
    runs: list[UmbraRun] = field(default_factory=list)
    tasks: list[AgentTask] = field(default_factory=list)
    problems: list[Located] = field(default_factory=list)
    projects: dict[str, str] = field(default_factory=dict)  # by the real path of a run's folder

    def move_to_launching_projects(self, digested: Digested) -> None:
        """A branch may work in a scratch worktree, but its run's project pays for it."""
        for file, digest in digested:
            project, marker, below = file.path.rpartition(f"{os.sep}{umbra.FOLDER}{os.sep}")
            if marker and digest.header:
                folder = os.path.realpath(project + marker + below.split(os.sep)[0])
                digest.header.cwd = self.projects.get(folder) or digest.header.cwd


def add_delegated(discovery: Discovery, locations: Locations, cwds: Iterable[str]) -> Delegated:
    """Add the session files of umbra's branches and of gentle-pi's tasks to `discovery`."""
    found = Delegated()
    for agent_dir in locations.agent_dirs:
        discovery.add_tree(agent_dir / gentle.FOLDER / "sessions")
        found.tasks += gentle.read_tasks(agent_dir, found.problems)

    runs, cwds = {}, set(cwds)
    for project in {os.path.realpath(one): one for one in locations.project_folders(cwds)}.values():
        for folder in umbra.run_folders(project, found.problems):
            # Even a half-built run may have spent money.
            discovery.add_tree(os.path.join(folder, "sessions"))
            if (cwd := normal_path(str(project))) in cwds:
                found.projects[os.path.realpath(folder)] = cwd
            if run := umbra.read_run(folder, found.problems):
                run.project = run.project or found.projects.get(os.path.realpath(folder), "")
                found.projects[os.path.realpath(folder)] = run.project
                runs[run.started or 0, run.project, os.path.basename(folder)] = run
    found.runs = [runs[key] for key in sorted(runs)]
    return found


def is_delegated(path: str) -> bool:
    return not {umbra.FOLDER, gentle.FOLDER}.isdisjoint(path.split(os.sep))
