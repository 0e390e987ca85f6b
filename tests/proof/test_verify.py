"""verify passes what this release writes of these logs, and never an edit."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import pytest

import pisnap
from pisnap.render.seal import sealed
from pisnap.report.saved import at_revision
from tests.agent_logs import DAY, Claude
from tests.support import CORPUS, configure, scenario, write
from tools.pilog import GPT, Log
from tools.worklog import work_record, write_worklog

NOVEMBER = "global", "--month", "2026-11"
STATEMENT = "statement", "--client", "acme", "--month", "2026-11"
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


def forge(file, old, new):
    """An edit that also brings a page's checksum up to date."""
    edit(file, old.encode(), new.encode())
    Path(file).write_bytes(sealed(Path(file).read_bytes()))


def terms(text="rate = 100", rest=""):
    configure(f'[issuer]\nname = "Studio"\n[clients.acme]\nprojects = "acme-api"\n{text}\n{rest}')


@pytest.fixture
def hour(sessions):
    """An hour of work for acme, in which 1,000,000 tokens cost $3."""
    log = Log("2026-11-02T09:00")
    log.prompt()
    for _ in range(20):
        log.reply((50_000, 0, 0, 0), took_ms=180_000)
    write(sessions, log)
    terms()
    return log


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


@both_kinds
def test_verify_names_the_day_project_and_model_that_differ(cli, logs, sessions, command, file):
    cli.output(command, *NOVEMBER, "-o", file)
    logs[1].turn((400_000, 0, 0, 0), GPT)
    write(sessions, *logs)
    result = cli("verify", file)
    assert result.code == 1
    assert "the figures differ" in result.text
    day = "day 2026-11-03" if command == "json" else "3 Nov"
    assert all(name in result.text for name in (day, "shop", GPT.partition("/")[2], "$1.75"))
    assert "2026-11-02" not in result.text


def test_verify_says_when_logs_are_missing(cli, logs, sessions):
    cli.output("json", *NOVEMBER, "-o", file := "saved.json")
    (sessions / logs[1].path).unlink()
    assert cli("verify", file).code == 0  # the archive stands in
    some = cli("verify", file, "--no-archive")
    shutil.rmtree(sessions)
    none = cli("verify", file, "--no-archive")
    for result, clue in ((some, logs[1].id), (none, str(sessions))):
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


@pytest.mark.parametrize(
    "html", [b"<table><tr><td><table><b>x", b"<![oops[", b"<", b"<p>&#" + b"9" * 5000], ids=len
)
def test_a_page_that_is_no_snapshot_fails_verification(cli, html):
    Path("other.html").write_bytes(html)
    result = cli("verify", "other.html")
    assert (result.code, "not a pisnap snapshot" in result.text) == (1, True)


def test_a_redacted_filter_must_be_given_again(cli, logs):
    cli.output("snapshot", *NOVEMBER, "--project", "shop", "--redact", "-o", "saved.html")
    assert cli("verify", "saved.html").code == 2
    assert cli("verify", "saved.html", "--project", "shop").code == 0


def test_a_report_on_one_of_several_files_with_one_id_verifies(cli):
    file = CORPUS / "pi" / "export-import" / "sessions" / "--home-dev-shop--" / "handover.jsonl"
    cli.output("json", "session", file, scenario("export-import"), "-o", "saved.json")
    assert cli("verify", "saved.json", scenario("export-import")).code == 0


@pytest.mark.parametrize(
    ("old", "new", "colour"),
    [(b">Acme GmbH<", b">Other Ltd<", b"#1d4370"), (b'"total">', b'"total">2026 ', b"#000000")],
)
def test_a_resealed_page_with_another_client_or_total_does_not_pass(cli, old, new, colour):
    page = cli.html("statement", "--demo", "--client", "acme").replace(b"#1d4370", colour)
    assert old in page
    Path("saved.html").write_bytes(sealed(page.replace(old, new)))
    assert cli("verify", "saved.html", "--demo").code == 4


def test_a_filter_stays_apart_from_a_project_that_only_a_work_log_knows(cli, logs):
    record = work_record("2026-11-02", "2026-11-03", project="/srv/shop")
    source = "--worklog", write_worklog(Path(), [record])
    cli.output("json", *NOVEMBER, *source, "--project", "/home/dev/shop", "-o", "saved.json")
    assert cli("verify", "saved.json", *source).code == 0


@both_kinds
@pytest.mark.parametrize(
    "mailed",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data + b"\r\n \n",
        lambda data: data.rstrip(),
        lambda data: data.replace(b"\n", b"\r"),
    ],
)
def test_line_endings_and_a_byte_order_mark_do_not_matter(cli, logs, command, file, mailed):
    cli.output(command, *NOVEMBER, "-o", file)
    Path(file).write_bytes(mailed(Path(file).read_bytes()))
    assert cli("verify", file).code == 0


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('<p class="amount" id="total">', '<input value="$9,103.00"><p hidden id="total">'),
        ('<tr><th scope="row">Model usage', '<tr hidden><th scope="row">Model usage'),
        ("$103.00", "$903.00"),
        ("</style>", "#total::before{content:'9'}</style>"),
        ("</html>", "</html>Pay to another account"),
        ('data-footer="acme', 'data-footer="other'),
        ('id="fingerprint">', 'id="fingerprint"><img src="x">'),
        ('id="total">', 'id="total"><s>'),
    ],
)
def test_a_resealed_edit_is_unchecked_and_the_true_total_is_shown(cli, hour, old, new):
    cli.output("snapshot", *STATEMENT, "-o", "saved.html")
    forge("saved.html", old, new)
    result = cli("verify", "saved.html")
    assert (result.code, result.text[:10]) == (4, "UNCHECKED:")
    assert "Total: 103.00 USD" in result.text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"total": "103.00"', '"total": "9103.00", "total": "103.00"'),
        ('"total": "103.00"', '"total": "10300e-2"'),
        ('"billedCost"', '"billed_cost": "9.00", "billedCost"'),
    ],
)
def test_json_that_readers_could_take_differently_fails(cli, hour, old, new):
    cli.output("json", *STATEMENT, "-o", "saved.json")
    forge("saved.json", old, new)
    result = cli("verify", "saved.json")
    assert (result.code, "edited" in result.text) == (1, True)


