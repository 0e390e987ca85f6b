"""Asking for Claude Code and Codex, and billing them beside Pi."""

import gzip
import os
import re
import shutil
from decimal import Decimal
from pathlib import Path

import pytest

from tests.agent_logs import ACME, DAY, SHOP, Claude, Codex, stamp
from tests.support import CORPUS, configure, tokens
from tools.pilog import Log

CLIENT = f'[clients.acme]\nprojects = ["{ACME}"]\nrate = "60"\n'
STATEMENT = ("statement", "--client", "acme", "--month", "2026-10", "--source", "all")


@pytest.fixture
def agents(home, sessions):
    """Three agents that work for one client during the same five minutes."""
    pi = Log(stamp(-1), ACME)
    pi.turn((1, 0, 0, 0), took_ms=200_000)
    pi.write(sessions)
    claude, codex = Claude("c1").turn(0, 1_000_000, took=300), Codex(0).turn(60, 100, took=120)
    return {"claude": claude.save(home / ".claude"), "codex": codex.save(home / ".codex")}


def read(cli, *options):
    return {row["name"]: tokens(row["usage"]) for row in cli.json("global", *options)["sources"]}


def test_every_agent_is_read_unless_that_is_narrowed(cli, home, agents):
    assert read(cli) == {"pi": 1, "claude": 1_000_000, "codex": 100}
    assert read(cli, "--source", "codex") == {"codex": 100}
    assert read(cli, "--source", "all") == {"pi": 1, "claude": 1_000_000, "codex": 100}
    assert read(cli, "--claude-dir", home / ".claude") == {"claude": 1_000_000}
    configure('sources = ["pi", "codex"]')
    assert read(cli) == {"pi": 1, "codex": 100}
    assert read(cli, "--source", "claude") == {"claude": 1_000_000}


@pytest.mark.parametrize(
    ("source", "variable", "total"),
    [("claude", "CLAUDE_CONFIG_DIR", 1_000_000), ("codex", "CODEX_HOME", 100)],
)
def test_a_home_is_where_the_agents_variable_says(
    cli, home, agents, monkeypatch, source, variable, total
):
    monkeypatch.setenv(variable, str((home / f".{source}").rename(home / "moved")))
    assert read(cli, "--source", source) == {source: total}


@pytest.mark.parametrize("source", ["claude", "codex"])
def test_a_repeated_home_a_backup_and_a_compressed_twin_add_nothing(cli, home, agents, source):
    given, path = (f"--{source}-dir", home / f".{source}"), agents[source]
    alone = cli.json("history", *given)
    backup = shutil.copytree(given[1], home / "backup")
    Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
    together = cli.json("history", *given, *given, given[0], backup)
    for section in ("totals", "activity", "work", "sessions"):
        assert together[section] == alone[section]


def test_doctor_warns_that_claude_code_deletes_logs_only_if_nothing_is_kept(cli, agents):
    assert b"cleanupPeriodDays" not in cli.output("doctor")
    assert b"cleanupPeriodDays" in cli.output("doctor", "--no-archive")


def test_init_asks_for_the_agents_that_it_finds(cli, agents):
    cli.output("init")
    assert set(read(cli)) == {"pi", "claude", "codex"}


@pytest.mark.parametrize(("source", "total"), [("claude", 1_000_000), ("codex", 100)])
def test_a_session_can_be_named_by_its_file(cli, agents, source, total):
    assert tokens(cli.json("session", agents[source], "--source", "all")["totals"]) == total


def test_a_session_is_current_where_it_was_resumed(cli, home):
    log = Claude("resumed", SHOP).turn(0, 40)
    log.cwd = str(Path.cwd())
    log.turn(100, 7).save(home / ".claude")
    Claude("elsewhere").turn(200, 500).save(home / ".claude")
    assert tokens(cli.json("current", "--source", "claude")["totals"]) == 47


def test_parallel_work_in_three_agents_is_billed_once(cli, agents):
    configure(CLIENT + "bill_estimates = false")
    assert cli.json(*STATEMENT)["work"]["workMs"] == 300_000


def test_a_statement_bills_estimates_only_if_the_terms_say_so(cli, agents):
    def estimates():
        lines = cli.json(*STATEMENT[:-1], "claude")["statement"]["lines"]
        return [Decimal(line["amount"]) for line in lines if line["kind"] == "estimate"]

    configure(CLIENT + "bill_estimates = false")
    assert estimates() == []
    configure(CLIENT + "bill_estimates = true")
    assert estimates() == [15]  # a million output tokens of Sonnet 4.5


@pytest.mark.parametrize(("command", "file"), [("snapshot", "s.html"), ("json", "s.json")])
def test_a_statement_still_verifies_after_its_sessions_go_on(cli, home, agents, command, file):
    configure(CLIENT + "bill_estimates = true")
    cli.output(command, *STATEMENT, "-o", file)
    Claude("c1").turn(0, 1_000_000, took=300).turn(5 * DAY, 9).save(home / ".claude")
    Codex(0).turn(60, 100, took=120).turn(5 * DAY, 9).save(home / ".codex")
    assert cli.output(command, *STATEMENT, "-o", "-") == Path(file).read_bytes()
    assert cli.output("verify", file, "--source", "all").startswith(b"OK")


def test_redaction_hides_projects_and_branches(cli, home):
    log = Claude("c1").turn(0, 40)
    log.lines = [line | {"gitBranch": "secret-branch"} for line in log.lines]
    log.save(home / ".claude")
    assert b"secret-branch" in cli.output("json", "history", "--source", "claude")
    redacted = cli.output("json", "history", "--source", "claude", "--redact")
    assert [word for word in (b"secret-branch", b"acme") if word in redacted] == []


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_credentials_and_prompt_history_are_never_opened(cli, home, agents):
    """Each is a link to itself, so opening one would be reported as a problem."""
    for source, secret in (("claude", ".credentials.json"), ("codex", "auth.json")):
        for name in (secret, "history.jsonl"):
            (home / f".{source}" / name).symlink_to(name)
    result = cli("json", "history", "--source", "all", "--strict")
    assert (result.code, result.err) == (0, "")


def test_only_tokens_that_no_table_prices_are_called_unpriced(cli, agents):
    configure(CLIENT)
    said = cli("json", *STATEMENT).err
    assert ("bill_estimates = true" in said, "unpriced" in said) == (True, False)


def test_work_before_a_resume_in_another_clients_folder_is_not_called_unbilled(cli):
    home = CORPUS / "claude" / "days-and-projects"
    assert cli("init", "--claude-dir", home).code == 0
    done = cli("csv", "statement", "--all-clients", "--month=2026-11")
    assert (done.code, "missing session" in done.err) == (0, False)


def test_init_says_how_usage_without_a_cost_is_billed(cli, home):
    Claude("c1").turn(0, 1_000_000, took=300).save(home / ".claude")
    assert "`bill_estimates`" in cli("init").text
    file, bill = Path("pisnap.toml"), ("statement", "--client=acme-api", "--month=2026-10")
    text = file.read_text()
    file.write_text(text.replace("# bill_estimates", "bill_estimates"))
    assert cli.json(*bill)["statement"]["total"] == "15.00"  # a million at $15
    file.write_text(re.sub(r"# (\[subscriptions|fee|providers =|sources =)", r"\1", text))
    assert cli.json(*bill)["statement"]["total"] == "200.00"
