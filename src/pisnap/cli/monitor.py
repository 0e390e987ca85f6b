"""Showing how a run is going: a progress bar on a terminal, and timings with --debug."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pisnap.cli.output import tell
from pisnap.store.reading import Progress

# A bar for anything shorter would only flicker.
PATIENCE_SECONDS = 0.5
_REDRAW_SECONDS = 0.1
_BAR_WIDTH = 30


class Monitor:
    def __init__(self, *, debug: bool) -> None:
        self._debug = debug
        self._next_draw = 0.0
        self._drawn = ""

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        self._next_draw = started + PATIENCE_SECONDS
        try:
            yield
        finally:
            self._erase()
        if self._debug:
            tell(f"debug: {name} took {(time.perf_counter() - started) * 1000:,.0f} ms")

    def on_progress(self, progress: Progress) -> None:
        cached, files, workers, done, total = progress
        if done < total:
            self._draw(done, total)
        elif self._debug:
            self._erase()
            read = f"{files:,} read ({total / 1e6:,.1f} MB)"
            tell(f"debug: files: {cached:,} from the cache, {read}, {workers} workers")

    def _draw(self, done: int, total: int) -> None:
        now = time.perf_counter()
        if now >= self._next_draw and sys.stderr and sys.stderr.isatty():
            self._next_draw = now + _REDRAW_SECONDS
            bar = ("#" * (_BAR_WIDTH * done // total)).ljust(_BAR_WIDTH, "-")
            self._drawn = f"Reading logs [{bar}] {done / 1e6:,.0f} of {total / 1e6:,.0f} MB"
            print(f"\r{self._drawn}", end="", file=sys.stderr, flush=True)

    def _erase(self) -> None:
        if self._drawn:
            print(f"\r{' ' * len(self._drawn)}\r", end="", file=sys.stderr, flush=True)
            self._drawn = ""
