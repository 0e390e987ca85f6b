"""Taking a session out of an archive on purpose."""

from pathlib import Path

from pisnap.errors import UsageError
from pisnap.sources.locations import Locations
from pisnap.store.archive import subjects
from pisnap.store.archive.archive import Archive
from pisnap.store.archive.files import Subject
from pisnap.store.loading import load_session


def forget(folder: Path, session: str) -> str:
    """Remove a session and its subagents, by its id or the start of that, and return the id.

    A note stays behind, so that neither its log nor a copy of the archive brings it back.
    """
    if not session.strip():
        raise UsageError("name the session to forget by its id, or the start of that")
    history = load_session(Locations(archives=[folder]), session)
    chosen = history.focus.files if history.focus else []
    family = {
        (file.name, file.log.header.id)
        for file in history.files
        if file.root in chosen and file.log.header
    }
    archive, id = Archive(folder, None, []), chosen[0].header.id
    gone = [
        subject
        for subject, states in archive.of_kind(subjects.LOG)
        for _, _, kept in states
        if kept.log.header and (kept.name, kept.log.header.id) in family
    ]
    note = subjects.Forgotten(id, sorted({subject.key for subject in gone}))
    archive.add(Subject.of(subjects.FORGOTTEN.name, id), note, None)
    for subject in gone:
        archive.remove(subject)
    return id
