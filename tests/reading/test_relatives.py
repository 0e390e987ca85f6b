"""Spend is counted once, however Pi's relatives and their users keep it."""

import gzip
import json
import os
from pathlib import Path

import pytest

from pisnap.textfiles import zstd
from tests.support import by, codes, configure, cost, table, tokens, write
from tools.pilog import Log, to_line, usage
from tools.worklog import work_record, write_worklog

AGENT = {"agentId": "ab12cd34-0000-400", "subagentType": "Explore", "status": "completed"}


def inputs(count):
    return count, 0, 0, 0


def session(count, *arguments, tools=(), **options):
    log = Log(*arguments, **options)
    log.turn(inputs(count), tools=tools)
    return log


def rows(cli):
    """The tokens of each session, which its own report must agree with."""
    found = {row["id"]: tokens(row["usage"]) for row in cli.json("history")["sessions"]}
    assert {id: tokens(cli.json("session", id)["totals"]) for id in found} == found
    return found


@pytest.mark.parametrize(("pooled", "wanted"), [(50, 51), (80, 81)])
def test_a_pool_counts_only_what_no_subagent_log_shows(cli, sessions, pooled, wanted):
    parent = session(1, cwd=str(Path.cwd()), tools=["Agent"])
    child = Log(parent.now + 5, "/tmp/pi-agent-1", parent=parent)
    child.add("session_info", name="Explore#ab12cd34")
    child.turn(inputs(50))
    parent.result(9000, details=AGENT | {"cost": 1}, usage=usage(inputs(pooled)))
    fork = parent.fork("2026-11-03", "/home/dev/shop")
    write(sessions, parent, child, fork)
    assert rows(cli) == {parent.id: wanted, fork.id: 0}
    assert tokens(cli.json("current")["totals"]) == wanted


def test_a_resumed_subagent_without_a_log_costs_its_latest_figure(cli, sessions):
    parent = session(0, tools=["Agent", "Agent"])
    parent.result(details=AGENT | {"cost": 2})
    parent.result(details=AGENT | {"cost": 5})
    write(sessions, parent)
    assert cost(cli.json("global")["totals"]) == 5


def test_a_subagent_of_which_nothing_is_left_is_flagged(cli, sessions):
    parent = session(1)
    parent.add("custom", customType="subagents:record", data={"id": "a", "status": "completed"})
    write(sessions, parent)
    assert codes(cli.json("global", "--strict")) == {"missing-subagent": 1}


@pytest.mark.parametrize("has_logs", [True, False])
def test_an_omp_fork_does_not_take_over_the_children_it_copies(cli, sessions, has_logs):
    parent = session(1, tools=["task"])
    child = Log(parent.now + 5, parent=parent)
    child.add("session_init", agent="explore")
    child.turn(inputs(50))
    result = {"id": "Scout", "exitCode": 0, "usage": usage(inputs(50))}
    parent.result(9000, details={"results": [result]})
    fork = parent.fork("2026-11-03")
    fork.header["parentSession"], fork.path = parent.id, "--a--/fork.jsonl"
    fork.turn(inputs(7))
    write(sessions, parent, fork)
    for holder in (parent, fork) if has_logs else ():
        child.path = holder.path.replace(".jsonl", "/Scout.jsonl")
        child.write(sessions)
    assert rows(cli) == {parent.id: 51, fork.id: 7}


def test_prime_usage_that_is_folded_into_a_response_counts_once(cli, sessions):
    log = session(51)
    log.header["rlmDepth"] = 0
    folded = {"childUsage": usage(inputs(50)), "aggregateUsage": usage(inputs(51))}
    log.add("child_usage_attributed", targetId=log.leaf, **folded)
    write(sessions, log)
    assert rows(cli) == {log.id: 51}


def test_a_prime_fork_that_may_hide_a_childs_usage_is_flagged(cli, sessions):
    deleted = session(51)
    child, fork = session(50, deleted.now + 5, parent=deleted), deleted.fork("2026-11-03")
    child.header["rlmDepth"], fork.header["rlmDepth"] = 1, 0
    write(sessions, child, fork)
    assert codes(cli.json("global")) == {"possible-repeat": 1}


