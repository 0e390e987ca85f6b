"""Turning the summaries of linked logs into requests, apart from what subagents' logs show.

A log is read alone, so it cannot tell how much of a summary is in other files. Only requests that
began before a summary are held against it, so later work leaves a closed period alone.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from pisnap.facts.history import LogFile
from pisnap.facts.log import Action, Kind, Log, Requests, Rollup, Summary, SummaryMatch
from pisnap.facts.paths import path_ending
from pisnap.facts.problems import Code, Located, Problem
from pisnap.facts.tally import Tally, flat_tally, logged_fields, total

# A subagent may write its last entry just after its launcher has reported it.
_LATE_MS = 5000
# A cost that is left without tokens, up to this size, comes from rounding.
_ROUNDING_NANOS = 100_000


class _RequestRow(NamedTuple):
    action: Action
    tally: Tally
    rollup: Rollup | None


def take(wanted: Tally, pool: Tally) -> tuple[Tally, Tally]:
    """Split `pool` into what `wanted` can have of it and what remains."""
    available = (*_counts(pool), pool.cost)
    taken = list(map(min, (*_counts(wanted), wanted.cost), available))
    left = [have - took for have, took in zip(available, taken, strict=True)]
    return flat_tally(*taken), flat_tally(*left)


def settle_summaries(files: Sequence[LogFile]) -> list[Located]:
    """Add each log's summaries to its requests, and return the doubts that remain."""
    problems: list[Located] = []
    relatives = _Relatives(files)
    # Youngest first, as what a subagent delegated is part of what it spent.
    for file in reversed(files):
        if file.log.summaries:
            settlement = _Settlement(file, relatives)
            file.log = _with_rows(file.log, list(settlement.rows()))
            problems += settlement.problems
        if file.log.runs:
            problems += _missing_subagents(file)
    return sorted(problems, key=lambda found: (found.path, found.problem.at or 0))


class _Relatives:
    """The logs whose requests a log's summaries could repeat."""

    def __init__(self, files: Iterable[LogFile]) -> None:
        self._started_by: defaultdict[object, list[LogFile]] = defaultdict(list)
        self._in_folder: defaultdict[str, list[LogFile]] = defaultdict(list)
        for file in files:
            self._in_folder[file.header.cwd].append(file)
            if above := file.launcher or file.parent:
                self._started_by[above.header.id, above.header.cwd].append(file)
            elif file.header.parent:
                self._started_by[path_ending(file.header.parent, 1)].append(file)

    def started_by(self, file: LogFile, is_inherited: bool) -> list[LogFile]:
        """The logs that its session started or, for what it inherited, its origins did."""
        writers = file.lineage() if is_inherited else [file]
        found = [
            other
            for writer in writers
            for other in self._started_by[writer.header.id, writer.header.cwd]
        ]
        if is_inherited and (missing := writers[-1].header.parent):
            found += self._started_by[path_ending(missing, 1)]
        seen = set(writers)
        return [
            other
            for other in found
            if other not in seen and (other.is_subagent or _is_fresh(other))
        ]

    def begun_beside(self, file: LogFile) -> list[LogFile]:
        """Other sessions that began later in its folder. A subagent need not name its launcher."""
        header = file.header
        others = (other for other in self._in_folder[header.cwd] if other.header.id != header.id)
        return [
            other for other in others if other.header.born > header.born and not other.header.parent
        ]

    def with_subagents(self, files: Iterable[LogFile]) -> list[LogFile]:
        found, pending = dict[LogFile, None](), list(files)
        while pending:
            if (file := pending.pop()) not in found:
                found[file] = None
                pending += [child for child in self.started_by(file, False) if child.is_subagent]
        return list(found)


