"""`pisnap reconcile`: the bridge, its causes, and what was paid."""

import json
import shutil
from collections import Counter
from datetime import date
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

import pisnap
from pisnap.billing.bridge import bridges
from pisnap.facts.history import Sighting
from pisnap.report.charges.build import reconcile
from pisnap.report.resolve import open_ledger
from tests.agent_logs import DAY, Claude
from tests.support import CORPUS, EVERY_KIND, cells, configure
from tools.pilog import GPT, HAIKU, SONNET, Log, usage

MONTH = "--month=2026-11"
EXPORT = "claude_api_cost_2026_11_01_to_2026_11_30.csv"
HEADER = "usage_date_utc,model,workspace,api_key,cost_usd,list_price_usd,cost_type\n"
NAMES = {SONNET: "Claude Sonnet 4.5", HAIKU: "Claude Haiku 4.5", None: "--"}
ACCOUNT = '[accounts.main]\ncharges = ["./claude_api_cost_*.csv"]\nkeys = ["agent*"]\n'
PARTS = ("otherKeys", "logged", "notTokens", "noLogs", "rest")


def work(folder, day, dollars, model=SONNET, cwd="/w/acme", at="09:00"):
    log = Log(f"2026-11-{day:02}T{at}", cwd, id=f"{day}-{dollars}-{model[-9:]}-{cwd[3:]}-{at[:2]}")
    log.turn((1000, 0, 0, 0), model, usage=usage((1000, 0, 0, 0)) | {"cost": {"total": dollars}})
    log.write(folder)
    return log


def row(day, dollars, model=SONNET, key="agents", listed=""):
    kind = "token" if model else "web_search"
    return f"2026-11-{day:02},{NAMES[model]},Default,{key},{dollars},{listed},{kind}\n"


def export(*rows, name=EXPORT):
    Path(name).write_text(HEADER + "".join(rows), "utf-8")
    return name


def accounts(cli, *options):
    return json.loads(cli.output("reconcile", "--json", *options))["accounts"]


def amounts(figures, *keys):
    return [Decimal(figures[key]) for key in keys]


def causes(cli, *options):
    [account] = accounts(cli, MONTH, *options)
    return [(cause["kind"], cause["isGuess"]) for cause in account["gaps"][0]["causes"]]


@pytest.fixture
def month(sessions):
    work(sessions, 2, 3), work(sessions, 3, 6, cwd="/w/own"), work(sessions, 3, 50, GPT)
    export(row(2, 2), row(2, 2), row(3, 8), row(3, 1, None), row(9, 5), row(9, 7, HAIKU, "website"))


def test_the_bridge_by_hand(cli, month):
    configure(ACCOUNT)
    [account] = accounts(cli, MONTH)
    assert amounts(account, "charged", *PARTS, "difference") == [25, 7, 9, 1, 5, 3, 9]
    assert [(gap["date"][-2:], Decimal(gap["difference"])) for gap in account["gaps"]] == [
        *(("09", 5), ("03", 2), ("02", 1), ("03", 1))
    ]
    assert accounts(cli, EXPORT) == [account]
    assert "Charged $18.00 for the agents’ keys, $9.00 more than" in cli("reconcile").text


def test_with_no_configuration_every_key_counts_and_the_line_to_add_is_shown(cli, month):
    [account] = accounts(cli, EXPORT, MONTH)
    assert amounts(account, "charged", *PARTS) == [25, 0, 9, 1, 12, 3]
    assert 'keys = ["agents"]' in account["notes"][0]


def test_samples_of_three_providers_need_no_logs(cli):
    names = "anthropic-cost", "openai-cost", "openrouter-activity"
    found = accounts(cli, *(CORPUS / "charges" / f"{name}.csv" for name in names), MONTH)
    assert {account["name"]: Decimal(account["charged"]) for account in found} == {
        "anthropic": Decimal("3.66"),
        "openai": Decimal("0.67814"),
        "openrouter": Decimal("0.13382"),
    }


