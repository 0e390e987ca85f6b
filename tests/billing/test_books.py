"""A closed month stays closed, and its recipient can check it with nothing else."""

import errno
import hashlib
import json
import os
import re
import shutil
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from pisnap import Report
from pisnap.books import folder as sent_folder
from pisnap.books.evidence import (
    EvidencePrice,
    EvidenceRequest,
    EvidenceShare,
    EvidenceTime,
    StatementEvidence,
)
from pisnap.books.shelf import next_reference
from pisnap.config.clients import Client
from pisnap.prices import table as price_table
from pisnap.render.html import render_html
from pisnap.render.pdf import render_pdf
from tests import agency
from tests.agent_logs import DAY, PRIVATE, Claude
from tests.contracts import go_on, task
from tests.manual import blocks, keys, text_of
from tests.support import EVERY_KIND, cells, configure, tokens
from tools.pilog import Log

MINUTE = 60_000
NOVEMBER = Path("books/2026-11")
ACME = NOVEMBER / "acme"
ISSUER = '[issuer]\nname = "Studio"\n'
BETA = '[clients.beta]\nprojects = "beta-*"\nrate = 400\n'
needs_ssh = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs OpenSSH")
pytestmark = pytest.mark.usefixtures("no_pdf")


def work(folder, start, cwd="/home/dev/acme-api", minutes=10):
    """One task. A million tokens are logged at $3."""
    log = Log(start, cwd)
    log.turn((1_000_000, 0, 0, 0), took_ms=minutes * MINUTE)
    return log.write(Path(folder))


def terms(acme="rate = 60", beta=BETA, top=""):
    configure(f'{top}\n{ISSUER}[clients.acme]\nprojects = "acme-*"\n{acme}\n{beta}')


@pytest.fixture
def month(sessions):
    """Acme owes $10 + $3, and Beta $40 + $3."""
    terms()
    work(sessions, "2026-11-02T09:00")
    work(sessions, "2026-11-03T09:00", "/home/dev/beta-shop", minutes=6)


def close(cli, *options, month="2026-11", books="books"):
    return cli("close", "--month", month, "--output", books, *options)


def closed(cli, *options, **named):
    result = close(cli, *options, **named)
    assert result.code == 0, result.text + result.err
    return result


def read(folder, name="statement"):
    return json.loads(Path(folder, f"{name}.json").read_bytes())


def issued(books="books"):
    reports = {
        path.parent.relative_to(books).as_posix(): read(path.parent)
        for path in Path(books).glob("*/*/statement.json")
    }
    return {
        name: (one["options"]["reference"], one["statement"]["total"])
        for name, one in reports.items()
    }


def contents(folder="books"):
    paths = (path for path in Path(folder).rglob("*") if path.name != ".lock")
    return {one.relative_to(folder): one.is_file() and one.read_bytes() for one in paths}


def lasting(files):
    return {path: data for path, data in files.items() if path.name != "overview.html"}.items()


def overview(month=NOVEMBER):
    return BeautifulSoup(Path(month, "overview.html").read_bytes(), "html.parser")


def new_key(name):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", name], check=True)
    return f"{name}.pub"


def list_again(folder=ACME):
    files = sorted((one.name, one) for one in folder.iterdir() if "SHA256SUMS" not in one.name)
    lines = (f"{hashlib.sha256(one.read_bytes()).hexdigest()}  {name}\n" for name, one in files)
    (folder / "SHA256SUMS").write_bytes("".join(lines).encode())


def forge(name, old, new):
    """Edit a file as one who knows the format: the page and the hashes are made to fit."""
    text = (ACME / name).read_text("utf-8")
    forged = re.sub(old, new, text)
    assert forged != text
    (ACME / name).write_bytes(forged.encode())
    if name == "statement.json":
        report = Report.model_validate_json(forged)
        (ACME / "statement.html").write_bytes(render_html(report))
    list_again()


@pytest.fixture
def signed(cli, month):
    key = new_key("issuer")
    terms(top='signing_key = "./issuer"')
    closed(cli)
    return key


QUARTER = """
sources = ["pi", "claude"]
logs = ["./logs/*"]
archive = "./archive"
signing_key = "./issuer"
[issuer]
name = "Studio"
[people]
Ann = "./logs/ann"
Bob = "./logs/bob"
Cy = "./logs/cy"
[clients.acme]
projects = "acme-api"
rate = { "2026-01-01" = "60", "2026-11-01" = "90" }
person_rates = { Ann = "120" }
bill_estimates = true
tax_percent = 10
[clients.beta]
projects = "beta-shop"
currency = "EUR"
exchange = "0.5"
rate = 80
rounding = { minutes = 15, mode = "up", per = "day" }
"""


