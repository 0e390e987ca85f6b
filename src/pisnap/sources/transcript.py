"""A conversation as events, for agents whose later lines revise what earlier ones said.

A parser collects events and changes them as it reads on. `to_log` then turns them into facts.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct
from xxhash import xxh3_64_intdigest

from pisnap.facts.instants import DAY_MS
from pisnap.facts.log import PAID, SKILL, Action, CacheMiss, Header, Kind, Log, Offer, RunNote
from pisnap.facts.problems import Problem
from pisnap.facts.tally import Tally
from pisnap.sources.builder import LogBuilder, missed_tokens
from pisnap.sources.stopwatch import Stopwatch
from pisnap.sources.turns import Stop

_encode = msgspec.msgpack.Encoder().encode


def key_of(*fields: object, is_paid: bool = False) -> int:
    """A step's key, from ids and counts. No private text goes into one.

    Archives store keys, so the fields that a source passes, and their order, must never change.
    """
    return (xxh3_64_intdigest(_encode(fields)) & ~PAID) | is_paid


class Workplace(NamedTuple):
    folder: str
    git_branch: str | None = None  # empty if the log says that there is none


class Call(Struct, gc=False):
    model: str
    tool: str
    at: int
    answered_at: int = 0


class Event(Struct, gc=False):
    """A step. By itself it is a sign of activity in a turn."""

    key: int
    at: int
    place: Workplace
    calls: Sequence[Call] = ()
    runs: Sequence[RunNote] = ()
    skill: str = ""  # that it invoked
    unlogged: dict[str, Tally] | None = None
    step: int = 0  # set by `to_log`


class Prompt(Event):
    begins_turn: bool = True
    is_typed: bool = True  # by the user, and not by a parent or the agent itself
    rewinds_to: Event | None = None


class Response(Event):
    action: Action = Action(Kind.GENERATION)
    tally: Tally = msgspec.field(default_factory=Tally)
    further: Sequence[tuple[Action, Tally]] = ()  # other requests that were made for it
    asked_at: int = 0  # 0 if unknown
    took_ms: int = 0  # in its place, for a response that is dated by its start
    stop: Stop = "calls"
    offer: Offer | None = None
    is_aside: bool = False  # it is not of the conversation around it, whose context stays


class Result(Event):
    call: Call | None = None
    has_failed: bool = False
    duration_ms: int | None = None
    nested: Sequence[tuple[str, bool]] = ()  # the tools that it called, and whether each failed


class Compaction(Event):
    """The context was replaced by a summary. A request for that is a `Response`."""


class Ending(Event):
    stop: Stop = "done"


class Naming(Event):
    name: str = ""


def to_log(
    events: Iterable[Event],
    header: Header,
    problems: list[Problem],
    size: int,
    watch: Stopwatch | None = None,
) -> Log:
    writer = _Writer()
    for event in events:
        writer.add(event)
    if watch:
        watch.end_turn()
        writer.log.turns.explain(watch.waits, watch.worked)
    log = writer.log.build(header, problems, size)
    log.folders, log.git_branches = writer.folders, writer.git_branches
    log.unlogged = writer.unlogged
    return log


class _Writer:
    def __init__(self) -> None:
        self.log = LogBuilder()
        self.folders: dict[int, str] = {}
        self.git_branches: dict[int, str] = {}
        self.unlogged: dict[int, dict[str, Tally]] = {}
        self._place: Workplace | None = None
        self._sent_tokens = 0  # the size of the last request since a summary
        self._is_caching = False

    def add(self, event: Event) -> None:
        log = self.log
        step = event.step = len(log.steps)
        if event.place != self._place:
            self._move(event.place, step)
        back, duration = 1, 0
        if type(event) is Response:
            action, duration = self._response(event)
        elif type(event) is Result:
            action, duration = self._result(event), event.duration_ms or 0
        else:
            action = log.action(Action(self._other(event)))
            if type(event) is Prompt and event.rewinds_to:
                back, self._sent_tokens = max(step - event.rewinds_to.step, 1), 0
        for call in event.calls:
            called = log.action(Action(Kind.TOOL, call.model, call.tool))
            log.calls.append([step, called, call.answered_at])
        if event.skill:
            log.add_mark(SKILL, event.skill)
        if event.runs:
            log.add_runs(list(event.runs))
        if event.unlogged:
            self.unlogged[step] = event.unlogged
        log.steps.append((event.key, event.at, back if step else 0, action, duration))

    def _move(self, place: Workplace, step: int) -> None:
        if self._place is None or place.folder != self._place.folder:
            self.folders[step] = place.folder
        branch, last = place.git_branch, next(reversed(self.git_branches.values()), None)
        if (branch or "") != last and not (branch is None and last is None):
            self.git_branches[step] = branch or ""
        self._place = place

    def _response(self, response: Response) -> tuple[int, int]:
        log, action, tally, at = self.log, response.action, response.tally, response.at
        if response.offer:
            action = msgspec.structs.replace(action, offer=log.offer(response.offer))
        number = log.action(action)
        duration = at - response.asked_at if 0 <= at - response.asked_at < DAY_MS else 0
        if action.kind is Kind.GENERATION:
            log.turns.response(at - duration, at, response.stop)
        else:
            log.turns.compaction(at)
        missed = None
        if action.kind is Kind.COMPACTION:
            self._sent_tokens = 0
        elif (sent := tally.prompt_tokens) and not response.is_aside:
            self._is_caching = self._is_caching or sent != tally.input
            missed = missed_tokens(sent, self._sent_tokens, tally.cache_read, self._is_caching)
            self._sent_tokens = sent
        miss = CacheMiss(missed, 0) if missed else None
        has_finished = action.status not in ("failed", "aborted") and not action.is_partial
        latency = duration or (response.took_ms if response.took_ms < DAY_MS else 0)
        log.add_request(number, tally, latency if has_finished else 0, missed is not None, miss)
        for further in response.further:
            log.add_request(log.action(further[0]), further[1])
        return number, duration

    def _result(self, result: Result) -> int:
        log, call = self.log, result.call or Call("", "", 0)
        log.turns.activity(result.at)
        for tool, has_failed in result.nested:
            nested = Action(Kind.TOOL, call.model, tool, _status(has_failed), is_nested=True)
            log.calls.append([result.step, log.action(nested), 0])
        status, is_timed = _status(result.has_failed), result.duration_ms is not None
        return log.action(Action(Kind.TOOL, call.model, call.tool, status, is_timed=is_timed))

    def _other(self, event: Event) -> Kind:
        turns = self.log.turns
        match event:
            case Naming():
                self.log.names[event.step] = event.name
                return Kind.SETTING
            case Compaction():
                turns.compaction(event.at)
                self._sent_tokens = 0
                return Kind.COMPACTION
            case Ending():
                turns.end(event.at, event.stop)
            case Prompt(begins_turn=True):
                turns.prompt(event.at, event.at)
            case _:
                turns.activity(event.at)
        return Kind.PROMPT if isinstance(event, Prompt) and event.is_typed else Kind.NOTE


def _status(has_failed: bool) -> str:
    return "failed" if has_failed else "ok"