def test_days_that_no_export_covers_are_named_and_left_out(cli, sessions):
    work(sessions, 2, 3), work(sessions, 20, 6)
    [account] = accounts(cli, export(row(2, 3), row(4, 0), name="cost.csv"), MONTH)
    assert amounts(account, "logged", "difference", "loggedUncovered") == [3, 0, 6]
    assert [(span["from"][-2:], span["to"][-2:]) for span in account["uncovered"]] == [
        *(("01", "01"), ("05", "30"))
    ]
    refused = cli("reconcile", "cost.csv", "--month=2026-10")
    assert refused.code == 2
    assert "no export covers a day of October 2026, only 2–4 November 2026" in refused.err


def test_days_are_utc_and_each_request_is_paid_once_in_any_zone(cli, sessions):
    configure('timezone = "Asia/Tokyo"\n' + ACCOUNT)
    work(sessions, 30, 3, at="20:00")  # on 1 December in Tokyo
    export(row(30, 4))
    assert amounts(accounts(cli, MONTH)[0], "logged", "rest") == [3, 1]
    paid = [cli.json("global", f"--month=2026-{month}")["paid"] for month in (11, 12)]
    assert [Decimal(own["metered"]) for own in paid] == [4, 0]


def test_usage_on_a_plan_is_not_compared(cli, sessions):
    configure('[subscriptions.max]\nfee = "100"\nproviders = ["anthropic"]\nfrom = 2026-11-03\n')
    work(sessions, 2, 3), work(sessions, 3, 6)
    assert amounts(accounts(cli, export(row(2, 3)))[0], "logged", "difference") == [3, 0]


def test_a_summary_that_names_no_model_goes_with_its_sessions(cli, sessions):
    log = work(sessions, 2, 3)
    log.add("compaction", summary="", usage=usage((1_000_000, 0, 0, 0)))
    log.write(sessions)
    [account] = accounts(cli, export(row(2, 6)))
    assert (Decimal(account["logged"]), account["gaps"]) == (6, [])


def test_an_export_without_models_is_compared_by_day(cli, sessions):
    work(sessions, 2, 0.25, GPT)
    [account] = accounts(cli, CORPUS / "charges" / "openai-cost-ungrouped.csv")
    assert amounts(account, "noLogs", "rest") == [Decimal("0.31"), Decimal("0.11814")]


def test_a_plain_table_is_of_the_provider_that_sold_its_models(cli, sessions):
    work(sessions, 2, 3), work(sessions, 2, 5, GPT)
    Path("bill.csv").write_text("day,model,amount\n2026-11-02,claude-sonnet-4-5,4\n")
    assert amounts(accounts(cli, "bill.csv")[0], "logged", "rest") == [3, 1]
    work(sessions, 2, 2, "relay/claude-sonnet-4-5")
    assert "bill.csv may be from anthropic or relay" in cli("reconcile", "bill.csv").err
    Path("bill.csv").rename("relay.csv")
    assert amounts(accounts(cli, "relay.csv")[0], "logged", "rest") == [2, 2]


def test_a_table_to_paste_is_valid_toml_whatever_the_accounts_name(cli, month):
    configure('[accounts."büro"]\ncharges = ["./claude_api_cost_*.csv"]\n')
    export(row(2, 1), row(2, 1, key="site"))
    assert 'under [accounts."büro"]' in accounts(cli)[0]["notes"][0]


def test_two_accounts_cannot_share_a_provider(cli, month):
    configure(ACCOUNT + "[accounts.anthropic]\n")
    assert "main and anthropic are both at anthropic" in cli("reconcile").err


def test_a_steady_ratio_suggests_a_price_and_an_unsteady_one_does_not(cli, sessions):
    for day, dollars in ((2, 3), (5, 6), (9, 9)):
        work(sessions, day, dollars)
    assert causes(cli, export(row(2, 2), row(5, 4), row(9, 6))) == [("price", True)]
    assert causes(cli, export(row(2, 4), row(5, 7), row(9, 19))) == [("usual", True)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([row(5, 2.7, listed=3)], ("discount", False)),
        ([row(2, 0.5)], ("early-download", True)),
        ([row(5, 1), row(6, 2)], ("midnight", True)),
        ([row(5, 3, HAIKU)], ("other-name", True)),
        ([row(5, 3, key="laptop")], ("keys", True)),
        ([row(5, 3), row(9, 1)], ("no-logs", True)),
        ([row(5, 1)], ("too-high", True)),
    ],
)
def test_a_gap_has_its_likely_cause(cli, sessions, rows, cause):
    configure(ACCOUNT)
    work(sessions, 5, 3)
    assert causes(cli, export(*rows))[0] == cause


