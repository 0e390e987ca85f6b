"""A parent's summary of a subagent counts only when nothing better is left."""

from collections.abc import Iterable

from msgspec.structs import astuple

from pisnap.facts.history import LogFile
from pisnap.ledger.model import Stretch


def repeated_rollups(stretches: Iterable[Stretch]) -> set[tuple[LogFile, int]]:
    """The log and row of each summary whose spend is counted elsewhere.

    A subagent's own log is preferred as it is complete: a summary omits compactions and
    grandchildren. And waiting twice for one finished run repeats its summary.
    """
    summaries = [
        (log.steps.at[step], stretch, row)
        for stretch in stretches
        if not stretch.is_copy and (log := stretch.file.log).rollups
        for _, rows in log.requests.within(stretch.steps)
        for row, step in enumerate(log.requests.step[rows.start : rows.stop], rows.start)
        if row in log.rollups
    ]
    repeated, seen = set(), set()
    for _, stretch, row in sorted(summaries, key=lambda summary: summary[0]):
        file, rollup = stretch.file, stretch.file.log.rollups[row]
        if rollup.is_repeated is not None:
            if rollup.is_repeated:
                repeated.add((file, row))
            continue
        # A run's bare id may be one that its provider gives out again in another project.
        run = rollup.child or (stretch.attribution.session.folder, rollup.run)
        identity = run, astuple(file.log.requests.tally(row))
        child = file.children.get(rollup.child)
        if identity in seen or (child and child.log.shows_usage()):
            repeated.add((file, row))
        if rollup.child or rollup.run:
            seen.add(identity)
    return repeated
