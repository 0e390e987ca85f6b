"""The named stops of `close`: reasons why a statement could be wrong, each accepted by itself.

To add one, write a function that yields its causes, and give it a row in `STOPS`.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from pisnap.billing.bridge import CENT
from pisnap.billing.differences import Compared
from pisnap.billing.doubts import PRICES_REMEDY, Unpriced, shifted_fees, unbilled_for_want_of_price
from pisnap.books.contents import Books
from pisnap.books.month import Bill
from pisnap.config import Config
from pisnap.errors import UsageError
from pisnap.facts.history import History
from pisnap.facts.intervals import subtract
from pisnap.facts.problems import ARCHIVE_GONE, PLACEHOLDER, Code
from pisnap.formats import money, plural
from pisnap.ledger.core import Ledger
from pisnap.query import Query
from pisnap.report.build import build_report
from pisnap.report.figures import dollars
from pisnap.report.gates import exceeded_budgets
from pisnap.report.resolve import filter_of
from pisnap.sources.registry import TITLES

_ELSEWHERE = ARCHIVE_GONE, PLACEHOLDER
_CUT_SHORT = Code.BROKEN_COMPRESSION, Code.OVERSIZED_LINE
_LARGE_PERCENT = 20


class Review(NamedTuple):
    """The month that is about to be closed."""

    books: Books
    history: History
    ledger: Ledger
    config: Config
    query: Query  # the month, and the client if only one is closed
    bills: Sequence[Bill]
    gone: Mapping[str, int]  # by client: the requests of its closed statement that the logs lack
    carried: Sequence[Bill] = ()  # the earlier months whose difference grows on a late line


class Stop(NamedTuple):
    name: str
    causes: Callable[[Review], Iterator[str]]  # what follows an empty line in one is to be pasted
    remedy: str
    is_forced: bool = False  # whether --force accepts it


def _damaged_logs(review: Review) -> Iterator[str]:
    ledger, month = review.ledger, filter_of(review.query, review.config)
    for found in ledger.problems:
        code, detail = found.problem.code, found.problem.detail
        is_cut = code in _CUT_SHORT and ledger.may_concern(month, found)
        if code is Code.UNDATED_OUTPUT:  # it is on no month's statement
            own = (filter_of(bill.query, ledger.config) for bill in review.bills)
            is_cut = any(ledger.concerns(filter, found) for filter in own)
        if is_cut or (code is Code.UNREADABLE_FILE and detail not in _ELSEWHERE):
            yield found.describe()


def _unpriced(review: Review) -> Iterator[str]:
    causes: list[Unpriced] = []
    for ledger, query, _ in review.bills:
        filter = filter_of(query, ledger.config)
        causes += (*shifted_fees(ledger, filter), *unbilled_for_want_of_price(ledger, filter))
    return ("\n\n".join((cause, *entries)) for cause, entries in dict.fromkeys(causes))


def _deleted_logs(review: Review) -> Iterator[str]:
    for key, count in review.gone.items():
        if count:
            yield f"the logs lack {plural(count, 'request')} on which the amounts of {key} rest"
    query = review.query
    month = filter_of(query, review.config).period
    for watch in review.history.watches:
        whose = f"{watch.person}'s " if watch.person else ""
        for start, end in subtract((month.start, min(month.end, watch.spans[-1][1])), watch.spans):
            yield (
                f"{TITLES[watch.source]} may have deleted its logs of {month.day(start)} to "
                f"{month.day(end - 1)} from {whose}{watch.home} before they were archived"
            )


def _missing_archive(review: Review) -> Iterator[str]:
    for found in review.ledger.problems:
        if found.problem.detail in _ELSEWHERE:
            yield f"{found.path}: {found.problem.detail}"
    yield from review.history.unarchived


def _damaged_books(review: Review) -> Iterator[str]:
    return review.books.faults()


def _over_budget(review: Review) -> Iterator[str]:
    for gate in exceeded_budgets(build_report(review.ledger, review.query), review.config):
        yield f"{gate.name}: {gate.detail}"


def _large_difference(review: Review) -> Iterator[str]:
    for bill in (*review.bills, *review.carried):
        if share := bill.share():
            parts = {f"accounts.{name}": compared for name, compared in share.accounts.items()}
            large = {whose: part for whose, part in parts.items() if _is_large(part)}
            if not large and _is_large(share.own):
                large[f"the usage of {bill.key}"] = share.own
            for whose, (logged, difference) in large.items():
                yield (
                    f"in {bill.query.first:%Y-%m}, {money(dollars(logged + difference))} was "
                    f"charged for {whose}, where the logs show {money(dollars(logged))}"
                )


def _is_large(compared: Compared) -> bool:
    difference = abs(compared.difference)
    return difference >= CENT and difference * 100 > compared.logged * _LARGE_PERCENT


STOPS = (
    Stop(
        "damaged-logs",
        _damaged_logs,
        "Make each file readable, or restore it. `pisnap archive` mends an archive from the logs.",
        is_forced=True,
    ),
    Stop("unpriced", _unpriced, PRICES_REMEDY),
    Stop(
        "deleted-logs",
        _deleted_logs,
        "Restore the logs from a backup. Without them, only an adjustment bills that work, and "
        "`share_difference` would pass on its cost. `pisnap doctor` shows how to archive after "
        "every session.",
    ),
    Stop(
        "missing-archive",
        _missing_archive,
        "Connect its drive, make it writable, or fetch its files (`git lfs pull`, `git annex get`, "
        "or keep the folder downloaded). If it has moved, correct `archive` in pisnap.toml; if it "
        "is lost, `pisnap archive --archive DIR` starts it again.",
    ),
    Stop(
        "damaged-books",
        _damaged_books,
        "Restore the books from a backup. Where two copies were joined, void a reference that "
        "both gave out, and close its months again.",
    ),
    Stop(
        "over-budget",
        _over_budget,
        "Raise the budget in pisnap.toml, or put some of the work under `no_charge`.",
        is_forced=True,
    ),
    Stop(
        "large-difference",
        _large_difference,
        f"That is over {_LARGE_PERCENT}%, and `share_difference` would pass it on. "
        "`pisnap reconcile` shows the gaps; check `keys` and the prices, and for missing logs.",
    ),
)
_MOST_CAUSES_SHOWN = 10


class FoundStops(NamedTuple):
    refusals: list[str]  # the lines of the stops that stand in the way
    accepted: list[str]  # a remark for each cause that was accepted


def check_names(accept: Collection[str]) -> None:
    names = [stop.name for stop in STOPS]
    if unknown := sorted(set(accept).difference(names)):
        raise UsageError(
            f"there is no stop {unknown[0]!r} to accept; choose from {', '.join(names)}"
        )


def find_stops(review: Review, accept: Collection[str], *, force: bool) -> FoundStops:
    """Every stop that applies, so that one run shows all that there is to do."""
    stops = FoundStops([], [])
    for stop in STOPS:
        found = list(dict.fromkeys(stop.causes(review)))
        causes = [cause.partition("\n\n")[0] for cause in found]
        if (more := len(causes) - _MOST_CAUSES_SHOWN) > 0:
            causes[_MOST_CAUSES_SHOWN:] = [f"and {more:,} more"]
        if stop.name in accept:
            stops.accepted.extend(f"closed with --accept {stop.name}: {cause}" for cause in causes)
        elif force and stop.is_forced:
            stops.accepted.extend(
                f"closed with --force despite {stop.name}: {cause}" for cause in causes
            )
        elif causes:
            stops.refusals.extend(f"FAIL  {stop.name}: {cause}" for cause in causes)
            stops.refusals.append(f"      {stop.remedy}")
            to_paste = (part for cause in found for part in cause.split("\n\n")[1:])
            stops.refusals.extend(
                f"      {line}" for part in dict.fromkeys(to_paste) for line in part.split("\n")
            )
            stops.refusals.append(f"      To close all the same, add --accept {stop.name}")
    return stops
