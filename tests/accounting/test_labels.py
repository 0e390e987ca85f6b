"""A session that changes its kankaku label bills each client for its own stretch."""

import random
from decimal import Decimal
from pathlib import Path

import pytest

from tests.support import by, configure, cost, table, tokens, write
from tools.pilog import Log, iso, ms
from tools.worklog import work_record, write_worklog

NOVEMBER = "--month", "2026-11", "--project-dir", "."
UNRECORDED = object()


def labelled(log, start, minutes, label, millions):
    """Add a task to a log, and return its record."""
    log.prompt(ms(start) - log.now)
    log.reply((millions * 1_000_000, 0, 0, 0), took_ms=minutes * 60_000)
    return work_record(start, log.now, sessionId=log.id, project=log.cwd, client=label)


@pytest.fixture
def session(sessions):
    """One session of five-minute tasks, each given as start, label and millions of tokens ($3)."""
    configure("[clients.acme]\nrate = 60\n[clients.beta]\nrate = 60")

    def session(*tasks):
        log, records = Log("2026-10-31T08:00", "/srv/shared"), []
        for start, label, millions in tasks:
            record = labelled(log, start, 5, label, millions)
            if label is not UNRECORDED:
                records.append(record)
        write(sessions, log)
        write_worklog(Path(), records)

    return session


def billed(cli, client, *options):
    lines = cli.json("statement", "--client", client, *(options or NOVEMBER))["statement"]["lines"]
    amounts = {line["kind"]: Decimal(line["amount"]) for line in lines}
    return amounts.get("time", 0), amounts.get("usage", 0)


@pytest.mark.parametrize(
    ("tasks", "acme", "beta", "unassigned"),
    [
        ([("2026-11-02", "acme", 1), ("2026-11-20", "beta", 10)], (5, 3), (5, 30), None),
        ([("2026-11-02", "acme", 1), ("2026-11-20", "globex", 10)], (5, 3), (0, 0), 30),
        ([("2026-11-02", None, 10), ("2026-11-20", "acme", 1)], (5, 3), (0, 0), 30),
        ([("2026-11-02", "acme", 1), ("2026-11-20", None, 10)], (5, 3), (0, 0), 30),
        ([("2026-10-31T23:58", "acme", 10), ("2026-11-10", "beta", 1)], (3, 30), (5, 3), None),
        ([("2026-11-02T09:00", None, 1), ("2026-11-02T09:06", "acme", 10)], (5, 30), (0, 0), 3),
        (
            [("2026-11-02T09:00", "acme", 1), ("2026-11-02T09:06", "beta", 10)],
            (5, 3),
            (5, 30),
            None,
        ),
        (
            [("2026-11-02T09:00", "acme", 1), ("2026-11-02T09:05", "beta", 10)],
            (5, 3),
            (5, 30),
            None,
        ),
        (
            [("2026-11-02", "acme", 1), ("2026-11-03", UNRECORDED, 2), ("2026-11-04", "beta", 10)],
            (10, 9),
            (5, 30),
            None,
        ),
    ],
)
def test_each_label_takes_its_own_stretch(cli, session, tasks, acme, beta, unassigned):
    session(*tasks)
    assert (billed(cli, "acme"), billed(cli, "beta")) == (acme, beta)

    report = cli.json("global", *NOVEMBER)
    rows = by("key", report["clients"]["rows"])
    assert (cost(rows[None]["usage"]) if None in rows else None) == unassigned
    assert sum(tokens(row["usage"]) for row in rows.values()) == tokens(report["totals"])
    ledger = table(cli.output("csv", "ledger", "--client", "acme", *NOVEMBER))
    assert sum(Decimal(row["cost"]) for row in ledger) == acme[1]

    halves = [
        billed(cli, "acme", "--from", first, "--to", last, "--project-dir", ".")
        for first, last in (("2026-11-01", "2026-11-15"), ("2026-11-16", "2026-11-30"))
    ]
    assert tuple(map(sum, zip(*halves, strict=True))) == acme


def test_a_later_label_changes_no_closed_report(cli, session):
    def reports():
        targets = ["global"], ["statement", "--client", "acme"], ["statement", "--client", "beta"]
        october = "--month", "2026-10", "--project-dir", "."
        return [
            cli.output("json", *one, *month) for one in targets for month in (october, NOVEMBER)
        ]

    session(("2026-11-02", None, 1))
    before = reports()
    session(("2026-11-02", None, 1), ("2026-12-01", "beta", 10))
    assert reports() == before


