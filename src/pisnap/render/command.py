"""What a report was asked for: as a query, as a command line and in words."""

import shlex
from datetime import date
from types import SimpleNamespace
from typing import Any

from pisnap.query import FIELDS, FILTERS, Query
from pisnap.report.dto.report import Report


def recorded_query(report: Report) -> Query:
    """The query that makes the report again. Under --redact, it has pseudonyms for names."""
    return Query(target=report.target, **_recorded(report))


def command_parts(report: Report) -> list[str]:
    """The command, then each option with its value. `query.parse_options` reads them back."""
    words = ["pisnap", "snapshot", report.target]
    if report.target == "session":
        words.append(report.options.session or "")
    recorded = SimpleNamespace(**_recorded(report))
    given = [(row, value) for row in FIELDS.values() for value in row.values(recorded)]
    parts = [
        words,
        *([("--scope", report.options.scope)] if report.target == "current" else ()),
        *((row.flag, _printed(value)) for row, value in given if row.metavar),
        *((row.flag,) for row, _ in given if not row.metavar),
    ]
    return list(map(shlex.join, parts))


def filters_in_words(report: Report) -> list[str]:
    given = ((row.only, row.values(report.options)) for row in FILTERS)
    words = [f"Only {things} {', '.join(values)}" for things, values in given if values]
    if agents := [report.agent_title(name) for name in report.options.sources if name != "all"]:
        words.append(f"Only the logs of {', '.join(agents)}")
    return words


def _recorded(report: Report) -> dict[str, Any]:
    values = dict(report.options, timezone=report.range.timezone)
    return {name: values[name] for name in FIELDS}


def _printed(value: str | date) -> str:
    return value if isinstance(value, str) else value.isoformat()
