"""For agents that delete their logs: the times whose logs were seen before they could be deleted.

An agent cleans up when it starts, so a home's newest log tells how far back it has deleted.
"""

import os
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time

from pisnap.facts.history import History, LogFile, Retention, Watch
from pisnap.facts.instants import DAY_MS, Span, parse_instant, to_instant
from pisnap.facts.intervals import length, union
from pisnap.facts.paths import is_below
from pisnap.facts.text import valid_unicode
from pisnap.sources import registry
from pisnap.sources.locations import Locations


def present_watches(
    history: History, locations: Locations, today: date | None
) -> Iterator[tuple[object, Watch]]:
    """What each home shows now, with what identifies it. Machines may have a home at one path."""
    present = [file for file in history.files if not file.is_archived and file.log.steps.rows]
    for name in locations.homes:
        source = registry.source(name)
        for home in source.homes(locations):
            folders = [os.path.abspath(home / folder) for folder in source.log_folders]
            own = [file for file in present if any(is_below(file.path, at) for at in folders)]
            if own and (retention := source.retention(home)):
                ends = [file.log.latest for file in own if not file.log.launcher]
                if ends:
                    spans = intact(min(ends), max(ends), retention)
                    person = history.owners.get(own[0].path, "")
                    path = valid_unicode(os.path.abspath(home))
                    day = _midnight(today) if today else 0
                    watch = Watch(name, path, person, spans, min(ends), day)
                    yield (name, retention.since or valid_unicode(os.path.realpath(home))), watch


def intact(oldest: int, newest: int, retention: Retention) -> list[Span]:
    """The times of which nothing can have been deleted, given when the surviving logs ended."""
    start = max(0, min(oldest, newest - retention.days * DAY_MS))
    first_use = retention.since if retention.since <= oldest else 0  # else it was set anew
    if oldest - first_use < DAY_MS:  # the first day's logs are still there
        start = 0
    return union([(0, first_use), (start, newest)])


def with_earlier_logs(watch: Watch, gone: Iterable[LogFile], last_day: str) -> Watch:
    """A home's first watch in an archive that has its logs from before watches were stored."""
    own = (file.log.steps for file in gone if file.producer.name == watch.source)
    if ends := [max(steps.at) for steps in own if steps.rows]:
        until = min(parse_instant(last_day) or 0, watch.spans[-1][1])
        return watch._replace(spans=union([*watch.spans, (min(ends), max(until, *ends))]))
    return watch


def merged(old: Watch, new: Watch) -> Watch:
    """Two watches as one. The old stands if little has changed, to spare a file at every run."""
    # Nothing was logged between the old one's newest log and the day on which it was recorded.
    quiet = [(old.spans[-1][1], old.day)] if old.day <= new.oldest else []
    spans = union([*old.spans, *quiet, *new.spans])
    grown = length(spans) - length(old.spans)
    if grown < DAY_MS and old.day == new.day and new.person in ("", old.person):
        return old
    return new._replace(person=new.person or old.person, spans=spans, day=max(old.day, new.day))


def _midnight(day: date) -> int:
    return to_instant(datetime.combine(day, time(), UTC))
