"""The commands that show reports without saving them: `tui`, `daily` and its like, and `ui`."""

import gc
import os
import shutil
import signal
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pisnap
from pisnap.cli import options
from pisnap.cli.output import emit, is_screen, open_browser, say, screen, tell
from pisnap.errors import FileError
from pisnap.sources.registry import PI
from pisnap.windows import IS_WINDOWS

if TYPE_CHECKING:
    from pisnap import Report
    from pisnap.cli.job import Job
    from pisnap.facts.history import Scope
    from pisnap.query import Target
    from pisnap.report.dto.periods import Unit
    from pisnap.ui.reports import Logs

_TARGETS: dict[str, "Target"] = {
    "current": "current",
    "ledger": "current",
    "tasks": "current",
    "history": "history",
    "global": "global",
    "session": "session",
}
_VIEW_HELP = """\b
Views:
  current      the running session, or else the latest one of this folder
  ledger [ID]  that session or another, event by event
  tasks [ID]   its work time and latest tasks
  history      every session, latest first
  global       everything, with the most expensive sessions
  session ID   one session, by id, a prefix of its id, or its file
"""


@click.command(epilog=_VIEW_HELP)
@click.argument("view", type=click.Choice(list(_TARGETS)), metavar="[VIEW]", required=False)
@click.argument("session", metavar="[ID]", required=False)
@options.ranges
@options.filters
@options.field("what_if")
@options.scope
@options.field("redact")
@click.option("--no-pager", is_flag=True, help="Print everything at once, however long.")
@options.sources
@options.strict
@options.running
def tui(view: str | None, session: str | None, no_pager: bool, **shared: Any) -> None:
    """Show a report in the terminal.

    Without VIEW it shows today, this month and last month, and then this folder's latest session.
    With a range or a filter and no VIEW, it is `global`. Days and times are those of this machine's
    zone, unless --tz or pisnap.toml names one.

    \b
    Example:
      pisnap tui global --preset 7
    """
    given = options.GivenOptions(**shared)
    given = replace(given, timezone=in_own_zone(replace(given, scope=None)).options.timezone)
    top = ""
    if view is None and _asks_for_all_sessions(given):
        report = _report(given, "global")
    elif view is None:
        report = _current_or_overview(given)
        top = "" if given.has_range else _recent(given)
    else:
        is_named = view in ("ledger", "tasks") and session is not None
        report = _report(given, "session" if is_named else _TARGETS[view], session)
    _show(top, report, view, may_page=not no_pager)


def _asks_for_all_sessions(given: options.GivenOptions) -> bool:
    """Whether a range, a filter or --what-if asks about more than the latest session."""
    filters = given.filters.keys() - {"models"}
    return not given.scope and bool(given.has_range or given.what_if or filters)


def _report(given: options.GivenOptions, target: "Target", session: str | None = None) -> "Report":
    from pisnap.cli.job import Job

    job = Job(given, target, session)
    return job.report(job.load())


def _current_or_overview(given: options.GivenOptions) -> "Report":
    try:
        return _report(given, "current")
    except FileError:
        # Work logs may be all there is, and Pi names a new session's file before it writes it.
        # With no logs at all, the overview fails in the same way.
        report = _report(replace(given, scope=None), "global")
    tell("there is no current session here, so this is the overview")
    return report


def _recent(given: options.GivenOptions) -> str:
    from pisnap.days import last_of_month
    from pisnap.render.terminal.periods import render_recent
    from pisnap.report.periods import periods_of
    from pisnap.report.resolve import open_ledger, resolve

    job = in_own_zone(replace(given, scope=None))
    today = job.today()
    first = (today.replace(day=1) - timedelta(days=1)).replace(day=1)
    query = replace(job.query, first=first, last=last_of_month(today))
    basis = resolve(open_ledger(job.read(), query, job.config), query)
    days, months = periods_of(basis, "day"), periods_of(basis, "month")
    width, colour = screen()
    return render_recent(days, months, today, width=width, colour=colour) + "\n"


def _show(top: str, report: "Report", view: str | None, *, may_page: bool) -> None:
    from pisnap.render.terminal.screen import render_tasks, render_terminal

    width, colour = screen()
    if view == "tasks":
        text = render_tasks(report, width=width, colour=colour)
    else:
        text = top + render_terminal(report, width=width, colour=colour, as_ledger=view == "ledger")
    may_page = may_page and (not IS_WINDOWS or "PAGER" in os.environ)  # `more` garbles UTF-8
    if is_screen() and may_page and text.count("\n") >= shutil.get_terminal_size().lines:
        click.echo_via_pager(text.removesuffix("\n"))
    else:
        emit([text.encode()])


def in_own_zone(given: options.GivenOptions) -> "Job":
    """A job whose days are those of this machine, unless a zone is given or configured."""
    from pisnap.cli.job import Job

    job = Job(given)
    return job if job.has_zone else Job(replace(given, timezone="local"))


def _glance_command(name: str, unit: "Unit") -> click.Command:
    @click.command(
        name,
        short_help=f"Show cost, tokens and work time for each {unit}.",
        help=f"""Show cost, tokens and work time for each {unit}.

        Days are those of this machine's zone, unless --tz or pisnap.toml names one.

        \b
        Example:
          pisnap {name} --since 2026-11-01
        """,
    )
    @click.option("--json", "as_json", is_flag=True, help="Print JSON.")
    @options.ranges
    @options.filters
    @options.sources
    @options.strict
    @options.running
    def command(as_json: bool, **shared: Any) -> None:
        job = in_own_zone(options.GivenOptions(**shared))
        history = job.load()
        periods = pisnap.periods(history, unit, job.query, job.config)
        if not periods.rows:
            for remark in pisnap.mistakes(history, job.query, job.config):
                tell(remark)
        if as_json:
            emit([periods.model_dump_json(indent=2).encode(), b"\n"])
            return
        from pisnap.render.terminal.periods import render_periods

        width, colour = screen()
        emit([render_periods(periods, width=width, colour=colour).encode()])

    return command


daily, weekly, monthly = (
    _glance_command("daily", "day"),
    _glance_command("weekly", "week"),
    _glance_command("monthly", "month"),
)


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
    with suppress(KeyboardInterrupt):
        # SIGINT too, which a shell turns off for what it starts in the background.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        serve(logs, announce, warn=lambda message: tell(*message.split("\n")))


def _warmed_logs(given: options.GivenOptions, books: Path | None = None) -> "Logs":
    """Fail now if nothing can be served, and fill the cache while it is still safe to fork."""
    from pisnap.cli.job import Job
    from pisnap.cli.register import books_if_any
    from pisnap.ui.reports import Logs

    job = Job(replace(given, scope=None))
    job.load()

    def afresh(scope: "Scope | None" = None) -> Job:
        """For one request. It has no workers, as a process with threads must not fork."""
        return Job(replace(given, jobs=1, scope=scope or given.scope), "current")

    return Logs(
        locations=job.locations,
        reading=afresh().reading,
        query=job.query,
        read_config=lambda: afresh().config,
        load_current=lambda scope: afresh(scope).load(),
        locations_of=lambda agents: Job(_of_agents(job, agents)).locations,
        has_paths=_has_paths((books, *vars(given).values())),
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


def _has_paths(value: object) -> bool:
    return isinstance(value, Path) or (isinstance(value, tuple) and any(map(_has_paths, value)))
