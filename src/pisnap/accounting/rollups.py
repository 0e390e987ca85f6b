"""Subagent summaries in a parent's tool results count only when nothing better is left."""

from collections.abc import Sequence

from pisnap.accounting.history import LogFile
from pisnap.accounting.lineage import PathIndex, root_of
from pisnap.records.tally import Tally


def settle_rollups(files: Sequence[LogFile], index: PathIndex[LogFile]) -> None:
    """Fill `counted_rollups` with the summaries whose child left no usage, each the first time.

    A child's own file is preferred as it is complete: a summary omits compactions and
    grandchildren. And waiting twice for one finished run repeats its summary.
    """
    summaries = [
        (slot.index, file, rollup)
        for file in files
        for part in file.owned
        for slot in part.slots
        for rollup in slot.rollups
    ]
    seen: set[tuple[str, str, Tally]] = set()
    for _, file, rollup in sorted(summaries, key=lambda summary: summary[0]):
        identity = root_of(file).header.cwd, rollup.child or rollup.run, rollup.spend.tally
        child = index.child(rollup.child) if rollup.child else None
        if identity not in seen and not (child and _shows_usage(child)):
            file.counted_rollups.add((rollup.entry, rollup.run))
        if rollup.child or rollup.run:
            seen.add(identity)


def _shows_usage(child: LogFile) -> bool:
    """A file that was cut short before its first response is no better than none."""
    parts = child.owned + [part for part in child.copies if not part.inherited]
    return any(slot.spend for part in parts for slot in part.slots)
