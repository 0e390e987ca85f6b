"""Comparing paths. Those in logs may be from another machine, and another system."""

import os
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

AnyPath = str | os.PathLike[str]

_SEPARATORS = re.compile(r"[/\\]+")
_DRIVE = re.compile(r"[a-z]:(?:/|$)")

_ABOVE_HOMES = r"[A-Z]:|(?:/mnt|/cygdrive)?/[a-z]|/var|/usr|/export|/Volumes/[^/]+|/+wsl[^/]*/[^/]+"
_HOME = re.compile(rf"(?:/root|(?:{_ABOVE_HOMES})?/(?:home|Users)/[^/]+)(?=/|$)")
# The logins of containers and cloud machines, which are the same for every person.
_ANYONE = re.compile("root|admin|codespace|coder|ec2-user|node|runner|ubuntu|user|vscode")


def as_path(given: AnyPath) -> Path:
    """A path that a program gave, with `~` expanded."""
    return Path(os.path.expanduser(given))


def as_paths(given: AnyPath | Iterable[AnyPath]) -> list[Path]:
    """One path or several. A lone string must not be taken for its letters."""
    return [as_path(given)] if isinstance(given, str | os.PathLike) else list(map(as_path, given))


@lru_cache(maxsize=4096)
def normal_path(path: str) -> str:
    """One spelling per folder: forward slashes, an upper-case drive, composed accents."""
    path = _SEPARATORS.sub("/", unicodedata.normalize("NFC", path.removeprefix("\\\\?\\")))
    if _DRIVE.match(path):
        path = path[0].upper() + path[1:]
    return path.rstrip("/") or path


def is_absolute(normal: str) -> bool:
    return normal.startswith("/") or _DRIVE.match(normal.lower()) is not None


def is_inside(path: str, folder: str) -> bool:
    """Whether a normal path is this folder or lies below it."""
    return bool(folder) and f"{path}/".startswith(f"{folder.rstrip('/')}/")


def is_below(path: str, folder: str) -> bool:
    """Whether a file on this machine is in a folder, at any depth."""
    return (path + os.sep).startswith(os.path.join(os.path.normpath(folder), ""))


def split_home(normal: str) -> tuple[str, str]:
    """The user's home that a path lies in, and the rest of it. The first is empty if none."""
    home = _HOME.match(normal)
    return (home[0], normal[home.end() :]) if home else ("", normal)


@lru_cache(maxsize=4096)
def login_in(normal: str) -> str:
    """The login of the person in whose home a path lies, in lower case; empty if it shows none."""
    login = split_home(normal)[0].rpartition("/")[2].casefold()
    return "" if _ANYONE.fullmatch(login) else login


def path_ending(path: str, components: int = 3) -> str:
    """The end of a path, which survives a move. Three components identify a subagent's file."""
    return "/".join(_SEPARATORS.split(unicodedata.normalize("NFC", path))[-components:])


def flattened(path: str) -> str:
    """A path as one name, as agents spell it in a folder of logs. Several paths give each."""
    return re.sub(r"[/\\:]", "-", re.sub(r"^[/\\]", "", path)).lower()
