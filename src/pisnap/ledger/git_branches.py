"""The git branch of requests and of time: from the log where it has one, else from the reflog."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from pisnap.facts.history import Checkout, LogFile
from pisnap.facts.instants import END_OF_TIME
from pisnap.ledger.model import GitBranch, Stretch
from pisnap.ledger.work.task import Task
from pisnap.ledger.work.time import cut_at


def cut_at_values(changes: Mapping[int, str], steps: range) -> Iterator[tuple[range, str]]:
    """Steps cut wherever a value changes, each piece with its value. The first is empty."""
    start, value = steps.start, ""
    for step, following in changes.items():
        if step >= steps.stop:
            break
        if step > start:
            yield range(start, step), value
            start = step
        value = following
    yield range(start, steps.stop), value


def on_git_branches(
    file: LogFile, steps: range, reflog: Sequence[Checkout]
) -> Iterator[tuple[range, GitBranch]]:
    """Steps that are in time order, cut wherever their branch changes."""
    for rest, logged in cut_at_values(file.log.git_branches, steps):
        if logged or not reflog:
            yield rest, GitBranch(logged)
            continue
        while rest:
            position = _position(reflog, file.log.steps.at[rest.start])
            end = reflog[position].at if position < len(reflog) else END_OF_TIME
            piece = file.log.between(rest, 0, end)
            yield piece, GitBranch(_name_before(reflog, position), is_inferred=True)
            rest = rest[len(piece) :]


def timeline(stretches: Iterable[Stretch], reflog: Sequence[Checkout]) -> Sequence[Checkout]:
    """When a session was on which branch. Its own logs decide, if they name any."""
    own = [one for one in stretches if not (one.is_copy or one.file.launcher)]
    if not any(one.git_branch.name and not one.git_branch.is_inferred for one in own):
        return reflog
    seen = sorted(Checkout(one.first, one.git_branch.name) for one in own)
    changes = (now for before, now in pairwise(seen) if now.git_branch != before.git_branch)
    return [Checkout(0, seen[0].git_branch), *changes]


def parts_on_git_branches(part: Task, changes: Sequence[Checkout]) -> list[Task]:
    """A part of a task, cut wherever its branch changes. The pieces stay one task."""
    first, last = _position(changes, part.start), _position(changes, part.end - 1)
    pieces = cut_at(part, [change.at for change in changes[first:last]])
    for piece in pieces:
        piece.git_branch = _name_before(changes, _position(changes, piece.start))
    return pieces


def _position(changes: Sequence[Checkout], at: int) -> int:
    return bisect_right(changes, at, key=lambda change: change.at)


def _name_before(changes: Sequence[Checkout], position: int) -> str:
    return changes[position - 1].git_branch if position else ""
