"""The cache only ever saves time."""

import os
import re
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from pisnap.sources import discovery
from pisnap.store import cache
from pisnap.store.archive import folder as archive_folder
from tests.support import SCENARIOS, configure, scenario, spawn, tokens, write
from tools.pilog import Log

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX times, modes or limits")


@pytest.fixture(autouse=True)
def files_have_settled(monkeypatch):
    """A file written this very moment is not cached, and these tests write theirs just now."""
    monkeypatch.setattr(discovery, "time_ns", lambda: 0)


@pytest.fixture
def database(home):
    return home / "cache" / "pisnap" / cache.FILE_NAME


@pytest.fixture
def run(cli):
    def run():
        """The total, and how many files came from the cache, checked against a run without it."""
        result = cli("json", "history", "--debug")
        assert result.out == cli.output("json", "history", "--no-cache")
        total = int(re.search(rb'"total": (\d+)', result.out)[1])
        return total, int(re.search(r"(\d+) from the cache", result.err)[1])

    return run


@pytest.fixture
def family(sessions, run):
    """A parent that spent 100 and a fork that added 7, both in the cache."""
    parent = Log()
    parent.turn((100, 0, 0, 0))
    fork = parent.fork("2026-11-03", "/home/dev/shop")
    fork.turn((7, 0, 0, 0))
    write(sessions, parent, fork)
    assert run() == (107, 0)
    return parent, fork


def test_bytes_are_the_same_cold_warm_and_off(cli):
    arguments = "history", *map(scenario, SCENARIOS)
    assert cli.html(*arguments) == cli.html(*arguments) == cli.html(*arguments, "--no-cache")


def test_a_repeat_run_reads_nothing_and_an_append_one_file(run, family, sessions):
    assert run() == (107, 2)
    family[0].turn((20, 0, 0, 0))
    family[0].write(sessions)
    assert run() == (127, 1)


@posix_only
def test_a_rewrite_at_the_same_size_and_time_is_noticed(run, family, sessions):
    configure("archive = false")
    path = sessions / family[1].path
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(path.read_bytes().replace(b'"input":7,', b'"input":9,'))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run() == (109, 1)


def test_a_file_changed_this_very_moment_is_not_trusted(run, family, sessions, monkeypatch):
    changed = family[0].write(sessions).stat().st_ctime_ns
    monkeypatch.setattr(discovery, "time_ns", lambda: changed + 1000)
    run()
    assert run()[1] < 2


def test_a_parent_that_vanishes_moves_or_returns_moves_ownership(
    run, family, sessions, cli, database
):
    configure("archive = false")

    def shop():
        return tokens(cli.json("global", "--project", "shop")["totals"])

    path = sessions / family[0].path
    path.rename(sessions.parent / "away")
    assert (run(), shop()) == ((107, 1), 107)
    of_logs = "CAST(path AS TEXT) LIKE '%.jsonl'"
    with closing(sqlite3.connect(database)) as connection:
        assert connection.execute(f"SELECT count(*) FROM logs WHERE {of_logs}").fetchone() == (1,)
    (sessions.parent / "away").rename(sessions / "moved.jsonl")
    assert (run(), shop()) == ((107, 1), 7)


def test_other_code_or_other_interactive_tools_read_afresh(run, family, monkeypatch):
    monkeypatch.setenv("KANKAKU_INTERACTIVE_TOOLS", "confirm")
    assert run() == (107, 0)
    monkeypatch.setattr(cache, "code_fingerprint", lambda *names: b"newer")
    assert (run(), run()) == ((107, 0), (107, 2))


