"""A statement that is worked out afresh never passes for more than was, or can be, billed."""

from pathlib import Path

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


def test_a_retainer_does_not_reach_back_before_the_first_work(cli):
    message = refusal(cli, *YEAR)
    assert "for 2025-01, but its first work is on 2025-09-03" in message
    assert "pisnap csv books" in message
    assert refusal(cli, "--month=2025-08").endswith("  from = 2025-09-01\n")
    assert (close(cli, "08").code, Path("books").exists()) == (2, False)

    agree(RETAINER + message.splitlines()[-1])
    assert bill(cli, "--month=2025-08")["total"] == "0.00"
    assert bill(cli, "--from=2025-09-01", "--to=2025-11-30")["total"] == "4500.00"


def test_a_retainer_is_due_in_an_idle_month_of_the_contract(cli):
    assert bill(cli, "--month=2025-10")["total"] == "1500.00"
    assert bill(cli, "--from=2025-09-01", "--to=2025-12-31")["total"] == "6000.00"
    for dated in (f"{RETAINER}from", f"[[clients.acme.changes]]\n{RETAINER}from"):
        agree(f"{dated} = 2025-07-01")
        assert bill(cli, "--month=2025-07")["total"] == "1500.00"


def test_a_client_with_no_work_is_billed_a_month_at_a_time(cli):
    agree(RETAINER, projects='"other"')
    assert "but it has no work" in refusal(cli, *YEAR)
    assert bill(cli, "--month=2025-08")["total"] == "1500.00"


def test_an_earlier_statement_shows_that_the_contract_had_begun(cli):
    agree(RETAINER + "from = 2025-07-01")
    assert close(cli, "07").code == 0
    agree(RETAINER)
    assert "for 1500.00 USD" in close(cli, "08").text


@pytest.mark.parametrize(
    "terms", [RETAINER, 'adjustments = [{ date = 2999-01-05, text = "Launch", amount = "1500" }]']
)
def test_months_to_come_are_billed_only_one_at_a_time(cli, terms):
    agree(terms)
    assert "which has not begun" in refusal(cli, "--from=2998-12-01", "--to=2999-01-31")
    assert bill(cli, "--month=2999-01")["total"] == "1500.00"


def test_a_range_of_closed_months_is_what_was_issued_or_stops(cli):
    months = "--from=2025-09-01", "--to=2025-11-30"
    assert [close(cli, month).code for month in ("09", "10")] == [0, 0]
    unclosed = "3000.00 USD was issued (2025-001, 2025-002), and this comes to 4500.00 USD"
    assert unclosed in refusal(cli, *months)
    assert close(cli, "11").code == 0
    rows = table(cli.output(*COMMANDS[0], *months))
    assert [row["amount"] for row in rows] == ["1500.00"] * 3

    agree(RETAINER.replace("1500", "2000"))
    assert "4500.00 USD was issued" in refusal(cli, *months)
    assert "1500.00 USD was issued (2025-003)" in cli(*COMMANDS[1], "--month=2025-11").err
    agree("rate = 60")
    assert "and this comes to 120.00 USD" in refusal(cli)


def test_a_void_statement_was_not_billed(cli):
    assert [close(cli, month).code for month in ("09", "10")] == [0, 0]
    cli.output("void", "2025-002", "--reason=Paused", "--books=books")
    assert "1500.00 USD was issued" in refusal(cli, "--from=2025-09-01", "--to=2025-10-31")


def test_the_browser_view_stops_too(cli):
    assert close(cli, "09").code == 0
    with serving() as server:
        page = server.page("statements/acme?from=2025-09-01&to=2025-11-30", 422)
        assert "1500.00 USD was issued (2025-001)" in page.select_one("#cause").text
        assert server.get("statements/acme?month=2025-09").status == 200
