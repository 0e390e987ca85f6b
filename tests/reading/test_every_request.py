"""Requests that are easy to lose or to invent: in progress lines, behind relays, and in imports."""

import shutil

import pytest

from tests.agent_logs import ACME, DAY, SHOP, Claude, Codex, save
from tests.support import ROOT, codes, tokens

LONG_ID = "msg_01AAAAAAAAAAAAAAAAAAAAAA"


@pytest.fixture
def logs(home):
    return home / ".claude"


@pytest.fixture
def report(cli, logs):
    return lambda *options: cli.json("history", "--claude-dir", logs, *options)


def spent(rows):
    return {row["name"]: tokens(row["usage"]) for row in rows}


def say(log, at, id, sent, call=None, stop="auto", **fields):
    """A line of a response whose only tokens are those of its prompt."""
    tool = "Task" if call == "task" else "Read"
    content = [{"type": "tool_use", "id": call, "name": tool}] if call else ""
    stop = ("tool_use" if call else "end_turn") if stop == "auto" else stop
    message = {"id": id, "model": "claude-sonnet-4-5", "content": content, "stop_reason": stop}
    return log.add("assistant", at, message=message | {"usage": {"input_tokens": sent}}, **fields)


def tell(log, at, call, **told):
    return log.prompt(at, [{"type": "tool_result", "tool_use_id": call}], toolUseResult=told)


def delegation(id=None, *, has_progress=True):
    """A session of 1 + 2 tokens whose subagent spends 10 + 20 on tools and 40 on its answer."""
    parent, child = Claude("one").prompt(0), Claude("one", agent="a1").prompt(2)
    say(parent, 1, id or "p1", 1, call="task")
    for at, sent in ((3, 10), (6, 20)):
        say(child, at, id or f"c{at}", sent, stop=None)
        tell(say(child, at + 1, id or f"c{at}", sent, call=f"t{at}"), at + 2, f"t{at}")
    for row in (0, 2, 3, 5, 6) if has_progress else ():
        line = {key: child.lines[row][key] for key in ("type", "uuid", "timestamp", "message")}
        parent.add("progress", 8, data={"type": "agent_progress", "agentId": "a1", "message": line})
    say(child, 9, id or "c9", 40)
    return say(tell(parent, 10, "task", agentId="a1"), 11, id or "p2", 2), child


def fork_of(log, at):
    fork = Claude("fork", SHOP)
    fork.lines = [line | {"sessionId": "fork", "cwd": SHOP} for line in log.lines]
    return fork.prompt(at)


@pytest.mark.parametrize("id", [None, "relay"])
def test_progress_lines_stand_in_for_a_subagents_log(cli, logs, report, id):
    parent, _ = delegation(id)
    parent.save(logs)
    found = report()
    assert (tokens(found["totals"]), codes(found)) == (33, {"missing-subagent": 1})
    assert [tokens(run["usage"]) for run in found["agents"]["tree"]] == [30]
    assert "lower bound" in cli("tui", "history", "--claude-dir", logs).text
    fork_of(parent, 100).save(logs)
    found = report()
    assert (tokens(found["totals"]), codes(found)) == (33, {"missing-subagent": 1})
    assert spent(found["projects"])["acme-api"] == 33


@pytest.mark.parametrize("id", [None, "relay"])
def test_progress_lines_change_nothing_beside_the_subagents_log(logs, report, id):
    for log in delegation(id, has_progress=False):
        log.save(logs)
    without = report()
    assert (tokens(without["totals"]), codes(without)) == (73, {})
    delegation(id)[0].save(logs)
    assert report() == without


def test_progress_lines_make_up_for_a_subagents_log_that_was_cut(logs, report):
    parent, child = delegation()
    del child.lines[3:]
    parent.save(logs), child.save(logs)
    assert tokens(report()["totals"]) == 33


def test_an_archive_keeps_what_only_progress_lines_held(cli, logs):
    delegation()[0].save(logs)
    before = cli.json("history")
    shutil.rmtree(logs / "projects")
    assert tokens(before["totals"]) == 33
    assert cli.json("history") == before


def test_a_subagent_without_any_log_is_missing_only_from_its_own_month(logs, report):
    delegation(has_progress=False)[0].turn(5 * DAY, 7).save(logs)
    assert codes(report("--month", "2026-10", "--strict")) == {"missing-subagent": 1}
    assert codes(report("--month", "2026-11")) == {}


@pytest.mark.parametrize("id", ["relay", LONG_ID])
@pytest.mark.parametrize("sizes", [(1, 20, 300), (7, 7, 7), (5,)])
def test_a_relays_id_joins_no_turns_and_no_sessions(logs, report, id, sizes):
    sessions = Claude("one"), Claude("two", SHOP)
    for log in sessions:
        for turn, sent in enumerate(sizes):
            say(log.prompt(turn * 10), turn * 10 + 1, id, sent, stop=None)
            say(log, turn * 10 + 2, id, sent).lines.append(log.lines[-1])
        log.save(logs)
    assert spent(report()["projects"]) == {"acme-api": sum(sizes), "shop": sum(sizes)}
    say(fork_of(sessions[0], 100), 101, id, 4000).save(logs)
    assert spent(report()["projects"]) == {"acme-api": sum(sizes), "shop": sum(sizes) + 4000}


