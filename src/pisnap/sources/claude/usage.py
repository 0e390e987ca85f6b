"""What a usage record amounts to."""

from collections.abc import Iterator
from functools import lru_cache

from msgspec import Raw

from pisnap.facts.log import NO_MODEL, Action, Kind
from pisnap.facts.tally import Tally, flat_tally, to_nanos
from pisnap.facts.text import clean_name
from pisnap.sources.claude.shapes import (
    ClaudeCounts,
    ClaudeLine,
    ClaudeUsage,
    ModelUsage,
    SearchResult,
)
from pisnap.sources.lenient import decode_loosely

# A stream opens with a small made-up output count, which some versions never replace.
_LARGEST_PLACEHOLDER = 32
# The price table has rows for the long prompts that Claude Code prices without a surcharge.
_LONG_PROMPT_TOKENS = 200_000
SEARCH_NANOS = 10_000_000


@lru_cache(maxsize=256)
def model_name(model: str) -> str:
    """`provider/model`. Logs name no provider; any model but Anthropic's is a gateway's."""
    name = clean_name(model.removesuffix("[1m]"))
    return f"{'anthropic' if name.startswith('claude') else 'gateway'}/{name}" if name else NO_MODEL


def tally_of(counts: ClaudeCounts, dollars: float | None = None) -> Tally:
    tally = flat_tally(
        counts.input_tokens or 0,
        counts.output_tokens or 0,
        counts.cache_read_input_tokens or 0,
        counts.cache_creation_input_tokens or 0,
        to_nanos(dollars) if dollars else 0,
    )
    written, details = counts.cache_creation, counts.output_tokens_details
    if written and written.ephemeral_1h_input_tokens is not None:
        tally.cache_write_1h = min(written.ephemeral_1h_input_tokens, tally.cache_write)
        tally.with_cache_write_1h = 1
    if details and details.thinking_tokens is not None:
        tally.reasoning, tally.with_reasoning = details.thinking_tokens, 1
    if counts.server_tool_use:
        tally.searches = counts.server_tool_use.web_search_requests or 0
    return tally


def services_of(usage: ClaudeUsage, tally: Tally) -> tuple[str, ...]:
    services = ["fast"] if usage.speed == "fast" else []
    if usage.inference_geo == "us":
        services.append("us")
    if tally.prompt_tokens > _LONG_PROMPT_TOKENS:
        services.append("claude-code")
    return tuple(services)


def is_placeholder(line: ClaudeLine, usage: ClaudeUsage, stop_reason: str | None) -> bool:
    """Whether the output count is the one with which the stream opened."""
    # Versions that write `requestRef` add `iterations` to the counts that end a stream.
    is_unfinished = stop_reason is None or bool(line.request_ref and usage.iterations is None)
    return is_unfinished and (usage.output_tokens or 0) <= _LARGEST_PLACEHOLDER


def further_requests(usage: ClaudeUsage, model: str) -> Iterator[tuple[Action, Tally]]:
    """An advisor's answers and declined attempts, which are not in a response's own counts."""
    iterations = usage.iterations or ()
    has_fallback = any(iteration.type == "fallback_message" for iteration in iterations)
    for iteration in iterations:
        is_declined = has_fallback and iteration.type == "message" and iteration.output_tokens
        if is_declined or iteration.type == "advisor_message":
            name = model_name(iteration.model) if iteration.model else model
            tally = tally_of(iteration)
            kind, status = (Kind.GENERATION, "failed") if is_declined else (Kind.TOOL, "")
            services = tuple(name for name in services_of(usage, tally) if name != "fast")
            yield Action(kind, name, status=status, services=services), tally


def unlogged_searches(result: Raw, model: str) -> dict[str, Tally] | None:
    """The searches of a `WebSearch` call. They are made in a request that is never logged."""
    found = decode_loosely(result, SearchResult)
    is_charged = found and found.search_count and "claude" in model
    return {model: Tally(searches=found.search_count)} if found and is_charged else None


def running_tally(usage: ModelUsage, *, is_guessed: bool = False) -> Tally:
    return Tally(
        input=usage.input_tokens,
        output=usage.output_tokens,
        cache_read=usage.cache_read_input_tokens,
        cache_write=usage.cache_creation_input_tokens,
        cache_write_1h=usage.hour_tokens,
        cost=usage.web_search_requests * SEARCH_NANOS,
        provider_list_cost=0 if is_guessed else to_nanos(usage.cost),
    )
