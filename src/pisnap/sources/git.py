"""A folder's repository and the branches that it was on, from git's files. Nothing is run."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from glob import glob
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from pisnap.facts.history import Checkout, History, Worktree
from pisnap.facts.paths import is_inside, normal_path
from pisnap.facts.text import clean_name
from pisnap.sources.locations import Locations, on_disk
from pisnap.textfiles import read_small

_ENTRY = re.compile(r"^([0-9a-f]+) ([0-9a-f]+) .*? (\d{1,11}) [+-]\d{4}(?:\t(.*))?$", re.MULTILINE)
_MOVE = re.compile(
    r"(?:checkout: moving from |Branch: renamed refs/heads/)(\S+) to (?:refs/heads/)?(\S+)"
)
_REBASED = re.compile(r"rebase[^:]*: returning to refs/heads/(\S+)")
_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_WORKTREE = re.compile(r"(.+)/worktrees/[^/]+")
_LARGEST_REFLOG = 64 * 2**20


class _Tree(NamedTuple):
    top: Path
    own: Path  # git's folder for it


class _Entry(NamedTuple):
    """A line of a reflog."""

    old: str
    new: str
    at: int
    message: str


def add_repositories(history: History, locations: Locations) -> None:
    """Read the repository of each folder in which there was work, if pisnap may look there."""
    visits, named = history.visits(), locations.named_projects()
    paths = {
        folder: max(found, key=os.path.isdir)
        for folder in sorted({folder for folder, _ in visits})
        if (locations.discover or any(is_inside(folder, top) for top in named))
        and (found := on_disk(folder))
    }
    trees = {folder: _tree_around(path) for folder, path in paths.items()}
    listed = dict(_listed_worktrees(filter(None, trees.values())))
    places: dict[str, tuple[str, str]] = {}
    for folder, path in paths.items():
        if tree := trees[folder] or _deleted_tree(path, listed):
            if changes := _checkouts(tree.own):
                history.reflogs[folder] = changes
            places[folder] = _top_and_main(tree)
        elif os.path.isdir(path):  # it may once have been a worktree, and is none now
            places[folder] = folder, ""
    sessions: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for folder, id in visits:
        if folder in places:
            sessions[places[folder]].add(id)
    history.worktrees = [Worktree(*place, sorted(ids)) for place, ids in sorted(sessions.items())]


def _checkouts(own: Path) -> list[Checkout]:
    """Each change of branch that the reflog still has. Where git let one expire, there is none."""
    if not (entries := _entries(own / "logs" / "HEAD")):
        return []
    changes: list[Checkout] = []
    start, arrived = 0, ""

    def leave(name: str, end: int, *, is_whole: bool) -> None:
        changes.append(Checkout(entries[start].at, _branch(name) if is_whole else ""))
        if not is_whole and _branch(name):
            # What the branch's own reflog has as well was done on that branch.
            done = set(_entries(_common(own) / "logs" / "refs" / "heads" / name))
            sure = [entry.at for entry in entries[start + 1 : end] if entry in done]
            changes.extend(Checkout(at, _branch(name)) for at in sure[:1])

    for position, entry in enumerate(entries):
        # Where a checkout went may be a tag or a commit. Only what the next one leaves is sure.
        if move := _MOVE.match(entry.message):
            leave(move[1], position, is_whole=arrived in ("", move[1]))
            start, arrived = position, move[2]
        elif (rebased := _REBASED.match(entry.message)) and arrived not in ("", rebased[1]):
            # `git rebase main topic` also checks out, but so may an entry that has expired.
            pairs = pairwise(entries[start : position + 1])
            leave(arrived, position, is_whole=all(a.new == b.old for a, b in pairs))
            start, arrived = position, rebased[1]
    leave(current := _current(own), len(entries), is_whole=arrived in ("", current))
    return sorted(changes, key=lambda checkout: checkout.at)


def _common(own: Path) -> Path:
    """The folder that git shares among a repository's working trees, from that of one of them."""
    return own / _text(own / "commondir").strip()


def _entries(reflog: Path) -> list[_Entry]:
    found = _ENTRY.findall(_text(reflog))
    return [_Entry(old, new, int(at) * 1000, message) for old, new, at, message in found]


def _current(own: Path) -> str:
    """HEAD is detached while a rebase is under way, and the rebase's own files name the branch."""
    names = ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name")
    refs = (_text(own / name).strip().partition("refs/heads/")[2] for name in names)
    return next(filter(None, refs), "")


def _branch(name: str) -> str:
    return "" if _COMMIT.fullmatch(name) else clean_name(name)


def _top_and_main(tree: _Tree) -> tuple[str, str]:
    """The tops of a working tree and of its repository's main one. A submodule's are its host's."""
    top = normal_path(str(tree.top))
    if (linked := _WORKTREE.fullmatch(normal_path(str(tree.own)))) and "/.git/" not in linked[1]:
        above, _, name = linked[1].rpartition("/")
        # A bare repository has no main tree. It stands for itself, unless it is hidden in a folder.
        return top, above if name.startswith(".") else linked[1]
    if "modules" in tree.own.parts and tree.own.name != ".git":
        host = _tree_around(tree.top.parent) if tree.top != tree.top.parent else None
        if host and (tops := _top_and_main(host))[0] != tops[1]:
            return tops
    return top, top


def _tree_around(folder: Path) -> _Tree | None:
    """The working tree around a folder that still exists."""
    for top in (folder, *folder.parents) if os.path.isdir(folder) else ():
        if os.path.isdir(own := top / ".git"):
            return _Tree(top, own)
        if linked := _text(own).partition("gitdir: ")[2].strip():
            return _Tree(top, Path(os.path.normpath(top / linked)))
    return None


def _listed_worktrees(trees: Iterable[_Tree]) -> Iterator[tuple[str, _Tree]]:
    """The worktrees that these trees' repositories list. One that was only deleted stays listed."""
    commons = {_common(tree.own) for tree in set(trees)}
    for common in sorted(set(map(os.path.normpath, commons))):
        for name in sorted(glob("worktrees/*/", root_dir=common)):
            if link := _text((own := Path(common, name)) / "gitdir").strip():
                top = Path(os.path.normpath(own / link)).parent
                yield normal_path(str(top)), _Tree(top, own)


def _deleted_tree(folder: Path, listed: Mapping[str, _Tree]) -> _Tree | None:
    above = (normal_path(str(top)) for top in (folder, *folder.parents))
    return next((listed[top] for top in above if top in listed), None)


def _text(path: Path) -> str:
    with suppress(OSError, ValueError):  # without it, the branch is only unknown
        return read_small(path, _LARGEST_REFLOG).decode(errors="replace")
    return ""
