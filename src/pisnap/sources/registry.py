"""The agents whose logs pisnap reads. docs/architecture.md shows how to add one."""

from pisnap.sources.base import Source
from pisnap.sources.pi.source import PI

SOURCES: dict[str, Source] = {"pi": PI}
