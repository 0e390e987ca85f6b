"""Lost requests that a neighbouring month bills, and that a provider charged in this one.

A provider's month is in UTC. In any other zone, some of its hours are on a neighbour's statements.
If their logs are gone, their cost looks like a difference, and would be billed again.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import TYPE_CHECKING

from pydantic import ValidationError

from pisnap.billing.bridge import utc_month
from pisnap.books.evidence import EvidenceRequest, StatementEvidence
from pisnap.books.folder import EVIDENCE, read_folder
from pisnap.ledger.keys import is_paid

if TYPE_CHECKING:
    from pisnap.books.month import Month


def count_gone_at_edge(neighbour: "Month", month: date) -> int:
    """How many billed requests the logs lack, of a neighbour's days that touch a month in UTC."""
    period, utc = neighbour.period, utc_month(month).period
    start, end = max(period.start, utc.start), min(period.end, utc.end)
    if start >= end:
        return 0
    first, last, count = period.day(start), period.day(end - 1), 0
    for key in {*neighbour.closed, *neighbour.today.config.clients}:
        if not (neighbour.is_billed(key) and (gone := neighbour.count_gone(key))):
            continue
        # By day, as evidence need not have the times. Without it, any lost request may be one.
        if (requests := _billed_requests(neighbour, key)) is not None:
            pieces = neighbour.work.pieces
            kept = filter(is_paid, neighbour.held_work(key).intersection(pieces))
            before = sum(first <= request.date <= last for request in requests)
            now = sum(first <= period.day(pieces[paid].at) <= last for paid in kept)
            gone = min(gone, max(before - now, 0))
        count += gone
    return count


def _billed_requests(month: "Month", key: str) -> Sequence[EvidenceRequest] | None:
    """The requests of a client's month, from its latest evidence; None if that is unreadable."""
    carries = month.today.books.carries(month.name, key)
    if issued := (carries[-1][0] if carries else month.standing[key]).issued:
        with suppress(KeyError, ValidationError):
            whole = StatementEvidence.model_validate_json(read_folder(issued.folder)[EVIDENCE])
            late = [row.evidence for row in whole.late if row.month == month.name]
            return [whole, *late][-1].requests
    return None
