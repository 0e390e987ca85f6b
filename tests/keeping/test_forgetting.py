"""What `archive --forget` leaves on the disk."""

import gzip
import os
import shutil
from pathlib import Path

import pytest

import pisnap
from pisnap.sources import discovery
from pisnap.store.archive import kinds
from pisnap.store.archive.files import ArchiveKey
from pisnap.store.archive.folder import ArchiveFolder
from tests.agent_logs import Claude
from tests.contracts import Repository, go_on, needs_git, task
from tests.reading.test_opencode_corpus import unpack
from tests.support import CORPUS, configure, tokens, write
from tools.worklog import work_record, write_worklog

ID = "aaaa1111-0000-4000-8000-000000000000"
TEAM = 'archive = "team"'


@pytest.fixture
def secret(home, sessions):
    """The files of a session with two earlier states, beside another in the same work log."""
    shop = home / "shop"
    write(sessions, other := task("2026-11-03T09:00", 5, 4, shop))
    log = task("2026-11-04T09:00", 5, 1, shop, id=ID, name="SECRET-NAME")
    own = work_record("2026-11-04T09:00", "2026-11-04T09:05", sessionId=ID, project=str(shop))
    kept = work_record(
        "2026-11-03T09:00", "2026-11-03T09:07", sessionId=other.id, project=str(shop)
    )
    paths = [*write(sessions, log), write_worklog(shop, [own | {"client": "SECRET-LABEL"}, kept])]
    for path in paths:
        os.utime(path, (0, 0))  # old enough to be cached
    return log, paths


def traces(home, *words):
    """The files in the archives and the cache that hold any of these words."""
    folders = "work/team", "data", "cache"
    files = (path for name in folders for path in (home / name).rglob("*") if path.is_file())
    return [
        path
        for path in files
        for data in [(gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes())]
        if any(word.encode() in data for word in words or (ID, "SECRET"))
    ]


def spent(cli, *options):
    return float(cli.json("global", *options)["totals"]["cost"]["total"])


def test_nothing_is_left_and_nothing_else_is_lost(cli, home, sessions, secret):
    configure(TEAM)
    log, paths = secret
    cli.output("json", "history")
    go_on(log, 1, 5, 1)
    write(sessions, log)
    cli.output("snapshot", "history", "--no-open")
    Path("team/log/.pisnap-00.tmp").write_text(ID)
    cli.output("archive", "--forget", "aaaa1111")
    assert traces(home) == []
    assert not [path for path in (home / "data").rglob("*.gz") if path.stat().st_mode & 0o077]
    files = sorted(home.rglob("*.gz"))
    cli.output("json", "history")
    assert sorted(home.rglob("*.gz")) == files
    assert traces(home) == []
    for path in paths:
        path.unlink()
    assert spent(cli) == 4
    assert cli.json("history")["work"]["workMs"] == 7 * 60_000
    assert len(cli.json("history")["work"]["tasks"]) == 1
    assert traces(home) == []


@pytest.mark.parametrize("folder", ["work/team", "data"])
def test_a_copy_that_is_merged_in_is_cleaned(cli, home, secret, folder):
    configure(TEAM)
    cli.output("archive")
    shutil.copytree(home / folder, "copy")
    cli.output("archive", "--forget", ID)
    for path in secret[1]:
        path.unlink()
    shutil.copytree("copy", home / folder, dirs_exist_ok=True)
    assert spent(cli, "--no-cache") == 4
    assert traces(home) == []


def test_a_collected_archive_does_not_bring_it_back(cli, home, secret):
    cli.output("archive", "--archive=logs/ann")
    configure(f'{TEAM}\nlogs = ["logs/*"]')
    cli.output("archive", "--forget", ID)
    for path in secret[1]:
        path.unlink()
    assert spent(cli, "--no-cache") == 4
    assert traces(home) == []


def test_it_stays_out_of_archives_that_are_made_later(cli, home, secret):
    cli.output("archive", "--forget", ID)
    cli.output("archive", "--archive=team", "--no-cache")
    assert traces(home) == []
    assert spent(cli, "--archive=team") == 4


def test_what_an_earlier_release_left_is_removed(cli, home, secret):
    cli.output("archive", "--archive=team")
    archive, key = ArchiveFolder(Path("team"), None, []), ArchiveKey.of("forgotten", ID)
    archive.add(key, kinds.Forgotten(ID, []), None)
    cli.output("archive", "--archive=team", "--forget", ID)
    assert traces(home) == []


