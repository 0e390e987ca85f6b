"""Sessions as rows: all of them in `history`, the most expensive in `global`."""

from collections import Counter

from pisnap.facts.tally import total
from pisnap.ledger.selection import Excerpt
from pisnap.report.basis import Basis
from pisnap.report.dto.sessions import OtherSessions, SessionRow
from pisnap.report.figures import dearest_first, usage

_MOST_IN_GLOBAL = 20


def sessions(basis: Basis) -> tuple[tuple[SessionRow, ...], OtherSessions | None]:
    shown, others = sorted(basis.selection.excerpts, key=_chronological), None
    if basis.query.target == "global":
        ranked = sorted(
            basis.selection.excerpts, key=lambda one: dearest_first(one.session.id, one.tally)
        )
        shown, rest = ranked[:_MOST_IN_GLOBAL], [one.tally for one in ranked[_MOST_IN_GLOBAL:]]
        others = OtherSessions(count=len(rest), usage=usage(total(rest))) if rest else None

    def row(excerpt: Excerpt) -> SessionRow:
        parent = excerpt.session.files[0].parent if excerpt.session.files else None
        name = _name(basis, excerpt, may_inherit=True)
        return _row(
            basis, excerpt, name, basis.names.session_id(parent.header.id) if parent else None
        )

    return tuple(map(row, shown)), others


def for_client(basis: Basis) -> tuple[SessionRow, ...]:
    shows_names = basis.config.client(basis.query.client or "").show_sessions
    return tuple(
        _row(basis, one, name_for_client(basis, one) if shows_names else "", None)
        for one in sorted(basis.selection.excerpts, key=_chronological)
    )


def name_for_client(basis: Basis, excerpt: Excerpt) -> str:
    """A fork's parent, and so its name, may be another client's."""
    return _name(basis, excerpt, may_inherit=False)


def _name(basis: Basis, excerpt: Excerpt, *, may_inherit: bool) -> str:
    """A session's name at the period's end, so that renaming it later changes no closed report."""
    session, filter, end = excerpt.session, basis.selection.filter, basis.period.end
    if excerpt.span and not filter.keeps(session.clients):
        end = excerpt.span[1] + 1  # a name given after this client's label may be for the next
    names = [
        (at, name)
        for stretch in basis.ledger.stretches[session]
        if (file := stretch.file) in session.files and (file.header.started or 0) < end
        if filter.keeps(stretch.attribution.clients)
        if may_inherit or file.origin is None or not stretch.is_inherited
        for step, name in file.log.names.items()
        if step in stretch.steps and (at := file.log.steps.at[step]) < end
    ]
    if filter.keeps(session.clients):
        names += [
            named for file in session.files for named in file.log.side_names if named[0] < end
        ]
    return sorted(names, key=lambda named: named[0])[-1][1] if names else ""


def _chronological(excerpt: Excerpt) -> tuple[int, str, str]:
    session = excerpt.session
    return excerpt.span[0] if excerpt.span else session.started or 0, session.id, session.project


def _row(basis: Basis, excerpt: Excerpt, name: str, forked_from: str | None) -> SessionRow:
    session, names, span = excerpt.session, basis.names, excerpt.span
    generations: Counter[str] = Counter()
    for spend in excerpt.spend:
        generations[spend.action.model] += spend.generations
    most_used = sorted(filter(None, generations), key=lambda name: (-generations[name], name))
    subagents = {one.file.header.id for one in excerpt.stretches if one.file.is_run}
    return SessionRow(
        id=names.session_id(session.id),
        name=names.optional("session", name),
        project=names.project(session.project),
        usage=usage(excerpt.tally),
        first_at=basis.local(span[0]) if span else None,
        last_at=basis.local(span[1]) if span else None,
        models=tuple(map(names.model, most_used)),
        generations=generations.total(),
        subagents=len(subagents),
        is_fork=bool(session.files) and session.files[0].header.parent is not None,
        forked_from=forked_from,
    )
