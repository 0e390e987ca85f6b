"""Spend over time: by day, and by hour of the week."""

from collections import defaultdict
from operator import attrgetter

from pisnap.facts.tally import total
from pisnap.report.basis import Basis
from pisnap.report.dto.spend import Day, DayModel, Hour
from pisnap.report.figures import dollars, grouped, total_spend, usage


def days(basis: Basis) -> tuple[Day, ...]:
    rows = []
    for day, spent in sorted(grouped(basis.selection.spend, attrgetter("day")).items()):
        by_model = grouped(spent, attrgetter("action.model"))
        tallies = {model: total_spend(by_model[model]) for model in sorted(by_model)}
        models = tuple(
            DayModel(
                name=basis.names.model(model),
                cost=dollars(tally.cost),
                tokens=tally.tokens,
                generations=sum(row.generations for row in by_model[model]),
                effective_cost=dollars(tally.effective),
            )
            for model, tally in tallies.items()
        )
        generations = sum(model.generations for model in models)
        whole = usage(total([*tallies.values()]))
        rows.append(Day(date=day, usage=whole, generations=generations, models=models))
    return tuple(rows)


def hours(basis: Basis) -> tuple[Hour, ...]:
    sums: defaultdict[tuple[int, int], list[int]] = defaultdict(lambda: [0, 0])
    for spend in basis.selection.spend:
        for moment, requests, cost in spend.by_hour(basis.period):
            cell = sums[moment.isoweekday(), moment.hour]
            cell[0] += requests if spend.generations else 0
            cell[1] += cost
    return tuple(
        Hour(weekday=weekday, hour=hour, generations=generations, cost=dollars(cost))
        for (weekday, hour), (generations, cost) in sorted(sums.items())
    )
