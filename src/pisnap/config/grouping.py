"""Which clients to propose for the folders that sessions ran in.

Only what plainly belongs together is joined: two clients on one statement are worse than one
client on two.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from pisnap.facts.paths import (
    ignores_case,
    is_inside,
    login_in,
    one_spelling,
    plain_path,
    split_home,
)
from pisnap.facts.text import printable


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SYSTEM = re.compile(r"([A-Z]:)?(/|/root|/tmp|/home|/Users|/private/tmp|/etc|/workspaces?)?")
# Folders that hold one folder for each client, and those that may.
_CLIENT_SHELVES = _words("client clients clientes customers kunden")
_SHELVES = _CLIENT_SHELVES | _words(
    """bitbucket.org code consulting contracts dev development freelance git github github.com
    gitlab gitlab.com projects projekte repos repositories sites source src work workspace"""
)
# What a repository is called that is one part of a product.
_PARTS = _words(
    """admin android api app apps auth backend billing blog cli client cms core dashboard data db
    deploy design desktop docs frontend gateway infra infrastructure ios landing lib mobile ops
    platform portal sdk server service services shared site terraform ui web webapp website worker
    www"""
)
_PERSONAL = _words(
    """config desktop documents dotfile dotfiles downloads experiments homelab journal misc
    nix-config nixos-config notes nvim obsidian personal playground sandbox scratch temp test tmp"""
)
# Words that many unrelated repositories and folders have in their names.
_GENERIC = (_SHELVES | _PARTS | _PERSONAL) | _words(
    """active agent ai angular archive awesome aws azure chat claude cloud codex company current
    demo django docker example express fastapi flask flutter forks go graphql hello home internal
    java js laravel legacy llm main mcp ml mnt my new next nextjs node old open opt oss pi private
    project public py python rails react rest ruby rust sample side simple spring srv stuff svelte
    the todo tool tools ts typescript user var vue workspaces wp"""
)


class Proposal(NamedTuple):
    clients: list[tuple[str, list[str]]]  # each one's name and folders
    left_out: list[str]  # folders with sessions that get no client


def proposed_clients(folders: Collection[str], mains: Mapping[str, str], home: str) -> Proposal:
    """Group folders into clients. `mains` has each one's main folder in git, where known."""
    projects = {mains.get(folder, folder) for folder in folders}
    typable = sorted(path for path in projects if path and printable(path) == path)
    too_wide = {path for path in typable if is_too_wide(path, home)}
    usable = [path for path in typable if path not in too_wide]
    usable = sorted(set(map(one_spelling(usable), usable)))
    outermost = _outermost(usable, set(mains.values()))
    by_folder = _below_clients_folders(outermost, home)
    taken = [path for paths in by_folder.values() for path in paths]
    rest = [
        path
        for path in outermost
        if not (any(is_inside(path, folder) for folder in taken) or _is_personal(path, home))
    ]
    clients = _joined_by_name(by_folder, _repositories(rest))
    billed = [path for _, paths in clients for path in paths]
    left = sorted(
        path for path in (*usable, *too_wide) if not any(is_inside(path, top) for top in billed)
    )
    return Proposal(sorted(clients, key=lambda client: client[1]), left)


def is_too_wide(folder: str, home: str) -> bool:
    """Whether a folder is a home or the system's, and so holds the work of any client."""
    return bool(_SYSTEM.fullmatch(plain_path(folder))) or not _below_home(folder, home)


def _below_home(folder: str, home: str) -> list[str]:
    rest = folder.removeprefix(home) if is_inside(folder, home) else split_home(folder)[1]
    return [part for part in rest.split("/") if part]


def _is_personal(folder: str, home: str) -> bool:
    parts = [part.casefold() for part in _below_home(folder, home)]
    is_setting = parts[0].startswith(".") or "dotfiles" in parts[-1] or "personal" in parts
    return is_setting or parts[-1] in _PERSONAL or parts[:-1] in (["tmp"], ["downloads"])