@pytest.mark.parametrize("id", ["relay", LONG_ID])
@pytest.mark.parametrize("has_request_ids", [False, True])
def test_a_relays_id_joins_no_requests_of_one_turn(logs, report, id, has_request_ids):
    log = Claude("one").prompt(0)
    for at, sent in ((10, 1), (20, 20), (30, 300)):
        ids = {"requestId": f"r{at}"} if has_request_ids else {}
        for block in (0, 2):  # the first tool has run before the second is called
            say(log, at + block, id, sent, call=f"t{at + block}", **ids)
            tell(log, at + block + 1, f"t{at + block}")
    log.save(logs)
    assert tokens(report()["totals"]) == 321


def test_a_gateway_that_corrects_its_estimate_made_one_request(logs, report):
    log = say(Claude("one").prompt(0), 1, LONG_ID, 90, call="t1", stop=None)
    say(tell(log, 2, "t1"), 3, LONG_ID, 100, call="t2").save(logs)
    assert tokens(report()["totals"]) == 100


def test_a_fork_that_copied_only_a_relays_later_requests_adds_nothing(logs, report):
    log = Claude("one")
    for at, sent in ((0, 1), (10, 20), (20, 300)):
        say(log.prompt(at), at + 1, "relay", sent)
    log.save(logs)
    del log.lines[:2]
    fork_of(log, 100).save(logs)
    assert tokens(report()["totals"]) == 321


def relayed_and_delegated(logs):
    """What the archive `released/0.2-relay` was made from: 4321 and 33 tokens."""
    for log, sizes in ((Claude("two", SHOP), (1, 300, 20)), (Claude("three", SHOP), (4000,))):
        for turn, sent in enumerate(sizes):
            say(log.prompt(sizes[0] + turn * 10), sizes[0] + turn * 10 + 1, "relay", sent)
        log.save(logs)
    delegation()[0].save(logs)


def test_an_archive_of_0_2_keeps_its_total_and_adds_nothing_to_its_logs(cli, logs, report):
    archive = ROOT / "tests" / "released" / "0.2-relay"
    assert tokens(cli.json("history", "--archive", archive)["totals"]) == 4003  # as 0.2 has it
    relayed_and_delegated(logs)
    assert tokens(report("--archive", archive)["totals"]) == 4354


@pytest.mark.parametrize(
    "app",
    [
        "config",
        "Library/Application Support",
        "AppData/Local/Packages/Claude_x/LocalCache/Roaming",
    ],
)
def test_coworks_tasks_are_found_and_outlast_their_deletion(cli, home, app):
    tasks = home / app / "Claude" / "local-agent-mode-sessions"
    Claude("one").turn(0, 1).save(tasks / "org/account/local_1/.claude")
    Claude("two").turn(50, 20).save(tasks / "org/account/agent/local_2/.claude")
    save(tasks / "org/account/local_1/outputs/data.jsonl", ["no log"])
    output = {"type": "result", "session_id": "three", "usage": {"output_tokens": 300}}
    for task in ("local_1", "local_3"):
        stamped = {"session_id": task, "_audit_timestamp": "2026-10-30T10:00:00Z"}
        save(tasks / "org/account" / task / "audit.jsonl", [output | stamped])
    found = cli.json("history")
    assert (tokens(found["totals"]), codes(found)) == (321, {})
    assert tokens(cli.json("history", "--logs", tasks)["totals"]) == 321
    shutil.rmtree(tasks)
    assert tokens(cli.json("history")["totals"]) == 321


@pytest.mark.parametrize(
    ("chosen", "project"),
    [([SHOP], "shop"), ([f"{SHOP}/docs", SHOP], "shop"), ([SHOP, ACME], "heron"), ([], "heron")],
)
def test_a_cowork_task_belongs_to_the_folder_that_the_user_chose(cli, home, chosen, project):
    account = home / "AppData/Roaming/Claude/local-agent-mode-sessions/org/account"
    Claude("one", "/sessions/heron").turn(0, 1).save(account / "local_1/.claude")
    Claude("one", "/sessions/heron", "a1").turn(2, 20, 3).save(account / "local_1/.claude")
    save(account / "local_1.json", [{"userSelectedFolders": chosen, "title": "CANARY-PRIVATE"}])
    found = cli.json("history")
    assert [(row["name"], tokens(row["usage"])) for row in found["projects"]] == [(project, 21)]
    shutil.rmtree(account)
    assert cli.json("history") == found


def imported(at):
    log = Codex(at)
    for turn in (1, 2):
        log.event("task_started", at + turn, turn_id=f"external-import-turn-{turn}")
        log.event("user_message", at + turn).event("agent_message", at + turn)
        size = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 900}
        log.event(
            "token_count", at + turn, info={"total_token_usage": size, "last_token_usage": size}
        )
        log.event("task_complete", at + turn + 0.5)
    return log


def test_a_session_that_codex_imported_is_neither_work_nor_usage(cli, home):
    Codex(0).turn(0, 5).save(home / ".codex")
    before = cli.json("history")
    log = imported(DAY)
    log.save(home / ".codex")
    assert cli.json("history") == before
    log.turn(2 * DAY, 70).save(home / ".codex")
    found = cli.json("history")
    assert (tokens(found["totals"]), found["work"]["workMs"]) == (75, 20_000)


def test_imported_turns_that_were_archived_without_their_mark_are_no_work(cli, home):
    """Release 0.2 stored them as any other turn."""
    for log in imported(0), imported(DAY).turn(2 * DAY, 70):
        path = log.save(home / ".codex")
        path.write_text(path.read_text("utf-8").replace("external-import-", ""), "utf-8")
    found = cli.json("history")
    assert (found["work"]["taskCount"], found["work"]["workMs"]) == (1, 10_000)
