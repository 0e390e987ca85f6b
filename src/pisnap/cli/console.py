"""Standard output and standard error."""

import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress

from pisnap.errors import FileError, reason
from pisnap.facts.text import printable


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
    except BrokenPipeError:
        pass
    except OSError as error:
        raise FileError(f"cannot write to standard output: {reason(error)}") from None


def say(*lines: str) -> None:
    emit(f"{printable(line)}\n".encode() for line in lines)


def is_terminal() -> bool:
    return bool(sys.stdout and sys.stdout.isatty())


def is_screen() -> bool:
    return is_terminal() and os.environ.get("TERM") != "dumb"


def screen() -> tuple[int, bool]:
    """The width of the output, and whether it may have colour."""
    return shutil.get_terminal_size().columns, is_screen() and not os.environ.get("NO_COLOR")
