"""Writes Pi session files, for the demo, the benchmarks and the tests.

It shares no code with pisnap, so what it says it wrote is an independent expectation.
"""

import json
import random
import uuid
from collections.abc import Sequence
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from math import fsum
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Tokens = tuple[int, int, int, int]

BUCKETS = ("input", "output", "cacheRead", "cacheWrite")
SONNET = "anthropic/claude-sonnet-4-5"
OPUS = "anthropic/claude-opus-4-5"
HAIKU = "anthropic/claude-haiku-4-5"
GPT = "openai/gpt-5.1-codex"
LOCAL = "ollama/qwen3-coder:30b"

# Nano-dollars per token, in the order of BUCKETS.
PRICES: dict[str, Tokens] = {
    SONNET: (3000, 15000, 300, 3750),
    OPUS: (5000, 25000, 500, 6250),
    HAIKU: (1000, 5000, 100, 1250),
    GPT: (1250, 10000, 125, 0),
    LOCAL: (0, 0, 0, 0),
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def ms(iso_text: str) -> int:
    moment = datetime.fromisoformat(iso_text)
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(milliseconds=1)


def iso(at: int) -> str:
    return (_EPOCH + timedelta(milliseconds=at)).isoformat(timespec="milliseconds")[:-6] + "Z"


def usage(tokens: Tokens, model: str = SONNET, **extra: Any) -> Json:
    prices = PRICES.get(model, PRICES[SONNET])
    costs = [count * price for count, price in zip(tokens, prices, strict=True)]
    cost = {name: nanos / 1e9 for name, nanos in zip(BUCKETS, costs, strict=True)}
    counts = dict(zip(BUCKETS, tokens, strict=True))
    return {**counts, **extra, "cost": {**cost, "total": sum(costs) / 1e9}}


def to_line(entry: Json) -> bytes:
    text = json.dumps(entry, ensure_ascii=False, separators=(",", ":"))
    return text.encode("utf-8", "backslashreplace") + b"\n"


class Log:
    """One session file. Each method appends to the current leaf and moves the clock on."""

    def __init__(
        self,
        start: str | int = "2026-11-02T09:00",
        cwd: str = "/home/dev/acme-api",
        *,
        id: str | None = None,
        parent: "Log | None" = None,
        text: str = "CANARY-PRIVATE",
    ) -> None:
        self.now = ms(start) if isinstance(start, str) else start
        self.dice = random.Random(f"{self.now}{cwd}{id}")
        self.id = id or str(uuid.UUID(int=self.dice.getrandbits(128), version=4))
        self.cwd = cwd
        self.text = text  # stands for every private string
        started = iso(self.now)
        self.header: Json = {"type": "session", "version": 3, "id": self.id}
        self.header |= {"timestamp": started, "cwd": cwd}
        if parent:
            self.header["parentSession"] = parent.origin
        folder = "".join("-" if char in "/\\:" else char for char in cwd.removeprefix("/"))
        stamp = started.replace(":", "-").replace(".", "-")
        self.path = f"--{folder}--/{stamp}_{self.id[:8]}.jsonl"
        self.entries: list[Json] = []
        self._ids: set[str] = set()
        self.leaf: str | None = None
        self.calls: list[Json] = []  # of the last response, not yet answered

    @property
    def origin(self) -> str:
        """Its path on the machine that pretends to have written it."""
        return f"/home/dev/.pi/agent/sessions/{self.path}"

    def add(self, type: str, after_ms: int = 10, **fields: Any) -> Json:
        self.now += after_ms
        while (id := self._hex(8)) in self._ids:
            pass
        self._ids.add(id)
        entry = {
            "type": type,
            "id": id,
            "parentId": self.leaf,
            "timestamp": iso(self.now),
        }
        self.entries.append(entry | fields)
        self.leaf = entry["id"]
        return self.entries[-1]

    def system(self, tools: Sequence[str], skills: Sequence[str] = ()) -> Json:
        listed = "".join(f"<skill>\n<name>{name}</name>\n</skill>" for name in skills)
        sections = {
            "preamble": self.text,
            "skills": f"<available_skills>{listed}</available_skills>",
        }
        added = [{"name": name} for name in tools]
        return self._message("system", 10, content="", sections=sections, toolsAdded=added)

    def prompt(self, after_ms: int = 1000, skill: str | None = None) -> Json:
        opening = f'<skill name="{skill}" location="/home/dev/SKILL.md">\n' if skill else ""
        return self._message("user", after_ms, content=[self._text_block(opening)])

    def reply(
        self,
        tokens: Tokens = (100, 10, 0, 0),
        model: str = SONNET,
        *,
        tools: Sequence[str] = (),
        took_ms: int = 1000,
        **fields: Any,
    ) -> Json:
        self.calls = [
            {"type": "toolCall", "id": self._hex(10), "name": name, "arguments": {"a": self.text}}
            for name in tools
        ]
        provider, _, name = model.partition("/")
        message = {
            "content": [*self.calls] or [self._text_block()],
            "provider": provider,
            "model": name,
            "usage": usage(tokens, model),
            "stopReason": "toolUse" if tools else "stop",
            "timestamp": self.now,
            "responseId": self._hex(10),
            "durationMs": took_ms,
        }
        return self._message("assistant", took_ms, **message | fields)

    def result(self, took_ms: int = 100, **fields: Any) -> Json:
        call = self.calls.pop(0)
        message = {"toolCallId": call["id"], "toolName": call["name"], "isError": False}
        message |= {"content": [self._text_block()], "durationMs": took_ms}
        return self._message("toolResult", took_ms, **message | fields)

    def turn(self, tokens: Tokens = (100, 10, 0, 0), model: str = SONNET, **fields: Any) -> Json:
        self.prompt()
        return self.reply(tokens, model, **fields)

    def fork(self, start: str | int, cwd: str | None = None) -> "Log":
        """A new session that repeats the path from the root to the leaf."""
        fork = Log(start, cwd or self.cwd, parent=self, text=self.text)
        by_id = {entry["id"]: entry for entry in self.entries}
        step = fork.leaf = self.leaf
        while step:
            fork.entries.append(deepcopy(by_id[step]))
            step = by_id[step]["parentId"]
        fork.entries.reverse()
        return fork

    def child(self, agent: str = "scout", *, forked: bool = False) -> "Log":
        """A pi-subagents child, started now."""
        run = self._hex(8)
        start = self.now + 5
        child = self.fork(start) if forked else Log(start, self.cwd, id=run, parent=self)
        child.text = self.text
        name = f"forks/{run}/{Path(child.path).name}" if forked else f"{run}/run-0/session.jsonl"
        child.path = f"{self.path.removesuffix('.jsonl')}/{name}"
        child.add("session_info", name=f"subagent-{agent}-{run}-1")
        return child

    def collect(self, *children: "Log", **fields: Any) -> Json:
        """Answer the open call as pi-subagents does: with the children's usage, summed."""
        rows = [child.summary() for child in children]
        summed = {key: sum(row["usage"][key] for row in rows) for key in BUCKETS}
        summed["cost"] = fsum(row["usage"]["cost"] for row in rows)
        cost = dict.fromkeys(BUCKETS, 0) | {"total": summed["cost"]}
        is_single = len(rows) == 1
        details: Json = {"mode": "single" if is_single else "workflow", "results": rows}
        details["runId"] = rows[0]["runId"] if is_single else self._hex(8)
        if not is_single:
            details["workflowChildren"] = {"version": 1, "workflowState": "completed"}
        took_ms = max(max(child.now for child in children) - self.now, 0) + 20
        return self.result(
            took_ms, **{"usage": summed | {"cost": cost}, "details": details} | fields
        )

    def summary(self) -> Json:
        """This child as its parent lists it."""
        own = [entry for entry in self.entries if entry["timestamp"] > self.header["timestamp"]]
        replies = [entry["message"] for entry in own if "responseId" in entry.get("message", ())]
        sums = {key: sum(reply["usage"][key] for reply in replies) for key in BUCKETS}
        _, agent, run, _ = own[0]["name"].split("-")
        return {
            "runId": run,
            "agent": agent,
            "task": self.text,
            "exitCode": 0,
            "model": f"{replies[0]['provider']}/{replies[0]['model']}",
            "usage": sums | {"cost": fsum(reply["usage"]["cost"]["total"] for reply in replies)},
            "progressSummary": {"durationMs": self.now - ms(self.header["timestamp"])},
            "sessionFile": self.origin,
        }

    def to_bytes(self) -> bytes:
        return b"".join(map(to_line, (self.header, *self.entries)))

    def write(self, sessions: Path) -> Path:
        path = sessions / self.path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.to_bytes())
        return path

    def _message(self, role: str, after_ms: int, **fields: Any) -> Json:
        message = {"role": role, "timestamp": self.now + after_ms, **fields}
        return self.add("message", after_ms, message=message)

    def _text_block(self, opening: str = "") -> Json:
        return {"type": "text", "text": opening + self.text}

    def _hex(self, digits: int) -> str:
        return f"{self.dice.getrandbits(4 * digits):0{digits}x}"
