"""A client's work in a report, named and sorted into what is charged and what is not."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import cache, cached_property
from weakref import WeakKeyDictionary

from pisnap.billing.billable import Billable, Stint, Treatment, Used
from pisnap.billing.differences import difference_shares
from pisnap.billing.fees import fee_shares
from pisnap.billing.stints import Claim, attended, claims_of, shared, shared_spans, stints_of
from pisnap.billing.usage import treatment, waiver_of, waiver_of_spend
from pisnap.config.clients import Client, NoChargeRule
from pisnap.config.tickets import first_ticket
from pisnap.facts.instants import MINUTE_MS
from pisnap.facts.text import clean_name
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter
from pisnap.ledger.model import Attribution
from pisnap.ledger.periods import DAY, Period
from pisnap.ledger.spend import Spend
from pisnap.ledger.tasks import Task
from pisnap.report.basis import Basis
from pisnap.report.dto.sessions import SHORT_ID_LENGTH
from pisnap.report.figures import grouped
from pisnap.report.sections.sessions import name_for_client

# Every client's statement needs the same claims, so they are kept for as long as their ledger is.
_CLAIMS: WeakKeyDictionary[Ledger, dict[Period, dict[str, list[Claim]]]] = WeakKeyDictionary()


class ClientWork:
    """One client's time and usage, sorted into what its terms charge and what they waive."""

    def __init__(self, basis: Basis, client: Client, parts: list[Task] | None = None) -> None:
        """`parts` replace those of the basis. For `billable`, resolve it with `is_billed`."""
        self._basis, self.client = basis, client
        self._parts = basis.parts if parts is None else parts
        self._excerpts = {excerpt.session: excerpt for excerpt in basis.selection.excerpts}
        self.item = cache(self._item)

    @cached_property
    def billable(self) -> Billable:
        basis, used = self._basis, Counter[tuple[date, str, Treatment]]()
        for spend in basis.selection.spend:
            used[spend.day, self.item_of(spend), self.treatment(spend)] += spend.tally.effective
        shares = fee_shares(basis.ledger, basis.selection.filter)
        if (differences := basis.query.differences) is None:
            differences = tuple(difference_shares(basis.ledger, basis.selection.filter))
        return Billable(
            basis.period.first,
            basis.period.last,
            self.stints,
            [Used(*key, nanos) for key, nanos in used.items()],
            [share._replace(name=basis.names.of("plan", share.name)) for share in shares],
            basis.query.carried,
            [(month, nanos) for month, nanos in differences if nanos],
        )

    @cached_property
    def stints(self) -> list[Stint]:
        """The time that is charged."""
        basis = self._basis
        key = basis.selection.filter.client
        if self.client.time == "agent" or key is None:
            return self.claimed
        return shared(self.claimed, key, _claims(basis.ledger, basis.period))

    @cached_property
    def claimed(self) -> list[Stint]:
        """The time that would be charged if there were no other client."""
        return self._time([part for part in self._parts if not self.waiver(part)])

    def attended_spans(self) -> dict[str, list[tuple[int, int, int]]]:
        """By person, when time is charged as attended, and among how many clients it is shared."""
        basis, spans = self._basis, defaultdict[str, list[tuple[int, int, int]]](list)
        if self.client.time == "attended":
            key, claims = basis.selection.filter.client, _claims(basis.ledger, basis.period)
            for stint in self.claimed:
                spans[stint.person] += shared_spans(stint, key or "", claims)
        return spans

    def measured_ms(self) -> int:
        """How much of the time that is charged a timer measured."""
        basis, key = self._basis, self._basis.selection.filter.client
        parts = [part for part in self._parts if part.is_measured and not self.waiver(part)]
        stints = stints_of(parts, basis.period, self._names)
        if stints and key and self.client.time == "attended":
            stints = shared(stints, key, _claims(basis.ledger, basis.period))
        return min(sum(stint.ms for stint in own) for own in (stints, self.stints))

    def free_time(self) -> dict[NoChargeRule, int]:
        """By how much each rule shortens the time, after the rules before it."""
        times = dict.fromkeys(self.client.no_charge, 0)
        waived = grouped(self._parts, self.waiver)
        kept, before = self._parts, self._length(self._parts) if waived.keys() - {None} else 0
        for rule in filter(waived.__contains__, times):
            kept = [part for part in kept if self.waiver(part) != rule]
            after = self._length(kept)
            times[rule], before = max(before - after, 0), after
        return times

    def free_stints(self) -> list[Stint]:
        free = [part for part in self._parts if self.waiver(part)]
        return stints_of(free, self._basis.period, self._names)

    def waiver(self, work: Task | Spend) -> NoChargeRule | None:
        if isinstance(work, Spend):
            return waiver_of_spend(self.client, work)
        day = self._basis.period.day(work.start)
        return waiver_of(self.client, work.attribution, work.git_branch, day)

    def treatment(self, spend: Spend) -> Treatment:
        return treatment(spend, self.client, self._basis.config)

    def item_of(self, spend: Spend) -> str:
        return self.item(spend.stretch.attribution, spend.stretch.git_branch.name)

    def _length(self, parts: list[Task]) -> int:
        return sum(stint.ms for stint in self._time(parts))

    def _time(self, parts: list[Task]) -> list[Stint]:
        basis = self._basis
        if self.client.time == "agent":
            return stints_of(parts, basis.period, self._names)
        kept = set(map(id, parts))
        free = [part for part in self._parts if id(part) not in kept]
        free += (part for part in self._day_before if self.waiver(part))
        earlier = [part for part in self._day_before if not self.waiver(part)]
        idle_ms = basis.config.work.idle_minutes * MINUTE_MS
        return attended(parts, basis.period, self._names, idle_ms, earlier, free)

    @cached_property
    def _day_before(self) -> list[Task]:
        filter, first = self._basis.selection.filter, self._basis.period.first
        if first is None:
            return []
        earlier = replace(filter, period=filter.period.with_days(first - DAY, first - DAY))
        return self._basis.ledger.parts(earlier)

    def _names(self, part: Task) -> tuple[str, str]:
        project = self._basis.names.project(part.attribution.project)
        return project, self.item(part.attribution, part.git_branch)

    def _item(self, whose: Attribution, git_branch: str) -> str:
        names, by = self._basis.names, self.client.itemise
        if by == "project":
            return names.project(whose.project)
        if by in ("branch", "person"):
            return names.optional(by, git_branch if by == "branch" else whose.person) or ""
        excerpt = self._excerpts.get(whose.session)
        title = name_for_client(self._basis, excerpt) if excerpt else ""
        if by == "session":
            return (
                names.optional("session", title)
                or names.session_id(whose.session.id)[:SHORT_ID_LENGTH]
            )
        texts = git_branch, title, whose.hub_task
        ticket = first_ticket(self.client.tickets, texts)
        return names.optional("ticket", clean_name(ticket)) or ""


