"""All that a statement's amounts follow from, besides the terms. It is also a client's evidence."""

from collections.abc import Sequence
from datetime import date
from typing import Final, Literal, NamedTuple

from pisnap.query import Carried

Treatment = Literal["usage", "estimate", "subscription", "unpriced", "no-charge", "included"]
# The treatments whose cost is on a line of its own kind.
BILLED: Final = ("usage", "estimate")


class Stint(NamedTuple):
    """Time that is charged. No two of one person overlap."""

    day: date
    start: int
    ms: int
    task: int  # the same for the stints that are rounded together as one task
    person: str
    project: str
    item: str  # empty for work that has none


class Used(NamedTuple):
    """The cost of some requests, in nano-dollars."""

    day: date
    item: str
    treatment: Treatment
    nanos: int


class FeeShare(NamedTuple):
    """A client's share of a subscription's fee for one month."""

    name: str
    month: str
    nanos: int
    currency: str | None = None  # the client's own, if it is in that and not in US dollars
    fee: int | None = None  # the whole fee, in the same unit


class Billable(NamedTuple):
    first: date | None
    last: date | None
    stints: Sequence[Stint]
    used: Sequence[Used]
    shares: Sequence[FeeShare]
    carried: Sequence[Carried] = ()
    differences: Sequence[tuple[str, int]] = ()  # a month, and nano-dollars that may be negative
