"""A row for each integration: whether it was there, and what was counted of it."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from pisnap.facts.integration import Integration
from pisnap.ledger.step_counts import StepCounts
from pisnap.report.basis import Basis
from pisnap.report.dto import activity as dto


def integrations(basis: Basis, activity: StepCounts) -> tuple[dto.IntegrationRow, ...]:
    calls = {name: use.calls + use.nested_calls for name, use in activity.tools.items()}
    rows = []
    for integration in basis.ledger.extension_facts.integrations:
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
        for at, topic, counts in basis.ledger.extension_facts.observations:
            if topic == integration.key and basis.period.holds(at):
                yield Counter(counts)


def _presence(
    integration: Integration, activity: StepCounts
) -> Literal["present", "absent", "unknown"]:
    # An inventory says nothing about an extension that adds no tools.
    if not (integration.tools and activity.inventoried):
        return "unknown"
    return "present" if integration.own_tools(activity.offered_tools) else "absent"
