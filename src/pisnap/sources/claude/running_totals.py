"""Holding Claude Code's own running total against the requests that its logs show."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product, takewhile

from pisnap.facts.history import LogFile
from pisnap.facts.instants import END_OF_TIME
from pisnap.facts.log import RunningTotal
from pisnap.facts.tally import Tally
from pisnap.sources.claude.usage import SEARCH_NANOS

_FIELDS = ("input", "output", "cache_read", "cache_write", "cache_write_1h", "cost")

_Sums = Counter[tuple[str, str]]  # by field and model


def find_unlogged(files: Sequence[LogFile]) -> None:
    """Note in each session's log by how much its total rose beyond its requests."""
    below: defaultdict[LogFile, dict[str, LogFile]] = defaultdict(dict)
    for file in files:
        below[file.root].setdefault(file.header.id, file)  # a fork may have copied a subagent's
    for file in files:
        if file.log.running_totals and not file.launcher:
            for step, rise, span in _rises(file):
                for member in (file, *(child for child in below[file].values() if child.launcher)):
                    _subtract_requests(rise, member, span)
                left = left_over(rise)
                for model, known in file.log.unlogged.get(step, {}).items():
                    left.setdefault(model, Tally()).searches = known.searches
                if left:
                    file.log.unlogged[step] = left


def _rises(file: LogFile) -> Iterator[tuple[int, _Sums, tuple[int, int]]]:
    """For each run of the program: its last step, what it added to the total, and its times."""
    log, start = file.log, file.header.born
    totals = {total.step: total for total in log.running_totals}
    before: RunningTotal | None = None
    for step, total in totals.items():
        end = log.steps.at[step + 1] if step + 1 < log.steps.rows else END_OF_TIME
        is_carried_over = before is None and bool(file.origin) and total.since < file.header.born
        if is_carried_over:
            before = _carried_over(file, total)
        if before and before.since == total.since:
            rise = sums(total.by_model)
            rise.subtract(sums(before.by_model))
            yield step, rise, (start, end)
        elif not is_carried_over or _began_anew(file, total):
            yield step, sums(total.by_model), (max(start, total.since), end)
        before, start = total, max(end, start)


def _carried_over(fork: LogFile, total: RunningTotal) -> RunningTotal | None:
    """The parent's total at the time of the fork."""
    log = fork.parent.log if fork.parent else None
    earlier = [
        carried
        for carried in (log.running_totals if log else ())
        if log and carried.since == total.since and log.steps.at[carried.step] < fork.header.born
    ]
    return earlier[-1] if earlier else None


def _began_anew(fork: LogFile, total: RunningTotal) -> bool:
    """Whether the count began after all that a fork copied, as it does for `/branch`."""
    return all(not total.since <= at < fork.header.born for at in fork.log.steps.at)


def sums(by_model: Mapping[str, Tally]) -> _Sums:
    pairs = product(by_model, _FIELDS)
    return Counter({(name, model): getattr(by_model[model], name) for model, name in pairs})


def _subtract_requests(rise: _Sums, file: LogFile, span: tuple[int, int]) -> None:
    log = file.log
    columns = {name: log.requests.tally_column(name) for name in _FIELDS if name != "cost"}
    first, searches = _repeated_steps(file), log.requests.tally_column("searches")
    for ordered in log.in_time_order():
        steps = range(max(ordered.start, first), max(ordered.stop, first))
        steps = log.between(steps, *span)
        for step in filter(steps.__contains__, log.unlogged):
            for model, tally in log.unlogged[step].items():
                rise["cost", model] -= tally.searches * SEARCH_NANOS
        for action, rows in log.requests.within(steps):
            fees = sum(searches[rows.start : rows.stop]) * SEARCH_NANOS
            rise["cost", log.actions[action].model] -= fees
            for name, column in columns.items():
                rise[name, log.actions[action].model] -= sum(column[rows.start : rows.stop])


def _repeated_steps(file: LogFile) -> int:
    """How many steps at its start a subagent took over from its launcher."""
    if not (file.launcher and file.log.steps.key[0] in file.launcher.log.steps.key):
        return 0
    known = set(file.launcher.log.steps.key)
    return len(list(takewhile(known.__contains__, file.log.steps.key)))


def left_over(rise: _Sums) -> dict[str, Tally]:
    """What is left for each model. The total files a fallback under the model that was asked."""
    surplus: Counter[str] = Counter()
    for (name, _), count in rise.items():
        surplus[name] += count
    left: defaultdict[str, Tally] = defaultdict(Tally)
    for (name, model), count in sorted(rise.items()):
        if (share := min(count, surplus[name])) > 0:
            setattr(left[model], name, share)
            surplus[name] -= share
    return {model: tally for model, tally in left.items() if tally.tokens or tally.cost}
