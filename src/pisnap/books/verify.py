"""Deciding whether a saved page or JSON report still follows from the logs.

The report is made again by today's rules. JSON is compared as data, and a page as bytes.
"""

import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Literal, NamedTuple, cast, get_args

from pisnap.config import Config
from pisnap.errors import FileError, UsageError
from pisnap.facts.history import History
from pisnap.formats import money
from pisnap.query import FIELDS, Query, Target, parse_options
from pisnap.render.command import recorded_query
from pisnap.render.diff import as_text
from pisnap.render.html import render_html
from pisnap.render.json import fingerprint, render_json
from pisnap.render.seal import as_written, is_intact, price_table_of, query_of, stated, text_rows
from pisnap.report.build import build_report
from pisnap.report.diff import diff
from pisnap.report.dto.base import REVISION
from pisnap.report.dto.report import Report
from pisnap.report.dto.statement import Statement
from pisnap.report.resolve import open_ledger
from pisnap.report.saved import (
    DamagedReport,
    forms_at,
    is_page,
    parse_unedited,
    revision_of,
    shaped_like,
    with_table_name,
)
from pisnap.sources.locations import Locations
from pisnap.sources.registry import TITLES
from pisnap.store.loading import load, load_session, sessions_with_id
from pisnap.store.reading import Reading
from pisnap.zones import zone

_SAME_FILE = "the logs give this very file"
_DIFFERS = "the figures differ from what the logs give"
_CORRECTED = "If an earlier release made it, see the corrected figures in pisnap's CHANGELOG.md."
# Up to release 0.2 the key could be empty. HMAC pads a key with zeros, so this one is the same.
_NO_KEY = "\0"
_UNKEYED = (
    "It was redacted with no key, so a reader can confirm a guess at a name; "
    "make it again before you share it."
)
_OTHER_KEY = (
    "It is redacted, so it verifies only with the key that made it: set `redact_key` in "
    "pisnap.toml to its maker's, or to the text of their file redact-key."
)
_CLOSED = "It was closed, so it keeps its own terms and any late line; verify its folder instead."
_MOST_ROWS = 20
_CHECKSUM = re.compile("[0-9a-f]{64}")


class Verdict(NamedTuple):
    holds: bool
    summary: str
    details: list[str]
    # Of a page that does not hold: the JSON that it names does, and its text was not checked.
    is_unchecked: bool = False


# The report that the logs give, for a file of this revision.
Rebuild = Callable[[int], Report]


class Recipe(NamedTuple):
    """How a file says it was made."""

    query: Query
    session: str | None
    scope: Literal["active", "tree"]
    sources: tuple[str, ...]


def verify(
    data: bytes,
    locations: Locations,
    config: Config | None = None,
    *,
    filters: Query | None = None,
    session: str | Path | None = None,
    reading: Reading | None = None,
    on_load: Callable[[History], object] = lambda history: None,
) -> Verdict:
    """Whether a saved page or JSON report still follows from the logs.

    A redacted file shows pseudonyms for its own options. `filters` and `session` give them again.
    """
    try:
        saved = open_saved(data)
    except DamagedReport as damage:
        return Verdict(False, str(damage), [])
    recipe, verdicts = _restated(saved.recipe, filters or Query(), session), []
    query, config = recipe.query, config or Config()
    keys = [*filter(None, [config.redact_key]), _NO_KEY] if query.redact else [""]
    try:
        for history in _histories(recipe, locations, session, reading):
            on_load(history)
            for key in keys:
                keyed = config.model_copy(update={"redact_key": key})
                ledger = open_ledger(history, query, keyed)
                verdict = saved.judge(cache(partial(build_report, ledger, query, may_guess=True)))
                if verdict.holds or verdict.is_unchecked:
                    return _remarking(verdict, _UNKEYED) if key == _NO_KEY else verdict
                verdicts.append(verdict)
    except FileError as error:
        return Verdict(False, "the logs are missing", str(error).split("\n"))
    return _remarking(verdicts[0], _OTHER_KEY) if query.redact else verdicts[0]


def _remarking(verdict: Verdict, remark: str) -> Verdict:
    return verdict._replace(details=[remark, *verdict.details])


def sources_in(data: bytes) -> list[str]:
    """The agents whose logs a saved report says that it was made from."""
    try:
        return [name for name in open_saved(data).recipe.sources if name in TITLES]
    except DamagedReport:
        return []


