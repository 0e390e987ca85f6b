"""Projecting a loaded history into a report or a table."""

from collections.abc import Iterator

from pisnap.accounting.history import History
from pisnap.config import Config
from pisnap.errors import UsageError
from pisnap.loading.postings import read_postings
from pisnap.query import Query
from pisnap.render.csv import TABLES, render_csv
from pisnap.report.build import build_report
from pisnap.report.dto.report import Report
from pisnap.report.resolve import resolve
from pisnap.report.tables import table_rows


def project(history: History, query: Query | None = None, config: Config | None = None) -> Report:
    """Make a report. Pure: the same arguments give an equal report."""
    return build_report(resolve(history, query or Query(), config or Config()))


def export_csv(
    history: History, table: str, query: Query | None = None, config: Config | None = None
) -> Iterator[bytes]:
    """The lines of a CSV table. The ledger reads the logs again as it goes."""
    query = query or Query(target="history")
    if table not in TABLES or (table == "statement") != (query.target == "statement"):
        raise UsageError(f"there is no table {table!r} for the target {query.target!r}")
    if table == "tasks" and query.models:
        raise UsageError("tasks cannot be limited to models, as work time has none")
    basis = resolve(history, query, config or Config())
    return render_csv(table, table_rows(table, basis, read_postings))
