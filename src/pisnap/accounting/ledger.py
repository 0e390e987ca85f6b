"""The ledger: a line per event, whose amounts add up to the totals."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from pisnap.accounting.history import Payment, Posting
from pisnap.accounting.periods import Period
from pisnap.accounting.selection import Filter, copied_at, side_at
from pisnap.records.digest import Kind
from pisnap.records.tally import Tally
from pisnap.zones import zone

Treatment = Literal["counted", "copy", "rollup"]


class Line(NamedTuple):
    posting: Posting
    kind: str
    model: str
    tally: Tally | None
    treatment: Treatment


def ledger_lines(posting: Posting, filter: Filter) -> Iterator[Line]:
    """The event's own line, and one for each subagent summary in it, as far as they pass."""
    file, event, is_copy, _ = posting
    at = copied_at(file, event.at) if is_copy else event.at
    if not (filter.period.holds(at) and filter.in_share(side_at(file, event.at), event.at)):
        return
    treatment: Treatment = "copy" if is_copy else "counted"
    if filter.keeps_model(event.model):
        tally = event.spend.tally if event.spend else None
        yield Line(posting, event.kind, event.model, tally, treatment)
    for rollup in event.rollups:
        if filter.keeps_model(rollup.spend.model):
            is_repeat = not is_copy and (rollup.entry, rollup.run) not in file.counted_rollups
            how = "rollup" if is_repeat else treatment
            yield Line(posting, Kind.SUBAGENT, rollup.spend.model, rollup.spend.tally, how)


def payments(postings: Iterable[Posting]) -> list[Payment]:
    """Every counted cost, to the millisecond."""
    everything = Filter(Period(zone("UTC")))
    return [
        Payment(posting.event.at, line.model, line.tally.cost)
        for posting in postings
        for line in ledger_lines(posting, everything)
        if line.treatment == "counted" and line.tally
    ]
