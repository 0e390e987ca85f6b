"""Rendering pages, with their templates compiled at the time when that delays a run least."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import pisnap
from pisnap.cli.kept_files import make_private_folder

if TYPE_CHECKING:
    from jinja2 import Environment

    from pisnap.cli.standby import Standby

# Templates that are not worth compiling ahead of time.
_SELDOM_NEEDED = (
    "ui/",
    "statement",
    *(f"sections/{name}" for name in ("boards", "context", "ledger", "runs")),
)


class Pages:
    def __init__(self, cache: Path | None) -> None:
        self._folder = cache and cache / "templates"
        self._compiler: Standby | None = None

    def prepare(self) -> None:
        """Call this while workers read.

        Compiling then takes a core from them, whereas making the report leaves one idle. So if
        it can, it leaves a process waiting for that time, which hands over through the cache.
        """
        from pisnap.cli.standby import Standby

        self._set_up_jinja()
        if self._folder and sys.platform == "linux":  # elsewhere it is not safe to fork
            with suppress(OSError):
                make_private_folder(self._folder)
                if os.access(self._folder, os.W_OK):
                    self._compiler = Standby(self._compile)
        if self._compiler is None:
            self._compile()

    def compiling(self) -> AbstractContextManager[None]:
        """Let the waiting process compile during a block that keeps only one core busy."""
        return self._compiler.running() if self._compiler else nullcontext()

    def render(self, report: "pisnap.Report") -> bytes:
        self._set_up_jinja()
        return pisnap.render_html(report)

    def close(self) -> None:
        if self._compiler:
            self._compiler.close()

    def _compile(self) -> None:
        jinja = self._set_up_jinja()
        for name in jinja.list_templates(["html"]):
            if not name.startswith(_SELDOM_NEEDED):
                jinja.get_template(name)

    def _set_up_jinja(self) -> "Environment":
        from pisnap.cli.template_cache import TemplateCache
        from pisnap.render.html import environment

        jinja = environment()
        jinja.bytecode_cache = TemplateCache(self._folder) if self._folder else None
        return jinja
