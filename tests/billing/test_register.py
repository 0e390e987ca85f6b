"""The register, the overview and the invoices follow from the books alone."""

import json
import re
import shutil
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

import pytest

from tests.billing.test_books import ACME, NOVEMBER, close, closed, overview
from tests.billing.test_closing import OCTOBER, PLAN, RELEASED, agree
from tests.contracts import task
from tests.support import cells, configure, table
from tools.pilog import SONNET

pytestmark = pytest.mark.usefixtures("no_pdf")

EUROS = 'rate = 50\ncurrency = "EUR"\nexchange = "0.8"\ntax_percent = 19'
FREE = 'no_charge = [{ from = 2026-11-09, to = 2026-11-09, reason = "Our mistake" }]'


@pytest.fixture
def work(sessions):
    def write(start, minutes, dollars=0, client="acme", year=2026, model=None):
        model = model or (SONNET if dollars else "ollama/llama3")
        log = task(f"{year}-{start}", minutes, dollars, f"/home/dev/{client}", model=model)
        return log.write(sessions)

    agree()
    return write


def register(cli, *options):
    return json.loads(cli.output("books", "--json", *options))


def margins(cli, *options):
    rows = register(cli, *options)["margins"]
    return {row["name"]: (row["revenue"], row["cost"], row["margin"]) for row in rows}


def void(cli, reference):
    cli.output("void", reference, "--reason=Wrong company", "--books=books")


def unbilled(month=NOVEMBER):
    rows = cells(overview(month), "unbilled")
    return [row[:2] for row in rows if "no logged cost" not in row[0]]


# The register


def test_a_year_is_what_was_issued_and_needs_no_logs_or_terms(cli, work, sessions):
    agree(acme="retainer = { fee = 1500, hours = 10 }")
    for month in ("09", "10", "11"):
        work(f"{month}-03T09:00", 60)
        closed(cli, "--date=2026-12-01", month=f"2026-{month}")
    shutil.rmtree(sessions)
    Path("pisnap.toml").unlink()

    rows = table(cli.output("csv", "books", "--year=2026"))
    assert [(row["reference"], row["total"]) for row in rows] == [
        (f"2026-00{number}", "1500.00") for number in (1, 2, 3)
    ]
    first = {
        "reference": "2026-001",
        "client": "acme",
        "month": "2026-09",
        "issued": "2026-12-01",
        "currency": "USD",
        "net": "1500.00",
        "tax": "0.00",
        "total": "1500.00",
        "status": "issued",
        "replaces": None,
    }
    assert list(rows[0].items()) == list((first | {"replaces": ""}).items())
    assert (register(cli)["schema"], register(cli)["statements"][0]) == ("pisnap.books/1", first)
    assert "4,500.00 USD" in cli("books").text


def test_totals_keep_years_and_currencies_apart_and_count_what_stands(cli, work):
    agree(acme="rate = 60", beta=EUROS, core="rate = 10")
    work("12-02T09:00", 60, 5, year=2025)
    closed(cli, month="2025-12")
    for day, client in enumerate(("acme", "beta", "core"), 1):
        work(f"01-0{day}T09:00", 60, client=client)
    closed(cli, month="2026-01")
    work("01-09T09:00", 30)
    closed(cli, "--correct", month="2026-01")
    void(cli, "2026-004")

    assert [(row["status"], row["replaces"]) for row in register(cli)["statements"]] == [
        *(("issued", None), ("replaced", None), ("issued", None)),
        *(("void", None), ("issued", "2026-002")),
    ]
    assert [tuple(row.values()) for row in register(cli)["totals"]] == [
        (2025, "acme", "USD", 1, "65.00", "0.00", "65.00"),
        (2025, None, "USD", 1, "65.00", "0.00", "65.00"),
        (2026, "beta", "EUR", 1, "50.00", "9.50", "59.50"),
        (2026, None, "EUR", 1, "50.00", "9.50", "59.50"),
        (2026, "acme", "USD", 1, "90.00", "0.00", "90.00"),
        (2026, None, "USD", 1, "90.00", "0.00", "90.00"),
    ]
    assert len(register(cli, "--year=2025")["statements"]) == 1
    assert margins(cli, "--year=2026") == {
        "acme": ("155.00", "5.00", "150.00"),
        "beta": ("62.50", "0.00", "62.50"),
    }


def test_no_charge_works_share_of_a_plan_is_a_cost(cli, work):
    agree(PLAN, acme=f"rate = 155\n{FREE}")
    work("11-02T09:00", 60)
    work("11-09T09:00", 60, 7)
    closed(cli)
    assert margins(cli) == {"acme": ("155.00", "200.00", "-45.00")}
    assert cells(overview(), "margin") == [["acme", "$155.00", "$200.00", "−$45.00"]]


