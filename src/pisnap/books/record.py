"""The stored format of the issuer's record of one `close` or `void`. A record is never changed.

A field that is added after a release needs a default.
"""

import datetime
import hashlib
import json
import struct
import zlib
from base64 import b64decode, b64encode
from decimal import Decimal
from typing import Annotated, Any, Final, Literal

from pydantic import BaseModel, BeforeValidator, Field, PlainSerializer, ValidationError

from pisnap.report.dto.base import Count, Dollars, Model, Number, YearMonth
from pisnap.report.dto.charges import ChargedAccount

SCHEMA: Final = "pisnap.record/1"
NEWER = "was written by a newer release; upgrade pisnap"
_CHECKSUM = "sha256"


def _packed(keys: frozenset[int]) -> str:
    return b64encode(struct.pack(f">{len(keys)}Q", *sorted(keys))).decode()


def _unpacked(value: object) -> object:
    if not isinstance(value, str):
        return value
    if len(data := b64decode(value, validate=True)) % 8:
        raise ValueError("its keys are cut short")
    return frozenset(struct.unpack(f">{len(data) // 8}Q", data))


def _deflated(data: bytes) -> str:
    return b64encode(zlib.compress(data)).decode()


def _inflated(value: object) -> object:
    try:
        return zlib.decompress(b64decode(value)) if isinstance(value, str) else value
    except zlib.error as error:
        raise ValueError(error) from None


Compressed = Annotated[bytes, BeforeValidator(_inflated), PlainSerializer(_deflated)]
# Those of `ledger/keys.py`: eight bytes each, in order, as base 64.
Keys = Annotated[frozenset[int], BeforeValidator(_unpacked), PlainSerializer(_packed)]


class Attendance(Model):
    """The minutes of one person that are a client's attended time."""

    person: str
    witness: Keys  # a request of theirs, by which they are known under a new name
    spans: tuple[tuple[int, int, int], ...]  # start, end, and among how many clients it is shared


# A day in UTC, a model or a service, whether that is tokens, and what it cost.
ChargedItem = tuple[datetime.date, str, bool, Dollars]


class SharedAccount(Model):
    """An account's settings, and what its agents' keys were charged in the month."""

    providers: tuple[str, ...]
    keys: tuple[str, ...]
    exporter: str
    days: tuple[datetime.date, ...]  # those for which `charges` is complete
    charges: tuple[ChargedItem, ...]


class HeldDifference(Model):
    """A share of what providers charged beyond the logs."""

    amount: Dollars
    logged: Dollars  # the client's cost, by which it was shared
    requests: Keys  # everyone's that were compared: it may hold the cost of any other
    accounts: dict[str, SharedAccount]
    own_requests: Keys = frozenset()  # some may be in another month of the client's zone


class Metered(Model):
    """Requests that a provider charges for, so that it shows when their logs are gone."""

    day: datetime.date  # in UTC
    route: tuple[str, str, bool]  # the provider, the model, and whether a cloud served it
    requests: Keys


class Held(Model):
    """What a client's month holds, and so no other may. Each kind has a rule in `clashes.py`."""

    work: Keys = frozenset()
    fees: dict[str, Number] = {}  # the fraction of each subscription's
    attended: tuple[Attendance, ...] = ()
    difference: HeldDifference | None = None


class Sent(Model):
    """A statement that was issued."""

    reference: str
    folder: str  # its name, in the month's folder
    name: str  # the client's
    issued: datetime.date | None  # release 0.2 stated none
    currency: str
    net: Number
    tax: Number
    total: Number
    replaces: str | None
    exchange: Number | None  # units of the currency per US dollar, if the terms gave that


class Carry(Model):
    """Late work of an earlier month, on a line of a statement."""

    month: YearMonth
    amount: Number  # before tax
    billed: Number  # likewise, for that month on earlier statements
    held: Held  # all that the client's month holds with it


class Unbilled(Model):
    """Work that no statement charges for. A figure that does not apply or is unknown is None."""

    client: str | None  # None for the work that is nobody's
    what: str  # in words that follow the client's name
    work_ms: Count | None = None
    tokens: Count | None = None
    note: str | None = None


class ClientEntry(Model):
    """One client's month. A later entry for the same client and month takes its place."""

    client: str
    terms: dict[str, Any]  # as in pisnap.toml, with every default
    digits: Count  # the currency's
    general: Count  # a position in the record's `general`
    held: Held
    statement: Sent | None  # None if there was nothing to pay
    carries: tuple[Carry, ...] = ()
    unbilled: tuple[Unbilled, ...] = ()  # under its terms


