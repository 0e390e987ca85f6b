"""What a report's page leads with, folds and leaves out."""

import re
from decimal import Decimal
from types import SimpleNamespace

import pytest

from pisnap.render.layout import run_tree
from pisnap.render.markup import unwrapped, without_empty_columns
from tests.support import ROOT, cells, scenario, write
from tools.pilog import Log


def ids(page, selector):
    return [element["id"] for element in page.select(selector)]


def dollars(text):
    return Decimal(re.search(r"\$([\d,.]+)", text)[1].replace(",", ""))


def test_money_leads_and_technical_sections_are_an_appendix(cli):
    page = cli.page("global", "--demo")
    front, back = ids(page, ".front > section"), ids(page, "#appendix + .back > section")
    breakdowns = ["overview", "clients", "projects", "models", "sessions"]
    assert [name for name in front if name in breakdowns] == breakdowns
    assert {"tools", "skills", "integrations", "reconciliation", "evidence"} <= set(back)
    links = [link["href"][1:] for link in page.select(".contents a")]
    assert links == [*front, "appendix", *back]


def test_an_empty_section_is_only_named_with_its_reason(cli):
    page = cli.page("global", scenario("model-switch"))
    assert page.select_one("#left-out #agents").text == "Subagents: No subagent run was logged."
    assert page.select("section#agents, [href='#agents'], .nothing") == []


def test_a_report_of_nothing_has_only_its_overview(cli):
    page = cli.page("global", "--demo", "--month", "2020-01")
    assert ids(page, "section, #appendix") == ["overview"]
    assert "Projects, Models, Sessions," in page.select_one("#left-out").text


def test_an_empty_column_is_named_and_zero_is_told_from_not_logged(cli, sessions):
    log = Log()
    log.turn(tools=["read"])
    log.result(durationMs=None)
    write(sessions, log)
    page = cli.page("global")
    assert cells(page, "tools", "thead") == [["Tool", "Calls"]]
    assert cells(page, "tools") == [["read", "1"]]
    named = "Tools: Failed (0), No result (0), Nested (0), Time in tool (not logged), Model cost."
    assert named in page.select_one("#left-out").text


def test_one_value_or_an_unpriced_cost_keeps_a_column():
    table = (
        "<table><tr><th>Name</th><th>Time</th><th>Cost</th></tr>"
        '<tr><th>a</th><td></td><td><span class="none">unpriced</span></td></tr>'
        "<tr><th>b</th><td>1 s</td><td></td></tr></table>"
    )
    assert without_empty_columns(table) == (table, [])


def test_a_cell_that_spans_a_dropped_column_narrows():
    table = """<table><tr>
      <th>Name</th> <th>Lane</th> <th>Cost</th>
    </tr><tr><th>a</th><td>
    </td><td>$1</td></tr><tr><th colspan="2">Total</th><td>$1</td></tr></table>"""
    assert without_empty_columns(unwrapped(table)) == (
        "<table><tr><th>Name</th><th>Cost</th></tr>"
        "<tr><th>a</th><td>$1</td></tr><tr><th>Total</th><td>$1</td></tr></table>",
        ["Lane"],
    )


@pytest.mark.parametrize("target", ["global", "history", "current"])
def test_every_row_is_as_wide_as_its_headings(cli, target):
    for table in cli.page(target, "--demo").select("table"):
        rows = (row.find_all(["th", "td"]) for row in table.select("tr"))
        widths = {sum(int(cell.get("colspan", 1)) for cell in row) for row in rows}
        assert len(widths) == 1, table["id"]


@pytest.mark.parametrize("target", ["global", "history"])
def test_the_rows_in_sight_and_the_fold_add_up_to_the_total(cli, sessions, target):
    for number in range(40):
        log = Log(1_760_000_000_000 + number * 86_400_000, f"/p/{number}")
        log.turn((1_000_000 * (number + 1), 0, 0, 0))
        log.write(sessions)
    page = cli.page(target)
    for name in ("projects", "sessions"):
        in_sight = page.select(f"#{name} tbody:not(.more) td:last-child")
        summary = page.select_one(f"#{name} .unfold summary").text
        assert summary == f"{40 - len(in_sight) + 1} more {name}"
        assert sum(dollars(cell.text) for cell in in_sight) == 3 * 40 * 41 // 2


def test_the_tree_has_the_tables_runs_and_sums_each_group(cli):
    page, agents = cli.page("global", "--demo"), cli.json("global", "--demo")["agents"]
    assert len(page.select("#agent-tree .run")) == len(cells(page, "agent-runs"))
    (group,) = page.select("#agent-tree details")
    nested = [Decimal(run["usage"]["cost"]["effective"]) for run in agents["tree"] if run["depth"]]
    assert len(group.select("li")) == len(nested)
    assert dollars(group.select_one("summary b").text) == round(sum(nested), 2)


def test_a_long_chain_of_runs_stops_nesting_and_its_sum_counts_those_not_shown():
    usage = SimpleNamespace(coverage=SimpleNamespace(records=1))
    chain = [SimpleNamespace(number=at, depth=at, usage=usage) for at in range(500)]
    (node,) = run_tree(chain, chain[:10])
    assert len(node.usages) == 500
    for _ in range(3):
        (node,) = node.children
    assert [child.run.number for child in node.children] == [4, 5, 6, 7, 8, 9]


def test_the_reports_templates_have_no_line_too_long_to_read():
    names = ["report", "masthead", "colophon", "left_out", "sections/*", "macros/*"]
    files = [file for name in names for file in ROOT.glob(f"templates/{name}.html")]
    longest = {file.name: max(map(len, file.read_text("utf-8").splitlines())) for file in files}
    assert {name: length for name, length in longest.items() if length > 120} == {}
