"""The logs that extensions keep in a project's folder."""

import os
from collections.abc import Iterable
from pathlib import Path

from pisnap.accounting.history import Session
from pisnap.records.problems import Located
from pisnap.records.worklog import Worklog
from pisnap.sources import kankaku
from pisnap.sources.locations import Locations


def project_folders(locations: Locations, sessions: Iterable[Session]) -> list[Path]:
    """The folders that were named, and the sessions' own unless discovery is off."""
    folders = list(locations.project_dirs)
    if locations.discover:
        cwds = {file.header.cwd for one in sessions for file in one.all_files}
        # A path from another system is relative here, and must not be looked up.
        folders += [Path(cwd) for cwd in sorted(cwds) if os.path.isabs(cwd) and "\0" not in cwd]
    return folders


def load_worklogs(
    locations: Locations, folders: Iterable[Path]
) -> tuple[list[Worklog], list[Located]]:
    names = dict.fromkeys((locations.kankaku_dir, ".kankaku"))
    candidates = [folder / name / kankaku.FILE_NAME for folder in folders for name in names]
    if locations.discover and os.path.isabs(locations.kankaku_dir):
        candidates.append(Path(locations.kankaku_dir, kankaku.FILE_NAME))
    paths = [*locations.worklogs, *filter(os.path.lexists, candidates)]

    worklogs, problems = [], []
    for path in {os.path.realpath(path): os.path.abspath(path) for path in paths}.values():
        records, found = kankaku.read_worklog(path)
        worklogs.append(Worklog(path, records))
        problems += [Located(path, problem) for problem in found]
    return worklogs, problems
