"""Writing a result: whole or not at all, and never over a log."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pisnap.cli.console import emit
from pisnap.errors import FileError, UsageError, reason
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
        return
    draft = path.with_name(f".pisnap-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            _copy_permissions(path, draft)
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError as error:
        raise FileError(f"cannot write {path}: {reason(error)}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _copy_permissions(old: Path, new: Path) -> None:
    with suppress(OSError):
        if stat.S_ISREG(mode := old.lstat().st_mode):
            new.chmod(stat.S_IMODE(mode))
