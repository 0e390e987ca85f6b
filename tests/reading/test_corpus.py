"""Logs written by the real Pi, against the model server's ledger and Pi's own statistics."""

import re
from collections import Counter

import pytest

from tests.checks import assert_adds_up, assert_usage, figures
from tests.support import CORPUS, SCENARIOS, by, expected, scenario, tokens

each_scenario = pytest.mark.parametrize("name", SCENARIOS)
SINGLE_FILE = [name for name in SCENARIOS if len(expected(name)["files"]) == 1]


@each_scenario
def test_totals_days_and_logged_match(cli, name):
    report, wanted = cli.json("history", scenario(name), "--strict"), expected(name)
    assert_usage(report["totals"], wanted["recoverable"])
    assert_usage(report["reconciliation"]["logged"], wanted["sumOfFileStats"])
    assert [day["date"] for day in report["days"]] == sorted(wanted["recoverableByUtcDayEnded"])
    for day in report["days"]:
        assert_usage(day["usage"], wanted["recoverableByUtcDayEnded"][day["date"]])
    assert report["diagnostics"] == []
    assert_adds_up(report)


@each_scenario
def test_each_session_alone_equals_its_row_in_the_history(cli, name):
    for row in cli.json("history", scenario(name))["sessions"]:
        alone = cli.json("session", row["id"], scenario(name))
        assert alone["totals"] == row["usage"]
        assert_adds_up(alone)


@each_scenario
def test_each_file_shows_pis_own_figure_in_both_scopes(cli, monkeypatch, name):
    for path, file in expected(name)["files"].items():
        monkeypatch.setenv("PI_SESSION_FILE", str(CORPUS / "pi" / name / path))
        for scope in ("active", "tree"):
            report = cli.json("current", "--scope", scope, scenario(name))
            assert_usage(report["session"]["pi"]["total"], file["stats"])
            assert_adds_up(report)
            if scope == "active" and not report["agents"]["runs"]:
                assert_usage(report["reconciliation"]["logged"], file["activeBranch"]["stats"])


def test_the_active_scope_says_what_other_branches_spent(cli, monkeypatch):
    ((path, file),) = expected("tree-branch")["files"].items()
    monkeypatch.setenv("PI_SESSION_FILE", str(CORPUS / "pi" / "tree-branch" / path))
    report, whole, active = cli.json(), file["stats"], file["activeBranch"]["stats"]
    assert_usage(report["totals"], active)
    others = report["session"]["pi"]["otherBranches"]
    assert tokens(others) == whole["tokens"]["total"] - active["tokens"]["total"]
    assert [branch["isActive"] for branch in report["session"]["branches"]].count(False) == 2


@pytest.mark.parametrize("name", SINGLE_FILE)
def test_counts_match_pis_statistics(cli, name):
    (file,) = expected(name)["files"].values()
    report = cli.json("history", scenario(name))
    assert report["activity"]["prompts"] == file["stats"]["userMessages"]
    assert report["activity"]["generations"] == file["stats"]["assistantMessages"]
    assert report["activity"]["toolCalls"] == file["stats"]["toolCalls"]
    assert sum(tool["results"] for tool in report["tools"]) == file["stats"]["toolResults"]
    assert report["sessions"][0]["name"] == file["name"]


@pytest.mark.parametrize("name", ["model-switch", "usage-entries", "nested-tools", "compaction"])
def test_models_match_pis_breakdown(cli, name):
    (file,) = expected(name)["files"].values()
    rows = cli.json("global", scenario(name))["models"]
    wanted = {row["key"]: row["tokens"] for row in file["breakdown"]}
    if "Tools/summaries" in wanted:
        wanted["(no model recorded)"] = wanted.pop("Tools/summaries")
    assert {row["name"]: tokens(row["usage"]) for row in rows} == wanted


@pytest.mark.parametrize("name", [name for name in SCENARIOS if name.startswith("subagents")])
def test_agents_hold_exactly_what_the_server_served_to_subagents(cli, name):
    agents = cli.json("global", scenario(name))["agents"]
    kinds = expected(name)["recoverableByKind"]
    served = Counter()
    for kind in kinds.keys() - {"turn"}:
        served.update(kinds[kind])
    assert_usage(agents["usage"], served)
    runs = [run["usage"] for run in agents["tree"] if not run["isContainer"]]
    assert figures(*runs) == figures(agents["usage"])


def test_a_deleted_childs_spend_keeps_its_model(cli):
    models = by("name", cli.json("global", scenario("subagents-children-deleted"))["models"])
    for model, wanted in expected("subagents-children-deleted")["recoverableByModel"].items():
        assert_usage(models[model]["usage"], wanted)


def test_projects_come_from_headers_not_folders(cli):
    names = {row["name"] for row in cli.json("global", scenario("days-and-projects"))["projects"]}
    cwds = {file["cwd"] for file in expected("days-and-projects")["files"].values()}
    assert len(names) == len(cwds) == 5
    assert {"acme-api", "api", "shop"} <= names


def test_all_scenarios_together_equal_their_sum(cli):
    report = cli.json("global", *map(scenario, SCENARIOS))
    wanted = Counter()
    for name in SCENARIOS:
        wanted.update(expected(name)["recoverable"])
    assert_usage(report["totals"], wanted)
    assert len(report["sessions"]) == 20
    assert_adds_up(report)


@each_scenario
def test_nothing_private_is_in_any_output(cli, name):
    session = cli.json("history", scenario(name))["sessions"][0]["id"]
    for target in (["global"], ["history"], ["session", session]):
        for output in (
            cli.output("json", *target, scenario(name)),
            cli.html(*target, scenario(name)),
        ):
            assert b"CANARY" not in output
            assert not re.search(rb"/home/|Users|[A-Z]:[/\\]|\.jsonl", output)
            assert str(CORPUS).encode() not in output
