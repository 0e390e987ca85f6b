"""The names of threads, which Codex keeps in an index beside the logs.

Its apps also make a name from the first prompt, and record it just as they do the user's.
Only the time tells them apart: such a name arrives before the thread's second turn.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from pisnap.facts.history import LogFile
from pisnap.facts.instants import parse_instant
from pisnap.facts.problems import Code, Located, Problem, unreadable
from pisnap.facts.text import clean_name
from pisnap.sources.side_files import decode_record
from pisnap.textfiles import open_regular, read_lines


class _Entry(Struct):
    id: str
    thread_name: str
    updated_at: str | None = None


def add_names(files: Sequence[LogFile], homes: Sequence[Path], problems: list[Located]) -> None:
    """Give each log the names that the user chose for its thread."""
    given: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for home in homes:
        for one in _entries(os.path.abspath(home / "session_index.jsonl"), problems):
            given[one.id].append((parse_instant(one.updated_at) or 0, clean_name(one.thread_name)))
    turns: defaultdict[str, set[int]] = defaultdict(set)
    for file in files:
        if file.header.id in given:
            turns[file.header.id].update(
                at for at in file.log.turns.start if at >= file.header.born
            )
    for file in files:
        if names := given.get(file.header.id):
            chosen = _chosen(_lineage(file), given, turns)
            file.log.side_names = [(at, name) for at, name in names if chosen[name]]


def _chosen(
    threads: set[str],
    given: Mapping[str, Sequence[tuple[int, str]]],
    turns: Mapping[str, set[int]],
) -> dict[str, bool]:
    """Whether the user chose each name. Forks inherit names, so its first use decides."""
    chosen: dict[str, bool] = {}
    uses = sorted((at, name, id) for id in threads for at, name in given.get(id, ()))
    for at, name, id in uses:
        chosen.setdefault(name, sum(start <= at for start in turns.get(id, ())) > 1)
    return chosen


def _lineage(file: LogFile) -> set[str]:
    """The ids of a thread and of those from which it was forked."""
    ids = {file.header.id}
    while (parent := file.header.parent) and parent not in ids:
        ids.add(parent)
        file = file.parent or file
    return ids


def _entries(path: str, problems: list[Located]) -> Iterator[_Entry]:
    try:
        with open_regular(path) as file:
            for number, line in enumerate(read_lines(file, os.fstat(file.fileno()).st_size), 1):
                if entry := decode_record(line, _Entry):
                    yield entry
                elif line.strip():
                    problems.append(Located(path, Problem(Code.UNREADABLE_LINE, number)))
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        problems.append(Located(path, unreadable(error)))