@needs_ssh
def test_october_is_reproduced_verified_and_corrected_after_every_log_is_gone(cli, home):
    key = new_key("issuer")
    configure(QUARTER)
    for number, month in enumerate(("2026-10", "2026-11", "2026-12")):
        work("logs/ann/.pi/agent/sessions", f"{month}-05T09:00", "/home/ann/acme-api", 10)
        work("logs/bob/.pi/agent/sessions", f"{month}-05T09:00", "/Users/bob/src/acme-api", 8)
        work("logs/bob/.pi/agent/sessions", f"{month}-06T09:00", "/Users/bob/beta-shop", 5)
        claude = Claude(month, "/home/cy/acme-api")
        claude.turn((number * 30 - 10) * DAY, 100_000, took=360).save(Path("logs/cy/.claude"))
        closed(cli, month=month)
    # Acme: Ann's 10 minutes at 120, 14 minutes of the others at 60 and later 90, $6 logged, and
    # 100,000 output tokens at $15 a million; then 10% tax. Beta: a quarter hour, and $3 at 0.5.
    assert issued() == {
        "2026-10/acme": ("2026-001", "45.65"),
        "2026-10/beta": ("2026-002", "21.50"),
        "2026-11/acme": ("2026-003", "53.35"),
        "2026-11/beta": ("2026-004", "21.50"),
        "2026-12/acme": ("2026-005", "53.35"),
        "2026-12/beta": ("2026-006", "21.50"),
    }
    for log in list(Path("logs").rglob("*.jsonl")):
        log.unlink()
    shutil.rmtree(home / "cache")
    before = contents()

    assert "acme: unchanged, 2026-001 for 45.65 USD" in closed(cli, month="2026-10").text
    day = read("books/2026-10/acme")["statement"]["issued"]
    closed(cli, f"--date={day}", month="2026-10", books="again")
    for client in ("acme", "beta"):
        assert contents(f"again/2026-10/{client}") == contents(f"books/2026-10/{client}")
    assert cli("verify", "books/2026-10/acme/statement.html").code == 0

    configure(QUARTER.replace('Ann = "120"', 'Ann = "60"'))
    assert (close(cli, month="2026-10").code, contents()) == (0, before)
    closed(cli, "--correct", "--client=acme", month="2026-10")
    assert issued()["2026-10/acme.v2"] == ("2026-007", "34.65")
    replaced = {"reference": "2026-001", "total": "45.65", "difference": "-11.00"}
    assert read("books/2026-10/acme.v2")["statement"]["replaces"] == replaced
    assert lasting(before) <= contents().items()

    shutil.rmtree("archive")
    Path("pisnap.toml").write_text("not even TOML")
    for name in issued():
        assert cli("verify", f"books/{name}", "--signer", key).code == 0
        files = contents(f"books/{name}")
        del files[Path("SHA256SUMS.sig")]  # random letters
        text = b"".join(files.values()).decode()
        assert not re.findall(rf"\b(?:ann|bob|cy|home|Users|{PRIVATE})\b", text)


# What a recipient can check


@needs_ssh
def test_any_change_to_a_sent_folder_fails(cli, signed):
    assert cli("verify", ACME).code == 0
    files = sorted(ACME.iterdir())
    assert len(files) == 6
    for path in files:
        data = path.read_bytes()
        middle = len(data) // 2
        flipped = data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]
        for changed in (flipped, data + b"\n", data[:-1], b"", None):
            path.unlink() if changed is None else path.write_bytes(changed)
            result = cli("verify", ACME)
            assert (result.code, result.text[:6]) == (1, "FAILED"), path.name
        path.write_bytes(data)


@pytest.mark.parametrize(
    "name", ["pay-here.txt", "statement.pdf", "SHA256SUMS.txt", "._pay.html", "Thumbs.db.exe"]
)
def test_an_added_file_fails_even_if_it_is_listed(cli, month, name):
    closed(cli)
    (ACME / name).write_text("Pay into another account")
    for _ in range(2):
        result = cli("verify", ACME)
        assert (result.code, name in result.text) == (1, True)
        list_again()


def test_what_a_file_manager_leaves_behind_is_overlooked_but_a_folder_is_not(cli, month):
    closed(cli)
    for name in (".DS_Store", "._statement.html"):
        (ACME / name).write_bytes(b"\0")
    assert cli("verify", ACME).code == 0
    (ACME / "Thumbs.db").mkdir()
    assert cli("verify", ACME).code == 1


