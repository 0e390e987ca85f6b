"""The filters that select one row of a breakdown and nothing else.

A row's name is not always such a filter: a folder's name takes in its subfolders, and a
pseudonym matches nothing. Those rows get a name that ends in EXACTLY, which is looked up here.
"""

from collections import defaultdict
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

from pisnap.ledger.book import Ledger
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
from pisnap.report.names import Names

_MOST_OFFERED = 12

# By a parameter's name and a row's: the values to give that parameter.
RowFilters = dict[tuple[str, str], list[str]]


class Unmatched(NamedTuple):
    parameter: str
    typed: str
    offered: list[str]


class Known:
    """Every project and model of a ledger, whatever the range, under a name fit for a URL."""

    def __init__(self, ledger: Ledger, *, redact: bool) -> None:
        paths = {one.project for one in ledger.sessions}
        paths.update(one.attribution.project for one in ledger.measured)
        used = {action.model for file in ledger.history.files for action in file.log.actions}
        names = Names(project_names(paths), redact=redact, key=ledger.config.redact_key)
        self._projects = {path: names.project(path) for path in paths}
        self._models = {model: names.model(model) for model in used - {""}}
        self._clients = {key: names.of("client", key) for key in ledger.config.clients}

        index, takes_in = GlobIndex((one, one) for one in self._projects.values()), defaultdict(set)
        for path in paths:
            for name in index.matching(path):
                takes_in[name].add(path)
        self._project_values = {
            path: name if takes_in[name] == {path} else name + EXACTLY
            for path, name in self._projects.items()
        }
        self._model_values = {
            model: name if self._matching(name) == [model] else name + EXACTLY
            for model, name in self._models.items()
        }

    @property
    def values(self) -> dict[str, list[str]]:
        """What the form suggests for each filter."""
        return {
            "project": sorted(self._project_values.values()),
            "model": sorted(self._model_values.values()),
        }

    def looked_up(self, query: Query) -> Query:
        """The query with the folder or the model that each exact name stands for."""
        paths = {
            name + EXACTLY: (path.rstrip("/") if path else UNKNOWN_PROJECT) + EXACTLY
            for path, name in self._projects.items()
        }
        models = {name + EXACTLY: model + EXACTLY for model, name in self._models.items()}
        return replace(
            query,
            projects=tuple(paths.get(one, one) for one in query.projects),
            models=tuple(models.get(one, one) for one in query.models),
        )

    def row_filters(self, basis: Basis) -> RowFilters:
        """One row can be several folders: each person's checkout of a repository."""
        filters: RowFilters = {("client", name): [key] for key, name in self._clients.items()}
        for model, value in self._model_values.items():
            filters["model", self._models[model]] = [value]
        for path in sorted({one.session.project for one in basis.selection.excerpts}):
            row = "project", basis.names.project(path)
            filters.setdefault(row, []).append(self._project_values[path])
        return filters

    def unmatched(self, query: Query) -> list[Unmatched]:
        """The filters of a query that was `looked_up` which match nothing at any time."""
        missed = [
            ("project", glob)
            for glob in query.projects
            if not any(matches_project(glob, path) for path in self._projects)
        ]
        missed += [("model", glob) for glob in query.models if not self._matching(glob)]
        return [
            Unmatched(name, glob, get_close_matches(glob, self.values[name], _MOST_OFFERED, 0))
            for name, glob in missed
        ]

    def _matching(self, glob: str) -> list[str]:
        return [model for model in self._models if matches_model((glob,), model)]
