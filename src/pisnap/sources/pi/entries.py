"""The fields of a session entry that pisnap reads. The decoder skips all others unseen."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Raw, field

from pisnap.sources.lenient import NOTHING, Count, Milliseconds, Shape

# A negative cost is a router's way of saying "unknown".
Dollars = Annotated[float, Meta(ge=-1e18, le=1e6)]
Stamp = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | float | str | None


class PiCost(Shape):
    input: Dollars = 0
    output: Dollars = 0
    cache_read: Dollars = 0
    cache_write: Dollars = 0
    total: Dollars | None = None
    total_from_provider: bool | None = None


class Orchestration(Shape):
    """oh-my-pi: tokens that a provider billed on top of the conversation's."""

    input: Count = 0
    output: Count = 0
    cache_read: Count = 0


class PiUsage(Shape):
    input: Count
    output: Count
    cache_read: Count
    cache_write: Count
    reasoning: Count | None = None
    cache_write1h: Count | None = field(default=None, name="cacheWrite1h")
    cost: PiCost | None = None
    reasoning_tokens: Count | None = None  # oh-my-pi's name for `reasoning`
    orchestration: Orchestration | None = None


class Block(Shape):
    type: str = ""
    id: str = ""
    name: str = ""
    text: Raw = NOTHING


class NestedCall(Shape):
    name: str = ""
    status: str = ""


class NestedCalls(Shape):
    calls: list[NestedCall] | None = None


class Named(Shape):
    name: str = ""


class Sections(Shape):
    skills: str | None = ""  # "" leaves the section as it was; None removes it


class Message(Shape):
    """The fields of all roles. Decoding is quickest in the order in which Pi writes them."""

    role: str = ""
    tool_call_id: str = ""
    tool_name: str = ""
    content: list[Block] | str | None = None
    details: dict[str, Raw] | list[Raw] | str | float | bool | None = None
    provider: str = ""
    model: str = ""
    usage: PiUsage | None = None
    stop_reason: str = ""
    is_error: bool = False
    timestamp: Stamp = None
    response_id: str | None = None
    response_model: str | None = None
    thinking_level: str | None = None
    duration_ms: Milliseconds | None = None
    duration: Milliseconds | str | None = None  # oh-my-pi's name for `durationMs`
    nested_calls: NestedCalls | None = None

    # system
    sections: Sections | None = None
    tools_added: list[Named] | None = None
    tools_removed: list[Named] | None = None


class Entry(Shape):
    type: Annotated[str, Meta(min_length=1)]
    id: str | None = None
    parent_id: str | None = None
    timestamp: Annotated[datetime, Meta(tz=True)] | None = None
    message: Message | None = None

    # usage, model_usage, compaction, branch_summary
    usage: PiUsage | None = None
    kind: str = ""
    provider: str = ""
    model: str = ""
    system_message: Message | None = None

    # thinking_level_change, session_info
    thinking_level: str | None = None
    name: str | None = None

    # custom, custom_message
    custom_type: str = ""
    data: Raw = NOTHING
    details: Raw = NOTHING

    # session
    version: int = 1
    cwd: str | None = None
    parent_session: str | None = None
    branched_from: str | None = None

    # Left raw, as other programs may put anything under these names.
    title: Raw = NOTHING  # oh-my-pi
    agent: Raw = NOTHING
    attribution: Raw = NOTHING
    rlm_depth: Raw = NOTHING  # Prime Agent
    target_id: Raw = NOTHING
    child_usage: Raw = NOTHING
    aggregate_usage: Raw = NOTHING
    result: Raw = NOTHING  # events
    entry: Raw = NOTHING


class AnyObject(Entry):
    """An entry that may lack its type: before the header, that marks a foreign file."""

    type: str = ""
