"""Agents' saved output, of which a file may hold several sessions, and no time."""

from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from pisnap.facts.history import LogFile
from pisnap.facts.instants import NO_TIME
from pisnap.facts.log import Log
from pisnap.facts.problems import Code, Located, Problem


def as_one_file(logs: Sequence[Log], problems: list[Problem], size: int) -> Log:
    """The first of a file's logs, with the file's problems and the others nested in it."""
    first, *others = logs or [Log(None, [])]
    first.problems, first.size = problems, size
    first.nested = {f"+{quote(log.header.id, safe='')}.jsonl": log for log in others if log.header}
    return first


def undated_output(files: Iterable[LogFile]) -> Iterator[Located]:
    """A problem for each saved output that counts, although nothing tells when it was written."""
    detail = "keep the session's log or, of Claude Code, `--output-format stream-json --verbose`"
    for file in (file for file in files if file.log.relayed):
        counted = set(file.log.requests.step) - file.repeated_steps
        if any(file.log.steps.at[step] == NO_TIME for step in counted):
            yield Located(file.path, Problem(Code.UNDATED_OUTPUT, detail=detail), file.is_archived)
