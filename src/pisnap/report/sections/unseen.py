"""What may be missing from a cost, so that no gate passes on what it cannot see."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pisnap.facts.instants import NO_TIME
from pisnap.facts.problems import Code
from pisnap.ledger.filters import Filter
from pisnap.ledger.selection import Selection, select
from pisnap.prices.names import is_local
from pisnap.query import FILTERS
from pisnap.report.basis import Basis
from pisnap.report.dto.spend import Unseen
from pisnap.report.sections.answers import budget_month
from pisnap.report.sections.coverage import unlogged

# The diagnostics after which some usage may be in no total.
HIDES_USAGE = (
    Code.UNREADABLE_FILE,
    Code.FOREIGN_FILE,
    Code.BROKEN_COMPRESSION,
    Code.UNREADABLE_LINE,
    Code.OVERSIZED_LINE,
    Code.INVALID_USAGE,
    Code.MISSING_USAGE,
    Code.UNKNOWN_USAGE,
    Code.MISSING_SUBAGENT,
    Code.PARTIAL_USAGE,
    Code.UNDATED_OUTPUT,
)


def unseen(basis: Basis) -> tuple[Unseen, ...]:
    """A row for the report, and for each budget, if anything is missing from it."""
    config, filter = basis.config, basis.selection.filter
    rows = [_row(basis, basis.selection, None, None, tuple(_unmatched(basis)))]
    clients = {key: terms for key, terms in config.clients.items() if filter.client in (None, key)}
    for key, terms in clients.items():
        if terms.budget is not None:
            selection = select(basis.ledger, replace(filter, client=key))
            rows.append(_row(basis, selection, key, None, _never_worked(basis, selection, key)))
    monthly = {None: config.monthly_budget} | {
        key: terms.monthly_budget for key, terms in clients.items()
    }
    for whose, limit in monthly.items():
        if limit is not None and (days := budget_month(basis)):
            selection = select(basis.ledger, Filter(days, client=whose or filter.client))
            unmatched = _never_worked(basis, selection, whose)
            rows.append(_row(basis, selection, whose, f"{days.first:%Y-%m}", unmatched))
    return tuple(
        row for row in rows if row.unpriced_tokens or row.unlogged or row.faults or row.filters
    )


def _row(
    basis: Basis,
    selection: Selection,
    client: str | None,
    month: str | None,
    filters: Sequence[str] = (),
) -> Unseen:
    ledger, tokens = basis.ledger, Counter[str]()
    codes = {
        found.problem.code
        for found in ledger.problems
        if ledger.may_concern(selection.filter, found)
    }
    if selection.filter.period.holds(NO_TIME):
        codes.discard(Code.UNDATED_OUTPUT)
    for spend in selection.spend:
        if spend.action.is_partial:
            codes.add(Code.PARTIAL_USAGE)
        if spend.tally.tokens_without_cost and not is_local(spend.action.model):
            tokens[basis.names.model(spend.action.model)] += spend.tally.tokens_without_cost
    beyond = unlogged(replace(basis, selection=selection))
    for model, at, tally in selection.unlogged() if beyond and beyond.unpriced_tokens else ():
        estimate = ledger.pricing.estimate(model, basis.period.day(at), at, tally)
        if estimate is None and not is_local(model):
            tokens[basis.names.model(model)] += tally.tokens
    return Unseen(
        client=basis.names.optional("client", client),
        month=month,
        unpriced_tokens=tokens.total(),
        models=tuple(sorted(tokens)),
        unlogged=beyond.cost if beyond else 0,
        faults=tuple(code.value for code in HIDES_USAGE if code in codes),
        filters=tuple(filters),
    )


def _never_worked(basis: Basis, selection: Selection, client: str | None) -> tuple[str, ...]:
    """The setting to blame if a client, idle in a selection, had no work before it either."""
    if client is None or selection.excerpts:
        return ()
    terms = basis.config.clients[client]
    if not terms.has_begun(basis.ledger.terms_day):
        return ()
    so_far = Filter(basis.period.with_days(None, basis.period.last), client=client)
    has_work = select(basis.ledger, so_far).excerpts or basis.ledger.parts(so_far)
    setting = "people" if terms.people else "projects"
    return () if has_work else (setting,)


def _unmatched(basis: Basis) -> Iterator[str]:
    """The filters of which one value among several had matched no work by the period's end.

    Where a filter's only value matches nothing, the report is empty.
    """
    so_far = basis.period.with_days(None, basis.period.last)
    for row in FILTERS:
        if len(values := row.values(basis.query)) > 1:
            alone = (Filter(so_far, **{row.name: row.packed([value])}) for value in values)
            if not all(select(basis.ledger, one_value).excerpts for one_value in alone):
                yield row.flag
