"""Usage with no logged cost is priced, and every figure says how much of it is estimated."""

from decimal import Decimal

import pytest
from msgspec.structs import replace

from pisnap.prices import table as price_table
from tests.checks import assert_adds_up
from tests.support import ROOT, by, cells, configure, table, write
from tools.pilog import GPT, LOCAL, OPUS, SONNET, Log, usage

NOVEMBER = "--month", "2026-11"
STATEMENT = "statement", "--client", "acme", *NOVEMBER
ACME = '[issuer]\nname = "Me"\n[clients.acme]\nprojects = "acme-api"\n'


def unlogged(log, counts, model, **extra):
    log.turn(counts, model, usage=usage(counts, model, **extra) | {"cost": {"total": 0}})


def costs(usage):
    return [Decimal(usage["cost"][key]) for key in ("total", "effective", "estimated")]


@pytest.fixture
def mixed(sessions):
    """$3 logged on Sonnet, and a million tokens each without a cost on Opus ($5) and locally."""
    log = Log()
    log.turn((1_000_000, 0, 0, 0))
    unlogged(log, (1_000_000, 0, 0, 0), OPUS)
    log.turn((1_000_000, 0, 0, 0), LOCAL)
    write(sessions, log)
    return log


def test_the_logged_total_stays_and_the_effective_cost_leads(cli, mixed):
    report = cli.json("session", mixed.id)
    assert_adds_up(report)
    assert costs(report["totals"]) == [3, 8, 5]
    assert [report["totals"]["tokens"][key] for key in ("unpriced", "estimated")] == [2e6, 1e6]
    assert [(row["name"], row["costPercent"]) for row in report["models"]] == [
        (OPUS, "62.5"),
        (SONNET, "37.5"),
        (LOCAL, "0.0"),
    ]
    rows = [row for row in report["session"]["ledger"] if row["model"]]
    assert [row["confidence"] for row in rows] == ["native", "estimated", "unpriced"]
    assert [Decimal(row["effectiveCost"]) for row in table(cli.output("csv", "ledger"))] == [
        3,
        5,
        0,
    ]


def test_the_page_the_terminal_and_the_gates_say_what_is_estimated_and_what_is_missing(cli, mixed):
    page, name = cli.page("global"), price_table.shipped_table().name
    assert page.select_one("#total-cost").text == "$8.00"
    assert "which cost at least $8.00." in page.text
    assert f"$5.00 of the cost is estimated, using price table {name}." in page.text
    assert "1,000,000 tokens are unpriced" in page.text
    assert [row[-1] for row in cells(page, "models")] == ["~$5.00", "$3.00", "unpriced"]
    assert "$5.00 of the cost is estimated" in cli("tui", "global").text
    gate = f"FAIL  cost: $8.00 ($5.00 estimated; price table {name}), limit $7.00\n"
    assert cli("check", "--max-cost", "7")[:2] == (1, gate.encode())
    configure(ACME + "budget = 7")
    assert cli("check").code == 1


def test_each_request_is_priced_at_its_own_tier_and_by_each_kind_of_cache_write(cli, sessions):
    log = Log()
    for _ in range(2):  # together, but not each, above the tier at 200,000
        unlogged(log, (100_000, 1000, 50_000, 50_000), SONNET, cacheWrite1h=10_000)
    unlogged(log, (200_001, 0, 0, 0), SONNET)
    write(sessions, log)
    # 0.30 + 0.015 + 0.015 + 0.15 + 0.06 each, and 200,001 at $6.
    assert costs(cli.json("global")["totals"])[1] == 2 * Decimal("0.54") + Decimal("1.200006")


def test_the_period_before_is_compared_by_effective_cost(cli, mixed, sessions):
    october = Log("2026-10-02")
    unlogged(october, (800_000, 0, 0, 0), OPUS)
    write(sessions, october)
    previous = cli.json("global", *NOVEMBER)["previous"]
    assert (Decimal(previous["effectiveCost"]), previous["costChangePercent"]) == (4, "100.0")


@pytest.mark.parametrize(
    ("price", "wanted"),
    [
        ('model = "claude-opus-*"\ninput = 2', [3, 5, 2]),
        ('model = "*"\ninput = 2', [3, 7, 4]),
        ('model = "*"\ninput = 2\noverride = true', [3, 6, 6]),
        ('model = "*sonnet*"\ninput = 9\noverride = true\nabove = 999_999', [3, 14, 14]),
        ('model = "*sonnet*"\ninput = 9\noverride = true\nabove = 1_000_000', [3, 8, 5]),
        ('model = "*"\ninput = 2\noverride = true\nto = 2026-11-01', [3, 8, 5]),
    ],
)
def test_configured_prices_beat_the_table_and_may_override_the_log(cli, mixed, price, wanted):
    configure(f"[[prices]]\nfrom = 2026-11-01\noutput = 0\n{price}")
    assert costs(cli.json("global")["totals"]) == wanted


