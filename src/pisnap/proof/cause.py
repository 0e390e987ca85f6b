"""Why a statement differs: because of the logs, or of the terms in pisnap.toml."""

import re
from functools import reduce

from pisnap.proof.page import Page
from pisnap.proof.shown import KIND_OF_TIME, NONE, SILENCE, WAIVED, Shown, shown_on

_OF_TIME = (SILENCE, KIND_OF_TIME, WAIVED)  # the terms that change the time that is shown


def cause(was: Shown, now: Shown) -> str | None:
    """What changed between two statements, in words, if their pages show it."""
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
        return [cells, page.rows("reconciliation"), shown_on(page).terms]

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
    values = ((name, was.get(name, NONE), now.get(name, NONE)) for name in names)
    return [f"{name} was {old} and is now {new}" for name, old, new in values if old != new]


def _first(changes: list[str]) -> str:
    """The changes of totals, or else the first two. The verdict's details list the rest."""
    return ", ".join([change for change in changes if " in all was " in change] or changes[:2])
