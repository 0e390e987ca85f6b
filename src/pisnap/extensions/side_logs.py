"""The records that extensions keep beside the sessions, in projects and in the agent directory."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pisnap.extensions.boards.reader import read_boards
from pisnap.extensions.kankaku import reader as kankaku
from pisnap.facts.board import Board
from pisnap.facts.history import History
from pisnap.facts.paths import is_inside, normal_path
from pisnap.sources import git
from pisnap.sources.locations import Locations


def add_worklogs(history: History, locations: Locations) -> None:
    if locations.worklogs:  # named ones stand in for those that would be discovered
        locations = replace(locations, discover=False)
    measurable = (file for file in history.files if file.producer.has_work_records)
    cwds = (cwd for file in measurable for cwd in (file.folder, file.header.cwd))
    names = dict.fromkeys((locations.kankaku_dir, ".kankaku"))
    folders = locations.project_folders(cwds)
    candidates = [folder / name / kankaku.FILE_NAME for folder in folders for name in names]
    if locations.discover and os.path.isabs(locations.kankaku_dir):
        candidates.append(Path(locations.kankaku_dir, kankaku.FILE_NAME))
    paths = _distinct([*locations.worklogs, *filter(os.path.lexists, candidates)])
    history.worklogs = [kankaku.read_worklog(path, history.problems) for path in paths]


def add_reflogs(history: History, locations: Locations) -> None:
    folders = {one for file in history.files for one in (file.folder, *file.log.folders.values())}
    folders.update(record.project for worklog in history.worklogs for record in worklog.records)
    named = [normal_path(os.path.realpath(one)) for one in locations.project_dirs]
    allowed = {str(one) for one in locations.project_folders(folders)}
    for folder in sorted(folders):
        is_allowed = str(Path(folder)) in allowed or any(is_inside(folder, one) for one in named)
        if is_allowed and (found := git.checkouts(Path(folder))):
            history.reflogs[folder] = found


def add_boards(history: History, locations: Locations) -> None:
    folders = _distinct(locations.agent_dirs)
    history.boards = _merged([one for at in folders for one in read_boards(at, history.problems)])
    history.named_folders = [normal_path(os.path.realpath(one)) for one in locations.project_dirs]


def _distinct(paths: Iterable[Path]) -> list[str]:
    return list({os.path.realpath(path): os.path.abspath(path) for path in paths}.values())


def _merged(boards: list[Board]) -> list[Board]:
    """Of two copies of one board, as in a backup, the one written to last."""

    def last_change(board: Board) -> tuple[int, int]:
        times = [card.updated for card in board.cards] + [stub.at for stub in board.dropped]
        return max(times, default=0), len(times)

    latest = {board.key: board for board in sorted(boards, key=last_change)}
    return [latest[key] for key in sorted(latest)]
