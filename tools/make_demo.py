"""Writes the sample history behind `--demo`: six weeks of a freelancer with three clients.

Run `python -m tools.make_demo` after a change, then `make accept`.
"""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tools import claudelog
from tools.claudelog import ClaudeLog
from tools.pilog import GPT, HAIKU, LOCAL, OPUS, SONNET, Json, Log, Tokens, ms, usage
from tools.teams import write_branch, write_card, write_run
from tools.worklog import work_record, write_worklog

DEMO = Path(__file__).parent.parent / "src" / "pisnap" / "demo"

_TOOLS = ("read", "bash", "edit", "write", "grep", "subagent", "ask_user_question", "mcp")
_SKILLS = ("code-review", "db-migrate", "release-notes")
_CALLS = ("read", "read", "read", "bash", "bash", "bash", "edit", "edit", "grep", "write")
_CLAUDE_TOOLS = ("Agent", "Bash", "Edit", "Grep", "Read", "Skill", "Write")
_CACHE_LIFETIME_MS = 300_000
_MINUTE = 60_000
# Its responses are logged with a cost of zero, so the price table estimates them.
_GEMINI = "google-gemini-cli/gemini-2.5-pro"
_BILLED_AS = {OPUS: "Claude Opus 4.5", SONNET: "Claude Sonnet 4.5", HAIKU: "Claude Haiku 4.5"}
_TOKEN_TYPES = {
    "input": "input_no_cache",
    "output": "output",
    "cacheRead": "input_cache_read",
    "cacheWrite": "input_cache_write_5m",
}


