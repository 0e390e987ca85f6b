"""Each term of a contract, with amounts that were worked out by hand."""

from decimal import Decimal

import pytest

from tests.contracts import (
    API,
    MINUTE,
    NOVEMBER,
    PEOPLE,
    SHOP,
    WEB,
    agree,
    amounts,
    bill,
    go_on,
    lines,
    minutes,
    task,
)
from tests.support import configure, cost, table, write
from tools.pilog import GPT, LOCAL, Log
from tools.worklog import work_record, write_worklog

ACME = "statement", "--client", "acme"
RAISED = 'rate = { "2026-01-01" = 60, "2026-11-16" = 120 }\n'
RETAINER = "retainer = { fee = 1000, hours = 2 }\n"
MAX = '[subscriptions.max]\nfee = 200\nproviders = "anthropic"\n'
ATTENDED = 'rate = 60\ntime = "attended"\n'
AUTUMN = "--from", "2026-10-01", "--to", "2026-12-31"


def rounding(per, mode="up"):
    return f'rounding = {{ minutes = 15, mode = "{mode}", per = "{per}" }}\n' if per else ""


def refusal(cli, *options):
    result = cli("json", *ACME, *options)
    assert (result.code, result.out) == (2, b"")
    return result.err


@pytest.mark.parametrize("terms", [RAISED, "rate = 60\nperson_rates = { Bob = 120 }\n"])
@pytest.mark.parametrize(
    ("per", "mode", "cheap", "dear"),
    [
        (None, None, 18, 27),
        ("task", "up", 45, 45),
        ("task", "nearest", 15, 15),
        ("task", "down", 0, 15),
        ("day", "up", 30, 30),
        ("day", "nearest", 30, 30),
        ("day", "down", 0, 15),
        ("period", "up", 30, 30),
        ("period", "nearest", 15, 30),
        ("period", "down", 15, 15),
    ],
)
def test_each_rate_is_rounded_by_itself(cli, sessions, terms, per, mode, cheap, dear):
    write(sessions, task("2026-11-02T09:00", 6, by="Ann"), task("2026-11-02T11:00", 3, by="Ann"))
    write(sessions, task("2026-11-15T09:00", 9, by="Ann"))
    write(sessions, task("2026-11-16T09:00", 21, by="Bob"), task("2026-11-16T11:00", 6, by="Bob"))
    agree(terms + rounding(per, mode), PEOPLE)
    assert amounts(bill(cli)) == [("time", f"{cheap}.00"), ("time", f"{2 * dear}.00")]


@pytest.mark.parametrize(("per", "total"), [(None, "30.00"), ("day", "45.00"), ("task", "30.00")])
def test_a_task_that_runs_into_a_new_rate(cli, sessions, per, total):
    write(sessions, task("2026-11-15T23:50", 20))
    agree(RAISED + rounding(per))
    assert bill(cli)["total"] == total


def test_a_person_has_the_general_rate_until_their_own_begins(cli, sessions):
    write(sessions, *(task(f"2026-11-{day}", 60, by="Ann") for day in ("02", "20")))
    write(sessions, task("2026-11-20", 30, by="Bob"))
    agree('rate = 60\nperson_rates.Ann = { "2026-11-10" = 100 }', PEOPLE)
    assert lines(bill(cli)) == [("time", 1.5, 60, "90.00"), ("time", 1, 100, "100.00")]


@pytest.mark.parametrize(
    ("terms", "reason"),
    [
        ('rate = { "2026-11-03" = 60 }', "rate begins on 2026-11-03, so 2026-11-02 has none"),
        ("person_rates = { Ann = 60 }", "has no rate for Bob on 2026-11-02"),
    ],
)
def test_work_without_a_rate_is_an_error(cli, sessions, terms, reason):
    write(sessions, task("2026-11-02", 60, by="Bob"), task("2026-11-04", 60, by="Ann"))
    agree(terms, PEOPLE)
    assert reason in refusal(cli, *NOVEMBER)