def test_a_machine_that_was_last_archived_before_a_day_is_suspected(sessions):
    work(sessions, 2, 3)
    configure(ACCOUNT)
    export(row(2, 4), row(9, 5))
    history = pisnap.Workspace(no_archive=True).load()
    history.sightings = [Sighting("", "laptop", "2026-11-05")]
    [account] = reconcile(history, date(2026, 11, 1), pisnap.read_config("pisnap.toml")).accounts
    assert ["laptop" in gap.causes[0].text for gap in account.gaps] == [True, False]


def test_paid_is_what_was_charged_and_a_client_has_its_share(cli, month):
    configure(ACCOUNT + '[clients.acme]\nprojects = ["/w/acme"]\n')
    report = cli.json("global", MONTH)
    # OpenAI's $50 is as logged. Sonnet was charged $12 on days on which $9 is logged.
    assert Decimal(report["paid"]["metered"]) == 50 + 18
    assert [Decimal(own["paid"]["metered"]) for own in report["clients"]["rows"]] == [50 + 4, 8]
    assert Decimal(cli.json("global", MONTH, "--client=acme")["paid"]["metered"]) == 50 + 4
    assert "$6.00 more than the rows" in cli.page("global", MONTH).get_text()


def test_paid_follows_a_new_download_and_does_not_trust_the_end_of_an_early_one(cli, sessions):
    configure(ACCOUNT)
    work(sessions, 2, 3), work(sessions, 20, 6)
    for rows, paid in (([row(2, 4)], 4 + 6), ([row(2, 4), row(20, 7)], 4 + 7)):
        export(*rows)
        assert Decimal(cli.json("global", MONTH)["paid"]["metered"]) == paid


def test_a_month_with_charges_and_no_logs_has_a_row_of_its_own(cli, sessions):
    configure(ACCOUNT)
    work(sessions, 2, 3)
    export(row(2, 4), row(9, 5).replace("-11-", "-12-"), name="claude_api_cost_x.csv")
    months = json.loads(cli.output("monthly", "--json", "--from=2026-11-01", "--to=2026-12-31"))
    assert [Decimal(own["paid"]["total"]) for own in (*months["rows"], months)] == [4, 5, 9]


def test_an_export_settles_who_paid_only_where_it_has_a_charge(cli, home):
    configure(ACCOUNT)
    Claude("c1").turn(3 * DAY, 100_000).save(home / ".claude")
    report = cli.json("global", MONTH)
    assert report["paid"]["metered"] is None
    day, model = report["days"][0]["date"], report["models"][0]["name"]
    export(f"{day},{model},Default,agents,2,,token\n")
    assert Decimal(cli.json("global", MONTH)["paid"]["metered"]) == 2
    export(row(30, 2))
    assert cli.json("global", MONTH)["paid"]["metered"] is None


def test_the_page_shows_the_bridge_and_keeps_names_as_text(cli, month):
    export(row(2, 4), row(3, 8, key="<script>\x1b[2J"))
    page = BeautifulSoup(cli.output("reconcile", EXPORT, "-o", "-"), "html.parser")
    assert [cost for _, cost in cells(page, "bridge-1")] == [f"${n}.00" for n in (0, 9, 0, 0, 3)]
    assert len(page.select("svg.plot rect title")) == 4
    assert not page.select("script")
    assert "\x1b" not in cli("reconcile", EXPORT).text


def test_addresses_and_places_in_an_export_are_in_no_result(cli):
    header = "created_at,cost_total,model_permaslug,user,city,user_agent\n"
    Path("a.csv").write_text(header + "2026-11-02 09:00:00.5,1,a/b" + ",CANARY" * 3)
    for form in ((), ("--json",), ("-o", "-")):
        assert b"CANARY" not in cli.output("reconcile", "a.csv", *form)


@pytest.mark.parametrize("name", ["charges.html", "charges.json"])
def test_verify_makes_it_again(cli, month, sessions, name):
    cli.output("reconcile", EXPORT, "-o", name, "--theme=dark")
    assert cli("verify", name).code == 0
    saved = Path(name).read_bytes()
    Path(name).write_bytes(saved.replace(b"25.00", b"26.00"))
    assert cli("verify", name).code == 1
    Path(name).write_bytes(saved)
    work(sessions, 9, 5)
    assert "now give another result" in cli("verify", name).text
    shutil.move(EXPORT, "..")
    assert f"{EXPORT} was not found" in cli("verify", name).err


