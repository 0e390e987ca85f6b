"""Counting what the selected steps did: prompts, tool calls, offers and marks."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import chain, compress

from pisnap.facts.log import Action, Command, Kind, Offer
from pisnap.ledger.filters import Filter
from pisnap.ledger.model import Stretch
from pisnap.ledger.selection import Selection


@dataclass
class ToolUse:
    calls: int = 0
    results: int = 0
    failures: int = 0
    without_result: int = 0
    nested_calls: int = 0
    nested_failures: int = 0
    timed: int = 0
    duration_ms: int = 0
    with_usage: int = 0


class StepCounts:
    def __init__(self, selection: Selection) -> None:
        self.prompts = 0
        self.tools: defaultdict[str, ToolUse] = defaultdict(ToolUse)
        self.marks: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by topic and name
        # Counts of sessions: those that logged what was on offer, and those that offered each.
        self.inventoried = 0
        self.offered_tools: Counter[str] = Counter()
        self.offered_skills: Counter[str] = Counter()
        self.commands_inventoried = 0
        self.offered_commands: Counter[tuple[str, str]] = Counter()  # by name and source
        for excerpt in selection.excerpts:
            offers: set[Offer] = set()
            for stretch in excerpt.stretches:
                self._count_steps(stretch, selection.filter, offers)
                self._count_calls(stretch, selection.filter)
                if not selection.filter.models:  # a mark names no model
                    self._count_marks(stretch)
            self.inventoried += bool(offers)
            self.offered_tools.update({tool for offer in offers for tool in offer.tools})
            self.offered_skills.update({skill for offer in offers for skill in offer.skills})
            if lists := [
                listed for stretch in excerpt.stretches for listed in _command_lists(stretch)
            ]:
                self.commands_inventoried += 1
                self.offered_commands.update(
                    {(command.name, command.source) for command in chain(*lists)}
                )

    def _count_steps(self, stretch: Stretch, filter: Filter, offers: set[Offer]) -> None:
        log, rows = stretch.file.log, slice(stretch.steps.start, stretch.steps.stop)
        numbers, timed = log.steps.action[rows], set()
        for number, count in Counter(numbers).items():
            action = log.actions[number]
            if action.offer is not None:
                offers.add(log.offers[action.offer])
            # A subagent's prompts are written by its parent, not by the user.
            elif action.kind is Kind.PROMPT and not stretch.file.launcher:
                self.prompts += count
            elif action.kind is Kind.TOOL and filter.keeps_model(action.model):
                self._add_results(action, count)
                timed |= {number} if action.is_timed else set()
        pairs = zip(numbers, log.steps.duration_ms[rows], strict=True)
        for number, duration_ms in (
            compress(pairs, map(timed.__contains__, numbers)) if timed else ()
        ):
            self.tools[log.actions[number].tool].duration_ms += duration_ms

    def _add_results(self, action: Action, count: int) -> None:
        use = self.tools[action.tool]
        use.results += count
        use.failures += count * (action.status == "failed")
        use.timed += count * action.is_timed
        use.with_usage += count * action.has_usage

    def _count_calls(self, stretch: Stretch, filter: Filter) -> None:
        log, within = stretch.file.log, stretch.file.log.calls.within(stretch.steps)
        rows, end = slice(within.start, within.stop), filter.period.end
        numbers = log.calls.action[rows]
        # A result after the period's end must not change the period's report when it arrives.
        unanswered = list(
            compress(numbers, [not 0 < at < end for at in log.calls.answered_at[rows]])
        )
        for number, count in Counter(numbers).items():
            if not filter.keeps_model((action := log.actions[number]).model):
                continue
            use = self.tools[action.tool]
            if action.is_nested:
                use.nested_calls += count
                use.nested_failures += count * (action.status == "failed")
            else:
                use.calls += count
                use.without_result += unanswered.count(number)

    def _count_marks(self, stretch: Stretch) -> None:
        log, rows = stretch.file.log, stretch.file.log.marks.within(stretch.steps)
        for _, counter, count in log.marks.sliced(slice(rows.start, rows.stop)):
            topic, name = log.counters[counter]
            self.marks[topic][name] += count


def _command_lists(stretch: Stretch) -> list[list[Command]]:
    """Each list of commands that was in force during a stretch."""
    lists, steps = stretch.file.log.commands, stretch.steps
    first = max((step for step in lists if step <= steps.start), default=steps.start)
    return [commands for step, commands in lists.items() if first <= step < steps.stop]
