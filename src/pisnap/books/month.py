"""A month worked out from today's logs, and held against what the books have of it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache, cached_property
from typing import Any, NamedTuple

import msgspec

from pisnap.billing.bridge import Route
from pisnap.billing.differences import DifferenceShare, Tab, share_of
from pisnap.books import sharing
from pisnap.books.contents import Books, neighbours
from pisnap.books.metered import lost_metered
from pisnap.books.record import (
    ChargedItem,
    General,
    Held,
    HeldDifference,
    Metered,
    Record,
    Waiver,
    as_typed,
)
from pisnap.books.terms import GENERAL, MonthTerms
from pisnap.books.unrecorded import Unrecorded
from pisnap.books.work import MonthWork, held_by
from pisnap.config import Config
from pisnap.config.clients import Client
from pisnap.days import first_of_month
from pisnap.errors import UsageError
from pisnap.facts.history import History
from pisnap.ledger.core import Ledger
from pisnap.ledger.keys import is_paid
from pisnap.query import Query
from pisnap.report.basis import Basis
from pisnap.report.build import build_report
from pisnap.report.dto.base import REVISION
from pisnap.report.dto.report import Report
from pisnap.report.resolve import filter_of, resolve


@dataclass
class Today:
    """The logs and the settings as they are now, and the books as they stand."""

    history: History
    config: Config
    books: Books
    sources: tuple[str, ...]  # the agents that were read
    ledger: Ledger  # for the month that is being closed, and so good for any before it
    _months: dict[str, "Month"] = field(default_factory=dict)

    def closed_month(self, name: str, timezone: str) -> "Month":
        if name not in self._months:
            self._months[name] = Month(self, name, timezone)
        return self._months[name]

    @cached_property
    def general(self) -> General:
        return General(
            settings=as_typed(self.config, GENERAL),
            price_table=msgspec.json.encode(self.config.table),
            sources=self.sources,
        )


class Bill(NamedTuple):
    """What one client's statement is made from."""

    ledger: Ledger
    query: Query
    share: Callable[[], DifferenceShare | None]  # it may raise UsageError

    @property
    def key(self) -> str:
        return self.query.client or ""

    @property
    def client(self) -> Client:
        return self.ledger.config.client(self.key)

    def report(self, revision: int = REVISION, **fields: Any) -> Report:
        """The statement, with these fields of its query. The stops see to any guess in it."""
        return build_report(self.ledger, self._query(**fields), revision, may_guess=True)

    def basis(self) -> Basis:
        return resolve(self.ledger, self._query(), is_billed=True)

    def _query(self, **fields: Any) -> Query:
        month, share = f"{self.query.first:%Y-%m}", self.share()
        differences = ((month, share.own.difference),) if share else ()
        return replace(self.query, differences=differences, **fields)


