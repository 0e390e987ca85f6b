"""Querying the ledger: what it holds for a period, projects, a client and models."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import chain

from msgspec.structs import astuple, replace

from pisnap.facts.history import LogFile
from pisnap.facts.instants import QUARTER_HOUR_MS
from pisnap.facts.log import Action, Kind
from pisnap.facts.tally import Tally, total
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter
from pisnap.ledger.focus import StepLine, lines_of
from pisnap.ledger.memo import Memo
from pisnap.ledger.model import Session, Stretch
from pisnap.ledger.periods import Period
from pisnap.ledger.pricing import Pricer
from pisnap.ledger.spend import Spend, spend_in
from pisnap.prices.rates import Rate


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
        stretches = self.stretches or [spend.stretch for spend in self.spend]
        times = [at for stretch in stretches for at in (stretch.first, stretch.last)]
        return (min(times), max(times)) if times else None


@dataclass
class Selection:
    filter: Filter
    excerpts: list[Excerpt] = field(default_factory=list)
    copies: list[Spend] = field(default_factory=list)
    rollups: list[Spend] = field(default_factory=list)  # summaries of spend that is counted anyway
    memo: Memo = field(default_factory=Memo)

    @cached_property
    def stretches(self) -> list[Stretch]:
        return [stretch for excerpt in self.excerpts for stretch in excerpt.stretches]

    @cached_property
    def spend(self) -> list[Spend]:
        return [spend for excerpt in self.excerpts for spend in excerpt.spend]

    @cached_property
    def tally(self) -> Tally:
        return total([excerpt.tally for excerpt in self.excerpts])

    def unlogged(self, within: Iterable[Stretch] | None = None) -> list[tuple[str, int, Tally]]:
        """The model, time and sum of spend that only an agent's running total shows."""
        return [
            (model, stretch.file.log.steps.at[step], tally)
            for stretch in (self.stretches if within is None else within)
            for step, by_model in stretch.file.log.unlogged.items()
            if step in stretch.steps
            for model, tally in by_model.items()
            if self.filter.keeps_model(model)
        ]


def select(ledger: Ledger, filter: Filter, memo: Memo | None = None) -> Selection:
    """What a filter keeps of each session that did anything in its period, or began in it."""
    selection = Selection(filter, memo=memo or Memo())
    active = {
        session: list(narrowed(ledger.stretches[session], filter))
        for session in ledger.sessions_of(filter.client)
        if filter.keeps_project(session.project)
    }
    priced = _priced([*chain(*active.values())], filter, ledger.pricing, selection.memo)
    for session, stretches in active.items():
        excerpt = Excerpt(session)
        for stretch in stretches:
            spends = next(priced)
            if stretch.is_copy:
                # An archive's earlier state of a rewritten log is not reported as a copy.
                if not stretch.file.version:
                    selection.copies += spends
                continue
            excerpt.stretches.append(stretch)
            for spend in spends:
                if (row := (stretch.file, spend.rows[0])) in ledger.repeated_rollups:
                    selection.rollups.append(spend)
                elif row not in ledger.moved_rollups:
                    excerpt.spend.append(spend)
        for row in ledger.moved_to.get(session, ()):
            for step in narrowed([ledger.moved_rollups[row]], filter):
                excerpt.spend += (
                    spend for spend in ledger.spend(step, filter) if row[1] in spend.rows
                )
        if filter.models:
            excerpt.stretches = list(_around_models(excerpt, filter))
        if excerpt.stretches or excerpt.spend or _begins_in(session, filter):
            selection.excerpts.append(excerpt)
    return selection


def _priced(
    stretches: Sequence[Stretch], filter: Filter, pricing: Pricer, memo: Memo
) -> Iterator[list[Spend]]:
    """The spend of each stretch."""
    for stretch, sums in zip(stretches, memo.each(_sums, stretches, filter, pricing), strict=True):
        yield [Spend(stretch, range(*rows), *fields) for rows, fields in sums]


def _sums(
    stretch: Stretch, filter: Filter, pricing: Pricer
) -> list[tuple[tuple[int, int], tuple[date, Action, Tally, int, Rate | None]]]:
    """A stretch's spends as plain values: the bounds of the rows, and the other fields."""
    spends = chain.from_iterable(map(pricing.priced, spend_in(stretch, filter)))
    return [((spend.rows.start, spend.rows.stop), astuple(spend)[2:]) for spend in spends]


