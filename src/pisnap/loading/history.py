"""Loading everything."""

from collections.abc import Sequence

from pisnap.accounting.history import History
from pisnap.errors import FileError
from pisnap.loading.cache import DigestCache
from pisnap.loading.delegated import add_delegated
from pisnap.loading.digests import Reading
from pisnap.loading.files import assemble, digest_files, problems_in
from pisnap.loading.side_logs import with_agent_records, with_worklogs
from pisnap.records.problems import Located
from pisnap.sources.locations import Locations
from pisnap.sources.pi.discover import discover

_MOST_PROBLEMS_SHOWN = 20


def load_history(locations: Locations, reading: Reading) -> History:
    discovery = discover(locations)
    digested = [*digest_files(discovery.files, reading)]
    cwds = (digest.header.cwd for _, digest in digested if digest.header)
    delegated = add_delegated(discovery, locations, cwds)
    digested += digest_files(discovery.files[len(digested) :], reading)
    delegated.move_to_launching_projects(digested)
    if reading.cache:
        DigestCache(reading.cache).drop_vanished([file.path for file in discovery.files])

    stamps = [(f"{file.name}\0{file.path}", file.stamp) for file in discovery.files]
    history = History(
        sessions=assemble(digested, delegated.tasks, reading),
        problems=discovery.problems + problems_in(digested) + delegated.problems,
        runs=delegated.runs,
        agent_tasks=delegated.tasks,
        ignored=discovery.ignored,
        stamps=stamps if all(stamp for _, stamp in stamps) else None,
    )
    history = with_agent_records(with_worklogs(history, locations), locations)
    if not any(
        (history.sessions, history.worklogs, history.runs, history.boards, history.observed)
    ):
        raise no_logs(locations, history.problems)
    return history


def no_logs(locations: Locations, problems: Sequence[Located] = ()) -> FileError:
    lines = ["no Pi sessions found. Looked in:"]
    lines += [
        f"  {folder}" + ("" if folder.is_dir() else " (no such folder)")
        for folder in (*locations.session_dirs, *locations.project_dirs)
    ]
    lines += [found.describe() for found in problems[:_MOST_PROBLEMS_SHOWN]]
    lines.append("Name a folder with --agent-dir or --session-dir, or try --demo.")
    return FileError("\n".join(lines))
