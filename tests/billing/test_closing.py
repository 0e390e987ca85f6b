"""The books are the record: drafts, voids, late work, and nothing billed twice."""

import json
import shutil
import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from filelock import FileLock

import pisnap
from pisnap.books import closing, shelf
from pisnap.books.contents import Books
from pisnap.prices.table import shipped_table
from tests.agent_logs import DAY, Claude
from tests.billing.test_books import ACME, close, closed, contents, forge, issued, read
from tests.contracts import amounts, go_on, task
from tests.support import configure

pytestmark = pytest.mark.usefixtures("no_pdf")

OCTOBER = {"month": "2026-10"}
PLAN = '[subscriptions.max]\nfee = 200\nproviders = "anthropic"\n'
RELEASED = Path(__file__).parents[1] / "released"


def agree(top="", **clients):
    """Each client has the folder of its name."""
    sections = (
        f'[clients.{key}]\nprojects = "{key}"\n{terms}\n'
        for key, terms in (clients or {"acme": "rate = 60", "beta": "rate = 60"}).items()
    )
    limits = "[work]\nsilence_minutes = 1440\n"
    configure(f'archive = false\n{top}\n[issuer]\nname = "Studio"\n{limits}{"".join(sections)}')


@pytest.fixture
def work(sessions):
    def write(start, minutes, dollars=0, client="acme", **more):
        return task(f"2026-{start}", minutes, dollars, f"/home/dev/{client}", **more).write(
            sessions
        )

    agree()
    return write


def standing():
    rows = (row for row in Books(Path("books")).statements if row.status == "issued")
    return {f"{row.month}/{row.client}": str(row.sent.total) for row in rows}


def refused(cli, *options, **named):
    before, result = contents(), close(cli, *options, **named)
    assert (result.code, contents()) == (1, before), result.text + result.err
    return result.text


def costs():
    rows = Books(Path("books")).costs()
    return {(row.month, row.client): (round(row.metered, 2), row.fees) for row in rows}


# The record


def test_a_statement_has_its_date_and_the_books_can_be_configured(cli, work):
    agree('books = "./books"')
    work("11-02T09:00", 60)
    assert cli("close", "--month=2026-11", "--date=1.12.2026").code == 2
    assert cli("close", "--month=2026-11", "--date=2026-12-03").code == 0
    assert read(ACME)["statement"]["issued"] == "2026-12-03"
    page = BeautifulSoup((ACME / "statement.html").read_bytes(), "html.parser")
    assert "3" in page.find(id="issued").text
    [row] = Books(Path("books")).statements
    assert (row.sent.issued, row.status) == (date(2026, 12, 3), "issued")
    assert "acme: unchanged" in closed(cli, "--date=2026-12-09").text
    agree()
    assert 'books = "./books"' in cli("close", "--month=2026-11").err


def test_costs_are_recorded_for_free_work_and_for_a_month_with_nothing_to_pay(cli, work):
    free = 'no_charge = [{ session = "free", reason = "Ours" }]'
    agree(PLAN, acme=f"rate = 60\n{free}", beta=free)
    work("11-02T09:00", 60, 1)
    work("11-03T09:00", 60, 2, id="free-1")
    work("11-04T09:00", 60, 5, "beta", id="free-2")
    work("11-05T09:00", 60, 7, "beta", id="free-3", model="openai/gpt-5")
    work("11-06T09:00", 60, 2, "toy")
    text = closed(cli).text
    assert standing() == {"2026-11/acme": "80.00"}  # an hour, and a tenth of the fee
    assert costs() == {
        ("2026-11", "acme"): (0, 60),
        ("2026-11", "beta"): (7, 100),
        ("2026-11", None): (0, 40),
    }
    assert "beta: nothing to bill" in text
    assert "Not billed: work in /home/dev/toy" in text


def test_a_record_holds_no_secret_and_its_damage_is_named(cli, work):
    agree('redact_key = "a-secret-of-my-own"')
    work("11-02T09:00", 60)
    closed(cli)
    record = Path("books/2026-11/record.1.json")
    text = record.read_text("utf-8")
    assert "a-secret" not in text
    assert "CANARY" not in text
    record.write_bytes(text.replace("\n", "\r\n").encode())
    assert "acme: unchanged" in closed(cli).text
    for edited, cause in ((text[:300], "is damaged"), (text.replace("rd/1", "rd/2"), "upgrade")):
        record.write_text(edited, "utf-8")
        result = close(cli)
        assert (result.code, cause in result.err) == (3, True)


