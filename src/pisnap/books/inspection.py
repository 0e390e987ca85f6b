"""Verifying what is on disk: one client's folder, a month, or the whole books."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pisnap.arguments import AnyPath, as_path
from pisnap.books import shelf
from pisnap.books.audit import LIMIT, audit_files
from pisnap.books.contents import Books
from pisnap.books.folder import JSON, holds_statement, read_folder
from pisnap.books.overview import OVERVIEW
from pisnap.books.record import Record
from pisnap.books.verify import Verdict
from pisnap.errors import FileError, UsageError
from pisnap.formats import plural
from pisnap.report.saved import parse_report

_DRAFT = "it is a draft, which was never issued, and no closed folder"
_REMEDY = "Restore them from a backup, or close the next month with --accept damaged-books."


class _Label(NamedTuple):
    """What a statement is known by."""

    reference: str | None
    total: str


class _Checked(NamedTuple):
    verdict: Verdict
    label: _Label | None = None  # None unless the verdict holds
    replaces: str | None = None


def audit(folder: AnyPath, signer: bytes | None = None) -> Verdict:
    """Whether the files are intact, and every amount follows from the evidence.

    `folder` is one client's, a month's or that of the books. `signer` is the public key, as in a
    `.pub` file, that must have signed each client's folder.
    """
    if signer is not None and not re.match(rb"\s*(ssh|ecdsa|sk)-\S+ \S+[^\n]*\s*$", signer):
        raise UsageError("--signer takes one public key, as in the file id_ed25519.pub")
    if holds_statement(top := as_path(folder)):
        return _check(top, signer).verdict
    # The folder is a month, under whatever name, or else it holds months.
    months = [top, *sorted(top.glob(shelf.MONTHS))]
    records = {month: shelf.records_of(month) for month in months}
    checked = dict(_check_each(months, signer))
    for path, label in _recorded(records):
        checked[path] = _against_record(checked.get(path), label)
    if not checked:
        raise UsageError(
            f"{folder} holds no closed statement; name a client's folder, a month, the books, "
            "or a page or JSON report"
        )
    voids = {row.void.reference for rows in records.values() for row in rows if row.void}
    verdict = _summary({path.relative_to(top): checked[path] for path in sorted(checked)}, voids)
    # A client may file its folders by month too, but it has no record and no overview.
    is_issuers = any(records[month] or (month / OVERVIEW).exists() for month in months[1:])
    if verdict.holds and is_issuers and (faults := list(Books(top).faults())):
        summary = "each statement follows from its evidence, but the books are damaged"
        return Verdict(False, summary, [*(f"FAIL  {fault}" for fault in faults), _REMEDY])
    return verdict


def _check(folder: Path, signer: bytes | None) -> _Checked:
    files = read_folder(folder)
    if not (verdict := audit_files(files, signer)).holds:
        return _Checked(verdict)
    report = parse_report(files[JSON])
    bill = report.statement
    assert bill
    if bill.is_draft:
        return _Checked(Verdict(False, _DRAFT, []))
    label = _Label(report.options.reference, f"{bill.total} {bill.currency}")
    return _Checked(verdict, label, bill.replaces.reference if bill.replaces else None)


def _check_each(months: Sequence[Path], signer: bytes | None) -> Iterator[tuple[Path, _Checked]]:
    for month in months:
        for folder in filter(holds_statement, month.glob("[!.]*/")):
            try:
                yield folder, _check(folder, signer)
            except FileError as error:  # the other folders still get their verdicts
                yield folder, _Checked(Verdict(False, str(error), []))


def _recorded(records: dict[Path, list[Record]]) -> Iterator[tuple[Path, _Label]]:
    """Each folder that the issuer's records name, and the statement that it should hold."""
    for month, rows in records.items():
        for sent in (entry.statement for record in rows for entry in record.entries):
            if sent:
                yield month / sent.folder, _Label(sent.reference, f"{sent.total} {sent.currency}")


def _against_record(found: _Checked | None, issued: _Label) -> _Checked:
    if found and found.label in (None, issued):
        return found
    fault = "this folder holds another statement" if found else "its folder is missing"
    summary = f"{issued.reference} was issued for {issued.total}, and {fault}"
    return _Checked(Verdict(False, summary, []))


def _summary(checked: dict[Path, _Checked], voids: set[str]) -> Verdict:
    replaced = {row.replaces for row in checked.values() if row.replaces}
    lines = []
    for path, (verdict, label, _) in checked.items():
        if label:
            reference, total = label
            status = ", void" if reference in voids else ", replaced" * (reference in replaced)
            lines.append(f"ok    {path}: {reference} for {total}{status}")
        else:
            lines += [
                f"FAIL  {path}: {verdict.summary}",
                *(f"  {line}" for line in verdict.details),
            ]
    statements = plural(len(checked), "statement")
    if failed := sum(not row.label for row in checked.values()):
        return Verdict(False, f"{failed} of {statements} did not verify", lines)
    lines += [LIMIT, "Verify one folder to see its lines, and what else was not checked."]
    return Verdict(True, f"every amount of {statements} follows from the evidence", lines)
