"""The three ways to load: everything, one session, and the current session."""

import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from pathlib import Path

from pisnap.arguments import AnyPath, as_path
from pisnap.errors import FileError, NoLogs
from pisnap.extensions.boards.reader import add_boards
from pisnap.extensions.kankaku.reader import add_worklogs
from pisnap.facts.history import Focus, History, LogFile, Scope
from pisnap.facts.instants import END_OF_TIME, to_instant
from pisnap.facts.log import Log
from pisnap.facts.problems import Located
from pisnap.sources import registry
from pisnap.sources.base import Search, log_files, problems_in, reader_of
from pisnap.sources.discovery import Unit, enclosing_files, is_log_name, original_path
from pisnap.sources.git import add_repositories
from pisnap.sources.locations import Locations
from pisnap.store import choose
from pisnap.store.archive.files import SUFFIX
from pisnap.store.archive.keeping import Archives
from pisnap.store.archive.logs import mark_repeats
from pisnap.store.cache import LogCache
from pisnap.store.reading import Reading, read_logs

_MOST_PROBLEMS_SHOWN = 20


def load(locations: Locations, *, reading: Reading | None = None) -> History:
    """Read every session, for the targets that cover many."""
    history = _everything(locations, reading or Reading())
    if reading and reading.cache:
        gone = {file.path for file in history.files if file.is_archived}
        present = {path for path, _, _ in history.stamps} - gone
        LogCache(reading.cache).drop_vanished(present, history.emptied)
    others = history.worklogs, history.umbra_runs, history.boards, history.observations
    if not (history.files or any(others)):
        raise _no_logs(locations, history.problems)
    return history


def load_session(
    locations: Locations,
    session: str | Path,
    *,
    scope: Scope = "tree",
    until: datetime | None = None,
    reading: Reading | None = None,
) -> History:
    """Read one session, named by its id, a unique prefix of that, or the path of its file.

    With `until`, the active branch is the one that was active at that moment.
    """
    if isinstance(session, str) and is_log_name(session) and as_path(session).is_file():
        session = as_path(session)
    if isinstance(session, Path):
        whole = _with_named_file(locations, session, reading or Reading())
        chosen = choose.by_path(whole.files, session)
    else:
        whole = _with_sessions(locations, reading)
        chosen = choose.by_id(whole.files, session)
    return _focused(whole, chosen, locations, scope, until)


def load_current(
    locations: Locations,
    cwd: AnyPath | None,
    *,
    scope: Scope = "active",
    until: datetime | None = None,
    reading: Reading | None = None,
) -> History:
    """Read the latest session of a working directory, or of any if `cwd` is None."""
    whole = _with_sessions(locations, reading)
    return _focused(
        whole, choose.latest(whole.files, as_path(cwd) if cwd else None), locations, scope, until
    )


def sessions_with_id(
    locations: Locations, wanted: str, reading: Reading | None = None
) -> dict[tuple[str, str], list[Path]]:
    """The logs of each session that an id or its prefix could mean, by id and directory."""
    matches = choose.with_id(_with_sessions(locations, reading).files, wanted)
    return {key: [Path(file.path) for file in files] for key, files in matches.items()}


def _everything(locations: Locations, reading: Reading, named: Path | None = None) -> History:
    """Read every source. Archives take in the logs before linking, and give back those now gone."""
    history = History(places=locations.places(), left_out=list(locations.left_out))
    history.archives = list(map(os.path.abspath, locations.all_archives()))
    archives, read = Archives(locations, reading, history), {}
    reader = reader_of(str(named), locations) if named else None
    for name in locations.sources():
        fetch = partial(_fetch, history, name, reading=reading)
        own = named if name == reader else None
        read[name] = Search(registry.source(name), locations, history, fetch, own).run()
    read = archives.with_logs(read)
    # A source without logs must leave no trace, or reading it would change a report.
    for name in [name for name in read if read[name]] or list(read):
        source = registry.source(name)
        history.problems += problems_in(read[name])
        source.link(files := log_files(source.producer, read[name]), history)
        mark_repeats(files)
        history.files += files
    history.files.sort(key=lambda file: file.seniority)
    add_worklogs(history, locations)
    add_repositories(history, locations)
    add_boards(history, locations)
    archives.add_side_logs()
    if history.left_out and (find := locations.find_left_out):
        left_out, unkept = history.left_out, replace(reading, cache=None)
        history.read_left_out = cache(lambda: [_everything(own, unkept) for own in find(left_out)])
    return history


