"""Books that were edited, joined or cut short bill nothing twice, and say what is wrong."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from pisnap.books import shelf
from pisnap.books.record import parse_record
from tests.agent_logs import DAY, Claude
from tests.billing.test_books import close, closed, contents
from tests.billing.test_closing import OCTOBER, agree, refused, standing, work
from tests.support import CORPUS, configure

__all__ = ["work"]
pytestmark = pytest.mark.usefixtures("no_pdf")

RECORD = Path("books/2026-11/record.1.json")


def void(cli, reference):
    cli.output("void", reference, "--reason=Wrong", "--books=books")


@pytest.mark.parametrize(
    ("old", "new"), [('"rate": "60"', '"rate": "x"'), ('"UTC"', '"Mars"'), ('"60.00"', '"6.00"')]
)
def test_an_edited_record_is_refused(cli, work, old, new):
    work("11-02T09:00", 60)
    closed(cli)
    text = RECORD.read_text("utf-8")
    RECORD.write_text(json.dumps(json.loads(text), indent=4, sort_keys=True), "utf-8")
    assert "acme: unchanged" in closed(cli).text
    RECORD.write_text(text.replace(old, new), "utf-8")
    result = close(cli)
    assert (result.code, "record.1.json is damaged, or was edited" in result.err) == (3, True)


def test_a_term_of_a_newer_release_asks_for_an_upgrade(cli, work):
    work("11-02T09:00", 60)
    closed(cli)
    record = parse_record(RECORD.read_bytes())
    record.entries[0].terms["night_rate"] = "90"
    RECORD.write_bytes(record.as_bytes())
    result = close(cli)
    assert (result.code, "upgrade pisnap" in result.err) == (3, True)


def test_a_record_is_small(cli, work):
    work("11-02T09:00", 60)
    closed(cli)
    assert RECORD.stat().st_size < 40_000


def test_carried_work_is_not_billed_again_without_its_record(cli, work):
    work("09-02T09:00", 60)
    closed(cli, month="2026-09")
    work("09-03T09:00", 30)
    closed(cli, "--late=carry", **OCTOBER)
    Path("books/2026-10/record.2.json").unlink()
    assert "damaged-books: the record of 2026-002 is missing" in refused(cli, "--force")
    accept = "--accept=damaged-books"
    assert "2026-002 may bill it already" in refused(cli, accept, "--late=carry")
    assert "2026-002 already bills" in refused(cli, accept, "--correct", month="2026-09")
    closed(cli, accept, "--late=waive")
    closed(cli, month="2026-12")
    assert standing() == {"2026-09/acme": "60.00", "2026-10/acme": "30.00"}


def test_a_lost_void_is_noticed(cli, work):
    work("10-02T09:00", 60)
    closed(cli, **OCTOBER)
    void(cli, "2026-001")
    closed(cli, **OCTOBER)
    Path("books/2026-10/record.2.json").unlink()
    assert "damaged-books: record.2.json is missing" in refused(cli)


@pytest.mark.parametrize("has_other_records", [False, True])
def test_verify_fails_for_a_lost_record_until_a_close_accepts_that(cli, work, has_other_records):
    work("11-02T09:00", 60)
    closed(cli)
    if has_other_records:
        closed(cli, **OCTOBER)
    RECORD.unlink()
    result = cli("verify", "books")
    assert (result.code, "the record of 2026-001 is missing" in result.text) == (1, True)
    shutil.copytree("books/2026-11/acme", "received/2026-11/acme")
    assert cli("verify", "received").code == 0
    closed(cli, "--accept=damaged-books", month="2026-12")
    assert cli("verify", "books").code == 0


def test_joined_books_that_share_a_reference_can_be_mended(cli, work):
    work("09-02T09:00", 60)
    work("10-02T09:00", 30)
    closed(cli, month="2026-09")
    shutil.move("books", "theirs")
    closed(cli, **OCTOBER)
    shutil.move("theirs/2026-09", "books")
    assert "acme: unchanged" in closed(cli, **OCTOBER).text
    assert "two statements have the reference 2026-001" in refused(cli)
    void(cli, "2026-001")
    closed(cli, "--accept=damaged-books", month="2026-09")
    closed(cli, **OCTOBER)
    assert standing() == {"2026-09/acme": "60.00", "2026-10/acme": "30.00"}
    assert cli("verify", "books").code == 0


def test_a_full_disk_leaves_the_books_as_they_were(cli, work, monkeypatch):
    work("11-02T09:00", 60)
    closed(cli)
    work("11-03T09:00", 30)
    before, write = contents(), shelf._write

    def fill(path, entry):
        if path.name.startswith("record"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(path, entry)

    with monkeypatch.context() as patch:
        patch.setattr(shelf, "_write", fill)
        assert "nothing was issued" in close(cli, "--correct").err
    assert contents() == before
    (left := Path("books/.pisnap-0123abcd/acme.v2")).mkdir(parents=True)  # as a kill leaves it
    closed(cli, "--correct")
    assert (standing(), left.parent.exists()) == ({"2026-11/acme": "90.00"}, False)


def test_a_month_without_a_record_read_only_the_agents_that_it_shows(cli, work, home):
    agree(acme="rate = 60\nbill_estimates = false", beta="rate = 60\nbill_estimates = false")
    work("11-02T09:00", 60)
    closed(cli)
    RECORD.unlink()
    for key in ("acme", "beta"):
        Claude(key, f"/home/dev/{key}").turn(5 * DAY, 100_000).save(home / ".claude")
    assert "acme: unchanged" in closed(cli).text
    text = closed(cli, "--accept=damaged-books", month="2026-12").text
    assert "--month 2026-11 --client beta --correct" in text


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_failed_request_is_no_change_to_a_month_without_a_record(cli, agent):
    configure('[clients.acme]\nprojects = "/**"\nrate = 60\nbill_estimates = true\n')
    options = f"--logs={CORPUS / agent / 'errors-aborts'}", "--accept=deleted-logs"
    closed(cli, *options, "--accept=unpriced")
    RECORD.unlink()
    assert "Not billed" not in closed(cli, *options, "--accept=damaged-books", month="2026-12").text
