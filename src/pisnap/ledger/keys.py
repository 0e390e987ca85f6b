"""The keys by which the books know a request or a task again, wherever its log has gone.

The books store them, so their recipes must never change.
"""

from collections.abc import Container, Iterator
from itertools import groupby

from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from pisnap.facts.log import PAID
from pisnap.ledger.model import Stretch
from pisnap.ledger.spend import Spend
from pisnap.ledger.tasks import Task


def request_keys(spend: Spend) -> list[int]:
    """The key of each of a spend's requests."""
    stretch = spend.stretch
    return [_step_key(stretch, step) for step in spend.values(stretch.file.log.requests.step)]


def task_key(task: Task) -> int:
    return _key("task", task.attribution.session.id, task.began)


def is_paid(key: int) -> bool:
    """Whether a key is that of a request with tokens or a cost."""
    return bool(key & PAID)


def without(stretch: Stretch, keys: Container[int]) -> Iterator[Stretch]:
    """What is left of a stretch without these requests, and the steps that led to each."""
    requests, steps = stretch.file.log.requests, stretch.steps
    asked = sorted({requests.step[row] for _, rows in requests.within(steps) for row in rows})
    if not asked:
        yield stretch
    start = steps.start
    for is_dropped, run in groupby(asked, lambda step: _step_key(stretch, step) in keys):
        *_, last = run
        stop = steps.stop if last == asked[-1] else last + 1
        if not is_dropped:
            yield replace(stretch, steps=range(start, stop))
        start = stop


def _step_key(stretch: Stretch, step: int) -> int:
    """A step's key for the books. One without usage gets its session's id, to be unique."""
    steps = stretch.file.log.steps
    key = steps.key[step]
    return key if is_paid(key) else _key("step", stretch.attribution.session.id, steps.at[step])


def _key(kind: str, session: str, at: int) -> int:
    return xxh3_64_intdigest(f"{kind} {at} {session}".encode(errors="replace")) & ~PAID
