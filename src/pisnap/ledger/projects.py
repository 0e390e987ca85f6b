"""Matching and naming projects, which are working directories."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from itertools import starmap

from pisnap.facts.paths import (
    ignores_case,
    is_absolute,
    normal_path,
    one_spelling,
    plain_path,
    split_home,
    without_share_mark,
)
from pisnap.facts.text import clean_name

EXACTLY = "/."  # after a name in a filter: that one alone, with no wildcard and no subfolder
UNKNOWN_PROJECT = "(unknown project)"


@lru_cache(maxsize=65536)
def matches_project(glob: str, path: str) -> bool:
    """Whether `path` is a folder that the glob matches, or lies below one.

    A glob that is not absolute may start at any folder in the path.
    """
    glob = normal_path(glob)
    is_caseless = ignores_case(plain_path(glob)) or ignores_case(plain_path(path))
    pairs = set(zip(_spellings(glob), _spellings(path), strict=True))
    if is_caseless:
        pairs = {(glob.lower(), path.lower()) for glob, path in pairs}
    return any(starmap(_matches, pairs))


def _spellings(normal: str) -> tuple[str, str]:
    """A path as it was written, which a glob such as `/mnt/*/app` needs, and its plain form."""
    return without_share_mark(normal), without_share_mark(plain_path(normal))


def _matches(glob: str, path: str) -> bool:
    if glob.endswith(EXACTLY):
        own = f"{path.rstrip('/') if path else UNKNOWN_PROJECT}{EXACTLY}"
        return own == glob or (not is_absolute(glob) and own.endswith(f"/{glob}"))
    if not is_absolute(glob):
        glob, path = f"*/{glob}", f"/{path}"
    # Folders such as "[slug]" exist, so a glob is also tried as plain text.
    patterns = {glob.rstrip("/"), glob.rstrip("/").replace("[", "[[]")}
    return any(fnmatchcase(f"{path}/", f"{pattern}/*") for pattern in patterns)


class GlobIndex:
    """Finds the globs that match a path without trying each, by the text that they begin with."""

    def __init__(self, globs: Iterable[tuple[str, str]]) -> None:
        """Each glob comes with the name that a match should give."""
        self._by_start: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        for glob, name in globs:
            for spelled in set(_spellings(normal_path(glob))):
                start = re.split(r"[*?\[]", spelled.removesuffix(EXACTLY), maxsplit=1)[0]
                self._by_start[start.lower()].append((glob, name))
        self._lengths = {len(start) for start in self._by_start}

    def matching(self, path: str) -> set[str]:
        spellings = (spelled.lower().split("/") for spelled in set(_spellings(path)))
        tails = {"/".join(parts[at:]) + "/" for parts in spellings for at in range(len(parts))}
        starts = {tail[:length] for tail in tails for length in self._lengths}
        near = (pair for start in starts for pair in self._by_start.get(start, ()))
        return {name for glob, name in near if matches_project(glob, path)}


def worktree_rule(worktrees: Mapping[str, Iterable[str]]) -> Callable[[str], str]:
    """The project that a folder counts as: the first that lists it as a worktree, or itself."""
    index = GlobIndex((glob, main) for main, globs in worktrees.items() for glob in globs)
    order = {main: position for position, main in enumerate(worktrees)}
    spelled = one_spelling(worktrees)

    @cache
    def project_of(folder: str) -> str:
        mains = () if spelled(folder) in worktrees else index.matching(folder)
        return min(mains, key=order.__getitem__, default=folder)

    return project_of


def shareable_glob(glob: str, paths: Collection[str]) -> str:
    """The shortest ending of an absolute glob that selects the same `paths`.

    A report states its filters, and must not give away a home directory in doing so.
    """
    glob = normal_path(glob)
    if not is_absolute(plain := plain_path(glob)):
        return glob
    parts = _components(plain)[_has_drive(plain) :] or ["*"]
    wanted = [matches_project(glob, path) for path in paths]
    endings = ["/".join(parts[-length:]) for length in range(1, len(parts) + 1)]
    endings = [end for end in endings if end != "."] or [glob]
    same = (end for end in endings if [matches_project(end, path) for path in paths] == wanted)
    return next(same, endings[-1])


def project_names(paths: Iterable[str]) -> dict[str, str]:
    """Name each project by the shortest ending of its path that no other project has."""
    components = {path: _components(plain_path(path)) for path in sorted(set(paths))}
    endings = Counter(
        tuple(parts[start:]) for parts in components.values() for start in range(len(parts))
    )
    names: dict[str, str] = {}
    taken: Counter[str] = Counter()
    for path, parts in components.items():
        starts = reversed(range(len(parts)))
        ending = next((parts[at:] for at in starts if endings[tuple(parts[at:])] == 1), parts)
        name = _spelled(ending) or ("(root folder)" if path else UNKNOWN_PROJECT)
        taken[name] += 1
        names[path] = name if taken[name] == 1 else f"{name} ({taken[name]})"
    return names


def shared_names(
    paths: Iterable[str], people_in: Callable[[str], frozenset[str]] = lambda path: frozenset()
) -> dict[str, str]:
    """Name projects without any login name, and each person's checkout of a repository alike.

    Folders of one name are checkouts of one repository if no home or person has two of them.
    """
    namesakes: defaultdict[str, list[str]] = defaultdict(list)
    split = {path: split_home(plain_path(path)) for path in sorted(set(paths))}
    for path, (_, rest) in split.items():
        namesakes[rest.rpartition("/")[2]].append(path)
    stand_ins = {}
    for name, group in namesakes.items():
        is_one = len({(split[path][0].lower(), people_in(path)) for path in group}) == len(group)
        for path in group:
            home, rest = split[path]
            stand_ins[path] = (
                "/(home folder)" if home and not rest else f"/{name}" if is_one and name else rest
            )
    names = project_names(stand_ins.values())
    return {path: names[stand_in] for path, stand_in in stand_ins.items()}


def _spelled(ending: list[str]) -> str:
    if ending and _has_drive(ending[0]):
        return f"{_spelled(ending[1:])} (drive {ending[0][0]})".strip()
    return "/".join(map(clean_name, ending))


def _components(path: str) -> list[str]:
    return [part for part in path.split("/") if part]


def _has_drive(path: str) -> bool:
    return path[1:3] in (":", ":/") and path[0].isalpha()
