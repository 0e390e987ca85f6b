"""Codex histories that the corpus does not hold."""

import json
import shutil

import pytest

from tests.agent_logs import DAY, PRIVATE, SHOP, Codex, save, stamp, uuid7
from tests.support import BUCKETS, CORPUS, codes, tokens


@pytest.fixture
def logs(home):
    return home / ".codex"


@pytest.fixture
def report(cli, logs):
    return lambda *options: cli.json("history", "--codex-dir", logs, *options)


def name(logs, *names):
    entries = [
        {"id": log.id, "thread_name": text, "updated_at": stamp(at)} for log, at, text in names
    ]
    save(logs / "session_index.jsonl", entries)


def test_a_threads_name_may_be_made_from_a_prompt_and_is_private(logs, report):
    parent = Codex(0).turn(1, 40).turn(100, 40)
    fork, renamed = parent.fork(200).old_turn(201, 5), Codex(300).turn(301, 5).turn(400, 5)
    for log in (parent, fork, renamed):
        log.save(logs)
    name(
        logs,
        (parent, 4, PRIVATE),
        (fork, 220, PRIVATE),
        (renamed, 304, PRIVATE),
        (renamed, 500, "Checkout work"),
    )
    assert [row["name"] for row in report()["sessions"]] == [None, None, None]


@pytest.mark.parametrize(("began", "output"), [(50, 7), (50, 100), (900, 7)])
def test_turns_without_ids_are_told_apart_in_a_thread_its_fork_and_a_stranger(
    logs, report, began, output
):
    parent = Codex(0).old_turn(1, 100)
    Codex(began, SHOP).old_turn(began + 1, output).save(logs)
    parent.fork(200).old_turn(201, 20).save(logs)
    parent.old_turn(300, 3).save(logs)
    found = report()
    assert (tokens(found["totals"]), found["activity"]["prompts"]) == (123 + output, 4)
    assert (found["work"]["taskCount"], found["work"]["workMs"]) == (4, 40_000)


def test_a_review_without_turn_ids_is_not_given_to_a_stranger(logs, report):
    Codex(0).old_turn(1, 100, took=100).save(logs)
    Codex(50, SHOP, source={"subagent": "review"}).old_turn(51, 7).save(logs)
    projects = {row["name"]: tokens(row["usage"]) for row in report()["projects"]}
    assert projects == {"acme-api": 100, "shop": 7}


def test_short_backups_of_bases_add_nothing(logs, report):
    shutil.copytree(CORPUS / "codex" / "forks", logs)
    for path in list(logs.glob("sessions/*.jsonl")):
        header = path.read_text("utf-8").partition("\n")[0]
        for folder in ("0", "z"):
            save(path.parent / folder / path.name, [header])
    served = json.loads((logs / "expected.json").read_bytes())["recoverable"]
    assert tokens(report()["totals"]) == sum(served[bucket] for bucket in BUCKETS)


def test_a_fork_with_a_torn_header_does_not_pass_for_its_parent(logs, report):
    parent = Codex(0).turn(1, 100)
    parent.save(logs)
    fork = parent.fork(200, SHOP).turn(201, 20)
    fork.lines[0] = json.dumps(fork.lines[0])[:80]
    fork.save(logs)
    found = report()
    assert [(row["id"], row["project"], tokens(row["usage"])) for row in found["sessions"]] == [
        (parent.id, "acme-api", 100),
        (fork.id, "shop", 20),
    ]
    assert codes(found) == {"unreadable-line": 1, "invalid-header": 1}


def test_a_thread_opened_in_a_closed_month_and_used_later_leaves_it_alone(logs, report):
    Codex(0).turn(1, 40).save(logs)
    closed = report("--month", "2026-10")
    Codex(60).turn(5 * DAY, 7).save(logs)
    assert report("--month", "2026-10") == closed


def test_a_subagent_that_ends_after_a_closed_day_leaves_it_alone(logs, report):
    child = Codex(5, source={"subagent": {"thread_spawn": {"parent_thread_id": uuid7(0)}}})
    child.event("task_started", 6, turn_id=uuid7(6)).old_turn(6, 20).save(logs)
    item = {"type": "SubAgentActivity", "agent_thread_id": child.id}
    parent = Codex(0).event("task_started", 1, turn_id=uuid7(1)).old_turn(1, 40, took=2)
    parent.event("item_completed", 5, item=item | {"kind": "started"}).save(logs)
    closed = report("--to", "2026-10-30")["agents"]
    parent.event("item_completed", DAY, item=item | {"kind": "completed"}).save(logs)
    assert report("--to", "2026-10-30")["agents"] == closed
    assert [run["status"] for run in report()["agents"]["tree"]] == ["succeeded"]


def test_answers_of_a_release_that_logged_no_counts_make_a_lower_bound(logs, report):
    Codex(0).event("user_message", 1).event("agent_message", 5).save(logs)
    assert codes(report()) == {"partial-usage": 1}


def test_a_total_that_rises_without_its_request_is_reported(logs, report):
    log = Codex(0).old_turn(1, 40).old_turn(20, 7)
    del log.lines[-1]["payload"]["info"]["last_token_usage"]
    log.save(logs)
    assert codes(report()) == {"missing-usage": 1}


def test_blank_files_and_lines_that_are_not_read_are_no_damage(logs, report):
    log = Codex(0).turn(1, 40).event("collab_agent_spawn_end", 12, status={"completed": PRIVATE})
    log.add("novel", 13, id=1, usage="none").save(logs)
    save(logs / "sessions" / "rollout-blank.jsonl", [""])
    assert tokens(report("--strict")["totals"]) == 40
