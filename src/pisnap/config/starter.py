"""The first pisnap.toml."""

import json
import re
import unicodedata
from collections.abc import Collection, Mapping

from pisnap.facts.paths import is_inside
from pisnap.facts.text import printable

# A session started here says nothing about a client, and its subfolders are everyone's.
_TOO_WIDE = re.compile(r"([A-Z]:)?(/|/root|/tmp|/(home|Users)(/[^/]+)?)?")

_OPENING = """\
# pisnap's configuration. It is read from the current folder, or from --config.

# Days and months begin at midnight in this zone.
timezone = {zone}

# The agents whose logs are read. `pisnap doctor` names any others that it finds.
sources = {sources}

[issuer]
# name = "Your name or company"
# address = ["Street", "City"]

[providers]
# A subscription's cost is only a list-price estimate, and is not billed.
# openai-codex = "subscription"

# One client for each project that was found. Merge the ones that belong together, and delete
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
projects = [{project}]
# rate = "90"  # per hour; without it, only model usage is billed
"""


def starter_config(
    folders: Collection[str], mains: Mapping[str, str], sources: list[str], zone: str
) -> str:
    """`mains` has the main folder of the repository that a folder is in, where that is known."""
    mains = {folder: main for folder, main in mains.items() if not _TOO_WIDE.fullmatch(main)}
    projects = {mains.get(folder, folder) for folder in folders}
    usable = sorted(p for p in projects if not _TOO_WIDE.fullmatch(p) and printable(p) == p)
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
    text = _OPENING.format(zone=_quoted(zone), sources=json.dumps(sources))
    text += "".join(
        f"\n# Sessions in {shelf} itself have no client.\n"
        for shelf in shelves
        if shelf not in taken
    )
    text += _worktrees(mains)
    keys: list[str] = []
    for project in outermost:
        name = project.rpartition("/")[2]
        ascii_name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        stem = re.sub(r"[^a-z0-9]+", "-", ascii_name.lower()).strip("-") or "client"
        numbered = (stem if number == 1 else f"{stem}-{number}" for number in range(1, 10**6))
        keys.append(next(key for key in numbered if key not in keys))
        text += _CLIENT.format(key=keys[-1], name=_quoted(name), project=_quoted(project))
    return text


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