@pytest.mark.parametrize(
    ("told", "wanted", "doubts"), [(50, 51, {}), (60, 111, {"possible-repeat": 1})]
)
def test_a_usage_entry_that_repeats_a_child_is_removed_or_flagged(
    cli, sessions, told, wanted, doubts
):
    parent = session(1)
    child = session(50, parent.now + 5, parent=parent)
    parent.add("usage", 9000, kind="subagent", usage=usage(inputs(told)))
    write(sessions, parent, child)
    assert (sum(rows(cli).values()), codes(cli.json("global"))) == (wanted, doubts)


@pytest.mark.parametrize("is_saved", [True, False])
def test_an_event_stream_counts_once_beside_its_session_file(cli, sessions, is_saved):
    log = session(5, tools=["read"])
    log.result()
    log.reply(inputs(2), durationMs=None)
    kinds = ("message_start", "message_end", "turn_end")
    events = [{"type": kind, "message": one["message"]} for one in log.entries for kind in kinds]
    stream = sessions / "+run.jsonl"
    stream.write_bytes(b"".join(map(to_line, [log.header, *events, {"type": "agent_settled"}])))
    if is_saved:
        log.write(sessions)
    assert rows(cli) == {log.id: 7}
    assert tokens(cli.json("session", stream, "--strict")["totals"]) == 7


@pytest.mark.parametrize(("suffix", "pack"), [(".gz", gzip.compress), (".zst", zstd.compress)])
def test_a_torn_compressed_log_keeps_what_was_readable(cli, sessions, suffix, pack):
    whole, path = pack(session(5).to_bytes()), sessions / f"a.jsonl.reset.1{suffix}"
    (sessions / "._a.jsonl").write_bytes(b"\0\5\26\7")
    for data, wanted in ((whole, {}), (whole + whole[:12], {"broken-compression": 1})):
        path.write_bytes(data)
        report = cli.json("global")
        assert (tokens(report["totals"]), codes(report)) == (5, wanted)


def test_a_relatives_home_is_read_with_or_without_pis(cli, home, sessions):
    session(2, id="omp").write(home / ".omp" / "agent" / "sessions")
    assert rows(cli) == {"omp": 2}
    session(1, id="pi").write(sessions)
    assert rows(cli) == {"omp": 2, "pi": 1}
    assert ".omp" in cli("doctor").text


def test_a_projects_own_session_folder_is_read_from_anywhere(cli, sessions, tmp_path):
    (tmp_path / ".pi").mkdir()
    (tmp_path / ".pi" / "settings.json").write_text(json.dumps({"sessionDir": "logs"}))
    session(1, cwd=str(tmp_path), id="old").write(sessions)
    session(2, "2026-11-03", str(tmp_path), id="new").write(tmp_path / "logs")
    assert rows(cli) == {"old": 1, "new": 2}
    assert tokens(cli.json("global", "--no-discover")["totals"]) == 1


def test_a_prompt_logged_twice_is_one_task_with_its_hub_fields(cli, tmp_path):
    hub = {"projectName": "Portal", "hubTaskTitle": "Checkout", "segments": {"review": 60000}}
    twins = [work_record(1_794_301_200_000 + lag, 1_794_301_800_000, **hub) for lag in (0, 3)]
    [row] = table(cli.output("csv", "tasks", "--worklog", write_worklog(tmp_path, twins)))
    assert list(row.values())[-3:] == ["Portal", "Checkout", "review=60000"]


@pytest.mark.skipif(os.name == "nt", reason="links need privileges on Windows")
def test_a_glob_typed_through_a_link_matches_its_target(cli, home, sessions, tmp_path):
    (home / "code").symlink_to(tmp_path)
    session(5, cwd=str(tmp_path.resolve() / "acme-api")).write(sessions)
    configure('[clients.acme]\nprojects = ["~/code/acme-*"]')
    assert tokens(by("key", cli.json("global")["clients"]["rows"])["acme"]["usage"]) == 5
