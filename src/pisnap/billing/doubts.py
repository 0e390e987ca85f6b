"""What a statement cannot decide by itself: who paid, and what unpriced usage cost.

Each message ends in the lines for pisnap.toml that settle it.
"""

import glob
from collections.abc import Container, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, count
from typing import NamedTuple

from pisnap import formats
from pisnap.billing.fees import portions
from pisnap.billing.payers import (
    Channel,
    Payment,
    lacks_price,
    payment_of,
    plans_covering,
    uncovered,
)
from pisnap.billing.sharers import in_difference, sharing_fee
from pisnap.billing.usage import bills_list_prices, charged_spend
from pisnap.config import Config
from pisnap.days import last_of_month, month_of
from pisnap.errors import UsageError
from pisnap.facts.tally import NANOS_PER_DOLLAR
from pisnap.facts.unread import Unread
from pisnap.formats import toml_key, toml_string
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter
from pisnap.ledger.spend import Spend

PRICES_REMEDY = "Add the prices to pisnap.toml, in US dollars per million tokens:"
# By what left some logs out: the words for them, and how to read them.
_UNREAD = {
    "option": ("{}", "read every source"),
    "setting": ("{}", "delete the `sources` line at the top of pisnap.toml"),
    "named": ("further logs of {}", "leave out the options that name logs, or name all of them"),
    "deleted": ("deleted logs of {}", "leave out the options that name logs, to read the archive"),
}


class Unpriced(NamedTuple):
    cause: str
    entries: tuple[str, ...]  # of [[prices]], one for each model


def check_statement(ledger: Ledger, filter: Filter) -> None:
    """Raise UsageError if an amount of the filter's client would rest on a guess."""
    check_sharers(ledger, filter)
    check_payers(ledger, filter)
    if shifted := list(shifted_fees(ledger, filter)):
        entries = dict.fromkeys(entry for found in shifted for entry in found.entries)
        raise UsageError("\n".join([*(found.cause for found in shifted), PRICES_REMEDY, *entries]))


def check_sharers(ledger: Ledger, filter: Filter) -> None:
    """Raise UsageError if a client would pay the part of some logs that were left out."""
    key, config = filter.client or "", ledger.config
    if not ledger.unread:
        return
    if config.client(key).share_difference and (others := in_difference(ledger, filter.period)):
        raise UsageError(
            f"{key} shares a provider's difference, which would hold the usage of "
            f"{_in_words(others)}; {_how_to_read(others)}"
        )
    for portion in portions(ledger, filter.period, charged_spend(ledger, filter)):
        month = filter.period.with_days(portion.month, last_of_month(portion.month))
        if others := sharing_fee(ledger, portion.key, month):
            message = (
                f"the fee of subscriptions.{portion.key} is shared with {_in_words(others)}, "
                f"whose part {key} would pay; {_how_to_read(others)}"
            )
            named = config.subscriptions[portion.key].sources
            read = {name for name in ledger.inventory.sources if name in named or not named}
            if all(logs.source and logs.source not in read for logs in others):
                message += (
                    ". If the plan is not used there, put this under "
                    f"[subscriptions.{toml_key(portion.key)}]:\n"
                    f"  sources = [{', '.join(map(toml_string, sorted(read)))}]"
                )
            raise UsageError(message)


def _in_words(left_out: Iterable[Unread]) -> str:
    names = (
        _UNREAD[logs.cause][0].format(logs.person or logs.source or "the folders in `logs`")
        for logs in left_out
    )
    return " and ".join(dict.fromkeys(names))


def _how_to_read(left_out: Iterable[Unread]) -> str:
    return ", and ".join(dict.fromkeys(_UNREAD[logs.cause][1] for logs in left_out))


