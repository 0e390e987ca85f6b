"""The issuer's own page on a month: what is due, what is not billed, and what it cost.

It follows from the books alone, so each `close` and `void` writes it afresh.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pisnap.atomic import write_whole
from pisnap.books.contents import Books, Posted
from pisnap.books.folder import PAGE
from pisnap.books.record import Notes, Record, Unbilled
from pisnap.books.register import margins_of, summed
from pisnap.books.unbilled import on_statement
from pisnap.errors import FileError, reason
from pisnap.render.charges import AccountView
from pisnap.render.html import environment, head_values, stylesheet
from pisnap.render.register import margin_cells, margin_notes, signed
from pisnap.report.dto.register import Earner, Margin
from pisnap.report.figures import grouped

OVERVIEW = "overview.html"
# Release 0.2 wrote a page for each close, and they alone show its costs and what was forced.
_EARLIER_PAGES = "from-0.2"
_OF_ANY_RELEASE = re.compile(rb'<p class="eyebrow">[^<]* for you alone, not for a client</p>')
_OF_THIS_RELEASE = b'<header class="masthead" id="month">'


class Overview(NamedTuple):
    month: str
    is_draft: bool
    standing: list[Posted]
    withdrawn: list[tuple[Posted, str]]  # each with what became of it
    advice: list[str]
    seen: tuple[str, ...]
    unbilled: list[Unbilled]
    is_unbilled_whole: bool  # release 0.2 recorded no unassigned work
    other_months: list[str]
    margins: tuple[Earner, ...]
    margin: Margin


def is_overview(page: bytes) -> bool:
    return bool(_OF_ANY_RELEASE.search(page))


def _overview_of(books: Books, month: str, *, is_draft: bool) -> Overview:
    records, margins = books.records_of(month), margins_of(books, month)
    last = next((record for record in reversed(records) if record.notes), None)
    notes = (last and last.notes) or Notes()
    rows = [row for row in books.statements if row.month == month]
    accepted = (remark for record in records for remark in record.accepted)
    return Overview(
        month=month,
        is_draft=is_draft,
        standing=sorted(books.standing(month).values(), key=lambda row: row.client),
        withdrawn=[(row, _fate(books, row)) for row in rows if row.status != "issued"],
        advice=list(dict.fromkeys((*notes.advice, *accepted))),
        seen=notes.seen,
        unbilled=[
            *_still_open(books, last),
            *_unbilled(books, month),
            *_voided(books, month, last),
        ],
        is_unbilled_whole=last is not None,
        other_months=list(_other_months(books, month, last)),
        margins=margins,
        margin=Margin(**summed(margins)),
    )


def _fate(books: Books, row: Posted) -> str:
    if (record := books.voids.get(row.sent.reference)) and record.void:
        return f"Void since {record.date}: {record.void.reason}"
    later = (other.sent for other in books.statements if other.sent.replaces == row.sent.reference)
    return f"Replaced by {next(later).reference or 'this draft'}"


def _still_open(books: Books, last: Record | None) -> Iterator[Unbilled]:
    """What a month's last close left in no entry, unless a later month has carried or waived it."""
    if last and last.notes:
        later = [record for record in books.records if record.number > last.number]
        for row in last.notes.unbilled:
            if not any(_decides(record, last.month, row.client) for record in later):
                yield row


def _unbilled(books: Books, month: str) -> Iterator[Unbilled]:
    """What the clients' terms and the issuer's decisions leave unbilled."""
    for _, entry in books.entries(month).values():
        yield from entry.unbilled
    for key, row in books.standing(month).items():
        if not row.entry and row.issued and (bill := row.issued.report.statement):
            yield from on_statement(key, bill)
    for waiver in books.waivers(month):
        what = "late work, " + ("for which nothing was due" if waiver.is_free else "waived")
        worth = f"{signed(waiver.amount)} {waiver.currency} before tax" if waiver.amount else None
        yield Unbilled(client=waiver.client, what=what, note=worth)


def _voided(books: Books, month: str, last: Record | None) -> Iterator[Unbilled]:
    """The work that a void statement had, until a later close has seen to it."""
    for row in (row for row in books.statements if row.status == "void"):
        sent, number = row.sent, books.voids[row.sent.reference].number
        if last and last.number > number:
            continue
        amounts = [carry.amount for carry in row.carries if carry.month == month]
        later = (record for record in books.records if record.number > number)
        if row.month == month:
            amounts = [sent.net]
        elif any(_decides(record, month, row.client) for record in later):
            continue
        for amount in amounts:
            what = f"{'work' if row.month == month else 'late work'} on {sent.reference}, now void"
            worth = f"{signed(amount)} {sent.currency} before tax"
            yield Unbilled(client=row.client, what=what, note=worth)


def _decides(record: Record, month: str, client: str | None) -> bool:
    """Whether a record carries or waives a client's late work of a month."""
    decided = [(waiver.month, waiver.client) for waiver in record.waivers]
    decided += ((carry.month, entry.client) for entry in record.entries for carry in entry.carries)
    return (month, client) in decided


def _other_months(books: Books, month: str, last: Record | None) -> Iterator[str]:
    """Late work that crossed into or out of this month, and what earlier months leave unbilled."""
    for row in (row for row in books.statements if row.status == "issued"):
        for carry in row.carries:
            if month in (row.month, carry.month):
                worth = f"{signed(carry.amount)} {row.sent.currency} of late work of {carry.month}"
                yield f"{row.client}: {worth} is billed on {row.sent.reference or 'this draft'}"
    for record in books.records_of(month):
        for waiver in record.waivers:
            if waiver.month != month and not waiver.is_free:
                worth = f"{signed(waiver.amount)} {waiver.currency} of " if waiver.amount else ""
                yield f"{waiver.client}: {worth}late work of {waiver.month} was waived"
    if last and last.notes:
        closed_since = {
            record.month for record in books.records if record.number > last.number and record.notes
        }
        for earlier, remarks in last.notes.earlier.items():
            yield from () if earlier in closed_since else remarks


def render_overview(books: Books, month: str, *, is_draft: bool = False) -> bytes:
    view = _overview_of(books, month, is_draft=is_draft)
    themes = [record.notes.theme for record in books.records if record.notes]
    css = stylesheet(themes[-1] if themes else "light", "charges")
    page = environment().get_template("books/overview.html")
    return page.render(
        view._asdict(),
        due=sorted(grouped(view.standing, lambda row: row.sent.currency).items()),
        accounts=list(map(AccountView, books.charges(month))),
        names=books.client_names(),
        statement_page=PAGE,
        signed=signed,
        margin_cells=margin_cells,
        margin_notes=list(margin_notes(view.margins)),
        **head_values(css),
    ).encode()


def refresh_overviews(folder: Path) -> None:
    """Bring each recorded month's page up to date. Call it with the books locked."""
    books = Books(folder)
    for month in dict.fromkeys(record.month for record in reversed(books.records)):
        path, page = folder / month / OVERVIEW, render_overview(books, month)
        try:
            _put_aside_earlier_pages(path.parent)
            is_current = path.is_file() and path.read_bytes() == page
        except OSError as error:
            raise FileError(f"cannot write {path}: {reason(error)}") from None
        if not is_current:
            write_whole(path, [page])


def _put_aside_earlier_pages(month: Path) -> None:
    for path in sorted(month.glob("overview*.html")):
        if is_overview(page := path.read_bytes()) and _OF_THIS_RELEASE not in page:
            (month / _EARLIER_PAGES).mkdir(exist_ok=True)
            path.replace(month / _EARLIER_PAGES / path.name)
