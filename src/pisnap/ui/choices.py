"""A URL's parameters as a query and as a form. Each replaces the command line's option."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from difflib import get_close_matches
from functools import cached_property
from typing import Any, TypeVar

from pisnap.days import parse_range
from pisnap.errors import UsageError
from pisnap.query import FILTERS, PRESETS, THEMES, Query, Spelling
from pisnap.ui.addresses import (
    ALL_FILTERS,
    MOST_VALUES,
    PARAMETERS,
    RANGE,
    STATEMENT_FILTERS,
    Address,
)
from pisnap.ui.guard import Refusal

T = TypeVar("T", bound=str)

_BY_PARAMETER = {row.parameter: row for row in ALL_FILTERS}
_LONGEST_TEXT = 1000


def require_known_parameters(address: Address) -> None:
    """Refuse an unknown parameter, as a mistyped filter would give the figure for everything."""
    for name in sorted(address.parameters.keys() - PARAMETERS):
        close = get_close_matches(name, sorted(PARAMETERS), n=1)
        hint = f" Did you mean `{close[0]}`?" if close else ""
        raise Refusal(
            400, "A parameter is unknown.", f"There is no parameter `{name}`.{hint}", name
        )


def chosen(address: Address, name: str, allowed: Sequence[T]) -> T | None:
    if not (value := address.get(name)):
        return None
    if value not in allowed:
        raise Refusal(400, f"`{name}` must be one of: {', '.join(allowed)}.", parameter=name)
    return allowed[allowed.index(value)]


def query_of(address: Address, default: Query) -> Query:
    query = default
    if address.get("theme") != "system":
        query = replace(query, theme=chosen(address, "theme", THEMES) or default.theme)
    if address.is_session:
        # A session is shown whole, as the list that led to it may have shown only a part.
        whole = replace(unfiltered(query), first=None, last=None, preset=None)
        return replace(whole, target="current" if address.target == "current" else "session")
    query = _narrowed(query, address)
    if address.target != "statement":
        return replace(query, target="history" if address.target == "history" else "global")
    if len(reference := address.get("reference")) > _LONGEST_TEXT:
        raise Refusal(400, "The reference is too long.", parameter="reference")
    bill = replace(query, target="statement", client=address.key, models=())
    return replace(bill, reference=reference or None)


def list_query(address: Address, default: Query) -> Query | None:
    """The query of the list that led to a session's page, if it could leave out part of one."""
    if (address.form, address.target) != ("page", "session"):
        return None
    # A preset's days depend on the whole history, so the list's link spells them out.
    if days := address.get("within"):
        first, _, last = days.partition("..")
        address = address.with_range(**{"from": first, "to": last})
    try:
        query = replace(_narrowed(default, address), projects=(), preset=None)
    except Refusal:  # the session itself does not depend on these choices
        return None
    return query if query.first or query.last or query.filters else None


def unfiltered(query: Query) -> Query:
    return replace(query, **{row.name: row.packed(()) for row in FILTERS})


def filter_values(address: Address, default: Query, row: Spelling) -> tuple[str, ...]:
    """The values of a filter that a page's reader can change or clear.

    A `--client` or `--source` of the command line is fixed. Values are only matched against the
    names in the logs, never against the disk.
    """
    if row.parameter not in address.parameters:
        return () if row.name in ("client", "sources") else row.values(default)
    values = tuple(filter(None, map(str.strip, address.parameters[row.parameter])))
    return values if row.is_repeatable else values[-1:]


def _narrowed(query: Query, address: Address) -> Query:
    if address.parameters.keys() & RANGE:
        query = _with_range(query, address)
    filters: dict[str, Any] = {}
    for row in ALL_FILTERS:
        values = filter_values(address, query, row)
        if len(values) > MOST_VALUES or any(len(value) > _LONGEST_TEXT for value in values):
            raise Refusal(400, f"The {row.parameter} filter is too long.", parameter=row.parameter)
        filters[row.name] = row.packed(values)
    filters["client"] = filters["client"] or query.client
    filters["sources"] = filters["sources"] or query.sources
    return replace(query, **filters)


def _with_range(query: Query, address: Address) -> Query:
    """Dates beat a month and a preset, which the form sends along with them."""
    preset = chosen(address, "preset", PRESETS)
    try:
        first, last = parse_range(*map(address.get, ("month", "from", "to")))
    except UsageError as error:
        raise Refusal(400, "A day must be YYYY-MM-DD, and a month YYYY-MM.", str(error)) from None
    try:
        days = int(preset) if preset and not (first or last) else None
        return replace(query, first=first, last=last, preset=days)
    except UsageError as error:
        detail = "A range must run forwards, within the years 1970 to 8999."
        raise Refusal(400, detail, str(error)) from None


@dataclass(frozen=True)
class FilledForm:
    """What the form holds: the reader's own words, even when they gave no report."""

    here: Address
    start: Query  # the command line's
    faulty: str | None = None  # a parameter that gave no report

    @cached_property
    def dates(self) -> Query | None:
        """A query with the chosen range, unless that makes no sense."""
        given = {name: [self.here.get(name)] for name in RANGE if name in self.here.parameters}
        with suppress(Refusal):
            return query_of(Address(self.here.root, "page", "global", "", given), self.start)
        return None

    def day(self, name: str) -> str:
        if self.dates is None:
            return self.here.get(name)
        return str((self.dates.first if name == "from" else self.dates.last) or "")

    def day_type(self, name: str) -> str:
        """A date field would show nothing of a mistyped day."""
        with suppress(ValueError):
            if not (day := self.day(name)) or str(date.fromisoformat(day)) == day:
                return "date"
        return "text"

    def values(self, name: str) -> tuple[str, ...]:
        return filter_values(self.here, self.start, _BY_PARAMETER[name])

    @property
    def has_filters(self) -> bool:
        return self.here.is_report and not self.here.is_session

    @property
    def chosen_filters(self) -> list[str]:
        """The parameters that have a value, whether or not they narrow this page."""
        return [row.parameter for row in ALL_FILTERS if self.values(row.parameter)]

    @property
    def filters(self) -> list[tuple[str, str]]:
        """Those that narrow this page, each a parameter and a value."""
        applied = STATEMENT_FILTERS if self.here.target == "statement" else ALL_FILTERS
        names = (row.parameter for row in applied) if self.has_filters else ()
        return [(name, value) for name in names for value in self.values(name)]

    def without(self, *filters: tuple[str, str]) -> Address:
        link = self.here
        for name in dict(filters):
            rest = [value for value in self.values(name) if (name, value) not in filters]
            # Only an empty parameter clears an option of the command line.
            has_option = bool(replace(self, here=link.with_filter(name, ())).values(name))
            link = link.with_filter(name, [""] if has_option and not rest else rest)
        return link

    def carried(self, *shown: str) -> list[tuple[str, str]]:
        """The parameters that a form with these fields must send along, hidden."""
        names = [
            name for name in self.here.parameters if name in PARAMETERS - {*shown, self.faulty}
        ]
        return [(name, value) for name in names for value in self.here.parameters[name]]
