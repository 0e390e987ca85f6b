"""A client's share of the providers' differences in a month that may be closed.

The record keeps the charges that were shared, so a closed month needs its export no longer.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date

from pisnap.billing.bridge import bill_of
from pisnap.billing.differences import DifferenceShare, Tab, tab_of
from pisnap.books.record import ChargedItem, HeldDifference, SharedAccount, Waiver
from pisnap.config import Config
from pisnap.errors import UsageError
from pisnap.report.figures import dollars, nanos


def as_held(share: DifferenceShare) -> HeldDifference:
    tabs = share.tabs.items()
    return HeldDifference(
        amount=dollars(share.own.difference),
        logged=dollars(share.own.logged),
        requests=share.requests,
        own_requests=share.own_requests,
        accounts={
            name: SharedAccount(
                providers=tab.providers,
                keys=tab.keys,
                exporter=tab.exporter,
                days=tuple(sorted(tab.days)),
                charges=_items(tab.amounts),
            )
            for name, tab in tabs
        },
    )


def tabs_now(
    held: HeldDifference,
    month: date,
    config: Config,
    waivers: Iterable[Waiver],
    *,
    is_renewed: bool,
) -> dict[str, Tab]:
    """Today's exports, less their changes that were waived, for the accounts that were shared.

    Unless the terms are renewed, each keeps its recorded keys, and its recorded charges where
    today's files no longer cover them.
    """
    waived, tabs = [waiver.charges for waiver in waivers], {}
    for name, was in held.accounts.items():
        old = Tab(was.providers, was.keys, was.exporter, frozenset(was.days), _sums(was.charges))
        if not is_renewed:
            tabs[name] = old
        if account := config.accounts.get(name):
            bill = bill_of(name, account, account.export)
            if not is_renewed:
                account = account.model_copy(update={"keys": was.keys})
                bill = bill._replace(providers=was.providers, account=account)
            with suppress(UsageError):
                new = tab_of(bill, month)
                amounts = Counter(new.amounts)
                for charges in waived:
                    amounts.subtract(_sums(charges.get(name, ())))
                if is_renewed or new.days.issuperset(day for day, _, _ in old.amounts):
                    kept = {at: n for at, n in amounts.items() if n or not waived}
                    tabs[name] = new._replace(amounts=kept)
    return tabs


def changes(
    held: HeldDifference, tabs: Mapping[str, Tab]
) -> Iterator[tuple[str, tuple[ChargedItem, ...]]]:
    """For each account whose charges are not those that were shared, by how much they differ."""
    for name in sorted(held.accounts.keys() & tabs.keys()):
        amounts = Counter(tabs[name].amounts)
        amounts.subtract(_sums(held.accounts[name].charges))
        if changed := {at: amount for at, amount in amounts.items() if amount}:
            yield name, _items(changed)


def _items(amounts: Mapping[tuple[date, str, bool], int]) -> tuple[ChargedItem, ...]:
    return tuple((*at, dollars(amount)) for at, amount in sorted(amounts.items()))


def _sums(items: Iterable[ChargedItem]) -> dict[tuple[date, str, bool], int]:
    return {(day, item, is_tokens): nanos(amount) for day, item, is_tokens, amount in items}
