"""The top of a view: what it covers, the headline figures, their course and the findings."""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal

from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from pisnap import formats
from pisnap.render import answers, words
from pisnap.render.command import filters_in_words
from pisnap.render.terminal.pieces import (
    ACCENT,
    NOTICE,
    STRONG,
    Sparkline,
    TextColumn,
    TextTable,
    amounts,
    cost,
    muted,
    places,
    section,
    styled,
)
from pisnap.report import views
from pisnap.report.dto.report import Report

_KINDS = {"global": "AI usage", "history": "Session history"}
_SCOPES = {"active": "Active path", "tree": "All paths"}
_MOST_SHIFTS = 3


def masthead(report: Report) -> RenderableType:
    period = formats.period(report.range.first, report.range.last)
    only = report.sessions[0] if report.session and report.sessions else None
    if only:
        heading = only.name or f"Session in {only.project}"
    else:
        heading = f"{_KINDS.get(report.target, 'Session')}: {period}"
    options = report.options
    facts = [
        *((only.project, period) if only else ()),
        f"Times in {report.range.timezone}",
        _SCOPES[options.scope] if report.session else None,
        *filters_in_words(report),
        "Names replaced by pseudonyms" if options.redact else None,
    ]
    return Group(styled(heading, f"{STRONG} {ACCENT}"), muted(" · ".join(filter(None, facts))))


def headline(report: Report) -> RenderableType:
    totals, activity, work = report.totals, report.activity, report.work
    reuse, runs = totals.cache_reuse.percent, report.agents.runs if report.agents else 0
    figures = [
        ("Cost, USD", str(cost(views.amount(totals), places(report))), _trend(report)),
        (
            "Tokens",
            formats.compact(totals.tokens.total),
            "" if reuse is None else f"{formats.percent(reuse)} cached",
        ),
        (
            "Work time",
            formats.hours(work.work_ms) if work else "–",
            formats.plural(work.task_count, "task") if work else "not by model",
        ),
        (
            "Responses",
            formats.number(activity.generations),
            formats.plural(activity.prompts, "prompt") if activity.prompts else "",
        ),
        ("Errors", formats.number(activity.errors), ""),
        ("Subagents", formats.number(runs), "")
        if report.session
        else (
            "Sessions",
            formats.number(activity.sessions),
            formats.plural(len(report.projects), "project"),
        ),
    ]
    blocks = [
        Text("\n").join([muted(label), styled(value, STRONG), muted(aside)])
        for label, value, aside in figures
    ]
    return Group(Columns(blocks, padding=(0, 3), expand=True), *_notices(report))


def daily(report: Report, width: int) -> RenderableType | None:
    """A bar for every day of the range or, if they do not all fit, for the latest with data."""
    first, last = report.range.first, report.range.last
    if not (report.days and first and last and formats.is_dated(last)) or (
        report.session and first == last
    ):
        return None
    is_priced = bool(report.totals.cost.effective)
    title = "Cost per day" if is_priced else "Tokens per day"
    if is_cut := (last - first).days >= width:
        last = report.days[-1].date
    days = [day for back in range(width) if (day := last - timedelta(back)) >= first][::-1]
    shown = [day for day in report.days if day.date >= days[0]]
    values = {
        day.date: day.usage.cost.effective if is_priced else day.usage.tokens.total for day in shown
    }
    peak = max(shown, key=lambda day: values[day.date])
    tokens, spent = amounts(views.amount(peak.usage), places(report))
    most = spent if is_priced else tokens
    return section(
        f"{title}, latest {formats.plural(len(days), 'day')}" if is_cut else title,
        Sparkline([(formats.short_day(day), values.get(day, 0)) for day in days]),
        muted(f"The highest bar is {most}, on {formats.full_day(peak.date)}."),
    )


def _trend(report: Report) -> str:
    change = answers.trend(report.previous)[0] if report.previous else None
    trend = None if change is None else formats.change(change)
    return ", ".join(filter(None, (trend, "lower bound" if report.is_lower_bound else None)))


def _notices(report: Report) -> Iterator[RenderableType]:
    def usd(value: Decimal) -> str:
        return formats.money(value, places(report))

    notices = []
    if report.prices and report.prices.used:
        notices.append(f"~ {words.estimate(report.prices, usd)}")
    if unpriced := report.totals.tokens.without_cost:
        notices.append(f"* {words.unpriced(unpriced)}")
    if report.evidence and (estimate := report.evidence.pricing.subscription_estimate):
        notices.append(f"{usd(estimate)} is a list-price estimate for use under a subscription.")
    if report.session and (other := report.session.pi.other_branches).coverage.records:
        notices.append(f"Other paths spent {usd(other.cost.effective)}; --scope tree adds them.")
    if report.unlogged:
        notices.append(words.unlogged(report.unlogged, usd))
    notices += map(words.diagnostic, report.diagnostics)
    if report.paid:
        yield Text(words.paid(report.paid))
    if before := report.previous:
        _, days, spent = answers.trend(before)
        yield muted(f"The period before, {days}, cost {usd(spent)}.")
    for notice in notices:
        yield styled(notice, NOTICE)


def findings(report: Report) -> RenderableType | None:
    lines: list[RenderableType] = [Text(why)] if (why := answers.why(report)) else []
    for finding in report.findings or ():
        head = styled(f"{formats.money(finding.cost)} {answers.TITLES[finding.kind]}", STRONG)
        rule = f"{answers.RULES[finding.kind].capitalize()}."
        extent = answers.extent(finding, report) + answers.where(finding, report)
        details = Group(Text(rule), Text(finding.advice), muted(extent))
        lines += [head, Padding.indent(details, 2)]
    for budget in report.budgets or ():
        text = f"The {budget.name}: {budget.standing}."
        lines.append(styled(text, NOTICE if budget.projected > budget.limit else ""))
    lines += [Text(answers.what_if(row)) for row in report.what_if or ()]
    return section("Findings", *lines) if lines else None


def changes(report: Report) -> RenderableType | None:
    if not (before := report.previous) or not (before.models or before.projects):
        return None
    columns = (
        TextColumn("Model or project", "name"),
        TextColumn("Before"),
        TextColumn("Now"),
        TextColumn("Change"),
    )
    rows = [
        (row.name, formats.money(row.before), formats.money(row.now), answers.shift(row))
        for row in (*before.models[:_MOST_SHIFTS], *before.projects[:_MOST_SHIFTS])
    ]
    return section(f"Largest changes from {answers.trend(before)[1]}", TextTable(columns, rows))
