"""What pisnap's own Pi extension records: time, git branches, commands and permissions."""

import shutil
from pathlib import Path

import pytest

from tests.contracts import Repository, agree, bill, items, needs_git
from tests.support import by, cells, codes, configure, times, tokens, write
from tools.pilog import Log
from tools.worklog import work_record, write_worklog

MINUTE = 60_000
NO_BRANCH = "(no known branch)"


def note(log, kind, after_ms=0, **fields):
    return log.add("custom", after_ms, customType="pisnap", data={"v": 1, "kind": kind} | fields)


def begin(log, branch=...):
    """Start a prompt a minute from now, and return that time. Pi logs it 20 ms later."""
    start = log.now = log.now + MINUTE
    if branch is not ...:
        note(log, "branch", 10, name=branch)
    log.prompt(start + 20 - log.now)
    return start


def settle(log, start, minutes):
    end = start + minutes * MINUTE
    note(log, "prompt", end - log.now, start=start, end=end)


def timed(log, minutes, branch=..., used=100):
    start = begin(log, branch)
    log.reply((used, 0, 0, 0))
    settle(log, start, minutes)
    return log


def offer(log, **sources):
    note(log, "commands", commands=[{"name": n, "source": s} for n, s in sources.items()])


def busy_session():
    """40 minutes, of which 5 were a permission dialog and 30 one silent tool call."""
    log = Log()
    offer(log, review="extension")
    start = begin(log, "main")
    log.reply((100, 0, 0, 0), tools=["bash"])
    note(log, "wait", 5 * MINUTE, start=log.now, end=log.now + 5 * MINUTE)
    log.result(30 * MINUTE)
    log.reply((200, 0, 0, 0))
    note(log, "permissions", counts={"allowed": 3, "denied": 1})
    settle(log, start, 40)
    return log


def tasks(cli, *options):
    rows = cli.json("history", *options)["work"]["tasks"]
    return [(row["evidence"], *(ms / MINUTE for ms in times(row))) for row in rows]


def branches(cli, *options):
    rows = cli.json("global", *options)["branches"]
    return {row["name"]: (tokens(row["usage"]), row["isInferred"]) for row in rows}


def permissions(report):
    counters = by("key", report["integrations"])["permission"]["counters"] or ()
    return {one["name"]: one["value"] for one in counters}


def commands(report):
    return [tuple(row.values()) for row in report["environment"]["commands"]]


def test_a_timed_prompt_is_measured_less_its_waits_and_with_its_silences(cli, sessions):
    write(sessions, busy_session())
    assert tasks(cli) == [("measured", 40, 5, 35)]
    report = cli.json("global")
    assert (report["work"]["measuredMs"], report["work"]["inferredMs"]) == (35 * MINUTE, 0)
    assert by("name", report["evidence"]["figures"])["workTime"]["evidence"] == "measured"
    assert codes(report) == {}


def test_a_prompt_that_kankaku_also_measured_counts_once(cli, sessions):
    log = busy_session()
    record = work_record(
        log.now - 40 * MINUTE, log.now, 6 * MINUTE, sessionId=log.id, project=log.cwd
    )
    write_worklog(Path(), [record])
    write(sessions, timed(log, 3))
    assert tasks(cli, "--project-dir", ".") == [("measured", 40, 6, 34), ("measured", 3, 0, 3)]


def test_a_recorded_sleep_is_no_work_though_kankakus_clock_ran_on(cli, sessions):
    log = Log()
    start = begin(log)
    note(log, "wait", 50 * MINUTE, start=log.now, end=log.now + 50 * MINUTE)
    log.reply()
    settle(log, start, 60)
    write_worklog(Path(), [work_record(start, log.now, 0, sessionId=log.id, project=log.cwd)])
    write(sessions, log)
    assert tasks(cli, "--project-dir", ".") == [("measured", 60, 50, 10)]


def test_prompts_without_an_entry_stay_inferred_and_keep_their_waits(cli, sessions):
    log = Log()
    log.turn(took_ms=2 * MINUTE)
    timed(log, 3).prompt()
    log.reply(tools=["bash"], took_ms=MINUTE)
    note(log, "wait", 2 * MINUTE, start=log.now, end=log.now + 2 * MINUTE)
    log.result(MINUTE)
    write(sessions, log)
    assert tasks(cli) == [("inferred", 2, 0, 2), ("measured", 3, 0, 3), ("inferred", 4, 2, 2)]


