"""Ranges, zones, projects and models."""

import pytest

from tests.checks import assert_adds_up
from tests.support import configure, tokens, write
from tools.pilog import GPT, Log


def spend_at(sessions, *moments):
    """One session per moment, spending 1, 10, 100, ... tokens."""
    for power, moment in enumerate(moments):
        log = Log(moment)
        log.reply((10**power, 0, 0, 0), took_ms=0)
        log.write(sessions)


def spend_in(sessions, *projects):
    for power, project in enumerate(projects):
        log = Log(f"2026-11-02T09:{power:02d}", project, id=f"s{power}")
        log.path = f"{power}.jsonl"
        log.turn((10**power, 0, 0, 0))
        log.write(sessions)


def days(report):
    return {day["date"]: tokens(day["usage"]) for day in report["days"]}


def test_both_ends_of_a_range_are_included(cli, sessions):
    spend_at(
        sessions, "2026-10-31T23:59:59.999", "2026-11-01", "2026-11-30T23:59:59.999", "2026-12-01"
    )
    month = cli.output("json", "global", "--month", "2026-11")
    assert month == cli.output("json", "global", "--from", "2026-11-01", "--to", "2026-11-30")
    assert days(cli.json("global", "--month", "2026-11")) == {"2026-11-01": 10, "2026-11-30": 100}


@pytest.mark.parametrize(
    ("zone", "before", "after"),
    [
        ("Asia/Kathmandu", "2026-11-01T18:14:59", "2026-11-01T18:15"),
        ("America/New_York", "2026-11-02T04:59:59", "2026-11-02T05:00"),  # a 25-hour day ends
        ("pacific/kiritimati", "2026-11-01T09:59:59", "2026-11-01T10:00"),
    ],
)
def test_days_turn_at_midnight_in_the_reports_zone(cli, sessions, zone, before, after):
    spend_at(sessions, before, after)
    assert days(cli.json("global", "--tz", zone)) == {"2026-11-01": 1, "2026-11-02": 10}
    assert days(cli.json("global", "--tz", zone, "--to", "2026-11-01")) == {"2026-11-01": 1}


def test_a_preset_ends_on_the_latest_day_in_the_data(cli, sessions):
    spend_at(sessions, "2020-03-03T12:00", "2020-03-04T12:00", "2020-03-10T12:00")
    report = cli.json("global", "--preset", "7")
    assert report["range"] == {"from": "2020-03-04", "to": "2020-03-10", "timezone": "UTC"}
    assert tokens(report["totals"]) == 110


def test_a_session_across_the_boundary_gives_only_its_part(cli, sessions):
    log = Log("2026-10-31T12:00")
    log.turn((1, 0, 0, 0))
    log.prompt(86_400_000)
    log.reply((10, 0, 0, 0))
    write(sessions, log)
    (row,) = cli.json("history", "--month", "2026-11")["sessions"]
    assert (tokens(row["usage"]), row["firstAt"][:10]) == (10, "2026-11-01")


def test_an_empty_range_is_a_valid_empty_report(cli, sessions):
    spend_at(sessions, "2026-11-01")
    report = cli.json("global", "--month", "2020-01")
    assert (tokens(report["totals"]), report["days"], report["sessions"]) == (0, [], [])
    assert "No model usage" in cli.page("global", "--month", "2020-01").text


def test_a_month_is_compared_with_the_calendar_month_before(cli, sessions):
    spend_at(sessions, "2026-01-31", "2026-02-01", "2026-03-01")
    before = cli.json("global", "--month", "2026-03")["previous"]
    assert (before["from"], before["to"], before["tokens"]) == ("2026-02-01", "2026-02-28", 10)
    assert before["costChangePercent"] == "900.0"
    week = cli.json("global", "--from", "2026-03-02", "--to", "2026-03-08")["previous"]
    assert (week["from"], week["costChangePercent"]) == ("2026-02-23", "-100.0")
    assert cli.json("global", "--from", "2026-03-01")["previous"] is None


