"""Claude Code and Codex, against what a model server recorded while the real programs ran."""

import json
from decimal import Decimal

import pytest

from tests.checks import assert_adds_up
from tests.support import BUCKETS, CORPUS, codes, table

SCENARIOS = [
    (source, folder.name)
    for source in ("claude", "codex")
    for folder in sorted((CORPUS / source).iterdir())
]
everywhere = pytest.mark.parametrize(("source", "name"), SCENARIOS)


def logs(source, name):
    return f"--{source}-dir", CORPUS / source / name


def served(source, name):
    return json.loads((CORPUS / source / name / "expected.json").read_bytes())


def counts(tokens):
    return [tokens[bucket] for bucket in BUCKETS]


def by_name(rows, name):
    return {
        name(row): counts(row["usage"]["tokens"]) for row in rows if row["usage"]["tokens"]["total"]
    }


@everywhere
def test_every_request_is_counted_once_by_model_day_and_project(cli, source, name):
    report, wanted = cli.json("history", "--strict", *logs(source, name)), served(source, name)

    def breakdown(key):
        return {name: counts(tokens) for name, tokens in wanted[key].items()}

    assert counts(report["totals"]["tokens"]) == counts(wanted["recoverable"])
    assert report["totals"]["coverage"]["records"] == wanted["recoverable"]["requests"]
    models = by_name(report["models"], lambda row: row["name"].partition("/")[2])
    assert models == breakdown("recoverableByModel")
    assert by_name(report["days"], lambda row: row["date"]) == breakdown("recoverableByUtcDay")
    paths = breakdown("recoverableByProject")
    projects = by_name(
        report["projects"], lambda row: next(p for p in paths if p.endswith(f"/{row['name']}"))
    )
    assert projects == paths
    assert [row["name"] for row in report["sources"]] == [source]
    assert_adds_up(report)


@pytest.mark.parametrize("name", [name for source, name in SCENARIOS if source == "claude"])
def test_the_effective_cost_of_claude_code_is_the_list_price(cli, name):
    totals, wanted = cli.json("global", *logs("claude", name))["totals"], served("claude", name)
    assert Decimal(totals["cost"]["effective"]) == Decimal(wanted["listPriceUSD"]["recoverable"])
    assert (totals["tokens"]["cacheWrite1h"] or 0) == wanted["recoverable"]["cacheWrite1h"]


@everywhere
def test_each_session_alone_has_the_figure_of_its_rows(cli, source, name):
    rows = cli.json("history", *logs(source, name))["sessions"]
    for id in {row["id"] for row in rows if row["usage"]["tokens"]["total"]}:
        result = cli("json", "session", id, *logs(source, name))
        if "no session's log has the id" not in result.err:  # only copies of it are left
            tokens = sum(row["usage"]["tokens"]["total"] for row in rows if row["id"] == id)
            assert json.loads(result.out)["totals"]["tokens"]["total"] == tokens


@everywhere
def test_nothing_private_reaches_an_output_or_the_cache(cli, home, source, name):
    given = logs(source, name)
    last = cli.json("history", *given)["sessions"][-1]["id"]
    outputs = [cli.html("history", *given), cli.output("json", "history", *given)]
    outputs += [cli.html("session", last, *given), cli.output("tui", "ledger", last, *given)]
    outputs += [cli.output("csv", one, *given) for one in ("ledger", "sessions", "tasks")]
    for output in outputs:
        assert b"CANARY" not in output
        assert b"/home/dev" not in output
    assert b"CANARY" not in (home / "cache" / "pisnap" / "facts.sqlite").read_bytes()


@everywhere
def test_the_ledger_has_a_row_for_each_request(cli, source, name):
    rows = table(cli.output("csv", "ledger", *logs(source, name)))
    assert len(rows) == served(source, name)["recoverable"]["requests"]


@pytest.mark.parametrize(
    ("source", "name", "is_partial"),
    [
        ("claude", "legacy-versions", True),
        ("claude", "errors-aborts", True),
        ("claude", "interactive", False),  # only a copy of one answer has a placeholder
        ("claude", "plain-tools", False),
        ("codex", "legacy-versions", True),
        ("codex", "forks", False),
    ],
)
def test_counts_that_were_never_logged_make_a_lower_bound(cli, source, name, is_partial):
    assert ("partial-usage" in codes(cli.json("global", *logs(source, name)))) == is_partial
    if is_partial:
        assert "lower bound" in cli.page("global", *logs(source, name)).select_one(".grand").text


@pytest.mark.parametrize(
    "name", ["compaction", "days-and-projects", "forks", "interactive", "plain-tools", "subagents"]
)
def test_what_only_the_running_total_shows_is_reported_and_not_added(cli, name):
    prices = served("claude", name)["listPriceUSD"]
    unlogged = cli.json("global", *logs("claude", name))["unlogged"] or {"cost": 0}
    assert Decimal(unlogged["cost"]) == Decimal(prices["billed"]) - Decimal(prices["recoverable"])


def test_only_a_name_that_the_user_chose_appears(cli):
    rows = cli.json("history", *logs("claude", "interactive"))["sessions"]
    assert {row["name"] for row in rows} == {"Checkout work"}


def test_a_permission_prompt_is_waiting(cli):
    work = cli.json("global", *logs("claude", "interactive"))["work"]
    # From the call at 13:00:05.693 until it started, at 13:10:07.689.
    assert work["waitingMs"] == 601_996
    assert work["workMs"] < 5000


def test_compactions_are_a_purpose_and_no_subagent(cli):
    report = cli.json("global", *logs("claude", "compaction"))
    purposes = {row["kind"]: row["usage"]["coverage"]["records"] for row in report["purposes"]}
    assert (purposes["compaction"], report["agents"]["runs"]) == (2, 0)


@pytest.mark.parametrize(("source", "depths"), [("claude", [0, 0, 1]), ("codex", [0, 0, 0, 0, 1])])
def test_subagents_form_a_tree_in_their_launchers_session(cli, source, depths):
    report = cli.json("history", *logs(source, "subagents"))
    assert len(report["sessions"]) == 1
    assert sorted(run["depth"] for run in report["agents"]["tree"]) == depths
    assert {run["source"] for run in report["agents"]["tree"]} == {"session"}
