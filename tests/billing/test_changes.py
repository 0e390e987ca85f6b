"""Terms that change, contracts that begin and end, and usage that a price includes."""

import json

import pytest

from tests.contracts import NOVEMBER, SHOP, agree, amounts, bill, task
from tests.support import table, write

ACME = "statement", "--client", "acme"
RETAINER = "retainer = { fee = 1000, hours = 1 }\n"
MAX = '[subscriptions.max]\nfee = 200\nproviders = "anthropic"\n'


def change(day, terms):
    return f"[[clients.acme.changes]]\nfrom = {day}\n{terms}\n"


def totals(cli):
    return [bill(cli, "--month", f"2026-{month}")["total"] for month in (10, 11, 12)]


@pytest.fixture
def autumn(sessions):
    """Two hours and $10 in each of October, November and December."""
    write(sessions, *(task(f"2026-{month}-03T09:00", 120, 10) for month in (10, 11, 12)))


def test_each_month_is_billed_under_its_own_terms_whatever_the_order_of_changes(cli, autumn):
    december = change("2026-12-01", "retainer = false\nrate = 100")
    agree("rate = 60\n" + december + change("2026-11-01", f"{RETAINER}markup_percent = 50"))
    assert totals(cli) == ["130.00", "1075.00", "215.00"]


def test_a_later_change_leaves_a_saved_statement_and_an_open_range_alone(cli, autumn, tmp_path):
    agree("rate = 60\n")
    assert cli("snapshot", *ACME, *NOVEMBER, "--output", tmp_path / "a.html").code == 0
    agree("rate = 60\n" + change("2027-01-01", "rate = false"))
    assert cli("verify", tmp_path / "a.html").code == 0
    assert cli.json(*ACME)["statement"]["total"] == "390.00"


@pytest.mark.parametrize(
    "terms", [change("2026-11-01", "rate = 90"), f"{RETAINER}from = 2026-11-15"]
)
@pytest.mark.parametrize("days", [(), ("--from", "2026-10-01", "--to", "2026-11-30")])
def test_a_statement_across_a_change_is_refused(cli, autumn, terms, days):
    agree(f"rate = 60\n{terms}")
    result = cli("json", *ACME, *days)
    assert result.code == 2
    assert "--to 2026-10-31 and then --from 2026-11-01" in result.err


def test_a_table_is_refused_only_across_a_change_that_bears_on_it(cli, autumn):
    agree("rate = 60\n" + change("2026-11-01", 'rate = 90\nusage = "included"'))
    assert len(table(cli("csv", "timesheet").out)) == 3
    assert "change on 2026-11-01" in cli("csv", "ledger", "--client", "acme").err


def test_no_retainer_is_due_outside_the_contract(cli, autumn):
    agree(f"rate = 60\n{RETAINER}from = 2026-11-02\nto = 2026-11-20")
    assert totals(cli) == ["130.00", "1070.00", "130.00"]
    assert bill(cli, "--month", "2026-09")["total"] == "0.00"
    assert "outside the contract" in cli("json", *ACME, "--month", "2026-12").err


def test_a_budget_can_change(cli, autumn):
    agree("budget = 5\n" + change("2026-11-01", "budget = 20"))
    assert [cli("check", "--month", month).code for month in ("2026-10", "2026-11")] == [1, 0]


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        (change("2026-11-15", "rate = 1"), "changes.1: `from` must be the first day of a month"),
        (change("2026-11-01", "rate = 1") * 2, "two changes from 2026-11-01"),
        (change("2026-11-01", "rat = 1"), "clients.acme.changes.1.rat (did you mean rate?)"),
        (change("2026-11-01", ""), "changes nothing"),
        (change("2026-11-01", "to = 2026-11-30"), "takes no `to`"),
        (change("2026-11-01", 'projects = "x"'), "`projects` cannot be changed by month"),
        (change("2026-11-01", 'rate = "1.200"'), 'changes.1.rate: "1.200" is doubtful'),
        (change("2026-11-01", "tax_percent = 0.19"), '"0.19" is doubtful'),
        (change("2026-11-01", "exchange = 2"), "its currency is USD"),
        ("rate = 9\n" + change("2026-11-01", 'currency = "JPY"'), "its `rate` is for USD"),
        ("[[clients.acme.changes]]\nrate = 1", "changes.1.from is missing"),
        ("[clients.acme.changes]\nrate = 1", "[[clients.acme.changes]], with two brackets"),
        ("from = 2026-11-02\nto = 2026-11-01", "`to` is before `from`"),
    ],
)
def test_a_mistyped_change_is_named(cli, autumn, terms, message):
    agree(terms)
    result = cli("json", *ACME, *NOVEMBER)
    assert result.code == 2
    assert message in result.err


def test_included_usage_is_not_billed_or_priced_and_keeps_its_share_of_a_fee(cli, sessions):
    write(sessions, task("2026-11-03T09:00", 60, 30), task("2026-11-04T09:00", 60, 10, SHOP))
    terms = 'rate = 60\nusage = "included"\nmarkup_percent = 10\n[clients.shop]\nprojects = "shop"'
    agree(terms, MAX)
    assert amounts(bill(cli)) == [("time", "60.00")]
    assert cli.json("statement", "--client", "shop", *NOVEMBER)["statement"]["total"] == "50.00"


def test_a_fixed_price_closes_with_no_cost_in_its_folder(cli, sessions, tmp_path):
    write(sessions, task("2026-11-03T09:00", 120, 43.21))
    price = 'adjustments = [{ date = 2026-11-30, text = "Fixed price", amount = 12000 }]\n'
    agree(price + change("2026-11-01", 'usage = "included"'))
    assert cli("close", *NOVEMBER, "--output", tmp_path / "books").code == 0
    folder = tmp_path / "books/2026-11/acme"
    assert json.loads((folder / "statement.json").read_text())["statement"]["total"] == "12000.00"
    assert not any("43.2" in file.read_text() for file in folder.glob("*.json"))
    assert cli("verify", folder).code == 0
