"""The cost by client, person, branch and agent, in CSV tables and on the page."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

from tests.agent_logs import DAY, Claude
from tests.contracts import API, PEOPLE, SHOP, WEB, go_on
from tests.support import cells, configure, table, write
from tools.pilog import Log

CLIENTS = """
[clients.shop]
projects = "shop"
[clients.acme]
name = "Acme Ltd"
projects = "acme-*"
"""
NO_BRANCH, NOBODY = "(no known branch)", "(unassigned)"
TABLES = "clients", "people", "branches", "sources", "ledger"
OLD_COLUMNS = (
    "at,project,session,agent,kind,model,tool,status,confidence,durationMs,"
    "input,output,cacheRead,cacheWrite,tokens,cost,effectiveCost"
)


def on_branch(name, dollars, cwd=API, by=""):
    log = Log("2026-11-02T09:00", cwd, id=f"s{dollars}")
    log.path = f"{by}/{log.path}".lstrip("/")
    log.add("custom", customType="pisnap", data={"v": 1, "kind": "branch", "name": name})
    return go_on(log, 0, 10, dollars)


@pytest.fixture
def team(home, sessions):
    """Each session's cost is a power of two, so a sum says which are in it."""
    write(
        sessions,
        on_branch("main", 1, API, "Ann"),
        on_branch("main", 2, WEB, "Bob"),
        on_branch("secret", 4, SHOP, "Bob"),
        on_branch("main", 8, "/home/other/acme-api", "Bob"),
    )
    Claude("c1", "/home/dev/dotfiles").turn(3 * DAY, 3_200_000).save(home / ".claude")  # $48
    configure(PEOPLE + CLIENTS)


def costs(cli, kind, *columns, options=()):
    rows = table(cli.output("csv", kind, *options))
    return [(*(row[name] for name in columns), Decimal(row["effectiveCost"])) for row in rows]


def test_each_table_has_a_row_for_the_work_that_is_nobodys(cli, team):
    assert costs(cli, "clients", "key", "name") == [
        ("acme", "Acme Ltd", 11),
        ("shop", "shop", 4),
        ("", NOBODY, 48),
    ]
    assert costs(cli, "people", "name") == [("Bob", 14), ("Ann", 1), (NOBODY, 48)]
    assert costs(cli, "sources", "name", "title") == [
        ("claude", "Claude Code", 48),
        ("pi", "Pi", 15),
    ]
    assert costs(cli, "branches", "name", "project") == [
        ("main", "acme-api", 9),
        ("secret", "shop", 4),
        ("main", "acme-web", 2),
        (NO_BRANCH, "", 48),
    ]


def test_without_clients_all_work_is_unassigned(cli, team):
    configure("")
    assert costs(cli, "clients", "key", "name") == [("", NOBODY, 63)]


def test_the_ledger_says_whose_each_request_is(cli, team):
    assert set(costs(cli, "ledger", "client", "person", "branch", "source")) == {
        ("acme", "Ann", "main", "pi", 1),
        ("acme", "Bob", "main", "pi", 2),
        ("shop", "Bob", "secret", "pi", 4),
        ("acme", "Bob", "main", "pi", 8),
        ("", "", "", "claude", 48),
    }


def test_the_ledgers_columns_of_0_2_keep_their_places(cli, team):
    def headings(*options):
        return ",".join(table(cli.output("csv", "ledger", *options))[0])

    new = "client,person,branch,source"
    assert headings() == f"{OLD_COLUMNS},{new}"
    assert headings("--client=acme") == f"{OLD_COLUMNS},billed,billing,billedCost,{new}"


def test_the_ledger_shows_work_that_two_clients_claim(cli, team):
    configure(f'{CLIENTS}[clients.web]\nprojects = "acme-web"\n')
    assert ("acme web", 2) in costs(cli, "ledger", "client")
    assert "acme and web" in cli("csv", "clients").err


@pytest.mark.parametrize("kind", TABLES)
def test_a_clients_table_has_only_its_work(cli, team, kind):
    assert sum(cost for (cost,) in costs(cli, kind, options=["--client=acme"])) == 11
    text = cli("csv", kind, "--client=acme").text
    assert not [name for name in ("shop", "secret", "dotfiles", "claude,") if name in text]


@pytest.mark.parametrize(
    ("itemise", "named"),
    [("project", ("", "")), ("person", ("Ann", "")), ("branch", ("", "main"))],
)
def test_a_clients_ledger_names_only_what_its_statement_does(cli, team, itemise, named):
    configure(f'{PEOPLE}{CLIENTS}itemise = "{itemise}"\n')
    assert (*named, 1) in costs(cli, "ledger", "person", "branch", options=["--client=acme"])


def test_redacted_tables_have_no_name_and_still_join(cli, team):
    texts = "".join(cli("csv", kind, "--redact").text for kind in TABLES).lower()
    private = "acme", "shop", "ann", "bob", "main", "secret", "dotfiles"
    assert not [name for name in private if name in texts]
    for kind, key, column in (("clients", "key", "client"), ("branches", "name", "branch")):
        (name,) = (row[0] for row in costs(cli, kind, key, options=["--redact"]) if row[1] == 4)
        assert (name, 4) in costs(cli, "ledger", column, options=["--redact"])


def test_the_page_tells_namesakes_apart_and_the_old_key_joins_them(cli, team):
    shown = [(row[0], row[1]) for row in cells(cli.page("global"), "git-branches")]
    assert shown[:3] == [("main", "acme-api"), ("secret", "shop"), ("main", "acme-web")]
    report = cli.json("global")
    assert [row["name"] for row in report["branches"]] == ["main", "secret", NO_BRANCH]
    del report["projectBranches"]
    Path("old.json").write_text(json.dumps(report))
    assert b"secret" in cli.output("render", "old.json", "-o", "-")


def test_no_known_branch_is_neither_summed_with_others_nor_folded_away(cli, sessions):
    write(sessions, *(on_branch(f"b{n}", n) for n in range(1, 21)), on_branch("", 0.5))
    page = cli.page("global")
    *_, others, unknown = cells(page, "git-branches")
    assert (others[0], others[-1]) == ("6 other branches", "$21.00")
    assert (unknown[0], unknown[-1]) == (NO_BRANCH, "$0.50")
    assert NO_BRANCH not in page.select_one("#git-branches-table .more").text
    folded = [cell.text for cell in page.select("#git_branches .unfold :is(th, td)")]
    assert (folded[0], folded[-1]) == ("14 more branches", "$105.00")