def open_saved(data: bytes) -> "SavedJson | SavedPage":
    if data.startswith(b"%PDF"):
        raise FileError("a PDF cannot be verified; give the statement's HTML or JSON")
    return SavedPage(data) if is_page(data) else SavedJson(data)


def lines_in_words(bill: Statement) -> list[str]:
    """A statement's lines and total, for a reader to hold against its page."""
    rows = (
        f"{line.description}: {line.quantity:f} x {line.rate:f} = {line.amount:f}"
        for line in bill.lines
    )
    return [*rows, f"Total: {bill.total:f} {bill.currency}"]


class SavedJson:
    def __init__(self, data: bytes) -> None:
        self._data, self._report = data, parse_unedited(data)
        report, options = self._report, self._report.options
        try:
            zone(report.range.timezone)
            query = recorded_query(report)
        except UsageError as error:
            raise DamagedReport(f"its options were edited: {error}") from None
        bill = report.statement
        if bill and (bill.is_draft or any(line.kind == "late" for line in bill.lines)):
            raise UsageError("a draft cannot be verified, and a late line only by its folder")
        sources = tuple(source.name for source in report.sources)
        self.recipe = Recipe(query, options.session, options.scope, sources)

    def judge(self, rebuild: Rebuild) -> Verdict:
        rebuilt = rebuild(revision_of(self._report))
        if render_json(rebuilt) == self._data:
            return Verdict(True, _SAME_FILE, [])
        saved, expected = self._report, shaped_like(self._report, rebuilt)
        if render_json(saved) == render_json(expected):
            return Verdict(
                True, "the figures agree with the logs", _not_compared(expected, rebuilt)
            )
        differences = diff(saved, expected)
        if differences.is_equal():
            edited = "the file was edited: it lacks a key that its revision has"
            return Verdict(False, edited, [])
        listed = {row.id for row in rebuilt.sessions}
        # A list of the most expensive sessions can lose one to a dearer newcomer.
        gone = [
            row.id for row in saved.sessions if not (row.id in listed or rebuilt.other_sessions)
        ]
        details = [f"No longer found: {', '.join(gone[:10])}"] if gone else []
        details += _hints(expected, rebuilt, may_be_older=revision_of(saved) < REVISION)
        details += ["Before is the file; after, the logs.", *as_text(differences)]
        summary = "logs are missing, and the figures differ" if gone else _cause(saved, expected)
        return Verdict(False, summary, details)


class SavedPage:
    def __init__(self, data: bytes) -> None:
        self._page = as_written(data)
        try:
            self.recipe = _recipe(self._page)
        except (ValueError, UsageError):
            raise DamagedReport("it is not a pisnap snapshot, or was edited") from None

    def judge(self, rebuild: Rebuild) -> Verdict:
        rebuilt = rebuild(REVISION)
        page, fresh = self._page, render_html(rebuilt)
        if page == fresh:
            return Verdict(True, _SAME_FILE, [])
        if not is_intact(page):
            return Verdict(False, "the file was edited after it was made", _rows_apart(page, fresh))
        # A page does not state its revision. At most one gives its fingerprint.
        table = price_table_of(page)
        for revision in range(REVISION, 0, -1):
            for expected in forms_at(rebuild(revision), revision):
                if fingerprint(with_table_name(expected, table)) == stated(page, "fingerprint"):
                    return self._judge_text(expected, rebuilt)
        hints = _hints(with_table_name(rebuilt, table), rebuilt, may_be_older=True)
        return Verdict(False, _DIFFERS, hints + _rows_apart(page, fresh))

    def _judge_text(self, expected: Report, rebuilt: Report) -> Verdict:
        """`expected` has today's name for the price table, or a page could put any text there."""
        if self._page == render_html(expected):  # as `pisnap render` makes it of older JSON
            return Verdict(True, _SAME_FILE, _not_compared(expected, rebuilt))
        usage, bill = expected.totals, expected.statement
        totals = f"Total: {money(usage.cost.effective)} for {usage.tokens.total:,} tokens"
        details = [
            "This release writes another page: an earlier one made it, or it was edited.",
            "Compare it with what the logs give:",
            *(f"  {row}" for row in (lines_in_words(bill) if bill else [totals])),
        ]
        summary = "the figures that it names hold, but its text was not checked"
        return Verdict(False, summary, details, is_unchecked=True)