def test_a_folder_that_was_moved_away_keeps_its_reference_and_its_work(cli, work):
    work("10-02T09:00", 60)
    work("11-02T09:00", 60)
    closed(cli, **OCTOBER)
    shutil.move("books/2026-10/acme", "sent")
    closed(cli)
    assert issued() == {"2026-11/acme": ("2026-002", "60.00")}
    assert "the folder of 2026-001, acme, is gone" in refused(cli, **OCTOBER)
    refused(cli, "--correct", **OCTOBER)
    closed(cli, "--correct", "--client=acme", **OCTOBER)
    assert issued()["2026-10/acme.v2"] == ("2026-003", "60.00")


def test_two_closes_at_once_take_different_references(cli, work):
    work("10-02T09:00", 60)
    work("11-02T09:00", 60)
    command = [sys.executable, "-m", "pisnap", "close", "--output=books"]
    runs = [subprocess.Popen([*command, f"--month=2026-{month}"]) for month in (10, 11)]
    assert [run.wait() for run in runs] == [0, 0]
    assert sorted(reference for reference, _ in issued().values()) == ["2026-001", "2026-002"]


def test_a_close_begins_again_if_another_got_there_first(cli, work, monkeypatch):
    work("11-02T09:00", 60)
    real = closing._Run.prepare

    def overtaken(run):
        monkeypatch.setattr(closing._Run, "prepare", real)
        closed(cli)
        return real(run)

    monkeypatch.setattr(closing._Run, "prepare", overtaken)
    assert "acme: unchanged, 2026-001" in closed(cli).text


def test_nothing_is_written_while_the_books_are_locked(cli, work, monkeypatch):
    work("11-02T09:00", 60)
    monkeypatch.setattr(shelf, "_LOCK_SECONDS", 0)
    with FileLock("books/.lock"):
        result = close(cli)
    assert (result.code, "another pisnap" in result.err, issued()) == (3, True, {})


# Drafts and voids


def test_a_draft_has_no_reference_and_leaves_the_month_open(cli, work):
    work("11-02T09:00", 60)
    beta = work("11-03T09:00", 30, client="beta")
    closed(cli, "--draft")
    draft = Path("books/drafts/2026-11/acme")
    report = read(draft)
    assert (report["options"]["reference"], report["statement"]["issued"]) == (None, None)
    assert (report["statement"]["total"], cli("verify", draft).code) == ("60.00", 1)
    assert BeautifulSoup((draft / "statement.html").read_bytes(), "html.parser").find(id="draft")
    beta.unlink()
    work("11-04T09:00", 60)
    closed(cli, "--draft")
    assert sorted(path.name for path in draft.parent.iterdir()) == ["acme", "overview.html"]
    closed(cli)
    assert (issued(), draft.exists()) == ({"2026-11/acme": ("2026-001", "120.00")}, False)


def test_a_draft_shows_a_correction_and_a_stop_and_decides_nothing(cli, work):
    work("10-02T09:00", 60)
    closed(cli, **OCTOBER)
    work("10-03T09:00", 30)
    before = contents("books/2026-10")
    closed(cli, "--draft", **OCTOBER)
    assert read("books/drafts/2026-10/acme")["statement"]["replaces"]["difference"] == "30.00"
    assert close(cli, "--draft").code == 1
    closed(cli, "--draft", "--late=waive")
    assert contents("books/2026-10") == before
    assert "late work of 2026-10" in refused(cli)


def test_a_voided_statement_keeps_its_folder_and_its_work_is_billed_again(cli, work):
    work("10-02T09:00", 60)
    closed(cli, **OCTOBER)
    before = contents("books/2026-10/acme")
    void = "void", "2026-001", "--books=books", "--reason"
    assert [cli(*void, reason).code for reason in (" ", "Wrong rate", "Twice")] == [2, 0, 2]
    assert cli("void", "2026-009", "--books=books", "--reason=None such").code == 2
    assert Books(Path("books")).voids["2026-001"].void.reason == "Wrong rate"
    assert "acme: work of 2026-10 (in 1 session) is on no statement" in closed(cli).text
    agree(acme="rate = 90")
    closed(cli, **OCTOBER)
    assert issued()["2026-10/acme.v2"] == ("2026-002", "90.00")
    assert read("books/2026-10/acme.v2")["statement"]["replaces"] is None
    assert (standing(), contents("books/2026-10/acme")) == ({"2026-10/acme": "90.00"}, before)


