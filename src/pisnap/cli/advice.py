"""What the issuer should know before sending a statement, and the client should not."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches

from pisnap.accounting.history import History
from pisnap.cli.job import Job
from pisnap.config import Config
from pisnap.errors import UsageError
from pisnap.render import formats
from pisnap.report.dto.report import Report
from pisnap.report.dto.work import NOBODY, ClientRow

_MOST_PROJECTS_NAMED = 8


def advice(job: Job, history: History, statements: Sequence[Report]) -> Iterator[str]:
    asked = statements[0].options
    if not (asked.first or asked.last):
        yield "no range was given, so this bills all of the history; use --month"
    if not job.config.issuer.name:
        yield "no issuer is named; set `name` under [issuer] in pisnap.toml"
    for report in statements:
        yield from (f"{report.options.client}: {remark}" for remark in _about_one(report))

    query = replace(job.query, target="global", client=None, reference=None)
    if job.query.client:  # its preset ends on the client's own latest day
        query = replace(query, first=asked.first, last=asked.last, preset=None)
    try:
        overall = job.project(history, query)
    except UsageError as conflict:  # between other clients, so these statements stand
        yield str(conflict)
        return
    yield from _misspelt_providers(overall, job.config)
    billed = {report.options.client: report.totals.tokens.total for report in statements}
    for row in overall.clients.rows if overall.clients else ():
        if row.key is None:
            yield _unassigned(row)
        elif row.key in billed and (left_out := row.usage.tokens.total - billed[row.key]) > 0:
            why = "inherited from a missing session that may be another client's"
            yield f"{row.key}: {left_out:,} tokens are not billed, as they were {why}"
    if overlap_ms := overall.clients and overall.clients.overlap_ms:
        yield f"overlap between clients, counted for each: {formats.hours(overlap_ms)}"


def _about_one(report: Report) -> Iterator[str]:
    if report.statement is None or report.work is None:
        return
    if not report.statement.days:
        yield "no work in this range, so the statement is empty; check the dates and `projects`"
    if count := report.statement.unpriced_tokens:
        yield f"{count:,} unpriced tokens are not billed; [[prices]] can price them"
    people = [person.name for person in report.work.people]
    if len(people) > 1 and NOBODY in people:
        yield "logs outside [people] count as another person's time"


def _misspelt_providers(report: Report, config: Config) -> Iterator[str]:
    used = {model.name.partition("/")[0].lower() for model in report.models}
    for provider in sorted(config.providers.keys() - used):
        if close := get_close_matches(provider, used - config.providers.keys(), n=1, cutoff=0.8):
            yield f"[providers] names {provider}, which was not used; did you mean {close[0]}?"


def _unassigned(row: ClientRow) -> str:
    amounts = f"{formats.hours(row.work_ms or 0)} and {row.usage.tokens.total:,} tokens"
    if row.usage.cost.total:
        amounts += f" ({formats.money(row.usage.cost.total)})"
    more = ", ..." if row.projects[_MOST_PROJECTS_NAMED:] else ""
    projects = ", ".join(row.projects[:_MOST_PROJECTS_NAMED]) + more
    return f"unassigned to any client: {amounts}, in {projects}"
