"""Mistakes are told to the issuer, in the same words whatever the format."""

from pathlib import Path

import pytest

from tests.contracts import MINUTE, NOVEMBER, PEOPLE, WEB, agree, task
from tests.support import configure, write
from tools.pilog import Log
from tools.worklog import work_record, write_worklog

ACME = "--client", "acme"


@pytest.fixture(autouse=True)
def worked(sessions):
    write(sessions, task("2026-11-02", 10, 1, id="a-1", by="Ann"))
    write(sessions, task("2026-11-03", 10, 1, WEB, id="a-2", by="Bob"))


def warnings(cli, *options):
    options = *ACME, *(options or NOVEMBER)
    results = [
        cli("json", "statement", *options),
        cli("snapshot", "statement", *options, "-o", "-"),
        *(cli("csv", name, *options) for name in ("statement", "ledger", "timesheet")),
    ]
    to_books = "pisnap: this is worked out afresh; for what was issued, run `pisnap csv books`\n"
    told = [(one.code, one.err.replace(to_books, "")) for one in results]
    assert told == [(0, results[0].err)] * len(results)
    return results[0].err


def test_sound_terms_give_no_warning(cli):
    terms = """rate = 60\nperson_rates = { Ann = 70 }\nsessions = "a-1"
        no_charge = [{ project = "acme-web", reason = "Ours" }]"""
    plan = '[subscriptions.max]\nfee = 1\nproviders = "Anthropic"\nsources = "pi"\npeople = "Ann"'
    agree(terms, f'{PEOPLE}[emails]\nAnn = "ann@example.com"\n{plan}')
    assert warnings(cli) == ""


PLAN = "[subscriptions.max]\nfee = 1\nproviders = "


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"general": '[people]\nAnn = "logs/anne"'}, "but no log there was read"),
        ({"general": f'{PEOPLE}[emails]\nAnne = "a@example.com"'}, "did you mean Ann?"),
        ({"general": '[providers]\nanthropik = "subscription"'}, "did you mean anthropic?"),
        ({"general": f'{PLAN}"claude"'}, "subscriptions.max names claude, which matches nothing"),
        ({"general": f'{PLAN}"anthropic"\nsources = "codex"'}, "names codex"),
        ({"general": f'{PLAN}"anthropic"\npeople = "Cy"'}, "names Cy"),
        ({"projects": '["acme-*", "acne"]'}, '"acne", which matches no folder'),
        ({"projects": '["acme-*", "!lab"]'}, '"!lab", which matches no folder'),
        ({"terms": 'sessions = "b"'}, '"b", which matches no sessions'),
        ({"terms": 'sessions = "a-"'}, '"a-", which matches 2 sessions'),
        ({"terms": "rate = 1\nperson_rates = { Cy = 2 }"}, "Cy, who is not in [people]"),
        ({"terms": 'no_charge = [{ project = "x", reason = "R" }]'}, '"R" matches none of its'),
        ({"terms": 'no_charge = [{ session = "a", reason = "R" }]'}, '"R" matches 2 sessions'),
    ],
)
def test_a_setting_that_matches_nothing(cli, settings, warning):
    agree(**settings)
    [line] = warnings(cli).splitlines()
    assert warning in line


@pytest.mark.parametrize("option", ["--project", "--branch", "--person", "--session"])
def test_a_filter_that_matches_nothing(cli, option):
    agree()
    assert f"{option} typo matches nothing" in warnings(cli, *NOVEMBER, option, "typo")
    assert f"{option} typo matches nothing" in cli("check", "--max-cost=1", option, "typo").err


def test_a_label_that_is_no_clients(cli, tmp_path):
    record = work_record("2026-11-02T00:00", "2026-11-02T00:10", sessionId="a-1", client="internal")
    agree()
    told = warnings(cli, *NOVEMBER, "--worklog", write_worklog(tmp_path, [record]))
    assert '"internal" names no client; its work is billed to acme by its folder' in told


@pytest.mark.parametrize(
    ("tool_minutes", "terms", "lost"),
    [
        (45, "rate = 60", "35 min"),
        (15, "rate = 60", "5 min"),
        (45, 'rate = 60\ntime = "attended"', "35 min"),
        (15, 'rate = 60\ntime = "attended"', None),
        (45, 'rate = 60\nno_charge = [{ session = "slow", reason = "Ours" }]', None),
        (45, "", None),
    ],
)
def test_minutes_that_the_silence_limit_leaves_unbilled(cli, sessions, tool_minutes, terms, lost):
    log = Log("2026-11-05T09:00", id="slow")
    log.turn(tools=["bash"])
    log.result(tool_minutes * MINUTE)
    log.reply()
    write(sessions, log)
    configure(f'[issuer]\nname = "Studio"\n[clients.acme]\nprojects = "acme-*"\n{terms}')
    assert warnings(cli).partition(" of silence")[0] == (f"pisnap: acme: {lost}" if lost else "")


def test_hours_beyond_one_months_retainer_without_a_rate(cli):
    agree("retainer = { fee = 100, hours = 0.25 }")
    told = warnings(cli, "--from=2026-11-01", "--to=2026-12-31")
    assert "acme: 5 min beyond the retainer is not billed" in told


def test_a_retainer_for_months_without_work(cli):
    agree("retainer = { fee = 100, hours = 1 }")
    assert "billed for 2026-12 without any work" in warnings(cli, "--month=2026-12")
    assert "billed for 10 months without" in warnings(cli, "--from=2026-01-01", "--to=2026-11-30")


def test_logs_that_are_nobodys(cli):
    agree("rate = 60", '[people]\nAnn = "~/.pi/agent/sessions/Ann"')
    assert "acme: logs outside [people] count as another person's time" in warnings(cli)


def test_a_filter_does_not_divide_a_fee(cli):
    agree("retainer = { fee = 100, hours = 1 }")
    assert "each retainer is billed in full" in warnings(cli, *NOVEMBER, "--project=acme-web")


@pytest.mark.parametrize(
    ("command", "file"), [("json", "a.json"), ("snapshot", "a.html"), ("csv", "a.csv")]
)
def test_a_statement_that_is_replaced_by_a_different_total(cli, command, file):
    def told(rate):
        agree(f"rate = {rate}")
        return cli(command, "statement", *ACME, *NOVEMBER, "-o", file).err

    assert (told(60), told(60)) == ("", "")
    assert "is replaced, and its total changes from" in told(120)
    assert Path(file).exists()


def test_work_of_a_doubtful_origin_can_be_claimed_by_the_id_in_the_warning(cli, sessions):
    gone = task("2026-11-05", 10, 7, "/home/dev/acme-api")
    write(sessions, gone.fork("2026-11-06"))
    lookalike = '[clients.beta]\nprojects = "/home/dev/acme/api"'
    agree("", lookalike)
    assert f'add "{gone.id[:8]}" to its `sessions`' in warnings(cli)
    assert cli.json("statement", *ACME, *NOVEMBER)["statement"]["total"] == "2.00"
    agree(f'sessions = "{gone.id[:8]}"', lookalike)
    assert warnings(cli) == ""
    assert cli.json("statement", *ACME, *NOVEMBER)["statement"]["total"] == "9.00"


@pytest.mark.parametrize(("first", "is_told"), [("2026-11-30", True), ("2026-12-01", False)])
def test_a_contract_that_has_not_begun_need_match_no_folder(cli, first, is_told):
    agree(general=f'[clients.next]\nprojects = "next-*"\nbudget = 5\nfrom = {first}')
    result = cli("check", *NOVEMBER)
    assert ("matches no folder" in result.err, result.code) == (is_told, int(is_told))
