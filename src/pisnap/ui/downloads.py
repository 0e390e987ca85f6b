"""What a download is called, and what it leaves out."""

import re
from urllib.parse import quote

from pisnap.ledger.projects import EXACTLY
from pisnap.report.dto.report import Report
from pisnap.report.dto.sessions import SHORT_ID_LENGTH

# The most lines in a snapshot's two lists that are paged here. The last stands for the rest.
SNAPSHOT_SESSIONS = 300
SNAPSHOT_EVENTS = 400
_LONGEST_FILTERS = 60  # characters of up to three bytes, in a name of at most 255


def disposition(report: Report, extension: str) -> str:
    name = f"{_file_name(report)}.{extension}"
    plain = re.sub(r"[^A-Za-z0-9_.]+", "-", name)
    spelled = "" if name.isascii() else f"; filename*=UTF-8''{quote(name)}"
    return f'attachment; filename="{plain}"{spelled}'


def shortfall(report: Report) -> tuple[int, int, str] | None:
    """How many rows a snapshot lists, of how many, and of what; None if it lists them all."""
    if report.session:
        count, most, things = len(report.session.ledger), SNAPSHOT_EVENTS, "events"
    elif report.target == "history":
        count, most, things = len(report.sessions), SNAPSHOT_SESSIONS, "sessions"
    else:
        return None
    return (most - 1, count, things) if count > most else None


def _file_name(report: Report) -> str:
    """The filters are as the report states them, and so give away no path."""
    options, days = report.options, report.range
    globs = (*options.projects, *options.models)
    filters = [re.sub(f"{re.escape(EXACTLY)}$", "-only", one) for one in globs]
    filters += [*options.branches, *options.people, *options.sessions, options.reference or ""]
    described = "-".join(filters)[:_LONGEST_FILTERS]
    parts = [options.client, described, days.first, days.last]
    subject = [options.session[:SHORT_ID_LENGTH]] if options.session else parts
    words = ("pisnap", report.target, *subject)
    return re.sub(r"\W+", "-", "-".join(map(str, filter(None, words)))).strip("-")
