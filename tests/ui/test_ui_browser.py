"""The browser view in a real browser."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.serving import serving
from tests.support import NODE_MODULES, require

PATHS = ("", "history", "current", "sessions/290cccf5", "statements/acme", "?month=2020-01")
NOTICES = ("history?q=api&client=acme", "?project=acme-apj", "sessions/290cccf5?to=2026-11-02")


@pytest.fixture(scope="module")
def demo():
    with serving("--demo") as server:
        yield server


@pytest.fixture
def page(browser, demo):
    """The test fails if a page logs a violation or requests anything from elsewhere."""
    context, complaints = browser.new_context(), []
    page = context.new_page()
    page.on("console", lambda message: complaints.append(message.text))
    # Chromium draws a date field's icon from a data URL of its own.
    allowed = demo.url, "data:"
    page.on("request", lambda sent: sent.url.startswith(allowed) or complaints.append(sent.url))
    yield page
    context.close()
    assert complaints == []


def downloaded(page, text):
    with page.expect_download() as download:
        page.get_by_role("link", name=text).click()
    return download.value.path().read_bytes()


def violations(page):
    axe = NODE_MODULES / "axe-core" / "axe.min.js"
    require("axe-core", axe.exists())
    page.evaluate(axe.read_text("utf-8"))
    found = page.evaluate("axe.run({preload: false})")["violations"]
    return [(one["id"], one["nodes"][0]["html"]) for one in found]


def test_from_the_overview_through_a_filter_to_a_session_and_its_snapshot(page, demo, cli):
    page.goto(demo.url)
    page.get_by_label("From", exact=True).fill("2026-11-01")
    page.get_by_label("Project", exact=True).fill("acme-api")
    page.get_by_label("Theme").select_option("dark")
    page.get_by_role("button", name="Apply").click()
    page.get_by_text("Only projects matching acme-api").wait_for()
    colour = "getComputedStyle(document.querySelector('.sheet')).backgroundColor"
    assert page.evaluate(colour) == "rgb(22, 27, 35)"
    options = "--demo", "--theme", "dark"
    filtered = cli.html("global", "--from", "2026-11-01", "--project", "acme-api", *options)
    assert downloaded(page, "Download snapshot") == filtered

    # Under a finding, which leads to its sessions.
    page.get_by_role("link", name="Invoice export", exact=True).first.click()
    page.locator("#ledger-table").wait_for()
    session = "session", "290cccf5", *options
    assert downloaded(page, "Download snapshot") == cli.html(*session)
    assert downloaded(page, "Download JSON") == cli.output("json", *session)

    page.get_by_role("button", name="Apply").click()
    page.get_by_role("link", name="History").click()
    assert page.get_by_label("Project", exact=True).input_value() == "acme-api"


def test_a_preset_lasts_through_the_form_and_on_to_a_statement(page, demo, cli):
    page.goto(f"{demo.url}?month=2026-10")
    page.get_by_role("link", name="14 days").click()
    page.wait_for_url("**/?preset=14")
    page.get_by_role("button", name="Apply").click()
    page.wait_for_url("**theme=system")
    page.get_by_text("Statements", exact=True).click()
    # The others have a retainer or a subscription in these days, which need a whole month.
    page.locator(".menu").get_by_role("link", name="Acme GmbH").click()
    page.locator("#total").wait_for()
    # The demo's last work is on the 27th.
    days = "--from", "2026-11-14", "--to", "2026-11-27"
    expected = cli.html("statement", "--demo", "--client", "acme", *days)
    assert downloaded(page, "Download snapshot") == expected


def test_the_issuers_warnings_are_shown_but_neither_printed_nor_downloaded(page, demo):
    page.goto(f"{demo.url}statements/acme?month=2026-11")
    warning = page.get_by_text("unassigned to any client")
    assert warning.is_visible()
    for link in ("Download snapshot", "Download JSON"):
        assert b"dotfiles" not in downloaded(page, link)
    assert "dotfiles" in warning.inner_text()
    page.emulate_media(media="print")
    assert not warning.is_visible()
    assert page.locator("#total").is_visible()


def test_a_backwards_range_is_put_right_in_the_form(browser, demo):
    with browser.new_context(viewport={"width": 375, "height": 800}) as context:
        page = context.new_page()  # not the fixture's: the console logs the status
        page.goto(f"{demo.url}history?project=acme-api&month=2026-11")
        page.get_by_label("To", exact=True).fill("2026-10-05")
        page.get_by_role("button", name="Apply").click()
        page.get_by_text("starts on 2026-11-01, after its end on 2026-10-05").wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        assert violations(page) == []
        page.get_by_label("To", exact=True).fill("2026-11-05")
        page.get_by_role("button", name="Apply").click()
        page.get_by_role("heading", name="1–5 November 2026").wait_for()
        assert page.get_by_text("Only projects matching acme-api").is_visible()


def test_a_client_and_a_model_are_chosen_and_cleared(page, demo):
    page.goto(f"{demo.url}?preset=30")
    heading, everything = page.locator("h1").inner_text(), page.inner_text("#total-cost")
    for table in ("clients", "models"):
        row = page.locator(f"#{table}-table tbody tr").first
        figure = row.locator("td").last.inner_text().strip("~*")
        row.get_by_role("link").click()
        page.wait_for_url(f"**{table[:-1]}=**")
        assert (page.inner_text("h1"), page.inner_text("#total-cost")) == (heading, figure)
    page.get_by_role("link", name="Clear filters").click()
    page.wait_for_url("**/?preset=30")
    assert page.inner_text("#total-cost") == everything


def test_the_keyboard_skips_to_the_history_and_searches_it(page, demo):
    page.goto(f"{demo.url}history")
    for key in ("Tab", "Enter", "Tab", "Tab"):  # past the link to the CSV file
        page.keyboard.press(key)
    page.keyboard.type("shell\n")
    page.locator("#found").wait_for()
    assert page.locator("#sessions-table a").all_inner_texts() == ["Shell prompt"]


def test_a_statement_prints_with_its_reference_and_without_the_live_notice(page, demo):
    page.goto(f"{demo.url}statements/acme?month=2026-11")
    page.get_by_label("Reference").fill("2026-041")
    page.get_by_role("button", name="Apply").click()
    page.wait_for_url("**reference=2026-041**")
    assert "This page is live" in page.inner_text("body")
    page.emulate_media(media="print")
    assert "2026-041" in page.inner_text("body")
    assert "This page is live" not in page.inner_text("body")


@pytest.mark.parametrize(
    ("query", "system", "media", "paper"),
    [
        ("", "dark", "screen", "rgb(22, 27, 35)"),
        ("", "light", "screen", "rgb(255, 255, 255)"),
        ("", "dark", "print", "rgb(255, 255, 255)"),
        ("?theme=light", "dark", "screen", "rgb(255, 255, 255)"),
    ],
)
def test_it_follows_the_systems_dark_mode(page, demo, query, system, media, paper):
    page.emulate_media(color_scheme=system, media=media)
    page.goto(demo.url + query)
    assert (
        page.evaluate("getComputedStyle(document.querySelector('.sheet')).backgroundColor") == paper
    )


def test_a_second_click_reverses_the_order(page, demo):
    page.goto(f"{demo.url}history")
    for sort, first in (("-cost", "Release 2.4"), ("cost", "Shell prompt")):
        page.get_by_role("link", name="Cost").click()
        page.wait_for_url(f"**sort={sort}#sessions")
        assert page.locator("#sessions-table a").first.inner_text() == first


@pytest.mark.parametrize("path", PATHS + NOTICES)
def test_nothing_scrolls_sideways_on_a_phone(page, demo, path):
    page.set_viewport_size({"width": 375, "height": 800})
    page.goto(demo.url + path)
    page.get_by_text("Statements", exact=True).click()
    assert page.evaluate("document.documentElement.scrollWidth") == 375


@pytest.mark.parametrize("path", ["current", "statements/acme", *NOTICES[:2]])
@pytest.mark.parametrize(("theme", "width"), [("light", 1400), ("dark", 375)])
def test_axe_finds_no_violation(page, demo, path, theme, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"{demo.url}{path}{'&' if '?' in path else '?'}theme={theme}")
    assert violations(page) == []


def test_the_nu_validator_finds_no_error(demo):
    jar = NODE_MODULES / "vnu-jar" / "build" / "dist" / "vnu.jar"
    java = require("Java with the Nu validator", jar.exists() and shutil.which("java"))
    paths = (*PATHS, *NOTICES, "?from=soon", "sessions/gone")
    files = [Path(f"{number}.html") for number in range(len(paths))]
    for file, path in zip(files, paths, strict=True):
        file.write_bytes(demo.get(path, {"Accept": "text/html"}).body)
    done = subprocess.run(
        [java, "-jar", jar, "--errors-only", *files], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_from_an_agent_through_a_branch_to_its_csv_file(page, demo, cli):
    page.goto(demo.url)
    page.locator("#sources").get_by_role("link", name="Claude Code").click()
    page.locator("#git_branches").get_by_role("link", name="HIK-212-gift-wrap").click()
    page.get_by_role("button", name="Apply").click()
    options = "--demo", "--source", "claude", "--branch", "HIK-212-gift-wrap"
    assert downloaded(page, "sessions.csv") == cli.output("csv", "sessions", *options)
    page.get_by_label("Agent", exact=True).select_option("All")
    page.get_by_role("button", name="Apply").click()
    assert page.locator(".filter").all_inner_texts() == ["Branch HIK-212-gift-wrap ×"]


def test_a_phone_can_show_the_hidden_columns(page, demo):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(demo.url + "history")
    agent = page.get_by_role("columnheader", name="Agent")
    assert not agent.is_visible()
    page.get_by_label("All columns").check()
    assert agent.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_reference_stays_with_its_days(page, demo):
    def apply():
        page.get_by_role("button", name="Apply").click()
        return page.get_by_label("Reference").input_value()

    page.goto(demo.url + "statements/acme?month=2026-11")
    page.get_by_label("Reference").fill("2026-041")
    assert apply() == "2026-041"
    page.get_by_label("Theme").select_option("dark")
    assert apply() == "2026-041"
    page.get_by_role("link", name="Oct", exact=True).click()
    assert page.get_by_label("Reference").input_value() == ""
    page.go_back()
    page.get_by_label("From", exact=True).fill("2026-10-01")
    assert apply() == ""
