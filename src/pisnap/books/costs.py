"""What a month's work cost the issuer, whether or not it was charged."""

from collections.abc import Collection, Iterable, Iterator
from datetime import date
from decimal import Decimal
from fractions import Fraction
from functools import cache, cached_property

from pisnap.billing.bridge import bridge, bridges, configured_bills, utc_month
from pisnap.billing.charged import Charged
from pisnap.billing.fees import portions
from pisnap.billing.payers import is_guess, lacks_price, payment_of
from pisnap.books.month import Month
from pisnap.books.record import MonthCost
from pisnap.days import first_of_month, month_of
from pisnap.facts.tally import NANOS_PER_DOLLAR
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter
from pisnap.ledger.keys import is_paid, request_keys
from pisnap.ledger.periods import Period
from pisnap.ledger.selection import select
from pisnap.ledger.spend import Spend
from pisnap.report.charges.build import charged_account
from pisnap.report.dto.charges import ChargedAccount
from pisnap.report.figures import dollars


class Costs:
    """A month's costs and its reconciliation, as a close records them."""

    def __init__(self, month: Month) -> None:
        self._month = month

    def of(self, keys: Collection[str]) -> Iterator[MonthCost]:
        """The costs of these clients and of nobody's work. Deleted logs lower none."""
        month = self._month
        books, clients = month.today.books, month.today.config.clients
        recorded = {cost.client: cost for cost in books.costs() if cost.month == month.name}
        can_reconcile, charged = self._can_reconcile(), cache(Charged)
        counted = frozenset[int]().union(*month.departed.values())
        voided = filter(month.still_seen, month.voided)
        for key in (*sorted(clients.keys() & {*keys, *voided}), None):
            if not month.gone(key) if key else self._has_other_work:
                general, was = month.terms.general(key), recorded.get(key)
                whole = month.terms.ledger(general)
                paid = charged(whole) if can_reconcile else None
                cost = _cost_of(key, whole, month.period, counted, paid)
                if was and not can_reconcile and books.charges(month.name):
                    kept = "metered", "unlogged", "has_unknown_payer"
                    cost = cost.model_copy(update={name: getattr(was, name) for name in kept})
                if not self._can_share and (was or not key):  # fees stay as they were shared
                    fees, unused = (was.fees, was.unused_fees) if was else (Decimal(0), Decimal(0))
                    cost = cost.model_copy(update={"fees": fees, "unused_fees": unused})
                if month.work.of(key) - counted or was or cost.unused_fees != 0 or cost.unlogged:
                    yield cost
        for key in sorted(filter(None, recorded.keys() - clients.keys() - month.departed.keys())):
            if month.still_seen(key):  # and so it counts for whoever has it now
                yield MonthCost(
                    month=month.name,
                    client=key,
                    metered=Decimal(0),
                    fees=Decimal(0),
                    has_unpriced=False,
                )

    def charges(self) -> dict[str, tuple[ChargedAccount, ...]]:
        """The month's name with its reconciliation, if one can be made that the books lack."""
        month = self._month
        if not self._can_reconcile():
            return {}
        first = first_of_month(month.name)
        ledger = month.terms.ledger(month.terms.general(min(month.entries, default=None)))
        everyone = select(ledger, utc_month(first))
        covered = (own for own in bridges(ledger, first) if own.days)
        accounts = tuple(charged_account(own, ledger, everyone) for own in covered)
        return {} if accounts == month.today.books.charges(month.name) else {month.name: accounts}

    def has_new_charges(self) -> bool:
        """Whether an export has come or changed since the month was last recorded."""
        month = self._month
        books = month.today.books
        recorded = {row.name: (row.charged, row.other_keys) for row in books.charges(month.name)}
        is_new = books.records_of(month.name) and self._exports != recorded
        return bool(is_new) and self._can_reconcile()

    def _can_reconcile(self) -> bool:
        """Whether no log or export is gone. If one is, the recorded reconciliation stays."""
        month = self._month
        recorded = {account.name for account in month.today.books.charges(month.name)}
        return bool(self._exports) and len(self._exports) >= len(recorded) and self._can_share

    @cached_property
    def _exports(self) -> dict[str, tuple[Decimal, Decimal]]:
        """What each account that covers some of the month charged: in all, and to other keys."""
        month = self._month
        first, config = first_of_month(month.name), month.terms.todays
        found = (bridge(bill, first, (), config) for bill in configured_bills(config))
        return {
            own.bill.name: (dollars(own.charged), dollars(own.other_keys))
            for own in found
            if own.days
        }

    @cached_property
    def _can_share(self) -> bool:
        """Whether no log is gone, so that fees and charges can be shared out again."""
        month = self._month
        return self._has_other_work and not any(map(month.gone, month.closed))

    @cached_property
    def _has_other_work(self) -> bool:
        """Whether the logs still have the requests that a close saw and billed to nobody."""
        month = self._month
        records = month.today.books.records_of(month.name)
        gone = (key for record in records for key in record.other_work - month.work.seen)
        return not any(map(is_paid, gone))


def _cost_of(
    client: str | None,
    ledger: Ledger,
    period: Period,
    without: frozenset[int],
    charged: Charged | None,
) -> MonthCost:
    """A client's cost, less some work's. For None, that of nobody's work and of unused plans.

    Metered usage costs what was `charged` for it, where an export says so.
    """
    config, first = ledger.config, period.first or date.min
    spends = select(ledger, Filter(period, client=client)).spend
    unused = [] if client else list(_unused_fees(ledger, period, spends, first))
    spends = [spend for spend in spends if client or not spend.stretch.attribution.clients]
    spends = [spend for spend in spends if not without or without.isdisjoint(request_keys(spend))]
    paid = [(spend, payment_of(spend, config)) for spend in spends]
    metered = [spend for spend, payment in paid if payment.way != "plan"]
    pieces = [
        piece
        for spend in metered
        for piece in (charged.split(spend) if charged else [(spend, None)])
    ]
    known = [
        piece.tally.effective * (1 if factor is None else factor)
        for piece, factor in pieces
        if factor is not None or not is_guess(piece, config)
    ]
    shares = list(portions(ledger, period, spends))
    whole_fees = (config.subscriptions[share.key].dollars(month_of(first)) for share in shares)
    fees = [fee and fee * share.fraction for fee, share in zip(whole_fees, shares, strict=True)]
    fees += (
        None
        for spend, payment in paid
        if spend.tally.tokens and payment.way == "plan" and not payment.has_fee
    )
    return MonthCost(
        month=month_of(first),
        client=client,
        metered=dollars(round(sum(known))),
        fees=_sum(fees),
        has_unpriced=any(map(lacks_price, metered)) or any(share.unpriced for share in shares),
        has_unknown_payer=len(known) < len(pieces),
        unused_fees=_sum(unused),
        unlogged=dollars(charged.unlogged(first) if charged and not client else 0),
    )


def _unused_fees(
    ledger: Ledger, period: Period, everyone: list[Spend], first: date
) -> Iterator[Fraction | None]:
    used = {share.key for share in portions(ledger, period, everyone) if share.fraction}
    for key, plan in ledger.config.subscriptions.items():
        if plan.fee and plan.covers_month(first) and key not in used:
            yield plan.dollars(month_of(first))


def _sum(fees: Iterable[Fraction | None]) -> Decimal | None:
    listed = list(fees)
    return None if None in listed else dollars(round(sum(filter(None, listed)) * NANOS_PER_DOLLAR))
