"""What the agent had to work with: tools, skills and extensions."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from pisnap import integrations
from pisnap.integrations.base import Integration
from pisnap.records.digest import SKILL
from pisnap.report.basis import Basis
from pisnap.report.dto import activity as dto


@dataclass
class Inventory:
    """In how many sessions each tool and skill was on offer, and the sums of calls and marks."""

    sessions: int = 0
    tools: Counter[str] = field(default_factory=Counter)
    skills: Counter[str] = field(default_factory=Counter)
    calls: dict[str, int] = field(default_factory=dict)
    marks: dict[tuple[str, str], int] = field(default_factory=dict)

    def marked(self, topic: str) -> dict[str, int]:
        return {name: count for (about, name), count in self.marks.items() if about == topic}


def take_inventory(basis: Basis) -> Inventory:
    inventory = Inventory(calls={name: use.calls for name, use in basis.selection.tools.items()})
    for session in basis.selection.sessions:
        offers = [
            excerpt.file.digest.offers[position]
            for excerpt in session.excerpts
            for position in {position for slot in excerpt.slots for position in slot.offers}
        ]
        inventory.sessions += bool(offers)
        inventory.tools.update({tool for offer in offers for tool in offer.tools})
        inventory.skills.update({skill for offer in offers for skill in offer.skills})
    marks = inventory.marks
    for slot in basis.selection.slots:
        for mark, count in slot.marks.items():
            marks[mark] = marks.get(mark, 0) + count
    # An extension's own log names no session, so its counts cannot be narrowed to some.
    if not (basis.query.projects or basis.query.client or basis.query.models):
        for slot_index, observed in basis.history.observed.items():
            for mark, count in observed.items() if slot_index in basis.period.slots else ():
                marks[mark] = marks.get(mark, 0) + count
    return inventory


def skills(basis: Basis, inventory: Inventory) -> tuple[dto.Skill, ...]:
    invoked = inventory.marked(SKILL)
    rows = [
        dto.Skill(
            name=basis.names.of("skill", name),
            available_in=inventory.skills[name] if inventory.sessions else None,
            invocations=None if basis.query.models else invoked.get(name, 0),
        )
        for name in inventory.skills.keys() | invoked.keys()
    ]
    return tuple(sorted(rows, key=lambda row: (-(row.invocations or 0), row.name)))


def environment(basis: Basis, inventory: Inventory) -> dto.Environment:
    rows = [
        dto.OfferedTool(name=basis.names.tool(name), available_in=sessions)
        for name, sessions in inventory.tools.items()
    ]
    rows.sort(key=lambda row: (-row.available_in, row.name))
    return dto.Environment(inventoried=inventory.sessions, tools=tuple(rows))


def integration_rows(inventory: Inventory) -> tuple[dto.IntegrationRow, ...]:
    return tuple(_integration_row(integration, inventory) for integration in integrations.REGISTRY)


def _integration_row(integration: Integration, inventory: Inventory) -> dto.IntegrationRow:
    finding = integrations.assess(integration, inventory.calls, inventory.marked(integration.key))
    counters = finding.counters.items() if finding else ()
    return dto.IntegrationRow(
        key=integration.key,
        title=integration.title,
        presence=_presence(integration, inventory),
        evidence=finding.evidence if finding else "failed",
        counters=tuple(dto.Counter(name=name, value=value) for name, value in counters) or None,
    )


def _presence(
    integration: Integration, inventory: Inventory
) -> Literal["present", "absent", "unknown"]:
    # An inventory says nothing about an extension that adds no tools.
    if not (integration.tools and inventory.sessions):
        return "unknown"
    return "present" if integrations.own_tools(integration, inventory.tools) else "absent"
