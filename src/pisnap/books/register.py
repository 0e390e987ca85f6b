"""The register: what was issued, its totals and each client's margin, from the books alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from pisnap.apportion import apportion
from pisnap.arguments import AnyPath, as_path
from pisnap.books.contents import Books, Posted, open_books
from pisnap.books.record import MonthCost
from pisnap.formats import rounded
from pisnap.report.dto.register import (
    Earner,
    Margin,
    MonthMargin,
    Register,
    StatementRow,
    Total,
    WhyUnknown,
)
from pisnap.report.figures import grouped, nanos

_ZERO = Decimal("0.00")
_NAMES = {
    "unassigned": "Unassigned work",
    "unused-plans": "Unused plans",
    "unlogged": "Charges with no logs",
}


class _Whose(NamedTuple):
    kind: Literal["client", "unassigned", "unused-plans", "unlogged"]
    client: str | None = None


class _Cost(NamedTuple):
    known: Decimal
    unknown: tuple[WhyUnknown, ...]


def register(books: AnyPath, year: int | None = None) -> Register:
    """The statements of one year's months, or of all. It reads no log and no configuration."""
    return register_of(open_books(as_path(books)), year)


def register_of(books: Books, year: int | None = None) -> Register:
    rows = [_row(row) for row in books.statements if year in (None, int(row.month[:4]))]
    rows.sort(key=lambda row: (row.month, len(row.reference), row.reference))
    margins = margins_of(books)
    return Register(
        year=year,
        statements=tuple(rows),
        totals=tuple(_totals([row for row in rows if row.status == "issued"])),
        margins=margins,
        margin=Margin(**summed(margins)),
    )


def _row(row: Posted) -> StatementRow:
    sent = {name: value for name, value in row.sent if name in StatementRow.model_fields}
    return StatementRow(client=row.client, month=row.month, status=row.status, **sent)


def _totals(standing: Sequence[StatementRow]) -> Iterator[Total]:
    groups = grouped(standing, lambda row: (int(row.month[:4]), row.currency))
    for (year, currency), rows in sorted(groups.items()):
        for client, own in (*sorted(grouped(rows, lambda row: row.client).items()), (None, rows)):
            yield Total(
                year=year,
                client=client,
                currency=currency,
                count=len(own),
                net=sum((row.net for row in own), Decimal(0)),
                tax=sum((row.tax for row in own), Decimal(0)),
                total=sum((row.total for row in own), Decimal(0)),
            )


def margins_of(books: Books, month: str | None = None) -> tuple[Earner, ...]:
    """Each client, and then the costs that are no client's, over one month or all."""
    revenues, costs = _revenues(books), _costs(books)
    months = defaultdict[_Whose, list[MonthMargin]](list)
    for key in sorted(revenues.keys() | costs.keys()):
        whose, name = key
        cost, amounts = costs.get(key, _Cost(_ZERO, ())), revenues.get(key, [])
        if month in (None, name) and (amounts or cost.known or cost.unknown):
            figures = _figures(_sum(amounts), cost.known, cost.unknown)
            months[whose].append(MonthMargin(month=name, **figures))
    names = books.client_names()
    return tuple(
        Earner(
            kind=kind,
            client=client,
            name=names.get(client, client) if client else _NAMES[kind],
            months=tuple(rows),
            **summed(rows),
        )
        for (kind, client), rows in months.items()
    )


def summed(rows: Sequence[Margin]) -> dict[str, Any]:
    """The fields of the margin of several rows together."""
    unknown = (cause for row in rows for cause in row.unknown if cause != "no-exchange")
    known_cost = sum((row.known_cost for row in rows), _ZERO)
    return _figures(_sum(row.revenue for row in rows), known_cost, tuple(dict.fromkeys(unknown)))


def _figures(
    revenue: Decimal | None, known: Decimal, unknown: tuple[WhyUnknown, ...]
) -> dict[str, Any]:
    return {
        "revenue": revenue,
        "cost": None if unknown else known,
        "margin": None if unknown or revenue is None else revenue - known,
        "known_cost": known,
        "unknown": ("no-exchange", *unknown) if revenue is None else unknown,
    }


def _sum(amounts: Iterable[Decimal | None]) -> Decimal | None:
    listed = list(amounts)
    return None if None in listed else sum(filter(None, listed), _ZERO)


def _revenues(books: Books) -> dict[tuple[_Whose, str], list[Decimal | None]]:
    """US dollars, by whose work of which month earned them, at each statement's own rate."""
    revenues = defaultdict[tuple[_Whose, str], list[Decimal | None]](list)
    for row in (row for row in books.statements if row.status == "issued"):
        late = [(carry.month, carry.amount) for carry in row.carries]
        rate, own = row.sent.exchange, row.sent.net - sum(amount for _, amount in late)
        for month, amount in (*late, (row.month, own)):
            dollars = rounded(amount / rate, 2) if rate else None if amount else _ZERO
            revenues[_Whose("client", row.client), month].append(dollars)
    return revenues


def _costs(books: Books) -> dict[tuple[_Whose, str], _Cost]:
    # A folder shows what was billed for usage, which need not be what it cost.
    costs = {
        (_Whose("client", row.client), row.month): _Cost(_ZERO, ("no-record",))
        for row in books.statements
        if not row.entry
    }
    for month, recorded in grouped(books.costs(), lambda cost: cost.month).items():
        parts = dict(part for cost in recorded for part in _parts(cost))
        # Rounded together, so that the shares of a fee still add up to it.
        cents = int(100 * rounded(sum((part.known for part in parts.values()), _ZERO), 2))
        shares = apportion(cents, [nanos(part.known) for part in parts.values()])
        for (whose, part), share in zip(parts.items(), shares, strict=True):
            costs[whose, month] = part._replace(known=Decimal(share).scaleb(-2))
    return costs


def _parts(cost: MonthCost) -> Iterator[tuple[_Whose, _Cost]]:
    gaps: dict[WhyUnknown, bool] = {
        "no-fee": cost.fees is None,
        "no-price": cost.has_unpriced,
        "no-payer": cost.has_unknown_payer,
    }
    whose = _Whose("client", cost.client) if cost.client else _Whose("unassigned")
    unknown = tuple(cause for cause, applies in gaps.items() if applies)
    yield whose, _Cost(cost.metered + (cost.fees or 0), unknown)
    if not cost.client:
        unknown = ("no-fee",) if cost.unused_fees is None else ()
        yield _Whose("unused-plans"), _Cost(cost.unused_fees or _ZERO, unknown)
        yield _Whose("unlogged"), _Cost(cost.unlogged, ())
