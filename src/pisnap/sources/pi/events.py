"""Reading a session entry by entry, where a digest's sums are not enough."""

from collections.abc import Iterator
from contextlib import contextmanager

from pisnap.errors import FileError, reason
from pisnap.records.digest import NO_MODEL, Kind, Spend
from pisnap.records.ledger import Event, Tree
from pisnap.records.text import clean_name
from pisnap.sources.pi.entries import Entry, Message, Prompt, Response, ToolResult
from pisnap.sources.pi.reader import SessionReader
from pisnap.sources.pi.spend import SUMMARIES, entry_spend, model_name, tally_of
from pisnap.sources.pi.subagents import tool_spend
from pisnap.sources.pi.timing import latency_of
from pisnap.textfiles import open_regular

_STATUS_OF_STOP = {"error": "failed", "aborted": "aborted", "length": "cut-off"}


def read_events(path: str, size: int) -> Iterator[Event]:
    with _reading(path, size) as reader:
        for entry, at, key in reader.entries():
            event = Event(key, at, "", entry.timestamp is not None)
            _describe(event, entry)
            if event.kind:
                yield event


def read_tree(path: str, size: int, until: int) -> Tree:
    """Number the branches: the path to the last entry first, then the others, latest first.

    The last entry is the last before `until`, so later work leaves a closed period alone.
    """
    positions: dict[str | None, int] = {}
    nodes: list[tuple[int, int, bool, str | None]] = []  # key, time, has an id, parent
    with _reading(path, size) as reader:
        for entry, at, key in reader.entries():
            if entry.type in ("session", "title"):
                continue
            if entry.id is not None:
                positions[entry.id] = len(nodes)
            nodes.append((key, at, entry.id is not None, entry.parent_id))

    branches: dict[int, int] = {}
    count = 0
    for leaf in sorted(range(len(nodes)), key=lambda at: (nodes[at][1] >= until, -at)):
        position = leaf
        # An entry that has a branch ends the walk, which also ends any cycle.
        while position >= 0 and position not in branches:
            branches[position] = count
            _, _, has_id, parent = nodes[position]
            position = positions.get(parent, -1) if has_id else position - 1
        count += branches[leaf] == count
    return Tree(
        branch_of={key: branches[position] for position, (key, *_) in enumerate(nodes)},
        timeline=sorted((at, branches[position]) for position, (_, at, *_) in enumerate(nodes)),
    )


@contextmanager
def _reading(path: str, size: int) -> Iterator[SessionReader]:
    try:
        with open_regular(path) as file:
            yield SessionReader(file, size)
    except OSError as error:
        raise FileError(f"cannot read {path}: {reason(error)}") from error


def _describe(event: Event, entry: Entry) -> None:
    if entry.type == "message" and entry.message:
        _describe_message(event, entry.message)
    elif spend := entry_spend(entry):
        event.kind, event.model, event.spend = spend.kind, spend.model, spend
    elif entry.type in SUMMARIES:
        event.kind = SUMMARIES[entry.type]


def _describe_message(event: Event, message: Message) -> None:
    if isinstance(message, Prompt):
        event.kind = "prompt"
    elif isinstance(message, Response):
        event.kind = Kind.GENERATION
        event.model = model_name(message.provider, message.response_model or message.model)
        event.status = _STATUS_OF_STOP.get(message.stop_reason, "ok")
        event.duration_ms = latency_of(message, event.at) or None
        if message.usage:
            event.spend = Spend(Kind.GENERATION, event.model, tally_of(message.usage))
    elif isinstance(message, ToolResult):
        event.kind, event.tool = Kind.TOOL, clean_name(message.tool_name)
        event.status = "failed" if message.is_error else "ok"
        event.duration_ms = None if message.duration_ms is None else round(message.duration_ms)
        _, rollups, rest = tool_spend(message, event.tool, event.key)
        event.rollups = tuple(rollups)
        event.spend = Spend(Kind.TOOL, NO_MODEL, rest, tool=event.tool) if rest else None
