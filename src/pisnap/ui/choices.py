"""Turning a URL's parameters into a query. Each replaces the command line's option."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from pisnap.errors import UsageError
from pisnap.query import PRESETS, Query, parse_range
from pisnap.ui.addresses import RANGE, Address
from pisnap.ui.problems import Refusal

T = TypeVar("T", bound=str)

_MOST_PROJECTS = 50
_LONGEST_GLOB = 1000


def chosen(address: Address, name: str, allowed: Sequence[T]) -> T | None:
    if not (value := address.get(name)):
        return None
    if value not in allowed:
        raise Refusal(400, f"`{name}` must be one of: {', '.join(allowed)}.")
    return allowed[allowed.index(value)]


def query_of(address: Address, default: Query) -> Query:
    query = replace(default, theme=chosen(address, "theme", ("light", "dark")) or default.theme)
    if address.target in ("current", "session"):
        # A session is shown whole, as the list that led to it may have shown only a part.
        whole = replace(query, first=None, last=None, preset=None)
        whole = replace(whole, branches=(), people=(), sessions=())
        return replace(whole, target=address.target, projects=(), models=(), client=None)
    if address.parameters.keys() & RANGE:
        query = _with_range(query, address)
    if "project" in address.parameters:
        query = replace(query, projects=_globs(address.parameters["project"]))
    if address.target == "statement":
        return replace(query, target="statement", client=address.key, models=())
    return replace(query, target=address.target)


def _with_range(query: Query, address: Address) -> Query:
    """Dates beat a month and a preset, which the form sends along with them."""
    preset = chosen(address, "preset", PRESETS)
    try:
        first, last = parse_range(*map(address.get, ("month", "from", "to")))
    except UsageError:
        raise Refusal(400, "A day must be YYYY-MM-DD, and a month YYYY-MM.") from None
    try:
        days = int(preset) if preset and not (first or last) else None
        return replace(query, first=first, last=last, preset=days)
    except UsageError:
        raise Refusal(400, "A range must run forwards, within the years 1970 to 8999.") from None


def _globs(values: Sequence[str]) -> tuple[str, ...]:
    """They are only matched against the folders that the logs name, never against the disk."""
    globs = tuple(filter(None, map(str.strip, values)))
    if len(globs) > _MOST_PROJECTS or any(len(glob) > _LONGEST_GLOB for glob in globs):
        raise Refusal(400, "The project filter is too long.")
    return globs
