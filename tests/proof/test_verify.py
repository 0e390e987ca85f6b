"""verify passes what a release wrote of these logs, fails all else, and says what changed."""

import hashlib
import json
import shutil
from decimal import Decimal
from pathlib import Path

import pytest

import pisnap
from pisnap.proof import verify
from pisnap.render.html import CURRENT, Design, filled
from pisnap.render.seal import sealed
from pisnap.report import saved
from tests.support import CORPUS, configure, scenario, write
from tools.pilog import GPT, LOCAL, Log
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
    Path("resealed.html").write_bytes(sealed(restyled))
    older = cli.json(*NOVEMBER)
    Path("compact.json").write_text(json.dumps(older))
    for file, code in (("edited.html", 1), ("resealed.html", 1), ("compact.json", 0)):
        result = cli("verify", file)
        assert result.code == code
        assert "figures agree with the logs; only the presentation differs" in result.text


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


@both_kinds
@pytest.mark.parametrize(
    "mailed",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data + b"\r\n \n",
        lambda data: data.rstrip(),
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
        (
            '<tr><th scope="row" data-key="Model usage',
            '<tr hidden><th scope="row" data-key="Model usage',
        ),
        ("</style>", "#total::before{content:'9'}</style>"),
        ("</html>", "</html>Pay to another account"),
        ('data-footer="acme', 'data-footer="other'),
        ('id="fingerprint">', 'id="fingerprint"><img src="x">'),
        ('id="total">', 'id="total"><s>'),
    ],
)
def test_markup_that_no_release_writes_fails(cli, hour, old, new):
    cli.output("snapshot", *STATEMENT, "-o", "saved.html")
    forge("saved.html", old, new)
    assert cli("verify", "saved.html").code == 1


def test_a_page_in_an_earlier_design_passes_if_that_was_released(cli, logs, monkeypatch):
    earlier = Design(*(shutil.copytree(folder, Path.cwd() / folder.name) for folder in CURRENT))
    edit(earlier.templates / "base.html", b"<body>", b'<body class="earlier">')
    report = pisnap.parse_report(cli.output("json", *NOVEMBER))
    Path("saved.html").write_bytes(sealed(filled(report, earlier).encode()))
    assert cli("verify", "saved.html").code == 1
    monkeypatch.setattr(verify, "DESIGNS", (CURRENT, earlier))
    assert cli("verify", "saved.html").code == 0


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
    assert (result.code, "the figures differ" in result.text) == (1, True)


@pytest.mark.parametrize(
    ("had", "has", "holds"),
    [("a b", "a b", True), ("a", "a b", False), ("a b", "a", False)],
)
def test_a_file_has_all_keys_of_the_release_that_wrote_it(cli, logs, monkeypatch, had, has, holds):
    class Later(pisnap.Report):
        a: int = 0
        b: int = 0

    monkeypatch.setattr(saved, "Report", Later)
    report = cli.json(*NOVEMBER)
    old, new = (json.dumps(report | dict.fromkeys(keys.split(), 1)).encode() for keys in (had, has))
    assert verify.open_saved(old).judge(saved.parse_report(new)).holds == holds


@pytest.mark.parametrize(
    ("locale", "currency", "old", "new", "code"),
    [
        ("de_DE", "EUR", "14.003,00\xa0€", "€14\u202f003,00", 0),
        ("de_DE", "EUR", "14.003,00\xa0€", "14003,00 EUR", 0),
        ("de_DE", "EUR", "1.000.000", "1&#39;000’000", 0),
        ("en_US", "USD", "$14,003.00", "US$\xa014,003.00", 0),
        ("de_DE", "EUR", "14.003,00\xa0€", "14.003,00\xa0$", 1),
        ("de_DE", "EUR", "14.003,00\xa0€", "14.003,00", 1),
        ("de_DE", "EUR", "14.003,00\xa0€", "14,003.00\xa0€", 1),
        ("en_US", "USD", "$14,003.00", "$1,400,300", 1),
        ("en_US", "USD", "$14,003.00", "$1400.300", 1),
        ("en_US", "USD", "$14,003.00", "$1 4003.00", 1),
        ("en_US", "USD", "$14,003.00", "-$14,003.00", 1),
        ("en_US", "USD", "$14,003.00", "$14,003.00k", 1),
        ("en_US", "USD", "$14,003.00", "\u200f$14 003.00", 1),
        ("en_US", "JPY", "¥14,003", "¥14.003", 1),
        ("en_CA", "USD", "US$14,003.00", "$14,003.00", 1),
    ],
)
def test_a_number_may_be_respelled_but_not_changed(cli, hour, locale, currency, old, new, code):
    exchange = "" if currency == "USD" else 'exchange = { "2026-11" = 1 }'
    terms(f'rate = 14000\nlocale = "{locale}"\ncurrency = "{currency}"\n{exchange}')
    cli.output("snapshot", *STATEMENT, "-o", "saved.html")
    forge("saved.html", f">{old}<", f">{new}<")
    assert cli("verify", "saved.html").code == code


