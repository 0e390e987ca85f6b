"""`share_difference`: a client's part of what a provider charged beyond the logs."""

import json
from collections import Counter
from datetime import date
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

import pisnap
from pisnap.billing.differences import difference_shares
from pisnap.report.resolve import filter_of, open_ledger
from tests.billing.test_books import read
from tests.charges.test_reconcile import ACCOUNT, EXPORT, MONTH, export, row, work
from tests.support import configure
from tools.pilog import GPT, HAIKU, SONNET, Log, usage

pytestmark = pytest.mark.usefixtures("no_pdf")

SHARE = "share_difference = true"
NOVEMBER = Path("books/2026-11")


def terms(acme="", beta="", account=ACCOUNT, top=""):
    configure(
        f'books = "books"\narchive = false\n{top}\n{account}'
        f'[clients.acme]\nprojects = "acme"\n{SHARE}\n{acme}\n'
        f'[clients.beta]\nprojects = "beta"\n{beta}\n'
    )


@pytest.fixture
def month(sessions):
    """Of $100 of Sonnet, Acme has 50, Beta 30 and the issuer 20. It was charged $110."""
    terms()
    work(sessions, 2, 50), work(sessions, 2, 30, cwd="/w/beta"), work(sessions, 3, 20, cwd="/w/own")
    export(row(2, 84), row(3, 26))


def amounts(statement):
    return {line["kind"]: line["amount"] for line in statement["statement"]["lines"]}


def lines(cli, client="acme", month=MONTH):
    return amounts(cli.json("statement", f"--client={client}", month))


def refusal(cli):
    result = cli("close", MONTH)
    assert (result.code, Path("books").exists()) == (2, False)
    return result.err


def close(cli, *options, month=11, code=0):
    result = cli("close", f"--month=2026-{month}", *options)
    assert result.code == code, result.text + result.err
    return result.text


def sent(folder):
    assert pisnap.audit(Path("books") / folder).holds
    return amounts(json.loads(Path("books", folder, "statement.json").read_bytes()))


def test_only_a_client_that_shares_has_its_part(cli, month):
    [_, line] = cli.json("statement", "--client=acme", MONTH)["statement"]["lines"]
    assert (line["kind"], line["month"], line["amount"]) == ("difference", "2026-11", "5.00")
    assert lines(cli, "beta") == {"usage": "30.00"}


def test_each_model_is_shared_by_itself_and_what_has_no_logs_is_not(cli, month, sessions):
    work(sessions, 4, 10, HAIKU), work(sessions, 4, 30, HAIKU, "/w/own"), work(sessions, 4, 7, GPT)
    unshared = row(9, 40), row(2, 3, HAIKU), row(2, 6, None), row(2, 500, key="site")
    export(row(2, 84), row(3, 26), row(4, 8, HAIKU), *unshared)
    assert lines(cli) == {"usage": "67.00", "difference": "-3.00"}  # 50 × 10/100 − 10 × 32/40


@pytest.mark.parametrize(
    ("markup", "usage"), [("shown", {"usage": "25.00", "markup": "5.00"}), ("folded", {})]
)
def test_it_is_exchanged_and_taxed_but_has_no_markup(cli, month, markup, usage):
    euros = 'currency = "EUR"\nexchange = "0.5"\ntax_percent = 10'
    terms(f'{euros}\nmarkup_percent = 20\nmarkup = "{markup}"')
    close(cli)
    assert sent("2026-11/acme") == {"usage": "30.00", **usage, "difference": "2.50", "tax": "3.25"}


@pytest.mark.parametrize(("zone", "day"), [("UTC", "02"), ("Pacific/Honolulu", "01")])
def test_work_at_no_charge_keeps_its_part(cli, month, sessions, zone, day):
    work(sessions, 3, 10, at="12:00")
    export(row(2, 88), row(3, 33))
    free = f'no_charge = [{{ reason = "Trial", from = 2026-11-{day}, to = 2026-11-{day} }}]'
    terms(free, top=f'timezone = "{zone}"')
    assert lines(cli) == {"usage": "10.00", "difference": "1.00"}


