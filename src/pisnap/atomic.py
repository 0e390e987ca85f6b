"""Writing a file whole or not at all."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from pisnap.errors import FileError, reason
from pisnap.windows import may_be_held_open

DRAFTS = ".pisnap-*.tmp"  # which a kill may leave behind


def write_whole(path: Path, chunks: Iterable[bytes], *, is_private: bool = False) -> None:
    draft = path.with_name(DRAFTS.replace("*", os.urandom(8).hex()))
    try:
        with open(
            draft, "xb", opener=partial(os.open, mode=0o600 if is_private else 0o666)
        ) as file:
            _copy_permissions(path, draft)
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError as error:
        hint = "; close it, if another program has it open" if may_be_held_open(error) else ""
        raise FileError(f"cannot write {path}: {reason(error)}{hint}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _copy_permissions(old: Path, new: Path) -> None:
    with suppress(OSError):
        if stat.S_ISREG(mode := old.lstat().st_mode):
            new.chmod(stat.S_IMODE(mode))