def test_a_fixed_price_bears_the_cost_of_its_months_without_a_statement(cli, work):
    price = 'adjustments = [{ date = 2026-11-30, text = "Fixed price", amount = 100 }]'
    agree(acme=f'usage = "included"\n{price}')
    work("10-02T09:00", 60, 80)
    work("11-02T09:00", 60, 30)
    closed(cli, **OCTOBER)
    closed(cli)
    assert margins(cli) == {"acme": ("100.00", "110.00", "-10.00")}


def test_a_fee_is_counted_whole_whoever_used_it(cli, work):
    agree(PLAN + PLAN.replace("max", "pro").replace("anthropic", "openai").replace("200", "20"))
    for day, client in enumerate(("acme", "beta", "toy"), 1):
        work(f"11-0{day}T09:00", 60, 1, client)
    closed(cli)
    costs = {name: Decimal(cost) for name, (_, cost, _) in margins(cli).items()}
    assert costs.pop("Unused plans") == 20
    assert sorted(map(str, costs.values())) == ["66.66", "66.67", "66.67"]
    assert register(cli)["margin"]["cost"] == "220.00"


@pytest.mark.parametrize(
    ("terms", "model", "cause", "figures"),
    [
        ('currency = "EUR"\nusage = "included"', None, "no-exchange", (None, "5.00")),
        ("", "openai-codex/gpt-5", "no-fee", ("125.00", None)),
        ("", "acme/unheard-of", "no-price", ("125.00", None)),
        ("", SONNET, "no-payer", ("125.00", None)),
    ],
)
def test_an_unknown_figure_is_not_zero(cli, work, terms, model, cause, figures):
    agree(acme=f"rate = 60\n{terms}")
    work("11-02T09:00", 60, 5, model="x/y")
    work("11-03T09:00", 60, model=model)
    closed(cli, "--accept=unpriced")
    [row] = register(cli)["margins"]
    assert (row["revenue"], row["cost"], row["margin"], row["unknown"]) == (*figures, None, [cause])
    assert register(cli)["margin"]["margin"] is None
    assert cells(overview(), "margin")[0][3] == "unknown"


@pytest.mark.parametrize("terms", ["rate = 60", 'usage = "included"'])
def test_a_new_key_does_not_count_a_cost_twice(cli, work, terms):
    agree(acme=terms)
    work("11-02T09:00", 60, 5)
    closed(cli)
    if "rate" in terms:
        void(cli, "2026-001")
    configure(Path("pisnap.toml").read_text().replace("clients.acme", "clients.apex"))
    closed(cli, "--correct", "--client=apex")
    assert {name: cost for name, (_, cost, _) in margins(cli).items()} == {"apex": "5.00"}


@pytest.mark.parametrize("late", ["acme", "toy"])
def test_late_work_adds_its_cost_and_deleted_logs_shift_no_fee(cli, work, late):
    agree(PLAN + PLAN.replace("max", "pro").replace("anthropic", "openai").replace("200", "20"))
    work("10-02T09:00", 60, 3)
    logs = [
        work("10-03T09:00", 60, 1, "beta"),
        work("10-04T09:00", 9, 1, "beta", model="openai/o3"),
    ]
    closed(cli, **OCTOBER)
    for log in logs:
        log.unlink()
    work("10-28T09:00", 60, 7, late, model="x/y")
    closed(cli, "--late=waive")
    costs = {row[0]: row[2] for row in cells(overview("books/2026-10"), "margin")}
    gained = {"acme": "$157.00"} if late == "acme" else {"Unassigned work": "$7.00"}
    assert costs == {"acme": "$150.00", "beta": "$70.00"} | gained


def test_a_former_clients_work_is_not_unassigned(cli, work):
    work("11-02T09:00", 60, 5)
    work("11-03T09:00", 60, 7, "beta")
    closed(cli)
    agree(acme="rate = 30")
    closed(cli, "--correct", "--client=acme")
    assert margins(cli) == {"acme": ("35.00", "5.00", "30.00"), "beta": ("67.00", "7.00", "60.00")}
    assert unbilled() == []


