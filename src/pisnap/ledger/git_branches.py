"""The git branch of requests and of time: from the log where it has one, else from the reflog."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter

from pisnap.facts.history import Checkout, LogFile, Origin
from pisnap.facts.instants import END_OF_TIME, Span
from pisnap.facts.intervals import length, overlap
from pisnap.facts.paths import flattened
from pisnap.ledger.model import Clients, GitBranch, Session, Stretch
from pisnap.ledger.tasks import Task, cut_at, overlapping, work_placed


def cut_at_values(changes: Mapping[int, str], steps: range) -> Iterator[tuple[range, str]]:
    """Steps cut wherever a value changes, each piece with its value: empty before any change."""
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
    if not (file.log.checkouts or file.root.log.checkouts):
        yield from _logged_or_inferred(file, steps, reflog)
        return
    for piece, _ in cut_at_values(file.log.checkouts, steps):
        if (name := _recorded_branch(file, piece.start)) is None:
            yield from _logged_or_inferred(file, piece, reflog)
        else:
            yield piece, GitBranch(name, is_recorded=True)


def _logged_or_inferred(
    file: LogFile, steps: range, reflog: Sequence[Checkout]
) -> Iterator[tuple[range, GitBranch]]:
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


def outside_git(stretches: Mapping[Session, Sequence[Stretch]]) -> Iterator[Session]:
    """The sessions whose logs say that they had no branch, in a project that had none before.

    A log says the same of a detached HEAD, as in the middle of a rebase. Today's folder is no
    evidence: its repository may have been removed.
    """
    branched: dict[str, int] = {}  # since when each project has had a branch
    for session, own in stretches.items():
        if times := [stretch.first for stretch in own if stretch.git_branch.name]:
            branched[session.project] = min(*times, branched.get(session.project, END_OF_TIME))
    for session, own in stretches.items():
        if own and all(map(_says_no_branch, own)):
            began = min(stretch.first for stretch in own)
            if began < branched.get(session.project, END_OF_TIME):
                yield session


def _says_no_branch(stretch: Stretch) -> bool:
    logged, branch = stretch.file.log.git_branches.values(), stretch.git_branch
    return not branch.name and (branch.is_recorded or (bool(logged) and not any(logged)))


def timeline(stretches: Iterable[Stretch], reflog: Sequence[Checkout]) -> Sequence[Checkout]:
    """When a session was on which branch. Its own logs decide, if they name any."""
    own = [stretch for stretch in stretches if not (stretch.is_copy or stretch.file.launcher)]
    if any(stretch.git_branch.is_recorded for stretch in own):
        return _recorded_timeline(own, reflog)
    if not any(stretch.git_branch.name and not stretch.git_branch.is_inferred for stretch in own):
        return reflog
    seen = sorted(Checkout(stretch.first, stretch.git_branch.name) for stretch in own)
    return [Checkout(0, seen[0].git_branch), *_changes(seen)[1:]]


def _recorded_timeline(own: Sequence[Stretch], reflog: Sequence[Checkout]) -> list[Checkout]:
    """The branches that a session recorded, after the reflog's for the time before it did."""
    began = [(_in_force_from(stretch.file, stretch.steps), stretch.git_branch) for stretch in own]
    began.sort(key=lambda pair: pair[0])
    since = next(at for at, branch in began if branch.is_recorded)
    seen = [Checkout(at, branch.name) for at, branch in began if at >= since]
    return [*(checkout for checkout in reflog if checkout.at < since), *_changes(seen)]


def _changes(seen: Sequence[Checkout]) -> list[Checkout]:
    """The checkouts that change the branch."""
    return [next(same) for _, same in groupby(seen, attrgetter("git_branch"))]


def parts_on_git_branches(
    parts: Sequence[Task], changes_of: Callable[[Session], Sequence[Checkout]]
) -> list[Task]:
    """Parts in order, cut wherever their branch changes. The pieces of one stay one task."""
    placed = _work_of_parallel(parts) if any(map(attrgetter("unplaced_ms"), parts)) else {}
    pieces = []
    for part in parts:
        changes = changes_of(part.attribution.session)
        if not (changes or placed):
            pieces.append(part)
            continue
        first, last = _position(changes, part.start), _position(changes, part.end - 1)
        for piece in cut_at(part, [change.at for change in changes[first:last]]):
            piece.git_branch = _name_before(changes, _position(changes, piece.start))
            if id(part) in placed:
                work = overlap(placed[id(part)], (piece.start, piece.end))
                piece.unplaced_ms = length(piece.busy) - length(work)
            pieces.append(piece)
    return pieces


def _work_of_parallel(parts: Sequence[Task]) -> dict[int, list[Span]]:
    """When each part worked, by its identity, if it has unplaced waiting and overlaps another.

    Sharing that waiting among its pieces in proportion would let a checkout change a client's time.
    """
    by_clients: defaultdict[Clients, list[Task]] = defaultdict(list)
    for part in parts:
        by_clients[part.attribution.clients].append(part)
    return {
        id(part): spans
        for own in by_clients.values()
        for group in overlapping(own)
        if len(group) > 1 and any(part.unplaced_ms for part in group)
        for part, spans in zip(group, work_placed(group), strict=True)
        if part.unplaced_ms
    }


def _position(changes: Sequence[Checkout], at: int) -> int:
    return bisect_right(changes, at, key=lambda change: change.at)


def _name_before(changes: Sequence[Checkout], position: int) -> str:
    return changes[position - 1].git_branch if position else ""


def _recorded_branch(file: LogFile, step: int) -> str | None:
    """The branch at a step: empty if there was none, and None if no log recorded it."""
    notes = [noted for noted in file.log.checkouts if noted <= step]
    if notes and _holds(file, max(notes), file.log.steps.at[step]):
        return file.log.checkouts[max(notes)]
    # A subagent may run without whatever records the branch.
    root, launched = file.root, file.header.started or 0
    notes = [noted for noted in root.log.checkouts if root.log.steps.at[noted] <= launched]
    if file.launcher and notes and _holds(root, max(notes), launched):
        return root.log.checkouts[max(notes)]
    return None


def _in_force_from(file: LogFile, steps: range) -> int:
    """When the branch of these steps took over. A prompt's clock may start just before its note."""
    turns, first = file.log.turns, file.log.steps.at[steps.start]
    row = bisect_left(turns.first_step, steps.start)
    if row < turns.rows and turns.first_step[row] in steps:
        return min(first, turns.start[row])
    return first


def _holds(file: LogFile, note: int, at: int) -> bool:
    """Whether a note still applies at a later time.

    It does not after a fork into another folder, whose client must not be shown the first's branch.
    """
    noted, seen = file.log.steps.at[note], set()
    while (origin := file.origin) and noted < file.header.born and file not in seen:
        seen.add(file)
        if at >= file.header.born and not _was_forked_in_place(file, origin):
            return False
        if file.parent is None:
            # What a missing origin inherited may come from any folder.
            return noted >= origin.started or at < origin.started
        file = file.parent
    return True


def _was_forked_in_place(file: LogFile, origin: Origin) -> bool:
    if file.parent:
        return file.parent.header.cwd == file.header.cwd
    return origin.folder == flattened(file.header.cwd)
