"""Choosing a row in the browser view, and what becomes of that choice."""

import shlex
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.serving import fields, serving
from tests.support import configure, tokens, write
from tools.pilog import Log


@pytest.fixture(scope="module")
def demo():
    with serving("--demo") as server:
        yield server


def worked(cwd, size, start="2026-11-02T09:00", model="anthropic/claude-sonnet-4-5"):
    log = Log(start, cwd)
    log.turn((size, 0, 0, 0), model)
    return log


def report(server, page):
    return server.get(page.select(".downloads a")[1]["href"]).json


def chosen_sizes(server, table, path=""):
    """The tokens on the page behind each row's link."""
    links = server.page(path).select(f"#{table}-table a")
    return sorted(tokens(report(server, server.page(link["href"]))["totals"]) for link in links)


@pytest.mark.parametrize(
    ("table", "path"), [("projects", ""), ("clients", "?month=2026-11"), ("models", "?preset=14")]
)
def test_a_row_leads_to_a_page_with_its_figure(demo, table, path):
    rows = demo.page(path).select(f"#{table}-table tbody tr:has(a)")
    assert len(rows) >= 3
    for row in rows:
        page, (size, cost) = demo.page(row.a["href"]), row("td")[-2:]
        assert page.select("#projects-table tfoot td")[-2].text == size.text
        assert page.select_one("#total-cost").text.lower() == cost.text.strip("~*")


def test_a_project_is_chosen_without_its_subfolders_or_namesakes(sessions):
    folders = "/home/dev", "/home/dev/api", "/srv/home/dev", "/w/a*", "/w/ab", "/w/[x]", "/", ""
    sizes = [2**power for power in range(len(folders))]
    write(sessions, *map(worked, folders, sizes))
    with serving() as server:
        assert chosen_sizes(server, "projects") == sizes
        assert tokens(server.get("api/v1/reports/global?project=dev").json["totals"]) == 1 + 2 + 4


def test_the_command_of_a_chosen_folder_gives_its_bytes_and_no_path(sessions, cli):
    write(sessions, worked("/home/ann/code", 1), worked("/home/ann/code/api", 272))
    with serving() as server:
        page = server.follow(server.page(), "code", "#projects-table")
        download = server.get(page.select_one(".downloads a")["href"])
    assert "home/ann" not in str(page)
    assert download.body == cli.html(*shlex.split(page.select_one("#command").text)[2:])
    name = "pisnap-global-code-only-2026-11-02-2026-11-02.html"
    assert download.headers["Content-Disposition"] == f'attachment; filename="{name}"'


def test_a_row_of_several_checkouts_is_chosen_whole(sessions):
    configure('[clients.acme]\nprojects = ["api", "web"]')
    write(sessions, *map(worked, ("/home/ann/api", "/home/bob/api", "/home/bob/web"), (1, 2, 4)))
    with serving() as server:
        assert chosen_sizes(server, "projects", "?client=acme") == [1 + 2, 4]


def test_a_model_is_chosen_without_those_that_end_alike(sessions):
    log = Log()
    for size, model in ((1, "lab/big"), (2, "router/lab/big"), (4, "lab/big[1m]"), (8, "lab/Big")):
        log.turn(model=model, usage={"input": size, "output": 0, "totalTokens": size})
    log.write(sessions)
    with serving() as server:
        assert chosen_sizes(server, "models") == [1, 2, 4, 8]


def test_a_name_that_matches_nothing_says_so_and_offers_the_names(demo):
    page = demo.page("?project=acme-apj&model=sonet&month=2026-11")
    projects, models = page.select("#unmatched p")
    assert "No project matches “acme-apj”" in projects.text
    assert "No model matches “sonet”" in models.text
    assert (projects.a.text, len(projects("a"))) == ("acme-api", 5)
    chosen = fields(demo.page(projects.a["href"]))
    assert (chosen["project"], chosen["from"]) == ("acme-api", "2026-11-01")
    offered = demo.page("statements/acme?project=x&month=2026-11").select("#unmatched a")
    assert {link.text for link in offered} == {"acme-api", "acme-web"}
    assert demo.page("?branch=HIK-221-gift").select_one("#unmatched a").text == "HIK-212-gift-wrap"
    assert demo.page("?project=acme-api&month=2020-01").select("#unmatched") == []


def test_filters_survive_every_page_and_a_statement_stays_whole(demo):
    given = {"project": "acme-web", "client": "acme", "model": "anthropic/*"}
    page = demo.page("?month=2026-11&project=acme-web&client=acme&model=anthropic/*")
    for text in ("History", "Release 2.4", "Current session", "Acme GmbH"):
        page = demo.follow(page, text)
    whole = demo.get("api/v1/reports/statements/acme?month=2026-11").json
    assert report(demo, page) == whole
    back = fields(demo.follow(page, "Overview"))
    assert back == given | {"from": "2026-11-01", "to": "2026-11-30"}


