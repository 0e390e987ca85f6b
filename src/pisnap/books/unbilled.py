"""The work of a month that no statement charges for, as a close records it for the overview."""

from collections.abc import Iterator

from pisnap.books.month import Bill, Month
from pisnap.books.record import Unbilled
from pisnap.errors import UsageError
from pisnap.formats import money, plural
from pisnap.ledger.tasks import add_up
from pisnap.report.dto.statement import Statement
from pisnap.report.resolve import resolve
from pisnap.report.sections.clients import client_rows

_MOST_PROJECTS_NAMED = 8
_USAGE = {
    "included": "usage that its terms include",
    "subscription": "usage under a plan whose fee is not shared",
    "unpriced": "usage with no logged cost",
}


def on_statement(key: str, statement: Statement) -> Iterator[Unbilled]:
    """The work and usage that a statement itself shows as not charged."""
    for free in statement.no_charge:
        what = f"work at no charge ({free.reason})"
        yield Unbilled(client=key, what=what, work_ms=free.work_ms, tokens=free.tokens)
    for billing, what in _USAGE.items():
        if tokens := sum(use.tokens for use in statement.usage if use.billing == billing):
            yield Unbilled(client=key, what=what, tokens=tokens)


def of_client(bill: Bill, statement: Statement, *, is_issued: bool) -> Iterator[Unbilled]:
    """What a client's terms leave unbilled."""
    key, terms = bill.key, bill.client
    if not terms.bills_time and (work_ms := add_up(bill.basis().parts).work_ms):
        yield Unbilled(client=key, what="time, as no rate is set", work_ms=work_ms)
    elif work_ms := sum(item.unrated_ms or 0 for item in statement.items):
        yield Unbilled(
            client=key, what="time beyond the retainer, as no rate is set", work_ms=work_ms
        )
    yield from on_statement(key, statement)
    is_free = statement.time.raw_ms or any(line.amount for line in statement.lines)
    if is_free and not is_issued:
        yield Unbilled(client=key, what="work that came to 0", work_ms=statement.time.raw_ms)


def of_nobody(month: Month) -> Iterator[Unbilled]:
    """The work that belongs to no client."""
    if not month.unassigned:
        return
    try:
        *_, row = client_rows(resolve(month.ledger_of_nobody(), month.query))
    except UsageError:  # as the advice says
        yield Unbilled(client=None, what="not measured while two clients claim the same work")
        return
    more, cost = len(row.projects) > _MOST_PROJECTS_NAMED, row.usage.cost.effective
    yield Unbilled(
        client=None,
        what="work in " + ", ".join(row.projects[:_MOST_PROJECTS_NAMED]) + ", …" * more,
        work_ms=row.work_ms,
        tokens=row.usage.tokens.total,
        note=f"usage worth {money(cost)}" if cost else None,
    )


def not_closed(month: Month, key: str) -> Iterator[Unbilled]:
    """The work of a client that this close leaves as it is."""
    if work := month.unbilled(key):
        sessions = plural(len({month.work.pieces[at].whose.session for at in work}), "session")
        what = "late or moved work" if key in month.closed else "not closed yet"
        yield Unbilled(client=key, what=what, note=f"in {sessions}")
