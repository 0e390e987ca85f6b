"""A month's work as the books know it: its keys, and what a client holds of it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from pisnap.billing.fees import portions
from pisnap.billing.usage import charged_spend
from pisnap.books.record import Attendance, Held
from pisnap.config.clients import Client
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter
from pisnap.ledger.keys import is_paid, request_keys, task_key
from pisnap.ledger.model import Attribution, Session
from pisnap.ledger.periods import Period
from pisnap.ledger.selection import select
from pisnap.report.basis import Basis
from pisnap.report.client_work import ClientWork

_FRACTION_PLACES = Decimal("1e-12")


class Piece(NamedTuple):
    """A request, or a task that its requests do not stand for."""

    at: int
    whose: Attribution
    is_request: bool


class MonthWork:
    """All work of a period, by key.

    A task has a key only if a timer measured it or it has no request in the period. Any other is
    known by its requests, so that a new rule for inferring time makes no new work.
    """

    def __init__(self, ledger: Ledger, period: Period) -> None:
        selection = select(ledger, Filter(period))
        self.pieces: dict[int, Piece] = {}
        times: defaultdict[Session, list[int]] = defaultdict(list)
        for spend in selection.spend:
            whose = spend.stretch.attribution
            for key, at in zip(request_keys(spend), spend.times(), strict=True):
                self.pieces[key] = Piece(at, whose, is_request=True)
                times[whose.session].append(at)
        for own in times.values():
            own.sort()
        tasks: defaultdict[int, list[bool]] = defaultdict(list)
        parts = ledger.parts(Filter(period))
        for part in parts:
            own = times[part.attribution.session]
            following = bisect_left(own, part.start)
            tasks[task_key(part)].append(following < len(own) and own[following] <= part.end)
        for part in parts:
            if part.measurement or not any(tasks[task_key(part)]):
                self.pieces.setdefault(task_key(part), Piece(part.start, part.attribution, False))

        uncounted = (*selection.copies, *selection.rollups)
        self.seen = frozenset(self.pieces).union(tasks, *map(request_keys, uncounted))
        self._by_client: defaultdict[str | None, set[int]] = defaultdict(set)
        for key, piece in self.pieces.items():
            for client in piece.whose.clients or [None]:
                self._by_client[client].add(key)

    def of(self, client: str | None) -> frozenset[int]:
        """The keys of a client's work; for None, of the work that is nobody's."""
        return frozenset(self._by_client.get(client, ()))

    def person_now(self, attendance: Attendance) -> str:
        known = (self.pieces[key] for key in attendance.witness if key in self.pieces)
        return next((piece.whose.person for piece in known), attendance.person)


def held_by(key: str, basis: Basis, client: Client, work: MonthWork) -> Held:
    """The work, shares of fees and attended time on a client's statement, from its `basis`."""
    ledger, filter, client_work = basis.ledger, basis.selection.filter, ClientWork(basis, client)
    billed = {share.name for share in client_work.billable.shares}
    plans = ledger.config.subscriptions
    fees = {
        portion.key: _decimal(portion.fraction)
        for portion in portions(ledger, filter.period, charged_spend(ledger, filter))
        if plans[portion.key].fee and (plans[portion.key].name or portion.key) in billed
    }
    own = work.of(key)
    witnesses = {work.pieces[paid].whose.person: paid for paid in sorted(own) if is_paid(paid)}
    attended = (
        Attendance(
            person=person,
            witness=frozenset([witnesses[person]] if person in witnesses else []),
            spans=tuple(_joined(spans)),
        )
        for person, spans in client_work.attended_spans().items()
    )
    return Held(work=own, fees=fees, attended=tuple(attended) if client.bills_time else ())


def _decimal(fraction: Fraction) -> Decimal:
    return (Decimal(fraction.numerator) / fraction.denominator).quantize(_FRACTION_PLACES)


def _joined(spans: Sequence[tuple[int, int, int]]) -> list[tuple[int, int, int]]:
    joined: list[tuple[int, int, int]] = []
    for start, end, count in sorted(spans):
        if joined and joined[-1][1:] == (start, count):
            start = joined.pop()[0]
        joined.append((start, end, count))
    return joined
