"""Who paid for a request, by its log and by pisnap.toml: a plan, the meter, or nobody knows."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from pisnap.config import Config
from pisnap.facts.tally import Tally, total
from pisnap.ledger.spend import Spend

# "zero" is a logged cost of zero: a local model, a plan, or a model that the agent cannot price.
Way = Literal["plan", "metered", "zero", "unknown"]

_ONLY_SOLD_AS_PLAN = re.compile(
    r"openai-codex|github-copilot|google-(?:ai-ultra|antigravity|gemini-cli)"
    r"|kimi-(?:for-)?coding|.+-(?:coding|token)-plan(?:-.+)?"
)


class Payment(NamedTuple):
    way: Way
    plan: str | None = None  # the key of the subscription that covers it, if one does


class Channel(NamedTuple):
    """An agent and a provider, as a subscription's `sources` and `providers` name them."""

    source: str
    provider: str


def payment_of(spend: Spend, config: Config) -> Payment:
    """How these requests were paid for. The first rule that fits applies."""
    payer, provider, source = spend.payer, spend.provider.lower(), spend.stretch.source
    is_metered = payer in ("key", "cloud")
    # Another maker's plan is used with a key, but the agent's own maker's never is.
    if not (is_metered and provider in source.own_providers):
        for key, plan in config.subscriptions.items():
            if plan.covers(provider, source.name, spend.stretch.attribution.person, spend.day):
                return Payment("plan", key)
    if payer == "plan":
        return Payment("plan")
    is_said_to_be_metered = config.providers.get(provider) == "metered"
    if not (is_metered or is_said_to_be_metered) and _ONLY_SOLD_AS_PLAN.fullmatch(provider):
        return Payment("plan")
    has_cost = spend.tally.cost and not spend.tally.from_table
    if is_metered or has_cost or not spend.tally.tokens:
        return Payment("metered")
    if source.logs_costs:
        return Payment("zero")
    return Payment("metered" if is_said_to_be_metered else "unknown")


def uncovered(spends: Iterable[Spend], config: Config, way: Way) -> dict[Channel, Tally]:
    """The usage that was paid for in this way and that no subscription covers."""
    found: defaultdict[Channel, list[Tally]] = defaultdict(list)
    for spend in spends:
        if spend.tally.tokens and payment_of(spend, config) == Payment(way):
            found[Channel(spend.stretch.source.name, spend.provider.lower())].append(spend.tally)
    return {channel: total(found[channel]) for channel in sorted(found)}