def days_with_spend(ledger: Ledger, period: Period) -> set[date]:
    """The days of a period on which any request was made, whatever its project or client."""
    stretches = narrowed(chain.from_iterable(ledger.stretches.values()), Filter(period))
    return {
        day
        for stretch in stretches
        if not stretch.is_copy
        for day, steps in stretch.by_day(period)
        if any(stretch.file.log.requests.within(steps))
    }


def session_name(ledger: Ledger, filter: Filter, excerpt: Excerpt, *, may_inherit: bool) -> str:
    """A session's name at the period's end, so that renaming it later changes no closed report."""
    session, end = excerpt.session, filter.period.end
    if excerpt.span and not filter.keeps(session.owners):
        end = excerpt.span[1] + 1  # a name given after this client's label may be for the next
    names = [
        (at, name)
        for stretch in ledger.stretches[session]
        if (file := stretch.file) in session.files and (file.header.started or 0) < end
        if filter.keeps(stretch.attribution.clients)
        if may_inherit or file.origin is None or not stretch.is_inherited
        for step, name in file.log.names.items()
        if step in stretch.steps and (at := file.log.steps.at[step]) < end
    ]
    if filter.keeps(session.owners):
        names += [
            named for file in session.files for named in file.log.side_names if named[0] < end
        ]
    return sorted(names, key=lambda named: named[0])[-1][1] if names else ""


def step_lines(ledger: Ledger, filter: Filter) -> list[StepLine]:
    """The steps of a focused session in order of time, on all its branches and with its copies."""
    lines = (
        line
        for stretch in narrowed(ledger.all_branches, filter)
        if filter.keeps_project(stretch.attribution.project)
        for line in lines_of(
            stretch, ledger.spend(stretch, filter), ledger.repeated_rollups, filter
        )
    )
    return sorted(lines, key=lambda line: line.at)


def _begins_in(session: Session, filter: Filter) -> bool:
    """Whether a filter keeps a session for its start alone, which has no model or branch."""
    if session.started is None or filter.models or filter.is_narrow:
        return False
    return filter.period.holds(session.started) and filter.keeps(session.owners)


def narrowed(stretches: Iterable[Stretch], filter: Filter) -> Iterator[Stretch]:
    """The activity in these stretches that is the filter's client's and lies in its period."""
    period = filter.period
    for stretch in stretches:
        # A copy is dated by when it was made, so a new fork leaves a closed period alone.
        made = (stretch.file.header.started or 0) if stretch.is_copy else 0
        is_kept = filter.keeps_whose(stretch.attribution)
        if made < period.end and is_kept and filter.keeps_git_branch(stretch.git_branch.name):
            start = 0 if made >= period.start else period.start
            yield from _active(stretch, stretch.file.log.between(stretch.steps, start, period.end))


def _active(stretch: Stretch, steps: range) -> Sequence[Stretch]:
    """These steps as a stretch, without the settings at either end; nothing if that is all."""
    actions, action = stretch.file.log.actions, stretch.file.log.steps.action
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while steps and actions[action[steps[end]]].kind is Kind.SETTING:
            steps = steps[rest]
    return [replace(stretch, steps=steps)] if steps else []


def _around_models(excerpt: Excerpt, filter: Filter) -> Iterator[Stretch]:
    """The quarter hours in which each log used the chosen models. Most steps name no model."""
    used: defaultdict[LogFile, set[int]] = defaultdict(set)
    for spend in excerpt.spend:
        used[spend.stretch.file].update(at // QUARTER_HOUR_MS for at in spend.times())
    for stretch in excerpt.stretches:
        log = stretch.file.log
        at, action = log.steps.at, log.steps.action
        named = (
            step for step in stretch.steps if filter.keeps_model(log.actions[action[step]].model)
        )
        used[stretch.file].update(at[step] // QUARTER_HOUR_MS for step in named)
    for stretch in excerpt.stretches:
        log, rest = stretch.file.log, stretch.steps
        while rest:
            quarter = log.steps.at[rest.start] // QUARTER_HOUR_MS
            steps = log.between(rest, 0, (quarter + 1) * QUARTER_HOUR_MS)
            yield from _active(stretch, steps) if quarter in used[stretch.file] else ()
            rest = rest[len(steps) :]
