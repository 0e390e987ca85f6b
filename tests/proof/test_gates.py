"""A gate fails on what it cannot see."""

from decimal import Decimal

import pytest

import pisnap
from pisnap.prices.names import is_local
from tests.contracts import SHOP, agree, task
from tests.support import configure, write
from tools.pilog import LOCAL

UNKNOWN = "acme-cloud/big-9"
PRICED = '[[prices]]\nmodel = "big-9"\nfrom = 2026-01-01\ninput = 1000\noutput = 1\n'


def verdicts(cli, *options):
    return [line.partition(":")[0] for line in cli("check", *options).text.splitlines()]


@pytest.mark.parametrize(
    ("model", "local"),
    [
        ("ollama/qwen3", True),
        ("LMStudio/x", True),
        ("llama.cpp/x", True),
        ("my-local-box/x", True),
        ("ollama/gpt-oss:120b-cloud", False),
        ("ollama-cloud/x", False),
        ("openrouter/local/x", False),
        ("", False),
    ],
)
def test_which_models_are_local(model, local):
    assert is_local(model) is local


def test_a_hosted_model_needs_a_price_and_a_local_one_does_not(cli, sessions):
    write(sessions, task("2026-11-02T09:00", 5, model=LOCAL))
    assert cli("check", "--max-cost=5").code == 0
    write(sessions, task("2026-11-03T09:00", 5, model=UNKNOWN))
    result = cli("check", "--max-cost=5")
    assert result.code == 1
    assert "1,000 tokens of acme-cloud/big-9 have no price" in result.text
    assert cli("check", "--max-cost=5", "--max-unpriced=2000").code == 0
    report = pisnap.parse_report(cli.output("json", "global"))
    for saved in (report, report.model_copy(update={"unseen": None})):
        [gate] = pisnap.check(saved, pisnap.Limits(max_cost=Decimal(5)))
        assert not gate.passed
    configure(PRICED)
    assert cli("check", "--max-cost=1", "--max-unpriced=0", "--model=big-9").code == 0


def test_a_budget_is_blind_only_to_its_own_work(cli, sessions):
    write(sessions, task("2026-11-02T09:00", 5, 0, SHOP, model=UNKNOWN))
    write(sessions, task("2026-11-02T10:00", 5, model=LOCAL), task("2026-11-09T09:00", 5, 1))
    budgets = "budget = 5\nmonthly_budget = 5\n"
    agree(f'{budgets}[clients.shop]\nprojects = "shop"\n{budgets}')
    assert verdicts(cli) == [
        "ok    budget of acme",
        "FAIL  budget of shop",
        "ok    monthly budget of acme",
        "FAIL  monthly budget of shop",
    ]
    later = verdicts(cli, "--since=2026-11-09")
    assert [line for line in later if "FAIL" in line] == ["FAIL  monthly budget of shop"]


@pytest.mark.parametrize(
    "options",
    ["--month=2026-10", "--branch=x", "--model=x", "--session=x", "--project=acme-api --project=x"],
)
def test_matching_nothing_fails_unless_it_is_allowed(cli, sessions, options):
    write(sessions, task("2026-11-02T09:00", 5, 1))
    assert verdicts(cli, "--max-cost=5", *options.split()) == ["ok    cost", "FAIL  work"]
    assert cli("check", "--max-cost=5", "--allow-empty", *options.split()).code == 0


def test_a_project_may_be_idle_beside_another(cli, sessions):
    write(sessions, task("2026-11-02T09:00", 5, 1), task("2026-10-02T09:00", 5, 1, SHOP))
    both = "--project=acme-api", "--project=shop"
    assert cli("check", "--max-cost=5", "--month=2026-11", *both).code == 0


def test_a_torn_line_fails_the_gates_of_its_own_work(cli, sessions):
    write(sessions, task("2026-11-02T09:00", 5, 1, SHOP))
    [file] = sessions.rglob("*.jsonl")
    *before, last = file.read_text().splitlines()
    file.write_text("\n".join([*before, last[:60], last, ""]))
    write(sessions, task("2026-11-02T09:00", 5, 1))
    result = cli("check", "--max-cost=5", "--month=2026-11")
    assert (result.code, "unreadable-line" in result.text) == (1, True)
    assert cli("check", "--max-error-rate=5").code == 1
    assert cli("check", "--max-cost=5", "--project=acme-api").code == 0


def test_a_file_that_cannot_be_read_may_be_anyones(cli, sessions):
    write(sessions, task("2026-11-02T09:00", 5, 1, id="mine"))
    (sessions / "lost.jsonl.gz").write_bytes(b"\x1f\x8b\x08 torn")
    for options in ((), ("--project=acme-api",), ("--session=mine",), ("--month=2026-11",)):
        assert verdicts(cli, "--max-cost=5", *options) == ["FAIL  cost"], options


def test_a_budget_fails_for_a_client_that_never_matched_but_not_for_an_idle_one(cli, sessions):
    write(sessions, task("2026-11-02T09:00", 5, 90), task("2026-10-02T09:00", 5, 1, SHOP))
    budgets = "budget = 5\nmonthly_budget = 5\n"
    agree(f'{budgets}[clients.shop]\nprojects = "shop"\n{budgets}', projects='"amce-*"')
    assert verdicts(cli, "--month=2026-11") == [
        "FAIL  budget of acme",
        "ok    budget of shop",
        "FAIL  monthly budget of acme",
        "ok    monthly budget of shop",
    ]
    assert cli("check", "--month=2026-11", "--allow-empty").code == 0
