"""A timesheet: a row for each person, client, day, project and item."""

from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace

from pisnap.apportion import apportion
from pisnap.billing.billable import Stint
from pisnap.config.clients import Client
from pisnap.ledger.core import Ledger
from pisnap.query import Query
from pisnap.report.account import Account
from pisnap.report.basis import Basis
from pisnap.report.figures import grouped
from pisnap.report.resolve import resolve


def timesheet(ledger: Ledger, query: Query) -> list[SimpleNamespace]:
    """One client's time, or else every client's and that which is nobody's. It is not rounded."""
    whole, rows = resolve(ledger, query), list[SimpleNamespace]()
    fixed = replace(query, first=whole.period.first, last=whole.period.last, preset=None)
    for key in [query.client] if query.client else ledger.config.clients:
        basis, client = resolve(ledger, replace(fixed, client=key)), ledger.config.client(key)
        account, name = Account(basis, client), basis.names.client(key, client.name)
        rows += _rows(basis, account.stints, name, is_billable=client.bills_time)
        rows += _rows(basis, account.free_stints(), name, is_billable=False)
    unassigned = [part for part in whole.parts if not part.attribution.clients]
    rows += _rows(whole, Account(whole, Client(), unassigned).stints, "", is_billable=False)
    return sorted(rows, key=lambda row: (row.date, row.person, row.start))


def _rows(
    basis: Basis, stints: list[Stint], client: str, *, is_billable: bool
) -> Iterator[SimpleNamespace]:
    groups = grouped(stints, lambda one: (one.person, one.day, one.project, one.item))
    lengths = [sum(stint.ms for stint in group) for group in groups.values()]
    seconds = apportion((sum(lengths) + 500) // 1000, lengths)
    emails = {} if basis.query.redact else basis.config.emails
    for ((person, day, project, item), group), count in zip(groups.items(), seconds, strict=True):
        start = basis.local(max(min(stint.start for stint in group), basis.period.midnight(day)))
        user = person or basis.config.issuer.name or ""
        if count:
            yield SimpleNamespace(
                person=basis.names.optional("person", user) or "",
                email=emails.get(user, ""),
                client=client,
                project=project,
                item=item,
                billable="Yes" if is_billable else "No",
                date=day,
                start=f"{start:%H:%M:%S}",
                duration=f"{count // 3600:02d}:{count // 60 % 60:02d}:{count % 60:02d}",
            )
