"""Claude Code histories that the corpus does not hold."""

import json
import shutil

import pytest

from tests.agent_logs import DAY, PRIVATE, SHOP, Claude, save
from tests.support import CORPUS, codes, tokens


@pytest.fixture
def logs(home):
    return home / ".claude"


@pytest.fixture
def report(cli, logs):
    return lambda *options: cli.json("history", "--claude-dir", logs, *options)


def spent(rows):
    return {row["name"]: tokens(row["usage"]) for row in rows}


def test_a_copy_with_larger_counts_is_counted_in_the_folder_of_its_original(logs, report):
    parent, fork = Claude("parent").turn(0, 3), Claude("fork", SHOP)
    parent.save(logs)
    fork.lines = [line | {"sessionId": "fork", "cwd": SHOP} for line in parent.lines]
    fork.lines[-1]["message"]["usage"]["output_tokens"] = 500
    fork.turn(100, 70).save(logs)
    assert spent(report()["projects"]) == {"acme-api": 500, "shop": 70}


def test_a_response_over_midnight_belongs_to_the_day_of_its_last_line(logs, report):
    midnight = 15 * 3600
    log = Claude("one").turn(midnight - 11, 40).answer(midnight + 1, 40)
    log.lines[-1]["message"]["id"] = log.lines[-2]["message"]["id"]
    log.save(logs)
    days = {row["date"]: tokens(row["usage"]) for row in report()["days"] if tokens(row["usage"])}
    assert days == {"2026-10-31": 40}


def test_a_session_cleared_in_a_closed_month_and_used_later_leaves_it_alone(logs, report):
    Claude("one").turn(0, 40).save(logs)
    cleared = Claude("two").prompt(60, "<command-name>/clear</command-name>")
    cleared.prompt(60, "<local-command-stdout></local-command-stdout>").save(logs)
    closed = report("--month", "2026-10")
    cleared.turn(5 * DAY, 7).save(logs)
    assert report("--month", "2026-10") == closed


def test_a_later_branch_with_its_copy_of_a_subagent_leaves_a_closed_month_alone(logs, report):
    parent = Claude("parent").turn(0, 40)
    parent.save(logs)
    Claude("parent", agent="a1").turn(1, 200, took=5).save(logs)
    closed = report("--month", "2026-10")

    branch = Claude("branch")
    marks = {"sessionId": "branch", "forkedFrom": {"sessionId": "parent"}}
    branch.lines = [line | marks for line in parent.lines]
    folder = branch.turn(5 * DAY, 7).save(logs).parent
    shutil.copytree(folder / "parent", folder / "branch")
    assert report("--month", "2026-10") == closed
    assert tokens(report()["totals"]) == 247


def test_subagents_of_two_sessions_may_have_the_same_short_id(logs, report):
    for id, at, kind in (("one", 0, "Explore"), ("two", 100, "Plan")):
        call = {"type": "tool_use", "id": id, "name": "Task", "input": {"subagent_type": kind}}
        log = Claude(id).prompt(at).answer(at + 1, 10, [call])
        result = {"type": "tool_result", "tool_use_id": id}
        log.prompt(at + 20, [result], toolUseResult={"agentId": "a1b2c3d"}).save(logs)
        Claude(id, agent="a1b2c3d").turn(at + 2, at + 50).save(logs)
    runs = report()["agents"]["tree"]
    assert sorted((run["agent"], tokens(run["usage"])) for run in runs) == [
        ("Explore", 50),
        ("Plan", 150),
    ]


def test_a_subagent_whose_session_is_gone_is_counted_under_that_sessions_id(logs, report):
    Claude("gone", SHOP, agent="a1").turn(0, 200).save(logs)
    rows = [(row["id"], row["project"], tokens(row["usage"])) for row in report()["sessions"]]
    assert rows == [("gone", "shop", 200)]


def test_a_prompt_counts_though_a_reminder_follows_it(logs, report):
    blocks = [{"type": "text", "text": text} for text in (PRIVATE, "<system-reminder>x")]
    Claude("one").prompt(0, blocks).answer(10, 40).save(logs)
    assert report()["activity"]["prompts"] == 1


def test_lines_that_are_not_read_may_have_any_shape(logs, report):
    log = Claude("one").turn(0, 40).add("system", 11, subtype="novel", message="text")
    log.add("system", 12, subtype="turn_duration", durationMs=-5)
    log.add("novel", 13, message=[1], cwd=7).save(logs)
    save(logs / "projects" / "folder" / "empty.jsonl", [])
    save(logs / "projects" / "folder" / "title.jsonl", [{"type": "summary", "summary": PRIVATE}])
    found = report("--strict")
    assert (tokens(found["totals"]), codes(found), len(found["sessions"])) == (40, {}, 1)


def test_an_answer_glued_to_a_torn_line_is_counted_and_the_line_is_located(cli, logs):
    prompt, answer = map(json.dumps, Claude("one").turn(0, 40).lines)
    path = save(logs / "projects" / "folder" / "one.jsonl", [prompt, prompt[:50] + answer])
    result = cli("json", "global", "--claude-dir", logs)
    assert f"{path}:2: unreadable-line" in result.err
    assert tokens(json.loads(result.out)["totals"]) == 40


def test_a_fork_whose_parent_is_gone_leaves_the_copies_in_the_first_folder(logs, report):
    scenario = CORPUS / "claude" / "forks"
    shutil.copytree(scenario / "projects" / "-home-dev-shop", logs / "projects" / "shop")
    served = json.loads((scenario / "expected.json").read_bytes())["recoverableByProject"][SHOP]
    own = sum(served[bucket] for bucket in ("input", "output", "cacheRead", "cacheWrite"))
    projects = spent(report()["projects"])
    assert (projects["shop"], set(projects)) == (own, {"shop", "acme-api"})
