"""Turning a session's messages into events, and those into facts.

A fork copies messages under new ids, so keys are made of times and counts. Messages also change in
place, so a step is made only once its key is final: an archive would keep both states otherwise.
"""

import re
from operator import attrgetter

from msgspec.structs import replace

from pisnap.facts.log import NO_MODEL, Action, Header, Kind, Log, Payer
from pisnap.facts.paths import normal_path
from pisnap.facts.problems import Code
from pisnap.facts.tally import Tally, flat_tally, to_nanos
from pisnap.facts.text import clean_name
from pisnap.sources.opencode.running_totals import beyond_messages
from pisnap.sources.opencode.shapes import StoredMessage, StoredSession, TokenCounts
from pisnap.sources.opencode.tools import span_of, tool_events
from pisnap.sources.stopwatch import Stopwatch
from pisnap.sources.transcript import (
    Compaction,
    Ending,
    Event,
    Prompt,
    Response,
    Workplace,
    key_of,
    to_log,
)
from pisnap.sources.turns import Stop

# From this release on, `output` leaves out reasoning.
_REASONING_APART = (1, 3, 16)
_RELEASE = re.compile(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})")
_CLOUD = re.compile(r"amazon-bedrock|google-vertex|azure")
_ABORTS = ("MessageAbortedError", "aborted")


def parse(session: StoredSession) -> Log:
    return _OpenCodeParser(session).log()


