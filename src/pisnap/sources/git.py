"""Which branch a repository was on, read from its own files. Nothing in it is run."""

import os
import re
from contextlib import suppress
from pathlib import Path

from pisnap.facts.history import Checkout, History
from pisnap.facts.paths import is_inside
from pisnap.facts.text import clean_name
from pisnap.sources.locations import Locations
from pisnap.textfiles import read_small

_ENTRY = re.compile(r"^[0-9a-f]+ [0-9a-f]+ .*? (\d{1,11}) [+-]\d{4}(?:\t(.*))?$", re.MULTILINE)
_MOVE = re.compile(
    r"(?:checkout: moving from |Branch: renamed refs/heads/)(\S+) to (?:refs/heads/)?(\S+)"
)
_REBASED = re.compile(r"rebase[^:]*: returning to refs/heads/(\S+)")
_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_LARGEST_REFLOG = 64 * 2**20


def add_reflogs(history: History, locations: Locations) -> None:
    """Read the reflog of each folder in which there was work, if pisnap may look there."""
    folders = {cwd for file in history.files for cwd in (file.folder, *file.log.folders.values())}
    folders.update(record.project for worklog in history.worklogs for record in worklog.records)
    named = locations.named_projects()
    allowed = {str(path) for path in locations.project_folders(folders)}
    for folder in sorted(folders):
        is_allowed = str(Path(folder)) in allowed or any(is_inside(folder, top) for top in named)
        if is_allowed and (found := checkouts(Path(folder))):
            history.reflogs[folder] = found


def checkouts(folder: Path) -> list[Checkout]:
    """Each change of branch that the reflog still has."""
    if (found := _repository(folder)) is None:
        return []
    own, changes, arrived = found[1], list[Checkout](), ""
    entries = [(int(at) * 1000, text) for at, text in _ENTRY.findall(_text(own / "logs" / "HEAD"))]
    if not entries:
        return []
    since = entries[0][0]
    for at, message in entries:
        # Where a checkout went may be a tag or a commit. Only what the next one leaves is sure.
        if move := _MOVE.match(message):
            left, arrived = move.groups()
        elif (rebased := _REBASED.match(message)) and arrived not in ("", rebased[1]):
            left, arrived = arrived, rebased[1]  # `git rebase main topic` also checks out
        else:
            continue
        changes.append(Checkout(since, _branch(left)))
        since = at
    changes.append(Checkout(since, _branch(_current(own))))
    return sorted(changes, key=lambda checkout: checkout.at)


def _current(own: Path) -> str:
    """HEAD is detached while a rebase is under way, and the rebase's own files name the branch."""
    names = ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name")
    refs = (_text(own / name).strip().partition("refs/heads/")[2] for name in names)
    return next(filter(None, refs), "")


def _branch(name: str) -> str:
    return "" if _COMMIT.fullmatch(name) else clean_name(name)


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
