"""Turning the lines of a log into events, and those into facts."""

import re
from dataclasses import dataclass, field

from msgspec.structs import replace

from pisnap.facts.log import Action, Base, Checkpoint, Kind, Log, RunNote
from pisnap.facts.paths import normal_path
from pisnap.facts.problems import Code, Problem
from pisnap.facts.text import clean_name
from pisnap.sources.codex import tools
from pisnap.sources.codex.shapes import (
    CodexCounts,
    CodexItem,
    CodexLine,
    Info,
    Payload,
    counts_of,
    is_paid_search,
    model_name,
    payer_of,
    services_of,
    skipped,
    tally_of,
)
from pisnap.sources.codex.threads import header_of, ids_in_name, role_of, time_in
from pisnap.sources.codex.waits import CodexWaits
from pisnap.sources.lenient import is_given, text_in
from pisnap.sources.lines import LineReader
from pisnap.sources.transcript import (
    Compaction,
    Ending,
    Event,
    Prompt,
    Response,
    Result,
    Workplace,
    key_of,
    to_log,
)
from pisnap.textfiles import open_regular

_LINE_START = re.compile(r'\{\s*"timestamp"\s*:\s*"[^"]{1,40}"\s*,\s*"(?:ordinal|type)"')
_BARE_FOLDER = re.compile(r"<cwd>([^<]{1,4096})</cwd>")
_COUNTED = ("session_meta", "turn_context", "token_usage_record", "token_count", "task_started")
# Codex copies another agent's session into turns with such ids, all dated by the import.
_IMPORTED = "external-import-turn"
_RUN_STATUSES = {"started": "running", "completed": "succeeded", "interrupted": "interrupted"}


def parse(path: str, size: int) -> Log:
    with open_regular(path) as file:
        lines = LineReader(file, size, CodexLine, _LINE_START, lambda line: _kind(line) in _COUNTED)
        return _log_of(lines, path, size)


def _log_of(lines: LineReader[CodexLine], path: str, size: int) -> Log:
    entries = iter(lines)
    is_foreign = False
    for line, at in entries:
        if meta := _own_header(line, at, path, is_first=not lines.problems):
            parser = _CodexParser(lines, meta, at)
        elif line.payload:  # the header is torn, but the requests are whole
            lines.note(Code.INVALID_HEADER, at)
            thread = next(iter(ids_in_name(path)), f"unknown-{key_of(at):016x}")
            parser = _CodexParser(lines, Payload(id=thread), at)
            parser.take(line, at)
        else:
            is_foreign = True
            continue
        for entry in entries:
            parser.take(*entry)
        return parser.log(size)
    code = Code.FOREIGN_FILE if is_foreign or lines.problems else Code.EMPTY_FILE
    return Log(None, [Problem(code, at=lines.latest or None)], size)


def _own_header(line: CodexLine, at: int, path: str, *, is_first: bool) -> Payload | None:
    """The header in a line, if any. One that follows a torn line may be an ancestor's."""
    if line.type == "session_meta" and line.payload:
        return line.payload if is_first or line.payload.id in ids_in_name(path) else None
    bare_id = text_in(line.id) if at and not line.type else ""
    return Payload(id=bare_id) if bare_id else None


def _kind(line: CodexLine) -> str:
    is_wrapped = line.type in ("event_msg", "response_item") and line.payload
    return line.payload.type if is_wrapped and line.payload else line.type


@dataclass
class _CodexTurn:
    id: str = ""  # empty unless it is the same in every copy
    before: tuple[int, CodexCounts | None] = 0, None  # the number of turns, and the running total
    replayed_at: int = 0  # when it really began, if it is an ancestor's
    is_imported: bool = False
    has_record: bool = False
    has_prompt: bool = False
    has_ended: bool = False
    events: list[Event] = field(default_factory=list)

    def settle_keys(self) -> None:
        """Mix the first request into the keys of a turn with no id, to tell it from a fork's."""
        requests = (event for event in self.events if _is_request(event))
        if not self.id and (first := next(requests, None)):
            for event in self.events:
                event.key = event.key if _is_request(event) else key_of(first.key, event.key)


