"""The waits that pi-permission-system's review log dates. Times are seconds after the prompt."""

import gzip
import shutil

import pytest

from pisnap.extensions.integrations.permission import REVIEW_LOG
from tests.contracts import agree, bill, minutes
from tests.support import codes, times, write
from tools.pilog import Log, iso, ms, to_line
from tools.worklog import work_record, write_worklog

START = ms("2026-11-02T09:00")
RANDOM = "toolu_01A09q90qw90lq917835lq9"
SECRET = "CANARY-COMMAND"


def at(seconds):
    return START + seconds * 1000


def calls(*ids, made=20, log=None):
    """A session that makes calls with these ids."""
    log = log or Log(START)
    log.prompt(0)
    log.reply(tools=["bash"] * len(ids), took_ms=at(made) - log.now)
    for call, id in zip(log.calls, ids, strict=True):
        call["id"] = id
    return log


def finish(log, *results):
    """The results at these times, and a last response 10 seconds later."""
    for seconds in results:
        log.result(at(seconds) - log.now)
    log.reply(took_ms=10_000)
    return log


def line(seconds, event, id="call_0", **fields):
    private = dict.fromkeys(("message", "command", "path"), SECRET)
    entry = {"timestamp": iso(at(seconds)), "event": f"permission_request.{event}"}
    return entry | {"requestId": id, "toolCallId": id, "source": "tool_call"} | private | fields


def asked(start, end, id="call_0", answer="approved", **fields):
    return [line(start, "waiting", id, **fields), line(end, answer, id, **fields)]


@pytest.fixture
def review(sessions):
    def save(lines):
        path = sessions.parent / REVIEW_LOG
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(each if type(each) is bytes else to_line(each) for each in lines))
        return path

    return save


def work(cli, *options):
    return cli.json("history", *options)["work"]["workMs"] / 1000


# One call from 20 to 560, in a task of 570.
ONE_CALL = {
    "approved": ("call_0", asked(20, 500), 90),
    "denied": ("call_0", asked(20, 560, answer="denied"), 30),
    "two gates": ("call_0", [*asked(20, 100), *asked(100, 500)], 90),
    "written twice": ("call_0", asked(20, 500) * 2, 90),
    "unanswered": ("call_0", [line(20, "waiting")], 570),
    "after one that was left open": ("call_0", [line(-900, "waiting"), *asked(20, 500)], 90),
    "an answer alone": ("call_0", [line(500, "approved")], 570),
    "a terse answer": ("call_0", [line(20, "waiting"), line(500, "denied", message=None)], 90),
    "an answer before its question": ("call_0", asked(21, 20), 570),
    "another call's": ("call_0", asked(20, 500, "call_1"), 570),
    "no call's": ("call_0", asked(20, 500, toolCallId=None), 570),
    "asked before the call": ("call_0", asked(19, 500), 570),
    "answered after the result": ("call_0", asked(20, 561), 570),
    "asked midway, so in a session that was not read": ("call_0", asked(200, 500), 570),
    "asked midway under a random id": (RANDOM, asked(200, 500, RANDOM), 270),
    "of a call that the tool made": (RANDOM, asked(200, 500, f"{RANDOM}/2"), 270),
}


@pytest.mark.parametrize(("id", "lines", "seconds"), ONE_CALL.values(), ids=list(ONE_CALL))
def test_a_wait_counts_only_for_the_call_that_it_held_up(cli, sessions, review, id, lines, seconds):
    write(sessions, finish(calls(id), 560))
    review(lines)
    assert work(cli) == seconds


@pytest.mark.parametrize(
    ("results", "second_asked", "seconds"), [((560, 560), 200, 90), ((260, 560), 260, 150)]
)
def test_the_calls_of_one_response_ask_in_turn(
    cli, sessions, review, results, second_asked, seconds
):
    write(sessions, finish(calls("call_0", "call_1"), *results))
    review([*asked(20, 200), *asked(second_asked, 500, "call_1")])
    assert work(cli) == seconds


def test_a_wait_beyond_the_silence_limit_leaves_only_the_run(cli, sessions, review):
    write(sessions, finish(calls("call_0"), 3680))
    review(asked(20, 3620))
    assert work(cli) == 20 + 60 + 10


