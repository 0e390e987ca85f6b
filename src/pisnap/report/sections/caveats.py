"""What comes with any total: the prices behind its estimate, and the damage in its logs."""

from collections import Counter

from pisnap.facts.problems import EXPLANATIONS, Code
from pisnap.report.basis import Basis
from pisnap.report.dto.caveats import Diagnostic, PriceRow, Prices
from pisnap.report.figures import dollars, grouped, prices_of, total_spend


def prices(basis: Basis) -> Prices:
    """Where the estimated part of the cost comes from."""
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
            searches=tally.searches,
            search=dollars(rate.search).normalize() if tally.searches else None,
            cost=dollars(tally.estimated),
        )
        for (model, rate, services), spends in by_rate.items()
        if rate
    ]
    return Prices(
        table=basis.config.table.name if any(row.source == "table" for row in rows) else None,
        from_table=dollars(whole.from_table),
        from_configuration=dollars(whole.estimated - whole.from_table),
        replaced=dollars(whole.replaced),
        used=tuple(sorted(rows, key=lambda row: (row.model, row.above or 0, -row.cost))),
    )


def diagnostics(basis: Basis) -> tuple[Diagnostic, ...]:
    counts: Counter[str] = Counter()
    for problem in basis.problems:
        counts[problem.code] += problem.count
    partial = (spend for spend in basis.selection.spend if spend.action.is_partial)
    counts[Code.PARTIAL_USAGE] += sum(len(spend.rows) for spend in partial)
    return tuple(
        Diagnostic(code=code.value, count=counts[code], message=message)
        for code, message in EXPLANATIONS.items()
        if counts[code]
    )
