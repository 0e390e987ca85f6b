"""Narrowing a history to a period, projects and models, before anything is grouped."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache

from msgspec.structs import replace

from pisnap.accounting.history import LogFile, Session
from pisnap.accounting.merging import merged_spend, merged_tools
from pisnap.accounting.periods import Period
from pisnap.records.digest import Slot, Spend, ToolUse
from pisnap.records.instants import SLOT_MS
from pisnap.records.tally import Tally, total

# A file's path, and whether what it inherited is meant or its own entries.
Side = tuple[str, bool]
# The slots that are wanted of sessions that are not all one client's. Others are wanted whole.
Share = Mapping[Side, Sequence[range]]


@dataclass(frozen=True)
class Filter:
    period: Period
    models: tuple[str, ...] = ()
    share: Share = field(default_factory=dict)

    def divides(self, session: Session) -> bool:
        return (session.files[0].path, False) in self.share

    def in_share(self, side: Side, at: int) -> bool:
        return side not in self.share or any(at // SLOT_MS in one for one in self.share[side])

    def keeps_model(self, model: str) -> bool:
        return not self.models or matches_model(self.models, model)


@dataclass
class Excerpt:
    """What the filter leaves of one file. A slot's `spend` is what counts, and all of it."""

    file: LogFile
    slots: list[Slot]
    copies: list[Tally]
    rollups: list[Tally]

    @cached_property
    def spend(self) -> list[Spend]:
        return [spend for slot in self.slots for spend in slot.spend]

    @cached_property
    def tally(self) -> Tally:
        return total([spend.tally for spend in self.spend])


@dataclass
class SessionExcerpt:
    session: Session
    excerpts: list[Excerpt]

    @cached_property
    def slots(self) -> list[Slot]:
        return [slot for excerpt in self.excerpts for slot in excerpt.slots]

    @cached_property
    def tally(self) -> Tally:
        return total([excerpt.tally for excerpt in self.excerpts])


@dataclass
class Selection:
    filter: Filter
    sessions: list[SessionExcerpt]
    copies: Tally
    rollups: Tally

    @cached_property
    def slots(self) -> list[Slot]:
        return [slot for session in self.sessions for slot in session.slots]

    @cached_property
    def spend(self) -> list[Spend]:
        """Unlike a slot's rows, one of these may hold both priced and unpriced records."""
        return merged_spend(self.slots)

    @cached_property
    def tally(self) -> Tally:
        return total([session.tally for session in self.sessions])

    @cached_property
    def tools(self) -> dict[str, ToolUse]:
        return merged_tools(self.slots)

    def excerpts(self) -> Iterator[Excerpt]:
        return (excerpt for session in self.sessions for excerpt in session.excerpts)


def select(sessions: Sequence[Session], filter: Filter) -> Selection:
    """A session is selected if it did anything in the period, or began in it."""
    selected, copies, rollups = [], [], []
    for session in sessions:
        excerpts = [_excerpt(file, filter) for file in session.all_files]
        for excerpt in excerpts:
            copies += excerpt.copies
            rollups += excerpt.rollups
        began = session.files[0].header.started
        is_whole = not filter.models and not filter.divides(session)
        is_new = began is not None and filter.period.holds(began) and is_whole
        if is_new or any(excerpt.slots for excerpt in excerpts):
            selected.append(SessionExcerpt(session, excerpts))
    return Selection(filter, selected, total(copies), total(rollups))


def side_at(file: LogFile, at: int) -> Side:
    return file.path, at < file.header.born


def copied_at(file: LogFile, at: int) -> int:
    """A copy is dated by when it was made, so a new fork leaves a closed period alone."""
    return max(at, file.header.started or 0)


def _excerpt(file: LogFile, filter: Filter) -> Excerpt:
    period = filter.period
    in_period = period.slots
    excerpt = Excerpt(file, [], [], [])
    for part in file.owned:
        for slot in part.slots:
            if slot.index not in in_period:
                continue
            if filter.share and not filter.in_share((file.path, part.inherited), slot.first):
                continue
            if slot.rollups:
                slot = _with_counted_rollups(slot, excerpt, filter)
            if filter.models:
                slot = _for_models(slot, filter)
            if not filter.models or slot.spend or slot.tools:
                excerpt.slots.append(slot)
    excerpt.copies = [
        spend.tally
        for part in file.copies
        for slot in part.slots
        if period.holds(copied_at(file, slot.index * SLOT_MS))
        and filter.in_share((file.path, part.inherited), slot.first)
        for spend in (*slot.spend, *(rollup.spend for rollup in slot.rollups))
        if filter.keeps_model(spend.model)
    ]
    return excerpt


def _with_counted_rollups(slot: Slot, excerpt: Excerpt, filter: Filter) -> Slot:
    counted = []
    for rollup in slot.rollups:
        if not filter.keeps_model(rollup.spend.model):
            continue
        if (rollup.entry, rollup.run) in excerpt.file.counted_rollups:
            counted.append(rollup)
        else:
            excerpt.rollups.append(rollup.spend.tally)
    return replace(slot, spend=slot.spend + [rollup.spend for rollup in counted], rollups=counted)


def _for_models(slot: Slot, filter: Filter) -> Slot:
    """A tool call goes with the model that made it. Prompts and their marks name no model."""
    return replace(
        slot,
        spend=[spend for spend in slot.spend if filter.keeps_model(spend.model)],
        tools=[use for use in slot.tools if filter.keeps_model(use.model)],
        open_calls=[call for call in slot.open_calls if filter.keeps_model(call.model)],
        marks={},
    )


@lru_cache(maxsize=4096)
def matches_model(globs: tuple[str, ...], model: str) -> bool:
    """A glob may name a model with or without its provider, in any letter case."""
    name = f"/{model.lower()}"
    return bool(model) and any(fnmatchcase(name, f"*/{glob.lower()}") for glob in globs)
