"""The filters that select one row of a breakdown and nothing else.

A row's name is not always such a filter, as a folder's name takes in its subfolders and may hold
a wildcard. Such a name gets the ending EXACTLY.
"""

from collections import defaultdict
from dataclasses import replace

from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import matches_model
from pisnap.ledger.projects import EXACTLY, UNKNOWN_PROJECT, GlobIndex, project_names
from pisnap.query import Query
from pisnap.report.basis import Basis
from pisnap.report.unmatched import Typo, all_projects, typos

# By a parameter's name and a row's: the values to give that parameter.
RowFilters = dict[tuple[str, str], list[str]]


class KnownNames:
    """Every project and model of a ledger, whatever the range, with the filter for it alone."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        paths = all_projects(ledger)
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
        return sorted(
            {self._projects[session.project] for session in self._ledger.sessions_of(client)}
        )

    def looked_up(self, query: Query) -> Query:
        """The query with the whole path for each exact name, as one path can end in another."""
        paths = {
            name + EXACTLY: (path.rstrip("/") if path else UNKNOWN_PROJECT) + EXACTLY
            for path, name in self._names.items()
        }
        return replace(
            query, projects=tuple(paths.get(project, project) for project in query.projects)
        )

    def row_filters(self, basis: Basis) -> RowFilters:
        """One row can be several folders: each person's checkout of a repository."""
        filters: RowFilters = {("client", key): [key] for key in basis.config.clients}
        filters |= {("model", model): [value] for model, value in self._models.items()}
        for path in sorted({excerpt.session.project for excerpt in basis.selection.excerpts}):
            row = "project", basis.names.project(path)
            filters.setdefault(row, []).append(self._projects[path])
        return filters

    def unmatched(self, query: Query) -> list[Typo]:
        """The typos of a query that was `looked_up`, with the filters to offer in their place."""
        offered = {"projects": self.projects(query.client), "models": list(self._models.values())}
        return [
            typo._replace(names=offered.get(typo.filter.name, typo.names))
            for typo in typos(self._ledger, query)
        ]


def _matching(glob: str, models: set[str]) -> set[str]:
    return {model for model in models if matches_model((glob,), model)}
