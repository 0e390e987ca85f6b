"""The effective cost by kind of token, whether it was logged or estimated."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress

from pisnap.apportion import apportion
from pisnap.facts.tally import LOGGED_FIELDS, Tally, total
from pisnap.ledger.spend import Spend
from pisnap.prices.rates import Rate
from pisnap.report.basis import Basis
from pisnap.report.dto.spend import CostKind, KindPart, KindRow
from pisnap.report.figures import dollars

_TOKEN_KINDS: tuple[CostKind, ...] = ("input", "cache-read", "cache-write", "output")


def cost_by_kind(basis: Basis) -> tuple[KindRow, ...]:
    """The cost by kind of token. A request that cannot be split is `unitemised` or `unpriced`."""
    by_rate, logged = defaultdict[Rate, list[Tally]](list), defaultdict[str, list[Tally]](list)
    for spend in basis.selection.spend:
        if spend.rate:
            by_rate[spend.rate].append(spend.tally)
        else:
            for detail, tally in _by_detail(spend):
                logged[detail].append(tally)
    priced = {rate: total(tallies) for rate, tallies in by_rate.items()}
    itemised, estimated = total(logged["itemised"]), Counter[str]()
    for rate, tally in priced.items():
        estimated.update(_estimated_by_kind(rate, tally))

    split = total([itemised, *priced.values()])
    costs = (
        *(itemised.input_cost, itemised.cache_read_cost),
        *(itemised.cache_write_cost, itemised.output_cost),
    )
    parts = {
        "cache-write": _parts([("one-hour", split.cache_write_1h)]),
        "output": _parts([("reasoning", split.reasoning)]),
    }
    rows = [
        _row(kind, tokens, cost, estimated[kind], parts.get(kind, ()))
        for (kind, tokens), cost in zip(_tokens(split), costs, strict=True)
        if split.records
    ]
    if searches := sum(tally.searches for rate, tally in priced.items() if rate.search):
        rows.append(_row("searches", 0, 0, estimated["searches"], _parts([("calls", searches)])))
    for kind in ("unitemised", "unpriced"):
        if (whole := total(logged[kind])).tokens or whole.cost:
            rows.append(_row(kind, whole.tokens, whole.cost, 0, _parts(_tokens(whole))))
    return tuple(rows)


def _by_detail(spend: Spend) -> Iterator[tuple[str, Tally]]:
    """The sums of a spend's requests whose logs give a cost by kind, only a total, or no cost."""
    tally = spend.tally
    if tally.itemised == len(spend.rows):
        yield "itemised", tally
    elif tally.unpriced == len(spend.rows):
        yield "unpriced", tally
    else:
        details = [
            "itemised" if is_itemised else "unpriced" if is_unpriced else "unitemised"
            for is_itemised, is_unpriced in zip(*spend.fields("itemised", "unpriced"), strict=True)
        ]
        columns = spend.fields(*LOGGED_FIELDS)
        for detail in set(details):
            has_it = list(map(detail.__eq__, details))
            yield detail, Tally(*(sum(compress(column, has_it)) for column in columns))


def _estimated_by_kind(rate: Rate, tally: Tally) -> dict[str, int]:
    """A tally's estimate by kind, shared out and not priced again, as each request was rounded."""
    hour, fees = min(tally.cache_write_1h, tally.cache_write), tally.searches * rate.search
    exact = (
        tally.input * rate.input,
        tally.cache_read * (rate.cache_read or 0),
        (tally.cache_write - hour) * (rate.cache_write or 0) + hour * (rate.cache_write_1h or 0),
        tally.output * rate.output,
    )
    costs = apportion(tally.estimated - fees, exact)
    return dict(zip((*_TOKEN_KINDS, "searches"), (*costs, fees), strict=True))


def _tokens(tally: Tally) -> Iterator[tuple[CostKind, int]]:
    counts = tally.input, tally.cache_read, tally.cache_write, tally.output
    return zip(_TOKEN_KINDS, counts, strict=True)


def _parts(counts: Iterable[tuple[str, int]]) -> tuple[KindPart, ...]:
    return tuple(KindPart(kind=kind, count=count) for kind, count in counts if count)


def _row(
    kind: CostKind, tokens: int, logged: int, estimated: int, parts: tuple[KindPart, ...]
) -> KindRow:
    cost = None if kind == "unpriced" else dollars(logged + estimated)
    return KindRow(kind=kind, tokens=tokens, cost=cost, estimated=dollars(estimated), parts=parts)
