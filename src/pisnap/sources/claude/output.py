"""The saved output of `claude -p --output-format stream-json`, or `json`.

Its lines are a log's under other names, but without the prompt and with placeholders for output
counts. The true counts are in the `result` that ends each turn.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO
from typing import Any

from msgspec import Raw, field
from msgspec.structs import replace

from pisnap.facts.instants import END_OF_TIME, NO_TIME, parse_instant
from pisnap.facts.log import NO_MODEL, Action, Kind, Log
from pisnap.facts.problems import Code
from pisnap.facts.tally import Tally, flat_tally, total, totals_by_model
from pisnap.facts.text import clean_name
from pisnap.sources.claude import usage as usages
from pisnap.sources.claude.parser import ClaudeParser
from pisnap.sources.claude.running_totals import left_over, sums
from pisnap.sources.claude.shapes import ClaudeLine, ClaudeMessage, ClaudeUsage, ModelUsage
from pisnap.sources.lenient import NOTHING, Count, Milliseconds, Shape, decode_loosely, is_given
from pisnap.sources.lines import DatedLine, LineReader
from pisnap.sources.saved_output import as_lines, as_one_file, is_document
from pisnap.sources.transcript import Compaction, Event, Response, key_of
from pisnap.textfiles import open_regular

_TYPES = ("system", "assistant", "user", "result")
_LINE_START = re.compile(r'\{\s*"type"\s*:\s*"(?:system|assistant|user|result)"')
_KEY_SOURCES = ("ANTHROPIC_API_KEY", "apiKeyHelper", "/login managed key")
# Anthropic's ids of requests, and lately of messages, are a UUIDv7 in base 58.
_BASE_58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
_DATED_ID = re.compile(rf"(?:req|msg)_(?:vrtx_)?01(1[C-E][{_BASE_58}]{{20}})")

_ByModel = dict[str, Tally]


class _Line(DatedLine):
    subtype: str = ""
    session_id: str = ""
    uuid: str | None = None
    written_at: str | None = None
    audited_at: str | None = field(default=None, name="_audit_timestamp")  # in Cowork

    # system
    cwd: str | None = None
    model: str | None = None
    key_source: str | None = field(default=None, name="apiKeySource")

    # assistant, user
    message: ClaudeMessage | None = None
    request_id: str | None = None
    parent_tool_use_id: str | None = None  # in a subagent's lines
    tool_use_result: Raw = NOTHING
    is_synthetic: bool | None = field(default=None, name="isSynthetic")
    error: Raw = NOTHING

    # result
    duration_ms: Milliseconds | None = None
    usage: ClaudeUsage | None = None  # of the turn, without its subagents
    model_usage: dict[str, ModelUsage] | None = field(default=None, name="modelUsage")
    model_usage_since_last_result: dict[str, ModelUsage] | None = None


class _AgentResult(Shape):
    total_tokens: Count = 0


def is_output_line(line: Mapping[str, Any]) -> bool:
    return "session_id" in line and line.get("type") in _TYPES


def parse(path: str, size: int) -> Log:
    sessions: dict[str, _Session] = {}
    document = as_lines(path) if is_document(path) else b""
    with BytesIO(document) if document else open_regular(path) as file:
        lines = LineReader(file, len(document) or size, _Line, _LINE_START, _is_read)
        for line, at in lines:
            if line.type == "turn.completed":  # Codex wrote to the same file
                lines.note(Code.UNKNOWN_USAGE)
            if _is_read(line) and (id := line.session_id or next(reversed(sessions), "")):
                if id not in sessions:
                    sessions[id] = _Session(id, lines)
                sessions[id].take(
                    line, at or parse_instant(line.written_at or line.audited_at) or 0
                )
    logs = (session.log() for session in sessions.values())
    return as_one_file([log for log in logs if log.requests.rows], lines.problems, size)


def _is_read(line: _Line) -> bool:
    if line.type == "system":
        return line.subtype in ("init", "compact_boundary")
    return line.type in _TYPES


def _time_in(id: str | None) -> int:
    """When a request was made; 0 if its id does not show that."""
    found, number = _DATED_ID.fullmatch(id or ""), 0
    for digit in found[1] if found else ():
        number = number * 58 + _BASE_58.index(digit)
    return number >> 80 if number >> 76 & 0xF == 7 else 0


def _delegated_tokens(line: _Line) -> int:
    """The size of a subagent's last request, if this line is its result."""
    told = decode_loosely(line.tool_use_result, _AgentResult) if line.tool_use_result else None
    return told.total_tokens if told else 0


