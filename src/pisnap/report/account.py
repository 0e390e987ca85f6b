"""A client's work in a report, named and sorted into what is charged and what is not."""

import re
from collections import Counter
from dataclasses import replace
from datetime import date
from functools import cache, cached_property

from pisnap.billing.billable import Billable, Stint, Treatment, Used
from pisnap.billing.stints import attended, stints_of
from pisnap.billing.usage import fee_shares, treatment, waiver_of, waiver_of_spend
from pisnap.config.clients import Client, NoCharge
from pisnap.facts.instants import MINUTE_MS
from pisnap.facts.text import clean_name
from pisnap.ledger.model import Attribution
from pisnap.ledger.periods import DAY, Period
from pisnap.ledger.spend import Spend
from pisnap.ledger.tasks import Task
from pisnap.report.basis import Basis
from pisnap.report.dto.sessions import SHORT_ID_LENGTH
from pisnap.report.figures import grouped
from pisnap.report.sections.sessions import name_for_client


class Account:
    def __init__(self, basis: Basis, client: Client, parts: list[Task] | None = None) -> None:
        """`billable` needs a basis that was resolved with `is_billed`. `parts` replace its own."""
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
        return Billable(
            basis.period.first,
            basis.period.last,
            self.stints,
            [Used(*key, nanos) for key, nanos in used.items()],
            [share._replace(name=basis.names.of("plan", share.name)) for share in shares],
        )

    @cached_property
    def stints(self) -> list[Stint]:
        return self._time([part for part in self._parts if not self.waiver(part)])

    def free_time(self) -> dict[NoCharge, int]:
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

    def waiver(self, work: Task | Spend) -> NoCharge | None:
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
        earlier = replace(filter, period=Period(filter.period.zone, first - DAY, first - DAY))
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
        tickets = (found[0] for text in texts for found in re.finditer(self.client.tickets, text))
        return names.optional("ticket", clean_name(next(filter(None, tickets), ""))) or ""
