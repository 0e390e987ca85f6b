"""Plain words for the report's codes."""

import re
from collections.abc import Callable
from decimal import Decimal

from pisnap.report.dto.spend import Prices, Unlogged

_WORDS = {
    # What usage paid for.
    "generation": "Responses",
    "tool": "Model calls inside tools",
    "subagent-summary": "Subagents whose logs are gone",
    "compaction": "Compacting the context",
    "branch-summary": "Summarising branches",
    "cache-warming": "Keeping the cache warm",
    "extension": "Other calls by extensions",
    # Errors.
    "generation-error": "Response failed",
    "generation-aborted": "Response stopped by the user",
    "generation-length": "Response cut off at the length limit",
    "tool-error": "Tool call failed",
    # Figures.
    "tokens": "Token counts",
    "cost": "Prices",
    "bucketCosts": "Cost by token type",
    "toolDurations": "Tool durations",
    "toolInventory": "Available tools",
    "agentUsage": "Subagent usage",
    # Lanes.
    "backlog": "To do",
    "plan": "Planning",
    "execute": "In progress",
    # Roles.
    "orchestrator": "Main agent",
    "subagent": "Subagents",
    # Integration counters.
    "promptToolCall": "about tools",
    "promptSkillInput": "about invoking skills",
    "promptSkillRead": "about reading skills",
    "sourceChars": "Characters before",
    "compactedChars": "Characters after",
    "sourceLines": "Lines before",
    "compactedLines": "Lines after",
}

# The same kinds, for a single line of a ledger.
_EVENTS = {
    "generation": "Response",
    "subagent-summary": "Subagent summary",
    "extension": "Extension call",
}

# What the "m" in a figure's "n of m" counts.
_COUNTED = {
    "tokens": "responses",
    "cacheMisses": "responses",
    "responseTimes": "responses",
    "toolDurations": "tool results",
    "toolInventory": "sessions",
    "agentUsage": "runs",
    "workTime": "tasks",
}


def words(code: str) -> str:
    return _WORDS.get(code) or _spelled_out(code)


def event_words(kind: str) -> str:
    return _EVENTS.get(kind) or _spelled_out(kind)


def counted_things(figure: str) -> str:
    return _COUNTED.get(figure, "usage records")


def estimate(prices: Prices, usd: Callable[[Decimal], str]) -> str:
    """A sentence on how much of a cost is estimated, and from what."""
    table, own = f"price table {prices.table}", "the configured prices"
    source = table if prices.table else own
    if prices.table and any(row.source == "configuration" for row in prices.used):
        source = f"{own} ({usd(prices.from_configuration)}) and {table}"
    instead = f", in place of a logged {usd(prices.replaced)}" if prices.replaced else ""
    whole = usd(prices.from_table + prices.from_configuration)
    return f"{whole} of the cost is estimated{instead}, using {source}."


def unlogged(spend: Unlogged, usd: Callable[[Decimal], str]) -> str:
    """A sentence on the spend that only an agent's own running total shows."""
    cost = f" ({'at least' if spend.unpriced_tokens else 'about'} {usd(spend.cost)})"
    more = f"{spend.tokens:,} tokens{cost if spend.cost else ''}"
    return f"The agent’s own running total shows {more} in no logged request. They are not added."


def _spelled_out(code: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", " ", code).capitalize()
