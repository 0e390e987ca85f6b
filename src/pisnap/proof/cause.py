"""Why a statement differs: because of the logs, or of the terms in pisnap.toml."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce
from html import unescape

from pisnap.proof.page import Page
from pisnap.report.dto.report import Report

_SILENCE = "the longest silence that counts"
_KIND, _WAIVED = "the kind of time", "the work at no charge"
_OF_TIME = (_SILENCE, _KIND, _WAIVED)  # the terms that change the time that is shown
_NONE = "none"


@dataclass
class Evidence:
    """What a statement shows, by what it depends on. Each entry is a name and its value."""

    terms: dict[str, str]
    adjustments: dict[str, str]  # terms too, but one that is absent has changed
    times: dict[str, str]  # from the logs, given the longest silence
    usage: dict[str, str]  # from the logs alone
    sessions: dict[str, str]  # not on a page
    costs: dict[str, str]  # of each model, with any estimate and folded markup
    cost: Decimal  # their sum
    logged: list[str]  # the part of it that is no estimate, as the lines show it
    prices: dict[str, str]  # from the terms, given the usage
    shares: dict[str, str]  # from a subscription's fee, and from everyone's usage
    may_be_folded: bool


def evidence(page: Page, report: Report | None = None) -> Evidence:
    """What a statement's page shows, and its report adds if that is at hand."""
    days, models = page.rows("days"), page.rows("models")
    # The page may be in another locale than today's. This figure always has four decimals.
    point = days.get("Total", {}).get("Usage, USD", "")[-5:-4] or "."

    def number(text: str | None) -> str:
        digits = re.search(r"[0-9](?:.{0,40}[0-9])?", text or "")
        if not digits:
            return _NONE
        whole, _, fraction = (re.sub("[^0-9]", "", part) for part in digits[0].partition(point))
        return f"{Decimal(f'{whole}.{fraction}0').normalize():,f}"

    def size(cells: dict[str, str]) -> str:
        """An adjustment as it was agreed, which is not its amount if other terms set that."""
        rate = cells.get("Rate", "")
        heading, unit = ("Quantity", " h") if "/" in rate else ("Rate", "%")
        text = cells.get(heading if rate else "Amount", "")
        return f"{'-' * bool(re.search('[−-]', text))}{number(text)}{unit * bool(rate)}"

    currency = page.find(r'(?:>Total, |id="currency">)([A-Z]{3})<') or _NONE
    terms = {
        "the currency": currency,
        "the issuer": page.find(r'(?:>From</dt><dd|id="issuer")>(.*)</dd>') or _NONE,
        "the client": page.find(r'(?:>For</dt><dd|id="client")>(.*)</dd>') or _NONE,
        "the tax": _NONE,
    }
    if rounding := page.find(r'(?:>Rounding</dt>\s*<dd>|id="rounding" data-key=")([^.,<"]*)'):
        terms["the rounding"] = f'"{rounding}"'
    if silence := page.find(r'(?:a silence counts for at most |id="silence" data-key=")([^.<"]*)'):
        terms[_SILENCE] = silence
    if kind := page.find(r'id="time" data-key="([^"]*)'):
        terms[_KIND] = kind
    if itemised := page.find(r'id="items" data-key="([^"]*)'):
        terms["the itemisation"] = f"by {itemised}"
    terms["the language"] = page.find(r'<html lang="([^"]*)') or _NONE
    notes = " ".join(map(unescape, re.findall('<p class="remark">([^<]*)', page.html)))
    terms["the wording of the notes"] = f'"{notes}"' if notes else _NONE
    terms["the retainer"] = _NONE
    prices, logged, rates = {}, [], []
    shares, adjustments, waived = {}, {}, []
    for label, cells in page.rows("lines").items():
        rate, month = number(cells.get("Rate")), label.partition(", ")[2]
        kind, _, text = label.partition(": ")
        if kind == "Adjustment":
            adjustments[f'the adjustment "{text}"'] = size(cells)
        elif kind == "No charge":
            waived.append(f'"{text}"')
        elif label.endswith(" on the sum of the amounts above"):
            terms["the tax"] = f"{rate}% {label.rpartition(' on the sum')[0]}"
        elif label.startswith("Agent working time"):
            rates.append(rate)
        elif label.startswith("Markup"):
            terms["the markup"] = f"{rate}%"
        elif label.startswith("Model usage"):
            terms["the markup"] = _NONE  # it can be seen only beside usage, whose lines come first
            if currency != "USD":
                terms[f"the exchange rate to {currency}{month and ' for '}{month}"] = rate
            if "estimated" in label:
                name = f"the estimate from [[prices]]{month and ' for '}{month}"
                prices[name] = f"{number(cells.get('Quantity'))} USD"
            else:
                logged.append(number(cells.get("Quantity")))
        elif label.startswith("Share of"):
            shares[label.replace("Share of", "the share of a")] = number(cells.get("Quantity"))
        elif label.startswith("Retainer"):
            hours = label.rpartition(", with ")[2]
            terms["the retainer"] = f"{number(cells.get('Amount'))} for {hours}"
    # Within a retainer's hours the rate is not shown, so its absence says nothing.
    if rates or terms["the retainer"] == _NONE:
        terms["the hourly rate"] = " and ".join(dict.fromkeys(rates)) or _NONE
    terms[_WAIVED] = " and ".join(waived) or _NONE

    usage = {f"the token count {_on(day)}": number(row.get("Tokens")) for day, row in days.items()}
    costs, cost = {}, Decimal(0)
    for label, row in models.items():
        model, is_subscription, billing = label.partition(" subscription, ")
        plan = "subscription, not billed" if billing == "not billed" else "subscription, billed"
        terms[f"the use of {model}"] = plan if is_subscription else "metered"
        usage[f"the token count of {model}"] = number(row.get("Tokens"))
        dollars = number(row.get("Usage, USD"))
        costs[f"the cost of {model}"] = f"{dollars} USD"
        cost += 0 if dollars == _NONE else Decimal(dollars.replace(",", ""))
    times = {
        f"the time worked {_on(day)}": row["Worked"] for day, row in days.items() if "Worked" in row
    }

    sessions = {}
    if report and report.statement:
        terms["the locale"] = report.statement.locale
        sessions["the number of sessions"] = str(report.activity.sessions)
    if days:
        terms["the locale's decimal mark"] = f'"{point}"'
    # Folding a markup leaves no cost itemised by type of token.
    is_plain = terms.get("the markup", _NONE) != _NONE or (
        report and report.totals.coverage.itemised
    )
    return Evidence(
        terms,
        adjustments,
        times,
        usage,
        sessions,
        costs,
        cost,
        logged,
        prices,
        shares,
        not is_plain,
    )


