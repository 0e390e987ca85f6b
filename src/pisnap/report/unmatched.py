"""Filters and settings that match nothing in the whole history, and so are likely mistyped."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator
from difflib import get_close_matches
from sys import maxunicode
from typing import NamedTuple

from pisnap.billing.usage import waives
from pisnap.config.clients import Client
from pisnap.config.values import link_target
from pisnap.facts.paths import is_below
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter, matches_branch, matches_model, matches_person
from pisnap.ledger.model import Stretch
from pisnap.ledger.periods import Period
from pisnap.ledger.projects import GlobIndex, matches_project, project_names
from pisnap.ledger.selection import select
from pisnap.query import FILTERS, Query, Spelling
from pisnap.zones import zone

_MOST_NAMES = 8


class Typo(NamedTuple):
    """A filter's value that matches nothing at any time, and the names that were there to match."""

    filter: Spelling
    typed: str
    names: Collection[str]

    @property
    def nearest(self) -> list[str]:
        return get_close_matches(self.typed, sorted(self.names), _MOST_NAMES, cutoff=0)


def typos(ledger: Ledger, query: Query) -> Iterator[Typo]:
    # For each filter: its rule, and all that it could match. A client is checked by the settings.
    rules: dict[str, tuple[Callable[[str, str], bool], Iterable[str]]] = {
        "projects": (matches_project, all_projects(ledger)),
        "models": (lambda glob, model: matches_model((glob,), model), ledger.inventory.models),
        "branches": (matches_branch, (part.git_branch.name for part in _stretches(ledger))),
        "people": (matches_person, (part.attribution.person for part in _stretches(ledger))),
        "sessions": (lambda start, id: id.startswith(start), (each.id for each in ledger.sessions)),
    }
    for row in (row for row in FILTERS if row.name in rules and row.values(query)):
        matches, known = rules[row.name][0], set(rules[row.name][1])
        if row.name == "models":  # the inventory lists only those with a name
            known.add("")
        names = set() if row.name == "sessions" else known - {""}
        for typed in row.values(query):
            if not any(matches(typed, name) for name in known):
                shown = set(project_names(names).values()) if row.name == "projects" else names
                yield Typo(row, typed, shown)


def all_projects(ledger: Ledger) -> set[str]:
    """The folder of every session and every work record."""
    folders = {session.project for session in ledger.sessions}
    return folders.union(task.attribution.project for task in ledger.measured)


def unmatched_filters(ledger: Ledger, query: Query) -> Iterator[str]:
    for typo in typos(ledger, query):
        nearest = [] if query.redact else typo.nearest
        more = ", ..." if len(typo.names) > len(nearest) else ""
        offered = f"; there are {', '.join(nearest)}{more}" if nearest else ""
        yield f"{typo.filter.flag} {typo.typed} matches nothing{offered}"


def unmatched_settings(ledger: Ledger, client: str | None) -> Iterator[str]:
    """Remarks on the settings that match nothing: the general ones, and one client's or all's.

    A contract that has not begun has no work to match.
    """
    config = ledger.config
    paths, archived = ledger.inventory.paths, ledger.inventory.archived_people
    people = {*config.people, *archived}
    for person, folders in config.people.items():
        for folder in () if person in archived else folders:
            if not (folder.startswith("~") or any(is_below(path, folder) for path in paths)):
                yield f"[people] gives {person} the folder {folder}, but no log there was read"
    senders = {*people, config.issuer.name or ""}
    for person in sorted(config.emails.keys() - senders):
        yield f"[emails] names {person}, who is not in [people]{_hint(person, senders)}"
    providers = {model.partition("/")[0].lower() for model in ledger.inventory.models}
    for provider in sorted(config.providers.keys() - providers):
        yield f"[providers] names {provider}, which was not used{_hint(provider, providers)}"
    sources = ledger.inventory.sources
    for key, plan in config.subscriptions.items():
        pairs = (plan.providers, providers), (plan.sources, sources), (plan.people, people)
        for name, known in ((name, known) for names, known in pairs for name in names):
            if name not in known:
                yield f"subscriptions.{key} names {name}, which matches nothing{_hint(name, known)}"
    terms = {
        key: own_terms
        for key, own_terms in config.clients.items()
        if client in (None, key) and own_terms.has_begun(ledger.terms_day)
    }
    globs = (
        (glob.removeprefix("!"), glob)
        for own_terms in terms.values()
        for glob in own_terms.projects
    )
    index = GlobIndex(globs)
    projects = {at for session in ledger.sessions for at in (session.project, session.folder) if at}
    matched = {glob for project in projects for glob in index.matching(project)}
    ids = _session_ids(ledger)
    for key, own_terms in terms.items():
        remarks = (
            *_of_client(people, own_terms, matched, ids),
            *_of_waivers(ledger, key, own_terms),
        )
        yield from (f"{key}: {remark}" for remark in remarks)


def _of_client(
    people: set[str], client: Client, matched: set[str], ids: list[str]
) -> Iterator[str]:
    """`matched` has the globs that match a folder, and `ids` every session's id, sorted."""
    # A glob that was typed through a symbolic link is listed with its real path too.
    for glob in client.projects:
        if matched.isdisjoint((glob, link_target(glob))):
            yield f'`projects` has "{glob}", which matches no folder in the logs'
    for start in client.sessions:
        count = bisect_left(ids, start + chr(maxunicode)) - bisect_left(ids, start)
        if count != 1:
            yield f'`sessions` has "{start}", which matches {count or "no"} sessions'
    for person in sorted(client.person_rates.keys() - people):
        hint = _hint(person, people)
        yield f"`person_rates` names {person}, who is not in [people]{hint}"


def _of_waivers(ledger: Ledger, key: str, client: Client) -> Iterator[str]:
    if not client.no_charge:
        return
    days = Period(zone(ledger.config.timezone))
    own = Filter(days, client=key)
    work = [(part.attribution, part.git_branch, days.day(part.start)) for part in ledger.parts(own)]
    spend = select(ledger, own).spend
    work += [(part.stretch.attribution, part.stretch.git_branch.name, part.day) for part in spend]
    for rule in client.no_charge:
        ids = {piece[0].session.id for piece in work if waives(rule, *piece)}
        if not ids:
            yield f'the `no_charge` rule "{rule.reason}" matches none of its work'
        elif rule.session and len(ids) > 1:
            yield f'the `no_charge` rule "{rule.reason}" matches {len(ids)} sessions'


def _session_ids(ledger: Ledger) -> list[str]:
    """All session ids, sorted, including those of missing sessions that forks inherited from."""
    return sorted(
        ledger.inventory.missing_sessions.union(session.id for session in ledger.sessions)
    )


def _stretches(ledger: Ledger) -> Iterator[Stretch]:
    return (stretch for stretches in ledger.stretches.values() for stretch in stretches)


def _hint(name: str, known: Collection[str]) -> str:
    close = [candidate for candidate in sorted(known) if name in candidate] or get_close_matches(
        name, known, n=1
    )
    return f"; did you mean {close[0]}?" if close else ""
