"""Counting what the selected steps did: prompts, tool calls, offers and marks."""

from collections import Counter, defaultdict
from itertools import chain, compress

from msgspec import Struct
from msgspec.structs import astuple

from pisnap.facts.log import Action, Command, Kind, Offer
from pisnap.ledger.filters import Filter
from pisnap.ledger.model import Stretch
from pisnap.ledger.selection import Excerpt, Selection


class ToolUse(Struct, array_like=True, gc=False):
    calls: int = 0
    results: int = 0
    failures: int = 0
    without_result: int = 0
    nested_calls: int = 0
    nested_failures: int = 0
    timed: int = 0
    duration_ms: int = 0
    with_usage: int = 0


class _SessionCounts(Struct, array_like=True, gc=False):
    tools: dict[str, ToolUse]
    marks: dict[str, dict[str, int]]
    offers: set[Offer]
    commands: set[tuple[str, str]] | None = None
    prompts: int = 0


class StepCounts:
    def __init__(self, selection: Selection) -> None:
        sessions = selection.memo.each(_count, selection.excerpts, selection.filter)
        self.prompts = sum(counts.prompts for counts in sessions)
        self.marks: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by topic and name
        uses = defaultdict(list)
        for counts in sessions:
            for tool, use in counts.tools.items():
                uses[tool].append(astuple(use))
            for topic, marks in counts.marks.items():
                self.marks[topic].update(marks)
        self.tools = {tool: ToolUse(*map(sum, zip(*uses[tool], strict=True))) for tool in uses}

        # Counts of sessions: those that logged what was on offer, and those that offered each.
        offers = [counts.offers for counts in sessions if counts.offers]
        self.inventoried = len(offers)
        self.offered_tools = Counter(
            chain(*({tool for offer in own for tool in offer.tools} for own in offers))
        )
        self.offered_skills = Counter(
            chain(*({skill for offer in own for skill in offer.skills} for own in offers))
        )
        commands = [counts.commands for counts in sessions if counts.commands is not None]
        self.commands_inventoried = len(commands)
        self.offered_commands = Counter(chain(*commands))  # by name and source


def _count(excerpt: Excerpt, filter: Filter) -> _SessionCounts:
    counts = _SessionCounts(defaultdict(ToolUse), defaultdict(Counter), set())
    for stretch in excerpt.stretches:
        _count_steps(counts, stretch, filter)
        _count_calls(counts, stretch, filter)
        if not filter.models:  # a mark names no model
            _count_marks(counts, stretch)
    if lists := [listed for stretch in excerpt.stretches for listed in _command_lists(stretch)]:
        counts.commands = {(command.name, command.source) for command in chain(*lists)}
    return counts


def _count_steps(counts: _SessionCounts, stretch: Stretch, filter: Filter) -> None:
    log, rows = stretch.file.log, slice(stretch.steps.start, stretch.steps.stop)
    numbers, timed = log.steps.action[rows], set()
    for number, count in Counter(numbers).items():
        action = log.actions[number]
        if action.offer is not None:
            counts.offers.add(log.offers[action.offer])
        # A subagent's prompts are written by its parent, not by the user.
        elif action.kind is Kind.PROMPT and not stretch.file.launcher:
            counts.prompts += count
        elif action.kind is Kind.TOOL and filter.keeps_model(action.model):
            _add_results(counts.tools[action.tool], action, count)
            timed |= {number} if action.is_timed else set()
    pairs = zip(numbers, log.steps.duration_ms[rows], strict=True)
    for number, duration_ms in compress(pairs, map(timed.__contains__, numbers)) if timed else ():
        counts.tools[log.actions[number].tool].duration_ms += duration_ms


def _add_results(use: ToolUse, action: Action, count: int) -> None:
    use.results += count
    use.failures += count * (action.status == "failed")
    use.timed += count * action.is_timed
    use.with_usage += count * action.has_usage


def _count_calls(counts: _SessionCounts, stretch: Stretch, filter: Filter) -> None:
    log, within = stretch.file.log, stretch.file.log.calls.within(stretch.steps)
    rows, end = slice(within.start, within.stop), filter.period.end
    numbers = log.calls.action[rows]
    # A result after the period's end must not change the period's report when it arrives.
    unanswered = list(compress(numbers, [not 0 < at < end for at in log.calls.answered_at[rows]]))
    for number, count in Counter(numbers).items():
        if not filter.keeps_model((action := log.actions[number]).model):
            continue
        use = counts.tools[action.tool]
        if action.is_nested:
            use.nested_calls += count
            use.nested_failures += count * (action.status == "failed")
        else:
            use.calls += count
            use.without_result += unanswered.count(number)


def _count_marks(counts: _SessionCounts, stretch: Stretch) -> None:
    log, rows = stretch.file.log, stretch.file.log.marks.within(stretch.steps)
    for _, counter, count in log.marks.sliced(slice(rows.start, rows.stop)):
        topic, name = log.counters[counter]
        counts.marks[topic][name] += count


def _command_lists(stretch: Stretch) -> list[list[Command]]:
    """Each list of commands that was in force during a stretch."""
    lists, steps = stretch.file.log.commands, stretch.steps
    first = max((step for step in lists if step <= steps.start), default=steps.start)
    return [commands for step, commands in lists.items() if first <= step < steps.stop]
