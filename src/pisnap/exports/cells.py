"""The days and amounts in an export's cells, as providers and spreadsheets write them.

A cell that can be read in two ways is read as the rest of its column is, or else refused.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import cache, lru_cache

from pisnap.formats import MONTHS

_YEARS = range(2000, 2200)
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_TIME = r"(?:,? \d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.](\d\d?)[-/.](\d\d?){_TIME}")
_AS_PROVIDERS_WRITE = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|\d\d){_TIME}")
_DAY_THEN_NAME = re.compile(
    rf"(?P<day>\d\d?)[- ](?P<month>[A-Za-z]+)[- ](?P<year>\d\d|\d{{4}}){_TIME}"
)
_NAME_THEN_DAY = re.compile(rf"(?P<month>[A-Za-z]+)\.? (?P<day>\d\d?),? (?P<year>\d{{4}}){_TIME}")

_DOLLARS = re.compile(r"US\$|USD|\$|[\s'’]", re.IGNORECASE)
# Most cells, of which an export may have a million.
_BELOW_A_DOLLAR = re.compile(r"0\.[0-9]{1,9}")
_WITH_POINT = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d*)?(?:[Ee][-+]?\d{1,4})?")
_WITH_COMMA = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?(?:[Ee][-+]?\d{1,4})?")
_MOST_DOLLARS = 10**9


class Days:
    """Reads one column's days. A time with an offset is turned into UTC."""

    def __init__(self, column: Iterable[str], stated: tuple[date, date] | None) -> None:
        """`stated` is the range in the file's name, which can tell the day from the month."""
        either = {text for text in column if _YEAR_LAST.fullmatch(text)}

        def fits(is_day_first: bool, first: date, last: date) -> bool:
            days = (_year_last(text, is_day_first) for text in either)
            return all(day and first <= day <= last for day in days)

        self._day_of = cache(self._parse)
        self._orders = [order for order in (True, False) if fits(order, date.min, date.max)]
        if stated:
            self._orders = [order for order in self._orders if fits(order, *stated)] or self._orders

    def read(self, text: str) -> date:
        # Where each request has a row, the times all differ, but their days do not.
        return self._day_of(text[:10] if _AS_PROVIDERS_WRITE.fullmatch(text) else text)

    def _parse(self, text: str) -> date:
        days = {_unambiguous(text)}
        if _YEAR_LAST.fullmatch(text):
            days = {_year_last(text, order) for order in self._orders or (True, False)} - {None}
        if len(days) > 1:
            raise ValueError("has its day and month in an unknown order; write it as YYYY-MM-DD")
        if not (days and (day := days.pop()) and day.year in _YEARS):
            raise ValueError("is not a date such as 2026-11-30")
        return day


def _unambiguous(text: str) -> date | None:
    with suppress(ValueError, OverflowError):
        if re.fullmatch(r"\d{5}([.,]\d+)?", text):
            return _SPREADSHEET_EPOCH + timedelta(days=int(text[:5]))
        if found := _YEAR_FIRST.fullmatch(text):
            return date(*map(int, found.groups()))
        if found := _DAY_THEN_NAME.fullmatch(text) or _NAME_THEN_DAY.fullmatch(text):
            month = [name[:3] for name in MONTHS].index(found["month"][:3].title()) + 1
            return date(_year(found["year"]), month, int(found["day"]))
        moment = datetime.fromisoformat(text.removesuffix(" UTC"))
        return (moment.astimezone(UTC) if moment.tzinfo else moment).date()
    return None


def _year_last(text: str, is_day_first: bool) -> date | None:
    found = _YEAR_LAST.fullmatch(text)
    if found and (is_day_first or found[2] != "."):  # nobody puts points after a leading month
        day, month = (found[1], found[3]) if is_day_first else (found[3], found[1])
        with suppress(ValueError):
            return date(_year(found[4]), int(month), int(day))
    return None


def _year(digits: str) -> int:
    return int(digits) + (2000 if len(digits) == 2 else 0)


class Amounts:
    """Reads a file's US dollars, as nano-dollars."""

    def __init__(self, cells: Iterable[str]) -> None:
        self._marks: set[str] = set()  # the decimal marks that some cell leaves no doubt of
        for text in set(cells):
            if _BELOW_A_DOLLAR.fullmatch(text):
                self._marks.add(".")
            elif len(readings := _readings(text)) == 1:
                self._marks.update(readings)

    def read(self, text: str) -> int:
        if _BELOW_A_DOLLAR.fullmatch(text):
            return int(text[2:].ljust(9, "0"))
        readings = _readings(text)
        if len(set(readings.values())) > 1:
            marks = self._marks or ({".", ","} if "," in text else {"."})
            if len(marks) > 1:
                raise ValueError("may have decimals or thousands; write it as 1234.50")
            readings = {mark: readings[mark] for mark in marks}
        dollars = next(iter(readings.values()), None)
        if dollars is None or abs(dollars) >= _MOST_DOLLARS:
            raise ValueError("is not an amount of US dollars such as 12.50")
        return int(dollars.scaleb(9).to_integral_value(ROUND_HALF_UP))


@lru_cache(maxsize=4096)
def _readings(text: str) -> dict[str, Decimal]:
    """What a cell says, by the decimal mark that it is taken to have."""
    text = _DOLLARS.sub("", text).replace("−", "-")
    signed = re.fullmatch(r"-(.*)|(.*)-|\((.*)\)", text)
    digits = signed[signed.lastindex or 0] if signed else text.removeprefix("+")
    if len(digits) > 80 or not re.match(r"[.,]?\d", digits):
        return {}
    return {
        mark: Decimal("-" * bool(signed) + digits.replace(grouping, "").replace(mark, "."))
        for mark, grouping, form in ((".", ",", _WITH_POINT), (",", ".", _WITH_COMMA))
        if form.fullmatch(digits)
    }
