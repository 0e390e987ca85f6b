"""The settings of Pi Session Inspector, which pisnap honours as its lowest layer."""

import os
from pathlib import Path
from typing import Literal

from msgspec import Struct

from pisnap.errors import reason
from pisnap.sources.side_files import decode_record
from pisnap.textfiles import read_small

_MAX_BYTES = 64 * 1024


class InspectorSettings(Struct):
    theme: Literal["light", "dark"] | None = None
    debug: bool = False


def read_inspector_settings(agent_dir: Path) -> tuple[InspectorSettings, str | None]:
    """The settings, or the defaults with a warning. It is another tool's file, so never fatal."""
    path = agent_dir / "session-inspector" / "settings.json"
    if not os.path.lexists(path):
        return InspectorSettings(), None
    try:
        if settings := decode_record(read_small(path, _MAX_BYTES), InspectorSettings):
            return settings, None
        fault = "Not valid settings"
    except OSError as error:
        fault = reason(error)
    return InspectorSettings(), f"warning: ignoring {path}: {fault}"
