"""Databases and files written by the real OpenCode, against the model server's ledger."""

import gzip
import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest

from tests.checks import assert_adds_up, assert_usage
from tests.support import BUCKETS, CORPUS, by, configure

NAMES = sorted(path.name.removesuffix(".tar.xz") for path in (CORPUS / "opencode").iterdir())
each_scenario = pytest.mark.parametrize("name", NAMES)


def unpack(name, folder):
    """Put a scenario into a folder, and return its answers."""
    with tarfile.open(CORPUS / "opencode" / f"{name}.tar.xz") as packed:
        for member in filter(tarfile.TarInfo.isfile, packed):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(packed.extractfile(member).read())
    return json.loads((folder / "expected.json").read_bytes())


@pytest.fixture
def data(home):
    return home / "data" / "opencode"


def assert_recovered(report, wanted):
    assert_usage(report["totals"], wanted["recoverable"])
    assert report["totals"]["coverage"]["records"] == wanted["recoverable"]["requests"]
    assert report["totals"]["tokens"]["reasoning"] == wanted["recoverable"]["reasoning"]
    for rows, key, known in (
        ("models", "name", "recoverableByModel"),
        ("days", "date", "recoverableByUtcDay"),
        ("projects", "name", "recoverableByProject"),
    ):
        found = {row[key]: row["usage"] for row in report[rows] if row["usage"]["tokens"]["total"]}
        named = {
            Path(name).name if rows == "projects" else name: usage
            for name, usage in wanted[known].items()
        }
        assert found.keys() == named.keys()
        for name, usage in named.items():
            assert_usage(found[name], usage)
    if subagents := wanted["recoverableByKind"].get("subagent"):
        assert_usage(report["agents"]["usage"], subagents)
    assert_unlogged(report, wanted)
    assert report["diagnostics"] == []
    assert_adds_up(report)


def assert_unlogged(report, wanted):
    lost = {row["n"] for row in wanted["unrecoverable"] if "running totals" in row["why"]}
    served = [row["served"] for row in wanted["ledger"] if row["n"] in lost]
    found = report["unlogged"] or {"tokens": 0, "cost": 0, "unpricedTokens": 0}
    assert found["tokens"] == sum(usage[bucket] for usage in served for bucket in BUCKETS)
    assert float(found["cost"]) == pytest.approx(sum(usage["cost"] for usage in served), abs=1e-8)
    assert found["unpricedTokens"] == 0


@each_scenario
def test_the_figures_are_the_servers_also_once_the_logs_are_deleted(cli, data, name):
    wanted = unpack(name, data)
    before = sorted(data.rglob("*"))
    assert_recovered(report := cli.json("history", "--strict"), wanted)
    assert sorted(data.rglob("*")) == before
    for row in report["sessions"]:
        assert_adds_up(alone := cli.json("session", row["id"]))
        assert alone["totals"] == row["usage"]
    cli.output("archive", "--archive", "kept", "--logs", data)
    shutil.rmtree(data)
    assert cli.json("history") == report
    assert_recovered(cli.json("history", "--logs", "kept"), wanted)


@each_scenario
def test_no_prompt_or_title_reaches_an_output_the_archive_or_the_cache(cli, home, data, name):
    unpack(name, data)
    secrets = [b"CANARY", b"Look around"]  # the second begins the subagents' titles
    configure('archive = "kept"')
    session = cli.json("history")["sessions"][0]["id"]
    written = [cli.output("json", "history"), cli.html("global"), cli.html("session", session)]
    for file in (file for file in home.rglob("*") if file.is_file() and data not in file.parents):
        written.append(
            gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        )
    assert len(written) > 6
    assert not [secret for secret in secrets for content in written if secret in content]


@pytest.mark.parametrize(
    ("folder", "named"),
    [
        ("copy", "copy"),
        ("ann/.local/share/opencode", "ann"),
        ("team/ann/.local/share/opencode", "team"),
    ],
)
@pytest.mark.parametrize("name", ["upgrade", "json-store", "v2-plain"])
def test_logs_finds_a_copy_of_the_data_folder(cli, name, folder, named):
    wanted = unpack(name, Path(folder))
    assert_recovered(cli.json("history", "--logs", named), wanted)


