"""The rows of each CSV table. For a client, the ledger and the tasks are its statement's."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from types import SimpleNamespace

from pisnap.billing.usage import treatment
from pisnap.ledger.book import Ledger
from pisnap.ledger.spend import Spend, in_log_order
from pisnap.query import Query
from pisnap.report.basis import Basis
from pisnap.report.figures import dollars
from pisnap.report.resolve import resolve
from pisnap.report.sections import breakdowns, timeline
from pisnap.report.sections.detail import ledger_row, line_of
from pisnap.report.sections.sessions import sessions
from pisnap.report.sections.statement import statement
from pisnap.report.sections.work import task_rows


def table_rows(table: str, ledger: Ledger, query: Query) -> Iterable[object]:
    basis = resolve(ledger, query, is_billed=table in ("ledger", "tasks", "statement"))
    tables: dict[str, Callable[[Basis], Iterable[object]]] = {
        "ledger": _requests,
        "days": timeline.days,
        "models": lambda basis: breakdowns.models_and_purposes(basis)[0],
        "projects": breakdowns.projects,
        "sessions": lambda basis: sessions(basis)[0],
        "tasks": _tasks,
        "statement": _statement_lines,
    }
    return tables[table](basis)


def _statement_lines(basis: Basis) -> list[object]:
    bill = statement(basis)
    return [SimpleNamespace(**dict(line), currency=bill.currency) for line in bill.lines]


def _requests(basis: Basis) -> Iterator[object]:
    """Every counted request, a log at a time, as sorting them all would not stream."""
    for excerpt in basis.selection.excerpts:
        project = basis.names.project(excerpt.session.project)
        session = basis.names.session_id(excerpt.session.id)
        by_day = groupby(excerpt.spend, lambda spend: (id(spend.stretch), spend.day))
        for request in (one for _, spends in by_day for one in in_log_order(spends)):
            if (tally := request.tally).records:
                yield SimpleNamespace(
                    **vars(ledger_row(basis, line_of(request), branch=0)),
                    **_billing(basis, request),
                    project=project,
                    session=session,
                    input=tally.input,
                    output=tally.output,
                    cache_read=tally.cache_read,
                    cache_write=tally.cache_write,
                )


def _billing(basis: Basis, request: Spend) -> dict[str, object]:
    if basis.query.client is None:
        return {}
    kind = treatment(request, basis.config.client(basis.query.client), basis.config)
    is_billed = kind in ("usage", "estimate")
    billed_cost = dollars(request.tally.effective if is_billed else 0)
    return {"billed": is_billed, "billing": kind, "billed_cost": billed_cost}


def _tasks(basis: Basis) -> Iterator[object]:
    client = basis.config.client(basis.query.client) if basis.query.client else None
    # A work log's own cost would give a folded markup away.
    rows = task_rows(basis, basis.parts, with_costs=not (client and client.folded_markup))
    return (SimpleNamespace(**vars(row), billed=client and client.rate is not None) for row in rows)
