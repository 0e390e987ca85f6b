"""Counted once, in the cases that the corpus does not hold."""

import shutil
from copy import deepcopy
from decimal import Decimal
from io import BytesIO

import pytest

from pisnap.sources.pi.reader import SessionReader
from tests.checks import assert_adds_up
from tests.support import by, codes, configure, cost, tokens, write
from tools.pilog import HAIKU, LOCAL, Log, usage


def total(cli, *options):
    report = cli.json("history", *options)
    assert_adds_up(report)
    return tokens(report["totals"])


def delegating(forked=False):
    """A parent that spends 100 tokens, and a child that spends 7."""
    parent = Log()
    parent.turn((100, 0, 0, 0), tools=["subagent"])
    child = parent.child(forked=forked)
    child.turn((7, 0, 0, 0), HAIKU)
    parent.collect(child)
    return parent, child


def test_a_fork_into_another_project_pays_only_for_its_own_part(cli, sessions):
    first = Log()
    first.turn((100, 0, 0, 0))
    fork = first.fork("2026-11-03T09:00", "/home/dev/shop")
    fork.turn((7, 0, 0, 0))
    write(sessions, first, fork)
    assert total(cli, "--project", "shop") == 7
    assert total(cli, "--project", "acme-api") == 100
    row = by("id", cli.json("history")["sessions"])[fork.id]
    assert (row["isFork"], row["forkedFrom"]) == (True, first.id)


def test_copies_are_found_without_links_ids_or_a_common_root(cli, sessions):
    first = Log()
    first.turn((100, 0, 0, 0))
    first.leaf = None  # a second root
    first.turn((20, 0, 0, 0))
    copy = first.fork("2026-11-09T09:00")
    del copy.header["parentSession"]
    for entry in copy.entries:
        del entry["id"], entry["parentId"]
    copy.turn((3, 0, 0, 0))
    write(sessions, first, copy)
    assert total(cli) == 123
    assert tokens(cli.json("session", copy.id)["totals"]) == 3


def test_two_forks_of_a_deleted_parent_share_only_part_of_what_they_inherited(cli, sessions):
    gone = Log()
    gone.turn((100, 0, 0, 0))
    short = gone.fork("2026-11-03T09:00")
    gone.turn((20, 0, 0, 0))
    long = gone.fork("2026-11-04T09:00")
    write(sessions, short, long)
    rows = by("id", cli.json("history")["sessions"])
    assert (tokens(rows[short.id]["usage"]), tokens(rows[long.id]["usage"])) == (100, 20)


def test_an_old_backup_beside_the_live_folder_adds_nothing(cli, sessions, tmp_path):
    parent, child = delegating()
    write(tmp_path, parent, child)
    parent.turn((20, 0, 0, 0))
    write(sessions, parent, child)
    both = cli.output("json", "history", "--session-dir", sessions, "--session-dir", tmp_path)
    assert both == cli.output(
        "json", "history", "--session-dir", tmp_path, "--session-dir", sessions
    )
    report = cli.json("history", "--session-dir", sessions, "--session-dir", tmp_path)
    assert tokens(report["totals"]) == 127
    assert (report["activity"]["prompts"], report["agents"]["runs"]) == (2, 1)


def test_identical_requests_in_one_file_all_count_and_their_copies_do_not(cli, sessions):
    log = Log()
    for _ in range(3):
        log.add("usage", 0, kind="x", provider="p", model="m", usage=usage((5, 0, 0, 0)))
    fork = log.fork("2026-11-03T09:00")
    log.entries.pop()  # as in an older backup, so the third is in the fork alone
    write(sessions, log, fork)
    assert total(cli) == 15


def test_parallel_sessions_that_begin_alike_are_not_copies(cli, sessions):
    logs = Log(id="one"), Log(id="two")
    for log in logs:
        log.turn((10, 0, 0, 0))
    write(sessions, *logs)
    report = cli.json("history")
    assert (tokens(report["totals"]), report["activity"]["prompts"]) == (20, 2)


