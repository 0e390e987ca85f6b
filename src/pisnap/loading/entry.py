"""The three ways to load: everything, one session, and the current session."""

from pathlib import Path

from pisnap.accounting.history import History, Scope
from pisnap.loading.choose import Catalogue
from pisnap.loading.digests import Reading
from pisnap.loading.history import load_history, with_side_logs
from pisnap.loading.session import load_focus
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
