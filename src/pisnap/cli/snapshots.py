"""Snapshots that were given no name: kept in the cache folder for a while, and shown."""

import hashlib
import os
import re
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path

from pisnap.cli.console import is_terminal, say, tell
from pisnap.cli.machine import cache_folder
from pisnap.cli.output import STDOUT, write_output
from pisnap.errors import FileError, reason
from pisnap.store.folders import make_private_folder

MAX_AGE_SECONDS = 14 * 24 * 3600
MAX_TOTAL_BYTES = 100 * 2**20
_GENERATED = re.compile(r"pisnap-[a-z]+-[0-9a-f]{12}\.html")


def deliver_page(page: bytes, target: str, output: Path | None, *, no_open: bool) -> None:
    if output is None:
        output = _keep(page, target)
        say(str(output))
    else:
        write_output(output, [page])
    if output != STDOUT and not no_open:
        open_browser(output.absolute().as_uri())


def open_browser(url: str) -> None:
    # Without a display, the fallback would be a text browser that takes over the terminal.
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    has_display = sys.platform != "linux" or any(map(os.environ.get, displays))
    if is_terminal() and has_display:
        import webbrowser

        with suppress(webbrowser.Error):
            webbrowser.open(url)


def prune(folder: Path, keep: Path, now: float) -> None:
    """Remove generated snapshots that are too old, then the oldest until the rest fit."""
    files = []
    for path in folder.iterdir():
        with suppress(OSError):
            status = path.lstat()
            if _GENERATED.fullmatch(path.name) and stat.S_ISREG(status.st_mode):
                files.append((status.st_mtime, status.st_size, path))
    total = sum(size for _, size, _ in files)
    for modified, size, path in sorted(files):
        if path != keep and (now - modified > MAX_AGE_SECONDS or total > MAX_TOTAL_BYTES):
            with suppress(OSError):
                path.unlink()
                total -= size


def _keep(page: bytes, target: str) -> Path:
    name = f"pisnap-{target}-{hashlib.sha256(page).hexdigest()[:12]}.html"
    try:
        return _keep_in_cache(page, name)
    except FileError as error:
        tell(f"{error}; using a temporary folder")
        return _keep_in_temporary_folder(page, name)


def _keep_in_cache(page: bytes, name: str) -> Path:
    folder = cache_folder() / "snapshots"
    try:
        make_private_folder(folder)
    except OSError as error:
        raise FileError(f"cannot create {folder}: {reason(error)}") from None
    write_output(folder / name, [page])
    prune(folder, folder / name, time.time())
    return folder / name


def _keep_in_temporary_folder(page: bytes, name: str) -> Path:
    import tempfile

    try:
        path = Path(tempfile.mkdtemp(prefix="pisnap-"), name)
    except OSError as error:
        problem = f"cannot create a temporary folder: {reason(error)}"
        raise FileError(f"{problem}; use --output") from None
    try:
        write_output(path, [page])
    except FileError as error:
        with suppress(OSError):
            path.parent.rmdir()
        raise FileError(f"{error}; use --output") from None
    return path
