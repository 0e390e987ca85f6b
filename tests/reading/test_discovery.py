"""Finding logs the way Pi does, and choosing a session among them."""

import json
import os
from pathlib import Path

import pytest

from tests.agent_logs import save
from tests.support import codes, tokens, write
from tools.pilog import Log
from tools.worklog import write_worklog

needs_links = pytest.mark.skipif(os.name == "nt", reason="links need privileges on Windows")


def spend(folder, count, *arguments, **options):
    log = Log(*arguments, **options)
    log.turn((count, 0, 0, 0))
    return log.write(folder)


def settings(folder, session_dir):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "settings.json").write_text(json.dumps({"sessionDir": session_dir}))


def test_each_way_to_name_the_folder_overrides_the_one_before(cli, home, sessions, monkeypatch):
    def found():
        return tokens(cli.json("global")["totals"])

    spend(sessions, 1)
    assert found() == 1
    spend(home / "agent" / "sessions", 2)
    monkeypatch.setenv("PI_CODING_AGENT_DIR", "~/agent")
    assert found() == 2
    spend(home / "global", 3)
    settings(home / "agent", "~/global")
    assert found() == 3
    spend(Path("local"), 4)
    settings(Path(".pi"), "local")
    assert found() == 3 + 4  # a project's own folder is read as well
    spend(home / "env", 5)
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", str(home / "env"))
    assert found() == 5
    assert tokens(cli.json("global", "--session-dir", sessions)["totals"]) == 1


def test_sessions_directly_in_the_agent_folder_count_and_its_other_logs_do_not(cli, sessions):
    spend(sessions, 1).rename(sessions.parent / "old.jsonl")
    (sessions.parent / "run-history.jsonl").write_text('{"agent":"scout"}\n')
    report = cli.json("global")
    assert (tokens(report["totals"]), codes(report)) == (1, {})


@needs_links
def test_links_are_followed_once_and_never_in_circles(cli, sessions, tmp_path):
    file = spend(tmp_path, 1)
    (sessions / "linked").symlink_to(file.parent)
    (sessions / "again.jsonl").symlink_to(file)
    (file.parent / "loop").symlink_to(sessions)
    (sessions / "self").symlink_to(sessions / "self")
    report = cli.json("global", "--session-dir", sessions, "--session-dir", tmp_path)
    assert tokens(report["reconciliation"]["logged"]) == 1


def test_with_no_logs_it_says_where_it_looked(cli, home):
    result = cli("snapshot", "global")
    assert result.code == 3
    assert str(home / ".pi" / "agent" / "sessions") in result.err
    assert "--demo" in result.err


def test_a_mistyped_folder_is_an_error_even_beside_a_good_one(cli, sessions):
    spend(sessions, 1)
    result = cli("json", "global", "--session-dir", sessions, "--session-dir", "typo")
    assert (result.code, result.out) == (3, b"")
    assert "typo" in result.err


def test_current_is_the_session_last_written_to_in_this_folder(cli, sessions):
    here = str(Path.cwd())
    resumed = Log("2026-11-01T09:00", here)
    resumed.prompt(5 * 86_400_000)
    resumed.reply((1, 0, 0, 0), content=[{"type": "text", "text": "x" * 100_000}])
    os.utime(resumed.write(sessions), (1, 1))
    spend(sessions, 2, "2026-11-03T09:00", here)
    spend(sessions, 3, "2026-11-20T09:00", "/home/dev/other")
    assert cli.json()["sessions"][0]["id"] == resumed.id


def test_current_is_never_a_subagent(cli, sessions):
    parent = Log(cwd=str(Path.cwd()))
    parent.turn(tools=["subagent"])
    child = parent.child()
    child.turn()
    write(sessions, parent, child)
    assert cli.json("current")["sessions"][0]["id"] == parent.id


def test_current_without_a_session_here_points_to_other_targets(cli, sessions):
    spend(sessions, 1)
    result = cli("json")
    assert result.code == 3
    assert "history" in result.err


def test_a_session_is_named_by_id_prefix_or_path(cli, sessions):
    path = spend(sessions, 1, id="build")
    spend(sessions, 2, "2026-11-03T09:00", id="build-two")
    for name, count in (("build", 1), ("build-", 2), (path, 1)):
        assert tokens(cli.json("session", name)["totals"]) == count
    ambiguous = cli("json", "session", "bu")
    assert ambiguous.code == 2
    assert "build, build-two" in ambiguous.err
    assert cli("json", "session", "nope").code == cli("json", "session", "nope.jsonl").code == 3


def test_one_id_in_two_projects_is_two_sessions(cli, sessions):
    spend(sessions, 1, id="nightly")
    path = spend(sessions, 2, "2026-11-03T09:00", "/home/dev/shop", id="nightly")
    assert [row["project"] for row in cli.json("history")["sessions"]] == ["acme-api", "shop"]
    assert str(path) in cli("json", "session", "nightly").err


def test_a_gentle_run_whose_task_was_pruned_is_not_the_current_session(cli, sessions):
    own, run = (Log(day, Path.cwd().as_posix()) for day in ("2026-11-02", "2026-11-03"))
    own.turn((1, 0, 0, 0))
    run.turn((10, 0, 0, 0))
    own.write(sessions)
    run.write(sessions.parent / "gentle-agents" / "sessions")
    assert tokens(cli.json("current")["totals"]) == 1


def test_one_session_is_told_only_of_its_own_damage(cli, sessions, tmp_path):
    logs = [Log(day, (tmp_path / day).as_posix()) for day in ("2026-11-02", "2026-11-03")]
    damaged = []
    for log, project in zip(logs, ("2026-11-02", "2026-11-03"), strict=True):
        log.turn()
        child = log.write(sessions).with_suffix("") / "child.jsonl"
        damaged += [
            save(path, ["{torn"]) for path in (child, write_worklog(tmp_path / project, []))
        ]
    told = cli("json", "session", logs[0].id).err
    assert [str(path) in told for path in damaged] == [True, True, False, False]