# A closed month keeps its terms


def test_a_correction_is_under_the_terms_of_the_close(cli, work):
    agree(acme="rate = 60", beta="retainer = { fee = 1500, hours = 10 }", idle="")
    work("11-02T09:00", 60, 1)
    work("11-03T09:00", 60, 1, "beta")
    closed(cli)
    retainer = "retainer = { fee = 1800, hours = 10 }"
    price = '[[prices]]\nmodel = "*"\nfrom = 2026-01-01\ninput = 9\noutput = 9\noverride = true'
    top = f'timezone = "Asia/Tokyo"\n{price}'
    agree(top, acme=f"rate = 90\n{retainer}", beta=retainer, idle=retainer, new=retainer)
    assert "To issue that, add --client beta --correct" in closed(cli).text
    work("11-30T20:00", 30, 2)  # in December, by today's zone
    closed(cli, "--correct")
    assert standing() == {"2026-11/acme": "93.00", "2026-11/beta": "1501.00"}
    closed(cli, "--correct", "--client=beta")
    assert standing() == {"2026-11/acme": "93.00", "2026-11/beta": "1800.01"}
    work("11-29T09:00", 30, 2)
    closed(cli, "--correct")
    assert standing() == {"2026-11/acme": "125.00", "2026-11/beta": "1800.01"}


def test_a_correction_is_at_the_prices_of_the_close(cli, work, home, monkeypatch):
    agree(acme="bill_estimates = true")
    Claude("one", "/home/dev/acme").turn(5 * DAY, 100_000).save(home / ".claude")
    closed(cli)
    monkeypatch.setattr(shipped_table(), "vendors", [])
    Claude("two", "/home/dev/acme").turn(6 * DAY, 200_000).save(home / ".claude")
    closed(cli, "--correct")
    assert standing() == {"2026-11/acme": "4.50"}  # $15 a million


def test_an_agent_that_the_close_did_not_read_brings_no_late_work(cli, work, home):
    agree(acme="bill_estimates = true")
    work("11-02T09:00", 60, 1)
    Claude("one", "/home/dev/acme").turn(5 * DAY, 100_000).save(home / ".claude")
    closed(cli, "--source=pi")
    assert "acme: unchanged" in closed(cli, "--correct").text
    assert "--month 2026-11 --client acme --correct" in closed(cli, month="2026-12").text
    closed(cli, "--correct", "--client=acme")
    assert standing() == {"2026-11/acme": "2.50"}


def test_deleted_logs_are_no_change_but_stop_a_correction(cli, work):
    first = work("11-02T09:00", 60)
    work("12-02T09:00", 60)
    closed(cli)
    first.unlink()
    for options in ((), ("--correct",), ("--correct", "--client=acme")):
        assert "acme: unchanged" in closed(cli, *options).text
    work("11-03T09:00", 30)
    assert "FAIL  deleted-logs" in refused(cli, "--correct")
    assert "cannot be carried: the logs lack 1" in refused(cli, "--late=carry", month="2026-12")
    closed(cli, "--correct", "--accept=deleted-logs")
    assert standing() == {"2026-11/acme": "30.00"}
    assert "deleted-logs" in Books(Path("books")).records[-1].accepted[0]


# Nothing is billed twice


@pytest.mark.parametrize("named", [(), ("--client=beta",)])
def test_moved_work_corrects_both_clients_or_neither(cli, work, named):
    work("11-02T09:00", 60, id="moved")
    work("11-03T09:00", 30, client="beta")
    closed(cli)
    agree(acme="rate = 60", beta='rate = 60\nsessions = "moved"')
    refused(cli, *named)
    closed(cli, "--correct", *named)
    assert standing() == {"2026-11/acme": "0.00", "2026-11/beta": "90.00"}


