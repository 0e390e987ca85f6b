"""Small invented logs of Claude Code and Codex. Times are seconds after `START`."""

import json
from datetime import UTC, datetime, timedelta

START = datetime(2026, 10, 30, 9, tzinfo=UTC)
DAY = 86_400
ACME, SHOP = "/home/dev/acme-api", "/home/dev/shop"
PRIVATE = "CANARY-PRIVATE"


def stamp(seconds):
    at = START + timedelta(seconds=seconds)
    return at.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def uuid7(seconds):
    digits = f"{round((START.timestamp() + seconds) * 1000):012x}"
    return f"{digits[:8]}-{digits[8:]}-7000-8000-000000000000"


def save(path, lines):
    """A line that is a string is written as it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    texts = (line if isinstance(line, str) else json.dumps(line) for line in lines)
    path.write_text("".join(f"{text}\n" for text in texts), "utf-8")
    return path


class Claude:
    def __init__(self, id, cwd=ACME, agent=None):
        self.id, self.cwd, self.agent, self.lines = id, cwd, agent, []

    def add(self, type, at, **fields):
        parent = next((line["uuid"] for line in reversed(self.lines) if "uuid" in line), None)
        line = {"parentUuid": parent, "uuid": f"{self.id}-{self.agent}-{len(self.lines)}"}
        line |= {"type": type, "timestamp": stamp(at), "sessionId": self.id, "cwd": self.cwd}
        line |= {"isSidechain": True, "agentId": self.agent} if self.agent else {}
        self.lines.append(line | fields)
        return self

    def prompt(self, at, content=PRIVATE, **fields):
        return self.add("user", at, message={"content": content}, **fields)

    def answer(self, at, output, content=PRIVATE):
        message = {"id": f"msg-{self.id}-{at}", "model": "claude-sonnet-4-5", "content": content}
        usage = {"input_tokens": 0, "output_tokens": output}
        return self.add("assistant", at, message=message | {"usage": usage, "stop_reason": "end"})

    def turn(self, at, output, took=10):
        return self.prompt(at).answer(at + took, output)

    def route(self, credential):
        self.lines.append({"type": "api-request-route", "credential": credential})
        return self

    def asked(self, at, output, *, is_login):
        """A turn whose request is logged with its features, unless `is_login` is None."""
        id, betas = f"request-{self.agent}-{at}", ["oauth-2025-04-20"] if is_login else []
        if is_login is not None:
            self.lines.append({"type": "api-request", "id": id, "params": {"betas": betas}})
        self.turn(at, output).lines[-1]["requestRef"] = id
        return self

    def save(self, home):
        name = f"{self.id}/subagents/agent-{self.agent}" if self.agent else self.id
        return save(home / "projects" / "folder" / f"{name}.jsonl", self.lines)


class Codex:
    def __init__(self, at, cwd=ACME, **header):
        self.id, self.cwd, self.lines, self.total = uuid7(at), cwd, [], 0
        self.add("session_meta", at, id=self.id, timestamp=stamp(at), cwd=cwd, **header)

    def add(self, kind, at, **payload):
        self.lines.append({"timestamp": stamp(at), "type": kind, "payload": payload})
        return self

    def event(self, type, at, **payload):
        return self.add("event_msg", at, type=type, **payload)

    def old_turn(self, at, output, took=10):
        """A turn as releases without turn events wrote it."""
        self.total += output
        total, last = ({"input_tokens": 0, "output_tokens": one} for one in (self.total, output))
        self.event("user_message", at, message=PRIVATE)
        self.add("turn_context", at, model="gpt-5.5", cwd=self.cwd)
        info = {"total_token_usage": total, "last_token_usage": last}
        return self.event("token_count", at + took, info=info)

    def turn(self, at, output, took=10):
        self.event("task_started", at, turn_id=uuid7(at)).old_turn(at, output, took)
        return self.event("task_complete", at + took)

    def fork(self, at, cwd=ACME):
        """A fork that replays this log, header included, under new times."""
        fork = Codex(at, cwd, forked_from_id=self.id)
        fork.lines += [line | {"timestamp": stamp(at)} for line in self.lines]
        fork.total = self.total
        return fork

    def save(self, home):
        return save(home / "sessions" / f"rollout-2026-10-30T09-00-00-{self.id}.jsonl", self.lines)
