"""The facts of one session's log: all that a report needs, and no prompt or output text.

They depend on that file alone, so files can be read in any order, in parallel, or not at all
when the cache has them.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import pairwise
from typing import Literal

from msgspec import Struct, field

from pisnap.facts.columns import Column, Fact, Table
from pisnap.facts.instants import Span
from pisnap.facts.problems import Problem
from pisnap.facts.tally import LOGGED_FIELDS, Tally

NO_MODEL = ""

# Set in the key of a step that shows tokens or cost. Those keys are too specific to meet by
# chance, so two logs that share one share history.
PAID = 1

# In place of a running total's key: it was that of a log which has been forgotten.
REPEATED = 0

# The topic of the marks that count a skill's invocations. An integration's topic is its key.
SKILL = "skill"

# What authorised a request: a plan's login, an API key, a cloud's account, or a bearer token, which
# may stand for any of those. Empty where the log does not show it.
Payer = Literal["", "plan", "key", "cloud", "token"]


class Kind(StrEnum):
    """What a step did, or what a request paid for."""

    GENERATION = "generation"
    TOOL = "tool"
    SUBAGENT = "subagent-summary"
    COMPACTION = "compaction"
    BRANCH_SUMMARY = "branch-summary"
    CACHE_WARMING = "cache-warming"
    EXTENSION = "extension"
    PROMPT = "prompt"
    NOTE = "note"  # any other sign of activity
    SETTING = "setting"  # changes what later steps mean, and is no activity


class Action(Struct, array_like=True, frozen=True, cache_hash=True, gc=False):
    """What steps, requests and tool calls have in common. Their rows refer to one by number."""

    kind: Kind
    model: str = NO_MODEL  # for a tool's call and its result, the model that called it
    tool: str = ""
    status: str = ""  # "ok", "failed", "aborted" or "cut-off"
    thinking: str = ""
    provider: str = ""  # where no model is named, as in a summary: the one the session was using
    offer: int | None = None  # a position in `Log.offers`
    services: tuple[str, ...] = ()  # what changes a request's price, such as "fast"
    is_timed: bool = False  # the log states its duration
    has_usage: bool = False  # a tool result that reports usage
    is_nested: bool = False  # a call that another tool made, which has no result of its own
    is_partial: bool = False  # a request whose final counts were never logged
    payer: Payer = ""
    id_reuse: Literal["", "possible", "seen"] = ""  # whether other requests may have its id


class Steps(Table):
    """A row for each entry of the log, in the order in which they were written."""

    key = Column(0)  # the same in every copy of the step
    at = Column(1)
    back = Column(2)  # how many rows before it its parent is; 0 if it has none
    action = Column(3)
    duration_ms = Column(4)


class _OfSteps(Table):
    """Rows that each belong to a step, in the order of the steps."""

    step = Column(0)

    def within(self, steps: range) -> range:
        """The rows of these steps."""
        column = self.step
        return range(bisect_left(column, steps.start), bisect_left(column, steps.stop))


_TALLY_COLUMNS = {name: position for position, name in enumerate(LOGGED_FIELDS, start=4)}


class Requests(Table):
    """A row for each model request, in order of action and then of step, so sums are of slices.

    The columns after the fourth are the logged fields of the request's `Tally`.
    """

    step = Column(0)
    action = Column(1)
    latency_ms = Column(2)  # 0 unless it is a response that finished, in a known time
    is_checked = Column(3)  # whether a cache miss would have been seen

    @classmethod
    def names(cls) -> list[str]:
        return ["step", "action", "latency_ms", "is_checked", *LOGGED_FIELDS]

    def within(self, steps: range) -> Iterator[tuple[int, range]]:
        """The rows of these steps, for each action that has any."""
        step, action, first = self.step, self.action, 0
        while first < self.rows:
            stop = bisect_right(action, action[first], first)
            start = bisect_left(step, steps.start, first, stop)
            if rows := range(start, bisect_left(step, steps.stop, start, stop)):
                yield action[first], rows
            first = stop

    def tally_column(self, name: str) -> Sequence[int]:
        return self.column(_TALLY_COLUMNS[name])

    def tally_columns(self) -> list[Sequence[int]]:
        return [self.column(position) for position in range(4, len(self.packed))]

    def tokens_by_step(self) -> Counter[int]:
        tokens = Counter[int]()
        counts = map(self.tally_column, ("input", "output", "cache_read", "cache_write"))
        for step, *each in zip(self.step, *counts, strict=True):
            tokens[step] += sum(each)
        return tokens

    def tally(self, row: int) -> Tally:
        return Tally(*(column[row] for column in self.tally_columns()))


class ToolCalls(_OfSteps):
    action = Column(1)
    answered_at = Column(2)  # 0 if the log has no result


class SlowCalls(Table):
    """The calls that took long enough to have waited for the user, in the order of the results."""

    step = Column(0)
    key = Column(1)  # of the call's id
    answered_at = Column(2)


class Marks(_OfSteps):
    """Counts of things that only skills and integrations know the meaning of."""

    counter = Column(1)  # a position in `Log.counters`
    count = Column(2)


class Turns(Table):
    """Unbroken runs of activity, each from a prompt or a wake-up to the last thing it caused."""

    first_step = Column(0)
    last_step = Column(1)
    start = Column(2)
    end = Column(3)
    is_prompted = Column(4)
    ending = Column(5)  # a position in TURN_ENDINGS
    is_timed = Column(6)  # the log states its start and end, so they are measured


TURN_ENDINGS = ("unfinished", "completed", "aborted")


class Gaps(Table):
    """Times within turns in which nothing was logged, in the order of the turns."""

    turn = Column(0)
    start = Column(1)
    end = Column(2)
    is_wait = Column(3)  # the agent was asking the user; otherwise the cause is unknown


class CacheMiss(Fact):
    """Prompt tokens that were sent before and paid for again."""

    tokens: int
    cost: int  # 0 if unknown


class Rollup(Fact):
    """Whose spend a request repeats, when it is a parent's summary of a subagent."""

    run: str
    child: str  # as in `RunNote`
    position: int  # among the summaries in its step, from 1
    is_repeated: bool | None = None  # None unless it came from a `Summary` and is settled


