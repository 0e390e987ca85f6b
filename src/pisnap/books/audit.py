"""Checking a folder that a client was sent, with nothing but what is in it."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import pairwise
from operator import attrgetter

from pydantic import ValidationError

from pisnap.billing.billable import BILLED
from pisnap.billing.lines import half_up, lines_for, sum_of
from pisnap.billing.time import RoundedTime, units_of
from pisnap.books.evidence import SCHEMA, EvidenceRequest, LateEvidence, StatementEvidence
from pisnap.books.folder import (
    EVIDENCE,
    JSON,
    MANIFEST,
    PAGE,
    PDF,
    SIGNATURE,
    Files,
    NoSshKeygen,
    changed_files,
    signer_of,
)
from pisnap.books.totals import misprints, total_in
from pisnap.books.verify import Verdict, lines_in_words
from pisnap.config.clients import Client
from pisnap.days import first_of_month, last_of_month
from pisnap.errors import FileError, UsageError
from pisnap.facts.instants import HOUR_MS, to_instant
from pisnap.ledger.periods import Period
from pisnap.prices.rates import BUCKETS, CHARGED
from pisnap.query import Carried
from pisnap.render.html import render_html
from pisnap.render.seal import is_intact, stated
from pisnap.report.dto.report import Range, Report
from pisnap.report.dto.statement import REMAINDER, Statement
from pisnap.report.figures import dollars, nanos
from pisnap.report.saved import DamagedReport, fields_at, parse_json, parse_unedited, revision_of
from pisnap.report.sections.statement import amounts
from pisnap.zones import zone

_PAGE_LIMIT = (
    f"The text of {PAGE} was not compared, as this release writes another page; "
    "its seal, fingerprint and amounts were."
)
_PDF_LIMIT = f"The text of {PDF} was not compared; its total was."
_ZONES_APART_MS = 26 * HOUR_MS
LIMIT = "This shows that the amounts follow from the evidence, not that the logs were honest."


def audit_files(files: Files, signer: bytes | None = None) -> Verdict:
    if faults := changed_files(files):
        return Verdict(False, "the folder was changed after it was made", faults)
    try:
        report, evidence = parse_unedited(files[JSON]), _parse_evidence(files[EVIDENCE])
        is_signed, remark = _signature(files, evidence, signer)
        if not is_signed:
            return Verdict(False, remark, [])
        if (bill := report.statement) is None:
            raise DamagedReport(f"{JSON} is no statement")
        faults, remarks = (
            list(_faults(files, report, bill, evidence)),
            [*lines_in_words(bill), remark],
        )
    except (DamagedReport, UsageError, ValidationError, ArithmeticError) as error:
        faults = [str(error).partition("\n")[0]]
    if faults:
        return Verdict(False, "the statement does not follow from its evidence", faults)
    remarks += [] if _is_page_of(report, files[PAGE]) else [_PAGE_LIMIT]
    remarks += [_PDF_LIMIT, LIMIT] if PDF in files else [LIMIT]
    return Verdict(True, "every amount follows from the evidence", remarks)


def _is_page_of(report: Report, page: bytes) -> bool:
    with suppress(ArithmeticError, TypeError):  # figures that no page can show
        return render_html(report) == page
    return False


def _parse_evidence(data: bytes) -> StatementEvidence:
    parsed = parse_json(data)
    schema = parsed.get("schema") if isinstance(parsed, dict) else None
    if (
        isinstance(schema, str)
        and re.fullmatch(r"pisnap\.evidence/\d{1,6}", schema)
        and schema != SCHEMA
    ):
        raise FileError(f"its evidence, {schema}, is newer than {SCHEMA}; upgrade pisnap")
    return StatementEvidence.model_validate_json(data, strict=True)


def _signature(files: Files, evidence: StatementEvidence, signer: bytes | None) -> tuple[bool, str]:
    """Whether the signature is all that it should be, and what to say of it."""
    signature = files.get(SIGNATURE)
    if signature is None:
        if evidence.is_signed or signer:
            return False, f"it has no signature: {SIGNATURE} is missing"
        return True, "It is not signed, so who made it was not checked."
    try:
        key = signer_of(files[MANIFEST], signature, signer)
    except NoSshKeygen:
        if signer:
            raise
        return True, "The signature was not checked, as that needs `ssh-keygen`."
    if key is None:
        return False, "it was not signed with this key" if signer else "its signature is not valid"
    if signer:
        return True, f"It was signed with the given key, {key}."
    return True, f"Who signed it was not checked; give --signer for that. The key is {key}."


def _faults(
    files: Files, report: Report, bill: Statement, evidence: StatementEvidence
) -> Iterator[str]:
    yield from _amount_faults(report, bill, evidence)
    yield from _item_faults(bill, evidence)
    yield from _model_faults(report, evidence)
    yield from _cost_faults(report, evidence)
    if revision_of(report) >= 3:
        yield from _usage_faults(bill, evidence)
    pause = bill.time.idle_minutes if bill.time.kind == "attended" else None
    yield from _row_faults(report.range, pause, evidence)
    if bill.bounds not in (None, evidence.bounds):
        yield "The period's bounds are not those of the evidence"
    for late in evidence.late:
        first, terms = first_of_month(late.month), late.evidence.terms
        days = Range(first=first, last=last_of_month(first), timezone=late.timezone)
        yield from _row_faults(days, late.idle_minutes, late.evidence)
        if terms.get("currency") != bill.currency or first >= (report.range.first or date.min):
            yield f"The late work of {late.month} is not of an earlier month in this currency"
    if not is_intact(files[PAGE]):
        yield f"{PAGE} was edited after it was made"
    if stated(files[PAGE], "fingerprint") != hashlib.sha256(files[JSON]).hexdigest():
        yield f"{PAGE} was not made from this {JSON}"
    for misprint in misprints(files[PAGE], bill, set(_texts(parse_json(files[JSON])))):
        yield f"{PAGE} does not show what {JSON} holds: {misprint}"
    if PDF in files and total_in(files[PDF]) != total_in(files[JSON]):
        yield f"{PDF} is of another total than {JSON}"


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts(member)
    elif isinstance(value, str):
        yield value


def _amount_faults(report: Report, bill: Statement, evidence: StatementEvidence) -> Iterator[str]:
    digits = bill.digits if evidence.digits is None else evidence.digits
    client = Client.model_validate(evidence.terms).with_digits(digits)
    key, revision = report.options.client or "", revision_of(report)
    billable = evidence.billable(report.range.first, report.range.last)
    billable = billable._replace(carried=[_carried(late, key, digits) for late in evidence.late])
    units, time = units_of(billable.stints, key, client), bill.time
    due = amounts(lines_for(billable, units, key, client), billable, client)
    expected = bill.model_copy(update=due)
    was, now = (fields_at(_unworded(statement), revision) for statement in (bill, expected))
    for name in due:
        if was.get(name) != now.get(name):
            shown = f"{bill.total}, not {expected.total}" if name == "total" else "different"
            yield f"The statement's `{name}` is {shown} when worked out from the evidence"
    billed_ms = sum(unit.billed_ms for unit in units) if client.bills_time else None
    rounding = client.rounding if client.bills_time else None
    included = client.retainer.hours if client.retainer else None
    if (time.billed_ms, time.retainer_hours, time.kind, dict(time.rounding or ())) != (
        billed_ms,
        included,
        client.time,
        dict(rounding or ()),
    ):
        yield "The billed time does not follow from the evidence"
    yield from _rounding_faults(bill, units)
    worked, tokens, costs = Counter[date](), Counter[date](), Counter[date]()
    for stint in billable.stints:
        worked[stint.day] += stint.ms
    for request in evidence.requests:
        tokens[request.date] += request.tokens
        costs[request.date] += nanos(request.cost)
    days = {day.date: (day.raw_ms or 0, day.tokens, nanos(day.cost)) for day in bill.days}
    for day in sorted({*days, *worked, *tokens}):
        if days.get(day) != (worked[day], tokens[day], costs[day]):
            yield f"The time or the usage on {day} is not that of the evidence"
    if (time.raw_ms or 0) != worked.total():
        yield "The time worked is not that of the evidence"
    if (old := bill.replaces) and old.difference != bill.total - old.total:
        yield "The difference from the statement that it replaces is wrong"


def _carried(late: LateEvidence, key: str, digits: int) -> Carried:
    first = first_of_month(late.month)
    client = Client.model_validate(late.evidence.terms).with_digits(digits)
    billable = late.evidence.billable(first, last_of_month(first))
    lines = lines_for(billable, units_of(billable.stints, key, client), key, client)
    net = sum_of((line for line in lines if line.kind != "tax"), client)
    return Carried(late.month, net - late.billed, late.billed)


def _unworded(bill: Statement) -> Statement:
    """A statement less pisnap's own words for its lines, which a later release may change."""
    lines = (
        line if line.kind in ("adjustment", "tax") else line.model_copy(update={"description": ""})
        for line in bill.lines
    )
    return bill.model_copy(update={"lines": tuple(lines)})


