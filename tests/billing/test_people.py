"""Whose logs they are, where nothing names them or two people hold the same."""

import re
import shutil
from pathlib import Path

import pytest

from tests.agent_logs import Claude
from tests.contracts import go_on, items, task
from tests.support import configure

LOGS = 'logs = ["./logs/*"]\n'
ACME = '[clients.acme]\nprojects = "acme*"\nrate = 60\n'
PEOPLE = '[people]\nAnn = "./logs/ann"\nBob = "./logs/bob"\n'
STATEMENT = "statement", "--client=acme", "--month=2026-11"


def work(folder, cwd, start="2026-11-02T09:00", minutes=10):
    """At $60 an hour, a minute is a dollar."""
    log = task(start, minutes, cwd=cwd, id=re.sub(r"\W", "", f"{folder}{cwd}{start}")[-40:])
    log.write(Path(folder))
    return log


def archive(cli, folder, into, *options):
    cli.output("archive", f"--session-dir={folder}", f"--archive={into}", *options)
    shutil.rmtree(folder)


def minutes_billed(cli):
    return sum(minutes for _, minutes, _ in items(cli.json(*STATEMENT)["statement"]))


def choices(cli, settings):
    """The minutes that are billed with each of the tables that the stop offers."""
    configure(settings)
    stop = cli("json", *STATEMENT)
    assert stop.code == 2
    billed = []
    for table in re.findall(r"^\[people\]\n(?:.+\n?)+", stop.err, re.MULTILINE):
        configure(f"{settings.partition('[people]')[0]}\n{table}")
        billed.append(minutes_billed(cli))
    return billed


@pytest.mark.parametrize("is_archived", [False, True])
@pytest.mark.parametrize(
    "folders",
    [
        ("/home/ann/acme", "C:\\Users\\Bob\\acme"),
        ("/workspaces/acme", "/workspaces/acme"),
        ("/home/vscode/acme", "/home/bob/acme"),
    ],
)
def test_unnamed_homes_that_work_at_once_stop_a_statement(cli, folders, is_archived):
    for name, cwd in zip(("one", "two"), folders, strict=True):
        work(name if is_archived else f"logs/{name}", cwd)
        if is_archived:
            archive(cli, name, f"logs/{name}")
    assert choices(cli, LOGS + ACME) == [10, 20]


def test_one_login_that_has_a_name_on_only_one_of_two_machines(cli, sessions):
    work("logs/laptop", "/home/bob/acme-api")
    work(sessions, "/home/bob/acme-web")
    assert choices(cli, f'{LOGS}{ACME}[people]\nBob = "./logs/laptop"\n') == [10, 20]


def test_the_folders_in_people_are_read_and_kept(cli, sessions):
    work(sessions, "/home/ann/acme")
    work("logs/bob", "/home/bob/acme")
    configure(f'{ACME}[people]\nAnn = "~/.pi"\nBob = "./logs/bob"\nCyd = "./logs/none"\n')
    assert minutes_billed(cli) == 20
    shutil.rmtree("logs")
    assert minutes_billed(cli) == 20


def test_the_stop_holds_for_close_and_spares_other_reports(cli):
    work("logs/ann", "/home/ann/acme")
    work("logs/bob", "/home/bob/acme")
    configure(LOGS + ACME)
    assert "[people]" in cli("close", "--month=2026-11", "-o", "books").err
    assert not Path("books/2026-11").exists()
    assert cli("json", "global").code == 0


@pytest.mark.parametrize("cwd", ["/home/{}/acme", "/workspaces/acme"])
def test_this_machine_and_a_colleagues_archive(cli, sessions, cwd):
    work("theirs", cwd.format("bob"))
    archive(cli, "theirs", "logs/bob")
    work(sessions, cwd.format("ann"))
    assert choices(cli, LOGS + ACME) == [10, 20]


@pytest.mark.parametrize("setting", ['logs = "./team"\n', 'archive = "./team"\n'])
def test_two_homes_in_one_archive_are_named_by_their_logins(cli, setting):
    for login in ("ann", "bob"):
        work(login, f"/home/{login}/acme")
        archive(cli, login, "team")
    assert choices(cli, setting + ACME) == [10, 20]


def test_an_unnamed_folder_is_not_taken_for_the_only_named_person(cli):
    work("logs/ann", "/workspaces/acme")
    work("logs/bob", "/workspaces/acme")
    assert choices(cli, f'{LOGS}{ACME}[people]\nAnn = "./logs/ann"\n') == [10, 20]


@pytest.mark.parametrize(
    ("cwd", "start", "minutes"),
    [("/Users/ann/acme", "2026-11-02T09:05", 15), ("/home/bob/acme", "2026-11-02T09:10", 20)],
    ids=["one login", "no overlap"],
)
def test_no_stop_where_names_would_change_nothing(cli, cwd, start, minutes):
    work("logs/one", "/home/ann/acme")
    work("logs/two", cwd, start)
    configure(LOGS + ACME)
    assert minutes_billed(cli) == minutes


