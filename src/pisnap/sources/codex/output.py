"""The saved output of `codex exec --json`.

It has no time, folder or model. Each turn ends with the total of its whole thread, earlier runs
included, so a log holds those totals, and linking takes off what other files show.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from pisnap.facts.history import LogFile
from pisnap.facts.instants import NO_TIME
from pisnap.facts.log import Action, Header, Kind, Log, Requests
from pisnap.facts.problems import Code, Problem
from pisnap.facts.tally import Tally, logged_fields, total
from pisnap.facts.text import clean_name
from pisnap.sources.codex.shapes import CodexCounts, CodexUsage, counts_of, tally_of
from pisnap.sources.codex.threads import time_in
from pisnap.sources.lines import DatedLine, LineReader
from pisnap.sources.saved_output import as_one_file
from pisnap.sources.transcript import Response, Workplace, key_of, to_log
from pisnap.textfiles import open_regular

FIRST_LINE = "thread.started"

_LINE_START = re.compile(r'\{\s*"type"\s*:\s*"(?:thread|turn|item)\.')
_FINISHED = Action(Kind.GENERATION, status="ok")
_UNFINISHED = Action(Kind.GENERATION, status="failed", is_partial=True)


class _Line(DatedLine):
    thread_id: str = ""
    usage: CodexUsage | None = None


def parse(path: str, size: int) -> Log | None:
    """The logs in a file of saved output; None if it is no such file."""
    # Each thread's total after each of its turns; None if that did not finish.
    threads: dict[str, list[CodexCounts | None]] = {}
    totals: list[CodexCounts | None] | None = None
    with open_regular(path) as file:
        lines = LineReader(file, size, _Line, _LINE_START)
        for line, _ in lines:
            if line.type == FIRST_LINE and line.thread_id:
                totals = threads.setdefault(clean_name(line.thread_id), [])
            elif line.type in ("turn.started", "turn.completed") and totals is None:
                lines.note(Code.UNREADABLE_LINE)  # its thread is unknown
            elif line.type == "turn.started" and totals is not None:
                totals.append(None)
            elif line.type == "turn.completed" and line.usage and totals is not None:
                if totals[-1:] == [None]:
                    totals.pop()
                totals.append(counts_of(line.usage))
    logs = [_log_of(thread, totals) for thread, totals in threads.items() if totals]
    problems = lines.problems if logs else [*lines.problems, Problem(Code.EMPTY_FILE)]
    return as_one_file(logs, problems, size) if threads else None


def _log_of(thread: str, totals: Sequence[CodexCounts | None]) -> Log:
    at, place = time_in(thread) or NO_TIME, Workplace("")
    events = [
        Response(
            key_of(thread, counts, is_paid=True),
            at,
            place,
            action=_FINISHED,
            tally=tally_of(counts),
        )
        if counts
        else Response(key_of(thread, "unfinished"), at, place, action=_UNFINISHED)
        for counts in dict.fromkeys(totals)
    ]
    log = to_log(events, Header(thread, "", at, born=0, parent=None, version=0), [], 0)
    log.relayed = {0: thread}
    return log


def counted_once(files: Sequence[LogFile]) -> list[LogFile]:
    """These files, with each output cut down to what its thread's logs and earlier runs lack."""
    threads = {file.header.id for file in files if file.log.relayed}
    of_thread: defaultdict[str, list[LogFile]] = defaultdict(list)
    for file in files:
        if file.header.id in threads:
            of_thread[file.header.id].append(file)
    for family in of_thread.values():
        outputs = [file for file in family if file.log.relayed]
        _cut_down(outputs, [file for file in family if not file.log.relayed])
    return [file for file in files if file.log.requests.rows or not file.log.relayed]


def _cut_down(outputs: Sequence[LogFile], logs: Sequence[LogFile]) -> None:
    logged = _logged_total(logs)
    turns = [
        (_counts(file.log.requests.tally(row)), file, row)
        for file in outputs
        for row in range(file.log.requests.rows)
    ]
    turns.sort(key=lambda turn: turn[0])
    rises: dict[tuple[LogFile, int], Tally] = {}
    known = [logged] if logged else []
    for counts, file, row in turns if logged is not None or not logs else ():
        if not any(counts):  # a turn that did not finish, of which a log tells more
            rises |= {} if logs else {(file, row): Tally()}
        elif counts not in known and not (logged and _is_within(counts, logged)):
            # Some releases count anew when a thread is resumed.
            before = max((old for old in known if _is_within(old, counts)), default=(0,) * 5)
            rises[file, row] = tally_of(
                tuple(max(a - b, 0) for a, b in zip(counts, before, strict=True))
            )
            known.append(counts)
    for file in outputs:
        rows = [
            (*row[:4], *logged_fields(rises[file, position]))
            for position, row in enumerate(file.log.requests.sliced())
            if (file, position) in rises
        ]
        file.log = replace(file.log, requests=Requests.of(rows), misses={})


def _logged_total(logs: Sequence[LogFile]) -> CodexCounts | None:
    """The sum of a thread's logs; None if it has none, or went on from another thread."""
    if not logs or any(file.log.base for file in logs):
        return None
    by_key = {
        file.log.steps.key[step]: file.log.requests.tally(row)
        for file in logs
        for row, step in enumerate(file.log.requests.step)
    }
    return _counts(total([Tally(), *by_key.values()]))


def _counts(tally: Tally) -> CodexCounts:
    return tally.prompt_tokens, tally.output, tally.cache_read, tally.cache_write, tally.reasoning


def _is_within(counts: CodexCounts, more: CodexCounts) -> bool:
    """Whether no count exceeds the other's. The first releases' output lacks reasoning."""
    return all(a <= b for a, b in zip(counts[:4], more[:4], strict=True))
