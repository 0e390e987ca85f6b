"""The last page and the last JSON, kept so that asking again with nothing changed is quick."""

import pickle
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from xxhash import xxh3_128_digest

from pisnap.assets import asset_folder
from pisnap.cli.kept_files import keep, recall


def reuse_or_make(file: Path, inputs: object, make: Callable[[], bytes]) -> bytes:
    """`inputs` must hold all that `make` depends on, besides pisnap's own files."""
    sources = (
        *Path(__file__).parent.parent.rglob("*.py"),
        *asset_folder("templates").rglob("*.html"),
        *asset_folder("themes").glob("*.css"),
    )
    code = [path.read_bytes() for path in sorted(sources)]
    zone_rules = import_module("tzdata").IANA_VERSION
    key = xxh3_128_digest(pickle.dumps((inputs, code, zone_rules)))
    if (output := recall(file, key)) is None:
        keep(file, key, output := make())
    return output
