"""The statement of one client."""

from collections import defaultdict
from datetime import date
from decimal import Decimal

from pisnap.billing.lines import Charge, charges, half_up
from pisnap.billing.time import bill_time
from pisnap.billing.usage import DayUsage, bill_usage
from pisnap.config.clients import Client
from pisnap.ledger.boards import finished_at
from pisnap.report.basis import Basis
from pisnap.report.dto import statement as dto
from pisnap.report.figures import dollars
from pisnap.report.sections.boards import is_finished_in_period

_DESCRIPTIONS = {
    "time": "Agent working time",
    "usage": "Model usage",
    "estimate": "Model usage at estimated prices",
    "markup": "Markup on model usage",
}


def statement(basis: Basis) -> dto.Statement:
    key = basis.query.client or ""
    client, issuer, names = basis.config.client(key), basis.config.issuer, basis.names
    bills_time = client.rate is not None
    rounding = client.rounding if bills_time else None
    time = bill_time(basis.parts, basis.period, rounding)
    usage = bill_usage(basis.selection.spend, client, basis.config)
    lines = charges(key, client, time.billed_ms, usage)
    projects = _projects_by_day(basis)
    days = [
        dto.StatementDay(
            date=day,
            projects=tuple(sorted(projects[day])),
            raw_ms=time.raw.get(day, 0),
            billed_ms=time.billed.get(day, 0) if bills_time and time.billed is not None else None,
            tokens=(spent := usage.get(day, DayUsage())).tokens,
            cost=dollars(spent.logged + spent.estimated),
        )
        for day in sorted(time.raw.keys() | usage.keys())
    ]
    return dto.Statement(
        currency=client.currency,
        locale=client.locale or "en_US",
        issuer=_party(basis, names.optional("issuer", issuer.name), issuer.address),
        client=_party(basis, names.client(key, client.name), client.address),
        lines=tuple(_line(charge, client) for charge in lines),
        total=half_up(sum((line.amount for line in lines), Decimal(0)), client.digits),
        time=dto.BilledTime(
            raw_ms=sum(time.raw.values()),
            billed_ms=time.billed_ms if bills_time else None,
            rounding=dto.Rounding(**dict(rounding)) if rounding else None,
        ),
        days=tuple(days),
        delivered=_delivered(basis) if client.show_cards else None,
        billed_cost=dollars(sum(day.logged + day.estimated for day in usage.values())),
        subscription_estimate=dollars(sum(day.not_billed for day in usage.values())),
        unpriced_tokens=sum(day.unpriced_tokens for day in usage.values()),
    )


def _delivered(basis: Basis) -> tuple[dto.Delivered, ...]:
    """The cards of the client's sessions. A board will not do: clients' worktrees can share one."""
    attributor, filter = basis.ledger.attributor, basis.selection.filter
    cards = (
        card
        for session in basis.ledger.sessions_of(filter.client)
        if session.files
        for card, _ in attributor.cards.held_by(session)
        if (whose := attributor.of_place(session.files[0].path, finished_at(card) or card.updated))
        and filter.keeps_work(whose)
    )
    finished = [(finished_at(card), card) for card in cards if is_finished_in_period(card, basis)]
    return tuple(
        dto.Delivered(
            title=basis.names.of("card", card.title),
            date=basis.period.day(at) if at else None,
            commit=None if basis.query.redact else card.commit,
        )
        for at, card in sorted(finished, key=lambda pair: (pair[0] or 0, int(pair[1].id)))
    )


def _party(basis: Basis, name: str | None, address: tuple[str, ...]) -> dto.Party:
    return dto.Party(name=name, address=() if basis.query.redact else address)


def _line(charge: Charge, client: Client) -> dto.StatementLine:
    return dto.StatementLine(
        kind=charge.kind,
        description=_DESCRIPTIONS.get(charge.kind, client.tax_label),
        month=charge.month,
        quantity=charge.quantity,
        rate=charge.rate,
        amount=charge.amount,
    )


def _projects_by_day(basis: Basis) -> dict[date, set[str]]:
    projects: defaultdict[date, set[str]] = defaultdict(set)
    for part in basis.parts:
        projects[basis.period.day(part.start)].add(basis.names.project(part.attribution.project))
    for stretch in basis.selection.stretches:
        for day, _ in stretch.by_day(basis.period):
            projects[day].add(basis.names.project(stretch.attribution.project))
    for spend in basis.selection.spend:
        projects[spend.day].add(basis.names.project(spend.stretch.attribution.project))
    return projects
