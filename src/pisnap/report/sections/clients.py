"""All clients side by side. This is for the user alone, and never part of a statement."""

from pisnap.accounting.clients import sole_client
from pisnap.accounting.selection import SessionExcerpt
from pisnap.accounting.work.time import add_up
from pisnap.records.tally import total
from pisnap.report.basis import Basis
from pisnap.report.dto.work import ClientRow, Clients
from pisnap.report.figures import grouped, usage


def clients(basis: Basis) -> Clients | None:
    if not basis.config.clients or basis.query.client or basis.history.focus:
        return None
    assignment, names, is_timed = basis.assignment, basis.names, not basis.query.models
    sessions: dict[str | None, list[SessionExcerpt]] = {}
    for keys, one in assignment.divide(basis.selection):
        sessions.setdefault(sole_client(keys, one.session.project), []).append(one)
    pieces = grouped(
        basis.pieces, lambda piece: sole_client(assignment.of_task(piece.task), piece.task.project)
    )
    rows = []
    for key in sorted(sessions.keys() | pieces.keys(), key=lambda key: (key is None, key)):
        projects = {one.session.project for one in sessions.get(key, ())}
        projects.update(piece.task.project for piece in pieces.get(key, ()))
        rows.append(
            ClientRow(
                key=names.optional("client", key),
                name=key and names.client(key, basis.config.clients[key].name),
                projects=tuple(sorted(map(names.project, projects))),
                work_ms=add_up(pieces.get(key, ())).work_ms if is_timed else None,
                usage=usage(total([one.tally for one in sessions.get(key, ())])),
            )
        )
    assigned = add_up([piece for piece in basis.pieces if assignment.of_task(piece.task)]).work_ms
    separately = sum(row.work_ms or 0 for row in rows if row.key)
    return Clients(rows=tuple(rows), overlap_ms=max(separately - assigned, 0) if is_timed else None)