def test_a_summary_of_many_requests_is_not_priced_as_one_long_one(cli, sessions):
    parent = Log()
    parent.turn((0, 0, 0, 0), tools=["subagent"])
    child = parent.child()
    for _ in range(2):
        unlogged(child, (150_000, 0, 0, 0), SONNET)
    parent.collect(child)
    write(sessions, parent)
    assert costs(cli.json("global")["totals"])[1] == Decimal("0.9")


def test_a_statement_leaves_the_tables_estimates_off_and_tells_the_issuer(cli, mixed):
    configure(ACME)
    report = cli.json(*STATEMENT)
    assert (report["statement"]["total"], costs(report["totals"])) == ("3.00", [3, 3, 0])
    assert (report["statement"]["unpricedTokens"], report["prices"]["table"]) == (2_000_000, None)
    assert "an estimated $5.00 at list prices is left off" in cli("json", *STATEMENT).err


@pytest.mark.parametrize(
    ("markup", "price"), [("", 5), ('markup_percent = 20\nmarkup = "folded"', 6)]
)
def test_a_statement_that_bills_estimates_lists_their_prices(cli, mixed, markup, price):
    configure(f"{ACME}bill_estimates = true\n{markup}")
    lines = by("kind", cli.json(*STATEMENT)["statement"]["lines"])
    assert Decimal(lines["estimate"]["amount"]) == price
    page = cli.page(*STATEMENT)
    assert cells(page, "prices") == [[OPUS], ["Input", "1,000,000", str(price), f"{price}.0000"]]
    assert [f"{LOCAL} unpriced", "1,000,000", "–"] in cells(page, "models")
    assert "left off" not in cli("json", *STATEMENT).err


def test_an_overridden_cost_moves_to_the_estimate_line(cli, mixed):
    price = '[[prices]]\nmodel = "*sonnet*"\nfrom = 2026-11-01\ninput = 2\noutput = 0\n'
    configure(f"{ACME}{price}override = true")
    lines = cli.json(*STATEMENT)["statement"]["lines"]
    assert [(line["kind"], line["amount"]) for line in lines] == [("estimate", "2.00")]


def test_a_subscriptions_estimate_is_not_billed(cli, sessions):
    log = Log()
    unlogged(log, (1_000_000, 0, 0, 0), GPT.replace("openai", "openai-codex"))
    write(sessions, log)
    configure(f'[providers]\nopenai-codex = "subscription"\n{ACME}bill_estimates = true')
    bill = cli.json(*STATEMENT)["statement"]
    assert (bill["total"], bill["subscriptionEstimate"]) == ("0.00", "1.250000000")


@pytest.mark.parametrize("target", [["global", *NOVEMBER], STATEMENT])
@pytest.mark.parametrize(("command", "file"), [("json", "a.json"), ("snapshot", "a.html")])
@pytest.mark.parametrize("factor", [1, 2])
def test_other_prices_fail_verify_and_another_name_for_the_table_does_not(
    cli, mixed, monkeypatch, target, command, file, factor
):
    configure(ACME + "bill_estimates = true")
    shipped = price_table.shipped_table()
    with monkeypatch.context() as earlier:
        anthropic = shipped.vendors[0]
        models = [
            replace(one, rates=[r.times(factor) for r in one.rates]) for one in anthropic.models
        ]
        earlier.setattr(shipped, "vendors", [replace(anthropic, models=models)])
        earlier.setattr(shipped, "name", "2026-01-01, from genai-prices 0.1.0")
        cli.output(command, *target, "--no-cache", "-o", file)
    result = cli("verify", file)
    holds = 0 if command == "json" else 4
    assert result.code == (holds if factor == 1 else 1)
    assert "another price table" in result.text or result.code == 4


@pytest.mark.parametrize("name", ["global.json", "global.html", "session.json", "session.html"])
def test_a_first_release_report_of_logs_with_hour_writes_is_a_corrected_figure(cli, name):
    folder = ROOT / "tests" / "released" / "0.1-hour-writes"
    logs = "--session-dir", folder / "sessions"
    assert cli.json("global", *logs)["totals"]["tokens"]["cacheWrite1h"] == 30_000
    result = cli("verify", folder / name, *logs)
    assert (result.code, "CHANGELOG.md" in result.text) == (1, True)


def test_the_charts_table_marks_each_estimate(cli, mixed, sessions):
    later = Log("2026-11-03")
    later.turn((1_000_000, 0, 0, 0), OPUS)
    write(sessions, later)
    page = cli.page("global")
    assert [row[1:] for row in cells(page, "cost") + cells(page, "cost", "tfoot")] == [
        ["~$5.00", "$3.00", "unpriced", "~$8.00"],
        ["$5.00", "–", "–", "$5.00"],
        ["~$10.00", "$3.00", "–", "~$13.00 *"],
    ]


def test_an_override_keeps_a_cost_that_has_no_tokens_to_price(cli, sessions):
    log = Log()
    log.turn((1_000_000, 0, 0, 0))
    log.turn((0, 0, 0, 0), usage=usage((0, 0, 0, 0)) | {"cost": {"total": 5}})
    write(sessions, log)
    configure('[[prices]]\nmodel = "*"\nfrom = 2026-11-01\ninput = 2\noutput = 0\noverride = true')
    assert costs(cli.json("global")["totals"]) == [8, 7, 2]
