"""Plain words for the report's codes."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal
from typing import TYPE_CHECKING

from pisnap import formats
from pisnap.report.dto.base import Paid
from pisnap.report.dto.caveats import Diagnostic, Prices

if TYPE_CHECKING:  # a table of periods does without them, and they are slow to import
    from pisnap.report.dto.report import Report
    from pisnap.report.dto.spend import Unlogged

_WORDS = {
    # What usage paid for.
    "generation": "Responses",
    "tool": "Model calls inside tools",
    "subagent-summary": "Subagents whose logs are gone",
    "compaction": "Compacting the context",
    "branch-summary": "Summarising abandoned paths",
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


def unpriced(tokens: int) -> str:
    return f"{formats.number(tokens)} tokens are unpriced, and in no cost."


def diagnostic(row: Diagnostic) -> str:
    return f"{row.message} ({formats.number(row.count)}×)"


def unlogged(spend: Unlogged, usd: Callable[[Decimal], str]) -> str:
    """A sentence on the spend that only an agent's own running total shows."""
    if not spend.tokens:
        fees = f" (about {usd(spend.cost)})" if spend.cost else ""
        return f"The agent made web searches{fees} in no logged request. They are not added."
    cost = f" ({'at least' if spend.unpriced_tokens else 'about'} {usd(spend.cost)})"
    more = f"{spend.tokens:,} tokens{cost if spend.cost else ''}"
    return f"The agent’s own running total shows {more} in no logged request. They are not added."


def _spelled_out(code: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", " ", code).capitalize()


def paid_total(*parts: Paid | None) -> str:
    """The sum of what was paid, for a table's cell. What is not known never reads as nothing."""
    if None in parts:
        return "–"
    totals = [part.total for part in parts if part]
    return "unknown" if None in totals else formats.money(sum(filter(None, totals), Decimal(0)))


def paid(amounts: Paid) -> str:
    """What was paid and for what, or else what is known of that."""
    metered, fees = (
        None if amount is None else f"{formats.money(amount)} {what}"
        for amount, what in ((amounts.metered, "by the token"), (amounts.fees, "in plans’ fees"))
    )
    if amounts.total and amounts.metered and amounts.fees:
        return f"Paid: {formats.money(amounts.total)}, of which {metered} and {fees}."
    if amounts.total is not None:
        return f"Paid: {fees if amounts.fees else metered}."
    known = metered if amounts.metered else fees if amounts.fees else None
    return f"Paid: {f'at least {known}' if known else 'unknown'}. {why_unknown(amounts)}"


def paid_for_nobody(report: Report) -> str:
    """Why the clients' rows do not add up to what was paid; empty if they do."""
    parts = [report.paid, *(row.paid for row in report.clients.rows)] if report.clients else []
    causes = {
        "fees": "plans in months in which nobody used them",
        "metered": "charges that match no logged work of this period; see `pisnap reconcile`",
    }
    gaps = []
    for field, cause in causes.items():
        amounts = [getattr(part, field) for part in parts if part]
        if not parts or None in (*parts, *amounts):
            continue
        if rest := formats.rounded(amounts[0] - sum(amounts[1:]), 2):
            side = "more" if rest > 0 else "less"
            gaps.append(f"{formats.money(abs(rest))} {side} than the rows, for {cause}")
    return f"The total paid is {', and '.join(gaps)}." if gaps else ""


def why_unknown(*parts: Paid | None) -> str:
    if any(part and part.lacks_agent for part in parts):
        return "Fees and providers' bills can be shared out only if all logs are read."
    reasons = []
    if any(part and part.fees is None for part in parts):
        reasons.append("A plan lacks its `fee` or `exchange` in pisnap.toml; see `pisnap init`.")
    if any(part and part.lacks_export for part in parts):
        reasons.append("A cost export cannot be read; `pisnap reconcile` says why.")
    elif any(part and part.metered is None for part in parts):
        reasons.append("Some usage has no known payer or no price.")
    return " ".join(reasons)
