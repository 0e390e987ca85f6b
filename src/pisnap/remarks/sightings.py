"""When each person's and each machine's logs were last seen. A forgotten laptop shrinks a bill."""

from collections.abc import Iterator
from datetime import date

from pisnap.config import Config
from pisnap.facts.history import History
from pisnap.ledger.periods import Period
from pisnap.zones import zone


def last_seen(history: History, config: Config, until: date | None = None) -> Iterator[str]:
    """A line for each person and machine. One that was archived before `until` is pointed out."""
    latest = dict.fromkeys(config.people, 0)
    for file in history.files:
        person = config.person_of(file.path) or history.owners.get(file.path, "")
        latest[person] = max(latest.get(person, 0), max(file.log.steps.at, default=0))
    days = Period(zone(config.timezone))
    for person in sorted({*latest, *(one.person for one in history.sightings)}):
        name = person or ("Logs of no named person" if len(latest) > 1 else "All logs")
        at = latest.get(person)
        yield f"{name}: last activity on {days.day(at)}" if at else f"{name}: no logs"
        for _, machine, day in sorted(one for one in history.sightings if one.person == person):
            is_stale = until is not None and day <= until.isoformat()
            late = ", so any later work there is not billed" if is_stale else ""
            whose = f"{person}, on" if person else "The logs on"
            yield f"{whose} {machine or 'an unnamed machine'}: last archived on {day}{late}"
