"""How each figure is known, and how completely."""

from collections import Counter
from typing import Literal

from pisnap.billing.payers import payment_of
from pisnap.report.basis import Basis
from pisnap.report.dto.activity import Activity, Agents, Environment, Tool
from pisnap.report.dto.spend import CacheMisses, Evidence, Figure, ModelRow, Pricing, Unlogged
from pisnap.report.dto.work import Work
from pisnap.report.figures import dollars


def evidence(
    basis: Basis,
    activity: Activity,
    models: tuple[ModelRow, ...],
    tools: tuple[Tool, ...],
    agents: Agents,
    misses: CacheMisses | None,
    environment: Environment,
    work: Work | None,
) -> Evidence:
    tally, generations = basis.selection.tally, activity.generations
    with_usage = sum(model.generation_usage.coverage.records for model in models)
    timed = sum(model.speed.timed for model in models if model.speed)
    recorded = sum(model.speed.recorded for model in models if model.speed)
    results = sum(tool.results for tool in tools)
    figures = [
        figure("tokens", "native", with_usage, generations),
        figure("cost", "native", tally.records - tally.unpriced, tally.records),
        figure("bucketCosts", "native", tally.itemised, tally.records),
        figure("reasoningTokens", "native", tally.with_reasoning, tally.records),
        figure("toolDurations", "native", sum(tool.timed for tool in tools), results),
        figure("toolInventory", "native", environment.inventoried, activity.sessions),
        figure("cacheMisses", "inferred", misses.checked if misses else 0, generations),
    ]
    if recorded or not timed:
        figures.append(figure("responseTimes", "native", recorded, generations))
    if timed > recorded:
        figures.append(figure("responseTimes", "inferred", timed - recorded, generations))
    tasks, measured = (work.task_count, work.measured_tasks) if work else (0, 0)
    if measured or not tasks:
        figures.append(figure("workTime", "measured", measured, tasks))
    if tasks > measured:
        figures.append(figure("workTime", "inferred", tasks - measured, tasks))
    sources: Counter[str | None] = Counter(
        run.source for run in agents.tree if not run.is_container
    )
    for source, kind in (("session", "native"), ("summary", "measured"), (None, "unavailable")):
        if count := sources[source]:
            figures.append(Figure(name="agentUsage", evidence=kind, known=count, of=agents.runs))
    return Evidence(pricing=_pricing(basis), figures=tuple(figures))


def figure(
    name: str, kind: Literal["native", "measured", "inferred"], known: int, of: int
) -> Figure:
    return Figure(name=name, evidence=kind if known else "unavailable", known=known, of=of)


def unlogged(basis: Basis) -> Unlogged | None:
    found = basis.selection.unlogged()
    tokens = unpriced = cost = 0
    for model, at, tally in found:
        estimate = basis.ledger.pricing.estimate(model, basis.period.day(at), at, tally)
        tokens, cost = tokens + tally.tokens, cost + tally.cost + (estimate or 0)
        unpriced += tally.tokens if estimate is None else 0
    return Unlogged(tokens=tokens, unpriced_tokens=unpriced, cost=dollars(cost)) if found else None


def _pricing(basis: Basis) -> Pricing:
    tally = basis.selection.tally
    estimated = sum(
        row.tally.cost - row.tally.provider_cost
        for row in basis.selection.spend
        if payment_of(row, basis.config).way == "plan"
    )
    listed = tally.provider_list_cost
    return Pricing(
        list_price=dollars(tally.cost - tally.provider_cost - estimated),
        provider_reported=dollars(tally.provider_cost),
        subscription_estimate=dollars(estimated),
        provider_reported_at_list_price=dollars(listed) if listed else None,
    )
