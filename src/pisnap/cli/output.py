"""Where results go: the console, a file that is written whole and never over a log, a browser."""

import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pisnap.atomic import write_whole
from pisnap.errors import FileError, UsageError, reason
from pisnap.facts.text import printable
from pisnap.windows import allow_colour, is_closed_pipe

if TYPE_CHECKING:
    from pisnap.sources.locations import Locations

STDOUT = Path("-")


def tell(first: str, *more: str) -> None:
    """Say something on stderr. File names may hold escape sequences, so all of it is made inert."""
    if sys.stderr:
        with suppress(OSError):
            print(*map(printable, (f"pisnap: {first}", *more)), sep="\n", file=sys.stderr)


def emit(chunks: Iterable[bytes]) -> None:
    """Write to stdout as bytes, whatever its encoding. A reader that has left is no error."""
    if not sys.stdout:
        return
    try:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
    except OSError as error:
        if not is_closed_pipe(error):
            raise FileError(f"cannot write to standard output: {reason(error)}") from None


def say(*lines: str) -> None:
    emit(f"{printable(line)}\n".encode() for line in lines)


def is_terminal() -> bool:
    return bool(sys.stdout and sys.stdout.isatty())


def is_screen() -> bool:
    return is_terminal() and os.environ.get("TERM") != "dumb"


def screen() -> tuple[int, bool]:
    """The width of the output, and whether it may have colour."""
    has_colour = is_screen() and not os.environ.get("NO_COLOR") and allow_colour()
    return shutil.get_terminal_size().columns, has_colour


def check_output(path: Path | None, extension: str, *protected: "Locations") -> None:
    """Refuse a destination before anything is read."""
    if path is None or path == STDOUT:
        return
    if path.suffix.lower() == ".jsonl":
        raise UsageError(f"refusing to write {path}: .jsonl files are logs; use {extension}")
    if path.suffix.lower() != extension:
        hint = (
            "; only a statement can be a PDF, so print the page from a browser"
            if path.suffix == ".pdf"
            else ""
        )
        raise UsageError(f"the output file must end in {extension}: {path}{hint}")
    check_outside_logs(path, *protected)
    if path.is_dir() and not path.is_symlink():
        raise UsageError(f"the output is a folder: {path}")
    if not path.parent.is_dir():
        raise FileError(f"cannot write {path}: no such folder: {path.parent}")


def check_outside_logs(path: Path, *protected: "Locations") -> None:
    # The last component is not resolved: a link there is replaced, never followed.
    spellings = {Path(os.path.abspath(path)), Path(os.path.realpath(path.parent), path.name)}
    for source in (source for locations in protected for source in locations.inputs()):
        for root in (os.path.abspath(source), os.path.realpath(source)):
            if any(spelling.is_relative_to(root) for spelling in spellings):
                raise UsageError(
                    f"refusing to write {path}: pisnap reads {root}, and never writes there"
                )


def write_output(path: Path | None, chunks: Iterable[bytes]) -> None:
    if path is None or path == STDOUT:
        emit(chunks)
    else:
        write_whole(path, chunks)


def deliver_page(page: bytes, target: str, output: Path | None, *, no_open: bool) -> None:
    """Write a page and open it. With no name, it replaces its target's last one in the cache."""
    if output is None:
        output = _write_to_cache(page, f"{target}.html")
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


def _write_to_cache(page: bytes, name: str) -> Path:
    # These are slow to import, and `--help` needs this module.
    from pisnap.store.cache import make_private_folder
    from pisnap.workspace.machine import cache_folder

    path = cache_folder() / "snapshots" / name
    try:
        make_private_folder(path.parent)
        write_whole(path, [page])
    except OSError as error:
        raise FileError(f"cannot create {path.parent}: {reason(error)}; use --output") from None
    except FileError as error:
        raise FileError(f"{error}; use --output") from None
    return path
