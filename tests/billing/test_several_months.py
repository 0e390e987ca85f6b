"""A statement that is worked out afresh never passes for what was billed."""

import pytest

from tests.contracts import agree, bill, task
from tests.serving import serving
from tests.support import table, write

pytestmark = pytest.mark.usefixtures("no_pdf")

RETAINER = 'retainer = { fee = "1500", hours = "10" }\n'
YEAR = "--from=2025-01-01", "--to=2025-11-30"
COMMANDS = [
    ("csv", "statement", "--all-clients"),
    ("json", "statement", "--client=acme"),
    ("snapshot", "statement", "--client=acme", "-o", "-"),
]


@pytest.fixture(autouse=True)
def worked(sessions):
    """In September and November, and not in October."""
    write(sessions, task("2025-09-03", 60), task("2025-11-03", 60))
    agree(RETAINER)


def close(cli, month):
    return cli("close", f"--month=2025-{month}", "--output=books")


def refusal(cli, *options):
    results = [cli(*command, *options) for command in COMMANDS]
    assert [(result.code, result.out) for result in results] == [(2, b"")] * len(COMMANDS)
    return results[0].err


def test_a_year_whose_retainer_was_not_all_billed_stops(cli):
    assert [close(cli, month).code for month in ("09", "10", "11")] == [0, 0, 0]
    message = refusal(cli, *YEAR)
    assert "4500.00 USD was issued (2025-001, 2025-002, 2025-003)" in message
    assert "pisnap csv books" in message


def test_a_retainer_is_due_in_any_idle_month_that_was_not_closed(cli):
    assert bill(cli, "--month=2025-08")["total"] == "1500.00"
    assert bill(cli, "--from=2025-08-01", "--to=2025-12-31")["total"] == "7500.00"


def test_a_range_of_closed_months_is_what_was_issued_or_stops(cli):
    months = "--from=2025-09-01", "--to=2025-11-30"
    assert [close(cli, month).code for month in ("09", "10")] == [0, 0]
    assert bill(cli, *months)["total"] == "4500.00"  # November is open
    assert [cli(*command, *months).code for command in COMMANDS] == [0, 0, 0]
    unbilled = "3000.00 USD was issued (2025-001, 2025-002), and this comes to 15000.00 USD"
    assert unbilled in refusal(cli, *YEAR)  # ten months, up to October
    assert close(cli, "11").code == 0
    rows = table(cli.output(*COMMANDS[0], *months))
    assert [row["amount"] for row in rows] == ["1500.00"] * 3

    agree(RETAINER.replace("1500", "2000"))
    assert "4500.00 USD was issued" in refusal(cli, *months)
    assert "1500.00 USD was issued (2025-003)" in cli(*COMMANDS[1], "--month=2025-11").err
    agree("rate = 60")
    assert "and this comes to 120.00 USD" in refusal(cli)


def test_every_clients_statement_may_run_on_into_an_open_month(cli, sessions):
    agree('rate = 60\n[clients.beta]\nprojects = ["beta"]\nrate = 30')
    write(sessions, task("2025-11-04", 60, cwd="/w/beta"))
    assert close(cli, "09").code == 0
    for options in ([], ["--from=2025-09-01"], YEAR):
        rows = table(cli.output(*COMMANDS[0], *options))
        assert [(row["client"], row["amount"]) for row in rows if row["kind"] == "time"] == [
            ("acme", "120.00"),
            ("beta", "30.00"),
        ]


def test_a_void_statement_was_not_billed(cli):
    assert [close(cli, month).code for month in ("09", "10")] == [0, 0]
    cli.output("void", "2025-002", "--reason=Paused", "--books=books")
    assert "1500.00 USD was issued" in refusal(cli, "--from=2025-09-01", "--to=2025-10-31")


def test_the_browser_view_stops_too(cli):
    assert close(cli, "09").code == 0
    with serving() as server:
        page = server.page("statements/acme?from=2025-08-01&to=2025-11-30", 422)
        assert "1500.00 USD was issued (2025-001)" in page.select_one("#cause").text
        assert server.get("statements/acme?from=2025-09-01&to=2025-11-30").status == 200


def test_a_late_line_counts_for_the_month_of_its_work(cli, sessions):
    agree("rate = 60\ntax_percent = 10")
    write(sessions, task("2025-10-03", 60))
    assert close(cli, "09").code == 0
    write(sessions, task("2025-09-20", 30))
    assert cli("close", "--month=2025-10", "--output=books", "--late=carry").code == 0
    assert close(cli, "11").code == 0
    assert bill(cli, "--from=2025-10-01", "--to=2025-11-30")["total"] == "132.00"
    assert bill(cli, "--from=2025-08-01", "--to=2025-09-30")["total"] == "99.00"
    assert bill(cli, *YEAR)["total"] == "231.00"
    agree("rate = 70\ntax_percent = 10")
    assert "was issued" in refusal(cli, "--from=2025-10-01", "--to=2025-11-30")


def test_the_cents_that_each_month_rounded_are_no_stop(cli, sessions):
    agree("tax_percent = 19")
    write(sessions, task("2025-09-20", 1, 10.004), task("2025-11-20", 1, 10.004))
    assert [close(cli, month).code for month in ("09", "10", "11")] == [0, 0, 0]
    assert bill(cli, *YEAR)["total"] == "23.81"  # each month came to 11.90
    assert "23.80 USD was issued" in cli(*COMMANDS[1], *YEAR).err
