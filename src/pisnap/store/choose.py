"""Choosing the logs of one session: by id, by path or by working directory."""

import os
from collections.abc import Sequence
from pathlib import Path

from pisnap.errors import FileError, UsageError
from pisnap.facts.history import LogFile
from pisnap.facts.paths import normal_path, one_spelling
from pisnap.sources import registry

_MAX_CANDIDATES_SHOWN = 5


def by_path(files: Sequence[LogFile], path: Path) -> list[LogFile]:
    """The session of a unit, or the only session in a file that holds units."""
    present = [file for file in files if not file.is_archived]
    if found := next((file for file in present if _is_same(file.path, path)), None):
        return _whole_session(found, files)
    inside = [file for file in present if _is_same(os.path.dirname(file.path), path)]
    if ids := sorted({file.root.header.id for file in inside}):
        if len(ids) > 1:
            raise _ambiguous(f"{path} holds", ids)
        return _whole_session(inside[0].root, files)
    raise FileError(f"{path} is not a session file of an agent that is read, or cannot be read")


def with_id(files: Sequence[LogFile], wanted: str) -> dict[tuple[str, str], list[LogFile]]:
    """The sessions with this id or else with an id that starts so, by id and working directory."""
    sessions: dict[tuple[str, str], list[LogFile]] = {}
    for file in files:
        if wanted and file.header.id.startswith(wanted):
            sessions.setdefault((file.header.id, file.header.cwd), []).append(file)
    exact = {key: logs for key, logs in sessions.items() if key[0] == wanted}
    return exact or sessions


def by_id(files: Sequence[LogFile], wanted: str) -> list[LogFile]:
    matches = sorted(with_id(files, wanted).items())
    if not matches:
        raise _unknown(wanted)
    if len(matches) > 1:
        names = [logs[0].path if id == wanted else id for (id, _), logs in matches]
        raise _ambiguous(f"{wanted!r} matches", names)
    return matches[0][1]


def whole_id(files: Sequence[LogFile], wanted: str) -> str:
    """The one id that is or starts with this, however many logs have it."""
    ids = sorted({id for id, _ in with_id(files, wanted)})
    if len(ids) != 1:
        raise _ambiguous(f"{wanted!r} matches", ids) if ids else _unknown(wanted)
    return ids[0]


def latest(files: Sequence[LogFile], cwd: Path | None) -> list[LogFile]:
    """The session last written to in `cwd` (in any folder if None), subagents aside."""
    folders = {normal_path(str(cwd)), normal_path(os.path.realpath(cwd))} if cwd else set()
    spelled = one_spelling(sorted(folders))
    candidates = [
        file
        for file in files
        if (cwd is None or not folders.isdisjoint(map(spelled, _own_folders(file))))
        and not registry.source(file.producer.name).is_delegated(file)
    ]
    if not candidates:
        raise FileError(f"no session was started in {cwd}; try the target `history` or `global`")
    return _whole_session(max(candidates, key=_recency), files)


def _own_folders(file: LogFile) -> list[str]:
    """Where a session was started, and where it was resumed."""
    log, started = file.log, file.header.started or 0
    later = (folder for step, folder in log.folders.items() if log.steps.at[step] >= started)
    return [file.header.cwd, *later]


def _recency(file: LogFile) -> tuple[int, int, str, str]:
    started = file.header.started or 0
    return max(started, file.log.latest), started, file.name, file.path


def _whole_session(chosen: LogFile, files: Sequence[LogFile]) -> list[LogFile]:
    """A log and, if it is only a part or a relay of a session, that session's other logs."""
    namesakes = [file for file in files if file.header.id == chosen.header.id]
    if not chosen.producer.has_exact_copies:
        return [file for file in namesakes if not file.producer.has_exact_copies]
    if chosen.log.relayed or chosen.version:
        return [file for file in namesakes if file.header.started == chosen.header.started]
    return [chosen]


def _is_same(unit: str, path: Path) -> bool:
    try:
        return os.path.samefile(unit, path)
    except OSError:  # a part of a file has no inode of its own
        return os.path.realpath(unit) == os.path.realpath(path)


def _unknown(wanted: str) -> FileError:
    return FileError(f"no session's log has the id {wanted!r}; `pisnap json history` lists the ids")


def _ambiguous(subject: str, names: Sequence[str]) -> UsageError:
    shown = ", ".join(names[:_MAX_CANDIDATES_SHOWN])
    more = ", ..." if len(names) > _MAX_CANDIDATES_SHOWN else ""
    return UsageError(f"{subject} {len(names)} sessions; name one: {shown}{more}")
