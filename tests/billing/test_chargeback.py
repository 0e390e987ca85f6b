"""A client's `people`: all their work that no other rule assigns."""

import json
import shutil
from decimal import Decimal
from pathlib import Path

import pytest

from tests.agent_logs import DAY, Claude
from tests.contracts import API, MINUTE, NOVEMBER, go_on, items, task
from tests.support import configure, cost, table, write
from tools.pilog import Log
from tools.worklog import work_record, write_worklog

PEOPLE = '[people]\nAnn = "./ann"\nBob = "./bob"\nCy = "./cy"\n'
ACME = '[clients.acme]\nprojects = "acme-*"\n'
TEAM = '[clients.team]\npeople = ["Ann", "bob"]\nrate = 60\nitemise = "person"\n'
TOOLS = "/srv/tools"


@pytest.fixture
def company():
    """Each session's cost is a power of two, so a sum says which are in it."""
    write(Path("ann"), task("2026-11-02T09:00", 5, 1, TOOLS), task("2026-11-03T09:00", 5, 2, API))
    write(Path("bob"), task("2026-11-02T09:00", 7, 4, TOOLS))
    write(Path("bob"), task("2026-11-04T09:00", 3, 8, "/srv/hobby", id="hobby"))
    write(Path("cy"), task("2026-11-02T09:00", 5, 16, TOOLS, id="cy"))
    configure(PEOPLE + ACME + TEAM)


def by_client(cli):
    return {row["key"]: cost(row["usage"]) for row in cli.json("global")["clients"]["rows"]}


def statement(cli, *options):
    return cli.json("statement", "--client=team", *NOVEMBER, *options)


def test_a_team_gets_what_no_other_rule_assigns(cli, company):
    assert by_client(cli) == {"acme": 2, "team": 13, None: 16}
    report = statement(cli)
    assert items(report["statement"]) == [("Bob", 10, "22.00"), ("Ann", 5, "6.00")]
    assert "acme" not in json.dumps(report)
    rows = table(cli.output("csv", "ledger", "--client=team"))
    assert sum(Decimal(row["billedCost"]) for row in rows) == 13


@pytest.mark.parametrize(
    ("acme", "team", "expected"),
    [
        ('sessions = "hobby"\n', "", {"acme": 10, "team": 5, None: 16}),
        ("", 'projects = "!hobby"\n', {"acme": 2, "team": 5, None: 24}),
        ("", 'sessions = "cy"\n', {"acme": 2, "team": 29}),
    ],
)
def test_other_rules_come_first(cli, company, acme, team, expected):
    configure(PEOPLE + ACME + acme + TEAM + team)
    assert by_client(cli) == expected


def test_a_label_takes_its_part_of_a_session_and_is_no_conflict(cli, tmp_path):
    log = task("2026-11-02T09:00", 5, 1, tmp_path / "tools")
    go_on(log, 1, 5, 2).add("session_info", name="For Acme")
    write(Path("ann"), log)
    record = work_record(log.now - 5 * MINUTE - 10, log.now, client="acme", sessionId=log.id)
    write_worklog(tmp_path / "tools", [record | {"project": log.cwd}])
    configure(f"{PEOPLE}{ACME}{TEAM}show_sessions = true\n")
    assert by_client(cli) == {"acme": 2, "team": 1}
    assert "Acme" not in json.dumps(statement(cli))


def test_work_of_unknown_origin_in_a_clients_folder_is_not_the_teams(cli):
    parent = task("2026-11-02T09:00", 5, 1, "/srv/gone")
    fork = parent.fork("2026-11-03T09:00", API)
    fork.header["parentSession"] = "/elsewhere/a.jsonl"
    write(Path("ann"), go_on(fork, 0, 5, 2))
    configure(PEOPLE + ACME + TEAM)
    assert by_client(cli) == {"acme": 2, None: 1}


def test_a_whole_session_is_the_teams_with_its_name_and_without_any_request(cli):
    write(Path("ann"), Log("2026-11-02", TOOLS))
    Claude("c1", TOOLS).route("api-key").turn(3 * DAY, 100).save(Path("bob/.claude"))
    (beside := next(Path("bob").rglob("c1.jsonl")).with_suffix("")).mkdir()
    (beside / "custom-title.json").write_text('{"customTitle": "Tidy up", "by": "user"}')
    configure(f"{PEOPLE}{TEAM}show_sessions = true\n")
    assert by_client(cli).keys() == {"team"}
    assert "Tidy up" in [row["name"] for row in statement(cli)["sessions"]]


@pytest.mark.parametrize("filters", [(), ("--project", "/srv/tools")])
def test_a_teams_statement_verifies(cli, company, filters):
    write(Path("ann"), task("2026-11-05T09:00", 5, 32, "/srv/old/tools"))
    cli.output("json", "statement", "--client=team", *NOVEMBER, *filters, "-o", "team.json")
    write(Path("ann"), task("2026-12-02T09:00", 5, 64, "/srv/later"))
    assert cli("verify", "team.json").code == 0


def test_a_closed_folder_verifies_without_logs_or_configuration(cli, company):
    cli.output("close", *NOVEMBER, "-o", "books")
    for folder in ("ann", "bob", "cy"):
        shutil.rmtree(folder)
    Path("pisnap.toml").unlink()
    folder = Path("books/2026-11/team")
    assert cli("verify", folder).code == 0
    assert json.loads((folder / "statement.json").read_bytes())["statement"]["total"] == "28.00"
    sent = b"".join(path.read_bytes() for path in folder.iterdir())
    assert not [name for name in (b"acme-api", b'"Cy"') if name in sent]


def test_an_archive_can_name_the_person(cli):
    write(Path("own"), task("2026-11-02T09:00", 5, 1, TOOLS))
    configure('logs = ["./logs/*"]\n[clients.team]\npeople = "Dee"\n')
    cli.output("archive", "--logs=own", "--archive=logs/dee", "--person=Dee")
    assert by_client(cli) == {"team": 1}


def test_a_person_in_two_clients_is_an_error(cli, company):
    configure(f'{PEOPLE}{ACME}people = "ann"\n{TEAM}')
    result = cli("json", "global")
    assert result.code == 2
    assert "Ann is in the `people` of both acme and team" in result.err


@pytest.mark.parametrize(
    "command", ["json global", "csv clients", "check --max-cost=99", "close --month=2026-11 -o b"]
)
def test_an_unknown_person_is_an_error(cli, company, command):
    configure(PEOPLE + TEAM.replace("Ann", "Anne"))
    result = cli(*command.split())
    assert (result.code, result.out) == (2, b"")
    assert "clients.team.people names Anne" in result.err
    assert "did you mean Ann?" in result.err


def test_a_move_to_another_team_leaves_a_closed_month_alone(cli, company):
    cli.output("close", *NOVEMBER, "-o", "books")
    write(Path("bob"), task("2026-12-02T09:00", 5, 32, TOOLS))
    other = '[clients.other]\npeople = "Bob"\n'
    configure(PEOPLE + ACME + TEAM.replace(', "bob"', "") + other)
    result = cli("close", "--month=2026-12", "--date=2027-01-02", "-o", "books")
    assert result.code == 0, result.text + result.err
    sent = Path("books/2026-12").glob("*/statement.json")
    totals = {
        path.parent.name: json.loads(path.read_bytes())["statement"]["total"] for path in sent
    }
    assert totals == {"other": "32.00"}
