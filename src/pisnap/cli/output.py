"""Writing a result: whole or not at all, and never over a log."""

import os
from collections.abc import Iterable
from pathlib import Path

from pisnap.atomic import write_whole
from pisnap.cli.console import emit
from pisnap.errors import FileError, UsageError
from pisnap.sources.locations import Locations

STDOUT = Path("-")


def check_output(path: Path | None, extension: str, *protected: Locations) -> None:
    """Refuse a destination before anything is read."""
    if path is None or path == STDOUT:
        return
    if path.suffix.lower() == ".jsonl":
        raise UsageError(f"refusing to write {path}: .jsonl files are logs; use {extension}")
    if path.suffix.lower() != extension:
        hint = (
            "; only a statement can be a PDF, so print the page from a browser"
            if path.suffix == ".pdf"
            else ""
        )
        raise UsageError(f"the output file must end in {extension}: {path}{hint}")
    check_outside_logs(path, *protected)
    if path.is_dir() and not path.is_symlink():
        raise UsageError(f"the output is a folder: {path}")
    if not path.parent.is_dir():
        raise FileError(f"cannot write {path}: no such folder: {path.parent}")


def check_outside_logs(path: Path, *protected: Locations) -> None:
    # The last component is not resolved: a link there is replaced, never followed.
    spellings = {Path(os.path.abspath(path)), Path(os.path.realpath(path.parent), path.name)}
    for source in (source for locations in protected for source in locations.inputs()):
        for root in (os.path.abspath(source), os.path.realpath(source)):
            if any(spelling.is_relative_to(root) for spelling in spellings):
                raise UsageError(
                    f"refusing to write {path}: pisnap reads {root}, and never writes there"
                )


def write_output(path: Path | None, chunks: Iterable[bytes]) -> None:
    if path is None or path == STDOUT:
        emit(chunks)
    else:
        write_whole(path, chunks)