@pytest.mark.parametrize(
    ("other_made", "other_lines", "seconds"),
    [
        (5, [], [90, 570]),
        (19, [], [570, 570]),  # either may have asked
        (100, asked(100, 530, message="another"), [90, 140]),
    ],
)
def test_sessions_with_the_same_call_id_keep_their_own_waits(
    cli, sessions, review, other_made, other_lines, seconds
):
    other = calls("call_0", made=other_made, log=Log(START, "/home/dev/shop"))
    write(sessions, finish(calls("call_0"), 560), finish(other, 560))
    review(sorted(asked(20, 500) + other_lines, key=lambda each: each["timestamp"]))
    assert [work(cli, "--project", name) for name in ("acme-api", "shop")] == seconds


def test_a_fork_is_no_rival_and_keeps_the_wait_of_a_lost_original(cli, sessions, review):
    log = finish(calls("call_0"), 560)
    original, _ = write(sessions, log, log.fork(at(900)))
    review(asked(20, 500))
    assert work(cli, "--no-archive") == 90
    original.unlink()
    assert work(cli, "--no-archive") == 90


def test_a_launcher_does_not_fill_its_subagents_wait(cli, sessions, review):
    parent = calls("call_0")
    child = finish(calls("call_0", made=40, log=parent.child()), 540)
    parent.collect(child)
    parent.reply(took_ms=at(570) - parent.now)
    write(sessions, parent, child)
    relayed = asked(41, 519, "relayed", toolCallId=None)
    review([line(40, "waiting"), *relayed, line(520, "approved")])
    assert work(cli) == 90


def test_a_wait_that_the_pi_package_recorded_too_counts_once(cli, sessions, review):
    log = calls("call_0")
    ours = {"v": 1, "kind": "wait", "start": at(20), "end": at(500)}
    log.add("custom", 480_000, customType="pisnap", data=ours)
    ours = {"v": 1, "kind": "prompt", "start": START, "end": at(570)}
    finish(log, 560).add("custom", 0, customType="pisnap", data=ours)
    write(sessions, log)
    review(asked(20, 500))
    assert times(cli.json("history")["work"]) == [570_000, 480_000, 90_000]


@pytest.mark.parametrize(("recorded", "waited"), [(480, 480), (0, 480), (500, 500)])
def test_a_wait_under_a_kankaku_record_counts_once(cli, home, sessions, review, recorded, waited):
    log = finish(calls("call_0", log=Log(START, str(project := home / "shop"))), 560)
    write(sessions, log)
    record = work_record(START, at(570), recorded * 1000, project=log.cwd, sessionId=log.id)
    write_worklog(project, [record])
    review(asked(20, 500))
    assert cli.json("history")["work"]["measuredTasks"] == 1
    assert work(cli) == 570 - waited


def test_damage_is_reported_once_and_spoils_no_other_line(cli, sessions, review):
    write(sessions, finish(calls("call_0"), 560))
    odd = [{"timestamp": "soon"}, {"requestId": [1]}, {"toolCallId": 7}, {"message": {}}]
    question, answer = asked(20, 500)
    torn = to_line(answer)[:60] + b"\n"
    review([question, torn, *(line(30, "waiting", "other") | each for each in odd), answer])
    assert (work(cli), codes(cli.json("history"))) == (90, {"unreadable-line": 2})


def test_a_statement_does_not_bill_the_wait(cli, sessions, review):
    write(sessions, finish(calls("call_0"), 560))
    review(asked(20, 500))
    agree('rate = "60"')
    assert minutes(bill(cli)) == 1.5


def test_an_answer_is_seen_although_the_session_is_cached(cli, sessions, review):
    write(sessions, finish(calls("call_0"), 560))
    assert work(cli) == 570
    review(asked(20, 500))
    assert work(cli) == 90


def test_archives_keep_the_times_and_nothing_else(cli, home, sessions, review):
    write(sessions, log := finish(calls(RANDOM), 560))
    path = review(asked(20, 500, RANDOM))
    cli.output("archive", "--archive", home / "kept")
    assert work(cli) == 90
    path.unlink()
    log.turn()  # a second more, in a state of the log that finds no review log
    write(sessions, log)
    cli.output("archive", "--archive", home / "kept")
    before = cli.json("history")["work"]
    shutil.rmtree(sessions)
    assert before["workMs"] == 91_000
    assert before == cli.json("history")["work"]
    assert before == cli.json("history", "--archive", home / "kept")["work"]
    stored = b"".join(gzip.decompress(path.read_bytes()) for path in home.rglob("*.gz"))
    assert b'"side_waits"' in stored
    assert SECRET.encode() not in stored
    assert RANDOM.encode() not in stored
