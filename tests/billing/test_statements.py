"""Statements pass a calculator check, and hold nothing of any other client."""

import json
import tomllib
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import by, cells, codes, configure, scenario, table, tokens, write
from tools.pilog import GPT, LOCAL, Log, ms, usage
from tools.worklog import work_record, write_worklog

MINUTE = 60_000
ACME = '[clients.acme]\nprojects = ["/home/dev/acme-*"]\n'
SHOP = '[clients.shop]\nprojects = ["/home/dev/shop"]\n'
STATEMENT = "statement", "--client", "acme", "--month", "2026-11"


def task(start, minutes, tokens=1_000_000, cwd="/home/dev/acme-api", **fields):
    """A million input tokens cost three dollars."""
    log = Log(start, cwd)
    log.prompt(0)
    log.reply((tokens, 0, 0, 0), took_ms=round(minutes * MINUTE), **fields)
    return log


@pytest.fixture
def bill(cli, sessions):
    write(
        sessions, task("2026-11-02T09:00", 8), task("2026-11-02T11:00", 2), task("2026-11-03", 6.5)
    )

    def bill(terms, before=""):
        configure(before + ACME + terms)
        return cli.json(*STATEMENT)["statement"]

    return bill


def amounts(statement):
    return [(line["kind"], line["amount"]) for line in statement["lines"]]


def test_a_statement_worked_out_by_hand(bill):
    statement = bill(
        'currency = "eur"\nrate = 90\nmarkup_percent = "10"\ntax_percent = 19\n'
        'rounding = { minutes = 15, mode = "up", per = "day" }\nexchange = { "2026-11" = 0.92 }'
    )
    assert [(line["quantity"], line["rate"], line["amount"]) for line in statement["lines"]] == [
        ("0.50", "90", "45.00"),
        ("9.00", "0.92", "8.28"),
        ("8.28", "0.1", "0.83"),
        ("54.11", "0.19", "10.28"),
    ]
    assert (statement["currency"], statement["total"]) == ("EUR", "64.39")
    assert (statement["time"]["rawMs"], statement["time"]["billedMs"]) == (
        16.5 * MINUTE,
        30 * MINUTE,
    )


@pytest.mark.parametrize(
    ("mode", "per", "billed"),
    [
        ("up", "task", 12 + 6 + 12),
        ("up", "day", 12 + 12),
        ("up", "period", 18),
        ("down", "task", 12),
        ("down", "day", 12),
        ("down", "period", 12),
        ("nearest", "task", 12),
        ("nearest", "day", 18),
        ("nearest", "period", 18),
    ],
)
def test_rounding_tasks_of_8_and_2_minutes_on_one_day_and_6_5_on_the_next(bill, mode, per, billed):
    rounding = f'rounding = {{ minutes = 6, mode = "{mode}", per = "{per}" }}'
    assert amounts(bill(f"rate = 60\n{rounding}"))[0] == ("time", f"{billed}.00")


def test_rounding_per_task_bills_parallel_and_overnight_tasks_once(cli, sessions):
    write(
        sessions,
        task("2026-11-02T09:00", 5),
        task("2026-11-02T09:01", 5),
        task("2026-11-02T23:58", 4),
    )
    configure(ACME + 'rate = 60\nrounding = { minutes = 15, mode = "up", per = "task" }')
    assert cli.json(*STATEMENT)["statement"]["time"]["billedMs"] == 30 * MINUTE


@pytest.mark.parametrize(
    ("currency", "rate", "amount"), [("JPY", "150.5", "1355"), ("KWD", "0.3075", "2.768")]
)
def test_amounts_have_the_currencys_digits_and_round_half_up(bill, currency, rate, amount):
    statement = bill(f'currency = "{currency}"\nexchange = {{ "2026-11" = "{rate}" }}')
    assert (amounts(statement), statement["total"]) == ([("usage", amount)], amount)


def test_the_page_writes_numbers_in_the_clients_locale(bill, cli):
    bill('currency = "EUR"\nlocale = "de-DE"\nrate = "9000.125"\nexchange = { "2026-11" = 1 }')
    page = cli.page(*STATEMENT, "--reference", "<b>41")
    assert cells(page, "lines")[0][1:] == ["0,275 h", "9.000,125\xa0€/h", "2.475,03\xa0€"]
    assert all(text in page.text for text in ("<b>41", "agent working time", "inferred"))


