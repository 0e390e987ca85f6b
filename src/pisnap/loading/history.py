"""Loading everything."""

from pisnap.accounting.history import History
from pisnap.errors import FileError
from pisnap.loading.digests import Reading
from pisnap.loading.files import assemble, digest_files
from pisnap.sources.locations import Locations
from pisnap.sources.pi.discover import discover


def load_history(locations: Locations, reading: Reading) -> History:
    discovery = discover(locations)
    sessions, problems = assemble(digest_files(discovery.files, reading), reading)
    problems = discovery.problems + problems
    if not sessions:
        raise no_logs(locations, skipped=len(problems))
    return History(sessions, problems)


def no_logs(locations: Locations, skipped: int = 0) -> FileError:
    lines = ["no Pi sessions found. Looked in:"]
    lines += [
        f"  {folder}" + ("" if folder.is_dir() else " (no such folder)")
        for folder in locations.session_dirs
    ]
    if skipped:
        lines.append(f"Files there that are unreadable or not sessions: {skipped}.")
    lines.append("Name a folder with --agent-dir or --session-dir, or try --demo.")
    return FileError("\n".join(lines))
