"""From tasks, which overlap, to stints, in which each moment is counted once and has one item."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from datetime import date
from itertools import groupby, pairwise, product
from typing import NamedTuple

from msgspec.structs import replace

from pisnap.apportion import apportion
from pisnap.billing.billable import Stint
from pisnap.facts.instants import Span
from pisnap.facts.intervals import overlap, subtract, union
from pisnap.ledger.periods import Period
from pisnap.ledger.tasks import Task, overlapping, worked_spans

# The project and the item of a part.
Naming = Callable[[Task], tuple[str, str]]


def stints_of(parts: Sequence[Task], period: Period, name: Naming) -> list[Stint]:
    """The agent's working time. Items that were worked on at once share that time equally."""
    return [
        Stint(period.day(start), start, end - start, task, group[0].attribution.person, *names)
        for task, group in _numbered(parts)
        for (start, end), names in _shared_out(group, name)
    ]


def attended(
    parts: Sequence[Task],
    period: Period,
    name: Naming,
    idle_ms: int,
    earlier: Sequence[Task],
    free: Sequence[Task],
) -> list[Stint]:
    """The working time, and each short gap between a person's activities.

    A gap is dated and named as the work that follows it, so later work never adds to a closed
    period. `earlier` is the charged work of the day before the period. `free` is the work that
    is not charged, on that day too; its time is taken out of the gaps.
    """
    parts = _with_short_waits(parts, period, idle_ms)
    worked = stints_of(parts, period, name)
    busy, uncharged = _busy([*earlier, *parts]), _busy(free)
    gaps: list[Stint] = []
    for person, group in groupby(worked, lambda stint: stint.person):
        own = list(group)
        for (_, start), (end, _) in pairwise(busy[person]):
            following = bisect_left(own, end, key=lambda stint: stint.start)
            is_followed = following < len(own) and own[following].day == period.day(end)
            if end - start <= idle_ms and is_followed:
                holes = overlap(uncharged.get(person, []), (start, end))
                for first, last in subtract((start, end), holes):
                    gaps.append(own[following]._replace(start=first, ms=last - first))
    return sorted([*worked, *gaps], key=lambda stint: (stint.person, stint.start))


class Claim(NamedTuple):
    """A stretch of one person's day, and the clients whose attended time it is."""

    start: int
    end: int
    clients: tuple[str, ...]
    dealt_ms: int  # what the same clients shared earlier that day

    def share(self, client: str, span: Span) -> int:
        """A client's milliseconds within a span. They are dealt in turn, so none is left over."""
        if client not in self.clients:
            return 0
        count = len(self.clients)
        lead = self.dealt_ms - self.start + count - 1 - self.clients.index(client)
        return (span[1] + lead) // count - (span[0] + lead) // count


def claims_of(stints: Mapping[str, Sequence[Stint]]) -> dict[str, list[Claim]]:
    """Each person's claimed time in order, from the attended time of each client.

    A gap that runs past midnight yields to the claims of the day on which it began, as that day
    may have been billed before the gap was known.
    """
    changes: defaultdict[str, list[tuple[int, bool, str, date]]] = defaultdict(list)
    for client, own in stints.items():
        for stint in own:
            changes[stint.person].append((stint.start, True, client, stint.day))
            changes[stint.person].append((stint.start + stint.ms, False, client, stint.day))
    claims: dict[str, list[Claim]] = {person: [] for person in changes}
    for person, edges in changes.items():
        days, dealt = dict[str, date](), Counter[tuple[date, tuple[str, ...]]]()
        for (start, begins, client, day), (end, *_) in pairwise(sorted(edges)):
            if begins:
                days[client] = day
            else:
                days.pop(client, None)
            if days and start < end:
                first = min(days.values())
                clients = tuple(sorted(key for key in days if days[key] == first))
                claims[person].append(Claim(start, end, clients, dealt[first, clients]))
                dealt[first, clients] += end - start
    return claims


