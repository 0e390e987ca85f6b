"""Every row of a breakdown can be reached, and leads to a page and a file with its figure."""

import re
import shlex
from decimal import Decimal
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from werkzeug.test import Client

from pisnap.cli.options import GivenOptions
from pisnap.cli.ui import _warmed_logs
from pisnap.ui.app import App
from pisnap.ui.guard import Guard
from tests.agent_logs import Claude, Codex
from tests.serving import fields, serving
from tests.support import cells, configure, start_afresh, table
from tools.pilog import Log
from tools.worklog import work_record, write_worklog

TABLES = ("clients", "projects", "models", "sources", "git-branches", "people")
FOLDERS = ("/w/api", "/w/api/docs", "/w/web", "/srv/api")
BRANCHES = ("main", "fix", "fi[x]", "")
TEAM = """
[people]
Ann = "logs/ann"
Bo = "logs/bo"
[clients.acme]
projects = "/w/*"
"""
works = st.tuples(
    st.sampled_from(("claude", "codex", "pi")),
    st.sampled_from(("ann", "bo", "cy")),
    st.sampled_from(FOLDERS),
    st.sampled_from(BRANCHES),
)


@pytest.fixture(scope="module")
def demo():
    with serving("--demo") as server:
        yield server


def write_team(work):
    """Session number N has 2**N tokens, so a sum tells which sessions are in it."""
    start_afresh(Path("logs"))
    configure(TEAM)
    for number, (agent, person, folder, branch) in enumerate(work):
        home, at, size = Path("logs", person, agent), number * 3600, 2**number
        if agent == "claude":
            log = Claude(f"session-{number}", folder).turn(at, size)
            log.lines = [line | {"gitBranch": branch} for line in log.lines]
            log.save(home)
        elif agent == "codex":
            Codex(at, folder, git={"branch": branch}).turn(at, size).save(home)
        else:
            log = Log(1_793_000_000_000 + at * 1000, folder)
            log.turn((size, 0, 0, 0))
            log.write(home / "sessions")
    return tuple(sorted(Path("logs").glob("*/*")))


def visitor(**options):
    """Pages without a server, which would take longer to start than they do."""
    client = Client(App(Guard(1, "token"), _warmed_logs(GivenOptions(jobs=1, **options)), print))

    def visit(link):
        peer = {"REMOTE_ADDR": "127.0.0.1"}
        reply = client.get(link, base_url="http://127.0.0.1:1", environ_base=peer)
        assert reply.status_code == 200, link
        return BeautifulSoup(reply.text, "html.parser")

    return visit


@settings(max_examples=8)
@given(work=st.lists(works, min_size=3, max_size=7), choice=st.integers(0, 100))
def test_each_links_page_has_its_rows_figure(work, choice):
    visit = visitor(logs=write_team(work))

    def follow_all(page):
        rows = [row for name in TABLES for row in page.select(f"#{name}-table tbody tr")]
        rows = [row for row in rows if not row.details]
        pages = [visit(row.a["href"]) for row in rows]
        for row, behind in zip(rows, pages, strict=True):
            figures = [cell.text for cell in row("td")[-2:]]
            assert cells(behind, "projects", "tfoot")[0][-2] == figures[0], row.a["href"]
            if "$" in figures[1]:
                cost = float(behind.select_one("#total-cost").text.strip("$"))
                assert cost == pytest.approx(float(figures[1].strip("~$*")), abs=0.0051)
        return pages

    page = visit("/token/")
    assert cells(page, "projects", "tfoot")[0][-2] == str(2 ** len(work) - 1)
    pages = follow_all(page)
    follow_all(pages[choice % len(pages)])  # and so under a filter


