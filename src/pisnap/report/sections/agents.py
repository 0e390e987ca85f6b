"""Subagent runs, as a tree and by agent."""

from pisnap.facts.tally import Tally, total
from pisnap.ledger.agents import SubagentRun, subagent_runs
from pisnap.report.basis import Basis
from pisnap.report.dto.activity import AgentKind, AgentRun, Agents
from pisnap.report.figures import dearest_first, dollars, grouped, usage, usage_if_any


def agents(basis: Basis) -> Agents:
    tree: list[AgentRun] = []
    runs: list[SubagentRun] = []
    saved = {note.run: note for _, note in basis.ledger.history.saved_runs}
    for excerpt in basis.selection.excerpts:
        session_id = basis.names.session_id(excerpt.session.id)
        numbers_above: list[int] = []
        for depth, run in subagent_runs(excerpt, basis.selection.filter, saved):
            numbers_above[depth:] = [len(tree) + 1]
            tree.append(_row(basis, run, session_id, numbers_above))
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


def _row(basis: Basis, run: SubagentRun, session_id: str, numbers: list[int]) -> AgentRun:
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
        source="summary" if run.summaries else "session" if run.files else None,
        usage=counted and usage(counted),
        uncounted_cost=dollars(run.uncounted.cost) if run.uncounted else None,
    )
