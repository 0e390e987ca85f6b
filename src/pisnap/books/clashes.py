"""Billed once: the standing statements that hold something which a new one would bill again.

A new kind of billed thing needs a field in `Held` and a rule in `clashes`.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from pisnap.books.month import Month
from pisnap.books.record import Held
from pisnap.errors import UsageError
from pisnap.facts.instants import to_datetime
from pisnap.ledger.keys import is_paid

# Fractions of a fee are stored rounded, and those of release 0.2 are worked out from an amount.
_ROUNDING = Decimal("1e-8")
_HALF_CENT = Decimal("0.005")


class Clash(NamedTuple):
    client: str  # whose statement would be new
    month: str  # of the one that stands
    other: str  # its client
    reference: str
    what: str
    held: str | None = None  # what of the new statement a standing difference has paid for
    is_lost: bool = False  # the logs lack it, so no correction helps

    def describe(self) -> str:
        if self.held:
            return f"{self.reference} already bills {self.other} for {self.held}"
        billed = f"{self.reference} already bills {self.other}"
        return f"{billed} for {self.what} that is now {self.client}'s"


class _Holder(NamedTuple):
    month: Month
    key: str


def clashes(month: Month, keys: Collection[str]) -> list[Clash]:
    """What would be billed twice if these clients' parts of a month were billed as they are now."""
    fresh = {key: month.fresh(key) for key in keys}
    standing = {
        _Holder(closed, key): closed.held(key)
        for closed in (month, *month.closed_neighbours())
        for key in sorted({*closed.closed, *closed.today.config.clients})
        if closed.is_billed(key) and not (closed is month and key in keys)
    }
    found = [
        *_same_work(month, fresh, standing),
        *_same_minutes(month, fresh, standing),
        *_same_fee(month, fresh, standing),
        *_same_client(month, fresh, standing),
    ]
    firsts = {(key, holder): what for key, holder, what in reversed(found)}
    clashing = sorted(
        Clash(key, closed.name, other, closed.reference(other), what)
        for (key, (closed, other)), what in firsts.items()
    )
    return clashing + [
        Clash(key, closed.name, other, closed.reference(other), "a difference", what, is_lost)
        for key, (closed, other), what, is_lost in _same_charges(month, fresh, standing)
    ]


Found = Iterator[tuple[str, _Holder, str]]


def _same_work(month: Month, fresh: Mapping[str, Held], standing: Mapping[_Holder, Held]) -> Found:
    for key, new in fresh.items():
        for holder, old in standing.items():
            both = new.work & old.work
            # A task can run from one month into the next.
            if both and (holder.month is month or any(map(is_paid, both))):
                yield key, holder, "work"


def _same_minutes(
    month: Month, fresh: Mapping[str, Held], standing: Mapping[_Holder, Held]
) -> Found:
    """Attended time of which the shares would add up to more than the whole."""
    holders = {_Holder(month, key): held for key, held in fresh.items()} | dict(standing)
    edges: defaultdict[str, list[tuple[int, _Holder, Fraction]]] = defaultdict(list)
    for holder, held in holders.items():
        for attendance in held.attended:
            own = edges[holder.month.work.person_now(attendance)]
            for start, end, count in attendance.spans:
                own += (start, holder, Fraction(1, count)), (end, holder, Fraction(-1, count))
    for own in edges.values():
        shares: defaultdict[_Holder, Fraction] = defaultdict(Fraction)
        for _, changes in groupby(sorted(own, key=itemgetter(0)), itemgetter(0)):
            for _, holder, change in changes:
                shares[holder] += change
                if not shares[holder]:
                    del shares[holder]
            if sum(shares.values()) > 1:
                yield from (
                    (new.key, old, "attended time")
                    for new in shares.keys() - standing.keys()
                    for old in shares.keys() & standing.keys()
                )


