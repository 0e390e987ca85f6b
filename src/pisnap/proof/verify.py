"""Deciding whether a saved report still follows from the logs.

A file passes if it is what a release would write for the rebuilt report, apart from what
`tolerances` and `spelling` allow. Everything else here only explains a failure.
"""

import re
import shlex
from codecs import BOM_UTF8
from collections.abc import Iterator
from datetime import date, datetime
from typing import Literal, NamedTuple, cast, get_args

from pisnap.config import Config
from pisnap.errors import FileError, UsageError
from pisnap.facts.history import History
from pisnap.prices.table import shipped_table
from pisnap.proof.cause import cause, only_the_table
from pisnap.proof.claims import claimed
from pisnap.proof.differences import figure_differences, no_longer_found, text_difference
from pisnap.proof.first_release import project_as_first_released
from pisnap.proof.page import Page
from pisnap.proof.shown import shown_on
from pisnap.proof.spelling import NumberSlots, same_but_for_nanos
from pisnap.proof.tolerances import changed, chart_variants, tolerate, with_nanos
from pisnap.query import Query, Target
from pisnap.render.diff import as_text
from pisnap.render.html import CURRENT, DESIGNS, FIRST, Design, filled, render_html, stylesheet
from pisnap.render.json import fingerprint, render_json
from pisnap.render.seal import is_intact, sealed
from pisnap.report.build import project
from pisnap.report.diff import diff
from pisnap.report.dto.base import Model
from pisnap.report.dto.report import Report
from pisnap.report.saved import DamagedReport, is_page, parse_json, parse_report
from pisnap.zones import zone

_SAME_FILE = "the logs give this very file"
_AGREES = "the figures agree with the logs"
_ONLY_PRESENTATION = f"{_AGREES}; only the presentation differs"
_DIFFERS = "the figures differ from what the logs give"
_NANOS = "Some costs differ by less than $0.000001, which moves no amount."
_OTHER_JSON = "The SHA-256 on the page is not that of the JSON that the logs give now."


class Verdict(NamedTuple):
    holds: bool
    summary: str
    details: list[str]


class Recipe(NamedTuple):
    """How a file says it was made."""

    query: Query
    session: str | None
    scope: Literal["active", "tree"]
    sources: tuple[str, ...]


class SavedJson:
    def __init__(self, data: bytes) -> None:
        self._data, self._report = data, parse_report(data)
        report, options = self._report, self._report.options
        # Parsing is lenient: it reads "14000e-2" as 140.00, and knows a key by two names.
        if parse_json(data) != report.model_dump(mode="json", exclude_unset=True):
            raise DamagedReport("it was edited: no release writes one of its keys or values so")
        asked = options.model_dump(by_alias=False, exclude={"session", "scope"})
        try:
            query = Query(target=report.target, timezone=zone(report.range.timezone).key, **asked)
        except UsageError as error:
            raise DamagedReport(f"its options were edited: {error}") from None
        self.recipe = Recipe(
            query, options.session, options.scope, tuple(one.name for one in report.sources)
        )
        self.makers = [project if report.prices else _as_first_released]

    def judge(self, rebuilt: Report) -> Verdict:
        if render_json(rebuilt) == self._data:
            return Verdict(True, _SAME_FILE, [])
        saved = self._report
        tolerated, notes = tolerate(saved, rebuilt)
        expected = with_nanos(saved, tolerated)
        comparison = diff(saved, expected)
        if comparison.is_equal():
            if key := _odd_key(saved, expected):
                return Verdict(
                    False, f"the file was edited: the key {key} was added or removed", []
                )
            if expected != tolerated:
                notes.append(_NANOS)
            return Verdict(True, _AGREES if notes else _ONLY_PRESENTATION, notes)
        listed = {row.id for row in rebuilt.sessions}
        gone = [row.id for row in saved.sessions if row.id not in listed]
        was, now = saved.work, rebuilt.work
        # Only a work log gives roles. A session's own log can measure tasks too.
        if was and now and was.roles and now.measured_tasks < was.measured_tasks:
            gone.append("work log records")
        reason = _cause(saved, expected, rebuilt)
        details = ["Before is the file; after, the logs.", *as_text(comparison)]
        return _failure(rebuilt, reason, gone, details)


