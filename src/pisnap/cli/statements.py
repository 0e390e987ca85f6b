"""Writing every client's statement, and telling the user what no statement shows."""

import re
from dataclasses import replace
from pathlib import Path

import pisnap
from pisnap.cli.console import say, tell
from pisnap.cli.job import Job, pi_locations
from pisnap.cli.output import STDOUT, check_outside_logs
from pisnap.errors import UsageError
from pisnap.query import Target
from pisnap.render import formats


def for_all_clients(
    job: Job, target: Target, folder: Path | None, extension: str
) -> list[tuple["pisnap.Report", Path]]:
    """All are worked out before any is written, so one missing rate leaves no half-done month."""
    if target != "statement" or job.query.client:
        raise UsageError("--all-clients goes with `statement`, and not with --client")
    if folder is None or folder == STDOUT or folder.is_file() or folder.suffix == extension:
        raise UsageError("--all-clients needs a folder to write to: --output DIR")
    check_outside_logs(folder / f"statement{extension}", job.locations, pi_locations())
    if not job.config.clients:
        raise UsageError("no client is configured; `pisnap init` makes a start")
    history = job.load()
    queries = (replace(job.query, target=target, client=key) for key in job.config.clients)
    reports = [job.project(history, query) for query in queries]
    paths = [folder / f"{_file_name(report)}{extension}" for report in reports]
    if len({str(path).casefold() for path in paths}) < len(paths):
        raise UsageError("two clients' keys give the same file name; rename one")
    advise(job, history, reports)
    folder.mkdir(parents=True, exist_ok=True)
    say(*map(str, paths))
    return list(zip(reports, paths, strict=True))


def advise(job: Job, history: "pisnap.History", reports: list["pisnap.Report"]) -> None:
    """What the issuer should know before sending, and the client should not."""
    from pisnap.report.dto.work import NOBODY

    for report in reports:
        if report.statement and (count := report.statement.unpriced_tokens):
            tell(
                f"{report.options.client}: {count:,} unpriced tokens are not billed; see [[prices]]"
            )
        people = [person.name for person in report.work.people] if report.work else []
        if len(people) > 1 and NOBODY in people:
            tell(f"{report.options.client}: logs outside [people] count as another person's")
    query = replace(job.query, target="global", client=None, reference=None)
    if job.query.client:  # its preset ends on the client's own latest day
        query = replace(
            query, first=reports[0].options.first, last=reports[0].options.last, preset=None
        )
    try:
        clients = job.project(history, query).clients
    except UsageError as conflict:  # between other clients, so this statement stands
        tell(str(conflict))
        return
    billed = {report.options.client: report.totals.tokens.total for report in reports}
    for row in clients.rows if clients else ():
        if row.key in billed and (left_out := row.usage.tokens.total - billed[row.key]) > 0:
            why = "inherited from a missing session that may be another client's"
            tell(f"{row.key}: {left_out:,} tokens are not billed, as they were {why}")
        if row.key is None:
            amounts = f"{formats.hours(row.work_ms or 0)} and {row.usage.tokens.total:,} tokens"
            if row.usage.cost.total:
                amounts += f" ({formats.money(row.usage.cost.total)})"
            more = ", ..." if len(row.projects) > 8 else ""
            tell(f"unassigned to any client: {amounts}, in {', '.join(row.projects[:8])}{more}")
    if clients and clients.overlap_ms:
        tell(f"overlap between clients, counted for each: {formats.hours(clients.overlap_ms)}")


def _file_name(report: "pisnap.Report") -> str:
    return re.sub(r"[^\w-]+", "-", report.options.client or "").strip("-") or "client"
