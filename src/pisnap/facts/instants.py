"""Time is integer milliseconds since 1970."""

from datetime import UTC, datetime, timedelta

MINUTE_MS = 60_000
QUARTER_HOUR_MS = 15 * MINUTE_MS
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS

# The start of the year 9000: beyond any real log, and safe to convert to any zone.
END_OF_TIME = 221_845_392_000_000
# The time of saved output that shows none. Its file's time would change with each copy.
NO_TIME = 1

Span = tuple[int, int]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
# As seconds this is the year 5138; as milliseconds, 1973.
_SMALLEST_MILLISECONDS = 10**11


def to_datetime(at: int) -> datetime:
    return _EPOCH + at * _MILLISECOND


def to_instant(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def to_iso(at: int) -> str:
    return to_datetime(at).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_instant(value: object) -> int | None:
    """Read ISO text (UTC unless it says otherwise), or epoch seconds or milliseconds."""
    try:
        if isinstance(value, str) and not value.isdigit():
            moment = datetime.fromisoformat(value.strip())
            at = to_instant(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            number = float(value)
            at = round(number if number >= _SMALLEST_MILLISECONDS else number * 1000)
        else:
            return None
    except (ValueError, OverflowError):
        return None
    return at if 0 < at < END_OF_TIME else None


def elapsed_ms(start: int | None, end: int | None) -> int | None:
    """The time between two instants, if both are known."""
    return max(end - start, 0) if start and end else None
