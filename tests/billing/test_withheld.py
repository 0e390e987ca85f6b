"""A client is sent no time that it does not pay for, and no raised price as a list price."""

import json
import re
from pathlib import Path

import pytest

import pisnap
from pisnap.books import folder
from pisnap.render.pdf import NoPdf
from pisnap.report.build import build_report
from pisnap.report.resolve import open_ledger
from pisnap.report.saved import at_revision
from tests.agent_logs import Claude
from tests.contracts import agree, task
from tests.serving import serving
from tests.support import table, write

ACME = "--client", "acme", "--month", "2026-11"
FOLDED = 'bill_estimates = true\nmarkup_percent = "20"\nmarkup = "folded"\n'


@pytest.fixture(autouse=True)
def _work(sessions, monkeypatch):
    def refuse(report):
        raise NoPdf("not installed")

    monkeypatch.setattr(folder, "render_pdf", refuse)
    write(sessions, task("2026-11-03T09:17", 25, 4), task("2026-11-04T13:41", 5, 2))


def test_a_folder_without_billed_time_has_no_duration_or_time_of_day_and_verifies(cli):
    agree('show_sessions = true\nno_charge = [{ from = 2026-11-04, reason = "Rework" }]')
    cli.output("close", "--month=2026-11", "--output=books")
    sent = Path("books/2026-11/acme")
    for name in ("statement.json", "evidence.json", "statement.html"):
        text = (sent / name).read_text()
        assert not re.search(r'Ms": \d|\b(09|13):\d\d|T(09|13):|"hour"', text), name
    assert json.loads((sent / "statement.json").read_text())["statement"]["total"] == "4.00"
    assert cli("verify", sent).code == cli("verify", sent / "statement.json").code == 0
    assert "unchanged" in cli("close", "--month=2026-11", "--output=books").text


@pytest.mark.parametrize("name", ["ledger", "tasks", "sessions"])
def test_its_tables_have_days_and_no_times(cli, name):
    agree()
    rows = table(cli.output("csv", name, *ACME))
    for row, day in zip((rows[0], rows[-1]), ("2026-11-03", "2026-11-04"), strict=True):
        assert {row[key] for key in row if key == "at" or key.endswith("At")} == {day}
        assert not any(row[key] for key in row if key.endswith("Ms"))
        assert not re.search(r"-\d{13}$", row.get("id", ""))  # a task's start


def test_its_page_in_the_browser_offers_no_timesheet():
    for terms, is_offered in (("", False), ("rate = 60", True)):
        agree(terms)
        with serving() as server:
            page = server.page("statements/acme?month=2026-11")
        assert page.find("a", string="ledger.csv")
        assert bool(page.find("a", string="timesheet.csv")) == is_offered


@pytest.mark.parametrize(
    ("language", "words"),
    [
        ("en", "list.price"),
        ("de", "Listenpreis"),
        ("es", "precios? de lista"),
        ("fr", "prix public"),
        ("ja", "公表価格"),
    ],
)
def test_a_folded_markup_is_called_no_list_price(cli, home, language, words):
    Claude("a").turn(0, 1_000_000).save(home / ".claude")
    options = "statement", "--client=acme", "--source=claude"
    agree(f'bill_estimates = true\nlanguage = "{language}"')
    assert re.search(words, cli.output("snapshot", *options, "-o", "-").decode())
    agree(f'{FOLDED}language = "{language}"')
    assert not re.search(words, cli.output("snapshot", *options, "-o", "-").decode())
    prices = cli.json(*options)["prices"]
    assert (prices["table"], prices["used"][0]["source"]) == (None, "configuration")


def test_a_statement_of_the_revision_that_withheld_nothing_still_verifies(cli, sessions):
    agree(FOLDED)
    query = pisnap.Query(target="statement", client="acme")
    history = pisnap.load(pisnap.Locations(session_dirs=[sessions]))
    ledger = open_ledger(history, query, pisnap.read_config(Path("pisnap.toml")))
    old = at_revision(build_report(ledger, query, 2), 2)
    assert old.statement.time.raw_ms == 30 * 60_000
    Path("old.json").write_bytes(pisnap.render_json(old))
    Path("old.html").write_bytes(pisnap.render_html(old))
    assert cli("verify", "old.json").code == cli("verify", "old.html").code == 0
