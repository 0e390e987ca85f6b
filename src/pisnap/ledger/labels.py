"""Which of a timer's labels held in each log, at any time."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import compress
from typing import NamedTuple

from pisnap.facts.history import LogFile, Origin
from pisnap.facts.instants import END_OF_TIME, Span
from pisnap.facts.log import Kind
from pisnap.ledger.client_rules import ClientRules
from pisnap.ledger.model import Clients, Labelling
from pisnap.ledger.rollups import launching_steps
from pisnap.ledger.tasks import LATE_START_MS, Timer


class Label(NamedTuple):
    """What a labelling means under the configuration: whose work follows."""

    clients: Clients | None = None  # None if it names none; nobody if that one is not configured
    folder: str = ""  # where it ran, if that is not its log's folder, as after an import
    hub_task: str = ""

    def otherwise(self, fallback: "Label") -> "Label":
        clients = fallback.clients if self.clients is None else self.clients
        return Label(clients, self.folder or fallback.folder, self.hub_task or fallback.hub_task)


class LabelChange(NamedTuple):
    at: int
    label: Label


class Labels:
    """The labels of each log. One holds until the next record, even a damaged or uncounted one.

    A subagent keeps the label under which it was launched, whatever its parent does meanwhile.
    """

    def __init__(self, timer: Timer, rules: ClientRules) -> None:
        self._timer, self._rules = timer, rules
        self._by_file: dict[LogFile, Sequence[LabelChange]] = {}
        self.of_origin = cache(lambda origin: self._changes(timer.labels_of_origin(origin), None))
        self._launches = cache(launching_steps)

    def of_file(self, file: LogFile) -> Sequence[LabelChange]:
        if file not in self._by_file:
            for each in (*file.launchers_until(self._by_file.__contains__), file):
                self._by_file[each] = self._of_file(each)
        return self._by_file[file]

    def of_record(self, record: Labelling, file: LogFile | None) -> Label:
        """A record's own label, without what its log's launcher adds."""
        has_moved = file and not file.log.folders and record.folder != file.header.cwd
        clients = self._rules.of_labels(record.labels)
        return Label(clients, record.folder if has_moved else "", record.hub_task)

    def at_launch(self, file: LogFile, at: int) -> Label:
        """The label that a subagent is given if it is set to work at this time."""
        if not file.launcher:
            changes = self.of_origin(file.origin or Origin()) if file.is_subagent else ()
            return in_force(changes, at)
        changes = self.of_file(file.launcher)
        is_first = bool(changes) and at <= _first_prompt(file) + LATE_START_MS
        return in_force(changes, min(at, self._called_at(file, file.launcher)) if is_first else at)

    def _called_at(self, file: LogFile, launcher: LogFile) -> int:
        """When its run was asked for. A later step of a chain starts long after that."""
        launches, at = self._launches(launcher), launcher.log.steps.at
        steps = (launches[key] for key in (file, *file.run_ids) if key in launches)
        return min((at[step] for step in steps), default=END_OF_TIME)

    def _of_file(self, file: LogFile) -> Sequence[LabelChange]:
        if file.launcher and not file.is_run:  # a further part of that log
            return self.of_file(file.launcher)
        own = self._changes(self._timer.labels_in(file), file)
        return list(self._of_subagent(file, own)) if file.is_subagent else own

    def _of_subagent(self, file: LogFile, own: Sequence[LabelChange]) -> Iterator[LabelChange]:
        yield LabelChange(0, self.at_launch(file, file.header.born))
        for start, end in _prompted_turns(file):
            # A background child logs itself as an orchestrator, which is not told the label.
            label = in_force(own, min(start + LATE_START_MS, end))
            yield LabelChange(start, label.otherwise(self.at_launch(file, start)))

    def _changes(self, records: Sequence[Labelling], file: LogFile | None) -> Sequence[LabelChange]:
        return [LabelChange(record.at, self.of_record(record, file)) for record in records]


def in_force(changes: Sequence[LabelChange], at: int) -> Label:
    position = bisect_right(changes, at, key=lambda change: change.at)
    return changes[position - 1].label if position else Label()


def cut_at_changes(
    file: LogFile, steps: range, changes: Sequence[LabelChange]
) -> Iterator[tuple[range, Label]]:
    """Steps that are in time order, cut wherever the label changes."""
    if not changes:
        yield steps, Label()
        return
    log = file.log
    at, action = log.steps.at, log.steps.action
    first = bisect_right(changes, at[steps[0]] - 1, key=lambda change: change.at)
    last = bisect_right(changes, at[steps[-1]], key=lambda change: change.at)
    start, label = steps.start, changes[first - 1].label if first else Label()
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
            log.actions[number].kind is Kind.SETTING for number in action[start:cut]
        )
        if change.label != label and start < cut and not is_setup:
            yield range(start, cut), label
            start = cut
        label = change.label
    if start < steps.stop:
        yield range(start, steps.stop), label


def _prompted_turns(file: LogFile) -> list[Span]:
    turns = file.log.turns
    spans = compress(zip(turns.start, turns.end, strict=True), turns.is_prompted)
    return sorted(span for span in spans if span[0] >= file.header.born)


def _first_prompt(file: LogFile) -> int:
    return next((start for start, _ in _prompted_turns(file)), file.header.born)