def test_a_statement_that_cannot_be_shown_fails_plainly(cli, hour):
    cli.output("json", *STATEMENT, "-o", "saved.json")
    forge("saved.json", '"billedCost": "3.000000000"', f'"billedCost": "{"9" * 35}"')
    result = cli("verify", "saved.json")
    assert (result.code, "edited" in result.text) == (1, True)


def raise_cost(log, sessions, dollars):
    cost = log.entries[-1]["message"]["usage"]["cost"]
    cost["input"] = cost["total"] = cost["total"] + dollars
    write(sessions, log)


@both_kinds
def test_a_nano_dollar_is_a_difference(cli, hour, sessions, command, file):
    cli.output(command, *NOVEMBER, "-o", file)
    raise_cost(hour, sessions, 0.000000001)
    assert cli("verify", file).code == 1


@both_kinds
def test_the_period_before_must_still_be_in_the_logs(cli, logs, sessions, command, file):
    october = Log("2026-10-05T09:00")
    october.turn((1_000_000, 0, 0, 0))
    [path] = write(sessions, october)
    cli.output(command, *NOVEMBER, "-o", file)
    path.unlink()
    assert cli("verify", file, "--no-archive").code == 1


def test_a_failed_page_lists_whole_rows(cli, hour):
    cli.output("snapshot", *STATEMENT, "-o", "saved.html")
    terms("rate = 120")
    file, _, logs = cli("verify", "saved.html").text.partition("Only from the logs:")
    assert re.search(r"Agent working time .* \$100.00/h \| \$100.00", file)
    assert re.search(r"Agent working time .* \$120.00/h \| \$120.00", logs)


def test_a_page_that_names_other_json_fails(cli, hour):
    data = cli.output("json", *STATEMENT)
    cli.output("snapshot", *STATEMENT, "-o", "saved.html")
    forge("saved.html", hashlib.sha256(data).hexdigest(), "a" * 64)
    assert cli("verify", "saved.html").code == 1


def test_json_may_have_any_layout_and_order_of_keys(cli, logs):
    Path("saved.json").write_text(json.dumps(cli.json(*NOVEMBER), sort_keys=True))
    assert cli("verify", "saved.json").code == 0


@pytest.mark.parametrize("revision", [None, 0, 1, 2, 99, "3", True, -1])
def test_an_edited_revision_fails(cli, logs, revision):
    Path("saved.json").write_text(json.dumps(cli.json(*NOVEMBER) | {"revision": revision}))
    assert cli("verify", "saved.json").code == 1


@pytest.mark.parametrize(
    ("revision", "parent", "code"), [(2, None, 0), (2, "another", 1), (3, None, 1)]
)
def test_only_an_earlier_release_could_leave_out_a_forks_parent(
    cli, logs, sessions, revision, parent, code
):
    fork = logs[0].fork("2026-11-04T09:00")
    fork.turn((7, 0, 0, 0))
    write(sessions, fork)
    report = at_revision(pisnap.parse_report(cli.output("json", "session", fork.id)), revision)
    saved = json.loads(pisnap.render_json(report))
    assert saved["sessions"][0]["forkedFrom"] == logs[0].id
    saved["sessions"][0]["forkedFrom"] = parent
    Path("saved.json").write_text(json.dumps(saved))
    cli.output("render", "saved.json", "-o", "saved.html")
    assert [cli("verify", file).code for _, file in KINDS] == [code, code]


def test_json_that_lacks_a_key_of_its_revision_fails(cli, logs):
    report = cli.json(*NOVEMBER)
    del report["totals"]["tokens"]["estimated"]
    Path("saved.json").write_text(json.dumps(report))
    result = cli("verify", "saved.json")
    assert (result.code, "it lacks a key" in result.text) == (1, True)


def test_a_file_cannot_choose_the_rules_of_an_earlier_release(cli, home):
    """Without estimates, as release 0.1 billed it, this statement is for 10.00 and not 11.50."""
    Claude("one").turn(5 * DAY, 100_000, took=360).save(home / ".claude")
    for estimates in ("false", "true"):
        terms(f"rate = 100\nbill_estimates = {estimates}")
        report = pisnap.parse_report(cli.output("json", *STATEMENT, "--source=claude"))
        Path(f"{estimates}.json").write_bytes(pisnap.render_json(at_revision(report, 1)))
    assert cli("verify", "true.json", "--source=claude").code == 0
    result = cli("verify", "false.json", "--source=claude")
    assert (result.code, "CHANGELOG.md" in result.text) == (1, True)
    assert re.search(r"statement total +USD +10.00 +11.50", result.text)


def test_changed_terms_are_told_from_changed_logs(cli, hour, sessions):
    cli.output("json", *STATEMENT, "-o", "saved.json")
    terms("rate = 120")
    text = cli("verify", "saved.json").text
    assert "the terms changed" in text
    assert re.search(r"statement total +USD +103.00 +123.00", text)
    raise_cost(hour, sessions, 1)
    assert "the terms changed" not in cli("verify", "saved.json").text
