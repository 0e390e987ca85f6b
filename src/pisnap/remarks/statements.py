"""What the issuer should know before sending a statement, and the client should not."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pisnap.billing.usage import treatment
from pisnap.errors import UsageError
from pisnap.facts.instants import HOUR_MS, MINUTE_MS, Span
from pisnap.ledger.book import Ledger
from pisnap.ledger.intervals import length, overlap, subtract, union
from pisnap.ledger.work.inferred import turns_in
from pisnap.query import Query
from pisnap.remarks.unmatched import unmatched_filters, unmatched_settings
from pisnap.render import formats
from pisnap.report.basis import Basis
from pisnap.report.dto.report import Report
from pisnap.report.dto.work import NOBODY, ClientRow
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
    yield from _foreign_labels(basis, query.client)
    yield from _silences(basis, query.client)
    yield from _estimates_left_off(basis, query.client)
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


def _about_one(report: Report) -> Iterator[str]:
    if report.statement is None or report.work is None:
        return
    if not report.statement.days:
        yield "no work in this range, so the statement is empty; check the dates and `projects`"
    if count := report.statement.unpriced_tokens:
        yield f"{count:,} unpriced tokens are not billed; [[prices]] can price them"
    time, lines = report.statement.time, report.statement.lines
    if time.billed_ms and not any(line.kind == "time" for line in lines):
        months = sum(line.kind == "retainer" for line in lines)
        if time.billed_ms > (time.retainer_hours or 0) * months * HOUR_MS:
            yield "some hours are not billed, as no `rate` is set for them"
    people = [person.name for person in report.work.people]
    if len(people) > 1 and NOBODY in people:
        yield "logs outside [people] count as another person's time"


def _foreign_labels(basis: Basis, client: str | None) -> Iterator[str]:
    rules, found = basis.ledger.attributor.rules, set()
    for part in (part for part in basis.parts if part.family and part.family.head.labels):
        labels = part.family.head.labels if part.family else ()
        if not rules.of_labels(labels):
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


def _silences(basis: Basis, client: str | None) -> Iterator[str]:
    minutes, cut = basis.config.work.silence_minutes, defaultdict[str, list[Span]](list)
    for stretch in basis.selection.stretches:
        for turn in (turn for turn in turns_in(stretch) if turn.gaps):
            waits = [(start, end) for start, end, is_wait in turn.gaps or () if is_wait]
            for start, end, _ in turn.gaps or ():
                silence = max(start, basis.period.start), min(end - minutes * MINUTE_MS, turn.end)
                for key in stretch.attribution.clients:
                    cut[key] += subtract(silence, waits)
    for key in sorted(cut):
        if client in (None, key) and basis.config.clients[key].bills_time:
            own = (part for part in basis.parts if key in part.attribution.clients)
            counted, lost = union(span for part in own for span in part.spans), union(cut[key])
            if (ms := length(lost) - sum(length(overlap(counted, span)) for span in lost)) >= 1000:
                yield (
                    f"{basis.names.of('client', key)}: {formats.hours(ms)} of silence, as in "
                    f"a long tool call, is not billed; work.silence_minutes is {minutes}"
                )


def _unassigned(row: ClientRow) -> str:
    amounts = f"{formats.hours(row.work_ms or 0)} and {row.usage.tokens.total:,} tokens"
    if row.usage.cost.effective:
        amounts += f" ({formats.money(row.usage.cost.effective)})"
    more = ", ..." if row.projects[_MOST_PROJECTS_NAMED:] else ""
    projects = ", ".join(row.projects[:_MOST_PROJECTS_NAMED]) + more
    return f"unassigned to any client: {amounts}, in {projects}"
