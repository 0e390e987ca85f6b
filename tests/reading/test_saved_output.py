"""The saved output of `claude -p --output-format stream-json` and of `codex exec --json`.

The server that the corpus's runs talked to billed its nth request 1000n fresh, 100n cached and 10n
written tokens, and 50n of output. Codex made requests 8 to 10: 1000n with 100n cached, and 10n out.
"""

import json
import shutil
from decimal import Decimal

import pytest

from tests.agent_logs import ACME, PRIVATE, Claude, save, stamp, uuid7
from tests.support import CORPUS, codes, configure

OUTPUT = CORPUS / "output"
SONNET, HAIKU = "claude-sonnet-4-5", "claude-haiku-4-5"


@pytest.fixture
def report(cli):
    return lambda *paths: cli.json("history", *(part for p in paths for part in ("--logs", p)))


def counts(report):
    tokens = report["totals"]["tokens"]
    return [tokens[name] for name in ("input", "output", "cacheRead", "cacheWrite")]


def of_claude(*requests):
    return [each * sum(requests) for each in (1000, 50, 100, 10)]


def of_codex(*requests):
    return [each * sum(requests) for each in (900, 10, 100, 0)]


def lines_of(name):
    return list(map(json.loads, (OUTPUT / name).read_text("utf-8").splitlines()))


def days(report):
    return [day["date"] for day in report["days"] if day["usage"]["tokens"]["output"]]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("claude-first", of_claude(1, 2, 3, 4)),
        ("claude-resumed", of_claude(5, 6)),
        ("claude-forked", of_claude(7)),
        ("claude-first claude-resumed claude-forked", of_claude(*range(8))),
        ("codex-first", of_codex(8, 9)),
        ("codex-resumed codex-first", of_codex(8, 9, 10)),
    ],
)
def test_real_output_has_what_the_server_billed(report, tmp_path, names, expected):
    paths = [OUTPUT / f"{name}.jsonl" for name in names.split()]
    found = report(*paths)
    assert (counts(found), codes(found), days(found)) == (expected, {}, ["2026-12-31"])
    assert PRIVATE not in json.dumps(found)
    joined = tmp_path / "job.log"
    joined.write_bytes(b"".join(path.read_bytes() for path in paths))
    assert counts(report(joined)) == counts(report(joined, *paths)) == expected


def test_output_changes_nothing_beside_its_logs(report):
    logs = OUTPUT / "claude", OUTPUT / "codex"
    assert report(*logs, *sorted(OUTPUT.glob("*.jsonl"))) == report(*logs)


@pytest.mark.parametrize("kept", range(3, 14))
def test_output_makes_up_for_a_log_that_was_cut_short(report, tmp_path, kept):
    home = shutil.copytree(OUTPUT / "claude", tmp_path / "claude")
    session, fork = sorted(home.glob("projects/job/*.jsonl"))
    fork.unlink()
    save(session, session.read_text("utf-8").splitlines()[:kept])
    found = report(home, OUTPUT / "claude-first.jsonl", OUTPUT / "claude-resumed.jsonl")
    assert counts(found) == of_claude(*range(7))


@pytest.mark.parametrize("has_request_ids", [False, True])
@pytest.mark.parametrize("has_subagent", [False, True])
def test_logs_and_output_of_older_releases_count_once(
    report, tmp_path, has_request_ids, has_subagent
):
    """Their requests have the same keys, and only the user's lines of the output have times."""
    unwritten = {"requestRef", "requestSessionId", "written_at", "model_usage_since_last_result"}
    unwritten |= set() if has_request_ids else {"requestId", "request_id"}
    for path in [*OUTPUT.glob("claude-*"), *OUTPUT.glob("claude/**/*.jsonl")]:
        lines = [{key: line[key] for key in line.keys() - unwritten} for line in lines_of(path)]
        for line in lines:
            if line["type"] == "assistant" and path.parent == OUTPUT:
                del line["timestamp"]
        if has_subagent or "subagents" not in path.parts:
            save(
                tmp_path / path.name
                if path.parent == OUTPUT
                else tmp_path / path.relative_to(OUTPUT),
                lines,
            )
    found = report(tmp_path / "claude", *tmp_path.glob("claude-*"))
    assert counts(found) == of_claude(*range(8))


def test_a_results_searches_are_charged(report, tmp_path):
    ending = result(1000, 0, {SONNET: (1000, 1), HAIKU: (2000, 0)})
    ending["modelUsage"][HAIKU]["webSearchRequests"] = 3
    found = report(
        save(tmp_path / "a.jsonl", [START, answer("a", 1000, timestamp=stamp(0)), ending])
    )
    assert Decimal(found["totals"]["cost"]["effective"]) == Decimal("0.035015")


def test_codex_output_makes_up_for_a_log_that_lacks_the_last_run(report, tmp_path):
    lines = lines_of("codex/sessions/rollout-job.jsonl")
    end = next(
        row for row, line in enumerate(lines) if line["payload"].get("type") == "task_complete"
    )
    log = save(tmp_path / "rollout.jsonl", lines[: end + 1])
    assert counts(report(log, OUTPUT / "codex-resumed.jsonl")) == of_codex(8, 9, 10)


