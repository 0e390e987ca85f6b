"""The fields of a line that pisnap reads. The decoder skips all others unseen."""

from typing import Annotated

from msgspec import Meta, Raw, Struct

from pisnap.sources.lenient import NOTHING, Count
from pisnap.sources.lines import Dated


class Usage(Struct, gc=False, frozen=True):
    """`input_tokens` includes both kinds of cached ones. `total_tokens` is not to be trusted."""

    input_tokens: Count
    output_tokens: Count
    cached_input_tokens: Count | None = None
    cache_write_input_tokens: Count | None = None
    reasoning_output_tokens: Count | None = None


class Info(Struct, gc=False):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class RateLimits(Struct, gc=False):
    plan_type: str | None = None


class Git(Struct, gc=False):
    branch: str | None = None


class HistoryBase(Struct, gc=False):
    thread_id: str = ""  # of a file, which after a revert is not its thread's
    end_ordinal_exclusive: Count = 0


class Settings(Struct, gc=False):
    service_tier: str | None = None
    model_provider_id: str | None = None


class Item(Struct, gc=False):
    type: str = ""
    id: str = ""
    status: str | None = None
    kind: str | None = None
    agent_thread_id: str | None = None


class Payload(Item):
    """The fields of all kinds of line."""

    # session_meta
    timestamp: str | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    source: Raw = NOTHING
    model_provider: str | None = None
    creator_account_id: Raw = NOTHING
    git: Git | None = None
    history_base: HistoryBase | None = None

    # turn_context, and the events of a turn
    turn_id: str | None = None
    cwd: str | None = None
    model: str | None = None
    effort: str | None = None
    duration_ms: Annotated[float, Meta(ge=0, le=1e12)] | None = None
    error: Raw = NOTHING
    thread_settings: Settings | None = None
    item: Item | None = None

    # token_usage_record, token_count, compacted
    thread_id: str | None = None
    response_id: str | None = None
    usage: Usage | None = None
    thread_token_usage: Usage | None = None
    info: Info | None = None
    rate_limits: RateLimits | None = None
    compaction_response_id: str | None = None

    # calls
    name: str | None = None
    call_id: str | None = None
    output: Raw = NOTHING


class Line(Dated):
    ordinal: Count | None = None
    payload: Payload | None = None

    # The first releases wrote a bare header and bare items.
    id: Raw = NOTHING
    content: Raw = NOTHING