def _claims(ledger: Ledger, period: Period) -> dict[str, list[Claim]]:
    """The claims of all clients on attended time. No filter applies, or it would raise a share."""
    keys = sorted(key for key, terms in ledger.config.clients.items() if terms.time == "attended")
    known = _CLAIMS.setdefault(ledger, {})
    if len(keys) > 1 and period not in known:
        # A gap can begin the day before, where it meets claims that began the day before that.
        days = period.with_days(period.first and period.first - 2 * DAY, period.last)
        known[period] = claims_of({key: _claimed_by(key, keys, ledger, days) for key in keys})
    return known.get(period, {})


def _claimed_by(key: str, attending: Sequence[str], ledger: Ledger, days: Period) -> list[Stint]:
    client, charged, free = ledger.config.clients[key], list[Task](), list[Task]()
    for part in ledger.parts(Filter(days, client=key)):
        # Work that matches several clients will be one's in the end, so it claims once.
        if key == min(part.attribution.clients.intersection(attending)):
            is_free = waiver_of(client, part.attribution, part.git_branch, days.day(part.start))
            (free if is_free else charged).append(part)
    idle_ms = ledger.config.work.idle_minutes * MINUTE_MS
    return attended(charged, days, lambda _: ("", ""), idle_ms, (), free)