def test_each_month_needs_its_own_exchange_rate(bill, cli, sessions):
    bill('currency = "EUR"\nexchange = { "2026-11" = "0.5" }')
    write(sessions, task("2026-12-01", 1))
    result = cli("json", "statement", "--client", "acme")
    assert (result.code, result.out) == (2, b"")
    assert "clients.acme.exchange has no rate for 2026-12" in result.err
    bill('currency = "EUR"\nexchange = { "2026-11" = "0.5", "2026-12" = "2" }')
    both = cli.json("statement", "--client", "acme")["statement"]
    assert amounts(both) == [("usage", "4.50"), ("usage", "6.00")]


def test_a_folded_markup_cannot_be_read_from_any_figure(bill, cli):
    assert amounts(bill('markup_percent = 25\nmarkup = "folded"')) == [("usage", "11.25")]
    for output in (cli.output("json", *STATEMENT), cli.html(*STATEMENT)):
        assert b"arkup" not in output
        assert b"9.0000" not in output
        assert b"3.0000" not in output


def test_a_folded_markup_is_rounded_for_each_request_and_prices_no_other(cli, sessions):
    log = Log()
    replies = [log.turn((tokens, 0, 0, 0), "acme/own") for tokens in (1, 1, 1, 50, 1, 1, 1)]
    replies[3]["message"]["usage"]["cost"]["total"] = 0
    write(sessions, log)
    configure(ACME + 'rate = 1\nmarkup_percent = "0.015%"\nmarkup = "folded"')
    report = cli.json(*STATEMENT)
    # A token costs 3000 nano-dollars, and 3000.45 with the markup.
    assert report["statement"]["billedCost"] == report["hours"][0]["cost"] == "0.000018000"
    assert report["statement"]["unpricedTokens"] == 50
    rows = table(cli.output("csv", "ledger", "--client", "acme"))
    assert [row["billing"] for row in rows] == [*["usage"] * 3, "unpriced", *["usage"] * 3]
    assert {row["billedCost"] for row in rows} == {"0.000003000", "0.000000000"}


def test_a_subscription_is_shown_and_billed_only_on_request(bill, sessions):
    write(sessions, task("2026-11-05", 1, model=GPT))
    plan = '[providers]\nopenai = "subscription"\n'
    statement = bill("", plan)
    assert (statement["total"], statement["subscriptionEstimate"]) == ("9.00", "1.250000000")
    assert bill("bill_subscriptions = true", plan)["total"] == "10.25"


def test_a_summary_is_billed_like_the_provider_that_its_session_was_using(bill, sessions):
    log = task("2026-11-05", 1, model=GPT)
    log.add("compaction", usage=usage((1_000_000, 0, 0, 0)))
    before_the_change = log.leaf
    log.add("model_change", provider="anthropic", modelId="claude-sonnet-4-5")
    log.leaf = before_the_change
    log.add("branch_summary", usage=usage((2_000_000, 0, 0, 0)))
    log.add("model_change", model=GPT)
    log.add("compaction", usage=usage((1_000_000, 0, 0, 0)))
    write(sessions, log)
    statement = bill("", '[providers]\nopenai = "subscription"\n')
    assert (statement["total"], statement["subscriptionEstimate"]) == ("15.00", "7.250000000")


def test_unpriced_usage_is_flagged_and_priced_only_within_an_overrides_dates(bill, sessions, cli):
    write(sessions, task("2026-11-05", 1, model=LOCAL), task("2026-11-20", 1, 500, model=LOCAL))
    assert bill("")["unpricedTokens"] == 1_000_500
    assert "1,000,500 unpriced tokens" in cli("json", *STATEMENT).err
    price = (
        '[[prices]]\nmodel = "*"\nfrom = 2026-11-01\nto = "2026-11-10"\ninput = 0.4\noutput = 2\n'
    )
    statement = bill("", price)
    assert amounts(statement) == [("usage", "9.00"), ("estimate", "0.40")]
    assert statement["unpricedTokens"] == 500


def test_of_one_models_requests_only_those_without_a_cost_are_estimated(bill, sessions):
    log = task("2026-11-05", 1)
    log.reply((2_000_000, 0, 0, 0))["message"]["usage"]["cost"]["total"] = 0
    write(sessions, log)
    statement = bill("", '[[prices]]\nmodel = "*"\nfrom = 2026-11-01\ninput = 0.4\noutput = 2\n')
    assert amounts(statement) == [("usage", "12.00"), ("estimate", "0.80")]


