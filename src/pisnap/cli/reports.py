"""The commands that write a report."""

from pathlib import Path
from typing import Any, get_args

import click

import pisnap
from pisnap.cli import options, register
from pisnap.cli.output import deliver_page, emit, say, write_output
from pisnap.errors import UsageError
from pisnap.query import Target

_TARGETS = click.Choice(get_args(Target))
# Those of `render/csv.py`, which is too slow to import for `--help`.
_TABLES = (
    *("ledger", "days", "models", "projects", "clients", "people", "branches", "sources"),
    *("sessions", "tasks", "timesheet", "statement", *register.TABLES),
)
_TARGET_HELP = """\b
Targets:
  current     the running session, or else the latest one of this folder
  history     every session, in order
  global      everything, with the most expensive sessions
  session ID  one session, by id, a prefix of its id, or its file
  statement   one client's time and usage, to go with an invoice
"""

_report_options = options.together(
    click.argument("session", metavar="[ID]", required=False),
    options.output,
    options.ranges,
    options.as_of,
    options.filters,
    options.field("what_if"),
    options.scope,
    click.option(
        "--all-clients",
        is_flag=True,
        help="Write every client's statement into the --output folder.",
    ),
    options.field("reference"),
    options.field("replaces"),
    options.theme,
    options.field("redact"),
    options.sources,
    options.strict,
    options.running,
)


@click.command(epilog=_TARGET_HELP)
@click.argument("target", type=_TARGETS, metavar="TARGET")
@_report_options
@click.option("--pdf", is_flag=True, help="With --all-clients: write PDF files.")
@options.no_open
def snapshot(
    target: Target,
    session: str | None,
    output: Path | None,
    pdf: bool,
    no_open: bool,
    **shared: Any,
) -> None:
    """Write a report as one self-contained HTML page.

    Without --output the page goes to the cache folder, and its path is printed. A statement can
    also be written as a PDF, with an --output that ends in .pdf.

    \b
    Example:
      pisnap snapshot global --month 2026-11 --output report.html
    """
    is_pdf = pdf or (target == "statement" and bool(output and output.suffix.lower() == ".pdf"))
    if is_pdf and not (target == "statement" and output):
        raise UsageError("--pdf goes with `statement` and --output")
    for page, path in _rendered(target, session, output, ".pdf" if is_pdf else ".html", **shared):
        deliver_page(page, target, path, no_open=no_open or path != output)
        if path != output:
            say(str(path))


@click.command(short_help="Write a report as JSON.", epilog=_TARGET_HELP)
@click.argument("target", type=_TARGETS, metavar="[TARGET]", default="current")
@_report_options
def json(target: Target, session: str | None, output: Path | None, **shared: Any) -> None:
    """Write a report as JSON, to standard output unless --output.

    \b
    Example:
      pisnap json history --preset 30
    """
    for data, path in _rendered(target, session, output, ".json", **shared):
        write_output(path, [data])
        if path != output:
            say(str(path))


@click.command(
    short_help="Write a table for a spreadsheet.", epilog=f"Tables: {', '.join(_TABLES)}."
)
@click.argument("table", type=click.Choice(_TABLES), metavar="TABLE")
@options.output
@options.ranges
@options.filters
@click.option("--all-clients", is_flag=True, help="For `statement`: every client's lines.")
@options.field("reference")
@options.field("redact")
@register.table_options
@options.sources
@options.strict
@options.running
def csv(
    table: str,
    output: Path | None,
    all_clients: bool,
    books: Path | None,
    year: int | None,
    tool: str | None,
    **shared: Any,
) -> None:
    """Write a table for a spreadsheet, to standard output unless --output.

    `books` and `invoices` hold what was issued. All others are worked out afresh from the logs.

    \b
    Examples:
      pisnap csv ledger --month 2026-11 --output ledger.csv
      pisnap csv books --year 2026
      pisnap csv invoices --for xero --month last
    """
    from pisnap.cli import statements
    from pisnap.cli.job import Job

    register.check_csv_options(table)
    given = options.GivenOptions(**shared)
    if table in register.TABLES:
        register.write_table(table, Job(given), output, books, year)
        return
    if all_clients and (given.client or table not in ("statement", "timesheet")):
        raise UsageError("--all-clients goes with `statement`, and not with --client")
    job = Job(given, "statement" if table == "statement" and not all_clients else "history")
    job.check_output(output, ".csv")
    if table == "statement":
        data = b"".join(pisnap.statements_csv(statements.with_advice(job)))
        statements.warn_of_replacing(output, data)
        write_output(output, [data])
        return
    history = job.load()
    write_output(output, pisnap.export_csv(history, table, job.query, job.config))
    if table == "timesheet" or (given.client and table in ("ledger", "tasks")):
        statements.advise(job, history)


@click.command()
def schema() -> None:
    """Print the JSON Schema of a report."""
    from pisnap.render.json import render_schema

    emit([render_schema()])


def _rendered(
    target: Target,
    session: str | None,
    output: Path | None,
    extension: str,
    all_clients: bool,
    **shared: Any,
) -> list[tuple[bytes, Path | None]]:
    """Each file to write, with its destination."""
    from pisnap.cli import statements
    from pisnap.cli.job import Job
    from pisnap.cli.template_cache import cache_templates

    job = Job(options.GivenOptions(**shared), "global" if all_clients else target, session)
    is_page, cache = extension == ".html", job.reading.cache

    def render(report: "pisnap.Report") -> bytes:
        with job.monitor.stage("rendering"):
            if extension == ".pdf":
                return pisnap.render_pdf(report)
            if not is_page:
                return pisnap.render_json(report)
            cache_templates(cache)
            return pisnap.render_html(report)

    def checked(report: "pisnap.Report", path: Path | None) -> bytes:
        statements.warn_of_replacing(path, data := render(report))
        return data

    if all_clients:
        reports = statements.for_all_clients(job, target, output, extension)
        return [(checked(report, path), path) for report, path in reports]
    job.check_output(output, extension)
    if target == "statement":
        return [(checked(report, output), output) for report in statements.with_advice(job)]
    return [(render(job.report(job.load())), output)]
