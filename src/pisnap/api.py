"""Loading logs and projecting them into a report."""

from pathlib import Path

from pisnap.accounting.history import History, Scope
from pisnap.config import Config
from pisnap.loading.choose import Catalogue
from pisnap.loading.digests import Reading
from pisnap.loading.history import load_history
from pisnap.loading.session import load_focus
from pisnap.query import Query
from pisnap.report.basis import resolve
from pisnap.report.build import build_report
from pisnap.report.dto.report import Report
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
    return load_focus(catalogue, chosen, scope, reading or Reading())


def load_current(
    locations: Locations,
    cwd: Path | None,
    *,
    scope: Scope = "active",
    reading: Reading | None = None,
) -> History:
    """Read the latest session of a working directory, or of any if `cwd` is None."""
    catalogue = Catalogue(locations)
    return load_focus(catalogue, catalogue.latest(cwd), scope, reading or Reading())


def project(history: History, query: Query | None = None, config: Config | None = None) -> Report:
    """Make a report. Pure: the same arguments give an equal report."""
    return build_report(resolve(history, query or Query(), config or Config()))
