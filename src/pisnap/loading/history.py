"""Loading everything."""

from dataclasses import replace

from pisnap.accounting.history import History
from pisnap.errors import FileError
from pisnap.loading.digests import Reading
from pisnap.loading.files import assemble, digest_files, problems_in
from pisnap.loading.side_logs import load_worklogs, project_folders
from pisnap.sources.locations import Locations
from pisnap.sources.pi.discover import discover


def load_history(locations: Locations, reading: Reading) -> History:
    discovery = discover(locations)
    digested = digest_files(discovery.files, reading)
    problems = discovery.problems + problems_in(digested)
    history = with_side_logs(History(assemble(digested, reading), problems), locations)
    if not (history.sessions or history.worklogs):
        raise no_logs(locations, skipped=len(history.problems))
    return history


def with_side_logs(history: History, locations: Locations) -> History:
    worklogs, problems = load_worklogs(locations, project_folders(locations, history.sessions))
    return replace(history, worklogs=worklogs, problems=history.problems + problems)


def no_logs(locations: Locations, skipped: int = 0) -> FileError:
    lines = ["no Pi sessions found. Looked in:"]
    lines += [
        f"  {folder}" + ("" if folder.is_dir() else " (no such folder)")
        for folder in (*locations.session_dirs, *locations.project_dirs)
    ]
    if skipped:
        lines.append(f"Files there that are unreadable or not sessions: {skipped}.")
    lines.append("Name a folder with --agent-dir or --session-dir, or try --demo.")
    return FileError("\n".join(lines))