@pytest.fixture
def october(sessions):
    """$3 and $0.37035 in October. A fork of the first adds $6 in November."""
    first, second = Log("2026-10-05T09:00"), Log("2026-10-06T09:00")
    first.turn((1_000_000, 0, 0, 0))
    second.turn((123_450, 0, 0, 0))
    fork = first.fork("2026-11-05T09:00", str(Path.cwd()))
    fork.turn((2_000_000, 0, 0, 0))
    return write(sessions, first, second, fork)[:2]


@both_kinds
@pytest.mark.parametrize("target", ["global", "history", "current"])
@pytest.mark.parametrize("pruned", [slice(1), slice(1, 2), slice(2)], ids=str)
def test_logs_of_the_period_before_may_be_pruned(cli, october, command, file, target, pruned):
    cli.output(command, target, *NOVEMBER[1:], "-o", file)
    for path in october[pruned]:
        path.unlink()
    result = cli("verify", file)
    assert result.code == 0, result.text
    assert "could not be checked" in result.text or target == "current"


@both_kinds
def test_a_pruned_origin_of_a_fork_that_is_not_listed(cli, october, sessions, command, file):
    for day in range(10, 30):
        dearer = Log(f"2026-11-{day}T09:00")
        dearer.turn((3_000_000, 0, 0, 0))
        write(sessions, dearer)
    cli.output(command, *NOVEMBER, "-o", file)
    october[0].unlink()
    assert cli("verify", file).code == 0


@both_kinds
def test_a_file_that_shows_less_of_the_period_before_fails(cli, october, command, file):
    data = october[1].read_bytes()
    october[1].unlink()
    cli.output(command, *NOVEMBER, "-o", file)
    october[1].write_bytes(data)
    assert cli("verify", file).code == 1


@pytest.mark.parametrize(
    ("command", "file", "old", "new"),
    [
        # $6 is 78.0% more than $3.37035.
        ("json", "saved.json", '"costChangePercent": "78.0"', '"costChangePercent": "8.0"'),
        ("json", "saved.json", '"tokens": 1123450', '"tokens": 2123450'),
        ("snapshot", "saved.html", "+78.0% on", "+8.0% on"),
        ("snapshot", "saved.html", "($3.37)", "($3.39)"),
        ("snapshot", "saved.html", "$9.000000000", "$9.500000000"),
    ],
)
def test_what_was_pruned_must_still_add_up(cli, october, command, file, old, new):
    cli.output(command, *NOVEMBER, "-o", file)
    for path in october:
        path.unlink()
    forge(file, old, new)
    assert cli("verify", file).code == 1


@both_kinds
def test_copies_that_no_fork_explains_fail(cli, logs, sessions, command, file):
    backup = shutil.copy(sessions / logs[0].path, sessions / "backup.jsonl")
    cli.output(command, *NOVEMBER, "-o", file)
    Path(backup).unlink()
    assert cli("verify", file).code == 1


def raise_cost(log, sessions, dollars):
    cost = log.entries[-1]["message"]["usage"]["cost"]
    cost["input"] = cost["total"] = cost["total"] + dollars
    write(sessions, log)


@both_kinds
@pytest.mark.parametrize(
    "report", [NOVEMBER, STATEMENT, ["session", Log().id]], ids=lambda one: one[0]
)
@pytest.mark.parametrize(("dollars", "code"), [(0.000000999, 0), (0.0001, 1)])
def test_a_cost_may_move_by_nanos(cli, hour, sessions, command, file, report, dollars, code):
    for change in (dollars, -dollars):
        cli.output(command, *report, "-o", file)
        raise_cost(hour, sessions, change)
        assert cli("verify", file).code == code


@both_kinds
def test_a_whole_micro_dollar_is_a_difference(cli, hour, sessions, command, file):
    cli.output(command, *NOVEMBER, "-o", file)
    raise_cost(hour, sessions, 0.000001)
    assert cli("verify", file).code == 1


@both_kinds
def test_nanos_that_move_a_quantity_fail(cli, hour, sessions, command, file):
    raise_cost(hour, sessions, 0.000049999)  # billed as 3.00 USD, and a nano more as 3.0001
    cli.output(command, *STATEMENT, "-o", file)
    raise_cost(hour, sessions, 0.000000001)
    assert cli("verify", file).code == 1


