"""OpenCode histories that the corpus does not hold, and a database that is in use."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from pisnap.sources import database as reading
from tests.agent_logs import SHOP, Claude
from tests.support import ROOT, by, codes, configure, times, tokens
from tools.opencodelog import FOLDER, START, Database, tool, usage

WRITER = """
import sys
from pathlib import Path
from tools.opencodelog import Database, usage
db = Database(Path(sys.argv[1]))
db.run("PRAGMA busy_timeout = 0")
db.session("ses_a")
for turn in range(1, 4):
    db.run("BEGIN IMMEDIATE")
    db.answer("ses_a", turn * 10, turn * 10 + 1, **usage(10**turn))
    print(flush=True), input()
    db.run("COMMIT")
    print(flush=True), input()
"""


@pytest.fixture
def db(home):
    database = Database(home / "data" / "opencode" / "opencode.db")
    yield database
    database.close()


@pytest.fixture
def total(cli):
    return lambda *options: tokens(cli.json("history", *options)["totals"])


def turn(db, session, at, output, **fields):
    db.prompt(session, at)
    return db.answer(session, at + 1, at + 2, **usage(output) | fields)


def turn_v2(db, session, at, output):
    db.row(session, "user", at)
    return db.row(session, "assistant", at + 1, **usage(output))


def test_a_database_is_read_while_another_process_writes_to_it(home, total):
    command = [sys.executable, "-c", WRITER, home / "data/opencode/opencode.db"]
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        seen = []
        for _ in range(6):
            writer.stdout.readline()
            seen.append(total("--strict"))
            writer.stdin.write(b"\n")
            writer.stdin.flush()
    assert (seen, writer.returncode) == ([0, 10, 10, 110, 110, 1110], 0)


def test_a_reader_keeps_its_snapshot_and_does_not_block_the_writer(db):
    def read(connection):
        before = connection.execute("SELECT count(*) FROM session").fetchone()
        db.session("ses_a")
        return before, connection.execute("SELECT count(*) FROM session").fetchone()

    db.run("PRAGMA busy_timeout = 0")
    assert reading.read_database(str(db.path), read) == ((0,), (0,))


def test_a_database_that_is_opened_and_written_during_a_read_is_read_again(db):
    db.close()
    counts = []

    def read(connection):
        counts.append(connection.execute("SELECT count(*) FROM session").fetchone()[0])
        if len(counts) == 1:
            db.connection = sqlite3.connect(db.path, isolation_level=None)
            db.session("ses_a")
            db.close()
        return counts[-1]

    os.utime(db.path, (0, 0))
    assert reading.read_database(str(db.path), read) == 1


@pytest.mark.skipif(os.name == "nt", reason="needs a read-only folder")
def test_a_read_only_backup_is_read_with_its_write_ahead_log(db, total, home, monkeypatch):
    db.session("ses_a"), turn(db, "ses_a", 1, 5)
    backup = home / "backup"
    shutil.copytree(db.path.parent, backup, ignore=shutil.ignore_patterns("*-shm"))
    before = {file: file.read_bytes() for file in backup.iterdir()}
    backup.chmod(0o555)
    access = os.access  # which lets root write anywhere
    monkeypatch.setattr(os, "access", lambda *asked: asked != (backup, os.W_OK) and access(*asked))
    assert total("--logs", backup, "--strict") == 5
    assert {file: file.read_bytes() for file in backup.iterdir()} == before


def test_no_table_of_secrets_and_no_title_is_read(cli, db, monkeypatch):
    db.session("ses_a"), db.session("ses_a", table="session_v2"), turn(db, "ses_a", 1, 5)
    columns, connect = set(), sqlite3.connect

    def watched(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_authorizer(lambda action, *names: columns.add(names[:2]) or 0)
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    cli.json("history")
    assert ("message", "data") in columns
    assert not [pair for pair in columns if pair[0] == "credential" or pair[1] == "title"]


def test_a_locked_database_is_a_located_problem_and_the_archive_stands_in(cli, db, monkeypatch):
    monkeypatch.setattr(reading, "_LOCK_TIMEOUT_SECONDS", 0)
    db.session("ses_a"), turn(db, "ses_a", 1, 5)
    cli.json("history")
    db.run("PRAGMA locking_mode = EXCLUSIVE")
    turn(db, "ses_a", 10, 50)
    result = cli("json", "history")
    assert f"{db.path}: unreadable-file" in result.err
    assert "database is locked" in result.err
    assert tokens(json.loads(result.out)["totals"]) == 5


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (lambda data: b"", "empty-file"),
        (lambda data: b"text" * 1000, "unreadable-file"),
        (lambda data: data[: len(data) // 2], "unreadable-file"),
        (lambda data: data.replace(b"message", b"massage"), "foreign-file"),
    ],
)
def test_a_damaged_database_is_located_and_the_others_count(cli, db, damage, code):
    db.session("ses_a"), turn(db, "ses_a", 1, 5)
    db.close()
    (damaged := db.path.with_name("opencode-dev.db")).write_bytes(damage(db.path.read_bytes()))
    result = cli("json", "history")
    assert f"{damaged}: {code}" in result.err
    assert tokens(json.loads(result.out)["totals"]) == 5


@pytest.mark.parametrize(
    ("data", "code", "counted"),
    [
        ("substr(data, 1, 40)", "unreadable-line", 5),
        ("NULL", "unreadable-line", 5),
        ("json_set(data, '$.tokens.input', 'many')", "invalid-usage", 55),
        ("json_set(data, '$.tokens.input', -3)", "invalid-usage", 55),
        ("json_set(data, '$.agent', 7)", "invalid-field", 55),
        ("json_remove(data, '$.tokens', '$.cost')", "missing-usage", 5),
        ("replace(data, 'build', '\\ud83d' || CAST(x'ff' AS text))", None, 55),
        ("json_remove(data, '$.time')", None, 55),
    ],
)
def test_a_damaged_row_is_named_and_the_rest_counts(cli, db, data, code, counted):
    db.session("ses_a"), turn(db, "ses_a", 1, 5)
    db.run(f"UPDATE message SET data = {data} WHERE id = ?", id := turn(db, "ses_a", 10, 50))
    result = cli("json", "history")
    report = json.loads(result.out)
    assert (tokens(report["totals"]), codes(report)) == (counted, {code: 1} if code else {})
    assert (id in result.err) == bool(code)


@pytest.mark.parametrize("table", ["session", "part", "event", "session_v2", "session_message"])
def test_any_other_table_may_be_missing(db, total, table):
    db.session("ses_a"), turn(db, "ses_a", 1, 5)
    db.session("ses_fork", 50), turn(db, "ses_fork", 1, 5)
    db.run(f"DROP TABLE {table}")
    assert total("--strict") == 5


def test_only_the_session_that_changed_is_read_again(cli, db):
    for number in range(3):
        db.session(f"ses_{number}", number * 10)
        id = turn(db, f"ses_{number}", number * 10, 5)
    cli.json("history")
    change = "data = json_set(data, '$.tokens.output', 50), time_updated = time_updated + 1"
    db.run(f"UPDATE message SET {change} WHERE id = ?", id)
    result = cli("json", "history", "--debug", "--no-archive")
    assert "2 from the cache, 1 read" in result.err
    assert tokens(json.loads(result.out)["totals"]) == 60


def test_a_response_that_was_archived_while_it_ran_counts_once(cli, db):
    db.session("ses_a"), db.prompt("ses_a", 1)
    id = db.answer("ses_a", 2, None, tool("bash", 3, 0, status="running"))
    cli.json("history")
    db.run("DELETE FROM message WHERE id = ?", id)
    db.answer("ses_a", 2, 9, tool("bash", 3, 8), **usage(5))
    report = cli.json("history")
    assert report == cli.json("history", "--no-archive")
    assert (report["activity"]["generations"], report["activity"]["toolCalls"]) == (1, 1)


def test_a_forks_parent_is_the_eldest_session_with_all_that_it_copied(cli, db):
    turns = {"ses_a": [1], "ses_b": [1, 60], "ses_c": [1, 60, 110], "ses_d": [1, 160]}
    for number, (session, starts) in enumerate(turns.items()):
        db.session(session, 50 * number)
        for at in starts:
            turn(db, session, at, at)
    parents = {row["id"]: row["forkedFrom"] for row in cli.json("history")["sessions"]}
    assert parents == {"ses_a": None, "ses_b": "ses_a", "ses_c": "ses_b", "ses_d": "ses_a"}


def test_each_step_of_a_message_counts_once_across_a_fork(db, total):
    steps = [{"type": "step-finish"} | usage(output) for output in (7, 7, 100)]
    for session, born in ("ses_a", 0), ("ses_fork", 50):
        db.session(session, born)
        db.answer(session, 1, 2, *steps, **usage(100))
    assert total() == 114


@pytest.mark.parametrize(
    ("version", "stated", "counted"),
    [
        ("1.3.15", {}, 110),
        ("1.3.16", {}, 113),
        ("1.10.0", {}, 113),
        ("local", {}, 110),
        ("1.2.27", {"total": 113}, 113),
        ("1.19.5", {"total": 110}, 110),
    ],
)
def test_reasoning_is_added_only_where_output_leaves_it_out(db, total, version, stated, counted):
    db.session("ses_a", version=version)
    db.answer("ses_a", 1, 2, **usage(10, 100, 3, **stated))
    assert total() == counted


def test_both_versions_may_go_on_with_one_session(cli, db):
    db.session("ses_a"), db.session("ses_a", table="session_v2", tokens_output=57)
    db.run("CREATE TABLE kv (key, time_updated)")
    db.insert("kv", key="migration.v1-v2", time_updated=START + 5000)
    id = turn(db, "ses_a", 1, 5)
    db.run(
        "UPDATE session_message SET id = ? WHERE id = ?",
        id,
        db.row("ses_a", "assistant", 2, **usage(5)),
    )
    turn_v2(db, "ses_a", 10, 50), turn(db, "ses_a", 20, 500)
    report = cli.json("history")
    assert (tokens(report["totals"]), report["unlogged"]["tokens"]) == (555, 2)


def test_a_move_changes_the_project_of_later_requests_only(cli, db):
    db.session("ses_a", table="session_v2"), turn_v2(db, "ses_a", 1, 5)
    cli.json("history")
    db.row("ses_a", "location-switched", 10, previous={"location": {"directory": FOLDER}})
    db.run("UPDATE session_v2 SET directory = ?", SHOP)
    turn_v2(db, "ses_a", 20, 50)
    report = cli.json("history")
    assert {row["name"]: tokens(row["usage"]) for row in report["projects"]} == {
        "acme-api": 5,
        "shop": 50,
    }
    assert report == cli.json("history", "--no-archive")


def test_a_failed_compaction_counts_on_the_sessions_last_model(cli, db):
    db.session("ses_a", table="session_v2"), turn_v2(db, "ses_a", 1, 5)
    db.row("ses_a", "model-switched", 10, model={"providerID": "openai", "id": "gpt-5.5"})
    db.row("ses_a", "compaction", 11, status="failed", **usage(50))
    assert tokens(by("name", cli.json("history")["models"])["openai/gpt-5.5"]["usage"]) == 50


@pytest.mark.parametrize(
    ("keeper", "counted", "unlogged"), [("", 505, 52), ("fork", 555, 2), ("archive", 555, 2)]
)
def test_a_reverted_turn_is_unlogged_only_if_nothing_has_it(cli, db, keeper, counted, unlogged):
    db.session("ses_a", table="session_v2", tokens_output=57, cost=0.00057)
    turn_v2(db, "ses_a", 1, 5), turn_v2(db, "ses_a", 10, 50)
    if keeper == "fork":
        db.session("ses_fork", 15, "session_v2", fork_session_id="ses_a")
        turn_v2(db, "ses_fork", 1, 5), turn_v2(db, "ses_fork", 10, 50)
    elif keeper == "archive":
        cli.json("history")
    db.run("DELETE FROM session_message WHERE session_id = 'ses_a' AND seq >= 10")
    db.run("UPDATE session_v2 SET tokens_output = 557, cost = 0.00557 WHERE id = 'ses_a'")
    turn_v2(db, "ses_a", 20, 500)
    report = cli.json("history")
    assert (tokens(report["totals"]), report["unlogged"]["tokens"]) == (counted, unlogged)
    assert float(report["unlogged"]["cost"]) == unlogged / 100_000
    assert cli("check", "--max-cost", "1").code == 0


@pytest.mark.parametrize(
    ("call", "waiting", "work"),
    [
        (tool("bash", 5, 305), 0, 320),
        (tool("question", 5, 305), 300, 20),
        (tool("edit", 5, 305), 300, 20),
        (tool("bash", 5, 305, input={"timeout": 60_000}), 240, 80),
        (
            tool("bash", 5, 305, status="error", error="The user rejected permission to use"),
            300,
            20,
        ),
    ],
)
def test_a_call_that_waited_for_the_user_is_not_work(cli, db, call, waiting, work):
    db.session("ses_a"), db.prompt("ses_a", 0)
    db.answer("ses_a", 1, 306, call, finish="tool-calls", **usage(5))
    db.answer("ses_a", 307, 320, **usage(5))
    assert times(cli.json("history")["work"]) == [320_000, waiting * 1000, work * 1000]


def test_what_follows_a_finished_turn_adds_no_work_to_it(cli, db):
    db.session("ses_a"), turn(db, "ses_a", 0, 5)
    db.prompt("ses_a", 200, type="compaction")
    db.answer("ses_a", 201, 230, summary=True, **usage(50))
    db.prompt("ses_a", 400, synthetic=True)  # the user runs a shell command
    db.answer("ses_a", 401, 420, tool("bash", 401, 420), finish=None)
    report = cli.json("history")
    assert (report["work"]["workMs"], report["activity"]["prompts"]) == (2000, 1)


def test_a_skill_is_counted_by_its_name(cli, db):
    db.session("ses_a"), db.prompt("ses_a", 0)
    db.answer("ses_a", 1, 4, tool("skill", 2, 3, input={"name": "review"}), **usage(5))
    assert '"review"' in json.dumps(cli.json("history")["skills"])


@pytest.mark.parametrize(
    ("provider", "cost", "billed"),
    [("anthropic", 2, "2.00"), ("anthropic", 0, "0.00"), ("github-copilot", 2, "0.00")],
)
def test_a_logged_cost_is_billed_unless_a_plan_paid(cli, db, provider, cost, billed):
    db.session("ses_a"), turn(db, "ses_a", 0, 5, providerID=provider, cost=cost)
    configure(f'[clients.acme]\nprojects = ["{FOLDER}"]')
    report = cli.json("statement", "--client", "acme", "--month", "2026-11")
    assert report["statement"]["total"] == billed


def test_init_finds_the_projects_and_the_plan(cli, db):
    db.session("ses_a"), turn(db, "ses_a", 0, 5, providerID="github-copilot")
    cli.output("init")
    text = Path("pisnap.toml").read_text()
    assert FOLDER in text
    assert 'providers = ["github-copilot"]\nsources = ["opencode"]' in text


def test_a_database_beside_another_agents_log_hides_nothing(db, total, tmp_path):
    db.session("ses_a"), turn(db, "ses_a", 0, 5)
    db.close()
    db.path.rename(tmp_path / "opencode.db")
    Claude("a", SHOP).turn(0, 50).save(tmp_path / ".claude")
    assert total("--logs", tmp_path, "--strict") == 55
