"""The key of pseudonyms for a user who has configured none: made once, and kept private."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from pisnap.errors import FileError, UsageError, reason
from pisnap.textfiles import read_small
from pisnap.workspace.machine import data_folder

_FILE_NAME = "redact-key"


def existing_secret() -> str:
    """The user's secret, or "" if none was made yet."""
    file = data_folder() / _FILE_NAME
    try:
        secret = read_small(file).decode(errors="replace").strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise FileError(f"cannot read {file}: {reason(error)}") from None
    if not secret:
        raise FileError(f"{file} is empty; restore it, or delete it to get other pseudonyms")
    return secret


def own_secret() -> str:
    """The user's secret, which the first call makes."""
    fresh = secrets.token_hex(16)
    advice = f'Add this at the top of pisnap.toml, and keep it private:\nredact_key = "{fresh}"'
    if os.environ.get("CI"):
        raise UsageError(
            "--redact needs a `redact_key` where CI is set, as a secret made here would be lost "
            f"with the job. If others can read this output, choose another value. {advice}"
        )
    if not existing_secret():
        file = data_folder() / _FILE_NAME
        try:
            _create(file, fresh)
        except OSError as error:
            raise FileError(f"cannot write {file}: {reason(error)}. {advice}") from None
    return existing_secret()


def _create(file: Path, secret: str) -> None:
    """Write the secret unless there is one. A link never replaces a file, so racing runs agree."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=file.parent, prefix=".pisnap-") as draft:
        print(secret, file=draft, flush=True)
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, file)
