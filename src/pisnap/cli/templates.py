"""Compiled templates kept between runs, which saves more time than rendering takes."""

from contextlib import suppress
from pathlib import Path

from pisnap.store.folders import make_private_folder


def compile_templates(cache: Path | None, *, ahead: bool = False) -> None:
    """Compile templates through the cache: when needed or, with `ahead`, a report's right now."""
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

    jinja = environment()
    jinja.bytecode_cache = OptionalCache(str(cache / "compiled")) if cache else None
    for name in jinja.list_templates(["html"]) if ahead else ():
        if not name.startswith(("ui/", "statement")):
            jinja.get_template(name)
