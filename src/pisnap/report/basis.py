"""What every section of one report starts from."""

from dataclasses import dataclass
from datetime import date, datetime

from pisnap.accounting.clients import Assignment
from pisnap.accounting.history import History, Session
from pisnap.accounting.periods import Period
from pisnap.accounting.selection import Selection
from pisnap.accounting.work.measured import Measured
from pisnap.accounting.work.task import Task
from pisnap.accounting.work.time import Piece
from pisnap.config import Config
from pisnap.query import Query
from pisnap.records.board import Board
from pisnap.records.instants import to_datetime, to_instant
from pisnap.records.problems import Problem
from pisnap.records.umbra import UmbraRun
from pisnap.report.names import Names


@dataclass(frozen=True)
class Basis:
    history: History
    query: Query
    config: Config
    measured: Measured
    assignment: Assignment
    sessions: list[Session]  # of the chosen projects and client, in any period
    selection: Selection
    pieces: list[Piece]  # the work time in the period
    set_aside: list[Task]
    runs: list[UmbraRun]
    boards: list[tuple[Board, str | None]]  # each with its project
    problems: list[Problem]
    names: Names

    @property
    def period(self) -> Period:
        return self.selection.filter.period

    @property
    def as_of(self) -> int | None:
        given = self.query.as_of
        return to_instant(given.replace(tzinfo=given.tzinfo or self.period.zone)) if given else None

    def local(self, at: int) -> datetime:
        return to_datetime(at).astimezone(self.period.zone)

    def days_with_data(self) -> tuple[date, date] | None:
        """The first and the last."""
        times = [slot.first for slot in self.selection.slots]
        times += [run.started for run in self.runs if run.started]
        moves = (move for board, _ in self.boards for card in board.cards for move in card.moves)
        times += [move.at for move in moves if self.period.holds(move.at)]
        days = {piece.day for piece in self.pieces}
        days.update(map(self.period.day, (min(times), max(times)) if times else ()))
        return (min(days), max(days)) if days else None