def test_a_month_of_release_02_is_listed_and_its_cost_is_unknown(cli):
    shutil.copytree(RELEASED / "0.2/books", "books")
    sent = json.loads((NOVEMBER / "northwind/statement.json").read_bytes())
    [row], [earned] = register(cli)["statements"], register(cli)["margins"]
    assert (row["reference"], row["issued"]) == (sent["options"]["reference"], None)
    assert row["total"] == sent["statement"]["total"]
    assert (earned["cost"], earned["margin"]) == (None, None)
    assert sum(xero(cli)[0].values()) == Decimal(row["total"])

    page = b'<p class="eyebrow">Closed month \xc2\xb7 for you alone, not for a client</p>'
    for name in ("overview.html", "overview.v2.html"):
        (NOVEMBER / name).write_bytes(page)
    void(cli, row["reference"])
    assert [path.name for path in NOVEMBER.glob("*.html")] == ["overview.html"]
    assert [path.read_bytes() for path in NOVEMBER.glob("from-0.2/*")] == [page, page]
    assert cli("verify", "books").code == 0


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("books --books nowhere", 3, "no such folder"),
        ("books --books books/2026-11", 3, "holds no closed month"),
        ("books --year 26", 2, "--year"),
        ("csv books --client acme", 2, "takes no --client"),
        ("csv days --year 2026", 2, "--year goes with"),
        ("csv invoices --for xero", 2, "needs a month"),
        ("csv invoices --for xero --month 2026-10", 2, "2026-10 is not closed"),
        ("verify books/2026-11/overview.html", 2, "your own overview"),
    ],
)
def test_a_mistake_is_named(cli, work, command, code, message):
    work("11-02T09:00", 60)
    closed(cli)
    result = cli(*command.split())
    assert (result.code, result.text, message in result.err) == (code, "", True), result.err


# The overview


def test_a_month_has_one_overview_and_it_is_current(cli, work):
    work("11-02T09:00", 60)
    work("11-03T09:00", 30, client="beta")
    closed(cli, "--client=acme")
    assert unbilled() == [["beta: not closed yet in 1 session", "–"]]
    closed(cli, "--client=beta")
    assert unbilled() == []
    void(cli, "2026-001")
    assert [row[1] for row in cells(overview(), "due")] == ["2026-002"]
    assert "Wrong company" in cells(overview(), "withdrawn")[0][0]
    assert unbilled() == [["acme: work on 2026-001, now void 60.00 USD before tax", "–"]]
    closed(cli)
    assert ([row[1] for row in cells(overview(), "due")], unbilled()) == (
        ["2026-003", "2026-002"],
        [],
    )
    assert [path.name for path in NOVEMBER.glob("*.html")] == ["overview.html"]


@pytest.mark.parametrize("options", [(), ("--draft",)])
def test_all_that_is_not_billed_is_listed(cli, work, options):
    agree(acme=f"rate = 60\n{FREE}", beta="", core="retainer = { fee = 100, hours = 1 }", dune=FREE)
    work("11-02T09:00", 60)
    work("11-09T09:00", 5)
    work("11-03T09:00", 10, 1, "beta")
    work("11-04T09:00", 75, client="core")
    work("11-09T12:00", 20, 1, "dune")
    work("11-05T09:00", 25, 2, "toy")
    closed(cli, *options)
    rows = unbilled("books/drafts/2026-11" if options else NOVEMBER)
    assert rows == [
        ["Unassigned: work in toy usage worth $2.00", "25 min"],
        ["acme: work at no charge (Our mistake)", "5 min"],
        ["beta: time, as no rate is set", "10 min"],
        ["core: time beyond the retainer, as no rate is set", "15 min"],
        ["dune: time, as no rate is set", "20 min"],
        ["dune: work at no charge (Our mistake)", "–"],
    ]


def test_late_work_shows_in_its_own_month(cli, work):
    october = "books/2026-10"
    for client in ("acme", "beta"):
        work("10-02T09:00", 60, 1, client)
    closed(cli, **OCTOBER)
    for client in ("acme", "beta"):
        work("10-28T09:00", 30, 2, client)
    closed(cli, "--client=acme", "--late=carry")
    closed(cli, "--client=beta", "--late=waive")
    assert unbilled(october) == [["beta: late work, waived 32.00 USD before tax", "–"]]
    assert cells(overview(october), "margin") == [
        ["acme", "$93.00", "$3.00", "$90.00"],
        ["beta", "$61.00", "$3.00", "$58.00"],
    ]
    assert "32.00 USD of late work of 2026-10 is billed on 2026-003" in overview(october).text
    assert "beta: 32.00 USD of late work of 2026-10 was waived" in overview().text
    void(cli, "2026-003")
    assert "acme: late work on 2026-003, now void 32.00 USD" in unbilled(october)[1][0]
    closed(cli, "--late=carry")
    assert len(unbilled(october)) == 1


def test_late_work_is_listed_until_it_is_carried(cli, work):
    for client in ("acme", "beta"):
        work("10-02T09:00", 60, 1, client)
    closed(cli, **OCTOBER)
    for client in ("acme", "beta"):
        work("10-28T09:00", 30, 2, client)
    closed(cli, "--client=acme", "--correct", **OCTOBER)
    assert unbilled("books/2026-10") == [["beta: late or moved work in 1 session", "–"]]
    close(cli, "--draft")
    [notice] = overview("books/drafts/2026-11").select(".notice:has(br)")
    assert re.search("beta has 32.00 USD of late work.*--late carry", notice.text)
    closed(cli, "--late=carry")
    assert unbilled("books/2026-10") == []


