"""What a report's page shows, folds and leaves out."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from markupsafe import Markup

from pisnap.render.markup import unwrapped, without_empty_columns

T = TypeVar("T")

# What the macro `nothing` writes.
_NOTHING = re.compile(r'<p class="nothing">([^<]*)</p>')
# The control that unfolds rows takes about as much room as this many of them.
_TOO_FEW_TO_FOLD = 2


class Section(NamedTuple):
    name: str
    title: str
    body: Markup  # empty if there is nothing to show
    why_empty: Markup
    empty_columns: list[Markup]


def sections(
    listed: Iterable[tuple[str, str, object]], render: Callable[[str], str]
) -> list[Section]:
    """Render each section that applies, given as its name, its title and whether it does."""
    return [_section(name, title, render(name)) for name, title, applies in listed if applies]


def folded(rows: Sequence[T], keep: int) -> Sequence[T]:
    """The last rows of a long table, which are hidden until the reader asks for them."""
    return rows[keep:] if len(rows) > keep + _TOO_FEW_TO_FOLD else ()


def _section(name: str, title: str, rendered: str) -> Section:
    html = unwrapped(str(rendered))
    if nothing := _NOTHING.fullmatch(html):
        return Section(name, title, Markup(), Markup(nothing[1]), [])
    html, columns = without_empty_columns(html)
    return Section(name, title, Markup(html), Markup(), [Markup(one) for one in columns])
