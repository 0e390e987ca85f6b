"""Where the estimated part of the cost comes from."""

from pisnap.prices.table import shipped_table
from pisnap.report.basis import Basis
from pisnap.report.dto.spend import PriceRow, Prices
from pisnap.report.figures import dollars, grouped, prices_of, total_spend


def prices(basis: Basis) -> Prices:
    whole = basis.selection.tally
    priced = (spend for spend in basis.selection.spend if spend.rate)
    by_rate = grouped(priced, lambda spend: (spend.action.model, spend.rate, spend.action.services))
    rows = [
        PriceRow(
            model=basis.names.model(model),
            source="configuration" if rate.is_configured else "table",
            service=None if rate.is_configured else ", ".join(services) or None,
            above=rate.above or None,
            **prices_of(rate),
            tokens=(tally := total_spend(spends)).tokens,
            cost=dollars(tally.estimated),
        )
        for (model, rate, services), spends in by_rate.items()
        if rate
    ]
    return Prices(
        table=shipped_table().name if any(row.source == "table" for row in rows) else None,
        from_table=dollars(whole.from_table),
        from_configuration=dollars(whole.estimated - whole.from_table),
        replaced=dollars(whole.replaced),
        used=tuple(sorted(rows, key=lambda row: (row.model, row.above or 0, -row.cost))),
    )