def test_a_merged_client_is_billed_once_its_own_statement_is_void(cli, work):
    work("11-02T09:00", 60)
    work("11-03T09:00", 30, client="beta")
    closed(cli)
    configure('[clients.beta]\nprojects = ["acme", "beta"]\nrate = 60')
    assert "pisnap void 2026-001" in refused(cli, "--correct")
    assert "FAIL" not in closed(cli, month="2026-12").text
    pisnap.void(Path("books"), "2026-001", "Merged")
    closed(cli, "--correct")
    assert standing() == {"2026-11/beta": "90.00"}


def test_a_retainer_is_not_due_again_under_a_new_key(cli, work):
    agree(acme="retainer = { fee = 100, hours = 1 }", beta="")
    work("12-02T09:00", 60)
    closed(cli, "--client=acme")
    config = Path("pisnap.toml")
    config.write_text(config.read_text().replace("clients.acme", "clients.corp"))
    assert "2026-001 already bills acme for a month that is now corp's" in refused(cli)


@pytest.mark.parametrize(
    ("top", "terms", "totals"),
    [(PLAN, "", ["50.00", "150.00"]), ("", 'rate = 60\ntime = "attended"', ["46.00", "48.00"])],
    ids=["fee", "attended time"],
)
def test_what_clients_share_is_billed_once_if_they_are_closed_apart(cli, work, top, terms, totals):
    agree(top, acme=terms, beta=terms)
    work("11-02T09:00", 60, 1)
    closed(cli, "--client=acme")
    work("11-02T09:30", 60, 3, "beta")
    assert "acme: must be corrected too" in refused(cli, "--client=beta")
    closed(cli, "--client=beta", "--correct")
    assert list(map(standing().get, ("2026-11/acme", "2026-11/beta"))) == totals


def test_attended_time_is_known_again_after_its_person_got_a_name(cli, work):
    terms = 'rate = 60\ntime = "attended"'
    agree(acme=terms, beta=terms)
    work("11-02T09:00", 60, 1)
    closed(cli, "--client=acme")
    agree('[people]\nAnn = "~/.pi/agent/sessions"', acme=terms, beta=terms)
    work("11-02T09:30", 60, 3, "beta")
    assert "for attended time" in refused(cli, "--client=beta")


def test_a_fee_is_not_billed_again_where_another_clients_logs_are_gone(cli, work):
    agree(PLAN, acme="", beta="")
    first = work("11-02T09:00", 60, 1)
    closed(cli, "--client=acme")
    first.unlink()
    work("11-03T09:00", 60, 1, "beta")
    assert "share of subscriptions.max" in refused(cli, "--client=beta", "--correct")


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_month_in_a_new_zone_leaves_out_what_its_neighbour_has(cli, work, order):
    """October ends at 07:00 UTC in Los Angeles, and November begins 8 hours earlier in Berlin."""
    for start in ("10-05T09:00", "10-31T22:30", "11-01T00:30", "11-01T06:30", "11-05T09:00"):
        work(start, 60, 1)
    months = [("2026-10", "America/Los_Angeles"), ("2026-11", "Europe/Berlin")]
    for month, name in map(months.__getitem__, order):
        agree(f'timezone = "{name}"')
        closed(cli, month=month)
    assert sum(map(Decimal, standing().values())) == 305
    work("11-01T03:00", 60, 1)
    closed(cli, "--late=carry", month="2026-12")
    assert standing()["2026-12/acme"] == "61.00"


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("zones", [("UTC", "America/Los_Angeles"), ("Etc/GMT-14", "Etc/GMT+12")])
def test_the_hours_between_two_zones_are_billed_once(cli, work, zones, order):
    """Neither zone has 00:00 to 07:00 UTC on 1 November in its own month."""
    for start in ("10-05T09:00", "10-31T23:30", "11-01T06:30", "11-05T09:00"):
        work(start, 60, 1)
    months = [("2026-10", zones[0]), ("2026-11", zones[1])]
    for month, name in map(months.__getitem__, order):
        agree(f'timezone = "{name}"\n{PLAN}', acme='rate = 60\ntime = "attended"')
        closed(cli, month=month)
    assert sum(map(Decimal, standing().values())) == 4 * 60 + 2 * 200
    work("11-01T03:00", 30, 1)
    assert "30.00 USD of late work" in refused(cli, month="2026-12")
    closed(cli, "--late=carry", month="2026-12")
    assert standing()["2026-12/acme"] == "30.00"
    assert cli("verify", "books").code == 0


