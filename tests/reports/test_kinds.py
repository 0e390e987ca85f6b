"""The cost by kind of token. A million of Sonnet's cost $3, $15, $0.30 and $3.75, or $6."""

from decimal import Decimal

from bs4 import BeautifulSoup

from tests.agent_logs import Claude
from tests.checks import assert_adds_up
from tests.support import ROOT, cells, configure, write
from tools.pilog import LOCAL, Log, usage

K = 1000


def kinds(report):
    assert_adds_up(report)
    return {
        row["kind"]: (row["tokens"], row["cost"] and Decimal(row["cost"]))
        for row in report["costByKind"]
    }


def test_an_estimate_is_split_like_a_logged_cost_and_searches_have_a_row(cli, tmp_path):
    log = Claude("c1").turn(0, 0)
    log.lines[-1]["message"]["usage"] = {
        "input_tokens": 10 * K,
        "output_tokens": 20 * K,
        "cache_read_input_tokens": 100 * K,
        "cache_creation_input_tokens": 80 * K,
        "cache_creation": {
            "ephemeral_5m_input_tokens": 40 * K,
            "ephemeral_1h_input_tokens": 40 * K,
        },
        "server_tool_use": {"web_search_requests": 3},
    }
    log.save(tmp_path / "claude")
    session = "session", "c1", "--claude-dir", tmp_path / "claude"
    assert kinds(cli.json(*session)) == {
        "input": (10 * K, Decimal("0.03")),
        "cache-read": (100 * K, Decimal("0.03")),
        "cache-write": (80 * K, Decimal("0.39")),
        "output": (20 * K, Decimal("0.30")),
        "searches": (0, Decimal("0.03")),
    }
    page = cli.page(*session)
    assert cells(page, "buckets")[2:] == [
        ["Written to cache", "80,000", "~$0.3900"],
        ["of which for one hour", "40,000", ""],
        ["Output", "20,000", "~$0.3000"],
        ["Web searches (3)", "", "~$0.0300"],
    ]
    assert "about $0.39, went on writing to the cache" in page.select_one("#why").text
    assert "Written to cache 80K ~$0.3900" in " ".join(cli("tui", *session).text.split())


def test_a_row_has_the_tokens_of_the_requests_whose_cost_it_has(cli, sessions):
    log, read = Log(), (0, 0, 100 * K, 0)
    log.turn(read)
    log.turn(read, usage=usage(read) | {"cost": {"total": 0.5}})
    log.turn(read, usage=usage(read) | {"cost": {"total": 0}})
    log.turn((0, 7 * K, 0, 0), LOCAL)
    write(sessions, log)
    assert kinds(cli.json("global")) == {
        "input": (0, 0),
        "cache-read": (200 * K, Decimal("0.06")),
        "cache-write": (0, 0),
        "output": (0, 0),
        "unitemised": (100 * K, Decimal("0.50")),
        "unpriced": (7 * K, None),
    }
    assert cells(cli.page("global"), "buckets")[4:] == [
        ["Logged only as a total", "100,000", "$0.5000"],
        ["of which read from cache", "100,000", ""],
        ["With no price", "7,000", "unpriced"],
        ["of which output", "7,000", ""],
    ]


def test_an_overridden_cost_is_split_at_the_configured_prices(cli, sessions):
    log = Log()
    log.turn((100 * K, 100 * K, 0, 0))
    write(sessions, log)
    price = 'model = "*sonnet*"\ninput = "1"\noutput = "2"\noverride = true\nfrom = 2026-01-01'
    configure(f"[[prices]]\n{price}")
    found = kinds(cli.json("global"))
    assert (found["input"][1], found["output"][1]) == (Decimal("0.1"), Decimal("0.2"))


def test_older_json_with_estimates_sets_no_cost_beside_other_requests_tokens(cli):
    saved = ROOT / "tests" / "released" / "0.2-reports" / "reports" / "global.json"
    page = BeautifulSoup(cli.output("render", saved, "-o", "-"), "html.parser")
    assert {row[2] for row in cells(page, "buckets")} == {"not split"}
