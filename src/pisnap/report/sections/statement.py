"""The statement of one client."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import Any

from pisnap.billing.billable import BILLED, Billable
from pisnap.billing.items import items_of
from pisnap.billing.lines import Line, lines_for, sum_of
from pisnap.billing.time import RoundedTime, units_of
from pisnap.config.clients import Client, PartyDetails
from pisnap.extensions.boards.section import delivered
from pisnap.report.basis import Basis
from pisnap.report.client_work import ClientWork
from pisnap.report.dto import statement as dto
from pisnap.report.figures import dollars, grouped
from pisnap.report.sections.billed_usage import estimates, usage_by_model

_DESCRIPTIONS = {
    "retainer": "Retainer",
    "agent": "Agent working time",
    "attended": "Attended working time",
    "usage": "Model usage",
    "estimate": "Model usage at estimated prices",
    "subscription": "Share of subscription",
    "markup": "Markup on model usage",
    "difference": "Share of the difference between the providers' charges and the logs",
    "late": "Additional charges",  # for late work, or for a changed export
}


def statement(basis: Basis) -> dto.Statement:
    key = basis.query.client or ""
    client, issuer, names = basis.config.client(key), basis.config.issuer, basis.names
    client_work = ClientWork(basis, client)
    billable, spend = client_work.billable, basis.selection.spend
    units = units_of(billable.stints, key, client)
    lines = lines_for(billable, units, key, _with_pseudonyms(basis, client))
    treated = grouped(spend, client_work.treatment)
    open_to_prices = (spend for kind in ("usage", "unpriced") for spend in treated.get(kind, ()))
    inferred = (
        stretch.git_branch for stretch in basis.selection.stretches if stretch.git_branch.name
    )
    return dto.Statement(
        **amounts(lines, billable, client),
        items=tuple(_items(units, lines, client)),
        locale=client.usual_locale,
        language=client.language,
        issuer=_party(basis, names.optional("issuer", issuer.name), issuer),
        client=_party(basis, names.client(key, client.name), client),
        time=_time(basis, client_work, units),
        days=tuple(_days(basis, billable, client, units)),
        delivered=delivered(basis) if client.show_cards else None,
        subscription_estimate=dollars(
            sum(spend.tally.effective for spend in treated.get("subscription", ()))
        ),
        unpriced_tokens=sum(spend.tally.tokens_without_cost for spend in open_to_prices),
        itemised_by=client.itemise,
        has_inferred_branches=client.itemise in ("branch", "ticket")
        and any(branch.is_inferred for branch in inferred),
        no_charge=tuple(_no_charge(basis, client_work)),
        includes_usage=client.usage == "included",
        usage=usage_by_model(basis, treated),
        estimates=estimates(basis, treated.get("estimate", ())),
        shows_sessions=client.show_sessions,
        notes=() if basis.query.redact else (*client.notes, *issuer.notes),
        issued=basis.query.issued,
        is_draft=basis.query.is_draft,
        bounds=(span := basis.query.bounds) and (basis.local(span[0]), basis.local(span[1])),
    )


def amounts(lines: Sequence[Line], billable: Billable, client: Client) -> dict[str, Any]:
    """The fields of a statement that are worked out again from a closed folder's evidence."""
    return {
        "currency": client.currency,
        "lines": tuple(_line(line, client) for line in lines),
        "total": sum_of(lines, client),
        "billed_cost": dollars(_costs_by_day(billable).total()),
    }


def _items(
    units: Sequence[RoundedTime], lines: Sequence[Line], client: Client
) -> Iterator[dto.Item]:
    for share in items_of(units, lines, client.digits):
        yield dto.Item(
            name=share.name or dto.REMAINDER,
            work_ms=share.work_ms,
            billed_ms=share.billed_ms if client.bills_time else None,
            amount=share.amount,
            time=tuple(dto.ItemTime(**part._asdict()) for part in share.time),
            usage=share.usage,
            included_ms=share.included_ms if client.retainer else None,
            unrated_ms=share.unrated_ms if client.retainer else None,
        )