def test_branches_of_one_name_agents_and_people_are_chosen_apart():
    work = [
        ("claude", "ann", "/w/api", "main"),
        ("codex", "bo", "/w/web", "main"),
        ("codex", "ann", "/w/web", "fi[x]"),
        ("claude", "bo", "/w/web", "fix"),
        ("pi", "bo", "/w/web", ""),
    ]
    visit = visitor(logs=write_team(work))
    page = visit("/token/")

    def sizes(name):
        pages = (visit(link["href"]) for link in page.select(f"#{name}-table a"))
        return sorted(int(cells(behind, "projects", "tfoot")[0][-2]) for behind in pages)

    assert sizes("git-branches") == [1, 2, 4, 8, 16]
    assert sizes("sources") == [2 + 4, 1 + 8, 16]
    assert sizes("people") == [1 + 4, 2 + 8 + 16]


def test_an_agent_is_chosen_among_homes_that_are_each_named():
    write_team([("claude", "ann", "/w/api", ""), ("pi", "ann", "/w/api", "")])
    homes = (("claude", Path("logs/ann/claude")),)
    visit = visitor(homes=homes, agent_dirs=(Path("logs/ann/pi"),))
    pages = [visit(f"/token/?source={name}") for name in ("claude", "pi")]
    assert [cells(page, "projects", "tfoot")[0][-2] for page in pages] == ["1", "2"]
    assert pages[0].select_one("#command").text.endswith("claude --claude-dir logs/ann/claude")


def test_the_printed_command_names_what_is_read_but_no_absolute_path(cli):
    first, *others = write_team([("claude", "ann", "/w/api", ""), ("pi", "bo", "/w/web", "")])
    config = Path("pisnap.toml").rename("our team.toml")
    with serving("--logs", first.absolute(), "--logs", *others, "--config", config) as server:
        for path in ("", "?source=pi", "sessions/session-0"):
            page = server.page(path)
            snapshot = server.get(page.select_one(".downloads a")["href"]).body
            assert cli.html(*shlex.split(page.select_one("#command").text)[2:]) == snapshot
            assert str(Path.cwd()) not in str(page)
    elsewhere = Path(__file__).parents[1] / "corpus/pi/plain-tools"
    page = visitor(logs=(elsewhere,), no_discover=True)("/token/")
    assert page.select_one("#command").text.endswith("--logs PATH --no-discover")
    assert "for each PATH" in page.select_one(".colophon").text


def test_work_of_no_client_is_reached_even_in_a_folder_that_a_client_shares():
    work = [("pi", who, folder, "") for who in ("ann", "bo") for folder in ("/w/api", "/srv/api")]
    homes = write_team(work)
    configure(TEAM + '[clients.team]\npeople = ["Bo"]\n')
    visit = visitor(logs=homes)
    link = visit("/token/").select("#clients-table tbody a")[-1]
    assert link.text == "Assigned to no client"
    assert cells(visit(link["href"]), "projects", "tfoot")[0][-2] == "2"


def test_work_of_no_client_is_reached_in_a_session_that_is_partly_a_clients(sessions, tmp_path):
    log = Log("2026-11-02T09:00", "/srv/misc")
    log.turn((1, 0, 0, 0))
    labelled = log.now + 60_000
    log.prompt(60_000)
    log.reply((2, 0, 0, 0))
    log.write(sessions)
    record = work_record(labelled, log.now, client="acme", sessionId=log.id, project=log.cwd)
    configure("[clients.acme]")
    visit = visitor(worklogs=(write_worklog(tmp_path, [record]),))
    pages = {link.text: visit(link["href"]) for link in visit("/token/").select("#clients-table a")}
    tokens = {name: cells(page, "projects", "tfoot")[0][-2] for name, page in pages.items()}
    assert tokens == {"acme": "2", "Assigned to no client": "1"}