class SummaryMatch(StrEnum):
    """How a summary is held against the logs of subagents."""

    WHOLE = "whole"  # it is one subagent's, whose log replaces it
    POOL = "pool"  # whatever the logs show is taken off it
    GUESS = "guess"  # it may be a subagent's, or the session's own spend


class Summary(Fact):
    """Spend that a log reports for others. Once logs are linked, it becomes requests."""

    action: Action
    tally: Tally
    match: SummaryMatch
    run: str = ""
    child: str = ""  # as in `RunNote`; a pool without one is of all subagents
    is_logged: bool = True  # the agent's own total for this log includes it
    says_delegated: bool = True  # false for a guess that does not mention a subagent


class RunNote(Fact):
    """What one step says about a subagent run. A later note overrides an earlier one."""

    run: str
    inside: str = ""  # the run that contains or launched it
    is_container: bool = False
    agent: str = ""
    model: str = NO_MODEL
    status: str = ""
    child: str = ""  # how the source refers to the subagent's log; see `LogFile.children`
    reported: Tally | None = None
    started: int | None = None
    duration_ms: int | None = None
    tool_calls: int | None = None


class Offer(Struct, array_like=True, frozen=True, cache_hash=True, gc=False):
    """The tools and skills that the model could choose from."""

    tools: tuple[str, ...]
    skills: tuple[str, ...]


class Command(Fact):
    """A command that the user could type, and what kind of thing provides it."""

    name: str
    source: str


class RunningTotal(Fact):
    """What an agent says that a session has spent so far. It is only ever a cross-check."""

    step: int  # the last before it
    since: int  # when the count began; a fork may carry it on
    # `cost` holds the fees that are not for tokens. `provider_list_cost` is what the agent makes
    # of it all by its own price list, if that has every model.
    by_model: dict[str, Tally]


class Checkpoint(Fact):
    """The state from which another log may go on without copying this one."""

    position: int  # as the source counts its lines
    model: str
    total: int  # a key for the running total