class Month:
    def __init__(
        self,
        today: Today,
        name: str,
        timezone: str,
        *,
        renewed: Collection[str] = (),
        waivers: Sequence[Waiver] = (),
    ) -> None:
        """The clients in `renewed` have today's terms. `waivers` are those not yet in the books."""
        self.today, self.name, books = today, name, today.books
        self.query = books.query(name, timezone)
        self.terms = MonthTerms(self, renewed)
        self.period = filter_of(self.query, today.config).period
        self.work = MonthWork(today.ledger, self.period)
        self.is_whole = books.is_whole(name)
        self.standing, self.entries = books.standing(name), books.entries(name)
        self.unrecorded = {
            key: Unrecorded(row.issued, self.work)
            for key, row in self.standing.items()
            if row.issued and not row.entry
        }
        self.closed = self.entries.keys() | self.unrecorded.keys()
        self.voided = {row.client for row in books.statements if row.month == name} - self.closed
        self._waivers = waivers = [*books.waivers(name), *waivers]
        self._settled = frozenset[int]().union(*(waiver.work for waiver in waivers))
        self._waived = frozenset[int]().union(
            *(waiver.work for waiver in waivers if not waiver.is_free)
        )
        self._work_in = cache(lambda ledger: MonthWork(ledger, self.period))
        self.fresh, self.held = cache(self._fresh), cache(self._held)
        self.share, self._tabs = cache(self._share), cache(self._tabs_now)
        self.gone_from_difference = cache(self._gone_from_difference)

    @cached_property
    def with_todays_terms(self) -> "Month":
        return Month(self.today, self.name, self.period.zone.key, renewed=self.terms.todays.clients)

    def closed_neighbours(self) -> Iterator["Month"]:
        """The months before and after this one, if they are closed."""
        for name in neighbours(self.name):
            if zone := self.today.books.timezone(name):
                yield self.today.closed_month(name, zone)

    def bill(self, key: str, without: frozenset[int] = frozenset()) -> Bill:
        """A client's month as it is now, less any work that was waived."""
        ledger = self.terms.ledger(self.terms.general(key), self._waived | without)
        query = replace(self.query, target="statement", client=key)
        return Bill(ledger, query, lambda: self.share(key))

    # The providers' differences

    def held_difference(self, key: str) -> HeldDifference | None:
        return None if key in self.unrecorded else self.held(key).difference

    def _share(self, key: str) -> DifferenceShare | None:
        if not self.terms.of(key).share_difference:
            return None
        general, held, bill = self.terms.general(key), self.held_difference(key), self.bill(key)
        # Every agent's logs explain charges, even those that its close did not read.
        sources = tuple(sorted({*general.sources, *self.today.sources}))
        # Waived work that a standing difference held stays in it.
        unseen = self._waived - held.requests if held else frozenset()
        ledger = self.terms.ledger(general.model_copy(update={"sources": sources}), unseen)
        unbilled = self.work.of(key) - self._work_in(bill.ledger).of(key)
        filter = filter_of(bill.query, ledger.config)
        return share_of(ledger, filter, first_of_month(self.name), self._tabs(key), unbilled)

    def _tabs_now(self, key: str) -> dict[str, Tab]:
        if (held := self.held_difference(key)) is None:
            return {}
        first = first_of_month(self.name)
        own = (waiver for waiver in self._waivers if waiver.client == key)
        return sharing.tabs_now(
            held, first, self.terms.todays, own, is_renewed=key in self.terms.renewed
        )

    def changed_charges(self, key: str) -> dict[str, tuple[ChargedItem, ...]]:
        """By account, how its export has changed since a client's share was billed or waived."""
        held = self.held_difference(key)
        return dict(sharing.changes(held, self._tabs(key))) if held else {}

    def has_other_difference(self, key: str) -> bool:
        """Whether an export has changed, or logs have come that a client's share may have held."""
        if (held := self.held_difference(key)) is None:
            return False
        share = self.share(key)
        has_more_logs = share and share.requests - held.requests - self._settled
        return bool(has_more_logs or self.changed_charges(key))

    def _gone_from_difference(self, key: str) -> frozenset[int]:
        """The lost requests, whoever's, that change a client's share of a difference.

        A day with no logs left is in no share, so it counts only if a standing share had it.
        """
        if (share := self.share(key)) is None:
            return frozenset()
        standing = filter(None, map(self.held_difference, self.closed))
        compared, found = frozenset[int]().union(*(held.requests for held in standing)), set[int]()
        for row in self._lost_metered:
            if days := share.days_of(Route(*row.route)):
                found |= row.requests if row.day in days else row.requests & compared
        return frozenset(found)

    @cached_property
    def _lost_metered(self) -> list[Metered]:
        return list(lost_metered(self))

    # What stands, and what has changed since

    def is_open(self, key: str) -> bool:
        """Whether a client's month was never closed, or its statement was voided."""
        return key not in self.closed and (key in self.voided or not self.is_whole)

    def is_billed(self, key: str) -> bool:
        return key in self.standing or bool(self.today.books.carries(self.name, key))

    def reference(self, key: str) -> str:
        """The last statement that bills some of a client's month."""
        carries = self.today.books.carries(self.name, key)
        return (carries[-1][0] if carries else self.standing[key]).sent.reference

    def billed_net(self, key: str) -> Decimal:
        """What stands for a client's month before tax, on its own statement and on later ones."""
        amounts = [carry.amount for _, carry in self.today.books.carries(self.name, key)]
        if row := self.standing.get(key):
            amounts.append(row.sent.net)
            amounts += (-carry.amount for carry in row.carries)
        return sum(amounts, Decimal(0))

    def held_work(self, key: str) -> frozenset[int]:
        """The same as `held(key).work`, which can take longer."""
        return self.unrecorded[key].work if key in self.unrecorded else self.held(key).work

    def _held(self, key: str) -> Held:
        """What a client's month held when it was closed, or when late work was last carried."""
        if carries := self.today.books.carries(self.name, key):
            return carries[-1][1].held
        if key not in self.unrecorded:
            return self.entries[key][1].held if key in self.entries else Held()
        config, folder = self.terms.todays, self.unrecorded[key]
        held = self._holding(self._as_closed(key)) if key in config.clients else Held()
        fees = folder.fees(config, config.clients.get(key))
        return Held(work=folder.work, fees=fees, attended=held.attended)

    def _fresh(self, key: str) -> Held:
        """What a client's statement would hold now."""
        held, share = self._holding(self.bill(key)), self.share(key)
        return held.model_copy(update={"difference": share and sharing.as_held(share)})

    def _holding(self, bill: Bill) -> Held:
        return held_by(bill.key, bill.basis(), bill.client, self._work_in(bill.ledger))

    def unbilled(self, key: str) -> frozenset[int]:
        """A client's work, of any agent, that its closed month lacks and no decision settles."""
        return self.work.of(key) - self.held_work(key) - self._settled

    def arrived(self, key: str) -> frozenset[int]:
        """The part of `unbilled` that is from the agents which its close read."""
        unbilled = self.unbilled(key)
        return unbilled and unbilled & self._work_in(self.bill(key).ledger).of(key)

    def late(self, key: str) -> frozenset[int]:
        """The part of `arrived` that its close did not see. Only a record can tell."""
        record = self.entries[key][0] if key in self.entries else self.first_whole
        if record is None or key in self.unrecorded or key in self.voided:
            return frozenset()
        unseen = (unbilled := self.unbilled(key)) and unbilled - record.seen
        return unseen and unseen & self.arrived(key)

    @cached_property
    def first_whole(self) -> Record | None:
        """The first record that saw the work of all clients."""
        records = self.today.books.records_of(self.name)
        return next((record for record in records if record.is_whole and record.entries), None)

    def lost(self, key: str) -> frozenset[int]:
        """The work of a client's closed month that is now another's, or nobody's."""
        return (self.held_work(key) - self.work.of(key)).intersection(self.work.pieces)

    def gone(self, key: str) -> frozenset[int]:
        """The requests of a client's closed month that are in no log or archive that was read."""
        if key in self.unrecorded:
            return self.unrecorded[key].gone
        return self._gone_of(self.held_work(key))

    def missing(self, key: str) -> frozenset[int]:
        """As `gone`, but with others' requests if the client shares a cost with them."""
        record = self.entries[key][0] if key in self.entries else self.first_whole
        gone = self._gone_of_voided(key) if self.is_open(key) else self.gone(key)
        if record and self.fresh(key).fees:
            gone |= self._gone_of(record.seen)
        if (held := self.held_difference(key)) and self.terms.of(key).share_difference:
            gone = gone.union(*(row.requests & held.own_requests for row in self._lost_metered))
        return gone | self.gone_from_difference(key)

    def _gone_of(self, work: frozenset[int]) -> frozenset[int]:
        return frozenset(filter(is_paid, work - self.work.seen))

    def _gone_of_voided(self, key: str) -> frozenset[int]:
        """The requests that the logs lack of the void statement that a new one would redo."""
        rows = (row for row in self.today.books.statements if row.month == self.name)
        *_, row = None, *(row for row in rows if row.client == key)
        if row and row.entry:
            return self._gone_of(row.entry.held.work)
        return Unrecorded(row.issued, self.work).gone if row and row.issued else frozenset()

    def _as_closed(self, key: str) -> Bill:
        """An unrecorded month without the work that none of its statements has."""
        unbilled = frozenset[int]().union(*map(self.work.of, self.today.config.clients))
        return self.bill(key, unbilled.difference(*map(self.held_work, self.closed)))

    def has_known_terms(self, key: str) -> bool:
        """Whether its terms are recorded, or else give the total that was issued."""
        if key not in self.unrecorded or key in self.terms.renewed:
            return True
        try:
            statement = self._as_closed(key).report().statement
        except UsageError:
            return False
        return bool(statement and statement.total == self.standing[key].sent.total)

    # The work of no client, and of former ones

    @cached_property
    def departed(self) -> dict[str, frozenset[int]]:
        """The work of each client that has left pisnap.toml, unless another has taken it over."""
        keys = self.closed - self.today.config.clients.keys()
        return {
            key: self.held_work(key)
            for key in keys
            if key in self.standing or self.work.of(None).issuperset(self.still_seen(key))
        }

    def still_seen(self, key: str) -> frozenset[int]:
        """The work that a client's month ever held, and that the logs still have."""
        records = self.today.books.records_of(self.name)
        own = (entry for record in records for entry in record.entries if entry.client == key)
        return frozenset(at for entry in own for at in entry.held.work if at in self.work.pieces)

    @cached_property
    def unassigned(self) -> frozenset[int]:
        """The work that is nobody's, and was no former client's either."""
        return self.work.of(None).difference(*self.departed.values())

    def ledger_of_nobody(self) -> Ledger:
        """A ledger in which the work of no client is just what is `unassigned`."""
        return self.terms.ledger(self.today.general, self.work.of(None) - self.unassigned)
