"""Who paid for a request, what a statement makes of that, and what the issuer paid in all."""

import json
import re
import shlex
import shutil
from decimal import Decimal

import pytest

from pisnap.render.seal import stated
from pisnap.sources.claude.parser import parse
from tests.agent_logs import ACME, DAY, SHOP, Claude, Codex
from tests.contracts import task
from tests.support import ROOT, by, configure, write

OCTOBER = "--month", "2026-10"
DOLLARS_3 = 200_000  # output tokens of Sonnet 4.5, at $15 a million
PLAN = '[subscriptions.max]\nfee = "200"\nproviders = ["anthropic"]\n'


def agree(general="", acme="", shop=""):
    configure(
        f'sources = ["all"]\n{general}\n[issuer]\nname = "S"\n'
        f'[clients.acme]\nprojects = ["{ACME}"]\n{acme}\n'
        f'[clients.shop]\nprojects = ["{SHOP}"]\n{shop}\n'
    )


def work(home, id, cwd, credential, /, output=DOLLARS_3, at=0, **message):
    log = Claude(id, cwd)
    if credential:
        log.route(credential)
    log.turn(at, output).lines[-1]["message"] |= message
    return log.save(home / ".claude")


def lines(cli, client):
    bill = cli.json("statement", "--client", client, *OCTOBER)["statement"]
    return {line["kind"]: line["amount"] for line in bill["lines"]}


def refusal(cli, client):
    done = cli("json", "statement", "--client", client, *OCTOBER, "-o", "-")
    assert (done.code, done.out) == (2, b"")
    return done.err


def figures(paid):
    return paid and tuple(paid[key] and Decimal(paid[key]) for key in ("metered", "fees", "total"))


def payers(path):
    log = parse(str(path), path.stat().st_size)
    rows = sorted(zip(log.requests.step, log.requests.action, strict=True))
    return [log.actions[action].payer for _, action in rows]


def test_a_resumed_session_has_each_requests_own_credential(home):
    log = Claude("a").route("login").asked(0, 1, is_login=True)
    log.route("key").route("login").asked(20, 1, is_login=False)
    log.route("login").route("key").asked(40, 1, is_login=True).turn(60, 1)
    assert payers(log.save(home)) == ["plan", "key", "plan", ""]


@pytest.mark.parametrize(
    "message",
    [
        {"id": "msg_bdrk_01"},
        {"id": "msg_vrtx_01"},
        {"model": "eu.anthropic.claude-sonnet-4-5-20250929-v1:0"},
        {"model": "claude-sonnet-4-5@20250929"},
    ],
)
def test_a_cloud_shows_in_a_requests_names(home, message):
    assert payers(work(home, "a", ACME, None, **message)) == ["cloud"]


@pytest.mark.parametrize(
    ("credential", "general", "terms", "due"),
    [
        ("login", "", "", {}),
        ("login", "", "bill_estimates = true", {}),
        ("login", "", "bill_subscriptions = true", {"estimate": "3.00"}),
        ("login", PLAN, "bill_subscriptions = true", {"subscription": "200.00"}),
        ("key", "", "", {"estimate": "3.00"}),
        ("key", PLAN, "", {"estimate": "3.00"}),
        ("key", '[providers]\nanthropic = "subscription"', "", {"estimate": "3.00"}),
        ("key", PLAN, "bill_estimates = false", {}),
        ("cloud", PLAN, "", {"estimate": "3.00"}),
        ("token", PLAN, "", {"subscription": "200.00"}),
        ("token", "", "bill_estimates = true", {"estimate": "3.00"}),
        (None, "", "bill_estimates = false", {}),
        (None, '[providers]\nanthropic = "subscription"', "bill_estimates = true", {}),
        (None, '[providers]\nanthropic = "metered"', "", {"estimate": "3.00"}),
    ],
)
def test_a_statement_goes_by_who_paid(cli, home, credential, general, terms, due):
    work(home, "a", ACME, credential)
    agree(general, terms)
    assert lines(cli, "acme") == due


def test_another_makers_plan_covers_a_key(cli, home):
    work(home, "a", ACME, "key", model="glm-5")
    agree(PLAN.replace("anthropic", "gateway"))
    assert lines(cli, "acme") == {"subscription": "200.00"}


@pytest.mark.parametrize(
    ("credential", "is_login", "due"),
    [
        ("login", None, {"subscription": "200.00"}),
        ("login", False, {"subscription": "200.00", "estimate": "3.00"}),
        ("key", None, {"estimate": "6.00"}),
        ("token", False, {"subscription": "200.00"}),
    ],
)
def test_a_subagent_has_its_launchers_credential(cli, home, credential, is_login, due):
    work(home, "a", ACME, credential)
    Claude("a", agent="b").asked(2, DOLLARS_3, is_login=is_login).save(home / ".claude")
    agree(PLAN)
    assert lines(cli, "acme") == due


