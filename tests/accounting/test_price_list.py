"""Charges for each call, `pisnap prices`, a user's own table, and what `doctor` says of prices."""

import json
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from pisnap.prices import export
from pisnap.prices.table import shipped_table
from tests.agent_logs import Claude, Codex, save, stamp, uuid7
from tests.support import CORPUS, cells, configure

SONNET = "claude-sonnet-4-6"  # $15 for a million tokens of output


def claude(model=SONNET, output=100_000, **usage):
    log = Claude(model).route("key").turn(0, output)
    log.lines[-1]["message"]["model"] = model
    log.lines[-1]["message"]["usage"] |= usage
    return log


def searching(count):
    return claude(server_tool_use={"web_search_requests": count})


def with_total(log, cost, *, output=100_000, searches=0, is_unknown=False):
    usage = {"outputTokens": output, "webSearchRequests": searches, "costUSD": cost}
    total = {"startTime": 1, "modelUsage": {log.id: usage}, "hasUnknownModelCost": is_unknown}
    log.lines.append({"type": "cost-state", **total})
    return log


def costs(cli):
    """The effective cost, and the cost that no logged request shows."""
    report = cli.json("history")
    unlogged = report["unlogged"] or {"cost": 0}
    return Decimal(report["totals"]["cost"]["effective"]), Decimal(unlogged["cost"])


def about_prices(cli, *options):
    return cli("doctor", *options).text.partition("\nPrices\n")[2].partition("\nProblems")[0]


@pytest.mark.parametrize("has_total", [False, True])
def test_a_requests_searches_are_charged_once_also_from_the_archive(cli, home, has_total):
    log = with_total(searching(5), 1.55, searches=5) if has_total else searching(5)
    path = log.save(home / ".claude")
    assert costs(cli) == (Decimal("1.55"), 0)
    path.unlink()
    assert costs(cli) == (Decimal("1.55"), 0)


@pytest.mark.parametrize(("in_total", "wanted"), [(None, "0.03"), (3, "0.03"), (4, "0.04")])
def test_the_searches_of_a_request_that_is_never_logged_count_once(cli, home, in_total, wanted):
    log = claude()
    log.lines[-1]["message"]["content"] = [{"type": "tool_use", "id": "t", "name": "WebSearch"}]
    result = [{"type": "tool_result", "tool_use_id": "t"}]
    log.prompt(20, result, toolUseResult={"searchCount": 3})
    path = (with_total(log, 1.53, searches=in_total) if in_total else log).save(home / ".claude")
    assert costs(cli) == (Decimal("1.5"), Decimal(wanted))
    path.unlink()
    assert costs(cli) == (Decimal("1.5"), Decimal(wanted))


@pytest.mark.parametrize("searcher", [SONNET, "claude-haiku-4-5"])
def test_a_saved_outputs_result_has_the_searches_with_their_request(cli, home, searcher):
    call = {"type": "tool_use", "id": "t", "name": "WebSearch"}
    usage = {"input_tokens": 0, "output_tokens": 100_000}
    answer = {"id": "m", "model": SONNET, "content": [call], "usage": usage}
    found = {"content": [{"type": "tool_result", "tool_use_id": "t"}]}
    spent = {SONNET: {"outputTokens": 100_000}}
    spent.setdefault(searcher, {}).update(inputTokens=100_000, webSearchRequests=3)
    lines = [
        {"type": "assistant", "message": answer},
        {"type": "user", "message": found, "tool_use_result": {"searchCount": 3}},
        {"type": "result", "modelUsage": spent, "model_usage_since_last_result": spent},
    ]
    common = {"session_id": "s", "timestamp": stamp(0)}
    report = cli.json("history", "--logs", save(home / "ci.jsonl", [x | common for x in lines]))
    wanted = Decimal("1.83" if searcher == SONNET else "1.63")
    assert (Decimal(report["totals"]["cost"]["effective"]), report["unlogged"]) == (wanted, None)


def test_codex_pays_for_a_search_but_not_for_opening_a_page(cli, home):
    log = Codex(0).event("task_started", 1, turn_id=uuid7(1))
    for kind in ("search", "open_page", "search"):
        log.add("response_item", 1, type="web_search_call", action={"type": kind})
    log.old_turn(1, 100_000).turn(50, 100_000).save(home / ".codex")
    log.fork(200).save(home / ".codex")
    assert costs(cli) == (Decimal("6.02"), 0)


@pytest.mark.parametrize(
    ("tier", "model", "wanted"),
    [
        *(("fast", "gpt-5.5", "7.5"), ("priority", "gpt-5.5", "7.5"), ("default", "gpt-5.5", "3")),
        *(("ultrafast", "gpt-6.2-sol", "3"), ("priority", "gpt-5.4-mini", "0.45")),
    ],
)
def test_codexs_tier_is_priced_where_codex_sends_it(cli, home, tier, model, wanted):
    log = Codex(0).event("thread_settings_applied", 0, thread_settings={"service_tier": tier})
    log.turn(1, 100_000).lines[-3]["payload"]["model"] = model
    log.save(home / ".codex")
    assert costs(cli) == (Decimal(wanted), 0)


@pytest.mark.parametrize(("line", "wanted"), [("", "1.05"), ('search = "0.002"', "1.01")])
def test_an_own_price_keeps_the_tables_fee_unless_it_has_one(cli, home, line, wanted):
    searching(5).save(home / ".claude")
    configure(f'[[prices]]\nmodel = "*"\nfrom = 2026-01-01\ninput = 1\noutput = 10\n{line}')
    assert costs(cli) == (Decimal(wanted), 0)