@pytest.mark.parametrize("forked", [False, True])
def test_deleting_a_childs_file_leaves_the_total(cli, sessions, forked):
    configure("archive = false")
    _, child_file = write(sessions, *delegating(forked))
    assert total(cli) == 107
    child_file.unlink()
    assert total(cli) == 107
    (run,) = cli.json("history")["agents"]["tree"]
    assert (run["source"], run["startedAt"], tokens(run["usage"])) == ("summary", None, 7)


def test_one_of_two_children_deleted(cli, sessions):
    parent = Log()
    parent.turn((100, 0, 0, 0), tools=["subagent"])
    kept, gone = parent.child(), parent.child()
    kept.turn((20, 0, 0, 0))
    gone.turn((3, 0, 0, 0))
    parent.collect(kept, gone)
    write(sessions, parent, kept)
    assert total(cli) == 123
    assert tokens(cli.json("history")["reconciliation"]["rollups"]) == 20


@pytest.mark.parametrize("keep_child", [True, False])
def test_waiting_twice_for_one_run_counts_it_once(cli, sessions, keep_child):
    parent, child = delegating()
    parent.reply((0, 0, 0, 0), tools=["bg_wait"])
    again = parent.collect(child)["message"]
    completion = {"runId": child.id, "mode": "single", "results": again["details"]["results"]}
    again["details"] = {"mode": "management", "results": [], "completions": [completion]}
    write(sessions, parent, *[child] * keep_child)
    assert total(cli) == 107


def test_a_child_that_settings_moved_elsewhere_stays_in_its_parents_row(cli, sessions):
    parent, child = delegating()
    child.path = f"elsewhere/{child.id}/run-0/session.jsonl"
    child.header["cwd"] = "/tmp/worktree-17"
    write(sessions, parent, child)
    report = cli.json("history")
    assert [(row["id"], tokens(row["usage"])) for row in report["sessions"]] == [(parent.id, 107)]
    assert [row["name"] for row in report["projects"]] == ["acme-api"]
    assert tokens(cli.json("session", parent.id)["totals"]) == 107


def test_a_child_written_on_windows_is_matched(cli, sessions):
    parent, child = delegating()
    row = parent.entries[-1]["message"]["details"]["results"][0]
    row["sessionFile"] = "C:" + row["sessionFile"].replace("/", "\\")
    write(sessions, parent, child)
    assert total(cli) == 107


def test_children_outlive_their_parents_file(cli, sessions):
    parent_file, _ = write(sessions, *delegating())
    parent_file.unlink()
    assert total(cli) == 7


def test_a_subagent_of_an_abandoned_branch_is_outside_the_active_scope(cli, sessions, monkeypatch):
    parent, child = delegating()
    parent.leaf = None
    parent.turn((20, 0, 0, 0))
    monkeypatch.setenv("PI_SESSION_FILE", str(write(sessions, parent, child)[0]))
    report = cli.json("current")
    assert (tokens(report["totals"]), tokens(report["session"]["pi"]["otherBranches"])) == (20, 107)
    assert_adds_up(report)


@pytest.mark.parametrize("logged_cost", [{"total": 0}, {"total": -1e6}, {"total": None}, {}, None])
def test_tokens_without_a_positive_cost_are_unpriced_and_never_netted(cli, sessions, logged_cost):
    log = Log()
    log.turn((1000, 0, 0, 0))
    log.turn(model=LOCAL, usage=usage((50, 5, 0, 0)) | {"cost": logged_cost})
    write(sessions, log)
    report = cli.json("global")
    assert (cost(report["totals"]), report["totals"]["tokens"]["unpriced"]) == (
        Decimal("0.003"),
        55,
    )
    assert codes(report) == {}
    assert "unpriced" in cli.page("global").select("#models-table tbody tr")[1].text


