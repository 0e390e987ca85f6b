"""The page in a real browser, on paper and before a validator."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests import studio
from tests.support import NODE_MODULES, require, scenario
from tools.pilog import Log

PAGES = {
    "global": ["global", "--demo", "--month", "2026-11"],
    "history": ["history", "--demo"],
    "session": ["current", "--demo", "--scope", "tree"],
    "agents": ["global", scenario("subagents-incomplete-rollups"), scenario("model-switch")],
    "statement": ["statement", "--demo", "--client", "acme", "--reference", "2026-041"],
    "japanese": ["statement", "--demo", "--client", "hikari", "--month", "2026-11"],
    "retainer": ["statement", "--demo", "--client", "northwind", "--month", "2026-11"],
    "empty": ["global", "--demo", "--month", "2020-01"],
}
UNFOLD = "document.querySelectorAll('details').forEach(one => one.open = true)"
each_page = pytest.mark.parametrize("name", PAGES)


@pytest.fixture
def visit(browser, cli):
    """Open a snapshot. The test fails if the page logs a violation or requests anything."""
    context, complaints = browser.new_context(), []

    def visit(*arguments, width=1280):
        cli.output("snapshot", *arguments, "-o", "page.html")
        url = Path("page.html").absolute().as_uri()
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: request.url == url or complaints.append(request.url))
        page.goto(url)
        return page

    yield visit
    context.close()
    assert complaints == []


def printed(page, paper):
    page.pdf(path="page.pdf", format=paper)
    command = [require("pdftotext", shutil.which("pdftotext")), "-layout", "page.pdf", "-"]
    return subprocess.check_output(command, text=True).split("\f")[:-1]


@pytest.mark.parametrize(("theme", "paper"), [("light", "255, 255, 255"), ("dark", "22, 27, 35")])
def test_the_stylesheet_applies_and_paper_is_always_light(visit, theme, paper):
    page = visit("global", "--demo", "--theme", theme)
    colour = "getComputedStyle(document.querySelector('.sheet')).backgroundColor"
    assert page.evaluate(colour) == f"rgb({paper})"
    page.emulate_media(media="print")
    assert page.evaluate(colour) == "rgb(255, 255, 255)"


@pytest.mark.parametrize(("name", "heading"), [("global", "Session"), ("session", "Time")])
def test_findings_are_on_a_laptops_first_screen_and_lead_to_their_parts(visit, name, heading):
    page = visit(*PAGES[name], width=1366)
    box = page.locator("#findings-table").bounding_box()
    assert box["y"] + box["height"] < 768
    assert page.locator(".traced:visible").count() == 0
    row = page.locator("#findings-table tbody tr").last
    row.locator("a").click()
    shown = page.locator(".traced:visible")
    assert shown.locator("thead th").first.text_content() == heading
    cost, total = (part.locator("td").last.text_content() for part in (row, shown))
    assert float(total[1:]) == pytest.approx(float(cost[1:]), abs=0.005)


def test_the_chart_switches_by_mouse_and_by_keyboard(visit):
    page = visit("global", "--demo")

    def shown():
        return page.locator(".view figcaption:visible").all_text_contents()

    assert shown() == ["Cost per day, by model"]
    page.get_by_role("radio", name="Tokens").click()
    assert shown() == ["Tokens per day, by model"]
    page.keyboard.press("ArrowRight")
    assert shown() == ["Responses per day, by model"]


def test_a_long_table_unfolds_by_keyboard_and_prints_as_it_is_shown(visit):
    page = visit("global", "--demo")
    rows = page.locator("#sessions-table tbody:not(.unfold) tr:visible")
    last = page.locator("#sessions-table code").last.text_content()
    assert rows.count() == 5
    folded = "".join(printed(page, "A4"))
    assert "14 more sessions" in folded
    assert last not in folded
    page.locator("#sessions summary").press("Enter")
    assert rows.count() == 16
    unfolded = "".join(printed(page, "A4"))
    assert "14 more sessions" not in unfolded
    assert last in unfolded


def test_a_folded_history_prints_every_session(visit, sessions):
    logs = [Log(1_760_000_000_000 + number * 86_400_000) for number in range(30)]
    for log in logs:
        log.turn()
        log.write(sessions)
    page = visit("history")
    assert page.locator("#sessions-table tbody:not(.unfold) tr:visible").count() == 25
    text = "".join(printed(page, "A4"))
    assert [log.id for log in logs if log.id not in text] == []
    assert "more sessions" not in text


def test_subagent_runs_are_a_tree_that_folds_or_a_table(visit):
    page = visit("global", "--demo")
    page.get_by_text("6 runs in detail").click()
    lines, table = page.locator("#agent-tree .run:visible"), page.locator("#agent-runs-table")
    assert (lines.count(), table.is_visible()) == (7, False)
    page.locator("#agent-tree summary").click()
    assert lines.count() == 4
    page.get_by_role("radio", name="Table").click()
    assert (lines.count(), table.is_visible()) == (0, True)


@each_page
def test_nothing_scrolls_sideways_on_a_phone(visit, name):
    page = visit(*PAGES[name], width=375)
    page.evaluate(UNFOLD)
    assert page.evaluate("document.documentElement.scrollWidth") == 375


# Text outside the screen or its table's box, and figures that were broken across lines.
CUT = """() => {
  const cut = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const text = texts.currentNode, range = document.createRange();
    range.selectNodeContents(text);
    const box = (text.parentElement.closest('.scroll') || document.body).getBoundingClientRect();
    const lines = [...range.getClientRects()];
    const isFigure = text.parentElement.matches('td:not(.text), .amount');
    if (lines.some(line => line.left < box.left - 1 || line.right > box.right + 1)
        || (isFigure && new Set(lines.map(line => line.top)).size > 1)) cut.push(text.data);
  }
  return cut;
}"""


@pytest.mark.parametrize("name", [*studio.CONTRACTS, *PAGES])
def test_nothing_is_cut_at_320_px(visit, name):
    studio.set_up(studio.CONTRACTS.get(name, ""))
    page = visit(*PAGES.get(name, studio.STATEMENT), width=320)
    page.evaluate(UNFOLD)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert page.evaluate(CUT) == []


def closed_overview(browser, cli):
    studio.set_up(studio.CONTRACTS["long"])
    cli.output("close", *studio.LOGS, "--month", "2026-11", "--output", "books")
    page = browser.new_page(viewport={"width": 320, "height": 800})
    page.goto(Path("books/2026-11/overview.html").absolute().as_uri())
    return page


def test_nothing_on_an_overview_is_cut_at_320_px(browser, cli):
    assert closed_overview(browser, cli).evaluate(CUT) == []


def test_a_statements_last_sentence_is_never_alone_on_a_page(visit):
    page = visit(*PAGES["statement"])
    for padding in range(0, 480, 30):  # pushes the summary's end over the edge of the paper
        page.evaluate(f"document.querySelector('.parties').style.paddingBottom = '{padding}px'")
        for text in printed(page, "A4"):
            assert len(list(filter(str.strip, text.splitlines()))) > 4, padding


def test_a_statements_colophon_is_never_alone_on_a_page(visit):
    page = visit(*PAGES["statement"])
    title = page.locator(".colophon h2").text_content()
    for padding in range(0, 1000, 100):
        page.evaluate(f"document.querySelector('#method').style.paddingTop = '{padding}px'")
        before, heading, _ = printed(page, "A4")[-1].partition(title)
        assert heading, padding
        assert before.strip(), padding


def test_long_names_do_not_widen_the_page(visit, sessions):
    log = Log(cwd="/" + "w" * 150, id="i" * 150)
    log.path = "a.jsonl"
    log.add("session_info", name="W" * 300)
    log.turn(model="p/" + "m" * 200, tools=["t" * 200])
    log.write(sessions)
    for target in (["global"], ["session", "i"]):
        assert visit(*target, width=375).evaluate("document.documentElement.scrollWidth") == 375


@each_page
@pytest.mark.parametrize(("theme", "width"), [("light", 1400), ("dark", 375)])
def test_axe_finds_no_violation(visit, name, theme, width):
    axe = NODE_MODULES / "axe-core" / "axe.min.js"
    require("axe-core", axe.exists())
    page = visit(*PAGES[name], "--theme", theme, width=width)
    page.evaluate(UNFOLD)
    page.evaluate(axe.read_text("utf-8"))
    violations = page.evaluate("axe.run({preload: false})")["violations"]
    assert [(found["id"], found["nodes"][0]["html"]) for found in violations] == []


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_the_demo_prints_whole_in_a_few_numbered_pages(visit, cli, paper):
    pages = printed(visit("global", "--demo"), paper)
    totals = cli.json("global", "--demo")["totals"]
    assert len(pages) <= 5
    assert f"{totals['tokens']['total']:,}" in pages[0]
    assert f"${float(totals['cost']['effective']):.2f}" in pages[0]
    assert f"${totals['cost']['total']}" in "".join(pages)
    for number, text in enumerate(pages, start=1):
        assert re.search(rf"\s{number} ?/ ?{len(pages)}\s*$", text)


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_a_statement_prints_its_summary_on_one_page_and_its_days_overleaf(visit, cli, paper):
    summary, detail = printed(visit(*PAGES["statement"]), paper)
    assert cli.json(*PAGES["statement"])["statement"]["total"].replace(".", ",") in summary
    assert detail.lstrip().startswith("Anhang: Berechnung")
    assert "Tagesübersicht" in detail
    assert "2026-041" in detail.strip().splitlines()[-1]


def test_a_long_table_repeats_its_head_and_prints_its_total_once(visit):
    pages = [text for text in printed(visit(*PAGES["session"]), "A4") if " logged " in text]
    ledger = [text[text.index("Confidence") :] for text in pages if "Confidence" in text]
    assert len(ledger) > 1
    assert ["Total" in text for text in ledger] == [False] * (len(ledger) - 1) + [True]


def test_the_nu_validator_finds_no_error(cli):
    jar = NODE_MODULES / "vnu-jar" / "build" / "dist" / "vnu.jar"
    java = require("Java with the Nu validator", jar.exists() and shutil.which("java"))
    for name, arguments in PAGES.items():
        cli.output("snapshot", *arguments, "-o", f"{name}.html")
    files = [f"{name}.html" for name in PAGES]
    done = subprocess.run(
        [java, "-jar", jar, "--errors-only", *files], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("name", "label"), [("japanese", "すべての列"), ("retainer", "All columns")]
)
def test_a_phone_can_show_a_saved_statements_hidden_columns(visit, name, label):
    page = visit(*PAGES[name], width=360)
    projects = page.locator("#days tbody td.text").first
    assert not projects.is_visible()
    page.locator("#days").get_by_label(label).check()
    assert projects.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
