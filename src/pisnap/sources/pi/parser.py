"""Turning the entries of a session file into facts, in one pass. This is the hot path."""

import re
from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from pisnap.extensions import integrations
from pisnap.facts.instants import DAY_MS
from pisnap.facts.log import SKILL, Action, Header, Kind, Log, Offer, Summary, SummaryMatch
from pisnap.facts.problems import Code
from pisnap.facts.tally import Tally
from pisnap.facts.text import clean_name
from pisnap.sources.builder import LogBuilder, missed_tokens
from pisnap.sources.lenient import text_in
from pisnap.sources.pi import gentle, recorder
from pisnap.sources.pi.entries import Entry, Message
from pisnap.sources.pi.links import TELLING_TYPES, Role
from pisnap.sources.pi.reader import SessionReader
from pisnap.sources.pi.relatives import omp, prime, tintinweb
from pisnap.sources.pi.subagents import runs_in_announcement, unlogged_summaries
from pisnap.sources.pi.tools import PiCalls, invoked_skill, patched_offer
from pisnap.sources.pi.usage import cache_miss, model_name, tally_of
from pisnap.sources.turns import Stop
from pisnap.textfiles import open_regular

_DELEGATED_KIND = re.compile("agent|child|delegat", re.IGNORECASE)

_STATUSES = {"error": "failed", "aborted": "aborted", "length": "cut-off"}
_STOPS: dict[str, Stop] = {"toolUse": "calls", "": "calls", "error": "failed", "aborted": "aborted"}
_SUMMARIES = {"compaction": Kind.COMPACTION, "branch_summary": Kind.BRANCH_SUMMARY}
_USAGE_TYPES = ("usage", "model_usage")  # the second is oh-my-pi's
_SETTING_TYPES = ("model_change", "thinking_level_change", "session_info", "title_change", "label")


# A response's provider, model, thinking level, stop reason and offer, and whether it is timed.
_Logged = tuple[str, str, str, str, Offer | None, bool]


class _Context(Struct, frozen=True, gc=False):
    """What holds at one step, given the steps above it on its branch."""

    sent_tokens: int  # the size of the last request since a summary
    thinking: str
    offer: Offer | None


def read_log(path: str, size: int, interactive_tools: Collection[str]) -> Log:
    """The facts in the first `size` bytes of a session file."""
    with open_regular(path) as file:
        reader = SessionReader(file, size)
        if reader.header is None:
            return Log(None, reader.problems, size)
        return _PiParser(reader, reader.header, interactive_tools).parse(size)


