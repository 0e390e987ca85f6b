"""Querying the ledger: what it holds for a period, projects, a client and models."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from pisnap.facts.instants import MINUTE_MS
from pisnap.facts.log import Kind
from pisnap.facts.tally import Tally, total
from pisnap.ledger.book import Ledger
from pisnap.ledger.filters import Filter
from pisnap.ledger.model import Session, Stretch
from pisnap.ledger.spend import Spend

# Steps name no model, so under a model filter those count that lie in the same window as its use.
_WINDOW_MS = 15 * MINUTE_MS


@dataclass(eq=False)
class Excerpt:
    """What a filter leaves of one session."""

    session: Session
    stretches: list[Stretch] = field(default_factory=list)  # each begins and ends with activity
    spend: list[Spend] = field(default_factory=list)

    @cached_property
    def tally(self) -> Tally:
        return total([spend.tally for spend in self.spend])

    @cached_property
    def span(self) -> tuple[int, int] | None:
        """The times of its first and its last activity."""
        times = [at for stretch in self.stretches for at in (stretch.first, stretch.last)]
        return (min(times), max(times)) if times else None


@dataclass
class Selection:
    filter: Filter
    excerpts: list[Excerpt] = field(default_factory=list)
    copies: list[Spend] = field(default_factory=list)
    rollups: list[Spend] = field(default_factory=list)  # summaries of spend that is counted anyway

    @cached_property
    def stretches(self) -> list[Stretch]:
        return [stretch for excerpt in self.excerpts for stretch in excerpt.stretches]

    @cached_property
    def spend(self) -> list[Spend]:
        return [spend for excerpt in self.excerpts for spend in excerpt.spend]

    @cached_property
    def tally(self) -> Tally:
        return total([excerpt.tally for excerpt in self.excerpts])


def select(ledger: Ledger, filter: Filter) -> Selection:
    """A session is selected if it did anything in the period, or began in it."""
    selection = Selection(filter)
    for session in ledger.sessions_of(filter.client):
        if not filter.keeps_project(session.project):
            continue
        excerpt = Excerpt(session)
        for stretch in narrowed(ledger.stretches[session], filter):
            if stretch.is_copy:
                selection.copies += ledger.spend(stretch, filter)
                continue
            counted: list[Spend] = []
            for spend in ledger.spend(stretch, filter):
                is_repeated = (stretch.file, spend.rows[0]) in ledger.repeated_rollups
                (selection.rollups if is_repeated else counted).append(spend)
            excerpt.spend += counted
            excerpt.stretches += _around(counted, stretch, filter) if filter.models else [stretch]
        is_new = session.started is not None and filter.period.holds(session.started)
        if excerpt.stretches or (is_new and filter.keeps(session.clients) and not filter.models):
            selection.excerpts.append(excerpt)
    return selection


def narrowed(stretches: Iterable[Stretch], filter: Filter) -> Iterator[Stretch]:
    """The activity in these stretches that is the filter's client's and lies in its period."""
    period = filter.period
    for stretch in stretches:
        # A copy is dated by when it was made, so a new fork leaves a closed period alone.
        made = (stretch.file.header.started or 0) if stretch.is_copy else 0
        if made < period.end and filter.keeps(stretch.attribution.clients):
            start = 0 if made >= period.start else period.start
            yield from _active(stretch, stretch.file.log.between(stretch.steps, start, period.end))


def _active(stretch: Stretch, steps: range) -> Sequence[Stretch]:
    """These steps as a stretch, without the settings at either end; nothing if that is all."""
    actions, action = stretch.file.log.actions, stretch.file.log.steps.action
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while steps and actions[action[steps[end]]].kind is Kind.SETTING:
            steps = steps[rest]
    return [replace(stretch, steps=steps)] if steps else []


def _around(counted: list[Spend], stretch: Stretch, filter: Filter) -> Iterator[Stretch]:
    """The parts of a stretch that lie around the chosen models' requests and tool results."""
    log = stretch.file.log
    at, action = log.steps.at, log.steps.action
    times = [time for spend in counted for time in spend.times()]
    times += [
        at[step] for step in stretch.steps if filter.keeps_model(log.actions[action[step]].model)
    ]
    for window in sorted({time // _WINDOW_MS for time in times}):
        yield from _active(
            stretch, log.between(stretch.steps, window * _WINDOW_MS, (window + 1) * _WINDOW_MS)
        )
