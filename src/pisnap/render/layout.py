"""What a report's page shows, folds, nests and leaves out."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from markupsafe import Markup

from pisnap.render.breakdowns import BREAKDOWNS, Breakdown
from pisnap.render.markup import unwrapped, without_empty_columns
from pisnap.report.dto.activity import AgentRun
from pisnap.report.dto.base import Usage

T = TypeVar("T")

# The most lines in a snapshot's two long lists. The last line stands for the rest.
MOST_SESSIONS = 300
MOST_EVENTS = 400

# What the macro `nothing` writes.
_NOTHING = re.compile(r'<p class="nothing">([^<]*)</p>')
_MINOR = re.compile(r'<th scope="col" class="[^"]*minor')
# The control that unfolds rows takes about as much room as this many of them.
_TOO_FEW_TO_FOLD = 2
# Deeper runs are listed at this depth, or a long chain would leave no room for their names.
_DEEPEST = 4


class PageSection(NamedTuple):
    name: str
    title: str
    body: Markup  # empty if there is nothing to show
    why_empty: Markup
    empty_columns: list[Markup]

    @property
    def has_minor_columns(self) -> bool:
        return bool(_MINOR.search(self.body))


def sections(
    listed: Iterable[tuple[str, str, object]], render: Callable[[str], str]
) -> list[PageSection]:
    """Render each section that applies, given as its name, its title and whether it does."""
    return [_section(name, title, render(name)) for name, title, applies in listed if applies]


def breakdown(name: str) -> Breakdown:
    return BREAKDOWNS[name]


def folded(rows: Sequence[T], keep: int) -> Sequence[T]:
    """The last rows of a long table, which are hidden until the reader asks for them."""
    return rows[keep:] if len(rows) > keep + _TOO_FEW_TO_FOLD else ()


def _section(name: str, title: str, rendered: str) -> PageSection:
    html = unwrapped(str(rendered))
    if nothing := _NOTHING.fullmatch(html):
        return PageSection(name, title, Markup(), Markup(nothing[1]), [])
    html, columns = without_empty_columns(html)
    return PageSection(name, title, Markup(html), Markup(), [Markup(column) for column in columns])


class RunNode(NamedTuple):
    run: AgentRun
    children: list["RunNode"]
    usages: list[Usage]  # its own and that of every run under it, shown or not


def run_tree(runs: Sequence[AgentRun], shown: Sequence[AgentRun]) -> list[RunNode]:
    """The launches among `shown`, given all `runs` in depth-first order."""
    numbers = {run.number for run in shown}
    roots: list[RunNode] = []
    path: list[RunNode] = []
    for run in runs:
        del path[min(run.depth, _DEEPEST) :]
        node = RunNode(run, [], [])
        if run.number in numbers:
            (path[-1].children if path else roots).append(node)
        path.append(node)
        if run.usage and run.usage.coverage.records:
            for holder in path:
                holder.usages.append(run.usage)
    return roots
