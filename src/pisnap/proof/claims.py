"""What a page says about earlier logs, which may since have been pruned."""

import re
from decimal import Decimal
from math import ceil, floor

from pisnap.formats import money
from pisnap.proof.page import Page
from pisnap.proof.tolerances import PERCENT_ROUNDING, M, changed, follows
from pisnap.report.dto.base import Usage
from pisnap.report.dto.report import Report
from pisnap.report.dto.spend import Comparison, Shift
from pisnap.report.figures import dollars, nanos, percent

_CHANGE = r"[+−][0-9,]{1,20}\.[0-9]%"
_COST = r"\$[0-9,]{1,20}\.[0-9]{2,10}"


def claimed(page: Page, rebuilt: Report) -> Report:
    """The rebuilt report with the page's comparison, copies and origins of forks, unchecked."""
    forks = re.findall(r">fork of ([^<]*)</span>.{0,200}?<code>([^<]*)</code>", page.html)
    origins = {id: origin for origin, id in forks}
    if detail := rebuilt.session:
        pi = _as_shown(
            page, detail.pi, total="(?:Pi’s own|The logged) figure", copies="History copied"
        )
        detail = changed(detail, pi=pi)
    return changed(
        rebuilt,
        session=detail,
        prices=rebuilt.prices and changed(rebuilt.prices, table=page.price_table()),
        previous=rebuilt.previous and _previous(page, rebuilt.previous, rebuilt.totals),
        reconciliation=_as_shown(page, rebuilt.reconciliation, logged="Logged", copies="Copied"),
        sessions=tuple(changed(row, forked_from=origins.get(row.id)) for row in rebuilt.sessions),
    )


def _previous(page: Page, logs: Comparison, now: Usage) -> Comparison:
    """A page shows rounded figures, so this looks for exact ones that would be shown as those."""
    cost = now.cost.effective
    shown = page.find(rf'<p class="aside">[^<(]*\(({_COST})\)</p>')
    change = page.find(rf'<p class="aside">({_CHANGE}|no change) on ')
    cost_change = None if change is None else _value(change)
    whole = page.find(rf"All of the month before cost ({_COST})")
    claim = changed(logs, models=_shifts(page, "model"), projects=_shifts(page, "project"))
    if whole and (same := logs.same_days):
        effective = _fitting(shown, cost_change, same.effective_cost, cost)
        same = changed(same, effective_cost=effective, cost_change_percent=cost_change)
        claim, shown = changed(claim, same_days=same), whole
        before = logs.effective_cost if whole == money(logs.effective_cost) else _value(whole)
        cost_change = percent(nanos(cost - before), nanos(before))
    # A change in tokens of 0.0% is not shown.
    trend = _value(page.find(rf"<dt>Tokens</dt>.{{0,99}} · ({_CHANGE})<") or "")
    has_same_cost = shown == (money(logs.effective_cost) if logs.effective_cost else None)
    has_same_trend = trend == (logs.tokens_change_percent or 0)
    if has_same_cost and has_same_trend and cost_change == logs.cost_change_percent:
        return logs

    counts = [logs.tokens + 1, *_edges(now.tokens.total, trend)]
    effective = _fitting(shown, cost_change, logs.effective_cost, cost)
    return changed(
        claim,
        cost=max(logs.cost, effective),  # release 0.1 showed this one
        effective_cost=effective,
        tokens=max((n for n in counts if follows(trend, n, now.tokens.total)), default=0),
        cost_change_percent=cost_change,
        tokens_change_percent=trend,
    )


def _fitting(shown: str | None, change: Decimal | None, logged: Decimal, now: Decimal) -> Decimal:
    """An earlier cost that is shown like this, and from which `now` is this change."""
    edges = map(dollars, _edges(nanos(now), change))
    fitting = (cost for cost in (_value(shown or ""), logged, *edges) if follows(change, cost, now))
    return max((cost for cost in fitting if money(cost) == shown), default=Decimal(0))


def _shifts(page: Page, kind: str) -> tuple[Shift, ...]:
    rows = ([cell.strip() for cell in row] for row in page.tables.get(f"{kind}-changes", []))
    return tuple(
        Shift(name=row[0], before=_value(row[1]), now=_value(row[2]))
        for row in rows
        if len(row) == 4 and all(re.fullmatch(_COST, cell) for cell in row[1:3])
    )


def _edges(now: int, change: Decimal | None) -> list[int]:
    """The whole numbers at both ends of the range from which `now` is a change of so much."""
    if change is None:
        return []
    ends = (ceil, 100 + change + PERCENT_ROUNDING), (floor, 100 + change - PERCENT_ROUNDING)
    return [inward(now * 100 / share) for inward, share in ends if share > 0]


def _as_shown(page: Page, sums: M, **labels: str) -> M:
    """The sums, with each named field as the reconciliation row that starts with its label."""
    for name, label in labels.items():
        cells = f"</span>{label}[^<]{{0,99}}</th><td>([0-9,]{{1,25}})</td><td>({_COST})</td>"
        if row := re.search(cells, page.html):
            usage: Usage = getattr(sums, name)
            shown = changed(
                usage,
                tokens=changed(usage.tokens, total=int(_value(row[1]))),
                cost=changed(usage.cost, total=_value(row[2])),
                # Some rows are shown only if they have records.
                coverage=changed(usage.coverage, records=usage.coverage.records + 1),
            )
            sums = changed(sums, **{name: shown})
    return sums


def _value(text: str) -> Decimal:
    """The number in a figure such as "−1,200.5%", or 0.0 if it has none."""
    return Decimal(re.sub("[^0-9.-]", "", text.replace("−", "-")) or "0.0")
