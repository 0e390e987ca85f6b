"""The terms of a month: each client's as they were recorded, or else today's.

Whose work is whose is always as today's pisnap.toml says.
"""

from collections.abc import Collection
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
from pydantic import ValidationError

from pisnap.books.record import NEWER, General, as_typed
from pisnap.config import Config
from pisnap.config.clients import Client
from pisnap.days import first_of_month
from pisnap.errors import FileError
from pisnap.ledger.core import Ledger
from pisnap.prices.table import PriceTable
from pisnap.report.resolve import open_ledger
from pisnap.sources.registry import PI

if TYPE_CHECKING:
    from pisnap.books.month import Month

# The settings that a record keeps besides each client's terms.
GENERAL = {"theme", "issuer", "providers", "work", "prices", "subscriptions"}
# A client's settings that are no terms: they say whose work is whose, or when to stop.
_ALWAYS_TODAYS = ("projects", "sessions", "people", "budget", "monthly_budget")


class MonthTerms:
    def __init__(self, month: "Month", renewed: Collection[str]) -> None:
        """The clients in `renewed` have today's terms."""
        self._month, self._today, self.renewed = month, month.today, renewed
        self.todays = month.today.config.in_month(first_of_month(month.name))
        self._ledgers: list[tuple[General, frozenset[int], Ledger]] = []

    def of(self, key: str) -> Client:
        """The terms that apply to a client: those of its close, unless they are renewed."""
        return self._clients[key]

    def as_closed(self, key: str) -> Client:
        """A client's terms as its month was closed, or else today's."""
        today = self.todays.client(key)
        if key in self._month.unrecorded:
            return self._month.unrecorded[key].terms(today)
        if key not in self._month.entries:
            return today
        entry = self._month.entries[key][1]
        own = {name: value for name, value in vars(today).items() if name in _ALWAYS_TODAYS}
        own["labels"] = tuple(today.known_as(key))
        try:
            terms = Client.model_validate(entry.terms)
        except ValidationError:
            raise FileError(f"a record of {self._month.name} {NEWER}") from None
        return terms.model_copy(update=own).with_digits(entry.digits)

    def general(self, key: str | None) -> General:
        """The settings, prices and agents that apply to a client; for None, to nobody's work."""
        month, today = self._month, self._today
        if key is None or key in self.renewed:
            return today.general
        if key in month.entries:
            record, entry = month.entries[key]
            return record.general[entry.general]
        if not month.is_open(key) and (shown := today.books.unrecorded_sources(month.name)):
            return today.general.model_copy(update={"sources": shown})
        return today.general

    def exchange(self, key: str) -> Decimal | None:
        rate = self.of(key).exchange
        return rate.get(self._month.name) if isinstance(rate, dict) else rate

    def have_changed(self, key: str) -> bool:
        """Whether today's terms, prices or agents are not those under which it was closed."""
        if key not in self._month.entries:
            return True
        record, entry = self._month.entries[key]
        terms = set(Client.model_fields).difference(_ALWAYS_TODAYS, ["labels"])
        was, now = (
            as_typed(client, terms) for client in (self.as_closed(key), self.todays.client(key))
        )
        return was != now or record.general[entry.general] != self._today.general

    def remedy(self, key: str) -> str:
        """What to add to an error that asks for a setting, if today's would not be heeded."""
        if key in self.renewed or key not in self._month.closed:
            return ""
        name = self._month.name
        return f"{key} keeps its terms of {name}; to use today's, add --client {key} --correct"

    def ledger(self, general: General, without: frozenset[int] = frozenset()) -> Ledger:
        """Today's logs under these terms, less some work."""
        for *known, ledger in self._ledgers:
            if known == [general, without]:
                return ledger
        history, config = self._today.history, self._today.config
        try:
            table = msgspec.json.decode(general.price_table, type=PriceTable)
            settings = Config.model_validate(general.settings)
            update = {name: getattr(settings, name) for name in GENERAL}
            config = config.model_copy(update=update | {"clients": self._clients})
        except (ValidationError, msgspec.ValidationError):
            raise FileError(f"a record of {self._month.name} {NEWER}") from None
        history = replace(
            history,
            files=[file for file in history.files if file.producer.name in general.sources],
            worklogs=history.worklogs if PI in general.sources else [],
        )
        ledger = open_ledger(history, self._month.query, config.with_table(table))
        ledger.leave_out(without)
        self._ledgers.append((general, without, ledger))
        return ledger

    @cached_property
    def _clients(self) -> dict[str, Client]:
        clients = {key: self.as_closed(key) for key in self._today.config.clients}
        for key in self.renewed:
            was, now = clients[key], self.todays.client(key)
            # A closed month keeps its currency's decimals, whatever the installed Babel says.
            is_same = was.currency == now.currency
            clients[key] = now.with_digits(was.digits) if is_same else now
        return clients
