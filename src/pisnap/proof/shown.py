"""What a statement's page shows, sorted by whether it follows from the logs or from the terms."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from html import unescape

from pisnap.proof.page import Page
from pisnap.report.dto.report import Report

NONE = "none"
# The names of some terms.
SILENCE = "the longest silence that counts"
KIND_OF_TIME = "the kind of time"
WAIVED = "the work at no charge"

Figures = dict[str, str]  # each value by its name, both in words


@dataclass
class Shown:
    terms: Figures = field(default_factory=dict)
    adjustments: Figures = field(default_factory=dict)  # terms too, but an absent one has changed
    times: Figures = field(default_factory=dict)  # from the logs, given the longest silence
    usage: Figures = field(default_factory=dict)  # from the logs alone
    sessions: Figures = field(default_factory=dict)  # not on a page
    costs: Figures = field(default_factory=dict)  # by model, with any estimate and folded markup
    cost: Decimal = Decimal(0)  # their sum
    logged: list[str] = field(default_factory=list)  # the lines' part of it that is no estimate
    prices: Figures = field(default_factory=dict)  # from the terms, given the usage
    shares: Figures = field(default_factory=dict)  # from a subscription's fee and everyone's usage
    may_be_folded: bool = False


def shown_on(page: Page, report: Report | None = None) -> Shown:
    """The terms and figures on a statement's page, with those of its report if that is given."""
    reader = _Reader(page)
    reader.read_terms()
    reader.read_lines()
    reader.read_days()
    reader.read_models()
    shown = reader.shown
    if report and report.statement:
        shown.terms["the locale"] = report.statement.locale
        shown.sessions["the number of sessions"] = str(report.activity.sessions)
    if page.rows("days"):
        shown.terms["the locale's decimal mark"] = f'"{reader.point}"'
    # Folding a markup leaves no cost itemised by type of token.
    is_itemised = bool(report and report.totals.coverage.itemised)
    shown.may_be_folded = shown.terms.get("the markup", NONE) == NONE and not is_itemised
    return shown


class _Reader:
    """Reads the markup of today's design and of release 0.1's."""

    def __init__(self, page: Page) -> None:
        self.shown, self._page = Shown(), page
        # The page may be in another locale than today's. This figure always has four decimals.
        self.point = page.rows("days").get("Total", {}).get("Usage, USD", "")[-5:-4] or "."

    def read_terms(self) -> None:
        terms, find = self.shown.terms, self._page.find
        terms["the currency"] = find(r'(?:>Total, |id="currency">)([A-Z]{3})<') or NONE
        terms["the issuer"] = find(r'(?:>From</dt><dd|id="issuer")>(.*)</dd>') or NONE
        terms["the client"] = find(r'(?:>For</dt><dd|id="client")>(.*)</dd>') or NONE
        terms["the tax"] = NONE
        if rounding := find(r'(?:>Rounding</dt>\s*<dd>|id="rounding" data-key=")([^.,<"]*)'):
            terms["the rounding"] = f'"{rounding}"'
        if silence := find(r'(?:a silence counts for at most |id="silence" data-key=")([^.<"]*)'):
            terms[SILENCE] = silence
        if kind := find(r'id="time" data-key="([^"]*)'):
            terms[KIND_OF_TIME] = kind
        if itemised := find(r'id="items" data-key="([^"]*)'):
            terms["the itemisation"] = f"by {itemised}"
        terms["the language"] = find(r'<html lang="([^"]*)') or NONE
        notes = " ".join(map(unescape, re.findall('<p class="remark">([^<]*)', self._page.html)))
        terms["the wording of the notes"] = f'"{notes}"' if notes else NONE
        terms["the retainer"] = NONE

    def read_lines(self) -> None:
        terms, rates, waived = self.shown.terms, [], []
        for label, cells in self._page.rows("lines").items():
            rate, (kind, _, text) = self._number(cells.get("Rate")), label.partition(": ")
            if kind == "Adjustment":
                self.shown.adjustments[f'the adjustment "{text}"'] = self._size(cells)
            elif kind == "No charge":
                waived.append(f'"{text}"')
            elif label.endswith(" on the sum of the amounts above"):
                terms["the tax"] = f"{rate}% {label.rpartition(' on the sum')[0]}"
            elif label.startswith("Agent working time"):
                rates.append(rate)
            elif label.startswith("Markup"):
                terms["the markup"] = f"{rate}%"
            elif label.startswith("Model usage"):
                self._usage_line(label, rate, self._number(cells.get("Quantity")))
            elif label.startswith("Share of"):
                name = label.replace("Share of", "the share of a")
                self.shown.shares[name] = self._number(cells.get("Quantity"))
            elif label.startswith("Retainer"):
                hours = label.rpartition(", with ")[2]
                terms["the retainer"] = f"{self._number(cells.get('Amount'))} for {hours}"
        # Within a retainer's hours the rate is not shown, so its absence says nothing.
        if rates or terms["the retainer"] == NONE:
            terms["the hourly rate"] = " and ".join(dict.fromkeys(rates)) or NONE
        terms[WAIVED] = " and ".join(waived) or NONE

    def read_days(self) -> None:
        for day, row in self._page.rows("days").items():
            when = "in all" if day == "Total" else f"on {day}"
            self.shown.usage[f"the token count {when}"] = self._number(row.get("Tokens"))
            if "Worked" in row:
                self.shown.times[f"the time worked {when}"] = row["Worked"]

    def read_models(self) -> None:
        shown = self.shown
        for label, row in self._page.rows("models").items():
            model, is_on_plan, billing = label.partition(" subscription, ")
            plan = "subscription, not billed" if billing == "not billed" else "subscription, billed"
            shown.terms[f"the use of {model}"] = plan if is_on_plan else "metered"
            shown.usage[f"the token count of {model}"] = self._number(row.get("Tokens"))
            dollars = self._number(row.get("Usage, USD"))
            shown.costs[f"the cost of {model}"] = f"{dollars} USD"
            shown.cost += 0 if dollars == NONE else Decimal(dollars.replace(",", ""))

    def _usage_line(self, label: str, rate: str, dollars: str) -> None:
        shown, month = self.shown, label.partition(", ")[2]
        when = f" for {month}" if month else ""
        shown.terms["the markup"] = NONE  # it can be seen only beside usage, whose lines come first
        if (currency := shown.terms["the currency"]) != "USD":
            shown.terms[f"the exchange rate to {currency}{when}"] = rate
        if "estimated" in label:
            shown.prices[f"the estimate from [[prices]]{when}"] = f"{dollars} USD"
        else:
            shown.logged.append(dollars)

    def _size(self, cells: dict[str, str]) -> str:
        """An adjustment as it was agreed, which is not its amount if other terms set that."""
        if rate := cells.get("Rate", ""):
            text, unit = (cells.get("Quantity", ""), " h") if "/" in rate else (rate, "%")
        else:
            text, unit = cells.get("Amount", ""), ""
        sign = "-" if re.search("[−-]", text) else ""
        return f"{sign}{self._number(text)}{unit}"

    def _number(self, text: str | None) -> str:
        """A figure in one spelling, whatever the page's locale."""
        digits = re.search(r"[0-9](?:.{0,40}[0-9])?", text or "")
        if not digits:
            return NONE
        parts = digits[0].partition(self.point)
        whole, _, fraction = (re.sub("[^0-9]", "", part) for part in parts)
        return f"{Decimal(f'{whole}.{fraction}0').normalize():,f}"
