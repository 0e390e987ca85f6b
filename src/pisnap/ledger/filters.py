"""What a query of the ledger asks for."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from pisnap.facts.paths import is_absolute, normal_path
from pisnap.facts.private import without_account
from pisnap.facts.text import clean_name, printable
from pisnap.ledger.model import Attribution, Clients
from pisnap.ledger.periods import Period
from pisnap.ledger.projects import EXACTLY, matches_project
from pisnap.query import NO_BRANCH_NAME, NO_MODEL_NAME, UNASSIGNED, Criteria


@dataclass(frozen=True)
class Filter(Criteria):
    """A query's filters and its period, with the rule by which each matches."""

    period: Period

    @property
    def is_narrow(self) -> bool:
        """Whether it asks for something that only a session's own work can tell."""
        return bool(self.filters.keys() - {"projects", "models", "client"})

    def keeps_git_branch(self, name: str) -> bool:
        return not self.branches or any(matches_branch(glob, name) for glob in self.branches)

    def keeps_whose(self, attribution: Attribution) -> bool:
        """Whether it keeps this client, person and session, whatever the project."""
        person, id = attribution.person, attribution.session.id
        return (
            self.keeps(attribution.clients)
            and (not self.people or any(matches_person(name, person) for name in self.people))
            and (not self.sessions or id.startswith(self.sessions))
        )

    def keeps(self, clients: Clients) -> bool:
        return self.client is None or self.client in (clients or (UNASSIGNED,))

    def keeps_project(self, project: str) -> bool:
        return not self.projects or any(matches_project(glob, project) for glob in self.projects)

    def keeps_work(self, attribution: Attribution) -> bool:
        return self.keeps_whose(attribution) and self.keeps_project(attribution.project)

    def keeps_model(self, model: str) -> bool:
        return not self.models or matches_model(self.models, model)


def matches_person(typed: str, name: str) -> bool:
    return typed.casefold() == (name or UNASSIGNED).casefold()


def matches_branch(glob: str, name: str) -> bool:
    glob = glob.removeprefix("refs/heads/")
    return (name == glob or fnmatchcase(name, glob)) if name else glob == NO_BRANCH_NAME


@lru_cache(maxsize=4096)
def matches_model(globs: tuple[str, ...], model: str) -> bool:
    """Whether a glob names a model, with or without its provider and in any letter case."""
    if not model:
        return NO_MODEL_NAME in globs
    if model + EXACTLY in globs:
        return True
    name = f"/{model.lower()}"
    return any(fnmatchcase(name, f"*/{shown_glob(glob).lower()}") for glob in globs)


def shown_glob(glob: str) -> str:
    """A model glob as a report states it. It loses a path or an account, as a name does."""
    has_path = any(is_absolute(normal_path(part)) for part in (glob, glob.partition("/")[2]))
    return without_account(clean_name(glob) if has_path else printable(glob).strip())
