"""The git branch that a log recorded, where it notes only changes and not each step's branch."""

from bisect import bisect_left

from pisnap.facts.history import LogFile, Origin
from pisnap.facts.paths import flattened


def recorded_branch(file: LogFile, step: int) -> str | None:
    """The branch at a step: empty if there was none, and None if no log recorded it."""
    notes = [one for one in file.log.checkouts if one <= step]
    if notes and _holds(file, max(notes), file.log.steps.at[step]):
        return file.log.checkouts[max(notes)]
    # A subagent may run without whatever records the branch.
    root, launched = file.root, file.header.started or 0
    notes = [one for one in root.log.checkouts if root.log.steps.at[one] <= launched]
    if file.launcher and notes and _holds(root, max(notes), launched):
        return root.log.checkouts[max(notes)]
    return None


def in_force_from(file: LogFile, steps: range) -> int:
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