class SavedPage:
    def __init__(self, data: bytes) -> None:
        # Mail, editors and version control change these, and a browser shows the same page.
        data = data.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
        self._data = data.rstrip(b" \t\r\n") + b"\n"
        self._page = Page(self._data.decode("utf-8", "replace"))
        try:
            self.recipe = _recipe(self._page.labelled)
        except (KeyError, ValueError, UsageError):
            raise DamagedReport("it is not a pisnap snapshot, or was edited") from None
        is_old = _designs_of(self._page, self.recipe.query.theme) == [FIRST]
        # Today's design may also show a report that was saved as JSON before.
        self.makers = [_as_first_released] if is_old else [project, _as_first_released]

    def judge(self, rebuilt: Report) -> Verdict:
        if render_html(rebuilt) == self._data:
            return Verdict(True, _SAME_FILE, [])
        page = self._page
        options = changed(rebuilt.options, models=self.recipe.query.models)
        expected, notes = tolerate(changed(claimed(page, rebuilt), options=options), rebuilt)
        designs, is_sealed = _designs_of(page, rebuilt.options.theme), is_intact(self._data)
        if is_sealed and (design := next((d for d in designs if self._shows(expected, d)), None)):
            if sealed(filled(rebuilt, design).encode()) == self._data:
                return Verdict(True, _SAME_FILE, [])
            summary = _AGREES if notes else _ONLY_PRESENTATION
            if page.labelled["fingerprint"] != fingerprint(rebuilt):
                notes.append(_OTHER_JSON)
            return Verdict(True, summary, notes)

        fresh = Page(filled(expected, designs[0] if designs else CURRENT))
        differences = figure_differences(page, fresh) or text_difference(page, fresh)
        if is_sealed and designs and differences:
            reason = _reason(page, fresh, None, rebuilt)
            return _failure(rebuilt, reason, no_longer_found(page, fresh), differences)
        summary = "the file was edited after it was made"
        if is_sealed:
            summary = (
                "the file was edited, or needs a newer pisnap: this stylesheet or markup is unknown"
            )
        remark = f"In its text {_ONLY_PRESENTATION}, but that can change what a reader sees."
        return Verdict(False, summary, differences or [remark])

    def _shows(self, report: Report, design: Design) -> bool:
        """Whether the page is the report's in that design, apart from its two checksums."""
        html = self._page.html
        sums = {name: self._page.labelled.get(name, "") for name in ("fingerprint", "seal")}
        if not all(re.fullmatch("[0-9a-f]{64}", one) for one in sums.values()):
            return False
        if not report.statement:
            pages = (filled(one, design, **sums) for one in chart_variants(report))
            return any(same_but_for_nanos(html, page) for page in pages)
        slots = NumberSlots(report.statement)
        return html == filled(report, design, **sums) or slots.fit(
            html, filled(report, design, locale=slots, **sums)
        )


def _as_first_released(history: History, query: Query, config: Config) -> Report:
    """Release 0.1 had none of these lines, and its keys cannot say what they are for."""
    report = project_as_first_released(history, query, config)
    lines = report.statement.lines if report.statement else ()
    is_later = any(line.kind in ("retainer", "subscription", "adjustment") for line in lines)
    return project(history, query, config) if is_later else report


def _designs_of(page: Page, theme: str | None) -> list[Design]:
    """Those that have the page's stylesheet. Two releases may differ in their markup alone."""
    sheets = ((one, stylesheet(theme or "light", design=one)) for one in DESIGNS)
    return [design for design, css in sheets if f">{css}<" in page.html]


def open_saved(data: bytes) -> SavedJson | SavedPage:
    if data.startswith(b"%PDF"):
        raise FileError("a PDF cannot be verified; give the statement's HTML or JSON")
    return SavedPage(data) if is_page(data) else SavedJson(data)


def _failure(rebuilt: Report, reason: str | None, gone: list[str], details: list[str]) -> Verdict:
    summary, hints = reason or _DIFFERS, []
    if any("…" in glob for glob in rebuilt.options.models):
        gone = []
        hints.append("The file holds its model filter shortened; give that --model again.")
    # A list of the most expensive sessions can lose one to a dearer newcomer.
    if gone and not rebuilt.other_sessions:
        summary = f"logs are missing{f'; {reason}' if reason else ', and the figures differ'}"
        hints.append(f"No longer found: {', '.join(gone[:10])}")
    if reason and rebuilt.statement:
        hints.append("An edit of the file, or of the client's `projects`, can look the same.")
    elif (bill := rebuilt.statement) and bill.currency in ("COP", "HUF", "IDR", "RSD"):
        hints.append(f"Versions of Babel round {bill.currency} differently; try the original one.")
    if rebuilt.options.last is None and rebuilt.target != "session":
        hints.append("The report has no end date, so later work changes it; use --to or --month.")
    return Verdict(False, summary, hints + details)


def _cause(saved: Report, expected: Report, rebuilt: Report) -> str | None:
    """Why two reports differ, going by their pages."""
    if not (saved.statement or (saved.prices and saved.prices.table)):
        return None
    try:
        page = Page(filled(saved, CURRENT))
    except (ArithmeticError, TypeError):  # edited into figures that no page can show
        return None
    return _reason(page, Page(filled(expected, CURRENT)), saved, rebuilt)


def _reason(page: Page, fresh: Page, saved: Report | None, rebuilt: Report) -> str | None:
    if table := only_the_table(page, fresh, shipped_table().name):
        return table
    return cause(shown_on(page, saved), shown_on(fresh, rebuilt)) if rebuilt.statement else None


def _odd_key(saved: Report, rebuilt: Report) -> str | None:
    """A key that only one report has, unless the saved one is from before all optional keys."""
    had, has = set(_optional_keys(saved)), set(_optional_keys(rebuilt))
    return min(had ^ has, default=None) if had else None


def _optional_keys(value: object, path: str = "") -> Iterator[str]:
    """The paths of the keys that release 0.1 did not write. Parsing insists on the others."""
    if isinstance(value, Model):
        for name, field in type(value).model_fields.items():
            if name in value.model_fields_set:
                yield from () if field.is_required() else (f"{path}.{field.alias}",)
                yield from _optional_keys(getattr(value, name), f"{path}.{field.alias}")
    elif isinstance(value, tuple):
        for at, item in enumerate(value):
            yield from _optional_keys(item, f"{path}[{at}]")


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
        branches=tuple(given.get("--branch", ())),
        people=tuple(given.get("--person", ())),
        sessions=tuple(given.get("--session", ())),
        reference=one.get("--reference"),
        replaces=one.get("--replaces"),
        what_if=tuple(given.get("--what-if", ())),
        theme="dark" if one["--theme"] == "dark" else "light",
        redact="--redact" in one,
    )
    session = labelled["session-id"] if target in ("current", "session") else None
    scope: Literal["active", "tree"] = "active" if one.get("--scope") == "active" else "tree"
    return Recipe(query, session, scope, tuple(given.get("--source", ())))
