"""A statement's usage by model and by how it is billed, and the tokens behind its estimates."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pydantic.alias_generators import to_camel

from pisnap.billing.billable import BILLED, Treatment
from pisnap.billing.payers import payment_of
from pisnap.ledger.spend import Spend
from pisnap.prices.rates import CHARGED, Rate
from pisnap.report.basis import Basis
from pisnap.report.dto.statement import Estimate, EstimatePart, ModelUse
from pisnap.report.figures import dollars, grouped, prices_of


def usage_by_model(
    basis: Basis, treated: Mapping[Treatment, Sequence[Spend]]
) -> tuple[ModelUse, ...]:
    """A row for each model and way of billing, the dearest first."""
    tokens, costs = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for treatment, spends in treated.items():
        for spend in spends:
            model, tally = basis.names.model(spend.action.model), spend.tally
            is_shared = treatment == "subscription" and payment_of(spend, basis.config).has_fee
            row = model, "fee" if is_shared else treatment
            unpriced = tally.tokens_without_cost if treatment == "usage" else 0
            tokens[row] += tally.tokens - unpriced
            tokens[model, "unpriced"] += unpriced
            costs[row] += tally.effective if treatment in BILLED else 0
    return tuple(
        ModelUse(model=row[0], billing=row[1], tokens=tokens[row], cost=dollars(costs[row]))
        for row in sorted(tokens, key=lambda row: (-costs[row], row))
        if tokens[row] or costs[row]
    )


def estimates(basis: Basis, spends: Iterable[Spend]) -> tuple[Estimate, ...]:
    by_rate = grouped(spends, lambda spend: (spend.action.model, spend.rate, spend.action.services))
    rows = (
        Estimate(
            model=basis.names.model(model),
            service=None if rate.is_configured else ", ".join(services) or None,
            above=rate.above or None,
            parts=tuple(_parts(rate, own)),
        )
        for (model, rate, services), own in by_rate.items()
        if rate
    )
    return tuple(sorted(rows, key=lambda row: (row.model, row.above or 0, row.model_dump_json())))


def _parts(rate: Rate, spends: Iterable[Spend]) -> Iterator[EstimatePart]:
    counts = Counter[str]()
    for spend in spends:
        logged = dict(zip(CHARGED, spend.fields(*CHARGED), strict=True))
        for name, values in logged.items():
            counts[name] += sum(values)
        # One-hour writes are among the writes, and have a price of their own.
        for_an_hour = sum(map(min, logged["cache_write"], logged["cache_write_1h"]))
        counts["cache_write"] -= for_an_hour
        counts["cache_write_1h"] += for_an_hour - sum(logged["cache_write_1h"])
    prices = prices_of(rate) | {"searches": dollars(rate.search).normalize()}
    for name in filter(counts.__getitem__, CHARGED):
        kind = to_camel(name).replace("1H", "1h")
        yield EstimatePart(kind=kind, count=counts[name], price=prices[name] or 0)
