"""Which clients the configuration gives a folder, a label, a session or a person to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache

from pisnap.config import Config
from pisnap.errors import UsageError
from pisnap.facts.history import History
from pisnap.facts.paths import flattened, is_absolute, normal_path, one_spelling
from pisnap.ledger.model import NOBODY, Clients
from pisnap.ledger.projects import EXACTLY, GlobIndex, matches_project, worktree_rule
from pisnap.ledger.worktrees import Worktrees


class ClientRules:
    def __init__(self, config: Config, history: History) -> None:
        clients, self._worktrees = config.clients, config.worktrees
        typed = [(glob, key) for key, client in clients.items() for glob in client.projects]
        self._globs = [(normal_path(glob), key) for glob, key in typed if glob[0] != "!"]
        self._excluded = [(normal_path(glob[1:]), key) for glob, key in typed if glob[0] == "!"]
        self._index, self._exclusions = GlobIndex(self._globs), GlobIndex(self._excluded)
        self._listed_as = worktree_rule(config.worktrees)
        self._in_main = cache(Worktrees(history).in_main)
        self._by_session: defaultdict[str, set[str]] = defaultdict(set)
        self._by_label: defaultdict[str, set[str]] = defaultdict(set)
        for key, client in clients.items():
            for label in client.known_as(key):
                self._by_label[label].add(key)
            for start in client.sessions:
                self._by_session[start].add(key)
        self._by_person = {
            person.casefold(): key for key, client in clients.items() for person in client.people
        }
        self.of_person = cache(self._of_person)
        self._id_lengths = sorted({len(start) for start in self._by_session}, reverse=True)
        self.of_project = cache(self._of_project)
        self.of_flattened = cache(self._of_flattened)
        self._counted_as = cache(self._count_as)
        # The earliest spelling names a project, so later work renames none.
        seen = (self._counted_as(at, self._in_main(at, id)) for at, id in history.visits())
        self._spelled = cache(one_spelling(seen))

    def project_of(self, folder: str, session: str | None = None) -> str:
        """The project that a working directory counts as, for the session with this id."""
        return self._spelled(self._counted_as(folder, self._in_main(folder, session)))

    def _count_as(self, folder: str, in_main: str) -> str:
        """`[worktrees]` decides first, then a client's glob for the worktree, and then git."""
        if (listed := self._listed_as(folder)) != folder or folder == in_main:
            return listed
        clients = self.of_project(main := self._listed_as(in_main))

        def singling_out(globs: list[tuple[str, str]]) -> set[str]:
            own = ((glob, key) for glob, key in globs if matches_project(glob, folder))
            return {key for glob, key in own if not matches_project(glob, in_main)}

        claimed = singling_out(self._globs) & self.of_project(folder)
        return folder if claimed - clients or singling_out(self._excluded) & clients else main

    def of_folder(self, folder: str) -> Clients:
        """The clients of the project that a working directory counts as."""
        return self.of_project(self.project_of(folder))

    def named_folders(self) -> list[str]:
        """The folders that a client's `projects` spell out in full."""
        globs = (glob.removesuffix(EXACTLY) for glob, _ in self._globs)
        return [glob for glob in globs if is_absolute(glob) and not set("*?") & set(glob)]

    def of_labels(self, labels: Iterable[str]) -> Clients | None:
        """None without a label; nobody for the label of a client that is not configured."""
        found = [self._by_label.get(label.casefold(), ()) for label in labels]
        return NOBODY.union(*found) if found else None

    def of_session(self, id: str) -> Clients:
        """The clients that a session was given to by hand: by the longest start of its id."""
        found = (self._by_session.get(id[:length]) for length in self._id_lengths)
        return frozenset(next(filter(None, found), ()))

    def _of_person(self, person: str, project: str) -> Clients:
        """The client of a person's work that no other rule assigns.

        In another client's project that is nobody, as the work may be that client's after all.
        """
        key = self._by_person.get(person.casefold())
        if key is None or self.of_project(project):
            return NOBODY
        return frozenset({key} - self._exclusions.matching(project))

    def _of_project(self, project: str) -> Clients:
        return frozenset(self._index.matching(project) - self._exclusions.matching(project))

    def _of_flattened(self, folder: str) -> tuple[Clients, Clients]:
        """The clients with a path that gives this flattened one, and all who could have it.

        Flattening makes "app/beta" look like "app-beta". So a subfolder or a glob that is not
        absolute only shows that the folder could be a client's.
        """

        def fits(glob: str) -> bool:
            flat = flattened(glob.removesuffix(EXACTLY))
            return folder == flat or fnmatchcase(folder, flat)

        # A worktree's clients are its main folder's. "" stands for a main folder that has none.
        globs = self._globs + [
            (normal_path(glob), key)
            for main, trees in self._worktrees.items()
            for glob in trees
            for key in self.of_project(main) or ("",)
        ]
        named = {key for glob, key in globs if key and is_absolute(glob) and fits(glob)}
        named -= {key for glob, key in self._excluded if any(map(fits, _reach(glob)))}
        possible = {key for glob, key in globs if any(map(fits, _reach(glob)))}
        return frozenset(named if len(named) == 1 else ()), frozenset(possible)


def sole_client(clients: Clients, project: str) -> str | None:
    if len(clients) > 1:
        raise UsageError(
            f"work in {project} matches more than one client: {' and '.join(sorted(clients))}; "
            "change their `projects`, `labels` or `sessions` so that it matches one"
        )
    return next(iter(clients), None)


def _reach(glob: str) -> Iterator[str]:
    """Absolute globs for every folder that a client's glob takes in."""
    for start in ("",) if is_absolute(glob) else ("/", "*/"):
        yield from (f"{start}{glob}", f"{start}{glob}/*")
