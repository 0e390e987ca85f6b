"""Work logs: kankaku's rules, and time as a union."""

import json
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from itertools import combinations, product
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pisnap.extensions.kankaku import families as matching
from tests.support import CORPUS, by, codes, configure, table, times, tokens
from tools.pilog import Log, iso, ms
from tools.worklog import work_record, write_worklog

MINUTE = 60_000
NINE = ms("2026-11-02T09:00")
EXPECTED = json.loads((CORPUS / "kankaku" / "expected.json").read_bytes())["logs"]


def record(first, last, waiting=0, **fields):
    """Times are minutes after nine o'clock."""
    return work_record(
        NINE + round(first * MINUTE), NINE + last * MINUTE, waiting * MINUTE, **fields
    )


def child(first, last, **fields):
    return record(first, last, **{"role": "subagent", "pid": 5000, "parentPid": 4100} | fields)


@pytest.fixture
def work(cli):
    def work(*records, options=()):
        write_worklog(Path(), records)
        return cli.json("history", "--project-dir", ".", *options)["work"]

    return work


def minutes(row):
    return [value / MINUTE for value in times(row)]


@pytest.mark.parametrize("log", EXPECTED)
def test_tasks_sessions_and_orphans_equal_kankakus_own(cli, log):
    wanted, source = EXPECTED[log]["rules_0.5"], f"--worklog={CORPUS / 'kankaku' / log}"
    tasks, work = table(cli.output("csv", "tasks", source)), cli.json("history", source)["work"]
    assert [(row["id"], times(row), row["status"], int(row["subagents"])) for row in tasks] == [
        (task["id"], times(task), task["status"], len(task["subagents"]))
        for task in wanted["tasks"]
    ]
    costs = [Decimal(str(task["usage"]["cost"])) for task in wanted["tasks"]]
    assert [Decimal(row["reportedCost"]) for row in tasks] == costs
    assert [(row["id"], times(row)) for row in work["sessions"]] == [
        (session["sessionId"], times(session)) for session in wanted["sessions"]
    ]
    assert times(work) == [
        sum(column) for column in zip(*map(times, wanted["sessions"]), strict=True)
    ]
    assert [row["id"] for row in work["setAside"]] == wanted["orphans"] + wanted["uncertain"]
    assert (work["orphans"], work["uncertain"]) == (
        len(wanted["orphans"]),
        len(wanted["uncertain"]),
    )
    assert b"CANARY" not in cli.html("global", source) + cli.output("json", "history", source)


@pytest.mark.parametrize(
    ("records", "wanted"),
    [
        ([record(0, 10, 2), record(10, 20, 3)], [20, 5, 15]),
        ([record(0, 10, 2), record(5, 30, 1)], [30, 3, 27]),
        ([record(0, 10, 9), record(1, 10, 2)], [10, 3, 7]),  # no less than the larger task
        ([record(0, 10, 9), record(0, 10, 9, pid=2)], [10, 9, 1]),
        ([record(0, 10, 99)], [10, 10, 0]),
        ([record(10, 5)], [0, 0, 0]),
        ([record(0, 10), child(5, 30), child(6, 8)], [30, 0, 30]),
    ],
)
def test_overlapping_tasks_are_a_union_less_waiting(work, records, wanted):
    assert minutes(work(*records)) == wanted


def test_roles_are_unions_too(work):
    roles = by("name", work(record(0, 10, 1), child(2, 8), child(4, 12))["roles"])
    assert (minutes(roles["orchestrator"]), minutes(roles["subagent"])) == ([10, 1, 9], [10, 0, 10])


SPAN = {"subagents": [{"profile": "gentle-pi"}]}
REFERENCE = {"parentPid": 1, "orchestratorRef": {"pid": 4100, "startedAt": iso(NINE)}}


