"""Exact, reproducible reports from the logs of Pi, Claude Code, Codex and OpenCode.

    workspace = pisnap.Workspace()
    report = pisnap.project(workspace.load(), pisnap.Query(month="2026-11"), workspace.config)
    page = pisnap.render_html(report)

The names in `__all__` are the Python API; every module below this one is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

# Imported on first use, so that `pisnap --help` and the worker processes start quickly.
_MODULES = {
    "api": ("advice", "export_csv", "mistakes", "statements", "statements_csv"),
    "books.inspection": ("audit",),
    "books.closing": ("Closing", "close"),
    "books.register": ("register",),
    "books.voiding": ("void",),
    "config": ("Config",),
    "config.file": ("read_config",),
    "errors": ("FileError", "PisnapError", "UsageError"),
    "facts.history": ("History", "problems"),
    "report.diff": ("diff",),
    "report.gates": ("Limits", "check"),
    "books.verify": ("verify",),
    "report.saved": ("parse_report",),
    "query": ("Query",),
    "render.html": ("render_html",),
    "render.pdf": ("render_pdf",),
    "render.json": ("render_json",),
    "report.build": ("project",),
    "report.periods": ("periods",),
    "report.dto.report": ("Report",),
    "sources.locations": ("Locations",),
    "store.archive.corrections": ("forget",),
    "store.loading": ("load", "load_current", "load_session"),
    "store.reading": ("Reading",),
    "workspace.core": ("Workspace",),
}

if TYPE_CHECKING:
    from pisnap.api import advice, export_csv, mistakes, statements, statements_csv
    from pisnap.books.closing import Closing, close
    from pisnap.books.inspection import audit
    from pisnap.books.register import register
    from pisnap.books.verify import verify
    from pisnap.books.voiding import void
    from pisnap.config import Config
    from pisnap.config.file import read_config
    from pisnap.errors import FileError, PisnapError, UsageError
    from pisnap.facts.history import History, problems
    from pisnap.query import Query
    from pisnap.render.html import render_html
    from pisnap.render.json import render_json
    from pisnap.render.pdf import render_pdf
    from pisnap.report.build import project
    from pisnap.report.diff import diff
    from pisnap.report.dto.report import Report
    from pisnap.report.gates import Limits, check
    from pisnap.report.periods import periods
    from pisnap.report.saved import parse_report
    from pisnap.sources.locations import Locations
    from pisnap.store.archive.corrections import forget
    from pisnap.store.loading import load, load_current, load_session
    from pisnap.store.reading import Reading
    from pisnap.workspace.core import Workspace
else:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"pisnap.{module}"), name)
        raise AttributeError(f"module 'pisnap' has no attribute {name!r}")


__all__ = [
    "Closing",
    "Config",
    "FileError",
    "History",
    "Limits",
    "Locations",
    "PisnapError",
    "Query",
    "Reading",
    "Report",
    "UsageError",
    "Workspace",
    "advice",
    "audit",
    "check",
    "close",
    "diff",
    "export_csv",
    "forget",
    "load",
    "load_current",
    "load_session",
    "mistakes",
    "parse_report",
    "periods",
    "problems",
    "project",
    "read_config",
    "register",
    "render_html",
    "render_json",
    "render_pdf",
    "statements",
    "statements_csv",
    "verify",
    "void",
]
