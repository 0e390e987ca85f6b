"""Limits, for CI. Reaching a limit passes; exceeding it fails, as does not being able to tell."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from pisnap import formats
from pisnap.config import NO_CLIENTS, Config
from pisnap.errors import UsageError
from pisnap.prices.names import is_local
from pisnap.report.dto.base import Usage
from pisnap.report.dto.report import Report
from pisnap.report.dto.spend import Unseen
from pisnap.report.sections.unseen import HIDES_USAGE
from pisnap.report.views import amount


@dataclass(frozen=True, kw_only=True)
class Limits:
    max_cost: Decimal | None = None
    max_error_rate: Decimal | None = None
    max_unpriced: int | None = None
    no_unassigned: bool = False
    allow_empty: bool = False


class Gate(NamedTuple):
    passed: bool
    name: str
    detail: str


def check(report: Report, limits: Limits, config: Config | None = None) -> list[Gate]:
    """A gate for each limit that is set and each budget, and a failed one if no work matches."""
    gates = []
    for gate, limit, cost, scope in _cost_gates(report, limits, config or Config()):
        unseen = _unseen(report, *scope)
        gates.append(_failed_by(gate, [*_beyond(unseen, cost, limit, limits), *_faults(unseen)]))
    unseen = _unseen(report)
    gates += (_failed_by(gate, _faults(unseen)) for gate in _other_gates(report, limits))
    if gates and not limits.allow_empty:
        remedy = "--allow-empty accepts that"
        if not (report.activity.sessions or (report.work and report.work.task_count)):
            gates.append(Gate(False, "work", f"none in this range and these filters; {remedy}"))
        elif unseen and unseen.filters:
            flags = " and of ".join(unseen.filters)
            gates.append(Gate(False, "work", f"a value of {flags} matches none; {remedy}"))
    return gates


def exceeded_budgets(report: Report, config: Config) -> list[Gate]:
    """The budgets that the known cost exceeds, whatever else may be missing."""
    return [own.gate for own in _cost_gates(report, Limits(), config) if not own.gate.passed]


class _CostGate(NamedTuple):
    gate: Gate  # by the known cost alone
    limit: Decimal
    cost: Decimal
    scope: tuple[str | None, str | None]  # a budget's client, and its month if it is monthly


def _cost_gates(report: Report, limits: Limits, config: Config) -> Iterator[_CostGate]:
    table, client = report.prices.table if report.prices else None, report.options.client

    def gate(name: str, usage: Usage | None, limit: Decimal, key: str | None) -> _CostGate:
        cost, _, _, estimated = amount(usage)
        source = f"; price table {table}" if table else ""
        note = f" ({formats.money(estimated)} estimated{source})" if estimated else ""
        detail = f"{formats.told_apart(cost, limit)}{note}, limit {formats.exact_money(limit)}"
        return _CostGate(Gate(cost <= limit, name, detail), limit, cost, (key, None))

    if limits.max_cost is not None:
        yield gate("cost", report.totals, limits.max_cost, None)

    spent = {row.key: row.usage for row in report.clients.rows} if report.clients else {}
    for key, terms in config.in_month(report.range.last or date.min).clients.items():
        if terms.budget is not None and client in (None, key):
            usage = report.totals if client else spent.get(key)
            yield gate(f"budget of {key}", usage, terms.budget, key)

    for budget in report.budgets or ():
        monthly = Gate(budget.spent <= budget.limit, budget.name, budget.standing)
        yield _CostGate(monthly, budget.limit, budget.spent, (budget.client, budget.month))


def _other_gates(report: Report, limits: Limits) -> Iterator[Gate]:
    totals, activity, client = report.totals, report.activity, report.options.client
    if (limit := limits.max_error_rate) is not None:
        attempts = activity.generations + activity.tool_calls
        exact = Decimal(100 * activity.errors) / (attempts or 1)
        rate = formats.rounded(exact, 2)
        rate = formats.rounded(exact, 9).normalize() if rate <= limit < exact else rate
        detail = f"{rate}% ({activity.errors:,} of {attempts:,} responses and tool calls)"
        yield Gate(
            100 * activity.errors <= limit * attempts, "error rate", f"{detail}, limit {limit}%"
        )

    if limits.max_unpriced is not None:
        detail = f"{totals.tokens.without_cost:,} tokens, limit {limits.max_unpriced:,}"
        if models := [model.name for model in report.models if model.usage.tokens.without_cost]:
            detail += f" ({', '.join(models[:5])})"
        yield Gate(totals.tokens.without_cost <= limits.max_unpriced, "unpriced usage", detail)

    if limits.no_unassigned:
        if report.clients is None:
            raise UsageError("--no-unassigned excludes --client" if client else NO_CLIENTS)
        rest = next((row for row in report.clients.rows if row.key is None), None)
        is_clear = rest is None or not (
            rest.work_ms or rest.usage.tokens.total or rest.usage.cost.total
        )
        yield Gate(
            is_clear,
            "unassigned work",
            "none" if is_clear or not rest else f"in {', '.join(rest.projects)}",
        )


def _unseen(report: Report, client: str | None = None, month: str | None = None) -> Unseen | None:
    if report.unseen is not None:
        return next(
            (row for row in report.unseen if (row.client, row.month) == (client, month)), None
        )
    # A statement, or a report of an earlier release, tells only of its work as a whole.
    models = [row for row in report.models if row.usage.tokens.without_cost]
    hosted = {row.name: row.usage.tokens.without_cost for row in models if not is_local(row.name)}
    return Unseen(
        client=client,
        month=month,
        unpriced_tokens=sum(hosted.values()),
        models=tuple(hosted),
        unlogged=report.unlogged.cost if report.unlogged else 0,
        faults=tuple(row.code for row in report.diagnostics if row.code in HIDES_USAGE),
        filters=(),
    )


def _beyond(unseen: Unseen | None, cost: Decimal, limit: Decimal, limits: Limits) -> Iterator[str]:
    """Why a cost may be over its limit after all."""
    if unseen and unseen.unpriced_tokens > (limits.max_unpriced or 0):
        yield (
            f"{unseen.unpriced_tokens:,} tokens of {', '.join(unseen.models[:5])} have no price "
            "(add [[prices]] to pisnap.toml, or accept them with --max-unpriced)"
        )
    if unseen and unseen.client and unseen.filters and not limits.allow_empty:
        yield f"its `{unseen.filters[0]}` have never matched any work (--allow-empty accepts that)"
    if unseen and cost <= limit < cost + unseen.unlogged:
        yield f"the agents' own totals show {formats.exact_money(unseen.unlogged)} more"


def _faults(unseen: Unseen | None) -> list[str]:
    codes = ", ".join(unseen.faults) if unseen else ""
    return [f"the logs do not show all usage ({codes}; see `pisnap doctor`)"] if codes else []


def _failed_by(gate: Gate, reasons: list[str]) -> Gate:
    if not reasons:
        return gate
    return Gate(False, gate.name, f"{gate.detail}; but {', and '.join(reasons)}")