def test_a_retainer_is_due_each_month_and_its_hours_do_not_carry_over(cli, sessions):
    write(sessions, task("2026-10-05", 30), task("2026-11-02", 90), task("2026-11-20", 90, 4))
    agree(RETAINER + RAISED)
    statement = bill(cli, *AUTUMN)
    assert [(line["kind"], line["month"], line["amount"]) for line in statement["lines"]] == [
        ("retainer", "2026-10", "1000.00"),
        ("retainer", "2026-11", "1000.00"),
        ("retainer", "2026-12", "1000.00"),
        ("time", "2026-11", "120.00"),
        ("usage", None, "4.00"),
    ]
    totals = [bill(cli, "--month", f"2026-{month}")["total"] for month in (10, 11, 12)]
    assert (totals, statement["total"]) == (["1000.00", "1124.00", "1000.00"], "3124.00")


@pytest.mark.parametrize(("per", "further"), [("task", 45), ("day", 30), ("period", 15)])
def test_a_retainer_includes_hours_as_rounded(cli, sessions, per, further):
    write(sessions, task("2026-10-05", 1), task("2026-11-02T09:00", 121))
    write(sessions, task("2026-11-03T09:00", 1), task("2026-11-03T11:00", 1))
    agree(f"rate = 60\n{RETAINER}{rounding(per)}")
    assert amounts(bill(cli, *AUTUMN))[3:] == [("time", f"{further}.00")]


@pytest.mark.parametrize(
    "days", [("--from=2026-11-01", "--to=2026-11-15"), ("--from=2026-11-01",), ("--preset=7",)]
)
def test_a_part_of_a_retainers_month_is_an_error(cli, sessions, days):
    write(sessions, task("2026-11-02", 30))
    agree(RETAINER)
    assert "retainer of clients.acme is for whole calendar months" in refusal(cli, *days)


def test_one_exchange_rate_holds_for_every_month(cli, sessions):
    write(sessions, task("2026-10-05", 1, 10), task("2026-11-02", 1, 2.5))
    agree('currency = "JPY"\nexchange = "151.3"')
    assert lines(bill(cli, *AUTUMN)) == [("usage", 12.5, Decimal("151.3"), "1891")]


@pytest.fixture
def shared(sessions):
    """Of $100 at list prices, acme used 12.34, the shop 27.66 and the issuer's own work 60."""
    write(sessions, task("2026-11-02", 5, 12.34, by="Ann"), task("2026-11-03", 5, 2, model=GPT))
    write(sessions, task("2026-11-10", 5, 27.66, SHOP, by="Ann"))
    write(sessions, task("2026-11-20", 5, 60, "/home/dev/toy", by="Bob"))


@pytest.mark.parametrize(
    ("narrowing", "share"),
    [
        ("", "24.68"),
        ('sources = "pi"', "24.68"),
        ('people = "Ann"', "61.70"),
        ("to = 2026-11-15", "61.70"),
        ("to = 2026-11-05", "200.00"),
    ],
)
def test_a_fee_is_shared_by_cost(cli, shared, narrowing, share):
    agree("", PEOPLE + MAX + narrowing)
    assert amounts(bill(cli)) == [("usage", "2.00"), ("subscription", share)]


@pytest.mark.parametrize("narrowing", ['sources = "claude"', 'people = "Bob"', "from = 2026-11-03"])
def test_usage_that_a_subscription_does_not_cover_is_billed_as_logged(cli, shared, narrowing):
    agree("", PEOPLE + MAX + narrowing)
    assert amounts(bill(cli)) == [("usage", "14.34")]


@pytest.mark.parametrize(
    ("terms", "total"),
    [
        ("markup_percent = 50", "40.02"),
        ('markup_percent = 50\nmarkup = "folded"', "40.02"),
        ('currency = "EUR"\nexchange = { "2026-11" = 0.5 }', "13.34"),
        ("bill_subscriptions = true\nbill_estimates = true", "26.68"),
        ('no_charge = [{ to = 2026-11-02, reason = "Trial" }]', "2.00"),
    ],
)
def test_a_share_with_other_terms(cli, shared, terms, total):
    agree(terms, MAX)
    assert bill(cli)["total"] == total


