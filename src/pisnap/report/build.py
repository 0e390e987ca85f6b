"""Putting the sections together."""

from typing import TypeVar

from pisnap.accounting.projects import shareable_glob
from pisnap.records.tally import total
from pisnap.records.text import clean_name, printable
from pisnap.report.basis import Basis
from pisnap.report.dto.report import SCHEMA, Options, Range, Report
from pisnap.report.dto.spend import Reconciliation
from pisnap.report.figures import usage
from pisnap.report.sections import breakdowns, environment, evidence, timeline
from pisnap.report.sections.agents import agents
from pisnap.report.sections.boards import boards
from pisnap.report.sections.clients import clients
from pisnap.report.sections.detail import session_detail
from pisnap.report.sections.runs import runs
from pisnap.report.sections.sessions import sessions
from pisnap.report.sections.statement import statement
from pisnap.report.sections.tools import activity, errors, tools
from pisnap.report.sections.work import work

T = TypeVar("T")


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
    time = work(basis)
    how_known = evidence.evidence(
        basis, counts, model_rows, tool_rows, agent_runs, misses, offered, time
    )

    def internal(section: T) -> T | None:
        """A client gets nothing on how the issuer works: a skill may be named for another one."""
        return None if basis.query.target == "statement" else section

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
        statement=statement(basis),
        previous=internal(timeline.previous(basis)),
        days=timeline.days(basis),
        hours=timeline.hours(basis),
        clients=clients(basis),
        projects=breakdowns.projects(basis),
        models=model_rows,
        purposes=purposes,
        work=time,
        evidence=internal(how_known),
        cache_misses=internal(misses),
        tools=internal(tool_rows),
        errors=internal(error_rows),
        agents=internal(agent_runs),
        runs=internal(runs(basis)),
        boards=internal(boards(basis)),
        skills=internal(environment.skills(basis, inventory)),
        environment=internal(offered),
        integrations=internal(environment.integration_rows(inventory)),
        sessions=session_rows,
        other_sessions=other_sessions,
        session=session_detail(basis),
        diagnostics=evidence.diagnostics(basis),
    )


def _range(basis: Basis) -> Range:
    period = basis.period
    first, last = basis.days_with_data() or (None, None)
    return Range(first=period.first or first, last=period.last or last, timezone=period.zone.key)


def _options(basis: Basis) -> Options:
    query, focus = basis.query, basis.history.focus
    return Options(
        first=basis.period.first,
        last=basis.period.last,
        as_of=None if basis.as_of is None else basis.local(basis.as_of),
        session=focus and basis.names.session_id(focus.session.id),
        scope=focus.scope if focus else "tree",
        projects=_project_filters(basis),
        models=tuple(sorted({basis.names.of("filter", clean_name(glob)) for glob in query.models})),
        client=basis.names.optional("client", query.client),
        reference=printable(query.reference).strip() if query.reference else None,
        theme=query.theme or basis.config.theme,
        redact=query.redact,
    )


def _project_filters(basis: Basis) -> tuple[str, ...]:
    if not basis.query.projects:
        return ()
    # Only projects that were at work by the period's end, or a later one would change the text.
    history, end, client = basis.history, basis.period.end, basis.query.client
    paths = {one.project for one in history.sessions if (one.files[0].header.started or 0) < end}
    paths |= {
        task.project
        for task in (*basis.measured.tasks, *basis.measured.set_aside)
        if task.start < end
    }
    paths |= {run.project for run in history.runs if (run.started or 0) < end}
    if client:
        paths = {path for path in paths if client in basis.assignment.of_project(path)}
    globs = {printable(shareable_glob(glob, paths)) for glob in basis.query.projects}
    return tuple(sorted(basis.names.of("filter", glob) for glob in globs))
