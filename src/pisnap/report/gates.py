"""Limits on a report, for CI. Reaching a limit passes; exceeding it fails."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from pisnap import formats
from pisnap.config import NO_CLIENTS, Config
from pisnap.errors import UsageError
from pisnap.report.dto.base import Usage
from pisnap.report.dto.report import Report
from pisnap.report.views import amount


@dataclass(frozen=True, kw_only=True)
class Limits:
    max_cost: Decimal | None = None
    max_error_rate: Decimal | None = None
    max_unpriced: int | None = None
    no_unassigned: bool = False


class Gate(NamedTuple):
    passed: bool
    name: str
    detail: str


def check(report: Report, limits: Limits, config: Config | None = None) -> list[Gate]:
    """A gate for each limit that is set, and for each budget in the configuration."""
    return list(_gates(report, limits, config or Config(), report.options.client))


def _gates(report: Report, limits: Limits, config: Config, client: str | None) -> Iterator[Gate]:
    totals, activity = report.totals, report.activity
    table = report.prices.table if report.prices else None
    if limits.max_cost is not None:
        yield _cost_gate("cost", totals, limits.max_cost, table)

    spent = {row.key: row.usage for row in report.clients.rows} if report.clients else {}
    for key, terms in config.clients.items():
        if terms.budget is not None and client in (None, key):
            usage = totals if client else spent.get(key)
            yield _cost_gate(f"budget of {key}", usage, terms.budget, table)

    for budget in report.budgets or ():
        yield Gate(budget.spent <= budget.limit, budget.name, budget.standing)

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
        detail = f"{totals.tokens.unpriced:,} tokens, limit {limits.max_unpriced:,}"
        if models := [model.name for model in report.models if model.usage.tokens.unpriced]:
            detail += f" ({', '.join(models[:5])})"
        yield Gate(totals.tokens.unpriced <= limits.max_unpriced, "unpriced usage", detail)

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


def _cost_gate(name: str, usage: Usage | None, limit: Decimal, table: str | None) -> Gate:
    cost, _, _, estimated = amount(usage)
    source = f"; price table {table}" if table else ""
    note = f" ({formats.money(estimated)} estimated{source})" if estimated else ""
    detail = f"{formats.told_apart(cost, limit)}{note}, limit {formats.exact_money(limit)}"
    return Gate(cost <= limit, name, detail)