class _SummaryAccount:
    """The requests in some logs that no summary has repeated yet."""

    def __init__(self, files: Iterable[LogFile]) -> None:
        # A backup of a log holds the same requests.
        requests = {key: request for file in files for key, request in _own_requests(file)}
        self._pending = deque(sorted(requests.values(), key=lambda request: request[0]))
        self._left = Tally()

    def take(self, wanted: Tally, at: int) -> Tally:
        """Use up as much of `wanted` as was spent by this time."""
        while self._pending and self._pending[0][0] <= at + _LATE_MS:
            self._left = total([self._left, self._pending.popleft()[1]])
        taken, self._left = take(wanted, self._left)
        return taken

    def take_exactly(self, wanted: Tally, at: int) -> bool:
        """Use up the next requests if their tokens add up to just those of `wanted`."""
        spent = Tally()
        for count, (began, tally) in enumerate(self._pending, start=1):
            spent = total([spent, tally])
            if began > at + _LATE_MS or spent.tokens > wanted.tokens:
                break
            if wanted.tokens and _counts(spent) == _counts(wanted):
                for _ in range(count):
                    self._pending.popleft()
                return True
        return False

    def has_any(self, at: int) -> bool:
        return bool(self._pending) and self._pending[0][0] <= at


class _Settlement:
    def __init__(self, file: LogFile, relatives: _Relatives) -> None:
        self.problems: list[Located] = []
        self._file, self._relatives = file, relatives
        self._account_of = cache(lambda log_file: _SummaryAccount([log_file]))
        self._pool_of = cache(self._new_pool)
        self._suspects = cache(self._find_suspects)

    def rows(self) -> Iterator[tuple[int, _RequestRow]]:
        """The requests that the summaries amount to, each with its step."""
        log = self._file.log
        rules = {
            SummaryMatch.WHOLE: self._whole,
            SummaryMatch.POOL: self._pooled,
            SummaryMatch.GUESS: self._guessed,
        }
        for step, summaries in log.summaries.items():
            rows = [
                row
                for summary in summaries
                for row in rules[summary.match](summary, log.steps.at[step])
            ]
            for position, row in enumerate(rows, start=1):
                rollup = row.rollup and replace(row.rollup, position=position)
                yield step, row._replace(rollup=rollup)

    def _whole(self, summary: Summary, at: int) -> Iterator[_RequestRow]:
        child = self._file.children.get(summary.child)
        if child.log.shows_usage() if child else self._is_in_another_log(summary, at):
            yield from _repeated(summary, summary.tally)
        elif summary.child and not summary.is_logged:
            # Another result may report the same run again, which the ledger sees to.
            yield _RequestRow(summary.action, summary.tally, Rollup(summary.run, summary.child, 0))
        else:
            yield _counted(summary, summary.tally)

    def _pooled(self, summary: Summary, at: int) -> Iterator[_RequestRow]:
        pool = self._pool_of(summary.child, at < self._file.header.born)
        shown, rest = take(pool.take(summary.tally, at), summary.tally)
        if not (shown.tokens or shown.cost):
            yield _counted(summary, summary.tally)
        elif rest.tokens or rest.cost > _ROUNDING_NANOS:
            yield from _repeated(summary, shown)
            yield _counted(summary, rest)
        else:
            yield from _repeated(summary, summary.tally)

    def _guessed(self, summary: Summary, at: int) -> Iterator[_RequestRow]:
        if self._is_in_another_log(summary, at):
            yield from _repeated(summary, summary.tally)
            return
        yield _RequestRow(summary.action, summary.tally, None)
        if at >= self._file.header.born and any(
            self._account_of(suspect).has_any(at)
            and (summary.says_delegated or _uses_model(suspect, summary.action.model))
            for suspect in self._suspects_for(summary, at)
        ):
            self.problems.append(Located(self._file.path, Problem(Code.POSSIBLE_REPEAT, at=at)))

    def _is_in_another_log(self, summary: Summary, at: int) -> bool:
        accounts = map(self._account_of, self._suspects_for(summary, at))
        return any(account.take_exactly(summary.tally, at) for account in accounts)

    def _suspects_for(self, summary: Summary, at: int) -> Iterator[LogFile]:
        looks_beside = summary.match is SummaryMatch.GUESS and summary.says_delegated
        suspects = self._suspects(at < self._file.header.born, looks_beside)
        return (suspect for suspect in suspects if suspect.header.born <= at)

    def _find_suspects(self, is_inherited: bool, looks_beside: bool) -> list[LogFile]:
        """The logs that a summary could repeat, although it does not name them."""
        file, named = self._file, set(self._file.children.values())
        found = self._relatives.started_by(file, is_inherited)
        found += self._relatives.begun_beside(file) if looks_beside else []
        return [other for other in found if other not in named]

    def _new_pool(self, child: str, is_inherited: bool) -> _SummaryAccount:
        file = self._file
        if child:
            members = [file.children[child]] if child in file.children else []
        else:
            members = [
                child
                for child in self._relatives.started_by(file, is_inherited)
                if child.is_subagent
            ]
            # A launcher that was never saved is named by no header.
            members += [child for child in file.children.values() if not child.header.parent]
        return _SummaryAccount(self._relatives.with_subagents(members))