def test_follow_ups_an_early_wait_and_a_repeated_entry_make_one_task(cli, sessions):
    log = Log()
    start = log.now
    note(log, "wait", MINUTE, start=start, end=start + MINUTE)
    log.turn()
    log.turn()
    settle(log, start, 5)
    settle(log, start, 5)
    write(sessions, log)
    assert tasks(cli) == [("measured", 5, 1, 4)]


@pytest.mark.parametrize(
    ("minutes", "expected"),
    [(2, [("measured", 5, 0, 5)]), (8, [("measured", 5, 0, 5), ("inferred", 8, 0, 8)])],
)
def test_an_untimed_subagent_has_its_launchers_branch(cli, sessions, minutes, expected):
    log = Log()
    start = begin(log, "main")
    log.reply((100, 0, 0, 0))
    child = log.child()
    child.turn((50, 0, 0, 0), took_ms=minutes * MINUTE)
    settle(log, start, 5)
    write(sessions, log, child)
    assert tasks(cli) == expected
    assert branches(cli) == {"main": (150, False)}


def test_time_and_usage_follow_the_recorded_branch(cli, sessions):
    log = timed(Log(), 10, "main", used=100)
    timed(log, 20, "ACME-7", used=200)
    timed(log, 5, None, used=400)
    write(sessions, log)
    assert branches(cli) == {"main": (100, False), "ACME-7": (200, False), NO_BRANCH: (400, False)}
    agree('rate = 60\nitemise = "branch"\n')
    statement = bill(cli)
    assert sorted(row[1] for row in items(statement)) == [5, 10, 20]
    assert not statement["hasInferredBranches"]


def test_a_checkout_noted_at_a_prompts_end_leaves_it_one_task(cli, sessions):
    log = Log()
    start = begin(log, "main")
    log.reply((100, 0, 0, 0))
    note(log, "branch", start + 30 * MINUTE - log.now, name="next")
    settle(log, start, 30)
    write(sessions, timed(log, 2, used=200))
    assert tasks(cli, "--branch", "main") == [("measured", 30, 0, 30)]
    assert tasks(cli, "--branch", "next") == [("measured", 2, 0, 2)]


@needs_git
def test_recording_beats_the_reflog_and_leaves_earlier_days_alone(cli, sessions, home):
    repository = Repository(home.resolve() / "acme-api")
    repository.git("2026-11-02T09:02", "switch", "-c", "old")
    log = Log(cwd=str(repository.folder))
    log.turn((100, 0, 0, 0), took_ms=5 * MINUTE)
    write(sessions, log)
    closed = ("history", "--to", "2026-11-02", "--branch", "old")
    before = cli.json(*closed)
    log.now += 24 * 60 * MINUTE
    write(sessions, timed(timed(log, 1, "new", used=200), 1, None, used=400))
    assert branches(cli) == {"old": (100, True), "new": (200, False), NO_BRANCH: (400, False)}
    assert cli.json(*closed) == before


@pytest.mark.parametrize("keeps_origin", [True, False])
def test_a_fork_counts_nothing_twice_and_goes_on_in_the_branch(cli, sessions, keeps_origin):
    log = busy_session()
    fork = timed(log.fork("2026-11-03T09:00"), 2, used=400)
    write(sessions, fork, *[log] * keeps_origin)
    assert tasks(cli) == [("measured", 40, 5, 35), ("measured", 2, 0, 2)]
    assert branches(cli) == {"main": (700, False)}
    assert permissions(cli.json("global"))["decisions"] == 4


@pytest.mark.parametrize("keeps_origin", [True, False])
def test_a_branch_does_not_follow_a_fork_to_another_client(cli, sessions, keeps_origin):
    log = timed(Log(cwd="/home/dev/rival"), 10, "secret")
    fork = timed(log.fork("2026-11-03T09:00", "/home/dev/acme-api"), 2, used=200)
    write(sessions, timed(fork, 3, "ours", used=400), *[log] * keeps_origin)
    assert branches(cli) == {"secret": (100, False), NO_BRANCH: (200, False), "ours": (400, False)}
    agree('rate = 60\nitemise = "branch"\n')
    assert sorted(row[1] for row in items(bill(cli))) == [2, 3]
    assert "secret" not in str(bill(cli))