def _not_compared(expected: Report, rebuilt: Report) -> list[str]:
    notes = []
    if (revision := revision_of(expected)) < REVISION:
        notes.append(f"It is of revision {revision}, so it lacks the keys that were added since.")
    if tables := _other_table(expected, rebuilt):
        notes.append(f"{tables}, with the same prices for these requests.")
    return notes


def _other_table(expected: Report, rebuilt: Report) -> str | None:
    was, now = (report.prices.table if report.prices else None for report in (expected, rebuilt))
    return f"It was made with another price table than {now}" if was and was != now else None


def _cause(saved: Report, expected: Report) -> str:
    was, now = saved.statement, expected.statement
    is_same_work = saved.work == expected.work and saved.totals == expected.totals
    if was and now and is_same_work and was != now:
        return "the time and usage are the same, so the terms changed or the file was edited"
    return _DIFFERS


def _hints(expected: Report, rebuilt: Report, *, may_be_older: bool) -> list[str]:
    hints = [_CLOSED] if rebuilt.options.issued else []
    if tables := _other_table(expected, rebuilt):
        hints.append(f"{tables}, so its estimates may differ.")
    if rebuilt.options.last is None and rebuilt.target != "session":
        hints.append("The report has no end date, so later work changes it; use --to or --month.")
    return [*hints, _CORRECTED] if may_be_older else hints


def _rows_apart(page: bytes, fresh: bytes) -> list[str]:
    """The first lines of text that only one of two pages has."""
    old, new = (dict.fromkeys(map(" | ".join, text_rows(data))) for data in (page, fresh))
    lines = []
    for title, rows, others in (("Only in the file:", old, new), ("Only from the logs:", new, old)):
        own = [" ".join(row.split()) for row in rows if row not in others]
        if own := [row for row in own if not _CHECKSUM.search(row)]:
            lines += [title, *(f"  {row[:160]}" for row in own[:_MOST_ROWS])]
            lines += [f"  and {len(own) - _MOST_ROWS:,} more"] if own[_MOST_ROWS:] else []
    return lines


def _recipe(page: bytes) -> Recipe:
    _, _, target, *words = shlex.split(query_of(page))
    if target not in get_args(Target):
        raise ValueError(target)
    query, others = parse_options(cast(Target, target), words[1:] if target == "session" else words)
    session = stated(page, "session-id") if target in ("current", "session") else None
    if session == "" or not (query.timezone and query.theme):
        raise ValueError("every page states these")
    is_active = others.get("--scope") == ["active"]
    return Recipe(query, session, "active" if is_active else "tree", query.sources)


def _restated(recipe: Recipe, given: Query, session: str | Path | None) -> Recipe:
    """A recipe with the real names in place of those that --redact hid."""
    query, rows = recipe.query, [row for row in FIELDS.values() if row.pseudonym]
    if query.sessions and session:
        given = replace(given, sessions=tuple(str(session).split(",")))
    hidden = {row.flag: row.values(query) and not row.values(given) for row in rows}
    if (recipe.session or "").startswith("id-") and not session:
        hidden["--session"] = True
    if query.redact and any(hidden.values()):
        flags = " and ".join(flag for flag, is_hidden in hidden.items() if is_hidden)
        raise UsageError(f"the file is redacted; give the {flags} that it was made with")
    real = {row.name: getattr(given, row.name) for row in rows if row.values(given)}
    return recipe._replace(query=replace(query, **real))


def _histories(
    recipe: Recipe, locations: Locations, session: str | Path | None, reading: Reading | None
) -> Iterator[History]:
    """Each history that the report may have been made from, as an id may stand for several logs."""
    if recipe.session is None:
        yield load(locations, reading=reading)
        return
    candidates = [wanted := session or recipe.session]
    if isinstance(wanted, str):
        sessions = sessions_with_id(locations, wanted, reading)
        paths = [path for paths in sessions.values() for path in paths]
        if len(sessions) > 1:  # the id alone would be refused as ambiguous
            candidates = []
        if len(paths) > 1:
            candidates += paths
    until = recipe.query.until("UTC")
    for candidate in candidates:
        yield load_session(locations, candidate, scope=recipe.scope, until=until, reading=reading)