def _same_fee(month: Month, fresh: Mapping[str, Held], standing: Mapping[_Holder, Held]) -> Found:
    """A share that grows, where another's has shrunk or all would add up to more than the fee."""
    others = {holder: held for holder, held in standing.items() if holder.month is month}
    whole: Counter[str] = Counter()
    for held in (*fresh.values(), *others.values()):
        whole.update(held.fees)
    for key, new in fresh.items():
        before = month.held(key).fees if month.is_billed(key) else {}
        grown = {plan for plan, part in new.fees.items() if part > before.get(plan, 0) + _ROUNDING}
        plans = month.bill(key).ledger.config.subscriptions
        for holder, old in others.items() if grown else ():
            # A plan that these terms lack may be the same one under another key.
            for plan in sorted(plan for plan in old.fees if plan in grown or plan not in plans):
                if whole[plan] > 1 + _ROUNDING or _has_shrunk(month, holder.key, plan):
                    yield key, holder, f"a share of subscriptions.{plan}"


def _has_shrunk(month: Month, key: str, plan: str) -> bool:
    if key not in month.today.config.clients or month.gone(key):
        return False
    return month.fresh(key).fees.get(plan, 0) < month.held(key).fees[plan] - _ROUNDING


def _same_charges(
    month: Month, fresh: Mapping[str, Held], standing: Mapping[_Holder, Held]
) -> Iterator[tuple[str, _Holder, str, bool]]:
    """Charges that one statement would bill as a difference, and another as that or as usage."""
    for key, new in fresh.items():
        before = month.held(key) if month.is_billed(key) else Held()
        has_grown = bool(new.difference) and _charged(new) > _charged(before) + _HALF_CENT
        for holder, old in standing.items():
            is_rival = has_grown and holder.month is month
            if has_grown and month.gone_from_difference(key) & holder.month.gone(holder.key):
                what = f"usage that the logs lack, and so is in the difference of {key}"
                yield key, holder, what, True
            elif old.difference:
                added = (at for at in new.work - before.work if is_paid(at))
                unseen = {
                    at
                    for at in added
                    if at not in old.difference.requests
                    and f"{to_datetime(month.work.pieces[at].at):%Y-%m}" == holder.month.name
                }
                if (unseen or is_rival) and _would_pay_less(holder, old, unseen, is_rival=is_rival):
                    yield key, holder, f"a difference of which a part is now billed to {key}", False


def _charged(held: Held) -> Decimal:
    """How much of what providers charged is billed, as usage and as a difference."""
    return held.difference.logged + held.difference.amount if held.difference else Decimal(0)


def _would_pay_less(holder: _Holder, old: Held, unseen: set[int], *, is_rival: bool) -> bool:
    """Whether a standing share has shrunk, beside a rival's or through requests that it lacked."""
    (month, key), now = holder, Held()
    assert old.difference
    if key in month.today.config.clients:
        with suppress(UsageError):
            now = month.fresh(key)
    if now.difference and old.difference.requests <= now.difference.requests:
        is_cause = is_rival or not unseen.isdisjoint(now.difference.requests)
        return is_cause and _charged(now) < _charged(old) - _HALF_CENT
    # It cannot be worked out again, so it may hold whatever its close did not see.
    seen = month.entries[key][0].seen if key in month.entries else frozenset()
    return bool(unseen - seen) and old.difference.amount > 0


def _same_client(
    month: Month, fresh: Mapping[str, Held], standing: Mapping[_Holder, Held]
) -> Found:
    """A client under a new key, whose retainer would be due again even without any work."""
    clients = month.today.config.clients
    for holder in standing:
        if holder.month is month and holder.key not in clients and holder.key in month.standing:
            name = month.standing[holder.key].sent.name
            terms = month.entries[holder.key][1].terms if holder.key in month.entries else {}
            for key in fresh.keys() - month.closed:
                has_its_projects = set(clients[key].projects) & set(terms.get("projects", ()))
                has_its_people = set(clients[key].people) & set(terms.get("people", ()))
                if clients[key].name == name or has_its_projects or has_its_people:
                    yield key, holder, "a month"
