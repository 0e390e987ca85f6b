"""Loading logs and projecting them into a report."""

from collections.abc import Iterator
from pathlib import Path

from pisnap.accounting.history import History, Scope
from pisnap.config import Config
from pisnap.errors import UsageError
from pisnap.loading.choose import Catalogue
from pisnap.loading.digests import Reading
from pisnap.loading.history import load_history, with_side_logs
from pisnap.loading.postings import read_postings
from pisnap.loading.session import load_focus
from pisnap.query import Query
from pisnap.render.csv import TABLES, render_csv
from pisnap.report.basis import resolve
from pisnap.report.build import build_report
from pisnap.report.dto.report import Report
from pisnap.report.tables import table_rows
from pisnap.sources.locations import Locations


def load(locations: Locations, *, reading: Reading | None = None) -> History:
    """Read every session, for the targets that cover many."""
    return load_history(locations, reading or Reading())


def load_session(
    locations: Locations,
    session: str | Path,
    *,
    scope: Scope = "tree",
    reading: Reading | None = None,
) -> History:
    """Read one session, named by its id, a unique prefix of that, or the path of its file."""
    if isinstance(session, Path):
        catalogue = Catalogue(locations, session)
        chosen = catalogue.by_path(session)
    else:
        catalogue = Catalogue(locations)
        chosen = catalogue.by_id(session)
    return with_side_logs(load_focus(catalogue, chosen, scope, reading or Reading()), locations)


def load_current(
    locations: Locations,
    cwd: Path | None,
    *,
    scope: Scope = "active",
    reading: Reading | None = None,
) -> History:
    """Read the latest session of a working directory, or of any if `cwd` is None."""
    catalogue = Catalogue(locations)
    chosen = catalogue.latest(cwd)
    return with_side_logs(load_focus(catalogue, chosen, scope, reading or Reading()), locations)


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
