"""The commands that write the books: `close` and `void`."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

import pisnap
from pisnap.cli import options
from pisnap.cli.output import check_outside_logs, say, tell
from pisnap.errors import UsageError

if TYPE_CHECKING:
    from pisnap.cli.job import Job


def books_folder(job: "Job", given: Path | None, flag: str = "--books") -> Path:
    """The books that an option names, or else pisnap.toml."""
    if given:
        return given
    if job.config.books is None:
        raise UsageError(f'name the books with {flag} DIR, or put books = "./books" in pisnap.toml')
    folder = Path(job.config.books)
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder


@click.command(short_help="Issue a month's statements, each with its evidence.")
@click.option("--month", required=True, metavar="MONTH", help="YYYY-MM, or `last`.")
@click.option(
    "-o",
    "--output",
    "--books",
    "output",
    type=options.FOLDER,
    metavar="DIR",
    help="The folder of issued statements. Default: `books` in pisnap.toml.",
)
@click.option("--draft", is_flag=True, help="Write the month for review, and issue nothing.")
@click.option(
    "--date", "day", type=options.DAY, metavar="DAY", help="The date of issue. Default: today."
)
@click.option(
    "--client",
    metavar="KEY",
    help="Only this client. With --correct, reissue it under today's terms.",
)
@click.option("--correct", is_flag=True, help="Reissue each statement whose work has changed.")
@click.option(
    "--late",
    type=click.Choice(["carry", "waive"], case_sensitive=False),
    help="For work found after its month was closed: bill it now (carry) or never (waive).",
)
@click.option(
    "--reference", metavar="TEXT", help="The first invoice number. Default: the next in the books."
)
@click.option(
    "--accept",
    multiple=True,
    metavar="NAME",
    help="Close despite this stop, named as in its message. Repeatable.",
)
@click.option("--force", is_flag=True, help="Accept the stops damaged-logs and over-budget.")
@click.option(
    "--tz", "timezone", metavar="ZONE", help="The time zone, such as Europe/Berlin or `local`."
)
@options.sources
@options.strict
@options.running
def close(
    output: Path | None,
    draft: bool,
    day: date | None,
    correct: bool,
    late: Literal["carry", "waive"] | None,
    accept: tuple[str, ...],
    force: bool,
    reference: str | None,
    **shared: Any,
) -> int:
    """Issue a month's statements: a folder to send to each client, and an overview for yourself.

    Closing again changes nothing. Exit code 1 means that the work of a closed month has changed,
    or that a statement could be wrong. The message says what to do.

    \b
    Examples:
      pisnap close --month last --output books --draft
      pisnap close --month last --output books
    """
    from pisnap.cli.job import Job
    from pisnap.workspace.places import usual_locations

    job = Job(given := options.GivenOptions(**shared))
    output = books_folder(job, output, "--output")
    job.locations = job.workspace.locations_with(given, job.config, keeps_all=True)
    query = job.query
    check_outside_logs(output / "month", job.locations, usual_locations())
    assert query.first  # as --month is required
    # A folder of logs or an archive may come to hold any agent's.
    names_agents = given.names_logs and not (given.logs or given.archives or given.demo)
    closing = pisnap.Closing(
        month=query.first,
        books=output,
        client=query.client,
        timezone=query.timezone,
        reference=reference,
        correct=correct,
        accept=accept,
        force=force,
        issued=day or job.today(),
        draft=draft,
        late=late,
        sources=job.locations.sources() if names_agents else given.sources,
    )
    outcome = pisnap.close(job.load(), closing, job.config)
    for remark in outcome.advice:
        tell(remark)
    say(*outcome.seen, *outcome.results)
    if outcome.written and not draft and query.first >= job.today().replace(day=1):
        say(f"{query.first:%Y-%m} is not over, so further work will call for a correction.")
    return 0 if outcome.is_closed else 1


@click.command(short_help="Withdraw a statement, so that its work can be billed again.")
@click.argument("reference")
@click.option(
    "--reason", required=True, metavar="TEXT", help="The reason, which is kept in your books."
)
@options.books
@options.config
def void(reference: str, reason: str, books: Path | None, config: Path | None) -> None:
    """Withdraw a statement. Its folder stays, and its reference is never used again.

    \b
    Example:
      pisnap void 2026-017 --reason "Sent to the wrong company" --books books
    """
    from pisnap.cli.job import Job

    folder = books_folder(Job(options.GivenOptions(config=config)), books)
    row = pisnap.void(folder, reference, reason)
    say(
        f"{row.client}: voided {row.sent.reference} for {row.sent.total} {row.sent.currency}",
        f"Closing {row.month} again bills its work anew, under today's terms.",
    )
