"""Checking a folder that a client was sent, with nothing but what is in it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import pairwise
from pathlib import Path

from pydantic import ValidationError

from pisnap.billing.time import Unit, units_of
from pisnap.books import manifest
from pisnap.books.evidence import SCHEMA, Evidence, Request
from pisnap.books.folder import EVIDENCE, JSON, NAMES, PAGE, PDF, README, Files, read_folder
from pisnap.config.clients import Client
from pisnap.errors import FileError, UsageError
from pisnap.facts.instants import to_instant
from pisnap.prices.rates import BUCKETS
from pisnap.proof.totals import total_in
from pisnap.proof.verify import SavedPage, Verdict
from pisnap.report.dto.report import Report
from pisnap.report.dto.statement import Statement
from pisnap.report.figures import dollars, nanos
from pisnap.report.saved import DamagedReport, parse_json, parse_report
from pisnap.report.sections.statement import amounts
from pisnap.zones import zone

_HASHED = NAMES - {manifest.NAME, manifest.SIGNATURE}
_PDF_LIMIT = f"The text of {PDF} was not compared; {PAGE} is the one that was checked."
_LIMIT = "This shows that the amounts follow from the evidence, not that the logs were honest."


def audit(folder: Path, signer: bytes | None = None) -> Verdict:
    """Whether the files are intact, and every amount follows from the evidence.

    `signer` is the public key, as in a `.pub` file, that must have signed the folder.
    """
    files = read_folder(folder)
    if manifest.NAME not in files and EVIDENCE not in files:
        raise UsageError(f"{folder} is not a closed statement; name a client's own folder")
    if signer is not None and not re.match(rb"\s*(ssh|ecdsa|sk)-\S+ \S+[^\n]*\s*$", signer):
        raise UsageError("--signer takes one public key, as in the file id_ed25519.pub")
    if faults := changed_files(files):
        return Verdict(False, "the folder was changed after it was made", faults)
    try:
        report, evidence = parse_report(files[JSON]), _parse_evidence(files[EVIDENCE])
        is_signed, remark = _signature(files, evidence, signer)
        if not is_signed:
            return Verdict(False, remark, [])
        faults = list(_faults(files, report, evidence))
    except (DamagedReport, UsageError, ValidationError, ArithmeticError) as error:
        faults = [str(error).partition("\n")[0]]
    if faults:
        return Verdict(False, "the statement does not follow from its evidence", faults)
    remarks = [remark, _PDF_LIMIT, _LIMIT] if PDF in files else [remark, _LIMIT]
    return Verdict(True, "every amount follows from the evidence", remarks)


def changed_files(files: Files) -> list[str]:
    listed = files.get(manifest.NAME, b"")
    present = {name: one for name, one in files.items() if name in _HASHED}
    expected = set(re.findall(r"(?m)^[0-9a-f]{64}  (.+)$", listed.decode(errors="replace")))
    faults = [
        f"{name} is missing"
        for name in sorted({*expected, PAGE, JSON, EVIDENCE, README, manifest.NAME} - set(files))
    ]
    faults += [f"{name} is no part of a statement" for name in files if name not in NAMES]
    faults += [
        f"{name} is not in {manifest.NAME}" for name in present if listed and name not in expected
    ]
    faults += [
        f"{name} does not have its hash in {manifest.NAME}"
        for name, data in present.items()
        if name in expected and manifest.manifest_of({name: data}) not in listed
    ]
    if not faults and manifest.manifest_of(present) != listed:
        faults.append(f"{manifest.NAME} is not as pisnap writes it")
    return faults


def _parse_evidence(data: bytes) -> Evidence:
    parsed = parse_json(data)
    schema = parsed.get("schema") if isinstance(parsed, dict) else None
    if (
        isinstance(schema, str)
        and re.fullmatch(r"pisnap\.evidence/\d{1,6}", schema)
        and schema != SCHEMA
    ):
        raise FileError(f"its evidence, {schema}, is newer than {SCHEMA}; upgrade pisnap")
    return Evidence.model_validate_json(data, strict=True)


def _signature(files: Files, evidence: Evidence, signer: bytes | None) -> tuple[bool, str]:
    """Whether the signature is all that it should be, and what to say of it."""
    signature = files.get(manifest.SIGNATURE)
    if signature is None:
        if evidence.is_signed or signer:
            return False, f"it has no signature: {manifest.SIGNATURE} is missing"
        return True, "It is not signed, so who made it was not checked."
    try:
        key = manifest.signer_of(files[manifest.NAME], signature, signer)
    except manifest.NoSshKeygen:
        if signer:
            raise
        return True, "The signature was not checked, as that needs `ssh-keygen`."
    if key is None:
        return False, "it was not signed with this key" if signer else "its signature is not valid"
    if signer:
        return True, f"It was signed with the given key, {key}."
    return True, f"Who signed it was not checked; give --signer for that. The key is {key}."


def _faults(files: Files, report: Report, evidence: Evidence) -> Iterator[str]:
    if (bill := report.statement) is None:
        raise DamagedReport(f"{JSON} is no statement")
    yield from _amount_faults(report, bill, evidence)
    yield from _model_faults(report, evidence)
    yield from _row_faults(report, evidence)
    page = SavedPage(files[PAGE]).judge(report)
    if not page.holds:
        yield f"{PAGE} does not show what {JSON} holds"
    if PDF in files and total_in(files[PDF]) != total_in(files[JSON]):
        yield f"{PDF} is of another total than {JSON}"


def _amount_faults(report: Report, bill: Statement, evidence: Evidence) -> Iterator[str]:
    client, key = Client.model_validate(evidence.terms), report.options.client or ""
    billable = evidence.billable(report.range.first, report.range.last)
    for name, value in amounts(billable, key, client).items():
        if getattr(bill, name) != value:
            shown = f"{getattr(bill, name)}, not {value}" if name == "total" else "different"
            yield f"The statement's `{name}` is {shown} when worked out from the evidence"
    units, time = units_of(billable.stints, key, client), bill.time
    billed_ms = sum(unit.billed_ms for unit in units) if client.bills_time else None
    rounding = client.rounding if client.bills_time else None
    if (time.billed_ms, time.kind, dict(time.rounding or ())) != (
        billed_ms,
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
    days = {day.date: (day.raw_ms, day.tokens, nanos(day.cost)) for day in bill.days}
    for day in sorted({*days, *worked, *tokens}):
        if days.get(day) != (worked[day], tokens[day], costs[day]):
            yield f"The time or the usage on {day} is not that of the evidence"
    if time.raw_ms != worked.total():
        yield "The time worked is not that of the evidence"
    if (old := bill.replaces) and old.difference != bill.total - old.total:
        yield "The difference from the statement that it replaces is wrong"


def _rounding_faults(bill: Statement, units: Sequence[Unit]) -> Iterator[str]:
    """A statement shows how its time was rounded day by day, or unit by unit, or both."""
    billed = Counter[date]()
    for unit in units:
        billed[unit.day] += unit.billed_ms
    for day in bill.days:
        if day.billed_ms not in (None, billed[day.date]):
            yield f"The time billed on {day.date} does not follow from the evidence"
    shown = [(one.date, one.rate, one.raw_ms, one.billed_ms) for one in bill.time.units]
    if shown and shown != [(one.day, one.rate, one.raw_ms, one.billed_ms) for one in units]:
        yield "The list of rounded times does not follow from the evidence"


def _model_faults(report: Report, evidence: Evidence) -> Iterator[str]:
    used, shown = Counter[str](), Counter[str]()
    for request in evidence.requests:
        used[request.model] += request.tokens
    for model in report.models:
        shown[model.name] += model.usage.tokens.total
    if used != shown or used.total() != report.totals.tokens.total:
        yield "The tokens of the models are not those of the evidence"


def _row_faults(report: Report, evidence: Evidence) -> Iterator[str]:
    days, first, last = zone(report.range.timezone), report.range.first, report.range.last

    def is_on(day: date, at: datetime) -> bool:
        return at.astimezone(days).date() == day and (first or day) <= day <= (last or day)

    for row in evidence.time:
        if not is_on(row.date, row.start):
            yield f"The time at {row.start} is not in the period, or not on its day"
    for request in evidence.requests:
        if not is_on(request.date, request.at):
            yield f"The request at {request.at} is not in the period, or not on its day"
        elif not _is_priced_right(request, evidence):
            yield f"The request at {request.at} does not cost what its price gives"
    for before, row in pairwise(sorted(evidence.time, key=lambda one: (one.person, one.start))):
        ended = to_instant(before.start) + before.ms
        if before.person == row.person and ended > to_instant(row.start):
            yield f"The time at {row.start} is counted twice"


def _is_priced_right(request: Request, evidence: Evidence) -> bool:
    if request.billing != "estimate":
        return request.billing == "usage" or not request.cost
    if request.price is None or request.price >= len(evidence.prices):
        return False
    counts = [getattr(request, name) for name in BUCKETS]
    expected = evidence.prices[request.price].as_rate().cost(*counts)
    # A price is stated to the nano-dollar per million tokens, and a cost to the nano-dollar.
    return abs(request.cost - dollars(expected)) <= dollars(10 + sum(counts) // 10**6)
