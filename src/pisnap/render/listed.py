"""The tables of a page that `pisnap csv` lacks, as CSV of the data that they show.

A file has every row, exact figures and no totals.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from types import SimpleNamespace
from typing import Any, NamedTuple

from pisnap.render.csv import USAGE, csv_lines, fields
from pisnap.report import printed
from pisnap.report.dto.charges import Charges
from pisnap.report.dto.register import Register
from pisnap.report.dto.report import Report
from pisnap.report.dto.statement import Statement

Shown = Report | Register | Charges  # what a page is about


class Listed(NamedTuple):
    """A table that a page offers as a file."""

    section: str  # beside whose heading it is offered
    source: str | Callable[[Any], Iterable[object]]  # a path to the rows, or what makes them
    columns: str  # as `fields` takes them. "usage" stands for its tokens and costs

    def rows(self, data: object) -> Iterable[object]:
        return self.source(data) if callable(self.source) else _at(data, self.source) or ()

    def lines(self, data: object) -> Iterator[bytes]:
        paths: dict[str, str] = {}
        for path in self.columns.split():
            paths |= USAGE if path == "usage" else fields(path)
        rows = ({name: _at(row, path) for name, path in paths.items()} for row in self.rows(data))
        return csv_lines({name: name for name in paths}, (SimpleNamespace(**row) for row in rows))


def _at(holder: object, path: str) -> Any:
    """The value at a dotted path, or None if any part of it is None."""
    return reduce(lambda at, name: at and getattr(at, name), path.split("."), holder)


def _row(row: Any, **more: object) -> SimpleNamespace:
    return SimpleNamespace(**dict(row) | more)


def _inside(path: str, name: str) -> Callable[[Any], Iterable[object]]:
    """What gives the rows in the list `name` of each thing at `path`. A row's `of` is its thing."""
    return lambda data: (
        _row(row, of=thing) for thing in _at(data, path) or () for row in getattr(thing, name)
    )


def _timeline(report: Report) -> Iterator[object]:
    for day in report.days:
        for model in day.models:
            is_unpriced = model.tokens and not model.effective_cost
            costs = dict.fromkeys(("cost", "effective_cost")) if is_unpriced else {}
            yield _row(model, date=day.date, model=model.name, **costs)


def _usages(holder: Any, *names: str) -> Iterator[object]:
    return (SimpleNamespace(part=name, usage=getattr(holder, name)) for name in names if holder)


def _counters(report: Report) -> Iterator[object]:
    for row in report.integrations or ():
        yield from (_row(row, counter=counter) for counter in row.counters or [None])


def _items(bill: Statement) -> Iterator[object]:
    hours = printed.item_hours(bill)
    for item, included, unrated in zip(bill.items, hours.included, hours.unrated, strict=True):
        yield _row(
            item,
            included_hours=included or None,
            hours=sum(part.hours for part in item.time) + unrated or None,
            rates=tuple(f"{part.rate:f}" for part in item.time),
            time_amount=sum(part.amount for part in item.time) if item.time else None,
            usage_amount=item.usage,
            currency=bill.currency,
        )


def _estimates(bill: Statement) -> Iterator[object]:
    for estimate in bill.estimates:
        yield from (_row(row, of=estimate, cost=printed.estimated(row)) for row in estimate.parts)


_TIMES = "wall_ms waiting_ms work_ms"
_BALANCE = "charged other_keys logged difference"