class _PiParser:
    def __init__(
        self, reader: SessionReader, header: Header, interactive_tools: Collection[str]
    ) -> None:
        self._reader, self._header = reader, header
        self._log = LogBuilder()
        self._tools = PiCalls(self._log, interactive_tools)
        self._context = _Context(0, reader.initial_thinking, None)
        self._provider = ""  # of the selected model, which stays when the branch changes
        self._caching_providers: set[str] = set()
        self._role = Role(header, reader.depth)
        self._step_of: dict[str | None, int] = {}  # by entry id
        self._opening_types: set[str] = set()  # of the custom entries before the first turn
        self._prompt_action = self._log.action(Action(Kind.PROMPT))
        self._response_actions: dict[_Logged, tuple[int, str]] = {}

    def parse(self, size: int) -> Log:
        reader, steps, root = self._reader, self._log.steps, self._context
        step_of, relayed = self._step_of, {0: self._header.id}
        contexts: list[_Context] = []
        for entry, at, key in reader.entries():
            if entry.type in ("session", "title"):
                if entry.type == "session":  # the output of several runs in one file
                    relayed[len(steps)] = clean_name(entry.id or "")
                continue
            step, back = len(steps), 1  # entries without ids form a chain
            if entry.id is not None:
                if entry.id in step_of:
                    reader.note(Code.DUPLICATE_ID, at)
                if back := step - step_of.get(entry.parent_id, step):
                    self._context = contexts[-back]
                else:
                    self._context = root
                step_of[entry.id] = step
            if entry.timestamp is None:
                self._log.undated.add(step)

            message = entry.message if entry.type == "message" else None
            if message is None:
                action, duration = self._other(entry, at), 0
            elif message.role == "assistant":
                action, duration = self._response(message, at)
            elif message.role == "toolResult":
                action, duration = self._tools.result(message, at)
            elif message.role == "user":
                action, duration = self._prompt(message, at), 0
            else:
                action, duration = self._setting(entry, at), 0
            steps.append((key, at, back, action, duration))
            contexts.append(self._context)

        if reader.is_stream:
            self._log.relayed = relayed
        self._add_title()
        role = self._role
        return self._log.build(self._header, reader.problems, size, role.agent, role.alias)

    def _add_title(self) -> None:
        """Name an oh-my-pi session from its start. The latest title serves if no entry dates it."""
        names, reader = self._log.names, self._reader
        title = reader.first_title if names else reader.latest_title or reader.first_title
        if title and self._log.steps:
            self._log.names = {0: clean_name(title)} | names

    def _prompt(self, message: Message, at: int) -> int:
        if skill := invoked_skill(message):
            self._log.add_mark(SKILL, skill)
        if message.usage:
            self._reader.note(Code.UNKNOWN_USAGE, at)
        self._log.turns.prompt(at - _time_to_entry(message, at), at)
        return self._prompt_action

    def _response(self, message: Message, at: int) -> tuple[int, int]:
        log, context, usage, stop = self._log, self._context, message.usage, message.stop_reason
        provider = self._provider = message.provider
        logged_ms = message.duration_ms
        if logged_ms is None and type(message.duration) is float:
            logged_ms = message.duration
        duration = _time_to_entry(message, at) if logged_ms is None else round(logged_ms)
        name, thinking = message.response_model or message.model, message.thinking_level
        logged = (
            provider,
            name,
            thinking or context.thinking,
            stop,
            context.offer,
            logged_ms is not None,
        )
        action, model = self._response_actions.get(logged) or self._response_action(logged)
        log.turns.response(at - duration, at, _STOPS.get(stop, "done"))
        if type(message.content) is list:
            for block in message.content:
                if block.type == "toolCall":
                    self._tools.call(block, model)

        latency = 0 if stop in ("error", "aborted") else duration
        if usage is None:
            self._reader.note(Code.MISSING_USAGE, at)
            log.add_request(action, Tally(), latency)
            return action, duration
        sent = usage.input + usage.cache_read + usage.cache_write
        if sent != usage.input:
            self._caching_providers.add(provider)
        is_caching = provider in self._caching_providers
        missed = missed_tokens(sent, context.sent_tokens, usage.cache_read, is_caching)
        miss = cache_miss(missed, usage) if missed else None
        log.add_request(action, tally_of(usage), latency, missed is not None, miss)
        if sent:
            self._context = _Context(sent, context.thinking, context.offer)
        return action, duration

    def _response_action(self, logged: _Logged) -> tuple[int, str]:
        """Number the action of a kind of response that is new to this log, and name its model."""
        provider, name, thinking, stop, offer, is_timed = logged
        action = Action(
            Kind.GENERATION,
            model_name(provider, name),
            status=_STATUSES.get(stop, "ok"),
            thinking=clean_name(thinking),
            offer=self._log.offer(offer) if offer else None,
            is_timed=is_timed,
        )
        return self._response_actions.setdefault(logged, (self._log.action(action), action.model))

    def _other(self, entry: Entry, at: int) -> int:
        """Take in an entry that is not a message, and return its action."""
        log = self._log
        if entry.type in TELLING_TYPES:
            self._role.observe(entry, at, is_opening=not log.turns.has_begun)
        if entry.type in _SETTING_TYPES:
            return self._setting(entry, at)
        if entry.type in _SUMMARIES:
            return self._summary(entry, at)
        if entry.type in _USAGE_TYPES and entry.usage:
            return self._usage(entry, tally_of(entry.usage))
        if entry.type == "custom_message":
            return self._custom_message(entry, at)
        if entry.type == "custom":
            if entry.custom_type == recorder.ENTRY_TYPE:
                return self._recorded(entry, at)
            self._custom(entry)
        elif entry.type == prime.CHILD_USAGE_TYPE:
            self._child_usage(entry, at)
        elif entry.type in _USAGE_TYPES:
            self._reader.note(Code.INVALID_USAGE, at)
        elif entry.usage or (entry.message and entry.message.usage):
            self._reader.note(Code.UNKNOWN_USAGE, at)
        elif entry.type == "message":
            self._reader.note(Code.UNREADABLE_LINE, at)
        return log.action(Action(Kind.NOTE))

    def _usage(self, entry: Entry, tally: Tally) -> int:
        log = self._log
        kind = Kind.CACHE_WARMING if entry.kind == "cache_warm" else Kind.EXTENSION
        action = Action(kind, model_name(entry.provider, entry.model))
        if kind is Kind.EXTENSION and entry.type == "usage":
            # Pi suggests this entry for a subagent that has a log of its own.
            says_delegated = bool(_DELEGATED_KIND.search(entry.kind))
            log.add_summaries(
                [Summary(action, tally, SummaryMatch.GUESS, says_delegated=says_delegated)]
            )
        else:
            log.add_request(log.action(action), tally)
        return log.action(action)

    def _custom(self, entry: Entry) -> None:
        log, custom_type = self._log, entry.custom_type
        is_opening = not log.turns.has_begun and custom_type not in self._opening_types
        if is_opening:
            self._opening_types.add(custom_type)
        for mark in integrations.observe_entry(custom_type, entry.data, is_opening):
            log.add_mark(*mark)
        if custom_type == tintinweb.RECORD_TYPE:
            log.add_runs(tintinweb.runs_in_record(entry.data))

    def _recorded(self, entry: Entry, at: int) -> int:
        if (kind := recorder.take_in(self._log, entry.data, at)) is None:
            self._reader.note(Code.INVALID_FIELD, at)
        return self._log.action(Action(kind or Kind.SETTING))

    def _custom_message(self, entry: Entry, at: int) -> int:
        log = self._log
        if entry.custom_type == gentle.RESULT_TYPE:
            log.add_runs(gentle.runs_in_message(entry.details))
        elif entry.custom_type == omp.SKILL_TYPE and text_in(entry.attribution) == "user":
            if skill := omp.skill_name(entry.details):
                log.add_mark(SKILL, skill)
            log.turns.prompt(at, at)
            return self._prompt_action
        elif runs := runs_in_announcement(entry):
            log.add_runs(runs)
            log.add_summaries(unlogged_summaries(runs, tool=""))
        return log.action(Action(Kind.NOTE))

    def _child_usage(self, entry: Entry, at: int) -> None:
        if (told := prime.child_usage(entry)) is None:
            self._reader.note(Code.INVALID_USAGE, at)
            return
        self._log.add_summaries([told.summary])
        step = self._step_of.get(told.response_id)
        # A log that was written anew, as a fork is, has the subagent's usage in the response too.
        if told.response and step is not None and step < len(self._log.steps):
            self._log.reduce_request(step, told.response)

    def _summary(self, entry: Entry, at: int) -> int:
        model, provider = model_name(entry.provider, entry.model), clean_name(self._provider)
        action = self._log.action(Action(_SUMMARIES[entry.type], model, provider=provider))
        if entry.usage:
            self._log.add_request(action, tally_of(entry.usage))
        if entry.type == "compaction":
            self._log.turns.compaction(at)
        snapshot = entry.system_message
        offer = patched_offer(None, snapshot) if snapshot else self._context.offer
        self._context = replace(self._context, sent_tokens=0, offer=offer)
        return action

    def _setting(self, entry: Entry, at: int) -> int:
        message, context = entry.message, self._context
        if entry.usage or (message and message.usage):
            self._reader.note(Code.UNKNOWN_USAGE, at)
        if entry.type == "session_info":
            self._log.names[len(self._log.steps)] = clean_name(entry.name or "")
        elif entry.type == "title_change":
            self._log.names[len(self._log.steps)] = clean_name(text_in(entry.title))
        elif entry.type == "thinking_level_change":
            self._context = replace(context, thinking=entry.thinking_level or "")
        elif entry.type == "model_change":
            self._provider = entry.provider or entry.model.partition("/")[0]  # as oh-my-pi has it
        elif message and message.role == "system":
            self._context = replace(context, offer=patched_offer(context.offer, message))
        return self._log.action(Action(Kind.SETTING))


def _time_to_entry(message: Message, written: int) -> int:
    """The time from a message's start to its entry; 0 if unknown, or too long to be true."""
    stamp = message.timestamp
    elapsed = written - stamp if type(stamp) is int else 0
    return elapsed if 0 <= elapsed < DAY_MS else 0