def test_codex_on_a_plan_is_not_charged_and_in_a_cloud_it_is(cli, home):
    Codex(0, creator_account_id="x").turn(0, 100_000).save(home / ".codex")
    Codex(60, SHOP, creator_account_id="x", model_provider="azure").turn(60, 100_000).save(
        home / ".codex"
    )
    agree(acme="bill_estimates = true")
    assert lines(cli, "acme") == {}
    assert lines(cli, "shop") == {"estimate": "3.00"}  # GPT-5.5's output is $30 a million
    advice = cli("csv", "statement", "--client", "acme", *OCTOBER, "-o", "-").err
    assert 'providers = ["openai-codex"] and sources = ["codex"]' in advice


def test_an_unknown_payer_is_an_error_from_a_dollar_on_whose_lines_can_be_pasted(cli, home):
    work(home, "a", ACME, None)
    work(home, "b", SHOP, "token", 66_666)
    agree()
    assert lines(cli, "shop") == {}
    error = refusal(cli, "acme")
    assert "$3.00" in error
    assert cli("close", *OCTOBER, "-o", home / "books").err.endswith(error)
    section = re.search(r"(?s)  \[subscriptions.*?sources.*?\n", error)[0]
    agree(section.replace("...", "20"))
    assert lines(cli, "acme") == {"subscription": "15.00"}
    agree(acme=error.splitlines()[-1])
    assert lines(cli, "acme") == {"estimate": "3.00"}


def test_unpriced_usage_shifts_no_fee(cli, home):
    work(home, "a", ACME, "login")
    work(home, "b", SHOP, "login", model="claude-new")
    agree(PLAN)
    error = refusal(cli, "acme")
    closing = cli("close", *OCTOBER, "-o", home / "books")
    assert closing.code == 1
    assert b"FAIL  unpriced" in closing.out
    assert b'model = "anthropic/claude-new"' in closing.out
    assert not (home / "books" / "2026-10").exists()
    rows = cli.json("global", *OCTOBER)["clients"]["rows"]
    assert [row["paid"]["fees"] for row in rows] == [None, None]

    agree(PLAN + error[error.index("[[prices]]") :].replace("...", "45"))
    assert [lines(cli, key)["subscription"] for key in ("acme", "shop")] == ["50.00", "150.00"]


def test_the_command_on_a_page_reads_every_agent_that_shares_its_fee(cli, home, sessions):
    work(home, "a", ACME, "login")
    write(sessions, task("2026-10-05T09:00", 5, 9, SHOP))
    agree(PLAN)
    page = cli.output("snapshot", "statement", "--client=acme", *OCTOBER, "-o", "-")
    assert lines(cli, "acme") == {"subscription": "50.00"}  # $3 of $12
    _, *printed = shlex.split(stated(page, "command"))
    assert cli.output(*printed, "-o", "-") == page


def test_a_fee_that_one_client_bears_alone_needs_no_price(cli, home):
    work(home, "a", ACME, "login")
    work(home, "b", ACME, "login", model="claude-new")
    agree(PLAN)
    assert lines(cli, "acme") == {"subscription": "200.00"}


def test_close_stops_for_metered_usage_without_a_price(cli, home):
    work(home, "a", ACME, "key", model="claude-new")
    agree()
    arguments = "close", *OCTOBER, "-o", home / "books"
    assert b"FAIL  unpriced: 200,000 tokens" in cli(*arguments, "--force").out
    assert cli(*arguments, "--accept", "unpriced").code == 0


def test_a_fee_in_the_clients_currency_is_exact(cli, home):
    work(home, "a", ACME, "login")
    work(home, "b", SHOP, "login", 2 * DOLLARS_3)
    plan = PLAN.replace("200", "299997") + 'currency = "KRW"\n'
    won = 'currency = "KRW"\nexchange = "1391.7"'
    agree(plan, won)
    assert lines(cli, "acme") == {"subscription": "99999"}
    assert "subscriptions.max.exchange has no rate for 2026-10" in refusal(cli, "shop")
    assert figures(cli.json("global", *OCTOBER)["paid"]) == (0, None, None)

    agree(plan + 'exchange = { "2026-10" = "1499.985" }', won)
    assert lines(cli, "shop") == {"subscription": "133.33"}
    assert figures(cli.json("global", *OCTOBER)["paid"]) == (0, 200, 200)
    assert cli("close", *OCTOBER, "-o", home / "books").code == 0
    assert cli("verify", home / "books" / "2026-10" / "acme").code == 0


