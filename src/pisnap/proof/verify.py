"""Deciding whether a saved report still follows from the logs."""

import shlex
from collections.abc import Iterator
from datetime import date, datetime
from typing import Literal, NamedTuple, cast, get_args

from pisnap.errors import UsageError
from pisnap.proof.compare import compare
from pisnap.proof.listing import as_text
from pisnap.proof.page import Page
from pisnap.proof.saved import DamagedReport, parse_report
from pisnap.query import Query, Target
from pisnap.render.html import render_html
from pisnap.render.json import fingerprint, render_json
from pisnap.render.seal import is_intact
from pisnap.report.dto.report import Report
from pisnap.zones import zone

_ONLY_PRESENTATION = "the figures agree with the logs; only the presentation differs"
_MOST_DIFFERENCES = 40

# The tables that say which days, projects and models differ, and what their rows are.
_KEY_TABLES = {
    "reconciliation": "totals,",
    "lines": "statement",
    "cost": "day",
    "tokens": "day",
    "days": "day",
    "projects": "project",
    "models": "model",
    "sessions": "session",
}


class Verdict(NamedTuple):
    holds: bool
    summary: str
    details: list[str]


class Recipe(NamedTuple):
    """How a file says it was made."""

    query: Query
    session: str | None
    scope: Literal["active", "tree"]


class SavedJson:
    def __init__(self, data: bytes) -> None:
        self._data, self._report = data, parse_report(data)
        report, options = self._report, self._report.options
        asked = options.model_dump(by_alias=False, exclude={"session", "scope"})
        try:
            query = Query(target=report.target, timezone=zone(report.range.timezone).key, **asked)
        except UsageError as error:
            raise DamagedReport(f"its options were edited: {error}") from None
        self.recipe = Recipe(query, options.session, options.scope)

    def judge(self, rebuilt: Report) -> Verdict:
        if render_json(rebuilt) == self._data:
            return Verdict(True, "the logs give this very file", [])
        comparison = compare(self._report, rebuilt)
        if comparison.is_equal():
            return Verdict(True, _ONLY_PRESENTATION, [])
        listed = {row.id for row in rebuilt.sessions}
        gone = [row.id for row in self._report.sessions if row.id not in listed]
        was, now = self._report.work, rebuilt.work
        if was and now and now.measured_tasks < was.measured_tasks:
            gone.append("work log records")
        return _figures_differ(
            rebuilt, gone, ["Before is the file; after, the logs.", *as_text(comparison)]
        )


class SavedPage:
    def __init__(self, data: bytes) -> None:
        # Mail and version control change line endings, and a browser shows the same page.
        self._data = data.replace(b"\r\n", b"\n")
        self._page = Page(self._data)
        try:
            self.recipe = _recipe(self._page.labelled)
        except (KeyError, ValueError, UsageError):
            raise DamagedReport("it is not a pisnap snapshot, or was edited") from None

    def judge(self, rebuilt: Report) -> Verdict:
        html = render_html(rebuilt)
        if html == self._data:
            return Verdict(True, "the logs give this very file", [])
        saved, fresh = self._page, Page(html)
        differences = list(_differences(saved, fresh))
        if more := differences[_MOST_DIFFERENCES:]:
            differences[_MOST_DIFFERENCES:] = [f"and {len(more):,} more"]
        if not is_intact(self._data):
            remark = [] if differences else [f"Its {_ONLY_PRESENTATION.removeprefix('the ')}."]
            return Verdict(False, "the file was edited after it was made", differences + remark)
        if differences:
            was, now = (set(_sources(page)) for page in (saved, fresh))
            return _figures_differ(rebuilt, sorted(was - now), differences)
        is_same_design = saved.stylesheet == fresh.stylesheet
        is_same_data = saved.labelled.get("fingerprint") == fingerprint(rebuilt)
        if is_same_design and not (is_same_data and saved.words() == fresh.words()):
            return Verdict(False, "the page's figures agree, but names or details differ", [])
        hint = "Another release of pisnap may have made it. Its wording was not compared."
        return Verdict(True, _ONLY_PRESENTATION, [hint])