FORGERIES = {
    "page": ("statement.html", r"\$18\.00", "$19.00"),
    "total": ("statement.json", r'("total": ?)"18.00"', r'\1"19.00"'),
    "line": ("statement.json", r'("amount": ?)"15.00"', r'\1"16.00"'),
    "line and total": ("statement.json", r'"1([58])\.00"', r'"2\1.00"'),
    "billed time": ("statement.json", r'("billedMs": ?)900000(,\s*"tokens")', r"\g<1>1800000\2"),
    "tokens": ("statement.json", r'("total": ?)1000000', r"\g<1>2000000"),
    "rate": ("evidence.json", '"rate": "60"', '"rate": "50"'),
    "cost": ("evidence.json", '"cost": "3', '"cost": "2'),
    "time": ("evidence.json", '"ms": 600000', '"ms": 60000'),
    "time of another month": ("evidence.json", '"start": "2026-11', '"start": "2026-10'),
    "request of another month": ("evidence.json", '"at": "2026-11', '"at": "2026-10'),
    "digits": ("evidence.json", '"digits": 2', '"digits": 9'),
    "item": ("statement.json", r'(Ms": 900000,\s*"amount": )"18.00"', r'\1"17.00"'),
    "model": ("evidence.json", "sonnet", "opus"),
    "no terms": ("evidence.json", '"currency": "USD"', '"currency": 5'),
    "no evidence": ("evidence.json", r"(?s).+", "[]"),
}


@pytest.mark.parametrize("forgery", FORGERIES.values(), ids=FORGERIES)
def test_a_forgery_fails_although_its_hashes_are_right(cli, month, forgery):
    terms('rate = 60\nrounding = { minutes = 15, mode = "up", per = "day" }')
    closed(cli)
    forge(*forgery)
    result = cli("verify", ACME)
    assert (result.code, "does not follow from its evidence" in result.text) == (1, True)


def test_nonsense_in_the_evidence_gets_a_verdict(cli, home):
    terms("rate = 60\nbill_estimates = true", top='sources = ["claude"]')
    claude = Claude("one").turn(5 * DAY, 100_000)
    claude.lines[-1]["message"]["usage"]["cache_read_input_tokens"] = 5000
    claude.save(home / ".claude")
    closed(cli)
    evidence, verdicts = read(ACME, "evidence"), set()
    for row in (evidence["terms"], *evidence["prices"], *evidence["time"], *evidence["requests"]):
        for name, honest in row.items():
            for row[name] in (None, -1, 10**30, "9" * 40, "0001-01-01T00:00:00+14:00", {}):
                (ACME / "evidence.json").write_text(json.dumps(evidence))
                list_again()
                verdicts.add(cli("verify", ACME).text.partition(":")[0])
            row[name] = honest
    assert verdicts == {"OK", "FAILED"}  # no amount depends on, say, a person's alias


def test_the_pdf_is_listed_and_must_state_the_total(cli, month, monkeypatch):
    pytest.importorskip("weasyprint")
    monkeypatch.setattr(sent_folder, "render_pdf", render_pdf)
    closed(cli, "--client=acme")
    result = cli("verify", ACME)
    assert (result.code, "text of statement.pdf was not compared" in result.text) == (0, True)
    pdf = ACME / "statement.pdf"
    pdf.write_bytes(pdf.read_bytes().replace(b"total 13.00", b"total 14.00"))
    assert "statement.pdf does not have its hash" in cli("verify", ACME).text
    list_again()
    assert "statement.pdf is of another total" in cli("verify", ACME).text


@needs_ssh
def test_only_the_issuers_signature_satisfies_signer(cli, signed):
    assert "signed with the given key" in cli.output("verify", ACME, "--signer", signed).decode()
    assert "Who signed it was not checked" in cli.output("verify", ACME).decode()
    assert cli("verify", ACME, "--signer", new_key("other")).code == 1
    assert cli("verify", ACME, "--signer", "issuer").code == 2  # the private half

    (ACME / "SHA256SUMS.sig").unlink()
    assert "SHA256SUMS.sig is missing" in cli("verify", ACME).text
    forge("evidence.json", '"isSigned": true', '"isSigned": false')
    assert "It is not signed" in cli.output("verify", ACME).decode()
    assert cli("verify", ACME, "--signer", signed).code == 1

    sign = ["ssh-keygen", "-q", "-Y", "sign", "-n", "pisnap", "-f", "other", ACME / "SHA256SUMS"]
    subprocess.run(sign, check=True)
    assert cli("verify", ACME, "--signer", signed).code == 1


@needs_ssh
@pytest.mark.skipif(not shutil.which("sha256sum"), reason="needs coreutils")
def test_the_commands_in_the_folder_work_without_pisnap(signed):
    readme = (ACME / "README.txt").read_text("utf-8")
    commands = re.findall(r"(?m)^  ((?:sha256sum|echo|ssh-keygen) .*)", readme)
    assert len(commands) == 3

    def passes(key):
        shutil.copy(key, NOVEMBER / "issuer.pub")
        script = ["sh", "-e", "-c", "\n".join(commands)]
        return subprocess.run(script, cwd=ACME, capture_output=True).returncode == 0

    assert passes(signed)
    assert not passes(new_key("other"))
    (ACME / "statement.html").write_text("changed")
    assert not passes(signed)
    list_again()
    assert not passes(signed)


