"""Keeping what other clients' sessions did out of a statement."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from pisnap.accounting.history import LogFile, Session
from pisnap.config.clients import Client
from pisnap.records.paths import is_absolute, normal_path, path_ending, session_folder_name


def own_work_only(session: Session, key: str, clients: Mapping[str, Client]) -> Session:
    """The session as the statement of the client `key` sees it.

    Copies go, as they may be of another client's work. So does inherited history that is not
    known to come from this client, which a fork owns only while its parent's log is not at hand.
    """

    def stripped(file: LogFile) -> LogFile:
        is_foreign = _forked_from_elsewhere(file, key, clients)
        owned = [part for part in file.owned if not (is_foreign and part.inherited)]
        return replace(file, owned=owned, copies=[], origin=None)

    files, subagents = map(stripped, session.files), map(stripped, session.subagents)
    return replace(session, files=list(files), subagents=list(subagents))


def _forked_from_elsewhere(file: LogFile, key: str, clients: Mapping[str, Client]) -> bool:
    """The name of the parent's folder cannot be decoded, so the clients' paths are encoded.

    That makes "app/beta" look like "app-beta". So only a client's absolute paths count, without
    their subfolders, and only if no other client's could be meant.
    """
    if file.launcher or not file.header.parent:
        return False
    folder = path_ending(file.header.parent, 2).partition("/")[0].lower()

    def matches(path: str) -> bool:
        name = session_folder_name(path).lower()
        return folder == name or fnmatchcase(folder, name)

    if folder == session_folder_name(file.header.cwd).lower():
        return False
    own = filter(is_absolute, map(normal_path, clients[key].projects))
    others = (path for other, one in clients.items() if other != key for path in _reach(one))
    return not any(map(matches, own)) or any(map(matches, others))


def _reach(client: Client) -> Iterator[str]:
    """Globs for every folder that could be the client's."""
    for glob in map(normal_path, client.projects):
        for start in ("",) if is_absolute(glob) else ("/", "*/"):
            yield from (f"{start}{glob}", f"{start}{glob}/*")