def test_paid_is_the_fee_and_the_metered_usage_in_all_and_for_each_client(cli, home, sessions):
    work(home, "a", ACME, "login")
    work(home, "b", SHOP, "login", 2 * DOLLARS_3)
    work(home, "c", SHOP, "key")
    write(sessions, task("2026-10-05T09:00", 5, 7, ACME))
    agree(PLAN + 'sources = ["claude"]')
    report = cli.json("global", *OCTOBER)
    assert figures(report["paid"]) == (10, 200, 210)
    acme, shop = (figures(row["paid"]) for row in by("key", report["clients"]["rows"]).values())
    assert (acme[0], shop[0], round(acme[1], 2), acme[1] + shop[1]) == (7, 3, Decimal("66.67"), 200)
    assert figures(cli.json("global", *OCTOBER, "--client", "shop")["paid"]) == shop
    assert cli.json("global", "--from", "2026-10-02", "--to", "2026-10-31")["paid"] is None
    assert cli.json("statement", "--client", "acme", *OCTOBER)["paid"] is None
    sentence = "Paid: $210.00, of which $10.00 by the token and $200.00 in plans’ fees."
    assert sentence in cli.output("snapshot", "global", *OCTOBER, "-o", "-").decode()
    assert sentence in cli.output("tui", "global", *OCTOBER).decode()


@pytest.mark.parametrize(
    ("credential", "model", "paid"),
    [
        ("login", "claude-sonnet-4-5", (0, None, None)),
        (None, "claude-sonnet-4-5", (None, 0, None)),
        ("key", "claude-new", (None, 0, None)),
    ],
)
def test_what_is_not_known_is_not_paid_as_zero(cli, home, credential, model, paid):
    work(home, "a", ACME, credential, model=model)
    agree()
    assert figures(cli.json("global", *OCTOBER)["paid"]) == paid
    shown = cli.output("monthly").decode()
    assert "unknown" in shown
    assert "$0.00" not in shown


def test_monthly_has_the_fee_of_a_month_without_work(cli, home):
    work(home, "a", ACME, "login")
    work(home, "b", ACME, "key", at=40 * DAY)
    agree(PLAN + "to = 2026-11-15")
    months = json.loads(cli.output("monthly", "--json"))
    assert [figures(row["paid"])[2] for row in months["rows"]] == [200, 200, 3]
    assert figures(months["paid"]) == (3, 400, 403)


@pytest.mark.parametrize(("start", "fees"), [("", 200), ("from = 2026-08-01", 600)])
def test_a_plan_is_paid_from_its_start_or_else_from_the_first_log(cli, home, start, fees):
    work(home, "a", ACME, "login")
    agree(PLAN + start)
    report = cli.json("global", "--from=2026-01-01", "--to=2026-10-31")
    assert figures(report["paid"]) == (0, fees, fees)


def test_an_archive_of_0_2_gains_the_payer_from_its_logs_and_keeps_it(cli):
    saved = ROOT / "tests" / "released" / "0.2-archives" / "claude"
    archive = shutil.copytree(saved / "archive", "archive")
    before = cli.json("global", "--archive", archive)
    on_a_key = "global", "--archive", archive, "--session", "698412ff"
    assert cli.json(*on_a_key)["paid"]["metered"] is None
    cli.output("archive", "--archive", archive, "--claude-dir", saved / "logs")
    assert cli.json("global", "--archive", archive)["totals"] == before["totals"]
    after = cli.json(*on_a_key)
    assert after["paid"]["metered"] == after["totals"]["cost"]["effective"]


@pytest.mark.parametrize("order", [1, -1])
def test_an_archive_without_payers_does_not_hide_one_with_them(cli, home, order):
    log = Claude("a").turn(0, DOLLARS_3)
    for archive in ("without", "with"):
        log.save(home / "logs")
        cli.output("archive", "--archive", archive, "--claude-dir", home / "logs")
        log.route("key")
    archives = ["--archive=without", "--archive=with"][::order]
    assert figures(cli.json("global", *archives)["paid"]) == (3, 0, 3)


def test_a_fee_without_sources_that_covers_two_agents_is_pointed_out(cli, home, sessions):
    work(home, "a", ACME, "login")
    write(sessions, task("2026-10-05T09:00", 5, 7, SHOP, model="anthropic/claude-sonnet-4-5"))
    agree(PLAN)
    advice = cli("csv", "statement", "--all-clients", *OCTOBER, "-o", "-").err
    assert "subscriptions.max covers Claude Code and Pi" in advice


def test_a_fee_that_is_in_no_clients_row_is_explained(cli, home):
    Claude("c1").turn(0, 1_000_000).save(home / ".claude")
    configure(
        '[subscriptions.max]\nfee = "200"\nproviders = ["anthropic"]\n'
        '[clients.acme]\nprojects = "acme-api"\n'
    )
    assert "than the rows" not in cli.page("global", "--month=2026-10").get_text()
    text = cli.page("global", "--from=2026-10-01", "--to=2026-11-30").get_text()
    assert "The total paid is $200.00 more than the rows, for plans in months" in text
