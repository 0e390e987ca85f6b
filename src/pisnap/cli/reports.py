"""The commands that write a report."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pisnap
from pisnap.cli import options
from pisnap.cli.console import emit

if TYPE_CHECKING:
    from pisnap.query import Target

_TARGETS = click.Choice(["current", "history", "global", "session"])
_TARGET_HELP = """\b
Targets:
  current     the running session, or else the latest one of this folder
  history     every session, in order
  global      everything, with the most expensive sessions
  session ID  one session, by id, a prefix of its id, or its file
"""

_report_options = options.together(
    click.argument("session", metavar="[ID]", required=False),
    options.output,
    options.ranges,
    options.filters,
    options.scope,
    options.theme,
    options.redact,
    options.sources,
    options.strict,
)


@click.command(epilog=_TARGET_HELP)
@click.argument("target", type=_TARGETS, metavar="TARGET")
@_report_options
@options.no_open
def snapshot(
    target: "Target", session: str | None, output: Path | None, no_open: bool, **shared: Any
) -> None:
    """Write a report as one self-contained HTML page.

    Without --output the page goes to the cache folder, and its path is printed.

    \b
    Example:
      pisnap snapshot global --month 2026-11 --output report.html
    """
    from pisnap.cli.job import Job
    from pisnap.cli.snapshots import deliver_page

    job = Job(options.Options(**shared), target, session)
    job.check_output(output, ".html")
    deliver_page(pisnap.render_html(job.report()), target, output, no_open=no_open)


@click.command(epilog=_TARGET_HELP)
@click.argument("target", type=_TARGETS, metavar="[TARGET]", default="current")
@_report_options
@click.option("--no-open", is_flag=True, hidden=True, expose_value=False)
def json(target: "Target", session: str | None, output: Path | None, **shared: Any) -> None:
    """Write a report as JSON, to standard output unless --output.

    \b
    Example:
      pisnap json history --preset 30
    """
    from pisnap.cli.job import Job
    from pisnap.cli.output import write_output

    job = Job(options.Options(**shared), target, session)
    job.check_output(output, ".json")
    write_output(output, [pisnap.render_json(job.report())])


@click.command()
def schema() -> None:
    """Print the JSON Schema of a report."""
    from pisnap.render.json import render_schema

    emit([render_schema()])