def test_included_usage_has_no_part_and_needs_no_export(cli, month):
    terms('usage = "included"', account="")
    assert lines(cli) == {}


def test_the_month_is_the_providers_in_any_zone(cli, month, sessions):
    terms(top='timezone = "Asia/Tokyo"')
    work(sessions, 30, 10, at="20:00")  # on 1 December in Tokyo
    export(row(2, 84), row(3, 26), row(30, 11))
    assert lines(cli) == {"usage": "50.00", "difference": "6.00"}
    assert lines(cli, month="--month=2026-12") == {"usage": "10.00"}


def test_a_statement_verifies_against_the_logs_and_the_export(cli, month):
    assert cli("snapshot", "statement", "--client=acme", MONTH, "--output=a.html").code == 0
    assert cli("verify", "a.html").code == 0
    export(row(2, 88), row(3, 26))
    assert cli("verify", "a.html").code == 1


def test_a_part_of_a_month_is_refused(cli, month):
    result = cli("snapshot", "statement", "--client=acme", "--from=2026-11-01", "--to=2026-11-15")
    assert result.code == 2
    assert "holds only a part of 2026-11; use --month" in result.err


@pytest.mark.parametrize(
    ("account", "line"),
    [
        ("", "[accounts.anthropic]"),
        (ACCOUNT.replace('keys = ["agent*"]', ""), 'keys = ["agents"]'),
        (ACCOUNT.replace("agent*", "angets"), 'keys = ["agents"]'),
        (ACCOUNT.replace("claude_api", "elsewhere"), "accounts.main has none for November 2026"),
    ],
)
def test_it_needs_an_account_with_keys_and_an_export(cli, month, account, line):
    terms(account=account)
    assert line in refusal(cli)


@pytest.mark.parametrize(
    ("name", "rows", "days"),
    [
        (EXPORT.replace("11_30", "11_15"), [row(2, 84), row(3, 26)], "16–30 November"),
        (EXPORT, [row(2, 84)], "3 November"),  # downloaded too early
        ("claude_api_cost_x.csv", [row(3, 26)], "2 November"),
    ],
)
def test_the_export_must_cover_the_month(cli, month, name, rows, days):
    Path(EXPORT).unlink()
    export(*rows, name=name)
    assert f"has none for {days} 2026" in refusal(cli)


def test_charges_that_name_no_key_are_shared_only_on_request(cli, month):
    Path("a.csv").write_text(f"day,model,amount\n2026-11-02,{SONNET},84\n2026-11-03,{SONNET},26\n")
    account = '[accounts.anthropic]\ncharges = "a.csv"\nkeys = "agents"\n'
    terms(account=account)
    assert 'keys = ["*"]' in refusal(cli)
    terms(account=account.replace("agents", "*"))
    assert lines(cli)["difference"] == "5.00"
    terms(account=account.replace("agents", "*").replace("anthropic", "main"))
    assert 'providers = ["anthropic"]' in refusal(cli)
    terms()
    export(row(2, 84), row(3, 26), row(3, 9).replace("Default,agents", "--,--"))
    assert lines(cli)["difference"] == "5.00"


@pytest.mark.parametrize(("charged", "is_large"), [(94, False), (95, True), (53, True)])
def test_over_a_fifth_is_a_stop_that_force_does_not_accept(cli, month, charged, is_large):
    export(row(2, charged), row(3, 26), row(9, 500))
    assert ("FAIL  large-difference" in close(cli, "--force", code=is_large)) == is_large
    close(cli, "--accept=large-difference")
    assert Decimal(sent("2026-11/acme")["difference"]) == Decimal(charged - 74) / 2


def test_a_large_difference_that_nobody_shares_is_no_stop(cli, month):
    export(row(2, 200), row(3, 26))
    close(cli, "--client=beta")


@pytest.mark.parametrize("language", ["de", "es", "fr", "ja"])
def test_it_is_translated(cli, month, language):
    terms(f'language = "{language}"')
    close(cli)
    page = BeautifulSoup((NOVEMBER / "acme/statement.html").read_bytes(), "html.parser")
    assert len(page.select("#summary tbody tr")) == 2
    assert "logged" not in page.get_text()