def test_a_rate_may_not_move_by_nanos(cli, hour):
    report = pisnap.parse_report(data := cli.output("json", *STATEMENT))
    time, *rest = report.statement.lines
    lines = (time.model_copy(update={"rate": Decimal("100.000000001")}), *rest)
    bill = report.statement.model_copy(update={"lines": lines})
    assert not verify.open_saved(data).judge(report.model_copy(update={"statement": bill})).holds


@both_kinds
def test_a_model_filter_that_release_0_1_shortened_is_given_again(cli, sessions, command, file):
    def with_filter(glob):
        options = report.options.model_copy(update={"models": (glob,)})
        return report.model_copy(update={"options": options})

    log = Log()
    log.turn(model="openrouter/anthropic/claude-x")
    write(sessions, log)
    report = pisnap.parse_report(cli.output("json", *NOVEMBER, "--model", "*/anthropic/*"))
    render = pisnap.render_json if command == "json" else pisnap.render_html
    Path(file).write_bytes(data := render(with_filter("*…/*")))
    result = cli("verify", file)
    assert (result.code, "give that --model again" in result.text) == (1, True)
    assert "logs are missing" not in result.text
    assert cli("verify", file, "--model", "*/anthropic/*").code == 0
    assert verify.open_saved(data).judge(with_filter("*/anthropic/*")).holds
    assert not verify.open_saved(data).judge(with_filter("*claude*")).holds


EUROS = 'currency = "EUR"\nlocale = "de_DE"\nexchange = { "2026-11" = "%s" }'


@both_kinds
@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        ("rate = 100", "rate = 120", "the hourly rate was 100 and is now 120"),
        ("", 'rate = "1200.5"', "the hourly rate was none and is now 1,200.5"),
        (EUROS % "0.9", EUROS % "0.85", "EUR for November 2026 was 0.9 and is now 0.85"),
        ("", EUROS % "0.9", "the currency was USD and is now EUR"),
        ("markup_percent = 10", "", "the markup was 10% and is now none"),
        ("tax_percent = 19", "tax_percent = 7", "the tax was 19% Tax and is now 7% Tax"),
        (
            "rate = 1",
            'rate = 1\nrounding = { minutes = 45, mode = "up", per = "day" }',
            "a multiple of 45 minutes",
        ),
        ('name = "A & B"', 'name = "C"', "the client was A & B and is now C"),
        ("", '[providers]\nanthropic = "subscription"', "was metered and is now subscription"),
    ],
)
def test_verify_names_the_term_that_changed(cli, hour, command, file, before, after, change):
    terms(before)
    cli.output(command, *STATEMENT, "-o", file)
    terms(after)
    result = cli("verify", file)
    summary = result.text.splitlines()[0]
    assert result.code == 1
    assert "the terms changed, not the logs: " in summary
    assert change in summary


@both_kinds
def test_verify_names_a_changed_price(cli, hour, sessions, command, file):
    hour.turn((1_000_000, 0, 0, 0), LOCAL)
    write(sessions, hour)
    price = '[[prices]]\nmodel = "ollama/*"\nfrom = 2026-01-01\ninput = "%s"\noutput = 0'
    terms(rest=price % 1)
    cli.output(command, *STATEMENT, "-o", file)
    terms(rest=price % 2)
    change = "not the logs: the estimate from [[prices]] was 1 USD and is now 2 USD"
    assert change in cli("verify", file).text


@both_kinds
def test_verify_says_when_the_logs_changed_or_both(cli, hour, sessions, command, file):
    cli.output(command, *STATEMENT, "-o", file)
    hour.turn((500, 0, 0, 0), took_ms=60_000)
    write(sessions, hour)
    logs = (
        "the logs changed, so the figures differ: the time worked in all was 1:00:00 and is now "
        "1:01:00, the token count in all was 1,000,000 and is now 1,000,500.\n"
    )
    assert f"{file}: {logs}" in cli("verify", file).text
    terms("rate = 120")
    both = f"the terms changed: the hourly rate was 100 and is now 120; and {logs}"
    assert both in cli("verify", file).text


@both_kinds
def test_a_changed_cost_is_put_down_to_the_logs_unless_a_markup_may_be_folded(
    cli, hour, sessions, command, file
):
    cli.output(command, *STATEMENT, "-o", file)
    raise_cost(hour, sessions, 1)
    assert "the logs changed, so the figures differ: the cost of" in cli("verify", file).text
    terms('markup = "folded"\nmarkup_percent = 10')
    cli.output(command, *STATEMENT, "-o", file)
    terms('markup = "folded"\nmarkup_percent = 20')
    text = cli("verify", file).text
    assert "either the terms changed (a folded markup) or a logged cost did" in text
    assert "was 4.4 USD and is now 4.8 USD" in text
