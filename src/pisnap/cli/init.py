"""`pisnap init`."""

import os
from pathlib import Path
from typing import Any

import click

from pisnap.cli import options
from pisnap.cli.console import say, tell
from pisnap.errors import FileError, UsageError


@click.command(short_help="Write a first pisnap.toml.")
@options.logs
def init(**shared: Any) -> None:
    """Write a commented pisnap.toml with a client for each project in your logs.

    An existing file is never overwritten.
    """
    from pisnap.cli.job import CONFIG_NAME, Job
    from pisnap.cli.output import write_output
    from pisnap.config.starter import starter_config

    path = Path(CONFIG_NAME)
    if path.exists() or path.is_symlink():
        raise UsageError(f"{path} already exists; edit it, or move it away first")
    job = Job(options.Options(**shared))
    job.check_output(path, ".toml")
    try:
        history = job.load()
        projects = {file.folder for file in history.files if not file.launcher}
        projects.update(record.project for log in history.worklogs for record in log.records)
    except FileError as nothing_found:
        if any(shared.values()):
            raise
        tell(*str(nothing_found).split("\n"))
        projects = set()
    text = starter_config(projects, _machine_zone(), lambda one: os.path.exists(f"{one}/.git"))
    write_output(path, [text.encode()])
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