def test_a_closed_month_needs_neither_its_export_nor_its_keys(cli, month, sessions):
    close(cli)
    export(row(2, 84), row(3, 26), row(3, 9, key="site"))
    terms(account=ACCOUNT.replace("agent*", "*"))
    assert "acme: unchanged" in close(cli)
    Path(EXPORT).unlink()
    assert "acme: unchanged" in close(cli)
    work(sessions, 2, 25, at="12:00")
    assert "acme: carried 11.00 USD" in close(cli, "--late=carry", month=12)  # 110 × 75/125 − 55


def test_an_export_that_changes_is_late_work(cli, month):
    close(cli)
    export(row(2, 88), row(3, 26))
    assert "was 55.00 USD and is now 57.00 USD" in close(cli, code=1)
    assert "2.00 USD of late work of 2026-11 (the export of" in close(cli, month=12, code=1)
    close(cli, "--late=carry", month=12)
    assert sent("2026-12/acme") == {"late": "2.00"}
    page = Path("books/2026-12/acme/statement.html").read_text("utf-8")
    assert "Additional charges for November 2026" in page
    assert "Additional charges, November 2026" in cli("csv", "invoices", "--month=2026-12").text
    assert "late work" not in close(cli, month=12)


def test_a_changed_export_can_be_corrected_or_waived_for_good(cli, month):
    close(cli)
    export(row(2, 80), row(3, 26))
    assert "would now come to less" in close(cli, "--late=carry", month=12, code=1)
    close(cli, "--correct")
    assert sent("2026-11/acme.v2")["difference"] == "3.00"
    export(row(2, 84), row(3, 26))
    assert "acme: waived 2.00 USD" in close(cli, "--late=waive", month=12)
    assert "acme: unchanged" in close(cli)
    export(row(2, 86), row(3, 26))
    assert "acme: carried 1.00 USD" in close(cli, "--late=carry", "--correct", month=12)


def test_a_large_difference_is_not_carried_unasked(cli, month):
    close(cli)
    export(row(2, 184), row(3, 26))
    assert "FAIL  large-difference: in 2026-11" in close(cli, "--late=carry", month=12, code=1)


def test_a_clients_late_log_takes_the_place_of_its_difference(cli, sessions):
    terms()
    work(sessions, 2, 50), export(row(2, 55))
    close(cli)
    work(sessions, 2, 5, at="12:00")
    assert "acme: nothing is due for late work" in close(cli, "--late=carry", month=12)


def test_anothers_late_log_is_not_billed_on_top_of_the_difference(cli, month, sessions):
    close(cli)
    work(sessions, 2, 10, cwd="/w/beta", at="12:00")
    assert "already bills acme for a difference" in close(cli, "--late=carry", month=12, code=1)
    assert "acme: must be corrected too" in close(cli, "--client=beta", "--correct")
    assert sent("2026-11/acme.v2") == {"usage": "50.00"}
    assert sent("2026-11/beta.v2") == {"usage": "40.00"}


def test_a_waived_log_changes_no_share_that_stands_and_is_in_no_new_one(cli, month, sessions):
    close(cli)
    work(sessions, 2, 10, cwd="/w/beta", at="12:00")
    close(cli, "--late=waive", month=12)
    assert "acme: unchanged" in close(cli)
    assert cli("void", "2026-001", "--reason=Wrong").code == 0
    close(cli)
    assert sent("2026-11/acme.v2") == {"usage": "50.00"}


def test_a_late_log_of_the_next_month_is_not_billed_on_top_either(cli, month, sessions):
    terms(top='timezone = "Asia/Tokyo"')
    work(sessions, 30, 10), export(row(2, 80), row(3, 20), row(30, 21))
    close(cli)
    work(sessions, 30, 11, cwd="/w/beta", at="20:00")
    assert "First close with --month 2026-11 --client acme" in close(cli, month=12, code=1)
    close(cli, "--client=acme", "--correct"), close(cli, month=12)
    assert sent("2026-11/acme.v2") == {"usage": "60.00"}


