"""Compiled page templates, kept between runs."""

from contextlib import suppress
from pathlib import Path

from pisnap.store.cache import make_private_folder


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
