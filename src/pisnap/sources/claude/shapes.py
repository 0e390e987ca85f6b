"""The fields of a line that pisnap reads. The decoder skips all others unseen."""

from typing import Annotated

from msgspec import Meta, Raw, Struct, field

from pisnap.sources.lenient import NOTHING, Count, Milliseconds, Shape
from pisnap.sources.lines import DatedLine

Searches = Annotated[int, Meta(ge=0, le=10**6)]


class CacheCreation(Struct, gc=False):
    ephemeral_1h_input_tokens: Count | None = None


class OutputDetails(Struct, gc=False):
    thinking_tokens: Count | None = None


class ServerToolUse(Struct, gc=False):
    web_search_requests: Searches | None = None


class ClaudeCounts(Struct, gc=False):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_creation: CacheCreation | None = None
    output_tokens_details: OutputDetails | None = None
    server_tool_use: ServerToolUse | None = None


class Iteration(ClaudeCounts):
    type: str = ""
    model: str | None = None


class ClaudeUsage(ClaudeCounts):
    speed: str | None = None
    inference_geo: str | None = None
    iterations: list[Iteration] | None = None


class ClaudeBlock(Struct, gc=False):
    type: str = ""
    id: str = ""
    name: str = ""
    text: Raw = NOTHING
    input: Raw = NOTHING
    tool_use_id: str = ""
    is_error: bool | None = None
    content: Raw = NOTHING


class ClaudeMessage(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: list[ClaudeBlock] | str | None = None
    stop_reason: str | None = None
    usage: ClaudeUsage | None = None


class SentTool(Shape):
    name: str = ""


class SentRequest(Struct, gc=False):
    model: str = ""
    tools: list[SentTool] | None = None
    betas: list[str] | None = None


class Came(Struct, gc=False):
    usage: ClaudeUsage | None = None


class EnvironmentSnapshot(Shape):
    working_directory: str = ""


class Attachment(Shape):
    type: str = ""
    source: Raw = NOTHING
    sent: SentRequest | None = None
    came: Came | None = None
    snapshot: EnvironmentSnapshot | None = None
    names: list[str] | None = None


class ModelUsage(Shape):
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    hour_tokens: Count = field(default=0, name="cacheCreationEphemeral1hInputTokens")
    web_search_requests: Searches = 0
    cost: Annotated[float, Meta(ge=0, le=1e6)] = field(default=0, name="costUSD")


class SearchResult(Shape):
    search_count: Searches = 0


class Fork(Shape):
    session_id: str = ""


class Permission(Shape):
    source: str = ""


class ClaudeLine(DatedLine, rename="camel"):
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str = ""
    output_session: Raw = field(default=NOTHING, name="session_id")  # as saved output spells it
    version: Raw = NOTHING
    cwd: str | None = None
    git_branch: str | None = None
    is_sidechain: bool | None = None
    agent_id: str | None = None
    forked_from: Fork | None = None
    message: ClaudeMessage | None = None
    duration_ms: Milliseconds | None = None

    # assistant
    request_id: str | None = None
    request_ref: str | None = None
    request_session_id: str | None = None
    cost: Annotated[float, Meta(ge=0, le=1e6)] | None = field(default=None, name="costUSD")
    effort: str | int | None = None
    is_api_error_message: bool | None = None
    attribution_skill: str | None = None
    attribution_agent: str | None = None

    # user
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    tool_use_result: Raw = NOTHING
    permission_decision: Permission | None = None
    permission_mode: str | None = None
    tool_denial_kind: str | None = None

    # system, attachment, api-request-shape, call-started
    subtype: str = ""
    content: Raw = NOTHING
    attachment: Attachment | None = None
    shape: SentRequest | None = None
    tool_use_id: str | None = None

    # progress
    data: Raw = NOTHING
    parent_call: str | None = field(default=None, name="parentToolUseID")

    # api-request, api-request-route
    id: str | None = None
    params: SentRequest | None = None
    credential: str | None = None

    # cost-state
    start_time: Annotated[int, Meta(ge=0, le=2**62)] = 0
    has_unknown_model_cost: bool | None = None
    model_usage: dict[str, ModelUsage] | None = None
