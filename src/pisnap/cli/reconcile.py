"""The command that holds a provider's bill against the logs."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pisnap
from pisnap.cli import options
from pisnap.cli.output import deliver_page, emit, screen, tell, write_output
from pisnap.errors import NoLogs

if TYPE_CHECKING:
    from pisnap.cli.job import Job


@click.command(short_help="Explain why a provider's bill differs from the logs.")
@click.argument("files", type=options.FILE, metavar="[FILE]...", nargs=-1)
@click.option(
    "--month", metavar="MONTH", help="YYYY-MM, this or last. Default: the latest with a charge."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON (pisnap.charges/1).")
@click.option("-o", "--output", type=options.FILE, metavar="FILE", help="Write a page here.")
@options.theme
@options.no_open
@options.sources
@options.strict
@options.running
def reconcile(
    files: tuple[Path, ...], as_json: bool, output: Path | None, no_open: bool, **shared: Any
) -> None:
    """Compare what a provider charged in a month with the metered usage in the logs.

    FILE is a cost export of Anthropic's console, OpenAI or OpenRouter, or a CSV with the columns
    day,model,amount. Without one, the files are those of [accounts] in pisnap.toml. Days are UTC.

    \b
    Examples:
      pisnap reconcile --demo
      pisnap reconcile claude_api_cost_2026_11_01_to_2026_11_30.csv --month 2026-11
    """
    from pisnap.cli.job import Job
    from pisnap.config.accounts import Account
    from pisnap.exports.reader import read_export
    from pisnap.render.charges import render_charges_html
    from pisnap.render.terminal.charges import render_charges
    from pisnap.report.charges.build import configured_exports, latest_month, reconcile

    job = Job(options.GivenOptions(**shared))
    as_json = as_json or bool(output and output.suffix.lower() == ".json")
    job.check_output(output, ".json" if as_json else ".html")
    # Not every shell expands a wildcard.
    paths = (Account.model_construct(charges=(str(file),)).paths() or [str(file)] for file in files)
    given = [read_export(path) for matches in paths for path in matches]
    exports = given or configured_exports(job.config)
    month = job.query.first or latest_month(exports)
    charges = reconcile(history_if_any(job), month, job.config, given)
    if as_json:
        write_output(output, [pisnap.render_json(charges)])
    elif output:
        page = render_charges_html(charges, job.query.theme or job.config.theme)
        deliver_page(page, "charges", output, no_open=no_open)
    else:
        width, colour = screen()
        emit([render_charges(charges, width=width, colour=colour).encode()])


def history_if_any(job: "Job") -> "pisnap.History":
    """The job's history, or an empty one: without logs, an export still shows what was charged."""
    try:
        return job.load()
    except NoLogs as error:
        tell(*str(error).split("\n"))
        return pisnap.History()
