"""When a message began and how long it took."""

from pisnap.sources.pi.entries import Prompt, Response

# Anything longer is a wrong clock or a wrong unit, not a request.
_LONGEST_MS = 24 * 3_600_000


def started_at(message: Prompt | Response, written: int) -> int:
    """When a request was made or a prompt submitted; `written` if the message does not say."""
    stamp = message.timestamp
    return stamp if isinstance(stamp, int) and 0 <= written - stamp < _LONGEST_MS else written


def latency_of(response: Response, written: int) -> int:
    """The recorded duration of a response, else the time from request to entry; 0 if unknown."""
    if response.duration_ms is not None:
        return round(response.duration_ms)
    stamp = response.timestamp
    latency = written - stamp if type(stamp) is int else 0
    return latency if 0 <= latency < _LONGEST_MS else 0
