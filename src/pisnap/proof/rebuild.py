"""Making a saved report again from the logs, to verify it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from pisnap.config import Config
from pisnap.errors import FileError, UsageError
from pisnap.facts.history import History
from pisnap.proof.verify import Recipe, Verdict, open_saved
from pisnap.query import Query
from pisnap.report.saved import DamagedReport
from pisnap.sources.locations import Locations
from pisnap.sources.registry import TITLES
from pisnap.store.loading import load, load_session, sessions_with_id
from pisnap.store.reading import Reading

_FILTERS = ("projects", "models", "client", "branches", "people", "sessions", "what_if")


def verify(
    data: bytes,
    locations: Locations,
    config: Config | None = None,
    *,
    filters: Query | None = None,
    session: str | Path | None = None,
    reading: Reading | None = None,
    on_load: Callable[[History], object] = lambda history: None,
) -> Verdict:
    """Whether a saved page or JSON report still follows from the logs.

    A redacted file shows pseudonyms for its own options. `filters` and `session` give them again.
    """
    try:
        saved = open_saved(data)
    except DamagedReport as damage:
        return Verdict(False, str(damage), [])
    recipe, verdicts = _restated(saved.recipe, filters or Query(), session), []
    try:
        for history in _histories(recipe, locations, session, reading):
            on_load(history)
            for make in saved.makers:
                verdicts.append(saved.judge(make(history, recipe.query, config or Config())))
                if verdicts[-1].holds:
                    return verdicts[-1]
    except FileError as error:
        return Verdict(False, "the logs are missing", str(error).split("\n"))
    return verdicts[0]


def sources_in(data: bytes) -> list[str]:
    """The agents whose logs a saved report says that it was made from."""
    try:
        return [name for name in open_saved(data).recipe.sources if name in TITLES]
    except DamagedReport:
        return []


def _restated(recipe: Recipe, given: Query, session: str | Path | None) -> Recipe:
    query = recipe.query
    hidden = {
        "--project": query.projects and not given.projects,
        "--model": query.models and not given.models,
        "--client": query.client and not given.client,
        "--branch": query.branches and not given.branches,
        "--person": query.people and not given.people,
        "--what-if": query.what_if and not given.what_if,
        "--session": ((recipe.session or "").startswith("id-") or query.sessions) and not session,
    }
    if query.redact and any(hidden.values()):
        flags = " and ".join(flag for flag, is_hidden in hidden.items() if is_hidden)
        raise UsageError(f"the file is redacted; give the {flags} that it was made with")
    if query.sessions and session:
        given = replace(given, sessions=tuple(str(session).split(",")))
    filters = {name: getattr(given, name) or getattr(query, name) for name in _FILTERS}
    return recipe._replace(query=replace(query, **filters))


def _histories(
    recipe: Recipe, locations: Locations, session: str | Path | None, reading: Reading | None
) -> Iterator[History]:
    """An id may stand for several logs, and a report may have been made from just one."""
    if recipe.session is None:
        yield load(locations, reading=reading)
        return
    candidates = [wanted := session or recipe.session]
    if isinstance(wanted, str):
        sessions = sessions_with_id(locations, wanted, reading)
        paths = [path for paths in sessions.values() for path in paths]
        if len(sessions) > 1:  # the id alone would be refused as ambiguous
            candidates = []
        if len(paths) > 1:
            candidates += paths
    until = recipe.query.until("UTC")
    for candidate in candidates:
        yield load_session(locations, candidate, scope=recipe.scope, until=until, reading=reading)
