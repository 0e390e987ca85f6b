"""pisnap.toml. A file is valid as a whole or refused: a guessed value must not reach an invoice."""

import os
from datetime import date
from difflib import get_close_matches
from typing import Annotated, Literal, Self

from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from pisnap.config.accounts import Account
from pisnap.config.clients import Client, PartyDetails
from pisnap.config.prices import Price, Subscription
from pisnap.config.values import (
    Belongings,
    Folders,
    Globs,
    Keys,
    Lower,
    MainFolder,
    Number,
    Section,
    Text,
    TypedPath,
    Whole,
    Zone,
)
from pisnap.errors import UsageError
from pisnap.facts.paths import is_below
from pisnap.prices.table import PriceTable, read_table, shipped_table

NO_CLIENTS = (
    "no client is configured; run pisnap beside your pisnap.toml, name it with --config, "
    "or write one with `pisnap init`"
)


def _folder_or_false(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    if not (value is False or value is None or (isinstance(value, str) and value.strip())):
        raise ValueError('should be a folder such as "./archive", or false to keep nothing')
    return validate(value)


class WorkLimits(Section):
    silence_minutes: Whole = Field(default=10, ge=1, le=1440)
    idle_minutes: Whole = Field(default=10, ge=0, le=1440)


class Config(Section):
    timezone: Zone = "UTC"
    theme: Annotated[Literal["light", "dark"], Lower] = "light"
    redact_key: str = ""
    sources: Keys = ()
    logs: Folders = ()
    archive: Annotated[TypedPath | Literal[False] | None, WrapValidator(_folder_or_false)] = None
    books: TypedPath | None = None
    signing_key: TypedPath | None = None
    monthly_budget: Number | None = None  # US dollars of model cost
    issuer: PartyDetails = Field(default_factory=PartyDetails)
    providers: dict[
        Annotated[str, Lower], Annotated[Literal["metered", "subscription"], Lower]
    ] = {}
    work: WorkLimits = Field(default_factory=WorkLimits)
    people: dict[Text, Belongings] = {}
    emails: dict[Text, Text] = {}  # by person, for a timesheet
    worktrees: dict[MainFolder, Globs] = {}
    clients: dict[Text, Client] = {}
    prices: tuple[Price, ...] = ()
    price_table: TypedPath | None = None
    subscriptions: dict[Text, Subscription] = {}
    accounts: dict[Text, Account] = {}

    _table: PriceTable | None = None

    @model_validator(mode="after")
    def _read_table(self) -> Self:
        try:
            self._table = read_table(self.price_table) if self.price_table else None
        except ValueError as error:
            raise ValueError(f"price_table: {error}") from None
        return self

    @model_validator(mode="after")
    def _one_client_for_each_person(self) -> Self:
        keys: dict[str, str] = {}
        for key, client in self.clients.items():
            for person in client.people:
                if (first := keys.setdefault(person.casefold(), key)) != key:
                    raise ValueError(
                        f"{person} is in the `people` of both {first} and {key}; keep them in "
                        "one, and give the other its part by `projects` or `sessions`"
                    )
        return self

    @property
    def table(self) -> PriceTable:
        """The list prices: those that `price_table` names, or else pisnap's own."""
        return self._table or shipped_table()

    def with_table(self, table: PriceTable) -> Self:
        """These settings with the list prices of a closed month."""
        pinned = self.model_copy()
        pinned._table = table
        return pinned

    def exports_digest(self) -> str:
        """A value that changes whenever one of the accounts' exports does."""
        return " ".join(account.digest() for account in self.accounts.values())

    def client(self, key: str) -> Client:
        if key in self.clients:
            return self.clients[key]
        if not self.clients:
            raise UsageError(f"{key!r} is unknown: {NO_CLIENTS}")
        close = get_close_matches(key.lower(), self.clients, n=1)
        hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(self.clients)}"
        raise UsageError(f"no client {key!r} in the configuration; {hint}")

    def in_month(self, day: date) -> Self:
        """With each client's terms as they are in this day's month."""
        clients = {key: client.in_month(day) for key, client in self.clients.items()}
        return self.model_copy(update={"clients": clients})

    def person_of(self, log: str) -> str:
        """Whose log this is, by the deepest folder that holds it; "" if nobody's."""
        owners = [
            (len(folder), person)
            for person, folders in self.people.items()
            for folder in map(os.path.normpath, folders)
            if is_below(log, folder)
        ]
        return max(owners)[1] if owners else ""

    def person_with_login(self, login: str) -> str:
        """Whose the work in this login's home is, where no folder says; "" if nobody's."""
        return next((name for name, own in self.people.items() if f"~{login}" in own), "")
