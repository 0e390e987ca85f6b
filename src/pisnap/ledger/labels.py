"""Which kankaku label held in each log, at any time."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from pisnap.facts.history import LogFile, Origin
from pisnap.facts.log import Kind
from pisnap.facts.worklog import Remnant, WorkRecord
from pisnap.ledger.clients import ClientRules
from pisnap.ledger.model import Clients
from pisnap.ledger.work.joining import RecordIndex
from pisnap.ledger.work.matching import LATE_START_MS


class Change(NamedTuple):
    at: int
    clients: Clients | None  # None without a label; nobody if its client is not configured


class Labels:
    """A record's label holds in its log until the next record there, whatever became of that.

    A subagent keeps the label under which it was launched, whatever its parent does meanwhile.
    """

    def __init__(self, records: RecordIndex, rules: ClientRules) -> None:
        self._records, self._rules = records, rules
        self.of_file = cache(self._of_file)
        self.of_origin = cache(lambda origin: self._changes(records.of_origin(origin)))

    def at_launch(self, file: LogFile, at: int) -> Clients | None:
        """The label that a subagent is given if it is set to work at this time."""
        if file.launcher:
            return in_force(self.of_file(file.launcher), at)
        return in_force(self.of_origin(file.origin or Origin()), at) if file.is_subagent else None

    def _of_file(self, file: LogFile) -> Sequence[Change]:
        own = self._changes(self._records.of_file(file))
        return list(self._of_subagent(file, own)) if file.is_subagent else own

    def _of_subagent(self, file: LogFile, own: Sequence[Change]) -> Iterator[Change]:
        turns, born = file.log.turns, file.header.born
        yield Change(0, self.at_launch(file, born))
        for start, end, is_prompted in sorted(
            zip(turns.start, turns.end, turns.is_prompted, strict=True)
        ):
            if is_prompted and start >= born:
                # A background child logs itself as an orchestrator, which is not told the label.
                label = in_force(own, min(start + LATE_START_MS, end))
                yield Change(start, self.at_launch(file, start) if label is None else label)

    def _changes(self, records: Sequence[WorkRecord | Remnant]) -> Sequence[Change]:
        return [Change(record.start, self._rules.of_labels(record.labels)) for record in records]


def in_force(changes: Sequence[Change], at: int) -> Clients | None:
    position = bisect_right(changes, at, key=lambda change: change.at)
    return changes[position - 1].clients if position else None


def cut_at_changes(
    file: LogFile, steps: range, changes: Sequence[Change]
) -> Iterator[tuple[range, Clients | None]]:
    """Steps that are in time order, cut wherever the label changes."""
    if not changes:
        yield steps, None
        return
    log = file.log
    at, action = log.steps.at, log.steps.action
    first = bisect_right(changes, at[steps[0]] - 1, key=lambda change: change.at)
    last = bisect_right(changes, at[steps[-1]], key=lambda change: change.at)
    start, label = steps.start, changes[first - 1].clients if first else None
    for position, change in enumerate(changes[first:last], first):
        cut = log.between(range(start, steps.stop), 0, change.at).stop
        # A response that ends in the very millisecond in which a task begins is not that task's.
        while (
            cut < steps.stop
            and at[cut] == change.at
            and log.actions[action[cut]].kind is not Kind.PROMPT
        ):
            cut += 1
        # What was only set up before the first record, such as a name, was set up for it.
        is_setup = not position and all(
            log.actions[one].kind is Kind.SETTING for one in action[start:cut]
        )
        if change.clients != label and start < cut and not is_setup:
            yield range(start, cut), label
            start = cut
        label = change.clients
    if start < steps.stop:
        yield range(start, steps.stop), label
