"""Where a folder in a git worktree lies in its repository's main folder."""

import re
from collections import defaultdict
from functools import cache, cached_property

from pisnap.facts.history import History, Worktree
from pisnap.facts.paths import one_spelling, split_home

# Claude Code puts its worktrees in the repository, so their paths tell it on any machine.
_CLAUDE_CODES = re.compile(r"(.+?)(?:/\.claude/worktrees/[^/]+)+(/.*)?")
# Codex names each of its worktrees after the repository, and soon removes it.
_CODEXS = re.compile(r".+/\.codex/worktrees/[^/]+/([^/]+)(/.*)?")


class Worktrees:
    def __init__(self, history: History) -> None:
        self._history, trees = history, history.worktrees
        self._spelled = cache(one_spelling(tree.folder for tree in trees))
        self._by_folder: defaultdict[str, list[Worktree]] = defaultdict(list)
        self._seen = {(tree.folder, tree.main, id) for tree in trees for id in tree.sessions}
        for tree in trees:
            self._by_folder[self._spelled(tree.folder)].append(tree)

    def around(self, folder: str, session: str | None = None) -> tuple[str, str] | None:
        """The top of a folder's working tree, as the folder spells it, and that of the main one.

        A folder that has been several repositories' is known only for the sessions seen there.
        """
        parts = folder.split("/")
        tops = ("/".join(parts[:length]) for length in range(len(parts), 0, -1))
        found = [
            (top, tree) for top in tops for tree in self._by_folder.get(self._spelled(top), ())
        ]
        seen = [
            (top, tree) for top, tree in found if (tree.folder, tree.main, session) in self._seen
        ]
        linked = [(top, tree) for top, tree in seen if tree.is_linked]
        innermost = [(top, tree) for top, tree in found if top == found[0][0]]
        for top, tree in linked or seen or (innermost if len(innermost) == 1 else ()):
            return (top, tree.main if tree.is_linked else top) if tree.main else None
        return None

    def in_main(self, folder: str, session: str | None = None) -> str:
        """The same place in the main folder. It is the folder itself if no worktree has it."""
        if tops := self.around(folder, session):
            folder = tops[1] + folder.removeprefix(tops[0])
        if (found := _CLAUDE_CODES.fullmatch(folder)) and split_home(found[1])[1]:
            return found[1] + (found[2] or "")
        if found := _CODEXS.fullmatch(folder):
            mains = self._by_name.get((split_home(folder)[0], found[1]), ())
            return min(mains) + (found[2] or "") if len(mains) == 1 else folder
        return folder

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], set[str]]:
        """The known repositories and other folders of work, by their home and their name."""
        folders = {tree.main for tree in self._history.worktrees}
        folders.update(folder for folder, _ in self._history.visits())
        named: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for folder in folders:
            if not _CODEXS.fullmatch(folder):
                named[split_home(folder)[0], folder.rpartition("/")[2]].add(folder)
        return named