def _time(basis: Basis, client_work: ClientWork, units: Sequence[RoundedTime]) -> dto.BilledTime:
    client = client_work.client
    rounding = client.rounding if client.bills_time else None
    is_per_task = bool(rounding and rounding.per == "task")
    has_several = len({unit.rate for unit in units}) > 1 or bool(
        rounding and rounding.per == "period" and units[1:]
    )
    return dto.BilledTime(
        raw_ms=sum(unit.raw_ms for unit in units),
        billed_ms=sum(unit.billed_ms for unit in units) if client.bills_time else None,
        rounding=dto.Rounding(**dict(rounding)) if rounding else None,
        measured_ms=client_work.measured_ms() if client.bills_time else None,
        kind=client.time,
        idle_minutes=basis.config.work.idle_minutes if client.time == "attended" else None,
        retainer_hours=client.retainer.hours if client.retainer else None,
        units=tuple(
            dto.TimeUnit(
                date=unit.day,
                started_at=basis.local(unit.stints[0].start),
                rate=unit.rate,
                raw_ms=unit.raw_ms,
                billed_ms=unit.billed_ms,
            )
            for unit in (units if is_per_task or has_several else ())
        ),
    )


def _days(
    basis: Basis, billable: Billable, client: Client, units: Sequence[RoundedTime]
) -> Iterator[dto.StatementDay]:
    raw = _sums((stint.day, stint.ms) for stint in billable.stints)
    billed = _sums((unit.day, unit.billed_ms) for unit in units)
    tokens = _sums((spend.day, spend.tally.tokens) for spend in basis.selection.spend)
    costs, projects = _costs_by_day(billable), _projects_by_day(basis)
    is_daily = client.bills_time and not (client.rounding and client.rounding.per == "period")
    for day in sorted({*tokens, *(basis.period.day(part.start) for part in basis.parts)}):
        yield dto.StatementDay(
            date=day,
            projects=tuple(sorted(projects[day])),
            raw_ms=raw[day],
            billed_ms=billed[day] if is_daily else None,
            tokens=tokens[day],
            cost=dollars(costs[day]),
        )


def _costs_by_day(billable: Billable) -> Counter[date]:
    billed = (used for used in billable.used if used.treatment in BILLED)
    return _sums((used.day, used.nanos) for used in billed)


def _sums(pairs: Iterable[tuple[date, int]]) -> Counter[date]:
    sums: Counter[date] = Counter()
    for day, count in pairs:
        sums[day] += count
    return sums


def _no_charge(basis: Basis, client_work: ClientWork) -> Iterator[dto.NoCharge]:
    spent = grouped(basis.selection.spend, client_work.waiver)
    for rule, work_ms in client_work.free_time().items():
        tokens = sum(spend.tally.tokens for spend in spent.get(rule, ()))
        if work_ms or tokens:
            reason = basis.names.of("reason", rule.reason)
            yield dto.NoCharge(reason=reason, work_ms=work_ms, tokens=tokens)


def _party(basis: Basis, name: str | None, party: PartyDetails) -> dto.Party:
    shown = PartyDetails() if basis.query.redact else party
    return dto.Party(name=name, address=shown.address, tax_id=shown.tax_id)


def _line(line: Line, client: Client) -> dto.StatementLine:
    own_words = {"adjustment": line.text, "tax": client.tax_label}.get(line.kind)
    first, last = line.days or (None, None)
    return dto.StatementLine(
        kind=line.kind,
        description=own_words or _DESCRIPTIONS[client.time if line.kind == "time" else line.kind],
        month=line.month,
        quantity=line.quantity,
        rate=line.rate,
        amount=line.amount,
        measure=line.measure,
        name=line.text if line.kind == "subscription" else None,
        first=first,
        last=last,
        fee=line.fee,
        share=line.share,
        billed=line.billed,
    )


def _with_pseudonyms(basis: Basis, client: Client) -> Client:
    """The terms as the statement may quote them."""
    texts = (
        (adjustment, basis.names.of("adjustment", adjustment.text))
        for adjustment in client.adjustments
    )
    renamed = tuple(entry.model_copy(update={"text": text}) for entry, text in texts)
    return client.model_copy(update={"adjustments": renamed})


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
