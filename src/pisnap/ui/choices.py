"""A URL's parameters as a query and as a form. Each replaces the command line's option."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import TypeVar

from pisnap.errors import UsageError
from pisnap.query import PRESETS, Query, parse_range
from pisnap.ui.addresses import FILTERS, RANGE, Address
from pisnap.ui.guard import Refusal

T = TypeVar("T", bound=str)

_MOST_GLOBS = 50
_LONGEST_TEXT = 1000


def chosen(address: Address, name: str, allowed: Sequence[T]) -> T | None:
    if not (value := address.get(name)):
        return None
    if value not in allowed:
        raise Refusal(400, f"`{name}` must be one of: {', '.join(allowed)}.")
    return allowed[allowed.index(value)]


def query_of(address: Address, default: Query) -> Query:
    query = default
    if address.get("theme") != "system":
        query = replace(query, theme=chosen(address, "theme", ("light", "dark")) or default.theme)
    if address.is_session:
        # A session is shown whole, as the list that led to it may have shown only a part.
        whole = replace(query, first=None, last=None, preset=None, client=None)
        return replace(
            unfiltered(whole), target=address.target, branches=(), people=(), sessions=()
        )
    query = _narrowed(query, address)
    if address.target != "statement":
        return replace(query, target=address.target)
    if len(reference := address.get("reference")) > _LONGEST_TEXT:
        raise Refusal(400, "The reference is too long.")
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
    parts = query.first, query.last, query.models, query.client, query.branches, query.people
    return query if any(parts) else None


def unfiltered(query: Query) -> Query:
    return replace(query, projects=(), models=())


def filter_values(address: Address, default: Query, name: str) -> tuple[str, ...]:
    """What a page's reader can change or clear. A `--client` of the command line is fixed."""
    if name in address.parameters:
        values = tuple(filter(None, map(str.strip, address.parameters[name])))
        return values[-1:] if name == "client" else values
    return {"project": default.projects, "model": default.models}.get(name, ())


def _narrowed(query: Query, address: Address) -> Query:
    if address.parameters.keys() & RANGE:
        query = _with_range(query, address)
    projects, models = (_globs(address, query, name) for name in ("project", "model"))
    client = address.get("client") or query.client
    return replace(query, projects=projects, models=models, client=client)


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


def _globs(address: Address, default: Query, name: str) -> tuple[str, ...]:
    """They are only matched against the names in the logs, never against the disk."""
    globs = filter_values(address, default, name)
    if len(globs) > _MOST_GLOBS or any(len(glob) > _LONGEST_TEXT for glob in globs):
        raise Refusal(400, f"The {name} filter is too long.")
    return globs


@dataclass(frozen=True)
class FilledForm:
    """What the form holds: the reader's own words, even when they gave no report."""

    here: Address
    start: Query  # the command line's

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
        return filter_values(self.here, self.start, name)

    @property
    def filters(self) -> list[tuple[str, str]]:
        """Those that narrow this page, each a parameter and a value."""
        names = {"statement": ("project",), "session": (), "current": ()}
        applied = names.get(self.here.target, FILTERS)
        return [(name, value) for name in applied for value in self.values(name)]

    def without(self, *filters: tuple[str, str]) -> Address:
        link = self.here
        for name in dict(filters):
            rest = [value for value in self.values(name) if (name, value) not in filters]
            # Only an empty parameter clears an option of the command line.
            has_option = bool(filter_values(link.with_filter(name, ()), self.start, name))
            link = link.with_filter(name, [""] if has_option and not rest else rest)
        return link

    def carried(self, *shown: str) -> list[tuple[str, str]]:
        """The parameters that a form with these fields must send along, hidden."""
        pairs = self.here.parameters.items()
        return [(name, value) for name, values in pairs if name not in shown for value in values]
