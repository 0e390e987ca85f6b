"""The ways in which an honest report may differ from one that is made again from the logs.

Each is taken from the saved report into a copy of the rebuilt one, so that the two can then be
compared exactly.
"""

import re
from collections.abc import Callable, Iterator
from decimal import ROUND_DOWN, Decimal
from typing import Any, TypeVar

from pisnap.facts.text import clean_name
from pisnap.report.dto.base import Model, Usage
from pisnap.report.dto.report import Report
from pisnap.report.dto.sessions import PiFigure, SessionRow
from pisnap.report.dto.spend import Comparison, DayModel, Reconciliation

M = TypeVar("M", bound=Model)
Sums = TypeVar("Sums", Reconciliation, PiFigure)

MICRO_DOLLAR = Decimal("0.000001")
PERCENT_ROUNDING = Decimal("0.05")
_CENT = Decimal("0.01")

_NO_COMPARISON = "The logs hold less of the period before, so the comparison could not be checked."
_NO_ORIGIN = "The origin of a fork is no longer in the logs, so it could not be checked."
_NO_COPIES = "The logs hold less of what forks copied, so that figure could not be checked."


def changed(model: M, /, **fields: object) -> M:
    return model.model_copy(update=fields)


def tolerate(saved: Report, rebuilt: Report) -> tuple[Report, list[str]]:
    """The rebuilt report with what pruning and release 0.1 explain, and notes on what that was."""
    report, notes = rebuilt, []
    # Release 0.1 recorded a glob like a path: "*/anthropic/*" as "*…/*".
    if list(saved.options.models) == sorted(set(map(clean_name, rebuilt.options.models))):
        report = changed(report, options=changed(report.options, models=saved.options.models))
    # Another table may give the same prices for these requests.
    if saved.prices and rebuilt.prices and saved.prices.table and rebuilt.prices.table:
        report = changed(report, prices=changed(rebuilt.prices, table=saved.prices.table))
    if _previous_was_pruned(saved, rebuilt):
        report = changed(report, previous=saved.previous)
        notes.append(_NO_COMPARISON)
    # A statement shows neither origins nor copies, and a range with no start has no earlier logs.
    if rebuilt.statement or not rebuilt.options.first:
        return report, notes
    if (sessions := _with_origins(saved, rebuilt)) != rebuilt.sessions:
        report = changed(report, sessions=sessions)
        notes.append(_NO_ORIGIN)
    # `global` lists only the dearest sessions, and a model filter only those that used the model.
    may_be_unlisted = rebuilt.other_sessions or rebuilt.options.models
    if may_be_unlisted or any(map(_is_orphan, rebuilt.sessions)):
        sums = _with_copies(saved.reconciliation, rebuilt.reconciliation, "logged")
        report = changed(report, reconciliation=sums)
        if sums != rebuilt.reconciliation:
            notes.append(_NO_COPIES)
        if saved.session and rebuilt.session:
            pi = _with_copies(saved.session.pi, rebuilt.session.pi, "total")
            report = changed(report, session=changed(rebuilt.session, pi=pi))
    return report, notes


def with_nanos(saved: Any, rebuilt: Any) -> Any:
    """`rebuilt`, with each saved dollar cost that is less than a micro-dollar from its own."""
    if saved == rebuilt:
        return rebuilt
    if isinstance(rebuilt, Model) and isinstance(saved, Model):
        names = (saved.model_fields_set & rebuilt.model_fields_set) - {"quantity", "rate", "amount"}
        fields = {name: with_nanos(getattr(saved, name), getattr(rebuilt, name)) for name in names}
        return changed(rebuilt, **fields)
    if isinstance(rebuilt, tuple) and isinstance(saved, tuple) and len(saved) == len(rebuilt):
        return tuple(map(with_nanos, saved, rebuilt))
    # Apart from a rate that was configured so, only costs have nine decimals.
    is_cost = isinstance(rebuilt, Decimal) and rebuilt.as_tuple().exponent == -9
    is_close = is_cost and isinstance(saved, Decimal) and abs(saved - rebuilt) < MICRO_DOLLAR
    return saved if is_close else rebuilt


