"""When each person's and each machine's logs were last seen. A forgotten laptop shrinks a bill."""

import os
from collections.abc import Iterable, Iterator
from datetime import date

from pisnap.config import Config
from pisnap.facts.history import History, LogFile
from pisnap.facts.paths import is_below
from pisnap.ledger.periods import Period
from pisnap.report.figures import grouped
from pisnap.zones import zone


def last_seen(history: History, config: Config, until: date | None = None) -> Iterator[str]:
    """A line for each person, folder and machine, saying when its logs were last seen.

    A machine that has not archived since the day `until` ended gets a warning.
    """
    days = Period(zone(config.timezone))
    by_person = grouped(
        history.files, lambda file: config.person_of(file.path) or history.owners.get(file.path, "")
    )

    def activity(files: Iterable[LogFile]) -> str:
        at = max((max(file.log.steps.at, default=0) for file in files), default=0)
        return f"last activity on {days.day(at)}" if at else "no logs"

    people = {*config.people, *by_person}
    for person in sorted(people.union(one.person for one in history.sightings)):
        name = person or ("Logs of no named person" if len(people) > 1 else "All logs")
        files, folders = by_person.get(person, []), config.people.get(person, ())
        yield f"{name}: {activity(files)}"
        for folder in folders if len(folders) > 1 else ():
            own = (file for file in files if is_below(file.path, folder))
            yield f"{name}, in {os.path.basename(folder)}: {activity(own)}"
        for _, machine, day in sorted(one for one in history.sightings if one.person == person):
            is_stale = until is not None and day <= until.isoformat()
            late = ", so any later work there is not billed" if is_stale else ""
            whose = f"{person}, on" if person else "The logs on"
            yield f"{whose} {machine or 'an unnamed machine'}: last archived on {day}{late}"
