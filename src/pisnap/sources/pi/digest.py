"""Reducing a session file to its digest in one pass. This is the hot path."""

from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from pisnap import integrations
from pisnap.records.digest import (
    PROMPTS,
    SKILL,
    UNDATED_SLOT,
    Digest,
    Header,
    Offer,
)
from pisnap.records.problems import Code, unreadable
from pisnap.records.text import clean_name
from pisnap.sources import gentle
from pisnap.sources.pi.buckets import Bucket, Parts
from pisnap.sources.pi.entries import Entry, Prompt, Response, System, ToolResult
from pisnap.sources.pi.inventory import invoked_skill, patched_offer
from pisnap.sources.pi.reader import SessionReader
from pisnap.sources.pi.spend import SUMMARIES, entry_spend
from pisnap.sources.pi.subagents import runs_in_announcement
from pisnap.sources.pi.timing import latency_of
from pisnap.sources.pi.tool_calls import ToolCalls
from pisnap.sources.pi.turns import TurnTracker
from pisnap.textfiles import open_regular

INTERACTIVE_TOOLS = ("ask_user_choice", "ask_user_question")

# Providers cache in blocks, so a shortfall up to this size is not a miss.
_CACHE_NOISE_TOKENS = 1024
_FAILURES = frozenset(("error", "aborted", "length"))
# The messages that show the agent or its user at work.
_TALK = frozenset((Prompt, Response, ToolResult))
# Entries that only change what later entries mean.
_SETTINGS = frozenset(
    ("model_change", "thinking_level_change", "session_info", "label", "session", "title")
)


class _Branch(Struct, frozen=True, gc=False):
    """What holds at one entry, given the entries above it."""

    sent_tokens: int  # the size of the last request since a summary
    thinking: str
    offer: int | None


def digest_session(
    path: str,
    *,
    size: int | None = None,
    apart: Collection[int] = (),
    without: Collection[int] = (),
    interactive_tools: Collection[str] = INTERACTIVE_TOOLS,
) -> Digest:
    """Digest a file. Keys in `apart` get parts of their own; those in `without` are left out."""
    try:
        with open_regular(path) as file:
            reader = SessionReader(file, size)
            if reader.header is None:
                return Digest(None, reader.size, [], [], [], reader.problems)
            return _Digester(reader, interactive_tools).run(reader.header, apart, without)
    except OSError as error:
        return Digest(None, 0, [], [], [], [unreadable(error)])


