"""The browser view in a real browser."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.serving import serving
from tests.support import NODE_MODULES, require

PATHS = ("", "history", "current", "sessions/290cccf5", "statements/acme", "?month=2020-01")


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

    page.get_by_role("link", name="Invoice export", exact=True).click()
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
    page.wait_for_url("**theme=light")
    page.get_by_text("Statements", exact=True).click()
    # The others have a retainer or a subscription in these days, which need a whole month.
    page.get_by_role("link", name="Hikari Shoten").click()
    page.locator("#total").wait_for()
    expected = cli.html("statement", "--demo", "--client", "hikari", "--preset", "14")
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


def test_a_second_click_reverses_the_order(page, demo):
    page.goto(f"{demo.url}history")
    for sort, first in (("-cost", "Release 2.4"), ("cost", "Shell prompt")):
        page.get_by_role("link", name="Cost").click()
        page.wait_for_url(f"**sort={sort}#sessions")
        assert page.locator("#sessions-table a").first.inner_text() == first


@pytest.mark.parametrize("path", PATHS)
def test_nothing_scrolls_sideways_on_a_phone(page, demo, path):
    page.set_viewport_size({"width": 375, "height": 800})
    page.goto(demo.url + path)
    page.get_by_text("Statements", exact=True).click()
    assert page.evaluate("document.documentElement.scrollWidth") == 375


@pytest.mark.parametrize("path", ["history", "current", "statements/acme"])
@pytest.mark.parametrize(("theme", "width"), [("light", 1400), ("dark", 375)])
def test_axe_finds_no_violation(page, demo, path, theme, width):
    axe = NODE_MODULES / "axe-core" / "axe.min.js"
    require("axe-core", axe.exists())
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"{demo.url}{path}?theme={theme}")
    page.evaluate(axe.read_text("utf-8"))
    violations = page.evaluate("axe.run({preload: false})")["violations"]
    assert [(found["id"], found["nodes"][0]["html"]) for found in violations] == []


def test_the_nu_validator_finds_no_error(demo):
    jar = NODE_MODULES / "vnu-jar" / "build" / "dist" / "vnu.jar"
    java = require("Java with the Nu validator", jar.exists() and shutil.which("java"))
    files = [Path(f"{number}.html") for number in range(len(PATHS))]
    for file, path in zip(files, PATHS, strict=True):
        file.write_bytes(demo.get(path).body)
    done = subprocess.run(
        [java, "-jar", jar, "--errors-only", *files], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