class General(Model):
    """What a statement follows from besides its client's terms."""

    settings: dict[str, Any]  # as in pisnap.toml, with every default
    price_table: Compressed  # its JSON, whole: late work can be any model's
    sources: tuple[str, ...]  # the agents that were read


class Waiver(Model):
    """Late work that is not billed: waived by the issuer, or else free under its month's terms."""

    month: YearMonth
    client: str
    is_free: bool
    amount: Number | None  # before tax; None if it could not be worked out
    currency: str
    work: Keys
    charges: dict[str, tuple[ChargedItem, ...]] = {}  # by account: the changes of its export


class MonthCost(Model):
    """What one client's work cost the issuer, whether or not it was charged."""

    month: YearMonth
    client: str | None  # None for the work that is nobody's
    metered: Dollars
    fees: Dollars | None  # its share of the plans'; None if a fee or its exchange rate is unknown
    has_unpriced: bool  # some tokens have no price, so a figure may be too low
    has_unknown_payer: bool = False  # `metered` leaves out usage that a plan may have paid for
    unused_fees: Dollars | None = Decimal(0)  # with nobody's work: of the plans that nobody used
    unlogged: Dollars = Decimal(0)  # likewise: providers' charges that fall on no request


class Void(Model):
    reference: str
    reason: str


class Notes(Model):
    """What a close tells the issuer of its month. A later close's take their place."""

    advice: tuple[str, ...] = ()
    seen: tuple[str, ...] = ()  # whose logs were read, and up to when
    unbilled: tuple[Unbilled, ...] = ()  # the work that is in no entry
    earlier: dict[YearMonth, tuple[str, ...]] = {}  # remarks on what those months leave unbilled
    theme: Literal["light", "dark"] = "light"


class Record(Model):
    schema_id: Literal["pisnap.record/1"] = Field(default=SCHEMA, alias="schema")
    number: Count  # counts through all the books
    month: YearMonth
    date: datetime.date
    timezone: str
    # Its first instant and its end, if a neighbour was closed first in another zone.
    bounds: tuple[int, int] | None = None
    is_whole: bool  # every client's month has been closed by now
    void: Void | None = None
    accepted: tuple[str, ...] = ()  # a remark for each cause of a stop that was accepted
    waivers: tuple[Waiver, ...] = ()
    costs: tuple[MonthCost, ...] = ()
    charges: dict[YearMonth, tuple[ChargedAccount, ...]] = {}  # each month's reconciliation
    entries: tuple[ClientEntry, ...] = ()
    other_work: Keys = frozenset()  # what was seen of the month, and is in no entry
    metered: tuple[Metered, ...] = ()  # what was seen, whoever's, and is in no earlier record
    general: tuple[General, ...] = ()
    notes: Notes | None = None  # None for a void

    @property
    def seen(self) -> frozenset[int]:
        return self.other_work.union(*(entry.held.work for entry in self.entries))

    @property
    def file_name(self) -> str:
        return f"record.{self.number}.json"

    def as_bytes(self) -> bytes:
        fields = self.model_dump(mode="json")
        sealed = fields | {_CHECKSUM: _checksum(fields)}
        return json.dumps(sealed, indent=1).encode() + b"\n"


def parse_record(data: bytes) -> Record:
    """The record in a file. A ValueError says what is wrong with it, and what to do."""
    try:
        fields = json.loads(data)
        is_intact = fields.pop(_CHECKSUM, None) == _checksum(fields)
    except (ValueError, TypeError, AttributeError, RecursionError):
        fields, is_intact = {}, False
    if not is_intact and fields.get("schema", SCHEMA) == SCHEMA:
        raise ValueError("is damaged, or was edited; restore it from a backup")
    try:
        return Record.model_validate(fields)
    except ValidationError:
        raise ValueError(NEWER) from None


def _checksum(fields: object) -> str:
    """A checksum of the values alone, so that line ends and spacing may change."""
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()


def as_typed(section: BaseModel, include: set[str] | None = None) -> dict[str, Any]:
    """A part of the configuration in the spelling of pisnap.toml."""

    def plain(value: object) -> Any:
        if isinstance(value, dict):
            return {str(key): plain(member) for key, member in value.items()}
        if isinstance(value, tuple | list):
            return list(map(plain, value))
        if isinstance(value, Decimal):
            return f"{value:f}"
        return value.isoformat() if isinstance(value, datetime.date) else value

    return dict(plain(section.model_dump(by_alias=True, exclude_none=True, include=include)))