def test_a_fee_is_shared_by_tokens_if_nothing_is_priced(cli, sessions):
    own = go_on(go_on(task("2026-11-03", 1, 0, SHOP, model=LOCAL), 1, 1, 0, LOCAL), 1, 1, 0, LOCAL)
    write(sessions, task("2026-11-02", 1, model=LOCAL), own)
    agree("", MAX.replace("anthropic", "ollama"))
    statement = bill(cli)
    assert (amounts(statement), statement["unpricedTokens"]) == ([("subscription", "50.00")], 0)


def test_each_month_has_a_share_of_its_own(cli, shared, sessions):
    write(sessions, task("2026-10-05", 1, 1))
    agree("", MAX)
    assert amounts(bill(cli, *AUTUMN))[1:] == [
        ("subscription", "200.00"),
        ("subscription", "24.68"),
    ]


def test_the_table_tells_two_subscriptions_apart(cli, shared):
    agree("", f'{MAX}[subscriptions.pro]\nname = "ChatGPT Pro"\nfee = 20\nproviders = "openai"')
    rows = table(cli.output("csv", *ACME, *NOVEMBER))
    assert [(row["description"], row["amount"]) for row in rows] == [
        ("Share of subscription: max", "24.68"),
        ("Share of subscription: ChatGPT Pro", "20.00"),
    ]


def test_a_covered_list_price_is_shown_to_no_client(cli, shared):
    agree('rate = 60\nshow_sessions = true\nitemise = "session"', MAX)
    tables = (("csv", name, *ACME[1:]) for name in ("statement", "ledger", "tasks", "timesheet"))
    for command in (("json", *ACME), ("snapshot", *ACME, "-o", "-"), *tables):
        output = cli.output(*command, *NOVEMBER)
        # Everyone used $100, so the client's percentage of the fee has the same digits.
        assert b"12.34" not in output.replace(b"12.34% of a fee", b""), command
        assert b"14.34" not in output, command
    assert cost(cli.json("global", "--client", "acme")["totals"]) == Decimal("14.34")


def test_a_part_of_a_subscriptions_month_is_an_error(cli, shared):
    half = "--from=2026-11-01", "--to=2026-11-15"
    agree("", MAX)
    assert "holds only a part of 2026-11" in refusal(cli, *half)
    agree("", f"{MAX}to = 2026-11-15")
    assert bill(cli, *half)["total"] == "63.70"


@pytest.mark.parametrize(
    ("rule", "total", "free"),
    [
        ('session = "5f1e"', "68.00", 10),
        ('project = "acme-web"', "57.00", 20),
        ("from = 2026-11-03", "11.00", 60),
        ("from = 2026-11-03\nto = 2026-11-03", "57.00", 20),
        ('project = "acme-api"\nfrom = 2026-11-03', "33.00", 40),
    ],
)
def test_work_at_no_charge_is_shown_with_its_reason(cli, sessions, rule, total, free):
    write(sessions, task("2026-11-02", 10, 1, id="5f1e09aa"), task("2026-11-03", 20, 2, WEB))
    write(sessions, task("2026-11-04", 40, 6))
    agree(f'rate = 60\n[[clients.acme.no_charge]]\nreason = "Our mistake"\n{rule}')
    statement = bill(cli)
    assert statement["total"] == total
    assert [(one["reason"], one["workMs"]) for one in statement["noCharge"]] == [
        ("Our mistake", free * MINUTE)
    ]
    assert "Our mistake" in cli.page(*ACME, *NOVEMBER).get_text()
    assert cost(cli.json("global", "--client", "acme")["totals"]) == 9


def test_minutes_shared_with_charged_work_stay_charged(cli, sessions):
    write(sessions, task("2026-11-02T09:00", 30, id="botched"), task("2026-11-02T09:20", 30))
    agree('rate = 60\nno_charge = [{ session = "botched", reason = "Ours" }]')
    statement = bill(cli)
    assert (statement["total"], statement["noCharge"][0]["workMs"]) == ("30.00", 20 * MINUTE)