def test_a_folder_verifies_under_another_price_table(cli, home, monkeypatch):
    terms("bill_estimates = true", top='sources = ["claude"]')
    Claude("one").turn(5 * DAY, 100_000).save(home / ".claude")
    closed(cli)
    assert issued() == {"2026-11/acme": ("2026-001", "1.50")}
    shipped = price_table.shipped_table()
    monkeypatch.setattr(shipped, "vendors", [])
    monkeypatch.setattr(shipped, "name", "a later table")
    assert cli("verify", ACME).code == 0
    forge("evidence.json", '"output": "15"', '"output": "10"')
    assert "does not cost what its price gives" in cli("verify", ACME).text


@pytest.mark.parametrize("day", ["2026-10-31", "2026-11-03"])
@pytest.mark.parametrize("has_free_work", [False, True])
def test_an_attended_pause_over_midnight_verifies(cli, sessions, day, has_free_work):
    """The pause from 23:55 to 00:03 is billed with the next day, less 4 uncharged minutes."""
    terms('rate = 60\ntime = "attended"\nno_charge = [{ session = "free", reason = "Ours" }]')
    go_on(task(f"{day}T23:50", 5), 8, 5).write(sessions)
    if has_free_work:
        task(f"{day}T23:57", 4, id="free").write(sessions)
    closed(cli)
    minutes = (13 if day < "2026-11" else 18) - 4 * has_free_work
    assert issued()["2026-11/acme"][1] == f"{minutes}.00"
    assert cli("verify", ACME).code == 0
    forge("evidence.json", f"{day}T23:55", f"{day}T23:35")
    assert "is not in the period, or not on its day" in cli("verify", ACME).text


def test_a_folder_that_would_not_verify_is_not_issued(cli, month, monkeypatch):
    marked = Client.evidence
    monkeypatch.setattr(Client, "evidence", lambda client: marked(client) | {"tax_percent": "5"})
    result = close(cli, "--force")
    assert (result.code, "could not verify" in result.text, contents()) == (1, True, {})


def test_a_closed_month_keeps_the_digits_of_its_currency(cli, month, monkeypatch):
    terms('rate = "1000.5"\ncurrency = "HUF"\nexchange = "350.25"')
    monkeypatch.setattr("babel.numbers.get_currency_precision", lambda currency: 2)
    closed(cli)
    # 0.1667 h at 1000.5 is 166.78, and $3 at 350.25 is 1050.75.
    assert (issued()["2026-11/acme"][1], read(ACME, "evidence")["digits"]) == ("1217.53", 2)
    monkeypatch.setattr("babel.numbers.get_currency_precision", lambda currency: 0)
    result = cli("verify", ACME)
    assert (result.code, "statement.html was not compared" in result.text) == (0, False)
    assert "acme: unchanged" in closed(cli).text


# Closing again


def test_closing_again_changes_nothing(cli, month, sessions):
    closed(cli)
    before = contents()
    work(sessions, "2026-12-01T09:00")
    for options in ((), ("--correct",), ("--force",), ("--client=beta",)):
        assert "beta: unchanged, 2026-002 for 43.00 USD" in closed(cli, *options).text
    assert contents() == before


def test_late_work_is_reported_and_only_issued_on_request(cli, month, sessions):
    closed(cli)
    before = contents()
    work(sessions, "2026-11-20T09:00")
    for options in ((), ("--force",), ("--client=acme",)):
        result = close(cli, *options)
        assert (result.code, contents()) == (1, before)
        assert "The total of 2026-001 was 13.00 USD and is now 26.00 USD." in result.text
    closed(cli, "--client=beta")
    closed(cli, "--correct")
    work(sessions, "2026-11-21T09:00")
    closed(cli, "--correct", "--client=acme")
    assert issued() == {
        "2026-11/acme": ("2026-001", "13.00"),
        "2026-11/beta": ("2026-002", "43.00"),
        "2026-11/acme.v2": ("2026-003", "26.00"),
        "2026-11/acme.v3": ("2026-004", "39.00"),
    }
    replaced = {"reference": "2026-003", "total": "26.00", "difference": "13.00"}
    assert read(NOVEMBER / "acme.v3")["statement"]["replaces"] == replaced
    assert lasting(before) <= contents().items()
    assert "acme: unchanged, 2026-004" in closed(cli).text


