"""Subagent summaries in a parent's tool results count only when nothing better is left."""

from collections.abc import Sequence

from pisnap.accounting.history import LogFile
from pisnap.accounting.lineage import PathIndex
from pisnap.records.tally import Tally


def settle_rollups(files: Sequence[LogFile], index: PathIndex[LogFile]) -> None:
    """Fill `counted_rollups` with the summaries whose child has no file, each the first time.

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
        identity = rollup.run, rollup.child, rollup.spend.tally
        if identity not in seen and not (rollup.child and index.child(rollup.child)):
            file.counted_rollups.add((rollup.entry, rollup.run))
        if rollup.run:
            seen.add(identity)