@pytest.mark.parametrize(
    ("terms", "fee", "total"),
    [("", "0.01", "1.55"), ('markup = "folded"\nmarkup_percent = 20', "0.012", "1.86")],
)
def test_a_statement_shows_its_searches_and_its_folder_verifies(cli, home, terms, fee, total):
    searching(5).save(home / ".claude")
    configure(f'[clients.acme]\nprojects = ["/home/dev/acme-api"]\n{terms}')
    page = cli.page("statement", "--client=acme", "--month=2026-10")
    [searches] = (row for row in cells(page, "prices") if "Web searches" in row[0])
    assert searches[1:3] == ["5", fee]
    cli.output("close", "--month=2026-10", "--output=books", "--accept=deleted-logs")
    (evidence,) = Path("books").rglob("evidence.json")
    assert f"Total: {total} USD" in cli.output("verify", evidence.parent).decode()


def test_the_list_gives_each_price_its_source_and_an_entry_that_mends_a_gap(cli, home):
    for model in (SONNET, "glm-5.1", "claude-sonnet-9", "qwen3:30b"):
        claude(model).save(home / ".claude")

    def listed():
        text = cli.output("prices").decode()
        return text, {" ".join(line.split()) for line in text.splitlines()}

    text, rows = listed()
    assert rows >= {
        "anthropic/claude-sonnet-4-6 100,000 3 15 0.3 3.75 6 the table",
        "anthropic/claude-sonnet-9 100,000 - - - - - NO PRICE",
        "gateway/glm-5.1 100,000 1.4 4.4 0.26 1.4 1.4 the table, as zai/glm-5.1",
        "gateway/qwen3:30b 100,000 - - - - - local, so free",
    }
    assert text.count("[[prices]]") == 1
    assert "anthropic/claude-sonnet-9 has no price (100,000 tokens)" in about_prices(cli)
    configure(text[text.index("[[prices]]") :].replace("...", "2"))
    assert "anthropic/claude-sonnet-9 100,000 2 2 2 2 2 [[prices]]" in listed()[1]
    assert "no price" not in about_prices(cli)


def test_an_exported_table_prices_a_model_that_pisnap_does_not_know(cli, home):
    claude("claude-sonnet-9").save(home / ".claude")
    configure('price_table = "./prices.json"')
    assert "price_table" in cli("prices", "--export", "prices.json").err
    assert b'"effective": "0.0' in cli.output("json", "history")
    table = json.loads(Path("prices.json").read_bytes()) | {"name": "newer", "issued": "2020-01-01"}
    next(m for m in table["vendors"][0]["models"] if SONNET in m["names"])["names"] = [
        "claude-sonnet-9"
    ]
    Path("prices.json").write_text(json.dumps(table), "utf-16")
    assert costs(cli) == (Decimal("1.5"), 0)
    assert cli.json("history")["prices"]["table"] == "newer"
    assert f"days old; pisnap's own, of {shipped_table().issued}, is newer" in about_prices(cli)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: None,
        lambda text: text[:500],
        lambda text: "[]",
        lambda text: text.replace("prices/1", "prices/2"),
        lambda text: text.replace('"input":', '"input":-', 1),
        lambda text: text.replace('"1.1"', '"NaN"'),
        lambda text: text.replace('"name":"', '"name":"\\u001b'),
    ],
)
def test_a_table_that_is_missing_or_damaged_is_refused(cli, change):
    if text := change(Path(export.__file__).with_name("table.json").read_text()):
        Path("prices.json").write_text(text)
    configure('price_table = "./prices.json"')
    result = cli("json", "history")
    assert (result.code, "pisnap prices --export" in result.err) == (2, True)


def test_a_later_genai_prices_is_dated_today_and_an_earlier_one_is_refused(cli, monkeypatch):
    monkeypatch.setattr(export, "version", lambda _: "0.10.0")
    assert json.loads(export.make_table(date(2027, 2, 3)))["issued"] == "2027-02-03"
    monkeypatch.setattr(export, "version", lambda _: "0.0.70")
    assert "0.0.70 is older" in cli("prices", "--export", "prices.json").err


def test_an_export_without_the_extra_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "genai_prices", None)
    monkeypatch.delitem(sys.modules, "pisnap.prices.export")
    result = cli("prices", "--export", "prices.json")
    assert (result.code, "pisnap[prices]" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("total", "said"),
    [
        ({"cost": 1.5}, None),
        ({"cost": 3.0, "output": 200_000}, None),  # with calls that are not logged
        ({"cost": 1.55, "searches": 5}, None),
        ({"cost": 9.0, "is_unknown": True}, None),
        ({"cost": 3.0}, "it says $3.00 where these prices give $1.50"),
        ({"cost": 1.2}, "it says $1.20 where these prices give $1.50"),
    ],
)
def test_doctor_holds_claude_codes_total_against_the_prices(cli, home, total, said):
    with_total(claude(), **total).save(home / ".claude")
    found = [line for line in about_prices(cli).splitlines() if "running total" in line]
    assert [line.rpartition(": ")[2] for line in found] == [said] * bool(said)
    assert all(SONNET in line for line in found)


def test_the_real_programs_totals_agree_with_the_table(cli):
    homes = (f"--claude-dir={path}" for path in (CORPUS / "claude").iterdir())
    found = about_prices(cli, *homes)
    assert "old" in found
    assert "running total" not in found
