"""All clients side by side. This is for the user alone, and never part of a statement."""

from collections import defaultdict

from pisnap.ledger.clients import sole_client
from pisnap.ledger.model import Attribution
from pisnap.ledger.work.time import add_up
from pisnap.report.basis import Basis
from pisnap.report.dto.work import ClientRow, Clients
from pisnap.report.figures import grouped, total_spend, usage


def clients(basis: Basis) -> Clients | None:
    if not basis.config.clients or basis.query.client or basis.ledger.history.focus:
        return None
    selection, names, is_timed = basis.selection, basis.names, not basis.query.models
    projects: defaultdict[str | None, set[str]] = defaultdict(set)
    for excerpt in selection.excerpts:
        session = excerpt.session
        stretches = [*excerpt.stretches, *(spend.stretch for spend in excerpt.spend)]
        for whose in {one.attribution.clients for one in stretches} or {session.clients}:
            projects[sole_client(whose, session.project)].add(session.project)
    spend = grouped(selection.spend, lambda one: _client(one.stretch.attribution))
    parts = grouped(basis.parts, lambda part: _client(part.attribution))
    for key, own in parts.items():
        projects[key].update(part.attribution.project for part in own)

    rows = tuple(
        ClientRow(
            key=names.optional("client", key),
            name=key and names.client(key, basis.config.clients[key].name),
            projects=tuple(sorted(set(map(names.project, projects[key])))),
            work_ms=add_up(parts.get(key, ())).work_ms if is_timed else None,
            usage=usage(total_spend(spend.get(key, ()))),
        )
        for key in sorted(projects, key=lambda key: (key is None, key))
    )
    assigned = add_up([part for part in basis.parts if part.attribution.clients]).work_ms
    separately = sum(row.work_ms or 0 for row in rows if row.key)
    return Clients(rows=rows, overlap_ms=max(separately - assigned, 0) if is_timed else None)


def _client(attribution: Attribution) -> str | None:
    return sole_client(attribution.clients, attribution.project)
