"""Waiting for permission, and logged durations, in Claude Code and Codex. Times are seconds."""

import json
import shutil

import pytest

from tests.agent_logs import ACME, SHOP, START, Claude, Codex, save, uuid7
from tests.support import tokens
from tools.worklog import work_record

ID = "00000001-0000-4000-8000-000000000000"
REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."
APPROVED = {"permissionDecision": {"decision": "accept", "source": "user_temporary"}}
ALLOWED = {"permissionDecision": {"decision": "accept", "source": "config"}}


class Session(Claude):
    def __init__(self, agent=None, at=0, **fields):
        super().__init__(ID, agent=agent)
        self.prompt(at, **fields)

    def call(self, at, *tools):
        return self.answer(
            at, 1, [{"type": "tool_use", "id": tool, "name": tool} for tool in tools]
        )

    def result(self, at, tool, error=None, **fields):
        block = {"type": "tool_result", "tool_use_id": tool, "content": error or "ok"}
        return self.prompt(at, [block | {"is_error": bool(error)}], **fields)

    def started(self, at, tool):
        return self.add("call-started", at, toolUseId=tool)

    def progress(self, at, seconds):
        data = {"type": "bash_progress", "elapsedTimeSeconds": seconds}
        return self.add("progress", at, parentToolUseID="Bash", data=data)

    def done(self, at, clock=None):
        self.answer(at, 1)
        return self if clock is None else self.clock(at, clock)

    def clock(self, at, seconds):
        return self.add("system", at, subtype="turn_duration", durationMs=seconds * 1000)

    def escape(self, at):
        return self.prompt(at, "[Request interrupted by user for tool use]")


def asks(*tools, **fields):
    """A session that makes these calls after 20 seconds."""
    return Session(**fields).call(20, *tools)


def command(**given):
    return Session().answer(
        20, 1, [{"type": "tool_use", "id": "Bash", "name": "Bash", "input": given}]
    )


@pytest.fixture
def report(cli, home):
    def run(*logs, options=()):
        for log in logs:
            log.save(home / (".claude" if isinstance(log, Claude) else ".codex"))
        return cli.json("history", *options)

    return run


@pytest.fixture
def work(report):
    return lambda *logs: report(*logs)["work"]["workMs"] / 1000


CLAUDE = {
    "refused": (asks("Bash").result(560, "Bash", REFUSAL).escape(560), 20),
    "refused with advice": (asks("Bash").result(560, "Bash", REFUSAL).done(570), 30),
    "left with no result": (asks("Bash").escape(560), 20),
    "one of two refused": (
        asks("Bash", "Edit").result(560, "Bash").result(560, "Edit", REFUSAL).escape(560),
        20,
    ),
    "interrupted while running": (
        asks("Bash").progress(103, 3).result(300, "Bash", REFUSAL).escape(300),
        220,
    ),
    "interrupted where nothing is asked": (
        asks("Bash", permissionMode="bypassPermissions").result(300, "Bash", REFUSAL),
        300,
    ),
    "a command that failed": (asks("Bash").result(300, "Bash", "Exit code 1").done(310), 310),
    "an edit": (asks("Edit").result(560, "Edit").done(570), 30),
    "an edit where nothing is asked": (
        asks("Edit", permissionMode="bypassPermissions").result(300, "Edit").done(310),
        310,
    ),
    "an edit with a formatter": (asks("Edit").result(28, "Edit").done(38), 38),
    "an edit with a slow hook": (asks("Edit").result(300, "Edit", **ALLOWED).done(310), 310),
    "an edit that the clock counted": (asks("Edit").result(300, "Edit").done(310, 310), 310),
    "an edit before a command": (
        asks("Edit", "Bash").result(300, "Edit").result(400, "Bash").done(410),
        130,
    ),
    "a read beside a command": (
        asks("Read", "Bash").result(300, "Read").result(300, "Bash").done(310),
        310,
    ),
    "approved, then run": (
        asks("Bash").started(320, "Bash").result(380, "Bash", **APPROVED).done(390),
        90,
    ),
    "approved, with only the clock to say when": (
        asks("Bash").result(380, "Bash", **APPROVED).done(390, 90),
        90,
    ),
    "approved while another call ran": (
        asks("Bash", "WebFetch")
        .started(20, "Bash")
        .result(120, "Bash", **ALLOWED)
        .started(320, "WebFetch")
        .result(325, "WebFetch", **APPROVED)
        .done(335),
        135,
    ),
    "a long command's progress": (asks("Bash").progress(323, 3).result(1820, "Bash"), 1520),
    "a command without the progress of others": (
        asks("Bash").progress(23, 3).result(30, "Bash").call(40, "Bash").result(400, "Bash"),
        40,
    ),
    "a command that took longer than its timeout": (
        command(timeout=60_000).result(500, "Bash").done(510),
        90,
    ),
    "a command that took longer than the default timeout, where the user is asked": (
        asks("Bash", permissionMode="default").result(560, "Bash").done(570),
        20 + 120 + 10,
    ),
    "such a command that the clock counted": (
        asks("Bash", permissionMode="default").result(560, "Bash").done(570, 570),
        570,
    ),
    "a command for the background": (command(run_in_background=True).result(500, "Bash"), 20),
    "a fetch's own duration": (
        asks("WebFetch").result(400, "WebFetch", toolUseResult={"durationMs": 4000}).done(410),
        34,
    ),
    "parallel calls and a later one": (
        asks("Bash", "Read")
        .result(420, "Bash")
        .result(420, "Read")
        .call(440, "Edit")
        .result(740, "Edit")
        .done(770, 70),
        70,
    ),
    "a long silence": (asks("Bash").result(1820, "Bash").done(1830), 630),
    "a long silence that the clock counted": (
        asks("Bash").result(1820, "Bash").done(1830, 1830),
        1830,
    ),
    "a night's wait and a long run": (asks("Bash").result(70_000, "Bash").done(70_010, 1500), 1500),
    "a pause outside any call": (Session().done(5000, 40), 40),
    "hooks after the answer": (Session().done(10).clock(100, 100), 100),
    "a turn that a notice began": (
        Session()
        .done(10, 10)
        .prompt(2000, "<task-notification>")
        .call(2010, "Bash")
        .result(2400, "Bash")
        .done(2410, 25),
        35,
    ),
    "a long subagent whose log is gone": (
        asks("Agent").result(1820, "Agent", toolUseResult={"totalDurationMs": 1_800_000}),
        1820,
    ),
}


