"""The agents whose logs pisnap reads. docs/architecture.md shows how to add one."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pisnap.sources.base import Source

PI = "pi"  # its places have options and fields of their own, where other agents have only homes

# Each agent's folder in this package, and its title.
TITLES = {
    "pi": "Pi",
    "claude": "Claude Code",
    "codex": "Codex",
    "opencode": "OpenCode",
}


def source(name: str) -> "Source":
    """An agent's source, imported on first use so that one that is not read costs nothing."""
    found: Source = import_module(f"pisnap.sources.{name}.source").SOURCE
    return found