def test_adjustments_come_before_tax_and_percentages_do_not_compound(cli, sessions):
    write(sessions, task("2026-11-02", 120, 10))
    agree(f"""{RAISED}tax_percent = 20
        adjustments = [
            {{ date = 2026-11-01, text = "Goodwill", percent = "-10%" }},
            {{ date = 2026-11-02, text = "Rush", percent = 5 }},
            {{ date = 2026-11-20, text = "Workshop", hours = 1.5 }},
            {{ date = 2026-11-30, text = "Credit", amount = -110 }},
            {{ date = 2026-12-01, text = "Next month", amount = 999 }},
        ]""")
    statement = bill(cli)
    assert [(line["description"], line["amount"]) for line in statement["lines"][2:]] == [
        ("Workshop", "180.00"),
        ("Credit", "-110.00"),
        ("Goodwill", "-20.00"),
        ("Rush", "10.00"),
        ("Tax", "38.00"),
    ]
    assert statement["total"] == "228.00"


def test_a_credit_can_exceed_the_charges(cli, sessions):
    write(sessions, task("2026-10-02", 1))
    agree('tax_percent = 10\nadjustments = [{ date = 2026-11-02, text = "Back", amount = -0.05 }]')
    assert amounts(bill(cli)) == [("adjustment", "-0.05"), ("tax", "-0.01")]
    assert "Back" in cli.page(*ACME, *NOVEMBER).get_text()


def test_an_exclusion_takes_out_a_folder_and_its_subfolders(cli, sessions):
    write(sessions, task("2026-11-02", 1, 1), task("2026-11-03", 1, 2, WEB))
    write(sessions, task("2026-11-04", 1, 4, f"{WEB}/src"))
    agree(projects='["!acme-web", "acme-*"]')
    assert bill(cli)["total"] == "1.00"


def test_a_session_that_is_assigned_by_hand_beats_folders_and_labels(cli, sessions, tmp_path):
    boxed = task("2026-11-02T09:00", 10, 1, "/workspace", id="b07c4ed0-1")
    moved = task("2026-11-03T09:00", 20, 2, SHOP, id="c18d5fe1-1")
    write(sessions, boxed, moved, task("2026-11-04", 40, 4, "/workspace"))
    write(sessions, task("2026-11-05", 80, 8, API, id="d29e6af2-1"))
    fields = {"sessionId": moved.id, "project": SHOP, "client": "shop"}
    log = write_worklog(tmp_path, [work_record("2026-11-03T09:00", "2026-11-03T09:20", **fields)])
    shop = '[clients.shop]\nprojects = "shop"\nsessions = "d29e"'
    agree('rate = 60\nsessions = ["b07c4ed0", "c18d"]', shop)
    assert amounts(bill(cli, "--worklog", log)) == [("time", "30.00"), ("usage", "3.00")]


@pytest.mark.parametrize(("pause", "counted"), [(4, 14), (10, 20), (10.5, 10)])
def test_a_gap_is_attended_up_to_the_limit(cli, sessions, pause, counted):
    write(sessions, go_on(task("2026-11-02T09:00", 5), pause, 5))
    agree(ATTENDED)
    statement = bill(cli)
    assert (statement["total"], statement["time"]["kind"]) == (f"{counted}.00", "attended")


@pytest.mark.parametrize(("wait", "counted"), [(8, 12), (30, 4)])
def test_a_question_is_a_gap_like_any_other(cli, sessions, wait, counted):
    log = Log("2026-11-02T09:00")
    log.prompt(0)
    log.reply(tools=["ask_user_question"], took_ms=2 * MINUTE)
    log.result(wait * MINUTE)
    log.reply(took_ms=2 * MINUTE)
    write(sessions, log)
    agree(ATTENDED)
    assert minutes(bill(cli)) == counted


def test_gaps_are_one_persons_and_one_clients(cli, sessions):
    write(sessions, task("2026-11-02T09:00", 5, by="Ann"), task("2026-11-02T09:08", 5, by="Bob"))
    write(sessions, task("2026-11-02T09:09", 1, 0, WEB, by="Ann"))
    write(sessions, task("2026-11-02T09:15", 1, 0, SHOP, by="Ann"))
    write(sessions, task("2026-11-02T09:22", 2, by="Ann"))
    agree(ATTENDED, PEOPLE)
    assert minutes(bill(cli)) == 10 + 2 + 5