def _is_request(event: Event) -> bool:
    return type(event) is Response and event.tally.tokens > 0


class _CodexParser:
    def __init__(self, lines: LineReader[CodexLine], meta: Payload, at: int) -> None:
        self._lines, self._meta = lines, meta
        self._header, self._role = header_of(meta, at), role_of(meta)
        self._events: list[Event] = []
        self._tools = tools.CodexCalls()
        self._waits = CodexWaits()
        self._turn = _CodexTurn()
        self._turns = [self._turn]
        self._has_turn_events = self._is_reviewing = False
        self._has_answers = self._has_counts = False  # the first releases logged no counts
        self._place = self._place_in(self._header.cwd)
        self._provider, self._model, self._effort = meta.model_provider or "openai", "", ""
        self._is_on_plan = bool(text_in(meta.creator_account_id))
        self._tier: str | None = None
        self._searches = 0  # made within the request whose counts come next
        self._asked_at = 0
        self._total: CodexCounts | None = None
        self._keys: set[int] = set()
        self._records: dict[str | None, tuple[Response, str]] = {}  # with their context's model
        self._opening: tuple[Event, int] | None = None
        self._checkpoints: list[Checkpoint] = []

    def log(self, size: int) -> Log:
        header, problems = self._header, self._lines.problems
        if not self._events and any(turn.is_imported for turn in self._turns):
            return Log(None, problems, size)
        if self._has_answers and not (self._has_counts or self._has_turn_events):
            problems.append(Problem(Code.PARTIAL_USAGE, at=header.started))
        header.cwd = header.cwd or self._place.folder
        for turn in self._turns:
            turn.settle_keys()
        if self._events:
            # A thread that lay idle until after a month was closed is not that month's.
            header.started = max(header.started or 0, min(event.at for event in self._events))
        log = to_log(self._events, header, problems, size, self._waits.watch)
        (log.agent, log.launcher), log.checkpoints = self._role, self._checkpoints
        log.alias = header.id if log.agent else ""
        if base := self._meta.history_base:
            opening = self._opening and (self._opening[0].step, self._opening[1])
            log.base = Base(clean_name(base.thread_id), base.end_ordinal_exclusive, opening)
        return log

    def take(self, line: CodexLine, at: int) -> None:
        if (payload := line.payload) is None:
            self._bare_item(line)
            return
        kind = _kind(line)
        at = self._lines.dated(at) if kind in _COUNTED else at or self._lines.latest
        if kind == "task_started":
            self._has_turn_events = True
            self._begin_turn(payload, at)
            return
        at = self._turn.replayed_at or at or 1
        self._waits.take(kind, payload, at)
        if kind == "turn_context":
            self._context(payload, line.ordinal)
        elif kind == "token_usage_record":
            self._record(payload, at)
        elif kind == "token_count":
            self._count(payload, at, line.ordinal)
        elif kind in tools.CALLS:
            call = self._tools.call(payload, self._named(self._model), at)
            self._add(Event(self._key("call", payload.call_id), at, self._place, calls=(call,)))
        elif kind in tools.OUTPUTS:
            result = Result(self._key("result", payload.call_id), at, self._place)
            if self._tools.answer(payload, result):
                self._add(result)
                self._asked_at = at
        elif kind in ("task_complete", "turn_aborted"):
            self._end_turn(payload, at)
        elif kind == "web_search_call":
            self._searches += is_paid_search(payload)
        elif kind == "compacted":
            self._compaction(payload, at)
        elif kind == "thread_settings_applied" and (settings := payload.thread_settings):
            self._tier = settings.service_tier
            self._provider = settings.model_provider_id or self._provider
        elif line.type == "event_msg":
            self._item(payload.item or payload if kind == "item_completed" else payload, at)

    def _item(self, item: CodexItem, at: int) -> None:
        """Take in something that happened, under its older or its newer name."""
        if item.type in ("user_message", "UserMessage"):
            self._prompt(at)
        elif item.type == "agent_message":
            self._has_answers = True
        elif item.type in ("entered_review_mode", "EnteredReviewMode"):
            self._is_reviewing = True
        elif item.type in ("exited_review_mode", "ExitedReviewMode"):
            self._is_reviewing = False
        elif item.type in tools.NESTED:
            self._tools.complete(item)
        elif item.agent_thread_id and self._turn.events and item.kind in _RUN_STATUSES:
            self._note_run(clean_name(item.agent_thread_id), _RUN_STATUSES[item.kind], at)

    def _note_run(self, child: str, status: str, at: int) -> None:
        """Note a subagent's state in a new step, unless that would prolong a finished turn."""
        if not self._turn.has_ended:
            self._add(Event(self._key("run", child, status), at, self._place))
        last = self._turn.events[-1]
        last.runs = (*last.runs, RunNote(child, status=status, child=child))

    def _begin_turn(self, payload: Payload, at: int) -> None:
        """Open a turn. A fork replays its ancestors' under new times, so the id dates those."""
        header, made = self._header, time_in(payload.turn_id)
        self._turn = _CodexTurn(
            payload.turn_id or "" if made else "", (len(self._turns), self._total)
        )
        self._turn.is_imported = (payload.turn_id or "").startswith(_IMPORTED)
        self._turns.append(self._turn)
        if header.parent and 0 < made < (header.started or 0):
            self._turn.replayed_at, header.born = made, header.started or 0
        self._tools.end_turn()
        self._asked_at = at = self._turn.replayed_at or at or 1
        self._waits.begin_turn(at)
        self._add(Prompt(self._key("turn"), at, self._place, is_typed=False))

    def _prompt(self, at: int) -> None:
        if not self._has_turn_events:
            self._begin_turn(Payload(), at)
        turn = self._turn
        # A review's prompts are the program's, but for one that stands for the user's command.
        if not (self._is_reviewing and turn.has_prompt):
            key = self._key("prompt", sum(type(event) is Prompt for event in turn.events))
            is_typed = not self._role.agent or bool(turn.replayed_at)
            self._add(Prompt(key, at, self._place, begins_turn=False, is_typed=is_typed))
        turn.has_prompt, self._asked_at = True, at

    def _end_turn(self, payload: Payload, at: int) -> None:
        turn, is_aborted = self._turn, payload.type == "turn_aborted"
        # A subagent ends its replay of the turn that launched it with an abort that never was.
        if not turn.events or (is_aborted and turn.replayed_at and self._role.agent):
            return
        if turn.replayed_at:
            at = min(at + round(payload.duration_ms or 0), self._header.born - 1)
        if is_aborted or is_given(payload.error):
            status = "aborted" if is_aborted else "failed"
            action = Action(Kind.GENERATION, self._named(self._model), status=status)
            self._add(Response(self._key(status), at, self._place, action=action))
        self._add(
            Ending(self._key("end"), at, self._place, stop="aborted" if is_aborted else "done")
        )
        turn.has_ended = True
        self._tools.end_turn()

    def _context(self, payload: Payload, ordinal: int | None) -> None:
        self._model, self._effort = payload.model or self._model, clean_name(payload.effort or "")
        self._place = self._place_in(normal_path(payload.cwd or self._place.folder))
        if not any(type(event) is Response for event in self._turn.events):
            for event in self._turn.events:
                event.place = self._place
        self._checkpoint(ordinal)

    def _record(self, payload: Payload, at: int) -> None:
        self._turn.has_record = self._has_counts = True
        if payload.usage is None:
            self._lines.note(Code.MISSING_USAGE, at)
            return
        ids = payload.thread_id, payload.turn_id, payload.response_id
        key = key_of(*ids, counts_of(payload.thread_token_usage), is_paid=True)
        if response := self._request(key, counts_of(payload.usage), payload.model or "", at):
            response.asked_at = 0 if self._turn.replayed_at else self._asked_at
            self._records[payload.response_id] = response, self._model
        self._asked_at = at

    def _count(self, payload: Payload, at: int, ordinal: int | None) -> None:
        """A status line. It stands for a request only where the release wrote no record."""
        if payload.rate_limits and payload.rate_limits.plan_type and not self._is_on_plan:
            self._move_to_plan()
        info = payload.info or Info()
        before, total = self._total, counts_of(info.total_token_usage)
        if info.total_token_usage is None or total == before:
            return
        self._total, last, self._has_counts = total, counts_of(info.last_token_usage), True
        if info.last_token_usage is None and not self._turn.has_record:
            self._lines.note(Code.MISSING_USAGE, at)
        self._checkpoint(ordinal)
        # Without a turn's id, unrelated threads could have the same counts.
        key = key_of(self._turn.id, total, last, is_paid=bool(self._turn.id))
        if not self._turn.has_record and (response := self._request(key, last, "", at)):
            if before is None:
                self._opening = response, key_of(total)
            elif gap := skipped(before, total, last):
                response.unlogged = {response.action.model: gap}

    def _request(self, key: int, counts: CodexCounts, model: str, at: int) -> Response | None:
        tally = tally_of(counts)
        tally.searches, self._searches = self._searches, 0
        if not tally.tokens or key in self._keys:
            return None
        self._keys.add(key)
        action = Action(
            Kind.GENERATION,
            self._named(model or self._model),
            status="ok",
            thinking=self._effort,
            services=services_of(self._tier, model or self._model),
            payer=payer_of(self._provider),
        )
        response = Response(key, at, self._place, action=action, tally=tally)
        self._add(response)
        return response

    def _compaction(self, payload: Payload, at: int) -> None:
        """Mark a compaction. One for a switch of model ran on the old, whatever is recorded."""
        last = self._turn.events[-1] if self._turn.events else None
        if record := self._records.get(payload.compaction_response_id or ""):
            response, model = record
            response.action = replace(
                response.action, kind=Kind.COMPACTION, model=self._named(model)
            )
        elif type(last) is Response and not (self._turn.has_prompt or self._role.agent):
            last.action = replace(last.action, kind=Kind.COMPACTION)
        else:
            self._add(Compaction(self._key("compaction", self._total), at, self._place))

    def _move_to_plan(self) -> None:
        """Put this turn on the plan, which a log names only after the first response."""
        before, self._is_on_plan = self._named(self._model), True
        for event in self._turn.events:
            if type(event) is Response and event.action.model == before:
                event.action = replace(event.action, model=self._named(self._model))
            for call in event.calls:
                call.model = self._named(self._model)

    def _bare_item(self, line: CodexLine) -> None:
        """Take in a line of the first releases, which tells at most the folder, in a prompt."""
        self._has_answers |= line.type in ("reasoning", "function_call", "message")
        text = bytes(line.content).decode(errors="replace") if not self._header.cwd else ""
        if folder := _BARE_FOLDER.search(text):
            self._header.cwd = normal_path(folder[1])

    def _checkpoint(self, ordinal: int | None) -> None:
        if ordinal is not None:
            total = key_of(self._total) if self._total else 0
            self._checkpoints.append(Checkpoint(ordinal, self._named(self._model), total))

    def _place_in(self, folder: str) -> Workplace:
        """A folder with its git branch, which only the header names, for its own turns."""
        git, is_own = self._meta.git, folder == self._header.cwd and not self._turn.replayed_at
        if not is_own:
            return Workplace(folder)
        return Workplace(folder, (clean_name(git.branch or "") or None) if git else "")

    def _named(self, model: str) -> str:
        return model_name(self._provider, model, self._is_on_plan)

    def _key(self, *fields: object) -> int:
        """The key of a step in this turn. `settle_keys` completes it if that has no id."""
        return key_of(self._turn.id or self._turn.before, *fields)

    def _add(self, event: Event) -> None:
        if not self._turn.is_imported:
            self._events.append(event)
            self._turn.events.append(event)