def open_saved(data: bytes) -> SavedJson | SavedPage:
    return SavedPage(data) if data.lstrip().startswith(b"<") else SavedJson(data)


def _figures_differ(rebuilt: Report, unlisted: list[str], details: list[str]) -> Verdict:
    if rebuilt.options.last is None and rebuilt.target != "session":
        details = [
            *details,
            "The report has no end date, so later work changes it; use --to or --month.",
        ]
    # A list of the most expensive sessions can lose one to a dearer newcomer.
    if unlisted and not rebuilt.other_sessions:
        missing = f"No longer found: {', '.join(unlisted[:10])}"
        return Verdict(False, "logs are missing, and the figures differ", [missing, *details])
    return Verdict(False, "the figures differ from what the logs give", details)


def _differences(saved: Page, fresh: Page) -> Iterator[str]:
    shared = [table for table in saved.tables if table in fresh.tables]
    found = [
        line for table in shared if table in _KEY_TABLES for line in _rows(table, saved, fresh)
    ]
    found = found or [line for table in shared for line in _rows(table, saved, fresh)]
    totals = ((saved.labelled.get(id), fresh.labelled.get(id)) for id in ("total", "total-cost"))
    found[:0] = [
        f"The total is {was} in the file and {now} in the logs" for was, now in totals if was != now
    ]
    yield from dict.fromkeys(found)
    if not found and (strays := sorted(saved.numbers() - fresh.numbers())):
        yield f"Figures that the logs do not give: {', '.join(strays[:10])}"


def _rows(table: str, saved: Page, fresh: Page) -> Iterator[str]:
    old, new = saved.rows(table), fresh.rows(table)
    for label in old | new:
        what = f"{table} total" if label == "Total" else f"{_KEY_TABLES.get(table, table)} {label}"
        if label not in old or label not in new:
            yield f"{what}: only in the {'file' if label in old else 'logs'}"
            continue
        cells = ((head, was, new[label].get(head, was)) for head, was in old[label].items())
        if differing := next((cell for cell in cells if cell[1] != cell[2]), None):
            yield "{}: {} is {} in the file and {} in the logs".format(what, *differing)


def _sources(page: Page) -> list[str]:
    """Its sessions; or for a statement, which need not name any, its days."""
    if "lines" in page.tables and "days" in page.tables:
        return [f"work on {day}" for day in page.rows("days") if day != "Total"]
    rows = page.rows("sessions") if "sessions" in page.tables else {}
    return [
        label.split()[-1]
        for label, cells in rows.items()
        if cells.get("Project") and "Cost" in cells
    ]


def _recipe(labelled: dict[str, str]) -> Recipe:
    _, _, target, *words = shlex.split(labelled["command"])
    if target not in get_args(Target):
        raise ValueError(target)
    given: dict[str, list[str]] = {}
    rest = iter(words[1:] if target == "session" else words)
    for flag in rest:
        given.setdefault(flag, []).append("" if flag == "--redact" else next(rest, ""))
    one = {flag: values[0] for flag, values in given.items()}
    query = Query(
        target=cast(Target, target),
        first=date.fromisoformat(one["--from"]) if "--from" in one else None,
        last=date.fromisoformat(one["--to"]) if "--to" in one else None,
        as_of=datetime.fromisoformat(one["--as-of"]) if "--as-of" in one else None,
        timezone=zone(one["--tz"]).key,
        projects=tuple(given.get("--project", ())),
        models=tuple(given.get("--model", ())),
        client=one.get("--client"),
        reference=one.get("--reference"),
        theme="dark" if one["--theme"] == "dark" else "light",
        redact="--redact" in one,
    )
    session = labelled["session-id"] if target in ("current", "session") else None
    return Recipe(query, session, "active" if one.get("--scope") == "active" else "tree")
