"""What a usage record amounts to."""

import re
from functools import lru_cache

from pisnap.facts.log import NO_MODEL
from pisnap.facts.tally import Tally, flat_tally
from pisnap.facts.text import clean_name
from pisnap.sources.codex.shapes import Usage

Counts = tuple[int, ...]

_OPENAI_MODEL = re.compile(r"gpt-\d|o\d|codex-")
_LOCAL_PROVIDER = re.compile(r"oss|ollama.*|lm-?studio|.*local.*", re.IGNORECASE)


@lru_cache(maxsize=256)
def model_name(provider: str, model: str, is_on_plan: bool) -> str:
    """A provider is a name in the user's settings, so OpenAI's models are known by their own."""
    if not model:
        return NO_MODEL
    if _OPENAI_MODEL.match(model) and not _LOCAL_PROVIDER.fullmatch(provider):
        provider = "openai-codex" if is_on_plan else "openai"  # as Pi calls the two
    return f"{clean_name(provider)}/{clean_name(model)}"


def counts_of(usage: Usage | None) -> Counts:
    if usage is None:
        return 0, 0, 0, 0, 0
    cached = usage.cached_input_tokens or 0, usage.cache_write_input_tokens or 0
    return usage.input_tokens, usage.output_tokens, *cached, usage.reasoning_output_tokens or 0


def tally_of(counts: Counts) -> Tally:
    prompt, output, read, write, reasoning = counts
    tally = flat_tally(max(prompt - read - write, 0), output, read, write, 0)
    tally.reasoning, tally.with_reasoning = reasoning, 1
    return tally


def skipped(before: Counts, total: Counts, last: Counts) -> Tally | None:
    """By how much a total rose beyond its last request, as when turns were removed."""
    gap = tuple(now - was - own for was, now, own in zip(before, total, last, strict=True))
    return tally_of(gap) if min(gap) >= 0 and gap[0] + gap[1] else None
