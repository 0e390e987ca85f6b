"""render, diff, check and doctor, passing and failing."""

import re
from pathlib import Path

import pytest

from tests.support import configure, write
from tools.pilog import GPT, LOCAL, Log

NOVEMBER = "global", "--month", "2026-11"


@pytest.fixture
def logs(sessions):
    """$3 in acme-api on the 2nd, and $1.25 in shop on the 3rd."""
    acme, shop = Log("2026-11-02T09:00"), Log("2026-11-03T09:00", "/home/dev/shop")
    acme.turn((1_000_000, 0, 0, 0))
    shop.turn((1_000_000, 0, 0, 0), GPT)
    write(sessions, acme, shop)
    return acme, shop


def edit(file, old, new):
    data = Path(file).read_bytes()
    assert old in data
    Path(file).write_bytes(data.replace(old, new))


def test_render_can_change_the_theme(cli):
    cli.output("json", "global", "--demo", "-o", "saved.json")
    dark = cli.html("global", "--demo", "--theme", "dark")
    assert cli.output("render", "saved.json", "--theme", "dark", "-o", "-") == dark


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"report/1", b"report/2", "newer"),
        (b'"schema"', b'"scheme"', "not a pisnap report"),
        (b'"days": [', b'"days": ', "damaged"),
        (b'"generations": 2,', b'"generations": "two",', "activity.generations"),
        (b'"4.250000000"', b'"1.250000000"', "do not add up"),
        (b'"hours"', b'"novelty": 1, "hours"', "novelty"),
        (b'"hours"', b'"days": [], "hours"', "duplicate key 'days'"),
        (b'"unpriced"', b'"tot\\u0061l": 9, "unpriced"', "duplicate key 'total'"),
        (b'"clients": null,', b"", "clients: Field required"),
    ],
)
def test_a_newer_or_damaged_report_gets_a_clear_message(cli, logs, old, new, message):
    cli.output("json", *NOVEMBER, "-o", "saved.json")
    edit("saved.json", old, new)
    for arguments in (["render", "saved.json"], ["diff", "saved.json", "saved.json"]):
        result = cli(*arguments)
        assert (result.code, result.out) == (3, b"")
        assert message in result.err
    assert cli("verify", "saved.json").code == (3 if message == "newer" else 1)


@pytest.fixture
def changed(cli, logs, sessions):
    cli.output("json", *NOVEMBER, "-o", "a.json")
    log = Log("2026-11-04", "/home/dev/<b>|@team")
    log.path = "new.jsonl"
    log.turn((100_000, 0, 0, 0))
    write(sessions, log)
    cli.output("json", *NOVEMBER, "-o", "b.json")


def test_diff_lists_changes_with_deltas(cli, changed):
    assert cli("diff", "a.json", "a.json")[:2] == (0, b"The reports are equal.\n")
    result = cli("diff", "a.json", "b.json")
    assert result.code == 1
    rows = [re.split(r"\s{2,}", line) for line in result.text.splitlines()]
    assert ["totals", "cost", "$4.25", "$4.55", "+$0.30"] in rows
    assert ["day 2026-11-04", "tokens", "none", "100,000", "+100,000"] in rows
    assert "-$0.30" in cli("diff", "b.json", "a.json").text


def test_a_markdown_diff_keeps_names_inert(cli, changed):
    lines = cli("diff", "a.json", "b.json", "--format", "markdown").text.splitlines()
    assert r"| project \<b\>\|`@team` | cost | none | $0.30 | +$0.30 |" in lines


@pytest.mark.parametrize(("tolerance", "code"), [("0.30", 0), ("0.299999999", 1), ("1,5", 2)])
def test_a_tolerance_may_be_reached(cli, changed, tolerance, code):
    assert cli("diff", "a.json", "b.json", "--tolerance", tolerance).code == code


def test_diff_gives_an_unpriced_model_no_cost(cli, logs, sessions):
    cli.output("json", *NOVEMBER, "-o", "a.json")
    logs[0].turn((500, 0, 0, 0), LOCAL)
    write(sessions, *logs)
    cli.output("json", *NOVEMBER, "-o", "b.json")
    rows = [row.split() for row in cli("diff", "a.json", "b.json").text.splitlines()]
    assert [row[2:] for row in rows if LOCAL in row] == [["tokens", "none", "500", "+500"]]