def test_commands_are_counted_by_session_while_they_are_on_offer(cli, sessions):
    changing, plain = busy_session(), Log("2026-11-02T12:00")
    changing.now += 24 * 60 * MINUTE
    offer(changing, plan="prompt")
    plain.turn()
    write(sessions, plain)
    assert cli.json("global")["environment"]["commands"] is None
    other = Log("2026-11-02T13:00")
    offer(other, review="extension")
    write(sessions, timed(changing, 1), timed(other, 1))
    report = cli.json("global")
    assert commands(report) == [("review", "extension", 2), ("plan", "prompt", 1)]
    assert report["environment"]["commandsInventoried"] == 2
    assert commands(cli.json("global", "--from", "2026-11-03")) == [("plan", "prompt", 1)]
    assert cells(cli.page("global"), "commands")[0] == ["/review", "extension", "2 of 2"]


def test_permissions_show_what_was_allowed_even_in_one_session(cli, sessions):
    log = busy_session()
    note(log, "permissions", counts={"allowed": 2})
    [path] = write(sessions, log)
    expected = {"prompts": None, "refusals": None, "allowed": 5, "denied": 1, "decisions": 6}
    assert permissions(cli.json("session", path)) == expected


def test_names_are_cleaned_and_redacted(cli, sessions):
    log = Log()
    offer(log, **{"/home/dev/hush\x1b[0m\ud800": "skill"})
    write(sessions, timed(log, 1, "hush\nhush"))
    assert commands(cli.json("global")) == [("…/hush?", "skill", 1)]
    assert list(branches(cli)) == ["hush hush"]
    assert b"hush" not in cli.output("json", "global", "--redact")


def test_opening_a_session_is_no_activity(cli, sessions):
    log = busy_session()
    note(log, "branch", 24 * 60 * MINUTE, name="next")
    offer(log, plan="prompt")
    write(sessions, log)
    assert cli.json("global", "--from", "2026-11-03")["activity"]["sessions"] == 0


@pytest.mark.parametrize(
    ("data", "is_malformed"),
    [
        ({"v": 2, "kind": "branch", "name": "main"}, False),
        ({"v": 1, "kind": "weather"}, False),
        ({"v": 1, "kind": ["branch"]}, False),
        (None, True),
        ({"v": 1, "kind": "branch", "name": 7}, True),
        ({"v": 1, "kind": "prompt", "start": 1793610000, "end": 1793610060}, True),
        ({"v": 1, "kind": "prompt", "start": 1793610060000, "end": 1793610000000}, True),
        ({"v": 1, "kind": "wait", "start": -1, "end": 10**400}, True),
        ({"v": 1, "kind": "commands", "commands": [{"name": "x", "source": "?"}]}, True),
        ({"v": 1, "kind": "permissions", "counts": {"allowed": -1}}, True),
    ],
)
def test_an_unknown_or_malformed_entry_changes_no_figure(cli, sessions, data, is_malformed):
    log = Log()
    log.turn(took_ms=2 * MINUTE)
    write(sessions, log)
    before = cli.json("global")
    log.add("custom", customType="pisnap", data=data)
    write(sessions, log)
    after = cli.json("global")
    assert codes(after) == ({"invalid-field": 1} if is_malformed else {})
    for section in ("work", "branches", "environment", "integrations"):
        assert after[section] == before[section]


def test_an_archive_that_grew_with_the_log_gives_the_same_report(cli, sessions):
    configure("")
    log = busy_session()
    fork = timed(log.fork("2026-11-03T09:00"), 2, "next")
    last = log.entries.pop()
    write(sessions, log)
    cli.output("archive", "--archive", "kept")
    log.entries.append(last)
    write(sessions, log, fork)
    cli.output("archive", "--archive", "kept")
    from_logs = cli.output("json", "history")
    shutil.rmtree(sessions)
    assert cli.output("json", "history", "--archive", "kept") == from_logs
