"""The records that extensions keep beside the sessions, in projects and in the agent directory."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pisnap.accounting.history import History, Payment, Session
from pisnap.accounting.ledger import payments
from pisnap.loading.postings import read_postings
from pisnap.records.board import Board
from pisnap.records.digest import Observations
from pisnap.records.paths import normal_path
from pisnap.records.problems import Located
from pisnap.records.worklog import Worklog
from pisnap.sources import kankaku
from pisnap.sources.board import read_boards
from pisnap.sources.extension_logs import read_extension_logs
from pisnap.sources.locations import Locations


def with_worklogs(history: History, locations: Locations) -> History:
    if locations.worklogs:  # named ones stand in for those that would be discovered
        locations = replace(locations, discover=False)
    cwds = (file.header.cwd for one in history.sessions for file in one.all_files)
    names = dict.fromkeys((locations.kankaku_dir, ".kankaku"))
    folders = locations.project_folders(cwds)
    candidates = [folder / name / kankaku.FILE_NAME for folder in folders for name in names]
    if locations.discover and os.path.isabs(locations.kankaku_dir):
        candidates.append(Path(locations.kankaku_dir, kankaku.FILE_NAME))

    worklogs, problems = [], list(history.problems)
    for path in _distinct([*locations.worklogs, *filter(os.path.lexists, candidates)]):
        records, found = kankaku.read_worklog(path)
        worklogs.append(Worklog(path, records))
        problems += [Located(path, problem) for problem in found]
    return replace(history, worklogs=worklogs, problems=problems)


def with_agent_records(history: History, locations: Locations) -> History:
    """Boards and extensions' own logs, which serve all sessions at once."""
    problems: list[Located] = list(history.problems)
    observed: Observations = {}
    found = []
    for agent_dir in _distinct(locations.agent_dirs):
        found += read_boards(agent_dir, problems)
        read_extension_logs(agent_dir, observed, problems)
    boards = _merged(found)

    # A digest knows spend by the quarter hour, and cards change hands at any moment.
    owners = {card.owner_session for board in boards for card in board.cards}
    paid = {one.key: _payments(one) for one in history.sessions if one.id in owners}
    return replace(
        history,
        problems=problems,
        boards=boards,
        payments=paid,
        observed=observed,
        named_folders=[normal_path(os.path.realpath(one)) for one in locations.project_dirs],
    )


def _distinct(paths: Iterable[Path]) -> list[str]:
    return list({os.path.realpath(path): os.path.abspath(path) for path in paths}.values())


def _merged(boards: list[Board]) -> list[Board]:
    """Of two copies of one board, as in a backup, the one written to last."""

    def last_change(board: Board) -> tuple[int, int]:
        times = [card.updated for card in board.cards] + [stub.at for stub in board.dropped]
        return max(times, default=0), len(times)

    latest = {board.key: board for board in sorted(boards, key=last_change)}
    return [latest[key] for key in sorted(latest)]


def _payments(session: Session) -> list[Payment]:
    return payments(posting for file in session.all_files for posting in read_postings(file))