def test_diff_notices_changes_that_are_not_figures(cli, logs, sessions):
    cli.output("json", *NOVEMBER, "-o", "a.json")
    logs[0].add("session_info", name="renamed")
    write(sessions, *logs)
    cli.output("json", *NOVEMBER, "--tz", "Europe/London", "-o", "b.json")
    result = cli("diff", "a.json", "b.json")
    assert result.code == 1
    assert "sessions[0].name" in result.text
    assert "timezone was UTC and is now Europe/London" in result.text


@pytest.mark.parametrize(
    ("options", "code", "line"),
    [
        ("--max-cost 4.25", 0, "ok    cost: $4.25, limit $4.25"),
        ("--max-cost 4.249999999", 1, "FAIL  cost: $4.25, limit $4.249999999"),
        ("--max-cost 0 --month 2026-10 --allow-empty", 0, "ok    cost: $0.00, limit $0.00"),
        ("--max-cost $1.25 --project shop", 0, "ok    cost: $1.25, limit $1.25"),
        ("--max-unpriced 7", 0, "ok    unpriced usage: 7 tokens, limit 7 (ollama/qwen3-coder:30b)"),
        ("--max-unpriced 0", 1, "FAIL  unpriced usage: 7 tokens, limit 0 (ollama/qwen3-coder:30b)"),
        (
            "--max-error-rate 25",
            0,
            "ok    error rate: 25.00% (1 of 4 responses and tool calls), limit 25%",
        ),
        (
            "--max-error-rate 24.9%",
            1,
            "FAIL  error rate: 25.00% (1 of 4 responses and tool calls), limit 24.9%",
        ),
    ],
)
def test_each_gate_passes_at_its_limit_and_fails_beyond(cli, logs, sessions, options, code, line):
    logs[0].turn((7, 0, 0, 0), LOCAL, tools=["bash"])
    logs[0].result(isError=True)
    write(sessions, *logs)
    result = cli("check", *options.split())
    assert (result.code, result.text) == (code, f"{line}\n")


def test_budgets_and_unassigned_work(cli, logs):
    assert cli("check").code == cli("check", "--no-unassigned").code == 2
    configure('[clients.acme]\nprojects = "acme-api"\nbudget = 3')
    assert cli("check")[:2] == (0, b"ok    budget of acme: $3.00, limit $3.00\n")
    result = cli("check", "--no-unassigned")
    assert (result.code, result.text.splitlines()[1]) == (1, "FAIL  unassigned work: in shop")
    configure('[clients.all]\nprojects = "/home"\nbudget = "4"')
    assert cli("check", "--no-unassigned").text == (
        "FAIL  budget of all: $4.25, limit $4.00\nok    unassigned work: none\n"
    )
    assert cli("check", "--client", "all").code == 1


def test_doctor_says_where_it_looked_and_what_it_skipped(cli, logs, sessions):
    configure('timezone = "Asia/Tokyo"')
    torn = sessions / logs[0].path
    torn.write_bytes(torn.read_bytes() + b'{"CANARY\n{"type":"label"}\n' * 30)
    result = cli("doctor", "--debug")
    assert result.code == 0
    wanted = f"{sessions} (sessions)", "pisnap.toml", "Asia/Tokyo", "2 sessions in 2 projects"
    assert all(text in result.text for text in wanted)
    assert result.text.count("unreadable-line") == 30
    assert f"{torn}:62: unreadable-line" in result.text
    assert re.search(r"debug: loading the logs took [\d,]+ ms", result.err)
    assert "CANARY" not in result.text + result.err
    assert cli("doctor", "--strict").code == 1


def test_doctor_without_logs(cli):
    result = cli("doctor")
    assert result.code == 3
    assert "not there" in result.text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"quantity": "0.', b'"quantity": "9.'),
        (b'"locale": "en_US"', b'"locale": "xx_YY"'),
    ],
)
def test_an_edited_statement_is_not_rendered(cli, old, new):
    cli.output(
        "json", "statement", "--demo", "--client", "northwind", *NOVEMBER[1:], "-o", "saved.json"
    )
    edit("saved.json", old, new)
    assert (cli("render", "saved.json").code, cli("verify", "saved.json", "--demo").code) == (3, 1)