@pytest.mark.parametrize("case", CLAUDE)
def test_claude_codes_work(work, case):
    log, seconds = CLAUDE[case]
    assert work(log) == seconds


@pytest.mark.parametrize(
    ("tool", "clock", "seconds"), [("Edit", None, 60), ("Edit", 60, 60), ("Bash", 75, 75)]
)
def test_a_subagents_wait_is_its_launchers_too(work, tool, clock, seconds):
    child = Session("a1", 20).call(30, tool).result(430, tool).done(450)
    told = {"agentId": "a1", "totalDurationMs": 430_000}
    parent = asks("Agent").result(450, "Agent", toolUseResult=told).done(460, clock)
    assert work(parent, child) == seconds


def test_a_subagent_works_on_while_its_launcher_waits(work):
    child = Session("a1", 20).done(220)
    parent = asks("Agent", "WebFetch").result(120, "WebFetch", REFUSAL)
    assert (
        work(parent.result(220, "Agent", toolUseResult={"agentId": "a1"}).done(230), child) == 230
    )


class Thread(Codex):
    """A turn that makes a call after 20 seconds."""

    def __init__(self, tool="exec_command", arguments="{}", policy="on-request"):
        super().__init__(0)
        self.event("task_started", 0, turn_id=uuid7(0)).event("user_message", 0)
        self.add("turn_context", 0, model="gpt-5.5", approval_policy=policy)
        self.call(tool, arguments=arguments)

    def call(self, tool, id="c", **fields):
        return self.add("response_item", 20, type="function_call", name=tool, call_id=id, **fields)

    def output(self, at, text, id="c"):
        return self.add("response_item", at, type="function_call_output", call_id=id, output=text)

    def nested(self, announced, at, seconds):
        item = {"type": "CommandExecution", "id": "n", "duration": {"secs": seconds, "nanos": 0}}
        since = round((START.timestamp() + announced) * 1000)
        return self.event("item_completed", at, item=item, started_at_ms=since)

    def done(self, at, clock=None, kind="task_complete"):
        return self.event(kind, at, duration_ms=(clock or at) * 1000)


def ran(seconds):
    return f"Chunk ID: 1\nWall time: {seconds} seconds\nProcess exited with code 0\nOutput:\nok"


ESCALATED = '{"sandbox_permissions": "require_escalated"}'
ABORTED = "Wall time: 400.0 seconds\naborted by user"
OLD_OUTPUT = json.dumps({"output": "ok", "metadata": {"exit_code": 0, "duration_seconds": 5.0}})
CODEX = {
    "approved": (Thread().output(420, ran(5)).done(430), 35),
    "approved in an old release": (Thread("shell").output(420, OLD_OUTPUT).done(430), 35),
    "approved in a script": (
        Thread("exec").nested(20, 420, 5).output(420, "Script completed").done(430),
        35,
    ),
    "approved for a long run": (Thread().output(1920, ran(1500)).done(1930), 1530),
    "refused": (Thread().output(420, "exec command rejected by user").done(430), 30),
    "left with Escape": (
        Thread(arguments=ESCALATED).output(420, ABORTED).done(420, kind="turn_aborted"),
        20,
    ),
    "left with no output": (Thread(arguments=ESCALATED).done(420, kind="turn_aborted"), 20),
    "interrupted while running": (
        Thread().output(420, ABORTED).done(420, kind="turn_aborted"),
        420,
    ),
    "a patch": (Thread("apply_patch").output(420, "Success.").done(430), 30),
    "a question": (Thread("request_user_input").output(420, "{}").done(430), 30),
    "a quick command beside a slow one": (
        Thread().call("exec_command", "d").output(420, ran(400)).output(420, ran(1), "d").done(430),
        430,
    ),
    "a command that prints such words": (
        Thread().output(420, "Exit code: 0\nOutput:\nWall time: 1 seconds\nrejected by user"),
        420,
    ),
    "a long call that could not ask": (Thread(policy="never").output(1820, "ok").done(1830), 1830),
    "a long call that may have asked": (Thread("mcp__db").output(1820, "ok").done(1830), 630),
    "a long answer": (Thread().output(21, ran(1)).done(1830), 1830),
    "a clock that stood still": (Thread().output(21, ran(1)).done(30_000, clock=90), 90),
}