class Base(Fact):
    """The log from which this one goes on."""

    name: str
    position: int
    # The step and the running total of a first request that may only repeat the base's last.
    opening: tuple[int, int] | None = None


class Header(Fact):
    id: str
    cwd: str
    started: int | None
    born: int  # steps before this time were copied from another log
    parent: str | None  # how the source refers to the log that this one came from
    version: int


class Log(Fact):
    header: Header | None  # None when the file is not a session
    problems: list[Problem]
    size: int = 0  # the bytes that were read; the file may have grown since
    agent: str = ""  # the subagent that the log says it is
    alias: str = ""  # the `RunNote.child` by which its launcher refers to it, if not by path
    launcher: str = ""  # the id of the session that it says it works for
    base: Base | None = None
    checkpoints: list[Checkpoint] = []
    running_totals: list[RunningTotal] = []
    # Other logs that its file holds, each by what it adds to the file's stem to make its name.
    # A search takes them out, and from then on they are logs like any other.
    nested: "dict[str, Log]" = {}
    # For finding `side_waits`. A search then takes them out too, so no archive has them.
    slow_calls: SlowCalls = field(default_factory=SlowCalls)

    # From the files around it, and so not in the cache.
    side_names: list[tuple[int, str]] = []  # its session's, each with its time
    side_waits: list[Span] = []  # for the user, in order and apart
    launching_call: str = ""  # the `RunNote.run` that started it, if its launcher cannot tell
    umbra_job: tuple[str, str] | None = None  # the name of the run's folder, and the job's stem
    project: str = ""  # the folder of that run, or of the task in whose sandbox it was written

    actions: list[Action] = []
    steps: Steps = field(default_factory=Steps)
    requests: Requests = field(default_factory=Requests)
    calls: ToolCalls = field(default_factory=ToolCalls)
    turns: Turns = field(default_factory=Turns)
    gaps: Gaps = field(default_factory=Gaps)
    marks: Marks = field(default_factory=Marks)
    counters: list[tuple[str, str]] = []  # the topic and the name of each
    offers: list[Offer] = []

    # By request.
    misses: dict[int, CacheMiss] = {}
    rollups: dict[int, Rollup] = {}

    # By step.
    names: dict[int, str] = {}
    folders: dict[int, str] = {}  # the working directory from this step on, if steps state it
    git_branches: dict[int, str] = {}  # likewise; empty where there is none
    unlogged: dict[int, dict[str, Tally]] = {}  # by model: spend that only a running total shows
    runs: dict[int, list[RunNote]] = {}
    summaries: dict[int, list[Summary]] = {}
    relayed: dict[int, str] = {}  # the session whose events it repeats from this step on
    undated: set[int] = set()  # they have a neighbour's time, which may differ in a copy
    setbacks: list[int] = []  # their time is before that of the step before
    checkouts: dict[int, str] = {}  # as `git_branches`, for a log that notes only the changes
    commands: dict[int, list[Command]] = {}  # those on offer from this step on

    @property
    def latest(self) -> int:
        """The time of its latest step; 0 if it has none."""
        return max(self.steps.at, default=0)

    @property
    def span(self) -> Span:
        """The times of its earliest and its latest step."""
        return min(filter(None, self.steps.at), default=0), self.latest

    def run_notes(self) -> Iterator[tuple[int, RunNote]]:
        """Each note on a subagent run, with its step."""
        return ((step, note) for step, notes in self.runs.items() for note in notes)

    def in_time_order(self) -> Iterator[range]:
        """All steps, cut wherever time goes backwards."""
        cuts = (0, *self.setbacks, self.steps.rows)
        return (range(*pair) for pair in pairwise(cuts) if pair[0] < pair[1])

    def shows_usage(self) -> bool:
        """Whether it has a request that it did not inherit, and so can replace a summary."""
        at, born = self.steps.at, self.header.born if self.header else 0
        return any(at[step] >= born for step in reversed(self.requests.step))

    def between(self, steps: range, start: int, end: int) -> range:
        """Of steps that are in time order, those from `start` and before `end`."""
        at = self.steps.at
        first = bisect_left(at, start, steps.start, steps.stop)
        return range(first, bisect_left(at, end, first, steps.stop))