def _item_faults(bill: Statement, evidence: StatementEvidence) -> Iterator[str]:
    """Items need only add up: how a release shares the lines among them moves no amount due."""
    shared = sum(line.amount for line in bill.lines if line.kind in ("time", "usage", "estimate"))
    if sum(item.amount for item in bill.items) != shared:
        yield "The items do not add up to the lines for time and usage"
    for item in (item for item in bill.items if item.usage is not None):
        amounts = [half_up(part.hours * part.rate, bill.digits) for part in item.time]
        if (
            amounts != [part.amount for part in item.time]
            or sum(amounts) + (item.usage or 0) != item.amount
        ):
            yield f"The amount of {item.name} does not follow from its hours and usage"
    billed_ms = sum(item.billed_ms or 0 for item in bill.items)
    work_ms = sum(item.work_ms or 0 for item in bill.items)
    if (work_ms, billed_ms) != (bill.time.raw_ms or 0, bill.time.billed_ms or 0):
        yield "The items do not add up to the time"
    names = {row.item for rows in (evidence.time, evidence.requests) for row in rows}
    # Where time is withheld, an item that had nothing else has no row in the evidence.
    shown = {item.name for item in bill.items if item.amount or item.work_ms is not None}
    if shown - names - {REMAINDER}:
        yield "An item is not in the evidence"