class _Digester:
    def __init__(self, reader: SessionReader, interactive_tools: Collection[str]) -> None:
        self._reader = reader
        self._names: list[tuple[int, str]] = []
        self._offers: list[Offer] = []
        self._caching_providers: set[str] = set()
        self._provider = ""  # of the selected model, which stays when the branch changes
        self._turns = TurnTracker()
        self._tools = ToolCalls(self._turns, interactive_tools)

    def run(self, header: Header, apart: Collection[int], without: Collection[int]) -> Digest:
        parts = Parts(header, apart, without)
        bucket, bucket_end = Bucket(UNDATED_SLOT, 0, []), 0
        root = branch = _Branch(0, self._reader.initial_thinking, None)
        branches: dict[str | None, _Branch] = {}
        last_id = None
        for entry, at, key in self._reader.entries():
            if entry.id is not None:
                if last_id is None or entry.parent_id != last_id:
                    branch = branches.get(entry.parent_id, root)
                if entry.id in branches and entry.type != "session":
                    self._reader.note(Code.DUPLICATE_ID, at)
            message = entry.message if entry.type == "message" else None
            is_setting = entry.type in _SETTINGS if message is None else type(message) not in _TALK
            if is_setting:
                branch = self._setting(entry, at, branch)
            else:
                if bucket.last <= at < bucket_end and entry.timestamp is not None:
                    bucket.last = at
                    bucket.keys.append(key)
                else:
                    bucket, bucket_end = parts.place(at, key, is_dated=bool(entry.timestamp))

                if type(message) is Response:
                    branch = self._response(message, at, bucket, branch)
                elif type(message) is ToolResult:
                    self._tools.result(message, at, key, bucket)
                elif type(message) is Prompt:
                    self._prompt(message, at, bucket)
                else:
                    branch = self._other(entry, at, bucket, branch)
            if (last_id := entry.id) is not None:
                branches[last_id] = branch

        self._tools.close()
        reader, closed = self._reader, parts.close()
        return Digest(header, reader.size, closed, self._names, self._offers, reader.problems)

    def _prompt(self, message: Prompt, at: int, bucket: Bucket) -> None:
        bucket.marks[PROMPTS] += 1
        if skill := invoked_skill(message):
            bucket.marks[SKILL, skill] += 1
        if message.usage:
            self._reader.note(Code.UNKNOWN_USAGE, at)
        self._turns.prompt(bucket.turns, at - latency_of(message, at), at)

    def _response(self, message: Response, at: int, bucket: Bucket, branch: _Branch) -> _Branch:
        usage, stop, self._provider = message.usage, message.stop_reason, message.provider
        failure = stop if stop in _FAILURES else ""
        model = message.response_model or message.model
        thinking = message.thinking_level or branch.thinking
        row = bucket.latest_row  # nearly always the right one, and quicker to check than to find
        if (
            row is None
            or row.provider != message.provider
            or row.logged_model != model
            or row.thinking != thinking
            or row.failure != failure
        ):
            row = bucket.row((message.provider, model, thinking, failure))
        row.count += 1

        latency = latency_of(message, at)
        if latency and (not failure or failure == "length"):
            row.latencies.append(latency)
            row.timed_output += 0 if usage is None else usage.output
            if message.duration_ms is not None:
                row.recorded_latencies += 1
        self._turns.response(bucket.turns, at - latency, at, stop)

        if branch.offer is not None:
            bucket.offers.add(branch.offer)
        if type(message.content) is list:
            for block in message.content:
                if block.type == "toolCall":
                    self._tools.call(block, row, bucket)

        if usage is None:
            self._reader.note(Code.MISSING_USAGE, at)
            return branch
        row.usages.append(usage)
        sent = usage.input + usage.cache_read + usage.cache_write
        if not sent:
            return branch
        if sent != usage.input:
            self._caching_providers.add(row.provider)
        if branch.sent_tokens and row.provider in self._caching_providers:
            row.cache_checks += 1
            missed = (sent if sent < branch.sent_tokens else branch.sent_tokens) - usage.cache_read
            if missed > _CACHE_NOISE_TOKENS:
                row.misses.append((missed, usage))
        return _Branch(sent, branch.thinking, branch.offer)

    def _other(self, entry: Entry, at: int, bucket: Bucket, branch: _Branch) -> _Branch:
        if spend := entry_spend(entry):
            if entry.type in SUMMARIES:
                spend.likely_provider = clean_name(self._provider)
            bucket.add_spend(spend)
        elif entry.type == "custom":
            integrations.observe_entry(entry.custom_type, entry.data, bucket.marks)
        elif entry.type == "custom_message" and entry.custom_type == gentle.RESULT_TYPE:
            bucket.runs += gentle.runs_in_message(entry.details)
        elif entry.type == "custom_message":
            bucket.runs += runs_in_announcement(entry)
        elif entry.type in ("usage", "model_usage"):
            self._reader.note(Code.INVALID_USAGE, at)
        elif entry.usage or (entry.message and entry.message.usage):
            self._reader.note(Code.UNKNOWN_USAGE, at)
        elif entry.type == "message":
            self._reader.note(Code.UNREADABLE_LINE, at)
        if entry.type not in SUMMARIES:
            return branch
        if entry.type == "compaction":
            self._turns.summary(bucket.turns, at)
        snapshot = entry.system_message
        offer = self._offer(None, snapshot) if snapshot else branch.offer
        return replace(branch, sent_tokens=0, offer=offer)

    def _setting(self, entry: Entry, at: int, branch: _Branch) -> _Branch:
        message = entry.message
        if entry.usage or (message and message.usage):
            self._reader.note(Code.UNKNOWN_USAGE, at)
        if entry.type == "session_info":
            self._names.append((at, clean_name(entry.name or "")))
        elif entry.type == "thinking_level_change":
            return replace(branch, thinking=entry.thinking_level or "")
        elif entry.type == "model_change":
            self._provider = entry.provider or entry.model.partition("/")[0]  # as oh-my-pi has it
        elif isinstance(message, System):
            return replace(branch, offer=self._offer(branch.offer, message))
        return branch

    def _offer(self, previous: int | None, system: System) -> int | None:
        offer = patched_offer(None if previous is None else self._offers[previous], system)
        if offer is None:
            return None
        if offer not in self._offers:
            self._offers.append(offer)
        return self._offers.index(offer)
