"""Many unsigned 64-bit numbers in one bytes object, which loads far faster than a list."""

from array import array
from collections.abc import Iterable, Sequence


def pack(numbers: Iterable[int]) -> bytes:
    return array("Q", numbers).tobytes()


def unpack(packed: bytes) -> Sequence[int]:
    return memoryview(packed).cast("Q")