def test_forgetting_again_reaches_the_subagents_in_other_archives(cli, home):
    shutil.copytree(CORPUS / "pi/subagents-foreground", home / ".pi/agent")
    [session] = cli.json("history")["sessions"]
    cli.output("archive", "--archive=team")
    pisnap.forget("team", session["id"])
    cli.output("archive", "--archive=team", "--forget", session["id"])
    assert not list(home.rglob("log-*"))


def test_a_prefix_must_mean_one_session_in_all_archives(cli, home, secret):
    write(Path("theirs"), task("2026-11-05", 5, 2, id=ID.replace("1111", "2222")))
    cli.output("archive", "--logs=theirs", "--archive=team", "--no-archive")
    assert cli("archive", "--archive=team", "--forget=aaaa").code == 2
    assert spent(cli, "--archive=team") == 2


def test_a_file_that_cannot_be_read_is_named_and_kept(cli, home, secret):
    cli.output("archive", "--archive=team")
    [file] = Path("team/worklog").iterdir()
    file.write_bytes(b"")
    result = cli("archive", "--archive=team", "--forget", ID)
    assert (result.code, file.name in result.err, file.exists()) == (3, True, True)
    assert traces(home) == []


@needs_git
def test_the_branches_of_a_project_go_with_its_only_session(cli, home, sessions):
    configure(TEAM)
    Repository(home / "SECRET")
    write(sessions, task("2026-11-04", 5, 1, home / "SECRET", id=ID), task("2026-11-03", 5, 4))
    cli.output("archive")
    assert "reflog" in {path.parent.name for path in traces(home)}
    cli.output("archive", "--forget", ID)
    cli.output("archive", "--no-cache")
    assert traces(home) == []


@pytest.mark.parametrize(
    ("scenario", "folder"),
    [
        ("pi/subagents-async", ".pi/agent"),
        ("pi/subagents-foreground", ".pi/agent"),
        ("claude/subagents", ".claude"),
        ("codex/subagents", ".codex"),
    ],
)
def test_subagents_go_with_their_session(cli, home, scenario, folder):
    shutil.copytree(CORPUS / scenario, home / folder)
    ids = [row["id"] for row in cli.json("history")["sessions"]]
    for id in ids:
        cli.output("archive", "--forget", id)
    cli.output("archive", "--no-cache")
    assert traces(home, *ids) == []
    assert not list((home / "data").rglob("log-*"))


@pytest.mark.parametrize("is_forked_later", [False, True])
def test_forks_keep_nothing_of_it(cli, home, sessions, secret, is_forked_later):
    configure(TEAM)
    log, paths = secret
    if is_forked_later:
        cli.output("archive", "--forget", ID)
    go_on(fork := log.fork("2026-11-05T09:00"), 1, 3, 20)
    go_on(second := fork.fork("2026-11-06T09:00"), 1, 2, 300)
    forks = write(sessions, fork, second)
    for path in forks:
        os.utime(path, (0, 0))
    assert spent(cli) == 325
    if not is_forked_later:
        cli.output("archive", "--forget", ID)
    assert spent(cli) == 325
    for gone in (paths, forks):
        for path in gone:
            path.unlink()
        assert spent(cli) == spent(cli, "--archive=team") == 324
        assert cli.json("history")["work"]["workMs"] == (7 + 3 + 2) * 60_000
        assert traces(home) == []


@pytest.mark.parametrize("has_only_a_fork", [False, True])
def test_what_a_run_without_the_archive_cached_goes_again(
    cli, home, sessions, secret, monkeypatch, has_only_a_fork
):
    monkeypatch.setattr(discovery, "time_ns", lambda: 0)  # or new files are not cached
    log, (path, worklog) = secret
    worklog.unlink()
    cli.output("archive", "--forget", ID)
    if has_only_a_fork:
        go_on(fork := log.fork("2026-11-05T09:00", "/home/dev/other"), 1, 3, 20)
        write(sessions, fork)
        path.unlink()
    cli.output("json", "history", "--no-archive")
    assert "results" in {path.parent.name for path in traces(home, ID[:8])}
    cli.output("daily")
    assert [path for path in traces(home, ID[:8]) if "cache" in path.parts] == []


def test_forgetting_a_fork_leaves_its_parent_whole(cli, home, sessions, secret):
    log, paths = secret
    go_on(fork := log.fork("2026-11-05T09:00"), 1, 3, 20)
    go_on(second := fork.fork("2026-11-06T09:00"), 1, 2, 300)
    paths += write(sessions, fork, second)
    cli.output("archive", "--forget", fork.id)
    for path in paths:
        path.unlink()
    assert spent(cli) == 305
    assert traces(home, fork.id) == []


