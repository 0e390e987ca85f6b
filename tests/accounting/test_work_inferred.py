"""Work time inferred from sessions."""

from pathlib import Path

import pytest

from tests.support import CORPUS, configure, scenario, table, times, write
from tools.pilog import Log
from tools.worklog import work_record, write_worklog

MINUTE = 60_000


@pytest.fixture
def minutes(cli, sessions):
    def minutes(*logs, options=()):
        write(sessions, *logs)
        return [round(value / MINUTE, 1) for value in times(cli.json("global", *options)["work"])]

    return minutes


def test_each_prompt_comes_within_a_tenth_of_a_second_of_what_kankaku_measured(cli):
    project = CORPUS / "pi" / "kankaku" / "projects" / "acme-api"
    inferred = table(cli.output("csv", "tasks", scenario("kankaku"), "--no-discover"))
    measured = table(cli.output("csv", "tasks", scenario("kankaku"), "--project-dir", project))
    assert [row["evidence"] for row in inferred + measured] == ["inferred"] * 5 + ["measured"] * 5
    for guess, truth in zip(inferred, measured, strict=True):
        assert times(guess) == pytest.approx(times(truth), abs=100)
        assert guess["status"] == truth["status"]


def test_time_between_prompts_is_not_work(minutes):
    log = Log()
    log.turn(took_ms=2 * MINUTE)
    log.add("usage", 4 * MINUTE, kind="cache_warm")
    log.add("compaction", MINUTE)
    log.prompt(3 * MINUTE)
    log.reply(took_ms=MINUTE)
    assert minutes(log, log.fork("2026-11-03")) == [3, 0, 3]


def test_a_silence_counts_up_to_the_cap(minutes):
    log = Log()
    log.turn(tools=["bash"], took_ms=MINUTE)
    log.result(180 * MINUTE)
    assert minutes(log) == [11, 0, 11]
    configure("[work]\nsilence_minutes = 3")
    assert minutes(log) == [4, 0, 4]


def test_interactive_tools_are_waiting(minutes, monkeypatch):
    log = Log()
    log.turn(tools=["ask_user_question"], took_ms=MINUTE)
    log.result(30 * MINUTE)
    log.reply(tools=["confirm"], took_ms=MINUTE)
    log.result(4 * MINUTE, durationMs=None)
    assert minutes(log) == [36, 30, 6]
    monkeypatch.setenv("KANKAKU_INTERACTIVE_TOOLS", "confirm, ask_user_question")
    assert minutes(log) == [36, 34, 2]


def test_a_subagent_fills_its_parents_silence_and_may_outlast_it(minutes, cli):
    parent = Log()
    parent.turn(tools=["subagent"], took_ms=MINUTE)
    child = parent.child()
    parent.result()
    parent.reply()
    child.prompt(0)
    for _ in range(5):
        child.reply(tools=["read"], took_ms=6 * MINUTE)
        child.result(0)
    assert minutes(parent, child) == [31, 0, 31]
    assert cli.json("global")["work"]["taskCount"] == 1


def test_parallel_sessions_count_once_and_one_works_while_the_other_waits(minutes, cli):
    asking, working = Log(), Log(cwd="/home/dev/shop")
    asking.turn(tools=["ask_user_choice"], took_ms=MINUTE)
    asking.result(8 * MINUTE)
    asking.reply(took_ms=MINUTE)
    working.turn(took_ms=6 * MINUTE)
    assert minutes(asking, working) == [10, 3, 7]
    work = cli.json("global")["work"]
    assert sum(row["workMs"] for row in work["projects"]) - work["parallelMs"] == work["workMs"]


def test_only_the_prompts_that_no_record_covers_are_inferred(cli, sessions):
    log = Log()
    log.turn(took_ms=2 * MINUTE)
    measured_until = log.now
    log.turn(took_ms=3 * MINUTE)
    write(sessions, log)
    write_worklog(
        Path(), [work_record("2026-11-02T09:00", measured_until, MINUTE, sessionId=log.id)]
    )
    work = cli.json("global", "--project-dir", ".")["work"]
    assert (work["measuredMs"], work["inferredMs"]) == (MINUTE + 1000, 3 * MINUTE)


def test_a_question_answered_next_month_adds_nothing_to_this_one(cli, sessions):
    log = Log("2026-11-30T20:00")
    log.turn(tools=["ask_user_question"])
    write(sessions, log)
    before = cli.output("json", "history", "--month", "2026-11")
    log.result(12 * 60 * MINUTE)
    log.reply()
    write(sessions, log)
    assert cli.output("json", "history", "--month", "2026-11") == before


@pytest.mark.parametrize("stop", ["error", "toolUse"])
def test_compacting_weeks_after_a_broken_turn_is_not_work(minutes, cli, stop):
    log = Log("2026-11-20")
    log.turn(took_ms=MINUTE, stopReason=stop)
    assert minutes(log) == [1, 0, 1]
    november = cli.output("json", "global", "--month", "2026-11")
    log.add("compaction", 15 * 1440 * MINUTE)
    assert minutes(log) == [1, 0, 1]
    assert cli.output("json", "global", "--month", "2026-11") == november


def test_a_record_that_is_set_aside_leaves_its_prompt_to_be_inferred(minutes):
    log = Log()
    log.turn(took_ms=2 * MINUTE)
    doubtful = work_record(
        "2026-11-02T09:00", log.now, sessionId=log.id, roleConfidence="uncertain"
    )
    assert minutes(log, options=["--worklog", write_worklog(Path(), [doubtful])]) == [2, 0, 2]


def test_a_projects_own_logs_go_to_the_one_person_who_works_on_it(minutes):
    log = Log()
    log.turn(took_ms=10 * MINUTE)
    parallel = write_worklog(
        Path(), [work_record("2026-11-02T09:02", "2026-11-02T09:05", sessionId="cc")]
    )
    configure('[people]\nAnn = "~/.pi"')
    assert minutes(log, options=["--worklog", parallel]) == [10, 0, 10]


def test_the_latest_20_tasks_are_listed_even_if_each_crosses_midnight(cli, sessions):
    for day in range(1, 26):
        log = Log(f"2026-11-{day:02d}T23:59:58Z")
        log.turn(took_ms=5000)
        log.write(sessions)
    work = cli.json("global")["work"]
    assert (work["taskCount"], len(work["days"])) == (25, 26)
    assert [int(task["startedAt"][8:10]) for task in work["tasks"]] == list(range(6, 26))


@pytest.mark.parametrize("later", [1, 300])
def test_a_subagent_started_after_the_last_measured_prompt_is_inferred(minutes, later):
    log = Log("2026-11-02T09:00")
    log.prompt(0)
    log.reply(took_ms=MINUTE)
    worklog = write_worklog(Path(), [work_record("2026-11-02T09:00", log.now, sessionId=log.id)])
    log.now += later * MINUTE
    child = log.child()
    child.turn(took_ms=9 * MINUTE)
    assert minutes(log, child) == minutes(options=("--worklog", worklog)) == [10, 0, 10]