def test_the_issuers_own_late_log_is_listed(cli, month, sessions):
    close(cli)
    work(sessions, 2, 10, cwd="/w/own", at="12:00")
    assert "acme: its difference of 2026-11 may have held that work" in close(cli, month=12)
    close(cli, "--correct")
    assert sent("2026-11/acme.v2") == {"usage": "50.00"}


def test_billed_usage_whose_log_is_gone_is_never_a_difference(cli, month, sessions):
    close(cli, "--client=beta")
    next(path for path in sessions.rglob("*.jsonl") if "beta" in path.parent.name).unlink()
    accepted = "--accept=deleted-logs", "--accept=large-difference"
    close(cli, "--client=acme", *accepted, code=1)
    assert not (NOVEMBER / "acme").exists()


class Edge(NamedTuple):
    """A day of November in UTC, of which some hours are in another month of a zone."""

    zone: str
    month: int
    day: int
    at: str  # in that month
    outside: str  # on the same day of that month, and not in November in UTC


TOKYO = Edge("Asia/Tokyo", 12, 30, "20:00", "2026-12-01T03:00")
LOS_ANGELES = Edge("America/Los_Angeles", 10, 1, "03:00", "2026-10-31T20:00")


@pytest.fixture(params=[TOKYO, LOS_ANGELES], ids=lambda edge: edge.zone)
def edge(request, sessions):
    """Acme has $50 on that day, which was charged $66."""
    edge = request.param
    terms(top=f'timezone = "{edge.zone}"')
    work(sessions, edge.day, 50, at="12:00"), export(row(edge.day, 66))
    return edge


def spend(sessions, start, dollars, client="beta", model=SONNET):
    log = Log(start, f"/w/{client}", id=f"{client}-{start}")
    log.turn((1000, 0, 0, 0), model, usage=usage((1000, 0, 0, 0)) | {"cost": {"total": dollars}})
    return log.write(sessions)


def in_edge(edge):
    return f"2026-11-{edge.day:02}T{edge.at}"


@pytest.mark.parametrize("has_record", [True, False])
def test_lost_usage_that_a_neighbouring_month_bills_is_never_a_difference(
    cli, sessions, edge, has_record
):
    log = spend(sessions, in_edge(edge), 10)
    # With a rate, the evidence has each request's time, as all of release 0.2's has.
    terms(beta="rate = 0", top=f'timezone = "{edge.zone}"')
    close(cli, month=edge.month)
    if not has_record:
        next(Path("books").glob("*/record.*")).unlink()
    log.unlink()
    accepted = "--accept=deleted-logs", "--accept=large-difference", "--accept=damaged-books"
    text = close(cli, *accepted, code=1)
    assert "2026-001 already bills beta for usage that the logs lack" in text
    assert "set share_difference = false for acme" in text
    configure(Path("pisnap.toml").read_text().replace(SHARE, "share_difference = false"))
    close(cli, accepted[-1])
    assert sent("2026-11/acme") == {"usage": "50.00"}


@pytest.mark.parametrize(
    ("client", "beta"),
    [
        ("own", ""),
        ("beta", 'usage = "included"'),
        ("beta", 'no_charge = [{ reason = "Trial", from = 2026-10-01, to = 2026-12-31 }]'),
    ],
)
def test_lost_usage_that_a_neighbouring_month_did_not_bill_stops_a_difference(
    cli, sessions, edge, client, beta
):
    terms(beta=beta, top=f'timezone = "{edge.zone}"')
    log = spend(sessions, in_edge(edge), 10, client)
    close(cli, month=edge.month)
    log.rename(kept := Path("kept"))
    assert "deleted-logs: the logs lack 1 request" in close(cli, code=1)
    kept.rename(log)
    close(cli)
    assert sent("2026-11/acme")["difference"] == "5.00"  # 6 × 50/60


@pytest.mark.parametrize("lost", ["another month", "another model", "another provider", "a plan"])
def test_lost_usage_that_is_in_no_difference_is_no_stop(cli, sessions, edge, lost):
    spend(sessions, in_edge(edge), 10)
    start = edge.outside if lost == "another month" else in_edge(edge) + ":30"
    models = {
        "another model": HAIKU,
        "another provider": f"openrouter/{SONNET}",
        "a plan": "openai-codex/gpt-5.1-codex",
    }
    log = spend(sessions, start, 7, model=models.get(lost, SONNET))
    close(cli, month=edge.month)
    log.unlink()
    close(cli)
    assert sent("2026-11/acme")["difference"] == "5.00"


