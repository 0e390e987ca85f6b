"""Numbers in pisnap.toml that are valid, but as likely to mean something else.

Only a file that someone typed is doubted. The terms in a closed folder are what was billed.
"""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from pisnap.config.values import spelled

_IN_OWN_CURRENCY = {"fee", "rate", "person_rates", "amount"}
_IN_DOLLARS = {"budget", "monthly_budget"}
_PERCENTAGES = {"tax_percent", "markup_percent", "percent"}
_TERMS = {*_IN_OWN_CURRENCY, *_IN_DOLLARS, *_PERCENTAGES, "exchange"}


def doubts(typed: Mapping[str, Any]) -> Iterator[str]:
    """A message for each doubtful number in a file that is otherwise valid."""
    yield from _in_table({"monthly_budget": typed.get("monthly_budget", "")}, "", "USD")
    for kind in ("subscriptions", "clients"):
        for key, table in typed.get(kind, {}).items():
            yield from _in_table(table, f"{kind}.{key}.", "USD")
    for number, price in enumerate(typed.get("prices", ()), start=1):
        if choice := _thousands(spelled(price.get("above", ""))):
            yield f"prices.{number}.above: {choice}"


def _in_table(table: Any, place: str, currency: str, term: str = "") -> Iterator[str]:
    """The doubts in a table. It may spell out one `term`, as a rate by person or by date."""
    if isinstance(table, dict) and not term:
        currency = str(table.get("currency", currency)).strip().upper()
    for key, value in table.items() if isinstance(table, dict) else enumerate(table, start=1):
        own = term or (key if key in _TERMS else "")
        if isinstance(value, dict | list):
            yield from _in_table(value, f"{place}{key}.", currency, own)
        elif choice := _doubt(own, spelled(value), currency):
            yield f"{place}{key}: {choice}"


def _doubt(term: str, text: str, currency: str) -> str | None:
    if term in _PERCENTAGES:
        return _fraction(text)
    choice = _thousands(text) if term in _IN_DOLLARS | _IN_OWN_CURRENCY else None
    if choice and term in _IN_OWN_CURRENCY:
        from babel.numbers import get_currency_precision

        return None if get_currency_precision(currency) >= 3 else choice
    return choice


def _thousands(text: str) -> str | None:
    if not re.fullmatch(r"[-+−]?[1-9]\d{0,2}\.\d{3}", text):
        return None
    decimals = text[:-1] if text.endswith("0") else f"{text}0"
    return (
        f'"{text}" is doubtful; write "{text.replace(".", "")}" if the point separates thousands, '
        f'or "{decimals}" if it does not'
    )


def _fraction(text: str) -> str | None:
    if not re.fullmatch(r"[-+−]?0+\.\d*[1-9]\d*", text):
        return None
    whole = (Decimal(text.replace("−", "-")) * 100).normalize()
    return f'"{text}" is doubtful; write "{whole:f}%", or "{text}%" if it is less than 1 percent'
