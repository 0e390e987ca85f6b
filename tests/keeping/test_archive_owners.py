"""Which runs add to an archive, and under whose name."""

import shutil
from pathlib import Path

import pytest

from tests.agent_logs import DAY, Claude, Codex
from tests.contracts import Repository, go_on, items, needs_git, task
from tests.support import configure, tokens
from tools.worklog import work_record, write_worklog

KEPT = 'archive = "./kept"\n'
ACME = '[clients.acme]\nprojects = "acme-*"\nrate = 60\nitemise = "person"\n'


def files(folder="kept"):
    return sorted(path.name for path in Path(folder).rglob("*.gz") if path.parent.name != "seen")


def total(cli, *options):
    return tokens(cli.json("global", *options)["totals"])


def stored(cli, archive="kept"):
    """The report of an archive by itself."""
    Path("none").mkdir(exist_ok=True)
    Path("plain.toml").write_text(ACME, "utf-8")
    options = "--session-dir=none", "--no-discover", "--config=plain.toml", f"--archive={archive}"
    return lambda *target: cli.json(*target, *options)


def minutes(cli, archive="kept"):
    bill = stored(cli, archive)("statement", "--client=acme", "--month=2026-11")["statement"]
    return {name: spent for name, spent, _ in items(bill)}


@pytest.fixture
def save(cli, monkeypatch):
    def save(person, logs, *options, on="desk", into="kept"):
        monkeypatch.setattr("platform.node", lambda: on)
        named = [f"--person={person}"] if person else []
        result = cli("archive", f"--session-dir={logs}", f"--archive={into}", *named, *options)
        assert result.code == 0, result.err
        return result

    return save


@pytest.mark.parametrize(
    "option",
    [
        "--session-dir=other/sessions",
        "--agent-dir=other",
        "--claude-dir=claude",
        "--codex-dir=codex",
        "--logs=other",
        "--worklog=.kankaku/worklog.jsonl",
    ],
)
def test_named_inputs_are_read_beside_the_archive_and_keep_nothing(cli, sessions, option):
    configure(KEPT + 'sources = ["all"]')
    task("2026-11-02", 10).write(sessions)
    assert total(cli) == 1000
    before = files()
    shutil.rmtree(sessions)
    for folder, day in ((sessions, "03"), (Path("other/sessions"), "04")):
        task(f"2026-11-{day}", 10).write(folder)
    Claude("theirs").turn(0, 1000).save(Path("claude"))
    Codex(0).turn(1, 1000).save(Path("codex"))
    write_worklog(Path(), [work_record("2026-11-05T09:00", "2026-11-05T09:10")])
    assert total(cli, option) == 2000
    assert files() == before


def test_looking_at_a_folder_makes_no_archive(cli):
    configure(KEPT)
    task("2026-11-02", 10).write(Path("other"))
    assert total(cli, "--session-dir=other") == 1000
    assert not Path("kept").exists()


@pytest.mark.parametrize("command", [["archive"], ["close", "--month=2026-11", "-o", "books"]])
def test_archive_and_close_keep_the_logs_that_they_are_given(cli, command):
    configure(KEPT + ACME)
    task("2026-11-02", 10).write(Path("other"))
    cli.output(*command, "--session-dir=other")
    assert tokens(stored(cli)("global")["totals"]) == 1000


def test_an_ordinary_run_adds_no_agent_unasked(cli, home, sessions):
    configure(KEPT)
    task("2026-11-02", 10).write(sessions)
    Claude("mine").turn(0, 100).save(home / ".claude")
    cli.output("json", "global", "--source=claude")
    Codex(0).turn(1, 10).save(home / ".codex")
    Claude("later").turn(DAY, 1).save(home / ".claude")
    assert total(cli, "--source=all") == 1111
    assert tokens(stored(cli)("global")["totals"]) == 101
    configure(KEPT + 'sources = ["codex"]')
    assert total(cli, "--source=all") == 1111
    assert tokens(stored(cli)("global")["totals"]) == 111
    assert "Added Pi," in cli("archive", "--source=all").text
    assert tokens(stored(cli)("global")["totals"]) == 1111


@needs_git
def test_an_agent_that_stays_out_leaves_no_work_log_or_reflog(cli, home, sessions):
    configure(KEPT)
    Claude("mine").turn(0, 100).save(home / ".claude")
    cli.output("archive", "--source=claude")
    before, folder = files(), Repository(home.resolve() / "hobby").folder
    task("2026-11-02", 10, cwd=folder).write(sessions)
    write_worklog(folder, [work_record("2026-11-05T09:00", "2026-11-05T09:10")])
    assert [row["name"] for row in cli.json("global")["branches"]].count("main") == 1
    assert files() == before


@pytest.mark.parametrize("into", ["kept", "logs/bob"])
def test_person_names_and_saves_only_this_machines_logs(cli, sessions, save, into):
    configure(KEPT + 'logs = ["./logs/*"]')
    task("2026-11-02", 10).write(Path("ann"))
    save("Ann", "ann", into="logs/ann")
    task("2026-11-03", 20).write(Path("logs/cy"))
    task("2026-11-04", 5).write(sessions)
    cli.output("archive", f"--archive={into}", "--person=Bob")
    assert (minutes(cli, into), minutes(cli, "logs/ann")) == ({"Bob": 5}, {"Ann": 10})