def test_nothing_of_an_export_reaches_a_clients_folder(cli, sessions):
    configure(ACCOUNT + '[clients.acme]\nprojects = ["/w/acme"]\nrate = "90"\n')
    work(sessions, 2, 3)
    export(row(2, 4, key="agent-CANARY"), row(2, 9, key="CANARY"))
    cli.output("close", MONTH, "--output=books")
    sent = [path.read_bytes() for path in Path("books/2026-11/acme").iterdir()]
    assert sent
    assert not any(b"CANARY" in data or b"claude_api" in data for data in sent)


def test_the_demo_shows_every_part(cli):
    assert all(amounts(accounts(cli, "--demo")[0], *PARTS))


DAYS, MODELS = st.integers(1, 4), st.sampled_from([SONNET, HAIKU])
KEYS = st.sampled_from(["agents", "website"])


@given(
    st.lists(st.tuples(DAYS, st.integers(1, 99), MODELS), min_size=1, max_size=6, unique=True),
    st.lists(st.tuples(DAYS, st.decimals(-5, 99, places=6), MODELS | st.none(), KEYS), min_size=1),
)
def test_the_bridge_adds_up(logged, charged):
    configure(ACCOUNT)
    export(*(row(*charge) for charge in charged), name="claude_api_cost_x.csv")
    config, first = pisnap.read_config("pisnap.toml"), date(2026, 11, 1)
    with TemporaryDirectory() as folder:
        for request in logged:
            work(Path(folder), *request)
        history = pisnap.load(pisnap.Locations(session_dirs=[Path(folder)]))
    [account] = reconcile(history, first, config).accounts
    covered = range(min(day for day, *_ in charged), max(day for day, *_ in charged) + 1)
    assert account.charged == sum(dollars for _, dollars, *_ in charged)
    assert account.other_keys == sum(dollars for _, dollars, _, key in charged if key == "website")
    assert account.logged == sum(dollars for day, dollars, _ in logged if day in covered)
    assert account.logged + account.logged_uncovered == sum(dollars for _, dollars, _ in logged)
    assert account.difference == account.not_tokens + account.no_logs + account.rest
    assert account.difference == sum(gap.difference for gap in account.gaps)
    for own in (account, *account.days, *account.models):
        assert own.charged == own.other_keys + own.logged + own.difference
    for rows in (account.days, account.models):
        for part in ("charged", "other_keys", "logged"):
            assert sum(getattr(own, part) for own in rows) == getattr(account, part)
    [bridge] = bridges(open_ledger(history, pisnap.Query(target="global"), config), first)
    to_share = bridge.differences().values()
    shares = sum(cost * own.per_dollar() for own in to_share for _, cost in own.costs)
    assert shares == account.rest * 10**9


# US dollars per million tokens, for every model alike, in the order of BUCKETS.
BUCKETS = "input", "output", "cacheRead", "cacheWrite"
RATES = 3, 15, 1, 4
FLAT_PRICE = (
    '[[prices]]\nmodel = "*"\nfrom = 2020-01-01\n'
    "input = 3\noutput = 15\ncache_read = 1\ncache_write = 4\nsearch = 0\noverride = true\n"
)


def cost_of(served):
    if "cost" in served:
        return Decimal(str(served["cost"]))
    return (
        Decimal(sum(served[name] * rate for name, rate in zip(BUCKETS, RATES, strict=True))) / 10**6
    )


