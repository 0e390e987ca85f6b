"""What the books hold, from their folders and records alone: statements, costs and decisions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple, Self

from pisnap.books import shelf
from pisnap.books.record import Carry, ClientEntry, MonthCost, Record, Sent, Waiver
from pisnap.books.shelf import Issued
from pisnap.days import first_of_month, last_of_month, month_of
from pisnap.errors import FileError
from pisnap.facts.instants import Span
from pisnap.ledger.periods import DAY, Period
from pisnap.query import Query
from pisnap.report.dto.charges import ChargedAccount
from pisnap.report.dto.register import Status
from pisnap.sources.registry import PI
from pisnap.zones import zone


class Posted(NamedTuple):
    """A statement in the books. It stands while its status is "issued"."""

    month: str
    client: str
    sent: Sent
    status: Status
    issued: Issued | None  # None if its folder is gone
    entry: ClientEntry | None  # None if it has no record, as one that release 0.2 closed

    @property
    def carries(self) -> tuple[Carry, ...]:
        """Its lines for late work of earlier months, as far as a record has them."""
        return self.entry.carries if self.entry else ()


class Books:
    def __init__(self, folder: Path) -> None:
        """Read the books. A folder that does not exist holds empty books."""
        self.folder = folder
        self.stamp = shelf.stamp(folder)  # first, so that a close during the reading shows
        self.records = shelf.records_in(folder)
        self.voids = {record.void.reference: record for record in self.records if record.void}
        self.statements = self._statements(shelf.issued_in(folder))  # by month, then by version
        self.months = sorted({row.month for row in self.statements} | self._recorded_months())
        self.next_number = max((record.number for record in self.records), default=0) + 1

    def with_draft(self, record: Record, drafts: Sequence[Posted]) -> Self:
        """The books as they would be if this draft were issued."""
        books, redone = copy(self), {(row.month, row.client) for row in drafts}
        kept = (row for row in self.statements if (row.month, row.client) not in redone)
        books.records, books.statements = [*self.records, record], [*kept, *drafts]
        return books

    def client_names(self) -> dict[str, str]:
        """The latest name of each client in the books, by key."""
        entries = (entry for record in self.records for entry in record.entries)
        names = {row.client: row.sent.name for row in self.statements}
        return names | {entry.client: entry.terms.get("name") or entry.client for entry in entries}

    def standing(self, month: str) -> dict[str, Posted]:
        """A month's standing statements, by client."""
        rows = (row for row in self.statements if row.month == month)
        return {row.client: row for row in rows if row.status == "issued"}

    def costs(self) -> list[MonthCost]:
        """The latest figures of each month and client. A month that 0.2 closed may have none."""
        costs = (cost for record in self.records for cost in record.costs)
        return list({(cost.month, cost.client): cost for cost in costs}.values())

    def charges(self, month: str) -> tuple[ChargedAccount, ...]:
        """A month's latest reconciliation, if it has one."""
        found = (record.charges.get(month) for record in reversed(self.records))
        return next(filter(None, found), ())

    def waivers(self, month: str) -> list[Waiver]:
        waivers = (waiver for record in self.records for waiver in record.waivers)
        return [waiver for waiver in waivers if waiver.month == month]

    def carries(self, month: str, client: str) -> list[tuple[Posted, Carry]]:
        """The lines on which a client's late work of a month stands, the fullest last."""
        found = [
            (row, carry)
            for row in self.statements
            if row.status == "issued" and row.client == client
            for carry in row.carries
            if carry.month == month
        ]
        return sorted(found, key=lambda pair: pair[1].billed)

    def unrecorded_carrier(self, month: str, client: str) -> str | None:
        """A standing statement that bills late work of a month, and has lost its record."""
        for row in self.statements:
            if row.issued and not row.entry and (row.client, row.status) == (client, "issued"):
                bill = row.issued.report.statement
                if bill and any((line.kind, line.month) == ("late", month) for line in bill.lines):
                    return row.sent.reference
        return None

    def unrecorded_sources(self, month: str) -> tuple[str, ...]:
        """The agents that a close without a record is known to have read; none if it has one."""
        rows = (row for row in self.statements if row.month == month and not row.entry)
        reports = [row.issued.report for row in rows if row.issued]
        shown = {source.name for report in reports for source in report.sources}
        return tuple(sorted({PI, *shown})) if reports else ()

    def faults(self) -> Iterator[str]:
        """The signs that a record was lost, or that two copies of the books were joined.

        One that a close has accepted is left out.
        """
        accepted = [remark for record in self.records for remark in record.accepted]
        for fault in self._all_faults():
            if not any(remark.endswith(f": {fault}") for remark in accepted):
                yield fault

    def _all_faults(self) -> Iterator[str]:
        for row in self.statements:
            if row.sent.issued and not row.entry:  # only release 0.2 left none, and it gave no date
                yield f"the record of {row.sent.reference} is missing from {row.month}"
        numbers = Counter(record.number for record in self.records)
        for number in range(min(numbers, default=0) + 1, self.next_number):
            if number not in numbers:
                yield f"record.{number}.json is missing"
        for number in (number for number, count in numbers.items() if count > 1):
            yield f"two records have the number {number}"
        issued = Counter(row.sent.reference for row in self.statements if row.status != "void")
        for reference in (reference for reference, count in issued.items() if count > 1):
            yield f"two statements have the reference {reference}"

    def records_of(self, month: str) -> list[Record]:
        return [record for record in self.records if record.month == month]

    def entries(self, month: str) -> dict[str, tuple[Record, ClientEntry]]:
        """Each client's latest entry, unless its statement no longer stands."""
        records, standing = self.records_of(month), self.standing(month)
        latest = {entry.client: (record, entry) for record in records for entry in record.entries}
        return {
            key: (record, entry)
            for key, (record, entry) in latest.items()
            if entry.statement == (standing[key].sent if key in standing else None)
        }

    def is_whole(self, month: str) -> bool:
        """Whether a month was closed for all clients. Release 0.2 showed that by its overview."""
        if records := self.records_of(month):
            return records[-1].is_whole
        return any((self.folder / month).glob("overview.*html"))

    def timezone(self, month: str) -> str | None:
        """The zone in which a month was closed."""
        folders = (row.issued for row in self.statements if row.month == month)
        zones = [issued.report.range.timezone for issued in folders if issued]
        return [None, *zones, *(record.timezone for record in self.records_of(month))][-1]

    def query(self, month: str, timezone: str) -> Query:
        """A month in a zone. It meets each closed neighbour, with no gap and no overlap."""
        days = _days_of(month, timezone)
        if self.timezone(month) == timezone:
            bounds = self._span(month)
        else:
            before, after = map(self._span, neighbours(month))
            bounds = before[1] if before else days.start, after[0] if after else days.end
        is_moved = bounds != (days.start, days.end)
        return Query(month=month, timezone=timezone, bounds=bounds if is_moved else None)

    def _span(self, month: str) -> Span | None:
        """The time that a month covers, if it is closed."""
        if (timezone := self.timezone(month)) is None:
            return None
        days = _days_of(month, timezone)
        if closes := [record for record in self.records_of(month) if not record.void]:
            return closes[-1].bounds or (days.start, days.end)
        # Release 0.2 could leave a gap between two months. It is the later one's.
        before = self._span(neighbours(month)[0])
        return min(days.start, before[1]) if before else days.start, days.end

    def _recorded_months(self) -> set[str]:
        return {record.month for record in self.records}

    def _statements(self, folders: list[Issued]) -> list[Posted]:
        rows = list(self._found(folders))
        replaced = {row.sent.replaces for row in rows}

        def status(reference: str) -> Status:
            if reference in self.voids:
                return "void"
            return "replaced" if reference in replaced else "issued"

        return sorted(
            (row._replace(status=status(row.sent.reference)) for row in rows),
            key=lambda row: (row.month, shelf.version_of(row.sent.folder), row.sent.folder),
        )

    def _found(self, folders: list[Issued]) -> Iterator[Posted]:
        # By reference, so that a copy of a folder is no second statement.
        by_reference = {
            (issued.report.range.first, issued.report.options.reference): issued
            for issued in reversed(folders)
        }
        for record in self.records:
            for entry in record.entries:
                if sent := entry.statement:
                    issued = by_reference.pop((first_of_month(record.month), sent.reference), None)
                    yield Posted(record.month, entry.client, sent, "issued", issued, entry)
        for issued in by_reference.values():
            month, key = issued.folder.parent.name, issued.report.options.client or ""
            if issued.report.statement:
                yield Posted(month, key, as_sent(issued), "issued", issued, None)


