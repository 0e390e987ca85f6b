"""Why a day's charge for a model may differ from its logs. What no record shows is a guess."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from statistics import median

from pisnap import formats
from pisnap.billing.bridge import ALL_MODELS, CENT, Bridge, Cell
from pisnap.billing.payers import payment_of
from pisnap.exports.models import model_key
from pisnap.ledger.core import Ledger
from pisnap.ledger.periods import DAY
from pisnap.ledger.selection import Selection
from pisnap.report.dto.charges import Cause
from pisnap.report.figures import dollars, grouped

# A ratio is steady if this many days, and most of the model's, are this close to it.
_STEADY_DAYS, _STEADY_WITHIN = 3, Fraction(2, 100)
_TELLING_COST = 10 * CENT  # below it, rounding to cents moves a ratio too much


class Causes:
    def __init__(self, bridge: Bridge, ledger: Ledger, month: Selection) -> None:
        self._bridge, self._ledger = bridge, ledger
        self._by_day = grouped(bridge.cells, lambda cell: cell.day)
        self._by_item = grouped(bridge.cells, lambda cell: cell.item)
        self._others = grouped(bridge.other_charges, lambda charge: charge.day)
        self._on_plans = grouped(bridge.on_plans, lambda spend: spend.day)
        self._keys = {charge.keys[:1] for cell in bridge.cells for charge in cell.charges}
        # Only the running totals of sessions that this bill is for.
        logs = {spend.stretch.log_id for cell in bridge.cells for spend, _ in cell.costs}
        stretches = [stretch for stretch in month.stretches if stretch.log_id in logs]
        self._unlogged: Counter[tuple[object, str]] = Counter()
        for model, at, tally in month.unlogged(stretches):
            day = month.filter.period.day(at)
            cost = ledger.pricing.estimate(model, day, at, tally) or 0
            self._unlogged.update({(day, model_key(model)): cost, (day, ALL_MODELS): cost})

    def of(self, cell: Cell) -> tuple[Cause, ...]:
        if not cell.is_tokens:
            return (_fact("not-tokens", "This is not a charge for tokens."),)
        if self._is_rounding(cell, cell.difference):
            return (_guess("rounding", "The export rounds each row to cents."),)
        facts = list(self._shown(cell))
        causes = [cause for cause, _ in facts]
        left = cell.difference - sum(amount for _, amount in facts)
        if abs(left) * 20 > abs(cell.difference) and not self._is_rounding(cell, left):
            causes += self._either_way(cell)
            causes += self._charged_more(cell) if left > 0 else self._charged_less(cell)
            if not any(cause.is_guess for cause in causes):
                causes.append(_usual(cell, left))
        return tuple(causes)

    def _is_rounding(self, cell: Cell, amount: int) -> bool:
        is_in_cents = self._bridge.bill.export.provider in ("anthropic", "")
        is_in_cents &= not any(charge.amount % CENT for charge in cell.charges)
        rows = len(cell.charges) if cell.costs else 0
        return is_in_cents and 2 * abs(amount) <= CENT * rows

    def _shown(self, cell: Cell) -> Iterator[tuple[Cause, int]]:
        """What the logs or the export state, with how much of the difference each explains."""
        unpriced = sum(spend.tally.tokens_without_cost for spend, _ in cell.costs)
        if unpriced and cell.difference > 0:
            text = f"{unpriced:,} logged tokens have no price in the table or in [[prices]]."
            yield _fact("unpriced", text), cell.difference
        if cost := self._unlogged[cell.day, cell.item]:
            text = f"The agent’s running totals show about {_usd(cost)} of calls that no log has."
            yield _fact("unlogged", text), cost
        if not cell.costs:
            return
        if discount := sum(charge.discount for charge in cell.charges):
            yield _fact("discount", f"The export shows a discount of {_usd(discount)}."), -discount
        if cost := sum(charge.paid_elsewhere for charge in cell.charges):
            text = f"{_usd(cost)} went through your own key, and is on that provider’s bill."
            yield _fact("own-key", text), -cost

    def _either_way(self, cell: Cell) -> Iterator[Cause]:
        if ratio := self._steady_ratio(cell):
            times = formats.rounded(Decimal(ratio.numerator) / ratio.denominator, 2)
            text = f"A wrong price: day after day, the charge is {times} times the logged cost."
            yield _guess("price", text)
        for other in self._by_item[cell.item]:
            is_offset = abs(other.difference + cell.difference) * 10 <= abs(cell.difference)
            if abs(other.day - cell.day) == DAY and is_offset:
                text = f"Work around midnight: {formats.short_day(other.day)} has the opposite gap."
                yield _guess("midnight", text)
        neighbours = self._by_day[cell.day]
        costs = (cost for other in neighbours for cost in other.costs)
        unnamed = sum(cost for spend, cost in costs if not spend.action.model)
        is_opposed = any(other.difference * cell.difference < 0 for other in neighbours)
        if is_opposed and 2 * unnamed >= abs(cell.difference):
            yield _guess("no-model", "Tools or summaries, whose model is not logged, used another.")
        for other in neighbours:
            for logged, charged in ((cell, other), (other, cell)):
                is_pair = logged.costs and not (logged.charges or charged.costs) and other.is_tokens
                if is_pair and logged.logged <= 2 * charged.charged <= 4 * logged.logged:
                    text = f"What is logged as {logged.item} may be charged as {charged.item}."
                    yield _guess("other-name", text)

    def _steady_ratio(self, cell: Cell) -> Fraction | None:
        ratios = {
            other: Fraction(other.charged, other.logged)
            for other in self._by_item[cell.item]
            if min(other.logged, other.charged) >= _TELLING_COST
        }
        if cell not in ratios:
            return None
        usual = median(ratios.values())
        near = [day for day, ratio in ratios.items() if abs(ratio / usual - 1) <= _STEADY_WITHIN]
        is_steady = len(near) >= _STEADY_DAYS and 2 * len(near) > len(ratios)
        return usual if is_steady and cell in near and abs(usual - 1) > _STEADY_WITHIN else None

    def _charged_more(self, cell: Cell) -> Iterator[Cause]:
        if any(
            spend.action.is_partial or spend.action.status == "aborted" for spend, _ in cell.costs
        ):
            yield _guess(
                "cut-short", "Some responses were cut short before their usage was logged."
            )
        for _, machine, day in sorted(self._ledger.inventory.sightings):
            if day <= cell.day.isoformat():
                text = f"The logs on {machine or 'an unnamed machine'} were last archived on {day}."
                yield _guess("not-archived", text)
        on_plans = self._on_plans.get(cell.day, ())
        if any(_is_of(cell, spend.action.model) for spend in on_plans):
            yield _guess("plan", "Usage that counts as a plan’s may have been paid by the token.")
        names = sorted({charge.keys[0] for charge in cell.charges if charge.keys})
        if names and len(self._keys) > 1 and not self._bridge.bill.account.keys:
            text = f"Another application may use the key {' or '.join(names[:3])}."
            yield _guess("other-application", text)

    def _charged_less(self, cell: Cell) -> Iterator[Cause]:
        last = self._bridge.last_charged
        if last and cell.day > last:
            text = f"The export is too old: its last charge is on {formats.short_day(last)}."
            yield _guess("early-download", text)
        if any(_is_of(cell, charge.item) for charge in self._others.get(cell.day, ())):
            yield _guess("keys", "Other keys were charged for it; one of them may be an agent’s.")
        config = self._ledger.config
        if any(payment_of(spend, config).way != "metered" for spend, _ in cell.costs):
            yield _guess("unknown-payer", "The logs do not show who paid, so a plan may have.")
        elif not cell.charges:
            yield _guess("other-account", "Another account or a gateway may have been charged.")


def _usual(cell: Cell, unexplained: int) -> Cause:
    if unexplained < 0:
        return _guess("too-high", "A lower price than the logs’, a credit, or another account.")
    if cell.costs:
        return _guess("usual", "Calls that agents do not log, such as titles, or lost logs.")
    return _guess("no-logs", "No log has it: another machine or application, or deleted logs.")


def _is_of(cell: Cell, model: str) -> bool:
    return cell.item in (ALL_MODELS, model_key(model))


def _fact(kind: str, text: str) -> Cause:
    return Cause(kind=kind, is_guess=False, text=text)


def _guess(kind: str, text: str) -> Cause:
    return Cause(kind=kind, is_guess=True, text=text)


def _usd(nanos: int) -> str:
    return formats.money(dollars(nanos))