def test_a_lost_day_is_in_no_new_difference_and_changes_none_that_stands(cli, month, sessions):
    close(cli, "--client=beta")
    own = next(path for path in sessions.rglob("*.jsonl") if "own" in path.parent.name)
    own.rename(kept := Path("kept"))
    close(cli, "--draft")
    assert amounts(read("books/drafts/2026-11/acme"))["difference"] == "2.50"  # 4 × 50/80
    kept.rename(own)
    close(cli), own.unlink(), work(sessions, 2, 1, at="12:00")
    assert "deleted-logs: the logs lack 1 request" in close(cli, "--correct", code=1)


def test_lost_usage_that_another_clients_close_saw_stops_a_difference(cli, month, sessions):
    log = spend(sessions, "2026-11-02T12:00", 3, "own")
    close(cli, "--client=beta")
    log.unlink()
    assert "deleted-logs: the logs lack 1 request" in close(cli, code=1)


def test_lost_usage_of_a_month_that_is_still_open_stops_a_correction(cli, sessions, edge):
    log = spend(sessions, in_edge(edge), 10, "own")
    close(cli)
    log.unlink(), work(sessions, edge.day, 6, at="13:00")
    assert "deleted-logs: the logs lack 1 request" in close(cli, "--correct", code=1)


@pytest.mark.parametrize(("client", "code"), [("acme", 1), ("own", 0)])
def test_a_clients_only_use_of_a_model_in_lost_hours_stops_a_correction(
    cli, sessions, edge, client, code
):
    export(row(edge.day, 55), row(edge.day, 11, HAIKU))
    log = spend(sessions, in_edge(edge), 10, client, HAIKU)
    close(cli)
    log.unlink(), work(sessions, edge.day, 1, at="13:00")
    text = close(cli, "--correct", code=code)
    assert ("deleted-logs: the logs lack 1 request" in text) == bool(code)


def test_nothing_of_an_export_reaches_a_clients_folder(cli, sessions):
    """Not on a statement, a late line or a correction, from any provider's columns."""
    work(sessions, 2, 50), work(sessions, 2, 30, cwd="/w/beta")
    work(sessions, 2, 20, GPT), work(sessions, 2, 10, "openrouter/z-ai/glm-4.6")

    def download(charged):
        key = "CANARY-agents"
        export(row(2, charged, key=key), row(2, "7777.77", key="CANARY-site"), name="CANARY-a.csv")
        Path("CANARY-b.csv").write_text(
            "start_time,amount_value,line_item,project_name,api_key_id,organization_name,user_email\n"
            f'1793577600,21,"{GPT}, input",{key},CANARY-id,CANARY-org,CANARY@example.com\n'
        )
        Path("CANARY-c.csv").write_text(
            "created_at,cost_total,model_permaslug,api_key_name,user,country,city,asn_organization\n"
            f"2026-11-02 09:00:00,11,z-ai/glm-4.6,{key},CANARY@example.com,CANARY,CANARY,CANARY\n"
        )

    account = '[accounts.CANARY-{0}]\ncharges = "CANARY-{0}.csv"\nkeys = "CANARY-agents"\n'
    terms(account="".join(map(account.format, "abc")))
    for charged, options, month in ("83.21", (), 11), ("84.32", ["--correct"], 11):
        download(charged), close(cli, *options, month=month)
    download("85.43"), close(cli, "--late=carry", month=12)
    assert sent("2026-11/acme.v2")["difference"] == "4.70"  # 4.32 × 50/80 + 1 + 1
    files = list(Path("books").glob("2026-*/acme*/*"))
    assert len({path.parent for path in files}) == 3
    for path in files:
        text = path.read_text("utf-8").lower()
        secrets = "canary", "/w/beta", '"beta"', "7777.7", "83.21", "84.32", "85.43"
        assert not [secret for secret in secrets if secret in text], path


OWNERS = "acme", "beta", "cedar", "own"
CELLS = st.tuples(st.integers(1, 4), st.sampled_from([SONNET, HAIKU]))


