"""What a statement and a timesheet say was done."""

import pytest

from tests.contracts import (
    NOVEMBER,
    PEOPLE,
    SHOP,
    WEB,
    Repository,
    agree,
    bill,
    go_on,
    items,
    needs_git,
    task,
)
from tests.support import table, write
from tools.worklog import work_record, write_worklog

OTHER = "(other work)"
ACME = "statement", "--client", "acme", *NOVEMBER


@pytest.fixture
def worked(sessions):
    write(sessions, task("2026-11-02T09:00", 30, 1, name="ACME-1 login", by="Ann"))
    write(sessions, task("2026-11-03T09:00", 20, 2, WEB, name="Again ACME-1", by="Bob"))
    write(sessions, task("2026-11-04T09:00", 10, 4, WEB, id="untitled", by="Ann"))


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("project", [("acme-web", 30, "36.00"), ("acme-api", 30, "31.00")]),
        ("person", [("Ann", 40, "45.00"), ("Bob", 20, "22.00")]),
        ("ticket", [("ACME-1", 50, "53.00"), (OTHER, 10, "14.00")]),
        ("branch", [(OTHER, 60, "67.00")]),
        (
            "session",
            [
                ("ACME-1 login", 30, "31.00"),
                ("Again ACME-1", 20, "22.00"),
                ("untitled", 10, "14.00"),
            ],
        ),
    ],
)
def test_items_add_up_to_the_time_and_usage(cli, worked, by, expected):
    agree(f'rate = 60\nitemise = "{by}"\nmarkup_percent = 10\ntax_percent = 19', PEOPLE)
    assert items(bill(cli)) == expected


def test_names_reach_a_client_only_when_itemised(cli, worked):
    agree('rate = 60\nitemise = "ticket"', PEOPLE)
    for output in (cli.output("json", *ACME), cli.html(*ACME)):
        assert (b"ACME-1" in output, b"login" in output) == (True, False)


@pytest.mark.parametrize("by", ["project", "person", "ticket", "session"])
def test_redaction_covers_items_and_the_issuers_words(cli, worked, by):
    agree(
        f"""rate = 60\nitemise = "{by}"
        no_charge = [{{ session = "untitled", reason = "Botched" }}]
        adjustments = [{{ date = 2026-11-02, text = "Sorry", amount = -1 }}]""",
        f'{PEOPLE}[subscriptions.Maxi]\nfee = 1\nproviders = "anthropic"',
    )
    sheet = cli.output("csv", "timesheet", "--redact")
    text = (cli.output("json", *ACME, "--redact") + sheet).decode()
    words = "ACME-1", "acme-", "Ann", "Botched", "Sorry", "Maxi", "Studio"
    assert [word for word in words if word in text] == []


def test_parallel_items_share_their_minutes_and_the_last_cent(cli, sessions):
    write(sessions, *(task("2026-11-02", 60, id=name) for name in "abc"))
    agree('rate = 100\nitemise = "session"')
    assert items(bill(cli)) == [("a", 20, "33.34"), ("b", 20, "33.33"), ("c", 20, "33.33")]


def test_under_a_retainer_only_further_hours_have_an_amount(cli, worked):
    agree('rate = 60\nitemise = "person"\nretainer = { fee = 500, hours = 0.75 }', PEOPLE)
    assert items(bill(cli)) == [("Ann", 40, "15.00"), ("Bob", 20, "7.00")]


@needs_git
def test_a_ticket_is_found_in_the_branch_then_the_name_then_the_linked_task(cli, sessions, home):
    repository = Repository(home.resolve() / "acme-api")
    repository.git("2026-11-04", "switch", "-c", "fix/#3-login")
    names = {"02": None, "03": "UTF-8 in #2", "05": "#2 again"}
    logs = [task(f"2026-11-{day}", 10, 1, repository.folder, name=names[day]) for day in names]
    write(sessions, *logs)
    fields = {"project": str(repository.folder), "hubTaskTitle": "Export (#1)"}
    records = (work_record(log.now - 600_000, log.now, sessionId=log.id, **fields) for log in logs)
    write_worklog(repository.folder, records)
    agree("rate = 60\nitemise = 'ticket'\ntickets = '#\\d+'")
    assert items(bill(cli)) == [(ticket, 10, "11.00") for ticket in ("#1", "#2", "#3")]


def timesheet(cli, *options):
    return [",".join(row.values()) for row in table(cli.output("csv", "timesheet", *options))]


def test_a_timesheet_has_a_row_for_each_person_day_and_item(cli, worked, sessions):
    write(sessions, task("2026-11-02T14:00", 45.5, name="ACME-1", by="Ann"))
    write(sessions, task("2026-11-05T23:50", 20, 0, SHOP, by="Bob"))
    agree(
        """name = "Acme"\nrate = 60\nitemise = "ticket"
        rounding = { minutes = 60, mode = "up", per = "day" }
        no_charge = [{ session = "untitled", reason = "Ours" }]""",
        f'{PEOPLE}[emails]\nAnn = "ann@example.com"',
    )
    assert timesheet(cli) == [
        "Ann,ann@example.com,Acme,acme-api,ACME-1,Yes,2026-11-02,09:00:00,01:15:30",
        "Bob,,Acme,acme-web,ACME-1,Yes,2026-11-03,09:00:00,00:20:00",
        "Ann,ann@example.com,Acme,acme-web,,No,2026-11-04,09:00:00,00:10:00",
        "Bob,,,shop,shop,No,2026-11-05,23:50:00,00:10:00",
        "Bob,,,shop,shop,No,2026-11-06,00:00:00,00:10:00",
    ]
    assert timesheet(cli, "--client", "acme") == timesheet(cli)[:3]
    assert timesheet(cli, "--person", "Bob", "--to", "2026-11-04") == timesheet(cli)[1:2]


def test_a_timesheet_has_the_time_that_the_client_is_billed(cli, sessions):
    write(sessions, go_on(task("2026-11-02T09:00", 5), 4, 5))
    agree('rate = 60\ntime = "attended"')
    assert timesheet(cli, "--tz", "Asia/Tokyo") == [
        "Studio,,acme,acme-api,acme-api,Yes,2026-11-02,18:00:00,00:14:00"
    ]