class Sitting:
    """Plays a conversation with a growing context and a prompt cache that expires."""

    def __init__(self, log: Log, model: str, context: int = 24_000) -> None:
        self.log, self.model, self.context = log, model, context
        self.cached = self.cached_at = 0

    def usage(self, tokens: Tokens, **parts: int) -> Json:
        return usage(tokens, LOCAL if self.model == _GEMINI else self.model, **parts)

    def respond(self, *tools: str, stop: str | None = None) -> None:
        log, dice = self.log, self.log.dice
        is_warm = log.now - self.cached_at < _CACHE_LIFETIME_MS
        read = min(self.cached, self.context - 500) if is_warm else 0
        fresh, output = self.context - read, dice.randint(300, 4200)
        if self.model == LOCAL:
            tokens = (self.context, output, 0, 0)
        elif self.model in (GPT, _GEMINI):
            tokens = (fresh, output, read, 0)
        else:
            tokens = (6, output, read, fresh - 6)
        parts = {"reasoning": output // 3} if self.model == GPT else {}
        pace = {OPUS: 22, SONNET: 16, HAIKU: 8, GPT: 19, _GEMINI: 14, LOCAL: 40}[self.model]
        log.reply(
            tokens,
            self.model,
            tools=tools,
            took_ms=dice.randint(1500, 6000) + output * pace,
            usage=self.usage(tokens, **parts),
            **({"stopReason": stop} if stop else {}),
        )
        self.cached, self.cached_at = self.context, log.now
        self.context += output + dice.randint(800, 6000)

    def task(self, steps: int, skill: str | None = None) -> None:
        log, dice = self.log, self.log.dice
        log.prompt(dice.choice((1, 2, 3, 4, 12)) * _MINUTE + dice.randint(0, 50_000), skill)
        for _ in range(steps):
            tool = dice.choice(_CALLS)
            self.respond(tool)
            took_ms = dice.randint(20_000, 260_000) if tool == "bash" else dice.randint(8, 400)
            log.result(took_ms, isError=tool in ("bash", "edit") and dice.random() < 0.07)
        self.respond(stop="aborted" if dice.random() < 0.06 else None)
        if self.context > 165_000:
            summary = self.usage((self.context // 2, 2400, 0, 0))
            log.add("compaction", 35_000, summary=log.text, usage=summary)
            self.context, self.cached = 32_000, 0

    def ask(self, minutes: int) -> None:
        self.log.prompt(2 * _MINUTE)
        self.respond("ask_user_question")
        self.log.result(minutes * _MINUTE)
        self.respond("mcp")
        self.log.result(2300)
        self.respond()

    def delegate(self, *agents: tuple[str, str]) -> list[Log]:
        self.log.prompt(_MINUTE)
        self.respond("subagent")
        children = [self.log.child(agent) for agent, _ in agents]
        for child, (_, model) in zip(children, agents, strict=True):
            sitting = Sitting(child, model, 14_000)
            child.add("thinking_level_change", thinkingLevel="low")
            child.prompt(10)
            for tool in ("grep", "read", "read"):
                sitting.respond(tool)
                child.result(60)
            sitting.respond()
        self.log.collect(*children)
        self.respond()
        return children


def sit(start: str, project: str, name: str, model: str, *tasks: int) -> Sitting:
    log = Log(start, f"/home/dev/{project}", text="…")
    log.add(
        "thinking_level_change", thinkingLevel={OPUS: "high", LOCAL: "off"}.get(model, "medium")
    )
    log.add("session_info", name=name)
    log.system(_TOOLS, _SKILLS)
    sitting = Sitting(log, model)
    for steps in tasks:
        sitting.task(steps)
    return sitting


def resume(sitting: Sitting, hours: int, *tasks: int, model: str | None = None) -> None:
    sitting.log.now += hours * 60 * _MINUTE
    if model:
        sitting.model, sitting.cached = model, 0
    for steps in tasks:
        sitting.task(steps)


def history() -> list[Log]:
    auth = sit("2026-10-20T07:40", "acme-api", "Token refresh", SONNET, 6, 5, 4)
    resume(auth, 46, 7, 4, model=OPUS)
    cart = sit("2026-10-26T12:10", "hikari-shop", "Cart totals", GPT, 7, 6)
    resume(cart, 19, 6, 5, model=SONNET)
    sync = sit("2026-10-29T09:20", "northwind-app", "Offline sync", OPUS, 8, 7)

    export = sit("2026-11-02T08:05", "acme-api", "Invoice export", OPUS, 7, 6)
    export.ask(4)
    children = export.delegate(("scout", HAIKU), ("scout", HAIKU), ("reviewer", GPT))
    resume(export, 27, 6, 8, model=SONNET)
    streaming = Sitting(export.log.fork("2026-11-05T13:30"), OPUS, export.context)
    streaming.log.add("session_info", name="Invoice export, streaming")
    resume(streaming, 0, 7, 5)

    search = sit("2026-11-09T09:15", "hikari-shop", "Product search", SONNET, 8, 6, 5)
    search.log.add("custom", customType="ponytail-mode", data={"mode": "review"})
    search.task(4, skill="code-review")
    resume(search, 28, 6, 5, model=GPT)
    table = sit("2026-11-11T14:00", "acme-web", "Orders table", GPT, 7, 6, 4)
    resume(table, 17, 5, 6, model=SONNET)
    notes = sit("2026-11-14T16:30", "dotfiles", "Shell prompt", LOCAL, 3)

    push = sit("2026-11-16T08:30", "northwind-app", "Push notifications", OPUS, 8, 5)
    children += push.delegate(("planner", SONNET))
    warm = usage((3, 1, push.cached, 0), OPUS)
    model = {"provider": "anthropic", "model": "claude-opus-4-5"}
    push.log.add("usage", 4 * _MINUTE, kind="cache_warm", **model, usage=warm)
    resume(push, 29, 7, 6, model=SONNET)
    schema = sit("2026-11-19T10:00", "acme-api", "Ledger migration", OPUS, 5)
    schema.task(8, skill="db-migrate")
    schema.log.turn((0, 0, 0, 0), OPUS, stopReason="error", errorMessage="Overloaded")
    schema.respond()
    resume(schema, 22, 6, 4, model=GPT)
    pay = sit("2026-11-19T10:15", "hikari-shop", "Checkout", SONNET, 7, 8)
    pay.ask(3)
    resume(pay, 122, 5, 6)
    crash = sit("2026-11-23T10:30", "northwind-app", "Crash reports", _GEMINI, 7, 6, 5)

    release = sit("2026-11-26T09:10", "acme-web", "Release 2.4", SONNET, 6, 7)
    before_detour = release.log.leaf, release.context
    release.task(5)
    release.log.leaf, release.context = before_detour
    children += release.delegate(("reviewer", GPT))
    resume(release, 23, 8, 9, 7, model=OPUS)
    release.task(3, skill="release-notes")

    sittings = auth, cart, sync, export, streaming, search, table, notes, push, schema, pay, release
    return [sitting.log for sitting in (*sittings, crash)] + children


class ClaudeSitting:
    """Plays a conversation in Claude Code, in which the prompt cache never expires."""

    def __init__(self, log: ClaudeLog, model: str, context: int = 21_000) -> None:
        self.log, self.model, self.context = log, model, context
        self.cached = 0

    def respond(self, *tools: str) -> None:
        log, dice = self.log, self.log.dice
        output = dice.randint(300, 3600)
        tokens = (6, output, self.cached, self.context - self.cached - 6)
        pace = {claudelog.OPUS: 22, claudelog.SONNET: 16, claudelog.HAIKU: 8}[self.model]
        took_ms = dice.randint(1500, 6000) + output * pace
        thinking = log.text if dice.random() < 0.3 else ""
        log.reply(tokens, self.model, tools=tools, took_ms=took_ms, thinking=thinking)
        self.cached = self.context - 6
        self.context += output + dice.randint(800, 6000)

    def prompt(self) -> None:
        log, is_first = self.log, not self.log.lines
        log.prompt(10 if is_first else log.dice.randint(_MINUTE, 3 * _MINUTE))
        if is_first:
            log.system({name: {} for name in _CLAUDE_TOOLS}, _SKILLS[:1])

    def task(self, steps: int) -> None:
        log, dice = self.log, self.log.dice
        self.prompt()
        for _ in range(steps):
            tool = dice.choice(("Grep", "Read") if log.agent else _CALLS).title()
            self.respond(tool)
            took_ms = dice.randint(20_000, 200_000) if tool == "Bash" else dice.randint(8, 400)
            log.result(took_ms, is_error=tool in ("Bash", "Edit") and dice.random() < 0.07)
        self.respond()

    def delegate(self, agent: str, model: str) -> None:
        self.prompt()
        self.respond("Agent")
        child = self.log.child(agent)
        ClaudeSitting(child, model, 12_000).task(3)
        self.log.collect(child)
        self.respond()


def claude_history() -> list[ClaudeLog]:
    """One client is served by both agents."""

    def sit(start: str, branch: str, model: str, *tasks: int) -> ClaudeSitting:
        log = ClaudeLog(start, "/home/dev/hikari-shop", branch=branch, text="…")
        sitting = ClaudeSitting(log, model)
        for steps in tasks:
            sitting.task(steps)
        return sitting

    wrap = sit("2026-11-12T09:00", "HIK-212-gift-wrap", claudelog.OPUS, 6)
    wrap.delegate("Explore", claudelog.HAIKU)
    wrap.task(5)
    # This one begins while Pi works on "Checkout", and outlasts it.
    coupons = sit("2026-11-19T10:45", "HIK-230-coupon-codes", claudelog.SONNET, 7)
    coupons.log.rename("Coupon codes", 20_000)
    coupons.task(6)
    review = sit("2026-11-25T14:20", "HIK-212-gift-wrap", claudelog.SONNET, 5)

    logs = [sitting.log for sitting in (wrap, coupons, review)]
    for log in logs:
        log.close()
    return logs


def write_demo(folder: Path) -> None:
    for session in claude_history():
        session.write(folder / "claude" / "projects")
    # Without this, closing October would stop, as its first logs could have been deleted.
    (folder / "claude" / "settings.json").write_bytes(b'{"cleanupPeriodDays": 3650}\n')
    logs = history()
    for log in logs:
        log.write(folder / "agent" / "sessions")
    write_board(folder / "agent", logs)
    write_parallel_run(folder / "projects" / "acme-api")
    # Only one project has a work log, so the demo shows both measured and inferred time.
    measured = [log for log in logs if log.cwd.endswith("acme-api") and "/run-" not in log.path]
    write_worklog(
        folder / "projects" / "acme-api", [timing for log in measured for timing in timed(log)]
    )
    write_export(folder)


def write_export(folder: Path) -> None:
    """November as Anthropic's console would give it: Pi's requests, and some that no log has."""
    costs: defaultdict[tuple[str, str, str, str], float] = defaultdict(float)
    seen = set()
    for path in sorted(
        [*folder.glob("agent/**/*.jsonl"), *folder.glob("projects/**/sessions/*/*")]
    ):
        model = ""
        for entry in map(json.loads, path.read_bytes().splitlines()):
            message = entry.get("message", entry)
            if "responseId" in message:
                model = f"{message['provider']}/{message['model']}"
            is_request = "responseId" in message or entry["type"] in ("compaction", "usage")
            is_new = (entry["id"], entry["timestamp"]) not in seen
            seen.add((entry["id"], entry["timestamp"]))
            if is_request and is_new and model in _BILLED_AS:
                for bucket, token_type in _TOKEN_TYPES.items():
                    row = entry["timestamp"][:10], _BILLED_AS[model], "agents", token_type
                    costs[row] += message["usage"]["cost"][bucket]
    for day, model, key, token_type, cost in (
        ("2026-11-19", OPUS, "agents", "output", 0.62),
        ("2026-11-21", SONNET, "agents", "input_cache_write_5m", 1.18),
        ("2026-11-21", SONNET, "agents", "output", 0.87),
        *((f"2026-11-{day:02}", HAIKU, "website", "output", 0.35) for day in (4, 11, 18, 25)),
    ):
        costs[day, _BILLED_AS[model], key, token_type] += cost
    rows = [
        f"{day},{model},Default,{key},message,{token_type},{cost:.2f},token\n"
        for (day, model, key, token_type), cost in costs.items()
        if day >= "2026-11-01"
    ]
    rows.append("2026-11-11,--,Default,agents,--,--,0.12,web_search\n")
    header = "usage_date_utc,model,workspace,api_key,usage_type,token_type,cost_usd,cost_type\n"
    (folder / "charges").mkdir(exist_ok=True)
    export = folder / "charges" / "claude_api_cost_2026_11_01_to_2026_11_30.csv"
    export.write_bytes("".join([header, *sorted(rows)]).encode())


def write_parallel_run(project: Path) -> None:
    start = "2026-11-18T13:00"
    run = write_run(project, "slow-queries", start, "scan", "fix")
    branches = [("scan:orders", 3), ("scan:reports", 6), ("fix:indexes", 4)]
    for position, (label, steps) in enumerate(branches):
        log = Log(ms(start) + position // 2 * 5 * _MINUTE + position, text="…")
        sitting = Sitting(log, SONNET, 9000)
        log.add("session_info", name=f"Slow queries, {label}")
        log.add("thinking_level_change", thinkingLevel="low")
        log.prompt()
        for _ in range(steps):
            sitting.respond("grep")
            log.result()
        log.path = f"{label.replace(':', '-')}/{log.id[:8]}.jsonl"
        log.write(run / "sessions")
        is_cut = label == "scan:reports"
        fields = {"status": "running"} if is_cut else {"report": "OK"}
        seconds = (log.now - ms(start)) // 1000
        write_branch(run, label, seconds, "124" if is_cut else "0", tokens=sitting.cached, **fields)


def write_board(agent: Path, logs: list[Log]) -> None:
    def owner(name: str) -> str:
        return next(log.id for log in logs for entry in log.entries if entry.get("name") == name)

    def card(id: int, title: str, session: str, *moves: tuple[str, str], **fields: Any) -> None:
        log = [("backlog", "2026-11-01T10:00"), *((lane, f"2026-11-{at}") for lane, at in moves)]
        if commit := fields.pop("commit", None):
            fields["landed"] = {"sha": commit, "at": ms(log[-1][1])}
        write_card(agent, id, *log, session=session and owner(session), title=title, **fields)

    export, ledger = "Invoice export", "Ledger migration"
    done = ("execute", "02T08:05"), ("done", "03T15:00")
    card(1, "Export invoices as CSV", export, *done, commit="3f9c2ab")
    planned = ("plan", "19T10:00"), ("execute", "19T10:12"), ("done", "19T16:00")
    card(2, "Move the ledger to the new schema", ledger, *planned, commit="b71e04d")
    card(
        3, "Backfill last year's entries", ledger, ("execute", "20T08:00"), ("blocked", "20T12:00")
    )
    card(4, "Drop the old ledger tables", "", dependsOn=["3"])


def timed(log: Log) -> Iterator[Json]:
    """The records that kankaku would have written while this session ran."""
    own = [entry for entry in log.entries if entry["timestamp"] > log.header["timestamp"]]
    messages = [
        entry | entry["message"] | {"at": entry["timestamp"]} for entry in own if "message" in entry
    ]
    starts = [index for index, message in enumerate(messages) if message["role"] == "user"]
    for first, after in zip(starts, [*starts[1:], None], strict=True):
        task = messages[first:after]
        waits = [
            message["durationMs"]
            for message in task
            if message.get("toolName") == "ask_user_question"
        ]
        status = "aborted" if task[-1]["stopReason"] == "aborted" else "completed"
        times = ms(task[0]["at"]) - 20, ms(task[-1]["at"]) + 10
        fields = {"sessionId": log.id, "project": log.cwd, "status": status, "prompt": log.text}
        yield work_record(*times, sum(waits), **fields)


if __name__ == "__main__":
    for generated in ("agent", "charges", "claude", "projects"):
        shutil.rmtree(DEMO / generated, ignore_errors=True)
    write_demo(DEMO)