def test_the_work_of_no_client_is_a_filter_of_every_command_and_is_never_billed(demo, cli):
    page = demo.follow(demo.page(), "Assigned to no client", "#clients")
    snapshot = demo.get(page.select_one(".downloads a")["href"]).body
    assert cli.html(*shlex.split(page.select_one("#command").text)[2:]) == snapshot
    options = "--demo", "--client=(unassigned)"
    for name, column in (("ledger", "client"), ("timesheet", "Client")):
        whole = table(cli.output("csv", name, "--demo"))
        own = table(cli.output("csv", name, *options))
        assert 0 < len(own) == sum(not row[column] for row in whole)
    assert "has no statement" in cli("snapshot", "statement", *options).err
    assert cli("close", *options, "--month=2026-11", "--output=closed").code == 2
    with serving("--demo", "--client=acme") as server:
        assert server.get("?client=(unassigned)").status == 404


def test_requests_of_no_model_are_reached(demo):
    page = demo.page()
    [row] = [row for row in cells(page, "models") if row[0] == "(no model recorded)"]
    behind = demo.follow(page, row[0], "#models")
    assert cells(behind, "projects", "tfoot")[0][-2:] == row[-2:]
    assert behind.select("#unmatched") == []


def test_every_one_of_many_branches_is_a_link():
    homes = write_team([("claude", "ann", "/w/api", f"b{number}") for number in range(32)])
    page = visitor(logs=homes)("/token/")
    assert {link.text for link in page.select("#git-branches-table a")} == {
        f"b{number}" for number in range(32)
    }


@pytest.mark.parametrize(
    "path",
    ["?source=pi&preset=7", "history?source=claude", "statements/hikari?source=pi&month=2026-11"],
)
def test_the_printed_command_gives_the_pages_snapshot(demo, cli, path):
    page = demo.page(path)
    snapshot = demo.get(page.select_one(".downloads a")["href"]).body
    assert cli.html(*shlex.split(page.select_one("#command").text)[2:]) == snapshot


def test_an_agents_page_says_so_and_pays_only_for_that_agent(demo):
    page = demo.follow(demo.page("?month=2026-11"), "Claude Code", "#sources")
    assert "Only the logs of Claude Code" in page.select_one(".facts").text
    assert page.select_one("#total-cost").text == "$3.17"
    assert page.select_one("#paid").text.startswith("Paid: $20.00")
    assert page.select("#runs, #boards") == []
    assert fields(demo.follow(page, "Acme GmbH"))["kept-source"] == "claude"


def test_each_csv_file_has_the_pages_filters(demo, cli):
    page = demo.page("?month=2026-11&project=hikari-shop&source=pi")
    files = {link.text[:-4]: demo.get(link["href"]) for link in page.select(".tools a")}
    options = "--demo", "--month=2026-11", "--project=hikari-shop", "--source=pi"
    for name in ("days", "ledger", "clients", "projects", "models", "sessions", "timesheet"):
        assert files[name].body == cli.output("csv", name, *options)
    total = int(cells(page, "projects", "tfoot")[0][-2].replace(",", ""))
    for name in ("tokens", "purposes"):
        assert sum(int(row["tokens"]) for row in table(files[name].body)) == total
    calls = sum(int(row["calls"]) for row in table(files["tools"].body))
    assert str(calls) == cells(page, "tools", "tfoot")[0][1]
    name = "pisnap-days-hikari-shop-pi-2026-11-01-2026-11-30.csv"
    assert files["days"].headers["Content-Disposition"] == f'attachment; filename="{name}"'


@pytest.mark.parametrize(
    "path", ["", "?model=*opus*&client=acme", "sessions/290cccf5", "statements/acme?month=2026-11"]
)
def test_every_csv_file_that_is_offered_downloads(demo, path):
    replies = [demo.get(link["href"]) for link in demo.page(path).select(".tools a")]
    assert len(replies) >= 4
    assert {reply.headers["Content-Type"] for reply in replies} == {"text/csv; charset=utf-8"}


