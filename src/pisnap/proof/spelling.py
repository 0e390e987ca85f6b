"""Whether a page is the expected one but for how its numbers are spelled."""

import re
from datetime import date
from decimal import Decimal
from html import unescape
from typing import NamedTuple

from pisnap.formats import rounded
from pisnap.proof.tolerances import MICRO_DOLLAR
from pisnap.render.localised import Localised
from pisnap.report.dto.statement import Statement

_DOLLARS = re.compile(r"\$([0-9]{1,3}(?:,[0-9]{3}){0,6}\.[0-9]{2,9})")
_SLOT = "\ud800"  # a lone surrogate, which no text of a report can hold
_SPACES = " \xa0\u2009\u202f"
_APOSTROPHES = "'’\u02bc"
_NUMBER = re.compile(r"([^0-9]*)([0-9](?:.*[0-9])?)([^0-9]*)")
# Where Babel's releases disagree on the roles of "." and ",". Anywhere else, a swap is an edit.
_UNSETTLED = {"ba", "en_ZA", "fr_RW", "gl", "ie", "nso", "rm", "scn", "st", "tn", "to", "tyv"}


def same_but_for_nanos(saved: str, expected: str) -> bool:
    """Whether two pages differ only in exact dollar figures, each by less than a micro-dollar."""

    def is_close(*texts: str) -> bool:
        was, now = (Decimal(text.replace(",", "")) for text in texts)
        return 0 < abs(was - now) < MICRO_DOLLAR

    old, new = _DOLLARS.split(saved), _DOLLARS.split(expected)
    amounts = zip(old[1::2], new[1::2], strict=True)
    return old[::2] == new[::2] and all(was == now or is_close(was, now) for was, now in amounts)


class _Number(NamedTuple):
    text: str  # as the installed Babel writes it
    value: Decimal
    other_units: set[str]


class NumberSlots(Localised):
    """Leaves a slot in a statement's page for each number, to check what a saved page has there."""

    def __init__(self, statement: Statement) -> None:
        super().__init__(statement)
        self._slots: list[_Number | str] = []  # a string is a date
        # "$" is no way to write US dollars where it stands for another currency.
        common = {self._numbers.get_currency_symbol(self._currency, one) for one in ("root", "en")}
        self._symbols = {self._currency} | common - set(self._locale.currency_symbols.values())

    def money(self, value: Decimal) -> str:
        return self._slot(_Number(super().money(value), value, self._symbols))

    def number(self, value: Decimal | int, places: int | None = None) -> str:
        shown = Decimal(value) if places is None else rounded(Decimal(value), places)
        return self._slot(_Number(super().number(shown), shown, set()))

    def percent(self, fraction: Decimal) -> str:
        return self._slot(_Number(super().percent(fraction), fraction * 100, set()))

    def day(self, day: date) -> str:
        return self._slot(super().day(day))

    def month(self, month: str) -> str:
        return self._slot(super().month(month))

    def fit(self, saved: str, slotted: str) -> bool:
        """Whether `saved` is the page `slotted`, with each slot's number in it."""
        first, *rest = slotted.split(_SLOT)
        if not saved.startswith(first):
            return False
        found, at = [], len(first)
        for index, following in zip(rest[::2], rest[1::2], strict=True):
            end = saved.find(following, at)
            if not at < end < at + 200:
                return False
            found.append((unescape(saved[at:end]), self._slots[int(index)]))
            at = end + len(following)
        # One convention must hold for the whole page, or "1,250" could be read either way.
        return at == len(saved) and any(
            all(_reads_as(text, number, *marks) for text, number in found)
            for marks in self._conventions()
        )

    def _slot(self, number: _Number | str) -> str:
        self._slots.append(number)
        return f"{_SLOT}{len(self._slots) - 1}{_SLOT}"

    def _conventions(self) -> list[tuple[str, str]]:
        """The decimal mark and grouping mark of the locale, in each release of Babel."""
        locale, numbers = self._locale, self._numbers
        if _UNSETTLED & {str(locale), locale.language}:
            return [(".", ","), (",", ".")]
        return [(numbers.get_decimal_symbol(locale), numbers.get_group_symbol(locale))]


def _reads_as(text: str, number: _Number | str, point: str, group: str) -> bool:
    """Whether `text` shows the number's very digits, with its sign and its unit."""
    if isinstance(number, str):
        return text.split() == number.split()  # releases of Babel use different spaces in dates
    saved, own = _NUMBER.fullmatch(text), _NUMBER.fullmatch(number.text)
    if not (saved and own):
        return text == number.text
    whole = str(int(abs(number.value)))
    fraction = re.sub("[^0-9]", "", own[2])[len(whole) :]
    mark = f"[{re.escape(group)}{_SPACES}{_APOSTROPHES}]"
    grouped = rf"[0-9]+|[0-9]{{1,3}}(?:{mark}[0-9]{{2,3}})*{mark}[0-9]{{3}}"
    digits = re.fullmatch(f"({grouped}){re.escape(point + fraction) if fraction else ''}", saved[2])
    if not digits or re.sub(mark, "", digits[1]) != whole:
        return False
    # Direction marks can reorder digits, so only a locale that uses them may move them.
    ignored = _SPACES + "".join(set(number.text) & set("\u200e\u200f\u061c"))
    (sign, unit), (own_sign, own_unit) = _affixes(saved, ignored), _affixes(own, ignored)
    return sign == own_sign and (unit == own_unit or unit in number.other_units)


def _affixes(number: re.Match[str], ignored: str) -> tuple[int, str]:
    """How many minus signs a number has, and its unit, on whichever side that stands."""
    sides = [re.sub(f"[{ignored}−-]", "", side) for side in (number[1], number[3])]
    return len(re.findall("[−-]", number[0])), " ".join(filter(None, sides))
