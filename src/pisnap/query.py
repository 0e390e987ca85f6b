"""What a report should cover."""

import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal

from pisnap.errors import UsageError

Target = Literal["current", "history", "global", "session", "statement"]

PRESETS = ("7", "14", "30")
EARLIEST_DAY = date(1970, 1, 1)
LATEST_DAY = date(8999, 12, 30)

_REPLACED = re.compile(r".+=-?[0-9]{1,20}(\.[0-9]{1,4})?")


@dataclass(frozen=True, kw_only=True)
class Query:
    """Unset values come from the configuration. Both `first` and `last` are included."""

    target: Target = "global"
    first: date | None = None
    last: date | None = None
    preset: int | None = None  # this many days, ending on the latest day in the data
    as_of: datetime | None = None  # the "now" of boards; in the report's zone if it has none
    timezone: str | None = None
    projects: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    client: str | None = None
    branches: tuple[str, ...] = ()
    people: tuple[str, ...] = ()
    sessions: tuple[str, ...] = ()  # ids, or their starts
    reference: str | None = None  # a statement's invoice number
    replaces: str | None = None  # the reference and the total that it corrects: "2026-041=202.00"
    what_if: tuple[str, ...] = ()  # each "FROM=TO": a model's glob, and the model to price it as
    theme: Literal["light", "dark"] | None = None
    redact: bool = False

    def __post_init__(self) -> None:
        days = [day for day in (self.first, self.last) if day]
        if self.preset is not None and (days or self.preset < 1):
            raise UsageError("a preset is a number of days, and excludes other dates")
        if self.target == "session" and (days or self.preset):
            raise UsageError("`session` covers the whole session and takes no range")
        if self.target == "statement" and not self.client:
            raise UsageError("a statement needs --client KEY or --all-clients")
        if self.target == "statement" and self.models:
            raise UsageError("a statement cannot be limited to models, as work time has none")
        if self.reference and self.target != "statement":
            raise UsageError("--reference applies only to one client's `statement`")
        if self.replaces and not (
            self.target == "statement" and _REPLACED.fullmatch(self.replaces)
        ):
            raise UsageError(
                "--replaces takes a statement's reference and total, as in 2026-041=202.00"
            )
        if [*map(split_what_if, self.what_if)] and self.target == "statement":
            raise UsageError("--what-if is for your own reports, not for a statement")
        if self.as_of and self.target not in ("global", "history"):
            raise UsageError("--as-of applies to boards, which only `global` and `history` show")
        dates = [*days, self.as_of.date()] if self.as_of else days
        if any(not EARLIEST_DAY <= day <= LATEST_DAY for day in dates):
            raise UsageError(f"dates must lie between {EARLIEST_DAY} and {LATEST_DAY}")
        if days != sorted(days):
            raise UsageError(f"the range starts on {self.first}, after its end on {self.last}")
        if not all(glob.strip() for glob in (*self.projects, *self.models)):
            raise UsageError("a project or model filter cannot be empty")
        if not all(one.strip() for one in (*self.branches, *self.people, *self.sessions)):
            raise UsageError("a branch, person or session filter cannot be empty")

    @property
    def is_filtered(self) -> bool:
        return any((self.projects, self.models, self.branches, self.people, self.sessions))

    def until(self, default_zone: str) -> datetime | None:
        """The first moment after the range, if it has an end."""
        from pisnap.zones import zone  # slow to import, and `--help` needs this module

        days = zone(self.timezone or default_zone)
        return datetime.combine(self.last + timedelta(days=1), time(), days) if self.last else None


def split_what_if(typed: str) -> tuple[str, str]:
    source, _, target = (part.strip() for part in typed.partition("="))
    if not (source and target):
        raise UsageError("--what-if takes two models, as in claude-opus-4-5=claude-sonnet-4-5")
    return source, target


def last_of_month(day: date) -> date:
    return day.replace(day=monthrange(day.year, day.month)[1])


def parse_range(
    month: str | None, first: str | None, last: str | None
) -> tuple[date | None, date | None]:
    """The first and the last day of a range as it was typed. Days beat a month."""
    if month and not (first or last):
        day = _parse_day(month, "%Y-%m", "a month of the form YYYY-MM")
        return day, last_of_month(day)
    start, end = (
        _parse_day(text, "%Y-%m-%d", "a day of the form YYYY-MM-DD") if text else None
        for text in (first, last)
    )
    return start, end


def as_dates(word: str | None, today: date) -> str | None:
    """The month or the day that a word such as `last` or `yesterday` stands for; else the word."""
    days = {"today": today, "yesterday": today - timedelta(days=1)}
    months = {"this": today, "last": today.replace(day=1) - timedelta(days=1)}
    known = {name: day.isoformat() for name, day in days.items()}
    known |= {name: day.isoformat()[:7] for name, day in months.items()}
    return word and known.get(word.strip().lower(), word)


def _parse_day(text: str, form: str, wanted: str) -> date:
    try:
        return datetime.strptime(text.strip(), form).replace(tzinfo=UTC).date()
    except ValueError:
        raise UsageError(f"{text!r} is not {wanted}, or is not in the calendar") from None
