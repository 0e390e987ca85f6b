"""The snapshot's templates, with navigation around them."""

import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, cached_property
from typing import Any

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PrefixLoader

from pisnap.assets import asset_folder
from pisnap.config import Config
from pisnap.days import last_of_month
from pisnap.query import EARLIEST_DAY, LATEST_DAY, PRESETS, Query
from pisnap.render import html
from pisnap.render.listed import Shown
from pisnap.report.dto.report import Report
from pisnap.report.dto.sessions import LedgerRow, SessionRow
from pisnap.report.dto.spend import Finding, FindingPart
from pisnap.ui import addresses, downloads, findings, paging, search
from pisnap.ui.addresses import Address
from pisnap.ui.choices import FilledForm
from pisnap.ui.guard import Refusal
from pisnap.ui.reports import Logs, Made

SESSIONS_PER_PAGE = 50
EVENTS_PER_PAGE = 250


@dataclass(frozen=True)
class Served:
    """What the templates know as `served`, which a snapshot does not have."""

    here: Address
    logs: Logs
    config: Config
    made: Made | None = None
    refusal: Refusal | None = None
    latest_day: date | None = None  # for the months to offer where there is no report

    @property
    def start(self) -> Query:
        """The command line's query."""
        return self.logs.query

    @cached_property
    def clients(self) -> dict[str, str]:
        return self.logs.clients(self.config)

    @cached_property
    def form(self) -> FilledForm:
        return FilledForm(self.here, self.start, self.refusal.parameter if self.refusal else None)

    def offers(self, page: addresses.Page) -> bool:
        """Whether there is an issuer's page. A `--client` leaves none, as they cover all."""
        has_exports = any(account.charges for account in self.config.accounts.values())
        is_there = self.logs.register_of(self.config) if page == "books" else has_exports
        return bool(is_there) and not self.start.client

    @property
    def input_options(self) -> list[str]:
        """`--source` and `--demo`, for the command of a page that has no report to record them."""
        return [*(f"--source {name}" for name in self.start.sources), *["--demo"] * self.start.demo]

    @property
    def reading_options(self) -> list[str]:
        """The options that say what to read, which no report records."""
        return self.logs.options_of((self.made.query if self.made else self.start).sources)

    @property
    def theme(self) -> str:
        if (asked := self.here.get("theme")) in ("system", "light", "dark"):
            return asked
        is_configured = "theme" in self.config.model_fields_set
        return self.start.theme or (self.config.theme if is_configured else "system")

    def session_link(self, session: SessionRow | FindingPart) -> Address:
        link = self.here.to("session", session.id)
        if days := self._preset_days:
            link = link.changed(within="..".join(days.values()))
        is_shared = self.made and session.id in self.made.shared_ids
        return link.changed(**{"in": session.project}) if is_shared else link

    def statement_link(self, client: str) -> Address:
        """A whole bill, so with no project filter, and for one month unless a range was chosen."""
        link, dates = self.here.to("statement", client), self.form.dates
        has_range = dates is None or dates.first or dates.last or dates.preset
        return link if has_range or not self.last_month else link.in_month(self.last_month)

    def row_link(self, noun: str, row: Hashable) -> Address | None:
        """This page, narrowed to one row of a breakdown."""
        if not (self.made and (filters := self.made.row_filters.get((noun, row)))):
            return None
        link = self.here
        for parameter, values in filters.items():
            link = link.with_filter(parameter, values)
        return link

    def table_links(self, section: str, data: Shown) -> dict[str, Address]:
        link = self.download_link("csv")
        names = downloads.tables_in(section, self.here, data)
        return {name: link.changed(table=name) for name in names}

    def download_link(self, form: addresses.Form) -> Address:
        days = self._preset_days
        return (self.here.with_range(**days) if days else self.here).as_form(form)

    @property
    def _preset_days(self) -> dict[str, str]:
        """The days that a preset came to on this page, as parameters."""
        if not (self.made and self.form.dates and self.form.dates.preset):
            return {}
        options = self.made.report.options
        return {"from": str(options.first), "to": str(options.last)} if options.first else {}

    @property
    def last_month(self) -> date | None:
        """The first day of the month in which the report ends."""
        dates = self.form.dates
        chosen = dates and (dates.last or dates.first)
        last = self.made.report.range.last if self.made else chosen or self.latest_day
        return last.replace(day=1) if last else None

    @property
    def months(self) -> list[date]:
        if self.last_month is None:
            return []
        near = ((self.last_month + timedelta(days)).replace(day=1) for days in (-1, 0, 31))
        return [
            month for month in near if month >= EARLIEST_DAY and last_of_month(month) <= LATEST_DAY
        ]

    def shows_month(self, month: date) -> bool:
        dates = self.form.dates
        return dates is not None and (dates.first, dates.last) == (month, last_of_month(month))

    @property
    def sort(self) -> str:
        return paging.sort_of(self.here)

    def found(self, report: Report) -> search.Found:
        return search.search(report, self.here.get("q"))

    def sessions(self, rows: Sequence[SessionRow]) -> paging.ListPage[SessionRow]:
        return paging.page_of(self.here, paging.in_order(rows, self.sort), SESSIONS_PER_PAGE)

    @property
    def finding(self) -> str | None:
        return findings.finding_of(self.here)

    def finding_link(self, kind: str) -> str:
        """To a finding's sessions or, from a session, to its marked requests."""
        if self.here.is_session:
            return f"{self.here.changed(finding=kind, of=None, page=None)}#ledger"
        return str(self.here.changed(finding=kind, page=None))

    def parts(self, finding: Finding) -> paging.ListPage[FindingPart]:
        return paging.page_of(self.here, finding.parts, SESSIONS_PER_PAGE)

    def part_link(self, part: FindingPart, kind: str) -> Address | None:
        is_gone = self.made and part.id in self.made.gone_ids
        return None if is_gone else self.session_link(part).changed(finding=kind, of=part.project)

    def ledger(self, report: Report) -> findings.LedgerView:
        rows = report.session.ledger if report.session else ()
        return findings.ledger_view(self.here, rows, self.made.marked if self.made else None)

    def events(self, rows: Sequence[LedgerRow]) -> paging.ListPage[LedgerRow]:
        return paging.page_of(self.here, rows, EVENTS_PER_PAGE)


