"""Exact, reproducible reports from the logs of the Pi coding agent.

    history = pisnap.load(pisnap.Locations(session_dirs=[Path("sessions")]))
    report = pisnap.project(history, pisnap.Query(preset=30))
    page = pisnap.render_html(report)

The names in `__all__` are the Python API; every module below this one is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pisnap.accounting.history import History
    from pisnap.api import export_csv, project
    from pisnap.config import Config
    from pisnap.config.file import read_config
    from pisnap.errors import FileError, PisnapError, UsageError
    from pisnap.loading.digests import Reading
    from pisnap.loading.entry import load, load_current, load_session
    from pisnap.proof.saved import parse_report
    from pisnap.query import Query
    from pisnap.render.html import render_html
    from pisnap.render.json import render_json
    from pisnap.report.dto.report import Report
    from pisnap.sources.locations import Locations

__all__ = [
    "Config",
    "FileError",
    "History",
    "Locations",
    "PisnapError",
    "Query",
    "Reading",
    "Report",
    "UsageError",
    "export_csv",
    "load",
    "load_current",
    "load_session",
    "parse_report",
    "project",
    "read_config",
    "render_html",
    "render_json",
]

# Imported on first use, so that `pisnap --help` and the worker processes start quickly.
_HOMES = {
    "accounting.history": ("History",),
    "api": ("export_csv", "project"),
    "config": ("Config",),
    "config.file": ("read_config",),
    "errors": ("FileError", "PisnapError", "UsageError"),
    "loading.digests": ("Reading",),
    "loading.entry": ("load", "load_current", "load_session"),
    "proof.saved": ("parse_report",),
    "query": ("Query",),
    "render.html": ("render_html",),
    "render.json": ("render_json",),
    "report.dto.report": ("Report",),
    "sources.locations": ("Locations",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"pisnap.{module}"), name)
        raise AttributeError(f"module 'pisnap' has no attribute {name!r}")