@pytest.mark.parametrize(
    ("records", "children"),
    [
        ([record(0, 10), child(10, 11)], [1]),
        ([record(0, 10), child(10.05, 11)], [0]),
        ([record(0, 10, **SPAN), child(10.05, 11)], [1]),
        ([record(0, 10, **SPAN), child(10.1, 11)], [0]),
        ([record(0, 10, **SPAN), child(10.05, 11, profile="other")], [0]),
        ([record(0, 10, **SPAN), child(1, 2), child(10.05, 11)], [1]),
        ([record(0, 10), record(1, 10), child(5, 6)], [0, 1]),
        ([record(0, 10), record(1, 10, project="/x"), child(5, 6)], [1, 0]),
        ([record(0, 10, project="/x", **SPAN), record(1, 10), child(5, 6)], [1, 0]),
        ([record(0, 10, machine="a"), child(5, 6, machine="b")], [0]),
        ([record(0, 10, machine="a"), child(5, 6)], [1]),
        ([record(0, 1), record(2, 3), child(50, 60, **REFERENCE)], [0, 1]),
        ([record(0, 1, **SPAN), record(2, 3), child(50, 60, **REFERENCE)], [1, 0]),
        ([record(-5, -4), child(50, 60, **REFERENCE)], [0]),
    ],
)
def test_children_find_their_orchestrator(work, records, children):
    result = work(*records)
    assert [task["subagents"] for task in result["tasks"]] == children
    assert result["orphans"] == len(records) - len(children) - sum(children)


def test_forwarded_usage_counts_only_for_children_without_a_record(work):
    span = {"profile": "p", "forwardedUsage": {"cost": 1}}
    result = work(
        record(0, 10, subagents=[span, span]), child(1, 2, profile="p", usage={"cost": 0.25})
    )
    assert result["tasks"][0]["reportedCost"] == "1.250000000"


def test_matching_takes_steps_in_proportion_to_the_records_even_with_one_pid(work, monkeypatch):
    steps = Counter()
    original = matching._same_machine
    monkeypatch.setattr(matching, "_same_machine", lambda *a: steps.update("n") or original(*a))
    pairs = [
        (
            record(n * 9, n * 9 + 2),
            child(n * 9 + n % 2 * 3, n * 9 + 5, **REFERENCE | {"parentPid": 4100}),
        )
        for n in range(1000)
    ]
    assert work(*(one for pair in pairs for one in pair))["orphans"] == 0
    assert steps["n"] <= 2000


@pytest.mark.parametrize(
    "change",
    [
        {"wallMs": -1},
        {"role": "boss"},
        {"pid": "7"},
        {"prompt": 7},
        {"settledAt": "soon"},
        {"settledAt": "8999-12-31T00:00:00Z"},
    ],
)
def test_an_invalid_record_is_skipped_and_reported(cli, change):
    path = write_worklog(Path(), [record(0, 10, prompt="\ud83d"), record(20, 30) | change])
    report = cli.json("global", "--worklog", path)
    assert (minutes(report["work"])[2], codes(report)) == (10, {"invalid-work-record": 1})


def test_a_log_given_twice_counts_once(cli):
    old = write_worklog(Path("old"), [child(1, 20)])
    new = write_worklog(Path("new"), [child(1, 20), record(0, 10, 4)])
    work = cli.json("global", "--worklog", new, "--worklog", old, "--project-dir", "new")["work"]
    assert (minutes(work), work["orphans"]) == ([20, 4, 16], 0)


def test_logs_are_found_through_the_sessions_and_never_add_to_their_usage(
    cli, sessions, monkeypatch
):
    log = Log(cwd=str(Path.cwd()))
    log.turn((100, 0, 0, 0))
    log.write(sessions)
    usage = {"input": 100, "cost": 0.5}
    known = record(0, 10, sessionId=log.id, project=log.cwd, usage=usage)
    write_worklog(Path(), [known, record(20, 25, sessionId="claude", usage=usage)])

    def measured(*options):
        return cli.json("global", *options)["work"]["measuredMs"] / MINUTE

    report = cli.json("global")
    assert (tokens(report["totals"]), report["work"]["inferredMs"]) == (100, 0)
    assert report["work"]["withoutSession"] == {"records": 1, "tokens": 100, "cost": "0.500000000"}
    assert (measured(), measured("--no-discover")) == (15, 0)
    assert cli.json("current")["work"]["measuredMs"] == 10 * MINUTE
    Path(".kankaku").rename("moved")
    assert (measured(), measured("--no-archive")) == (15, 0)
    for value in (" moved ", str(Path("moved").absolute())):
        monkeypatch.setenv("KANKAKU_DIR", value)
        assert (measured(), measured("--no-archive")) == (15, 15)


