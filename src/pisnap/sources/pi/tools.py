"""Tools and skills: those on offer, those invoked, and what the results of tool calls hold."""

import html
import re
from collections.abc import Collection, Mapping
from functools import cache

from msgspec import Raw

from pisnap.extensions import integrations
from pisnap.facts.log import NO_MODEL, Action, Kind, Offer, Rollup
from pisnap.facts.text import clean_name
from pisnap.sources.builder import LogBuilder
from pisnap.sources.pi import gentle, subagents
from pisnap.sources.pi.entries import Block, Message, Named
from pisnap.sources.pi.relatives import omp, tintinweb
from pisnap.sources.pi.usage import tally_of
from pisnap.sources.transcript import key_of

# The tools that ask the user: oh-my-pi's own, and the two among Pi's examples.
QUESTION_TOOLS = ("ask", "question", "questionnaire")

# Nobody answers a question sooner.
_SLOW_MS = 500

_LISTED_SKILL = re.compile(r"<skill>\s*<name>([^<]{1,200})</name>")
_INVOKED_SKILL = re.compile(r'<skill name="([^"\\\n]{1,200})" location="')
_INVOKED_SKILL_IN_JSON = re.compile(rb'"<skill name=\\"([^"\\]{1,200})\\" location=\\"')


class PiCalls:
    def __init__(self, log: LogBuilder, interactive_tools: Collection[str]) -> None:
        self._log = log
        self._interactive_tools = frozenset(interactive_tools)
        self._telling = {"mode", "results", "agentId", gentle.DETAILS_KEY}
        self._telling.update(integrations.detail_keys())
        self._tintinweb = tintinweb.Results()
        self._open: dict[str, tuple[list[int], str, str]] = {}  # row, model and tool, by call id

        @cache
        def action(
            model: str, tool: str, status: str = "", is_timed: bool = False, has_usage: bool = False
        ) -> int:
            name = clean_name(tool)
            return log.action(
                Action(Kind.TOOL, model, name, status, is_timed=is_timed, has_usage=has_usage)
            )

        self._action = action

    def call(self, block: Block, model: str) -> None:
        row = [len(self._log.steps), self._action(model, block.name), 0]
        self._log.calls.append(row)
        # Some providers number the calls of each response from 0, so an id may come again.
        self._open[block.id] = row, model, block.name

    def result(self, message: Message, at: int) -> tuple[int, int]:
        """Take in a tool's result, and return its step's action and duration."""
        model, tool = NO_MODEL, message.tool_name
        if call := self._open.pop(message.tool_call_id, None):
            row, model, tool = call
            row[-1] = at
            if at - self._log.steps[row[0]][1] >= _SLOW_MS:
                self._log.slow_calls.append((row[0], key_of(message.tool_call_id), at))
        duration = None if message.duration_ms is None else round(message.duration_ms)
        if message.tool_name in self._interactive_tools:
            self._log.turns.answer(duration, at)
        else:
            self._log.turns.activity(at)
        details, has_usage = message.details, message.usage is not None
        if (
            has_usage
            or message.nested_calls is not None
            or (type(details) is dict and not self._telling.isdisjoint(details))
        ):
            self._extras(message, model, clean_name(tool))
        status = "failed" if message.is_error else "ok"
        return self._action(model, tool, status, duration is not None, has_usage), duration or 0

    def _extras(self, message: Message, model: str, tool: str) -> None:
        log, details = self._log, message.details if isinstance(message.details, dict) else {}
        self._spend(message, details, tool)
        for nested in (message.nested_calls and message.nested_calls.calls) or ():
            status = "failed" if nested.status == "error" else "ok"
            action = Action(Kind.TOOL, model, clean_name(nested.name), status, is_nested=True)
            log.calls.append([len(log.steps), log.action(action), 0])
        if gentle.DETAILS_KEY in details:
            log.add_runs(gentle.runs_in_result(details))
        for mark in integrations.observe_details(tool, details):
            log.add_mark(*mark)

    def _spend(self, message: Message, details: Mapping[str, Raw], tool: str) -> None:
        """Take in what a result says that its tool spent, and which subagents did so."""
        log, usage = self._log, tally_of(message.usage) if message.usage else None
        runs = subagents.runs_in_result(message)
        if not runs and tool in tintinweb.TOOLS:
            runs, summaries = self._tintinweb.read(tool, details, usage)
        elif not runs and tool == omp.TASK_TOOL and usage is None:
            runs, summaries = omp.runs_in_task(details, message.tool_call_id)
        elif usage is None:
            summaries = list(subagents.unlogged_summaries(runs, tool))
        else:
            summaries = []
            for position, (run, tally) in enumerate(subagents.shares_of(usage, runs), start=1):
                action = (
                    Action(Kind.SUBAGENT, run.model, tool) if run else Action(Kind.TOOL, tool=tool)
                )
                rollup = Rollup(run.run, run.child, position) if run else None
                log.add_request(log.action(action), tally, remark=rollup)
        log.add_runs(runs)
        log.add_summaries(summaries)


def patched_offer(offer: Offer | None, system: Message) -> Offer | None:
    """The offer after a system message, which patches the one before it."""
    section = system.sections.skills if system.sections else ""
    if offer is None and system.tools_added is None and not section:
        return None
    tools, skills = (set(offer.tools), offer.skills) if offer else (set(), ())
    tools = tools - _names(system.tools_removed) | _names(system.tools_added)
    if section != "":
        listed = _LISTED_SKILL.findall(section or "")
        skills = tuple(sorted({clean_name(html.unescape(name)) for name in listed}))
    return Offer(tuple(sorted(tools)), skills)


def invoked_skill(prompt: Message) -> str | None:
    """The skill that `/skill:name` expanded into this prompt."""
    content = prompt.content
    if isinstance(content, str):
        typed = _INVOKED_SKILL.match(content)
        return clean_name(typed[1]) if typed else None
    found = _INVOKED_SKILL_IN_JSON.match(content[0].text) if content else None
    return clean_name(bytes(found[1]).decode("utf-8", "replace")) if found else None


def _names(tools: list[Named] | None) -> set[str]:
    return {clean_name(tool.name) for tool in tools or () if tool.name}