@pytest.mark.parametrize("term", ['address = "Street 1"', 'language = "de"', 'notes = "Pay soon"'])
def test_new_wording_is_issued_only_for_a_client_that_is_named(cli, month, term):
    closed(cli)
    terms(f"rate = 60\n{term}")
    assert "is still 13.00 USD" in closed(cli, "--correct").text
    assert len(issued()) == 2
    closed(cli, "--correct", "--client=acme")
    assert issued()["2026-11/acme.v2"] == ("2026-003", "13.00")


def test_a_dated_rise_leaves_earlier_months_closed(cli, month):
    closed(cli)
    terms('rate = { "2026-01-01" = "60", "2026-12-01" = "100" }')
    assert "acme: unchanged" in closed(cli).text


@pytest.mark.parametrize("first", [(), ("--client=acme",)])
def test_a_client_that_turns_up_in_a_closed_month_needs_a_correction(cli, month, first):
    terms(beta="")
    closed(cli, *first)
    closed(cli)
    terms()
    result = close(cli)
    assert (result.code, "It now has 43.00 USD to bill" in result.text) == (1, True)
    closed(cli, "--correct")
    assert issued()["2026-11/beta"] == ("2026-002", "43.00")


def test_clients_can_be_closed_one_at_a_time(cli, month):
    assert "beta: nothing to bill" in closed(cli, "--client=beta", month="2026-10").text
    assert close(cli, "--client=nobody").code == 2
    assert not Path("books").exists()
    closed(cli, "--client=beta")
    closed(cli)
    assert issued() == {
        "2026-11/beta": ("2026-001", "43.00"),
        "2026-11/acme": ("2026-002", "13.00"),
    }


def test_a_dispute_between_other_clients_does_not_hold_one_up(cli, month):
    terms(beta=BETA + BETA.replace("clients.beta", "clients.gamma"))
    assert close(cli).code == 2
    closed(cli, "--client=acme")
    assert issued() == {"2026-11/acme": ("2026-001", "13.00")}
    assert "beta: not closed yet" in overview().text


def test_a_failed_check_stops_the_closing_unless_it_is_forced(cli, month):
    terms("rate = 60\nbudget = 2")
    result = close(cli)
    assert (result.code, "FAIL" in result.text, Path("books").exists()) == (1, True, False)
    assert "--force despite" in closed(cli, "--force").err
    assert "--force despite" in overview().text
    assert "acme: unchanged" in closed(cli).text


def test_damage_to_the_books_is_named(cli, month, sessions):
    closed(cli)
    (ACME / "statement.html").write_text("edited")
    result = close(cli)
    assert (result.code, "is not as it was issued" in result.text) == (1, True)
    (NOVEMBER / "beta" / "statement.json").unlink()
    work(sessions, "2026-12-01T09:00")
    result = close(cli, month="2026-12")
    assert (result.code, "statement.json" in result.err) == (3, True)


def test_a_reference_is_counted_on_from_and_never_used_twice(cli, month, sessions):
    closed(cli, "--reference=INV-099")
    work(sessions, "2026-12-01T09:00")
    assert close(cli, "--reference=INV-100", month="2026-12").code == 2
    closed(cli, month="2026-12")
    assert sorted(one for one, _ in issued().values()) == ["INV-099", "INV-100", "INV-101"]


@pytest.mark.parametrize(
    ("taken", "year", "wanted"),
    [
        (["2026-009", "2026-008"], 2026, "2026-010"),
        (["2026-045"], 2027, "2027-046"),
        (["2026-045", "2027-046"], 2026, "2027-047"),  # December is corrected in February
        (["2026-045", "2027-001"], 2027, "2027-002"),  # the issuer began again with the year
        (["2026-045", "RE-7"], 2026, "RE-8"),
        (["17/2026"], 2026, "18/2026"),
        (["17/2026"], 2027, "18/2027"),
        (["001-2026"], 2026, "002-2026"),
        (["2026-2001"], 2026, "2026-2002"),
        (["2026/2001"], 2026, "2026/2002"),
        (["November"], 2026, "2026-001"),
    ],
)
def test_the_next_reference_continues_the_latest_series(taken, year, wanted):
    assert next_reference(taken, year) == wanted


# All or nothing


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"beta": f'{BETA}currency = "EUR"'}, "exchange has no rate for 2026-11"),
        ({"top": 'signing_key = "./absent"'}, "`signing_key` names no file"),
        pytest.param({"top": 'signing_key = "./pisnap.toml"'}, "cannot sign", marks=needs_ssh),
    ],
)
def test_a_mistake_in_the_settings_issues_nothing(cli, month, settings, message):
    terms(**settings)
    result = close(cli)
    assert (result.code > 1, message in result.err, contents()) == (True, True, {})


