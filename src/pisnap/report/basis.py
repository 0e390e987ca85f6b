"""What every section of one report starts from: the answer to its query of the ledger."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

from pisnap.billing.charged import Charged
from pisnap.config import Config
from pisnap.facts.extensions import TeamBoard, UmbraRun
from pisnap.facts.instants import NO_TIME, to_instant
from pisnap.facts.problems import Problem
from pisnap.ledger.core import Ledger
from pisnap.ledger.periods import Period
from pisnap.ledger.selection import Selection
from pisnap.ledger.tasks import Task
from pisnap.query import Query
from pisnap.report.dto.base import REVISION
from pisnap.report.names import Names
from pisnap.report.work_time import WorkTime


@dataclass(frozen=True)
class Basis:
    ledger: Ledger
    query: Query
    selection: Selection
    time: WorkTime
    set_aside: list[Task]
    umbra_runs: list[UmbraRun]
    boards: list[tuple[TeamBoard, str | None]]  # each with its project
    problems: list[Problem]
    names: Names
    revision: int = REVISION  # an earlier one only to verify a report of that

    @property
    def config(self) -> Config:
        return self.ledger.config

    @property
    def period(self) -> Period:
        return self.selection.filter.period

    @property
    def parts(self) -> list[Task]:
        """The tasks in the period, cut into days."""
        return self.time.parts

    @property
    def as_of(self) -> int | None:
        given = self.query.as_of
        return to_instant(given.replace(tzinfo=given.tzinfo or self.period.zone)) if given else None

    @cached_property
    def charged(self) -> Charged:
        return Charged(self.ledger)

    @property
    def blames_model_first(self) -> bool:
        """Whether a miss after a pause and a change of model is the change's, as in revision 2."""
        return self.revision < 3

    def local(self, at: int) -> datetime:
        return self.period.local(at)

    def days_with_data(self) -> tuple[date, date] | None:
        """The first and the last day on which anything happened."""
        times = [at for excerpt in self.selection.excerpts for at in excerpt.span or ()]
        if not self.query.models:  # which runs and boards do not follow
            times += [run.started for run in self.umbra_runs if run.started]
            cards = (card for board, _ in self.boards for card in board.cards)
            times += [
                move.at for card in cards for move in card.moves if self.period.holds(move.at)
            ]
        times += [at for outline in self.time.outlines for at in outline.starts]
        times = [at for at in times if at != NO_TIME] or times
        return (self.period.day(min(times)), self.period.day(max(times))) if times else None