def shared(
    stints: Sequence[Stint], client: str, claims: Mapping[str, Sequence[Claim]]
) -> list[Stint]:
    """A client's stints less what others get of them.

    A stint is shortened and not cut up, so that it does not show when the other work was done.
    """
    kept = []
    for stint in stints:
        ms = stint.ms
        for claim, both in _claims_on(stint, claims):
            ms -= both[1] - both[0] - claim.share(client, both)
        if ms:
            kept.append(stint._replace(ms=ms))
    return kept


def shared_spans(
    stint: Stint, client: str, claims: Mapping[str, Sequence[Claim]]
) -> Iterator[tuple[int, int, int]]:
    """The spans of a stint of which a client gets a share, each with the number who share it."""
    met = list(_claims_on(stint, claims))
    yield from ((*both, len(claim.clients)) for claim, both in met if client in claim.clients)
    whole = stint.start, stint.start + stint.ms
    yield from ((*span, 1) for span in subtract(whole, (both for _, both in met)))


def _claims_on(stint: Stint, claims: Mapping[str, Sequence[Claim]]) -> Iterator[tuple[Claim, Span]]:
    start, end, own = stint.start, stint.start + stint.ms, claims.get(stint.person, ())
    first = bisect_right(own, start, key=lambda claim: claim.end)
    for claim in own[first : bisect_left(own, end, key=lambda claim: claim.start)]:
        yield claim, (max(start, claim.start), min(end, claim.end))


def _with_short_waits(parts: Sequence[Task], period: Period, idle_ms: int) -> list[Task]:
    """Waiting with no known time is attended if a task's sum for the day is within the limit."""
    keys = [(_task_of(part), period.day(part.start)) for part in parts]
    sums: Counter[Hashable] = Counter()
    for key, part in zip(keys, parts, strict=True):
        sums[key] += part.unplaced_ms
    return [
        replace(part, unplaced_ms=0) if 0 < sums[key] <= idle_ms else part
        for key, part in zip(keys, parts, strict=True)
    ]


def _task_of(part: Task) -> Hashable:
    return part.began, id(part.attribution.session)


def _busy(parts: Sequence[Task]) -> Mapping[str, list[Span]]:
    spans: dict[str, list[Span]] = {}
    for part in parts:
        spans.setdefault(part.attribution.person, []).extend(part.busy)
    return {person: union(own) for person, own in spans.items()}


def _numbered(parts: Sequence[Task]) -> Iterator[tuple[int, Sequence[Task]]]:
    """Each group of overlapping parts, with the number of the task that it is rounded as.

    Tasks that overlap count as one, or parallel minutes would be billed twice; and a task that
    runs past midnight or onto another branch is still one.
    """
    left, unfinished, number = Counter(map(_task_of, parts)), set[Hashable](), 1
    for group in overlapping(parts):
        yield number, group
        for task in map(_task_of, group):
            left[task] -= 1
            if left[task]:
                unfinished.add(task)
            else:
                unfinished.discard(task)
        if not unfinished:
            number += 1


def _shared_out(group: Sequence[Task], name: Naming) -> Iterator[tuple[Span, tuple[str, str]]]:
    worked, by_names = worked_spans(group), dict[tuple[str, str], list[Span]]()
    for part in group:
        by_names.setdefault(name(part), []).extend(part.busy)
    if len(by_names) == 1:  # as nearly always, so there is nothing to share
        yield from product(worked, by_names)
        return
    busy = {names: union(spans) for names, spans in sorted(by_names.items())}
    edges = {at for spans in busy.values() for span in spans for at in span}
    for window in pairwise(sorted(edges)):
        active = [names for names, spans in busy.items() if overlap(spans, window)]
        for start, end in overlap(worked, window):
            for names, ms in zip(active, apportion(end - start, [1] * len(active)), strict=True):
                if ms:
                    yield (start, start := start + ms), names