@pytest.mark.parametrize(
    ("call", "fails_at", "is_correction"),
    [("fsync", 8, False), ("rename", 1, False), ("fsync", 11, True), ("rename", 3, True)],
)
def test_a_full_disk_issues_nothing(
    cli, month, sessions, monkeypatch, call, fails_at, is_correction
):
    if is_correction:
        closed(cli)
        work(sessions, "2026-11-20T09:00")
        work(sessions, "2026-11-21T09:00", "/home/dev/beta-shop")
    before, calls, real = contents(), [], getattr(os, call)

    def fill_up(*arguments):
        calls.append(arguments)
        if len(calls) == fails_at:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(*arguments)

    with monkeypatch.context() as disk:
        disk.setattr(os, call, fill_up)
        result = close(cli, "--correct", "--no-cache")
    assert (result.code, "nothing was issued" in result.err, contents()) == (3, True, before)
    closed(cli, "--correct")
    assert len(issued()) == (4 if is_correction else 2)


# What the evidence gives away


def test_another_clients_work_changes_no_byte_of_a_folder(cli, month, sessions):
    terms('rate = 60\nrounding = { minutes = 6, mode = "up", per = "task" }')
    closed(cli)
    work(sessions, "2026-11-01T09:00", "/home/dev/beta-shop")
    work(sessions, "2026-11-02T09:05", "/home/dev/beta-shop/acme")
    closed(cli, books="busier")
    assert contents("busier/2026-11/acme") == contents(ACME)
    assert b"beta" not in b"".join(contents(ACME).values()).lower()


def test_a_folded_markup_looks_like_higher_prices(cli, month):
    price = '[[prices]]\nmodel = "*"\nfrom = 2026-01-01\noverride = true\noutput = 0\ninput = '
    terms('rate = 60\nmarkup = "folded"\nmarkup_percent = 25', price + "4")
    closed(cli)
    terms("rate = 60", price + "5")
    closed(cli, books="plain")
    assert read(ACME, "evidence") == read("plain/2026-11/acme", "evidence")
    assert not re.search(rb"(?i)markup|\b[34]\.00", b"".join(contents(ACME).values()))
    assert read(ACME)["statement"]["total"] == "15.00"


def test_the_evidence_has_only_the_terms_of_its_month(cli, month):
    terms(
        'rate = { "2025-01-01" = "50", "2026-01-01" = "60", "2027-01-01" = "99" }\n'
        'currency = "EUR"\nexchange = { "2026-11" = "0.5", "2026-12" = "0.6" }\nbudget = 500\n'
        'adjustments = [{ date = 2026-12-01, text = "Later", amount = 5 }]'
    )
    closed(cli)
    assert {name: one for name, one in read(ACME, "evidence")["terms"].items() if one} == {
        "currency": "EUR",
        "rate": {"2026-01-01": "60"},
        "exchange": {"2026-11": "0.5"},
        "time": "agent",
        "tax_label": "Tax",
    }


@pytest.mark.parametrize("itemise", ["project", "branch", "ticket", "session", "person"])
def test_only_the_names_that_are_itemised_are_sent(cli, itemise):
    claude = Claude("one", "/home/login/acme-api")
    claude.prompt(5 * DAY, gitBranch="secret-branch").answer(5 * DAY + 60, 1000)
    claude.save(Path("logs/a/.claude"))
    log = Log("2026-11-02T09:00", "/home/login/acme-api")
    log.add("session_info", name="AB-12 secret title")
    log.turn()
    log.write(Path("logs/a/.pi/agent/sessions"))
    top = 'logs = "./logs/*"\n[people]\nZelda = "./logs/a"'
    terms(f'person_rates = {{ Zelda = 60, Yuri = 70 }}\nitemise = "{itemise}"', top=top)
    closed(cli)
    report = read(ACME)
    text = json.dumps([report, read(ACME, "evidence")]) + (ACME / "statement.html").read_text(
        "utf-8"
    )
    names = {"branch": "secret-branch", "ticket": "AB-12", "session": "secret title"}
    names |= {"person": "Zelda", "absent": "Yuri", "login": "login", "prompt": PRIVATE}
    wanted = {"project": set(), "session": {"session", "ticket"}}.get(itemise, {itemise})
    assert {kind for kind, name in names.items() if name in text} == wanted
    assert cli("verify", ACME).code == 0


# Every honest folder verifies

