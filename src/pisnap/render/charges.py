"""A month's charges against its logs, as CSV and as a page, and the rows that all views share."""

import shlex
from collections.abc import Iterator
from decimal import Decimal
from types import SimpleNamespace
from typing import NamedTuple

from pisnap import formats
from pisnap.days import are_whole_months
from pisnap.render.csv import csv_lines, fields
from pisnap.render.html import sealed_page, stylesheet
from pisnap.render.json import fingerprint
from pisnap.report.dto.charges import Balance, Cause, ChargedAccount, Charges, Gap

_MOST_GAPS = 10


class Figures(NamedTuple):
    charged: str
    other_keys: str
    logged: str
    difference: str


class AccountView:
    """An account in words and rounded figures. Each row and the bridge add up as printed."""

    def __init__(self, account: ChargedAccount) -> None:
        self.account = account
        self._places = formats.places_for(max(account.charged, account.logged))
        self.days = sorted(account.days, key=lambda day: -abs(self._difference(day)))
        visible = [gap for gap in account.gaps if self._difference(gap) and not _is_rounding(gap)]
        self.gaps, self.more_gaps = visible[:_MOST_GAPS], visible[_MOST_GAPS:]

    def usd(self, amount: Decimal, plus: str = "") -> str:
        amount = self._rounded(amount)
        return f"{'−' if amount < 0 else plus if amount else ''}${abs(amount):,f}"

    def figures(self, row: Balance | Gap) -> Figures:
        other_keys = Decimal(0) if isinstance(row, Gap) else row.other_keys
        shown = map(self.usd, (row.charged, other_keys, row.logged))
        return Figures(next(shown), next(shown), next(shown), self.usd(self._difference(row), "+"))

    def headline(self) -> str:
        account, difference = self.account, self._difference(self.account)
        if len(account.uncovered) == 1 and not account.days and self._covers_nothing():
            return "No export covers this month."
        whose = " for the agents’ keys" if account.other_keys else ""
        charged = self._rounded(account.charged) - self._rounded(account.other_keys)
        than = f"{self.usd(abs(difference))} {'more' if difference > 0 else 'less'} than"
        compared = than if difference else "just what"
        return f"Charged {self.usd(charged)}{whose}, {compared} the logs show."

    def bridge(self) -> list[tuple[str, str]]:
        """The steps to what was charged. The last takes up the rounding of the others."""
        account = self.account
        steps = [
            ("Other keys", account.other_keys),
            ("Logged usage", account.logged),
            ("Charges that are not for tokens", account.not_tokens),
            ("Days and models with no logs", account.no_logs),
        ]
        rest = self._rounded(account.charged) - sum(self._rounded(amount) for _, amount in steps)
        steps.append(("The rest, on days and models with logs", rest))
        return [(label, self.usd(amount)) for label, amount in steps]

    def uncovered(self) -> str:
        account = self.account
        if not account.uncovered:
            return ""
        spans = ", ".join(
            formats.period(span.first, span.last, short=True) for span in account.uncovered
        )
        logged = formats.money(account.logged_uncovered)
        left_out = f" The {logged} logged then is left out." if account.logged_uncovered else ""
        return f"Not covered by the export: {spans}.{left_out}"

    def _covers_nothing(self) -> bool:
        span = self.account.uncovered[0]
        return are_whole_months(span.first, span.last)

    def _difference(self, row: Balance | Gap) -> Decimal:
        other_keys = 0 if isinstance(row, Gap) else self._rounded(row.other_keys)
        return self._rounded(row.charged) - other_keys - self._rounded(row.logged)

    def _rounded(self, amount: Decimal) -> Decimal:
        return formats.rounded(amount, self._places)


def _is_rounding(gap: Gap) -> bool:
    return any(cause.kind == "rounding" for cause in gap.causes)


def cause_in_words(cause: Cause) -> str:
    return f"Guess: {cause.text}" if cause.is_guess else cause.text


def render_charges_csv(charges: Charges) -> Iterator[bytes]:
    """Each account's days, and then its models. Either kind of row adds up to the account."""
    rows = (
        SimpleNamespace(**{"date": None} | dict(row), account=account.name, model=model)
        for account in charges.accounts
        for row, model in (
            *((day, None) for day in account.days),
            *((model, model.name) for model in account.models),
        )
    )
    return csv_lines(fields("account date model charged other_keys logged difference"), rows)


def charges_values(charges: Charges) -> dict[str, object]:
    """What the template needs, for a saved page or in the browser view."""
    return {
        "month": charges.month,
        "views": [AccountView(account) for account in charges.accounts],
        "command": shlex.join(["pisnap", "reconcile", *charges.files, "--month", charges.month]),
        "fingerprint": fingerprint(charges),
    }


def render_charges_html(charges: Charges, theme: str) -> bytes:
    return sealed_page("charges.html", charges_values(charges), stylesheet(theme, "charges"))
