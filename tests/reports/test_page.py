"""The page: sealed, safe, bounded, and equal to its JSON."""

import base64
import hashlib
from decimal import ROUND_HALF_UP, Decimal

import pytest

from pisnap.render.html import with_code
from tests.support import cells, tokens, write
from tools.pilog import Log

ATTACK = '"><script>alert(1)</script></style></title></svg>{{7*7}}'
PAGES = [["global"], ["history", "--theme", "dark"], ["current"]]


def cents(amount):
    return f"${amount.quantize(Decimal('0.01'), ROUND_HALF_UP):,}"


def count(text):
    return int(text.replace(",", ""))


@pytest.mark.parametrize("arguments", PAGES)
def test_the_policy_allows_one_stylesheet_and_nothing_else(cli, arguments):
    page = cli.page(*arguments, "--demo")
    (style,) = page.find_all("style")
    digest = base64.b64encode(hashlib.sha256(style.string.encode("ascii")).digest()).decode()
    assert page.find("meta", {"http-equiv": "Content-Security-Policy"})["content"] == (
        f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    )
    assert not page.find_all(["script", "link", "img", "iframe", "object", "form", "template"])
    assert "url(" not in style.string
    assert "<!--" not in str(page)
    for element in page.find_all():
        assert not [
            a for a in element.attrs if a.startswith(("on", "data-", "style", "src", "hidden"))
        ]
    targets = {element["id"] for element in page.select("[id]")}
    assert {link["href"] for link in page.select("[href]")} <= {f"#{id}" for id in targets}


def test_its_figures_equal_the_jsons(cli):
    page, report = cli.page("history", "--demo"), cli.json("history", "--demo")
    total = Decimal(report["totals"]["cost"]["effective"])
    assert page.select_one("#total-cost").text == cents(total)

    def amounts(usage):
        effective, estimated = (Decimal(usage["cost"][key]) for key in ("effective", "estimated"))
        is_partial = usage["tokens"]["unpriced"] > usage["tokens"]["estimated"]
        priced = "~" * bool(estimated) + cents(effective) + " *" * is_partial
        return [f"{tokens(usage):,}", priced if effective else "unpriced"]

    for table in ("projects", "models", "purposes", "sessions"):
        rows = report[table][::-1] if table == "sessions" else report[table]
        assert [row[-2:] for row in cells(page, table)] == [amounts(row["usage"]) for row in rows]
        assert cells(page, table, "tfoot")[0][-2:] == amounts(report["totals"])
    days = [tokens(day["usage"]) for day in report["days"]]
    assert [count(row[-1]) for row in cells(page, "tokens")] == days
    sums = [f"${usage['cost']['total']}" for usage in report["reconciliation"].values()]
    assert [row[-1] for row in cells(page, "reconciliation")] == sums


def test_bar_heights_are_in_proportion_to_the_days(cli):
    page, report = cli.page("global", "--demo"), cli.json("global", "--demo")
    heights = {}
    for bar in page.select(".view.tokens .plot rect"):
        heights[bar["x"]] = heights.get(bar["x"], 0) + float(bar["height"])
    days = [tokens(day["usage"]) for day in report["days"]]
    scale = max(heights.values()) / max(days)
    assert list(heights.values()) == pytest.approx([day * scale for day in days], abs=0.05)


def test_names_from_any_field_stay_text(cli, sessions):
    log = Log(cwd=f"/home/dev/{ATTACK.replace('/', '')}", id=ATTACK)
    log.path = "a.jsonl"
    log.add("session_info", name=ATTACK + "\x1b[2J\u202e\0")
    log.system([ATTACK], ["&lt;script&gt;"])
    for _ in range(2):
        log.now += 86_400_000
        log.turn(model=f"{ATTACK}/{ATTACK}", tools=[ATTACK], thinkingLevel=ATTACK)
    row = {"runId": ATTACK, "agent": ATTACK, "model": ATTACK, "state": ATTACK}
    log.result(details={"mode": ATTACK, "runId": "r", "results": [row, row]})
    (path,) = write(sessions, log)
    for target in (["global", "--model", f"*{ATTACK[:12]}*"], ["history"], ["session", path]):
        html, page = cli.html(*target), cli.page(*target)
        assert b"<script" not in html
        assert not {"\x1b", "\u202e", "\0"} & set(html.decode())
        assert '"><script>alert(1)' in page.select_one("svg rect title").text
        assert '"><script>alert(1)' in page.select_one("#tools-table").text


def test_long_tables_are_bounded_and_still_add_up(cli, sessions):
    for number in range(400):
        log = Log(1_760_000_000_000 + number * 200_000_000, f"/p/{number}")
        log.turn((number + 1, 0, 0, 0), f"p/m{number}", tools=[f"tool{number}"])
        log.write(sessions)
    for target in ("global", "history"):
        page = cli.page(target)
        for table in ("projects", "models", "sessions"):
            rows = cells(page, table)
            assert len(rows) <= 300
            assert sum(count(row[-2]) for row in rows) == 400 * 401 // 2
        assert sum(count(row[1]) for row in cells(page, "tools")) == 400
        assert sum(count(row[-1]) for row in cells(page, "tokens")) == 400 * 401 // 2
        assert "per month" in page.select_one("figcaption").text


def test_a_tiny_cost_does_not_read_as_zero(cli, sessions):
    log = Log()
    log.turn((1, 0, 0, 0))
    write(sessions, log)
    page = cli.page("global")
    assert page.select_one("#total-cost").text == cells(page, "models")[0][-1] == "$0.000003"


def test_a_command_in_a_sentence_is_set_as_code_and_the_rest_stays_text():
    assert with_code("<b> & `a <i>`") == "&lt;b&gt; &amp; <code>a &lt;i&gt;</code>"
