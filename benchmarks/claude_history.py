"""Writes a large invented Claude Code history: `python -m benchmarks.claude_history DIR`."""

import argparse
from pathlib import Path

from benchmarks.history import Author
from tools.claudelog import HAIKU, OPUS, SONNET, ClaudeLog
from tools.pilog import Json

TOKENS_FILE = "tokens.txt"
# Older releases do not log what they send, so the same size holds more responses.
SHAPES = ("ordinary", "no-api-requests")

_MODELS = (OPUS,) * 5 + (SONNET,) * 4
_CALLS = ("Bash",) * 9 + ("Edit",) * 5 + ("Read",) * 5 + ("Grep",)
_TOOLS = (*sorted(set(_CALLS)), "Agent", *(f"mcp__tracker__tool_{n}" for n in range(25)))
_SKILLS = tuple(f"skill-{number}" for number in range(13))
_OPENING = ("deferred_tools_delta", "agent_listing_delta", "model", "date", "session_context")


class ClaudeAuthor:
    """The shortest session takes about 260 kB. A tool's output is logged three times."""

    def __init__(self, *, logs_requests: bool) -> None:
        self._logs_requests = logs_requests
        self.author = author = Author()
        self.dice, self.size, self.words = author.dice, author.size, author.words
        self._system = self.words(30_000, 0)
        self._tools = {name: self._definition() for name in _TOOLS}
        self._params = {"betas": [self.words(30, 0) for _ in range(20)], "max_tokens": 32_000}

    def _definition(self) -> Json:
        inputs = {f"p{n}": {"type": "string", "description": self.words(110, 0)} for n in range(5)}
        schema = {"type": "object", "properties": inputs}
        return {"description": self.words(1800, 0), "input_schema": schema}

    def open(self, log: ClaudeLog) -> None:
        tools = {name: self._tools[name] for name in (_TOOLS[:4] if log.agent else _TOOLS)}
        for kind in _OPENING:
            log.attach(kind, text=self.words(300, 0.5))
        log.system(tools, _SKILLS, self._system)
        if not self._logs_requests:
            log.lines.pop()  # the requests' shape
        log.attach("prompt_snapshot", systemPrompt=[self._system], tools=tools)

    def converse(self, log: ClaudeLog, prompts: int) -> ClaudeLog:
        model, context = HAIKU if log.agent else self.dice.choice(_MODELS), 18_000
        for turn in range(prompts):
            text = self.words(150)
            log.prompt(10 if log.agent else self.size(60_000, 1.6), text)
            began = log.now
            if not turn:
                self.open(log)
            for calls_left in reversed(range(min(self.size(8 if log.agent else 4), 120))):
                context += self.respond(log, model, context, is_last=not calls_left)
            if not log.agent:
                log.add("system", subtype="turn_duration", durationMs=log.now - began)
                log.note("last-prompt", lastPrompt=text[:200], leafUuid=log.leaf)
            if context > 160_000:
                log.add("system", 30_000, subtype="compact_boundary")
                context = 25_000
        return log

    def respond(self, log: ClaudeLog, model: str, context: int, *, is_last: bool) -> int:
        """One response with the results of its calls. Returns by how much the context grew."""
        dice, fresh, output = self.dice, self.size(900), self.size(140)
        delegates = not (is_last or log.agent) and dice.random() < 0.015
        calls = 0 if is_last else dice.choice((1, 1, 1, 1, 2, 3))
        log.attach("total_tokens_reminder", text=f"{10**7 - context} tokens left")
        if self._logs_requests:
            log.request(model, **self._params)
        log.reply(
            (5, output, context, fresh),
            model,
            tools=["Agent"] if delegates else dice.choices(_CALLS, k=calls),
            took_ms=2000 + 15 * output,
            thinking=self.words(500) if dice.random() < 0.5 else "",
            text=self.words(200) if is_last or dice.random() < 0.5 else "",
            given={"command": self.words(200)},
        )
        if delegates:
            log.collect(self.converse(log.child(), 1))
        while log.calls:
            log.result(self.size(200), self.words(1100), is_error=dice.random() < 0.04)
        return fresh


def write_history(home: Path, size: int, shape: str) -> None:
    """Half a year of work in a dozen projects. One session in twenty is a fork."""
    author, log, tokens = ClaudeAuthor(logs_requests=shape == "ordinary"), None, 0
    while size > 0:
        if log and author.dice.random() < 0.05:
            log = log.fork(log.now + 600_000)
        else:
            branch = f"topic-{author.dice.randrange(40)}"
            log = ClaudeLog(*author.author.time_and_place(), branch=branch)
        author.converse(log, min(author.size(3, 1.4), 300)).close()
        size -= sum(file.stat().st_size for file in log.write(home / "projects"))
        tokens += sum(sum(counts) for _, counts in log.paid)
    (home / TOKENS_FILE).write_text(f"{tokens}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write an invented Claude Code directory.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shape", choices=SHAPES, default="ordinary")
    parser.add_argument("--size-mb", type=int, default=1000)
    arguments = parser.parse_args()
    write_history(arguments.folder, arguments.size_mb * 10**6, arguments.shape)
