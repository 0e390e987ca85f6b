"""Where a folder in a git worktree lies in its repository's main folder."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from pisnap.facts.history import Worktree
from pisnap.facts.paths import one_spelling, split_home

# Claude Code puts its worktrees in the repository, so their paths tell it on any machine.
_CLAUDE_CODES = re.compile(r"(.+?)(?:/\.claude/worktrees/[^/]+)+(/.*)?")


class Worktrees:
    def __init__(self, trees: Iterable[Worktree]) -> None:
        trees = list(trees)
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
        return folder
