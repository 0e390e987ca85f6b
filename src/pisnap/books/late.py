"""Looking back at the closed months: work that came late, and all else that no statement bills."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Literal, NamedTuple

from pisnap.billing.doubts import check_statement, unbilled_for_want_of_price
from pisnap.books.clashes import clashes
from pisnap.books.costs import Costs
from pisnap.books.evidence import LateEvidence, evidence_of
from pisnap.books.month import Bill, Month, Today
from pisnap.books.record import Carry, MonthCost, Waiver
from pisnap.days import first_of_month, month_of, months_between
from pisnap.errors import UsageError
from pisnap.formats import hours, money, plural
from pisnap.ledger.tasks import add_up
from pisnap.report.dto.charges import ChargedAccount
from pisnap.report.figures import dollars
from pisnap.report.resolve import filter_of, resolve

Decision = Literal["carry", "waive"]


class Late(NamedTuple):
    """One client's work that came after its month was closed."""

    work: frozenset[int]
    amount: Decimal | None  # the month worked out again less what stands, if that tells its worth
    obstacle: str = ""  # why it cannot be carried
    lacks_terms: bool = False  # its month's terms cannot price it
    lacks_logs: bool = False  # a correction would drop work that was billed


@dataclass
class Retrospect:
    refusals: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)  # the decisions, once they are recorded
    # By month: what is on no statement, and is no stop.
    unbilled: dict[str, tuple[str, ...]] = field(default_factory=dict)
    carries: dict[str, list[tuple[Carry, LateEvidence]]] = field(default_factory=dict)
    waivers: list[Waiver] = field(default_factory=list)
    costs: list[MonthCost] = field(default_factory=list)
    charges: dict[str, tuple[ChargedAccount, ...]] = field(default_factory=dict)
    grown: list[Bill] = field(default_factory=list)  # the carried months whose difference is larger
    waives_own: bool = False  # late work of the month that is being closed


def look_back(
    today: Today, closing: Month, keys: Collection[str], decision: Decision | None
) -> Retrospect:
    """What these clients' earlier months call for.

    A closed month's own late work can be waived. The earlier months' is then left for later.
    """
    found, books = Retrospect(), today.books
    if decision == "waive" and closing.name in books.months:
        own = today.closed_month(closing.name, closing.period.zone.key)
        _decide(found, own, closing, keys, decision)
    found.waives_own = any(not waiver.is_free for waiver in found.waivers)
    span = map(first_of_month, (min(books.months, default=closing.name), closing.name))
    earlier = [
        today.closed_month(name, books.timezone(name) or today.config.timezone)
        for name in map(month_of, months_between(*span)[:-1])
    ]
    for month in earlier:
        if not found.waives_own:
            _decide(found, month, closing, keys, decision)
        found.unbilled[month.name] = tuple(_unbilled(month, keys))
    return found


def _decide(
    found: Retrospect,
    month: Month,
    closing: Month,
    keys: Collection[str],
    decision: Decision | None,
) -> None:
    changed = (key for key in keys if month.late(key) or month.changed_charges(key))
    lates = {key: _late(month, key, month.late(key)) for key in changed}
    lates = {key: late for key, late in lates.items() if late.work or late.amount != 0}
    due = [key for key, late in lates.items() if late.amount and not late.obstacle]
    for clash in clashes(month, due) if due else ():
        lates[clash.client] = lates[clash.client]._replace(obstacle=clash.describe())
    for key, late in lates.items():
        currency = month.terms.as_closed(key).currency
        if late.amount and currency != closing.terms.of(key).currency:
            late = late._replace(obstacle=late.obstacle or f"that month is billed in {currency}")
        worth = f"{late.amount} {currency} of " if late.amount and late.amount > 0 else ""
        what = f"{worth}late work of {month.name} ({_causes(month, key, late.work)})"
        if late.amount == 0 or decision == "waive":
            is_free = late.amount == 0
            found.waivers.append(
                Waiver(
                    month=month.name,
                    client=key,
                    is_free=is_free,
                    amount=late.amount,
                    currency=currency,
                    work=late.work,
                    charges={} if is_free else month.changed_charges(key),
                )
            )
            found.results.append(f"{key}: {'nothing is due for' if is_free else 'waived'} {what}")
        elif decision == "carry" and late.amount and not late.obstacle:
            found.carries.setdefault(key, []).append(_carry(month, key, late.amount))
            found.results.append(f"{key}: carried {what}")
            now, before = month.fresh(key).difference, month.held_difference(key)
            if now and abs(now.amount) > (abs(before.amount) if before else 0):
                found.grown.append(month.bill(key))
        else:
            found.refusals += _refusal(month, key, what, late)
    has_strays = month.first_whole and month.unassigned - month.first_whole.seen
    costs = Costs(month)
    if lates or has_strays or costs.has_new_charges():
        found.charges |= costs.charges()
        found.costs += costs.of(month.today.config.clients)


