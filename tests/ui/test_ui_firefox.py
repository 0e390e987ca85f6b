"""The main flows in Firefox. One test has them all, as starting it is slow."""

import shutil
from pathlib import Path

from tests.firefox import firefox
from tests.serving import serving
from tests.support import require


def test_filters_errors_and_folds_work_in_firefox(cli, tmp_path):
    program = require("Firefox", shutil.which("firefox-esr"))
    cli.output("snapshot", "global", "--demo", "-o", "demo.html")
    with serving("--demo") as demo, firefox(program, tmp_path) as browser:
        browser.open(f"{demo.url}?month=2026-11")
        row = browser.text("#projects-table tbody tr td:last-child")
        assert browser.text("#total-cost") != row
        browser.click("#projects-table tbody a")
        assert browser.text("#total-cost") == row
        browser.click("History", using="link text")
        assert browser.text("#total-cost") == row

        browser.open(f"{demo.url}?from=2026-11-20&to=2026-11-01")
        assert "starts on 2026-11-20, after its end" in browser.text("main")
        assert browser.evaluate("document.querySelector('[name=from]').value") == "2026-11-20"

        browser.open(Path("demo.html").absolute().as_uri())
        rows = "#sessions-table tbody tr"
        folded = browser.visible(rows)
        browser.click("#sessions summary")
        assert 0 < folded < browser.visible(rows)
