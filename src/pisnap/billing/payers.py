"""Who paid for a request, by its log and by pisnap.toml: a plan, the meter, or nobody knows."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from pisnap.config import Config
from pisnap.config.prices import Subscription, all_plans
from pisnap.errors import UsageError
from pisnap.facts.tally import Tally, total
from pisnap.ledger.spend import Spend
from pisnap.prices.names import is_local

# "zero" is a logged cost of zero: a local model, a plan, or a model that the agent cannot price.
Way = Literal["plan", "metered", "zero", "unknown"]

_METERED = "key", "cloud"
_ONLY_SOLD_AS_PLAN = re.compile(
    r"openai-codex|github-copilot|google-ai-ultra"
    r"|kimi-(?:for-)?coding|.+-(?:coding|token)-plan(?:-.+)?"
)


class Payment(NamedTuple):
    way: Way
    plan: str | None = None  # the key of the subscription that covers it, if one does
    has_fee: bool = False  # whether that has a fee to share


class Channel(NamedTuple):
    """An agent and a provider, as a subscription's `sources` and `providers` name them."""

    source: str
    provider: str
    title: str  # the agent's


def payment_of(spend: Spend, config: Config) -> Payment:
    """How a spend was paid for: by the first plan that covers it, or else as its log shows."""
    way = _way_without_plans(spend, config)
    for key, plan in plans_covering(spend, config):
        # Where no log shows a plan, `init` proposes one, and typing in its fee accepts that.
        if way not in ("unknown", "zero") or not plan.is_blank:
            return Payment("plan", key, has_fee=plan.fee is not None)
    return Payment(way)


def plans_covering(spend: Spend, config: Config) -> Iterator[tuple[str, Subscription]]:
    payer, provider, source = spend.payer, spend.provider.lower(), spend.stretch.source
    # Another maker's plan is used with a key, but the agent's own maker's never is.
    if payer in _METERED and provider in source.own_providers:
        return
    for key, plan in all_plans(config.subscriptions, config.providers):
        # One ChatGPT plan serves Pi and Codex, and only Pi has a provider's name for it.
        is_shared = payer == "plan" and provider == "openai" and source.name in plan.sources
        named = "openai-codex" if is_shared and provider not in plan.providers else provider
        if plan.covers(named, source.name, spend.stretch.attribution.person, spend.day):
            yield key, plan


def _way_without_plans(spend: Spend, config: Config) -> Way:
    if spend.payer == "plan":
        return "plan"
    if spend.payer in _METERED:
        return "metered"
    is_said_to_be_metered = config.providers.get(spend.provider.lower()) == "metered"
    if not is_said_to_be_metered and is_only_a_plan(spend.provider):
        return "plan"
    if spend.tally.cost or not spend.tally.tokens:
        return "metered"
    if spend.stretch.source.logs_costs or is_local(spend.action.model):
        return "zero"
    return "metered" if is_said_to_be_metered else "unknown"


def is_only_a_plan(provider: str) -> bool:
    return bool(_ONLY_SOLD_AS_PLAN.fullmatch(provider.lower()))


def lacks_price(spend: Spend) -> bool:
    """Whether some of these tokens have no price, although somebody sold them."""
    return bool(spend.tally.tokens_without_cost) and not is_local(spend.action.model)


def is_guess(spend: Spend, config: Config) -> bool:
    """Whether usage outside a plan has only a list price, and nothing says that this was paid.

    A price of the issuer's own, or `bill_estimates`, says that it was paid by the token.
    """
    if payment_of(spend, config).way == "metered" or not spend.tally.from_table:
        return False
    clients = (config.clients[key] for key in spend.stretch.attribution.clients)
    return not any(terms.bill_estimates for terms in clients)


def require_fees(spends: Iterable[Spend], config: Config) -> None:
    """Stop at usage of a subscription whose fee has not been typed in, as `init` leaves it."""
    blank = {key for key, plan in config.subscriptions.items() if plan.is_blank}
    for spend in spends if blank else ():
        if (key := payment_of(spend, config).plan) in blank:
            raise UsageError(
                f"subscriptions.{key}.fee is missing; add what the plan costs a month, "
                'as in fee = "200", or fee = "0" to charge nobody for it'
            )


def uncovered(spends: Iterable[Spend], config: Config, way: Way) -> dict[Channel, Tally]:
    """The usage that was paid for in this way and that no subscription covers."""
    found: defaultdict[Channel, list[Tally]] = defaultdict(list)
    for spend in spends:
        if spend.tally.tokens and payment_of(spend, config) == Payment(way):
            source = spend.stretch.source
            found[Channel(source.name, spend.provider.lower(), source.title)].append(spend.tally)
    return {channel: total(found[channel]) for channel in sorted(found)}
