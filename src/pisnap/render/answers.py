"""Findings and comparisons in sentences, for the page and the terminal alike."""

from collections.abc import Callable, Iterator
from decimal import Decimal

from pisnap import formats
from pisnap.formats import money, plural
from pisnap.report import views
from pisnap.report.dto.report import Report
from pisnap.report.dto.sessions import SHORT_ID_LENGTH, LedgerRow
from pisnap.report.dto.spend import Comparison, Finding, Shift, WhatIf

_MISS_CAUSES = {
    "pause": "after a pause",
    "model-change": "after a change of model",
    "prompt-change": "after the prompt changed",
}
TITLES = {
    **{f"cache-miss-{cause}": f"Cache misses {words}" for cause, words in _MISS_CAUSES.items()},
    "tool-failure-loop": "Loops of failing tools",
    "failed-responses": "Responses that failed",
    "long-context": "Very long contexts",
}
RULES = {
    "cache-miss-pause": "context paid for again after 5 idle minutes, or 60 with a one-hour cache",
    "cache-miss-model-change": "context paid for again, as each model has its own cache",
    "cache-miss-prompt-change": "context paid for again, with no pause or change of model",
    "tool-failure-loop": "responses in a run of five or more failed tool calls",
    "failed-responses": "those that ended in an error and were still charged",
    "long-context": "responses to more than 150,000 prompt tokens",
}
# A cache miss has its tag from `cacheMiss`, which reports of every revision have.
_TAGS = {
    "tool-failure-loop": "failing loop",
    "failed-responses": "failed response",
    "long-context": "long context",
}
_MOST_SESSIONS = 3
_KINDS = {
    "input": "new input",
    "output": "output",
    "cache-read": "reading the context again",
    "cache-write": "writing to the cache",
    "searches": "web searches",
}


def extent(finding: Finding, report: Report) -> str:
    sessions = plural(len(finding.parts) or finding.session_count, "session")
    return plural(finding.requests, "request") + ("" if report.session else f" in {sessions}")


def where(finding: Finding, report: Report) -> str:
    """The dearest of a finding's sessions and the rest, each with its part."""
    if report.session or not finding.parts:
        return ""
    shown, rest = views.bounded(finding.parts, _MOST_SESSIONS + 1)
    parts = [f"{part.name or part.id[:SHORT_ID_LENGTH]} {money(part.cost)}" for part in shown]
    if rest:
        parts.append(f"{len(rest):,} others {money(sum((part.cost for part in rest), Decimal(0)))}")
    return f": {', '.join(parts)}"


def tags(event: LedgerRow, *, with_cause: bool = True) -> list[str]:
    """What the findings say of a request."""
    cause = f" {_MISS_CAUSES[event.cache_miss]}" if event.cache_miss and with_cause else ""
    miss = [f"cache miss{cause}"] if event.cache_miss else []
    return miss + [_TAGS[mark.kind] for mark in event.marks if mark.kind in _TAGS]


def why(report: Report) -> str:
    """What a session's cost was made of."""
    return " ".join(_reasons(report)) if report.session and report.totals.cost.effective else ""


def _reasons(report: Report) -> Iterator[str]:
    if responses := report.activity.generations:
        sent = sum(model.generation_usage.cache_reuse.prompt_tokens for model in report.models)
        each = f"{formats.compact(sent // responses)} tokens of context"
        each += " on average" if responses > 1 else ""
        yield f"{plural(responses, 'response')} sent {each}."
    largest = max(report.cost_by_kind or (), key=lambda row: row.cost or 0, default=None)
    if largest and largest.cost and largest.kind in _KINDS:
        part = f"{'about ' if largest.estimated else ''}{money(largest.cost)}"
        yield f"The largest part of the cost, {part}, went on {_KINDS[largest.kind]}."
    if report.session and (delegated := report.session.pi.subagents.cost.effective):
        yield f"Subagents cost {money(delegated)}."


def trend(before: Comparison) -> tuple[Decimal | None, str, Decimal]:
    """The change in cost, the days that it is measured against, and their cost."""
    if (same := before.same_days) and same.effective_cost:
        last = before.first.replace(day=min(same.days, before.last.day))
        days = formats.period(before.first, last, short=True)
        return same.cost_change_percent, days, same.effective_cost
    days = formats.period(before.first, before.last, short=True)
    return before.cost_change_percent, days, before.effective_cost


def shift(moved: Shift, usd: Callable[[Decimal], str] = money) -> str:
    """The difference of the two amounts as they are shown, so that a row adds up."""
    before, now = (Decimal(usd(cost)[1:].replace(",", "")) for cost in (moved.before, moved.now))
    return f"{'−' if now < before else '+'}{usd(abs(now - before))}"


def what_if(row: WhatIf) -> str:
    now = f"{money(row.cost)}{' and some without a price' if row.unpriced_tokens else ''}"
    return (
        f"The same tokens at other prices: the {formats.compact(row.tokens)} of {row.source} "
        f"would cost {money(row.cost_if)} as {row.target}, in place of {now}."
    )