def chart_variants(report: Report) -> Iterator[Report]:
    """The report, then with its days' costs a few nanos lower and higher.

    A nano above a round figure gives a chart another axis.
    """

    def moved(move: Callable[[Decimal], Decimal]) -> Report:
        def model(one: DayModel) -> DayModel:
            effective = one.effective_cost and move(one.effective_cost)
            return changed(one, cost=move(one.cost), effective_cost=effective)

        days = (changed(day, models=tuple(map(model, day.models))) for day in report.days)
        return changed(report, days=tuple(days))

    yield report
    yield moved(lambda cost: cost.quantize(MICRO_DOLLAR, ROUND_DOWN))
    yield moved(lambda cost: cost and cost + MICRO_DOLLAR / 1000)


def follows(change: Decimal | None, before: Decimal | int, now: Decimal | int) -> bool:
    """Whether `change` is the percentage from `before` to `now`, to one decimal."""
    if change is None or not before:
        return change is None and not before
    exact = Decimal(now - before) * 100 / before
    return change.as_tuple().exponent == -1 and abs(change - exact) <= PERCENT_ROUNDING


def _previous_was_pruned(saved: Report, rebuilt: Report) -> bool:
    was, now, totals = saved.previous, rebuilt.previous, rebuilt.totals
    return bool(
        was
        and now
        and (was.first, was.last) == (now.first, now.last)
        and was.tokens > now.tokens
        and was.cost > now.cost - MICRO_DOLLAR
        and was.effective_cost > now.effective_cost - MICRO_DOLLAR
        and follows(was.cost_change_percent, was.effective_cost, totals.cost.effective)
        and follows(was.tokens_change_percent, was.tokens, totals.tokens.total)
        and _details_follow(was, rebuilt)
    )


def _details_follow(was: Comparison, rebuilt: Report) -> bool:
    """Whether a comparison's parts lie within its total, and have this period's own costs."""
    for shifts, rows in ((was.models, rebuilt.models), (was.projects, rebuilt.projects)):
        now = {row.name: row.usage.cost.effective for row in rows}
        if any(abs(one.now - now.get(one.name, 0)) >= _CENT for one in shifts):
            return False
    costs = (one.before for one in (*was.models, *was.projects))
    same, cost = was.same_days, rebuilt.totals.cost.effective
    return max(costs, default=0) < was.effective_cost + _CENT and (
        same is None or follows(same.cost_change_percent, same.effective_cost, cost)
    )


def _with_origins(saved: Report, rebuilt: Report) -> tuple[SessionRow, ...]:
    """The rebuilt sessions, with the saved origin of each fork whose own is no longer found."""
    present = {row.id for row in rebuilt.sessions}
    origins = {
        row.id: row.forked_from
        for row in saved.sessions
        if row.forked_from not in present and re.fullmatch(r"[\w.-]+", row.forked_from or "")
    }
    return tuple(
        changed(row, forked_from=origins.get(row.id)) if _is_orphan(row) else row
        for row in rebuilt.sessions
    )


def _is_orphan(row: SessionRow) -> bool:
    return row.is_fork and not row.forked_from


def _with_copies(saved: Sums, rebuilt: Sums, whole: str) -> Sums:
    """The rebuilt sums with the saved copies, if those and the field `whole` shrank alike.

    A copy is dated by its fork. Once the original is gone, it counts as the fork's earlier work.
    """
    was, now = getattr(saved, whole), getattr(rebuilt, whole)
    lost = zip(_lost(saved.copies, rebuilt.copies), _lost(was, now), strict=True)
    is_pruned = saved.copies.tokens.total > rebuilt.copies.tokens.total and all(
        copies > -MICRO_DOLLAR and abs(copies - in_all) < MICRO_DOLLAR for copies, in_all in lost
    )
    return changed(rebuilt, copies=saved.copies, **{whole: was}) if is_pruned else rebuilt


def _lost(was: Usage, now: Usage) -> list[Decimal]:
    """By how much each count and cost has shrunk."""
    parts = (was.tokens, now.tokens), (was.cost, now.cost), (was.coverage, now.coverage)
    return [
        Decimal(value or 0) - (getattr(new, name) or 0)
        for old, new in parts
        for name, value in old
        if name in old.model_fields_set
    ]
