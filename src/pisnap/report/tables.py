"""The rows of each CSV table. For a client, the ledger and the tasks are its statement's."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from types import SimpleNamespace

from pisnap.apportion import apportion
from pisnap.billing.billable import BILLED, Stint
from pisnap.billing.usage import treatment
from pisnap.config.clients import Client
from pisnap.days import last_of_month, month_of
from pisnap.ledger.core import Ledger
from pisnap.ledger.focus import line_of
from pisnap.ledger.model import Stretch
from pisnap.ledger.spend import Spend, in_log_order
from pisnap.query import UNASSIGNED, Query
from pisnap.report.basis import Basis
from pisnap.report.client_work import ClientWork
from pisnap.report.dto.report import Report
from pisnap.report.figures import dollars, grouped
from pisnap.report.resolve import resolve
from pisnap.report.same_terms import on_rows, on_time, require_same_terms
from pisnap.report.sections import breakdowns
from pisnap.report.sections.clients import client_rows
from pisnap.report.sections.sessions import ledger_row, sessions
from pisnap.report.sections.work import task_rows
from pisnap.report.withheld import row_without_time


def table_rows(table: str, ledger: Ledger, query: Query) -> Iterable[object]:
    if table == "timesheet":
        return timesheet(ledger, query)
    basis = resolve(ledger, query, is_billed=table in ("ledger", "tasks"))
    if query.for_client:
        require_same_terms(basis, on_rows)
    tables: dict[str, Callable[[Basis], Iterable[object]]] = {
        "ledger": _requests,
        "days": breakdowns.days,
        "models": lambda basis: breakdowns.models_and_purposes(basis)[0],
        "projects": breakdowns.projects,
        "clients": _clients,
        "people": breakdowns.people,
        "branches": breakdowns.project_branches,
        "sources": breakdowns.sources,
        "sessions": lambda basis: sessions(basis)[0],
        "tasks": _tasks,
    }
    if query.for_client and not ledger.config.client(query.for_client).bills_time:
        return map(row_without_time, tables[table](basis))
    return tables[table](basis)


def statement_rows(reports: Iterable[Report]) -> list[object]:
    return [
        SimpleNamespace(
            **dict(line, description=": ".join(filter(None, (line.description, line.name)))),
            currency=report.statement.currency,
            client=report.options.client,
            period=_period(report),
            reference=report.options.reference,
        )
        for report in reports
        if report.statement
        for line in report.statement.lines
    ]


def _period(report: Report) -> str:
    """A month such as 2026-11, or else two days with a slash between them."""
    first, last = report.range.first, report.range.last
    if first and first.day == 1 and last == last_of_month(first):
        return month_of(first)
    return f"{first}/{last}" if first and last else ""


def _clients(basis: Basis) -> Iterator[object]:
    for row in client_rows(basis):
        yield row.model_copy(update={"name": row.name or UNASSIGNED})


def _requests(basis: Basis) -> Iterator[object]:
    """Every counted request, a log at a time, as sorting them all would not stream."""
    for excerpt in basis.selection.excerpts:
        project = basis.names.project(excerpt.session.project)
        session = basis.names.session_id(excerpt.session.id)
        by_day = groupby(excerpt.spend, lambda spend: (id(spend.stretch), spend.day))
        for request in (request for _, spends in by_day for request in in_log_order(spends)):
            if (tally := request.tally).records:
                yield SimpleNamespace(
                    **vars(ledger_row(basis, line_of(request), branch=0)),
                    **_billing(basis, request),
                    **_whose(basis, request.stretch),
                    project=project,
                    session=session,
                    input=tally.input,
                    output=tally.output,
                    cache_read=tally.cache_read,
                    cache_write=tally.cache_write,
                )


def _whose(basis: Basis, stretch: Stretch) -> dict[str, object]:
    """A request's client, person, branch and agent.

    A client's ledger names people and branches only where its statement does.
    """
    names, whose = basis.names, stretch.attribution
    person, git_branch = whose.person, stretch.git_branch.name
    if basis.query.for_client:
        terms = basis.config.client(basis.query.for_client)
        person = person if terms.itemise == "person" else ""
        git_branch = git_branch if terms.itemise == "branch" else ""
    return {
        "client": tuple(names.of("client", key) for key in sorted(whose.clients)),
        "person": names.optional("person", person),
        "git_branch": names.optional("branch", git_branch),
        "source": stretch.source.name,
    }


def _billing(basis: Basis, request: Spend) -> dict[str, object]:
    if basis.query.for_client is None:
        return {}
    kind = treatment(request, basis.config.client(basis.query.for_client), basis.config)
    is_billed = kind in BILLED
    billed_cost = dollars(request.tally.effective if is_billed else 0)
    return {"billed": is_billed, "billing": kind, "billed_cost": billed_cost}


def _tasks(basis: Basis) -> Iterator[object]:
    if basis.query.for_client is None:
        return task_rows(basis, basis.parts, with_costs=True)
    client_work = ClientWork(basis, basis.config.client(basis.query.for_client))
    # A work log's own cost would give away a folded markup, or a subscription's list price.
    terms = client_work.client
    with_costs = terms.usage == "billed" and not (terms.folded_markup or basis.config.subscriptions)
    by_charge = grouped(basis.parts, lambda part: not client_work.waiver(part))
    rows = [
        SimpleNamespace(**vars(row), billed=is_charged and terms.bills_time)
        for is_charged, parts in by_charge.items()
        for row in task_rows(basis, parts, with_costs=with_costs)
    ]
    return iter(sorted(rows, key=lambda row: (row.started_at, row.id)))


def timesheet(ledger: Ledger, query: Query) -> list[SimpleNamespace]:
    """Unrounded time for each person, day, project and item: one client's, or else all work."""
    whole, rows = resolve(ledger, query), list[SimpleNamespace]()
    fixed = replace(query, first=whole.period.first, last=whole.period.last, preset=None)
    for key in (key for key in ledger.config.clients if query.client in (None, key)):
        basis, client = resolve(ledger, replace(fixed, client=key)), ledger.config.client(key)
        require_same_terms(basis, on_time)
        client_work, name = ClientWork(basis, client), basis.names.client(key, client.name)
        rows += _timesheet_rows(basis, client_work.stints, name, is_billable=client.bills_time)
        rows += _timesheet_rows(basis, client_work.free_stints(), name, is_billable=False)
    unassigned = [part for part in whole.parts if not part.attribution.clients]
    rows += _timesheet_rows(
        whole, ClientWork(whole, Client(), unassigned).stints, "", is_billable=False
    )
    return sorted(rows, key=lambda row: (row.date, row.person, row.start))


def _timesheet_rows(
    basis: Basis, stints: list[Stint], client: str, *, is_billable: bool
) -> Iterator[SimpleNamespace]:
    groups = grouped(stints, lambda stint: (stint.person, stint.day, stint.project, stint.item))
    lengths = [sum(stint.ms for stint in group) for group in groups.values()]
    seconds = apportion((sum(lengths) + 500) // 1000, lengths)
    emails = {} if basis.query.redact else basis.config.emails
    for ((person, day, project, item), group), count in zip(groups.items(), seconds, strict=True):
        start = basis.local(max(min(stint.start for stint in group), basis.period.midnight(day)))
        user = person or basis.config.issuer.name or ""
        if count:
            yield SimpleNamespace(
                person=basis.names.optional("person", user) or "",
                email=emails.get(user, ""),
                client=client,
                project=project,
                item=item,
                billable="Yes" if is_billable else "No",
                date=day,
                start=f"{start:%H:%M:%S}",
                duration=f"{count // 3600:02d}:{count // 60 % 60:02d}:{count % 60:02d}",
            )
