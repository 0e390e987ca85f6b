"""What a page offers to download, and what each file is called."""

import re
from dataclasses import replace
from urllib.parse import quote

from werkzeug.wrappers import Response

from pisnap.api import export_csv, statements_csv
from pisnap.config import Config
from pisnap.facts.history import History
from pisnap.ledger.projects import EXACTLY
from pisnap.query import Query
from pisnap.render.csv import TABLES
from pisnap.render.html import render_html
from pisnap.render.json import render_json
from pisnap.render.listed import Shown, listed_tables
from pisnap.report.dto.report import Report
from pisnap.report.dto.sessions import SHORT_ID_LENGTH
from pisnap.ui.addresses import ALL_FILTERS, Address, Form
from pisnap.ui.guard import Refusal

_LONGEST_FILTERS = 60  # characters of up to three bytes, in a name of at most 255
_KINDS: dict[Form, tuple[str, str]] = {
    "api": ("application/json", "json"),
    "json": ("application/json", "json"),
    "snapshot": ("text/html", "html"),
    "csv": ("text/csv", "csv"),
}
# The tables of `pisnap csv` in a section, where that is not the one of the section's own name.
_OF_SECTIONS = {
    "usage": ("days", "ledger"),
    "git_branches": ("branches",),
    "work": ("tasks", "timesheet"),
}
_OF_STATEMENTS = ("statement", "ledger", "tasks", "timesheet")


def tables_in(section: str, address: Address, data: Shown) -> list[str]:
    """A section's files: those of `pisnap csv`, and each of its other tables that has a row."""
    offered = _tables_of(address)
    names = offered if section == "statement" else _OF_SECTIONS.get(section, (section,))
    # A session's page has a section for its ledger.
    repeated = "ledger" if address.is_session and section == "usage" else None
    # Beside a statement without time, it would be the only file that its client must not get.
    if isinstance(data, Report) and data.statement and data.work is None:
        offered = [name for name in offered if name != "timesheet"]
    listed = (
        name
        for name, table in listed_tables(data).items()
        if table.section == section and any(table.rows(data))
    )
    return [*(name for name in names if name in offered and name != repeated), *listed]


def _tables_of(address: Address) -> list[str]:
    if not address.is_report:
        return []
    if address.target == "statement":
        return list(_OF_STATEMENTS)
    left_out = ("statement", "timesheet") if address.is_session else ("statement",)
    return [name for name in TABLES if name not in left_out]


def is_commands_table(address: Address) -> bool:
    return address.get("table") in _tables_of(address)


def download_listed(address: Address, data: Shown, stem: str) -> Response:
    tables, name = listed_tables(data), address.get("table")
    if name not in tables:
        offered = ", ".join((*_tables_of(address), *tables))
        raise Refusal(400, f"`table` must be one of: {offered}.")
    return attachment(b"".join(tables[name].lines(data)), "csv", stem)


def download(report: Report, form: Form) -> Response:
    data = render_html(report) if form == "snapshot" else render_json(report)
    return attachment(data, form, file_name(report, report.target))


def download_table(
    table: str, report: Report, history: History, query: Query, config: Config
) -> Response:
    """A table as a file, as `pisnap csv` writes it for the query that gave the report."""
    if table == "statement":
        lines = statements_csv([report])
    else:
        whole = query if history.focus else replace(query, target="history", reference=None)
        lines = export_csv(history, table, whole, config)
    return attachment(b"".join(lines), "csv", file_name(report, table))


def attachment(data: bytes, form: Form, stem: str) -> Response:
    """A file to save, unless it is for the API."""
    media_type, extension = _KINDS[form]
    response = Response(data, mimetype=media_type)
    if form != "api":
        name = f"{stem}.{extension}"
        plain = re.sub(r"[^A-Za-z0-9_.]+", "-", name)
        spelled = "" if name.isascii() else f"; filename*=UTF-8''{quote(name)}"
        response.headers["Content-Disposition"] = f'attachment; filename="{plain}"{spelled}'
    return response


def file_name(report: Report, kind: str) -> str:
    """What a download is called. Its filters are the report's, which give away no path."""
    options, days = report.options, report.range
    given = (value for row in ALL_FILTERS if row.name != "client" for value in row.values(options))
    filters = [re.sub(f"{re.escape(EXACTLY)}$", "-only", value) for value in given]
    filters.append(options.reference or "")
    described = "-".join(filters)[:_LONGEST_FILTERS]
    parts = [options.client, described, days.first, days.last]
    subject = [options.session[:SHORT_ID_LENGTH]] if options.session else parts
    words = ("pisnap", kind, *subject)
    return re.sub(r"\W+", "-", "-".join(map(str, filter(None, words)))).strip("-")
