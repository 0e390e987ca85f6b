"""The last page and the last JSON, kept so that asking again with nothing changed is quick."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from xxhash import xxh3_128_digest

from pisnap.assets import asset_folder
from pisnap.store.folders import make_private_folder


def reuse_or_make(file: Path, inputs: object, make: Callable[[], bytes]) -> bytes:
    """The output kept in `file`, unless it is stale or torn; otherwise a new one, kept there.

    `inputs` must hold all that `make` depends on, besides pisnap's own files.
    """
    sources = (
        *Path(__file__).parent.parent.rglob("*.py"),
        asset_folder("prices") / "table.json",
        *asset_folder("templates").rglob("*.html"),
        *asset_folder("themes").glob("*.css"),
    )
    code = [path.read_bytes() for path in sorted(sources)]
    key = xxh3_128_digest(pickle.dumps((inputs, code, import_module("tzdata").IANA_VERSION)))
    with suppress(OSError):
        kept = file.read_bytes()
        checksum, output = kept[: len(key)], kept[len(key) :]
        if checksum == xxh3_128_digest(key + output):
            return output
    output = make()
    with suppress(OSError):
        make_private_folder(file.parent)
        file.touch(mode=0o600)
        file.write_bytes(xxh3_128_digest(key + output) + output)
    return output