@pytest.mark.parametrize("is_fork_forgotten", [False, True])
def test_an_unmarked_fork_with_new_times_is_told_from_a_parent_that_comes_later(
    cli, home, is_fork_forgotten
):
    real = CORPUS / "claude/legacy-versions/projects/-home-dev-first"
    parent, fork = real / "c66f2549.jsonl", real / "047d0a7b.jsonl"
    gone, late = (fork, parent) if is_fork_forgotten else (parent, fork)
    (folder := home / ".claude/projects/first").mkdir(parents=True)
    shutil.copy(gone, folder)
    cli.output("archive", "--forget", gone.stem)
    (folder / gone.name).unlink()
    shutil.copy(late, folder)
    # The parent has four answers. The fork has copies of two, and one of its own.
    answers = 4 if is_fork_forgotten else 1
    assert cli.json("history")["totals"]["coverage"]["records"] == answers
    shutil.rmtree(folder)
    assert cli.json("history")["totals"]["coverage"]["records"] == answers


@pytest.mark.parametrize(("forgotten", "late", "own"), [("two", "one", 1), ("one", "two", 20)])
def test_an_unmarked_fork_with_the_same_times_is_told_from_a_parent_that_did_not_go_on(
    cli, home, forgotten, late, own
):
    parent, fork = Claude("one").turn(0, 1), Claude("two")
    fork.lines = [line | {"sessionId": "two"} for line in parent.lines]
    logs = {"one": parent, "two": fork.turn(100, 20)}
    path = logs[forgotten].save(home / ".claude")
    cli.output("archive", "--forget", forgotten)
    path.unlink()
    path = logs[late].save(home / ".claude")
    assert tokens(cli.json("history")["totals"]) == own
    path.unlink()
    assert tokens(cli.json("history")["totals"]) == own


def own_work(cli, id):
    report = cli.json("history")
    tasks = [task for task in report["work"]["tasks"] if task["session"] == id]
    return [tokens(row["usage"]) for row in report["sessions"] if row["id"] == id], tasks


def test_a_fork_keeps_its_part_of_a_turn_that_it_went_on_with(cli, sessions, secret):
    log, _ = secret
    log.prompt(60_000)
    fork = log.fork("2026-11-04T09:07")
    fork.reply(took_ms=60_000)
    write(sessions, log, fork)
    before = own_work(cli, fork.id)
    assert [task["workMs"] for task in before[1]] == [120_000]
    cli.output("archive", "--forget", ID)
    assert own_work(cli, fork.id) == before


def test_a_codex_fork_keeps_the_turn_that_repeats_its_bases_last_count(cli, home):
    shutil.copytree(CORPUS / "codex/forks", home / ".codex")
    before = own_work(cli, fork := "01a1d045-d693-7893-8ec6-5951fc22ab34")
    cli.output("archive", "--forget", "01a1c9d5")
    assert own_work(cli, fork) == before
    shutil.rmtree(home / ".codex")
    assert own_work(cli, fork) == before


@pytest.mark.parametrize("is_resumed", [False, True])
@pytest.mark.parametrize(("forgotten", "other"), [("one", "two"), ("two", "one")])
def test_a_subagent_and_its_copy_are_forgotten_apart(cli, home, forgotten, other, is_resumed):
    parent, child = Claude("one").turn(0, 1), Claude("one", agent="a1").turn(2, 20)
    fork, copy = Claude("two"), Claude("two", agent="a1")
    marks = {"sessionId": "two", "forkedFrom": {"sessionId": "one"}}
    fork.lines = [line | marks for line in parent.lines]
    copy.lines = [line | {"sessionId": "two"} for line in child.lines]
    fork.turn(100, 300)
    if is_resumed:
        copy.turn(102, 4000)
    paths = {log: log.save(home / ".claude") for log in (parent, child, fork, copy)}
    cli.output("archive", "--forget", forgotten)
    for id in (forgotten, other):
        for log in (log for log in paths if log.id == id):
            paths[log].unlink()
        own = {"one": 21, "two": 300 + 4000 * is_resumed}[other]
        assert tokens(cli.json("history")["totals"]) == own