def _with_sessions(locations: Locations, reading: Reading | None) -> History:
    """Everything, for choosing a session. Any other log may own what that one copied."""
    whole = _everything(locations, reading or Reading())
    if not whole.files:
        raise _no_logs(locations)
    return whole


def _with_named_file(locations: Locations, unit: Path, reading: Reading) -> History:
    """Everything, and the file that is or holds a unit, wherever that lies."""
    if (file := next(filter(os.path.isfile, (unit, unit.parent)), None)) is None:
        raise FileError(f"no such session file: {unit}")
    if kept := locations.kept_archive:
        # The file may be anyone's, and to look at it must not put it on a bill.
        archives = [*filter(os.path.isdir, [kept]), *locations.archives]
        locations = replace(locations, archives=archives, kept_archive=None)
    if not any(home.holds(os.path.abspath(file)) for home in locations.kept_homes):
        locations = replace(locations, keeps_strays=False)
    return _everything(locations, reading, file)


def _focused(
    whole: History,
    chosen: list[LogFile],
    locations: Locations,
    scope: Scope,
    until: datetime | None,
) -> History:
    """The part of a history that a report on one session needs, with only that one's problems."""
    for file in chosen:
        file.launcher = None
    family = History([file for file in whole.files if file.root in chosen])
    add_worklogs(family, locations)  # to meet the damage in this session's work logs alone
    own = {original_path(file.path) for file in family.files}
    paths, sessions = ({file.path for file in history.files} for history in (family, whole))

    def is_own(path: str) -> bool:
        if path in sessions:
            return path in paths
        # A log that cannot be read is a subagent's if it lies where one would.
        is_lost_child = is_log_name(path) and not own.isdisjoint(enclosing_files(path))
        return is_lost_child or path.endswith(SUFFIX)

    return History(
        whole.files,
        [*(found for found in whole.problems if is_own(found.path)), *family.problems],
        Focus(chosen, scope, to_instant(until) if until else END_OF_TIME),
        worklogs=whole.worklogs,
        saved_runs=whole.saved_runs,
        owners=whole.owners,
        places=whole.places,
        archives=whole.archives,
        integrations=whole.integrations,
        reflogs=whole.reflogs,
        own_reflogs=whole.own_reflogs,
        worktrees=whole.worktrees,
        stamps=whole.stamps,
        kept_homes=whole.kept_homes,
        unarchived=whole.unarchived,
    )


def _fetch(history: History, source: str, units: Sequence[Unit], reading: Reading) -> list[Log]:
    history.stamps += [(unit.path, unit.name, unit.stamp) for unit in units]
    return read_logs(source, units, reading)


def _no_logs(locations: Locations, problems: Sequence[Located] = ()) -> NoLogs:
    names = locations.sources()
    folders = [folder for name in names for folder in registry.source(name).folders(locations)]
    others = *locations.loose, *locations.project_dirs, *locations.archives
    agents = " or ".join(registry.TITLES[name] for name in names)
    lines = [f"no {agents} sessions found. Looked in:"]
    lines += [
        f"  {folder}" + ("" if os.path.exists(folder) else " (no such folder)")
        for folder in dict.fromkeys((*folders, *others))
    ]
    lines += [found.describe() for found in problems[:_MOST_PROBLEMS_SHOWN]]
    return NoLogs("\n".join(lines), hint="\nName a folder with --logs, or try --demo.")
