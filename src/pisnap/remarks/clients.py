"""Why a client's bill may be smaller or larger than its issuer expects."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from pisnap.billing.billable import Treatment
from pisnap.billing.time import units_of
from pisnap.billing.usage import treatment
from pisnap.billing.waivers import waiver_of
from pisnap.facts.instants import MINUTE_MS, Span
from pisnap.facts.tally import Tally
from pisnap.ledger.intervals import length, overlap, subtract, union
from pisnap.ledger.model import Stretch
from pisnap.ledger.selection import Selection
from pisnap.ledger.work.inferred import turns_in
from pisnap.ledger.work.task import Task
from pisnap.render import formats
from pisnap.report.account import Account
from pisnap.report.basis import Basis
from pisnap.report.figures import dollars

# Each remark follows the key of the client that it is about.
Remarks = Iterator[tuple[str, str]]


def on_clients(basis: Basis, keys: Collection[str]) -> Remarks:
    """Remarks on these clients, from a basis that has everyone's work."""
    parts: dict[str, list[Task]] = {key: [] for key in sorted(keys)}
    for part in basis.parts:
        for key in part.attribution.clients & parts.keys():
            parts[key].append(part)
    yield from _outside_people(parts)
    yield from _silences(basis, parts)
    yield from _beyond_retainers(basis, parts)
    yield from _estimates_left_off(basis, keys)
    yield from _unpriced(basis, keys)
    yield from _inherited_but_not_billed(basis, keys)


def _outside_people(parts: dict[str, list[Task]]) -> Remarks:
    for key, own in parts.items():
        people = {part.attribution.person for part in own}
        if len(people) > 1 and "" in people:
            yield key, "logs outside [people] count as another person's time"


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
            spans += [(one.start, one.start + one.ms) for one in _account(basis, key, own).stints]
            counted, lost = union(spans), union(cut[key])
            if (ms := length(lost) - sum(length(overlap(counted, span)) for span in lost)) >= 1000:
                silence = f"{formats.hours(ms)} of silence, as in a long tool call,"
                yield key, f"{silence} is not billed; work.silence_minutes is {minutes}"


def _beyond_retainers(basis: Basis, parts: dict[str, list[Task]]) -> Remarks:
    for key, own in parts.items():
        terms = basis.config.clients[key]
        if terms.retainer and terms.rate is None:
            units = units_of(_account(basis, key, own).stints, key, terms)
            if ms := sum(one.billed_ms - one.included_ms for one in units if one.rate is None):
                beyond = f"{formats.hours(ms)} beyond the retainer"
                yield key, f"{beyond} is not billed, as no `rate` is set"


def _estimates_left_off(basis: Basis, keys: Collection[str]) -> Remarks:
    left_off = {key for key in keys if not basis.config.clients[key].bill_estimates}
    for key, cost in _sums(basis, left_off, {"estimate"}, lambda tally: tally.from_table):
        estimate = f"an estimated {formats.money(dollars(cost))} at list prices"
        yield key, f"{estimate} is left off; `bill_estimates = true` bills it"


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
        stretch, origin = spend.stretch, spend.stretch.file.origin
        if spend.tally.tokens and stretch.is_inherited and not stretch.attribution.clients:
            for key in basis.ledger.attributor.session_of(stretch.file).clients:
                tokens[key] += spend.tally.tokens
                # What the origin itself inherited is from a session that nothing names.
                origins[key].add(origin.id if origin and stretch.first >= origin.started else "")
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
