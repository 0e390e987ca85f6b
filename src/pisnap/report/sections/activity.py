"""What the agent did and had to work with: tools, errors, skills, commands and subagents."""

from typing import Final

from msgspec.structs import asdict

from pisnap.facts.log import SKILL
from pisnap.facts.tally import Tally, total
from pisnap.ledger.step_counts import StepCounts
from pisnap.ledger.subagents import SubagentRun, subagent_runs
from pisnap.report.basis import Basis
from pisnap.report.dto import activity as dto
from pisnap.report.dto.activity import AgentKind, AgentRun, Agents
from pisnap.report.figures import dearest_first, dollars, grouped, usage, usage_if_any

_FAILURES: Final = (
    ("failed", "generation-error"),
    ("aborted", "generation-aborted"),
    ("cut-off", "generation-length"),
)


def tools(basis: Basis, activity: StepCounts) -> tuple[dto.Tool, ...]:
    in_tools = (spend for spend in basis.selection.spend if spend.action.tool)
    spent = grouped(in_tools, lambda spend: spend.action.tool)
    rows = [
        dto.Tool(
            name=basis.names.tool(name),
            **asdict(use) | {"duration_ms": use.duration_ms if use.timed else None},
            usage=usage_if_any(spend.tally for spend in spent.get(name, ())),
        )
        for name, use in activity.tools.items()
    ]
    return tuple(sorted(rows, key=lambda row: (-row.calls, -row.nested_calls, row.name)))


def errors(basis: Basis, activity: StepCounts) -> tuple[dto.ErrorKind, ...]:
    by_status = grouped(basis.selection.spend, lambda spend: spend.action.status)
    rows = [
        dto.ErrorKind(
            kind=kind,
            count=sum(spend.generations for spend in by_status[status]),
            usage=usage_if_any(spend.tally for spend in by_status[status]),
        )
        for status, kind in _FAILURES
        if status in by_status
    ]
    if failures := sum(use.failures for use in activity.tools.values()):
        rows.append(dto.ErrorKind(kind="tool-error", count=failures, usage=None))
    return tuple(rows)


def counts(basis: Basis, activity: StepCounts) -> dto.Activity:
    return dto.Activity(
        sessions=len(basis.selection.excerpts),
        prompts=None if basis.query.models else activity.prompts,
        generations=sum(spend.generations for spend in basis.selection.spend),
        tool_calls=sum(use.calls for use in activity.tools.values()),
        errors=sum(error.count for error in errors(basis, activity)),
    )


def skills(basis: Basis, activity: StepCounts) -> tuple[dto.Skill, ...]:
    invoked = activity.marks[SKILL]
    rows = [
        dto.Skill(
            name=basis.names.of("skill", name),
            available_in=activity.offered_skills[name] if activity.inventoried else None,
            invocations=None if basis.query.models else invoked[name],
        )
        for name in activity.offered_skills.keys() | invoked.keys()
    ]
    return tuple(sorted(rows, key=lambda row: (-(row.invocations or 0), row.name)))


def environment(basis: Basis, activity: StepCounts) -> dto.Environment:
    rows = [
        dto.OfferedTool(name=basis.names.tool(name), available_in=sessions)
        for name, sessions in activity.offered_tools.items()
    ]
    rows.sort(key=lambda row: (-row.available_in, row.name))
    return dto.Environment(
        inventoried=activity.inventoried,
        tools=tuple(rows),
        commands_inventoried=activity.commands_inventoried,
        commands=_commands(basis, activity) if activity.commands_inventoried else None,
    )


def _commands(basis: Basis, activity: StepCounts) -> tuple[dto.OfferedCommand, ...]:
    rows = [
        dto.OfferedCommand(name=basis.names.of("command", name), source=source, available_in=count)
        for (name, source), count in activity.offered_commands.items()
    ]
    return tuple(sorted(rows, key=lambda row: (-row.available_in, row.name, row.source)))


def agents(basis: Basis) -> Agents:
    tree: list[AgentRun] = []
    runs: list[SubagentRun] = []
    for excerpt in basis.selection.excerpts:
        session_id = basis.names.session_id(excerpt.session.id)
        numbers_above: list[int] = []
        for depth, run in subagent_runs(excerpt, basis.selection.filter, basis.ledger.saved_runs):
            numbers_above[depth:] = [len(tree) + 1]
            tree.append(_run_row(basis, run, session_id, numbers_above))
            if not run.note.is_container:
                runs.append(run)

    by_agent = grouped(runs, lambda run: run.note.agent)
    order = sorted(
        by_agent, key=lambda agent: dearest_first(agent, total(_counted(by_agent[agent])))
    )
    kinds = tuple(
        AgentKind(
            agent=basis.names.optional("agent", agent),
            runs=len(by_agent[agent]),
            failed=sum(run.note.status == "failed" for run in by_agent[agent]),
            with_usage=len(_counted(by_agent[agent])),
            usage=usage_if_any(_counted(by_agent[agent])),
        )
        for agent in order
    )
    return Agents(
        runs=len(runs),
        with_usage=len(_counted(runs)),
        undated=sum(run.started is None for run in runs),
        usage=usage_if_any(_counted(runs)),
        kinds=kinds,
        tree=tuple(tree),
    )


def _counted(runs: list[SubagentRun]) -> list[Tally]:
    return [counted for run in runs if (counted := run.counted)]


def _run_row(basis: Basis, run: SubagentRun, session_id: str, numbers: list[int]) -> AgentRun:
    note, counted, started = run.note, run.counted, run.started
    agent = note.agent or None if note.is_container else basis.names.optional("agent", note.agent)
    return AgentRun(
        number=numbers[-1],
        parent=numbers[-2] if len(numbers) > 1 else None,
        depth=len(numbers) - 1,
        session=session_id,
        is_container=note.is_container,
        agent=agent,
        model=basis.names.model(run.model) if run.model else None,
        status=note.status or "unknown",
        started_at=None if started is None else basis.local(started),
        duration_ms=note.duration_ms,
        tool_calls=run.tool_calls,
        source="summary" if run.summaries else "session" if run.has_log else None,
        usage=counted and usage(counted),
        uncounted_cost=dollars(run.uncounted.cost) if run.uncounted else None,
    )
