"""Figures, dates and settings as people read them, whatever the machine's locale."""

import json
import re
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_UNDATED = "Undated"
_SCALES = ((10**12, "T"), (10**9, "B"), (10**6, "M"), (10**3, "K"))


def rounded(value: Decimal, places: int) -> Decimal:
    return value.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)


def money(value: Decimal, places: int = 2) -> str:
    """An amount too small for `places` gets two significant digits, so it never reads as zero."""
    if 0 < value < Decimal(1).scaleb(-places):
        return exact_money(rounded(value, 1 - value.adjusted()))
    return f"${rounded(value, places):,f}"


def places_for(total: Decimal) -> int:
    """The decimals for the parts of a total. Cents would hide most of one under a dollar."""
    return 4 if 0 < total < 1 else 2


def exact_money(value: Decimal) -> str:
    whole, _, fraction = f"{value:,f}".partition(".")
    return f"${whole}.{fraction.rstrip('0').ljust(2, '0')}"


def told_apart(value: Decimal, limit: Decimal) -> str:
    """An amount in cents, or exactly where cents would put it on the wrong side of a limit."""
    hides = (rounded(value, 2) > limit) != (value > limit)
    return exact_money(value) if hides else money(value)


def number(value: int | Decimal, places: int | None = None) -> str:
    return f"{Decimal(value) if places is None else rounded(Decimal(value), places):,f}"


def compact(value: int | Decimal) -> str:
    """Three significant digits: 950, 12.3K, 4.56M."""
    value = Decimal(value)
    if value >= 1000:
        value = rounded(value, 2 - value.adjusted())
    for scale, suffix in _SCALES:
        if value >= scale:
            return f"{(value / scale).normalize():f}{suffix}"
    return f"{value.normalize():f}"


def percent(value: Decimal | None) -> str:
    return "–" if value is None else f"{value:,f}%"


def change(value: Decimal) -> str:
    return "no change" if value == 0 else f"{'+' if value > 0 else '−'}{abs(value):,f}%"


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def duration(ms: int) -> str:
    if ms < 1000:
        return f"{ms} ms" if ms else "0 s"
    if ms < 59_950:
        return f"{rounded(Decimal(ms) / 1000, 1)} s"
    seconds = (ms + 500) // 1000
    if seconds < 3600:
        return f"{seconds // 60} min {seconds % 60:02d} s"
    minutes = (ms + 30_000) // 60_000
    return f"{minutes // 60:,} h {minutes % 60:02d} min"


def hours(ms: int) -> str:
    """Work time, to the minute unless it is less than one."""
    minutes = (ms + 30_000) // 60_000
    if ms < 59_500:
        return f"{(ms + 500) // 1000} s"
    return f"{minutes // 60:,} h {minutes % 60:02d} min" if minutes >= 60 else f"{minutes} min"


def long_duration(ms: int) -> str:
    days, rest = divmod((ms + 1_800_000) // 3_600_000, 24)
    return f"{days:,} d {rest} h" if days > 1 else hours(ms)


def stopwatch(ms: int) -> str:
    minutes, seconds = divmod((ms + 500) // 1000, 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}"


def is_dated(day: date) -> bool:
    """False for what has no time, which is filed at the start of 1970."""
    return day.year > 1970


def month(year_and_month: str) -> str:
    return f"{MONTHS[int(year_and_month[5:]) - 1]} {year_and_month[:4]}"


def short_day(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1][:3]}" if is_dated(day) else _UNDATED


def full_day(day: date) -> str:
    return f"{short_day(day)} {day.year}" if is_dated(day) else _UNDATED


def weekday(day: date) -> str:
    return WEEKDAYS[day.weekday()]


def clock(moment: datetime, seconds: bool = False) -> str:
    return moment.time().isoformat("seconds" if seconds else "minutes")


def moment(at: datetime) -> str:
    return f"{full_day(at)}, {clock(at)}" if is_dated(at) else _UNDATED


def time_span(first: datetime, last: datetime) -> str:
    if first.date() == last.date():
        return moment(first) if clock(first) == clock(last) else f"{moment(first)}–{clock(last)}"
    return period(first.date(), last.date(), short=True)


def period(first: date | None, last: date | None, *, short: bool = False) -> str:
    """The shortest plain name of a range: "November 2026", "3–9 November 2026"."""

    def name(day: date) -> str:
        return MONTHS[day.month - 1][: 3 if short else None]

    if first is None or last is None:
        day = first or last
        named = day and f"{'From' if first else 'Until'} {day.day} {name(day)} {day.year}"
        return named or "No activity"
    if not is_dated(last):
        return _UNDATED
    end = f"{last.day} {name(last)} {last.year}"
    if first == last:
        return end
    if first.year != last.year:
        return f"{first.day} {name(first)} {first.year} – {end}"
    if first.month != last.month:
        return f"{first.day} {name(first)} – {end}"
    if first.day == 1 and (last + timedelta(days=1)).day == 1:
        return f"{name(last)} {last.year}"
    return f"{first.day}–{end}"


def toml_key(key: str) -> str:
    """A key as pisnap.toml must spell it."""
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else toml_string(key)


def toml_string(text: str) -> str:
    """A text as a TOML string."""
    return json.dumps(text, ensure_ascii=False)
