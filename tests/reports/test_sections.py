"""The sections beyond the totals, against values worked out by hand."""

import math
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pisnap.report.figures import percentiles
from tests.support import by, scenario, tokens, write
from tools.pilog import GPT, LOCAL, SONNET, Log, usage


@pytest.fixture
def report(cli, sessions):
    def report(*logs, options=()):
        write(sessions, *logs)
        return cli.json("history", *options)

    return report


def misses(report):
    found = report["cacheMisses"]
    return found and (found["count"], found["tokens"], found["cost"])


def test_a_cache_miss_is_priced_at_what_was_paid_again(report):
    log = Log()
    log.turn((0, 10, 0, 10_000))
    log.turn((0, 10, 10_000, 2000))
    log.turn((0, 10, 4000, 9000))  # 12,000 were sent before and 4,000 came from the cache
    assert misses(report(log)) == (1, 8000, "0.030000000")


@pytest.mark.parametrize(("read", "count"), [(8976, 0), (8975, 1)])
def test_a_shortfall_up_to_1024_tokens_is_no_miss(report, read, count):
    log = Log()
    log.turn((0, 10, 0, 10_000))
    log.turn((0, 10, read, 3000))
    assert misses(report(log))[0] == count


@pytest.mark.parametrize("summary", ["compaction", "branch_summary"])
def test_the_first_request_after_a_summary_is_no_miss(report, summary):
    log = Log()
    log.turn((0, 10, 0, 10_000))
    log.add(summary)
    log.turn((0, 10, 0, 8000))
    assert misses(report(log)) is None


def test_a_provider_that_never_caches_cannot_miss(report):
    log = Log()
    log.turn((0, 10, 0, 10_000))
    log.turn((11_000, 10, 0, 0), LOCAL)
    assert misses(report(log)) is None


def test_misses_follow_the_branch_and_skip_failed_requests(report):
    log = Log()
    trunk = log.turn((0, 10, 0, 5000))["id"]
    log.turn((0, 10, 5000, 40_000))
    log.leaf = trunk
    log.turn((0, 0, 0, 0), stopReason="error")
    log.turn((0, 10, 0, 30_000))
    assert misses(report(log))[:2] == (1, 5000)


def test_speed_uses_finished_responses_and_says_which_times_were_recorded(report):
    log = Log()
    log.turn((1, 100, 0, 0), took_ms=1000)
    log.turn((1, 100, 0, 0), took_ms=2000, durationMs=None)
    log.turn((1, 400, 0, 0), took_ms=9000)
    log.turn((1, 1, 0, 0), took_ms=50_000, stopReason="aborted")
    assert report(log)["models"][0]["speed"] == {
        "timed": 3,
        "recorded": 2,
        "medianMs": 2000,
        "p95Ms": 9000,
        "outputTokensPerSecond": "50.0",
    }


def test_thinking_levels_follow_the_branch_unless_the_response_names_one(report):
    log = Log()
    root = log.turn()["id"]
    log.add("thinking_level_change", thinkingLevel="high")
    log.turn()
    log.turn(thinkingLevel="low")
    log.leaf = root
    log.turn()
    levels = {row["level"]: row["generations"] for row in report(log)["models"][0]["thinking"]}
    assert levels == {"low": 1, "high": 1, None: 2}


def test_responses_are_kept_apart_from_other_spend_on_the_same_model(report):
    log = Log()
    log.turn((1, 0, 0, 0), tools=["classify"])
    log.result(usage=usage((10, 0, 0, 0)))
    log.add("compaction", usage=usage((100, 0, 0, 0)))
    model = dict(zip(("provider", "model"), SONNET.split("/"), strict=True))
    log.add("usage", kind="cache_warm", usage=usage((1000, 0, 0, 0)), **model)
    result = report(log)
    purposes = {row["kind"]: tokens(row["usage"]) for row in result["purposes"]}
    assert purposes == {"generation": 1, "tool": 10, "compaction": 100, "cache-warming": 1000}
    sonnet = by("name", result["models"])[SONNET]
    assert (tokens(sonnet["usage"]), tokens(sonnet["generationUsage"])) == (1001, 1)


