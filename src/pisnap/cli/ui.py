"""`pisnap ui`."""

import gc
import shlex
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pisnap
from pisnap.cli import options
from pisnap.cli.output import open_browser, say, tell
from pisnap.facts.text import printable
from pisnap.sources.registry import PI

if TYPE_CHECKING:
    from pisnap.cli.job import Job
    from pisnap.facts.history import Scope
    from pisnap.ui.reports import Logs


@click.command()
@options.ranges
@options.filters
@options.scope
@options.theme
@options.no_open
@options.books
@options.sources
@options.running
def ui(no_open: bool, books: Path | None, **shared: Any) -> None:
    """Browse the reports on 127.0.0.1, until Ctrl-C.

    The URL is printed, and is a secret: whoever has it on this machine can read the
    reports. Ranges and filters set where the pages start.

    \b
    Example:
      pisnap ui --preset 30 --theme dark
    """
    from pisnap.ui.server import serve

    def announce(url: str, for_browser: str) -> None:
        tell("serving to this machine only; press Ctrl-C to stop")
        say(url)
        if not no_open:  # some browsers' commands return only when the window is closed
            threading.Thread(target=open_browser, args=[for_browser], daemon=True).start()

    logs = _warmed_logs(options.GivenOptions(**shared), books)
    gc.enable()  # it is off for the sake of short runs
    serve(logs, announce, warn=lambda message: tell(*message.split("\n")))


def _warmed_logs(given: options.GivenOptions, books: Path | None = None) -> "Logs":
    """The logs to serve, loaded once: to fail early, and to fill the cache while a fork is safe."""
    from pisnap.cli.job import Job
    from pisnap.cli.register import books_if_any
    from pisnap.cli.statements import check_against_books
    from pisnap.ui.reports import Logs

    job = Job(replace(given, scope=None))
    job.load()

    def afresh(scope: "Scope | None" = None) -> Job:
        """A job for one request. It has no workers, as a process with threads must not fork."""
        return Job(replace(given, jobs=1, scope=scope or given.scope), "current")

    def check_statement(report: "pisnap.Report") -> None:
        own = afresh()
        check_against_books(own, [report], own.read, books)

    return Logs(
        locations=job.locations,
        reading=afresh().reading,
        query=job.query,
        read_config=lambda: afresh().config,
        load_current=lambda scope: afresh(scope).load(),
        locations_of=lambda agents: Job(_of_agents(job, agents)).locations,
        options_of=lambda agents: _reading_options(
            given if agents == job.query.sources else _of_agents(job, agents)
        ),
        check_statement=check_statement,
        register_of=lambda config: (
            partial(pisnap.register, folder) if (folder := books_if_any(config, books)) else None
        ),
    )


def _of_agents(job: "Job", agents: tuple[str, ...]) -> options.GivenOptions:
    """A job's options for some of the agents that it reads."""
    given = job.options
    homes = tuple(home for home in given.homes if home[0] in agents)
    own = replace(given, sources=agents, homes=homes, scope=None)
    if PI not in agents:
        own = replace(own, agent_dirs=(), session_dirs=(), project_dirs=(), worklogs=())
    if given.names_logs and not own.names_logs:  # then the configured archive has their logs
        return replace(own, archives=tuple(job.locations.archives))
    return own


def _reading_options(given: options.GivenOptions) -> list[str]:
    """The options that say what to read, each with its value, as they are typed."""
    paths = {
        "--logs": given.logs,
        "--agent-dir": given.agent_dirs,
        "--session-dir": given.session_dirs,
        "--project-dir": given.project_dirs,
        "--worklog": given.worklogs,
        "--archive": given.archives,
        "--config": (given.config,) if given.config else (),
    }
    named = [(flag, path) for flag in paths for path in paths[flag]]
    named += ((f"--{agent}-dir", path) for agent, path in given.homes)
    switches = {"--no-archive": given.no_archive, "--no-discover": given.no_discover}
    return [
        *(shlex.join((flag, _shown_path(path))) for flag, path in named),
        *(flag for flag, is_given in switches.items() if is_given),
    ]


def _shown_path(path: Path) -> str:
    """A path from the current or the home folder. A page never shows an absolute one."""
    if not path.is_absolute():
        return printable(path.as_posix())
    for start, folder in ((".", Path.cwd()), ("~", Path.home())):
        if path.is_relative_to(folder) and folder != folder.parent:
            return _shown_path(start / path.relative_to(folder))
    return "PATH"
