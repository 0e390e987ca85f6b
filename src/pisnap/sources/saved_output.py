"""Agents' saved output, of which a file may hold several sessions, and no time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from urllib.parse import quote

import msgspec

from pisnap.facts.history import LogFile
from pisnap.facts.instants import NO_TIME
from pisnap.facts.log import Log
from pisnap.facts.problems import Code, Located, Problem
from pisnap.sources.lenient import decode_record
from pisnap.textfiles import open_regular, read_lines, read_small

_SUFFIXES = (".json", ".ndjson", ".log", ".out", ".txt")
_OPENING_BYTES, _MAX_DOCUMENT_BYTES = 2**18, 2**28
_SIGNS = (
    re.compile(rb'"type"\s*:\s*"(?:system|result|thread\.started)"'),
    re.compile(rb'"(?:session|thread)_id"\s*:'),
)
_DOCUMENT = re.compile(rb"\s*(?:\[\s*\{|\{[ \r]*\n)")


def is_saved_output(path: str) -> bool:
    """Whether a file that is not named like a log is an agent's output, by a look at its start."""
    return path.lower().endswith(_SUFFIXES) and _shows_output(_opening(path))


def is_document(path: str) -> bool:
    """Whether a file is output as one JSON value, a list or an indented result, and not lines."""
    return bool(_DOCUMENT.match(opening := _opening(path))) and _shows_output(opening)


def as_lines(path: str) -> bytes:
    """A document with an entry on each line. One that is torn becomes one damaged line."""
    data = read_small(path, _MAX_DOCUMENT_BYTES)
    entries = decode_record(data, list[msgspec.Raw]) or [msgspec.Raw(data)]
    return b"\n".join(bytes(entry).replace(b"\n", b"") for entry in entries)


def _shows_output(opening: bytes) -> bool:
    return all(sign.search(opening) for sign in _SIGNS)


def _opening(path: str) -> bytes:
    with suppress(OSError), open_regular(path) as file:
        return b"".join(read_lines(file, _OPENING_BYTES))
    return b""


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
