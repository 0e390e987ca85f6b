"""Answers about spend: what another model would cost, how it changed and where it heads."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from pisnap.days import last_of_month, month_of
from pisnap.errors import UsageError
from pisnap.ledger.filters import Filter, matches_model
from pisnap.ledger.periods import Period
from pisnap.ledger.projects import shared_names
from pisnap.ledger.selection import Excerpt, days_with_spend, select
from pisnap.ledger.spend import Spend
from pisnap.query import split_what_if
from pisnap.report.basis import Basis
from pisnap.report.dto.spend import Budget, Comparison, SameDays, Shift, WhatIf
from pisnap.report.figures import dollars, percent, total_spend


def what_if(basis: Basis) -> tuple[WhatIf, ...]:
    """The same tokens at another model's prices."""
    return tuple(_what_if_row(basis, *split_what_if(typed)) for typed in basis.query.what_if)


def _what_if_row(basis: Basis, source: str, target: str) -> WhatIf:
    spends = [
        spend for spend in basis.selection.spend if matches_model((source,), spend.action.model)
    ]
    if not spends:
        used = sorted({spend.action.model for spend in basis.selection.spend} - {""})
        raise UsageError(
            f"--what-if: no usage is of {source}; the models are {', '.join(used) or 'none'}"
        )
    cost_if = 0
    for spend in spends:
        if (cost := basis.ledger.pricing.cost_as(target, spend)) is None:
            raise UsageError(f"--what-if: {target} has no price; give it one under [[prices]]")
        cost_if += cost
    tally, shown = total_spend(spends), basis.names.model_filter
    return WhatIf(
        source=shown(source),
        target=shown(target),
        tokens=tally.tokens,
        unpriced_tokens=tally.tokens_without_cost,
        cost=dollars(tally.effective),
        cost_if=dollars(cost_if),
    )


def budget_month(basis: Basis) -> Period | None:
    """The days that monthly budgets are held against."""
    last = basis.period.last or (basis.days_with_data() or (None, None))[1]
    if last is None or basis.ledger.focus:
        return None
    return basis.period.with_days(last.replace(day=1), last)


def budgets(basis: Basis) -> tuple[Budget, ...]:
    """Each budget against the range's last month, under no filter but the client's."""
    config, client = basis.config, basis.query.client
    limits = {None: config.monthly_budget} | {
        key: client.monthly_budget for key, client in config.clients.items()
    }
    limits = {
        key: limit for key, limit in limits.items() if limit is not None and client in (None, key)
    }
    if not (limits and (period := budget_month(basis)) and (last := period.last)):
        return ()
    month = Filter(period, client=client)
    spend, length = select(basis.ledger, month).spend, last_of_month(last).day
    # A range that ends within the month says how far that has come. Otherwise its spend must.
    days = last.day
    if not basis.period.last or days == length:
        days = max(days_with_spend(basis.ledger, month.period), default=last).day
    rows = []
    for key, limit in limits.items():
        keeps = replace(month, client=key).keeps
        spent = sum(
            part.tally.effective for part in spend if keeps(part.stretch.attribution.clients)
        )
        rows.append(
            Budget(
                client=basis.names.optional("client", key),
                month=month_of(last),
                limit=limit,
                spent=dollars(spent),
                days=days,
                days_in_month=length,
                projected=dollars(spent * length // days),
            )
        )
    return tuple(rows)


_MOST_SHIFTS = 8
# A month that ends with a long weekend is no month under way.
_QUIET_DAYS = 4


def previous(basis: Basis) -> Comparison | None:
    """This period against the one before: in all, by model and by project."""
    period = basis.period.previous()
    if period is None or period.first is None or period.last is None or basis.ledger.focus:
        return None
    now = basis.selection
    earlier = select(basis.ledger, replace(now.filter, period=period), now.memo)
    before, compared, same_days = earlier.tally, earlier.spend, None
    if days := _days_so_far(basis):
        compared = [spend for spend in compared if spend.day.day <= days]
        cost = total_spend(compared).effective
        change = percent(now.tally.effective - cost, cost)
        same_days = SameDays(days=days, effective_cost=dollars(cost), cost_change_percent=change)
    return Comparison(
        first=period.first,
        last=period.last,
        cost=dollars(before.cost),
        tokens=before.tokens,
        cost_change_percent=percent(now.tally.effective - before.effective, before.effective),
        tokens_change_percent=percent(now.tally.tokens - before.tokens, before.tokens),
        effective_cost=dollars(before.effective),
        same_days=same_days,
        models=_shifts(compared, now.spend, lambda spend: basis.names.model(spend.action.model)),
        projects=_shifts(
            compared, now.spend, _project_namer(basis, earlier.excerpts + now.excerpts)
        ),
    )


def _days_so_far(basis: Basis) -> int | None:
    """The days so far of a month under way, judged by spend: a clock would change the report."""
    first, last = basis.period.first, basis.period.last
    if not (first and first.day == 1 and last and last == last_of_month(first)):
        return None
    days = {day.day for day in days_with_spend(basis.ledger, basis.period)}
    latest = max(days, default=last.day)
    # One day's work in the middle of a month says nothing of how far that has come.
    is_telling = len(days) > 1 or latest <= _QUIET_DAYS
    return latest if is_telling and last.day - latest > _QUIET_DAYS else None


def _project_namer(basis: Basis, excerpts: Iterable[Excerpt]) -> Callable[[Spend], str]:
    """Names projects in both periods. One with no work now must not rename one that has."""
    names = basis.names
    paths = {id(spend): excerpt.session.project for excerpt in excerpts for spend in excerpt.spend}
    by_path = {
        excerpt.session.project: names.project(excerpt.session.project)
        for excerpt in basis.selection.excerpts
    }
    for path, name in shared_names({*paths.values(), *by_path}).items():
        by_path.setdefault(path, names.of("project", path) if basis.query.redact else name)
    return lambda spend: by_path[paths[id(spend)]]


def _shifts(
    earlier: Sequence[Spend], later: Sequence[Spend], name_of: Callable[[Spend], str]
) -> tuple[Shift, ...]:
    before, now = Counter[str](), Counter[str]()
    for costs, spends in ((before, earlier), (now, later)):
        for spend in spends:
            costs[name_of(spend)] += spend.tally.effective
    moved = (
        [name for name in {*before, *now} if before[name] != now[name]] if before.total() else []
    )
    moved.sort(key=lambda name: (-abs(now[name] - before[name]), name))
    return tuple(
        Shift(name=name, before=dollars(before[name]), now=dollars(now[name]))
        for name in moved[:_MOST_SHIFTS]
    )
