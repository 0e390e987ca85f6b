"""One person's attended time, when several clients claim it."""

from collections import Counter
from datetime import date, datetime, timedelta
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pisnap.billing.billable import Stint
from pisnap.billing.stints import claims_of, shared
from tests.contracts import MINUTE, NOVEMBER, PEOPLE, go_on, task
from tests.support import configure, table, write

ATTENDED = 'rate = 60\ntime = "attended"\n'


def agree(general="", **terms):
    clients = (f'[clients.{key}]\nprojects = "/p/{key}*"\n{text}\n' for key, text in terms.items())
    configure(
        f'[issuer]\nname = "S"\n[work]\nsilence_minutes = 1440\n{general}\n{"".join(clients)}'
    )


def minutes(cli, key, *options):
    report = cli.json("statement", "--client", key, *(options or NOVEMBER))
    return report["statement"]["time"]["rawMs"] / MINUTE


edges = st.lists(st.integers(0, 60), unique=True, max_size=8).map(sorted)


@given(st.dictionaries(st.sampled_from("abcd"), edges), st.integers(0, 60))
def test_each_claimed_millisecond_goes_to_one_claimant_and_shares_are_equal(drawn, cut):
    def stints(spans):
        return [Stint(date(2026, 11, 2), a, b - a, 1, "", "", "") for a, b in spans if a < b]

    def length(key, spans):
        return sum(stint.ms for stint in shared(stints(spans), key, claims))

    spans = {key: list(zip(at[::2], at[1::2], strict=False)) for key, at in drawn.items()}
    claims = claims_of({key: stints(own) for key, own in spans.items()})
    assert claims == claims_of({key: stints(spans[key]) for key in reversed(spans)})
    groups = Counter(
        frozenset(key for key, own in spans.items() if any(a <= ms < b for a, b in own))
        for ms in range(60)
    )
    got = {key: length(key, own) for key, own in spans.items()}
    assert sum(got.values()) == 60 - groups[frozenset()]
    for key, own in spans.items():
        due = [Fraction(ms, len(group)) for group, ms in groups.items() if key in group]
        assert sum(map(int, due)) <= got[key] <= sum(-(-share // 1) for share in due)
        halves = [half for a, b in own for half in ((a, min(b, cut)), (max(a, cut), b))]
        assert length(key, halves) == got[key]


def test_a_day_of_switching_is_billed_once(cli, sessions):
    for turn in range(30):
        start = datetime.fromisoformat("2026-11-03T09:00") + timedelta(minutes=3 * turn)
        write(sessions, task(start.isoformat(), 2, 0, f"/p/{('ada', 'bee', 'cyd')[turn % 3]}"))
    agree(ada=ATTENDED, bee=ATTENDED, cyd=ATTENDED)
    # They claim 0-83, 3-86 and 6-89: 77 minutes by three, twice 3 by two, and twice 3 alone.
    shares = [minutes(cli, key) * MINUTE for key in ("ada", "bee", "cyd")]
    assert shares == [1_810_000, 1_720_000, 1_810_000]
    assert sum(shares) == 89 * MINUTE
    assert len(table(cli.output("csv", "timesheet", *NOVEMBER, "-o", "-"))) == 3


@pytest.mark.parametrize(
    ("rounding", "total", "on_line", "in_method"),
    [
        ("", "10.00", "0:10:00 worked", "Time is not rounded"),
        (
            'rounding = { minutes = 15, mode = "up", per = "day" }',
            "15.00",
            "0:10:00 worked, 0:15:00 after rounding",
            "rounded up to a multiple of 15 minutes",
        ),
    ],
)
def test_only_agreed_rounding_bills_more_than_a_share_and_the_page_says_so(
    cli, sessions, rounding, total, on_line, in_method
):
    write(sessions, *(task("2026-11-03T09:00", 30, 0, f"/p/{key}") for key in "abc"))
    agree(**dict.fromkeys("abc", ATTENDED + rounding))
    rows = table(cli.output("csv", "statement", "--all-clients", *NOVEMBER))
    assert [row["amount"] for row in rows] == [total] * 3
    page = cli.page("statement", "--client=a", *NOVEMBER)
    assert on_line in page.text
    assert in_method in page.find(id="rounding").text


def test_a_closed_folder_with_shared_time_verifies_and_names_nobody_else(cli, sessions, tmp_path):
    write(sessions, task("2026-11-02T09:00", 30, 1, "/p/acme"))
    write(sessions, task("2026-11-02T09:07", 7, 1, "/p/zebra"))
    agree(acme=ATTENDED, zebra=ATTENDED)
    cli.output("close", *NOVEMBER, "--output", tmp_path / "books")
    folder = tmp_path / "books" / "2026-11" / "acme"
    assert "Total: 27.50 USD" in cli.output("verify", folder).decode()
    for file in folder.iterdir():
        assert not any(text in file.read_bytes() for text in (b"zebra", b"09:07", b"09:14"))


@pytest.mark.parametrize(
    ("other", "kept"),
    [
        ({"b": ATTENDED}, 15),
        ({"b": "rate = 60"}, 20),
        ({"b": ATTENDED + 'no_charge = [{ project = "/p/b", reason = "Ours" }]'}, 20),
        ({}, 20),
        ({"b": ATTENDED, "c": ATTENDED + 'sessions = "other"'}, 15),
    ],
    ids=["attended", "agent time", "no charge", "unassigned", "two clients match"],
)
def test_only_charged_attended_time_takes_a_share(cli, sessions, other, kept):
    write(sessions, task("2026-11-02T09:00", 20, 0, "/p/a"))
    write(sessions, task("2026-11-02T09:05", 10, 0, "/p/b", id="other"))
    agree(a=ATTENDED, **other)
    assert minutes(cli, "a") == kept


def test_agent_time_and_other_people_are_not_shared(cli, sessions):
    for key, person in (("a", "Ann"), ("b", "Bob"), ("c", "Ann")):
        write(sessions, task("2026-11-02T09:00", 20, 0, f"/p/{key}", by=person))
    agree(PEOPLE, a=ATTENDED, b=ATTENDED, c="rate = 60")
    assert [minutes(cli, key) for key in "abc"] == [20, 20, 20]


def test_a_filter_does_not_raise_a_share(cli, sessions):
    write(sessions, task("2026-11-02T09:00", 20, 0, "/p/a", id="mine"))
    write(sessions, task("2026-11-02T09:00", 20, 0, "/p/b"))
    agree(a=ATTENDED, b=ATTENDED)
    assert minutes(cli, "a", "--project", "/p/a") == minutes(cli, "a", "--session", "mine") == 10


def test_a_gap_into_the_next_month_takes_nothing_from_this_one(cli, sessions):
    write(sessions, go_on(task("2026-11-30T23:50", 4, 0, "/p/a"), 8, 3))  # away from :54 to :02
    write(sessions, task("2026-11-30T23:56", 5, 0, "/p/b"))
    agree(a=ATTENDED, b=ATTENDED)
    assert [minutes(cli, key) for key in "ab"] == [4, 4]
    assert [minutes(cli, key, "--month", "2026-12") for key in "ab"] == [2 + 0.5 + 1 + 3, 0.5]
    assert [minutes(cli, key, "--from", "2026-11-01") for key in "ab"] == [10.5, 4.5]
