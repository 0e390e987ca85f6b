"""Telling requests apart where a relay gives several of them one message id.

A request's key is made from its message id, and archives hold those keys. So in each log the first
response with an id has that key, the later ones have keys of their own, and logs whose first
responses meet by chance are parted when they are linked.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from pisnap.facts.history import LogFile
from pisnap.facts.log import PAID, Kind, Log, Steps
from pisnap.sources.claude.shapes import ClaudeLine, ClaudeMessage
from pisnap.sources.transcript import Response, key_of

# Providers' random ids are longer. A shorter one may be a constant or a counter.
_RANDOM_ID_LENGTH = 20

PromptCounts = tuple[int, int, int]  # input, cache read and cache write


class _Line(NamedTuple):
    """What one line says of its response, and what had happened before it."""

    key: int
    request_id: str | None
    prompt: PromptCounts
    stop_reason: str | None
    turn: int
    inputs: int


class ResponseKeys:
    """Gives the lines of one response the same key, and those of another a different one."""

    def __init__(self) -> None:
        self.inputs = 0  # the prompts and tools' results so far
        self._latest: dict[int, _Line] = {}  # by the key of the message id
        self._in_lane: dict[tuple[int, object], _Line] = {}
        self._by_uuid: dict[str | None, int] = {}
        self._doubtful: set[int] = set()
        self._repeated: set[int] = set()

    def key(self, line: ClaudeLine, message: ClaudeMessage, at: int, turn: int) -> int:
        """The key of a line's response. `turn` is a number that changes with each prompt."""
        plain = key_of(message.id or line.uuid or at, line.request_ref, is_paid=True)
        if line.request_ref or not message.id:  # the program makes those, one for each request
            return plain
        is_random = len(message.id) >= _RANDOM_ID_LENGTH and plain not in self._repeated
        if not (is_random and line.request_id):
            self._doubtful.add(plain)
        lane = plain, line.is_sidechain and (line.agent_id or True)
        now = _Line(
            plain, line.request_id, _prompt(message), message.stop_reason, turn, self.inputs
        )
        if earlier := self._in_lane.get(lane) or self._latest.get(plain):
            if line.uuid and line.uuid in self._by_uuid:
                return self._by_uuid[line.uuid]
            if _is_another(earlier, now, is_random):
                now = now._replace(key=key_of(plain, line.uuid or at, is_paid=True))
                self._repeated |= {plain, now.key}
            else:
                now = now._replace(key=earlier.key)
        self._latest[plain] = self._in_lane[lane] = now
        self._by_uuid[line.uuid] = now.key
        return now.key

    def mark(self, responses: Iterable[Response]) -> None:
        """Note in each response whether its id alone could be another request's."""
        for response in responses if self._doubtful or self._repeated else ():
            if response.key in self._repeated:
                response.action = replace(response.action, id_reuse="seen")
            elif response.key in self._doubtful:
                response.action = replace(response.action, id_reuse="possible")


def _prompt(message: ClaudeMessage) -> PromptCounts:
    if (usage := message.usage) is None:
        return 0, 0, 0
    read, written = usage.cache_read_input_tokens, usage.cache_creation_input_tokens
    return usage.input_tokens or 0, read or 0, written or 0


def _is_another(earlier: _Line, line: _Line, is_random: bool) -> bool:
    """Whether a line with the message id of an earlier one is of another request.

    A tool's result proves nothing by itself, as tools run while the response still streams. Nor do
    other counts: some gateways open a stream with an estimate.
    """
    has_other_prompt = any(earlier.prompt) and any(line.prompt) and earlier.prompt != line.prompt
    if is_random and line.request_id and not has_other_prompt:  # it was written again
        return False
    if earlier.turn != line.turn or earlier.request_id != line.request_id:
        return True
    has_other_end = bool(line.stop_reason) and line.stop_reason != earlier.stop_reason
    had_ended = bool(earlier.stop_reason) and (has_other_prompt or has_other_end)
    if earlier.inputs == line.inputs:
        return had_ended and has_other_prompt and not is_random
    return had_ended or (has_other_prompt and not is_random)


def prompt_counts(log: Log) -> dict[int, PromptCounts]:
    """The size of the prompt of each response, by its step."""
    requests, own_action = log.requests, log.steps.action
    columns = map(requests.tally_column, ("input", "cache_read", "cache_write"))
    rows = zip(requests.step, requests.action, *columns, strict=True)
    return {
        step: (fresh, read, written)
        for step, action, fresh, read, written in rows
        if action == own_action[step]
    }


class _Request(NamedTuple):
    file: LogFile
    step: int
    key: int
    family: LogFile
    prompt: PromptCounts


def part_requests(files: Sequence[LogFile]) -> None:
    """Where logs show that an id was repeated, know a request by its family, time and prompt.

    The oldest request keeps the key of the id, so that later work changes no key.
    """
    reuse = {key: "possible" for file in files for key in _keys_with(file.log, "possible")}
    reuse |= {key: "seen" for file in files for key in _keys_with(file.log, "seen")}
    holders = [file for file in files if reuse and not reuse.keys().isdisjoint(file.log.steps.key)]
    requests = [request for request in _requests(holders) if request.key in reuse]
    meanings: defaultdict[int, set[object]] = defaultdict(set)
    for request in requests:
        if any(request.prompt):  # a copy's counts may be set to zero
            meanings[request.key].add((request.family, request.prompt))
    known: dict[object, int] = {}
    taken: set[int] = set()
    changed: defaultdict[LogFile, dict[int, int]] = defaultdict(dict)
    for file, step, key, family, prompt in requests:
        if reuse[key] == "seen" or len(meanings[key]) > 1:
            at = file.log.steps.at[step]
            own = key_of(key, file.header.id, at, is_paid=True) if key in taken else key
            taken.add(own := known.setdefault((family, at, prompt), own))
            if own != key:
                changed[file][step] = own
    for file, keys in changed.items():
        rows = [
            (keys.get(step, row[0]), *row[1:]) for step, row in enumerate(file.log.steps.sliced())
        ]
        file.log = replace(file.log, steps=Steps.of(rows))


def _keys_with(log: Log, reuse: str) -> list[int]:
    numbers = {number for number, action in enumerate(log.actions) if action.id_reuse == reuse}
    steps = zip(log.steps.key, log.steps.action, strict=True) if numbers else ()
    return [key for key, action in steps if action in numbers]


def _requests(files: Sequence[LogFile]) -> Iterator[_Request]:
    for file, family in _families(files).items():
        keys = file.log.steps.key
        for step, prompt in sorted(prompt_counts(file.log).items()):
            yield _Request(file, step, keys[step], family, prompt)


def _families(files: Sequence[LogFile]) -> dict[LogFile, LogFile]:
    """For each log, one that stands for all with which it shares a session or some history."""
    joined = {file: file for file in files}

    def head(file: LogFile) -> LogFile:
        while joined[file] is not file:
            file = joined[file]
        return file

    first_with: dict[object, LogFile] = {}
    for file in files:
        log = file.log
        # A tool's result is no sign of shared history, as its key comes from the message id.
        history = (
            key
            for key, action in zip(log.steps.key, log.steps.action, strict=True)
            if not key & PAID and log.actions[action].kind is not Kind.TOOL
        )
        ties = [*filter(None, [log.launcher or file.header.id, file.header.parent]), *history]
        for other in dict.fromkeys(first_with.setdefault(tie, file) for tie in ties):
            joined[head(file)] = head(other)
    return {file: head(file) for file in files}
