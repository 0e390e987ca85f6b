"""Months and days as people type them."""

from calendar import monthrange
from datetime import UTC, date, datetime, timedelta

from pisnap.errors import UsageError


def first_of_month(month: str | date) -> date:
    """The first day of a month that is written as YYYY-MM, or given by any of its days."""
    if isinstance(month, date):
        return date(month.year, month.month, 1)
    return _parse_day(month, "%Y-%m", "a month of the form YYYY-MM")


def last_of_month(day: date) -> date:
    return day.replace(day=monthrange(day.year, day.month)[1])


def month_of(day: date) -> str:
    """A day's month, as YYYY-MM."""
    return day.isoformat()[:7]


def days_of_month(day: date) -> list[date]:
    return [day.replace(day=number + 1) for number in range(last_of_month(day).day)]


def months_between(first: date, last: date) -> list[date]:
    """The first day of each month, from that of one day to that of another."""
    numbers = range(12 * first.year + first.month - 1, 12 * last.year + last.month)
    return [date(number // 12, number % 12 + 1, 1) for number in numbers]


def are_whole_months(first: date | None, last: date | None) -> bool:
    """Whether a range cuts no month. An open end cuts none."""
    return (not first or first.day == 1) and (not last or last == last_of_month(last))


def parse_range(
    month: str | None, first: str | None, last: str | None
) -> tuple[date | None, date | None]:
    """The first and the last day of a range as it was typed. Days beat a month."""
    if month and not (first or last):
        day = first_of_month(month)
        return day, last_of_month(day)
    start, end = (
        _parse_day(text, "%Y-%m-%d", "a day of the form YYYY-MM-DD") if text else None
        for text in (first, last)
    )
    return start, end


def as_dates(word: str | None, today: date) -> str | None:
    """The month or the day that a word such as `last` or `yesterday` stands for; else the word."""
    days = {"today": today, "yesterday": today - timedelta(days=1)}
    months = {"this": today, "last": today.replace(day=1) - timedelta(days=1)}
    known = {name: day.isoformat() for name, day in days.items()}
    known |= {name: month_of(day) for name, day in months.items()}
    return word and known.get(word.strip().lower(), word)


def _parse_day(text: str, form: str, wanted: str) -> date:
    try:
        return datetime.strptime(text.strip(), form).replace(tzinfo=UTC).date()
    except ValueError:
        raise UsageError(f"{text!r} is not {wanted}, or is not in the calendar") from None
