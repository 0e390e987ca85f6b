"""What the issuer should know before sending a statement, and the client should not."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date

from pisnap import formats
from pisnap.billing.payers import is_only_a_plan, payment_of
from pisnap.config import Config
from pisnap.days import month_of
from pisnap.errors import UsageError
from pisnap.facts.history import Producer
from pisnap.facts.paths import is_below
from pisnap.ledger.core import Ledger
from pisnap.ledger.inventory import Inventory, LogSeen
from pisnap.ledger.periods import Period
from pisnap.query import Query
from pisnap.report.basis import Basis
from pisnap.report.client_advice import remarks_on_clients
from pisnap.report.dto.report import Report
from pisnap.report.dto.work import ClientRow
from pisnap.report.figures import grouped
from pisnap.report.resolve import resolve
from pisnap.report.sections.clients import clients
from pisnap.report.unmatched import unmatched_filters, unmatched_settings
from pisnap.zones import zone

_MOST_PROJECTS_NAMED = 8


def advise_on_options(ledger: Ledger, query: Query) -> Iterator[str]:
    """Remarks on the range and the filters, which the browser view makes in its own words."""
    if not (query.first or query.last or query.preset):
        yield "no range was given, so this bills all of the history; use --month"
    yield from unmatched_filters(ledger, query)


def advise(ledger: Ledger, query: Query, statements: Sequence[Report]) -> Iterator[str]:
    """Remarks on the statements that `query` asks for: one client's, or else all."""
    asked = statements[0].options
    if not ledger.config.issuer.name:
        yield "no issuer is named; set `name` under [issuer] in pisnap.toml"
    yield from unmatched_settings(ledger, query.client)
    for report in statements:
        yield from (f"{report.options.client}: {remark}" for remark in _about_one(report))

    overall = replace(query, target="global", client=None, reference=None)
    if query.client:  # its preset ends on the client's own latest day
        overall = replace(overall, first=asked.first, last=asked.last, preset=None)
    basis = resolve(ledger, overall)
    for key, remark in remarks_on_clients(
        basis, [query.client] if query.client else basis.config.clients
    ):
        yield f"{basis.names.of('client', key)}: {remark}"
    yield from _foreign_labels(basis, query.client)
    yield from _plans_across_agents(basis)
    try:
        shares = clients(basis)
    except UsageError as conflict:  # between other clients, so these statements stand
        yield str(conflict)
        return
    if shares:
        yield from (_unassigned(row) for row in shares.rows if row.key is None)
        if shares.overlap_ms:
            attending = sum(terms.time == "attended" for terms in basis.config.clients.values())
            fate = "shared where time is attended, else " if attending > 1 else ""
            both = formats.hours(shares.overlap_ms)
            yield f"overlap between clients, {fate}counted for each: {both}"


def _plans_across_agents(basis: Basis) -> Iterator[str]:
    """A fee without `sources` that covers several agents, of which one may have used a key."""
    config, agents = basis.config, defaultdict[str, set[Producer]](set)
    for spend in basis.selection.spend:
        _, key, has_fee = payment_of(spend, config)
        if (
            key
            and has_fee
            and not (config.subscriptions[key].sources or is_only_a_plan(spend.provider))
        ):
            agents[key].add(spend.stretch.source)
    for key, covered in sorted(agents.items()):
        if len(covered) > 1:
            titles = " and ".join(sorted(agent.title for agent in covered))
            yield (
                f"subscriptions.{key} covers {titles}; if one of them was paid by the token, "
                "list the others in its `sources`"
            )


def _about_one(report: Report) -> Iterator[str]:
    if (statement := report.statement) is None:
        return
    retained = {line.month for line in statement.lines if line.kind == "retainer"}
    idle = retained - {month_of(day.date) for day in statement.days}
    if idle:
        which = f"{len(idle)} months" if len(idle) > 1 else idle.pop()
        yield f"the retainer is billed for {which} without any work"
    elif not statement.days:
        fate = "" if statement.total else ", so the statement is empty"
        yield f"no work in this range{fate}; check the dates, and `projects` or `people`"
    asked = report.options
    fixed = sorted(
        {line.kind for line in statement.lines if line.measure == "once"} - {"subscription"}
    )
    if fixed and (asked.projects or asked.branches or asked.people or asked.sessions):
        yield f"a filter leaves out some work, but each {' and '.join(fixed)} is billed in full"


def _foreign_labels(basis: Basis, client: str | None) -> Iterator[str]:
    rules, found = basis.ledger.client_rules, set()
    for part in basis.parts:
        labels = part.measurement.labels if part.measurement else ()
        if labels and not rules.of_labels(labels):
            found.add((labels[0], min(part.attribution.clients, default="")))
    for label, key in sorted(found):
        if not key or client in (None, key):
            rule = "folder or person" if key and basis.config.clients[key].people else "folder"
            fate = (
                f"is billed to {basis.names.of('client', key)} by its {rule}"
                if key
                else "is unassigned"
            )
            shown = basis.names.of("label", label)
            yield f'the work-log label "{shown}" names no client; its work {fate}'


def _unassigned(row: ClientRow) -> str:
    amounts = f"{formats.hours(row.work_ms or 0)} and {row.usage.tokens.total:,} tokens"
    if row.usage.cost.effective:
        amounts += f" ({formats.money(row.usage.cost.effective)})"
    more = ", ..." if row.projects[_MOST_PROJECTS_NAMED:] else ""
    projects = ", ".join(row.projects[:_MOST_PROJECTS_NAMED]) + more
    return f"unassigned to any client: {amounts}, in {projects}"


def last_seen(inventory: Inventory, config: Config, until: date | None = None) -> Iterator[str]:
    """A line for each person, folder and machine, saying when its logs were last seen.

    A machine that has not archived since the day `until` ended gets a warning.
    """
    days = Period(zone(config.timezone))
    by_person = grouped(inventory.logs(), lambda log: log.person)

    def activity(logs: Iterable[LogSeen]) -> str:
        at = max((log.latest for log in logs), default=0)
        return f"last activity on {days.day(at)}" if at else "no logs"

    people = {*config.people, *by_person}
    for person in sorted(people.union(seen.person for seen in inventory.sightings)):
        name = person or ("Logs of no named person" if len(people) > 1 else "All logs")
        logs, folders = by_person.get(person, []), config.people.get(person, ())
        yield f"{name}: {activity(logs)}"
        for folder in folders if len(folders) > 1 else ():
            own = (log for log in logs if is_below(log.path, folder))
            yield f"{name}, in {os.path.basename(folder)}: {activity(own)}"
        for _, machine, day in sorted(
            seen for seen in inventory.sightings if seen.person == person
        ):
            is_stale = until is not None and day <= until.isoformat()
            late = ", so any later work there is not billed" if is_stale else ""
            whose = f"{person}, on" if person else "The logs on"
            yield f"{whose} {machine or 'an unnamed machine'}: last archived on {day}{late}"