# fmt: off
_OF_REPORTS = {
    "findings": Listed(
        "findings", _inside("findings", "parts"), "finding=of.kind id name project requests cost"),
    "timeline": Listed("usage", _timeline, "date model generations tokens cost effective_cost"),
    "paid": Listed(
        "clients", lambda report: (row for row in _at(report, "clients.rows") or () if row.paid),
        "key name paid.metered paid.fees paid=paid.total"),
    "model-changes": Listed("changes", "previous.models", "name before now"),
    "project-changes": Listed("changes", "previous.projects", "name before now"),
    "tokens": Listed("tokens", "cost_by_kind", "kind tokens cost estimated"),
    "purposes": Listed("tokens", "purposes", "kind usage"),
    "paths": Listed(
        "context", "session.branches", "number is_active first_at last_at generations usage"),
    "work-project": Listed("work", "work.projects", f"name {_TIMES}"),
    "work-person": Listed("work", "work.people", f"name {_TIMES}"),
    "work-role": Listed("work", "work.roles", f"name {_TIMES}"),
    "work-days": Listed("work", "work.days", f"date {_TIMES} active"),
    "subagents": Listed("agents", "agents.kinds", "agent runs failed with_usage usage"),
    "agent-runs": Listed(
        "agents", "agents.tree",
        "number parent session agent model status started_at duration_ms tool_calls usage"),
    "runs": Listed(
        "runs", _inside("runs", "branches"),
        "run=of.name of.project of.started_at label depth status timed_out report exit_code model "
        "elapsed_ms contextSize=tokens usage"),
    "boards": Listed(
        "boards", _inside("boards", "cards"),
        "board=of.key of.project id title lane finished_at commit cycle_ms work_ms cost"),
    "diagnostics": Listed("diagnostics", "diagnostics", "code message count"),
    "speed": Listed(
        "speed", "models",
        "name generations speed.timed speed.median_ms speed.p95_ms speed.output_tokens_per_second"),
    "thinking": Listed(
        "speed", _inside("models", "thinking"), "model=of.name level generations cost"),
    "hours": Listed("hours", "hours", "weekday hour generations cost"),
    "tools": Listed(
        "tools", "tools",
        "name calls failures without_result nested_calls timed duration_ms usage"),
    "errors": Listed("errors", "errors", "kind count usage"),
    "skills": Listed("skills", "skills", "name available_in invocations"),
    "environment": Listed("environment", "environment.tools", "name available_in"),
    "commands": Listed("environment", "environment.commands", "name source available_in"),
    "integrations": Listed(
        "integrations", _counters,
        "key title presence evidence counter=counter.name counter.value"),
    "reconciliation": Listed(
        "reconciliation",
        lambda report: _usages(report.reconciliation, "logged", "copies", "rollups"), "part usage"),
    "pi": Listed(
        "reconciliation",
        lambda report: _usages(
            _at(report, "session.pi"), "total", "copies", "rollups", "subagents", "other_branches"),
        "part usage"),
    "pricing": Listed(
        "evidence", lambda report: [_row(report.evidence.pricing, prices=report.prices)],
        "list_price provider_reported subscription_estimate "
        "prices.replaced prices.from_configuration prices.from_table"),
    "evidence": Listed("evidence", "evidence.figures", "name evidence known of"),
    "prices": Listed(
        "evidence", "prices.used",
        "model source service above input output cache_read cache_write "
        "cacheWrite1h=cache_write_1h search searches tokens cost"),
}
_OF_STATEMENTS = {
    "items": Listed(
        "items", lambda report: _items(report.statement),
        "name included_hours hours rates time_amount usage_amount amount currency"),
    "delivered": Listed("delivered", "statement.delivered", "title date commit"),
    "days": Listed("days", "statement.days", "date projects raw_ms billed_ms tokens cost"),
    "units": Listed("units", "statement.time.units", "started_at rate raw_ms billed_ms"),
    "sessions": Listed("sessions", "sessions", "id name project first_at last_at"),
    "models": Listed("models", "statement.usage", "model billing tokens cost"),
    "prices": Listed(
        "prices", lambda report: _estimates(report.statement),
        "of.model of.service of.above kind count price cost"),
}
_OF_BOOKS = {
    "totals": Listed(
        "totals", lambda register: (row for row in register.totals if row.client),
        "year client currency count net tax total"),
    "margin": Listed("margin", "margins", "kind client name revenue cost margin"),
}
_OF_CHARGES = {
    "bridge": Listed(
        "account", "accounts", "account=name other_keys logged not_tokens no_logs rest charged"),
    "gaps": Listed(
        "account", _inside("accounts", "gaps"),
        "account=of.name date model charged logged difference"),
    "models": Listed(
        "account", _inside("accounts", "models"), f"account=of.name model=name {_BALANCE}"),
    "days": Listed("account", _inside("accounts", "days"), f"account=of.name date {_BALANCE}"),
    "keys": Listed(
        "account", _inside("accounts", "keys"), "account=of.name name is_agents charged"),
}
# fmt: on


def listed_tables(data: Shown) -> dict[str, Listed]:
    if isinstance(data, Report):
        return _OF_STATEMENTS if data.statement else _OF_REPORTS
    return _OF_BOOKS if isinstance(data, Register) else _OF_CHARGES