def render_page(served: Served) -> bytes:
    document = "problem.html" if served.refusal else "no_session.html"
    values: dict[str, Any] = {"document": document, "report": None}
    if served.made:
        report = served.made.report
        document = "history.html" if report.target == "history" else html.document(report)
        if served.finding and report.target in ("global", "history"):
            document = "finding.html"
        values = {"document": document, "shortfall": paging.shortfall(report)}
        values |= served.made.page_values
        # A page in the browser has room for every row of a breakdown.
        values["room"] = lambda lines: sys.maxsize
    return framed(served, values)


def framed(served: Served, values: dict[str, Any], *sheets: str) -> bytes:
    """The `document` among the values, under the navigation."""
    head = html.head_values(_stylesheet(served.theme, *sheets), form_action="self")
    values = {"shortfall": None} | values | head
    page = _environment().get_template("served.html")
    return page.render(values, served=served, presets=PRESETS, orders=paging.ORDERS).encode()


@cache
def _stylesheet(theme: str, *sheets: str) -> str:
    if theme != "system":
        return html.stylesheet(theme, *sheets, "ui")
    dark = f"@media (prefers-color-scheme: dark) {{{html.theme_rules('dark')}}}\n"
    return html.stylesheet("light", *sheets, "ui") + dark


@cache
def _environment() -> Environment:
    """A template in `ui` stands in for the snapshot's of that name, which is "snapshot/NAME"."""
    own, snapshots = (
        FileSystemLoader(asset_folder("templates") / folder, encoding="utf-8-sig")
        for folder in ("ui", "")
    )
    loader = ChoiceLoader([own, snapshots, PrefixLoader({"snapshot": snapshots})])
    return html.environment().overlay(loader=loader, bytecode_cache=None)