def _is_prompt(line: _Line) -> bool:
    if line.type != "user" or not line.message or line.parent_tool_use_id or line.is_synthetic:
        return False
    blocks = line.message.content
    return not (isinstance(blocks, list) and any(block.type == "tool_result" for block in blocks))


class _Session:
    """Hands a session's lines to the parser of logs, a turn at a time."""

    def __init__(self, id: str, lines: LineReader[_Line]) -> None:
        self._id, self._parser = id, ClaudeParser(lines)
        self._turn: list[tuple[_Line, int]] = []
        self._openings: list[Event] = []  # the first event of each turn
        self._start = _Line()  # the line with which the program started
        self._latest = NO_TIME
        self._total: _ByModel | None = None

    def take(self, line: _Line, at: int) -> None:
        self._turn.append((line, at))
        if line.subtype == "init":
            self._start = line
        elif line.type == "result":
            self._end_turn(line)

    def log(self) -> Log:
        if self._turn:
            self._end_turn(None)
        log = self._parser.log(self._id, [], 0)
        if self._start.key_source in _KEY_SOURCES:
            log.actions = [replace(action, payer=action.payer or "key") for action in log.actions]
        log.relayed = {event.step: clean_name(self._id) for event in self._openings}
        return log

    def _end_turn(self, result: _Line | None) -> None:
        events, turn, self._turn = self._parser.events, self._turn, []
        first, times = len(events), self._times(turn, result)
        dated = zip((line for line, _ in turn), times, strict=True)
        said = [(line, at) for line, at in dated if line is not result and line.subtype != "init"]
        if not (said and _is_prompt(said[0][0])):
            name = f"{self._id} {turn[0][0].uuid or len(self._openings)}"
            prompt = _Line("user", uuid=name, message=ClaudeMessage(content=""))
            said.insert(0, (prompt, times[0]))
        for line, at in said:
            self._parser.take(self._as_logged(line), at)
        if result and result.duration_ms and times[0] < times[-1]:
            timing = ClaudeLine("system", subtype="turn_duration", duration_ms=result.duration_ms)
            self._parser.take(replace(timing, uuid=result.uuid, cwd=self._start.cwd), times[-1])
        self._openings += events[first : first + 1]
        self._latest = times[-1]
        if result and events[first:]:
            self._settle(result, first, sum(_delegated_tokens(line) for line, _ in turn))

    def _times(self, turn: Sequence[tuple[_Line, int]], result: _Line | None) -> list[int]:
        """A time for each line: its own, that in its id, or a neighbour's."""
        known = [
            at or _time_in(line.request_id) or _time_in(line.message.id if line.message else None)
            for line, at in turn
        ]
        if not any(known):
            return [self._latest] * len(turn)
        times = [next(filter(None, known))]
        for at in known[1:]:
            times.append(at or times[-1])
        answers = [row for row, (line, _) in enumerate(turn) if line.type == "assistant"]
        if answers and result and (took := round(result.duration_ms or 0)):
            if ended := turn[-1][1] or turn[answers[-1]][1]:
                times[0] = times[0] if turn[0][1] else max(min(times[0], ended - took), NO_TIME)
            if not turn[answers[-1]][1]:
                ended = ended or min(times[0] + took, END_OF_TIME - 1)
                times[answers[-1] :] = [max(ended, at) for at in times[answers[-1] :]]
        return times

    def _as_logged(self, line: _Line) -> ClaudeLine:
        return ClaudeLine(
            line.type,
            subtype=line.subtype,
            uuid=line.uuid,
            session_id=self._id,
            cwd=self._start.cwd,
            is_sidechain=bool(line.parent_tool_use_id),
            agent_id=line.parent_tool_use_id,
            message=line.message,
            request_id=line.request_id,
            is_api_error_message=is_given(line.error),
            is_meta=line.is_synthetic,
            permission_mode=None if line.audited_at else "dontAsk",  # only Cowork can ask
            tool_use_result=line.tool_use_result,
        )

    def _settle(self, result: _Line, first: int, delegated: int) -> None:
        """Raise the counts of the turn that began with this event to those of its result.

        `delegated` is the size of its subagents' last requests, which have no lines.
        """
        events = self._parser.events
        turn = events[first:]
        responses = [event for event in turn if type(event) is Response and event.stop != "failed"]
        own = [response for response in responses if not response.is_aside]
        before, so_far = self._total, _by_model(result.model_usage)
        self._total = so_far or before
        model = own[-1].action.model if own else self._main_model(so_far)
        key = key_of(self._id, result.uuid, len(self._openings), is_paid=True)
        place = turn[-1].place
        hides_requests = any(event.runs or type(event) is Compaction for event in turn)
        if not responses:
            action, hides_requests = Action(Kind.GENERATION, model, status="ok"), True
            responses = own = [Response(key, self._latest, place, action=action, stop="done")]
            events += own

        spent = _by_model(result.model_usage_since_last_result) or _rise(before, so_far, responses)
        if not spent and result.usage and (tally := usages.tally_of(result.usage)).tokens:
            _raise_to({model: tally}, own or responses)
        # The first total in a file may go on from that of a session that the run resumed.
        rest = {} if spent else _beyond(so_far, responses)
        of_model = [tally for name, tally in rest.items() if name == model or model not in so_far]
        if sum(tally.prompt_tokens for tally in of_model) <= delegated:
            _raise_to(spent or so_far, responses)
        elif hides_requests:  # a step of its own, which linking drops if it finds an earlier run
            step = Response(key_of(key, is_paid=True), self._latest, place, is_aside=True)
            step.action, step.further = Action(Kind.SUBAGENT, model), list(_as_requests(rest))
            events.append(step)
            _mark_complete(responses)
        else:
            return
        for event in turn if spent or so_far else ():
            event.unlogged = None  # the total has its searches

    def _main_model(self, by_model: _ByModel) -> str:
        named = usages.model_name(self._start.model or "")
        return named or max(by_model, key=lambda name: by_model[name].tokens, default=NO_MODEL)


