"""`daily`, `weekly`, `monthly`, bare `pisnap`, and ranges as people type them."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support import configure, cost, write
from tools.pilog import Log

MINUTE = 60_000


def dollars(start, amount, cwd="/home/dev/acme-api"):
    """A session that costs so much, and works for a minute."""
    log = Log(start, cwd)
    log.turn((0, 0, amount * 2_000_000, 0), "anthropic/claude-opus-4-5", took_ms=MINUTE)
    return log


def rows(cli, command, *options):
    found = json.loads(cli.output(command, "--json", *options))["rows"]
    return [(row["from"], row["to"], cost(row["usage"]), row["workMs"] // MINUTE) for row in found]


@pytest.fixture
def autumn(sessions, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    days = {"2026-10-31T23:30": 1, "2026-11-01T10:00": 2, "2026-11-02T10:00": 4}
    write(sessions, *(dollars(*one) for one in days.items()))


def test_each_period_has_a_row(cli, autumn):
    assert [row[2] for row in rows(cli, "daily")] == [1, 2, 4]
    assert rows(cli, "weekly") == [
        ("2026-10-26", "2026-11-01", 3, 2),
        ("2026-11-02", "2026-11-08", 4, 1),
    ]
    assert rows(cli, "monthly") == [
        ("2026-10-01", "2026-10-31", 1, 1),
        ("2026-11-01", "2026-11-30", 6, 2),
    ]


def test_a_range_cuts_its_first_and_last_period(cli, autumn):
    assert rows(cli, "weekly", "--since=2026-11-01", "--until=2026-11-03") == [
        ("2026-11-01", "2026-11-01", 2, 1),
        ("2026-11-02", "2026-11-03", 4, 1),
    ]


def test_days_are_local_unless_a_zone_is_configured(cli, autumn, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    assert [row[2] for row in rows(cli, "monthly")] == [7]
    configure('timezone = "UTC"')
    assert [row[2] for row in rows(cli, "monthly")] == [1, 6]
    assert [row[2] for row in rows(cli, "monthly", "--tz=local")] == [7]


@pytest.mark.parametrize("view", ["tui", "tui global", "tui history"])
def test_a_view_has_one_zone_throughout(cli, autumn, monkeypatch, view):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    shown = cli.output(*view.split())
    assert (b"Asia/Tokyo" in shown, b"UTC" in shown) == (True, False)
    assert shown == cli.output(*view.split(), "--tz=Asia/Tokyo")


@pytest.mark.parametrize("view", ["daily", "weekly", "monthly", "tui", "tui global"])
def test_a_view_fits_80_columns(cli, monkeypatch, view):
    monkeypatch.setenv("COLUMNS", "80")
    lines = cli.output(*view.split(), "--demo").decode().splitlines()
    assert 60 < max(map(len, lines)) <= 80


def test_bare_pisnap_opens_with_today_and_two_months(cli, sessions):
    configure('timezone = "UTC"')
    today = datetime.now(UTC).date()
    before = today.replace(day=1) - timedelta(days=1)
    write(sessions, dollars(f"{today}T00:00", 3, str(Path.cwd())), dollars(f"{before}T12:00", 5))
    shown = {line.split()[0]: line.split()[-1] for line in cli().text.splitlines()[2:5]}
    assert shown == {"Today": "$3.00", "This": "$3.00", "Last": "$5.00"}
    assert cost(cli.json("global", "--today")["totals"]) == 3
    assert cost(cli.json("global", "--month=last")["totals"]) == 5


def test_bare_pisnap_with_a_range_reports_that_range(cli, sessions):
    here = str(Path.cwd())
    write(sessions, dollars("2026-11-02", 3, here), dollars("2026-12-02", 5, here))
    assert "$3.00" in cli("--month=2026-11").text


def test_bare_pisnap_with_a_filter_looks_beyond_the_latest_session(cli, sessions):
    write(sessions, dollars("2026-11-02", 3), dollars("2026-12-02", 5, str(Path.cwd())))
    assert "AI usage: 2 November 2026" in cli("--project=acme-api").text


@pytest.mark.parametrize("command", ["tui global", "json history", "snapshot global -o r.html"])
def test_a_mistyped_filter_is_pointed_out_each_time(cli, autumn, command):
    for _ in range(2):
        said = cli(*command.split(), "--project=acme-apo").err
        assert "--project acme-apo matches nothing; there are acme-api" in said


def test_today_is_the_same_day_in_the_glance_and_in_its_report(cli, sessions, monkeypatch):
    now = datetime.now(UTC)
    name = "Pacific/Kiritimati" if now.hour >= 11 else "Etc/GMT+12"  # it is another day there
    monkeypatch.setenv("TZ", name)
    write(sessions, dollars(now.strftime("%Y-%m-%dT%H:%M"), 3))
    for arguments in (["--today"], ["today"]):
        result = cli(*arguments)
        assert (f"Times in {name}" in result.text, "$3.00" in result.text) == (True, True)
    assert "--tz local makes it" in cli("json", "global", "--today").err
    assert cli("json", "global", "--today", "--tz=UTC").err == ""


def test_help_is_a_command_and_a_target_says_what_to_type(cli):
    assert cli("help") == cli("--help")
    assert cli("help", "daily") == cli("daily", "--help")
    result = cli("global")
    assert result.code == 2
    assert "`pisnap snapshot global`" in result.err
