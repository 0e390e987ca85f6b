"""Spend by project, source, git branch, person, model, purpose, day and hour."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import compress
from operator import attrgetter

from pisnap.billing.payers import payment_of
from pisnap.facts.log import NO_MODEL, CacheMiss, Kind
from pisnap.facts.tally import Tally, total
from pisnap.ledger import waste
from pisnap.ledger.periods import Period
from pisnap.ledger.selection import Excerpt
from pisnap.ledger.spend import Spend
from pisnap.query import NO_BRANCH_NAME, UNASSIGNED
from pisnap.report.basis import Basis
from pisnap.report.dto.spend import (
    BranchRow,
    CacheMisses,
    Day,
    DayModel,
    Hour,
    ModelRow,
    Project,
    ProjectBranch,
    Purpose,
    Share,
    SourceRow,
    Speed,
    ThinkingLevel,
)
from pisnap.report.figures import (
    dearest_first,
    dollars,
    grouped,
    percent,
    percentiles,
    ratio,
    total_spend,
    usage,
)
from pisnap.report.names import PUBLIC_THINKING_LEVELS


def projects(basis: Basis) -> tuple[Project, ...]:
    by_name = grouped(
        basis.selection.excerpts, lambda excerpt: basis.names.project(excerpt.session.project)
    )
    tallies = {
        name: total([session.tally for session in sessions]) for name, sessions in by_name.items()
    }
    return tuple(
        Project(
            name=name,
            usage=usage(tally),
            cost_percent=percent(tally.effective, basis.selection.tally.effective),
            sessions=len(by_name[name]),
        )
        for name, tally in sorted(tallies.items(), key=lambda item: dearest_first(*item))
    )


def sources(basis: Basis) -> tuple[SourceRow, ...]:
    spent = grouped(basis.selection.spend, lambda spend: spend.stretch.source)
    sessions = Counter(
        producer
        for excerpt in basis.selection.excerpts
        for producer in {stretch.source for stretch in excerpt.stretches}
    )
    tallies = {key: total_spend(spent.get(key, ())) for key in spent.keys() | sessions.keys()}
    return tuple(
        SourceRow(name=key.name, title=key.title, sessions=sessions[key], usage=usage(tallies[key]))
        for key in sorted(tallies, key=lambda key: dearest_first(key.name, tallies[key]))
    )


def git_branches(basis: Basis) -> tuple[BranchRow, ...]:
    """The rows by a branch's name alone, whatever its project."""
    return tuple(
        _git_branch(basis, name, spends)
        for name, spends in _dearest_first(basis, attrgetter("stretch.git_branch.name"))
    )


def project_branches(basis: Basis) -> tuple[ProjectBranch, ...]:
    groups: defaultdict[tuple[str, str | None], list[Spend]] = defaultdict(list)
    for excerpt in basis.selection.excerpts:
        project = basis.names.project(excerpt.session.project)
        for spend in excerpt.spend:
            name = spend.stretch.git_branch.name
            groups[name, project if name else None].append(spend)

    def rank(key: tuple[str, str | None]) -> tuple[object, ...]:
        name, project = key
        return not name, dearest_first(name, total_spend(groups[key])), project

    return tuple(
        ProjectBranch(**dict(_git_branch(basis, name, groups[name, project])), project=project)
        for name, project in sorted(groups, key=rank)
    )


def _git_branch(basis: Basis, name: str, spends: list[Spend]) -> BranchRow:
    return BranchRow(
        name=basis.names.optional("branch", name) or NO_BRANCH_NAME,
        usage=usage(total_spend(spends)),
        is_inferred=bool(name) and any(spend.stretch.git_branch.is_inferred for spend in spends),
    )


def people(basis: Basis) -> tuple[Share, ...]:
    return tuple(
        Share(
            name=basis.names.optional("person", name) or UNASSIGNED,
            usage=usage(total_spend(spends)),
        )
        for name, spends in _dearest_first(basis, attrgetter("stretch.attribution.person"))
    )


def _dearest_first(basis: Basis, name_of: Callable[[Spend], str]) -> list[tuple[str, list[Spend]]]:
    """The spend by name, and last that which has none."""
    groups = grouped(basis.selection.spend, name_of).items()
    return sorted(
        groups, key=lambda pair: (not pair[0], dearest_first(pair[0], total_spend(pair[1])))
    )


