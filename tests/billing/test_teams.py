"""Several people's logs: finding them, naming their projects, and noticing whose are missing."""

import shutil
import tomllib
from datetime import date
from pathlib import Path

import pytest

from pisnap.cli.job import Job
from pisnap.ledger.projects import shared_names
from tests.agent_logs import DAY, Claude, Codex
from tests.contracts import Repository, go_on, items, needs_git, task
from tests.support import by, configure, tokens
from tools.pilog import Log

LOGS = 'logs = ["./logs/*"]\n'
PEOPLE = '[people]\nAnn = "./logs/ann"\nBob = "./logs/bob"\n'
ACME = '[clients.acme]\nprojects = "acme-api"\nrate = 60\n'


def work(folder, cwd, start="2026-11-02T09:00", count=100):
    log = Log(start, cwd)
    log.turn((count, 0, 0, 0), took_ms=600_000)
    log.write(Path(folder))


def proposed(cli):
    cli.output("init")
    return tomllib.loads(Path("pisnap.toml").read_text("utf-8"))


def test_logs_finds_every_layout(cli, sessions):
    work(sessions, "/home/me/api", count=1)
    work("logs/plain", "/home/ann/api", count=10)
    work("logs/agent/sessions", "/home/bob/api", count=100)
    work("logs/home/.pi/agent/sessions", "/home/cy/api", count=1000)
    Claude("one").turn(0, 10_000).save(Path("logs/home/.claude"))
    Codex(0).turn(1, 100_000).save(Path("logs/codex"))
    work("elsewhere", "/home/di/api", count=1_000_000)
    cli.output("archive", "--session-dir=elsewhere", "--archive=logs/archive")
    configure(LOGS)
    assert tokens(cli.json("global")["totals"]) == 1_111_111


def test_logs_is_relative_to_the_configuration(cli, monkeypatch, home):
    work("logs/ann", "/home/ann/api")
    configure(LOGS)
    monkeypatch.chdir(home)
    assert tokens(cli.json("global", "--config=work/pisnap.toml")["totals"]) == 100


def test_checkouts_of_a_repository_are_one_project_and_peoples_time_adds_up(cli):
    work("logs/ann", "/home/ann/acme-api")
    work("logs/bob", "C:\\Users\\bob\\src\\acme-api")
    configure(LOGS + PEOPLE + ACME)
    assert [(row["name"], tokens(row["usage"])) for row in cli.json("global")["projects"]] == [
        ("acme-api", 200)
    ]
    bill = cli.json("statement", "--client=acme", "--month=2026-11")["statement"]
    assert {name: row["amount"] for name, row in by("name", bill["items"]).items()} == {
        "acme-api": "20.00"
    }


@pytest.mark.parametrize(
    "names",
    [
        {"/home/ann/api": "api", "/Users/bob/code/api": "api", "/srv/api": "api"},
        {"/home/ann/a/api": "a/api", "/home/ann/b/api": "b/api", "/home/bob/b/api": "b/api"},
        {"/home/ann": "(home folder)", "/home/bob": "(home folder)"},
        {"/mnt/c/Users/ann/api": "api", "/var/home/bob/api": "api", "/root/api": "api"},
        {"/var/home/ann/api": "api", "/var/home/bob/api": "api", "/c/Users/cy": "(home folder)"},
    ],
)
def test_shared_names_hold_no_login(names):
    assert shared_names(names) == names


def test_init_proposes_the_people_and_one_client_for_each_repository(cli):
    for folder, home in (("a1", "/home/ann"), ("a2", "/Users/ann"), ("b", "/home/bob/src")):
        for repository in ("acme-api", "acme-api/docs", "shop"):
            work(f"logs/{folder}", f"{home}/{repository}")
    config = proposed(cli)
    assert config["logs"] == ["./logs/*"]
    assert config["people"] == {"ann": ["./logs/a1", "./logs/a2"], "bob": ["./logs/b"]}
    assert list(config["clients"]) == ["acme-api", "shop"]
    report = cli.json("statement", "--client=acme-api", "--month=2026-11")
    assert tokens(report["totals"]) == 600


