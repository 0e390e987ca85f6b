"""Rollups: a launcher's summaries of its subagents' spend, which count only without their logs."""

from collections.abc import Container, Iterator, Sequence
from functools import cache

from msgspec.structs import astuple, replace

from pisnap.facts.history import LogFile
from pisnap.ledger.model import Stretch

RequestRow = tuple[LogFile, int]  # of a log's requests


def repeated_rollups(stretches: Sequence[Stretch]) -> set[RequestRow]:
    """The log and row of each summary whose spend is counted elsewhere.

    A subagent's own log is preferred as it is complete: a summary omits compactions and
    grandchildren. And waiting twice for one finished run repeats its summary.
    """
    repeated, seen = set(), set()
    for stretch, row in sorted(_summaries(stretches), key=lambda summary: summary[0].first):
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


def moved_rollups(
    stretches: Sequence[Stretch], repeated: Container[RequestRow]
) -> dict[RequestRow, Stretch]:
    """The summaries that count for another client than their own step does.

    A run belongs to the client for whom it was launched, whoever collects its result. Each
    summary comes with its step, attributed like the step that launched the run.
    """
    summaries = [
        (stretch, row)
        for stretch, row in _summaries(stretches)
        if (stretch.file, row) not in repeated
    ]
    owners = {
        stretch.file.log.steps.key[step]: stretch.attribution
        for stretch in (stretches if summaries else ())
        if stretch.file.log.runs and not stretch.is_copy
        for step in stretch.steps
        if step in stretch.file.log.runs
    }
    moved, launches = {}, cache(launching_steps)
    for stretch, row in summaries:
        log = stretch.file.log
        launch = launches(stretch.file).get(log.rollups[row].run)
        owner = None if launch is None else owners.get(log.steps.key[launch])
        if owner and owner.clients != stretch.attribution.clients:
            moved[stretch.file, row] = replace(stretch, attribution=owner)
    return moved


def launching_steps(file: LogFile) -> dict[str | LogFile, int]:
    """The first step to mention each run, or the run around it: by the run's id and by its log."""
    first: dict[str | LogFile, int] = {}
    for step, note in file.log.run_notes():
        if note.run:
            launch = first.setdefault(note.run, first.get(note.inside, step))
            if child := file.children.get(note.child):
                first.setdefault(child, launch)
    return first


def _summaries(stretches: Sequence[Stretch]) -> Iterator[tuple[Stretch, int]]:
    """Each summary that is not a copy: its one step, and its row."""
    for stretch in stretches:
        log = stretch.file.log
        for _, rows in log.requests.within(stretch.steps) if log.rollups else ():
            for row in () if stretch.is_copy else filter(log.rollups.__contains__, rows):
                step = log.requests.step[row]
                yield replace(stretch, steps=range(step, step + 1)), row