@pytest.mark.parametrize("name", [name for name in EVERY_KIND if "-" in name])
def test_a_corpus_reconciles_to_exactly_what_its_logs_lack(cli, name):
    [logs] = EVERY_KIND[name]
    known = json.loads((Path(logs.partition("=")[2]) / "expected.json").read_bytes())
    requests = [own for own in known.get("requests") or known["ledger"] if own.get("served")]
    by_month = Counter(own["endedAt"][:7] for own in requests)
    rows = [f"{own['endedAt']},{own['model']},{cost_of(own['served']):f}\n" for own in requests]
    Path("served.csv").write_text("day,model,amount\n" + "".join(rows))
    providers = {row["name"].partition("/")[0] for row in cli.json("global", logs)["models"]}
    account = f'[accounts.all]\ncharges = "./served.csv"\nproviders = {json.dumps([*providers])}\n'
    configure(account + FLAT_PRICE * (not name.startswith("pi")))
    found = [accounts(cli, logs, f"--month={month}")[0] for month in by_month]
    lacking = cost_of(known.get("spent") or known["billed"]) - cost_of(known["recoverable"])
    assert abs(sum(Decimal(own["difference"]) for own in found) - lacking) < Decimal("1e-8")
    gaps = [gap for own in found for gap in own["gaps"]]
    if not known["unrecoverable"]:
        assert all("no-model" in (cause["kind"] for cause in gap["causes"]) for gap in gaps)


def test_logged_search_fees_are_held_against_those_charged(cli, home):
    log = Claude("c1").turn(3 * DAY, 100_000)  # at $15 a million, and $0.01 a search
    log.lines[-1]["message"]["usage"]["server_tool_use"] = {"web_search_requests": 3}
    log.save(home / ".claude")
    day = int(log.lines[-1]["timestamp"][8:10])
    [account] = accounts(cli, export(row(day, 1.5), row(day, 0.05, None)))
    assert amounts(account, "logged", "notTokens", "rest") == [Decimal("1.53"), Decimal("0.02"), 0]


def test_running_totals_show_unlogged_calls(cli):
    logs = CORPUS / "claude" / "interactive"
    known = json.loads((logs / "expected.json").read_bytes())
    served = [own for own in known["requests"] if own.get("served")]
    rows = (f"{own['endedAt']},{own['model']},{cost_of(own['served']):f}\n" for own in served)
    Path("served.csv").write_text("day,model,amount\n" + "".join(rows))
    configure(FLAT_PRICE)
    [account] = accounts(cli, "served.csv", f"--claude-dir={logs}")
    found = [cause for gap in account["gaps"] for cause in gap["causes"]]
    assert [cause["isGuess"] for cause in found if cause["kind"] == "unlogged"][:1] == [False]


def test_an_unreadable_export_leaves_only_what_was_paid_unknown(cli, month):
    configure(ACCOUNT + '[clients.acme]\nprojects = ["/w/acme"]\n')
    Path(EXPORT).write_text(HEADER + "yesterday,,,,1,,token\n", "utf-8")
    report = cli.json("global", MONTH)
    assert (Decimal(report["totals"]["cost"]["effective"]), report["paid"]["metered"]) == (59, None)
    assert "A cost export cannot be read" in cli("monthly").text
    for command in ("reconcile",), ("close", "--output=books"):
        stop = cli(*command, MONTH)
        assert (stop.code, f"{EXPORT}: line 2" in stop.err) == (3, True)


def test_claude_code_through_openrouter_is_held_against_its_export(cli, home):
    for at, model in enumerate(("anthropic/claude-4.5-sonnet-20250929", "glm-4.6", "z-ai/glm-5")):
        log = Claude(f"c{at}").turn(3 * DAY + at, 100_000)  # the first costs $1.50
        log.lines[-1]["message"]["model"] = model
        log.save(home / ".claude")
    rows = "2026-11-02 09:00:00,2,anthropic/claude-4.5-sonnet-20250929\n2026-11-02,1,z-ai/glm-4.6\n"
    Path("activity.csv").write_text(f"created_at,cost_total,model_permaslug\n{rows}", "utf-8")
    [account] = accounts(cli, "activity.csv", MONTH)
    assert amounts(account, "logged", "noLogs", "rest") == [Decimal("1.5"), 1, Decimal("0.5")]


def test_a_row_with_no_model_and_no_cost_type_is_not_for_tokens(cli, sessions):
    work(sessions, 2, 3)
    rows = "2026-11-02,Claude Sonnet 4.5,message,3\n2026-11-02,--,web_search,1\n"
    Path(EXPORT).write_text(f"usage_date_utc,model,usage_type,cost_usd\n{rows}", "utf-8")
    assert amounts(accounts(cli, EXPORT, MONTH)[0], *PARTS) == [0, 3, 1, 0, 0]
