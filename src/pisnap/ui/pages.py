"""The snapshot's templates, with navigation around them."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PrefixLoader
from markupsafe import Markup

from pisnap.assets import asset_folder
from pisnap.query import EARLIEST_DAY, LATEST_DAY, PRESETS, Query, last_of_month
from pisnap.render import html
from pisnap.report.dto.report import Report
from pisnap.report.dto.sessions import LedgerRow, SessionRow
from pisnap.ui import paging
from pisnap.ui.addresses import RANGE, Address
from pisnap.ui.reports import Made

SESSIONS_PER_PAGE = 50
EVENTS_PER_PAGE = 250


@dataclass(frozen=True)
class Served:
    """What the templates know as `served`, which a snapshot does not have."""

    here: Address
    query: Query
    theme: str
    clients: dict[str, str]
    made: Made | None
    starts_with_range: bool  # one was given on the command line

    def session_link(self, session: SessionRow) -> Address:
        link = self.here.to("session", session.id)
        is_shared = self.made and session.id in self.made.shared_ids
        return link.changed(**{"in": session.project}) if is_shared else link

    def statement_link(self, client: str) -> Address:
        """A whole bill, so with no project filter, and for one month unless a range was chosen."""
        link = self.here.to("statement", client).changed(project=None)
        is_given = link.parameters.keys() & RANGE
        has_range = any(map(link.get, RANGE)) if is_given else self.starts_with_range
        return link if has_range or not self.last_month else link.in_month(self.last_month)

    @property
    def last_month(self) -> date | None:
        """The first day of the month in which the report ends."""
        last = self.made.report.range.last if self.made else None
        return last and last.replace(day=1)

    @property
    def months(self) -> list[date]:
        if self.last_month is None:
            return []
        near = ((self.last_month + timedelta(days)).replace(day=1) for days in (-1, 0, 31))
        return [one for one in near if one >= EARLIEST_DAY and last_of_month(one) <= LATEST_DAY]

    def shows_month(self, month: date) -> bool:
        return (self.query.first, self.query.last) == (month, last_of_month(month))

    @property
    def sort(self) -> str:
        return paging.sort_of(self.here)

    def sessions(self, report: Report) -> paging.Page[SessionRow]:
        rows = paging.in_order(report.sessions, self.sort)
        return paging.page_of(self.here, rows, SESSIONS_PER_PAGE)

    def events(self, report: Report) -> paging.Page[LedgerRow]:
        ledger = report.session.ledger if report.session else ()
        return paging.page_of(self.here, ledger, EVENTS_PER_PAGE)


def render_page(served: Served) -> bytes:
    css = html.stylesheet(served.theme, "ui")
    values: dict[str, Any] = {"document": "no_session.html", "report": None}
    if served.made:
        report = served.made.report
        values = {"document": html.document(report), **html.page_values(report)}
    values |= {"stylesheet": Markup(css), "policy": html.policy(css, form_action="self")}
    page = _environment().get_template("served.html")
    return page.render(values, served=served, presets=PRESETS, orders=paging.ORDERS).encode()


@cache
def _environment() -> Environment:
    """A template in `ui` stands in for the snapshot's of that name, which is "snapshot/NAME"."""
    own, snapshots = (
        FileSystemLoader(asset_folder("templates") / folder, encoding="utf-8-sig")
        for folder in ("ui", "")
    )
    loader = ChoiceLoader([own, snapshots, PrefixLoader({"snapshot": snapshots})])
    return html.environment().overlay(loader=loader, bytecode_cache=None)
