"""`check --format markdown`, as a Markdown parser reads it."""

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from pisnap.render.markdown import inert
from tests.agent_logs import DAY, Claude
from tests.contracts import task
from tests.support import configure, write
from tools.pilog import OPUS

HOSTILE = [
    *("a|b", "a\\|b", "a\\", "`a`", "`@a`@b", "<img src=x>", "[a](http://b.c)", "![a](b)", "**a**"),
    *("_a_", "~~a~~", "&amp;", "@team", "@org/a|@b", "#12", "www.a.com", "a@b.com", ":tada:"),
]


def parsed(text):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    return BeautifulSoup(parser.render(text), "html.parser")


def tables(page):
    return {
        table.th.text: [[cell.text for cell in row("td")] for row in table.tbody("tr")]
        for table in page("table")
    }


def summary(cli, *options):
    result = cli("check", "--format=markdown", *options)
    return result.code, parsed(result.text)


@pytest.mark.parametrize(
    ("limit", "code", "verdict"), [(5, 0, "passed"), (4, 1, "1 of 1 gate failed")]
)
def test_it_has_the_gates_and_the_cost_by_model_and_agent(
    cli, home, sessions, limit, code, verdict
):
    write(sessions, task("2026-11-02T09:00", 1, 3, model=OPUS))
    Claude("c1").turn(3 * DAY, 100_000).save(home / ".claude")  # at $15 a million
    found, page = summary(cli, "--max-cost", limit)
    assert (found, page.h3.text) == (code, f"Cost of coding agents: $4.50, {verdict}")
    shown = tables(page)
    assert shown["Gate"][0][:2] == ["cost", "FAIL" if code else "ok"]
    assert shown["Model"] == [
        [OPUS, "1,000", "$3.00"],
        ["anthropic/claude-sonnet-4-5", "100,000", "$1.50"],
    ]
    assert shown["Agent"] == [["Pi", "1,000", "$3.00"], ["Claude Code", "100,000", "$1.50"]]
    assert "$1.50 of the cost is estimated" in page.text


def test_what_has_no_price_is_not_free(cli, sessions):
    write(sessions, task("2026-11-02T09:00", 1, 0, model="acme/new"))
    code, page = summary(cli, "--max-cost=5")
    assert (code, tables(page)["Model"]) == (1, [["acme/new", "1,000", "unpriced"]])
    assert "unknown" in page.h3.text
    write(sessions, task("2026-11-03T09:00", 1, 2))
    assert "at least $2.00" in summary(cli, "--max-cost=5")[1].h3.text


def test_a_job_without_work_fails(cli, sessions):
    write(sessions, task("2026-11-02T09:00", 1, 2))
    code, page = summary(cli, "--max-cost=5", "--branch=none")
    assert (code, tables(page)["Gate"][0][:2]) == (1, ["work", "FAIL"])


def test_many_models_and_gates_fit_on_a_screen_and_hide_no_failure(cli, sessions):
    numbers = range(1, 21)
    write(sessions, *(task("2026-11-02", 1, n, f"/work/p{n}", model=f"a/m{n}") for n in numbers))
    configure("".join(f'[clients.c{n}]\nprojects = "p{n}"\nbudget = 18\n' for n in numbers))
    text = cli("check", "--format=markdown").text
    shown = tables(parsed(text))
    assert len(text.splitlines()) <= 30
    assert [name for name, result, _ in shown["Gate"] if result == "FAIL"] == [
        "budget of c19",
        "budget of c20",
    ]
    assert shown["Gate"][-1][:2] == ["13 other gates", "ok"]
    assert shown["Model"][-1] == ["16 other models", "16,000", "$136.00"]


@pytest.mark.parametrize("name", HOSTILE)
def test_any_text_stays_text_and_what_a_host_would_link_is_code(name):
    page = parsed(f"| a | b |\n| - | - |\n| {inert(name)} | 1 |")
    assert tables(page) == {"a": [[name, "1"]]}
    assert {tag.name for tag in page.td.find_all()} <= {"code"}
    bare = "".join(page.td.find_all(string=True, recursive=False))
    assert not [sign for sign in ("@", "#", "www.", "://", ":tada:") if sign in bare]


def test_a_models_name_stays_text_in_its_row_and_in_a_gate(cli, sessions):
    name = "x/<b>|[a](b)@team"
    write(sessions, task("2026-11-02T09:00", 1, 0, model=name))
    _, page = summary(cli, "--max-cost=5", "--model", "x/<b>*")
    assert tables(page)["Model"][0][0] == name
    assert name in tables(page)["Gate"][0][2]
    assert not page(["a", "b"])
