"""What a report should cover, and the table of the fields that say so.

Each field is declared once, with its `Spelling`. The command line's options, the ledger's filter,
a report's recorded options, its printed command and the browser's URLs all follow from `FIELDS`.
"""

# ruff: noqa: RUF009 (`_row` returns a dataclass field)

import re
from collections.abc import Callable, Iterable
from dataclasses import InitVar, dataclass, field, fields
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Final, Literal, NamedTuple

from pisnap.days import first_of_month, last_of_month
from pisnap.errors import UsageError

Target = Literal["current", "history", "global", "session", "statement"]

PRESETS = ("7", "14", "30")
THEMES: Final = ("light", "dark")
EARLIEST_DAY = date(1970, 1, 1)
LATEST_DAY = date(8999, 12, 30)
# The rows for work with no model, branch, person or client. As filters, these select that work.
NO_MODEL_NAME = "(no model recorded)"  # summaries, and model calls inside tools
NO_BRANCH_NAME = "(no known branch)"
UNASSIGNED = "(unassigned)"

_REPLACED = re.compile(r".+=-?[0-9]{1,20}(\.[0-9]{1,4})?")


class Spelling(NamedTuple):
    """How a field of a query is typed, printed and described."""

    name: str  # in `Query`, and in a report's options
    flag: str
    metavar: str  # empty for a switch
    help: str
    is_repeatable: bool
    parse: Callable[[str], Any] = str  # reads a value as a report prints it
    only: str = ""  # a filter's words on a page: "Only {only} a, b"
    pseudonym: str = ""  # the kind of name that --redact replaces its values with

    @property
    def parameter(self) -> str:
        """Its name in a URL."""
        return self.flag.removeprefix("--")

    def values(self, holder: object) -> tuple[Any, ...]:
        """What a query, or a report's options, has for this field: no value, one or several."""
        value = getattr(holder, self.name)
        return tuple(value) if self.is_repeatable else (value,) if value else ()

    def packed(self, values: Iterable[Any]) -> Any:
        """The inverse of `values`. A field that is not repeatable takes the last."""
        return tuple(values) if self.is_repeatable else [None, *values][-1]


# The ledger and billing work these kinds out, and a report, which imports neither, states them.
FindingKind = Literal[
    "cache-miss-pause",
    "cache-miss-model-change",
    "cache-miss-prompt-change",
    "tool-failure-loop",
    "failed-responses",
    "long-context",
]
# The kinds of line on a statement, and what a line's quantity can be in.
LineKind = Literal[
    "time",
    "usage",
    "estimate",
    "markup",
    "tax",
    "retainer",
    "subscription",
    "adjustment",
    "late",
    "difference",
]
Measure = Literal["hours", "dollars", "amount", "once"]


class Carried(NamedTuple):
    """A statement's line for late work of an earlier month. Both amounts are before tax."""

    month: str
    amount: Decimal
    billed: Decimal  # for that month, on earlier statements


def _row(default: Any, flag: str, metavar: str, help: str, **more: Any) -> Any:
    spelling = Spelling("", flag, metavar, help, is_repeatable=default == (), **more)
    return field(default=default, metadata={"spelling": spelling})


def _zone_key(name: str) -> str:
    from pisnap.zones import zone  # slow to import, and `--help` needs this module

    return zone(name).key


# fmt: off
@dataclass(frozen=True, kw_only=True)
class Criteria:
    """The filters. `ledger/filters.py` has the rule by which each matches."""

    projects: tuple[str, ...] = _row(
        (), "--project", "GLOB", "Only these folders and those below.",
        only="projects matching", pseudonym="filter")
    models: tuple[str, ...] = _row(
        (), "--model", "GLOB", "Only these models.",
        only="models matching", pseudonym="filter")
    client: str | None = _row(
        None, "--client", "KEY", "Only this client's work, by its key in pisnap.toml.",
        only="client", pseudonym="client")
    branches: tuple[str, ...] = _row(
        (), "--branch", "GLOB", "Only these git branches.",
        only="branches", pseudonym="branch")
    people: tuple[str, ...] = _row(
        (), "--person", "NAME", "Only this person's work.",
        only="people", pseudonym="person")
    sessions: tuple[str, ...] = _row(
        (), "--session", "ID", "Only this session, by the start of its id.",
        only="sessions", pseudonym="filter")

    @property
    def for_client(self) -> str | None:
        """The key of the client whose terms apply. The work of no client has none."""
        return None if self.client == UNASSIGNED else self.client

    @property
    def filters(self) -> dict[str, Any]:
        """The filters that are set, by name."""
        return {row.name: getattr(self, row.name) for row in FILTERS if row.values(self)}


