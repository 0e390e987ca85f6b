"""Loading everything."""

from collections.abc import Sequence
from dataclasses import replace

from pisnap.accounting.history import History
from pisnap.errors import FileError
from pisnap.loading.cache import DigestCache
from pisnap.loading.digests import Reading
from pisnap.loading.files import assemble, digest_files, problems_in
from pisnap.loading.side_logs import load_worklogs, project_folders
from pisnap.records.problems import Located
from pisnap.sources.locations import Locations
from pisnap.sources.pi.discover import discover

_MOST_PROBLEMS_SHOWN = 20


def load_history(locations: Locations, reading: Reading) -> History:
    discovery = discover(locations)
    digested = digest_files(discovery.files, reading)
    problems = discovery.problems + problems_in(digested)
    if reading.cache:
        DigestCache(reading.cache).drop_vanished([file.path for file in discovery.files])
    history = History(assemble(digested, reading), problems, ignored=discovery.ignored)
    history = with_side_logs(history, locations)
    if not (history.sessions or history.worklogs):
        raise no_logs(locations, history.problems)
    return history


def with_side_logs(history: History, locations: Locations) -> History:
    worklogs, problems = load_worklogs(locations, project_folders(locations, history.sessions))
    return replace(history, worklogs=worklogs, problems=history.problems + problems)


def no_logs(locations: Locations, problems: Sequence[Located] = ()) -> FileError:
    lines = ["no Pi sessions found. Looked in:"]
    lines += [
        f"  {folder}" + ("" if folder.is_dir() else " (no such folder)")
        for folder in (*locations.session_dirs, *locations.project_dirs)
    ]
    lines += [found.describe() for found in problems[:_MOST_PROBLEMS_SHOWN]]
    lines.append("Name a folder with --agent-dir or --session-dir, or try --demo.")
    return FileError("\n".join(lines))
