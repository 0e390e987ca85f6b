"""The entries that pisnap's own Pi extension writes: times, names and counts."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Raw

from pisnap.extensions.integrations import permission
from pisnap.facts.instants import DAY_MS, END_OF_TIME
from pisnap.facts.log import Command, Kind
from pisnap.facts.text import clean_name
from pisnap.sources.builder import LogBuilder
from pisnap.sources.lenient import BAD_JSON, Count, Shape, mended_json

ENTRY_TYPE = "pisnap"
_VERSION = 1

_Instant = Annotated[float, Meta(gt=0, lt=END_OF_TIME)]


class _Envelope(Shape):
    v: object = None
    kind: object = None


class _RecordedBranch(Shape):
    name: str | None


class _Span(Shape):
    start: _Instant
    end: _Instant


class _RecordedCommand(Shape):
    name: str
    source: Literal["extension", "prompt", "skill"]


class _RecordedCommands(Shape):
    commands: list[_RecordedCommand]


class _Decisions(Shape):
    allowed: Count = 0
    denied: Count = 0


class _Permissions(Shape):
    counts: _Decisions


def take_in(log: LogBuilder, data: Raw, at: int) -> Kind | None:
    """Add an entry's facts to the log and return its step's kind; None if it is malformed."""
    try:
        # A name may hold a lone surrogate, which Node writes and msgspec refuses.
        text = mended_json(bytes(data))
        envelope = msgspec.json.decode(text, type=_Envelope)
        return _take_in(log, envelope.kind, text, at) if envelope.v == _VERSION else Kind.SETTING
    except BAD_JSON:
        return None


def _take_in(log: LogBuilder, kind: object, text: bytes, at: int) -> Kind:
    step = len(log.steps)
    match kind:
        case "prompt":
            log.turns.measure(*_span(log, text, at))
        case "wait":
            log.turns.wait(*_span(log, text, at))
        case "permissions":
            counts = msgspec.json.decode(text, type=_Permissions).counts
            for name, count in permission.recorded(counts.allowed, counts.denied).items():
                log.add_mark(permission.INTEGRATION.key, name, count)
        case "branch":
            name = msgspec.json.decode(text, type=_RecordedBranch).name or ""
            log.checkouts[step] = clean_name(name)
        case "commands":
            listed = msgspec.json.decode(text, type=_RecordedCommands).commands
            named = sorted({(clean_name(command.name), command.source) for command in listed})
            log.commands[step] = [Command(name, source) for name, source in named if name]
    # Merely opening a session can write the other kinds, and that is no activity.
    return Kind.NOTE if kind in ("prompt", "wait", "permissions") else Kind.SETTING


def _span(log: LogBuilder, text: bytes, at: int) -> tuple[int, int]:
    """An entry's start and end. Raises ValueError for impossible ones, as in seconds."""
    span = msgspec.json.decode(text, type=_Span)
    start, end = round(span.start), min(round(span.end), at)
    first_at = log.steps[0][1] if log.steps else at
    if not first_at - DAY_MS <= start <= end:
        raise ValueError
    return start, end
