"""The ledger's values, made directly and with no file behind them."""

from datetime import datetime
from zoneinfo import ZoneInfo

from pisnap.facts.history import LogFile, Producer
from pisnap.facts.instants import MINUTE_MS
from pisnap.facts.log import Action, Gaps, Header, Kind, Log, Requests, Steps
from pisnap.facts.tally import logged_fields
from pisnap.ledger.model import NOBODY, Attribution, Session
from pisnap.ledger.periods import Period

UTC_DAYS = Period(ZoneInfo("UTC"))
EXACT = Producer("exact", "Exact", has_work_records=True, has_exact_copies=True)


def instant(text):
    return int(datetime.fromisoformat(text).timestamp()) * 1000


def at(minute):
    """So many minutes after 2026-11-02 began in UTC."""
    return instant("2026-11-02T00:00Z") + minute * MINUTE_MS


def spans(*pairs):
    return [(at(start), at(end)) for start, end in pairs]


def whose(person=""):
    return Attribution(Session("s", "/w/app", "/w/app", NOBODY), "/w/app", NOBODY, person)


def log_file(id, steps, *, born=0, cwd="/w/app", model="", tallies=(), questions=(), **links):
    """A log of responses, each a key and a minute. The first of them have these tallies."""
    header = Header(id, cwd, at(born), at(born), None, 3)
    log = Log(
        header,
        [],
        actions=[Action(Kind.GENERATION, model)],
        steps=Steps.of([(key, at(minute), 0, 0, 0) for key, minute in steps]),
        requests=Requests.of(
            [(step, 0, 0, 0, *logged_fields(tally)) for step, tally in enumerate(tallies)]
        ),
        gaps=Gaps.of([(0, *span, 1) for span in spans(*questions)]),
    )
    return LogFile(links.pop("producer", EXACT), f"/logs/{id}", id, header, log, cwd, **links)
