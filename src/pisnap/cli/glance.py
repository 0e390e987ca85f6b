"""The commands that show a row for each period: `daily`, `weekly` and `monthly`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

import pisnap
from pisnap.cli import options
from pisnap.cli.console import emit, screen, tell

if TYPE_CHECKING:
    from pisnap.cli.job import Job
    from pisnap.report.dto.periods import Unit


def in_own_zone(given: options.Options) -> "Job":
    """A job whose days are those of this machine, unless a zone is given or configured."""
    from pisnap.cli.job import Job

    job = Job(given)
    return job if job.has_zone else Job(replace(given, timezone="local"))


def _command(name: str, unit: "Unit") -> click.Command:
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
        job = in_own_zone(options.Options(**shared))
        history = job.load()
        periods = pisnap.periods(history, unit, job.query, job.config)
        if not periods.rows:
            for remark in pisnap.mistakes(history, job.query, job.config):
                tell(remark)
        if as_json:
            emit([periods.model_dump_json(indent=2).encode(), b"\n"])
            return
        from pisnap.render.terminal.screen import render_periods

        width, colour = screen()
        emit([render_periods(periods, width=width, colour=colour).encode()])

    return command


daily, weekly, monthly = (
    _command("daily", "day"),
    _command("weekly", "week"),
    _command("monthly", "month"),
)
