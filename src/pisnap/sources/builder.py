"""Collecting the facts of a log while a source reads it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from pisnap.facts.log import (
    Action,
    CacheMiss,
    Command,
    Gaps,
    Header,
    Log,
    Marks,
    Offer,
    Requests,
    Rollup,
    RunNote,
    SlowCalls,
    Steps,
    Summary,
    ToolCalls,
    Turns,
)
from pisnap.facts.problems import Problem
from pisnap.facts.tally import Tally, logged_fields
from pisnap.sources.turns import TurnTracker

# Providers cache in blocks, so a shortfall up to this size is not a miss.
_CACHE_NOISE_TOKENS = 1024


def missed_tokens(sent: int, sent_before: int, cache_read: int, is_caching: bool) -> int | None:
    """How much of the last prompt a request paid for again. None if a miss could not be seen.

    `sent_before` is 0 after a summary, and `is_caching` says whether the provider has ever cached.
    """
    if not (is_caching and sent and sent_before):
        return None
    missed = (sent if sent < sent_before else sent_before) - cache_read
    return missed if missed > _CACHE_NOISE_TOKENS else 0


class LogBuilder:
    """A log in the making. What is added belongs to the step that `steps.append` adds next."""

    def __init__(self) -> None:
        self.steps: list[tuple[int, int, int, int, int]] = []  # rows of `Steps`
        self.calls: list[list[int]] = []  # rows of `ToolCalls`
        self.slow_calls: list[tuple[int, int, int]] = []  # rows of `SlowCalls`
        self.turns = TurnTracker(self.steps)
        self.names: dict[int, str] = {}
        self.relayed: dict[int, str] = {}
        self.checkouts: dict[int, str] = {}
        self.commands: dict[int, list[Command]] = {}
        self.undated: set[int] = set()
        self._requests: defaultdict[int, list[tuple[int, ...]]] = defaultdict(list)  # by action
        self._remarks: defaultdict[int, dict[int, CacheMiss | Rollup]] = defaultdict(dict)
        self._marks: list[tuple[int, int, int]] = []
        self._runs: dict[int, list[RunNote]] = {}
        self._summaries: dict[int, list[Summary]] = {}
        self._actions: dict[Action, int] = {}
        self._counters: dict[tuple[str, str], int] = {}
        self._offers: dict[Offer, int] = {}

    def action(self, action: Action) -> int:
        """The number by which rows refer to an action."""
        return self._actions.setdefault(action, len(self._actions))

    def offer(self, offer: Offer) -> int:
        """The number by which actions refer to an offer."""
        return self._offers.setdefault(offer, len(self._offers))

    def add_request(
        self,
        action: int,
        tally: Tally,
        latency_ms: int = 0,
        is_checked: bool = False,
        remark: CacheMiss | Rollup | None = None,
    ) -> None:
        rows = self._requests[action]
        if remark:
            self._remarks[action][len(rows)] = remark
        rows.append((len(self.steps), action, latency_ms, is_checked, *logged_fields(tally)))

    def reduce_request(self, step: int, tally: Tally) -> None:
        """Give an earlier step's request this tally, if it was logged with more tokens."""
        action = self.steps[step][3]
        rows = self._requests.get(action, [])
        row = bisect_left(rows, (step,))
        if row < len(rows) and rows[row][0] == step and Tally(*rows[row][4:]).tokens > tally.tokens:
            rows[row] = (*rows[row][:4], *logged_fields(tally))
            self._remarks[action].pop(row, None)

    def add_summaries(self, summaries: Iterable[Summary]) -> None:
        for summary in summaries:
            self._summaries.setdefault(len(self.steps), []).append(summary)

    def add_mark(self, topic: str, name: str, count: int = 1) -> None:
        counter = self._counters.setdefault((topic, name), len(self._counters))
        self._marks.append((len(self.steps), counter, count))

    def add_runs(self, notes: list[RunNote]) -> None:
        if notes:
            self._runs.setdefault(len(self.steps), []).extend(notes)

    def build(
        self, header: Header, problems: list[Problem], size: int, agent: str = "", alias: str = ""
    ) -> Log:
        requests: list[tuple[int, ...]] = []
        remarks: dict[int, CacheMiss | Rollup] = {}
        for action in sorted(self._requests):
            remarks |= {len(requests) + at: remark for at, remark in self._remarks[action].items()}
            requests += self._requests[action]
        steps = Steps.of(self.steps)
        times = list(steps.at)
        later = range(1, len(times)) if times != sorted(times) else ()
        return Log(
            header=header,
            problems=problems,
            size=size,
            agent=agent,
            alias=alias,
            actions=list(self._actions),
            steps=steps,
            requests=Requests.of(requests),
            calls=ToolCalls.of(self.calls),
            slow_calls=SlowCalls.of(self.slow_calls),
            turns=Turns.of(self.turns.rows()),
            gaps=Gaps.of(self.turns.gaps),
            marks=Marks.of(self._marks),
            counters=list(self._counters),
            offers=list(self._offers),
            misses={
                row: remark for row, remark in remarks.items() if isinstance(remark, CacheMiss)
            },
            rollups={row: remark for row, remark in remarks.items() if isinstance(remark, Rollup)},
            names=self.names,
            runs=self._runs,
            summaries=self._summaries,
            relayed=self.relayed,
            undated=self.undated,
            checkouts=self.checkouts,
            commands=self.commands,
            setbacks=[step for step in later if times[step] < times[step - 1]],
        )