def test_a_statement_says_where_its_month_meets_another_zone(cli, work):
    work("10-05T09:00", 60)
    work("11-01T03:00", 60)
    closed(cli, **OCTOBER)
    closed(cli, "--tz=America/Los_Angeles")
    page = (ACME / "statement.html").read_text("utf-8")
    assert "runs from 2026-10-31 17:00 to 2026-12-01 00:00" in page


@pytest.mark.parametrize("deleted", [1, 2])
def test_a_void_statement_is_not_redone_short_for_want_of_logs(cli, work, deleted):
    logs = [work("11-02T09:00", 60), work("11-03T09:00", 30)]
    closed(cli)
    cli.output("void", "2026-001", "--reason=Wrong", "--books=books")
    work("12-02T09:00", 60)
    for log in logs[:deleted]:
        log.unlink()
    assert "FAIL  deleted-logs" in refused(cli)


def test_a_month_cannot_claim_bounds_that_no_zone_has(cli, work):
    work("11-02T09:00", 60)
    closed(cli)
    bounds = '"bounds": ["2026-10-01T00:00:00Z", "2026-12-01T00:00:00Z"]'
    forge("evidence.json", '"bounds": null', bounds)
    assert "bounds are further" in cli("verify", ACME).text


def test_the_retainer_of_a_skipped_month_is_listed(cli, work):
    agree(acme="retainer = { fee = 500, hours = 5 }\nto = 2026-10-31", beta="rate = 60")
    work("09-02T09:00", 60, client="beta")
    closed(cli, month="2026-09")
    text = closed(cli, month="2026-12").text
    assert "acme: its retainer of 2026-10 is on no statement" in text
    assert text.count("its retainer") == 1
    assert "by pisnap. It holds" in Path("books/2026-09/acme/statement.html").read_text("utf-8")


def test_deleted_work_of_no_client_does_not_raise_a_share_of_a_fee(cli, work):
    agree(PLAN, acme="")
    work("11-02T09:00", 60, 1)
    own = work("11-03T09:00", 60, 3, "toy")
    closed(cli)
    own.unlink()
    work("11-04T09:00", 60, 1)
    assert "FAIL  deleted-logs" in refused(cli, "--correct")


def test_a_setting_that_a_closed_month_lacks_asks_for_the_clients_name(cli, work):
    agree(acme='rate = 60\ncurrency = "EUR"')
    work("10-02T09:00", 60, client="toy")
    closed(cli)
    work("11-02T09:00", 60, 2)
    agree(acme='rate = 60\ncurrency = "EUR"\nexchange = "0.5"')
    assert "add --client acme --correct" in close(cli, "--correct").err
    closed(cli, "--correct", "--client=acme")
    assert standing() == {"2026-11/acme": "61.00"}


# Late work


@pytest.fixture
def late(cli, work):
    """October's 50 minutes were within the retainer. Another 40 make 30 beyond it, and $3."""
    october = "rate = 60\nretainer = { fee = 100, hours = 1 }\nmarkup_percent = 50"
    agree(acme=f"{october}\ntax_percent = 10")
    work("10-02T09:00", 50)
    closed(cli, **OCTOBER)
    discount = 'adjustments = [{ date = 2026-11-30, text = "Less", percent = -50 }]'
    agree(acme=f"rate = 120\ntax_percent = 10\n{discount}")
    work("10-28T09:00", 40, 2)
    work("11-02T09:00", 60)


def test_late_work_stops_the_next_close_until_its_month_is_corrected(cli, late):
    text = refused(cli, "--force")
    assert "acme has 33.00 USD of late work of 2026-10" in text
    closed(cli, "--correct", **OCTOBER)
    closed(cli)
    assert standing() == {"2026-10/acme": "146.30", "2026-11/acme": "66.00"}


