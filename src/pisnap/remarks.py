"""What the issuer should know before sending a statement, and the client should not."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches

from pisnap.billing.usage import is_covered
from pisnap.errors import UsageError
from pisnap.ledger.book import Ledger
from pisnap.query import Query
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
    yield from _misspelt_providers(basis)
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
            if not (terms.bill_estimates or is_covered(spend, terms, config)):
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
    people = [person.name for person in report.work.people]
    if len(people) > 1 and NOBODY in people:
        yield "logs outside [people] count as another person's time"


def _misspelt_providers(basis: Basis) -> Iterator[str]:
    config, used = basis.config, {spend.provider.lower() for spend in basis.selection.spend}
    for provider in sorted(config.providers.keys() - used):
        if close := get_close_matches(provider, used - config.providers.keys(), n=1, cutoff=0.8):
            yield f"[providers] names {provider}, which was not used; did you mean {close[0]}?"


def _unassigned(row: ClientRow) -> str:
    amounts = f"{formats.hours(row.work_ms or 0)} and {row.usage.tokens.total:,} tokens"
    if row.usage.cost.effective:
        amounts += f" ({formats.money(row.usage.cost.effective)})"
    more = ", ..." if row.projects[_MOST_PROJECTS_NAMED:] else ""
    projects = ", ".join(row.projects[:_MOST_PROJECTS_NAMED]) + more
    return f"unassigned to any client: {amounts}, in {projects}"