def _outermost(folders: Sequence[str], repositories: Collection[str]) -> list[str]:
    """The projects among folders: not one such as ~/code, nor a project's subfolder."""
    plain = {folder: plain_path(folder) for folder in folders}
    compared = {key: path.lower() if ignores_case(path) else path for key, path in plain.items()}

    def inside(folder: str) -> list[str]:
        start = f"{compared[folder]}/"
        return [path for path in folders if compared[path].startswith(start)]

    def is_shelf(folder: str) -> bool:
        held = inside(folder)
        is_named_so = _name(folder).casefold() in _SHELVES
        return is_named_so or len(held) > 1 or any(path in repositories for path in held)

    kept = [path for path in folders if path in repositories or not is_shelf(path)]
    taken = {path for folder in kept for path in inside(folder)}
    return [path for path in kept if path not in taken]


def _below_clients_folders(folders: Sequence[str], home: str) -> dict[str, list[str]]:
    """For each client who has a folder of their own, that folder or the one project in it."""
    found: defaultdict[str, set[str]] = defaultdict(set)
    children: defaultdict[str, list[str]] = defaultdict(list)
    for folder in folders:
        parts = _below_home(folder, home)
        shelves = [at for at, part in enumerate(parts[:-1]) if part.casefold() in _CLIENT_SHELVES]
        if shelves and parts[shelves[0] + 1].casefold() not in _GENERIC:
            own = folder.rsplit("/", len(parts) - shelves[0] - 2)[0]
            found[_name(own)].add(own)
        elif parts[1:] and not parts[0].startswith("."):
            children[folder.rpartition("/")[0]].append(folder)
    for parent, held in children.items():
        name, above = _name(parent).casefold(), _below_home(parent, home)[-2:-1]
        if name in _GENERIC or name == login_in(parent) or not name[:1].isalpha() or ":" in name:
            continue
        names = [_name(path).casefold() for path in held]
        own_parts = [child in _PARTS or _first_word(child) == name for child in names]
        is_on_shelf = bool(above) and above[0].casefold() in _SHELVES
        if 2 * sum(own_parts) > len(held) or (is_on_shelf and held[1:]):
            found[_name(parent)].update([parent] if held[1:] else held)
    return {name: sorted(paths) for name, paths in found.items()}


def _repositories(folders: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Folders of one name in different people's homes are checkouts of one repository.

    If one home has two of a name, only those at the same place in their homes are.
    """
    homes = Counter((_name(folder), split_home(folder)[0]) for folder in folders)
    ambiguous = {name for (name, _), count in homes.items() if count > 1}
    found: dict[tuple[str, str], list[str]] = {}
    for folder in folders:
        place = split_home(folder)[1] if _name(folder) in ambiguous else ""
        found.setdefault((_name(folder), place), []).append(folder)
    return [(name, checkouts) for (name, _), checkouts in found.items()]


def _joined_by_name(
    by_folder: Mapping[str, list[str]], repositories: Sequence[tuple[str, list[str]]]
) -> list[tuple[str, list[str]]]:
    """Join those whose names begin with one word, if one of them is that word or a part of it."""
    families: defaultdict[str, list[tuple[str, list[str]]]] = defaultdict(list)
    for name, paths in (*by_folder.items(), *repositories):
        families[_first_word(name.casefold())].append((name, paths))
    clients = []
    for word, family in families.items():
        endings = {name.casefold()[len(word) + 1 :] for name, _ in family}
        is_plain = endings & {"", *_PARTS} and (len(endings) > 1 or family[0][0] in by_folder)
        if is_plain and family[1:] and word not in _GENERIC and not word.isdigit():
            folders = sorted(path for _, paths in family for path in paths)
            clients.append((_first_word(family[0][0]), folders))
        else:
            clients += family
    return clients


def _name(folder: str) -> str:
    return folder.rpartition("/")[2]


def _first_word(name: str) -> str:
    return re.split(r"(?<=.)[-_. ]", name, maxsplit=1)[0]
