"""The filters that select one row of a breakdown and nothing else.

A row's name is not always such a filter, as a folder's name takes in its subfolders and may hold
a wildcard. Such a name gets the ending EXACTLY.
"""

import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter, matches_model, matches_person
from pisnap.ledger.projects import EXACTLY, UNKNOWN_PROJECT, GlobIndex, project_names
from pisnap.query import NO_BRANCH_NAME, NO_MODEL_NAME, UNASSIGNED, Query
from pisnap.report.basis import Basis
from pisnap.report.unmatched import Typo, all_projects, typos
from pisnap.ui.addresses import Parameters

# By a breakdown's noun and a row's key: the parameters that select it.
RowFilters = dict[tuple[str, Hashable], Parameters]

_WILDCARD = re.compile(r"[*?\[]")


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
        """The filters for each row. One row can be several folders: people's checkouts."""
        selection, names = basis.selection, basis.names
        filters: RowFilters = {("client", key): {"client": [key]} for key in basis.config.clients}
        filters |= {("model", model): {"model": [value]} for model, value in self._models.items()}
        folders = defaultdict[str, list[str]](list)
        for path in sorted({excerpt.session.project for excerpt in selection.excerpts}):
            folders[names.project(path)].append(self._projects[path])
        filters |= {("project", name): {"project": values} for name, values in folders.items()}
        for source in {stretch.source.name for stretch in selection.stretches}:
            filters["source", source] = {"source": [source]}
        filters["client", None] = {"client": [UNASSIGNED]}
        filters["model", NO_MODEL_NAME] = {"model": [NO_MODEL_NAME]}
        return filters | _person_filters(basis) | _branch_filters(basis, folders)

    def suggestions(self, filter: Filter) -> dict[str, list[str]]:
        """The values for the form to suggest, by parameter: for a client, only its own."""
        sessions = self._ledger.sessions_of(filter.client)
        stretches = [stretch for session in sessions for stretch in self._ledger.stretches[session]]
        own = [part for part in stretches if filter.keeps(part.attribution.clients)]
        return {
            "project": sorted({self._projects[session.project] for session in sessions}),
            "branch": sorted({stretch.git_branch.name for stretch in own} - {""}),
            "person": sorted({stretch.attribution.person for stretch in own} - {""}),
        }

    def unmatched(self, query: Query, suggestions: dict[str, list[str]]) -> list[Typo]:
        """The typos of a query that was `looked_up`, with the filters to offer in their place."""
        offered = suggestions | {"model": list(self._models.values())}
        return [
            typo._replace(names=offered.get(typo.filter.parameter, typo.names))
            for typo in typos(self._ledger, query)
        ]


def _person_filters(basis: Basis) -> RowFilters:
    """The filter for each person's row, unless that name would match another person too."""
    filters: RowFilters = {("person", UNASSIGNED): {"person": [UNASSIGNED]}}
    people = {spend.stretch.attribution.person for spend in basis.selection.spend} - {""}
    for person in people:
        if sum(matches_person(person, other) for other in people) == 1:
            filters["person", basis.names.of("person", person)] = {"person": [person]}
    return filters


def _branch_filters(basis: Basis, folders: dict[str, list[str]]) -> RowFilters:
    """The filter for each branch's row, with its project's if several projects have that branch."""
    selection, names = basis.selection, basis.names
    filters: RowFilters = {("branch", (NO_BRANCH_NAME, None)): {"branch": [NO_BRANCH_NAME]}}
    projects_of = defaultdict[str, set[str]](set)
    for excerpt in selection.excerpts:
        for branch in {spend.stretch.git_branch.name for spend in excerpt.spend} - {""}:
            projects_of[branch].add(names.project(excerpt.session.project))
    for branch, projects in projects_of.items():
        for project in projects:
            own = {"project": folders[project]} if len(projects) > 1 else {}
            row = "branch", (names.of("branch", branch), project)
            filters[row] = {"branch": [_WILDCARD.sub(r"[\g<0>]", branch)], **own}
    return filters


def _matching(glob: str, models: set[str]) -> set[str]:
    return {model for model in models if matches_model((glob,), model)}
