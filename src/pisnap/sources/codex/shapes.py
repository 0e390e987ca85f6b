"""The fields of a line that pisnap reads, and what a usage record amounts to."""

import re
from functools import lru_cache
from typing import Annotated

from msgspec import Meta, Raw, Struct

from pisnap.facts.log import NO_MODEL, Payer
from pisnap.facts.tally import Tally, flat_tally
from pisnap.facts.text import clean_name
from pisnap.sources.lenient import NOTHING, Count, decode_loosely
from pisnap.sources.lines import DatedLine

CodexCounts = tuple[int, ...]  # the whole prompt, output, cache read, cache write and reasoning

_OPENAI_MODEL = re.compile(r"gpt-\d|o\d|codex-")
_LOCAL_PROVIDER = re.compile(r"oss|ollama.*|lm-?studio|.*local.*", re.IGNORECASE)
_CLOUD_PROVIDER = re.compile(r"azure|bedrock|vertex", re.IGNORECASE)
_SERVICES = {"priority": "priority", "fast": "priority", "flex": "flex", "ultrafast": "ultrafast"}
_NOT_OFFERED = {("priority", "gpt-5.4-mini")}


class CodexUsage(Struct, gc=False, frozen=True):
    """`input_tokens` includes both kinds of cached ones. `total_tokens` is not to be trusted."""

    input_tokens: Count
    output_tokens: Count
    cached_input_tokens: Count | None = None
    cache_write_input_tokens: Count | None = None
    reasoning_output_tokens: Count | None = None


class Info(Struct, gc=False):
    total_token_usage: CodexUsage | None = None
    last_token_usage: CodexUsage | None = None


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


class SearchAction(Struct, gc=False):
    type: str = "search"


class CodexItem(Struct, gc=False):
    duration: Raw = NOTHING
    type: str = ""
    id: str = ""
    status: str | None = None
    kind: str | None = None
    agent_thread_id: str | None = None


class Payload(CodexItem):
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
    approval_policy: Raw = NOTHING
    duration_ms: Annotated[float, Meta(ge=0, le=1e12)] | None = None
    error: Raw = NOTHING
    thread_settings: Settings | None = None
    item: CodexItem | None = None

    # token_usage_record, token_count, compacted
    thread_id: str | None = None
    response_id: str | None = None
    usage: CodexUsage | None = None
    thread_token_usage: CodexUsage | None = None
    info: Info | None = None
    rate_limits: RateLimits | None = None
    compaction_response_id: str | None = None

    # calls
    name: str | None = None
    call_id: str | None = None
    output: Raw = NOTHING
    arguments: Raw = NOTHING
    input: Raw = NOTHING
    started_at_ms: Raw = NOTHING
    action: Raw = NOTHING


class CodexLine(DatedLine):
    ordinal: Count | None = None
    payload: Payload | None = None

    # The first releases wrote a bare header and bare items.
    id: Raw = NOTHING
    content: Raw = NOTHING


@lru_cache(maxsize=256)
def model_name(provider: str, model: str, is_on_plan: bool) -> str:
    """`provider/model`. Users name providers freely, so an OpenAI model is told by its own name."""
    if not model:
        return NO_MODEL
    if _OPENAI_MODEL.match(model) and not _LOCAL_PROVIDER.fullmatch(provider):
        provider = "openai-codex" if is_on_plan else "openai"  # as Pi calls the two
    return f"{clean_name(provider)}/{clean_name(model)}"


def services_of(tier: str | None, model: str) -> tuple[str, ...]:
    """A request's tier. The log has the setting, which is sent only if the model offers it."""
    service = _SERVICES.get(tier or "")
    return (service,) if service and (service, model) not in _NOT_OFFERED else ()


def is_paid_search(call: Payload) -> bool:
    """Whether a `web_search_call` searched. Opening a page that was found is free."""
    return (decode_loosely(call.action, SearchAction) or SearchAction()).type == "search"


def payer_of(provider: str) -> Payer:
    """The payer if it is a cloud. A plan shows in the model's name, and a key not at all."""
    return "cloud" if _CLOUD_PROVIDER.search(provider) else ""


def counts_of(usage: CodexUsage | None) -> CodexCounts:
    if usage is None:
        return 0, 0, 0, 0, 0
    cached = usage.cached_input_tokens or 0, usage.cache_write_input_tokens or 0
    return usage.input_tokens, usage.output_tokens, *cached, usage.reasoning_output_tokens or 0


def tally_of(counts: CodexCounts) -> Tally:
    prompt, output, read, write, reasoning = counts
    tally = flat_tally(max(prompt - read - write, 0), output, read, write, 0)
    tally.reasoning, tally.with_reasoning = reasoning, 1
    return tally


def skipped(before: CodexCounts, total: CodexCounts, last: CodexCounts) -> Tally | None:
    """By how much a total rose beyond its last request, as when turns were removed."""
    gap = tuple(now - was - own for was, now, own in zip(before, total, last, strict=True))
    return tally_of(gap) if min(gap) >= 0 and gap[0] + gap[1] else None
