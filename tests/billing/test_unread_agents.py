"""`--source` must not put an unread agent's part of a fee or a bill on the others' work."""

from pathlib import Path

import pytest

from tests.agent_logs import DAY, Claude
from tests.charges.test_reconcile import ACCOUNT, MONTH, export, row, work
from tests.support import configure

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
    assert b"only if every agent is read" in cli.html("global", MONTH, CLAUDE)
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
