"""Changing what an archive holds, on purpose: forgetting a session, and renaming a person."""

from collections.abc import Iterator, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pisnap.arguments import AnyPath, as_path
from pisnap.atomic import DRAFTS
from pisnap.errors import FileError, NoLogs, UsageError, reason
from pisnap.facts.history import History, LogFile
from pisnap.facts.paths import path_ending
from pisnap.facts.problems import Located
from pisnap.ledger.ownership import settle_ownership
from pisnap.sources.discovery import original_path
from pisnap.sources.locations import Locations
from pisnap.store import choose
from pisnap.store.archive import kinds
from pisnap.store.archive.files import ArchiveKey, State
from pisnap.store.archive.folder import ArchiveFolder, notes_in
from pisnap.store.archive.forgotten import ForgottenSessions, digest_of
from pisnap.store.archive.homes import NOTE
from pisnap.store.loading import load


def forget(folder: AnyPath, session: str) -> str:
    """Remove a session and its subagents, by its id or the start of that, and return the id.

    A note stays behind, so that neither its log nor a copy of the archive brings it back.
    """
    return forget_in([as_path(folder)], session)


def forget_in(folders: Sequence[Path], session: str) -> str:
    """Forget one session in all these archives. One that fails does not hold up the others."""
    if not (session := session.strip()):
        raise UsageError("name the session to forget by its id, or the start of that")
    try:
        history = load(Locations(archives=folders, discover=False))
    except NoLogs:
        history = History()
    unread: list[Located] = []
    archives = [
        ArchiveFolder(folder, None, unread, is_private=(folder / NOTE).exists(), may_fail=True)
        for folder in folders
    ]
    is_repeated = session in ForgottenSessions(notes_in(archives))
    id = session if is_repeated else choose.whole_id(history.files, session)
    family = [file for file in history.files if id in _ids_above(file)]
    others = [file for file in history.files if id not in _ids_above(file)]
    note = _note(id, family, history.files, archives)
    for archive in archives:
        archive.save(kinds.FORGOTTEN, {(key := ArchiveKey.of(kinds.FORGOTTEN.name, id)): note})
        archive.rewrite(key)
        archive.erase(ForgottenSessions(notes_in([archive])))
        _remove_side_traces(archive, _folders_of(family) - _folders_of(others))
    failures = [archive.failure for archive in archives if archive.failure]
    failures += [found.describe() for found in unread if Path(found.path).exists()]
    if failures:
        advice = f"some of session {id} may be left. Mend or delete these, and forget it again:"
        raise FileError("\n".join([advice, *failures]))
    return id


def _note(
    id: str,
    family: Sequence[LogFile],
    files: Sequence[LogFile],
    archives: Sequence[ArchiveFolder],
) -> kinds.Forgotten:
    """The note that forgets a session. It repeats earlier notes, whose logs `family` lacks."""
    earlier = [note for note in notes_in(archives) if note.session in (id, digest_of(id))]
    keys, ids = {digest for note in earlier for digest in note.logs}, set()
    # A fork's copy of a subagent has the same id, and either of them may come to have either key.
    shared = {file.header.id for file in files if file not in family}
    names = {(file.name, file.header.id) for file in family if file.header.id not in shared}
    for archive in archives:
        for key, (_, _, stored) in archive.of_kind(kinds.LOG):
            header = stored.log.header
            if header and (key.digest in keys or (stored.name, header.id) in names):
                keys.add(key.digest)
                ids.add(header.id)
    ids -= {id, *shared}
    # Forks may name a log by a path that does not spell its id, and from which it has moved since.
    own = {file for file in family if file.header.id not in shared}
    paths = [original_path(file.path) for file in own]
    paths += [fork.header.parent for fork in files if fork.parent in own and fork.header.parent]
    logs = sorted({*keys, *map(digest_of, (*ids, *map(path_ending, paths)))})
    written, since = _written_by(family, files)
    inherited = {key for file in family for key in file.log.steps.key} - written
    note = kinds.Forgotten(digest_of(id), logs, sorted(written), sorted(inherited), since)
    return reduce(kinds.FORGOTTEN.merge, [*earlier, note])


def _written_by(family: Sequence[LogFile], files: Sequence[LogFile]) -> tuple[set[int], int]:
    """The keys of the steps that a family wrote, and the time of the first.

    The keys include those of the totals from which a fork may go on.
    """
    keys = {point.total for file in family for point in file.log.checkpoints if point.total}
    starts = []
    for file, steps, origin, is_copy in settle_ownership(files):
        if file in family and not (origin or is_copy):
            keys.update(file.log.steps.key[steps.start : steps.stop])
            starts.append(file.log.steps.at[steps.start])
    return keys, min(starts, default=0)


def _ids_above(file: LogFile | None) -> Iterator[str]:
    while file:
        yield file.header.id
        file = file.launcher


def _folders_of(files: Sequence[LogFile]) -> set[str]:
    return {folder for file in files for folder in file.work_folders}


def _remove_side_traces(archive: ArchiveFolder, own_folders: set[str]) -> None:
    """Remove what may tell of a session although no latest state names it."""
    worklogs = (state.value for _, state in archive.of_kind(kinds.WORKLOG))
    unused = own_folders - {record.project for worklog in worklogs for record in worklog.records}
    for key, state in list(archive.of_kind(kinds.REFLOG)):
        if state.value.folder in unused:
            archive.remove(key)
    for key, _ in list(archive.of_kind(kinds.BOARD)):  # a card may have changed owners
        archive.rewrite(key)
    try:
        for draft in archive.path.rglob(DRAFTS):
            draft.unlink(missing_ok=True)
    except OSError as error:
        archive.failure = archive.failure or f"cannot remove {error.filename}: {reason(error)}"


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
