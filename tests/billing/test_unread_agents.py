"""Reading only some logs must not put the others' part of a fee or a bill on a client."""

import shutil
from pathlib import Path

import pytest

from tests.agent_logs import DAY, Claude, Codex
from tests.charges.test_reconcile import ACCOUNT, MONTH, export, row, work
from tests.contracts import task
from tests.serving import serving
from tests.support import configure, write

pytestmark = pytest.mark.usefixtures("no_pdf")

PLAN = '[subscriptions.max]\nfee = "200"\nproviders = ["anthropic"]\n'
CLIENTS = '[clients.beta]\nprojects = "beta"\n[clients.acme]\nprojects = "acme"\n'
ACME, CLAUDE = ("statement", "--client=acme", MONTH), "--source=claude"


@pytest.fixture(autouse=True)
def logs(home, sessions):
    """On 2 November, Claude Code uses $15 for Acme and Pi $45 for Beta."""
    Claude("c1", "/w/acme").turn(3 * DAY, 1_000_000).save(home / ".claude")
    work(sessions, 2, 45, cwd="/w/beta")


def total(cli, *options):
    return cli.json(*ACME, *options)["statement"]["total"]


def paid(cli, *options):
    return cli.json("global", MONTH, *options)["paid"]


@pytest.mark.parametrize("sources", ["", 'sources = ["pi", "claude"]\n'])
def test_a_fee_that_an_unread_agent_shares_is_unknown(cli, sources):
    configure(PLAN + sources + CLIENTS)
    for command in (("json", *ACME), ("close", MONTH, "--output=books")):
        refused = cli(*command, CLAUDE)
        assert refused.code == 2
        assert "subscriptions.max is shared with pi" in refused.err
    assert not Path("books").exists()
    assert (paid(cli, CLAUDE)["fees"], paid(cli, CLAUDE)["lacksAgent"]) == (None, True)
    assert b"only if all logs are read" in cli.html("global", MONTH, CLAUDE)
    assert total(cli) == total(cli, CLAUDE, "--source=pi") == "50.00"


def test_an_agent_whose_logs_are_only_archived_still_shares(cli, sessions):
    configure(PLAN + CLIENTS)
    assert total(cli) == "50.00"
    for log in list(sessions.rglob("*.jsonl")):
        log.unlink()
    assert cli("json", *ACME, CLAUDE).code == 2


def test_the_line_that_the_stop_prints_settles_it(cli):
    configure(PLAN + CLIENTS)
    line = cli("json", *ACME, CLAUDE).err.splitlines()[-1]
    configure(f"{PLAN}{line}\n{CLIENTS}")
    assert total(cli, CLAUDE) == total(cli) == "200.00"
    assert float(paid(cli, CLAUDE)["fees"]) == 200


def test_an_agent_without_logs_shares_nothing(cli, sessions):
    for log in list(sessions.rglob("*.jsonl")):
        log.unlink()
    configure(PLAN + CLIENTS)
    assert total(cli) == total(cli, CLAUDE) == "200.00"


def test_an_unread_agents_usage_is_not_the_providers_difference(cli):
    configure(f"{ACCOUNT}{CLIENTS}bill_estimates = true\nshare_difference = true\n")
    export(row(2, 60))
    assert total(cli) == "15.00"
    refused = cli("json", *ACME, CLAUDE)
    assert refused.code == 2
    assert "the usage of pi" in refused.err
    assert paid(cli, CLAUDE)["metered"] is None


def refusal(cli, *options):
    """What a statement and a close both say as they stop."""
    results = [
        cli(*command, *options) for command in (("json", *ACME), ("close", MONTH, "--output=b"))
    ]
    assert [result.code for result in results] == [2, 2]
    assert not Path("b").exists()
    return results[0].err


def test_a_sources_line_stops_as_the_option_does(cli):
    configure(f'sources = ["claude"]\n{PLAN}{CLIENTS}')
    message = refusal(cli)
    assert "shared with pi, whose part acme would pay; delete the `sources` line" in message
    assert cli("json", *ACME, CLAUDE).code == 2
    assert total(cli, "--source=all") == "50.00"
    configure(f'sources = ["claude"]\n{PLAN}{message.splitlines()[-1]}\n{CLIENTS}')
    assert total(cli) == "200.00"


def test_a_part_of_this_machines_logs_is_not_the_whole_plan(cli, home, sessions):
    configure(PLAN + CLIENTS)
    claude = f"--claude-dir={home / '.claude'}"
    assert "shared with further logs of pi" in refusal(cli, claude)
    assert total(cli, claude, f"--logs={sessions}") == total(cli, f"--logs={home}") == "50.00"

    work(sessions, 3, 15, cwd="/w/acme")
    folders = [f"--logs={folder}" for folder in sorted(sessions.iterdir())]
    assert "sources =" not in refusal(cli, claude, folders[0])  # no such line would be true
    assert total(cli, claude, *folders) == "80.00"  # $30 of $75


def test_closing_a_named_home_does_not_pass_over_its_deleted_logs(cli, sessions):
    configure(PLAN + 'sources = ["pi"]\n' + CLIENTS)
    write(sessions, task("2026-11-20", 1, 15, "/w/acme"), task("2026-12-20", 1, 15, "/w/acme"))
    cli.output("archive")
    shutil.rmtree(sessions / "--w-beta--")
    close = "close", "--output=books", f"--agent-dir={sessions.parent}"
    assert "shared with deleted logs of pi" in cli(*close, MONTH).err
    assert "for 200.00 USD" in cli(*close, "--month=2026-12").text


