"""The source protocol: units that are not files, recognising logs, and the rules all share."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import pisnap
from pisnap import sources
from pisnap.sources import registry
from pisnap.sources.builder import missed_tokens
from pisnap.sources.layouts import with_folders
from pisnap.store import cache
from tests.agent_logs import ACME, SHOP, Claude, Codex
from tests.support import codes, configure, scenario, tokens
from tools.pilog import Log, ms

AGENTS = str(Path(__file__).parent / "agents")
REGISTERED = f"""
import pisnap.sources, pisnap.sources.registry, pisnap.store.reading as reading
pisnap.sources.__path__.append({AGENTS!r})
pisnap.sources.registry.TITLES["acme"] = "Acme"
if __name__ == "__main__":
    reading.BYTES_PER_WORKER = reading._BATCH_BYTES = 1
    from pisnap.cli.main import run
    run()
"""


class Database:
    """It stays open, so that its rows stay in the write-ahead log."""

    def __init__(self, path):
        path.parent.mkdir(parents=True)
        self.path, self.connection, self.count = path, sqlite3.connect(path), 0
        self.run("PRAGMA journal_mode = WAL")
        self.run("CREATE TABLE request (id, session, at, tokens, folder, launcher)")

    def run(self, statement, *values):
        with self.connection:
            self.connection.execute(statement, values)

    def add(self, session, tokens, folder=ACME, launcher=""):
        self.count += 1
        row = self.count, session, ms("2026-11-02") + self.count * 1000, tokens, folder, launcher
        self.run("INSERT INTO request VALUES (?, ?, ?, ?, ?, ?)", *row)


@pytest.fixture
def database(home, monkeypatch):
    """Two sessions that spent 1 and 10, the first with a subagent that spent 100."""
    monkeypatch.setattr(sources, "__path__", [*sources.__path__, AGENTS])
    monkeypatch.setitem(registry.TITLES, "acme", "Acme")
    configure('sources = ["acme"]')
    database = Database(home / ".acme" / "data" / "acme.db")
    database.add("first", 1)
    database.add("second", 10, Path.cwd().as_posix())
    database.add("a/child", 100, Path.cwd().as_posix(), launcher="first")
    yield database
    database.connection.close()


def total(cli, *arguments):
    return tokens(cli.json(*arguments or ["history"])["totals"])


def cached(home):
    with closing(sqlite3.connect(home / "cache" / "pisnap" / cache.FILE_NAME)) as connection:
        paths = [Path(path.decode()) for (path,) in connection.execute("SELECT path FROM logs")]
    return {path.name for path in paths if path.parent.name == "acme.db"}


def test_only_the_session_that_changed_is_read_again(cli, database):
    assert total(cli) == 111
    database.add("second", 1000)
    result = cli("json", "history", "--debug")
    assert "2 from the cache, 1 read" in result.err
    assert tokens(json.loads(result.out)["totals"]) == 1111


def test_the_cache_drops_a_deleted_session_and_keeps_those_of_an_unread_database(
    cli, database, home
):
    configure("archive = false")
    total(cli)
    cli.json("history", scenario("forks"))
    assert cached(home) == {"first", "second", "a%2Fchild"}
    database.run("DELETE FROM request WHERE session = 'second'")
    assert (total(cli), cached(home)) == (101, {"first", "a%2Fchild"})
    database.connection.close()
    database.path.unlink()
    cli.json("history", scenario("forks"))
    assert cached(home) == set()


def test_the_cache_drops_the_last_session_of_a_database(cli, database, home):
    total(cli)
    database.run("DELETE FROM request")
    assert (total(cli), cached(home)) == (111, set())


def test_a_session_is_chosen_by_id_folder_or_path(cli, database):
    assert total(cli, "session", "fir") == total(cli, "session", database.path / "first") == 101
    assert total(cli, "current") == 10
    assert "holds 2 sessions; name one: first, second" in cli("json", "session", database.path).err
    database.run("DELETE FROM request WHERE session = 'second'")
    database.connection.close()
    assert total(cli, "session", shutil.move(database.path, Path.cwd())) == 101


def test_an_archive_keeps_deleted_sessions_and_counts_the_others_once(cli, database):
    configure('sources = ["acme"]\narchive = "kept"')
    assert total(cli) == 111
    database.run("DELETE FROM request WHERE session = 'a/child'")
    database.add("second", 1000)
    assert (total(cli), total(cli, "session", "first")) == (1111, 101)
    database.connection.close()
    database.path.unlink()
    assert total(cli) == 1111


def test_doctor_counts_the_sessions_and_locates_a_damaged_database(cli, database):
    damaged = database.path.with_name("old-acme.db")
    damaged.write_bytes(b"not a database" * 100)
    text = cli("doctor").text
    assert "2 sessions in 2 projects" in text
    assert "3 session logs" in text
    assert f"{damaged}: unreadable-file" in text


def test_registering_gives_an_agent_its_options_and_workers(database, home):
    Path("pisnap.toml").unlink()
    Path("script.py").write_text(REGISTERED)
    options = "json", "history", "--acme-dir", home / ".acme", "--jobs", "2", "--debug"
    done = subprocess.run([sys.executable, "script.py", *options], capture_output=True)
    assert b"2 workers" in done.stderr
    assert tokens(json.loads(done.stdout)["totals"]) == 111


def found_in(*paths):
    history = pisnap.load(with_folders(pisnap.Locations(discover=False), paths))
    assert pisnap.problems(history) == []
    return sorted(file.producer.name for file in history.files)


@pytest.mark.parametrize("named", [".acme", ".acme/data", ".acme/data/acme.db", "."])
def test_a_database_is_recognised_by_its_home_folder_or_file(database, home, named):
    assert found_in(home / named) == ["acme"] * 3


@pytest.fixture
def loose(tmp_path):
    """A folder that is no home, with a log of each agent. They spent 1, 10 and 100."""
    log = Log()
    log.turn((1, 0, 0, 0))
    claude, codex = Claude("a", SHOP).turn(0, 10), Codex(0).turn(1, 100)
    (folder := tmp_path / "mixed").mkdir()
    for name, saved in ("pi", log.write), ("claude", claude.save), ("codex", codex.save):
        shutil.copy(saved(tmp_path / name), folder / f"{name}.jsonl")
    return folder


@pytest.mark.parametrize("agent", ["pi", "claude", "codex"])
def test_a_log_is_recognised_whatever_it_is_called(loose, agent):
    assert found_in((loose / f"{agent}.jsonl").rename(loose / "output.txt")) == [agent]


def test_each_log_in_a_mixed_folder_goes_to_its_own_source(cli, loose):
    (loose / "torn.jsonl").write_text("{torn\n")
    configure(f"logs = [{json.dumps(str(loose))}]")
    report = cli.json("history")
    assert (tokens(report["totals"]), codes(report)) == (111, {"foreign-file": 1})
    assert total(cli, "history", "--source", "claude") == 10


@pytest.mark.parametrize(
    ("sent", "sent_before", "cache_read", "is_caching", "missed"),
    [
        (9000, 8000, 0, True, 8000),
        (5000, 8000, 1000, True, 4000),
        (9000, 8000, 6976, True, 0),
        (9000, 8000, 6975, True, 1025),
        (9000, 0, 0, True, None),
        (0, 8000, 0, True, None),
        (9000, 8000, 0, False, None),
    ],
)
def test_a_miss_is_what_was_sent_before_and_not_read_from_the_cache(
    sent, sent_before, cache_read, is_caching, missed
):
    assert missed_tokens(sent, sent_before, cache_read, is_caching) == missed
