"""Finding the files that ship with pisnap."""

from pathlib import Path

_PACKAGE = Path(__file__).parent


def asset_folder(name: str) -> Path:
    """A wheel holds `templates` and `themes` in the package; a checkout, at its top."""
    packaged = _PACKAGE / name
    return packaged if packaged.is_dir() else _PACKAGE.parent.parent / name
