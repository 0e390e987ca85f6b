"""The logs that a run left out, although their usage shares a fee or a provider's bill.

Finding them means reading them, so only a statement asks. Unreadable logs count as sharing.
"""

from collections.abc import Callable, Sequence
from functools import cache

from pisnap.billing.bridge import configured_bills, with_stand_ins
from pisnap.billing.fees import unread_users
from pisnap.billing.payers import payment_of
from pisnap.errors import PisnapError
from pisnap.facts.unread import Unread
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter
from pisnap.ledger.keys import is_paid, request_keys
from pisnap.ledger.periods import Period
from pisnap.ledger.selection import select
from pisnap.ledger.spend import Spend
from pisnap.zones import zone

# Whether a spend shares a cost. The second names its model, as `with_stand_ins` gives it.
_Shares = Callable[[Spend, Spend], bool]


def sharing_fee(ledger: Ledger, key: str, month: Period) -> list[Unread]:
    """The unread logs that used a plan in a month."""
    config, plans = ledger.config, ledger.config.subscriptions
    # The archive of a home does not say whose its deleted logs were.
    anyones = plans | {key: plans[key].model_copy(update={"people": ()})}
    unnamed = config.model_copy(update={"subscriptions": anyones})

    def shares(spend: Spend, _: Spend) -> bool:
        return (
            payment_of(spend, config if spend.stretch.attribution.person else unnamed).plan == key
        )

    return _sharing(ledger, unread_users(ledger, key), month, shares)


def in_difference(ledger: Ledger, period: Period) -> list[Unread]:
    """The unread logs with usage that an account was charged for, on these days in UTC."""
    read_bills = cache(lambda: configured_bills(ledger.config))

    def shares(spend: Spend, named: Spend) -> bool:
        bills = read_bills()
        is_metered = payment_of(spend, ledger.config).way != "plan"
        return is_metered and (not bills or any(bill.is_for(named) for bill in bills))

    return _sharing(ledger, ledger.unread, Period(zone("UTC"), period.first, period.last), shares)


def _sharing(
    ledger: Ledger, unread: Sequence[Unread], days: Period, shares: _Shares
) -> list[Unread]:
    if not (unread and ledger.open_unread):
        return list(unread)
    read = {key for spend in select(ledger, Filter(days)).spend for key in request_keys(spend)}
    try:
        agents = {
            spend.stretch.source.name
            for wider in ledger.open_unread()
            for spend, named in with_stand_ins(select(wider, Filter(days)).spend)
            if any(is_paid(key) and key not in read for key in request_keys(spend))
            if shares(spend, named)
        }
    except PisnapError:
        return list(unread)
    return [logs for logs in unread if logs.source in agents or (agents and not logs.source)]
