"""The first pisnap.toml."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from pisnap.facts.paths import is_inside, split_home
from pisnap.facts.text import printable

_SYSTEM = re.compile(r"([A-Z]:)?(/|/root|/tmp|/home|/Users)?")

_OPENING = """\
# pisnap's configuration. It is read from the current folder, or from --config.

# Days and months begin at midnight in this zone.
timezone = {zone}

# The agents whose logs are read. `pisnap doctor` names any others that it finds.
sources = {sources}

# More folders to read, such as those that you collect from other people.
{logs}

# Agents delete their logs. An archive keeps the facts, and every run brings it up to date.
# archive = "./archive"

# `pisnap close` signs each client's folder with this SSH key.
# signing_key = "~/.ssh/id_ed25519"

[issuer]
# name = "Your name or company"
# address = ["Street", "City"]

[providers]
# A subscription's cost is only a list-price estimate, and is not billed.
# openai-codex = "subscription"

# One client for each repository that was found. Merge the ones that belong together, and delete
# the ones that you do not bill. Globs such as "~/acme-*" work, and subfolders are included.
# A client can have these terms:
#
#   currency = "EUR"                    # the default is USD
#   exchange = {{ "2026-11" = "0.92" }}   # currency units per USD, for each month
#   rounding = {{ minutes = 15, mode = "up", per = "day" }}
#   markup_percent = "10"               # on model usage
#   tax_percent = "19"
#   locale = "de_DE"                    # how numbers are written
"""

_CLIENT = """
[clients.{key}]
name = {name}
projects = {projects}
# rate = "90"  # per hour; without it, no time is billed
"""
_ESTIMATES = "# bill_estimates = true  # bill usage with no logged cost at list prices\n"
_PLAN = """
# Some usage in your logs has no cost, and is billed only if you say how. If you pay by the
# token, give each client `bill_estimates`. If you pay a flat fee, share that instead:
# [subscriptions.plan]
# fee = "200"  # US dollars a month
# providers = ["anthropic"]
"""


class Survey(NamedTuple):
    """What was read."""

    sources: Sequence[str]
    logs: Sequence[str]  # the folders that pisnap would not find by itself
    people: Mapping[str, Sequence[str]]  # the folders of each one's logs
    lacks_costs: bool  # some usage has no logged cost


def starter_config(
    folders: Collection[str], mains: Mapping[str, str], survey: Survey, zone: str
) -> str:
    """`mains` has the main folder of the repository that a folder is in, where that is known."""
    mains = {folder: main for folder, main in mains.items() if not _is_too_wide(main)}
    projects = {mains.get(folder, folder) for folder in folders}
    usable = sorted(p for p in projects if not _is_too_wide(p) and printable(p) == p)
    is_repository = set(mains.values()).__contains__

    def inside(folder: str) -> list[str]:
        return [path for path in usable if path.startswith(f"{folder}/")]

    # A folder such as ~/code holds projects; a repository's subfolders are part of it.
    shelves = [
        path
        for path in usable
        if not is_repository(path)
        and (len(inside(path)) > 1 or any(map(is_repository, inside(path))))
    ]
    taken = {path for folder in usable if folder not in shelves for path in inside(folder)}
    outermost = [path for path in usable if path not in taken and path not in shelves]
    logs = f"logs = {_listed(survey.logs)}" if survey.logs else '# logs = ["./logs/*"]'
    text = _OPENING.format(zone=_quoted(zone), sources=_listed(survey.sources), logs=logs)
    text += "".join(
        f"\n# Sessions in {shelf} itself have no client.\n"
        for shelf in shelves
        if shelf not in taken
    )
    text += _worktrees(mains) + _people(survey.people)
    text += _PLAN if survey.lacks_costs else ""
    keys: list[str] = []
    for name, checkouts in _repositories(outermost):
        ascii_name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        stem = re.sub(r"[^a-z0-9]+", "-", ascii_name.lower()).strip("-") or "client"
        numbered = (stem if number == 1 else f"{stem}-{number}" for number in range(1, 10**6))
        keys.append(next(key for key in numbered if key not in keys))
        text += _CLIENT.format(key=keys[-1], name=_quoted(name), projects=_listed(checkouts))
        text += _ESTIMATES if survey.lacks_costs else ""
    return text


def _is_too_wide(folder: str) -> bool:
    """A session started here says nothing about a client, and its subfolders are everyone's."""
    return bool(_SYSTEM.fullmatch(folder)) or not split_home(folder)[1]


def _repositories(folders: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Folders of one name in different people's homes are checkouts of one repository.

    If one home has two of a name, only those at the same place in their homes are.
    """
    homes = Counter((folder.rpartition("/")[2], split_home(folder)[0]) for folder in folders)
    ambiguous = {name for (name, _), count in homes.items() if count > 1}
    found: dict[tuple[str, str], list[str]] = {}
    for folder in folders:
        name = folder.rpartition("/")[2]
        place = split_home(folder)[1] if name in ambiguous else ""
        found.setdefault((name, place), []).append(folder)
    return [(name, checkouts) for (name, _), checkouts in found.items()]


def _people(people: Mapping[str, Sequence[str]]) -> str:
    heading = (
        "\n# Whose logs each folder holds. Different people's time adds up.\n"
        "# A statement's JSON has these names, so replace any that is a login name.\n"
    )
    return heading + people_table(people) if people else ""


def people_table(people: Mapping[str, Sequence[str]]) -> str:
    rows = (f"{_quoted(person)} = {_listed(folders)}\n" for person, folders in people.items())
    return "".join(["[people]\n", *rows])


def _listed(texts: Sequence[str]) -> str:
    return f"[{', '.join(map(_quoted, texts))}]"


def _worktrees(mains: Mapping[str, str]) -> str:
    elsewhere: dict[str, list[str]] = {}
    for folder, main in sorted(mains.items()):
        if not is_inside(folder, main):
            elsewhere.setdefault(main, []).append(_quoted(folder))
    rows = [f"{_quoted(main)} = [{', '.join(folders)}]\n" for main, folders in elsewhere.items()]
    return (
        "".join(["\n# These folders count as one project.\n[worktrees]\n", *rows]) if rows else ""
    )


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