@pytest.mark.parametrize("machine", ["desk", "laptop"])
@pytest.mark.parametrize("has_own", [False, True])
def test_a_copy_of_a_colleagues_session_stays_theirs(cli, save, machine, has_own):
    log = task("2026-11-02", 10)
    for person in ("ann", "bob"):
        log.write(Path(person))
    if has_own:
        task("2026-11-03", 5).write(Path("bob"))
    save("Ann", "ann")
    for _ in range(2):
        assert "Ann keeps 1 log" in save("Bob", "bob", on=machine).err
        assert minutes(cli) == {"Ann": 10} | ({"Bob": 5} if has_own else {})
    assert "Ann, on laptop" not in cli("doctor", "--archive=kept").text


def test_another_name_for_the_same_logs_is_no_correction(cli, save):
    task("2026-11-02", 10).write(Path("logs"))
    save("Ann", "logs")
    assert "--formerly Ann" in save("Bob", "logs").err
    assert minutes(cli) == {"Ann": 10}


@pytest.mark.parametrize("author", ["Ann", "Bob"])
@pytest.mark.parametrize("goes_on", [0, 5])
def test_a_copy_in_an_archive_that_was_made_apart_takes_nothing(cli, save, author, goes_on):
    log = task("2026-11-02", 10, cwd=f"/home/{author.lower()}/acme-api")
    for person in ("Ann", "Bob"):
        log.write(Path(person))
    if goes_on:
        go_on(log, 24 * 60, goes_on).write(Path(author))
    for person in ("Ann", "Bob"):
        save(person, person, on=person, into=f"team/{person}")
    assert minutes(cli, "team") == {author: 10 + goes_on}
    assert tokens(stored(cli, "team")("global")["totals"]) == (2000 if goes_on else 1000)


def test_a_copy_in_the_same_place_among_ones_own_logs_is_no_correction(cli, save):
    task("2026-11-02", 10).write(Path("logs"))
    save("Ann", "logs")
    task("2026-11-03", 5).write(Path("logs"))
    save("Bob", "logs")
    assert minutes(cli) == {"Ann": 10, "Bob": 5}


def test_a_session_that_goes_on_before_its_new_owner_is_named_is_shared(cli, save):
    log = task("2026-11-02", 10)
    log.write(Path("logs"))
    save("Ann", "logs")
    go_on(log, 24 * 60, 5).write(Path("logs"))
    for person in (None, "Bob"):
        save(person, "logs", on="laptop")
    assert minutes(cli) == {"Ann": 10, "Bob": 5}


@pytest.mark.parametrize(("source", "target"), [("old", "kept"), ("kept", "old")])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_corrected_name_survives_merging(cli, save, source, target, is_deleted):
    project = Path("acme-api").resolve()
    write_worklog(project, [work_record("2026-11-05T09:00", "2026-11-05T09:02")])
    paths = [task(f"2026-11-0{day}", 10).write(Path("logs")) for day in (2, 3)]
    save("Bbo", "logs", f"--project-dir={project}")
    shutil.copytree("kept", "old")
    if is_deleted:
        paths[0].unlink()
    save("Bob", "logs", "--formerly=Bbo")
    shutil.copytree(source, target, dirs_exist_ok=True)
    assert minutes(cli, target) == {"Bob": 22}
    assert "Bbo" not in cli("doctor", f"--archive={target}").text


def test_formerly_needs_both_names(cli, save):
    task("2026-11-02", 10).write(Path("logs"))
    save("Ann", "logs")
    for options, said in (([], "--person NAME"), (["--person=Bob"], "it names Ann")):
        result = cli("archive", "--archive=kept", "--formerly=Bbo", *options)
        assert (result.code, said in result.err) == (2, True)


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_colleagues_work_log_stays_theirs(cli, save, is_stored):
    project = Path("acme-api").resolve()
    log = task("2026-11-02T09:00", 10, cwd=project)
    log.write(Path("ann"))
    records = [
        work_record(f"2026-11-0{day}T09:00", f"2026-11-0{day}T09:10", project=str(project), **more)
        for day, more in ((2, {"sessionId": log.id}), (3, {}))
    ]
    write_worklog(project, records if is_stored else [])
    save("Ann", "ann")
    write_worklog(project, records)
    task("2026-11-04", 5, cwd="/home/bob/acme-web").write(Path("bob"))
    save("Bob", "bob")
    assert minutes(cli) == {"Ann": 20, "Bob": 5}


def test_a_folder_in_people_renames_nobody_in_an_archive_of_several(cli, save):
    for person, day, spent in (("Ann", 2, 10), ("Bob", 3, 5)):
        task(f"2026-11-0{day}", spent).write(Path(person))
        save(person, person, into="logs/bob")
    configure(KEPT + 'logs = ["./logs/*"]\n[people]\nBob = "./logs/bob"')
    cli.output("archive")
    assert minutes(cli) == {"Ann": 10, "Bob": 5}
