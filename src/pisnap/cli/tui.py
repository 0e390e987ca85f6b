"""The command that shows a report in the terminal."""

import os
import shutil
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from pisnap.cli import options
from pisnap.cli.console import emit, is_terminal, tell
from pisnap.errors import FileError

if TYPE_CHECKING:
    from pisnap import Report
    from pisnap.query import Target

_TARGETS: dict[str, "Target"] = {
    "current": "current",
    "ledger": "current",
    "history": "history",
    "global": "global",
    "session": "session",
}
_VIEW_HELP = """\b
Views:
  current      the running session, or else the latest one of this folder
  ledger [ID]  that session or another, event by event
  history      every session, latest first
  global       everything, with the most expensive sessions
  session ID   one session, by id, a prefix of its id, or its file
"""


@click.command(epilog=_VIEW_HELP)
@click.argument("view", type=click.Choice(list(_TARGETS)), metavar="[VIEW]", required=False)
@click.argument("session", metavar="[ID]", required=False)
@options.ranges
@options.filters
@options.scope
@options.redact
@click.option("--no-pager", is_flag=True, help="Print everything at once, however long.")
@options.sources
@options.strict
@options.running
def tui(view: str | None, session: str | None, no_pager: bool, **shared: Any) -> None:
    """Show a report in the terminal.

    Without VIEW it is `current`, or `global` if this folder has no session.

    \b
    Example:
      pisnap tui global --preset 7
    """
    given = options.Options(**shared)
    if view is None:
        report = _current_or_overview(given)
    else:
        is_named = view == "ledger" and session is not None
        report = _report(given, "session" if is_named else _TARGETS[view], session)
    _show(report, as_ledger=view == "ledger", may_page=not no_pager)


def _report(given: options.Options, target: "Target", session: str | None = None) -> "Report":
    from pisnap.cli.job import Job

    job = Job(given, target, session)
    return job.project(job.load())


def _current_or_overview(given: options.Options) -> "Report":
    try:
        return _report(given, "current")
    except FileError:
        # Work logs may be all there is, and Pi names a new session's file before it writes it.
        # With no logs at all, the overview fails in the same way.
        report = _report(replace(given, scope=None), "global")
    tell("there is no current session here, so this is the overview")
    return report


def _show(report: "Report", *, as_ledger: bool, may_page: bool) -> None:
    from pisnap.render.terminal.screen import render_terminal

    is_screen = is_terminal() and os.environ.get("TERM") != "dumb"
    width, height = shutil.get_terminal_size()
    colour = is_screen and not os.environ.get("NO_COLOR")
    text = render_terminal(report, width=width, colour=colour, as_ledger=as_ledger)
    if is_screen and may_page and text.count("\n") >= height:
        click.echo_via_pager(text.removesuffix("\n"))
    else:
        emit([text.encode()])
