"""What only the running total of a session of version 2 shows: titles, and reverted turns."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pisnap.facts.history import LogFile
from pisnap.facts.instants import END_OF_TIME
from pisnap.facts.log import NO_MODEL, Log, RunningTotal
from pisnap.facts.tally import Tally, to_nanos, total
from pisnap.sources.opencode.shapes import MessagePart, StoredMessage, StoredSession, TokenCounts

_FIELDS = ("input", "output", "cache_read", "cache_write", "cost")


def beyond_messages(session: StoredSession, log: Log) -> list[RunningTotal]:
    """By how much a session's total exceeds its messages, noted at its first step in version 2.

    An imported session's total starts at the sum of its messages, and a fork's at zero.
    """
    if not (session.total and log.steps.rows):
        return []
    born = session.info.time.created or 0
    until = session.imported_at or END_OF_TIME
    held = [message for message in session.old.values() if message.at <= until]
    held += [row for row in session.new if row.at >= born or not session.forked_from]
    left = _less(_tally(session.total), list(map(_tally, held)))
    since = max(born, session.imported_at)
    step = min(bisect_left(log.steps.at, since), log.steps.rows - 1)
    return [RunningTotal(step, since, {NO_MODEL: left})] if left.tokens else []


def find_unlogged(files: Sequence[LogFile]) -> None:
    """Note what is left of each total, less the reverted turns that a fork or an archive has."""
    holders: defaultdict[str, list[tuple[Log, int]]] = defaultdict(list)
    for file in files:
        for id, until in _writers(file):
            holders[id].append((file.log, until))
    totalled = sorted((file for file in files if file.log.running_totals), key=_progress)
    for id, log in {file.header.id: file.log for file in totalled}.items():
        running, own = log.running_totals[0], set(log.steps.key)
        elsewhere = {
            other.steps.key[step]: other.requests.tally(row)
            for other, until in holders[id]
            if other is not log
            for row, step in enumerate(other.requests.step)
            if running.since <= other.steps.at[step] < until and other.steps.key[step] not in own
        }
        left = _less(running.by_model.get(NO_MODEL, Tally()), list(elsewhere.values()))
        if left.tokens:
            # Where OpenCode logged no cost, the session's model is the best guess at a price.
            models = (action.model for action in log.actions if action.model and not left.cost)
            _note(holders[id], log.steps.key[running.step], {next(models, NO_MODEL): left})


def _note(holders: Sequence[tuple[Log, int]], key: int, unlogged: dict[str, Tally]) -> None:
    """Note it at this step in each state of a session, as it is not yet known which owns that."""
    for log, until in holders:
        if until == END_OF_TIME and key in log.steps.key:
            log.unlogged[list(log.steps.key).index(key)] = unlogged


def _writers(file: LogFile) -> Iterator[tuple[str, int]]:
    """The sessions whose steps a log may hold, each with the time until which it does."""
    yield file.header.id, END_OF_TIME
    for fork, parent in pairwise(file.lineage()):
        yield parent.header.id, fork.header.born


def _progress(file: LogFile) -> tuple[int, int]:
    """An order in which the latest state of a session comes last."""
    left = file.log.running_totals[0].by_model.values()
    return file.log.latest, sum(tally.tokens for tally in left)


def _tally(record: StoredMessage | MessagePart) -> Tally:
    input, output, reasoning, read, write = (record.tokens or TokenCounts(0, 0)).counts
    return Tally(0, input, output + reasoning, read, write, cost=to_nanos(record.cost or 0))


def _less(whole: Tally, parts: Sequence[Tally]) -> Tally:
    taken = total(parts)
    left = {name: getattr(whole, name) - getattr(taken, name) for name in _FIELDS}
    # Rounding leaves up to a nano-dollar for each part.
    left["cost"] *= left["cost"] > len(parts)
    return Tally(**{name: max(count, 0) for name, count in left.items()})