def _rounding_faults(bill: Statement, units: Sequence[RoundedTime]) -> Iterator[str]:
    """The faults in the rounded time, which a statement shows by day, by unit, or both."""
    billed = Counter[date]()
    for unit in units:
        billed[unit.day] += unit.billed_ms
    for day in bill.days:
        if day.billed_ms not in (None, billed[day.date]):
            yield f"The time billed on {day.date} does not follow from the evidence"
    shown = [(unit.date, unit.rate, unit.raw_ms, unit.billed_ms) for unit in bill.time.units]
    if shown and shown != [(unit.day, unit.rate, unit.raw_ms, unit.billed_ms) for unit in units]:
        yield "The list of rounded times does not follow from the evidence"


def _model_faults(report: Report, evidence: StatementEvidence) -> Iterator[str]:
    used, shown = Counter[str](), Counter[str]()
    for request in evidence.requests:
        used[request.model] += request.tokens
    for model in report.models:
        shown[model.name] += model.usage.tokens.total
    if used != shown or used.total() != report.totals.tokens.total:
        yield "The tokens of the models are not those of the evidence"


def _cost_faults(report: Report, evidence: StatementEvidence) -> Iterator[str]:
    """The tables of models and of prices show what is billed, and more only for unbilled usage."""
    billed, shown = Counter[tuple[object, ...]](), Counter[tuple[object, ...]]()
    prices_in = attrgetter(*BUCKETS)
    for request in evidence.requests:
        billed[request.model,] += nanos(request.cost)
        if request.price is not None and request.price < len(evidence.prices):
            billed[request.model, prices_in(evidence.prices[request.price])] += nanos(request.cost)
            billed[request.model, evidence.prices[request.price].search] += request.searches
    for model in report.models:
        shown[model.name,] += nanos(model.usage.cost.effective)
    for row in report.prices.used if report.prices else ():
        shown[row.model, prices_in(row)] += nanos(row.cost)
        shown[row.model, row.search] += row.searches
    unbilled = {request.model for request in evidence.requests if request.billing not in BILLED}
    wrong = {key[0] for key in billed - shown} | ({key[0] for key in shown - billed} - unbilled)
    for name in sorted(map(str, wrong)):
        yield f"The cost or the prices of {name} are not those of the evidence"


