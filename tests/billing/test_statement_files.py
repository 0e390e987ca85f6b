"""A statement as a PDF, and as a file that replaces another."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.studio import CONTRACTS, LOGS, STATEMENT, agree, set_up
from tests.support import require, spawn


@pytest.fixture
def weasyprint():
    try:
        import weasyprint
    except (ImportError, OSError):
        require("WeasyPrint with Pango", False)
    return weasyprint


def pdf(cli, *arguments):
    cli.output("snapshot", *(arguments or STATEMENT), "-o", "statement.pdf")
    return Path("statement.pdf").read_bytes()


def poppler(tool, *arguments):
    return subprocess.check_output([require(tool, shutil.which(tool)), *arguments], text=True)


def pages():
    return poppler("pdftotext", "-layout", "statement.pdf", "-").split("\f")[:-1]


@pytest.mark.parametrize("name", ["everything", "yen"])
def test_the_same_input_gives_the_same_pdf(cli, weasyprint, name):
    set_up(CONTRACTS[name])
    first = pdf(cli)
    assert pdf(cli) == first
    time.sleep(1)
    elsewhere = {"PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo"}
    assert spawn("snapshot", *STATEMENT, "-o", "again.pdf", env=elsewhere).code == 0
    assert Path("again.pdf").read_bytes() == first


def test_it_does_so_where_harfbuzz_cannot_subset_fonts(cli, weasyprint, monkeypatch):
    monkeypatch.setattr("weasyprint.pdf.fonts.harfbuzz_subset", None)
    monkeypatch.delenv("SOURCE_DATE_EPOCH", raising=False)
    set_up("")
    first = pdf(cli)
    time.sleep(1)
    assert pdf(cli) == first
    assert "SOURCE_DATE_EPOCH" not in os.environ


@pytest.mark.parametrize(
    ("locale", "paper"), [("en_US", "letter"), ("fr_CA", "letter"), ("en_GB", "A4"), ("de", "A4")]
)
def test_the_paper_is_that_of_the_locale(cli, weasyprint, locale, paper):
    set_up(f'locale = "{locale}"')
    pdf(cli)
    assert re.search(r"Page size:.*\((.*)\)", poppler("pdfinfo", "statement.pdf"))[1] == paper


@pytest.mark.parametrize("name", CONTRACTS)
def test_page_one_has_the_period_and_the_total_and_each_page_its_footer(cli, weasyprint, name):
    def squeezed(text):
        return "".join(text.split()).casefold()

    set_up(CONTRACTS[name])
    page = cli.page(*STATEMENT)
    pdf(cli, *STATEMENT, "--reference", "2026-041")
    texts, total = pages(), squeezed(page.select_one("#total").text)
    assert squeezed(page.h1.text) + total in map(squeezed, texts[0].splitlines())
    assert squeezed(texts[0]).count(total) == 2
    assert len(texts) > 1
    for number, text in enumerate(texts, start=1):
        assert squeezed(text).endswith(f"2026-041{number}/{len(texts)}")


def test_the_parties_stand_side_by_side(cli, weasyprint):
    set_up(CONTRACTS["usage"])
    pdf(cli)
    assert re.search("Example Studio +Acme", pages()[0])


def test_a_pdf_fetches_nothing(cli, weasyprint, monkeypatch):
    asked = []
    monkeypatch.setattr(weasyprint.URLFetcher, "fetch", lambda _, url, *more: asked.append(url))
    monkeypatch.setattr(socket, "socket", lambda *arguments, **more: asked.append(arguments))
    set_up("name = '<img src=\"logo.png\">'")
    pdf(cli)
    assert '<img src="logo.png">' in pages()[0]
    assert asked == []


def test_weasyprint_also_takes_the_plain_page(cli, weasyprint):
    set_up(CONTRACTS["everything"])
    assert weasyprint.HTML(string=cli.html(*STATEMENT).decode()).write_pdf().startswith(b"%PDF")


def test_without_weasyprint_the_message_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "weasyprint", None)
    set_up("")
    result = cli("snapshot", *STATEMENT, "-o", "statement.pdf")
    assert (result.code, "WeasyPrint" in result.err, "[pdf]" in result.err) == (2, True, True)
    assert not Path("statement.pdf").exists()


def test_verify_says_that_it_cannot_check_a_pdf(cli, weasyprint):
    set_up("")
    pdf(cli)
    result = cli("verify", "statement.pdf", *LOGS)
    assert (result.code, "HTML or JSON" in result.err) == (3, True)


@pytest.mark.parametrize(
    ("command", "name"),
    [("snapshot", "a.html"), ("json", "a.json"), ("csv", "a.csv"), ("snapshot", "a.pdf")],
)
def test_replacing_a_statement_by_one_with_another_total_warns(cli, request, command, name):
    def written(fee, notes=""):
        # With the usage at no charge, the total is the fee.
        free = 'no_charge = [{ project = "acme-*", reason = "Included" }]'
        agree(f'retainer = {{ fee = "{fee}", hours = "9" }}\n{free}\n{notes}')
        result = cli(command, *STATEMENT, "-o", name)
        assert result.code == 0, result.err
        return result.err

    if name == "a.pdf":
        request.getfixturevalue("weasyprint")
    set_up("")
    assert "replaced" not in written(300)
    assert "replaced" not in written(300, 'notes = ["Thank you"]')
    assert re.search(rf"{name} is replaced.* from \$?300\.00.* to \$?250\.00", written(250))