@dataclass(frozen=True, kw_only=True)
class Choices(Criteria):
    """All of a query but its target and its days, which the command line takes in other forms."""

    as_of: datetime | None = _row(  # in the report's zone if it has none
        None, "--as-of", "TIMESTAMP", "Show task boards as of then. Default: the range's end.",
        parse=datetime.fromisoformat)
    timezone: str | None = _row(
        None, "--tz", "ZONE", "The time zone, such as Europe/Berlin or `local`.", parse=_zone_key)
    reference: str | None = _row(
        None, "--reference", "TEXT", "The invoice number, for a statement.")
    replaces: str | None = _row(  # as in "2026-041=202.00"
        None, "--replaces", "REF=TOTAL", "The statement that this one corrects.")
    issued: date | None = _row(
        None, "--date", "DAY", "The date of issue, for a statement.", parse=date.fromisoformat)
    what_if: tuple[str, ...] = _row(
        (), "--what-if", "FROM=TO", "Price one model's tokens as another's.", pseudonym="filter")
    theme: Literal["light", "dark"] | None = _row(
        None, "--theme", "[light|dark]", "The page's colours. Default: light.")
    redact: bool = _row(
        False, "--redact", "", "Replace names of projects, people and the like with pseudonyms.")
    # These two say how the history was loaded. They select nothing in it.
    sources: tuple[str, ...] = _row(
        (), "--source", "AGENT", "Read only this agent's logs.")
    demo: bool = _row(
        False, "--demo", "", "Use the sample history that ships with pisnap.")


@dataclass(frozen=True, kw_only=True)
class Query(Choices):
    """Unset values come from the configuration. Both `first` and `last` are included."""

    target: Target = "global"
    first: date | None = _row(
        None, "--from", "DAY", "The first day: YYYY-MM-DD, today or yesterday.",
        parse=date.fromisoformat)
    last: date | None = _row(
        None, "--to", "DAY", "The last day, included.", parse=date.fromisoformat)
    preset: int | None = None  # this many days, ending on the latest day in the data
    # Only `close` sets these four. The last has a month and nano-dollars for each line.
    is_draft: bool = False
    bounds: tuple[int, int] | None = None  # the instants at which a month meets its neighbours
    carried: tuple[Carried, ...] = ()
    differences: tuple[tuple[str, int], ...] | None = None
    month: InitVar[str | date | None] = None  # "2026-11" or any day of it; sets `first` and `last`
    # fmt: on

    def __post_init__(self, month: str | date | None) -> None:
        for row in FIELDS.values():
            if row.is_repeatable and isinstance(value := getattr(self, row.name), str):
                object.__setattr__(self, row.name, (value,))  # or each letter would be a filter
        if month is not None:
            if self.first or self.last:
                raise UsageError("give a month, or else the first and the last day")
            object.__setattr__(self, "first", first := first_of_month(month))
            object.__setattr__(self, "last", last_of_month(first))
        days = [day for day in (self.first, self.last) if day]
        if self.preset is not None and (days or self.preset < 1):
            raise UsageError("a preset is a number of days, and excludes other dates")
        if self.target == "session" and (days or self.preset):
            raise UsageError("`session` covers the whole session and takes no range")
        if self.target == "statement" and self.client == UNASSIGNED:
            raise UsageError("the work of no client has no statement")
        if self.target == "statement" and not self.client:
            raise UsageError("a statement needs --client KEY or --all-clients")
        if self.target == "statement" and self.models:
            raise UsageError("a statement cannot be limited to models, as work time has none")
        if self.reference and self.target != "statement":
            raise UsageError("--reference applies only to one client's `statement`")
        if self.issued and self.target != "statement":
            raise UsageError("--date applies only to a `statement`")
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
        if self.theme not in (None, *THEMES):
            raise UsageError(f"the theme must be one of: {', '.join(THEMES)}")
        for row in FILTERS:
            # Also "", as from a variable that is not set: it must not select everything.
            if getattr(self, row.name) == "" or not all(map(str.strip, row.values(self))):
                raise UsageError(f"a {row.parameter} filter cannot be empty")

    @property
    def is_filtered(self) -> bool:
        return bool(self.filters.keys() - {"client"})

    def until(self, default_zone: str) -> datetime | None:
        """The first moment after the range, if it has an end."""
        from pisnap.zones import zone

        days = zone(self.timezone or default_zone)
        return datetime.combine(self.last + timedelta(days=1), time(), days) if self.last else None


def _rows(holder: type[Criteria]) -> dict[str, Spelling]:
    spelled = (column for column in fields(holder) if column.metadata)
    return {row.name: row.metadata["spelling"]._replace(name=row.name) for row in spelled}


FILTERS = tuple(_rows(Criteria).values())
_RANGE = ("first", "last", "as_of", "timezone")
# By name, in the order of a printed command.
FIELDS = {name: _rows(Query)[name] for name in _RANGE} | _rows(Query)


def parse_options(target: Target, words: Iterable[str]) -> tuple[Query, dict[str, list[str]]]:
    """The query in the options of a printed command, and the values of its other options.

    A value that makes no sense raises a ValueError or a UsageError.
    """
    switches = {row.flag for row in FIELDS.values() if not row.metavar}
    given: dict[str, list[str]] = {}
    for flag in (rest := iter(words)):
        given.setdefault(flag, []).append("" if flag in switches else next(rest, ""))
    values: dict[str, Any] = {}
    for row in FIELDS.values():
        if texts := given.pop(row.flag, None):
            values[row.name] = row.flag in switches or row.packed(map(row.parse, texts))
    return Query(target=target, **values), given


def split_what_if(typed: str) -> tuple[str, str]:
    source, _, target = (part.strip() for part in typed.partition("="))
    if not (source and target):
        raise UsageError("--what-if takes two models, as in claude-opus-4-5=claude-sonnet-4-5")
    return source, target
