"""umbra's runs, gentle-pi's tasks and the permission log: delegated work and its hidden spend."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

from tests.checks import assert_adds_up
from tests.support import CORPUS, by, codes, configure, cost, tokens, write
from tools.pilog import Log, to_line
from tools.teams import write_branch, write_json, write_run

UMBRA = f"--project-dir={CORPUS / 'umbra' / 'acme-api'}"
EXPECTED = json.loads((CORPUS / "umbra" / "expected.json").read_bytes())["projects"]["acme-api"][
    "runs"
]


def test_runs_equal_umbras_own_reader(cli):
    report = cli.json("global", UMBRA, "--strict")
    for run, wanted in zip(report["runs"], EXPECTED.values(), strict=True):
        keys = "name", "phases", "total", "tokens"
        assert [run[key] for key in keys] == [wanted[key] for key in keys]
        assert run["settled"] == wanted["ifAllPidsAlive"]["done"]
        assert run["activePhase"] == wanted["phases"][wanted["ifAllPidsAlive"]["activePhase"]]
        for branch, known in zip(run["branches"], wanted["branches"], strict=True):
            keys = "label", "depth", "report", "tokens", "exitCode", "timedOut", "elapsedMs"
            assert [branch[key] for key in keys] == [known[key] for key in keys]
            assert (branch["status"] == "unknown") == (not known["settledOnDisk"])
            spent = wanted["sessionUsage"].get(known["stem"])
            found = branch["usage"] and (tokens(branch["usage"]), cost(branch["usage"]))
            assert found == (spent and (spent["totalTokens"], Decimal(str(spent["cost"]))))
    assert tokens(report["totals"]) == 7000 + 25_750 + 12_520
    assert_adds_up(report)
    assert b"CANARY" not in cli.html("global", UMBRA) + cli.output("json", "history", UMBRA)
    assert [run["name"] for run in cli.json("global", UMBRA, "--from", "2026-09-15")["runs"]] == [
        "slow-queries"
    ]


def test_a_branchs_spend_is_found_and_billed_once_to_the_launching_project(cli, sessions):
    launcher, branch = Log(cwd=str(Path.cwd())), Log("2026-11-02T10:00", "/tmp/worktree")
    launcher.turn((1_000_000, 0, 0, 0))
    branch.turn((2_000_000, 0, 0, 0))
    launcher.write(sessions)
    run = write_run(Path(), "fan", "2026-11-02T10:00", "map", cwd=launcher.cwd)
    write_branch(run, "map:a", 5)
    branch.write(run / "sessions" / "map-a")
    configure('[clients.acme]\nprojects = "."')
    assert cli.json("statement", "--client", "acme")["statement"]["total"] == "9.00"
    twice = cli.json(
        "global", "--session-dir", sessions, "--session-dir", run, "--project-dir", "."
    )
    assert (tokens(twice["reconciliation"]["logged"]), len(twice["projects"])) == (3_000_000, 1)
    assert tokens(twice["runs"][0]["usage"]) == 2_000_000
    assert cli.json("session", branch.id)["projects"][0]["name"] == "work"
    assert cli.json("current")["sessions"][0]["id"] == launcher.id
    (run / "run.json").write_text("{")
    Path("empty.jsonl").touch()
    torn = cli.json("statement", "--client", "acme", "--worklog", "empty.jsonl")
    assert torn["statement"]["total"] == "9.00"


def test_damage_and_cycles_lose_no_other_row(cli):
    run = write_run(Path(), "fan", "2026-11-02T10:00", "p", "q")
    write_branch(run, "p:loop-a", 1, parent="p-loop-b")
    write_branch(run, "p:loop-b", 1, exit="", parent="p-loop-a")
    write_branch(run, "p:root", 1, exit="oops")
    write_branch(run, "p:lost", 1, exit=None, parent="gone", status="running")
    write_branch(run, "q:kid", 1, exit="124\n", parent="p-root")
    (run / "state" / "torn.json").write_text('{"phase":')
    (run / "state" / "next.json.tmp").write_text("{")
    half_built = Log()
    half_built.turn((7, 0, 0, 0))
    half_built.write(Path(".pi-out/half/sessions/x"))
    report = cli.json("global", "--project-dir", ".")
    (run,) = report["runs"]
    assert [(row["label"], row["depth"], row["exitCode"]) for row in run["branches"]] == [
        ("p:root", 0, None),
        ("q:kid", 1, 124),
        ("p:lost", 0, None),
        ("p:loop-a", 0, 0),
        ("p:loop-b", 0, 0),
    ]
    assert (run["settled"], run["activePhase"]) == (4, None)
    assert (tokens(report["totals"]), codes(report)) == (7, {"invalid-run": 2})


def test_without_runs_or_boards_the_page_has_no_such_section(cli, sessions):
    write(sessions, Log())
    assert cli.page("global").select("#runs, #boards") == []


@pytest.mark.parametrize("kept", ["both", "task", "session"])
def test_gentle_tasks_are_in_the_tree_and_their_sessions_count_once(cli, sessions, kept):
    parent, child = Log(), Log("2026-11-02T09:01")
    parent.turn((100, 0, 0, 0), tools=["subagent_run"])
    mention = {"taskId": "t1", "agent": "explore", "mode": "background"}
    parent.result(details={"gentleAgents": mention | {"status": "queued"}})
    done = {"gentleAgents": mention | {"status": "completed"}}
    parent.add("custom_message", 90_000, customType="gentle-agents.result", details=done)
    parent.write(sessions)
    child.turn((7, 0, 0, 0))
    child.path = Path(child.path).name
    folder = sessions.parent / "gentle-agents"
    if kept != "task":
        child.write(folder / "sessions")
    if kept != "session":
        task = {"parentSessionId": parent.id, "cost": 0.5, "prompt": "CANARY"}
        task["sessionPath"] = f"/home/dev/.pi/agent/gentle-agents/sessions/{child.path}"
        write_json(folder / "tasks" / "t1.json", {"task": task})

    report = cli.json("history")
    (run,) = report["agents"]["tree"]
    assert (run["agent"], run["status"]) == ("explore", "succeeded")
    rows = [tokens(row["usage"]) for row in report["sessions"]]
    assert rows == {"both": [107], "task": [100], "session": [100, 7]}[kept]
    assert run["uncountedCost"] == ("0.500000000" if kept == "task" else None)
    assert tokens(cli.json("session", parent.id)["totals"]) == rows[0]
    assert "CANARY" not in str(report)


def test_the_permission_log_gives_prompts_and_refusals_and_admits_what_it_lacks(cli, sessions):
    events = [
        ("waiting", {"source": "tool_call"}),
        ("denied", {"denialReason": "CANARY"}),
        ("waiting", {"source": "skill_read"}),
        ("approved", {}),
        ("blocked", {"resolution": "gate_error"}),
    ]
    stamp = {"timestamp": "2026-11-02T09:00:00Z"}
    lines = [
        to_line(stamp | {"event": f"permission_request.{name}"} | more) for name, more in events
    ]
    log = (
        sessions.parent
        / "extensions/pi-permission-system/logs/pi-permission-system-permission-review.jsonl"
    )
    log.parent.mkdir(parents=True)
    log.write_bytes(b"".join(lines) + b'{"torn')

    def counters(*options):
        row = by("key", cli.json("global", *options)["integrations"])["permission"]
        return row["counters"] and {one["name"]: one["value"] for one in row["counters"]}

    prompts = {"prompts": 2, "promptToolCall": 1, "promptSkillRead": 1}
    assert counters() == prompts | {
        "refusals": 2,
        "gateErrors": 1,
        "allowed": None,
        "decisions": None,
    }
    assert counters("--month", "2026-10") is counters("--project", "x") is None
    assert codes(cli.json("global")) == {"unreadable-line": 1}
    assert b"CANARY" not in cli.html("global")
