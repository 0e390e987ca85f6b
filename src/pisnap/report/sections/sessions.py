"""Sessions as rows: all of them in `history`, the most expensive in `global`."""

from collections import Counter

from pisnap.accounting.selection import SessionExcerpt, side_at
from pisnap.records.tally import total
from pisnap.report.basis import Basis
from pisnap.report.dto.sessions import OtherSessions, SessionRow
from pisnap.report.figures import dearest_first, usage

_MOST_IN_GLOBAL = 20


def sessions(basis: Basis) -> tuple[tuple[SessionRow, ...], OtherSessions | None]:
    selected = basis.selection.sessions
    if basis.query.target != "global":
        return tuple(_row(basis, one) for one in sorted(selected, key=_chronological)), None
    ranked = sorted(selected, key=lambda one: dearest_first(one.session.id, one.tally))
    rest = [one.tally for one in ranked[_MOST_IN_GLOBAL:]]
    others = OtherSessions(count=len(rest), usage=usage(total(rest))) if rest else None
    return tuple(_row(basis, one) for one in ranked[:_MOST_IN_GLOBAL]), others


def _name(basis: Basis, one: SessionExcerpt) -> str:
    """Its name at the period's end, so that renaming it later changes no closed report."""
    query, end, session, filter = basis.query, basis.period.end, one.session, basis.selection.filter
    if filter.divides(session):  # a name given after this client's work may be for the next one's
        end = max(slot.last for slot in one.slots) + 1
    is_statement = query.target == "statement"
    if is_statement and not basis.config.client(query.client or "").show_sessions:
        return ""
    names = [
        (at, name)
        for file in session.files
        if (born := file.header.started or 0) < end
        for at, name in file.digest.names
        # A fork inherits its parent's name, and the parent may be another client's.
        if at < end
        and not (is_statement and file.header.parent and at < born)
        and filter.in_share(side_at(file, at), at)
    ]
    return sorted(names, key=lambda named: named[0])[-1][1] if names else ""


def _chronological(one: SessionExcerpt) -> tuple[int, str, str]:
    began = one.session.files[0].header.started or 0
    return (
        min((slot.first for slot in one.slots), default=began),
        one.session.id,
        one.session.project,
    )


def _row(basis: Basis, one: SessionExcerpt) -> SessionRow:
    session, names = one.session, basis.names
    generations: Counter[str] = Counter()
    for excerpt in one.excerpts:
        for row in excerpt.spend:
            generations[row.model] += row.generations
    most_used = sorted(filter(None, generations), key=lambda name: (-generations[name], name))
    first_file = session.files[0]
    origin = first_file.origin
    children = {part.file.header.id for part in one.excerpts if part.file.launcher and part.slots}
    return SessionRow(
        id=names.session_id(session.id),
        name=names.optional("session", _name(basis, one)),
        project=names.project(session.project),
        usage=usage(one.tally),
        first_at=basis.local(min(slot.first for slot in one.slots)) if one.slots else None,
        last_at=basis.local(max(slot.last for slot in one.slots)) if one.slots else None,
        models=tuple(map(names.model, most_used)),
        generations=generations.total(),
        subagents=len(children),
        is_fork=first_file.header.parent is not None,
        forked_from=names.session_id(origin.header.id) if origin else None,
    )