def test_late_work_is_carried_at_its_own_terms_with_its_evidence(cli, late, work):
    closed(cli, "--late=carry")
    bill = read(ACME)["statement"]
    lines = [("time", "120.00"), ("adjustment", "-60.00"), ("late", "33.00"), ("tax", "9.30")]
    assert (amounts(bill), bill["lines"][2]["month"]) == (lines, "2026-10")
    page = (ACME / "statement.html").read_text("utf-8")
    assert "October 2026" in page
    assert "$133.00 for that month in all, less $100.00 already billed" in page
    assert (cli("verify", ACME).code, costs()["2026-10", "acme"]) == (0, (2, 0))
    assert "Its late work is billed on 2026-002" in closed(cli, "--correct", **OCTOBER).text
    assert "late" not in closed(cli, month="2026-12").text

    work("11-20T09:00", 60)
    closed(cli, "--correct")
    assert ("late", "33.00") in amounts(read("books/2026-11/acme.v2")["statement"])

    work("10-29T09:00", 10)
    assert "2026-003 already bills late work" in refused(cli, "--correct", **OCTOBER)
    closed(cli, "--late=carry", month="2027-01")
    assert amounts(read("books/2027-01/acme")["statement"])[-2:] == [
        ("late", "10.00"),
        ("tax", "1.00"),
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [('"billed": "100.00"', '"billed": "90.00"'), ('"ms": 2400000', '"ms": 2000000'),
     ('"at": "2026-10-28', '"at": "2026-09-28')],
)  # fmt: skip
def test_a_late_line_must_follow_from_its_evidence(cli, late, old, new):
    closed(cli, "--late=carry")
    forge("evidence.json", old, new)
    assert cli("verify", ACME).code == 1


def test_voiding_a_carried_line_makes_its_work_late_again(cli, late):
    closed(cli, "--late=carry")
    with pytest.raises(pisnap.UsageError, match="2026-002 bills late work of 2026-10 on top"):
        pisnap.void(Path("books"), "2026-001", "Wrong")
    pisnap.void(Path("books"), "2026-002", "Wrong")
    assert "33.00 USD of late work" in refused(cli)


@pytest.mark.parametrize("month", ["2026-10", "2026-11"])
def test_waived_work_is_not_asked_about_again_and_never_billed(cli, late, work, month):
    closed(cli, "--late=waive", month=month)
    [waiver] = Books(Path("books")).waivers("2026-10")
    assert (waiver.amount, costs()["2026-10", "acme"]) == (33, (2, 0))
    closed(cli)
    assert "acme: unchanged" in closed(cli, **OCTOBER).text
    work("10-29T09:00", 25)
    closed(cli, "--correct", **OCTOBER)
    assert standing() == {"2026-10/acme": "126.50", "2026-11/acme": "66.00"}  # 15 minutes beyond


@pytest.mark.parametrize("has_moved", [False, True])
def test_late_work_of_a_month_without_its_logs_is_billed_by_hand_and_waived_alone(
    cli, work, has_moved
):
    lost = work("10-02T09:00", 60)
    work("09-02T09:00", 60), work("10-03T09:00", 60, 5, id="kept"), work("11-02T09:00", 60)
    for month in "2026-09", "2026-10", "2026-11":
        closed(cli, month=month)
    lost.unlink()
    work("10-28T09:00", 30, 2)
    work("09-20T09:00", 15), work("11-20T09:00", 45), work("11-21T09:00", 120, client="beta")
    by_hand = 'adjustments = [{ date = 2026-12-31, text = "October", amount = 32 }]'
    moved = 'sessions = ["kept"]' * has_moved
    agree(acme=f"rate = 60\n{by_hand}", beta="rate = 60", cedar=moved)

    text = refused(cli, "--late=carry", month="2026-12")
    assert has_moved or "an adjustment (30 min of work and $2.00 of usage)" in text
    assert text.count("--late waive") == 1
    assert "first close with --month 2026-10 --client acme --late waive" in text
    closed(cli, "--client=acme", "--late=waive", **OCTOBER)
    closed(cli, "--late=carry", month="2026-12")
    totals = standing()
    assert [totals[f"2026-{part}"] for part in ("10/acme", "12/acme", "12/beta")] == [
        "125.00",
        "92.00",  # 32 by hand, 15 of September and 45 of November
        "120.00",
    ]


def test_only_the_late_end_of_a_session_is_waived(cli, work, sessions):
    log = task("2026-10-02T09:00", 30, 1, "/home/dev/acme")
    log.write(sessions)
    closed(cli, **OCTOBER)
    go_on(log, 5, 20, 2).write(sessions)
    closed(cli, "--late=waive")
    go_on(log, 5, 15, 4).write(sessions)
    closed(cli, "--correct", **OCTOBER)
    assert standing() == {"2026-10/acme": "50.00"}