def test_init_keeps_namesakes_of_different_clients_apart(cli):
    work("logs/ann", "/home/ann/acme/api")
    work("logs/ann", "/home/ann/beta/api")
    work("logs/bob", "/home/bob/beta/api")
    assert [one["projects"] for one in proposed(cli)["clients"].values()] == [
        ["/home/ann/acme/api"],
        ["/home/ann/beta/api", "/home/bob/beta/api"],
    ]


def test_init_does_not_take_a_containers_login_for_a_person(cli):
    work("logs/ann", "/home/vscode/api")
    work("logs/bob", "/home/vscode/api", "2026-11-02T09:01")
    assert proposed(cli)["people"] == {"ann": ["./logs/ann"], "bob": ["./logs/bob"]}


def test_archives_of_named_people_need_no_people_table(cli):
    for person, cwd in (("Ann", "/home/ann/acme-api"), ("Bob", "/home/bob/acme-api")):
        work(person, cwd)
        saved = f"--archive=logs/{person.lower()}"
        cli.output("archive", f"--session-dir={person}", saved, f"--person={person}")
        shutil.rmtree(person)
    config = proposed(cli)
    assert ("people" in config, list(config["clients"])) == (False, ["acme-api"])
    configure(LOGS + ACME + "person_rates = { Ann = 120 }")
    bill = cli.json("statement", "--client=acme", "--month=2026-11")["statement"]
    assert bill["total"] == "30.00"  # ten minutes each, at the same time


def test_doctor_and_close_say_whose_logs_were_last_seen_when(cli):
    Claude("one").turn(5 * DAY, 100).save(Path("logs/ann/.claude"))
    configure(LOGS + PEOPLE + ACME)
    for result in (cli("doctor"), cli("close", "--month=2026-11", "-o", "books")):
        assert "Ann: last activity on 2026-11-04" in result.text
        assert "Bob: no logs" in result.text
    assert "Bob: no logs" in Path("books/2026-11/overview.html").read_text("utf-8")


def test_close_points_out_a_machine_that_was_not_archived_after_the_month(cli, monkeypatch):
    for machine, day in (
        ("laptop", "2026-11-03"),
        ("laptop", "2026-11-12"),
        ("desk", "2026-12-01"),
    ):
        monkeypatch.setattr("platform.node", lambda name=machine: name)
        monkeypatch.setattr(Job, "today", lambda _, day=day: date.fromisoformat(day))
        work(machine, "/home/ann/acme-api", f"{day}T09:00")
        cli.output("archive", f"--session-dir={machine}", "--archive=logs/ann", "--person=Ann")
        shutil.rmtree(machine)
    configure(LOGS + ACME)
    lines = cli.output("close", "--month=2026-11", "-o", "books").decode().splitlines()
    assert lines[:3] == [
        "Ann: last activity on 2026-12-01",
        "Ann, on desk: last archived on 2026-12-01",
        "Ann, on laptop: last archived on 2026-11-12, so any later work there is not billed",
    ]
    assert "Ann, on laptop: last archived on 2026-11-12\n" in cli("doctor").text


def acme(cli, *options):
    return cli.json("statement", "--client=acme", "--month=2026-11", *options)["statement"]


@pytest.mark.parametrize("keep", [["archive"], ["json", "global"]], ids=["archive", "any run"])
def test_the_kept_archive_takes_in_those_of_the_team(cli, keep):
    for person in ("ann", "bob"):
        work(person, f"/home/{person}/acme-api")
        cli.output("archive", f"--session-dir={person}", f"--archive=logs/{person}")
    configure(f'archive = "./own"\n{LOGS}{PEOPLE}{ACME}person_rates = {{ Bob = 120 }}')
    cli.output(*keep)
    files = sorted(Path("own").rglob("*.gz"))
    cli.output(*keep)
    assert sorted(Path("own").rglob("*.gz")) == files
    shutil.rmtree("logs/bob")
    assert acme(cli)["items"][0]["amount"] == "30.00"  # ten minutes each, at $60 and $120