def test_named_logs_from_elsewhere_share_nothing_with_this_machines(cli):
    configure(PLAN + CLIENTS)
    work(Path("copied"), 3, 15, cwd="/w/acme")
    assert total(cli, "--logs=copied") == "200.00"


@pytest.mark.parametrize(
    "team", ['logs = ["./logs/*"]\n', '[people]\nAnn = "logs/ann"\nBob = "logs/bob"\n']
)
def test_a_part_of_a_teams_logs_is_not_the_whole_plan(cli, team):
    task("2026-11-03", 10, 10, "/w/acme").write(Path("logs/ann"))
    task("2026-11-04", 10, 30, "/w/beta").write(Path("logs/bob"))
    configure(team + PLAN + CLIENTS)
    assert "further logs of" in refusal(cli, "--session-dir=logs/ann")
    assert total(cli, "--session-dir=logs/ann", "--session-dir=logs/bob") == "50.00"
    if "Ann" in team:
        configure(f'{team}{PLAN}people = ["Ann"]\n{CLIENTS}')
        assert total(cli, "--session-dir=logs/ann") == "200.00"


def unrelated(kind, home):
    """Leave this machine with Pi's logs, and with others that hold no usage of the plan."""
    shutil.rmtree(home / ".claude")
    claude = Claude("c2", "/w/own")
    if kind == "another provider":
        Codex(3 * DAY).turn(3 * DAY, 1_000_000).save(home / ".codex")
    elif kind == "a key":
        claude.asked(3 * DAY, 1_000_000, is_login=False).save(home / ".claude")
    else:
        claude.turn(0, 1_000_000).turn(40 * DAY, 1_000_000).save(home / ".claude")


@pytest.mark.parametrize("kind", ["another provider", "a key", "other months"])
def test_unread_logs_that_did_not_use_the_plan_are_no_stop(cli, home, sessions, kind):
    unrelated(kind, home)
    work(sessions, 3, 15, cwd="/w/acme")
    configure(PLAN + CLIENTS)
    named = f"--agent-dir={sessions.parent}"
    for options in (named, f"--session-dir={sessions}", "--source=pi"):
        assert total(cli, options) == "50.00"
    assert "for 50.00 USD" in cli("close", MONTH, "--output=b", named).text
    configure(f'sources = ["pi"]\n{PLAN}{CLIENTS}')
    assert total(cli) == "50.00"


def test_a_look_at_unread_logs_keeps_nothing_of_them(cli, home, sessions):
    Claude("unread-id", "/w/own").turn(0, 1_000_000).save(home / ".claude")
    configure(f'archive = "kept"\n{PLAN}{CLIENTS}')
    before = set(home.rglob("*"))
    assert cli("json", "statement", "--client=beta", MONTH, "--source=pi").code == 2
    written = [*set(home.rglob("*")) - before, *Path("kept").rglob("*")]
    assert not [path for path in written if "claude" in path.name]
    assert not [path for path in written if path.is_file() and b"unread-id" in path.read_bytes()]


def test_a_statement_stops_once_unread_logs_use_the_plan(cli, home, sessions):
    unrelated("other months", home)
    configure(f'sources = ["pi"]\n{PLAN}{CLIENTS}')
    page, address = (
        ("snapshot", "statement", "--client=beta", MONTH),
        "statements/beta?month=2026-11",
    )
    with serving() as server:
        assert (cli(*page, "--no-open").code, server.get(address).status) == (0, 200)
        Claude("c1", "/w/acme").turn(3 * DAY, 1_000_000).save(home / ".claude")
        assert (cli(*page, "--no-open").code, server.get(address).status) == (2, 422)


def test_a_persons_deleted_logs_share_their_plan(cli, home, sessions):
    people = '[people]\nAnn = ["~/.claude", "~/.pi"]\n'
    configure(f'{people}{PLAN}people = ["Ann"]\n{CLIENTS}')
    assert total(cli) == "50.00"
    shutil.rmtree(sessions / "--w-beta--")
    assert cli("json", *ACME, CLAUDE).code == 2


def test_unread_usage_of_another_provider_is_no_part_of_a_difference(cli, home, sessions):
    unrelated("another provider", home)
    configure(f"{ACCOUNT}{CLIENTS}share_difference = true\n")
    work(sessions, 2, 15), export(row(2, 64))
    assert total(cli, "--source=pi") == "16.00"  # and 4 × 15/60


def test_an_agent_that_only_a_named_archive_holds_still_shares(cli):
    configure(PLAN + CLIENTS)
    cli.output("archive", "--archive=kept")
    assert total(cli, "--archive=kept") == "50.00"
    assert "shared with pi" in refusal(cli, "--archive=kept", CLAUDE)


def test_verify_reads_every_agent_of_a_named_archive(cli, home):
    Codex(3 * DAY, "/w/beta").turn(3 * DAY, 1_000_000).save(home / ".codex")
    configure(PLAN.replace('"anthropic"', '"anthropic", "openai"') + CLIENTS)
    cli.output("archive", "--archive=kept")
    cli.output("json", *ACME, "--archive=kept", "--output=acme.json")
    assert cli("verify", "acme.json", "--archive=kept").code == 0
