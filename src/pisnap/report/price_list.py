"""The prices of the models in the logs, for the issuer: what they are, and which are in doubt."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from pisnap.billing.doubts import PRICES_REMEDY, price_entries
from pisnap.billing.payers import lacks_price
from pisnap.config import Config
from pisnap.facts.log import Kind
from pisnap.facts.tally import Tally
from pisnap.formats import money, plural
from pisnap.ledger.core import Ledger
from pisnap.ledger.selection import Excerpt, Selection, select
from pisnap.ledger.spend import Spend
from pisnap.prices.names import is_local, is_regional
from pisnap.prices.rates import BUCKETS
from pisnap.prices.table import PriceTable, shipped_table
from pisnap.query import Query
from pisnap.report.figures import dollars, grouped, prices_of, total_spend
from pisnap.report.resolve import filter_for

_HEADINGS = ("Model", "Tokens", "Input", "Output", "Read", "Write", "1h write", "From")
_NEWER_TABLE = "`pisnap prices --export prices.json` writes a table that may have them."
_KEEP_LOG = "Beside the output of `codex exec --json`, keep its log."
# An agent adds up in floating point, and a smaller difference is not worth a look.
_TOLERANCE = 0.01
_LEAST_DIFFERENCE_NANOS = 1_000_000


def price_list(ledger: Ledger, query: Query, today: date) -> Iterator[str]:
    """The lines of `pisnap prices`."""
    selection = select(ledger, filter_for(ledger, query))
    spends = [spend for spend in selection.spend if spend.action.model and spend.tally.tokens]
    yield f"Prices: {_about_table(ledger.config, today)}"
    unnamed = (spend for spend in selection.spend if not spend.action.model)
    if nameless := sum(spend.tally.tokens_without_cost for spend in unnamed):
        yield f"{plural(nameless, 'token')} name no model, so nothing can price them. {_KEEP_LOG}"
    if not spends:
        yield "The logs show no model's usage."
        return
    by_price = grouped(spends, lambda spend: _price_of(spend, ledger.config.table))
    rows = [
        (model, f"{total_spend(same).tokens:,}", *rest)
        for (model, *rest), same in sorted(by_price.items(), key=_in_order_of_use)
    ]
    yield from ("In US dollars per million tokens; Read and Write are of the cache.", "")
    yield from _aligned([_HEADINGS, *rows])
    if unpriced := list(filter(lacks_price, spends)):
        yield from ("", f"Some models have no price. {_NEWER_TABLE}", PRICES_REMEDY)
        for entry in price_entries(unpriced):
            yield from ("", *entry.split("\n"))


def price_check(ledger: Ledger, query: Query, today: date) -> Iterator[str]:
    """The lines on prices of `pisnap doctor`."""
    selection = select(ledger, filter_for(ledger, query))
    yield _about_table(ledger.config, today)
    named = (spend for spend in selection.spend if spend.action.model)
    unpriced = grouped(filter(lacks_price, named), lambda spend: spend.action.model)
    for model, spends in sorted(unpriced.items()):
        yield f"{model} has no price ({plural(total_spend(spends).tokens_without_cost, 'token')})"
    if unpriced:
        yield "`pisnap prices` prints the entries to add"
    yield from _disagreements(ledger, selection)


def _about_table(config: Config, today: date) -> str:
    table, own = config.table, shipped_table()
    age = plural(max((today - table.issued).days, 0), "day")
    place = f"in {config.price_table}" if config.price_table else "shipped with pisnap"
    older = f"; pisnap's own, of {own.issued}, is newer" if table.issued < own.issued else ""
    return f"the table of {table.name}, {place}, is {age} old{older}"


def _price_of(spend: Spend, table: PriceTable) -> tuple[str, ...]:
    """A spend's model, its five prices and where they come from."""
    model, rate = spend.action.model, spend.rate
    if rate is None:
        lack = "local, so free" if is_local(model) else "NO PRICE"
        return model, *("-" for _ in BUCKETS), lack if spend.tally.unpriced else "the logged cost"
    notes = ["[[prices]]" if rate.is_configured else "the table"]
    if not rate.is_configured:
        listed = table.listed_as(model) or model
        is_renamed = not model.lower().startswith(listed)
        notes += [f"as {listed}"] * is_renamed
        notes += ["regional"] * is_regional(model)
        notes += (name for name in spend.action.services if name != "claude-code")
    if rate.above:
        notes.append(f"above {rate.above:,} tokens")
    if rate.search and spend.tally.searches:
        notes.append(f"${dollars(rate.search).normalize():f} a search")
    prices = ("-" if price is None else f"{price:f}" for price in prices_of(rate).values())
    return model, *prices, ", ".join(notes)


def _in_order_of_use(row: tuple[tuple[str, ...], list[Spend]]) -> tuple[str, date, Sequence[str]]:
    cells, spends = row
    return cells[0], min(spend.day for spend in spends), cells


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for model, *numbers, source in rows:
        cells = map(str.rjust, numbers, widths[1:])
        yield "  ".join([model.ljust(widths[0]), *cells, source])


def _disagreements(ledger: Ledger, selection: Selection) -> Iterator[str]:
    found: defaultdict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    for excerpt in selection.excerpts:
        for model, theirs, ours in _compared(ledger, excerpt, selection):
            if abs(theirs - ours) > max(theirs * _TOLERANCE, _LEAST_DIFFERENCE_NANOS):
                found[model, excerpt.spend[0].stretch.source.title].append((theirs, ours))
    for (model, agent), costs in sorted(found.items()):
        stated, priced = (money(dollars(sum(column))) for column in zip(*costs, strict=True))
        yield (
            f"{model}: {agent}'s own running total disagrees in {plural(len(costs), 'session')}: "
            f"it says {stated} where these prices give {priced}"
        )


def _compared(
    ledger: Ledger, excerpt: Excerpt, selection: Selection
) -> Iterator[tuple[str, int, int]]:
    """Each model of a session's running total: its cost, and the nearest that our prices allow.

    A total does not say which of its tokens were at which rate, so any mix of those in use will do.
    """
    if not (excerpt.spend and (running := excerpt.session.running_total())):
        return
    at, totals = running
    spends = [spend for spend in excerpt.spend if spend.tally.tokens]
    # The total files a fallback under the model that was asked, at the other's price.
    if any(
        spend.action.kind is Kind.GENERATION
        and (spend.action.status == "failed" or spend.action.model not in totals)
        for spend in spends
    ):
        return
    by_model = grouped(spends, lambda spend: spend.action.model)
    for model, stated in totals.items():
        own = by_model.get(model, [])
        logged = total_spend(own) if own else Tally()
        rates = {spend.rate for spend in own}
        if logged.tokens != stated.tokens:  # the rest are side calls, or some came after it
            rates.add(ledger.pricing.standard_rate(model, selection.filter.period.day(at), at))
        counts = stated.input, stated.output, stated.cache_read, stated.cache_write
        costs = [
            rate.cost(*counts, hour) + stated.cost
            for rate in filter(None, rates)
            for hour in (stated.cache_write_1h, stated.cache_write_1h or logged.cache_write_1h)
        ]
        if costs and (theirs := stated.provider_list_cost):
            yield model, theirs, min(max(theirs, min(costs)), max(costs))
