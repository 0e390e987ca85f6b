"""Putting sections together: all for the issuer, or a fixed few for a client."""

from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from typing import Any

from pisnap.billing.doubts import check_statement
from pisnap.config import Config
from pisnap.extensions.boards.section import boards
from pisnap.extensions.integrations.section import integrations
from pisnap.extensions.umbra.rules import projects_before
from pisnap.extensions.umbra.section import runs
from pisnap.facts.history import History
from pisnap.facts.tally import total
from pisnap.facts.text import printable
from pisnap.ledger.core import Ledger
from pisnap.ledger.memo import Store
from pisnap.ledger.projects import shareable_glob
from pisnap.ledger.step_counts import StepCounts
from pisnap.query import FILTERS, Query, Spelling, split_what_if
from pisnap.report.basis import Basis
from pisnap.report.dto.base import REVISION
from pisnap.report.dto.report import SCHEMA, Options, Range, Report
from pisnap.report.dto.spend import Reconciliation
from pisnap.report.dto.statement import Replaced
from pisnap.report.figures import total_spend, usage
from pisnap.report.resolve import filter_for, open_ledger, resolve
from pisnap.report.same_terms import on_statement, require_same_terms
from pisnap.report.sections import activity, answers, breakdowns, caveats, coverage, sessions, work
from pisnap.report.sections.clients import clients
from pisnap.report.sections.findings import findings
from pisnap.report.sections.kinds import cost_by_kind
from pisnap.report.sections.paid import paid, whole_months
from pisnap.report.sections.statement import statement
from pisnap.report.sections.unseen import unseen
from pisnap.report.withheld import less_withheld


def project(history: History, query: Query | None = None, config: Config | None = None) -> Report:
    """Make a report. Pure: the same arguments give an equal report."""
    query = query or Query()
    return build_report(open_ledger(history, query, config or Config()), query)


def build_report(
    ledger: Ledger,
    query: Query,
    revision: int = REVISION,
    *,
    may_guess: bool = False,
    results: Store | None = None,
) -> Report:
    """A query's report. An earlier `revision` withholds, and names cache misses, as that did.

    A statement for which a payer or a price is missing is a UsageError, unless it `may_guess`.
    """
    is_statement = query.target == "statement"
    if is_statement and not may_guess:
        check_statement(ledger, filter_for(ledger, query))
    basis = resolve(ledger, query, is_billed=is_statement, results=results)
    basis = replace(basis, revision=revision)
    if is_statement:
        require_same_terms(basis, on_statement)
    counts = StepCounts(basis.selection)
    sections = _common_sections(basis, counts)
    sections |= _for_client(basis) if is_statement else _for_issuer(basis, counts, sections)
    report = Report(**dict.fromkeys(Report.model_fields) | sections)
    return less_withheld(report, ledger.config.clients.get(query.client or ""), revision)


def _common_sections(basis: Basis, counts: StepCounts) -> dict[str, Any]:
    """The sections that anyone may see. One that is not listed here is null in a statement."""
    selection = basis.selection
    copies, rollups = total_spend(selection.copies), total_spend(selection.rollups)
    models, purposes = breakdowns.models_and_purposes(basis)
    return {
        "schema_id": SCHEMA,
        "revision": REVISION,
        "target": basis.query.target,
        "range": _range(basis),
        "options": _options(basis),
        "totals": usage(selection.tally),
        "reconciliation": Reconciliation(
            logged=usage(total([selection.tally, copies, rollups])),
            copies=usage(copies),
            rollups=usage(rollups),
        ),
        "activity": activity.counts(basis, counts),
        "days": breakdowns.days(basis),
        "hours": breakdowns.hours(basis),
        "projects": breakdowns.projects(basis),
        "models": models,
        "purposes": purposes,
        "prices": caveats.prices(basis),
        "sources": breakdowns.sources(basis),
        "diagnostics": caveats.diagnostics(basis),
    }


def _for_client(basis: Basis) -> dict[str, Any]:
    bill, replaced = statement(basis), None
    if basis.query.replaces:
        reference, _, was = printable(basis.query.replaces).rpartition("=")
        replaced = Replaced(reference=reference, total=was, difference=bill.total - Decimal(was))
    return {
        "statement": bill.model_copy(update={"replaces": replaced}),
        "work": work.work(basis, with_costs=False),
        "sessions": sessions.for_client(basis),
    }


