"""The saved output of `pi --mode json`: a session's header, and then events with no time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pisnap.facts.history import LogFile
from pisnap.facts.instants import END_OF_TIME, MINUTE_MS, Span, parse_instant, to_datetime
from pisnap.sources.lenient import Shape, decode_loosely
from pisnap.sources.pi.entries import Entry, PiUsage

_EVENT_PREFIXES = (
    "agent_",
    "turn_",
    "message_",
    "tool_execution_",
    "compaction_",
    "auto_",
    "queue_update",
    "entry_appended",
    "session_info_changed",
    "thinking_level_changed",
)
_COMPACTED = ("compaction_end", "auto_compaction_end")
# Other events repeat these, or hold nothing that a session file would.
_WANTED = ("session", "message_end", "entry_appended", *_COMPACTED)


class _CompactionResult(Shape):
    usage: PiUsage | None = None


def is_event(entry: Entry) -> bool:
    return entry.timestamp is None and entry.id is None and entry.type.startswith(_EVENT_PREFIXES)


def is_wanted(event: Entry) -> bool:
    return event.type in _WANTED or event.parent_id is not None


def entries_in(event: Entry, last_at: int) -> Iterator[Entry]:
    """The entry that a session file would have for an event, if any."""
    if event.type == "message_end":
        message = event.message
        at = parse_instant(message and message.timestamp)
        if at and message and message.role == "assistant":
            logged = message.duration if message.duration_ms is None else message.duration_ms
            at += 0 if logged is None or isinstance(logged, str) else round(logged)
        timestamp = to_datetime(at) if at and at < END_OF_TIME else None
        yield Entry("message", timestamp=timestamp, message=message)
    elif event.type in _COMPACTED:
        if result := decode_loosely(event.result, _CompactionResult):
            yield Entry("compaction", timestamp=to_datetime(last_at), usage=result.usage)
    elif event.type == "entry_appended":
        entry = decode_loosely(event.entry, Entry)
        if entry and entry.type in ("custom", "usage"):
            entry.id = None  # its parent has none here
            yield entry
    elif is_wanted(event):
        yield event


def mark_repeats(files: Sequence[LogFile]) -> None:
    """Mark the steps of streams for whose time there is a session file, which tells more."""
    streams = [file for file in files if file.log.relayed]
    wanted = {id for stream in streams for id in stream.log.relayed.values()}
    saved: defaultdict[str, list[Span]] = defaultdict(list)
    for file in files:
        if wanted and not file.log.relayed:
            for id, span in _saved_spans(file, wanted):
                saved[id].append(span)
    for stream in streams:
        log = stream.log
        at, duration_ms = log.steps.at, log.steps.duration_ms
        stream.repeated_steps = frozenset(
            step
            for first, stop in pairwise([*log.relayed, log.steps.rows])
            for start, end in saved[log.relayed[first]]
            for step in range(first, stop)
            if start <= at[step] and at[step] - duration_ms[step] <= end
        )


def _saved_spans(file: LogFile, wanted: set[str]) -> Iterator[tuple[str, Span]]:
    """The time that a log covers of its own session, and of the one that it was copied from."""
    header, times = file.header, file.log.steps.at
    if header.id in wanted and times:
        yield header.id, (header.born, max(times))
    origin = file.origin.id if file.origin else header.id
    if origin in wanted and (inherited := [at for at in times if at < header.born]):
        # A message is stamped a little before its entry.
        yield origin, (min(inherited) - MINUTE_MS, max(inherited))