TERMS = [
    [
        "rate = 60",
        "",
        'rate = { "2026-01-01" = "90", "2026-11-03" = "100.5", "2027-01-01" = "1" }',
        'rate = 60\nadjustments = [{ date = 2026-11-30, text = "Less", hours = "-0.25" }]',
        'adjustments = [{ date = 2026-11-09, text = "Goodwill", percent = -10 },'
        ' { date = 2026-11-01, text = "Setup", amount = "49.99" }]',
    ],
    [
        "",
        "person_rates = { Ann = 120, Bob = 0 }",
        'person_rates = { Ann = { "2026-01-01" = 5, "2026-12-01" = 7 }, Bob = 9 }',
    ],
    ["", 'retainer = { fee = 300, hours = "0.1" }'],
    ["", 'time = "attended"'],
    [""]
    + [
        f'rounding = {{ minutes = 6, mode = "{mode}", per = "{per}" }}'
        for mode, per in (("up", "task"), ("nearest", "day"), ("down", "period"))
    ],
    [f'itemise = "{by}"' for by in ("project", "branch", "ticket", "session", "person")],
    ["", "markup_percent = 10", 'markup_percent = "33.333"\nmarkup = "folded"'],
    ["", "bill_estimates = true", "bill_subscriptions = true"],
    ["", 'currency = "JPY"\nexchange = { "2026-11" = "153.75" }\nlanguage = "ja"'],
    ["", 'tax_percent = "8.1"'],
    [
        "",
        'no_charge = [{ from = 2026-11-03, to = 2026-11-03, reason = "Ours" }]',
        'no_charge = [{ project = "acme", reason = "Ours" }]',
    ],
]
SETTINGS = [
    [f'timezone = "{name}"' for name in ("UTC", "America/Los_Angeles", "Asia/Kathmandu")],
    [
        "",
        '[providers]\nanthropic = "subscription"',
        '[subscriptions.max]\nfee = 200\nproviders = "anthropic"\npeople = "Bob"',
    ],
    [
        "",
        '[[prices]]\nmodel = "*"\nfrom = 2026-11-03\ninput = "0.333"\noutput = 7\noverride = true',
    ],
]


def one_of_each(choices):
    return st.tuples(*map(st.sampled_from, choices)).map("\n".join)


@given(agency.steps, one_of_each(TERMS), one_of_each(SETTINGS))
def test_every_honest_folder_verifies(cli, steps, acme, top):
    for folder in ("books", "logs"):
        shutil.rmtree(folder, ignore_errors=True)
    world = agency.Agency().play(steps)
    world.write(Path("logs/ann/sessions"), Path("logs/ann"))
    # Bob works across both ends of the month, and across midnight, in each of the zones.
    claude = Claude("bob", "/home/dev/acme").route("login" if "subscription" in top else "key")
    for minutes in (1994, 2339, 2759, 4874, 5219, 5699, 45_194, 45_539, 46_019):
        claude.prompt(minutes * 60, gitBranch="AB-1").answer(minutes * 60 + 200, 12_345)
    claude.save(Path("logs/bob/.claude"))
    people = '[people]\nAnn = "./logs/ann"\nBob = "./logs/bob"\n'
    clients = agency.CONFIG.replace("rate = 60", acme, 1)
    configure(f'logs = "./logs/*"\n{top}\n{people}{clients}')
    closed(cli, "--accept=deleted-logs")  # Bob's logs span over 30 days
    for name in issued():
        result = cli("verify", f"books/{name}")
        assert result.code == 0, result.text
        requests = read(f"books/{name}", "evidence")["requests"]
        own = [count for count, key in world.client_of.items() if f"2026-11/{key}" == name]
        assert sorted(one["input"] for one in requests if one["input"]) == own
    assert "changed since" not in closed(cli).text
    if any("roleConfidence" not in record for record in world.records):
        assert cli.json("global")["work"]["measuredMs"]


@pytest.mark.parametrize("logs", EVERY_KIND.values(), ids=EVERY_KIND)
def test_every_kind_of_log_gives_a_folder_that_verifies(cli, logs):
    configure(
        '[clients.all]\nprojects = "*"\nrate = 60\nbill_estimates = true\nitemise = "session"\n'
        'markup = "folded"\nmarkup_percent = 7'
    )
    logs = (*logs, "--config=pisnap.toml")
    whole = cli.json("statement", "--client=all", *logs)
    months = {day["date"][:7] for day in whole["days"]}
    for month in sorted(months):
        closed(cli, *logs, "--force", "--accept=unpriced", "--accept=deleted-logs", month=month)
    for name in issued():
        result = cli("verify", f"books/{name}")
        assert result.code == 0, result.text
    sent = (read(f"books/{name}")["totals"] for name in issued())
    assert sum(map(tokens, sent)) == tokens(whole["totals"])


@pytest.mark.parametrize("client", ["acme", "hikari", "northwind"])
def test_the_demo_closes_and_verifies(cli, client):
    closed(cli, "--demo", f"--client={client}")
    assert Decimal(issued()[f"2026-11/{client}"][1]) > 0
    assert cli("verify", NOVEMBER / client).code == 0


