"""The result of reconciling a month: each account's bridge, by day and by model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from itertools import groupby

from pisnap import formats
from pisnap.billing.bridge import ALL_MODELS, Bridge, Cell, bridge, utc_month
from pisnap.billing.payers import payment_of
from pisnap.config import Config
from pisnap.days import month_of
from pisnap.errors import FileError, UsageError
from pisnap.exports import Charge, Export
from pisnap.exports.layouts import WHAT_TO_DOWNLOAD
from pisnap.exports.models import model_key
from pisnap.facts.history import History
from pisnap.formats import toml_key, toml_string
from pisnap.ledger.core import Ledger
from pisnap.ledger.selection import Selection, select
from pisnap.ledger.spend import Spend
from pisnap.query import Query
from pisnap.report.charges.bills import bills_for
from pisnap.report.charges.causes import Causes
from pisnap.report.dto.charges import (
    SCHEMA,
    ChargedAccount,
    ChargedDay,
    ChargedKey,
    ChargedModel,
    Charges,
    DayRange,
    Gap,
)
from pisnap.report.figures import dollars, grouped
from pisnap.report.resolve import open_ledger

_Item = tuple[bool, str]  # whether it is for tokens, and its key


def configured_exports(config: Config) -> list[Export]:
    patterns = [pattern for account in config.accounts.values() for pattern in account.charges]
    if not patterns:
        raise UsageError(f"no export is named, here or under [accounts]; {WHAT_TO_DOWNLOAD}")
    exports = [account.export for account in config.accounts.values()]
    if not any(export.file_names for export in exports):
        raise FileError(f"no export matches {' or '.join(patterns)}; {WHAT_TO_DOWNLOAD}")
    return exports


def latest_month(exports: list[Export]) -> date:
    charged = [charge.day for export in exports for charge in export.charges]
    if not (days := charged or [day for export in exports for day in export.days]):
        raise FileError("the export has no rows")
    return max(days).replace(day=1)


def reconcile(
    history: History, month: date, config: Config, exports: Sequence[Export] = ()
) -> Charges:
    """The month that begins on this day, by these exports or else by the configured accounts."""
    period = utc_month(month).period
    query = Query(target="global", first=period.first, last=period.last, timezone="UTC")
    ledger = open_ledger(history, query, config)
    selection = select(ledger, utc_month(month))
    bills = bills_for(exports, config, selection.spend)
    bridges = [bridge(bill, month, selection.spend, config) for bill in bills]
    if not any(own.days for own in bridges):
        covered = _ranges(sorted({day for bill in bills for day in bill.export.days}))
        spans = ", ".join(formats.period(span.first, span.last) for span in covered)
        raise UsageError(
            f"no export covers a day of {formats.month(month_of(month))}"
            + (f", only {spans}" if spans else "")
        )
    return Charges(
        schema_id=SCHEMA,
        month=month_of(month),
        files=tuple(sorted({name for export in exports for name in export.file_names})),
        accounts=tuple(charged_account(own, ledger, selection) for own in bridges),
    )


def charged_account(bridge: Bridge, ledger: Ledger, month: Selection) -> ChargedAccount:
    """A bridge as the result shows it. `month` is what `utc_month` selects."""
    bill, names, causes = bridge.bill, _names(bridge), Causes(bridge, ledger, month)
    cells_on = grouped(bridge.cells, lambda cell: cell.day)
    others_on = grouped(bridge.other_charges, lambda charge: charge.day)
    cells_of = grouped(bridge.cells, lambda cell: (cell.is_tokens, cell.item))
    others_of = grouped(bridge.other_charges, _item_of)
    models = (
        ChargedModel(
            name=name,
            is_tokens=item[0],
            **_compared(cells_of.get(item, ()), others_of.get(item, ())),
        )
        for item, name in names.items()
    )
    gaps = (
        Gap(
            date=cell.day,
            model=names[cell.is_tokens, cell.item],
            charged=dollars(cell.charged),
            logged=dollars(cell.logged),
            difference=dollars(cell.difference),
            causes=causes.of(cell),
        )
        for cell in bridge.cells
        if cell.difference
    )
    keys = _keys(bridge)
    return ChargedAccount(
        name=bill.name,
        providers=bill.whole_providers,
        files=bill.export.file_names,
        **_compared(bridge.cells, bridge.other_charges),
        not_tokens=dollars(bridge.not_tokens),
        no_logs=dollars(bridge.no_logs),
        rest=dollars(bridge.rest),
        uncovered=tuple(_ranges(bridge.uncovered_days)),
        logged_uncovered=_cost(bridge.uncovered),
        days=tuple(
            ChargedDay(date=day, **_compared(cells_on.get(day, ()), others_on.get(day, ())))
            for day in sorted({*cells_on, *others_on})
        ),
        models=tuple(sorted(models, key=lambda row: (-abs(row.difference), row.name))),
        gaps=tuple(sorted(gaps, key=lambda gap: -abs(gap.difference))),
        keys=keys,
        notes=tuple(_notes(bridge, keys, ledger.config, month.spend)),
    )


def _compared(cells: Sequence[Cell], others: Sequence[Charge]) -> dict[str, Decimal]:
    charged, logged = sum(cell.charged for cell in cells), sum(cell.logged for cell in cells)
    other_keys = sum(charge.amount for charge in others)
    return {
        "charged": dollars(charged + other_keys),
        "other_keys": dollars(other_keys),
        "logged": dollars(logged),
        "difference": dollars(charged - logged),
    }


def _item_of(charge: Charge) -> _Item:
    return charge.is_tokens, model_key(charge.item) if charge.is_tokens else charge.item


def _names(bridge: Bridge) -> dict[_Item, str]:
    """What to call each item: as the export does, or else as the logs do."""
    names: dict[_Item, str] = {}
    for cell in sorted(bridge.cells, key=lambda cell: not cell.charges):
        charged = [charge.item for charge in cell.charges]
        logged = [spend.action.model.partition("/")[2] for spend, _ in cell.costs]
        names.setdefault(
            (cell.is_tokens, cell.item), min(filter(None, charged or logged), default="")
        )
    for charge in sorted(bridge.other_charges):
        names.setdefault(_item_of(charge), charge.item)
    return {item: "(all models)" if item[1] == ALL_MODELS else name for item, name in names.items()}


def _keys(bridge: Bridge) -> tuple[ChargedKey, ...]:
    own = [charge for cell in bridge.cells for charge in cell.charges]
    sums: Counter[tuple[str, bool]] = Counter()
    for charges, is_agents in ((own, True), (bridge.other_charges, False)):
        for charge in charges:
            sums[charge.keys[0] if charge.keys else "", is_agents] += charge.amount
    return tuple(
        ChargedKey(name=name, is_agents=is_agents, charged=dollars(amount))
        for (name, is_agents), amount in sorted(sums.items(), key=lambda key: (-key[1], key[0]))
    )


def _notes(
    bridge: Bridge, keys: Sequence[ChargedKey], config: Config, month: Sequence[Spend]
) -> Iterator[str]:
    bill = bridge.bill
    named = [key.name for key in keys if key.name]
    if len(named) > 1 and not bill.account.keys:
        yield (
            "Every key counts as the agents’. If some are not, name those that are in pisnap.toml, "
            f"under [accounts.{toml_key(bill.name)}], as in keys = [{toml_string(named[0])}]."
        )
    if bill.account.keys and len(named) < len(keys):
        yield "Some charges name no key, so they count as the agents’."
    if keys and not any(key.is_agents for key in keys):
        yield "The account’s keys in pisnap.toml match no key, workspace or project in the export."
    if any(cell.item == ALL_MODELS and cell.charges for cell in bridge.cells):
        how = " Download it grouped by line item and project." * (bill.export.provider == "openai")
        yield f"The export names no model, so whole days are compared.{how}"
    costs = (cost for cell in bridge.cells for cost in cell.costs)
    if unknown := sum(cost for spend, cost in costs if payment_of(spend, config).way == "unknown"):
        yield (
            f"The logs do not show who paid for {formats.money(dollars(unknown))} of the logged "
            "usage. If a plan did, add it under [subscriptions] in pisnap.toml."
        )
    if on_plans := _cost(bridge.on_plans):
        yield f"Left out: {formats.money(on_plans)} of usage at list prices that a plan paid for."
    if not (bridge.logged or bridge.uncovered or bridge.on_plans):
        seen = sorted({spend.provider.lower() for spend in month if spend.tally.tokens} - {""})
        yield "The logs have no usage of this account in this month" + (
            f", only of {', '.join(seen)}. If it pays for one, list that in its providers."
            if seen
            else "."
        )


def _cost(spends: Iterable[Spend]) -> Decimal:
    return dollars(sum(spend.tally.effective for spend in spends))


def _ranges(days: Sequence[date]) -> Iterator[DayRange]:
    for _, run in groupby(enumerate(days), key=lambda pair: pair[1].toordinal() - pair[0]):
        consecutive = [day for _, day in run]
        yield DayRange(first=consecutive[0], last=consecutive[-1])
