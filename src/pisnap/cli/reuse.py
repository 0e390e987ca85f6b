"""What is kept between runs so that output comes quickly: the last one, and compiled templates."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from xxhash import xxh3_128_digest

from pisnap.assets import asset_folder
from pisnap.store.cache import make_private_folder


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


def cache_templates(cache: Path | None) -> None:
    """Keep compiled templates in the cache, which saves more time than rendering takes."""
    from jinja2.bccache import Bucket, FileSystemBytecodeCache

    from pisnap.render.html import environment

    class OptionalCache(FileSystemBytecodeCache):
        """A run does without a cache that is torn, read-only or on a full disk."""

        def load_bytecode(self, bucket: Bucket) -> None:
            with suppress(Exception):
                super().load_bytecode(bucket)

        def dump_bytecode(self, bucket: Bucket) -> None:
            with suppress(OSError):
                make_private_folder(Path(self.directory))
                super().dump_bytecode(bucket)

    environment().bytecode_cache = OptionalCache(str(cache / "compiled")) if cache else None