class _OpenCodeParser:
    def __init__(self, session: StoredSession) -> None:
        self._session, self._born = session, session.info.time.created or 0
        self._events: list[Event] = []
        self._watch = Stopwatch()
        self._paid: set[int] = set()
        self._busy_until = 0  # the end of the latest response, with its tools
        self._is_in_turn = False
        release = _RELEASE.match(session.info.version)
        self._is_recent = bool(release and tuple(map(int, release.groups())) >= _REASONING_APART)

    def log(self) -> Log:
        session, info = self._session, self._session.info
        messages = self._dated([*session.old.values(), *session.new])
        places = self._places(messages)
        for message, place in zip(messages, places, strict=True):
            if message.role == "user":
                self._prompt(message, place)
            elif message.role == "assistant":
                self._answer(message, place)
            elif message.role == "compaction":
                self._compaction(message, place)
        self._events.sort(key=attrgetter("at"))

        id, parent = clean_name(session.id), clean_name(session.forked_from or "") or None
        cwd = normal_path(info.directory) or next((place.folder for place in places), "")
        started = self._born or next((message.at for message in messages), None)
        header = Header(id, cwd, started, self._born, parent, 0)
        log = to_log(self._events, header, session.problems, session.size or 1, self._watch)
        if info.parent_id:
            agents = (message.agent or message.mode for message in messages)
            log.agent = clean_name(next(filter(None, agents), "")) or "subagent"
            log.launcher, log.alias = clean_name(info.parent_id), id
        log.running_totals = beyond_messages(session, log)
        return log

    def _dated(self, messages: list[StoredMessage]) -> list[StoredMessage]:
        """The messages in the order of time. One without a time takes its neighbour's."""
        latest = self._born or next((message.at for message in messages if message.at), 1)
        for message in messages:
            if not message.at:
                message.time.created = latest
                self._session.note(Code.UNDATED_ENTRY, message.id, latest)
            latest = message.at
        return sorted(messages, key=attrgetter("at"))

    def _places(self, messages: list[StoredMessage]) -> list[Workplace]:
        """Where each message was written. A prompt of version 1 takes the folder of its answer."""
        folder, folders = self._session.info.directory, []
        for message in reversed(messages):
            folder = (message.path and message.path.cwd) or folder
            folders.append(folder)
        places = {folder: Workplace(normal_path(folder)) for folder in set(folders)}
        return [places[folder] for folder in reversed(folders)]

    def _prompt(self, message: StoredMessage, place: Workplace) -> None:
        parts = message.content
        if parts and all(part.synthetic or part.type == "compaction" for part in parts):
            return
        prompt = Prompt(key_of("prompt", message.at), message.at, place)
        prompt.is_typed = not self._session.info.parent_id
        prompt.begins_turn = message.at >= self._busy_until  # or it was typed during the work
        if prompt.begins_turn:
            self._watch.end_turn()
        self._is_in_turn = True
        self._events.append(prompt)

    def _answer(self, message: StoredMessage, place: Workplace) -> None:
        at, action = message.at, _action(message, Kind.GENERATION)
        calls = [part for part in message.content if part.type == "tool"]
        end = self._end_of(message)
        responses = self._responses(message, action, place)
        if not (responses or self._is_in_turn):
            return  # a shell command that the user ran, or a request that has not ended
        if responses and (streamed := message.time.streamed or _first_call(message) or end) > at:
            responses[0].took_ms = streamed - at
        self._events += responses
        for part in calls:
            self._events += tool_events(part, action.model, at, place, self._watch)
        stop = _stop(message, action.status)
        self._is_in_turn = stop == "calls"
        if end:
            self._busy_until = end
            self._events.append(Ending(key_of("end", at), end, place, stop=stop))

    def _end_of(self, message: StoredMessage) -> int:
        """When a response and its tools had ended; 0 if they have not."""
        times = message.time
        if not times.completed:
            return 0
        # An imported row ends when it was last saved, which for a fork's copy may be days later.
        if message.at < self._born and not (times.streamed or message.id in self._session.old):
            return max([message.at, *(span_of(part)[1] for part in message.content)])
        return max(times.completed, message.at)

    def _compaction(self, message: StoredMessage, place: Workplace) -> None:
        if responses := self._responses(message, _action(message, Kind.COMPACTION), place):
            self._events += responses
        elif message.status == "completed" and message.at >= self._born:  # imported, less its usage
            self._events.append(Compaction(key_of("compaction", message.at), message.at, place))

    def _responses(
        self, message: StoredMessage, action: Action, place: Workplace
    ) -> list[Response]:
        """A response for each request. Of several, a message's own counts are the last's."""
        at, found = message.at, []
        steps = [part for part in message.content if part.type == "step-finish"]
        usages = [(step.tokens, step.cost) for step in steps] if steps[1:] else []
        for number, (tokens, cost) in enumerate(usages or [(message.tokens, message.cost)]):
            tokens = tokens or TokenCounts(0, 0)
            ids = at, message.provider_id, message.model_id, number, *tokens.counts
            if (any(tokens.counts) or cost) and (
                key := key_of(*ids, is_paid=True)
            ) not in self._paid:
                self._paid.add(key)
                tally = self._tally(message, tokens, cost or 0)
                found.append(Response(key, at, place, action=action, tally=tally))
        if found:
            return found
        if message.error or message.finish in ("unknown", "error"):
            status = "aborted" if action.status == "aborted" else "failed"
            return [
                Response(key_of("failure", at), at, place, action=replace(action, status=status))
            ]
        if message.finish and message.tokens is None:
            self._session.note(Code.MISSING_USAGE, message.id, at)
        return []

    def _tally(self, message: StoredMessage, tokens: TokenCounts, cost: float) -> Tally:
        if message.id not in self._session.old:
            is_apart = True
        else:
            is_apart = (
                self._is_recent if tokens.total is None else tokens.total == sum(tokens.counts)
            )
        input, output, reasoning, read, write = tokens.counts
        counts = input, output + reasoning * is_apart, read, write
        if min(counts) < 0:
            self._session.note(Code.INVALID_USAGE, message.id, message.at)
        input, output, read, write = (max(count, 0) for count in counts)
        tally = flat_tally(input, output, read, write, to_nanos(cost))
        tally.reasoning, tally.with_reasoning = min(max(reasoning, 0), output), 1
        return tally


def _action(message: StoredMessage, kind: Kind) -> Action:
    provider, model, error = clean_name(message.provider_id), message.model_id, message.error
    if error:
        status = "aborted" if (error.name or error.type) in _ABORTS else "failed"
    elif message.status == "failed":
        status = "failed"
    else:
        status = "cut-off" if message.finish == "length" else "ok"
    # Nothing else in a message tells a key from a plan's login.
    payer: Payer = "cloud" if _CLOUD.match(provider) else ""
    return Action(
        kind,
        f"{provider or 'unknown'}/{clean_name(model)}" if model else NO_MODEL,
        status=status,
        thinking="" if message.variant == "default" else clean_name(message.variant or ""),
        payer=payer,
    )


def _first_call(message: StoredMessage) -> int:
    """When a message's first tool started, which in version 1 stands for its response's end."""
    return min(filter(None, (span_of(part)[0] for part in message.content)), default=0)


def _stop(message: StoredMessage, status: str) -> Stop:
    if status == "aborted":
        return "aborted"
    if status == "failed" or message.finish in ("unknown", "error"):
        return "failed"
    return "calls" if message.finish in ("tool-calls", None) else "done"
