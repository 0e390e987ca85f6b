"""Counting each entry once: the oldest file that holds it owns it, and the rest hold copies."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from pisnap.records.digest import PAID, Digest, Header, Part
from pisnap.records.instants import END_OF_TIME
from pisnap.records.packed import pack, unpack


def seniority(header: Header, name: str, size: int) -> tuple[int, str, str, str, int]:
    """The order in which files claim entries. No part of it depends on where the logs lie."""
    return header.started or END_OF_TIME, name, header.id, header.cwd, size


def find_copies(digests: Sequence[Digest]) -> list[list[bytes]]:
    """For each part of each digest, the keys that an earlier digest holds too.

    A copy keeps its time, so only files with entries in the same slot need comparing.
    """
    sharing: defaultdict[int, list[tuple[list[bytes], bytes]]] = defaultdict(list)
    found: list[list[list[bytes]]] = [[[] for _ in digest.parts] for digest in digests]
    for digest, found_in_digest in zip(digests, found, strict=True):
        for part, found_in_part in zip(digest.parts, found_in_digest, strict=True):
            for slot in part.slots:
                sharing[slot.index].append((found_in_part, slot.keys))

    for holders in sharing.values():
        seen: set[int] = set()
        for (_, earlier), (found_in_part, packed) in pairwise(holders):
            seen.update(unpack(earlier))
            keys = unpack(packed)
            if shared := seen.intersection(keys):
                found_in_part.append(packed if len(shared) == len(keys) else pack(shared))
    return [_without_coincidences(*pair) for pair in zip(digests, found, strict=True)]


def is_mixed(part: Part, copied: bytes) -> bool:
    """Whether the part holds both copies and originals, and must be digested again, split."""
    return 0 < len(copied) < sum(len(slot.keys) for slot in part.slots)


def _without_coincidences(digest: Digest, found: list[list[bytes]]) -> list[bytes]:
    # Unrelated sessions can log the same trivial entry in the same millisecond.
    copied = [b"".join(pieces) for pieces in found]
    if any(key & PAID for packed in copied for key in unpack(packed)):
        return copied
    return [
        keys if part.inherited else b"" for part, keys in zip(digest.parts, copied, strict=True)
    ]
