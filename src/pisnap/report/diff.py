"""What changed between two reports."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from pisnap.report.dto.base import Usage
from pisnap.report.dto.report import Report
from pisnap.report.dto.sessions import SHORT_ID_LENGTH, SessionRow

Key = tuple[str, str, str]

# The parts of a report that the listed figures stand for.
_LISTED_UNDER = {"days": "day", "projects": "project", "models": "model", "sessions": "session"}


class FigureChange(NamedTuple):
    """A figure that differs. `before` or `after` is None for a row that only one report has."""

    group: str
    name: str
    figure: str  # "cost", "estimate", "tokens", "work", "count" or a currency code
    before: Decimal | None
    after: Decimal | None
    label: str = ""  # for people to read, where `name` is an id

    @property
    def delta(self) -> Decimal:
        return (self.after or Decimal(0)) - (self.before or Decimal(0))

    @property
    def is_money(self) -> bool:
        return self.figure in ("cost", "estimate") or self.figure.isupper()


class Differences(NamedTuple):
    changes: list[FigureChange]
    settings: list[tuple[str, object, object]]
    elsewhere: list[str]  # the first JSON path that differs in each other part

    def is_equal(self) -> bool:
        return not any(self)

    def is_within(self, tolerance: Decimal) -> bool:
        return all(abs(change.delta) <= tolerance for change in self.changes if change.is_money)


def diff(before: Report, after: Report) -> Differences:
    """What changed, apart from the theme and any field that one report's release did not have."""
    both = before, after
    with_estimates = all(report.prices for report in both) and any(
        report.totals.cost.estimated for report in both
    )
    old, new = (dict(_figures(report, with_estimates)) for report in both)
    groups = list(dict.fromkeys(group for group, _, _ in (*old, *new)))
    keys = sorted(
        old | new, key=lambda key: (groups.index(key[0]), key[1] if key[0] == "day" else "")
    )
    labels = {_session_key(row): _session_label(row) for report in both for row in report.sessions}
    changes = [
        FigureChange(*key, old.get(key), new.get(key), labels.get(key[1], ""))
        for key in keys
        if old.get(key) != new.get(key)
    ]

    first, second = (
        report.model_dump(mode="json", exclude_unset=True) for report in (before, after)
    )
    asked = [_settings(dump) for dump in (first, second)]
    settings = [
        (key, was, asked[1][key]) for key, was in asked[0].items() if asked[1].get(key, was) != was
    ]
    changed = {change.group for change in changes}
    elsewhere = [
        path
        for part in first
        if part in second
        and _LISTED_UNDER.get(part, part) not in changed
        and (path := _first_difference(first[part], second[part], part))
    ]
    return Differences(changes, settings, elsewhere)


def _settings(dump: dict[str, Any]) -> dict[str, object]:
    """Take what was asked for out of a report's JSON."""
    options = dump.pop("options")
    del options["theme"]
    dump.pop("revision", None)
    return {"target": dump.pop("target"), "timezone": dump["range"].pop("timezone"), **options}


def _figures(report: Report, with_estimates: bool) -> Iterator[tuple[Key, Decimal]]:
    def of(group: str, name: str, usage: Usage) -> Iterator[tuple[Key, Decimal]]:
        if usage.cost.total or not (name and usage.tokens.unpriced):  # no price is not $0.00
            yield (group, name, "cost"), usage.cost.total
        if with_estimates:
            yield (group, name, "estimate"), usage.cost.estimated
        yield (group, name, "tokens"), Decimal(usage.tokens.total)

    yield from of("totals", "", report.totals)
    if report.work:
        yield ("work", "", "work"), Decimal(report.work.work_ms)
    if bill := report.statement:
        yield ("statement", "total", bill.currency), bill.total
        for line in bill.lines:
            name = " ".join(filter(None, (line.description, line.name, line.month)))
            name += f" at {line.rate:f} from {line.first}" if line.first else ""
            yield ("statement", name, bill.currency), line.amount
    for day in report.days:
        yield from of("day", day.date.isoformat(), day.usage)
    for project in report.projects:
        yield from of("project", project.name, project.usage)
    for model in report.models:
        yield from of("model", model.name, model.usage)
    for session in report.sessions:
        yield from of("session", _session_key(session), session.usage)
    for diagnostic in report.diagnostics:
        yield ("diagnostics", diagnostic.code, "count"), Decimal(diagnostic.count)


def _session_key(row: SessionRow) -> str:
    return f"{row.id} in {row.project}"


def _session_label(row: SessionRow) -> str:
    return f"{row.name or row.id[:SHORT_ID_LENGTH]} in {row.project}"


def _first_difference(old: object, new: object, path: str) -> str | None:
    if isinstance(old, dict) and isinstance(new, dict):
        parts = ((old[key], new[key], f"{path}.{key}") for key in old if key in new)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        parts = ((old[at], new[at], f"{path}[{at}]") for at in range(len(old)))
    else:
        return None if old == new else path
    return next(filter(None, (_first_difference(*part) for part in parts)), None)
