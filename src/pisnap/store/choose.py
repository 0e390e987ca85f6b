"""Choosing the logs of one session: by id, by path or by working directory."""

import os
from pathlib import Path

from pisnap.errors import FileError, UsageError
from pisnap.facts.paths import normal_path
from pisnap.sources.base import Listing
from pisnap.sources.discovery import Unit

_MAX_CANDIDATES_SHOWN = 5


def by_path(listings: list[Listing], path: Path) -> list[Unit]:
    size = path.stat().st_size
    for listing in listings:
        is_here = listing.file.size <= size and not listing.file.is_archived
        if is_here and os.path.samefile(listing.file.path, path):
            return _whole_session(listing, listings)
    raise FileError(f"{path} is not a session file of an agent that is read, or cannot be read")


def with_id(listings: list[Listing], wanted: str) -> dict[tuple[str, str], list[Unit]]:
    """The sessions with this id or else with an id that starts so, by id and working directory."""
    sessions: dict[tuple[str, str], list[Unit]] = {}
    for file, header, *_ in listings:
        if wanted and header.id.startswith(wanted):
            sessions.setdefault((header.id, header.cwd), []).append(file)
    exact = {key: files for key, files in sessions.items() if key[0] == wanted}
    return exact or sessions


def by_id(listings: list[Listing], wanted: str) -> list[Unit]:
    matches = sorted(with_id(listings, wanted).items())
    if not matches:
        raise FileError(
            f"no session's log has the id {wanted!r}; `pisnap json history` lists the ids"
        )
    if len(matches) > 1:
        names = [files[0].path if id == wanted else id for (id, _), files in matches]
        shown = ", ".join(names[:_MAX_CANDIDATES_SHOWN])
        more = ", ..." if len(names) > _MAX_CANDIDATES_SHOWN else ""
        raise UsageError(f"{wanted!r} matches {len(names)} sessions; name one: {shown}{more}")
    return matches[0][1]


def latest(listings: list[Listing], cwd: Path | None) -> list[Unit]:
    """The session last written to in `cwd` (in any folder if None), subagents aside."""
    folders = {normal_path(str(cwd)), normal_path(os.path.realpath(cwd))} if cwd else None
    candidates = [
        (one.last, one.header.started or 0, one.file.name, one.file, one)
        for one in listings
        if (folders is None or not folders.isdisjoint((one.header.cwd, *one.later_folders)))
        and not one.is_delegated
    ]
    if not candidates:
        raise FileError(f"no session was started in {cwd}; try the target `history` or `global`")
    return _whole_session(max(candidates)[-1], listings)


def _whole_session(chosen: Listing, listings: list[Listing]) -> list[Unit]:
    """A log and, if it is only a part or a relay of a session, that session's other logs."""
    if chosen.is_part:
        return [one.file for one in listings if one.is_part and one.header.id == chosen.header.id]
    if not chosen.is_relay:
        return [chosen.file]
    session = chosen.header.id, chosen.header.started
    return [one.file for one in listings if (one.header.id, one.header.started) == session]
