"""A session that changes its kankaku label bills each client for its own stretch."""

from decimal import Decimal
from pathlib import Path

import pytest

from tests.support import by, configure, cost, table, tokens, write
from tools.pilog import Log, ms
from tools.worklog import work_record, write_worklog

NOVEMBER = "--month", "2026-11", "--project-dir", "."
UNRECORDED = object()


@pytest.fixture
def session(sessions):
    """One session of five-minute tasks, each given as start, label and millions of tokens ($3)."""
    configure("[clients.acme]\nrate = 60\n[clients.beta]\nrate = 60")

    def session(*tasks):
        log, records = Log("2026-10-31T08:00", "/srv/shared"), []
        for start, label, millions in tasks:
            log.prompt(ms(start) - log.now)
            log.reply((millions * 1_000_000, 0, 0, 0), took_ms=5 * 60_000)
            if label is not UNRECORDED:
                fields = {"sessionId": log.id, "project": log.cwd, "client": label}
                records.append(work_record(start, log.now, **fields))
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
        ([("2026-11-02T09:00", None, 1), ("2026-11-02T09:06", "acme", 10)], (5, 33), (0, 0), 0),
        ([("2026-11-02T09:00", "acme", 1), ("2026-11-02T09:06", "beta", 10)], (5, 0), (5, 0), 33),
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