@pytest.mark.usefixtures("session")
@pytest.mark.parametrize("logs_itself", [False, True])
def test_a_background_child_keeps_the_label_it_was_launched_under(cli, sessions, logs_itself):
    log = Log("2026-11-02T10:00", "/srv/shared")
    records = [labelled(log, "2026-11-02T10:00", 5, "acme", 1)]
    child = log.child()
    own = labelled(child, "2026-11-02T10:05:01", 55, None, 10)
    records += [own] * logs_itself + [labelled(log, "2026-11-02T10:30", 5, "beta", 2)]
    write(sessions, log, child)
    write_worklog(Path(), records)
    assert billed(cli, "acme") == (60 if logs_itself else 5, 33)
    assert billed(cli, "beta") == (5, 6)


@pytest.mark.usefixtures("session")
def test_a_forks_label_does_not_take_what_it_inherited_minutes_before(cli, sessions):
    log = Log("2026-11-02T10:00", "/srv/shared")
    first = labelled(log, "2026-11-02T10:00", 5, "acme", 10)
    fork = log.fork("2026-11-02T10:08")
    write_worklog(Path(), [first, labelled(fork, "2026-11-02T10:09", 3, "beta", 1)])
    write(sessions, fork)
    assert billed(cli, "beta") == (3, 3)


@pytest.mark.usefixtures("session")
def test_two_files_with_one_id_each_follow_their_own_records(cli, sessions):
    ann, bob = (Log(f"2026-11-02T10:{at}", "/srv/shared", id="nightly") for at in ("00", "20"))
    ours = labelled(ann, "2026-11-02T10:00", 70, "acme", 10)
    write_worklog(Path(), [ours, labelled(bob, "2026-11-02T10:20", 5, "beta", 1)])
    write(sessions, ann, bob)
    assert (billed(cli, "acme"), billed(cli, "beta")) == ((70, 30), (5, 3))


def test_a_name_given_for_one_clients_work_is_not_shown_to_the_other(cli, sessions):
    configure("[clients.acme]\nshow_sessions = true\n[clients.beta]\nshow_sessions = true")
    log = Log("2026-11-02T10:00", "/srv/shared")
    log.add("session_info", name="Acme login")
    records = [labelled(log, "2026-11-02T10:01", 5, "acme", 1)]
    log.add("session_info", 3_600_000, name="Beta merger")
    records.append(labelled(log, "2026-11-20T10:00", 5, "beta", 1))
    write(sessions, log)
    write_worklog(Path(), records)
    rows = (
        cli.json("statement", "--client", key, *NOVEMBER)["sessions"] for key in ("acme", "beta")
    )
    assert [[row["name"] for row in own] for own in rows] == [["Acme login"], [None]]


@pytest.mark.usefixtures("session")
@pytest.mark.parametrize("seed", range(25))
def test_clients_shares_add_up_and_equal_their_statements(cli, sessions, seed):
    dice = random.Random(seed)
    logs, records = [Log("2026-11-02T09:00", "/srv/shared")], []
    for _ in range(10):
        log = dice.choice(logs)
        if (branch := dice.random()) < 0.35:
            logs.append(log := log.fork(log.now + 1000) if branch < 0.15 else log.child())
        start = iso(log.now + dice.choice([5, 60_000, 4_000_000]))
        label = dice.choice(["acme", "beta", "globex", None])
        record = labelled(log, start, dice.choice([1, 30]), label, dice.randrange(1, 99))
        records += [record] * (dice.random() < 0.7)
    write(sessions, *logs)
    write_worklog(Path(), records)

    report = cli.json("global", *NOVEMBER)
    rows = by("key", report["clients"]["rows"])
    assert sum(cost(row["usage"]) for row in rows.values()) == cost(report["totals"])
    for key in rows.keys() - {None}:
        statement = cli.json("statement", "--client", key, *NOVEMBER)
        assert statement["totals"] == rows[key]["usage"]
        assert statement["work"]["workMs"] == rows[key]["workMs"]


@pytest.mark.usefixtures("session")
def test_labels_that_alternate_within_minutes_each_take_their_own_requests(cli, sessions):
    log = Log("2026-11-02T10:00", "/srv/shared")
    records = [labelled(log, "2026-11-02T10:00", 2, "beta", 1)]
    records.append(labelled(log, "2026-11-02T10:03", 2, "acme", 1))
    labelled(log, "2026-11-02T10:06", 3, None, 1)  # inferred, as its record is not written
    records.append(labelled(log, "2026-11-02T10:10", 2, "beta", 1))
    write(sessions, log)
    write_worklog(Path(), records)
    assert (billed(cli, "acme"), billed(cli, "beta")) == ((5, 6), (4, 6))
