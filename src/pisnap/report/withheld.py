"""What a client's terms keep from that client: time that is not billed, and a folded markup."""

from collections.abc import Iterable
from datetime import datetime
from types import SimpleNamespace
from typing import TypeVar

from pisnap.config.clients import Client
from pisnap.report.dto.base import Model
from pisnap.report.dto.caveats import Prices
from pisnap.report.dto.report import Report
from pisnap.report.dto.statement import Statement
from pisnap.report.figures import dollars, nanos

M = TypeVar("M", bound=Model)

# Statements of earlier revisions withheld nothing, and must still verify.
_FIRST_REVISION = 3
_INSTANTS = ("at", "first_at", "last_at", "started_at", "ended_at")
_DURATIONS = ("duration_ms", "wall_ms", "waiting_ms", "work_ms", "segments_ms")


def less_withheld(report: Report, client: Client | None, revision: int) -> Report:
    """A statement as its client gets it. Any other report is returned as it is."""
    if not (report.statement and client) or revision < _FIRST_REVISION:
        return report
    sent = report if client.bills_time else _without_time(report, report.statement)
    if client.folded_markup and report.prices:
        sent = _with(sent, prices=_as_issuers(report.prices))
    return sent


def _without_time(report: Report, bill: Statement) -> Report:
    """A statement that says on which days there was work, but not when or for how long."""
    return _with(
        report,
        statement=_with(
            bill,
            time=_with(bill.time, raw_ms=None, idle_minutes=None),
            days=_each(bill.days, raw_ms=None),
            items=_each(bill.items, work_ms=None),
            no_charge=_each(bill.no_charge, work_ms=None),
        ),
        work=None,
        hours=(),
        models=_each(report.models, speed=None),
        sessions=tuple(
            _with(row, first_at=_midnight(row.first_at), last_at=_midnight(row.last_at))
            for row in report.sessions
        ),
    )


def row_without_time(row: object) -> SimpleNamespace:
    """A row of a CSV table with days in place of its times, and no durations."""
    cells = vars(row)
    days = {name: cells[name].date() for name in _INSTANTS if cells.get(name)}
    # A task that no timer recorded is named by its evidence and its start.
    ids = ["id"] if "evidence" in cells and cells["id"].startswith(cells["evidence"]) else []
    return SimpleNamespace(**cells | days | dict.fromkeys((*_DURATIONS, *ids)))


def _as_issuers(prices: Prices) -> Prices:
    """Prices that a markup has raised are the issuer's own, and no longer the table's."""
    return _with(
        prices,
        table=None,
        from_table=dollars(0),
        from_configuration=dollars(nanos(prices.from_table + prices.from_configuration)),
        used=_each(prices.used, source="configuration"),
    )


def _midnight(at: datetime | None) -> datetime | None:
    return at and at.replace(hour=0, minute=0, second=0, microsecond=0)


def _with(model: M, **fields: object) -> M:
    return model.model_copy(update=fields)


def _each(rows: Iterable[M], **fields: object) -> tuple[M, ...]:
    return tuple(_with(row, **fields) for row in rows)
