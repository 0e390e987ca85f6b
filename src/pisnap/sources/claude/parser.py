"""Turning the lines of a log into events, and those into facts."""

import os
import re
from typing import Any

from msgspec.structs import replace

from pisnap.facts.log import NO_MODEL, Action, Kind, Log, Offer, RunningTotal, RunNote
from pisnap.facts.problems import Code, Problem
from pisnap.facts.tally import totals_by_model
from pisnap.facts.text import clean_name
from pisnap.sources.claude import usage as usages
from pisnap.sources.claude.credentials import Credentials
from pisnap.sources.claude.forks import Provenance
from pisnap.sources.claude.repeated_ids import ResponseKeys
from pisnap.sources.claude.shapes import Attachment, ClaudeBlock, ClaudeLine, ClaudeMessage
from pisnap.sources.claude.subagents import line_within, stand_in_name
from pisnap.sources.claude.tools import ClaudeCalls
from pisnap.sources.lenient import text_in
from pisnap.sources.lines import LineReader, time_of
from pisnap.sources.stopwatch import CLOCK_SLACK_MS
from pisnap.sources.transcript import (
    Compaction,
    Ending,
    Event,
    Naming,
    Prompt,
    Response,
    key_of,
    to_log,
)
from pisnap.textfiles import open_regular

# The requests that Claude Code makes by itself are logged as if by a subagent with this id.
MODEL_CALLS = "model-calls"

_CONVERSATION = ("assistant", "user", "system", "attachment")
_ATTACHMENTS = ("model_call", "environment", "skill_listing")
_SYSTEM_LINES = ("api_error", "compact_boundary", "local_command")
_LINE_START = re.compile(r'\{\s*"parentUuid"\s*:')
_INJECTED = ("<local-command-", "<bash-", "<system-reminder>", "Caveat: The messages below")
_COMMAND = re.compile(r"<command-name>/?([^<\s]{1,100})</command-name>")
# Without a name, `/rename` makes one from the conversation.
_RENAME = re.compile(r"<command-name>/rename<.*?<command-args>([^<]+)</command-args>", re.DOTALL)
_STATUSES = {"max_tokens": "cut-off", "model_context_window_exceeded": "cut-off"}


def parse(path: str, size: int) -> Log | None:
    """The facts of a log; None if the file is the saved output of `claude -p`."""
    with open_regular(path) as file:
        lines = LineReader(file, size, ClaudeLine, _LINE_START, _is_read)
        parser, subagents = ClaudeParser(lines), dict[str, ClaudeParser]()
        for line, at in lines:
            if line.output_session and not (line.session_id or parser.events):
                return None
            parser.take(line, at)
            if line.type == "progress" and (inner := line_within(line)):
                if (agent := inner.agent_id or "") not in subagents:
                    subagents[agent] = ClaudeParser(lines)
                subagents[agent].take(inner, time_of(inner) or at)
    log = parser.log(os.path.basename(path).partition(".")[0], lines.problems, size)
    stand_ins = ((agent, own.log("", [], 0)) for agent, own in subagents.items())
    log.nested = {stand_in_name(agent): inner for agent, inner in stand_ins if inner.requests.rows}
    return log


def _is_read(line: ClaudeLine) -> bool:
    if line.type == "attachment":
        return line.attachment is None or line.attachment.type in _ATTACHMENTS
    if line.type == "system":
        return line.subtype in _SYSTEM_LINES
    return line.type in _CONVERSATION


def _main_text(blocks: list[ClaudeBlock]) -> str:
    """The last text of a message, but for the reminders that the program puts around it."""
    texts = [text_in(block.text) for block in blocks if block.type == "text"]
    own = [text for text in texts if not text.startswith("<system-reminder>")]
    return (own or texts or [""])[-1]


