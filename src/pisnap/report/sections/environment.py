"""What the agent had to work with: tools, skills, commands and extensions."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from pisnap.facts.integration import Integration
from pisnap.facts.log import SKILL
from pisnap.ledger.activity import Activity
from pisnap.report.basis import Basis
from pisnap.report.dto import activity as dto


def skills(basis: Basis, activity: Activity) -> tuple[dto.Skill, ...]:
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


def environment(basis: Basis, activity: Activity) -> dto.Environment:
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


def _commands(basis: Basis, activity: Activity) -> tuple[dto.OfferedCommand, ...]:
    rows = [
        dto.OfferedCommand(name=basis.names.of("command", name), source=source, available_in=count)
        for (name, source), count in activity.offered_commands.items()
    ]
    return tuple(sorted(rows, key=lambda row: (-row.available_in, row.name, row.source)))


def integrations(basis: Basis, activity: Activity) -> tuple[dto.IntegrationRow, ...]:
    calls = {name: use.calls + use.nested_calls for name, use in activity.tools.items()}
    rows = []
    for integration in basis.ledger.history.integrations:
        observed = activity.marks[integration.key].copy()
        for counts in _observations(basis, integration):
            observed.update(counts)
        assessment = integration.assessment(calls, observed)
        counters = assessment.counters.items() if assessment else ()
        rows.append(
            dto.IntegrationRow(
                key=integration.key,
                title=integration.title,
                presence=_presence(integration, activity),
                evidence=assessment.evidence if assessment else "failed",
                counters=tuple(dto.Counter(name=name, value=n) for name, n in counters) or None,
            )
        )
    return tuple(rows)


def _observations(basis: Basis, integration: Integration) -> Iterator[Counter[str]]:
    # An extension's own log names no session, so its counts cannot be narrowed to some.
    filter = basis.selection.filter
    if not (filter.projects or filter.client or filter.models or filter.is_narrow):
        for at, topic, counts in basis.ledger.history.observations:
            if topic == integration.key and basis.period.holds(at):
                yield Counter(counts)


def _presence(
    integration: Integration, activity: Activity
) -> Literal["present", "absent", "unknown"]:
    # An inventory says nothing about an extension that adds no tools.
    if not (integration.tools and activity.inventoried):
        return "unknown"
    return "present" if integration.own_tools(activity.offered_tools) else "absent"
