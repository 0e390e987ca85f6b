"""Compiled templates kept between runs, which saves more time than rendering takes."""

from pathlib import Path

import jinja2
from jinja2.bccache import Bucket, BytecodeCache

from pisnap.cli.kept_files import keep, recall
from pisnap.render import html


class TemplateCache(BytecodeCache):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Jinja checks the template's source. Its own version and our settings matter too.
        self._settings = jinja2.__version__.encode() + Path(html.__file__).read_bytes()

    def load_bytecode(self, bucket: Bucket) -> None:
        if code := recall(self._folder / bucket.key, self._settings):
            bucket.bytecode_from_string(code)

    def dump_bytecode(self, bucket: Bucket) -> None:
        keep(self._folder / bucket.key, self._settings, bucket.bytecode_to_string())