def test_the_guide_runs(cli, sessions, home):
    work(sessions, "2026-11-02T09:00", f"{home}/acme-api")
    configure(blocks("books.md", "toml")[0])
    for command in blocks("books.md", "sh")[0].splitlines():
        result = cli(*command.split()[1:])
        assert result.code == 0, result.err
    assert issued() == {"2026-11/acme": ("2026-001", "18.00")}  # 10 minutes at 90, and $3
    described = re.findall(r"`(\w+)`", text_of("books.md"))
    assert [
        name
        for name in keys(
            StatementEvidence, EvidencePrice, EvidenceRequest, EvidenceShare, EvidenceTime
        )
        if name not in described
    ] == []


# The issuer's page


def test_the_overview_shows_what_is_due_what_it_cost_and_what_is_left_out(cli, month, sessions):
    free = 'no_charge = [{ from = 2026-11-09, to = 2026-11-09, reason = "Our mistake" }]'
    terms(f"rate = 60\n{free}", f'{BETA}currency = "EUR"\nexchange = "0.5"\ntax_percent = 20')
    work(sessions, "2026-11-09T09:00", minutes=5)
    work(sessions, "2026-11-10T09:00", "/home/dev/toy", minutes=7)
    closed(cli)
    page = overview()
    assert cells(page, "due") == [
        ["acme", "2026-001", "13.00 USD", "13.00 USD"],
        ["beta", "2026-002", "41.50 EUR", "49.80 EUR"],
    ]
    assert cells(page, "margin") == [
        ["acme", "$13.00", "$6.00", "$7.00"],
        ["beta", "$83.00", "$3.00", "$80.00"],
        ["Unassigned work", "$0.00", "$3.00", "−$3.00"],
    ]
    assert cells(page, "margin", "tfoot") == [["Total", "$96.00", "$12.00", "$84.00"]]
    assert [row[1:] for row in cells(page, "unbilled")] == [
        ["7 min", "1,000,000"],
        ["5 min", "1,000,000"],
    ]
    assert [(NOVEMBER / one["href"]).is_file() for one in page.select("#due a")] == [True, True]


def test_a_later_overview_shows_the_correction_and_keeps_a_former_client(cli, month):
    closed(cli)
    terms("rate = 30", beta="")
    closed(cli, "--correct", "--client=acme")
    assert cells(overview(), "due") == [
        ["acme", "2026-003 replaces 2026-001: −5.00 USD", "8.00 USD", "8.00 USD"],
        ["beta", "2026-002", "43.00 USD", "43.00 USD"],
    ]


def test_a_client_with_nothing_to_bill_is_no_cause_for_a_warning(cli, month, sessions):
    shutil.rmtree(next(sessions.glob("*acme*")))
    result = closed(cli)
    assert ("acme: nothing to bill" in result.text, "empty" in result.err) == (True, False)


def test_the_changes_to_a_closed_month_fit_on_a_screen(cli, month, sessions):
    closed(cli)
    for day in range(10, 30):
        work(sessions, f"2026-11-{day}T09:00")
    lines = close(cli).text.splitlines()
    assert len(lines) <= 24
    assert any("Agent working time" in line for line in lines)


def test_a_client_under_a_new_key_is_not_billed_again(cli, month):
    closed(cli)
    before, config = contents(), Path("pisnap.toml")
    config.write_text(config.read_text().replace("clients.acme", "clients.acme-corp"))
    result = close(cli, "--correct")
    assert (result.code, contents()) == (1, before)
    assert "2026-001 already bills acme for work that is now acme-corp's" in result.text


def test_a_reference_that_may_end_in_a_short_year_is_refused(cli, month):
    result = close(cli, "--reference=17/26")
    assert (result.code, "write that as 2026" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('"retainerHours": "2"', '"retainerHours": "1"', "The billed time"),
        ('"input": "7"', '"input": "5"', "the prices of anthropic/"),
        (r'("tokens": 1000000,\s+"cost": )"7[.0]*"(?=,\s+"searches")', r'\1"6"', "the prices of"),
    ],
)
def test_a_figure_beside_the_lines_must_be_that_of_the_evidence(cli, sessions, old, new, fault):
    price = '[[prices]]\nmodel = "*"\nfrom = 2026-01-01\ninput = 7\noutput = 9\noverride = true\n'
    terms("rate = 60\nretainer = { fee = 100, hours = 2 }", beta=price)
    work(sessions, "2026-11-02T09:00")
    closed(cli)
    forge("statement.json", old, new)
    result = cli("verify", str(ACME))
    assert (result.code, fault in result.text) == (1, True)
