"""The text of the first pisnap.toml."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from pisnap.config.grouping import Proposal
from pisnap.facts.paths import is_inside
from pisnap.formats import toml_string

_ISSUER = """\
[issuer]
# name = "Your name or company"
# address = ["Street", "City"]
"""
_PLANS = """\
# The plans that your logs show. Each fee is shared among the clients by their use of the plan.
# It counts as paid in every month, unless you add the plan's `from` and `to`, as in 2026-01-31.
"""
_FEE = '# fee = "200"  # US dollars a month\n'
_UNKNOWN = """\
# Some logs do not show how their usage was paid for. If on a plan, type in its fee below.
# If by the token, leave the fee out and give the clients `bill_estimates`.
"""
_CLIENTS = """\
# Each client gets a statement. Join or delete them as you bill; `projects` takes globs such as
# "~/acme-*". The manual has more terms: currency, tax_percent, rounding, markup_percent, retainer.
"""
_RATE = """\
# rate = "90"  # US dollars an hour
time = "agent"  # or "attended", which adds your short pauses between prompts
"""
_ESTIMATES = "# bill_estimates = true\n"
_PEOPLE = """\
# Whose logs each folder holds. Different people's time adds up, so give a person all of theirs.
"""


class ProposedPlan(NamedTuple):
    name: str
    providers: Sequence[str]
    sources: Sequence[str]


class Survey(NamedTuple):
    """What `init` found on a machine."""

    zone: str
    logs: Sequence[str]  # the folders that pisnap would not find by itself
    sources: Sequence[str]  # only if they were asked for
    people: Mapping[str, Sequence[str]]  # the folders of each one's logs
    proposal: Proposal
    mains: Mapping[str, str]  # the main folder of the repository that a folder is in
    plans: Sequence[ProposedPlan]
    possible_plans: Sequence[ProposedPlan]  # for usage whose payer no log shows


def starter_config(survey: Survey) -> str:
    return "\n".join(_paragraphs(survey))


def client_keys(proposal: Proposal) -> list[str]:
    return _keys([name for name, _ in proposal.clients])


def people_table(people: Mapping[str, Sequence[str]]) -> str:
    return _table("people", people)


def _paragraphs(survey: Survey) -> Iterator[str]:
    yield '# Remove the "# " before your name, each rate and each fee, and type in your own.\n'
    lists = {"sources": survey.sources, "logs": survey.logs}
    rows = (f"{key} = {_listed(values)}\n" for key, values in lists.items() if values)
    yield "".join([f"timezone = {toml_string(survey.zone)}\n", *rows])
    yield _ISSUER
    if survey.people:
        yield _PEOPLE + people_table(survey.people)
    yield from _subscriptions(survey.plans, survey.possible_plans)
    clients, left_out = survey.proposal
    yield _CLIENTS
    for key, (name, folders) in zip(client_keys(survey.proposal), clients, strict=True):
        heading = f"[clients.{key}]\nname = {toml_string(name)}\nprojects = {_listed(folders)}\n"
        yield heading + _RATE + (_ESTIMATES if survey.possible_plans else "")
    if not clients:
        yield f'# [clients.acme]\n# projects = ["~/acme-*"]\n{_RATE.splitlines()[0]}\n'
    if left_out:
        yield "".join(["# Billed to nobody:\n", *(f"#   {folder}\n" for folder in left_out)])
    worktrees: dict[str, list[str]] = {}
    for folder, main in sorted(survey.mains.items()):
        if not is_inside(folder, main):
            worktrees.setdefault(main, []).append(folder)
    if worktrees:
        yield f"# These folders count as one project.\n{_table('worktrees', worktrees)}"


def _subscriptions(
    shown: Sequence[ProposedPlan], possible: Sequence[ProposedPlan]
) -> Iterator[str]:
    plans = [*shown, *possible]
    keys = _keys([plan.name.removesuffix(" plan") for plan in plans])
    headings = {0: _PLANS, len(shown): _UNKNOWN}
    for position, (key, plan) in enumerate(zip(keys, plans, strict=True)):
        rows = [
            headings.get(position, ""),
            f"[subscriptions.{key}]\n",
            f"name = {toml_string(plan.name)}\n",
            f"providers = {_listed(plan.providers)}\n",
            f"sources = {_listed(plan.sources)}\n",
        ]
        yield "".join([*rows, _FEE])


def _keys(names: Collection[str]) -> list[str]:
    """A key of its own for each name, in lower-case ASCII."""
    keys: list[str] = []
    for name in names:
        ascii_name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        stem = re.sub(r"[^a-z0-9]+", "-", ascii_name.lower()).strip("-") or "client"
        numbered = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        keys.append(next(key for key in numbered if key not in keys))
    return keys


def _table(name: str, lists: Mapping[str, Sequence[str]]) -> str:
    rows = (f"{toml_string(key)} = {_listed(values)}\n" for key, values in lists.items())
    return "".join([f"[{name}]\n", *rows])


def _listed(texts: Sequence[str]) -> str:
    return f"[{', '.join(map(toml_string, texts))}]"