def test_tools_never_get_a_duration_from_timestamps(report):
    log = Log()
    log.turn(tools=["read", "read", "bash", "bash"])
    log.result(40)
    log.result(5000, durationMs=None, isError=True)
    log.result(5000, durationMs=None, nestedCalls={"calls": [{"name": "read", "status": "error"}]})
    tools = by("name", report(log)["tools"])
    read = {"calls": 2, "results": 2, "failures": 1, "timed": 1, "durationMs": 40}
    assert tools["read"].items() >= (read | {"nestedCalls": 1, "nestedFailures": 1}).items()
    bash = {"calls": 2, "withoutResult": 1, "durationMs": None, "usage": None}
    assert tools["bash"].items() >= bash.items()


def test_errors_by_kind_with_their_cost(report):
    log = Log()
    log.turn((1000, 0, 0, 0), stopReason="error", errorMessage="CANARY")
    log.turn((2000, 0, 0, 0), stopReason="aborted")
    log.turn((0, 0, 0, 0), stopReason="aborted")
    log.turn(tools=["bash"])
    log.result(isError=True)
    rows = [
        (e["kind"], e["count"], e["usage"] and e["usage"]["cost"]["total"])
        for e in report(log)["errors"]
    ]
    assert rows == [
        ("generation-error", 1, "0.003000000"),
        ("generation-aborted", 2, "0.006000000"),
        ("tool-error", 1, None),
    ]


def test_the_heat_map_is_in_the_reports_zone(report):
    log = Log("2026-11-01T23:30")  # a Sunday
    log.turn()
    (hour,) = report(log, options=["--tz", "Asia/Tokyo"])["hours"]
    assert (hour["weekday"], hour["hour"], hour["generations"]) == (1, 8, 1)


def test_skills_match_the_scenarios_notes(cli):
    skills = cli.json("global", scenario("skills"))["skills"]
    assert {row["name"]: (row["availableIn"], row["invocations"]) for row in skills} == {
        "release-notes": (1, 2),
        "deploy": (0, 1),
        "db-migrate": (1, 1),
        "code-review": (1, 0),
        "never-used": (1, 0),
    }


def test_a_fork_inherits_the_inventory_but_not_the_invocations(report):
    log = Log()
    log.system(["read", "edit"], ["deploy"])
    log.prompt(skill="deploy")
    log.reply()
    fork = log.fork("2026-11-03")
    fork.add("message", message={"role": "system", "toolsRemoved": [{"name": "edit"}]})
    fork.turn()
    old = Log("2026-11-04")
    old.turn()
    result = report(log, fork, old)
    assert result["skills"] == [{"name": "deploy", "availableIn": 2, "invocations": 1}]
    assert result["environment"] == {
        "inventoried": 2,
        "tools": [{"name": "read", "availableIn": 2}, {"name": "edit", "availableIn": 1}],
        "commandsInventoried": 0,
        "commands": None,
    }


def test_the_agent_tree_nests_and_containers_carry_no_figures(cli):
    tree = cli.json("global", scenario("subagents-incomplete-rollups"))["agents"]["tree"]
    assert [(run["depth"], run["agent"], run["status"], bool(run["usage"])) for run in tree] == [
        (0, "planner", "succeeded", True),
        (1, "finder", "succeeded", True),
        (0, "finder", "succeeded", True),
        (0, "workflow", "succeeded", False),
        (1, "finder", "succeeded", True),
        (0, "finder", "unknown", True),  # it failed, and its parent's result does not name it
    ]
    assert [run["parent"] for run in tree] == [None, 1, None, None, 4, None]


def test_usage_that_only_the_details_show_is_counted(report, cli):
    parent = Log()
    parent.turn((100, 0, 0, 0), tools=["subagent"])
    child = parent.child()
    child.turn((1000, 0, 0, 0))
    parent.collect(child, usage=None)  # as before pi-subagents 0.59
    result = report(parent)
    assert tokens(result["totals"]) == 1100
    assert result["agents"]["tree"][0]["source"] == "summary"
    assert "undated" in cli.page("global").select_one("#agent-runs-table").text


