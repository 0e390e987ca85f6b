"""The files of releases before 1.2. Later ones copy them into the database, and leave them there.

storage/session/PROJECT/SESSION.json
storage/message/SESSION/MESSAGE.json
storage/part/MESSAGE/PART.json
"""

import os
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from pisnap.facts.problems import Code, Located
from pisnap.sources.discovery import Discovery, Unit, list_folder
from pisnap.sources.opencode.shapes import MessagePart, SessionInfo, StoredSession
from pisnap.textfiles import read_small

_LARGEST_BYTES = 256 * 2**20
_MESSAGE_BYTES = 5000  # roughly, with its parts
_UNSETTLED_MESSAGES = 3


def is_session_name(name: str) -> bool:
    return name.startswith("ses_") and name.endswith(".json")


def storage_of(path: str) -> Path | None:
    """The store of a session's file or, where that is lost, of the folder of its messages."""
    file = Path(path)
    if file.parent.name == "message" and file.name.startswith("ses_"):
        return file.parent.parent
    is_session = is_session_name(file.name) and file.parent.parent.name == "session"
    return file.parents[2] if is_session else None


def add_sessions(search: Discovery, storage: Path) -> None:
    first = len(search.files)
    search.add_tree(storage / "session")
    known = {Path(file.path).stem for file in search.files[first:]}
    for folder in list_folder(storage / "message", search.problems):
        if folder.name not in known and storage_of(folder.path) and _records(folder.path, []):
            search.add_file(os.path.abspath(folder.path), f"/{folder.name}")


def whole_unit(file: Unit, storage: Path) -> Unit:
    """A session's unit, with a stamp for its other files too.

    Parts are too many to look at in every run, and only those of the last messages still change.
    """
    found = Discovery((), _is_record)
    found.add_tree(storage / "message" / Path(file.path).stem)
    for message in sorted(found.files)[-_UNSETTLED_MESSAGES:]:
        found.add_tree(storage / "part" / Path(message.path).stem)
    files = [file, *found.files]
    stamps = [each.stamp for each in files]
    stamp = xxh3_64_hexdigest("\n".join(stamps).encode()) if all(stamps) else ""
    size = len(files) * _MESSAGE_BYTES
    return file._replace(size=size, stamp="" if found.problems else stamp)


def read_session(path: str, storage: Path) -> StoredSession:
    session, unlisted = StoredSession(Path(path).stem), list[Located]()
    if os.path.isfile(path):
        session.info = session.decode(_read(path), SessionInfo, session.id) or session.info
        if session.problems:  # its messages are whole
            session.problems.clear()
            session.note(Code.INVALID_HEADER, session.id)
    for file in _records(storage / "message" / session.id, unlisted):
        session.add_old(_read(file), file.stem)
        if message := session.old.get(file.stem):
            for part in _records(storage / "part" / file.stem, unlisted):
                session.add_part(
                    message, session.decode(_read(part), MessagePart, part.stem, message.at)
                )
    session.problems += [found.problem for found in unlisted]
    return session


def _records(folder: str | Path, problems: list[Located]) -> list[Path]:
    return [Path(entry.path) for entry in list_folder(folder, problems) if _is_record(entry.name)]


def _is_record(name: str) -> bool:
    return name.endswith(".json") and not os.path.basename(name).startswith(".")


def _read(file: str | Path) -> bytes:
    return read_small(file, _LARGEST_BYTES)
