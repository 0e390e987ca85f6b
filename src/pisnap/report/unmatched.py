"""Filters and settings that match nothing in the whole history, and so are likely mistyped."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from sys import maxunicode

from pisnap.billing.usage import waives
from pisnap.config.clients import Client
from pisnap.config.values import link_target
from pisnap.facts.paths import is_below
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter, matches_branch, matches_model
from pisnap.ledger.model import Stretch
from pisnap.ledger.periods import Period
from pisnap.ledger.projects import GlobIndex, matches_project, project_names
from pisnap.ledger.selection import select
from pisnap.query import Query
from pisnap.zones import zone

_MOST_NAMES = 8


def unmatched_filters(ledger: Ledger, query: Query) -> Iterator[str]:
    projects, models = _projects(ledger), ledger.inventory.models
    branches = {stretch.git_branch.name for stretch in _stretches(ledger)}
    people = {stretch.attribution.person for stretch in _stretches(ledger)}
    for glob in query.projects:
        if not any(matches_project(glob, project) for project in projects):
            yield _nothing("--project", glob, project_names(projects).values(), query)
    for glob in query.models:
        if not any(matches_model((glob,), model) for model in models):
            yield _nothing("--model", glob, models, query)
    for glob in query.branches:
        if not any(matches_branch(glob, branch) for branch in branches):
            yield _nothing("--branch", glob, branches, query)
    for name in query.people:
        if name.casefold() not in map(str.casefold, people):
            yield _nothing("--person", name, people, query)
    for start in query.sessions:
        if not any(session.id.startswith(start) for session in ledger.sessions):
            yield _nothing("--session", start, (), query)


def unmatched_settings(ledger: Ledger, client: str | None = None) -> Iterator[str]:
    """For all clients, or for one. Other clients' settings cannot change its statement."""
    config = ledger.config
    paths, archived = ledger.inventory.paths, ledger.inventory.archived_people
    people = {*config.people, *archived}
    for person, folders in config.people.items():
        for folder in () if person in archived else folders:
            if not any(is_below(path, folder) for path in paths):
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
    terms = {key: one for key, one in config.clients.items() if client in (None, key)}
    globs = ((glob.removeprefix("!"), glob) for one in terms.values() for glob in one.projects)
    index = GlobIndex(globs)
    matched = {glob for project in _projects(ledger) for glob in index.matching(project)}
    ids = _session_ids(ledger)
    for key, one in terms.items():
        remarks = (*_of_client(people, one, matched, ids), *_of_waivers(ledger, key, one))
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
    work = [(one.attribution, one.git_branch, days.day(one.start)) for one in ledger.parts(own)]
    spend = select(ledger, own).spend
    work += [(one.stretch.attribution, one.stretch.git_branch.name, one.day) for one in spend]
    for rule in client.no_charge:
        ids = {one[0].session.id for one in work if waives(rule, *one)}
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


def _projects(ledger: Ledger) -> set[str]:
    return {session.project for session in ledger.sessions} - {""}


def _nothing(flag: str, typed: str, known: Iterable[str], query: Query) -> str:
    names = [] if query.redact else sorted(filter(None, known))
    close = get_close_matches(typed, names, _MOST_NAMES, cutoff=0)
    more = ", ..." if len(names) > len(close) else ""
    offered = f"; there are {', '.join(close)}{more}" if close else ""
    return f"{flag} {typed} matches nothing{offered}"


def _hint(name: str, known: Collection[str]) -> str:
    close = [one for one in sorted(known) if name in one] or get_close_matches(name, known, n=1)
    return f"; did you mean {close[0]}?" if close else ""
