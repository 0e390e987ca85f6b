"""What the agent did, and what it had to work with."""

from typing import Annotated, Literal

from pisnap.report.dto.base import Count, Dollars, Instant, Model, Since, Usage


class Activity(Model):
    """`prompts` is null under a model filter, as a prompt names no model."""

    sessions: Count
    prompts: Count | None
    generations: Count
    tool_calls: Count
    errors: Count


class Tool(Model):
    """`durationMs` covers `timed` of the `results`, and `usage` covers `withUsage` of them."""

    name: str
    calls: Count
    results: Count
    failures: Count
    without_result: Count
    nested_calls: Count
    nested_failures: Count
    timed: Count
    duration_ms: Count | None
    with_usage: Count
    usage: Usage | None


class ErrorKind(Model):
    kind: Literal["generation-error", "generation-aborted", "generation-length", "tool-error"]
    count: Count
    usage: Usage | None


class AgentRun(Model):
    """A subagent run, or a container of runs. `usage` is its own share of the totals.

    `source` is the child's own `session` file, or the parent's `summary` when that file is gone.
    A cost that only a notice mentions is in `uncountedCost` and in no total.
    """

    number: Count
    parent: Count | None
    depth: Count
    session: str
    is_container: bool
    agent: str | None
    model: str | None
    status: Literal["succeeded", "failed", "interrupted", "running", "unknown"]
    started_at: Instant | None
    duration_ms: Count | None
    tool_calls: Count | None
    source: Literal["session", "summary"] | None
    usage: Usage | None
    uncounted_cost: Dollars | None


class AgentKind(Model):
    agent: str | None
    runs: Count
    failed: Count
    with_usage: Count
    usage: Usage | None


class Agents(Model):
    """A breakdown of the totals, never an addition to them. `tree` is in depth-first order."""

    runs: Count
    with_usage: Count
    undated: Count
    usage: Usage | None
    kinds: tuple[AgentKind, ...]
    tree: tuple[AgentRun, ...]


class Skill(Model):
    """`invocations` counts `/skill:name` only. `availableIn` is null where no list was logged."""

    name: str
    available_in: Count | None
    invocations: Count | None


class OfferedTool(Model):
    name: str
    available_in: Count


class OfferedCommand(Model):
    name: str
    source: str
    available_in: Count


class Environment(Model):
    """Availability, never activity. Only `inventoried` of the sessions logged their tools.

    `commandsInventoried` of them logged their commands. If none did, `commands` is null.
    """

    inventoried: Count
    tools: tuple[OfferedTool, ...]
    commands_inventoried: Annotated[Count, Since(2)] = 0
    commands: Annotated[tuple[OfferedCommand, ...] | None, Since(2)] = None


class Counter(Model):
    name: str
    value: Count | None


class IntegrationRow(Model):
    """`presence` comes from the tool inventory and `evidence` from activity: separate claims."""

    key: str
    title: str
    presence: Literal["present", "absent", "unknown"]
    evidence: Literal["supported", "unsupported", "unavailable", "failed"]
    counters: tuple[Counter, ...] | None
