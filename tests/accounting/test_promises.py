"""The seven promises, as properties over generated histories."""

import json
import socket
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.checks import assert_adds_up, figures
from tests.histories import World, steps
from tests.support import configure, cost, tokens
from tools.pilog import ms, to_line

zones = st.sampled_from(["UTC", "Asia/Kathmandu", "America/Los_Angeles"])
CLIENTS = '[clients.acme]\nprojects = "acme-api"\nrate = 90\nshow_sessions = true\n'
TABLES = ("ledger", "days", "models", "projects", "sessions", "tasks")


@given(steps)
def test_every_request_is_counted_once(cli, sessions, steps):
    world = World().play(steps)
    world.write(sessions)
    report = cli.json("history", "--strict")
    assert (tokens(report["totals"]), cost(report["totals"]) * 10**9) == (world.tokens, world.nanos)
    row = report["sessions"][-1]
    assert cli.json("session", row["id"])["totals"] == row["usage"]


@given(steps, zones, st.integers(0, 3))
def test_breakdowns_and_adjacent_ranges_add_up(cli, sessions, steps, zone, days):
    World().play(steps).write(sessions)
    cut = date(2026, 11, 2) + timedelta(days)
    ranges = [], ["--to", cut], ["--from", cut + timedelta(1)]
    whole, early, late = (cli.json("history", "--tz", zone, *range) for range in ranges)
    for report in (whole, early, late):
        assert_adds_up(report)
    assert figures(early["totals"], late["totals"]) == figures(whole["totals"])
    logged = [report["reconciliation"]["logged"] for report in (whole, early, late)]
    assert figures(*logged[1:]) == figures(logged[0])
    assert early["work"]["workMs"] + late["work"]["workMs"] == whole["work"]["workMs"]


@given(steps)
def test_bytes_do_not_depend_on_place_or_cache(cli, sessions, tmp_path, steps):
    world = World().play(steps)
    world.write(sessions)
    world.write(tmp_path / "elsewhere")
    cold = cli.output("json", "history")
    assert cli.output("json", "history") == cold
    assert cli.output("json", "history", "--no-cache", "--session-dir", tmp_path) == cold


@given(steps, steps, zones, st.integers(1, 400))
def test_a_closed_period_stays_closed(cli, sessions, monkeypatch, before, after, zone, torn_at):
    configure(CLIENTS)
    world = World().play(before)
    monkeypatch.setenv("PI_SESSION_FILE", str(world.write(sessions)[0]))
    november = "--month", "2026-11", "--tz", zone
    targets = [
        *(["global"], ["history"], ["history", "--project", "/home/dev/shop"]),
        *(["current"], ["current", "--scope", "tree"], ["statement", "--client", "acme"]),
    ]

    def everything():
        outputs = [cli.output("json", *target, *november) for target in targets]
        outputs += [cli.html("global", *november)]
        return outputs + [cli.output("csv", table, *november) for table in TABLES]

    closed = everything()
    world.now, world.projects = ms("2026-12-02"), ("/srv/shop", "/home/dev/acme-api")
    first_file, *_ = world.play(after).write(sessions)
    with first_file.open("ab") as file:
        world.logs[0].now = world.now
        file.write(to_line(world.logs[0].reply())[:torn_at])
    assert everything() == closed


@given(steps)
def test_nothing_private_leaves_or_is_cached(cli, sessions, home, steps):
    world = World().play(steps)
    world.write(sessions)
    outputs = [cli.output("csv", "ledger"), cli.output("json", "history")]
    outputs += [cli.html("session", world.logs[-1].id)]
    assert not [word for word in (b"CANARY", b"/home/") if word in b"".join(outputs)]
    assert not [
        path for path in (home / "cache").rglob("*.sqlite") if b"CANARY" in path.read_bytes()
    ]


@given(steps)
def test_another_clients_logs_change_no_byte_of_a_statement(cli, sessions, steps):
    configure(CLIENTS + '[clients.shop]\nprojects = "shop"')
    world = World().play(steps)
    world.write(sessions)
    statement = "statement", "--client", "acme"
    with_others = cli.output("json", *statement), cli.html(*statement)
    world.logs = [log for log in world.logs if log.cwd.endswith("acme-api")]
    world.children = [log for log in world.children if log.cwd.endswith("acme-api")]
    world.write(sessions)
    assert (cli.output("json", *statement), cli.html(*statement)) == with_others


@given(steps)
def test_what_was_never_logged_is_null(cli, sessions, steps):
    world = World().play(steps)
    for log in world.logs + world.children:
        for entry in log.entries:
            entry.get("message", {}).pop("durationMs", None)
    world.write(sessions)
    report = cli.json("global")
    assert (report["totals"]["tokens"]["reasoning"], report["environment"]["tools"]) == (None, [])
    assert {tool["durationMs"] for tool in report["tools"]} <= {None}
    assert {row["presence"] for row in report["integrations"]} == {"unknown"}


@given(steps)
def test_logs_are_only_read_and_no_socket_is_opened(cli, sessions, monkeypatch, steps):
    monkeypatch.setattr(socket, "socket", lambda *_: pytest.fail("a socket was opened"))
    World().play(steps).write(sessions)

    def state():
        return {
            path: (path.stat().st_mtime_ns, path.stat().st_size)
            for path in sessions.parent.rglob("*")
        }

    before = state()
    cli.output("snapshot", "global", "-o", "out.html")
    assert json.loads(cli.output("json", "history"))["sessions"]
    assert cli("verify", "out.html").code == cli("doctor").code == 0
    assert state() == before
