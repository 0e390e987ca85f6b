"""Recognising an entry in whichever file it was copied to.

Entry ids will not do: version 1 has none and migration invents them. Nor will a hash of the
line, as forks re-link parents and may strip thinking. What survives every kind of copy is the
time, the model, the provider's ids and the token counts. No private text goes into a key.

Archives store keys, so the fields of a key, and their order, must never change.
"""

import msgspec
from xxhash import xxh3_64_intdigest

from pisnap.facts.log import PAID
from pisnap.sources.pi.entries import Entry, Usage

_encoder = msgspec.msgpack.Encoder()
_UNPAID = 2**64 - 1 - PAID


def entry_keys(entries: list[Entry], times: list[int], with_counts: bool = True) -> list[int]:
    """A 64-bit key for each, with the PAID bit set if the entry shows tokens or cost.

    Token counts are left out for a program that changes them in its copies.
    """
    keys = []
    pack, packed = _encoder.encode_into, bytearray()
    fields: tuple[object, ...]  # each kind of entry has its own length
    for entry, at in zip(entries, times, strict=True):
        message = entry.message
        if message is None:
            usage = entry.usage
            fields = entry.type, at, entry.provider, entry.model, entry.custom_type
        else:
            usage = message.usage
            call = message.response_id or message.tool_call_id
            fields = at, message.role, message.timestamp, message.provider, message.model, call
        if usage is not None and (usage.output or _shows_anything(usage)):
            counted = fields, usage.input, usage.output, usage.cache_read, usage.cache_write
            pack(counted if with_counts else fields, packed)
            keys.append(xxh3_64_intdigest(packed) | PAID)
        else:
            pack(fields, packed)
            keys.append(xxh3_64_intdigest(packed) & _UNPAID)
    return keys


def repeat_key(key: int, repeat: int) -> int:
    """The key of an entry that looks like an earlier one in the same file."""
    return xxh3_64_intdigest(_encoder.encode((key, repeat))) & _UNPAID | key & PAID


def _shows_anything(usage: Usage) -> bool:
    counts = usage.input, usage.output, usage.cache_read, usage.cache_write
    return any(counts) or bool(usage.cost and usage.cost.total)