def check_payers(ledger: Ledger, filter: Filter) -> None:
    """Raise UsageError if a dollar or more of a client's usage has no known payer."""
    key, config = filter.client or "", ledger.config
    if config.client(key).bill_estimates is not None:
        return
    listed = [spend for spend in charged_spend(ledger, filter) if spend.tally.from_table]
    unknown = uncovered(listed, config, "unknown")
    nanos = sum(tally.from_table for tally in unknown.values())
    if nanos < NANOS_PER_DOLLAR:
        return
    cost = formats.money(Decimal(nanos) / NANOS_PER_DOLLAR)
    lines = [
        f"{key}: the logs of {_titles(unknown)} do not show who paid for {cost} of usage at list "
        "prices. Add one of these to pisnap.toml.",
        "If a plan paid, share its fee:",
        *(_fee_for(channel, listed, config) for channel in unknown),
        f"If you paid by the token, bill it, under [clients.{toml_key(key)}]:",
        "  bill_estimates = true  # or false, to leave it off the bill",
    ]
    raise UsageError("\n".join(lines))


def _fee_for(channel: Channel, spends: Sequence[Spend], config: Config) -> str:
    """The fee that a proposed subscription lacks, or else a new subscription."""
    for spend in spends:
        if channel in uncovered([spend], config, "unknown"):
            for key, _ in plans_covering(spend, config):
                return f'  fee = "..."  # US dollars a month, under [subscriptions.{toml_key(key)}]'
    return _subscription(channel, config.subscriptions)


def _subscription(channel: Channel, taken: Container[str]) -> str:
    """The section that would cover some usage, under a key that is not taken."""
    stem = f"{channel.source}-{channel.provider}"
    keys = chain([stem], (f"{stem}-{number}" for number in count(2)))
    key = next(key for key in keys if key not in taken)
    return (
        f"  [subscriptions.{toml_key(key)}]\n"
        '  fee = "..."  # US dollars a month\n'
        f"  providers = [{toml_string(channel.provider)}]\n"
        f"  sources = [{toml_string(channel.source)}]"
    )


def shifted_fees(ledger: Ledger, filter: Filter) -> Iterator[Unpriced]:
    """A message for each fee of which a client's share cannot be known without a price."""
    if not ledger.config.subscriptions:
        return
    for portion in portions(ledger, filter.period, charged_spend(ledger, filter)):
        if portion.unpriced:
            fee = f"the fee of subscriptions.{portion.key} for {month_of(portion.month)}"
            yield _asking_for_prices(portion.unpriced, f"so others would pay their part of {fee}")


def unbilled_for_want_of_price(ledger: Ledger, filter: Filter) -> Iterator[Unpriced]:
    """A message on a client's usage that would be billed, or asked about, if it had a price."""
    key, config = filter.client or "", ledger.config
    client, unpriced = config.client(key), []
    for spend in (spend for spend in charged_spend(ledger, filter) if lacks_price(spend)):
        payment = payment_of(spend, config)
        if payment.way == "metered" and spend.stretch.source.logs_costs:
            payment = Payment("zero")  # these requests' own cost, whatever their neighbours'
        is_open = payment.way == "unknown" and client.bill_estimates is None
        if is_open or bills_list_prices(payment, client):
            unpriced.append(spend)
    if unpriced:
        yield _asking_for_prices(unpriced, f"so {key} would not be billed for them")


def _asking_for_prices(spends: Sequence[Spend], consequence: str) -> Unpriced:
    tokens = sum(spend.tally.tokens_without_cost for spend in spends)
    models = sorted({spend.action.model for spend in spends})
    names = ", ".join(model or "no named model" for model in models)
    return Unpriced(
        f"{tokens:,} tokens of {names} have no price, {consequence}", price_entries(spends)
    )


def price_entries(spends: Sequence[Spend]) -> tuple[str, ...]:
    """The [[prices]] to fill in for this usage, one for each model."""
    models = sorted({spend.action.model for spend in spends})
    first = min(spend.day for spend in spends).replace(day=1)
    searching = {spend.action.model for spend in spends if spend.tally.searches}
    return tuple(
        f"[[prices]]\nmodel = {toml_string(glob.escape(model))}\nfrom = {first}\n"
        + "\n".join(f'{name} = "..."' for name in ("input", "output", "cache_read", "cache_write"))
        + '\nsearch = "..."  # US dollars for one web search' * (model in searching)
        for model in models
        if model
    )


def _titles(channels: Iterable[Channel]) -> str:
    return " and ".join(dict.fromkeys(channel.title for channel in channels))
