"""The commands that work on saved reports: `render`, `verify` and `diff`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

import pisnap
from pisnap.cli import options
from pisnap.cli.output import check_output, deliver_page, say
from pisnap.errors import FileError, UsageError, reason
from pisnap.query import FILTERS

if TYPE_CHECKING:
    from pisnap.books.verify import Verdict

_SAID_NO = 1
_UNCHECKED = 4


@click.command()
@click.argument("file", type=options.FILE, metavar="REPORT.json")
@options.output
@click.option("--theme", type=options.THEME, help="Use this theme, not the report's own.")
@options.no_open
def render(
    file: Path, output: Path | None, theme: Literal["light", "dark"] | None, no_open: bool
) -> None:
    """Turn a saved JSON report into a page. It needs no logs.

    \b
    Example:
      pisnap render november.json --output november.html
    """
    from pisnap.workspace.places import usual_locations

    check_output(output, ".html", usual_locations())
    report = _open_report(file)
    if theme:
        report = report.model_copy(
            update={"options": report.options.model_copy(update={"theme": theme})}
        )
    deliver_page(pisnap.render_html(report), report.target, output, no_open=no_open)


@click.command(short_help="Check a saved report, a closed folder or the books.")
@click.argument("file", type=options.FILE, default=".", metavar="[FILE | FOLDER]")
@options.together(
    *(
        options.field(row.name, help=f"The {row.parameter} filter, if --redact hid it.")
        for row in FILTERS
        if row.name != "sessions"
    )
)
@options.field("what_if", help="The price comparison, if --redact hid it.")
@click.option("--session", metavar="ID", help="The session's file, or the id that --redact hid.")
@click.option(
    "--signer",
    type=options.FILE,
    metavar="KEY.pub",
    help="The public key that must have signed a folder.",
)
@options.sources
@options.running
def verify(file: Path, session: str | None, signer: Path | None, **shared: Any) -> int:
    """Check that a saved page or JSON report still follows from the logs.

    The report is made again with the options that the file shows. Exit code 1 means that the
    file was edited, that figures differ, or that logs are missing. Exit code 4 means that a page's
    figures hold but its text was not checked, as for a page from an earlier release.

    A client's folder from `pisnap close` is checked against its own evidence instead, with no
    logs and no configuration. So is a page in such a folder, and each folder of a month or of
    the books. The default is the current folder.

    \b
    Examples:
      pisnap verify november.html
      pisnap verify books/2026-11/acme --signer issuer.pub
      pisnap verify books
    """
    from pisnap.books.folder import JSON, NAMES, holds_statement
    from pisnap.books.overview import is_overview
    from pisnap.books.reconciled import recipe_of, verify_charges
    from pisnap.books.verify import sources_in
    from pisnap.cli.job import Job
    from pisnap.cli.queries import id_or_path
    from pisnap.cli.reconcile import history_if_any
    from pisnap.workspace.secret import existing_secret

    is_sent = file.name in NAMES and holds_statement(file.parent)
    # The JSON is how an issuer holds a closed statement against the logs.
    if is_sent and (signer or file.name != JSON):
        file = file.parent
    if file.is_dir():
        return _judged(file, pisnap.audit(file, _read(signer) if signer else None))
    if signer and file.exists():
        raise UsageError("--signer applies to a folder from `pisnap close`")
    if file.suffix.lower() == ".csv":
        raise UsageError("only a page or a JSON report can be verified, not a CSV table")
    data, given = _read(file), options.GivenOptions(**shared)
    recipe = recipe_of(data)
    if is_overview(data) and not recipe:
        month = "" if file.parent == Path() else f" {file.parent}"
        raise UsageError(
            f"{file} is your own overview of a month, which is not sent and has nothing to verify; "
            f"to check the statements beside it, run `pisnap verify{month}`"
        )
    job = Job(given)
    if recipe:
        folders = file.parent, Path()
        return _judged(file, verify_charges(data, recipe, history_if_any(job), job.config, folders))
    with _naming(file):
        needed = set(sources_in(data)) - set(job.locations.sources())
    if needed and not (given.sources or given.names_logs):
        job = Job(replace(given, sources=(*job.locations.sources(), *needed)))
    config = job.config
    with suppress(FileError):  # only a redacted file needs the secret, and its verdict says so
        config = config.model_copy(update={"redact_key": config.redact_key or existing_secret()})
    with _naming(file), job.monitor.stage("verifying"):
        verdict = pisnap.verify(
            data,
            job.locations,
            config,
            filters=job.query,
            session=session and id_or_path(session),
            reading=job.reading,
            on_load=job.vetted,
        )
    if is_sent and not verdict.holds:
        verdict.details.append(f"To check it with no logs, verify its folder, {file.parent}")
    return _judged(file, verdict)


def _judged(file: Path, verdict: "Verdict") -> int:
    name = "this folder" if file == Path() else file
    word, code = ("UNCHECKED", _UNCHECKED) if verdict.is_unchecked else ("FAILED", _SAID_NO)
    say(f"{'OK' if verdict.holds else word}: {name}: {verdict.summary}.")
    say(*(f"  {line}" for line in verdict.details))
    return 0 if verdict.holds else code


@click.command()
@click.argument("before", type=options.FILE, metavar="A.json")
@click.argument("after", type=options.FILE, metavar="B.json")
@options.text_format
@click.option(
    "--tolerance",
    type=options.AMOUNT,
    metavar="USD",
    help="Judge by money alone: pass unless a cost moved by more than this.",
)
def diff(before: Path, after: Path, format: str, tolerance: Decimal | None) -> int:
    """List what changed between two JSON reports. Exit code 1 means that they differ.

    \b
    Example:
      pisnap diff golden.json today.json --format markdown
    """
    from pisnap.render.diff import as_markdown, as_text, beyond

    comparison = pisnap.diff(_open_report(before), _open_report(after))
    if comparison.is_equal():
        say("The reports are equal.")
        return 0
    say(*(as_markdown if format == "markdown" else as_text)(comparison))
    if tolerance is not None and comparison.is_within(tolerance):
        say("", f"No cost moved by more than the tolerance of {tolerance}.")
        return 0
    if tolerance is not None:
        say("", beyond(comparison, tolerance, as_markup=format == "markdown"))
    return _SAID_NO


def _read(file: Path) -> bytes:
    from pisnap.report.saved import LARGEST_FILE
    from pisnap.textfiles import read_small

    try:
        return read_small(file, LARGEST_FILE)
    except OSError as error:
        raise FileError(f"cannot read {file}: {reason(error)}") from None


def _open_report(file: Path) -> "pisnap.Report":
    data = _read(file)
    with _naming(file):
        return pisnap.parse_report(data)


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except FileError as error:
        raise FileError(f"cannot open {file}: {error}") from None