def test_money_is_exact_where_floats_drift(cli, sessions):
    log = Log()
    for _ in range(3000):
        log.reply(usage=usage((1, 0, 0, 0)) | {"cost": {"total": 0.00023999999999999998}})
    write(sessions, log)
    assert cli.json("global")["totals"]["cost"]["total"] == "0.720000000"


def test_a_providers_total_wins_over_its_parts(cli, sessions):
    log = Log()
    billed = usage((1000, 0, 0, 0))
    billed["cost"] |= {"total": 0.005, "totalFromProvider": True}
    log.turn(usage=billed)
    write(sessions, log)
    report = cli.json("global")
    assert report["totals"]["cost"]["input"] is None
    assert report["totals"]["cost"]["unitemised"] == "0.005000000"
    pricing = report["evidence"]["pricing"]
    assert (pricing["providerReported"], pricing["listPrice"]) == ("0.005000000", "0.000000000")
    assert pricing["providerReportedAtListPrice"] == "0.003000000"


def test_parts_of_buckets_are_not_added_and_are_null_until_logged(cli, sessions):
    log = Log()
    log.turn(usage=usage((10, 20, 60, 30), reasoning=5))
    log.turn((0, 1, 0, 0))
    write(sessions, log)
    totals = cli.json("global")["totals"]
    assert (totals["tokens"]["total"], totals["tokens"]["reasoning"]) == (121, 5)
    assert totals["tokens"]["cacheWrite1h"] is None
    assert (totals["coverage"]["reasoning"], totals["coverage"]["records"]) == (1, 2)
    assert totals["cacheReuse"] == {"percent": "60.0", "promptTokens": 100}


def test_a_session_file_from_elsewhere_brings_its_children_and_its_origin(cli, sessions, tmp_path):
    parent, child = delegating()
    fork = parent.fork("2026-11-03T09:00", "/home/dev/shop")
    fork.turn((20, 0, 0, 0))
    parent_file, _, fork_file = write(tmp_path, parent, child, fork)
    shutil.rmtree(sessions)
    assert cli.json("session", parent_file)["agents"]["tree"][0]["source"] == "session"
    assert tokens(cli.json("session", fork_file)["totals"]) == 20


def test_a_child_cut_short_before_its_first_response_leaves_its_summary_standing(cli, sessions):
    parent, child = delegating()
    del child.entries[-1]
    write(sessions, parent, child)
    assert total(cli) == 107


def test_one_childs_negative_price_is_not_netted_against_anothers(cli, sessions):
    parent = Log()
    parent.turn((0, 0, 0, 0), tools=["subagent"])
    paid, routed = parent.child(), parent.child()
    paid.turn((10_000, 0, 0, 0))
    routed.turn(usage=usage((5, 0, 0, 0)) | {"cost": {"total": -0.02}})
    parent.collect(paid, routed)
    write(sessions, parent)
    totals = cli.json("global")["totals"]
    assert (cost(totals), totals["tokens"]["unpriced"]) == (Decimal("0.03"), 5)


@pytest.mark.parametrize("field", ["provider", "model", "responseId", "toolCallId"])
def test_results_that_differ_in_one_identifying_field_both_count(cli, sessions, field):
    first = Log(id="first")
    first.turn((0, 0, 0, 0), tools=["search"])
    first.result(usage=usage((7, 0, 0, 0)))
    second = Log(id="second")
    second.entries = deepcopy(first.entries)
    second.entries[-1]["message"][field] = "another"
    write(sessions, first, second)
    assert total(cli) == 14


def test_an_unknown_role_is_part_of_a_key_even_in_a_damaged_line():
    def key(**message):
        log = Log()
        log.add("message", message=message)
        data = log.to_bytes()
        [(_, _, found)] = SessionReader(BytesIO(data), len(data)).entries()
        return found

    assert key(role="note") == key(role="note", isError="damaged") != key(role="hint")