def test_a_gap_over_midnight_leaves_the_closed_month_alone(cli, sessions):
    october = "json", *ACME, "--month", "2026-10"
    write(sessions, log := task("2026-10-31T23:50", 5))
    agree(ATTENDED)
    closed = cli.output(*october)
    write(sessions, go_on(log, 8, 5))
    assert cli.output(*october) == closed
    assert (minutes(bill(cli)), minutes(bill(cli, *AUTUMN))) == (13, 18)


def test_free_work_before_midnight_is_not_charged_as_a_gap(cli, sessions):
    write(sessions, task("2026-10-31T23:50", 4), task("2026-10-31T23:55", 3, id="botched"))
    write(sessions, task("2026-11-01T00:02", 5))
    agree(ATTENDED + 'no_charge = [{ session = "botched", reason = "Ours" }]')
    assert (minutes(bill(cli)), minutes(bill(cli, *AUTUMN))) == (8 - 3 + 5, 4 + 8 - 3 + 5)


def test_the_statements_of_all_clients_are_one_table(cli, sessions):
    write(sessions, task("2026-11-02", 30), task("2026-11-03", 1, 5, SHOP))
    agree("rate = 60", '[clients.shop]\nprojects = "shop"')
    rows = table(cli.output("csv", "statement", "--all-clients", *NOVEMBER))
    assert [(row["client"], row["period"], row["amount"]) for row in rows] == [
        ("shop", "2026-11", "5.00"),
        ("acme", "2026-11", "30.00"),
    ]
    [row] = table(cli.output("csv", *ACME, "--from=2026-11-02", "--to=2026-11-03", "--reference=7"))
    assert (row["period"], row["reference"]) == ("2026-11-02/2026-11-03", "7")


def adjustment(size):
    return f'adjustments = [{{ date = 2026-11-02, text = "x", {size} }}]'


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("rate = {}", "clients.acme.rate cannot be empty"),
        ("rate = [90]", "clients.acme.rate: '[90]' is not a plain number"),
        ('rate = { "2026-11" = 90 }', "'2026-11' is not a date such as 2026-11-01"),
        ('rate = { "0" = 90 }', "'0' is not a date"),
        ("rate = { Ann = 90 }", "'Ann' is not a date"),
        ('rate = { "2026-11-01" = "9,5" }', "rate.2026-11-01: '9,5' has a comma; write \"9.5\""),
        ("person_rates = 90", "person_rates: should be a valid dictionary"),
        ("retainer = 3000", "retainer should be a table; its keys are fee, hours"),
        ("retainer = { fee = 3000 }", "retainer.hours is missing"),
        ("retainer = { fee = 1, hour = 2 }", "did you mean hours?"),
        ('currency = "EUR"\nexchange = 0', "exchange: should be greater than 0"),
        ("exchange = 0.9", "its currency is USD"),
        ('time = "human"', "should be 'agent' or 'attended'"),
        ('itemize = "branch"', "did you mean itemise?"),
        ('tickets = "ACME-("', "is not a regular expression"),
        ('language = "it"', "language: should be 'en'"),
        ('sessions = [""]', "cannot be empty"),
        ('no_charge = [{ reason = "x" }]', "needs a `session`"),
        ('no_charge = [{ session = "a" }]', "no_charge.1.reason is missing"),
        ('no_charge = [{ reason = "x", from = 2026-11-02, to = 2026-11-01 }]', "is before `from`"),
        ('[clients.acme.no_charge]\nreason = "x"', "[[clients.acme.no_charge]], with two brackets"),
        (adjustment("amount = 1, percent = 1"), "needs exactly one of"),
        (adjustment("hours = 1"), "no `rate` to price them"),
        (adjustment('amount = "-10%"'), "amount: '10%' is not a plain number"),
        (adjustment("amount = 1e999999999"), "is not a plain number"),
        (adjustment("amount = nan"), "is not a plain number"),
        (adjustment("percent = -101"), "greater than or equal to -100"),
        ("[subscriptions.max]\nfee = 200", "subscriptions.max.providers is missing"),
        ("[subscriptions.max]\nfee = 200\nproviders = []", "providers cannot be empty"),
        ("[work]\nidle_minutes = 2.5", "work.idle_minutes"),
    ],
)
def test_a_mistyped_term_is_named(cli, terms, message):
    configure(f"[clients.acme]\n{terms}")
    assert message in refusal(cli, *NOVEMBER)
