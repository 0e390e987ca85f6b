"""Team boards."""

import json

import pytest

from tests.support import CORPUS, by, codes, configure, write
from tools.pilog import Log, ms
from tools.teams import write_card

BOARDS = f"--agent-dir={CORPUS / 'board' / 'agent'}"
EXPECTED = json.loads((CORPUS / "board" / "expected.json").read_bytes())["boards"]
HOUR = 3_600_000
CREATED = "backlog", "2026-11-02T08:00"


def at(lane, hour):
    return lane, f"2026-11-02T{hour:02d}:00"


@pytest.fixture
def agent(sessions):
    return sessions.parent


@pytest.mark.parametrize("path", EXPECTED)
def test_the_round_equals_the_boards_own(cli, path):
    wanted = EXPECTED[path]
    arguments = "global", BOARDS, "--as-of", wanted["nowIso"], "--strict"
    board = by("key", cli.json(*arguments)["boards"])[path.rpartition("/")[2]]
    round = board["round"]
    owners = [{key: owner[key] for key in ("label", "cards", "done")} for owner in round["owners"]]
    groups = round | {"owners": owners, "unwritten": round["idle"], "archivable": []}
    assert {name: groups[name] for name in wanted["round"]} == wanted["round"]
    assert (round["offered"], board["archived"]) == (wanted["offered"], wanted["archived"])
    assert {row["id"]: row["on"] for row in round["waiting"]} == wanted["waitingOn"]
    assert [card["id"] for card in board["dropped"]] == wanted["ended"]
    for output in (cli.html(*arguments), cli.output("json", *arguments)):
        assert b"CANARY" not in output
        assert b"/home/" not in output


@pytest.mark.parametrize(("as_of", "idle"), [("09:29:59.999", []), ("09:30", ["1"])])
def test_a_card_is_idle_after_thirty_minutes(cli, agent, as_of, idle):
    write_card(agent, 1, CREATED, at("execute", 9))
    cli.output("snapshot", "global", "--as-of", f"2026-11-02T{as_of}", "-o", "saved.html")
    assert (
        cli.json("global", "--as-of", f"2026-11-02T{as_of}")["boards"][0]["round"]["idle"] == idle
    )
    assert cli("verify", "saved.html").code == 0


def test_a_board_is_labelled_by_a_folders_hash_or_by_an_owners_session(cli, agent, sessions):
    inside, worktree = Log(cwd="/home/dev/acme-api/src"), Log(cwd="/home/dev/wt")
    write(sessions, inside, worktree)
    write_card(agent, 1, CREATED)
    write_card(agent, 1, CREATED, at("execute", 9), session=worktree.id, repository="/elsewhere")
    write_card(agent, 1, CREATED, repository="/unknown")
    assert {board["project"] for board in cli.json("global")["boards"]} == {"acme-api", "wt", None}
    assert [board["project"] for board in cli.json("global", "--project", "wt")["boards"]] == ["wt"]


def test_lane_and_cycle_times_come_from_the_log_and_are_flagged_where_it_is_incomplete(cli, agent):
    moves = CREATED, at("plan", 9), at("blocked", 11), at("execute", 14), at("done", 18)
    write_card(
        agent, 1, *moves, landed={"sha": "abc1234", "at": ms("2026-11-02T18:00")}, folder="archive"
    )
    write_card(agent, 2, at("execute", 10), at("done", 11), logDropped=3)
    (board,) = cli.json("global")["boards"]
    assert [lane["timeMs"] for lane in board["lanes"]] == [HOUR, 2 * HOUR, 5 * HOUR, 3 * HOUR, None]
    facts = [(card["cycleMs"], card["commit"], card["logComplete"]) for card in board["cards"]]
    assert facts == [(9 * HOUR, "abc1234", True), (None, None, False)]