def test_late_work_that_costs_the_client_nothing_is_no_stop(cli, work):
    agree(acme="retainer = { fee = 100, hours = 5 }")
    work("10-02T09:00", 60)
    closed(cli, **OCTOBER)
    work("10-28T09:00", 60)
    assert "nothing is due for late work of 2026-10" in closed(cli).text
    assert "late" not in closed(cli, month="2026-12").text


def test_the_late_work_of_a_client_who_had_no_statement_is_carried_alone(cli, work):
    work("10-02T09:00", 60)
    closed(cli, **OCTOBER)
    work("10-28T09:00", 30, client="beta")
    closed(cli, "--late=carry")
    assert standing() == {"2026-10/acme": "60.00", "2026-11/beta": "30.00"}
    assert "No work was done" not in Path("books/2026-11/beta/statement.html").read_text("utf-8")


def test_late_work_is_not_carried_into_another_currency(cli, work):
    work("10-02T09:00", 60)
    closed(cli, **OCTOBER)
    work("10-28T09:00", 30)
    agree(acme='rate = 60\ncurrency = "EUR"\nexchange = "0.9"', beta="rate = 60")
    assert "cannot be carried: that month is billed in USD" in refused(cli, "--late=carry")


def test_late_work_that_would_lower_anothers_share_cannot_be_carried(cli, work):
    agree(PLAN, acme="", beta="")
    work("10-02T09:00", 60, 1)
    work("10-03T09:00", 60, 1, "beta")
    closed(cli, **OCTOBER)
    work("10-28T09:00", 60, 2, "beta")
    assert "cannot be carried: 2026-001 already bills" in refused(cli, "--late=carry")
    closed(cli, "--correct", **OCTOBER)
    assert standing() == {"2026-10/acme": "50.00", "2026-10/beta": "150.00"}


def test_late_work_without_a_price_is_not_taken_to_be_free(cli, work, home):
    agree(acme="bill_estimates = true")
    work("11-02T09:00", 60, 1)
    closed(cli)
    claude = Claude("one", "/home/dev/acme").turn(5 * DAY, 100_000)
    claude.lines[-1]["message"]["model"] = "claude-unheard-of"
    claude.save(home / ".claude")
    text = refused(cli, "--late=carry", month="2026-12")
    assert "have no price" in text
    assert "--month 2026-11 --client acme --correct" in text


# Months that release 0.2 closed


@pytest.fixture
def unrecorded(cli, work):
    """A folded markup is in no evidence: $10 are billed as $12."""
    agree(acme='rate = 60\nmarkup_percent = 20\nmarkup = "folded"')
    work("10-02T09:00", 60, 10)
    closed(cli, **OCTOBER)
    Path("books/2026-10/record.1.json").unlink()
    closed(cli, "--accept=damaged-books", month="2026-09")
    work("10-28T09:00", 30, 5)


def test_a_month_without_a_record_never_stops_a_later_one(cli, unrecorded):
    assert "acme: work of 2026-10 (in 1 session) is on no statement" in closed(cli).text


def test_a_month_without_a_record_takes_its_terms_from_its_evidence(cli, unrecorded):
    agree(acme='rate = 90\ntax_percent = 5\nmarkup_percent = 20\nmarkup = "folded"')
    closed(cli, "--correct", **OCTOBER)
    assert standing() == {"2026-10/acme": "108.00"}


def test_terms_that_do_not_give_the_issued_total_need_the_clients_name(cli, unrecorded):
    agree(acme='rate = 60\nmarkup_percent = 40\nmarkup = "folded"')
    assert "add --client acme --correct" in refused(cli, "--correct", **OCTOBER)
    closed(cli, "--correct", "--client=acme", **OCTOBER)
    assert standing() == {"2026-10/acme": "111.00"}


def test_the_books_of_a_release_are_listed_voided_and_added_to(cli):
    shutil.copytree(RELEASED / "0.2-unsigned" / "books", "books")
    sent = {
        path.parent.name: json.loads(path.read_bytes())["options"]["reference"]
        for path in Path("books").glob("*/*/statement.json")
    }
    pisnap.void(Path("books"), sent["shop"], "Never paid")
    assert {row.sent.folder: row.status for row in Books(Path("books")).statements} == {
        "acme": "replaced",
        "acme.v2": "issued",
        "shop": "void",
    }
