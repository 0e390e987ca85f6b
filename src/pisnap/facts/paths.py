"""Comparing paths. Those in logs may be from another machine, and another system."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache

_SEPARATORS = re.compile(r"[/\\]+")
_DRIVE = re.compile(r"[a-z]:(?:/|$)")

_SHARE = re.compile(r"[/\\]{2}[^/\\]")

# Other ways into a folder, as they look in a normal path, each with what it stands for.
_WSL = r"/+wsl(?:\$|\.localhost)/[^/]+"
_DETOURS = [
    (re.compile(pattern, re.IGNORECASE), meant)
    for pattern, meant in (
        (r"^/+[?.]/(?=[a-z]:|UNC/)", ""),
        (r"^UNC/", "//"),
        (rf"^{_WSL}(?:/|$)", "/"),
        (r"^/System/Volumes/Data/", "/"),
        (r"^(?:/mnt|/cygdrive|(?=/./(?-i:Users)/))/([a-z])(?=/|$)", lambda drive: f"{drive[1]}:"),
    )
]
# Windows' drives and shares, and the folders that only a Mac has.
_CASELESS = re.compile(r"[A-Z]:(?:/|$)|//|/(?:Users|Volumes|private)/")

_ABOVE_HOMES = (
    rf"(?:/+[?.]/)?(?:(?:UNC)?{_WSL}|/System/Volumes/Data)?"
    r"(?:[A-Z]:|(?:/mnt|/cygdrive)?/[a-z]|/var|/usr|/export|/Volumes/[^/]+"
    r"|(?:UNC|/)/[^/]+(?:/[a-z]\$)?)?"
)
_HOME = re.compile(
    rf"(?:(?:(?:UNC)?{_WSL})?/root|{_ABOVE_HOMES}/(?:homes?|Users)\$?/[^/]+)(?=/|$)", re.IGNORECASE
)
# The logins of containers and cloud machines, which are the same for every person.
_ANYONE = re.compile("root|admin|codespace|coder|ec2-user|node|runner|ubuntu|user|vscode")


@lru_cache(maxsize=4096)
def normal_path(path: str) -> str:
    """A path with forward slashes, an upper-case drive and composed accents.

    Archives hold these, so what else makes two paths one folder belongs in `plain_path`.
    """
    path = unicodedata.normalize("NFC", path.removeprefix("\\\\?\\"))
    path = ("/" if _SHARE.match(path) else "") + _SEPARATORS.sub("/", path)
    if _DRIVE.match(path):
        path = path[0].upper() + path[1:]
    return path.rstrip("/") or path


@lru_cache(maxsize=4096)
def plain_path(normal: str) -> str:
    """A folder as its own system spells it: `//wsl$/Ubuntu/srv` is `/srv`, and `/mnt/c` is `C:`."""
    for pattern, meant in _DETOURS:
        normal = pattern.sub(meant, normal)
    return normal_path(normal)


def ignores_case(plain: str) -> bool:
    """Whether a path lies where letter case does not count. The path says so, not this machine."""
    return _CASELESS.match(plain) is not None


def without_share_mark(normal: str) -> str:
    """A path with one leading slash at most, which is how release 0.2 kept a network share's."""
    return normal[1:] if normal.startswith("//") else normal


def one_spelling(folders: Iterable[str]) -> Callable[[str], str]:
    """A rule that gives, for any spelling of one of these folders, the first one."""
    plain = {folder: plain_path(folder) for folder in folders}
    caseless = {without_share_mark(path).lower() for path in plain.values() if ignores_case(path)}

    def key(folder: str) -> str:
        path = without_share_mark(plain_path(folder))
        return path.lower() if path.lower() in caseless else path

    firsts = {key(folder): folder for folder in reversed(plain)}
    return lambda folder: firsts.get(key(folder), folder)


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
    """A path as agents spell it in the name of a folder of logs. Two paths may look alike."""
    return re.sub(r"[/\\:]", "-", re.sub(r"^[/\\]", "", path)).lower()
