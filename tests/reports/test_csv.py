"""CSV exports."""

import codecs
from decimal import Decimal

import pytest

from pisnap.cli import reports
from pisnap.render.csv import OF_BOOKS, TABLES
from tests.support import BUCKETS, SCENARIOS, expected, scenario, table, write
from tools.pilog import Log


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_table_adds_up_to_what_the_server_served(cli, name):
    wanted = expected(name)["recoverable"]
    for kind in TABLES.keys() - {"tasks", "timesheet", "statement"}:
        output = cli.output("csv", kind, scenario(name))
        rows = table(output)
        assert [sum(int(row[key]) for row in rows) for key in BUCKETS] == [
            wanted[key] for key in BUCKETS
        ]
        assert sum(Decimal(row["cost"]) for row in rows) == Decimal(str(wanted["cost"]))
        assert b"CANARY" not in output
        assert b"/home/" not in output


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1"])
def test_a_name_that_looks_like_a_formula_stays_text(cli, sessions, name):
    log = Log(cwd=f"/x/{name}")
    log.path = "a.jsonl"
    log.add("session_info", name=f'{name}, "é"\nnext')
    log.turn(model=f"{name}/m")
    write(sessions, log)
    output = cli.output("csv", "sessions")
    assert output.startswith(codecs.BOM_UTF8)
    (row,) = table(output)
    text = name.strip()
    assert (row["name"], row["project"]) == (f'\'{text}, "é" next', f"'{text}")
    assert table(cli.output("csv", "ledger"))[0]["model"] == f"'{text}/m"
    assert "é" not in cli("csv", "sessions", "--redact").text


def test_the_ledger_is_filtered_and_in_the_reports_zone(cli, sessions):
    log = Log("2026-11-30T22:00")
    log.reply((1, 0, 0, 0), took_ms=0)
    log.reply((10, 0, 0, 0), took_ms=3_600_000)
    write(sessions, log)
    (row,) = table(cli.output("csv", "ledger", "--month", "2026-12", "--tz", "Europe/Berlin"))
    assert (row["at"], row["tokens"], row["cost"]) == ("2026-12-01 00:00:00", "10", "0.000030000")


def test_the_command_offers_every_table():
    assert set(reports.csv.params[0].type.choices) == {*TABLES, *OF_BOOKS}
