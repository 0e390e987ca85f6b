"""Statements with their advice, and CSV tables, from a loaded history."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from pisnap.config import NO_CLIENTS, Config
from pisnap.errors import UsageError
from pisnap.facts.history import History
from pisnap.query import Query
from pisnap.render.csv import TABLES, render_csv
from pisnap.report.advice import advise, advise_on_options
from pisnap.report.build import build_report
from pisnap.report.dto.report import Report
from pisnap.report.resolve import open_ledger
from pisnap.report.tables import statement_rows, table_rows
from pisnap.report.unmatched import unmatched_filters, unmatched_settings


class Statements(NamedTuple):
    reports: list[Report]
    advice: list[str]  # for the issuer alone


def statements(history: History, query: Query, config: Config) -> Statements:
    """The statement of the query's client, or else of every client, with advice on them."""
    if not (query.client or config.clients):
        raise UsageError(NO_CLIENTS)
    keys = [query.client] if query.client else config.clients
    queries = [replace(query, target="statement", client=key) for key in keys]
    ledger = open_ledger(history, queries[0], config)
    reports = [build_report(ledger, own) for own in queries]
    return Statements(reports, [*advise_on_options(ledger, query), *advise(ledger, query, reports)])


def advice(history: History, query: Query, config: Config) -> list[str]:
    """What the issuer should know before sending these statements, and a client should not."""
    return statements(history, query, config).advice


def mistakes(history: History, query: Query, config: Config) -> list[str]:
    """The filters of a query, and the names in the configuration, that match nothing."""
    ledger = open_ledger(history, query, config)
    return [*unmatched_filters(ledger, query), *unmatched_settings(ledger, query.client)]


def export_csv(
    history: History, table: str, query: Query | None = None, config: Config | None = None
) -> Iterator[bytes]:
    """The lines of a CSV table."""
    query = query or Query(target="history")
    if table not in TABLES or (table == "statement") != (query.target == "statement"):
        raise UsageError(f"there is no table {table!r} for the target {query.target!r}")
    if table in ("tasks", "timesheet") and query.models:
        raise UsageError(f"`{table}` cannot be limited to models, as work time has none")
    ledger = open_ledger(history, query, config or Config())
    if table == "statement":
        return statements_csv([build_report(ledger, query)])
    rows = table_rows(table, ledger, query)
    return render_csv(table, rows, is_for_client=bool(query.for_client))


def statements_csv(reports: Iterable[Report]) -> Iterator[bytes]:
    """The lines of these statements, as one CSV table."""
    return render_csv("statement", statement_rows(reports), is_for_client=True)
