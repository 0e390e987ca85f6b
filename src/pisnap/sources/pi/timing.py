"""When a message began and how long it took."""

from pisnap.sources.pi.entries import Prompt, Response

# Anything longer is a wrong clock or a wrong unit, not a request.
_LONGEST_MS = 24 * 3_600_000


def latency_of(message: Prompt | Response, written: int) -> int:
    """A response's recorded duration, else the time from message to entry; 0 if unknown."""
    if type(message) is Response and message.duration_ms is not None:
        return round(message.duration_ms)
    stamp = message.timestamp
    latency = written - stamp if type(stamp) is int else 0
    return latency if 0 <= latency < _LONGEST_MS else 0
