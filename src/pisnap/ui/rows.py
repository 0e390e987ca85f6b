"""The filters that select one row of a breakdown and nothing else.

A row's name is not always such a filter, as a folder's name takes in its subfolders and may hold
a wildcard. Such a name gets the ending EXACTLY.
"""

from collections import defaultdict
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import matches_model
from pisnap.ledger.projects import (
    EXACTLY,
    UNKNOWN_PROJECT,
    GlobIndex,
    matches_project,
    project_names,
)
from pisnap.query import Query
from pisnap.report.basis import Basis

_MOST_OFFERED = 12

# By a parameter's name and a row's: the values to give that parameter.
RowFilters = dict[tuple[str, str], list[str]]


class Unmatched(NamedTuple):
    parameter: str
    typed: str
    offered: list[str]


class Known:
    """Every project and model of a ledger, whatever the range, with the filter for it alone."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        paths = {one.project for one in ledger.sessions}
        paths.update(one.attribution.project for one in ledger.measured)
        self._names = project_names(paths)
        index = GlobIndex((name, name) for name in self._names.values())
        takes_in = defaultdict(set)
        for path in paths:
            for name in index.matching(path):
                takes_in[name].add(path)
        self._projects = {
            path: name if takes_in[name] == {path} else name + EXACTLY
            for path, name in self._names.items()
        }
        used = ledger.inventory.models
        self._models = {
            model: model if _matching(model, used) == {model} else model + EXACTLY for model in used
        }

    def projects(self, client: str | None) -> list[str]:
        """The filters to suggest: for a client, only its own."""
        return sorted({self._projects[one.project] for one in self._ledger.sessions_of(client)})

    def looked_up(self, query: Query) -> Query:
        """The query with the whole path for each exact name, as one path can end in another."""
        paths = {
            name + EXACTLY: (path.rstrip("/") if path else UNKNOWN_PROJECT) + EXACTLY
            for path, name in self._names.items()
        }
        return replace(query, projects=tuple(paths.get(one, one) for one in query.projects))

    def row_filters(self, basis: Basis) -> RowFilters:
        """One row can be several folders: each person's checkout of a repository."""
        filters: RowFilters = {("client", key): [key] for key in basis.config.clients}
        filters |= {("model", model): [value] for model, value in self._models.items()}
        for path in sorted({one.session.project for one in basis.selection.excerpts}):
            row = "project", basis.names.project(path)
            filters.setdefault(row, []).append(self._projects[path])
        return filters

    def unmatched(self, query: Query) -> list[Unmatched]:
        """The filters of a query that was `looked_up` which match nothing at any time."""
        projects = [
            Unmatched("project", glob, _nearest(glob, self.projects(query.client)))
            for glob in query.projects
            if not any(matches_project(glob, path) for path in self._projects)
        ]
        return projects + [
            Unmatched("model", glob, _nearest(glob, list(self._models.values())))
            for glob in query.models
            if not _matching(glob, set(self._models))
        ]


def _matching(glob: str, models: set[str]) -> set[str]:
    return {model for model in models if matches_model((glob,), model)}


def _nearest(typed: str, names: list[str]) -> list[str]:
    return get_close_matches(typed, names, _MOST_OFFERED, cutoff=0)