def test_a_closed_month_survives_later_moves_notes_cards_and_archiving(cli, agent):
    write_card(agent, 1, CREATED, at("execute", 9), session="one")
    finished = write_card(agent, 2, CREATED, at("execute", 9), at("done", 10), session="two")
    november = "global", "--month", "2026-11"
    closed = cli.html(*november)
    assert cli.json(*november)["boards"][0]["round"]["done"] == ["2"]

    later = ("done", "2026-12-03")
    landed = {"sha": "abc1234", "at": ms("2026-12-03")}
    write_card(
        agent, 1, CREATED, at("execute", 9), later, session="other", planPath="/p", landed=landed
    )
    finished.unlink()
    write_card(agent, 2, CREATED, at("execute", 9), at("done", 10), session="two", folder="archive")
    write_card(agent, 3, ("backlog", "2026-12-04"))
    write_card(agent, 1, ("backlog", "2026-12-04"), repository="/new")
    assert cli.html(*november) == closed


def test_a_card_gets_what_its_session_spent_while_holding_nothing_else(cli, agent, sessions):
    log = Log("2026-11-02T08:00")
    for hour, count in ((8, 1), (9, 10), (10, 100), (11, 1000), (12, 10_000)):
        log.now = ms(f"2026-11-02T{hour:02d}:58")
        log.prompt(0)
        log.reply((count * 1000, 0, 0, 0), took_ms=60_000)
    write(sessions, log)
    write_card(agent, 1, CREATED, at("execute", 9), at("done", 11), session=log.id)
    write_card(agent, 2, CREATED, at("execute", 10), at("done", 12), session=log.id)
    (board,) = cli.json("global")["boards"]
    assert [(card["cost"], card["workMs"]) for card in board["cards"]] == [
        ("0.030000000", 60_000),
        ("3.000000000", 60_000),
    ]
    assert board["unallocatedCost"] == "30.303000000"
    assert board["round"]["owners"][0]["sessions"] == [log.id]


def test_a_statement_lists_delivered_cards_only_on_request_and_only_its_own(cli, agent, sessions):
    write(sessions, Log(id="ours"), Log(cwd="/home/dev/shop", id="theirs"))
    write_card(agent, 1, CREATED, at("done", 9), title="OURS", session="ours")
    write_card(agent, 2, CREATED, at("done", 9), title="THEIRS", session="theirs")
    for option, titles in (("", []), ("show_cards = true", [b"OURS"])):
        configure(f'[clients.acme]\nprojects = "acme-api"\n{option}')
        output = cli.html("statement", "--client", "acme") + cli.output(
            "json", "statement", "--client", "acme"
        )
        assert [title for title in (b"OURS", b"THEIRS") if title in output] == titles
    assert b"OURS" not in cli.html("global", "--redact")


@pytest.mark.parametrize(
    "fault",
    [
        {"v": 3},
        {"id": "7"},
        {"title": ""},
        {"lane": "limbo"},
        {"lane": "execute"},
        {"owner": {"label": "x"}},
        {"priority": "urgent"},
        {"dependsOn": ["1", "1"]},
        {"landed": {"sha": "abc1234", "at": 1}},
        {"updatedAt": "today"},
    ],
)
def test_an_invalid_card_is_skipped_and_counted(cli, agent, fault):
    good = write_card(agent, 1, CREATED, future="field")
    broken = write_card(agent, 2, CREATED)
    broken.write_text(json.dumps(json.loads(broken.read_text()) | fault))
    good.with_name(".tmp-1.json").write_text("{")
    report = cli.json("global")
    assert (report["boards"][0]["round"]["unassigned"], codes(report)) == (
        ["1"],
        {"invalid-card": 1},
    )


def test_times_in_seconds_and_whole_numbers_with_a_point_are_understood(cli, agent):
    seconds = ms("2026-11-02T08:00") / 1000
    write_card(agent, 1, CREATED, v=2.0, rev=1.0, createdAt=seconds, updatedAt=seconds)
    (board,) = cli.json("global", "--strict")["boards"]
    assert (board["asOf"][:16], board["cards"][0]["logComplete"]) == ("2026-11-02T08:00", True)


def test_the_field_at_fault_is_named_but_not_quoted(cli, agent):
    write_card(agent, 1, CREATED, priority="CANARY")
    message = cli("json", "global").err
    assert ("priority is missing or wrong" in message, "CANARY" in message) == (True, False)