@pytest.mark.parametrize("case", CODEX)
def test_codexs_work(work, case):
    log, seconds = CODEX[case]
    assert work(log) == seconds


def test_an_archive_keeps_waits_and_believed_durations(work, home):
    claude, codex = asks("Bash").result(1820, "Bash").done(1830, 1500), Codex(5000)
    codex.turn(5000, 1, took=1200).lines[-1]["payload"]["duration_ms"] = 1_200_000
    assert work(claude, codex) == 2700
    shutil.rmtree(home / ".claude" / "projects")
    shutil.rmtree(home / ".codex" / "sessions")
    assert work() == 2700


def record(start, end, waiting=0, **fields):
    since, until = (round((START.timestamp() + at) * 1000) for at in (start, end))
    fields = {"id": f"r{start}", "project": ACME, "sessionId": ID} | fields
    return work_record(since, until, waiting * 1000, **fields)


@pytest.fixture
def measured(report, home):
    def run(records, *logs, options=()):
        config = home / "clients.toml"
        config.write_text(f'[clients.ann]\n[clients.bo]\n[clients.shop]\nprojects = ["{SHOP}"]\n')
        for log in logs:
            log.save(home / ".claude")
        worklog = save(home / "worklog.jsonl", records)
        inputs = "--claude-dir", home / ".claude", "--worklog", worklog, "--config", config
        found = report(options=(*inputs, *options))
        return tokens(found["totals"]), found["work"]["workMs"] / 1000

    return run


def test_kankakus_records_give_claude_code_their_waits_and_labels(measured):
    parent = Claude(ID).turn(0, 1, took=60).turn(100, 20, took=60)
    child = Claude(ID, agent="a1").turn(110, 300)
    own_calls = Claude(ID, agent="model-calls")
    came = {"usage": {"input_tokens": 0, "output_tokens": 4000}}
    own_calls.add("attachment", 130, attachment={"type": "model_call", "came": came})
    # The hook that starts a record runs just after the prompt is logged.
    records = [record(0.2, 60.2, 45, client="ann"), record(100.2, 160.2, 10, client="bo")]
    logs = parent, child, own_calls
    assert measured(records, *logs) == (4321, 65)
    assert measured(records, options=("--client", "ann")) == (1, 15)
    assert measured(records, options=("--client", "bo")) == (4320, 50)


def test_a_background_subagent_that_outlasts_a_record_is_inferred(measured):
    parent, child = Claude(ID).turn(0, 1, took=60), Claude(ID, agent="a1").turn(10, 2, took=290)
    assert measured([record(0, 60, 45)], parent, child) == (3, 15 + 240)


def test_a_record_follows_a_session_that_was_resumed_elsewhere(measured):
    log = Claude(ID).turn(0, 1, took=60)
    log.cwd = SHOP
    records = [record(0, 60, 45), record(100, 160, 10, project=f"{SHOP}/web")]
    assert measured(records, log.turn(100, 20, took=60), options=("--client", "shop")) == (20, 50)


def test_a_record_without_a_session_is_not_claude_codes(measured):
    records = [record(0, 30, sessionId=None, client="ann")]
    assert measured(records, Claude(ID).turn(0, 1, took=60)) == (1, 60)
    assert measured(records, options=("--client", "ann")) == (0, 30)


@pytest.mark.parametrize(
    ("log", "waiting", "seconds"),
    [
        (Session().done(30_000, clock=40), 0, 40),
        (asks("Bash").result(29_990, "Bash", REFUSAL).done(30_000), 0, 30),
        (asks("Bash").result(29_990, "Bash").done(30_000, clock=100), 29_950, 50),
        (asks("Bash").result(29_990, "Bash").done(30_000), 0, 30_000),
    ],
    ids=["a sleep", "a refusal", "more waiting in the record", "no sign of waiting"],
)
def test_a_record_does_not_make_work_of_a_wait_that_the_log_shows(measured, log, waiting, seconds):
    assert measured([record(0, 30_000, waiting)], log)[1] == seconds
