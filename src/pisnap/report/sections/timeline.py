"""Spend over time: by day, by hour of the week, and against the period before."""

from collections import defaultdict
from dataclasses import replace
from operator import attrgetter

from pisnap.accounting.selection import select
from pisnap.records.tally import total
from pisnap.report.basis import Basis
from pisnap.report.dto.spend import Comparison, Day, DayModel, Hour
from pisnap.report.figures import dollars, grouped, percent, total_spend, usage


def days(basis: Basis) -> tuple[Day, ...]:
    local = basis.period.local
    slots = (slot for slot in basis.selection.slots if slot.spend)
    rows = []
    for day, slots_of_day in sorted(grouped(slots, lambda slot: local(slot.index).date()).items()):
        by_model = grouped(
            (row for slot in slots_of_day for row in slot.spend), attrgetter("model")
        )
        tallies = {model: total_spend(by_model[model]) for model in sorted(by_model)}
        models = tuple(
            DayModel(
                name=basis.names.model(model),
                cost=dollars(tally.cost),
                tokens=tally.tokens,
                generations=sum(row.generations for row in by_model[model]),
            )
            for model, tally in tallies.items()
        )
        generations = sum(model.generations for model in models)
        whole = usage(total([*tallies.values()]))
        rows.append(Day(date=day, usage=whole, generations=generations, models=models))
    return tuple(rows)


def hours(basis: Basis) -> tuple[Hour, ...]:
    sums: defaultdict[tuple[int, int], list[int]] = defaultdict(lambda: [0, 0])
    for slot in basis.selection.slots:
        if slot.spend:
            moment = basis.period.local(slot.index)
            cell = sums[moment.isoweekday(), moment.hour]
            for row in slot.spend:
                cell[0] += row.generations
                cell[1] += row.tally.cost
    return tuple(
        Hour(weekday=weekday, hour=hour, generations=generations, cost=dollars(cost))
        for (weekday, hour), (generations, cost) in sorted(sums.items())
    )


def previous(basis: Basis) -> Comparison | None:
    period = basis.period.previous()
    if period is None or period.first is None or period.last is None or basis.history.focus:
        return None
    now = basis.selection.tally
    before = select(basis.sessions, replace(basis.selection.filter, period=period)).tally
    return Comparison(
        first=period.first,
        last=period.last,
        cost=dollars(before.cost),
        tokens=before.tokens,
        cost_change_percent=percent(now.cost - before.cost, before.cost),
        tokens_change_percent=percent(now.tokens - before.tokens, before.tokens),
    )