@given(
    st.sampled_from([("USD", 2), ("EUR", 2), ("JPY", 0), ("KWD", 3)]),
    st.lists(st.decimals("0.01", "999", places=3), min_size=4, max_size=4),
    st.sampled_from(["shown", "folded"]),
)
def test_quantity_times_rate_is_the_amount_and_the_amounts_are_the_total(
    bill, money, terms, markup
):
    (currency, digits), (rate, exchange, percent, tax) = money, terms
    statement = bill(
        f'currency = "{currency}"\nrate = {rate}0\nmarkup_percent = "{percent}%"\n'
        f'markup = "{markup}"\ntax_percent = "{tax}%"\n'
        f'exchange = {{ "2026-11" = {1 if currency == "USD" else exchange} }}'
    )
    for line in statement["lines"]:
        product = Decimal(line["quantity"]) * Decimal(line["rate"])
        assert line["amount"] == str(product.quantize(Decimal(10) ** -digits, ROUND_HALF_UP))
    assert Decimal(statement["total"]) == sum(
        Decimal(line["amount"]) for line in statement["lines"]
    )


def test_a_fork_into_another_clients_folder_bills_each_for_its_own_part(cli, sessions):
    configure(ACME + "show_sessions = true\n" + SHOP)
    theirs = task("2026-11-02", 5, cwd="/home/dev/shop")
    theirs.add("session_info", name="RIVAL")
    theirs.system(["read"], ["RIVAL"])
    ours = theirs.fork("2026-11-03", "/home/dev/acme-api")
    ours.turn((7, 0, 0, 0))
    write(sessions, ours)
    alone = cli.output("json", *STATEMENT), cli.html(*STATEMENT)
    write(sessions, theirs)
    assert (cli.output("json", *STATEMENT), cli.html(*STATEMENT)) == alone
    assert tokens(json.loads(alone[0])["totals"]) == 7
    assert not any(word in b"".join(alone) for word in (b"RIVAL", b"shop", theirs.id.encode()))
    assert cli.json("statement", "--client", "shop")["statement"]["total"] == "3.00"


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("acme-api", "/home/dev/old-acme-api"), ("/home/dev/acme-*", "/home/dev/acme/x")],
)
def test_a_parents_folder_that_only_looks_like_the_clients_is_not_billed(
    cli, sessions, ours, theirs
):
    configure(f'[clients.acme]\nprojects = "{ours}"\n[clients.beta]\nprojects = "{theirs}"')
    write(sessions, task("2026-11-02", 5, cwd=theirs).fork("2026-11-03", "/home/dev/acme-api"))
    result = cli("json", *STATEMENT)
    assert json.loads(result.out)["statement"]["total"] == "0.00"
    assert "1,000,000 tokens are not billed" in result.err


def test_history_from_a_deleted_session_of_the_same_client_is_billed(cli, sessions):
    configure(ACME)
    write(
        sessions,
        task("2026-11-02", 5, cwd="/home/dev/acme-web").fork("2026-11-03", "/home/dev/acme-api"),
    )
    assert cli.json(*STATEMENT)["statement"]["total"] == "3.00"


def test_session_names_appear_only_on_request(bill, cli, sessions):
    log = task("2026-11-09", 1)
    log.add("session_info", name="NAMED")
    write(sessions, log)
    for terms, is_shown in (("", False), ("show_sessions = true", True)):
        bill(terms)
        assert (b"NAMED" in cli.output("json", *STATEMENT)) == is_shown
        assert (b"NAMED" in cli.html(*STATEMENT)) == is_shown


def test_a_label_assigns_a_task_and_its_sessions_usage(cli, sessions):
    log = task("2026-11-02T09:00", 5, cwd="/srv/misc")
    write(sessions, log)
    fields = {"sessionId": log.id, "project": log.cwd, "client": "ACME"}
    write_worklog(Path(), [work_record("2026-11-02T09:00", log.now, **fields)])
    configure("[clients.acme]\nrate = 60")
    statement = cli.json(*STATEMENT, "--project-dir", ".")["statement"]
    assert amounts(statement) == [("time", "5.00"), ("usage", "3.00")]

    configure('[clients.acme]\n[clients.other]\nprojects = "/srv"')
    result = cli("json", *STATEMENT, "--project-dir", ".")
    assert (result.code, result.out) == (2, b"")
    assert "acme and other" in result.err


