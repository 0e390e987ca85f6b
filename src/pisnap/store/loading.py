"""The three ways to load: everything, one session, and the current session."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from pisnap.errors import FileError, NoLogs
from pisnap.extensions.side_logs import add_boards, add_reflogs, add_worklogs
from pisnap.facts.history import Focus, History, LogFile, Scope
from pisnap.facts.instants import END_OF_TIME, to_instant
from pisnap.facts.log import Log
from pisnap.facts.problems import Located
from pisnap.sources import registry
from pisnap.sources.base import Catalogue, Listing, log_files, problems_in
from pisnap.sources.discovery import Unit
from pisnap.sources.locations import Locations
from pisnap.store import choose
from pisnap.store.archive.archives import Archives
from pisnap.store.archive.files import SUFFIX
from pisnap.store.archive.logs import mark_repeats
from pisnap.store.cache import LogCache
from pisnap.store.reading import Reading, read_logs

_MOST_PROBLEMS_SHOWN = 20


def load(locations: Locations, *, reading: Reading | None = None) -> History:
    """Read every session, for the targets that cover many."""
    history = _everything(locations, locations.sources(), reading or Reading())
    if reading and reading.cache:
        LogCache(reading.cache).drop_vanished([path for path, _, _ in history.stamps])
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
    if isinstance(session, Path):
        pick = partial(choose.by_path, path=session)
        return _load_focus(locations, session, pick, scope, until, reading)
    return _load_focus(
        locations, None, partial(choose.by_id, wanted=session), scope, until, reading
    )


def load_current(
    locations: Locations,
    cwd: Path | None,
    *,
    scope: Scope = "active",
    until: datetime | None = None,
    reading: Reading | None = None,
) -> History:
    """Read the latest session of a working directory, or of any if `cwd` is None."""
    return _load_focus(locations, None, partial(choose.latest, cwd=cwd), scope, until, reading)


def sessions_with_id(
    locations: Locations, wanted: str, reading: Reading | None = None
) -> dict[tuple[str, str], list[Path]]:
    """The logs of each session that an id or its prefix could mean, by id and directory."""
    catalogues = _catalogues(locations, None, History(), reading or Reading())
    listings = [listing for catalogue in catalogues for listing in catalogue.listings]
    if not listings:
        raise _no_logs(locations)
    matches = choose.with_id(listings, wanted)
    return {key: [Path(file.path) for file in files] for key, files in matches.items()}


def _everything(
    locations: Locations, sources: Sequence[str], reading: Reading, named: Path | None = None
) -> History:
    """Archives take in what was read before it is linked, and give back what is gone."""
    history = History()
    archives, read = Archives(locations, reading, history), {}
    for name in sources:
        fetch = partial(_fetch, history, name, reading=reading)
        read[name] = registry.source(name).collect(locations, fetch, history, named)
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
    add_reflogs(history, locations)
    add_boards(history, locations)
    archives.add_side_logs()
    return history


def _load_focus(
    locations: Locations,
    named_file: Path | None,
    pick: Callable[[list[Listing]], list[Unit]],
    scope: Scope,
    until: datetime | None,
    reading: Reading | None,
) -> History:
    history = History()
    catalogues = _catalogues(locations, named_file, history, reading or Reading())
    listings = [listing for catalogue in catalogues for listing in catalogue.listings]
    if not (listings or named_file):
        raise _no_logs(locations)
    chosen = pick(listings)
    for catalogue in catalogues:
        if own := [listing.file for listing in catalogue.listings if listing.file in chosen]:
            catalogue.gather(own, history)

    paths, read = {file.path for file in chosen}, {file.path for file in history.files}
    if not (files := [file for file in history.files if file.path in paths]):
        raise FileError(f"cannot read {chosen[0].path}")
    history.focus = Focus(files, scope, to_instant(until) if until else END_OF_TIME)
    history.unread = [listing.header for listing in listings if listing.file.path not in read]
    if not (locations.archives or locations.kept_archive):
        add_worklogs(history, locations)
        add_reflogs(history, locations)
    return history


def _catalogues(
    locations: Locations, named_file: Path | None, history: History, reading: Reading
) -> list[Catalogue]:
    """A source's own catalogue is quick, but knows no archive."""
    has_archive = bool(locations.archives or locations.kept_archive)
    catalogues, rest = [], []
    for name in locations.sources():
        if (own := registry.source(name).catalogue) and not has_archive:
            fetch = partial(_fetch, history, name, reading=reading)
            catalogues.append(own(locations, named_file, fetch))
        else:
            rest.append(name)
    if named_file and (kept := locations.kept_archive):
        # The file may be anyone's, and to look at it must not put it on a bill.
        archives = [*filter(os.path.isdir, [kept]), *locations.archives]
        locations = replace(locations, archives=archives, kept_archive=None)
    if rest:
        catalogues.append(_FullCatalogue(_everything(locations, rest, reading, named_file)))
    return catalogues


class _FullCatalogue:
    """The sessions of a history that was read in full."""

    def __init__(self, whole: History) -> None:
        self._whole = whole
        self.listings = list(map(_listing, whole.files))

    def gather(self, chosen: Sequence[Unit], history: History) -> None:
        whole, paths = self._whole, {file.path for file in chosen}
        for file in (file for file in whole.files if file.path in paths):
            file.launcher = None
        own = {file.path for file in whole.files if file.root.path in paths}
        history.files += whole.files
        history.problems += [one for one in whole.problems if one.path in own or _is_lost(one)]
        history.worklogs, history.reflogs = whole.worklogs, whole.reflogs
        history.saved_runs, history.owners = whole.saved_runs, whole.owners
        history.integrations, history.own_reflogs = whole.integrations, whole.own_reflogs


def _is_lost(found: Located) -> bool:
    return found.path.endswith(SUFFIX)


def _listing(file: LogFile) -> Listing:
    log, started = file.log, file.header.started or 0
    later = (folder for step, folder in log.folders.items() if log.steps.at[step] >= started)
    return Listing(
        Unit(file.path, file.name, 0, "", True, file.is_archived),
        file.header,
        min(log.steps.at, default=started),
        max(log.steps.at, default=started),
        is_delegated=file.is_subagent or bool(log.launcher or log.umbra_job),
        is_relay=bool(log.relayed or file.version),
        is_part=not file.producer.has_exact_copies,
        later_folders=tuple(later),
    )


def _fetch(history: History, source: str, files: Sequence[Unit], reading: Reading) -> list[Log]:
    history.stamps += [(file.path, file.name, file.stamp) for file in files]
    return read_logs(source, files, reading)


def _no_logs(locations: Locations, problems: Sequence[Located] = ()) -> NoLogs:
    names = locations.sources()
    folders = [folder for name in names for folder in registry.source(name).folders(locations)]
    agents = " or ".join(registry.TITLES[name] for name in names)
    lines = [f"no {agents} sessions found. Looked in:"]
    lines += [
        f"  {folder}" + ("" if folder.is_dir() else " (no such folder)")
        for folder in (*folders, *locations.project_dirs, *locations.archives)
    ]
    lines += [found.describe() for found in problems[:_MOST_PROBLEMS_SHOWN]]
    flags = [f"--{name}-dir" for name in locations.homes] or ["--agent-dir", "--session-dir"]
    lines.append(f"Name a folder with {' or '.join(flags)}, or try --demo.")
    return NoLogs("\n".join(lines))