@given(
    st.lists(
        st.tuples(CELLS, st.sampled_from(OWNERS), st.integers(1, 9999)), min_size=1, max_size=8
    ),
    st.dictionaries(CELLS, st.integers(0, 9999)),
    st.sampled_from(["UTC", "Asia/Tokyo", "America/Los_Angeles"]),
)
def test_the_shares_add_up_to_the_difference_where_there_are_logs(requests, charged, zone):
    logged, beyond, of_model = Counter(), Counter(), Counter()
    with TemporaryDirectory() as folder:
        for number, ((day, model), owner, cents) in enumerate(requests):
            log = Log(f"2026-11-{day:02}T0{number}:00", f"/w/{owner}", id=f"session-{number}")
            cost = {"cost": {"total": cents / 100}}
            log.turn((1000, 0, 0, 0), model, usage=usage((1000, 0, 0, 0)) | cost)
            log.write(Path(folder))
            logged[day, model] += cents
        rows = (row(day, Decimal(n) / 100, model) for (day, model), n in charged.items())
        path = export(*rows, row(30, 1), name=str(Path(folder, EXPORT)))
        clients = {key: {"projects": key, "share_difference": True} for key in OWNERS}
        accounts = {"main": {"charges": [path], "keys": ["agents"]}}
        config = pisnap.Config.model_validate({"clients": clients, "accounts": accounts})
        query = pisnap.Query(month=date(2026, 11, 1), timezone=zone)
        history = pisnap.load(pisnap.Locations(session_dirs=[Path(folder)]))
        ledger = open_ledger(history, query, config)
        shares = {}
        for key in OWNERS:
            own = pisnap.Query(month=date(2026, 11, 1), timezone=zone, client=key)
            shares[key] = sum(n for _, n in difference_shares(ledger, filter_of(own, config)))
    for (day, model), cents in logged.items():
        beyond[model] += charged.get((day, model), 0) - cents
        of_model[model] += cents
    assert abs(sum(shares.values()) - sum(beyond.values()) * 10**7) <= len(OWNERS) / 2
    for key, share in shares.items():
        own = ((model, cents) for (_, model), owner, cents in requests if owner == key)
        assert share == round(sum(Fraction(beyond[m] * n, of_model[m]) for m, n in own) * 10**7)


def overview(month=11):
    page = Path(f"books/2026-{month}/overview.html").read_bytes()
    return BeautifulSoup(page, "html.parser").get_text(" ")


def costs(cli):
    margins = json.loads(cli.output("books", "--json"))["margins"]
    return {row["client"] or row["kind"]: row["cost"] for row in margins}


CHARGED = {"acme": "55.00", "beta": "33.00", "unassigned": "22.00", "unlogged": "7.00"}


def test_the_overview_and_the_margin_have_what_was_charged(cli, month, sessions):
    export(row(2, 84), row(3, 26), row(9, 5), row(2, 2, None), row(2, 500, key="site"))
    close(cli)
    assert "Charged $117.00 for the agents’ keys, $17.00 more than the logs show." in overview()
    assert costs(cli) == CHARGED
    next(path for path in sessions.rglob("*.jsonl") if "beta" in path.parent.name).unlink()
    work(sessions, 2, 1, at="12:00")
    close(cli, "--late=waive")
    assert ("$17.00 more" in overview(), costs(cli)) == (True, CHARGED)


@pytest.mark.parametrize("closed", [11, 12])
def test_an_export_that_comes_after_the_close_reaches_the_overview(cli, month, closed):
    configure(Path("pisnap.toml").read_text().replace(SHARE, ""))
    Path(EXPORT).unlink()
    close(cli)
    assert "Charged" not in overview()
    assert costs(cli) == {"acme": "50.00", "beta": "30.00", "unassigned": "20.00"}
    export(row(2, 84), row(3, 26), row(9, 7))
    close(cli, month=closed)
    assert ("Charged $117.00" in overview(), costs(cli)) == (True, CHARGED)
    records = sorted(Path("books").rglob("record*"))
    close(cli, month=closed)
    assert sorted(Path("books").rglob("record*")) == records
