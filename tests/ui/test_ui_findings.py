"""From a finding to its sessions, and on to the requests that it counted."""

from decimal import Decimal

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from werkzeug.test import Client

import pisnap
from pisnap.ui.app import App
from pisnap.ui.guard import Guard
from pisnap.ui.reports import Logs
from tests.agent_logs import SHOP, Claude
from tests.histories import World, steps
from tests.serving import serving
from tests.support import cells, write
from tools.pilog import GPT, SONNET, Log, ms

MINUTE = 60_000


def dollars(text):
    return Decimal(text.strip("~$* ").replace(",", ""))


def last_cells(page, table, part="tbody"):
    rows = page.select(f"#{table}-table {part} tr:not(.group)")
    return [dollars(row.select("td")[-1].text) for row in rows]


def check_links(open, path):
    """Follow every link from a page's findings, and count those that lead to requests."""
    page, followed = open(path), 0
    links = page.select("#findings-table a")
    for link, cost in zip(links, last_cells(page, "findings"), strict=True):
        behind, requests = open(link["href"]), int(link.text.split()[0])
        if behind.select("#ledger"):
            check_ledger(behind, requests, cost)
            followed += 1
            continue
        assert dollars(behind.select_one("#finding-cost").text) == cost
        rows = behind.select("#sessions tbody tr")
        assert f"in {len(rows)} session" in link.text
        parts = [[dollars(cell.text) for cell in row.select("td")[-2:]] for row in rows]
        assert sum(count for count, _ in parts) == requests
        assert abs(sum(part for _, part in parts) - cost) <= Decimal("0.005") * (len(rows) + 1)
        for row, (count, part) in zip(rows, parts, strict=True):
            check_ledger(open(row.a["href"]), count, part)
            followed += 1
    return followed


def check_ledger(page, requests, cost):
    """A ledger has four decimals, and the figure that led to it may have two."""
    amounts, [total] = last_cells(page, "ledger"), last_cells(page, "ledger", "tfoot")
    assert len(amounts) == requests
    assert abs(sum(amounts) - total) <= Decimal("0.00005") * (len(amounts) + 1)
    assert abs(total - cost) <= Decimal(5).scaleb(cost.as_tuple().exponent - 1)


@pytest.fixture
def overnight(sessions):
    """Long prompts of $0.60 and $0.90 in October, and of $0.75 and $1.20 in November."""
    log, other = Log("2026-10-31T23:50"), Log("2026-11-03")
    log.turn((200_000, 0, 0, 0))
    log.turn((300_000, 0, 0, 0))
    log.turn((1000, 0, 0, 0))
    log.now += 20 * MINUTE
    log.turn((250_000, 0, 0, 0))
    log.add("session_info", name="Overnight")
    other.turn((400_000, 0, 0, 0))
    other.add("session_info", name="Tuesday")
    write(sessions, log, other)
    return log


def test_a_finding_leads_to_its_sessions_and_their_requests_within_the_range(overnight):
    with serving() as server:
        listed = server.follow(server.page("?month=2026-11"), "2 requests in 2 sessions")
        assert "more than 150,000 prompt tokens" in listed.select_one("main").text
        assert last_cells(listed, "long-context") == [Decimal("1.20"), Decimal("0.75")]
        part = server.follow(listed, "Overnight")
        assert (
            last_cells(part, "ledger") == last_cells(part, "ledger", "tfoot") == [Decimal("0.75")]
        )
        assert "1 request within the range" in part.select_one("#marked").text
        whole = server.follow(part, "3 requests", "#findings")
        assert last_cells(whole, "ledger", "tfoot") == [Decimal("2.25")]
        assert len(server.follow(whole, "All events").select("#ledger tbody tr:not(.group)")) == 8
        assert "not among the findings" in server.page("?finding=long-context&month=2026-09").text


def test_the_ledger_sorts_by_cost_and_keeps_its_finding(overnight):
    with serving() as server:
        by_cost = server.follow(server.page(f"sessions/{overnight.id}"), "Cost", "#ledger")
        costs = [row[-1] for row in cells(by_cost, "ledger")]
        assert costs[:5] == ["$0.9000", "$0.7500", "$0.6000", "$0.0030", ""]
        marked = server.follow(by_cost, "Very long contexts")
        assert [row[-1] for row in cells(marked, "ledger")] == costs[:3]
        in_order = server.follow(marked, "Time", "#ledger")
        assert last_cells(in_order, "ledger") == list(map(Decimal, ("0.60", "0.90", "0.75")))


