"""The folders inside the cache folder."""

from pathlib import Path


def make_private_folder(folder: Path) -> None:
    """Make a folder directly inside the cache folder, which may not exist yet either."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
