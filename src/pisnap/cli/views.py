"""The commands that show reports in the terminal: `tui`, `daily`, `weekly` and `monthly`."""

import os
import shutil
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import click

import pisnap
from pisnap.cli import options
from pisnap.cli.output import emit, is_screen, screen, tell
from pisnap.errors import FileError
from pisnap.windows import IS_WINDOWS

if TYPE_CHECKING:
    from pisnap import Report
    from pisnap.cli.job import Job
    from pisnap.query import Target
    from pisnap.report.dto.periods import Unit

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
    given = replace(given, timezone=_in_own_zone(replace(given, scope=None)).options.timezone)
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

    job = _in_own_zone(replace(given, scope=None))
    today = job.today()
    first = (today.replace(day=1) - timedelta(days=1)).replace(day=1)
    query = replace(job.query, first=first, last=last_of_month(today))
    basis = job.resolve(job.read(), query)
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


def _in_own_zone(given: options.GivenOptions) -> "Job":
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
        from pisnap.report.periods import periods_of

        job = _in_own_zone(options.GivenOptions(**shared))
        history = job.load()
        periods = periods_of(job.resolve(history, job.query), unit)
        if not periods.rows:
            job.tell_mistakes(history)
        if as_json:
            emit([pisnap.render_json(periods)])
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
