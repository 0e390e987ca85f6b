"""Spend by project, by model and by purpose, and what cache misses added to it."""

from operator import attrgetter

from pisnap.records.digest import NO_MODEL, Kind, Spend
from pisnap.records.packed import unpack
from pisnap.records.tally import Tally, total
from pisnap.report.basis import Basis
from pisnap.report.dto.spend import CacheMisses, ModelRow, Project, Purpose, Speed, ThinkingLevel
from pisnap.report.figures import (
    dearest_first,
    dollars,
    grouped,
    percent,
    percentile,
    ratio,
    total_spend,
    usage,
)

_THINKING_ORDER = ("off", "minimal", "low", "medium", "high", "xhigh", "max")


def projects(basis: Basis) -> tuple[Project, ...]:
    by_name = grouped(
        basis.selection.sessions, lambda one: basis.names.project(one.session.project)
    )
    tallies = {name: total([one.tally for one in sessions]) for name, sessions in by_name.items()}
    return tuple(
        Project(
            name=name,
            usage=usage(tally),
            cost_percent=percent(tally.cost, basis.selection.tally.cost),
            sessions=len(by_name[name]),
        )
        for name, tally in sorted(tallies.items(), key=lambda item: dearest_first(*item))
    )


def models_and_purposes(basis: Basis) -> tuple[tuple[ModelRow, ...], tuple[Purpose, ...]]:
    """Made together, as both are sums of the same table of model by purpose."""
    cells = grouped(basis.selection.spend, attrgetter("model", "kind"))
    tallies = {cell: total_spend(rows) for cell, rows in cells.items()}
    whole = basis.selection.tally.cost

    def sums(axis: int) -> list[tuple[str, Tally]]:
        groups = grouped(tallies, lambda cell: cell[axis])
        pairs = [(name, total([tallies[cell] for cell in group])) for name, group in groups.items()]
        return sorted(pairs, key=lambda pair: (pair[0] == NO_MODEL, dearest_first(*pair)))

    models = []
    for model, tally in sums(0):
        responses = cells.get((model, Kind.GENERATION), [])
        models.append(
            ModelRow(
                name=basis.names.model(model),
                usage=usage(tally),
                cost_percent=percent(tally.cost, whole),
                billing="subscription" if basis.config.is_subscription(model) else "metered",
                generations=sum(row.generations for row in responses),
                generation_usage=usage(tallies.get((model, Kind.GENERATION), Tally())),
                thinking=_thinking(responses),
                speed=_speed(responses),
            )
        )
    purposes = tuple(
        Purpose(kind=str(kind), usage=usage(tally), cost_percent=percent(tally.cost, whole))
        for kind, tally in sums(1)
    )
    return tuple(models), purposes


def cache_misses(basis: Basis) -> CacheMisses | None:
    checked = [row for row in basis.selection.spend if row.cache_checks]
    if not checked:
        return None
    cost = sum(row.missed_cost for row in checked)
    count, priced = (
        sum(row.cache_misses for row in checked),
        sum(row.priced_misses for row in checked),
    )
    is_known = priced or not count
    return CacheMisses(
        evidence="inferred",
        checked=sum(row.cache_checks for row in checked),
        count=count,
        tokens=sum(row.missed_tokens for row in checked),
        priced=priced,
        cost=dollars(cost) if is_known else None,
        cost_percent=percent(cost, basis.selection.tally.cost) if is_known else None,
    )


def _thinking(responses: list[Spend]) -> tuple[ThinkingLevel, ...]:
    by_level = grouped(responses, attrgetter("thinking"))
    levels = [level for level in _THINKING_ORDER if level in by_level]
    levels += sorted(by_level.keys() - set(_THINKING_ORDER), reverse=True)
    return tuple(
        ThinkingLevel(
            level=level or None,
            generations=sum(row.generations for row in by_level[level]),
            cost=dollars(sum(row.tally.cost for row in by_level[level])),
        )
        for level in levels
    )


def _speed(responses: list[Spend]) -> Speed | None:
    latencies = [*unpack(b"".join([row.latencies for row in responses]))]
    if not latencies:
        return None

    output = sum(row.timed_output for row in responses)
    return Speed(
        timed=len(latencies),
        recorded=sum(row.recorded_latencies for row in responses),
        median_ms=percentile(latencies, 50),
        p95_ms=percentile(latencies, 95),
        output_tokens_per_second=ratio(output * 1000, sum(latencies)),
    )
