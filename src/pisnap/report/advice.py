"""What the issuer should know before sending a statement, and the client should not."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date

from pisnap import formats
from pisnap.billing.billable import Treatment
from pisnap.billing.payers import is_only_a_plan, payment_of, uncovered
from pisnap.billing.time import units_of
from pisnap.billing.usage import treatment, waiver_of
from pisnap.config import Config
from pisnap.days import month_of
from pisnap.errors import UsageError
from pisnap.facts.history import Producer
from pisnap.facts.instants import MINUTE_MS, Span
from pisnap.facts.intervals import length, overlap, subtract, union
from pisnap.facts.paths import is_below
from pisnap.facts.tally import Tally
from pisnap.ledger.core import Ledger
from pisnap.ledger.inferred import turns_in
from pisnap.ledger.inventory import Inventory, LogSeen
from pisnap.ledger.model import Stretch
from pisnap.ledger.periods import Period
from pisnap.ledger.selection import Selection
from pisnap.ledger.tasks import Task
from pisnap.query import Query
from pisnap.report.account import Account, on_unknown_branches
from pisnap.report.basis import Basis
from pisnap.report.dto.report import Report
from pisnap.report.dto.work import ClientRow
from pisnap.report.figures import dollars, grouped
from pisnap.report.resolve import resolve
from pisnap.report.sections.breakdowns import clients
from pisnap.report.unmatched import unmatched_filters, unmatched_settings
from pisnap.zones import zone

_MOST_PROJECTS_NAMED = 8


def advise(ledger: Ledger, query: Query, statements: Sequence[Report]) -> Iterator[str]:
    """Remarks on the statements that `query` asks for: one client's, or else all."""
    asked = statements[0].options
    if not (asked.first or asked.last):
        yield "no range was given, so this bills all of the history; use --month"
    if not ledger.config.issuer.name:
        yield "no issuer is named; set `name` under [issuer] in pisnap.toml"
    yield from unmatched_filters(ledger, query)
    yield from unmatched_settings(ledger, query.client)
    for report in statements:
        yield from (f"{report.options.client}: {remark}" for remark in _about_one(report))

    overall = replace(query, target="global", client=None, reference=None)
    if query.client:  # its preset ends on the client's own latest day
        overall = replace(overall, first=asked.first, last=asked.last, preset=None)
    basis = resolve(ledger, overall)
    for key, remark in _on_clients(basis, [query.client] if query.client else basis.config.clients):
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


# Each remark follows the key of the client that it is about.
Remarks = Iterator[tuple[str, str]]


def _on_clients(basis: Basis, keys: Collection[str]) -> Remarks:
    """Remarks on these clients, from a basis that has everyone's work."""
    parts: dict[str, list[Task]] = {key: [] for key in sorted(keys)}
    for part in basis.parts:
        for key in part.attribution.clients & parts.keys():
            parts[key].append(part)
    yield from _outside_people(parts)
    yield from on_unknown_branches(basis, parts)
    yield from _held_by_several(basis, parts)
    yield from _without_rates(basis, parts)
    yield from _outside_contracts(basis, parts)
    yield from _silences(basis, parts)
    yield from _beyond_retainers(basis, parts)
    yield from _plans_without_fee(basis, keys)
    yield from _estimates_left_off(basis, keys)
    yield from _unpriced(basis, keys)
    yield from _inherited_but_not_billed(basis, keys)


def _outside_people(parts: dict[str, list[Task]]) -> Remarks:
    for key, own in parts.items():
        people = {part.attribution.person for part in own}
        if len(people) > 1 and "" in people:
            yield key, "logs outside [people] count as another person's time"


def _without_rates(basis: Basis, parts: dict[str, list[Task]]) -> Remarks:
    for key, own in parts.items():
        if own and basis.config.clients[key].lacks_rate:
            yield key, "no `rate` is set, so no time is billed; if that is meant, delete `time`"


def _outside_contracts(basis: Basis, parts: dict[str, list[Task]]) -> Remarks:
    for key, own in parts.items():
        days = {basis.period.day(part.start) for part in own}
        if outside := sorted(day for day in days if not basis.config.clients[key].holds_on(day)):
            when = str(outside[0]) + (f" to {outside[-1]}" if outside[1:] else "")
            fate = "is billed all the same; a `no_charge` rule can waive it"
            yield key, f"the work of {when} is outside the contract's `from` and `to`, and {fate}"


def _held_by_several(basis: Basis, parts: dict[str, list[Task]]) -> Remarks:
    for key, own in parts.items():
        for session in dict.fromkeys(part.attribution.session for part in own):
            if holders := basis.ledger.people.holders(session):
                shown = (basis.names.optional("person", name) for name in holders)
                names = [name or "no named person" for name in shown]
                held = f"{basis.names.session_id(session.id)} is in the logs of"
                fate = f"what they share is the work of {names[0]}"
                yield key, f"session {held} {' and '.join(names)}; {fate}"


