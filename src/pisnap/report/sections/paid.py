"""What the issuer paid in whole months: metered usage, and the fees of plans."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from fractions import Fraction

from pisnap.apportion import apportion
from pisnap.billing.fees import portions, unread_users
from pisnap.billing.payers import is_guess, lacks_price, payment_of
from pisnap.days import are_whole_months, month_of, months_between
from pisnap.facts.tally import NANOS_PER_DOLLAR
from pisnap.formats import is_dated
from pisnap.ledger.spend import Spend
from pisnap.report.basis import Basis
from pisnap.report.dto.base import Paid
from pisnap.report.figures import dollars


def whole_months(basis: Basis) -> list[date]:
    """The first days of the range's months; none if it cuts one. An open end goes by the work."""
    period, days = basis.period, [spend.day for spend in basis.selection.spend]
    days += basis.time.days
    days = [*filter(is_dated, days), *filter(None, (period.first, period.last))]
    if basis.ledger.focus or not days or not are_whole_months(period.first, period.last):
        return []
    return months_between(min(days), max(days))


def paid(basis: Basis, spends: Sequence[Spend], months: Sequence[date]) -> Paid | None:
    """What was paid for all of a report's spend in these months.

    Only a filter leaves out an unused plan, and the charges that no log shows.
    """
    if not months:
        return None
    is_of_some_agents = basis.query.sources and "all" not in basis.query.sources
    whole = () if basis.query.filters or is_of_some_agents else months
    fees = _fees(basis, spends, whole)
    return _paid(basis, _metered(basis, spends, whole), None if fees is None else round(fees))


def paid_by_group(basis: Basis, groups: Sequence[Sequence[Spend]]) -> list[Paid | None]:
    """What was paid for each part of a report's spend. The shares of a fee add up to it exactly."""
    if not whole_months(basis):
        return [None] * len(groups)
    exact = [_fees(basis, spends, ()) for spends in groups]
    weights = [round(fees or 0) for fees in exact]
    shares = apportion(round(sum(filter(None, exact))), weights) if any(weights) else weights
    return [
        _paid(basis, _metered(basis, spends, ()), None if fees is None else share)
        for spends, fees, share in zip(groups, exact, shares, strict=True)
    ]


def _paid(basis: Basis, metered: int | None, fees: int | None) -> Paid:
    both = None if metered is None or fees is None else metered + fees
    amounts = {"metered": metered, "fees": fees, "total": both}
    cause = {} if basis.charged.is_readable else {"lacks_export": True}
    cause |= {"lacks_agent": True} if both is None and _lacks_agent(basis) else {}
    return Paid.model_validate(
        {name: None if n is None else dollars(n) for name, n in amounts.items()} | cause
    )


def _lacks_agent(basis: Basis) -> bool:
    """Whether an agent that was not read may have a part in a fee or in a provider's bill."""
    ledger, config = basis.ledger, basis.config
    shares_fee = any(unread_users(ledger, key) for key in config.subscriptions)
    return shares_fee or bool(config.accounts and ledger.unread)


def _metered(basis: Basis, spends: Iterable[Spend], months: Sequence[date]) -> int | None:
    """Nano-dollars: these spends with their shares of what was charged, or all of that in `months`.

    None if some usage that no export accounts for has no price, or may have been paid otherwise.
    """
    if not basis.charged.is_readable:
        return None
    nanos: Fraction | int = basis.charged.total(months)
    for spend in spends:
        if payment_of(spend, basis.config).way == "plan":
            continue
        for piece, factor in basis.charged.split(spend):
            if factor is not None and months:
                continue
            if lacks_price(piece) or (factor is None and is_guess(piece, basis.config)):
                return None
            if factor is not None and basis.ledger.unread:  # their usage is in it
                return None
            nanos += piece.tally.effective * (1 if factor is None else factor)
    return round(nanos)


def _fees(basis: Basis, spends: Sequence[Spend], months: Sequence[date]) -> Fraction | None:
    """Nano-dollars: the shares of these spends, or every whole fee of `months` if any are given."""
    payments = (payment_of(spend, basis.config) for spend in spends if spend.tally.tokens)
    if any(payment.way == "plan" and not payment.has_fee for payment in payments):
        return None
    fees = list(_whole_fees(basis, months) if months else _shares(basis, spends))
    if None in fees:
        return None
    return sum(filter(None, fees), Fraction(0)) * NANOS_PER_DOLLAR


def _whole_fees(basis: Basis, months: Sequence[date]) -> Iterator[Fraction | None]:
    """Each plan's fee for each of these months. One with no `from` begins with the logs."""
    earliest = basis.period.day(basis.ledger.inventory.first_written).replace(day=1)
    for plan in basis.config.subscriptions.values():
        for month in months if plan.fee else ():
            if plan.covers_month(month) and (plan.first or month >= earliest):
                yield plan.dollars(month_of(month))


def _shares(basis: Basis, spends: Sequence[Spend]) -> Iterator[Fraction | None]:
    for month, key, fraction, unpriced in portions(basis.ledger, basis.period, spends):
        fee = basis.config.subscriptions[key].dollars(month_of(month))
        yield None if fee is None or unpriced or unread_users(basis.ledger, key) else fee * fraction
