"""`pisnap init`."""

import os
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pisnap.cli import options
from pisnap.cli.output import say, tell, write_output
from pisnap.errors import FileError, UsageError
from pisnap.sources.registry import DEFAULT, TITLES

if TYPE_CHECKING:
    from pisnap import History
    from pisnap.config.starter import Survey


@click.command(short_help="Write a first pisnap.toml.")
@options.logs
def init(**shared: Any) -> None:
    """Write a commented pisnap.toml with a client for each project in your logs.

    An existing file is never overwritten.
    """
    from pisnap.cli.job import CONFIG_NAME, Job
    from pisnap.cli.machine import local_zone
    from pisnap.config.starter import Survey, starter_config
    from pisnap.facts.history import History
    from pisnap.sources.git import main_folder
    from pisnap.sources.layouts import with_folders

    path = Path(CONFIG_NAME)
    if path.exists() or path.is_symlink():
        raise UsageError(f"{path} already exists; edit it, or move it away first")
    given = options.Options(**shared)
    job, is_usual = Job(given), not any(shared.values())
    named = [
        *given.logs,
        *given.agent_dirs,
        *given.session_dirs,
        *(folder for _, folder in given.homes),
    ]
    logs = list(map(_from_here, named))
    if is_usual and (named := [path for path in sorted(Path().glob("logs/*")) if path.is_dir()]):
        job.locations, logs = with_folders(job.locations, named), ["./logs/*"]
    job.check_output(path, ".toml")
    try:
        history = job.load()
    except FileError as nothing_found:
        if not is_usual:
            raise
        tell(*str(nothing_found).split("\n"))
        history = History()

    projects, people = _projects(history), _people(history)
    lacks_costs = any(any(file.log.requests.tally_column("unpriced")) for file in history.files)
    survey = Survey(job.locations.sources(), logs, people, lacks_costs)
    folders = job.locations.project_folders(projects)
    mains = {
        folder.as_posix(): main.as_posix() for folder in folders if (main := main_folder(folder))
    }
    write_output(path, [starter_config(projects, mains, survey, local_zone()).encode()])
    say(*_next_steps(path, survey, has_clients=bool(projects)))


def _next_steps(path: Path, survey: "Survey", *, has_clients: bool) -> Iterator[str]:
    if others := [name for name in survey.sources if name != DEFAULT]:
        titles = " and ".join(TITLES[name] for name in others)
        yield f"Found the logs of {titles}. `sources` in {path} says which agents are read."
    if survey.lacks_costs:
        yield "Some usage has no logged cost. To bill it, set `bill_estimates` or [subscriptions]."
    if not has_clients:
        yield f"Wrote {path}, without clients, as no project was found. Add them by hand."
        return
    yield f"Wrote {path}. Set your name and each client's rate, then make a statement:"
    yield "  pisnap snapshot statement --client KEY --month YYYY-MM --output statement.html"


def _projects(history: "History") -> set[str]:
    projects = {file.folder for file in history.files if not file.launcher}
    projects.update(folder for file in history.files for folder in file.log.folders.values())
    projects.update(record.project for log in history.worklogs for record in log.records)
    return projects


def _people(history: "History") -> dict[str, list[str]]:
    """A person for each home, if the logs come from several. An archive's names know better."""
    from pisnap.ledger.people import homes_of, proposed_names

    homes = set(homes_of(history, lambda file: history.owners.get(file.path, "")).values())
    if not any(home.may_differ(other) for home, other in combinations(homes, 2)):
        return {}
    names = proposed_names(homes, set(history.owners.values()))
    return {name: list(map(_from_here, folders)) for name, folders in names.items()}


def _from_here(folder: str | Path) -> str:
    if str(folder).startswith("~"):
        return str(folder)
    path = Path(os.path.abspath(folder))
    is_below = path.is_relative_to(Path.cwd())
    return f"./{path.relative_to(Path.cwd()).as_posix()}" if is_below else path.as_posix()
