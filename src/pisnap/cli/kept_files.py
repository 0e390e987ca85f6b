"""Files in the cache folder that hold one value each. A stale or torn one counts as absent."""

from contextlib import suppress
from pathlib import Path

from xxhash import xxh3_128_hexdigest


def recall(file: Path, key: bytes) -> bytes | None:
    with suppress(OSError):
        checksum, _, value = file.read_bytes().partition(b"\n")
        if checksum == _checksum(key, value):
            return value
    return None


def keep(file: Path, key: bytes, value: bytes) -> None:
    with suppress(OSError):
        make_private_folder(file.parent)
        file.touch(mode=0o600)
        file.write_bytes(_checksum(key, value) + b"\n" + value)


def make_private_folder(folder: Path) -> None:
    """One directly inside the cache folder, which may not exist yet either."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)


def _checksum(key: bytes, value: bytes) -> bytes:
    return xxh3_128_hexdigest(key + value).encode()
