"""Findings and comparisons in sentences, for the page and the terminal alike."""

from collections.abc import Callable, Iterator
from decimal import Decimal

from pisnap import formats
from pisnap.formats import money, plural
from pisnap.report.dto.report import Report
from pisnap.report.dto.sessions import SHORT_ID_LENGTH, SessionRow
from pisnap.report.dto.spend import Comparison, Finding, Shift, WhatIf

MISS_CAUSES = {
    "pause": "after a pause",
    "model-change": "after a change of model",
    "prompt-change": "after the prompt changed",
}
_TITLES = {
    **{f"cache-miss-{cause}": f"Cache misses {words}" for cause, words in MISS_CAUSES.items()},
    "tool-failure-loop": "Loops of failing tools",
    "failed-responses": "Responses that failed",
    "long-context": "Very long contexts",
}
_MOST_SESSIONS = 3
_KINDS = {
    "input": "new input",
    "output": "output",
    "cache-read": "reading the context again",
    "cache-write": "writing to the cache",
    "searches": "web searches",
}


def title(finding: Finding) -> str:
    return _TITLES[finding.kind]


def extent(finding: Finding) -> str:
    return f"{plural(finding.requests, 'request')} in {plural(finding.session_count, 'session')}"


def dearest_sessions(finding: Finding, report: Report) -> list[tuple[str, SessionRow | None]]:
    """What to call each of a finding's first few sessions, and its row if the report has one."""
    rows = {row.id: row for row in report.sessions}
    ids = () if report.session else finding.sessions[:_MOST_SESSIONS]
    return [((id in rows and rows[id].name) or id[:SHORT_ID_LENGTH], rows.get(id)) for id in ids]


def where(finding: Finding, report: Report) -> str:
    names = [name for name, _ in dearest_sessions(finding, report)]
    more = " and others" if finding.session_count > len(names) else ""
    return f": {', '.join(names)}{more}" if names else ""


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