DAMAGE = {
    "garbage": lambda data: b"not a database" * 100,
    "truncated": lambda data: data[: len(data) // 2],
    "empty": lambda data: b"",
    "one value changed": lambda data: data.replace(b"sonnet", b"sonneT"),
    "another schema": lambda data: data.replace(b"checksum BLOB", b"whatever BLOB"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_gives_the_right_report_and_heals(run, family, database, damage):
    database.write_bytes(DAMAGE[damage](database.read_bytes()))
    assert (run(), run()) == ((107, 0), (107, 2))


def test_a_locked_cache_is_done_without(run, family, database):
    with closing(sqlite3.connect(database)) as other_run:
        other_run.execute("BEGIN EXCLUSIVE")
        assert run() == (107, 0)
    assert run() == (107, 2)


def test_a_cache_folder_that_cannot_be_made_is_done_without(run, family, monkeypatch, database):
    monkeypatch.setenv("XDG_CACHE_HOME", str(database))
    assert run() == run() == (107, 0)


def test_a_read_only_cache_is_still_read(run, family, sessions, database, monkeypatch):
    read_only = f"{database.as_uri()}?mode=ro"
    monkeypatch.setattr(cache.LogCache, "_connect", lambda _: sqlite3.connect(read_only, uri=True))
    family[0].write(sessions.parent / "sessions" / "copy")
    assert run() == run() == (107, 2)


def test_a_kill_in_the_middle_of_a_write_is_rolled_back(run, family, database):
    script = (
        f"import os, sqlite3; db = sqlite3.connect({str(database)!r});"
        "db.execute('PRAGMA cache_size = 1');"
        "db.execute('UPDATE logs SET data = zeroblob(900000)'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert database.with_name(f"{database.name}-journal").exists()
    assert run() == (107, 2)


@posix_only
def test_a_full_disk_costs_only_the_cache(cli):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    arguments = "snapshot", "global", scenario("forks"), "-o", "-"
    assert spawn(*arguments, preexec_fn=limit_file_size) == (0, cli.output(*arguments), "")


def test_runs_at_once_agree(cli):
    arguments = "json", "history", *map(scenario, SCENARIOS)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: spawn(*arguments), range(3)))
    assert results == [(0, cli.output(*arguments, "--no-cache"), "")] * 3


@posix_only
def test_the_cache_is_private_and_off_means_untouched(cli, database):
    cli.html("global", scenario("forks"), "--no-cache")
    assert not database.parent.exists()
    cli.html("global", scenario("forks"))
    modes = {stat.S_IMODE(path.stat().st_mode) for path in (database, database.parent)}
    assert modes == {0o600, 0o700}


def test_one_session_shares_the_cache(cli, family):
    assert "2 from the cache, 0 read" in cli("json", "session", family[1].id, "--debug").err


def test_a_configured_archive_is_not_read_back(cli, family, monkeypatch):
    configure('archive = "./kept"')
    report, latest, opened = cli.output("json", "history"), archive_folder.latest_states, []

    def noting(files, problems):
        opened.extend(Path(file.path).parent.name for file in files)
        return latest(files, problems)

    monkeypatch.setattr(archive_folder, "latest_states", noting)
    assert (cli.output("json", "history"), opened.count("log")) == (report, 0)
    assert (cli.output("json", "history", "--no-cache"), opened.count("log")) == (report, 4)


def test_torn_templates_change_nothing(cli, family, database):
    page = spawn("snapshot", "global", "-o", "-").out
    compiled = list(database.parent.glob("compiled/*"))
    for file in compiled:
        file.write_bytes(file.read_bytes()[:20])
    assert (spawn("snapshot", "global", "-o", "-").out, bool(compiled)) == (page, True)


@pytest.mark.parametrize(
    "option", ["--no-archive", "--logs=../.pi", "--logs=../.pi/agent/sessions"]
)
def test_a_log_that_is_emptied_leaves_nothing(cli, sessions, database, option):
    def holders():
        files = filter(Path.is_file, database.parent.rglob("*"))
        return {file.parent.name for file in files if b"/SECRET" in file.read_bytes()}

    kept, emptied = Log(), Log("2026-11-03", "/home/dev/SECRET")
    kept.turn((100, 0, 0, 0))
    emptied.turn((7, 0, 0, 0))
    _, path = write(sessions, kept, emptied)
    cli.output("json", "history", option)
    assert holders() == {"pisnap", cache.RESULTS}
    path.write_bytes(b"")
    report = cli.json("global", option)
    assert tokens(report["totals"]) == 100
    assert report == cli.json("global", option, "--no-cache")
    assert holders() == set()


@pytest.mark.parametrize("link", ["subagent", "fork"])
def test_a_long_chain_whose_lowest_log_is_the_oldest_is_summed(cli, sessions, link):
    logs = []
    for depth in range(1100):
        log = Log(1_794_000_000_000 - depth * 60_000, parent=logs[-1] if logs else None)
        if logs and link == "subagent":
            log.add("session_info", name=f"subagent-scout-{depth:08x}-1")
        log.turn((1, 0, 0, 0))
        logs.append(log)
    write(sessions, *logs)
    report = cli.json("history", "--no-archive")
    assert tokens(report["totals"]) == 1100
    assert len(report["sessions"]) == (1 if link == "subagent" else 1100)
