"""Which branch a repository was on, read from its own files. Nothing in it is run."""

import os
import re
from contextlib import suppress
from pathlib import Path

from pisnap.facts.history import Checkout
from pisnap.facts.text import clean_name
from pisnap.textfiles import read_small

_ENTRY = re.compile(r"^[0-9a-f]+ [0-9a-f]+ .*? (\d{1,11}) [+-]\d{4}(?:\t(.*))?$", re.MULTILINE)
_LEAVING = re.compile(r"checkout: moving from (\S+) to |Branch: renamed refs/heads/(\S+) to ")
_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_LARGEST_REFLOG = 64 * 2**20


def checkouts(folder: Path) -> list[Checkout]:
    """Each change of branch that the reflog still has. A move names the branch that it leaves."""
    if (found := _repository(folder)) is None:
        return []
    head = _text(found[1] / "HEAD").strip()
    entries = _ENTRY.findall(_text(found[1] / "logs" / "HEAD"))
    moves = [(int(at), left) for at, message in entries if (left := _LEAVING.match(message))]
    times = [int(at) for at, _ in entries[:1]] + [at for at, _ in moves]
    names = [left[1] or left[2] for _, left in moves] + [head.partition("ref: refs/heads/")[2]]
    changes = zip(times, names, strict=False)
    return sorted(
        (
            Checkout(at * 1000, "" if _COMMIT.fullmatch(name) else clean_name(name))
            for at, name in changes
        ),
        key=lambda checkout: checkout.at,
    )


def main_folder(folder: Path) -> Path | None:
    """The top of the repository that a folder is in; for a worktree, that of the main one."""
    if (found := _repository(folder)) is None:
        return None
    top, own = found
    common = Path(os.path.normpath(own / _text(own / "commondir").strip()))
    return common.parent if common != own and common.name == ".git" else top


def _repository(folder: Path) -> tuple[Path, Path] | None:
    """The top of the working tree around a folder that still exists, and git's own folder."""
    for top in (folder, *folder.parents) if os.path.isdir(folder) else ():
        if os.path.isdir(own := top / ".git"):
            return top, own
        if linked := _text(own).partition("gitdir: ")[2].strip():
            return top, Path(os.path.normpath(top / linked))
    return None


def _text(path: Path) -> str:
    with suppress(OSError, ValueError):  # without it, the branch is only unknown
        return read_small(path, _LARGEST_REFLOG).decode(errors="replace")
    return ""
