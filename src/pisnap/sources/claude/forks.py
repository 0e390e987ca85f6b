"""What only other logs can tell of a fork: that it is one, and where its copies were made."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pisnap.facts.history import LogFile, Origin
from pisnap.facts.log import Log


def link_forks(files: Sequence[LogFile]) -> None:
    """Some versions mark no copy, so logs that open with the same line are taken for a family."""
    alike: defaultdict[int, list[LogFile]] = defaultdict(list)
    for file in files:
        if not (file.log.launcher or file.origin):
            alike[file.log.steps.key[0]].append(file)
    for family in alike.values():
        if len(family) > 1:
            _link_family(family)
    for file in sorted(files, key=lambda file: file.seniority):
        if file.parent:
            _restore_folders(file.log, file.parent.log)


def date_copied_subagent(subagent: LogFile, session: LogFile) -> None:
    """`/branch` copies the logs of subagents unmarked. They are older than their new session."""
    born = session.header.born
    if session.origin and (subagent.header.started or 0) < born:
        subagent.header = replace(subagent.header, started=born, born=born)


def _link_family(family: Sequence[LogFile]) -> None:
    """The parent began first or, where that is a tie, was the first to write a line of its own."""
    shared = set.intersection(*(set(file.log.steps.key) for file in family))
    parted = {file: _first_time_outside(shared, file.log) for file in family}
    parent, *others = sorted(family, key=lambda file: (file.header.started, parted[file]))
    for fork in others:
        header = fork.header
        if header.id == parent.header.id:  # a backup
            continue
        born = header.born
        if header.started == parent.header.started:
            born = parted[fork] or max(fork.log.steps.at) + 1
        started = max(born, header.started or 0)
        fork.header = replace(header, started=started, born=born, parent=parent.header.id)
        fork.parent, fork.origin = parent, Origin(parent.header.id)


def _first_time_outside(keys: set[int], log: Log) -> int:
    steps = zip(log.steps.key, log.steps.at, strict=True)
    return next((at for key, at in steps if key not in keys), 0)


def _restore_folders(fork: Log, parent: Log) -> None:
    """A copy is counted if it has the larger counts, and must then be in its original's folder."""
    if len({*fork.folders.values(), *parent.folders.values()}) == 1:
        return
    original = dict(_folders_by_key(parent))
    folders = [original.get(key, own) for key, own in _folders_by_key(fork)]
    fork.folders = {
        step: folder
        for step, folder in enumerate(folders)
        if not step or folder != folders[step - 1]
    }


def _folders_by_key(log: Log) -> Iterator[tuple[int, str]]:
    folder = ""
    for step, key in enumerate(log.steps.key):
        folder = log.folders.get(step, folder)
        yield key, folder
