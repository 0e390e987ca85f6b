"""Turning rich's renderables into lines of text, the same in any environment."""

import io
from collections.abc import Iterable

from rich.console import Console, RenderableType

NARROWEST = 40
# A longer line would put a figure too far from its name.
WIDEST = 120
NARROWEST_PANE = 76


def narrow(table: RenderableType, width: int, colour: bool) -> str:
    """A table of few columns as text, no wider than a pane."""
    return to_text(to_lines(table, max(min(width, NARROWEST_PANE), NARROWEST), colour))


def to_text(lines: Iterable[str]) -> str:
    return "".join(f"{line.rstrip()}\n" for line in lines)


def to_lines(part: RenderableType, width: int, colour: bool) -> list[str]:
    # Whatever rich would otherwise take from the environment is given.
    console = Console(
        file=(buffer := io.StringIO()),
        width=width,
        color_system="standard" if colour else None,
        force_terminal=colour,
        force_jupyter=False,
        legacy_windows=False,
        markup=False,
        emoji=False,
        highlight=False,
        _environ={},
    )
    console.print(part)
    return buffer.getvalue().rstrip().split("\n")