def test_one_session_lists_its_events_and_context(cli, sessions):
    log = Log()
    log.turn((10, 1, 20, 30), tools=["read"])
    log.result(isError=True)
    log.add("compaction")
    log.turn((5, 1, 0, 0), LOCAL, stopReason="aborted")
    write(sessions, log)
    detail = cli.json("session", log.id)["session"]
    assert [point["tokens"] for point in detail["context"]] == [60, None, 5]
    assert [(row["kind"], row["status"], row["confidence"]) for row in detail["ledger"]] == [
        ("prompt", None, "native"),
        ("generation", "ok", "native"),
        ("tool", "failed", "native"),
        ("compaction", None, "unavailable"),
        ("prompt", None, "native"),
        ("generation", "aborted", "unpriced"),
    ]


def test_a_subscriptions_cost_is_labelled_an_estimate(report, home):
    (home / "work" / "pisnap.toml").write_text('[providers]\nopenai = "subscription"')
    log = Log()
    log.turn((1000, 0, 0, 0))
    log.turn((1000, 0, 0, 0), GPT)
    pricing = report(log)["evidence"]["pricing"]
    assert (pricing["listPrice"], pricing["subscriptionEstimate"]) == ("0.003000000", "0.001250000")


def test_redaction_hides_every_chosen_name_stably_and_changes_no_figure(cli, sessions):
    log = Log(cwd="/home/dev/SECRET", id="SECRET-id")
    log.add("session_info", name="SECRET")
    log.system(["mcp__SECRET__query", "read"], ["SECRET"])
    log.prompt(skill="SECRET")
    log.reply(model="SECRET/m", tools=["mcp__SECRET__query", "subagent"])
    log.result()
    child = log.child("SECRET")
    child.turn()
    log.collect(child)
    write(sessions, log, child, log.fork("2026-11-03"))
    for target in (["history", "--project", "SECRET"], ["session", log.id]):
        plain, hidden = cli.json(*target), cli.json(*target, "--redact")
        assert hidden["totals"] == plain["totals"]
        assert "SECRET" in str(plain)
        assert "SECRET" not in str(hidden) + cli.html(*target, "--redact").decode()
        assert re.fullmatch("project-[0-9a-f]{8}", hidden["projects"][0]["name"])
    assert hidden["projects"][0]["name"] == cli.json("global", "--redact")["projects"][0]["name"]


def test_a_path_inside_a_name_keeps_only_its_ending(report):
    log = Log()
    log.add("session_info", name=r"fix /home/dev/app.py and C:\Users\dev\x.py in src/app/main")
    log.turn(model="llama//home/dev/models/q4.gguf")
    result = report(log)
    assert result["sessions"][0]["name"] == "fix …/app.py and …/x.py in src/app/main"
    assert result["models"][0]["name"] == "llama/…/q4.gguf"


@pytest.mark.parametrize(
    "path",
    [
        r"C:\Users\Jane Doe\my.old models\x.gguf",
        "/Users/Jane M. Doe/My Models/x.gguf",
        "~/a b/x.gguf",
        "/home/jane.doe work/secret/x.gguf",
    ],
)
def test_a_path_with_spaces_is_trimmed_whole(report, path):
    log = Log()
    log.turn(model=f"llama/{path}")
    assert report(log)["models"][0]["name"] == "llama/…/x.gguf"


@pytest.mark.parametrize(
    ("logged", "wanted"),
    [({"total": 0.06, "totalFromProvider": True}, "0.060000000"), ({"input": 0, "total": 1}, None)],
)
def test_a_miss_in_a_request_billed_as_one_total_is_never_free(report, logged, wanted):
    log = Log()
    log.turn((0, 10, 0, 10_000))
    again = usage((10_000, 0, 0, 0))
    log.turn(usage=again | {"cost": again["cost"] | logged})
    assert misses(report(log)) == (1, 10_000, wanted)


@given(
    st.lists(st.integers(0, 50), min_size=1, max_size=40),
    st.integers(1, 300),
    st.sampled_from([50, 95]),
)
def test_percentiles_equal_those_of_a_full_sort(pattern, repeats, point):
    values = [value * 1000 + turn for turn in range(repeats) for value in pattern]
    wanted = sorted(values)[math.ceil(len(values) * point / 100) - 1]
    assert percentiles(Counter(values), point) == [wanted]