def _silences(basis: Basis, parts: dict[str, list[Task]]) -> Remarks:
    """What the silence limit takes off the time that would be charged."""
    minutes, cut = basis.config.work.silence_minutes, defaultdict[str, list[Span]](list)
    for stretch in basis.selection.stretches:
        whose = stretch.attribution
        for start, end in _silences_in(stretch, minutes * MINUTE_MS):
            day = basis.period.day(end)
            for key in whose.clients:
                if not waiver_of(basis.config.clients[key], whose, stretch.git_branch.name, day):
                    cut[key].append((max(start, basis.period.start), end))
    for key, own in parts.items():
        if key in cut and basis.config.clients[key].bills_time:
            spans = [span for part in own for span in part.spans]
            spans += [
                (stint.start, stint.start + stint.ms) for stint in _account(basis, key, own).claimed
            ]
            counted, lost = union(spans), union(cut[key])
            if (ms := length(lost) - sum(length(overlap(counted, span)) for span in lost)) >= 1000:
                silence = f"{formats.hours(ms)} of silence, as in a long tool call,"
                yield key, f"{silence} is not billed; work.silence_minutes is {minutes}"


def _beyond_retainers(basis: Basis, parts: dict[str, list[Task]]) -> Remarks:
    for key, own in parts.items():
        terms = basis.config.clients[key]
        if terms.retainer and terms.rate is None:
            units = units_of(_account(basis, key, own).stints, key, terms)
            if ms := sum(unit.billed_ms - unit.included_ms for unit in units if unit.rate is None):
                beyond = f"{formats.hours(ms)} beyond the retainer"
                yield key, f"{beyond} is not billed, as no `rate` is set"


def _plans_without_fee(basis: Basis, keys: Collection[str]) -> Remarks:
    config = basis.config
    for key in sorted(keys):
        own = (spend for spend in basis.selection.spend if key in spend.stretch.attribution.clients)
        free = (
            spend
            for spend in own
            if treatment(spend, config.clients[key], config) == "subscription"
        )
        for channel in uncovered(free, config, "plan"):
            terms = f'providers = ["{channel.provider}"] and sources = ["{channel.source}"]'
            yield (
                key,
                (
                    f"a plan in {channel.title} is not charged; to share its fee, "
                    f"add [subscriptions.NAME] with its `fee`, {terms}"
                ),
            )


def _estimates_left_off(basis: Basis, keys: Collection[str]) -> Remarks:
    unset = {key for key in keys if basis.config.clients[key].bill_estimates is None}
    for key, cost in _sums(basis, unset, {"unpriced"}, lambda tally: tally.from_table):
        estimate = f"an estimated {formats.money(dollars(cost))} at list prices"
        yield (
            key,
            f"{estimate} is left off; `bill_estimates = true` bills it",
        )


def _unpriced(basis: Basis, keys: Collection[str]) -> Remarks:
    sums = _sums(basis, set(keys), {"usage", "unpriced"}, lambda tally: tally.tokens_without_cost)
    for key, tokens in sums:
        yield key, f"{tokens:,} unpriced tokens are not billed; [[prices]] can price them"


def _sums(
    basis: Basis,
    keys: set[str],
    treatments: set[Treatment],
    figure: Callable[[Tally], int],
) -> list[tuple[str, int]]:
    """Each client's sum of one figure, over its spend that has one of these treatments."""
    config, sums = basis.config, Counter[str]()
    for spend in basis.selection.spend:
        if amount := figure(spend.tally):
            for key in spend.stretch.attribution.clients:
                if key in keys and treatment(spend, config.clients[key], config) in treatments:
                    sums[key] += amount
    return sorted(sums.items())


def _inherited_but_not_billed(basis: Basis, keys: Collection[str]) -> Remarks:
    tokens, origins = Counter[str](), defaultdict[str, set[str]](set)
    for spend in basis.selection.spend:
        stretch = spend.stretch
        if spend.tally.tokens and stretch.is_inherited and not stretch.attribution.clients:
            for key in basis.ledger.session_holding(stretch).clients:
                tokens[key] += spend.tally.tokens
                origins[key].add(stretch.origin_id)
    fate = "are not billed, as they come from a missing session that may be another's"
    for key in sorted(tokens.keys() & keys):
        ids = ", ".join(f'"{basis.names.session_id(id)}"' for id in sorted(origins[key]) if id)
        remedy = f"add {ids} to its `sessions`" if ids else "add an adjustment"
        yield key, f"{tokens[key]:,} tokens {fate}; if the work is this client's, {remedy}"


def _silences_in(stretch: Stretch, limit_ms: int) -> Iterator[Span]:
    for turn in (turn for turn in turns_in(stretch) if turn.gaps):
        waits = [(start, end) for start, end, is_wait in turn.gaps or () if is_wait]
        for start, end, _ in turn.gaps or ():
            yield from subtract((max(start, turn.start), min(end - limit_ms, turn.end)), waits)


def _account(basis: Basis, key: str, parts: list[Task]) -> Account:
    """One client's time, from a basis that has everyone's."""
    own = replace(basis, selection=Selection(replace(basis.selection.filter, client=key)))
    return Account(own, basis.config.clients[key], parts)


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