def as_older(name):
    """Without what older releases do not write: times, and the usage since the last result."""
    newer = "timestamp", "written_at", "model_usage_since_last_result"
    return [{key: line[key] for key in line if key not in newer} for line in lines_of(name)]


def test_a_total_that_a_run_carried_over_is_not_counted_again(report, tmp_path):
    first, resumed = (
        save(tmp_path / name, as_older(name))
        for name in ("claude-first.jsonl", "claude-resumed.jsonl")
    )
    assert counts(report(first)) == of_claude(1, 2, 3, 4)
    assert counts(report(resumed)) == of_claude(5, 6)
    assert counts(report(first, resumed)) == of_claude(*range(7))
    assert report(first, resumed, OUTPUT / "claude") == report(OUTPUT / "claude")


def answer(id, sent, **fields):
    message = {"id": id, "model": SONNET, "usage": {"input_tokens": sent, "output_tokens": 1}}
    return {"type": "assistant", "session_id": "s", "message": message} | fields


def result(sent, output, totals=None, **fields):
    line = {
        "type": "result",
        "session_id": "s",
        "usage": {"input_tokens": sent, "output_tokens": output},
    }
    by_model = {
        model: {"inputTokens": pair[0], "outputTokens": pair[1]}
        for model, pair in (totals or {}).items()
    }
    return line | {"modelUsage": by_model} | fields


START = {"type": "system", "subtype": "init", "session_id": "s", "cwd": ACME, "model": SONNET}
TASK = {"type": "tool_use", "id": "t", "name": "Task"}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([answer("a", 10), result(10, 70)], [10, 70]),
        ([answer("a", 10), result(10, 70, {SONNET: (10, 70), HAIKU: (5, 3)})], [15, 73]),
        ([answer("a", 10), result(10, 70, {"an-alias": (10, 70)})], [10, 70]),
        ([result(10, 70, {SONNET: (14, 72), HAIKU: (5, 3)})], [19, 75]),
        ([answer("relay", 10), answer("relay", 20, request_id="r"), result(30, 70)], [30, 70]),
        (
            [
                *(answer("a", 10), result(10, 70, {SONNET: (10, 70)})),
                *(answer("b", 20), result(20, 80, {SONNET: (30, 150)})),
                *(START, answer("c", 40), result(40, 5, {SONNET: (40, 5)})),
            ],
            [70, 155],
        ),
    ],
)
def test_each_result_completes_its_turn(report, tmp_path, lines, expected):
    found = report(save(tmp_path / "out.json", [START, *lines]))
    assert counts(found)[:2] == expected
    assert codes(found) == {"undated-output": 1}
    assert days(found) == ["1970-01-01"]


def test_a_relays_responses_are_told_apart_without_times(report, tmp_path):
    told = {"type": "user", "session_id": "s", "message": {"content": [{"type": "tool_result"}]}}
    lines = [START, answer("relay", 10), told, answer("relay", 20)]
    assert counts(report(save(tmp_path / "a.jsonl", lines)))[:2] == [30, 2]


def test_a_run_that_was_killed_is_a_lower_bound(report, tmp_path):
    claude = save(tmp_path / "a.jsonl", [START, answer("a", 10, timestamp=stamp(0))])
    codex = [{"type": "thread.started", "thread_id": uuid7(0)}, {"type": "turn.started"}]
    assert codes(report(claude, save(tmp_path / "b.jsonl", codex))) == {"partial-usage": 2}


def test_a_request_id_gives_the_time_and_the_result_the_duration(report, tmp_path):
    """A public log has this id on a line of 2026-08-20T10:21:56Z."""
    lines = [START, answer("a", 10, request_id="req_011CeDqKmUijDCCz6qAREdCL")]
    found = report(save(tmp_path / "a.jsonl", [*lines, result(10, 70, duration_ms=3_600_000)]))
    assert (days(found), codes(found)) == (["2026-08-20"], {})
    assert found["work"]["workMs"] == 3_600_000


def test_a_resumed_run_with_a_subagent_adds_nothing_of_the_run_before(report, tmp_path):
    log = Claude("s").turn(0, 500).save(tmp_path / "home")
    call = answer("b", 20, timestamp=stamp(900))
    call["message"]["content"] = [TASK]
    told = {"content": [{"type": "tool_result", "tool_use_id": "t"}]}
    lines = [START, call, {"type": "user", "session_id": "s", "message": told}]
    output = save(tmp_path / "a.jsonl", [*lines, result(20, 80, {SONNET: (27, 580)})])
    assert counts(report(output))[:2] == [27, 580]
    assert counts(report(output, log))[:2] == [20, 580]


