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
from pisnap.render.csv import LISTED, TABLES, render_listed
from pisnap.render.html import render_html
from pisnap.render.json import render_json
from pisnap.report.dto.report import Report
from pisnap.report.dto.sessions import SHORT_ID_LENGTH
from pisnap.ui.addresses import ALL_FILTERS, Address, Form
from pisnap.ui.guard import Refusal
from pisnap.ui.shown_tables import names_in, render_shown

_LONGEST_FILTERS = 60  # characters of up to three bytes, in a name of at most 255
_KINDS: dict[Form, tuple[str, str]] = {
    "api": ("application/json", "json"),
    "json": ("application/json", "json"),
    "snapshot": ("text/html", "html"),
    "csv": ("text/csv", "csv"),
}
# The CSV tables of a section, where that is not the one table of the section's own name.
_OF_SECTIONS = {
    "usage": ("days", "ledger"),
    "git_branches": ("branches",),
    "tokens": ("tokens", "purposes"),
    "work": ("tasks", "timesheet"),
    "agents": ("subagents",),
}
_OF_STATEMENTS = ("statement", "ledger", "tasks", "timesheet")
# The tables on a page whose rows one of those files has, under another name.
_COVERED = ("git-branches", "buckets", "agents", "statements")


def tables_in(section: str, body: str, address: Address) -> list[str]:
    """A section's files: those of its data, and one for each other table in its markup."""
    offered = _tables_of(address)
    names = offered if section == "statement" else _OF_SECTIONS.get(section, (section,))
    # A session's page has a section for its ledger.
    repeated = "ledger" if address.is_session and section == "usage" else None
    shown = (name for name in names_in(body) if name not in (*offered, *_COVERED))
    return [*(name for name in names if name in offered and name != repeated), *shown]


def _tables_of(address: Address) -> list[str]:
    if not address.is_report:
        return []
    if address.target == "statement":
        return list(_OF_STATEMENTS)
    left_out = ("statement", "timesheet") if address.is_session else ("statement",)
    return [name for name in (*TABLES, *LISTED) if name not in left_out]


def is_data_table(address: Address) -> bool:
    return address.get("table") in _tables_of(address)


def download_shown(address: Address, page: bytes, stem: str) -> Response:
    """The table that an address asks for, as its page shows it."""
    html, table = page.decode(), address.get("table")
    offered = dict.fromkeys((*_tables_of(address), *names_in(html)))
    if table not in offered:
        raise Refusal(400, f"`table` must be one of: {', '.join(offered)}.")
    return attachment(b"".join(render_shown(html, table)), "csv", stem)


def download(report: Report, form: Form) -> Response:
    data = render_html(report) if form == "snapshot" else render_json(report)
    return attachment(data, form, file_name(report, report.target))


def download_table(
    table: str, report: Report, history: History, query: Query, config: Config
) -> Response:
    """As `pisnap csv` writes it for the query that gave the report, where it has this table."""
    if table in LISTED:
        lines = render_listed(report, table)
    elif table == "statement":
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
