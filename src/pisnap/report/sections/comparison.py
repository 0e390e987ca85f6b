"""This period against the one before: in all, by model and by project."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from pisnap.ledger.projects import shared_names
from pisnap.ledger.selection import Excerpt, days_with_spend, select
from pisnap.ledger.spend import Spend
from pisnap.query import last_of_month
from pisnap.report.basis import Basis
from pisnap.report.dto.spend import Comparison, SameDays, Shift
from pisnap.report.figures import dollars, percent, total_spend

_MOST_SHIFTS = 8
# A month that ends with a long weekend is no month under way.
_QUIET_DAYS = 4


def previous(basis: Basis) -> Comparison | None:
    period = basis.period.previous()
    if period is None or period.first is None or period.last is None or basis.ledger.history.focus:
        return None
    now = basis.selection
    earlier = select(basis.ledger, replace(now.filter, period=period))
    before, compared, same_days = earlier.tally, earlier.spend, None
    if days := _days_so_far(basis):
        compared = [one for one in compared if one.day.day <= days]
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
        models=_shifts(compared, now.spend, lambda one: basis.names.model(one.action.model)),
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
    """A project that has no work now must not change the name of one that has."""
    names = basis.names
    paths = {id(spend): one.session.project for one in excerpts for spend in one.spend}
    by_path = {
        one.session.project: names.project(one.session.project) for one in basis.selection.excerpts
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