@pytest.mark.parametrize(
    ("glob", "wanted", "shown"),
    [
        ("/home/dev/acme", 101, "acme"),
        ("/home/dev/acme*", 111, "acme*"),
        ("acme-api", 10, "acme-api"),
        ("/home/dev/acme/api/", 100, "acme/api"),
        (r"c:\users\dev\api", 1000, "dev/api"),
        ("nothing", 0, "nothing"),
    ],
)
def test_a_project_glob_includes_subfolders_and_is_shown_short(cli, sessions, glob, wanted, shown):
    spend_in(
        sessions, "/home/dev/acme", "/home/dev/acme-api", "/home/dev/acme/api", r"C:\Users\dev\api"
    )
    report = cli.json("global", "--project", glob)
    assert (tokens(report["totals"]), report["options"]["projects"]) == (wanted, [shown])
    assert cli.json("global", "--project", shown) == report


def test_projects_get_the_shortest_name_that_is_unique_in_the_report(cli, sessions):
    spend_in(sessions, "/a/web", "/b/web", "/b/api", "C:\\shop", "D:\\shop", "/")
    names = {row["name"] for row in cli.json("global")["projects"]}
    assert names == {"a/web", "b/web", "api", "shop (drive C)", "shop (drive D)", "(root folder)"}
    assert cli.json("global", "--project", "/a")["projects"][0]["name"] == "web"


def test_spellings_of_one_folder_are_one_project(cli, sessions):
    spend_in(sessions, "C:\\dev\\shop", "c:/dev/shop/", "/dev/caf\u00e9", "/dev/cafe\u0301")
    rows = cli.json("global")["projects"]
    assert {row["name"]: tokens(row["usage"]) for row in rows} == {"shop": 11, "café": 1100}


@pytest.mark.parametrize("glob", ["openai/*", "gpt-*", "*CODEX"])
def test_a_model_filter_selects_entries_not_sessions(cli, sessions, glob):
    log = Log()
    log.turn((1, 0, 0, 0), tools=["read"])
    log.result()
    log.turn((10, 0, 0, 0), GPT, tools=["bash"])
    log.result()
    write(sessions, log, log.fork("2026-11-03"))
    report = cli.json("history", "--model", glob)
    assert (tokens(report["totals"]), tokens(report["reconciliation"]["copies"])) == (10, 10)
    assert [tool["name"] for tool in report["tools"]] == ["bash"]
    assert_adds_up(report)
    assert_adds_up(cli.json("session", log.id, "--model", glob))


def test_worktrees_count_as_their_main_folder_for_names_filters_and_clients(cli, sessions, home):
    spend_in(sessions, f"{home}/api", f"{home}/api-fix", "/srv/trees/7/src", f"{home}/web")
    configure(
        '[worktrees]\n"~/api" = ["~/api-*", "/srv/trees"]\n[clients.acme]\nprojects = "~/api"'
    )
    report = cli.json("global")
    assert {row["name"]: tokens(row["usage"]) for row in report["projects"]} == {
        "api": 111,
        "web": 1000,
    }
    assert [row["name"] for row in report["work"]["projects"]] == ["api", "web"]
    for options in (["--project", "~/api"], ["--client", "acme"]):
        assert tokens(cli.json("global", *options)["totals"]) == 111


@pytest.mark.parametrize(
    ("model", "tool", "is_kept"),
    [
        ("openrouter/anthropic/claude-opus-4.5", "ctx_search", True),
        ("openai/gpt-5.1-codex-mini", "bash", True),
        ("google-vertex/projects/acme-prod/locations/us/endpoints/1", "ctx_acme_payroll", False),
        ("openai/acme-deployment", "lsp_acme", False),
        ("openai/ft:gpt-4o:acme:1", "mcp__acme__find", False),
        ("acme/gpt-5", "acme", False),
        ("openai/o3-deep-research-2025-06-26", "bash", True),
        ("openrouter/qwen/qwen3-235b-a22b-thinking-2507", "bash", True),
        ("openai/gpt-5-10.20.30.40:8080", "acme", False),
        ("openai/Q4-2026-Research", "acme", False),
        ("openai/deep-research-k9", "acme", False),
    ],
)
def test_redaction_keeps_only_names_that_are_known_to_be_public(
    cli, sessions, model, tool, is_kept
):
    log = Log()
    log.turn(model=model, tools=[tool], thinkingLevel="high" if is_kept else "acme")
    log.write(sessions)
    report = cli.json("global", "--redact")
    assert (report["models"][0]["name"] == model, report["tools"][0]["name"] == tool) == (
        is_kept,
    ) * 2
    assert "acme" not in str(report)