@pytest.mark.parametrize(
    ("name", "value"), [("branch", "HIK-*"), ("person", "Ann"), ("session", "290cccf5")]
)
def test_each_filter_of_the_command_line_is_a_parameter_too(demo, cli, name, value):
    page = demo.page(f"?month=2026-11&{name}={value}")
    assert report(demo, page) == cli.json("global", "--demo", "--month=2026-11", f"--{name}", value)
    assert page.select_one(".filter").text.split()[:2] == [name.capitalize(), value]
    statement = demo.follow(page, "Acme GmbH")
    assert report(demo, statement) == demo.get("api/v1/reports/statements/acme?month=2026-11").json
    assert fields(demo.follow(statement, "Overview"))[name] == value


def test_every_link_but_those_that_remove_it_keeps_a_filter(demo):
    links = demo.page("?client=acme").select("a[href^='/']:not(.filters a)")
    assert len(links) > 20
    assert {parse_qs(urlsplit(link["href"]).query)["client"][0] for link in links} == {"acme"}


def test_filters_are_cleared_one_by_one_or_together_also_the_command_lines():
    with serving("--demo", "--project", "acme-*", "--model", "*opus*") as server:
        page = server.page("?month=2026-11&client=acme")
        removed = [server.page(link["href"]) for link in page.select(".filters a")]
        left = [report(server, one)["options"] for one in removed]
    assert [(one["projects"], one["client"], one["models"]) for one in left] == [
        ([], "acme", ["*opus*"]),
        (["acme-*"], "acme", []),
        (["acme-*"], None, ["*opus*"]),
        ([], None, []),
    ]
    assert {one["from"] for one in left} == {"2026-11-01"}


def test_seven_days_stay_the_same_week_when_a_project_is_chosen(sessions):
    starts = "2026-11-10T09:00", "2026-11-15T09:00", "2026-11-20T09:00"
    write(sessions, *map(worked, ("/w/old", "/w/old", "/w/new"), (1, 2, 4), starts))
    with serving() as server:
        page = server.follow(server.page("?preset=7"), "old", "#projects-table")
        shown = report(server, page)
        released = server.get("api/v1/reports/global?preset=7&project=old").json
    assert page.h1.text == "14–20 November 2026"
    assert page.select_one(".presets [aria-current]").text == "7 days"
    assert (shown["range"]["from"], tokens(shown["totals"])) == ("2026-11-14", 2)
    assert (released["range"]["from"], tokens(released["totals"])) == ("2026-11-09", 3)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("month=2026-10", "100 of its 350 tokens, lie within the chosen range (October 2026)."),
        ("from=2026-11-01", "250 of its 350 tokens, lie within the chosen range (from 1 Nov"),
        ("preset=7", "250 of its 350 tokens, lie within the chosen range (4–10 November 2026)."),
        ("model=*haiku*", "250 of its 350 tokens, lie within the chosen filters."),
        ("to=2026-12-01", "All of its usage lies within the chosen range"),
    ],
)
def test_a_session_says_how_much_of_it_the_list_counted(sessions, query, words):
    log = worked("/w/api", 100, "2026-10-31T09:00")
    log.now += 10 * 86_400_000
    log.turn((250, 0, 0, 0), "anthropic/claude-haiku-4-5")
    log.write(sessions)
    with serving() as server:
        row = server.page(f"history?{query}").select_one("#sessions-table tbody tr")
        page = server.page(row.a["href"])
        assert tokens(report(server, page)["totals"]) == 350
        assert server.page(f"sessions/{log.id}?project=api").select("#listed") == []
    assert words in " ".join(page.select_one("#listed").text.split())


def test_each_session_of_the_demo_repeats_its_rows_tokens(demo):
    rows = demo.page("history?from=2026-11-03&to=2026-11-26").select("#sessions-table tbody tr")
    notes = [demo.page(row.a["href"]).select_one("#listed").text for row in rows]
    parts = [(row, note) for row, note in zip(rows, notes, strict=True) if "All of" not in note]
    assert parts
    for row, note in parts:
        assert f"{row('td')[-2].text} of its" in note


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("global?project=acme-*&model=*opus*", "global-acme-opus"),
        ("history?client=hikari", "history-hikari"),
        ("statements/acme?reference=2026/041", "statement-acme-2026-041"),
    ],
)
def test_a_downloads_name_has_its_filters(demo, path, name):
    header = demo.get(f"download/json/{path}&month=2026-11").headers["Content-Disposition"]
    assert header == f'attachment; filename="pisnap-{name}-2026-11-01-2026-11-30.json"'


def test_a_downloads_name_keeps_other_scripts(demo):
    header = demo.get("download/json/global?project=%E5%BA%97").headers["Content-Disposition"]
    assert header.endswith("; filename*=UTF-8''pisnap-global-%E5%BA%97.json")
