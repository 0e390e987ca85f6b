"""What the issuer should know before sending a statement, and the client should not."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pisnap.billing.billable import month_of
from pisnap.billing.subscriptions import by_plan
from pisnap.billing.time import units_of
from pisnap.billing.usage import treatment
from pisnap.billing.waivers import waiver_of
from pisnap.errors import UsageError
from pisnap.facts.instants import MINUTE_MS, Span
from pisnap.ledger.core import Ledger
from pisnap.ledger.intervals import length, overlap, subtract, union
from pisnap.ledger.model import Stretch
from pisnap.ledger.selection import Selection
from pisnap.ledger.work.inferred import turns_in
from pisnap.ledger.work.task import Task
from pisnap.query import Query
from pisnap.remarks.unmatched import unmatched_filters, unmatched_settings
from pisnap.render import formats
from pisnap.report.account import Account
from pisnap.report.basis import Basis
from pisnap.report.dto.report import Report
from pisnap.report.dto.work import ClientRow
from pisnap.report.figures import dollars
from pisnap.report.resolve import resolve
from pisnap.report.sections.clients import clients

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
    try:
        shares = clients(basis)
    except UsageError as conflict:  # between other clients, so these statements stand
        yield str(conflict)
        return
    yield from _outside_people(basis, query.client)
    yield from _foreign_labels(basis, query.client)
    yield from _silences(basis, query.client)
    yield from _beyond_retainers(basis, query.client)
    yield from _estimates_left_off(basis, query.client)
    yield from _unpriced_on_plans(basis)
    yield from _inherited_but_not_billed(basis, query.client)
    if shares:
        yield from (_unassigned(row) for row in shares.rows if row.key is None)
        if shares.overlap_ms:
            yield f"overlap between clients, counted for each: {formats.hours(shares.overlap_ms)}"


def _estimates_left_off(basis: Basis, client: str | None) -> Iterator[str]:
    config, costs = basis.config, Counter[str]()
    for spend in (one for one in basis.selection.spend if one.tally.from_table):
        for key in spend.stretch.attribution.clients:
            terms = config.clients[key]
            if not terms.bill_estimates and treatment(spend, terms, config) == "estimate":
                costs[key] += spend.tally.from_table
    for key, cost in sorted(costs.items()):
        if client in (None, key):
            yield (
                f"{basis.names.of('client', key)}: an estimated {formats.money(dollars(cost))} "
                "at list prices is left off; `bill_estimates = true` bills it"
            )


def _inherited_but_not_billed(basis: Basis, client: str | None) -> Iterator[str]:
    tokens: Counter[str] = Counter()
    for spend in basis.selection.spend:
        heir = basis.ledger.attributor.session_of(spend.stretch.file)
        for key in heir.clients - spend.stretch.attribution.clients:
            tokens[key] += spend.tally.tokens
    fate = "are not billed, as they come from a missing session that may be another's"
    for key, count in sorted(tokens.items()):
        if count and client in (None, key):
            yield f"{basis.names.of('client', key)}: {count:,} tokens {fate}"


def _unpriced_on_plans(basis: Basis) -> Iterator[str]:
    """A fee is shared by cost as soon as anything in its month has one."""
    for (month, key), tally in sorted(by_plan(basis.config, basis.selection.spend).items()):
        if tally.effective and tally.tokens_without_cost:
            yield (
                f"subscriptions.{key}: {tally.tokens_without_cost:,} unpriced tokens take no "
                f"share of the fee for {month_of(month)}; [[prices]] can price them"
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
        yield f"no work in this range{fate}; check the dates and `projects`"
    if count := statement.unpriced_tokens:
        yield f"{count:,} unpriced tokens are not billed; [[prices]] can price them"
    asked = report.options
    fixed = sorted({line.kind for line in statement.lines if line.measure == "once"})
    if fixed and (asked.projects or asked.branches or asked.people or asked.sessions):
        yield f"a filter leaves out some work, but each {' and '.join(fixed)} is billed in full"


def _outside_people(basis: Basis, client: str | None) -> Iterator[str]:
    for key, parts in sorted(_parts_by_client(basis).items()):
        people = {part.attribution.person for part in parts}
        if client in (None, key) and len(people) > 1 and "" in people:
            name = basis.names.of("client", key)
            yield f"{name}: logs outside [people] count as another person's time"


def _foreign_labels(basis: Basis, client: str | None) -> Iterator[str]:
    rules, found = basis.ledger.attributor.rules, set()
    for part in basis.parts:
        labels = part.family.head.labels if part.family else ()
        if labels and not rules.of_labels(labels):
            found.add((labels[0], min(part.attribution.clients, default="")))
    for label, key in sorted(found):
        if not key or client in (None, key):
            fate = (
                f"is billed to {basis.names.of('client', key)} by its folder"
                if key
                else "is unassigned"
            )
            shown = basis.names.of("label", label)
            yield f'the work-log label "{shown}" names no client; its work {fate}'


def _beyond_retainers(basis: Basis, client: str | None) -> Iterator[str]:
    parts = _parts_by_client(basis)
    for key, terms in basis.config.clients.items():
        if client in (None, key) and terms.retainer and terms.rate is None:
            units = units_of(_account(basis, key, parts[key]).stints, key, terms)
            if ms := sum(one.billed_ms - one.included_ms for one in units if one.rate is None):
                yield (
                    f"{basis.names.of('client', key)}: {formats.hours(ms)} beyond the retainer "
                    "is not billed, as no `rate` is set"
                )


def _silences(basis: Basis, client: str | None) -> Iterator[str]:
    """What the silence limit takes off the time that would be charged."""
    minutes, cut = basis.config.work.silence_minutes, defaultdict[str, list[Span]](list)
    for stretch in basis.selection.stretches:
        whose = stretch.attribution
        for start, end in _silences_in(stretch, minutes * MINUTE_MS):
            day = basis.period.day(end)
            for key in whose.clients:
                if not waiver_of(basis.config.clients[key], whose, stretch.git_branch.name, day):
                    cut[key].append((max(start, basis.period.start), end))
    parts = _parts_by_client(basis)
    for key in sorted(cut):
        if client in (None, key) and basis.config.clients[key].bills_time:
            stints = _account(basis, key, parts[key]).stints
            spans = [span for part in parts[key] for span in part.spans]
            counted = union([*spans, *((one.start, one.start + one.ms) for one in stints)])
            lost = union(cut[key])
            if (ms := length(lost) - sum(length(overlap(counted, span)) for span in lost)) >= 1000:
                yield (
                    f"{basis.names.of('client', key)}: {formats.hours(ms)} of silence, as in "
                    f"a long tool call, is not billed; work.silence_minutes is {minutes}"
                )


def _silences_in(stretch: Stretch, limit_ms: int) -> Iterator[Span]:
    for turn in (turn for turn in turns_in(stretch) if turn.gaps):
        waits = [(start, end) for start, end, is_wait in turn.gaps or () if is_wait]
        for start, end, _ in turn.gaps or ():
            yield from subtract((max(start, turn.start), min(end - limit_ms, turn.end)), waits)


def _parts_by_client(basis: Basis) -> defaultdict[str, list[Task]]:
    parts: defaultdict[str, list[Task]] = defaultdict(list)
    for part in basis.parts:
        for key in part.attribution.clients:
            parts[key].append(part)
    return parts


def _account(basis: Basis, key: str, parts: list[Task]) -> Account:
    """One client's time, from a basis that has everyone's."""
    own = replace(basis, selection=Selection(replace(basis.selection.filter, client=key)))
    return Account(own, basis.config.clients[key], parts)


def _unassigned(row: ClientRow) -> str:
    amounts = f"{formats.hours(row.work_ms or 0)} and {row.usage.tokens.total:,} tokens"
    if row.usage.cost.effective:
        amounts += f" ({formats.money(row.usage.cost.effective)})"
    more = ", ..." if row.projects[_MOST_PROJECTS_NAMED:] else ""
    projects = ", ".join(row.projects[:_MOST_PROJECTS_NAMED]) + more
    return f"unassigned to any client: {amounts}, in {projects}"
