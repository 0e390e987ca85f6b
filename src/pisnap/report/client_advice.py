"""Remarks for the issuer on what each client's terms leave unbilled, or bill unexpectedly."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from datetime import date

from pisnap import formats
from pisnap.billing.billable import Treatment
from pisnap.billing.payers import uncovered
from pisnap.billing.time import units_of
from pisnap.billing.usage import treatment, waiver_of, waives
from pisnap.config.clients import NoChargeRule
from pisnap.facts.instants import MINUTE_MS, Span
from pisnap.facts.intervals import length, overlap, subtract, union
from pisnap.facts.tally import Tally
from pisnap.ledger.inferred import turns_in
from pisnap.ledger.model import Attribution, Stretch
from pisnap.ledger.selection import Selection
from pisnap.ledger.tasks import Task, add_up
from pisnap.report.basis import Basis
from pisnap.report.client_work import ClientWork
from pisnap.report.figures import dollars

# Each remark follows the key of the client that it is about.
Remarks = Iterator[tuple[str, str]]


def remarks_on_clients(basis: Basis, keys: Collection[str]) -> Remarks:
    """Remarks on these clients, from a basis that has everyone's work."""
    parts: dict[str, list[Task]] = {key: [] for key in sorted(keys)}
    for part in basis.parts:
        for key in part.attribution.clients & parts.keys():
            parts[key].append(part)
    yield from _outside_people(parts)
    yield from _on_unknown_branches(basis, parts)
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


def _on_unknown_branches(basis: Basis, parts: Mapping[str, list[Task]]) -> Remarks:
    """For each client and rule, a remark on the work that is free only as it has no branch."""

    def doubt(key: str, whose: Attribution, git_branch: str, day: date) -> NoChargeRule | None:
        rule = waiver_of(basis.config.clients[key], whose, git_branch, day)
        return None if rule is None or waives(rule, whose, git_branch, day) else rule

    sessions: defaultdict[tuple[str, NoChargeRule], set[str]] = defaultdict(set)
    time: defaultdict[tuple[str, NoChargeRule], list[Task]] = defaultdict(list)
    tokens = Counter[tuple[str, NoChargeRule]]()
    for key, own in parts.items():
        for part in own:
            if rule := doubt(key, part.attribution, part.git_branch, basis.period.day(part.start)):
                sessions[key, rule].add(part.attribution.session.id)
                time[key, rule].append(part)
    for spend in basis.selection.spend:
        whose = spend.stretch.attribution
        for key in sorted(whose.clients & parts.keys()):
            if rule := doubt(key, whose, spend.stretch.git_branch.name, spend.day):
                sessions[key, rule].add(whose.session.id)
                tokens[key, rule] += spend.tally.tokens
    for (key, rule), ids in sessions.items():
        work = f"{formats.hours(add_up(time[key, rule]).work_ms)} and {tokens[key, rule]:,} tokens"
        listed = (*rule.not_on_branch, *sorted(ids))
        named = ", ".join(f'"{basis.names.session_id(id)}"' for id in listed)
        remark = (
            f"{work} have no known branch and are not billed, as the `no_charge` rule "
            f'"{basis.names.of("reason", rule.reason)}" may cover them; to bill these sessions, '
            f"give that rule `not_on_branch = [{named}]`"
        )
        yield key, remark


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
                (stint.start, stint.start + stint.ms)
                for stint in _client_work(basis, key, own).claimed
            ]
            counted, lost = union(spans), union(cut[key])
            if (ms := length(lost) - sum(length(overlap(counted, span)) for span in lost)) >= 1000:
                silence = f"{formats.hours(ms)} of silence, as in a long tool call,"
                yield key, f"{silence} is not billed; work.silence_minutes is {minutes}"


def _beyond_retainers(basis: Basis, parts: dict[str, list[Task]]) -> Remarks:
    for key, own in parts.items():
        terms = basis.config.clients[key]
        if terms.retainer and terms.rate is None:
            units = units_of(_client_work(basis, key, own).stints, key, terms)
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
            remark = (
                f"a plan in {channel.title} is not charged; to share its fee, "
                f"add [subscriptions.NAME] with its `fee`, {terms}"
            )
            yield key, remark


def _estimates_left_off(basis: Basis, keys: Collection[str]) -> Remarks:
    unset = {key for key in keys if basis.config.clients[key].bill_estimates is None}
    for key, cost in _sums(basis, unset, {"unpriced"}, lambda tally: tally.from_table):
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


def _client_work(basis: Basis, key: str, parts: list[Task]) -> ClientWork:
    """One client's time, from a basis that has everyone's."""
    own = replace(basis, selection=Selection(replace(basis.selection.filter, client=key)))
    return ClientWork(own, basis.config.clients[key], parts)