def _counted(summary: Summary, tally: Tally) -> _RequestRow:
    return _RequestRow(
        summary.action, tally, Rollup(summary.run, summary.child, 0, is_repeated=False)
    )


def _repeated(summary: Summary, tally: Tally) -> Iterator[_RequestRow]:
    """A row that only leads from the agent's own total to ours, if that total includes it."""
    if summary.is_logged:
        action = replace(summary.action, kind=Kind.SUBAGENT)
        yield _RequestRow(action, tally, Rollup(summary.run, summary.child, 0, is_repeated=True))


def _with_rows(log: Log, added: list[tuple[int, _RequestRow]]) -> Log:
    """A log with more requests. Their actions are numbered last, so earlier rows stay in place."""
    if not added:
        return log
    actions = dict.fromkeys(row.action for _, row in added)
    numbers = {action: number for number, action in enumerate(actions, len(log.actions))}
    rows, rollups = list(log.requests.sliced()), dict(log.rollups)
    for step, row in sorted(added, key=lambda pair: numbers[pair[1].action]):
        if row.rollup:
            rollups[len(rows)] = row.rollup
        rows.append((step, numbers[row.action], 0, False, *logged_fields(row.tally)))
    return replace(
        log, actions=[*log.actions, *actions], requests=Requests.of(rows), rollups=rollups
    )


def _missing_subagents(file: LogFile) -> Iterator[Located]:
    """The runs that ended and whose spend is neither in a log of their own nor in a summary."""
    log = file.log
    summaries = [summary for group in log.summaries.values() for summary in group]
    if any(summary.match is SummaryMatch.POOL and not summary.child for summary in summaries):
        return
    notes = [(log.steps.at[step], note) for step, note in log.run_notes()]
    known = {note.child for _, note in notes if note.reported} | {"", *file.children}
    for at, note in notes:
        if note.child not in known and note.status == "succeeded" and at >= file.header.born:
            known.add(note.child)
            yield Located(file.path, Problem(Code.MISSING_SUBAGENT, at=at))


def _own_requests(file: LogFile) -> Iterator[tuple[object, tuple[int, Tally]]]:
    """A key for each request that a log made, with its start and its tally."""
    log, steps = file.log, file.log.steps
    keys, at, duration_ms = steps.key, steps.at, steps.duration_ms
    born = log.header.born if log.header else 0
    for row, (step, _, _, _, *tally) in enumerate(log.requests.sliced()):
        rollup = log.rollups.get(row)
        if at[step] >= born and not (rollup and rollup.is_repeated is not False):
            yield (keys[step], *tally), (at[step] - duration_ms[step], Tally(*tally))


def _is_fresh(file: LogFile) -> bool:
    """Whether a log inherited nothing, unlike a fork."""
    return not file.log.steps.rows or file.log.steps.at[0] >= file.header.born


def _uses_model(file: LogFile, model: str) -> bool:
    return any(action.model == model for action in file.log.actions)


def _counts(tally: Tally) -> tuple[int, int, int, int]:
    return tally.input, tally.output, tally.cache_read, tally.cache_write
