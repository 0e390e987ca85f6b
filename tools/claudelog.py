"""Writes Claude Code logs as version 2.1.358 does, for the demo, the benchmarks and the tests.

It shares no code with pisnap, so what it says it wrote is an independent expectation.
"""

import random
import re
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tools.pilog import Json, Tokens, iso, ms, to_line

VERSION = "2.1.358"
SONNET = "claude-sonnet-4-6"
OPUS = "claude-opus-4-6"
HAIKU = "claude-haiku-4-5"

# Nano-dollars per token: input, output, cache read, cache write.
PRICES: dict[str, Tokens] = {
    SONNET: (3000, 15000, 300, 3750),
    OPUS: (5000, 25000, 500, 6250),
    HAIKU: (1000, 5000, 100, 1250),
}
_TOTALS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


def usage(tokens: Tokens) -> Json:
    fresh, output, read, written = tokens
    return {
        "input_tokens": fresh,
        "cache_creation_input_tokens": written,
        "cache_read_input_tokens": read,
        "output_tokens": output,
        "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
        "service_tier": "standard",
        "cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": written},
        "inference_geo": "not_available",
        "iterations": [],
        "speed": "standard",
    }


class ClaudeLog:
    """One session with its subagents. Each method appends lines and moves the clock on."""

    def __init__(
        self,
        start: str | int = "2026-11-02T09:00",
        cwd: str = "/home/dev/acme-api",
        *,
        id: str | None = None,
        branch: str = "main",
        text: str = "CANARY-PRIVATE",
    ) -> None:
        self.now = self.started = ms(start) if isinstance(start, str) else start
        self.dice = random.Random(f"claude{self.now}{cwd}{id}")
        self.id = id or self._uuid()
        self.cwd, self.branch = cwd, branch
        self.text = text  # stands for every private string that is not given
        self.path = f"{re.sub('[^A-Za-z0-9]', '-', cwd)}/{self.id[:8]}.jsonl"
        self.lines: list[Json] = []
        self.leaf: str | None = None
        self.calls: list[Json] = []  # of the last response, not yet answered
        self.paid: list[tuple[str, Tokens]] = []  # with its subagents' requests, without copies
        self.agent = self.agent_id = ""
        self._children: list[ClaudeLog] = []
        self._side_files: dict[str, Json] = {}
        self._carried: list[tuple[str, Tokens]] = []  # the parent's part of the running total
        self._unsent: list[Json] = []
        self._request = ""

    def add(self, type: str, after_ms: int = 0, **fields: Any) -> Json:
        """A line of the conversation."""
        self.now += after_ms
        line: Json = {"parentUuid": self.leaf, "isSidechain": bool(self.agent)}
        if self.agent:
            line["agentId"] = self.agent_id
        self.leaf = self._uuid()
        line |= {"type": type, **fields, "uuid": self.leaf, "timestamp": iso(self.now)}
        line |= {"userType": "external", "entrypoint": "cli", "cwd": self.cwd}
        line |= {"sessionId": self.id, "version": VERSION, "gitBranch": self.branch}
        self.lines.append(line)
        return line

    def note(self, type: str, **fields: Any) -> Json:
        """A line of bookkeeping."""
        self.lines.append({"type": type, "sessionId": self.id, **fields})
        return self.lines[-1]

    def attach(self, type: str, **fields: Any) -> Json:
        return self.add("attachment", attachment={"type": type, **fields})

    def prompt(self, after_ms: int = 1000, text: str = "") -> Json:
        return self._user(after_ms, text or self.text)

    def system(self, tools: Mapping[str, Json], skills: Sequence[str] = (), text: str = "") -> None:
        """What follows the first prompt. `tools` has each definition under its name."""
        text = text or self.text
        self.attach("environment", snapshot={"workingDirectory": self.cwd, "isGitRepo": True})
        self.attach("skill_listing", content=self.text, isInitial=True, names=list(skills))
        self.attach("prompt_snapshot", systemPrompt=[text])
        defined = [{"name": name, **definition} for name, definition in tools.items()]
        shape = {"system": [{"type": "text", "text": text}], "tools": defined}
        self.note(
            "api-request-shape", shapeHash=self._hex(64), timestamp=iso(self.now), shape=shape
        )

    def request(self, model: str = SONNET, **params: Any) -> None:
        """The record of what is sent for the next response, which repeats each new message."""
        tail = [self._hex(64) for _ in self._unsent]
        for name, message in zip(tail, self._unsent, strict=True):
            self.note("api-request-blob", hash=name, message=message)
        self._unsent, self._request = [], self._uuid()
        sent = {"params": {"model": model, **params}, "tail": tail, "requestDigest": self._hex(64)}
        self.note("api-request", id=self._request, timestamp=iso(self.now), version=VERSION, **sent)
        self.note("api-request-route", provider="firstParty", credential="key")

    def reply(
        self,
        tokens: Tokens = (100, 10, 0, 0),
        model: str = SONNET,
        *,
        tools: Sequence[str] = (),
        took_ms: int = 1000,
        thinking: str = "",
        text: str = "",
        given: Json | None = None,
    ) -> None:
        """One line for each block, all with the same usage. `given` is the calls' input."""
        given = given or {"description": self.text}
        self.calls = [
            {"type": "tool_use", "name": name, "input": given, "id": f"toolu_{self._hex(24)}"}
            for name in tools
        ]
        blocks: list[Json] = [{"type": "thinking", "thinking": thinking}] if thinking else []
        if text or not tools:
            blocks.append({"type": "text", "text": text or self.text})
        blocks += self.calls
        message = {"id": f"msg_{self._hex(24)}", "type": "message", "role": "assistant"}
        ending = {"stop_reason": "tool_use" if tools else "end_turn", "usage": usage(tokens)}
        fields = {"requestId": f"req_{self._hex(24)}", "requestRef": self._request or self._uuid()}
        fields |= {"attributionAgent": self.agent} if self.agent else {"effort": "high"}
        end = self.now + took_ms
        for index, block in enumerate(blocks):
            whole = {**message, "model": model, "content": [block], **ending}
            after_ms = (end - self.now) // (len(blocks) - index)
            self.add("assistant", after_ms, message=whole, apiBlockIndex=index, **fields)
        self._unsent.append({"role": "assistant", "content": blocks})
        self._request = ""
        self.paid.append((model, tokens))

    def result(
        self, took_ms: int = 100, text: str = "", *, is_error: bool = False, **fields: Any
    ) -> Json:
        text, call = text or self.text, self.calls.pop(0)
        block = {"tool_use_id": call["id"], "type": "tool_result", "content": text}
        told = text if is_error else {"stdout": text, "stderr": "", "interrupted": False}
        allowed = {"decision": "accept", "source": "config"}
        fields = {"toolUseResult": told, "permissionDecision": allowed} | fields
        return self._user(took_ms, [block | {"is_error": is_error}], **fields)

    def rename(self, name: str, after_ms: int = 1000) -> None:
        """What `/rename NAME` leaves."""
        self.note("custom-title", customTitle=name)
        command = f"<command-name>/rename</command-name>\n<command-args>{name}</command-args>"
        self.add("system", after_ms, subtype="local_command", content=command)
        title = {"customTitle": name, "by": "user", "at": iso(self.now)}
        self._side_files[f"{self.path.removesuffix('.jsonl')}/custom-title.json"] = title

    def close(self) -> Json:
        """The running total that a clean exit leaves."""
        by_model: dict[str, Json] = {}
        paid = self._carried + self.paid
        for model in dict.fromkeys(model for model, _ in paid):
            rows = (tokens for name, tokens in paid if name == model)
            sums = [sum(column) for column in zip(*rows, strict=True)]
            nanos = sum(count * price for count, price in zip(sums, PRICES[model], strict=True))
            by_model[model] = dict(zip(_TOTALS, sums, strict=True)) | {"costUSD": nanos / 1e9}
        cost = round(sum(usage["costUSD"] for usage in by_model.values()), 9)
        return self.note(
            "cost-state", totalCostUSD=cost, startTime=self.started, modelUsage=by_model
        )

    def fork(self, start: str | int, cwd: str | None = None) -> "ClaudeLog":
        """As `--fork-session`: the copies keep their ids and times, in a new session and folder."""
        fork = ClaudeLog(start, cwd or self.cwd, branch=self.branch, text=self.text)
        fork.note("queue-operation", operation="enqueue", timestamp=iso(fork.now))
        for line in (line for line in self.lines if "uuid" in line):
            fork.lines.append(line | {"sessionId": fork.id, "cwd": fork.cwd})
            if line["type"] == "assistant":
                fork.lines[-1].setdefault("requestSessionId", self.id)
        fork.leaf, fork.started, fork._carried = self.leaf, self.started, self._carried + self.paid
        return fork

    def child(self, agent: str = "Explore") -> "ClaudeLog":
        """The subagent of the open call, started now."""
        child = ClaudeLog(self.now + 5, self.cwd, id=self.id, branch=self.branch, text=self.text)
        child.agent, child.agent_id = agent, f"a{self._hex(16)}"
        child.dice.seed(child.agent_id)
        name = f"{self.path.removesuffix('.jsonl')}/subagents/agent-{child.agent_id}"
        child.path, child.paid = f"{name}.jsonl", self.paid
        launch = {"agentType": agent, "toolUseId": self.calls[0]["id"]}
        self._side_files[f"{name}.meta.json"] = launch
        self._children.append(child)
        return child

    def collect(self, child: "ClaudeLog") -> Json:
        """Answer the open call. Its usage repeats the subagent's last request, and no other."""
        _, last = child.paid[-1]
        told = {"status": "completed", "agentId": child.agent_id, "agentType": child.agent}
        sums = {"totalDurationMs": child.now - child.started, "totalTokens": sum(last)}
        took_ms = max(child.now - self.now, 0) + 20
        return self.result(took_ms, toolUseResult={**told, **sums, "usage": usage(last)})

    def to_bytes(self) -> bytes:
        return b"".join(map(to_line, self.lines))

    def write(self, projects: Path) -> list[Path]:
        """The session's own file comes first."""
        files = {log.path: log.to_bytes() for log in (self, *self._children)}
        files |= {name: to_line(record) for name, record in self._side_files.items()}
        for name, data in files.items():
            (projects / name).parent.mkdir(parents=True, exist_ok=True)
            (projects / name).write_bytes(data)
        return [projects / name for name in files]

    def _user(self, after_ms: int, content: str | list[Json], **fields: Any) -> Json:
        self._unsent.append({"role": "user", "content": content})
        return self.add("user", after_ms, message=self._unsent[-1], **fields)

    def _uuid(self) -> str:
        return str(uuid.UUID(int=self.dice.getrandbits(128), version=4))

    def _hex(self, digits: int) -> str:
        return f"{self.dice.getrandbits(4 * digits):0{digits}x}"
