"""What a browser is shown when there is no report to show."""

import pytest

from tests.serving import fields, serving
from tests.support import configure, write
from tools.pilog import Log

BROWSER = {"Accept": "text/html"}
EUROS = '[clients.acme]\nprojects = ["/home/dev/acme-*"]\ncurrency = "EUR"\n'


@pytest.fixture(scope="module")
def demo():
    with serving("--demo") as server:
        yield server


def worked(*arguments):
    log = Log(*arguments)
    log.turn()
    return log


def cause(page):
    return page.select_one("#cause").text


def test_a_backwards_range_keeps_the_form_and_names_both_days(demo):
    page = demo.page("history?from=2026-11-05&to=2026-11-01&project=acme-api&client=acme", 400)
    assert cause(page) == "the range starts on 2026-11-05, after its end on 2026-11-01"
    typed = {"from": "2026-11-05", "to": "2026-11-01", "project": "acme-api", "client": "acme"}
    assert fields(page) == typed
    assert page.select_one("form")["action"] == f"{demo.root}history"
    assert demo.follow(page, "All").select("#sessions-table a")


def test_a_mistyped_day_stays_in_a_field_that_can_show_it(demo):
    page = demo.page("?from=%3Cb%3E5+Nov", 400)
    field = page.select_one("#choose-from")
    assert (field["type"], field["value"]) == ("text", "<b>5 Nov")
    assert "'<b>5 Nov' is not a day" in cause(page)


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("history?page=0", 400, "`page` must be"),
        ("history?sort=size", 400, "`sort` must be"),
        ("?theme=blue", 400, "`theme` must be"),
        ("?month=2026-13", 400, "'2026-13' is not a month"),
        ("?to=9999-12-31", 400, "dates must lie"),
        ("current?scope=all", 400, "`scope` must be"),
        ("statements/acne", 404, "The clients are acme, hikari, northwind."),
        ("?client=acne", 404, "There is no client acne."),
        ("histroy", 404, "no such page"),
        ("download/json/sessions/gone", 404, "No session has the id gone."),
    ],
)
def test_every_error_page_says_why_and_has_a_way_out(demo, path, status, words):
    page = demo.page(path, status)
    assert words in cause(page)
    assert demo.page(page.select("main a")[-1]["href"]).select("#cause") == []


def test_the_api_and_a_wrong_token_give_a_browser_problem_details(demo):
    for path in ("api/v1/reports/global?from=2026-11-05&to=2026-11-01", "api/v2", "/wrong/history"):
        reply = demo.get(path, BROWSER)
        assert reply.headers["Content-Type"] == "application/problem+json"
        assert demo.token.encode() not in reply.body
        assert b"2026" not in reply.body


def test_a_missing_exchange_rate_is_named_and_can_be_added_without_a_restart(sessions):
    worked().write(sessions)
    configure(EUROS)
    with serving() as server:
        page = server.page("statements/acme?month=2026-11&reference=41", 422)
        assert "exchange" in cause(page)
        assert "2026-11" in cause(page)
        assert fields(page)["reference"] == "41"
        configure(f'{EUROS}exchange = {{ "2026-11" = "0.9" }}')
        assert server.follow(page, "try again").select_one("#currency").text == "EUR"


def test_a_typo_in_the_configuration_is_named_without_its_folder(sessions, home):
    worked().write(sessions)
    configure('timezone = "UTC"')
    with serving("--config", home / "work" / "pisnap.toml") as server:
        configure('timezome = "UTC"')
        page = server.page("?month=2026-11", 422)
    assert cause(page).endswith("pisnap.toml: unknown key timezome (did you mean timezone?)")
    assert home.name not in str(page)
    assert fields(page)["from"] == "2026-11-01"


def test_a_deleted_session_leads_back_to_the_filtered_list(sessions):
    kept, deleted = worked("2026-11-02T09:00"), worked("2026-11-03T09:00")
    _, file = write(sessions, kept, deleted)
    with serving("--no-archive") as server:
        link = server.page("history?month=2026-11").select_one("#sessions-table a")["href"]
        assert server.page(link).select("#ledger-table")
        file.unlink()
        page = server.page(link, 404)
        history = server.follow(page, "list of sessions")
    assert f"{deleted.id}. Its log may have been deleted" in cause(page)
    assert [code.text for code in history.select("#sessions-table code")] == [kept.id]
    assert fields(history)["to"] == "2026-11-30"
