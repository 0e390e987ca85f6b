"""Statements with no record, as release 0.2 closed them: what their folders tell instead."""

from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property

from pisnap.billing.bridge import Route
from pisnap.books.evidence import StatementEvidence
from pisnap.books.folder import read_evidence
from pisnap.books.record import Metered, as_typed
from pisnap.books.shelf import Issued
from pisnap.books.work import MonthWork
from pisnap.config import Config
from pisnap.config.clients import EVIDENCE, Client
from pisnap.facts.instants import to_instant
from pisnap.ledger.keys import is_paid


class Unrecorded:
    def __init__(self, issued: Issued, work: MonthWork) -> None:
        """`work` is its month's, as the logs have it today."""
        self._issued, self._work = issued, work
        self._spans: dict[str, tuple[int, int]] = {}
        for row in issued.report.sessions:
            if row.first_at and row.last_at:
                first, last = to_instant(row.first_at), to_instant(row.last_at)
                known = self._spans.get(row.id, (first, last))
                self._spans[row.id] = min(first, known[0]), max(last, known[1])

    @cached_property
    def _evidence(self) -> StatementEvidence | None:
        return read_evidence(self._issued.folder)  # closing its own month names any damage

    @cached_property
    def _times(self) -> set[int]:
        requests = self._evidence.requests if self._evidence else ()
        return {to_instant(request.at) for request in requests if request.at}

    @cached_property
    def work(self) -> frozenset[int]:
        """The keys of its work, which is known by its sessions and the times of its requests."""
        return frozenset(key for key in self._work.pieces if self._holds(key))

    @cached_property
    def gone(self) -> frozenset[int]:
        """Its requests that the logs no longer have. Their times stand in for their keys."""
        return frozenset(self._times - {self._work.pieces[key].at for key in self.work})

    def lost_metered(self) -> Iterator[Metered]:
        """Those of `gone` that no plan paid for."""
        for row in self._evidence.requests if self._evidence else ():
            if row.at and (at := to_instant(row.at)) in self.gone and row.billing != "subscription":
                route = Route(row.model.partition("/")[0].lower(), row.model)
                yield Metered(day=row.at.date(), route=route, requests=frozenset([at]))

    def _holds(self, key: int) -> bool:
        at, whose, is_request = self._work.pieces[key]
        if whose.session.id not in self._spans:
            return not is_request and at in self._starts
        first, last = self._spans[whose.session.id]
        if not is_request:
            return at <= last
        # The evidence leaves out a request that logged no usage, such as one that failed.
        is_omitted = not is_paid(key) and self._issued.report.options.client in whose.clients
        return at in self._times or not self._times or (is_omitted and first <= at <= last)

    @cached_property
    def _starts(self) -> set[int]:
        return {to_instant(row.start) for row in (self._evidence.time if self._evidence else ())}

    def terms(self, today: Client) -> Client:
        """The terms that its evidence states, and today's for the others."""
        today = today.model_copy(update={"share_difference": False})  # 0.2 had no such term
        bill, sent = self._issued.report.statement, self._evidence.terms if self._evidence else None
        if not (bill and sent):
            return today
        stated = {name for name, field in Client.model_fields.items() if EVIDENCE in field.metadata}
        if sent.get("person_rates"):  # the evidence has aliases for the names
            stated.remove("person_rates")
        is_shown = bool(Decimal(sent.get("markup_percent", 0)))
        if today.folded_markup and not is_shown:
            stated.remove("markup_percent")
        terms = {name: value for name, value in as_typed(today).items() if name not in stated}
        terms |= {name: value for name, value in sent.items() if name in stated}
        terms |= {"markup": "shown"} if is_shown else {}
        return Client.model_validate(terms).with_digits(bill.digits)

    def fees(self, config: Config, client: Client | None) -> dict[str, Decimal]:
        """The fraction of each fee that it bills, if the fee was what it is today."""
        shares = self._evidence.subscriptions if self._evidence else ()
        raised = (100 + (client.folded_markup if client else 0)) / Decimal(100)
        return {
            key: min(round(share.cost / raised / plan.fee, 12), Decimal(1))
            for share in shares
            for key, plan in config.subscriptions.items()
            if plan.fee and (plan.name or key) == share.name
        }
