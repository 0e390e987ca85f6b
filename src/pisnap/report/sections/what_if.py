"""The same tokens at another model's prices."""

from pisnap.errors import UsageError
from pisnap.ledger.filters import matches_model
from pisnap.query import split_what_if
from pisnap.report.basis import Basis
from pisnap.report.dto.spend import WhatIf
from pisnap.report.figures import dollars, total_spend


def what_if(basis: Basis) -> tuple[WhatIf, ...]:
    return tuple(_row(basis, *split_what_if(typed)) for typed in basis.query.what_if)


def _row(basis: Basis, source: str, target: str) -> WhatIf:
    spends = [one for one in basis.selection.spend if matches_model((source,), one.action.model)]
    if not spends:
        used = sorted({one.action.model for one in basis.selection.spend} - {""})
        raise UsageError(
            f"--what-if: no usage is of {source}; the models are {', '.join(used) or 'none'}"
        )
    cost_if = 0
    for spend in spends:
        if (cost := basis.ledger.pricing.cost_as(target, spend)) is None:
            raise UsageError(f"--what-if: {target} has no price; give it one under [[prices]]")
        cost_if += cost
    tally, shown = total_spend(spends), basis.names.model_filter
    return WhatIf(
        source=shown(source),
        target=shown(target),
        tokens=tally.tokens,
        unpriced_tokens=tally.tokens_without_cost,
        cost=dollars(tally.effective),
        cost_if=dollars(cost_if),
    )