def test_one_machine_is_one_person_wherever_its_folders_lie(cli, sessions):
    for cwd in ("/home/ann/acme", "/mnt/c/Users/asmith/acme", "/workspaces/acme", "/root/acme"):
        work(sessions, cwd)
    configure(f'archive = "./own"\n{ACME}')
    assert minutes_billed(cli) == 10
    shutil.rmtree(next(sessions.glob("*workspaces*")))
    assert minutes_billed(cli) == 10


def test_a_name_for_one_agents_folder_holds_for_the_whole_machine(cli, sessions, home):
    work(sessions, "/srv/acme-web")
    Claude("one").turn(0, 100).save(home / ".claude")
    configure('sources = "all"\n[people]\nAnn = "~/.claude"\n')
    assert [row["name"] for row in cli.json("global")["people"]] == ["Ann"]


def by_person(cli):
    configure(f'{LOGS}{PEOPLE}{ACME}itemise = "person"')
    return {name: minutes for name, minutes, _ in items(cli.json(*STATEMENT)["statement"])}


@pytest.mark.parametrize("goes_on", [0, 5])
@pytest.mark.parametrize(("author", "other"), [("Ann", "Bob"), ("Bob", "Ann")])
def test_a_stale_copy_of_work_in_anothers_home_takes_nothing(cli, author, other, goes_on):
    log = work(f"logs/{other.lower()}", f"/home/{author.lower()}/acme")
    (go_on(log, 24 * 60, goes_on) if goes_on else log).write(Path("logs", author.lower()))
    assert by_person(cli) == {author: 10 + goes_on}
    assert f"what they share is the work of {author}" in cli("json", *STATEMENT).err


def test_a_login_is_known_from_a_persons_other_sessions(cli):
    work("logs/ann", "/home/asmith/acme", "2026-11-20T09:00", 1)
    go_on(work("logs/bob", "/home/asmith/acme"), 24 * 60, 5).write(Path("logs/ann"))
    assert by_person(cli) == {"Ann": 16}


def test_a_copy_that_breaks_off_in_a_turn_takes_nothing(cli):
    log = go_on(task("2026-11-02T09:00", 10, cwd="/p/acme"), 24 * 60, 5)
    log.write(Path("logs/ann"))
    copy = log.write(Path("logs/bob"))
    copy.write_text("".join(copy.read_text().splitlines(keepends=True)[:-1]))
    assert by_person(cli) == {"Ann": 15}


def test_a_copy_of_what_ran_while_its_holder_was_at_other_work_takes_nothing(cli):
    work("logs/bob", "/p/acme-web", minutes=7)
    go_on(work("logs/bob", "/p/acme"), 24 * 60, 5).write(Path("logs/ann"))
    assert by_person(cli) == {"Ann": 15, "Bob": 7}


def test_a_handover_divides_the_work_although_its_author_ran_two_sessions(cli):
    work("logs/ann", "/home/ann/acme-web", minutes=7)
    go_on(work("logs/ann", "/home/ann/acme"), 24 * 60, 5).write(Path("logs/bob"))
    assert by_person(cli) == {"Ann": 10, "Bob": 5}


@pytest.mark.parametrize("is_archived", [False, True])
def test_a_colleagues_copy_takes_nothing_from_this_machines_unnamed_logs(
    cli, sessions, is_archived
):
    work(sessions, "/home/ann/acme", "2026-11-01T09:00", 1)
    work("bob", "/home/bob/acme", "2026-11-20T09:00", 7)
    go_on(work("bob", "/home/ann/acme"), 24 * 60, 5).write(sessions)
    if is_archived:
        archive(cli, "bob", "logs/bob", "--person=Bob")
    else:
        shutil.move("bob", "logs/bob")
    configure(f'{LOGS}{ACME}itemise = "person"\n[people]\nBob = "./logs/bob"')
    billed = items(cli.json(*STATEMENT)["statement"])
    assert {name == "Bob": minutes for name, minutes, _ in billed} == {False: 16, True: 7}


def test_ones_own_archive_among_the_collected_names_this_machine(cli, sessions):
    log = work(sessions, "/p/acme")
    cli.output("archive", "--archive=logs/ann", "--person=Ann")
    go_on(log, 24 * 60, 5).write(sessions)
    work(sessions, "/p/acme-web", "2026-11-20T09:00", 1)
    configure(f'{LOGS}{ACME}itemise = "person"')
    assert items(cli.json(*STATEMENT)["statement"]) == [("Ann", 16, "16.00")]


@pytest.mark.parametrize("option", ["--logs", "--session-dir"])
def test_folders_that_options_name_may_be_different_homes(cli, option):
    for login in ("ann", "bob"):
        work(login, f"/home/{login}/acme")
    configure(ACME)
    assert "[people]" in cli("json", *STATEMENT, f"{option}=ann", f"{option}=bob").err


def test_a_collected_folder_that_is_gone_is_still_not_this_machines(cli, sessions):
    work(sessions, "/home/ann/acme")
    work("logs/bob", "/home/bob/acme")
    configure(LOGS + ACME)
    cli.output("json", "global")
    shutil.rmtree("logs/bob")
    assert choices(cli, LOGS + ACME) == [10, 20]