def test_what_was_paid_for_each_client_is_a_file_where_the_page_shows_it(demo):
    page = demo.page("?month=2026-11")
    rows = table(demo.get(page.find("a", string="paid.csv")["href"]).body)
    column = cells(page, "clients", "thead")[0].index("Paid")
    shown = [row[column] for row in cells(page, "clients")]
    assert any(row["paid"] for row in rows)
    assert [f"${Decimal(row['paid']):,.2f}" if row["paid"] else "unknown" for row in rows] == shown
    assert not demo.page("?from=2026-11-03&to=2026-11-20").find("a", string="paid.csv")


# The tables whose file has another name. A statement's lines are in the file above it.
FILES = {
    **dict.fromkeys(("cost", "tokens", "generations"), "timeline"),
    "git-branches": "branches",
    "buckets": "tokens",
    "agents": "subagents",
    "run": "runs",
    "board": "boards",
    "more-gaps": "gaps",
}


@pytest.mark.parametrize(
    "path",
    [
        *("?preset=7", "?month=2026-11", "sessions/a47cf3b2", "sessions/290cccf5", "reconcile"),
        *(f"statements/{key}?month=2026-11" for key in ("acme", "hikari", "northwind")),
    ],
)
def test_every_table_has_a_file_with_rows_beside_it(demo, path):
    for section in demo.page(path).select("section:has(table):not(#summary)"):
        links = {link.text.removesuffix(".csv"): link for link in section.select(".tools a")}
        for shown in section("table"):
            name = re.sub(r"(-\d+)?-table", "", shown["id"])
            assert table(demo.get(links[FILES.get(name, name)]["href"]).body), name


def test_the_charts_table_downloads_with_the_pages_filters(demo):
    page = demo.page("?month=2026-11&model=*opus*")
    rows = table(demo.get(page.find("a", string="timeline.csv")["href"]).body)
    assert all("opus" in row["model"] and row["date"].startswith("2026-11") for row in rows)
    tokens, cost = (sum(Decimal(row[name]) for row in rows) for name in ("tokens", "effectiveCost"))
    assert f"{tokens:,}" == cells(page, "tokens", "tfoot")[0][-1]
    assert f"${cost:.2f}" == cells(page, "cost", "tfoot")[0][-1].strip("~")
    assert demo.get("download/csv/global?table=items").status == 400


def test_a_statements_tables_have_plain_numbers_and_inert_text_in_any_language(sessions):
    log = Log("2026-11-02T09:00", "/w/=api")
    log.turn()
    log.write(sessions)
    configure(
        '[clients.acme]\nprojects = "/w/*"\nlanguage = "de"\nlocale = "de_DE"\n'
        'rate = "1234.50"\nusage = "included"\n'
        'rounding = { minutes = 60, mode = "up", per = "day" }'
    )
    with serving() as server:
        page = server.page("statements/acme?month=2026-11")
        [item] = table(server.get(page.select_one("#items .tools a")["href"]).body)
    assert "1.234,50" in page.select_one("#items").text
    assert (item["name"], Decimal(item["hours"]), item["amount"]) == ("'=api", 1, "1234.50")


def test_a_search_says_what_it_matched_and_gives_no_cost_that_could_be_misread(demo):
    page = demo.page("history?q=Claude+Code")
    said = page.select_one("#found").text.split()
    assert "in 3 of 19 sessions: in the agent of 3. They cost ~$3.17." in " ".join(said)
    *found, left_out = cells(page, "sessions")
    assert [row[2] for row in found] == ["Claude Code"] * 3
    assert (left_out[0], left_out[-1]) == ("16 sessions left out by the search", "~$45.64 *")
    for words in ("haiku", "pi", "hikari+sonnet"):
        assert "$" not in demo.page(f"history?q={words}").select_one("#found").text
    assert "claude-haiku" in demo.page("history?q=haiku").select_one(".match").text


def test_a_model_filter_shows_no_runs_or_boards_and_takes_no_dates_from_them(cli):
    page = cli.page("global", "--demo", "--model", "*haiku*")
    report = cli.json("global", "--demo", "--model", "*haiku*")
    days = [day["date"] for day in report["days"]]
    assert (report["range"]["from"], report["range"]["to"]) == (days[0], days[-1])
    for name in ("runs", "boards"):
        assert "not split by model" in page.select_one(f"#left-out #{name}").text


