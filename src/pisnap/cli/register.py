"""The commands that read the books: `books`, and the tables `books` and `invoices` of `csv`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

import pisnap
from pisnap.cli import options
from pisnap.cli.books import books_folder
from pisnap.cli.output import check_output, emit, screen, tell, write_output
from pisnap.errors import UsageError

if TYPE_CHECKING:
    from pisnap.cli.job import Job

# Each table of the books, and the options that it takes besides --books, --config and --output.
TABLES = {"books": {"year"}, "invoices": {"month", "tool"}}

_year = click.option(
    "--year",
    type=click.IntRange(1000, 9999),
    metavar="YYYY",
    help="Only the statements for this year's months.",
)
table_options = options.together(
    options.books,
    _year,
    click.option(
        "--for",
        "tool",
        type=click.Choice(["xero"], case_sensitive=False),
        help="The tool that imports `invoices`.",
    ),
)


@click.command(short_help="List what was issued, with totals and each client's margin.")
@_year
@click.option("--json", "as_json", is_flag=True, help="Print JSON (pisnap.books/1).")
@options.books
@options.config
def books(year: int | None, as_json: bool, books: Path | None, config: Path | None) -> None:
    """List the statements in the books, their totals, and each client's margin. No log is read.

    Replaced and void statements are in no total. A margin covers every closed month, whatever
    the --year.

    \b
    Example:
      pisnap books --year 2026 --books books
    """
    from pisnap.cli.job import Job
    from pisnap.render.terminal.register import render_register

    register = pisnap.register(_folder(Job(options.GivenOptions(config=config)), books), year)
    if as_json:
        emit([pisnap.render_json(register)])
    else:
        width, colour = screen()
        emit([render_register(register, width=width, colour=colour).encode()])


def check_csv_options(table: str) -> None:
    """Refuse an option of `csv` that this table would ignore."""
    context = click.get_current_context()
    common = {"table", "books", "config", "output"}
    for option in context.command.params:
        name = option.name or ""
        if context.get_parameter_source(name) is not ParameterSource.COMMANDLINE:
            continue
        if table in TABLES and name not in common | TABLES[table]:
            way = "--year" if table == "books" else "--month"
            raise UsageError(
                f"`csv {table}` reads the books by {way}, and takes no {option.opts[-1]}"
            )
        if table not in TABLES and name in ("books", "year", "tool"):
            raise UsageError(f"{option.opts[-1]} goes with `csv books` or `csv invoices`")


def write_table(
    table: str, job: "Job", output: Path | None, books: Path | None, year: int | None
) -> None:
    from pisnap.books.contents import open_books
    from pisnap.books.invoices import invoices
    from pisnap.days import month_of
    from pisnap.render.csv import render_csv
    from pisnap.workspace.places import usual_locations

    check_output(output, ".csv", usual_locations())
    if table == "books":
        rows = pisnap.register(_folder(job, books), year).statements
        write_output(output, render_csv(table, rows, is_for_client=False))
        return
    if not job.query.first:
        raise UsageError("`csv invoices` needs a month, as in --month last")
    lines, by_hand = invoices(open_books(_folder(job, books)), month_of(job.query.first))
    write_output(output, render_csv(table, lines, is_for_client=False))
    for remark in by_hand:
        tell(remark)


def books_if_any(config: "pisnap.Config", given: Path | None) -> Path | None:
    """The books to read: those that are named, or else a folder `books` if there is one."""
    if named := given or config.books:
        return Path(named)
    return usual if (usual := Path("books")).is_dir() else None


def _folder(job: "Job", given: Path | None) -> Path:
    found = None if job.config.books else books_if_any(job.config, given)
    return found or books_folder(job, given)