def test_a_remark_on_an_earlier_month_goes_once_that_is_closed(cli, work):
    for month in ("09", "10", "11"):
        work(f"{month}-02T09:00", 60)
    closed(cli, month="2026-09")
    closed(cli)
    work("11-03T09:00", 60, client="beta")
    closed(cli, "--client=beta", "--correct")
    assert "work of 2026-10" in overview().text
    closed(cli, **OCTOBER)
    assert "work of 2026-10" not in overview().text


def test_an_overview_that_cannot_be_written_does_not_hide_what_was_issued(cli, work):
    work("11-02T09:00", 60)
    (NOVEMBER / "overview.html").mkdir(parents=True)
    result = close(cli, "--client=acme", "--correct")
    assert ("issued 2026-001" in result.text, "overview is stale" in result.err) == (True, True)


# Xero


def xero(cli):
    """Each invoice's total as Xero adds it up, the rows, and what is left to do by hand."""
    result = cli("csv", "invoices", "--for=xero", "--month=2026-11", "--output=xero.csv")
    assert result.code == 0, result.err
    rows, totals = table(Path("xero.csv").read_bytes()), {}
    for row in rows:
        amount = Decimal(row["*Quantity"]) * Decimal(row["*UnitAmount"])
        parts = (amount, Decimal(row["TaxAmount"]))
        line = sum(part.quantize(Decimal("0.01"), ROUND_HALF_UP) for part in parts)
        totals[row["*InvoiceNumber"]] = totals.get(row["*InvoiceNumber"], 0) + line
    return totals, rows, result.err


def test_xeros_lines_add_up_where_its_own_tax_would_not(cli, work):
    """19% of 10.03, 10.03 and -1.02 is 1.91 + 1.91 - 0.19 = 3.63 by line, and 3.62 of their sum."""
    discount = 'adjustments = [{ date = 2026-11-02, text = "=Discount", amount = "-1.02" }]'
    yen = 'rate = 14000\ncurrency = "JPY"\nexchange = 150\ntax_percent = 10'
    agree(acme=f'name = "Acme, Inc."\nrate = "10.03"\ntax_percent = 19\n{discount}', beta=yen)
    work("11-02T09:00", 60, 10.03)
    work("11-03T09:00", 21, 0.1, "beta")
    closed(cli, "--date=2026-12-03")
    totals, rows, by_hand = xero(cli)
    assert (totals, by_hand) == ({"2026-001": Decimal("22.66"), "2026-002": 5407}, "")
    assert len(rows[0]) == 29
    assert {name: cell for name, cell in rows[0].items() if cell} == {
        "*ContactName": "Acme, Inc.",
        "*InvoiceNumber": "2026-001",
        "Reference": "November 2026",
        "*InvoiceDate": "2026-12-03",
        "Total": "22.66",
        "*Quantity": "1",
        "*Description": "Agent working time, November 2026: 1.00 h at 10.03 USD",
        "*UnitAmount": "10.03",
        "TaxAmount": "1.91",
        "Currency": "USD",
    }
    assert (rows[2]["*Description"][:2], rows[2]["*UnitAmount"]) == ("'=", "-1.02")


def test_what_xero_would_book_wrongly_is_left_out_and_named(cli, work):
    dinars = 'rate = "1.005"\ncurrency = "KWD"\nexchange = "0.3"'
    credit = 'adjustments = [{ date = 2026-11-02, text = "Refund", amount = -9 }]'
    agree(acme="rate = 60", beta="rate = 60", core="rate = 60", dune=dinars, echo=credit)
    for day, client in enumerate(("acme", "beta", "core", "dune"), 1):
        work(f"11-0{day}T09:00", 60, client=client)
    closed(cli)
    work("11-09T09:00", 30)
    closed(cli, "--correct")
    void(cli, "2026-002")
    totals, _, by_hand = xero(cli)
    assert totals == {"2026-003": 60}
    assert "2026-006 (acme, 90.00 USD) is left out, as it replaces 2026-001" in by_hand
    assert [line.split()[1] for line in by_hand.splitlines()] == [
        *("2026-002", "2026-004", "2026-005", "2026-006")
    ]


def test_an_invoice_is_not_made_from_a_folder_that_is_gone(cli, work):
    work("11-02T09:00", 60)
    closed(cli)
    shutil.rmtree(ACME)
    result = cli("csv", "invoices", "--for=xero", "--month=2026-11")
    assert (result.code, result.text, "2026-001" in result.err) == (3, "", True)
    assert margins(cli) == {"acme": ("60.00", "0.00", "60.00")}