def test_time_is_a_union_for_each_person_and_a_sum_over_people(cli):
    write_worklog(Path("ann"), [record(0, 10), record(5, 15)])
    write_worklog(Path("bo"), [record(0, 20)])
    options = "global", "--project-dir", "ann", "--project-dir", "bo"
    assert minutes(cli.json(*options)["work"])[2] == 20
    configure('[people]\nAnn = "ann"\nBo = ["./bo"]')
    work = cli.json(*options)["work"]
    assert {row["name"]: minutes(row)[2] for row in work["people"]} == {"Ann": 15, "Bo": 20}
    assert minutes(work)[2] == 35


def test_a_task_is_split_at_midnight_with_its_waiting_in_proportion(work):
    late = work_record("2026-11-30T22:30", "2026-11-30T23:10", 4 * MINUTE)
    days = work(late, options=["--tz", "Europe/Berlin"])["days"]
    assert [(day["date"], minutes(day), day["active"]) for day in days] == [
        ("2026-11-30", [30, 3, 27], ["23:30-24:00"]),
        ("2026-12-01", [10, 1, 9], ["00:00-00:10"]),
    ]
    assert minutes(work(late, options=["--tz", "Europe/Berlin", "--month", "2026-12"])) == [
        10,
        1,
        9,
    ]


CLOCK_CHANGES = [
    ("Europe/Berlin", "2025-03-29"),
    ("America/New_York", "2025-11-01"),
    ("America/Santiago", "2025-09-06"),  # midnight does not exist
    ("America/Havana", "2025-11-01"),  # midnight happens twice
    ("Australia/Lord_Howe", "2025-10-03"),  # by half an hour
]


@given(
    st.sampled_from(CLOCK_CHANGES),
    st.lists(st.tuples(st.integers(0, 3000), st.integers(1, 1700)), min_size=1, max_size=8),
)
def test_days_equal_a_count_of_busy_minutes_across_clock_changes(work, change, tasks):
    zone, start = change[0], ms(change[1]) // MINUTE
    busy = {start + first + minute for first, length in tasks for minute in range(length)}
    local = (datetime.fromtimestamp(minute * 60, UTC).astimezone(ZoneInfo(zone)) for minute in busy)
    wanted = Counter(moment.date().isoformat() for moment in local)
    records = [work_record((start + a) * MINUTE, (start + a + n) * MINUTE) for a, n in tasks]
    result = work(*records, options=["--tz", zone])
    assert {day["date"]: day["workMs"] // MINUTE for day in result["days"]} == wanted
    assert result["workMs"] == len(busy) * MINUTE


def test_waiting_of_unknown_time_never_erases_what_other_tasks_prove(work):
    steady = [record(5 + 30 * n, 25 + 30 * n) for n in range(16)]
    result = work(*steady, record(0, 481, 479, pid=2))
    assert minutes(result) == [481, 161, 320]
    assert minutes(result["tasks"][0]) == [481, 479, 2]


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(1, 4), st.integers(0, 4)), max_size=4))
def test_overlapping_work_is_the_least_that_satisfies_every_record(work, tasks):
    choices = [combinations(range(a, a + n), max(n - wait, 0)) for a, n, wait in tasks]
    least = min(len(set().union(*placed)) for placed in product(*choices))
    records = (record(a, a + n, wait, pid=pid) for pid, (a, n, wait) in enumerate(tasks))
    assert minutes(work(*records))[2] == least


def test_no_work_is_put_on_a_day_when_nothing_ran(work):
    weekend = work_record("2026-11-06T23:00", "2026-11-09T01:00", (50 * 60 - 10) * MINUTE)
    assert [minutes(day)[2] for day in work(weekend)["days"]] == [5, 0, 0, 5]


@pytest.mark.parametrize("tool", ["ask_user_question", "bash"])
def test_measured_waiting_goes_where_the_session_shows_it(work, sessions, tool):
    log = Log("2026-11-30T17:00")
    log.prompt(0)
    log.reply(tools=[tool], took_ms=9 * MINUTE)
    log.result(16 * 60 * MINUTE)
    log.reply(took_ms=MINUTE)
    log.write(sessions)
    result = work(work_record("2026-11-30T17:00", log.now, 16 * 60 * MINUTE, sessionId=log.id))
    assert [minutes(day)[2] for day in result["days"]] == [9, 1]