def cause(was: Evidence, now: Evidence) -> str | None:
    """What changed between two statements, in words, if the evidence shows it."""
    terms = _changes(was.terms, now.terms)
    terms += _changes(was.adjustments, now.adjustments, or_absent=True)
    is_time_comparable = not any(change.startswith(_OF_TIME) for change in terms)
    logs = _changes(was.times, now.times, or_absent=True) if is_time_comparable else []
    # A client that pays for usage alone is shown no time, and rounding moves the printed seconds.
    if not (was.times and now.times) or (terms and _within_seconds(was.times, now.times)):
        logs = []
    usage = _changes(was.usage, now.usage, or_absent=True)
    logs += usage + _changes(was.sessions, now.sessions)
    unclear = []
    if not usage:
        is_estimate_alone = was.logged == now.logged and was.prices != now.prices
        costs = [] if is_estimate_alone else _changes(was.costs, now.costs)
        # A markup only ever raises a cost, so a change of it shows in the dearer statement.
        if (was if was.cost > now.cost else now).may_be_folded:
            unclear = costs
        else:
            logs += costs
        if not costs:
            terms += _changes(was.prices, now.prices, or_absent=True)

    shares = [] if usage else _changes(was.shares, now.shares, or_absent=True)
    only = "" if logs or unclear or shares or not is_time_comparable else ", not the logs"
    clauses = [
        terms and f"the terms changed{only}: {', '.join(terms)}",
        logs and f"the logs changed, so the figures differ: {_first(logs)}",
        shares and f"a subscription's fee changed, or other work under it: {_first(shares)}",
        unclear
        and "the same tokens cost another amount, so either the terms changed (a folded markup) "
        f"or a logged cost did: {_first(unclear)}",
    ]
    return "; and ".join(clause for clause in clauses if isinstance(clause, str)) or None


def only_the_table(saved: Page, fresh: Page, table: str) -> str | None:
    """Say so if two pages have the same usage, time and rates, but different price tables."""

    def unaffected(page: Page) -> list[object]:
        names = ("days", "models", "projects", "lines")
        cells = [
            (name, label, heading, value)
            for name in names
            for label, row in sorted(page.rows(name).items())
            for heading, value in row.items()
            if heading in ("Tokens", "Worked", "Rate")
        ]
        return [cells, page.rows("reconciliation"), evidence(page).terms]

    if (was := saved.price_table()) in (None, table) or unaffected(saved) != unaffected(fresh):
        return None
    return f"only the price table changed, not the logs: it was {was}, and is now {table}"


def _within_seconds(was: dict[str, str], now: dict[str, str]) -> bool:
    def seconds(time: str) -> int:
        return reduce(lambda sum, part: sum * 60 + int(part), re.findall(r"\d{1,9}", time), 0)

    gaps = (abs(seconds(was.get(day, "")) - seconds(now.get(day, ""))) for day in was | now)
    return max(gaps) <= len(was)


def _changes(was: dict[str, str], now: dict[str, str], *, or_absent: bool = False) -> list[str]:
    names = [name for name in was | now if or_absent or (name in was and name in now)]
    values = ((name, was.get(name, _NONE), now.get(name, _NONE)) for name in names)
    return [f"{name} was {old} and is now {new}" for name, old, new in values if old != new]


def _first(changes: list[str]) -> str:
    """The changes of totals, or else the first two. The verdict's details list the rest."""
    return ", ".join([change for change in changes if " in all was " in change] or changes[:2])


def _on(day: str) -> str:
    return "in all" if day == "Total" else f"on {day}"
