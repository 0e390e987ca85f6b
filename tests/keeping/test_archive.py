"""An archive gives the reports of the logs, whatever becomes of the logs."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import histories
from tests.agent_logs import PRIVATE
from tests.support import CORPUS, EVERY_KIND, by, configure, tokens, write
from tools.pilog import Log, ms
from tools.worklog import work_record, write_worklog

ALONE = ("--archive", "kept")


def stored(folder="kept"):
    return {path: path.read_bytes() for path in sorted(Path(folder).rglob("*.gz"))}


def session(*inputs, at="2026-11-02T08:00", **fields):
    log = Log(ms(at), **fields)
    for count in inputs:
        log.turn((count, 0, 0, 0))
    return log


def total(cli, *options):
    return tokens(cli.json("global", *options)["totals"])


@pytest.mark.parametrize("logs", EVERY_KIND.values(), ids=EVERY_KIND)
def test_reports_have_the_same_bytes_from_logs_and_archive(cli, logs):
    configure("")
    read = (*logs, "--config=pisnap.toml")
    cli.output("archive", *read, *ALONE)
    report = cli.json("history", *read)
    ids = [row["id"] for row in report["sessions"] or ()]
    for target in (["global"], ["history"], *(["session", id] for id in ids[:3])):
        direct = cli("json", *target, *read)
        unmarked = direct.out.replace(b'"demo": true', b'"demo": false')  # an option, not a fact
        for how in ([], ["--no-cache"]):  # the cache has what was written, and not what is read
            assert cli("json", *target, *ALONE, *how)[:2] == (direct.code, unmarked)
        assert cli("json", *target, *read, *ALONE)[:2] == direct[:2]
    text = b"".join(map(gzip.decompress, stored().values()))
    assert PRIVATE.encode() not in text


def test_archiving_again_adds_nothing(cli):
    cli.output("archive", "--demo", *ALONE)
    before = stored()
    cli.output("archive", "--demo", *ALONE)
    assert stored() == before


@given(histories.steps, st.integers(0, 14))
def test_an_archive_that_grew_with_its_logs_gives_their_report(cli, sessions, steps, pause):
    shutil.rmtree("kept", ignore_errors=True)
    world = histories.World().play(steps[:pause])
    world.write(sessions)
    cli.output("archive", *ALONE)
    world.play(steps[pause:]).write(sessions)
    cli.output("archive", *ALONE)
    direct = cli.output("json", "history")
    shutil.rmtree(sessions)
    assert cli.output("json", "history", *ALONE) == direct
    assert tokens(json.loads(direct)["totals"]) == world.tokens


def cut_short(path):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:3]))


def compress(path):
    path.with_suffix(".jsonl.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


@pytest.mark.parametrize(
    "spoil",
    [cut_short, compress, Path.unlink, lambda path: path.write_bytes(b"")],
    ids=["cut", "compressed", "deleted", "emptied"],
)
def test_a_log_that_is_spoilt_takes_nothing_away(cli, sessions, spoil):
    configure('archive = "kept"')
    [path] = write(sessions, session(100, 20, 3))
    before = cli.json("history")
    spoil(path)
    for _ in range(2):
        after = cli.json("history")
        assert (after["totals"], after["sessions"]) == (before["totals"], before["sessions"])


def test_a_log_that_is_cut_and_goes_on_counts_both_parts(cli, sessions):
    configure('archive = "kept"')
    log = session(100, 20)
    log.write(sessions)
    assert total(cli) == 120
    del log.entries[2:]
    log.leaf = log.entries[-1]["id"]
    log.turn((3, 0, 0, 0))
    path = log.write(sessions)
    assert total(cli) == 123
    path.unlink()
    assert total(cli) == 123


def test_a_work_log_that_loses_its_start_keeps_its_time(cli, sessions, tmp_path):
    configure('archive = "kept"')
    start, project = ms("2026-11-02T08:00"), f"--project-dir={tmp_path}"
    records = [work_record(start + n * 600_000, start + n * 600_000 + 60_000) for n in range(3)]
    for part, minutes in ((records[:2], 2), (records[1:], 3), ([], 3)):
        write_worklog(tmp_path, part)
        cli.output("archive", project)
        assert int(cli.json("global", project)["work"]["workMs"]) == minutes * 60_000


def test_the_option_only_reads(cli, sessions):
    write(sessions, session(100))
    cli.output("archive", *ALONE)
    before = stored()
    write(sessions, session(20, at="2026-11-03T08:00"))
    assert total(cli, *ALONE) == 100
    assert total(cli, *ALONE, "--logs", sessions) == 120
    assert stored() == before


def test_daily_runs_on_a_growing_session_store_each_request_once(cli, sessions):
    log = session()
    for day in range(20):
        for turn in range(50):
            log.turn((1000 + day * turn, turn, 0, 0))
        log.write(sessions)
        cli.output("archive", *ALONE)
    sizes = [len(data) for path, data in stored().items() if path.parent.name == "log"]
    assert len(sizes) == 20
    assert max(sizes) < 1.5 * min(sizes)


@pytest.mark.parametrize(("source", "target"), [("ann", "bob"), ("bob", "ann")])
def test_copying_merges_and_settles_ownership(cli, tmp_path, source, target):
    original = session(100, cwd="/srv/acme")
    fork = original.fork(ms("2026-11-03T08:00"))
    fork.turn((20, 0, 0, 0))
    for name, log in (("ann", original), ("bob", fork)):
        log.write(tmp_path / name)
        cli.output("archive", "--session-dir", tmp_path / name, "--archive", name, "--person", name)
    shutil.copytree(source, target, dirs_exist_ok=True)
    report = cli.json("global", "--archive", target)
    people = by("name", report["people"])
    assert {name: tokens(row["usage"]) for name, row in people.items()} == {"ann": 100, "bob": 20}
    assert cli.json("global", "--archive", "ann", "--archive", "bob") == report


def test_two_copies_that_saw_a_session_at_different_times_merge(cli, sessions):
    log = session(100)
    for name in ("early", "late"):
        log.write(sessions)
        cli.output("archive", "--archive", name)
        log.turn((20, 0, 0, 0))
    direct = cli.output("json", "history")
    shutil.rmtree(sessions)
    shutil.copytree("late", "early", dirs_exist_ok=True)
    assert cli.output("json", "history", "--archive", "early") == direct


def test_a_forgotten_session_does_not_come_back(cli, sessions):
    secret = session(100, at="2026-11-01T08:00")
    child = secret.child()
    child.turn((7, 0, 0, 0))
    paths = write(sessions, secret, child, session(20))
    cli.output("archive", *ALONE)
    shutil.copytree("kept", "copy")
    assert secret.id in cli("archive", *ALONE, "--forget", secret.id).text
    cli.output("archive", *ALONE)
    assert len([path for path in stored() if path.parent.name == "log"]) == 1
    for path in paths:
        path.unlink()
    shutil.copytree("copy", "kept", dirs_exist_ok=True)
    assert total(cli, *ALONE) == 20


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda data: data[:-9], "damaged"),
        (lambda data: b"", "placeholder"),
        (lambda data: gzip.compress(gzip.decompress(data).replace(b"100", b"900")), "damaged"),
        (lambda data: gzip.compress(b'{"format": "pisnap.archive/99"}'), "upgrade pisnap"),
    ],
)
def test_a_damaged_or_newer_file_is_named(cli, sessions, spoil, said):
    [path] = write(sessions, session(100))
    cli.output("archive", *ALONE)
    [file] = Path("kept/log").iterdir()
    path.unlink()
    [path] = write(sessions, session(20, at="2026-11-03T08:00"))
    file.write_bytes(spoil(file.read_bytes()))
    result = cli("json", "global", *ALONE, "--logs", sessions)
    assert file.name in result.err
    assert said in result.err
    assert tokens(json.loads(result.out)["totals"]) == 20
    assert cli("json", "global", *ALONE, "--logs", sessions, "--strict").code == 1


def test_a_damaged_file_is_mended_while_its_log_exists(cli, sessions):
    [path] = write(sessions, session(100))
    cli.output("archive", *ALONE)
    [file] = Path("kept/log").iterdir()
    file.write_bytes(b"torn")
    cli.output("archive", *ALONE)
    path.unlink()
    assert total(cli, *ALONE, "--strict") == 100


def test_a_full_disk_is_an_error_and_loses_nothing(cli, sessions, monkeypatch):
    log = session(100)
    log.write(sessions)
    cli.output("archive", *ALONE)
    before = stored()
    log.turn((20, 0, 0, 0))
    log.write(sessions)

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    result = cli("archive", *ALONE)
    assert result.code != 0
    assert "No space left" in result.err
    assert stored() == before
    assert not list(Path("kept").rglob("*.tmp"))


def test_a_missing_archive_is_an_error(cli, sessions):
    write(sessions, session(100))
    result = cli("json", "global", "--archive", "typo")
    assert result.code != 0
    assert "no such archive: typo" in result.err


def test_a_folder_of_logs_may_be_gone_once_it_is_archived(cli):
    configure('logs = "./logs/*"\narchive = "kept"')
    write(Path("logs/ann"), session(100))
    assert total(cli) == 100
    shutil.rmtree("logs")
    result = cli("json", "global")
    assert "matches no folder" in result.err
    assert tokens(json.loads(result.out)["totals"]) == 100


def test_the_demo_is_kept_out_of_the_archive_that_is_billed(cli):
    configure('archive = "./own"')
    for options in ((), ("--archive", "own")):
        result = cli("archive", "--demo", *options)
        assert (result.code, "apart from your own" in result.err) == (2, True)
    assert not Path("own").exists()


def test_a_file_that_is_only_looked_at_is_not_archived(cli, sessions):
    write(sessions, session(1))
    configure('archive = "./kept"')
    [theirs] = write(Path("downloads"), session(10, at="2026-11-03T08:00"))
    assert tokens(cli.json("session", theirs)["totals"]) == 10
    assert total(cli) == 1
    assert tokens(cli.json("session", theirs)["totals"]) == 10
    assert total(cli) == 1


def test_forgetting_needs_an_id(cli, sessions):
    write(sessions, session(1))
    assert (cli("archive", *ALONE, "--forget=").code, stored()) == (2, {})


@pytest.mark.parametrize("scenario", ["errors-aborts", "plain-tools", "legacy-versions"])
def test_a_codex_log_that_loses_lines_counts_each_request_once(cli, scenario):
    home = Path(shutil.copytree(CORPUS / "codex" / scenario, "codex"))
    logs = {file: file.read_bytes().splitlines(True) for file in home.rglob("rollout*.jsonl")}
    whole = total(cli, "--codex-dir", home)
    cli.output("archive", "--codex-dir", home, *ALONE)
    for lost in range(2, 40, 3):
        for file, lines in logs.items():
            file.write_bytes(b"".join(lines[:1] + lines[lost:]))
        assert total(cli, "--codex-dir", home, *ALONE) == whole


def test_a_codex_log_that_was_archived_before_it_named_its_folder_keeps_its_project(cli):
    home = Path(shutil.copytree(CORPUS / "codex" / "legacy-versions", "codex"))
    logs = {file: file.read_bytes() for file in home.rglob("rollout*.jsonl")}
    before = cli.output("json", "history", "--codex-dir", home)
    for file, data in logs.items():
        file.write_bytes(data.splitlines(True)[0])
    cli.output("archive", "--codex-dir", home, *ALONE)
    for file, data in logs.items():
        file.write_bytes(data)
    assert cli.output("json", "history", "--codex-dir", home, *ALONE) == before