def test_a_conflict_stops_only_the_clients_in_it(bill, cli, sessions):
    write(sessions, task("2026-11-05", 1, cwd="/home/dev/shop"))
    assert bill(SHOP + '[clients.rival]\nprojects = "shop"')["total"] == "9.00"
    for arguments in (["global"], ["statement", "--client", "shop"]):
        result = cli("json", *arguments)
        assert result.code == 2
        assert "rival and shop" in result.err


def test_all_clients_get_a_file_and_the_user_alone_hears_of_the_rest(bill, cli, sessions):
    write(
        sessions,
        task("2026-11-02T09:05", 9, cwd="/home/dev/shop"),
        task("2026-11-09", 4, cwd="/x/toy"),
    )
    bill(SHOP)
    result = cli("snapshot", "statement", "--all-clients", "--month", "2026-11", "-o", "out/nov")
    assert sorted(path.name for path in Path("out/nov").iterdir()) == ["acme.html", "shop.html"]
    assert Path("out/nov/acme.html").read_bytes() == cli.html(*STATEMENT)
    assert "unassigned to any client: 4 min and 1,000,000 tokens ($3.00), in toy" in result.err
    assert "overlap between clients, counted for each: 3 min" in result.err
    clients = cli.json("global")["clients"]
    assert (by("key", clients["rows"])[None]["projects"], clients["overlapMs"]) == (
        ["toy"],
        3 * MINUTE,
    )
    assert tokens(cli.json("history", "--client", "shop")["totals"]) == 1_000_000


def test_a_statement_that_cannot_be_written_stops_them_all_and_names_none(bill, cli):
    bill(SHOP)
    Path("out/shop.json").mkdir(parents=True)
    result = cli("json", "statement", "--all-clients", "-o", "out")
    assert (result.code, result.out, Path("out/acme.json").exists()) == (2, b"", False)
    Path("out/shop.json").rmdir()
    written = cli("json", "statement", "--all-clients", "-o", "out").text.split()
    assert list(map(Path, written)) == [Path("out/acme.json"), Path("out/shop.json")]


def test_one_clients_missing_rate_writes_no_statement_at_all(bill, cli, sessions):
    write(sessions, task("2026-11-05", 1, cwd="/home/dev/shop"))
    bill(SHOP + 'currency = "EUR"')
    assert cli("snapshot", "statement", "--all-clients", "-o", "out").code == 2
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ('rate = "90,50"', "clients.acme.rate: '90,50' has a comma; write \"90.50\""),
        ("rate = 90,50", "rate has a decimal comma: write 90.50"),
        ('rate = "14,000"', 'write "14000" if it separates thousands'),
        ("rate = -5", "clients.acme.rate"),
        ("rate = nan", "clients.acme.rate"),
        ("rate = true", "clients.acme.rate"),
        ("rat = 90", "unknown key clients.acme.rat (did you mean rate?)"),
        ('currency = "euro"', "clients.acme.currency"),
        ("currency = EUR", 'put the value of currency in "straight quotes"'),
        ('locale = "xx"', "clients.acme.locale"),
        ('rounding = { minutes = 15, mode = "up" }', "clients.acme.rounding.per is missing"),
        ('rounding = { minute = 15, mode = "up", per = "day" }', "did you mean minutes?"),
        ('exchange = { "2026-11" = 0.92 }', "its currency is USD"),
        ('currency = "EUR"\nexchange = { "11/2026" = 1 }', 'written like "2026-11"'),
        ('currency = "EUR"\nexchange = { "2026-11" = 0 }', "greater than 0"),
        ('[clients.b]\nprojects = ["C:\\Users\\dev"]', "'single quotes'"),
        ('[clients.b]\nprojects = ["C:\\temp"]', "'single quotes'"),
    ],
)
def test_doubtful_terms_are_refused_by_name(cli, terms, message):
    configure(ACME + terms)
    result = cli("json", *STATEMENT)
    assert result.code == 2
    assert message in result.err


@pytest.mark.parametrize(
    "arguments",
    [
        "json statement",
        "json statement --client acm",
        "json statement --client acme --model x",
        "json global --reference 1",
        "json global --all-clients -o out",
        "json statement --all-clients",
        "json statement --all-clients --client acme -o out",
        "csv statement",
    ],
)
def test_bad_usage(cli, arguments):
    result = cli(*arguments.split(), "--demo")
    assert (result.code, result.out, result.err.count("\n")) == (2, b"", 1)


