"""All clients side by side. This is for the issuer alone, and never part of a statement."""

from collections import Counter, defaultdict
from itertools import chain

from pisnap.ledger.client_rules import sole_client
from pisnap.ledger.model import Attribution
from pisnap.ledger.tasks import Task, add_up
from pisnap.report.basis import Basis
from pisnap.report.dto.work import ClientRow, Clients
from pisnap.report.figures import grouped, total_spend, usage
from pisnap.report.sections.paid import paid_by_group


def clients(basis: Basis) -> Clients | None:
    if not basis.config.clients or basis.query.client or basis.ledger.focus:
        return None
    rows = client_rows(basis)
    assigned = sum(basis.time.each_day(_assigned_ms).values())
    separately = sum(row.work_ms or 0 for row in rows if row.key)
    overlap_ms = None if basis.query.models else max(separately - assigned, 0)
    return Clients(rows=rows, overlap_ms=overlap_ms)


def client_rows(basis: Basis) -> tuple[ClientRow, ...]:
    """A row for each client with work in the selection, and last one for that of no client."""
    selection, names, is_timed = basis.selection, basis.names, not basis.query.models
    projects: defaultdict[str | None, set[str]] = defaultdict(set)
    for excerpt in selection.excerpts:
        session = excerpt.session
        stretches = [*excerpt.stretches, *(spend.stretch for spend in excerpt.spend)]
        for whose in {stretch.attribution.clients for stretch in stretches} or {session.owners}:
            projects[sole_client(whose, session.project)].add(session.project)
    spend = grouped(selection.spend, lambda spend: _client(spend.stretch.attribution))
    work_ms: Counter[str | None] = Counter()
    for key, day_ms, paths in chain(*basis.time.each_day(_work_by_client).values()):
        work_ms[key] += day_ms
        projects[key].update(paths)

    keys = sorted(projects, key=lambda key: (key is None, key))
    payments = paid_by_group(basis, [spend.get(key, ()) for key in keys])
    return tuple(
        ClientRow(
            key=names.optional("client", key),
            name=key and names.client(key, basis.config.clients[key].name),
            projects=tuple(sorted(set(map(names.project, projects[key])))),
            work_ms=work_ms[key] if is_timed else None,
            usage=usage(total_spend(spend.get(key, ()))),
            paid=paid,
        )
        for key, paid in zip(keys, payments, strict=True)
    )


def _assigned_ms(parts: list[Task]) -> int:
    return add_up([part for part in parts if part.attribution.clients]).work_ms


def _work_by_client(parts: list[Task]) -> list[tuple[str | None, int, set[str]]]:
    """Each client's key, with its work and the projects of that."""
    return [
        (key, add_up(own).work_ms, {part.attribution.project for part in own})
        for key, own in grouped(parts, lambda part: _client(part.attribution)).items()
    ]


def _client(attribution: Attribution) -> str | None:
    return sole_client(attribution.clients, attribution.project)
