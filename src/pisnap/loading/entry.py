"""The three ways to load: everything, one session, and the current session."""

from datetime import datetime
from pathlib import Path

from pisnap.accounting.history import History, Scope
from pisnap.loading.choose import Catalogue
from pisnap.loading.digests import Reading
from pisnap.loading.history import load_history
from pisnap.loading.session import load_focus
from pisnap.loading.side_logs import with_worklogs
from pisnap.records.instants import END_OF_TIME, to_instant
from pisnap.sources.locations import Locations
from pisnap.sources.pi.discover import FoundFile


def load(locations: Locations, *, reading: Reading | None = None) -> History:
    """Read every session, for the targets that cover many."""
    return load_history(locations, reading or Reading())


def load_session(
    locations: Locations,
    session: str | Path,
    *,
    scope: Scope = "tree",
    until: datetime | None = None,
    reading: Reading | None = None,
) -> History:
    """Read one session, named by its id, a unique prefix of that, or the path of its file.

    With `until`, the active branch is the one that was active at that moment.
    """
    if isinstance(session, Path):
        catalogue = Catalogue(locations, session)
        chosen = catalogue.by_path(session)
    else:
        catalogue = Catalogue(locations)
        chosen = catalogue.by_id(session)
    return _load(catalogue, chosen, scope, until, reading)


def load_current(
    locations: Locations,
    cwd: Path | None,
    *,
    scope: Scope = "active",
    until: datetime | None = None,
    reading: Reading | None = None,
) -> History:
    """Read the latest session of a working directory, or of any if `cwd` is None."""
    catalogue = Catalogue(locations)
    chosen = catalogue.latest(cwd)
    return _load(catalogue, chosen, scope, until, reading)


def _load(
    catalogue: Catalogue,
    chosen: list[FoundFile],
    scope: Scope,
    until: datetime | None,
    reading: Reading | None,
) -> History:
    end = to_instant(until) if until else END_OF_TIME
    history = load_focus(catalogue, chosen, scope, end, reading or Reading())
    return with_worklogs(history, catalogue.locations)
