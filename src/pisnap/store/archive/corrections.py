"""Changing what an archive holds, on purpose: forgetting a session, and renaming a person."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pisnap.errors import UsageError
from pisnap.sources.locations import Locations
from pisnap.store.archive import kinds
from pisnap.store.archive.files import ArchiveKey, State
from pisnap.store.archive.folder import ArchiveFolder
from pisnap.store.loading import load_session


def forget(folder: Path, session: str) -> str:
    """Remove a session and its subagents, by its id or the start of that, and return the id.

    A note stays behind, so that neither its log nor a copy of the archive brings it back.
    """
    if not session.strip():
        raise UsageError("name the session to forget by its id, or the start of that")
    history = load_session(Locations(archives=[folder]), session)
    chosen = history.focus.files if history.focus else []
    family = {(file.name, file.header.id) for file in history.files if file.root in chosen}
    archive, id = ArchiveFolder(folder, None, []), chosen[0].header.id
    gone = {
        key
        for key, (_, _, stored) in archive.of_kind(kinds.LOG)
        if stored.log.header and (stored.name, stored.log.header.id) in family
    }
    note = kinds.Forgotten(id, sorted(key.digest for key in gone))
    archive.add(ArchiveKey.of(kinds.FORGOTTEN.name, id), note, None)
    for key in gone:
        archive.remove(key)
    return id


def rename_person(folder: Path, old: str, new: str) -> None:
    """Give a new name to all the logs and work logs that are stored under an old one.

    Each gets a later state, so the old name does not come back with a copy of the archive.
    """
    archive = ArchiveFolder(folder, None, [])
    stored: list[tuple[ArchiveKey, State[Any]]] = [
        *archive.of_kind(kinds.LOG),
        *archive.of_kind(kinds.WORKLOG),
    ]
    people = {state.value.person for _, state in stored} - {""}
    if old not in people:
        names = ", ".join(sorted(people)) or "nobody"
        raise UsageError(f"{folder} holds nothing of {old!r}; it names {names}")
    for key, state in stored:
        if state.value.person == old != new:
            archive.add(key, replace(state.value, person=new), state)
