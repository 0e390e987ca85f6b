"""`pisnap prices`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from pisnap.cli import options
from pisnap.cli.output import STDOUT, check_output, say, tell, write_output
from pisnap.errors import UsageError

_INSTALL = "pip install --upgrade genai-prices (with pipx: pipx inject --force pisnap genai-prices)"


@click.command(short_help="Show each model's price, or export a newer table.")
@click.option(
    "--export",
    type=options.FILE,
    metavar="FILE",
    help="Write a table from the installed genai-prices, for `price_table` to name.",
)
@options.ranges
@options.sources
@options.running
def prices(export: Path | None, **shared: Any) -> None:
    """List each model in the logs with its price and where that comes from, and print the
    [[prices]] entry to fill in for one that has none.

    \b
      pisnap prices --month last
      pisnap prices --export prices.json
    """
    if export:
        _export(export)
        return

    from pisnap.cli.job import Job
    from pisnap.report.price_list import price_list
    from pisnap.report.resolve import open_ledger

    job = Job(options.GivenOptions(**shared))
    say(*price_list(open_ledger(job.load(), job.query, job.config), job.query, job.today()))


def _export(path: Path) -> None:
    """Write a price table. No pisnap.toml is read, as that may already name the file."""
    from pisnap.workspace.places import usual_locations

    check_output(path, ".json", usual_locations())
    try:
        from pisnap.prices.export import make_table
    except ImportError:
        raise UsageError(f"--export needs the extra pisnap[prices]: {_INSTALL}") from None
    try:
        table = make_table(datetime.now(UTC).date())
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        raise UsageError(f"cannot use the installed genai-prices ({error}): {_INSTALL}") from None
    write_output(path, [table])
    if path != STDOUT:
        line = f"price_table = '{path.absolute()}'"
        tell(f"wrote {path}. To use it, put this at the top of pisnap.toml:", f"  {line}")