def _late(month: Month, key: str, work: frozenset[int]) -> Late:
    if month.lost(key) or month.arrived(key) - work:
        return Late(work, None, "other work of that month has changed its client too")
    if reference := month.today.books.unrecorded_carrier(month.name, key):
        return Late(work, None, f"{reference} may bill it already, and its record is missing")
    bill = month.bill(key)
    filter = filter_of(bill.query, bill.ledger.config)
    try:
        if gone := len(month.missing(key)):
            lack = f"the logs lack {plural(gone, 'request')} that the month had when it was closed"
            return Late(work, None, lack, lacks_logs=True)
        check_statement(bill.ledger, filter)
        unpriced = unbilled_for_want_of_price(bill.ledger, filter)
        statement = bill.report().statement
        assert statement
        amount = statement.net - month.billed_net(key)
        if (doubt := next(unpriced, None)) and _has_more_unpriced(month, key, work):
            raise UsageError(doubt.cause)
    except UsageError as error:
        cause = str(error).partition("\n")[0].removeprefix(f"{key}: ").partition(". Add")[0]
        return Late(work, None, f"under that month's terms, {cause}", lacks_terms=True)
    return Late(work, amount, "the month would now come to less" if amount < 0 else "")


def _has_more_unpriced(month: Month, key: str, work: frozenset[int]) -> bool:
    """Whether late work lacks a price. For the rest of its month that was accepted."""
    now, before = (month.bill(key, without).report().statement for without in (frozenset(), work))
    return bool(now and before and now.unpriced_tokens > before.unpriced_tokens)


def _carry(month: Month, key: str, amount: Decimal) -> tuple[Carry, LateEvidence]:
    bill = month.bill(key)
    is_attended = bill.client.time == "attended" and bill.client.bills_time
    evidence = LateEvidence(
        month=month.name,
        timezone=month.period.zone.key,
        idle_minutes=bill.ledger.config.work.idle_minutes if is_attended else None,
        billed=month.billed_net(key),
        evidence=evidence_of(bill.basis(), bill.client, is_signed=False),
    )
    carry = Carry(month=month.name, amount=amount, billed=evidence.billed, held=month.fresh(key))
    return carry, evidence


def _refusal(month: Month, key: str, what: str, late: Late) -> Iterator[str]:
    yield f"FAIL  {key} has {what} that no statement bills."
    if late.obstacle:
        yield f"      It cannot be carried: {late.obstacle}."
    else:
        yield "      To bill it on a line of this month's statement, add --late carry"
    if late.lacks_logs:
        extent = f" ({_extent(month, key, late.work)})" if late.work else ""
        yield f"      Restore those logs, or bill it as an adjustment{extent} and waive it."
    elif not month.today.books.carries(month.name, key):
        options = f"--month {month.name}{f' --client {key}' * late.lacks_terms} --correct"
        yield f"      To correct that month, first close with {options}"
    # In the month that is being closed, the option would waive everyone's late work.
    options = f"--month {month.name} --client {key} --late waive"
    yield f"      To waive it for good, first close with {options}"


def _extent(month: Month, key: str, work: frozenset[int]) -> str:
    """The time and the cost of some of a client's work, before any terms."""
    ledger = month.bill(key, month.work.of(key) - work).ledger
    basis = resolve(ledger, replace(month.query, client=key))
    cost = sum(spend.tally.effective for spend in basis.selection.spend)
    return f"{hours(add_up(basis.parts).work_ms)} of work and {money(dollars(cost))} of usage"


def _unbilled(month: Month, keys: Collection[str]) -> Iterator[str]:
    """A remark on each client's work that is on no statement, although it did not come late."""
    billed = frozenset[int]().union(*map(month.held_work, month.closed))
    for key in keys:
        is_open = month.is_open(key)
        if not (work := month.unbilled(key) - month.late(key) - billed):
            if is_open and month.terms.of(key).retainer:
                yield (
                    f"{key}: its retainer of {month.name} is on no statement; "
                    f"to bill it, close with --month {month.name}"
                )
            elif month.lost(key):
                yield (
                    f"{key}: some of its work of {month.name} now has another client, or none; "
                    f"to bill it so, close with --month {month.name} --correct"
                )
            continue
        if is_open:
            how = ""
        else:
            how = " --correct" if work & month.arrived(key) else f" --client {key} --correct"
        yield (
            f"{key}: work of {month.name} ({_counted(month, work)}) is on no statement; "
            f"to bill it, close with --month {month.name}{how}"
        )
    record = month.first_whole
    if record and (strays := month.work.of(None) - record.seen):
        yield f"late work of {month.name} ({_counted(month, strays)}) belongs to no client"
        for key in filter(month.held_difference, keys):
            if month.has_other_difference(key):
                yield (
                    f"{key}: its difference of {month.name} may have held that work; "
                    f"to share it anew, close with --month {month.name} --correct"
                )


def _causes(month: Month, key: str, work: Collection[int]) -> str:
    exports = (f"the export of accounts.{name} has changed" for name in month.changed_charges(key))
    return "; ".join([_counted(month, work)] * bool(work) + list(exports))


def _counted(month: Month, work: Collection[int]) -> str:
    sessions = {month.work.pieces[key].whose.session for key in work}
    return f"in {plural(len(sessions), 'session')}"
