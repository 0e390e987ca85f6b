"""What a month's work cost the issuer, whether or not it was charged."""

from collections.abc import Iterable, Iterator
from datetime import date
from decimal import Decimal
from fractions import Fraction

from pisnap.billing.charged import Charged
from pisnap.billing.fees import portions
from pisnap.billing.payers import is_guess, lacks_price, payment_of
from pisnap.books.record import MonthCost
from pisnap.days import last_of_month, month_of
from pisnap.facts.tally import NANOS_PER_DOLLAR
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter
from pisnap.ledger.keys import request_keys
from pisnap.ledger.periods import Period
from pisnap.ledger.selection import select
from pisnap.ledger.spend import Spend
from pisnap.report.figures import dollars


def cost_of(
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
        x for spend in metered for x in (charged.split(spend) if charged else [(spend, None)])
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
        runs = (plan.first or first) <= last_of_month(first) and first <= (plan.last or first)
        if plan.fee and runs and key not in used:
            yield plan.dollars(month_of(first))


def _sum(fees: Iterable[Fraction | None]) -> Decimal | None:
    listed = list(fees)
    return None if None in listed else dollars(round(sum(filter(None, listed)) * NANOS_PER_DOLLAR))
