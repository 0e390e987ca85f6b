"""`pisnap init`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from pisnap.cli import options
from pisnap.cli.console import say, tell
from pisnap.errors import FileError, UsageError
from pisnap.sources.registry import DEFAULT, TITLES


@click.command(short_help="Write a first pisnap.toml.")
@options.logs
def init(**shared: Any) -> None:
    """Write a commented pisnap.toml with a client for each project in your logs.

    An existing file is never overwritten.
    """
    from pisnap.cli.job import CONFIG_NAME, Job
    from pisnap.cli.output import write_output
    from pisnap.cli.places import unread_sources
    from pisnap.config.starter import starter_config
    from pisnap.sources.git import main_folder

    path = Path(CONFIG_NAME)
    if path.exists() or path.is_symlink():
        raise UsageError(f"{path} already exists; edit it, or move it away first")
    given = options.Options(**shared)
    job, is_usual = Job(given), not any(shared.values())
    if is_usual and (others := unread_sources(job.locations)):
        job = Job(replace(given, sources=(*job.locations.sources(), *others)))
    job.check_output(path, ".toml")
    try:
        history = job.load()
        projects = {file.folder for file in history.files if not file.launcher}
        projects.update(one for file in history.files for one in file.log.folders.values())
        projects.update(record.project for log in history.worklogs for record in log.records)
    except FileError as nothing_found:
        if not is_usual:
            raise
        tell(*str(nothing_found).split("\n"))
        projects = set()
    sources = job.locations.sources()
    folders = job.locations.project_folders(projects)
    mains = {one.as_posix(): main.as_posix() for one in folders if (main := main_folder(one))}
    text = starter_config(projects, mains, sources, _machine_zone())
    write_output(path, [text.encode()])
    if others := [name for name in sources if name != DEFAULT]:
        titles = " and ".join(TITLES[name] for name in others)
        say(f"Found the logs of {titles}. `sources` in {path} says which agents are read.")
    if not projects:
        say(f"Wrote {path}, without clients, as no project was found. Add them by hand.")
        return
    say(f"Wrote {path}. Set your name and each client's rate, then make a statement:")
    say("  pisnap snapshot statement --client KEY --month YYYY-MM --output statement.html")


def _machine_zone() -> str:
    import warnings

    import tzlocal

    from pisnap.zones import zone

    try:
        with warnings.catch_warnings(action="ignore"):
            return zone(tzlocal.get_localzone_name() or "UTC").key.replace("Etc/UTC", "UTC")
    except (UsageError, LookupError, ValueError, OSError):
        return "UTC"