def test_output_in_a_folder_called_sessions_is_not_taken_for_pis(report, tmp_path):
    save(tmp_path / "ci" / "sessions" / "run.jsonl", lines_of("codex-first.jsonl"))
    assert counts(report(tmp_path / "ci")) == of_codex(8, 9)


def test_codex_output_has_no_model_and_so_no_cost(report):
    totals = report(OUTPUT / "codex-first.jsonl")["totals"]
    assert totals["tokens"]["unpriced"] == sum(of_codex(8, 9))
    assert totals["tokens"]["estimated"] == 0


def test_an_archive_of_output_gives_the_same_report(cli, report, tmp_path):
    paths = sorted(OUTPUT.glob("*.jsonl"))
    cli.output(
        "archive", "--archive", tmp_path / "kept", *(x for p in paths for x in ("--logs", p))
    )
    assert report(tmp_path / "kept") == report(tmp_path / "kept", *paths) == report(*paths)


@pytest.fixture
def undated_beside_a_log(tmp_path):
    """$15 of output that shows no time, and a log with $1.50 in October."""
    spent = {"type": "result", "session_id": "s", "modelUsage": {SONNET: {"outputTokens": 10**6}}}
    Claude("a").turn(0, 100_000).save(tmp_path / "home")
    return "--logs", save(tmp_path / "out.json", [spent]), "--logs", tmp_path / "home"


def test_no_gate_passes_on_a_range_that_undated_output_may_belong_to(cli, undated_beside_a_log):
    gate = "check", "--max-cost=20", *undated_beside_a_log
    assert cli(*gate).code == 0
    ranged = cli(*gate, "--month=2026-10", "--format=markdown")
    assert ranged.code == 1
    assert "at least $1.50" in ranged.text
    assert "undated-output" in ranged.text


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
def test_undated_output_adds_no_months_or_fees(cli, tmp_path, undated_beside_a_log, zone):
    plan = save(
        tmp_path / "a.toml", ['[subscriptions.max]\nfee = "200"\nproviders = ["anthropic"]']
    )
    options = *undated_beside_a_log, "--config", plan, "--tz", zone
    found = cli.json("history", *options)
    assert (found["range"]["from"], Decimal(found["paid"]["fees"])) == ("2026-10-30", 200)
    assert Decimal(found["totals"]["cost"]["effective"]) == Decimal("16.5")
    for command in ("daily",), ("weekly",), ("monthly",), ("tui", "global"), ("tui", "history"):
        shown = cli.output(*command, *options).decode()
        assert [word for word in ("Undated", "1970", "1969") if word in shown] == ["Undated"]


@pytest.mark.parametrize(("folder", "stops"), [(ACME, True), ("/ci/own", False)])
def test_close_stops_at_a_clients_undated_output(cli, tmp_path, folder, stops):
    Claude("a").turn(0, 100_000).save(tmp_path / "home")
    output = save(tmp_path / "out.json", [START | {"cwd": folder}, answer("a", 10)])
    configure(f'[clients.acme]\nprojects = ["{ACME}"]\nbill_estimates = true\n')
    logs = "--logs", output, "--logs", tmp_path / "home"
    done = cli("close", "--month=2026-10", "--output=books", *logs)
    assert (bool(done.code), "damaged-logs" in done.err + done.text) == (stops, stops)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_output_as_one_json_list_counts_as_its_lines_do(report, tmp_path, indent, encoding):
    """`--output-format json --verbose` prints that, and Claude Code's GitHub action saves it."""
    path = tmp_path / "execution.json"
    path.write_text(json.dumps(lines_of("claude-first.jsonl"), indent=indent), encoding)
    assert report(path) == report(OUTPUT / "claude-first.jsonl")
    path.write_text(json.dumps(lines_of("claude-first.jsonl")[-1], indent=indent), encoding)
    assert counts(report(path)) == of_claude(1, 2, 3, 4)


@pytest.mark.parametrize("has_home", [False, True])
def test_a_folders_output_is_found_under_other_suffixes(report, tmp_path, has_home):
    jobs = tmp_path / "jobs"
    save(jobs / "review.json", [lines_of("claude-first.jsonl")])
    save(jobs / "2" / "codex.log", lines_of("codex-first.jsonl"))
    save(jobs / "package.json", [{"type": "module"}])
    if has_home:
        Claude("a").turn(0, 7).save(jobs / ".claude")
    found = report(jobs)
    assert (counts(found)[1], codes(found)) == (500 + 170 + 7 * has_home, {})


def test_codexs_output_in_a_file_of_claude_codes_is_not_lost_in_silence(report, tmp_path):
    both = save(
        tmp_path / "job.jsonl", lines_of("codex-first.jsonl") + lines_of("claude-first.jsonl")
    )
    assert codes(report(both)) == {"unknown-usage": 1}


def test_a_torn_list_is_located(report, tmp_path):
    torn = save(tmp_path / "a.json", [json.dumps(lines_of("claude-first.jsonl"), indent=2)[:-40]])
    assert "unreadable-line" in codes(report(torn, OUTPUT / "codex-first.jsonl"))