def test_an_archive_that_is_named_as_an_option_is_not_taken_in(cli, sessions):
    work(sessions, "/home/me/api", count=1)
    work("theirs", "/home/ann/api", count=10)
    cli.output("archive", "--session-dir=theirs", "--archive=other")
    configure('archive = "./own"')
    assert tokens(cli.json("global")["totals"]) == 1
    assert tokens(cli.json("global", "--archive=other")["totals"]) == 11
    assert tokens(cli.json("global")["totals"]) == 1


@pytest.mark.parametrize("is_archived", [False, True])
def test_a_session_that_was_handed_over_stays_the_first_persons_until_then(cli, is_archived):
    log = task("2026-11-02", 10)
    log.write(Path("logs/ann"))
    go_on(log, 24 * 60, 5).write(Path("logs/bob"))
    for person in ("ann", "bob") if is_archived else ():
        folder = Path("logs", person).rename(person)
        cli.output(
            "archive",
            f"--session-dir={folder}",
            f"--archive=logs/{folder}",
            "--person",
            person.title(),
        )
    configure(f'{LOGS}{"" if is_archived else PEOPLE}{ACME}itemise = "person"')
    assert items(acme(cli)) == [("Ann", 10, "10.00"), ("Bob", 5, "5.00")]


@needs_git
def test_clones_at_one_path_on_two_machines_keep_their_own_branches(cli, home):
    folder = home.resolve() / "acme-api"
    for person, branch, at in (("ann", "feature", "07:00"), ("bob", "warranty", "08:00")):
        Repository(folder).git(f"2026-11-02T{at}", "switch", "-c", branch)
        task("2026-11-02T09:00", len(branch), cwd=folder, id=person).write(Path(person))
        cli.output(
            "archive", f"--session-dir={person}", f"--archive=logs/{person}", "--person", person
        )
        shutil.rmtree(folder)
    configure(f'{LOGS}{ACME}itemise = "branch"')
    assert items(acme(cli)) == [("warranty", 8, "8.00"), ("feature", 7, "7.00")]


def test_checkouts_in_unusual_homes_show_no_login(cli):
    work("logs/ann", "/data/asmith/acme-api")
    work("logs/bob", "/data/bjones/acme-api")
    configure(LOGS + PEOPLE + ACME)
    assert items(acme(cli)) == [("acme-api", 20, "20.00")]


def test_copied_logs_are_seen_by_folder_and_not_on_the_machine_that_reads_them(cli):
    work("logs/laptop", "/home/bob/api", "2026-11-03T09:00")
    work("logs/desk", "/home/bob/api", "2026-11-28T09:00")
    configure(f'archive = "./own"\n{LOGS}[people]\nBob = ["./logs/laptop", "./logs/desk"]')
    said = cli("doctor").text
    assert "Bob, in laptop: last activity on 2026-11-03" in said
    assert "last archived" not in said


@pytest.mark.parametrize("machine", ["desk", "laptop"])
def test_a_log_that_grows_under_another_name_in_one_archive(cli, monkeypatch, machine):
    log = task("2026-11-02", 10)
    for person, node in (("Ann", "desk"), ("Bob", machine)):
        monkeypatch.setattr("platform.node", lambda node=node: node)
        log.write(Path("own"))
        cli.output("archive", "--session-dir=own", "--archive=logs/team", "--person", person)
        go_on(log, 24 * 60, 5)
    configure(f'{LOGS}{ACME}itemise = "person"')
    assert items(acme(cli)) == [("Ann", 10, "10.00"), ("Bob", 5, "5.00")]