def neighbours(month: str) -> tuple[str, str]:
    """The months before and after one."""
    first = first_of_month(month)
    return month_of(first - DAY), month_of(last_of_month(first) + DAY)


def _days_of(month: str, timezone: str) -> Period:
    first = first_of_month(month)
    return Period(zone(timezone), first, last_of_month(first))


def open_books(folder: Path) -> Books:
    """Books that must be there, so that a mistyped folder never reads as an empty year."""
    if not folder.is_dir():
        raise FileError(f"no such folder: {folder}")
    if not (books := Books(folder)).months:
        raise FileError(f"{folder} holds no closed month; name the folder that `close` writes to")
    return books


def as_sent(issued: Issued, exchange: Decimal | None = None) -> Sent:
    """A statement's row in the books. Without `exchange`, its own lines may show the rate."""
    report, bill = issued.report, issued.report.statement
    assert bill
    rates = (line.rate for line in bill.lines if line.measure == "dollars")
    return Sent(
        reference=report.options.reference or "",
        folder=issued.folder.name,
        name=bill.client.name or report.options.client or "",
        issued=bill.issued,
        currency=bill.currency,
        net=bill.net,
        tax=bill.total - bill.net,
        total=bill.total,
        replaces=bill.replaces.reference if bill.replaces else None,
        exchange=Decimal(1) if bill.currency == "USD" else exchange or next(rates, None),
    )
