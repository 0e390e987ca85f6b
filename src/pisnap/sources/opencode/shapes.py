"""The fields that are read of OpenCode's records, in the shapes of both its versions.

No title, prompt or tool output is among them.
"""

from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw
from msgspec import field as named

from pisnap.facts.instants import END_OF_TIME
from pisnap.facts.problems import Code, Problem
from pisnap.facts.text import clean_name
from pisnap.sources.lenient import BAD_JSON, S, Shape, mended_json, salvage

Instant = Annotated[int, Meta(ge=0, lt=END_OF_TIME)]
Dollars = Annotated[float, Meta(ge=0, le=1e6)]
# OpenCode subtracts one count from another, and some providers' figures then fall below zero.
_Count = Annotated[int, Meta(ge=-(10**12), le=10**12)]


class Instants(Shape):
    created: Instant | None = None
    streamed: Instant | None = None
    completed: Instant | None = None
    ran: Instant | None = None
    start: Instant | None = None
    end: Instant | None = None


class _Cache(Shape):
    read: _Count = 0
    write: _Count = 0


class TokenCounts(Shape):
    input: _Count
    output: _Count
    reasoning: _Count = 0
    cache: _Cache = named(default_factory=_Cache)
    total: _Count | None = None

    @property
    def counts(self) -> tuple[int, int, int, int, int]:
        return self.input, self.output, self.reasoning, self.cache.read, self.cache.write


class Failure(Shape):
    name: str = ""
    type: str = ""
    message: str = ""


class ToolFields(Shape):
    """Of a tool's input or metadata, in which each tool is free to put anything."""

    name: Any = None
    timeout: Any = None
    agent: Any = None
    subagent_type: Any = named(default=None, name="subagent_type")
    exit: Any = None
    session_id: Any = None
    session_id_v2: Any = named(default=None, name="sessionID")


class ToolState(Shape):
    status: str = ""
    input: ToolFields | str | list[Any] | None = None  # text while it streams
    metadata: ToolFields | None = None
    error: Failure | str | None = None
    time: Instants | None = None


class MessagePart(Shape):
    """A part of a message in version 1, or an item of its content in version 2."""

    type: str = ""
    id: str = ""
    message_id: str = named(default="", name="messageID")
    call_id: str = named(default="", name="callID")
    tool: str = ""
    name: str | None = None
    state: ToolState | None = None
    time: Instants | None = None
    synthetic: bool | None = None
    tokens: TokenCounts | None = None
    cost: Dollars | None = None


class ModelRef(Shape):
    provider_id: str = named(default="", name="providerID")
    id: str = ""
    variant: str | None = None


class Place(Shape):
    cwd: str = ""
    directory: str = ""


class _Previous(Shape):
    location: Place | None = None


class StoredMessage(Shape):
    """A message. The readers complete it, so that both versions' look alike."""

    id: str = ""
    role: str = ""  # in version 2, the row's type
    time: Instants = named(default_factory=Instants)
    provider_id: str = named(default="", name="providerID")
    model_id: str = named(default="", name="modelID")
    variant: str | None = None
    model: ModelRef | None = None
    agent: str | None = None
    mode: str | None = None  # what `agent` was called at first
    path: Place | None = None
    previous: _Previous | None = None
    summary: Raw = Raw()  # `true` for a compaction; otherwise it may hold whole files
    finish: str | None = None
    status: str | None = None
    error: Failure | None = None
    tokens: TokenCounts | None = None
    cost: Dollars | None = None
    content: list[MessagePart] = named(default_factory=list)

    @property
    def at(self) -> int:
        return self.time.created or 0


class SessionInfo(Shape):
    parent_id: str | None = named(default=None, name="parentID")
    directory: str = ""
    version: str = ""
    time: Instants = named(default_factory=Instants)


@dataclass
class StoredSession:
    """All that is read of one session, from whichever store."""

    id: str
    info: SessionInfo = field(default_factory=SessionInfo)
    old: dict[str, StoredMessage] = field(default_factory=dict)  # the messages of version 1, by id
    new: list[StoredMessage] = field(default_factory=list)  # those that only version 2 has
    forked_from: str | None = None
    total: MessagePart | None = None  # the running total of version 2
    imported_at: int = 0  # when version 2 took over the messages of version 1
    problems: list[Problem] = field(default_factory=list)
    size: int = 0

    def decode(self, data: bytes | None, shape: type[S], id: str, at: int = 0) -> S | None:
        """Whatever can be read of the record with this id. Damage is noted."""
        data, faults = data or b"", list[str]()
        self.size += len(data)
        try:
            return msgspec.json.decode(data, type=shape)
        except BAD_JSON:
            pass
        try:
            record = salvage(mended_json(data), shape, faults)
        except BAD_JSON:
            self.note(Code.UNREADABLE_LINE, id, at)
            return None
        if faults:
            is_usage = any(".tokens" in fault or ".cost" in fault for fault in faults)
            self.note(Code.INVALID_USAGE if is_usage else Code.INVALID_FIELD, id, at)
        return record

    def message(self, data: bytes | None, id: str, at: int) -> StoredMessage | None:
        """A message, dated by its row if it has no time of its own."""
        if message := self.decode(data, StoredMessage, id, at):
            message.id, message.time.created = id, message.at or at
            if message.summary == Raw(b"true"):
                message.role = "compaction"
            message.summary = Raw()  # or else it would keep the whole row in memory
        return message

    def add_old(self, data: bytes | None, id: str, at: int = 0) -> None:
        if message := self.message(data, id, at):
            self.old[id] = message
            if not message.role:
                self.note(Code.UNREADABLE_LINE, id, message.at)

    def add_part(self, message: StoredMessage, part: MessagePart | None) -> None:
        """Keep a part if it tells of a request, of a tool or of who wrote a prompt."""
        if part and (message.role == "user" or part.type in ("tool", "step-finish")):
            message.content.append(part)

    def note(self, code: Code, id: str, at: int = 0) -> None:
        self.problems.append(Problem(code, at=at or None, detail=clean_name(id)))
