"""A statement's evidence: one client's requests, time, prices and terms, and nobody else's."""

import datetime
from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import compress
from typing import Any, Final, Literal

from msgspec.structs import replace
from pydantic import Field

from pisnap.billing.billable import BILLED, Billable, FeeShare, Stint, Treatment, Used
from pisnap.config.clients import Client
from pisnap.days import month_of
from pisnap.facts.instants import to_datetime, to_instant
from pisnap.ledger.spend import Spend
from pisnap.prices.rates import BUCKETS, CHARGED, Rate
from pisnap.report.basis import Basis
from pisnap.report.client_work import ClientWork
from pisnap.report.dto.base import Count, Dollars, Instant, Model, Number, YearMonth
from pisnap.report.figures import dollars, nanos, prices_of

SCHEMA: Final = "pisnap.evidence/1"


class EvidencePrice(Model):
    """US dollars per million tokens."""

    input: Number
    output: Number
    cache_read: Number | None
    cache_write: Number | None
    cache_write_1h: Number | None = Field(alias="cacheWrite1h")
    search: Number = Decimal(0)  # for one web search; release 0.2 wrote none

    def as_rate(self) -> Rate:
        prices = (getattr(self, name) for name in (*BUCKETS, "search"))
        exact: list[Any] = [None if price is None else nanos(price) for price in prices]
        return Rate(*exact)


class EvidenceRequest(Model):
    """`cost` is what is billed for it. An estimate's follows from the `price` at that position.

    `at` is null if time is not billed, as the requests' times would show the hours worked.
    """

    at: Instant | None
    date: datetime.date
    item: str
    model: str
    input: Count
    output: Count
    cache_read: Count
    cache_write: Count
    cache_write_1h: Count = Field(alias="cacheWrite1h")
    searches: Count = 0
    billing: Treatment
    price: Count | None
    cost: Dollars

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write


class EvidenceTime(Model):
    """Time that is charged. Rows with one `task` are rounded together, if tasks are rounded."""

    start: Instant
    date: datetime.date
    ms: Count
    task: Count
    person: str
    item: str


class EvidenceShare(Model):
    name: str
    month: YearMonth
    cost: Dollars
    currency: str | None = None  # the statement's, if `cost` is in that and not in US dollars
    fee: Dollars | None = None  # of which `cost` is a share; release 0.2 wrote none


class EvidenceDifference(Model):
    """A share of what providers charged beyond the logs. Their totals are not the client's."""

    month: YearMonth
    cost: Dollars


class LateEvidence(Model):
    """A late line's month, whole. The line is what that comes to before tax, less `billed`."""

    month: str = Field(pattern=r"^[1-8]\d{3}-(0[1-9]|1[0-2])$")
    timezone: str
    idle_minutes: Count | None
    billed: Number  # before tax, on the earlier statements of that month's work
    evidence: "StatementEvidence"


class StatementEvidence(Model):
    schema_id: Literal["pisnap.evidence/1"] = Field(alias="schema")
    is_signed: bool
    terms: dict[str, Any]  # as in pisnap.toml
    digits: int | None = Field(default=None, ge=0, le=4)  # the currency's; release 0.2 wrote none
    prices: tuple[EvidencePrice, ...]
    subscriptions: tuple[EvidenceShare, ...]
    time: tuple[EvidenceTime, ...]
    requests: tuple[EvidenceRequest, ...]
    late: tuple[LateEvidence, ...] = ()
    bounds: tuple[Instant, Instant] | None = None  # where its month meets one of another zone
    differences: tuple[EvidenceDifference, ...] = ()

    def billable(self, first: datetime.date | None, last: datetime.date | None) -> Billable:
        stints = [
            Stint(row.date, to_instant(row.start), row.ms, row.task, row.person, "", row.item)
            for row in self.time
        ]
        used = [
            Used(request.date, request.item, request.billing, nanos(request.cost))
            for request in self.requests
        ]
        shares = [
            FeeShare(
                share.name,
                share.month,
                nanos(share.cost),
                share.currency,
                nanos(share.fee or Decimal(0)),
            )
            for share in self.subscriptions
        ]
        differences = [(row.month, nanos(row.cost)) for row in self.differences]
        return Billable(first, last, stints, used, shares, differences=differences)


