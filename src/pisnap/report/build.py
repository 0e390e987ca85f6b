"""Putting the sections together."""

from pisnap.accounting.periods import Period
from pisnap.accounting.projects import shareable_glob
from pisnap.accounting.selection import Filter, select
from pisnap.records.tally import total
from pisnap.records.text import clean_name, printable
from pisnap.report.basis import Basis, days_with_data
from pisnap.report.dto.report import SCHEMA, Options, Range, Report
from pisnap.report.dto.spend import Reconciliation
from pisnap.report.figures import usage
from pisnap.report.sections import breakdowns, environment, evidence, timeline
from pisnap.report.sections.agents import agents
from pisnap.report.sections.detail import session_detail
from pisnap.report.sections.sessions import sessions
from pisnap.report.sections.tools import activity, errors, tools


def build_report(basis: Basis) -> Report:
    selection = basis.selection
    model_rows, purposes = breakdowns.models_and_purposes(basis)
    misses = breakdowns.cache_misses(basis)
    tool_rows = tools(basis)
    error_rows = errors(basis, tool_rows)
    counts = activity(basis, tool_rows, error_rows)
    agent_runs = agents(basis)
    inventory = environment.take_inventory(basis)
    offered = environment.environment(basis, inventory)
    session_rows, other_sessions = sessions(basis)
    return Report(
        schema_id=SCHEMA,
        target=basis.query.target,
        range=_range(basis),
        options=_options(basis),
        totals=usage(selection.tally),
        reconciliation=Reconciliation(
            logged=usage(total([selection.tally, selection.copies, selection.rollups])),
            copies=usage(selection.copies),
            rollups=usage(selection.rollups),
        ),
        activity=counts,
        previous=timeline.previous(basis),
        evidence=evidence.evidence(
            basis, counts, model_rows, tool_rows, agent_runs, misses, offered
        ),
        days=timeline.days(basis),
        hours=timeline.hours(basis),
        projects=breakdowns.projects(basis),
        models=model_rows,
        purposes=purposes,
        cache_misses=misses,
        tools=tool_rows,
        errors=error_rows,
        agents=agent_runs,
        skills=environment.skills(basis, inventory),
        environment=offered,
        integrations=environment.integration_rows(inventory),
        sessions=session_rows,
        other_sessions=other_sessions,
        session=session_detail(basis),
        diagnostics=evidence.diagnostics(basis),
    )


def _range(basis: Basis) -> Range:
    period = basis.period
    first, last = days_with_data(basis.selection) or (None, None)
    return Range(first=period.first or first, last=period.last or last, timezone=period.zone.key)


def _options(basis: Basis) -> Options:
    query, focus = basis.query, basis.history.focus
    return Options(
        first=basis.period.first,
        last=basis.period.last,
        session=focus and basis.names.session_id(focus.session.id),
        scope=focus.scope if focus else "tree",
        projects=_project_filters(basis),
        models=tuple(sorted({clean_name(glob) for glob in query.models})),
        theme=query.theme or basis.config.theme,
        redact=query.redact,
    )


def _project_filters(basis: Basis) -> tuple[str, ...]:
    if not basis.query.projects:
        return ()
    # Only projects that were at work by the period's end, or a later one would change the text.
    so_far = Filter(Period(basis.period.zone, last=basis.period.last))
    paths = {one.session.project for one in select(basis.history.sessions, so_far).sessions}
    globs = {printable(shareable_glob(glob, paths)) for glob in basis.query.projects}
    return tuple(sorted(basis.names.of("filter", glob) for glob in globs))