def _usage_faults(bill: Statement, evidence: StatementEvidence) -> Iterator[str]:
    """The tables of billed usage and of estimates hold the evidence's tokens and costs."""
    used, shown = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for request in evidence.requests:
        used[request.model, "tokens"] += request.tokens
        used[request.model, "cost"] += nanos(request.cost)
        if request.billing == "estimate":
            used[request.model, "counts"] += request.tokens + request.searches
    for row in bill.usage:
        shown[row.model, "tokens"] += row.tokens
        shown[row.model, "cost"] += nanos(row.cost)
    for estimate in bill.estimates:
        shown[estimate.model, "counts"] += sum(part.count for part in estimate.parts)
    if used != shown:
        yield "The usage by model is not that of the evidence"


def _row_faults(
    period: Range, idle_minutes: int | None, evidence: StatementEvidence
) -> Iterator[str]:
    first, last = period.first, period.last
    days = usual = Period(zone(period.timezone), first, last)
    if evidence.bounds:
        days = usual.with_bounds((to_instant(evidence.bounds[0]), to_instant(evidence.bounds[1])))
        if max(abs(days.start - usual.start), abs(days.end - usual.end)) > _ZONES_APART_MS:
            yield "The month's bounds are further from its days than any two time zones are"
            return
    # An attended pause is dated as the work that follows it, so it can begin the day before.
    pause = timedelta(minutes=min(idle_minutes or 0, 1440))

    def is_on(day: date, at: datetime | None, lead: timedelta = timedelta()) -> bool:
        earliest = days.day(to_instant(at)) if at else day
        latest = days.day(to_instant(at + lead)) if at else day
        return earliest <= day <= latest and (first or day) <= day <= (last or day)

    for row in evidence.time:
        if not is_on(row.date, row.start, pause):
            yield f"The time at {row.start} is not in the period, or not on its day"
    for request in evidence.requests:
        which = f"The request at {request.at}" if request.at else f"A request on {request.date}"
        if not is_on(request.date, request.at):
            yield f"{which} is not in the period, or not on its day"
        elif not _is_priced_right(request, evidence):
            yield f"{which} does not cost what its price gives"
    for before, row in pairwise(
        sorted(evidence.time, key=lambda stint: (stint.person, stint.start))
    ):
        ended = to_instant(before.start) + before.ms
        if before.person == row.person and ended > to_instant(row.start):
            yield f"The time at {row.start} is counted twice"


def _is_priced_right(request: EvidenceRequest, evidence: StatementEvidence) -> bool:
    if request.billing != "estimate":
        return request.billing == "usage" or not request.cost
    if request.price is None or request.price >= len(evidence.prices):
        return False
    counts = [getattr(request, name) for name in CHARGED]
    expected = evidence.prices[request.price].as_rate().cost(*counts)
    # A price is stated to the nano-dollar per million tokens, and a cost to the nano-dollar.
    return abs(request.cost - dollars(expected)) <= dollars(
        10 + request.searches + sum(counts) // 10**6
    )