def test_a_miss_is_marked_with_what_was_sent_again_and_not_with_its_whole_cost(sessions):
    log = Log()
    log.turn((0, 0, 0, 100_000))
    log.prompt(10 * MINUTE)
    log.reply((0, 10_000, 0, 120_000))
    write(sessions, log)
    with serving() as server:
        page = server.follow(server.page(f"sessions/{log.id}"), "1 request", "#findings")
    assert cells(page, "ledger")[-1][-2:] == ["$0.6000", "$0.3750"]


def test_a_session_that_went_on_in_another_project_has_a_part_in_each(tmp_path):
    log = Claude("c1")
    for at, tokens in enumerate((160_000, 170_000, 180_000)):
        log.turn(at * 60, 0).lines[-1]["message"]["usage"]["input_tokens"] = tokens
        log.cwd = SHOP
    log.save(tmp_path)
    with serving("--claude-dir", tmp_path) as server:
        parts = cells(server.page("?finding=long-context"), "long-context")
        assert [row[1:] for row in parts] == [["shop", "2", "$1.05"], ["acme-api", "1", "$0.48"]]
        assert check_links(server.page, "") == 2


def test_a_session_whose_log_is_gone_has_its_part_and_no_link(sessions):
    gone = Log()
    gone.turn((200_000, 0, 0, 0))
    write(sessions, gone.fork("2026-11-03", SHOP), Log("2026-11-01"))
    with serving() as server:
        page = server.page("?finding=long-context")
    assert [row[1:] for row in cells(page, "long-context")] == [["acme-api", "1", "$0.6000"]]
    assert page.select("tbody a") == []


@pytest.mark.parametrize("query", ["?finding=waste", "current?order=size"])
def test_an_unknown_choice_is_refused_with_the_known_ones(query):
    with serving("--demo") as server:
        assert "must be one of" in server.page(query, 400).text


@pytest.mark.parametrize("path", ["?month=2026-11", "?preset=14&model=*opus*", "current"])
def test_each_link_of_the_demos_findings_has_its_figure(path):
    with serving("--demo") as server:
        assert check_links(server.page, path) >= 1


class Wasteful(World):
    """Its prompts are long, and its tools often fail."""

    def _turn(self, log, dice, **fields):
        for _ in range(dice % 5):
            log.reply(self._serve(dice, SONNET), tools=["bash"])
            log.result(isError=True)
        model = (SONNET, GPT)[dice % 2]
        stop = {"stopReason": "error"} if dice % 7 == 0 and not fields.get("tools") else {}
        log.turn(self._serve(dice + 1, model), model, **fields, **stop)

    def _serve(self, dice, model):
        return 1 + dice % 977, 5000, dice % 3 * 60_000, 40_000 + dice % 2999


@settings(max_examples=15)
@given(steps, st.sampled_from(["", "from=2026-11-01", "to=2026-10-31", "model=*sonnet*"]))
def test_each_link_of_a_finding_has_its_figure(sessions, steps, choices):
    def open(path):
        reply = client.get(
            path.partition("#")[0],
            base_url="http://127.0.0.1:1",
            environ_base={"REMOTE_ADDR": "127.0.0.1"},
        )
        assert reply.status_code == 200, (path, reply.text)
        return BeautifulSoup(reply.text, "html.parser")

    world = Wasteful(now=ms("2026-10-31T23:45")).play(steps)
    world.write(sessions)
    logs = Logs(
        locations_of=None,
        locations=pisnap.Locations(session_dirs=(sessions,)),
        reading=pisnap.Reading(),
        query=pisnap.Query(),
        read_config=pisnap.Config,
        load_current=None,
    )
    client = Client(App(Guard(1, "token"), logs, print))
    check_links(open, f"/token/?{choices}")
    check_links(open, f"/token/sessions/{world.logs[-1].id}?{choices}")