def test_init_writes_a_working_file_once(cli, sessions, monkeypatch):
    folders = "/home/dev", "/home/dev/Café", "/home/dev/Café/web", "/srv/cafe", 'C:\\dev\\a"b'
    for number, folder in enumerate(folders):
        log = task(ms("2026-11-02") + number * 3_600_000, 1, cwd=folder)
        log.path = f"{number}.jsonl"
        log.write(sessions)
    monkeypatch.setattr("tzlocal.get_localzone_name", lambda: "Asia/Tokyo")
    assert cli("init").code == 0
    text = Path("pisnap.toml").read_text("utf-8")
    config = tomllib.loads(text)
    assert (config["timezone"], list(config["clients"])) == (
        "Asia/Tokyo",
        ["cafe", "cafe-2", "a-b"],
    )
    assert cli.json("statement", "--client", "cafe")["statement"]["total"] == "6.00"
    assert cli("init", scenario("forks")).code == 2
    assert Path("pisnap.toml").read_text("utf-8") == text


def test_the_csv_has_the_statements_lines(bill, cli):
    lines = bill("rate = 60")["lines"]
    rows = table(cli.output("csv", *STATEMENT))
    assert [(row["amount"], row["currency"]) for row in rows] == [
        (one["amount"], "USD") for one in lines
    ]


@pytest.mark.parametrize("folder", ["--home-dev-app-beta--", "flat"])
def test_history_inherited_from_a_missing_session_of_doubtful_origin_is_not_billed(
    cli, sessions, folder
):
    configure('[clients.acme]\nprojects = "/home/dev/app"')
    theirs = task("2026-11-02", 5, cwd="/home/dev/app-beta")
    theirs.path = f"{folder}/a.jsonl"
    write(sessions, theirs.fork("2026-11-03", "/home/dev/app"))
    result = cli("json", *STATEMENT)
    assert json.loads(result.out)["statement"]["total"] == "0.00"
    assert "1,000,000 tokens are not billed" in result.err


def test_work_labelled_for_an_unconfigured_client_is_not_billed_to_the_last_one(cli, sessions):
    log = task("2026-10-02T09:00", 5, cwd="/srv/misc")
    log.prompt(31 * 86_400_000)
    log.reply()
    write(sessions, log)
    fields = {"sessionId": log.id, "project": log.cwd}
    october = work_record("2026-10-02T09:00", "2026-10-02T09:05", client="acme", **fields)
    write_worklog(
        Path(), [october, work_record(log.now - 1000, log.now, client="globex", **fields)]
    )
    configure("[clients.acme]\nrate = 60")
    assert cli.json(*STATEMENT, "--project-dir", ".")["statement"]["total"] == "0.00"


def test_a_torn_work_record_is_counted_for_its_own_client_only(bill, cli):
    records = [
        work_record("2026-11-05", "2026-11-06", project=f"/home/dev/{name}", pid="x")
        for name in ("acme-api", "shop")
    ]
    bill(SHOP)
    report = cli.json(*STATEMENT, "--worklog", write_worklog(Path(), records))
    assert codes(report) == {"invalid-work-record": 1}


def test_init_does_not_make_one_client_of_a_folder_of_projects(cli, sessions):
    write(
        sessions,
        *(task("2026-11-02", 1, cwd=f"/srv/code{name}") for name in ("", "/acme", "/beta")),
    )
    cli.output("init")
    assert list(tomllib.loads(Path("pisnap.toml").read_text())["clients"]) == ["acme", "beta"]


def test_the_issuer_is_warned_of_likely_mistakes(bill, cli):
    bill("", '[providers]\nantropic = "subscription"\n')
    warnings = cli("json", "statement", "--client", "acme").err
    assert all(text in warnings for text in ("use --month", "no issuer", "did you mean anthropic?"))
    assert "statement is empty" in cli("json", *STATEMENT[:-1], "2025-11").err
    bill("", '[issuer]\nname = "Me"\n')
    assert cli("json", *STATEMENT).err == ""


def test_verify_names_the_day_of_a_statement_whose_logs_are_gone(bill, cli, sessions):
    bill("rate = 60")
    cli.output("snapshot", *STATEMENT, "-o", "acme.html")
    next(sessions.rglob("2026-11-03*")).unlink()
    result = cli("verify", "acme.html", "--no-archive")
    assert result.code == 1
    assert "Nov 3, 2026" in result.text.partition("Only from the logs")[0]
