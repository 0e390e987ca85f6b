"""The finding that an address asks for, and a session's ledger as its reader chose to see it."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

from pisnap.query import FindingKind
from pisnap.report import views
from pisnap.report.dto.sessions import LedgerRow
from pisnap.ui.addresses import Address
from pisnap.ui.choices import chosen

_KINDS: tuple[FindingKind, ...] = get_args(FindingKind)


class LedgerView(NamedTuple):
    kinds: list[FindingKind]  # those that mark any request of the whole session
    finding: FindingKind | None
    is_part: bool  # the range or the filters of a list left out some of the finding's requests
    is_by_cost: bool
    rows: Sequence[LedgerRow]


def finding_of(address: Address) -> FindingKind | None:
    return chosen(address, "finding", _KINDS)


def listed_project(address: Address) -> str:
    """The project of the finding's part that led to a session's page, if one did."""
    return address.get("of") if address.target == "session" and address.get("finding") else ""


def ledger_view(
    address: Address, ledger: Sequence[LedgerRow], listed: Sequence[LedgerRow] | None
) -> LedgerView:
    """`listed` has the marked requests that lie within the list's range and filters."""
    finding, rows, is_part = finding_of(address), ledger, False
    if finding:
        whole = views.marked(ledger, finding)
        rows = whole if listed is None else views.marked(listed, finding)
        is_part = len(rows) != len(whole)
    if is_by_cost := chosen(address, "order", ("time", "cost")) == "cost":
        rows = views.dearest_events(rows, finding)
    marked = {mark.kind for row in ledger for mark in row.marks}
    kinds = [kind for kind in _KINDS if kind in marked]
    return LedgerView(kinds, finding, is_part, is_by_cost, rows)
