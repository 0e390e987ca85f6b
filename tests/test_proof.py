"""render, verify, diff, check and doctor, passing and failing."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import pytest

from pisnap.render.seal import sealed
from tests.support import CORPUS, configure, scenario, write
from tools.pilog import GPT, LOCAL, Log
from tools.worklog import work_record, write_worklog

NOVEMBER = "global", "--month", "2026-11"
KINDS = [("json", "saved.json"), ("snapshot", "saved.html")]
both_kinds = pytest.mark.parametrize(("command", "file"), KINDS)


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


REPORTS = [
    ["global", "--theme", "dark", "--preset", "14", "--tz", "Asia/Tokyo"],
    ["history", "--project", "/home/dev/acme-*", "--model", "claude-*", "--to", "2026-11-20"],
    ["current"],
    ["current", "--scope", "tree", "--to", "2026-11-26", "--redact"],
    ["session", "290c"],
    ["statement", "--client", "acme", "--reference", "--it's <41>"],
    ["global", "--month", "2020-01"],
]


@pytest.mark.parametrize("arguments", REPORTS)
def test_saved_json_renders_the_same_page_and_both_verify(cli, arguments):
    cli.output("json", *arguments, "--demo", "-o", "saved.json")
    cli.output("snapshot", *arguments, "--demo", "-o", "saved.html")
    page = Path("saved.html").read_bytes()
    assert cli.output("render", "saved.json", "-o", "-") == page
    assert hashlib.sha256(Path("saved.json").read_bytes()).hexdigest().encode() in page
    for _, file in KINDS:
        assert cli("verify", file, "--demo").text == f"OK: {file}: the logs give this very file.\n"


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


@both_kinds
def test_verify_names_the_day_project_and_model_that_differ(cli, logs, sessions, command, file):
    cli.output(command, *NOVEMBER, "-o", file)
    logs[1].turn((400_000, 0, 0, 0), GPT)
    write(sessions, *logs)
    result = cli("verify", file)
    assert result.code == 1
    assert "the figures differ" in result.text
    assert all(name in result.text for name in ("day 2026-11-03", "project shop", f"model {GPT}"))
    assert "2026-11-02" not in result.text


@both_kinds
def test_verify_says_when_logs_are_missing(cli, logs, sessions, command, file):
    cli.output(command, *NOVEMBER, "-o", file)
    (sessions / logs[1].path).unlink()
    some = cli("verify", file)
    shutil.rmtree(sessions)
    for result, clue in ((some, logs[1].id), (cli("verify", file), str(sessions))):
        assert result.code == 1
        assert "logs are missing" in result.text
        assert clue in result.text


@pytest.mark.parametrize(
    ("old", "new"), [(b"$4.25<", b"$9.25<"), (b"shop", b"shed"), (b"--tz", b"--")]
)
def test_verify_catches_an_edited_page(cli, logs, old, new):
    cli.output("snapshot", *NOVEMBER, "-o", "saved.html")
    edit("saved.html", old, new)
    result = cli("verify", "saved.html")
    assert result.code == 1
    assert "edited" in result.text


def test_a_recomputed_checksum_does_not_hide_a_changed_figure(cli, logs):
    page = cli.html(*NOVEMBER)
    Path("saved.html").write_bytes(sealed(page.replace(b"which cost $4.25", b"which cost $94.25")))
    result = cli("verify", "saved.html")
    assert result.code == 1
    assert "94.25" in result.text


def test_verify_says_plainly_when_only_the_presentation_differs(cli, logs):
    restyled = cli.html(*NOVEMBER).replace(b"#1d4370", b"#000000")
    Path("edited.html").write_bytes(restyled)
    Path("other-release.html").write_bytes(sealed(restyled))
    older = cli.json(*NOVEMBER)
    Path("compact.json").write_text(json.dumps(older))
    for file, code in (("edited.html", 1), ("other-release.html", 0), ("compact.json", 0)):
        result = cli("verify", file)
        assert result.code == code
        assert "figures agree with the logs; only the presentation differs" in result.text


@pytest.mark.parametrize("html", [b"<table><tr><td><table><b>x", b"<![oops[", b"<"])
def test_a_page_that_is_no_snapshot_fails_verification(cli, html):
    Path("other.html").write_bytes(html)
    result = cli("verify", "other.html")
    assert (result.code, "not a pisnap snapshot" in result.text) == (1, True)


def test_line_endings_changed_in_the_mail_do_not_matter(cli, logs):
    Path("saved.html").write_bytes(cli.html(*NOVEMBER).replace(b"\n", b"\r\n"))
    assert cli("verify", "saved.html").code == 0


def test_a_redacted_filter_must_be_given_again(cli, logs):
    cli.output("snapshot", *NOVEMBER, "--project", "shop", "--redact", "-o", "saved.html")
    assert cli("verify", "saved.html").code == 2
    assert cli("verify", "saved.html", "--project", "shop").code == 0


def test_a_report_on_one_of_several_files_with_one_id_verifies(cli):
    file = CORPUS / "pi" / "export-import" / "sessions" / "--home-dev-shop--" / "handover.jsonl"
    cli.output("json", "session", file, scenario("export-import"), "-o", "saved.json")
    assert cli("verify", "saved.json", scenario("export-import")).code == 0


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
    assert r"| project \<b\>\|\@team | cost | none | $0.30 | +$0.30 |" in lines


@pytest.mark.parametrize(("tolerance", "code"), [("0.30", 0), ("0.299999999", 1), ("1,5", 2)])
def test_a_tolerance_may_be_reached(cli, changed, tolerance, code):
    assert cli("diff", "a.json", "b.json", "--tolerance", tolerance).code == code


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
        ("--max-cost 0 --month 2026-10", 0, "ok    cost: $0.00, limit $0.00"),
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


@pytest.mark.parametrize(
    ("old", "new", "colour"),
    [(b">Acme GmbH<", b">Other Ltd<", b"#1d4370"), (b'"total">', b'"total">2026 ', b"#000000")],
)
def test_a_resealed_page_with_another_client_or_total_fails(cli, old, new, colour):
    page = cli.html("statement", "--demo", "--client", "acme").replace(b"#1d4370", colour)
    assert old in page
    Path("saved.html").write_bytes(sealed(page.replace(old, new)))
    assert cli("verify", "saved.html", "--demo").code == 1


def test_a_filter_stays_apart_from_a_project_that_only_a_work_log_knows(cli, logs):
    record = work_record("2026-11-02", "2026-11-03", project="/srv/shop")
    source = "--worklog", write_worklog(Path(), [record])
    cli.output("json", *NOVEMBER, *source, "--project", "/home/dev/shop", "-o", "saved.json")
    assert cli("verify", "saved.json", *source).code == 0