def models_and_purposes(basis: Basis) -> tuple[tuple[ModelRow, ...], tuple[Purpose, ...]]:
    """The rows by model and by purpose, which are sums of the same table."""
    cells = grouped(basis.selection.spend, attrgetter("action.model", "action.kind"))
    tallies = {cell: total_spend(rows) for cell, rows in cells.items()}
    whole = basis.selection.tally.effective

    def sums(axis: int) -> list[tuple[str, Tally]]:
        groups = grouped(tallies, lambda cell: cell[axis])
        pairs = [(name, total([tallies[cell] for cell in group])) for name, group in groups.items()]
        return sorted(pairs, key=lambda pair: (pair[0] == NO_MODEL, dearest_first(*pair)))

    on_plan = {
        spend.action.model
        for spend in basis.selection.spend
        if (payment := payment_of(spend, basis.config)).way == "plan"
        and (payment.has_fee or spend.action.model != NO_MODEL)
    }
    models = []
    for model, tally in sums(0):
        responses = cells.get((model, Kind.GENERATION), [])
        models.append(
            ModelRow(
                name=basis.names.model(model),
                usage=usage(tally),
                cost_percent=percent(tally.effective, whole),
                billing="subscription" if model in on_plan else "metered",
                generations=sum(row.generations for row in responses),
                generation_usage=usage(tallies.get((model, Kind.GENERATION), Tally())),
                thinking=_thinking(basis, responses),
                speed=_speed(responses),
            )
        )
    purposes = tuple(
        Purpose(kind=str(kind), usage=usage(tally), cost_percent=percent(tally.effective, whole))
        for kind, tally in sums(1)
    )
    return tuple(models), purposes


def cache_misses(basis: Basis) -> CacheMisses | None:
    checked, misses = 0, list[CacheMiss]()
    for spend in basis.selection.spend:
        checked += spend.checked_for_misses()
        misses += (miss for _, miss in waste.misses(spend))
    if not checked:
        return None
    cost, priced = sum(miss.cost for miss in misses), sum(miss.cost > 0 for miss in misses)
    is_known = priced or not misses
    return CacheMisses(
        evidence="inferred",
        checked=checked,
        count=len(misses),
        tokens=sum(miss.tokens for miss in misses),
        priced=priced,
        cost=dollars(cost) if is_known else None,
        cost_percent=percent(cost, basis.selection.tally.effective) if is_known else None,
    )


def _thinking(basis: Basis, responses: list[Spend]) -> tuple[ThinkingLevel, ...]:
    by_level = grouped(responses, attrgetter("action.thinking"))
    levels = [level for level in PUBLIC_THINKING_LEVELS if level in by_level]
    levels += sorted(by_level.keys() - set(levels), reverse=True)
    return tuple(
        ThinkingLevel(
            level=basis.names.thinking(level),
            generations=sum(spend.generations for spend in by_level[level]),
            cost=dollars(sum(spend.tally.cost for spend in by_level[level])),
        )
        for level in levels
    )


def _speed(responses: list[Spend]) -> Speed | None:
    latencies: Counter[int] = Counter()
    recorded = output = elapsed_ms = 0
    for spend in responses:
        each = spend.latencies_ms()
        timed = list(filter(None, each))
        latencies.update(timed)
        elapsed_ms += sum(timed)
        recorded += len(timed) * spend.action.is_timed
        output += sum(compress(spend.fields("output")[0], each))
    if not latencies:
        return None
    median_ms, p95_ms = percentiles(latencies, 50, 95)
    return Speed(
        timed=latencies.total(),
        recorded=recorded,
        median_ms=median_ms,
        p95_ms=p95_ms,
        output_tokens_per_second=ratio(output * 1000, elapsed_ms),
    )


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
    selection = basis.selection
    for own in selection.memo.each(_hours_of, selection.excerpts, basis.period):
        for weekday, hour, generations, cost in own:
            cell = sums[weekday, hour]
            cell[0] += generations
            cell[1] += cost
    return tuple(
        Hour(weekday=weekday, hour=hour, generations=generations, cost=dollars(cost))
        for (weekday, hour), (generations, cost) in sorted(sums.items())
    )


def _hours_of(excerpt: Excerpt, period: Period) -> list[tuple[int, int, int, int]]:
    """Weekdays and hours, each with some generations and their cost."""
    return [
        (moment.isoweekday(), moment.hour, requests if spend.generations else 0, cost)
        for spend in excerpt.spend
        for moment, requests, cost in spend.by_hour(period)
    ]