def _for_issuer(basis: Basis, counts: StepCounts, common: dict[str, Any]) -> dict[str, Any]:
    """The sections that no client sees: even a skill may be named for another client."""
    time, misses = work.work(basis, with_costs=True), breakdowns.cache_misses(basis)
    tool_rows, agent_runs = activity.tools(basis, counts), activity.agents(basis)
    offered = activity.environment(basis, counts)
    session_rows, other_sessions = sessions.sessions(basis)
    return {
        "findings": findings(basis),
        "what_if": answers.what_if(basis),
        "budgets": answers.budgets(basis),
        "unseen": unseen(basis),
        "previous": answers.previous(basis),
        "paid": paid(basis, basis.selection.spend, whole_months(basis)),
        "clients": clients(basis),
        "work": time,
        "evidence": coverage.evidence(
            basis,
            common["activity"],
            common["models"],
            tool_rows,
            agent_runs,
            misses,
            offered,
            time,
        ),
        "branches": breakdowns.git_branches(basis),
        "project_branches": breakdowns.project_branches(basis),
        "people": breakdowns.people(basis),
        "unlogged": coverage.unlogged(basis),
        "cost_by_kind": cost_by_kind(basis),
        "cache_misses": misses,
        "tools": tool_rows,
        "errors": activity.errors(basis, counts),
        "agents": agent_runs,
        "runs": runs(basis),
        "boards": boards(basis),
        "skills": activity.skills(basis, counts),
        "environment": offered,
        "integrations": integrations(basis, counts),
        "sessions": session_rows,
        "other_sessions": other_sessions,
        "session": sessions.session_detail(basis),
    }


def _range(basis: Basis) -> Range:
    period = basis.period
    first, last = basis.days_with_data() or (None, None)
    return Range(first=period.first or first, last=period.last or last, timezone=period.zone.key)


def _options(basis: Basis) -> Options:
    query, focus = basis.query, basis.ledger.focus
    filters = {row.name: row.packed(sorted(set(_recorded(basis, row)))) for row in FILTERS}
    return Options(
        **filters,
        first=basis.period.first,
        last=basis.period.last,
        as_of=None if basis.as_of is None else basis.local(basis.as_of),
        session=basis.names.session_id(focus.id) if focus else None,
        scope=focus.scope if focus else "tree",
        reference=printable(query.reference).strip() if query.reference else None,
        replaces=query.replaces and printable(query.replaces),
        issued=query.issued,
        what_if=tuple(
            "=".join(map(basis.names.model_filter, split_what_if(typed))) for typed in query.what_if
        ),
        theme=query.theme or basis.config.theme,
        redact=query.redact,
        sources=_sources(query, basis.config),
        demo=query.demo,
    )


def _sources(query: Query, config: Config) -> tuple[str, ...]:
    """The agents that were asked for. "all" is worth stating only against a narrower setting."""
    if "all" in query.sources:
        return ("all",) if config.sources else ()
    return tuple(sorted(set(query.sources)))


def _recorded(basis: Basis, row: Spelling) -> Iterable[str]:
    """A filter's values as a report states them, which gives away no path."""
    values = row.values(basis.query)
    if row.name == "projects":
        return _project_filters(basis)
    if row.name == "models":
        return map(basis.names.model_filter, values)
    if row.name != "client":  # which is a key of the configuration, and so exact
        values = tuple(printable(value).strip() for value in values)
    return (basis.names.of(row.pseudonym, value) for value in values)


def _project_filters(basis: Basis) -> tuple[str, ...]:
    if not basis.query.projects:
        return ()
    # Only projects that were at work by the period's end, or a later one would change the text.
    ledger, end = basis.ledger, basis.period.end
    paths = {session.project for session in ledger.sessions if session.has_log_before(end)}
    paths |= {excerpt.session.project for excerpt in basis.selection.excerpts}
    paths |= {
        task.attribution.project for task in ledger.measured + ledger.set_aside if task.began < end
    }
    paths |= projects_before(ledger, end)
    rules, filter = ledger.client_rules, basis.selection.filter
    paths = {path for path in paths if filter.keeps(rules.of_project(path))}
    if filter.for_client and basis.config.client(filter.for_client).people:
        own = ledger.sessions_of(filter.client)
        paths |= {session.project for session in own if session.has_log_before(end)}
    globs = {printable(shareable_glob(glob, paths)) for glob in basis.query.projects}
    return tuple(sorted(basis.names.of("filter", glob) for glob in globs))
