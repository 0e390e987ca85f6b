"""Worktrees in an archive, which alone knows their repositories once they are removed."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

from pisnap.facts.history import Worktree
from pisnap.store.archive.files import ArchiveKey
from pisnap.store.archive.kinds import WORKTREE


def with_stored(present: Iterable[Worktree], stored: Sequence[Worktree]) -> list[Worktree]:
    """Present and stored worktrees, merged. A session stays with its first known repository."""
    mains: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for tree in stored:
        mains[tree.folder][tree.main].update(tree.sessions)
    for tree in present:
        taken = set[str]().union(*mains[tree.folder].values())
        mains[tree.folder][tree.main].update(set(tree.sessions) - taken)
    return [
        Worktree(folder, main, sorted(ids))
        for folder, by_main in sorted(mains.items())
        for main, ids in sorted(by_main.items())
    ]


def to_keep(trees: Sequence[Worktree], sessions: Container[str]) -> dict[ArchiveKey, Worktree]:
    """The worktrees of these sessions, in the folders where a linked one has ever been."""
    linked = {tree.folder for tree in trees if tree.is_linked}
    return {
        ArchiveKey.of(WORKTREE.name, tree.folder, tree.main): tree._replace(sessions=own)
        for tree in trees
        if tree.folder in linked and (own := [id for id in tree.sessions if id in sessions])
    }
