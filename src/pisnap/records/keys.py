"""Entry keys: unsigned 64-bit numbers, packed side by side."""

from array import array
from collections.abc import Iterable, Sequence

# Set in the key of an entry that shows tokens or cost. Those keys are too specific to meet by
# chance, so two files that share one share history.
PAID = 1


def pack_keys(keys: Iterable[int]) -> bytes:
    return array("Q", keys).tobytes()


def unpack_keys(packed: bytes) -> Sequence[int]:
    return memoryview(packed).cast("Q")