def _by_model(model_usage: Mapping[str, ModelUsage] | None) -> _ByModel:
    return totals_by_model(
        (usages.model_name(model), tally)
        for model, usage in (model_usage or {}).items()
        if (tally := usages.running_tally(usage)).tokens
    )


def _rise(before: _ByModel | None, so_far: _ByModel, responses: Sequence[Response]) -> _ByModel:
    """What a turn added to the total. One that rose by less than its responses was begun anew."""
    if before is None:
        return {}
    rise = sums(so_far)
    rise.subtract(sums(before))
    added = left_over(rise)
    sent = sum(response.tally.prompt_tokens for response in responses)
    return added if sum(tally.prompt_tokens for tally in added.values()) >= sent else so_far


def _beyond(spent: _ByModel, responses: Sequence[Response]) -> _ByModel:
    rest: Counter[tuple[str, str]] = sums(spent)
    for response in responses:
        for action, tally in ((response.action, response.tally), *response.further):
            fees = tally.searches * usages.SEARCH_NANOS
            rest.subtract(sums({action.model: replace(tally, cost=fees)}))
    return left_over(rest)


def _raise_to(spent: _ByModel, responses: Sequence[Response]) -> None:
    """Give missing output to the last response of its model, and add unseen requests as sums."""
    rest = _beyond(spent, responses)
    for model, last in {response.action.model: response for response in responses}.items():
        if model in rest and last.tally.tokens and not rest[model].prompt_tokens:
            left = rest.pop(model)
            more = Tally(output=left.output, unpriced_tokens=left.output, searches=_searches(left))
            last.tally = total([last.tally, more])
    responses[-1].further = [*responses[-1].further, *_as_requests(rest)]
    if spent:
        _mark_complete(responses)


def _searches(spent: Tally) -> int:
    """The number of searches in a running total, whose only cost is their fee."""
    return spent.cost // usages.SEARCH_NANOS


def _mark_complete(responses: Sequence[Response]) -> None:
    for response in responses:
        response.action = replace(response.action, is_partial=False)


def _as_requests(by_model: _ByModel) -> Iterator[tuple[Action, Tally]]:
    for model, spent in by_model.items():
        tally = flat_tally(spent.input, spent.output, spent.cache_read, spent.cache_write, 0)
        tally.searches = _searches(spent)
        if hour := min(spent.cache_write_1h, spent.cache_write):
            tally.cache_write_1h, tally.with_cache_write_1h = hour, 1
        yield Action(Kind.SUBAGENT, model), tally
