"""Recognising an entry in whichever file it was copied to.

Entry ids will not do: version 1 has none and migration invents them. Nor will a hash of the
line, as forks re-link parents and may strip thinking. What survives every kind of copy is the
time, the model, the provider's ids and the token counts.
"""

import msgspec
from xxhash import xxh3_64_intdigest

from pisnap.records.digest import PAID
from pisnap.sources.pi.entries import Entry, Prompt, Response, ToolResult, Usage

_pack = msgspec.msgpack.Encoder().encode
_UNPAID = 2**64 - 1 - PAID


def entry_keys(entries: list[Entry], times: list[int]) -> list[int]:
    """A 64-bit key for each, with the PAID bit set if the entry shows tokens or cost."""
    keys = []
    fields: tuple[object, ...]
    for entry, at in zip(entries, times, strict=True):
        message = entry.message
        usage = entry.usage if message is None else message.usage
        if type(message) is Response:
            fields = at, message.timestamp, message.provider, message.model, message.response_id
        elif type(message) is ToolResult:
            fields = at, message.timestamp, message.tool_call_id
        elif type(message) is Prompt:
            # Parallel sessions can be prompted in the same millisecond.
            content = message.content
            opening = content[0].text or None if content and isinstance(content, list) else content
            fields = entry.type, at, message.timestamp, opening
        elif message is None:
            fields = entry.type, at, entry.provider, entry.model, entry.custom_type
        else:
            fields = at, message.timestamp
        if usage is not None and (usage.output or _shows_anything(usage)):
            fields = fields, usage.input, usage.output, usage.cache_read, usage.cache_write
            keys.append(xxh3_64_intdigest(_pack(fields)) | PAID)
        else:
            keys.append(xxh3_64_intdigest(_pack(fields)) & _UNPAID)
    return keys


def repeat_key(key: int, repeat: int) -> int:
    """The key of an entry that looks like an earlier one in the same file."""
    return xxh3_64_intdigest(_pack((key, repeat))) & _UNPAID | key & PAID


def _shows_anything(usage: Usage) -> bool:
    counts = usage.input, usage.output, usage.cache_read, usage.cache_write
    return any(counts) or bool(usage.cost and usage.cost.total)
