"""What the issuer should know before sending a statement, and the client should not."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pisnap.billing.billable import month_of
from pisnap.billing.subscriptions import by_plan
from pisnap.errors import UsageError
from pisnap.ledger.core import Ledger
from pisnap.query import Query
from pisnap.remarks.clients import on_clients
from pisnap.remarks.unmatched import unmatched_filters, unmatched_settings
from pisnap.render import formats
from pisnap.report.basis import Basis
from pisnap.report.dto.report import Report
from pisnap.report.dto.work import ClientRow
from pisnap.report.resolve import resolve
from pisnap.report.sections.clients import clients

_MOST_PROJECTS_NAMED = 8


def advise(ledger: Ledger, query: Query, statements: Sequence[Report]) -> Iterator[str]:
    """Remarks on the statements that `query` asks for: one client's, or else all."""
    asked = statements[0].options
    if not (asked.first or asked.last):
        yield "no range was given, so this bills all of the history; use --month"
    if not ledger.config.issuer.name:
        yield "no issuer is named; set `name` under [issuer] in pisnap.toml"
    yield from unmatched_filters(ledger, query)
    yield from unmatched_settings(ledger, query.client)
    for report in statements:
        yield from (f"{report.options.client}: {remark}" for remark in _about_one(report))

    overall = replace(query, target="global", client=None, reference=None)
    if query.client:  # its preset ends on the client's own latest day
        overall = replace(overall, first=asked.first, last=asked.last, preset=None)
    basis = resolve(ledger, overall)
    for key, remark in on_clients(basis, [query.client] if query.client else basis.config.clients):
        yield f"{basis.names.of('client', key)}: {remark}"
    yield from _foreign_labels(basis, query.client)
    yield from _unpriced_on_plans(basis)
    try:
        shares = clients(basis)
    except UsageError as conflict:  # between other clients, so these statements stand
        yield str(conflict)
        return
    if shares:
        yield from (_unassigned(row) for row in shares.rows if row.key is None)
        if shares.overlap_ms:
            yield f"overlap between clients, counted for each: {formats.hours(shares.overlap_ms)}"


def _unpriced_on_plans(basis: Basis) -> Iterator[str]:
    """A fee is shared by cost as soon as anything in its month has one."""
    for (month, key), tally in sorted(by_plan(basis.config, basis.selection.spend).items()):
        if tally.effective and tally.tokens_without_cost:
            yield (
                f"subscriptions.{key}: {tally.tokens_without_cost:,} unpriced tokens take no "
                f"share of the fee for {month_of(month)}; [[prices]] can price them"
            )


def _about_one(report: Report) -> Iterator[str]:
    if (statement := report.statement) is None:
        return
    retained = {line.month for line in statement.lines if line.kind == "retainer"}
    idle = retained - {month_of(day.date) for day in statement.days}
    if idle:
        which = f"{len(idle)} months" if len(idle) > 1 else idle.pop()
        yield f"the retainer is billed for {which} without any work"
    elif not statement.days:
        fate = "" if statement.total else ", so the statement is empty"
        yield f"no work in this range{fate}; check the dates and `projects`"
    asked = report.options
    fixed = sorted({line.kind for line in statement.lines if line.measure == "once"})
    if fixed and (asked.projects or asked.branches or asked.people or asked.sessions):
        yield f"a filter leaves out some work, but each {' and '.join(fixed)} is billed in full"


def _foreign_labels(basis: Basis, client: str | None) -> Iterator[str]:
    rules, found = basis.ledger.attributor.rules, set()
    for part in basis.parts:
        labels = part.family.head.labels if part.family else ()
        if labels and not rules.of_labels(labels):
            found.add((labels[0], min(part.attribution.clients, default="")))
    for label, key in sorted(found):
        if not key or client in (None, key):
            fate = (
                f"is billed to {basis.names.of('client', key)} by its folder"
                if key
                else "is unassigned"
            )
            shown = basis.names.of("label", label)
            yield f'the work-log label "{shown}" names no client; its work {fate}'


def _unassigned(row: ClientRow) -> str:
    amounts = f"{formats.hours(row.work_ms or 0)} and {row.usage.tokens.total:,} tokens"
    if row.usage.cost.effective:
        amounts += f" ({formats.money(row.usage.cost.effective)})"
    more = ", ..." if row.projects[_MOST_PROJECTS_NAMED:] else ""
    projects = ", ".join(row.projects[:_MOST_PROJECTS_NAMED]) + more
    return f"unassigned to any client: {amounts}, in {projects}"
