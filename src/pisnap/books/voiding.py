"""Withdrawing a statement. Its folder and its reference stay, and its work can be billed again."""

from datetime import date, datetime
from pathlib import Path

from pisnap.books import shelf
from pisnap.books.contents import Books, Posted
from pisnap.books.overview import refresh_overviews
from pisnap.books.record import Record, Void
from pisnap.errors import FileError, UsageError
from pisnap.facts.text import printable
from pisnap.zones import zone


def void(books: Path, reference: str, reason: str, *, day: date | None = None) -> Posted:
    """Record that a statement no longer stands, as of `day` or else today, and return it."""
    if not (reason := printable(reason).strip()):
        raise UsageError("--reason cannot be empty")
    if not books.is_dir():
        raise FileError(f"no such folder: {books}")
    with shelf.locked(books):
        contents = Books(books)
        row = _standing(contents, reference.strip())
        timezone = contents.timezone(row.month) or "UTC"
        record = Record(
            number=contents.next_number,
            month=row.month,
            date=day or datetime.now(zone(timezone)).date(),
            timezone=timezone,
            is_whole=contents.is_whole(row.month),
            void=Void(reference=row.sent.reference, reason=reason),
        )
        shelf.add_to_month(books / row.month, {record.file_name: record.as_bytes()})
        try:
            refresh_overviews(books)
        except FileError as error:
            raise FileError(f"{reference} is void, but an overview is stale: {error}") from None
    return row._replace(status="void")


def _standing(books: Books, reference: str) -> Posted:
    row = next((row for row in books.statements if row.sent.reference == reference), None)
    if row is None:
        raise UsageError(f"{books.folder} has no statement {reference!r}")
    if row.status == "void":
        raise UsageError(f"{reference} was voided on {books.voids[reference].date}")
    if row.status == "replaced":
        later = next(other for other in books.statements if other.sent.replaces == reference)
        raise UsageError(f"{reference} no longer stands, as {later.sent.reference} replaced it")
    # A carried line is its month less what stood, so what stood must stay.
    for month in (row.month, *(carry.month for carry in row.carries)):
        for last, _ in books.carries(month, row.client)[-1:]:
            if last is not row:
                raise UsageError(
                    f"{last.sent.reference} bills late work of {month} on top of {reference}; "
                    "void that first"
                )
    return row