def test_a_note_of_an_earlier_release_leaves_forks_their_copies(cli, home):
    fork = Claude("two")
    marks = {"sessionId": "two", "forkedFrom": {"sessionId": "one"}}
    fork.lines = [line | marks for line in Claude("one").turn(0, 1).lines]
    fork.turn(100, 20).save(Path("logs"))
    cli.output("archive", "--logs=logs", "--archive=team")
    archive, key = ArchiveFolder(Path("team"), None, []), ArchiveKey.of("forgotten", "one")
    archive.add(key, kinds.Forgotten("one", []), None)
    assert tokens(cli.json("history", "--archive=team")["totals"]) == 21
    cli.output("archive", "--archive=team", "--forget=one")
    assert tokens(cli.json("history", "--archive=team")["totals"]) == 20


def test_ones_own_archive_does_not_bring_back_what_a_colleague_forgot(cli, home, sessions, secret):
    configure(TEAM)
    log, paths = secret
    go_on(fork := log.fork("2026-11-05T09:00"), 1, 3, 20)
    [forked] = write(sessions, fork)
    cli.output("archive")
    pisnap.forget("team", ID)
    for gone in (paths, [forked]):
        for path in gone:
            path.unlink()
        assert spent(cli) == 24
        assert [path for path in traces(home) if "team" in path.parts] == []


def test_a_collected_archive_gives_only_a_forks_own_steps(cli, home, sessions, secret):
    log, paths = secret
    go_on(fork := log.fork("2026-11-05T09:00"), 1, 3, 20)
    paths += write(sessions, fork)
    cli.output("archive", "--archive=logs/ann")
    configure(f'{TEAM}\nlogs = ["logs/*"]')
    cli.output("archive", "--forget", ID)
    for path in paths:
        path.unlink()
    assert spent(cli, "--no-cache") == spent(cli, "--archive=team") == 24
    assert traces(home) == []


@pytest.mark.parametrize(
    ("scenario", "folder"),
    [
        ("pi/forks", ".pi/agent"),
        ("claude/forks", ".claude"),
        ("claude/legacy-versions", ".claude"),
        ("codex/forks", ".codex"),
        ("codex/legacy-forks", ".codex"),
        ("codex/migrated", ".codex"),
        ("forks", "data/opencode"),
        ("v2-forks-children", "data/opencode"),
    ],
)
def test_no_agents_fork_takes_over_a_forgotten_sessions_spend(cli, home, scenario, folder):
    if "/" in scenario:
        shutil.copytree(CORPUS / scenario, home / folder)
    else:
        unpack(scenario, home / folder)

    def by_session():
        rows = cli.json("history")["sessions"]
        return {row["id"]: tokens(row["usage"]) for row in rows if tokens(row["usage"])}

    before = by_session()
    files = pisnap.Workspace().load().files
    parents = {file.parent.header.id for file in files if file.parent and not file.launcher}
    parents -= {file.header.id for file in files if file.origin and not file.parent}
    assert parents
    for id in sorted(parents):
        cli.output("archive", "--forget", id)
    assert by_session() == before
    shutil.rmtree(home / folder)
    assert by_session() == {id: count for id, count in before.items() if id not in parents}
    assert traces(home, *parents) == []


@pytest.mark.parametrize("is_forked_later", [False, True])
@pytest.mark.parametrize("name", [f"2026-11-04T09-00-00-000Z_{ID}", ID[:8], "SECRET-plan"])
def test_a_fork_does_not_keep_the_name_of_its_parents_file(
    cli, home, sessions, name, is_forked_later
):
    configure(TEAM)
    log = task("2026-11-04T09:00", 5, 1, id=ID)
    log.path = f"{log.path.partition('/')[0]}/{name}.jsonl"
    write(sessions, log)
    if is_forked_later:
        cli.output("archive", "--forget", ID)
    go_on(fork := log.fork("2026-11-05T09:00"), 1, 3, 20)
    write(sessions, fork)
    cli.output("archive", *(() if is_forked_later else ("--forget", ID)))
    shutil.rmtree(sessions)
    assert spent(cli) == spent(cli, "--archive=team") == 20
    assert cli.json("history")["work"]["workMs"] == 3 * 60_000
    assert traces(home, name) == []


def test_real_forks_lose_the_link_to_it_and_none_of_their_own_work(cli, home):
    shutil.copytree(CORPUS / "pi/forks", home / ".pi/agent")
    parent = "01a1c9de-0fc5-71ec-a533-26dc6bcca438"
    others = {row["id"] for row in cli.json("history")["sessions"]} - {parent}
    before = {id: own_work(cli, id) for id in others}
    cli.output("archive", "--forget", parent)
    shutil.rmtree(home / ".pi")
    assert {id: own_work(cli, id) for id in others} == before
    assert traces(home, parent[-8:]) == []