def evidence_of(basis: Basis, client: Client, *, is_signed: bool) -> StatementEvidence:
    """`basis` is the statement's, in which a folded markup has raised every cost and price."""
    client_work, rates = ClientWork(basis, client), dict[Rate, int]()
    billable = client_work.billable
    stints = billable.stints if client.bills_time else []
    people = dict.fromkeys(stint.person for stint in stints)
    aliases = {
        name: name if client.itemise == "person" else f"person {number}"
        for number, name in enumerate(people, start=1)
    }
    requests = [_request(basis, client_work, request, rates) for request in _each_request(basis)]
    return StatementEvidence(
        schema_id=SCHEMA,
        is_signed=is_signed,
        terms=_terms(client, basis, aliases),
        digits=client.digits,
        bounds=(span := basis.query.bounds) and (to_datetime(span[0]), to_datetime(span[1])),
        prices=tuple(
            EvidencePrice(**prices_of(rate), search=dollars(rate.search).normalize())
            for rate in rates
        ),
        subscriptions=tuple(
            EvidenceShare(
                name=name, month=month, cost=dollars(cost), currency=currency, fee=dollars(fee or 0)
            )
            for name, month, cost, currency, fee in billable.shares
        ),
        differences=tuple(
            EvidenceDifference(month=month, cost=dollars(cost))
            for month, cost in billable.differences
        ),
        time=tuple(
            EvidenceTime(
                start=to_datetime(stint.start),
                date=stint.day,
                ms=stint.ms,
                task=stint.task,
                person=aliases[stint.person],
                item=stint.item,
            )
            for stint in stints
        ),
        requests=tuple(
            sorted(
                requests,
                key=lambda row: (row.at or row.date, row.model, row.input, row.output),
            )
        ),
    )


def _terms(client: Client, basis: Basis, aliases: Mapping[str, str]) -> dict[str, Any]:
    """The client's terms, cut down to the people and the days of this statement."""
    terms = client.evidence()
    first, last = basis.period.first or datetime.date.min, basis.period.last or datetime.date.max
    rates = {
        alias: in_force
        for name, alias in aliases.items()
        if (in_force := _in_force(terms["person_rates"].get(name), first, last))
    }
    if rate := terms.get("rate"):  # one that begins later bills nothing, but still bills time
        terms["rate"] = _in_force(rate, first, last) or {max(rate): "0"}
    if isinstance(exchange := terms["exchange"], dict):
        months = (month for month in exchange if month_of(first) <= month <= month_of(last))
        terms["exchange"] = {month: exchange[month] for month in months}
    due = (first <= adjustment.day <= last for adjustment in client.adjustments)
    return terms | {
        # Time is billed, even if at no rate of these people's.
        "person_rates": rates or ({"nobody": "0"} if client.person_rates else {}),
        "adjustments": list(compress(terms["adjustments"], due)),
    }


def _in_force(
    rates: str | dict[str, str] | None, first: datetime.date, last: datetime.date
) -> str | dict[str, str] | None:
    """Only the rates of these days: a client may not have been told of a later one."""
    if not isinstance(rates, dict):
        return rates
    opening = max((since for since in rates if since <= first.isoformat()), default="")
    return {since: rates[since] for since in sorted(rates) if opening <= since <= last.isoformat()}


def _each_request(basis: Basis) -> Iterator[Spend]:
    return (
        request
        for spend in basis.selection.spend
        for request in spend.each()
        if request.tally.records
    )


def _request(
    basis: Basis, client_work: ClientWork, request: Spend, rates: dict[Rate, int]
) -> EvidenceRequest:
    tally, billing = request.tally, client_work.treatment(request)
    rate = request.rate if billing == "estimate" else None
    if rate and not tally.searches:  # a fee that is not billed would only show a folded markup
        rate = replace(rate, search=0)
    logged = request.logged()
    return EvidenceRequest(
        at=to_datetime(request.times()[0]) if client_work.client.bills_time else None,
        date=request.day,
        item=client_work.item_of(request),
        model=basis.names.model(request.action.model),
        **{name: getattr(logged, name) for name in CHARGED},
        billing=billing,
        price=rates.setdefault(rate, len(rates)) if rate else None,
        cost=dollars(tally.effective if billing in BILLED else 0),
    )
