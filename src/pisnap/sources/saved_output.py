"""Agents' saved output, of which a file may hold several sessions, and no time."""

from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from pisnap.facts.history import LogFile
from pisnap.facts.log import Log
from pisnap.facts.problems import Code, Located, Problem

# The time of output that shows none. Its file's time would change with each copy.
NO_TIME = 1


def as_one_file(logs: Sequence[Log], problems: list[Problem], size: int) -> Log:
    """The first of a file's logs, with the file's problems and the others nested in it."""
    first, *others = logs or [Log(None, [])]
    first.problems, first.size = problems, size
    first.nested = {f"+{quote(log.header.id, safe='')}.jsonl": log for log in others if log.header}
    return first


def undated_output(files: Iterable[LogFile]) -> Iterator[Located]:
    """A problem for each saved output that counts, although nothing tells when it was written."""
    detail = "no line or id of this output shows a time, so it is dated 1970-01-01"
    for file in files:
        if file.log.relayed and file.log.steps.at[-1] == NO_TIME:
            yield Located(file.path, Problem(Code.UNDATED_ENTRY, detail=detail), file.is_archived)
