"""Many unsigned 64-bit numbers in one bytes object, which loads far faster than a list."""

from array import array
from collections.abc import Iterable, Sequence

# Where both are 64 bits wide, CPython converts to an unsigned long faster.
_TYPE = "L" if array("L").itemsize == 8 else "Q"


def pack(numbers: Iterable[int]) -> bytes:
    return array(_TYPE, numbers).tobytes()


def unpack(packed: bytes) -> Sequence[int]:
    return memoryview(packed).cast("Q")
