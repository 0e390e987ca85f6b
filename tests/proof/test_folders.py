"""What a closed folder's recipient reads and runs, and `verify` on months and books."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from pisnap.books import folder as sent_folder
from pisnap.render.pdf import render_pdf
from tests.billing import test_books
from tests.billing.test_books import ACME, NOVEMBER, closed, needs_ssh, new_key, terms, work

pytestmark = pytest.mark.usefixtures("no_pdf")
month, signed = test_books.month, test_books.signed  # fixtures
RELEASED = Path(__file__).parents[1] / "released"
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def git(*arguments):
    settings = ["-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "core.autocrlf=true"]
    subprocess.run(["git", *settings, *arguments], check=True, capture_output=True)


def clone(folder):
    git("-C", folder, "init")
    git("-C", folder, "add", "-A")
    git("-C", folder, "commit", "-m", "Close")
    git("clone", folder, "clone")


def with_crlf(path):
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))


def rows(result):
    return re.findall(r"(?m)^  ((?:ok|FAIL) .*)", result.text.replace(os.sep, "/"))


# Line ends


@needs_git
def test_the_books_survive_git_and_the_issuers_own_rules_stay(cli, month):
    Path("books").mkdir()
    Path("books/.gitattributes").write_bytes(b"* text=auto")
    Path("books/notes.txt").write_bytes(b"mine\n")
    closed(cli, "--client=acme")
    closed(cli)
    clone("books")
    assert Path("clone/notes.txt").read_bytes() == b"mine\r\n"
    assert cli("verify", "clone").code == 0
    rules = Path("books/.gitattributes").read_text()
    assert (rules.splitlines()[0], rules.count("-text")) == ("* text=auto", 1)


@needs_git
def test_converted_line_ends_are_named_and_the_remedy_works(cli, month):
    closed(cli)
    shutil.copytree(ACME, "inbox/acme")
    clone("inbox")
    result = cli("verify", "clone/acme")
    [_, fault] = result.text.splitlines()
    assert (result.code, "line ends" in fault) == (1, True)

    Path("clone/.gitattributes").write_text("* -text\n")
    shutil.rmtree("clone/acme")
    git("-C", "clone", "restore", "acme")
    assert cli("verify", "clone/acme").code == 0


def test_converted_line_ends_hide_no_other_change(cli, month):
    closed(cli)
    (ACME / "README.txt").write_bytes(b"Pay into another account\n")
    with_crlf(ACME / "evidence.json")
    _, converted, edited = cli("verify", ACME).text.splitlines()
    assert "line ends" in converted
    assert "README.txt does not have its hash" in edited


@needs_ssh
def test_a_signature_with_crlf_verifies(cli, signed):
    with_crlf(ACME / "SHA256SUMS.sig")
    assert cli("verify", ACME, "--signer", signed).code == 0
    assert cli("verify", ACME, "--signer", new_key("other")).code == 1


# Months and books


def test_the_books_verify_with_replaced_and_void_statements_and_without_drafts(
    cli, month, sessions
):
    closed(cli)
    work(sessions, "2026-11-04T09:00")
    closed(cli, "--correct")
    assert cli("void", "2026-002", "--reason=Wrong company", "--books=books").code == 0
    work(sessions, "2026-12-01T09:00")
    cli("close", "--month=2026-12", "--output=books", "--draft")
    expected = [
        "acme: 2026-001 for 13.00 USD, replaced",
        "acme.v2: 2026-003 for 26.00 USD",
        "beta: 2026-002 for 43.00 USD, void",
    ]
    for folder, prefix in (("books", "2026-11/"), (NOVEMBER, "")):
        result = cli("verify", folder)
        assert (result.code, rows(result)) == (0, [f"ok    {prefix}{row}" for row in expected])
    for draft in ("", "acme", "acme/statement.html"):
        result = cli("verify", Path("books/drafts/2026-12", draft))
        assert (result.code, "is a draft" in result.text) == (1, True)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda: (ACME / "statement.json").write_text("{"), "was changed"),
        (lambda: shutil.rmtree(ACME), "2026-001 was issued for 13.00 USD, and its folder is miss"),
        (lambda: shutil.copytree(NOVEMBER / "beta", ACME, dirs_exist_ok=True), "another statement"),
    ],
)
def test_one_spoilt_folder_fails_the_books_and_the_others_are_checked(cli, month, spoil, cause):
    closed(cli)
    spoil()
    result = cli("verify", "books")
    acme, beta = rows(result)
    assert (result.code, "1 of 2 statements" in result.text) == (1, True)
    assert acme.startswith("FAIL  2026-11/acme")
    assert cause in acme
    assert beta.startswith("ok")


@needs_ssh
def test_the_books_of_an_earlier_release_verify_with_their_signer(cli):
    books, key = RELEASED / "0.2-signed/books", RELEASED / "0.2-signed/issuer.pub"
    result = cli("verify", books, "--signer", key)
    assert result.code == 0
    assert [row.endswith("replaced") for row in rows(result)] == [True, False, False]
    assert "3 of 3" in cli("verify", books, "--signer", new_key("other")).text


def test_a_folder_with_no_statement_does_not_pass(cli):
    result = cli("verify")
    assert (result.code, "holds no closed statement" in result.err) == (2, True)


# What the client is told to run


def test_the_command_on_the_page_checks_the_folder_with_no_logs(cli, month, sessions, monkeypatch):
    closed(cli)
    shutil.rmtree(sessions)
    monkeypatch.chdir(ACME)
    page = BeautifulSoup(Path("statement.html").read_bytes(), "html.parser")
    _, *printed = shlex.split(page.select_one(".verify code").text)
    assert cli(*printed).code == cli("verify").code == 0  # release 0.2 printed the second
    Path("evidence.json").unlink()
    assert "evidence.json is missing" in cli(*printed).text


def commands_on(page):
    codes = BeautifulSoup(page.read_bytes(), "html.parser").select("code")
    return [code.text for code in codes if code.text.startswith("pisnap")]


def test_a_page_from_close_prints_no_command_that_could_give_other_figures(cli, month):
    closed(cli, "--draft")
    assert commands_on(Path("books/drafts/2026-11/acme/statement.html")) == []
    closed(cli)
    assert commands_on(ACME / "statement.html") == ["pisnap verify statement.html"]


def test_a_closed_page_without_its_folder_is_held_against_the_logs(cli, month, sessions):
    closed(cli, "--reference=R&D <'1'> 7")
    shutil.copy(ACME / "statement.html", "sent.html")
    assert "the logs give this very file" in cli.output("verify", "sent.html").decode()
    with Path("pisnap.toml").open("a") as file:
        file.write('\n[[clients.acme.changes]]\nfrom = 2026-11-01\nrate = "777"\n')
    failed = cli("verify", "sent.html")
    assert (failed.code, "verify its folder instead" in failed.text) == (1, True)


@needs_ssh
@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell")
def test_the_commands_for_powershell_work(signed):
    readme = (ACME / "README.txt").read_text("utf-8")
    hashes, signature = re.findall(r"PowerShell\):\n((?:  .*\n)+)", readme)
    stand_in = "" if os.name == "nt" else "function cmd { sh -c $args[1] }\n"

    def run(script, key=signed):
        shutil.copy(key, NOVEMBER / "issuer.pub")
        command = ["pwsh", "-NoProfile", "-Command", stand_in + script]
        return subprocess.run(command, cwd=ACME, capture_output=True, text=True)

    assert run(hashes).stdout.count(": OK") == 4
    assert "Good" in run(signature).stdout
    assert "Good" not in run(signature, new_key("other")).stdout
    (ACME / "statement.html").write_text("changed")
    assert run(hashes).returncode == 1


def test_instructions_and_diagnostics_are_in_the_clients_language(cli, sessions):
    terms('rate = 60\nlanguage = "de"')
    log = work(sessions, "2026-11-02T09:00")
    header, *entries = log.read_bytes().splitlines(keepends=True)
    log.write_bytes(b"".join([header, entries[0], b"{torn\n", *entries[1:]]))
    closed(cli)
    readme = (ACME / "README.txt").read_text("utf-8")
    assert readme.startswith("Abrechnung für acme: November 2026\nReferenz: 2026-001\n")
    assert " the " not in readme
    assert "wurde übersprungen. (1-mal)" in (ACME / "statement.html").read_text("utf-8")


def test_a_pdf_that_could_not_be_made_is_said_once(cli, month, monkeypatch, tmp_path):
    (tmp_path / "weasyprint.py").write_text('print("A banner")\nraise OSError("no library")\n')
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "weasyprint", raising=False)
    monkeypatch.setattr(sent_folder, "render_pdf", render_pdf)
    result = closed(cli)
    assert (result.err.count("Pango"), "banner" in result.text + result.err) == (1, False)
    assert cli("verify", "books").code == 0
