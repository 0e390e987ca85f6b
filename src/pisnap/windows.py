"""What Windows does differently. On any other system, none of this has an effect."""

import errno
import ntpath
import os
import sys
from collections.abc import Iterator
from pathlib import Path

IS_WINDOWS = sys.platform == "win32"

_EXTENDED = "\\\\?\\"
_LONGEST_PLAIN_PATH = 247  # of a folder, unless an administrator has lifted the limit
_STANDARD_OUTPUT, _ESCAPE_SEQUENCES = -11, 4
_ACCESS_DENIED, _SHARING_VIOLATION = 5, 32


def extended(path: str | os.PathLike[str]) -> str:
    """The spelling of a path that has no limit on its length, nor on that of any path below it."""
    if not IS_WINDOWS or (whole := ntpath.abspath(path)).startswith((_EXTENDED, "\\\\.\\")):
        return os.fspath(path)
    return _EXTENDED + (f"UNC{whole[1:]}" if whole.startswith("\\\\") else whole)


def reachable(path: str | os.PathLike[str]) -> str:
    """A path as it is, or extended if it is too long. Agents write such paths, as Node can."""
    is_long = IS_WINDOWS and len(ntpath.abspath(path)) > _LONGEST_PLAIN_PATH
    return extended(path) if is_long else os.fspath(path)


def glob_below(folder: Path, pattern: str) -> Iterator[Path]:
    """As `folder.glob`, which would fail at a path that is too long."""
    root = Path(extended(folder))
    return (folder / path.relative_to(root) for path in root.glob(pattern))


def is_closed_pipe(error: OSError) -> bool:
    return isinstance(error, BrokenPipeError) or (IS_WINDOWS and error.errno == errno.EINVAL)


def may_be_held_open(error: OSError) -> bool:
    """Whether a file could not be replaced for a reason that another program may cause."""
    return getattr(error, "winerror", None) in (_ACCESS_DENIED, _SHARING_VIOLATION)


def allow_colour() -> bool:
    """Have the console obey escape sequences, which an old one prints. False if it cannot."""
    if sys.platform == "win32":
        from ctypes import byref, windll, wintypes

        kernel, mode = windll.kernel32, wintypes.DWORD()
        console = wintypes.HANDLE(kernel.GetStdHandle(_STANDARD_OUTPUT))
        return bool(
            kernel.GetConsoleMode(console, byref(mode))
            and kernel.SetConsoleMode(console, mode.value | _ESCAPE_SEQUENCES)
        )
    return True