class ClaudeParser:
    def __init__(self, lines: LineReader[Any]) -> None:
        self._lines = lines
        self.events: list[Event] = []
        self._provenance = Provenance(self.events)
        self._tools = ClaudeCalls()
        self._credentials = Credentials()
        self._keys = ResponseKeys()
        self._responses: dict[int, Response] = {}
        self._before: dict[str | None, int] = {}  # how many events there were after each line
        self._last_prompt = 0  # likewise
        self._totals: list[tuple[Event, RunningTotal]] = []
        self._command: Prompt | None = None  # a prompt only if a response follows
        self._waits = self._tools.waits
        self._asked_at = 0
        self._model = NO_MODEL
        self._offer: Offer | None = None
        self._agent = ""
        self._notices: list[RunNote] = []  # no work in themselves, so the next response has them
        self._asked: dict[str | None, str] = {}  # in a model call: the model, by each line's id

    def take(self, line: ClaudeLine, at: int) -> None:
        provenance, before = self._provenance, self._before
        if at:
            provenance.see_time(line, at)
        if line.type not in _CONVERSATION:
            self._bookkeeping(line, at)
        elif line.uuid is None or line.uuid not in before or line.type == "assistant":
            provenance.see(line)
            self._conversation(line, at)
            provenance.see_marks(line)
            before[line.uuid] = len(self.events)

    def log(self, fallback_id: str, problems: list[Problem], size: int) -> Log:
        if not self.events:
            return Log(None, problems, size)
        provenance = self._provenance
        self._keys.mark(self._responses.values())
        self._fill_in()
        self._credentials.settle()
        header = provenance.header(fallback_id)
        if provenance.agent_id == MODEL_CALLS:
            header.id = f"{MODEL_CALLS}-{clean_name(provenance.session)}"
        log = to_log(self.events, header, problems, size, self._waits.watch)
        log.running_totals = [replace(total, step=event.step) for event, total in self._totals]
        if provenance.agent_id:
            log.launcher = clean_name(provenance.session)
        if provenance.agent_id not in ("", MODEL_CALLS):
            log.agent, log.alias = self._agent or "subagent", header.id
        return log

    def _conversation(self, line: ClaudeLine, at: int) -> None:
        if line.type == "attachment":
            self._attachment(line, line.attachment or Attachment(), at)
        elif line.type == "system":
            self._system(line, at or self._lines.latest)
        elif line.message is None:
            self._lines.note(Code.UNREADABLE_LINE, at)
        elif line.type == "user":
            self._user(line, line.message, self._lines.dated(at))
        elif line.message.model != "<synthetic>":
            self._assistant(line, line.message, self._lines.dated(at))
        elif line.is_api_error_message:
            self._failure(line, self._lines.dated(at))

    def _assistant(self, line: ClaudeLine, message: ClaudeMessage, at: int) -> None:
        """Take in one of a response's lines. The response gets the largest counts and last time."""
        key = self._keys.key(line, message, at, self._last_prompt)
        if (response := self._responses.get(key)) is None:
            response = self._responses[key] = self._new_response(line, message, key, at)
        elif at > response.at:
            response.at = at
            self._move_to_end(response)
        usage, stop_reason = message.usage, message.stop_reason
        tally = usages.tally_of(usage, line.cost) if usage else None
        if usage is None or usage.input_tokens is None:
            self._lines.note(Code.INVALID_USAGE if usage else Code.MISSING_USAGE, at)
        if usage and tally and tally.tokens and tally.tokens >= response.tally.tokens:
            response.tally = tally
            response.action = replace(
                response.action,
                status=_STATUSES.get(stop_reason or "", "ok"),
                services=usages.services_of(usage, tally),
                is_partial=usages.is_placeholder(line, usage, stop_reason),
            )
            if usage.iterations:
                response.further = list(usages.further_requests(usage, response.action.model))
        if type(message.content) is list and (line.uuid is None or line.uuid not in self._before):
            for block in message.content:
                if block.type == "tool_use":
                    self._tools.call(block, response, at)
        goes_on = response.calls or response.is_aside or stop_reason == "pause_turn"
        response.stop = "calls" if goes_on else "done"

    def _new_response(
        self, line: ClaudeLine, message: ClaudeMessage, key: int, at: int
    ) -> Response:
        self._model = usages.model_name(message.model or "")
        self._agent = self._agent or clean_name(line.attribution_agent or "")
        if command := self._command:
            skills = (*(self._offer.skills if self._offer else ()), line.attribution_skill)
            command.skill = command.skill if command.skill in skills else ""
            self._add_prompt(command)
        thinking = clean_name(str(line.effort or ""))
        response = Response(
            key,
            at,
            self._provenance.place,
            action=Action(Kind.GENERATION, self._model, status="ok", thinking=thinking),
            asked_at=self._asked_at,
            offer=self._offer,
            is_aside=self._is_aside(line),
        )
        if self._notices:
            response.runs, self._notices = self._notices, []
        if line.cost is not None and line.duration_ms is not None:
            # The version that logs these gives a copy new ids and times, but for the response's.
            response.action = replace(response.action, is_timed=True)
            response.asked_at = at - round(line.duration_ms)
            if self.events and type(self.events[-1]) is Prompt:
                self.events[-1].key = key_of("prompt", key)
        self._credentials.see_response(response, line.request_ref, (message.id, line.request_id))
        self.events.append(response)
        return response

    def _move_to_end(self, response: Response) -> None:
        """Move a response after the results of tools that ran while it was still streaming."""
        events = self.events
        for position in range(len(events) - 1, -1, -1):
            if events[position] is response:
                events.append(events.pop(position))
            if events[-1] is response or type(events[position]) is Prompt:
                return

    def _failure(self, line: ClaudeLine, at: int) -> None:
        action = Action(Kind.GENERATION, self._model, status="failed")
        key, place = key_of(line.uuid or at), self._provenance.place
        asked_at, self._asked_at = self._asked_at, at
        self.events.append(
            Response(key, at, place, action=action, asked_at=asked_at, stop="failed")
        )

    def _user(self, line: ClaudeLine, message: ClaudeMessage, at: int) -> None:
        self._asked_at, place, content = at, self._provenance.place, message.content or ""
        self._keys.inputs += 1
        self._waits.see_mode(line)
        if model := self._asked.get(line.parent_uuid):
            self._asked[line.uuid] = model
            self._credentials.pass_on(line.parent_uuid, line.uuid)
        if isinstance(content, list):
            if results := [block for block in content if block.type == "tool_result"]:
                paired = (self._tools.result(block, line, at, place) for block in results)
                self.events += filter(None, paired)
                return
            content = _main_text(content)
        key = key_of(line.uuid or at)
        if content.startswith("[Request interrupted"):
            self._interrupt(key, at)
        elif content.startswith("<task-notification>"):
            self._notices += self._tools.runs_in_notice(content)
            self._waits.wake(at)
        elif content.startswith("<command-"):
            self._rename(content, key, at)
            name = _COMMAND.search(content)
            self._command = self._prompt(line, key, at)
            self._command.skill = clean_name(name[1]) if name else ""
        elif not (line.is_meta or line.is_compact_summary or content.startswith(_INJECTED)):
            self._add_prompt(self._prompt(line, key, at))
        elif content.startswith("<local-command-stdout>"):
            self._command = None

    def _prompt(self, line: ClaudeLine, key: int, at: int) -> Prompt:
        prompt = Prompt(key, at, self._provenance.place, begins_turn=not self._is_aside(line))
        prompt.is_typed = not line.is_sidechain
        kept = self._before.get(line.parent_uuid, 0) if line.parent_uuid else 0
        if 0 < kept < self._last_prompt and prompt.is_typed:
            prompt.rewinds_to = self.events[kept - 1]
        return prompt

    def _add_prompt(self, prompt: Prompt) -> None:
        self.events.append(prompt)
        self._command = None
        if prompt.begins_turn:
            self._last_prompt = len(self.events)
            self._waits.begin_turn(prompt.at)

    def _interrupt(self, key: int, at: int) -> None:
        self._waits.interrupt(at)
        last = self.events[-1] if self.events else None
        if type(last) is Response and not last.calls:
            last.action = replace(last.action, status="aborted")
        if last:
            self.events.append(Ending(key, at, self._provenance.place, stop="aborted"))

    def _system(self, line: ClaudeLine, at: int) -> None:
        if line.subtype == "api_error":
            self._failure(line, at)
        elif line.subtype == "compact_boundary":
            self.events.append(Compaction(key_of(line.uuid or at), at, self._provenance.place))
        elif line.subtype == "local_command":
            self._rename(text_in(line.content), key_of(line.uuid or at), at)
        elif line.subtype == "turn_duration" and line.duration_ms is not None:
            self._end_turn(key_of(line.uuid or at), at, round(line.duration_ms))

    def _end_turn(self, key: int, at: int, duration_ms: int) -> None:
        """End a timed turn, which lasts beyond its last answer while hooks run."""
        last = self.events[-1] if self.events else None
        is_timed = self._waits.end_turn(at, duration_ms)
        if is_timed and type(last) is Response and at - last.at > CLOCK_SLACK_MS:
            self.events.append(Ending(key, at, self._provenance.place, stop=last.stop))

    def _rename(self, command: str, key: int, at: int) -> None:
        if (named := _RENAME.search(command[:2000])) and (name := clean_name(named[1])):
            self.events.append(Naming(key_of(key), at, self._provenance.place, name=name))

    def _attachment(self, line: ClaudeLine, attachment: Attachment, at: int) -> None:
        if attachment.type == "environment" and attachment.snapshot:
            if folder := attachment.snapshot.working_directory:
                self._provenance.see_environment(folder)
        elif attachment.type == "skill_listing":
            known = self._offer or Offer((), ())
            skills = {*known.skills, *map(clean_name, attachment.names or ())}
            self._offer = replace(known, skills=tuple(sorted(skills))) if skills else self._offer
        elif attachment.type == "model_call" and line.agent_id == MODEL_CALLS:
            self._model_call(line, attachment, self._lines.dated(at))

    def _model_call(self, line: ClaudeLine, call: Attachment, at: int) -> None:
        """Take in a request of Claude Code's own. One line has its model, and a later its usage."""
        if call.sent:
            self._model = usages.model_name(call.sent.model)
            self._asked[line.uuid] = self._model
            self._credentials.see_request(line.uuid, call.sent)
        if (usage := call.came and call.came.usage) and (tally := usages.tally_of(usage)).tokens:
            model = self._asked.get(line.parent_uuid, self._model)
            kind = Kind.COMPACTION if text_in(call.source) == "compact" else Kind.EXTENSION
            action = Action(kind, model, services=usages.services_of(usage, tally))
            key, place = key_of(line.uuid or at, is_paid=True), self._provenance.place
            further = list(usages.further_requests(usage, model))
            response = Response(
                key, at, place, action=action, tally=tally, further=further, is_aside=True
            )
            self._credentials.see_response(response, line.parent_uuid)
            self.events.append(response)

    def _bookkeeping(self, line: ClaudeLine, at: int) -> None:
        if line.tool_use_id or line.parent_call:
            self._waits.see_start(line, at)
        if line.type == "api-request":
            self._credentials.see_request(line.id, line.params)
        elif line.type == "api-request-route":
            self._credentials.see_route(line)
        elif line.type == "api-request-shape" and line.shape and line.shape.tools:
            tools = tuple(sorted({clean_name(tool.name) for tool in line.shape.tools}))
            self._offer = Offer(tools, self._offer.skills if self._offer else ())
        elif line.type == "cost-state" and line.model_usage:
            is_guessed = bool(line.has_unknown_model_cost)
            sums = totals_by_model(
                (usages.model_name(model), usages.running_tally(usage, is_guessed=is_guessed))
                for model, usage in line.model_usage.items()
            )
            last = next(
                (event for event in reversed(self.events) if type(event) is not Naming), None
            )
            if last:
                self._totals.append((last, RunningTotal(0, line.start_time, sums)))

    def _is_aside(self, line: ClaudeLine) -> bool:
        """Whether a line is a subagent's in its parent's log, as old versions have it."""
        return bool(line.is_sidechain) and not self._provenance.agent_id

    def _fill_in(self) -> None:
        """Give the first events what only later lines told: a time, and the model that failed."""
        first_time = next((event.at for event in self.events if event.at), self._lines.latest)
        models = (response.action.model for response in self._responses.values())
        first_model = next(models, NO_MODEL)
        for event in self.events:
            event.at = event.at or first_time or 1
            if type(event) is Response and event.stop == "failed" and not event.action.model:
                event.action = replace(event.action, model=first_model)
