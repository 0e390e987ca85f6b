"""Statements on the command line: the issuer's advice, and a file for each client."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pisnap
from pisnap.cli.job import Job
from pisnap.cli.output import STDOUT, check_outside_logs, tell
from pisnap.days import month_of
from pisnap.errors import UsageError
from pisnap.query import FILTERS, UNASSIGNED, Target
from pisnap.workspace.places import usual_locations

_CLOSED = "this range holds closed months, and its amounts are not what was billed:"
_ISSUED = "\nFor what was issued, run `pisnap csv books`."


def with_advice(job: Job) -> list["pisnap.Report"]:
    """The job's statements. What no client should read goes to standard error."""
    history = job.load()
    with job.monitor.stage("making the report"):
        reports, advice = pisnap.statements(history, job.query, job.config)
    for remark in (*check_against_books(job, reports, lambda: history), *advice):
        tell(remark)
    return reports


def check_against_books(
    job: Job,
    reports: list["pisnap.Report"],
    load: Callable[[], "pisnap.History"],
    books: Path | None = None,
) -> list[str]:
    """Remarks on statements that differ from what was issued. Several months' are refused."""
    from pisnap.cli.register import books_if_any

    folder = books_if_any(job.config, books)
    if not folder or job.query.demo or _is_partial(reports[0]):
        return []
    # Reading the books takes time, which a statement of one open month is spared.
    is_long = any(map(_spans_months, reports))
    if not (is_long or (folder / str(reports[0].range.first)[:7]).is_dir()):
        return []
    from pisnap.books.unissued import unlike_closed_months

    found = unlike_closed_months(reports, folder, load, job.config)
    if is_long and (wrong := [unlike.message for unlike in found if not unlike.is_rounding]):
        raise UsageError("\n".join([_CLOSED, *wrong]), hint=_ISSUED)
    return [f"{unlike.message}; what is in {folder} stands" for unlike in found]


def _spans_months(report: "pisnap.Report") -> bool:
    first, last = report.range.first, report.range.last
    return bool(first and last and month_of(first) != month_of(last))


def _is_partial(report: "pisnap.Report") -> bool:
    filters = (row.values(report.options) for row in FILTERS if row.name != "client")
    return any(filters) or any(name != "all" for name in report.options.sources)


def advise(job: Job, history: "pisnap.History") -> None:
    """The same remarks, for a table that goes with statements."""
    if not job.config.clients or job.query.models or job.query.client == UNASSIGNED:
        return
    try:
        advice = pisnap.advice(history, job.query, job.config)
    except UsageError as obstacle:  # the table itself stands
        advice = [str(obstacle)]
    for remark in advice:
        tell(remark)


def warn_of_replacing(path: Path | None, data: bytes) -> None:
    """Logs get deleted, so making a statement again may give a smaller one than was sent."""
    from pisnap.books.totals import total_in

    with suppress(OSError):
        was = total_in(path.read_bytes()) if path and path.is_file() else None
        if was is not None and was != (now := total_in(data)):
            tell(f"{path} is replaced, and its total changes from {was} to {now}")


def for_all_clients(
    job: Job, target: Target, folder: Path | None, extension: str
) -> list[tuple["pisnap.Report", Path]]:
    """All are worked out before any is written, so one missing rate leaves no half-done month."""
    from pisnap.books.shelf import folder_name
    from pisnap.config import NO_CLIENTS

    if target != "statement" or job.query.client:
        raise UsageError("--all-clients goes with `statement`, and not with --client")
    if folder is None or folder == STDOUT or folder.is_file() or folder.suffix == extension:
        raise UsageError("--all-clients needs a folder to write to: --output DIR")
    check_outside_logs(folder / f"statement{extension}", job.locations, usual_locations())
    if not job.config.clients:
        raise UsageError(NO_CLIENTS)
    reports = with_advice(job)
    paths = [
        folder / f"{folder_name(report.options.client or '')}{extension}" for report in reports
    ]
    if len({str(path).casefold() for path in paths}) < len(paths):
        raise UsageError("two clients' keys give the same file name; rename one")
    folder.mkdir(parents=True, exist_ok=True)
    if taken := next((path for path in paths if path.is_dir() and not path.is_symlink()), None):
        raise UsageError(f"the output is a folder: {taken}")
    if others := sorted(set(folder.glob(f"*{extension}")) - set(paths)):
        tell(f"left as they are, from some earlier run: {', '.join(map(str, others[:8]))}")
    return list(zip(reports, paths, strict=True))