def test_a_database_is_recognised_whatever_it_is_called(cli):
    wanted = unpack("forks", Path("copy"))
    named = Path("copy/opencode.db").rename("back up #1%20.sqlite")
    assert_recovered(cli.json("history", "--logs", named), wanted)


@pytest.mark.parametrize("place", ["work.db", "opencode-dev.db", "{home}/elsewhere.db"])
def test_the_database_that_the_environment_names_is_found(cli, home, data, monkeypatch, place):
    wanted, place = unpack("forks", data), place.format(home=home)
    (data / "opencode.db").rename(data / place)
    monkeypatch.setenv("OPENCODE_DB", place)
    assert_recovered(cli.json("history"), wanted)
    (data / place).unlink()
    assert_recovered(cli.json("history"), wanted)


def test_a_backup_of_a_database_adds_nothing(cli, data):
    wanted = unpack("v2-upgrade", data)
    shutil.copy(data / "opencode.db", data / "opencode-backup.db")
    assert_recovered(cli.json("history"), wanted)


def test_a_session_whose_file_is_lost_or_torn_keeps_its_messages(cli, data):
    wanted = unpack("json-store", data)
    fork, _, parent = sorted(data.glob("storage/session/*/*.json"))
    parent.unlink()
    fork.write_text('{"id": "ses')
    report = cli.json("history")
    assert_usage(report["totals"], wanted["recoverable"])
    assert [row["code"] for row in report["diagnostics"]] == ["invalid-header"]


def test_tools_fail_by_their_status_their_exit_code_or_an_unknown_name(cli, data):
    for name, wanted in (
        ("plain-models", {"bash": (3, 1), "read": (1, 1), "invalid": (1, 1)}),
        ("v2-plain", {"shell": (4, 1), "read": (1, 1), "no_such_tool": (1, 1)}),
    ):
        unpack(name, Path(name))
        tools = cli.json("history", "--logs", name)["tools"]
        assert {row["name"]: (row["calls"], row["failures"]) for row in tools} == wanted


def test_subagents_nest_and_compactions_have_their_own_purpose(cli, data):
    wanted = unpack("children-compaction", data)
    report = cli.json("history")
    runs = [(run["depth"], run["agent"], run["status"]) for run in report["agents"]["tree"]]
    assert runs == [
        (0, "general", "succeeded"),
        (0, "cheap", "succeeded"),
        (1, "general", "succeeded"),
    ]
    compactions = by("kind", report["purposes"])["compaction"]["usage"]
    assert_usage(compactions, wanted["recoverableByKind"]["compaction"])


def test_a_fork_of_version_1_is_linked_by_what_it_copied(cli, data):
    unpack("upgrade", data)
    sessions = sorted(cli.json("history")["sessions"], key=lambda row: row["isFork"])
    assert [row["forkedFrom"] for row in sessions] == [None, sessions[0]["id"]]


def test_a_reverted_turn_stays_counted_when_the_upgrade_empties_the_events(cli, data):
    wanted = unpack("errors-revert", data)
    report = cli.json("history")
    with closing(sqlite3.connect(data / "opencode.db")) as database, database:
        database.execute("DELETE FROM event")
    left = cli.json("history", "--no-archive")["totals"]["cost"]["total"]
    assert Decimal(left) < Decimal(report["totals"]["cost"]["total"])
    assert_recovered(later := cli.json("history"), wanted)
    assert (later["activity"], later["work"]) == (report["activity"], report["work"])


@pytest.mark.parametrize("name", ["children-compaction", "json-store"])
def test_a_forgotten_session_takes_its_subagents_out_of_the_archive(cli, home, data, name):
    unpack(name, data)
    report = cli.json("history")
    for session in report["sessions"]:
        cli.output("archive", "--forget", session["id"])
    assert cli.json("history") == report
    shutil.rmtree(data)
    assert "no Pi or" in cli("json", "history").err
    assert not list(home.glob("data/pisnap/archive/*/log/*"))