def test_a_budget_says_that_it_ignores_a_filter(cli, sessions):
    configure("monthly_budget = 10")
    log = Log()
    log.turn()
    log.write(sessions)
    assert "ignores the filters" not in cli.page("global").select_one("#findings").text
    assert "ignores the filters" in cli.page("global", "--model", "*").select_one("#findings").text


@pytest.mark.parametrize(
    ("path", "bad", "status"),
    [
        ("", "projetc=acme-api", 400),
        ("", "self=1", 400),
        ("history", "sort=size", 400),
        ("history", "source=emacs", 400),
        ("history", "client=nobody", 404),
        ("sessions/290cccf5", "page=last", 400),
    ],
)
def test_a_bad_parameter_is_an_error_that_can_be_left(demo, path, bad, status):
    page = demo.page(f"{path}?month=2026-11&{bad}", status)
    assert bad.partition("=")[0] not in fields(page)
    link = page.select_one("#leave")["href"]
    assert link.endswith("?month=2026-11")
    assert demo.get(link).status == 200


def test_a_statements_error_offers_months_and_names_no_option(demo):
    page = demo.page("statements/northwind?preset=7", 422)
    assert "--" not in page.select_one("#cause").text
    assert demo.follow(page, "Nov").select_one("#total")
    notices = demo.page("statements/acme?project=nowhere").select_one(".controls").text
    assert "--" not in notices
    assert "No project matches “nowhere”" in notices
    assert "this bills all of the history; choose a month above" in notices


def test_the_reconciliation_is_that_of_the_command(demo, cli):
    page = demo.follow(demo.page("?project=acme-api"), "Charges")
    assert page.select_one("#unfiltered")
    snapshot, data, rows = (demo.get(link["href"]).body for link in page.select(".downloads a"))
    cli.output(*shlex.split(page.select_one("#command").text)[1:], "--output", "page.html")
    assert snapshot == Path("page.html").read_bytes()
    assert data == cli.output("reconcile", "--demo", "--json")
    charged = sum(float(row["charged"]) for row in table(rows) if row["date"])
    assert f"${charged:.2f}" == page.select_one("tfoot td").text
    uncovered = demo.page("reconcile?month=2026-12", 422)
    assert "only November 2026" in uncovered.select_one("#cause").text
    assert demo.follow(uncovered, "Nov").h1.text == "November 2026"


def test_the_books_are_those_of_the_command_and_stay_as_they_are(demo, cli):
    assert demo.get("books").status == 404
    cli.output("close", "--demo", "--month", "2026-11", "--output", "closed")

    def stored():
        return {path: path.read_bytes() for path in Path("closed").rglob("*") if path.is_file()}

    before = stored()
    with serving("--demo", "--books", "closed") as server:
        page = server.follow(server.follow(server.page(), "Books"), "2026")
        data, rows = (server.get(link["href"]).body for link in page.select(".downloads a"))
        totals, margin = (table(server.get(link["href"]).body) for link in page.select(".tools a"))
        assert [(row["client"], row["total"]) for row in totals] == sorted(
            (row["client"], row["total"]) for row in table(rows)
        )
        assert [row["name"] for row in margin] == [row[0] for row in cells(page, "margin")]
        assert server.page("books?year=2025").select("#statements-table") == []
        assert server.get("books?year=last").status == 400
    assert data == cli.output("books", "--books", "closed", "--year", "2026", "--json")
    assert rows == cli.output("csv", "books", "--books", "closed")
    shown = [(row[0], row[-1].replace(",", "")) for row in cells(page, "statements")]
    assert shown == [(row["reference"], f"{row['total']} {row['currency']}") for row in table(rows)]
    assert len(shown) == 3
    assert stored() == before
