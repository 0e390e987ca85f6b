"""Monthly budgets, and where the last month of the range is heading."""

from dataclasses import replace

from pisnap.ledger.filters import Filter
from pisnap.ledger.periods import Period
from pisnap.ledger.selection import days_with_spend, select
from pisnap.query import last_of_month
from pisnap.report.basis import Basis
from pisnap.report.dto.spend import Budget
from pisnap.report.figures import dollars


def budgets(basis: Basis) -> tuple[Budget, ...]:
    """A budget is for the whole month's work, so no filter but the client's applies."""
    config, client = basis.config, basis.query.client
    limits = {None: config.monthly_budget} | {
        key: one.monthly_budget for key, one in config.clients.items()
    }
    limits = {key: one for key, one in limits.items() if one is not None and client in (None, key)}
    if not limits or basis.ledger.history.focus:
        return ()
    if not (last := basis.period.last or (basis.days_with_data() or (None, None))[1]):
        return ()
    month = Filter(Period(basis.period.zone, last.replace(day=1), last), client=client)
    spend, length = select(basis.ledger, month).spend, last_of_month(last).day
    # A range that ends within the month says how far that has come. Otherwise its spend must.
    days = last.day
    if not basis.period.last or days == length:
        days = max(days_with_spend(basis.ledger, month.period), default=last).day
    rows = []
    for key, limit in limits.items():
        keeps = replace(month, client=key).keeps
        spent = sum(one.tally.effective for one in spend if keeps(one.stretch.attribution.clients))
        rows.append(
            Budget(
                client=basis.names.optional("client", key),
                month=last.isoformat()[:7],
                limit=limit,
                spent=dollars(spent),
                days=days,
                days_in_month=length,
                projected=dollars(spent * length // days),
            )
        )
    return tuple(rows)
