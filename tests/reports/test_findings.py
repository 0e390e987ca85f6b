"""Findings, changes, other prices and monthly budgets. Sonnet's input costs $3 a million."""

from decimal import Decimal

import pytest

from tests.support import cells, configure, write
from tools.pilog import GPT, OPUS, SONNET, Log, usage

MINUTE = 60_000


def found(cli, *options):
    return {one["kind"]: Decimal(one["cost"]) for one in cli.json("global", *options)["findings"]}


def spent(start, dollars, cwd="/home/dev/acme-api", model=SONNET):
    """A session whose output costs so much at Sonnet's $15 a million."""
    log = Log(start, cwd)
    log.turn((0, dollars * 1_000_000 // 15, 0, 0), model)
    return log


def failing(*failures):
    log = Log()
    log.prompt()
    for has_failed in failures:
        log.reply((0, 10_000, 0, 0), tools=["bash"])
        log.result(isError=has_failed)
    log.reply((0, 10_000, 0, 0))
    return log


def test_nothing_is_found_where_nothing_matters(cli, sessions):
    write(sessions, failing(True, True, True, True, False, True))
    assert found(cli) == {}


def test_a_loop_of_failing_tools_costs_the_responses_that_called_them(cli, sessions):
    write(sessions, log := failing(False, *[True] * 6, False))
    [finding] = cli.json("global")["findings"]
    assert (finding["kind"], Decimal(finding["cost"])) == ("tool-failure-loop", Decimal("0.90"))
    assert (finding["requests"], finding["sessions"]) == (6, [log.id])


def test_a_finding_below_one_percent_is_left_out(cli, sessions):
    write(sessions, failing(*[True] * 6), spent("2026-11-03", 150))
    assert found(cli) == {}


@pytest.mark.parametrize(
    ("pause", "model", "cause", "cost"),
    [
        (6, SONNET, "pause", "0.375"),
        (4, SONNET, "prompt-change", "0.375"),
        (4, OPUS, "model-change", "0.625"),
        (6, OPUS, "pause", "0.625"),
    ],
)
def test_a_cache_miss_has_a_cause(cli, sessions, pause, model, cause, cost):
    log = Log()
    log.turn((0, 0, 0, 100_000))
    log.prompt(pause * MINUTE)
    log.reply((0, 0, 0, 100_000), model)
    write(sessions, log)
    assert found(cli) == {f"cache-miss-{cause}": Decimal(cost)}
    ledger = cli.json("session", log.id)["session"]["ledger"]
    assert [row["cacheMiss"] for row in ledger] == [None, None, None, cause]


@pytest.mark.parametrize(
    ("first_hour", "second_hour", "cause"), [(100_000, 0, "model-change"), (0, 100_000, "pause")]
)
def test_after_a_change_of_model_a_pause_is_held_against_the_cache_that_was_lost(
    cli, sessions, first_hour, second_hour, cause
):
    log, written = Log(), (0, 0, 0, 100_000)
    log.turn(written, usage=usage(written, cacheWrite1h=first_hour))
    log.prompt(10 * MINUTE)
    log.reply(written, OPUS, usage=usage(written, OPUS, cacheWrite1h=second_hour))
    write(sessions, log)
    assert list(found(cli)) == [f"cache-miss-{cause}"]


def test_a_finding_has_a_part_for_each_of_its_sessions(cli, sessions):
    logs = [Log(f"2026-11-{day:02}") for day in range(1, 26)]
    for extra, log in enumerate(logs):
        log.turn((200_000 + extra * 10_000, 0, 0, 0))
    write(sessions, *logs)
    [finding] = cli.json("global")["findings"]
    assert [(part["id"], Decimal(part["cost"])) for part in finding["parts"]] == [
        (logs[extra].id, Decimal("0.60") + extra * Decimal("0.03")) for extra in range(24, -1, -1)
    ]
    assert len(cells(cli.page("global"), "long-context")) == 25
    assert "22 others $20.13" in " ".join(cli("tui", "global").text.split())


def test_failed_responses_and_long_contexts_come_largest_first(cli, sessions):
    log = Log()
    log.turn((150_000, 0, 0, 0), stopReason="error")
    log.turn((200_000, 0, 0, 0))
    write(sessions, log)
    assert list(found(cli).items()) == [
        ("long-context", Decimal("0.60")),
        ("failed-responses", Decimal("0.45")),
    ]


def test_a_statement_has_no_findings(cli):
    report = cli.json("statement", "--demo", "--client=acme", "--month=2026-11")
    assert [report[key] for key in ("findings", "whatIf", "budgets")] == [None] * 3


@pytest.fixture
def doubled(sessions):
    """$3 a day in October, and $6 on each of November's first ten days."""
    write(sessions, *(spent(f"2026-10-{day:02}", 3) for day in range(1, 32)))
    write(sessions, *(spent(f"2026-11-{day:02}", 6, "/home/dev/shop") for day in range(1, 11)))


def test_a_month_under_way_is_compared_with_as_many_days(cli, doubled):
    before = cli.json("global", "--month=2026-11")["previous"]
    assert (before["sameDays"]["days"], before["sameDays"]["costChangePercent"]) == (10, "100.0")
    assert Decimal(before["effectiveCost"]) == 93
    shifts = [
        (one["name"], Decimal(one["before"]), Decimal(one["now"])) for one in before["projects"]
    ]
    assert shifts == [("shop", 0, 60), ("acme-api", 30, 0)]
    assert "+100.0%" in cli("tui", "global", "--month=2026-11").text


def test_a_project_that_stopped_early_is_compared_with_the_whole_month_before(cli, sessions):
    write(sessions, *(spent(f"2026-10-{day:02}", 10) for day in (1, 2, 20)))
    write(sessions, spent("2026-11-01", 9), spent("2026-11-02", 6))
    write(sessions, spent("2026-11-30", 3, "/home/dev/shop"))
    before = cli.json("global", "--month=2026-11", "--project=acme-api")["previous"]
    assert (before["sameDays"], before["costChangePercent"]) == (None, "-50.0")


def test_idle_days_slow_a_budgets_pace_if_the_range_ends_after_them(cli, doubled):
    configure("monthly_budget = 100")
    [budget] = cli.json("global", "--until=2026-11-20")["budgets"]
    assert (budget["days"], Decimal(budget["projected"])) == (20, 90)


def test_redaction_hides_the_projects_of_the_period_before(cli, doubled):
    assert b"acme" not in cli.output("json", "global", "--month=2026-11", "--redact")


def test_a_monthly_budget_says_where_the_month_is_heading(cli, doubled):
    configure('monthly_budget = 100\n[clients.shop]\nprojects = "shop"\nmonthly_budget = 50')
    result = cli("check", "--since=2026-11-09")
    pace = "at the pace of its first 10 days, heading for $180.00"
    assert result.code == 1
    assert result.text.splitlines() == [
        f"ok    monthly budget: $60.00 of $100.00 in November 2026; {pace}",
        "FAIL  monthly budget of shop: $60.00 of $50.00 in November 2026, "
        f"which is over the limit; {pace}",
    ]


@pytest.mark.parametrize(
    ("target", "cost"), [("claude-opus-4-5", 25), (GPT, 10), ("gpt-5.1-codex", 10)]
)
def test_what_if_prices_the_same_tokens_and_changes_no_total(cli, sessions, target, cost):
    write(sessions, spent("2026-11-02", 15))
    report = cli.json("global", f"--what-if=claude-sonnet-*={target}")
    [row] = report["whatIf"]
    assert (Decimal(row["cost"]), Decimal(row["costIf"])) == (15, cost)
    assert report["totals"] == cli.json("global")["totals"]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("claude-sonnet-4-5", "takes two models"),
        ("sonet=claude-opus-4-5", "the models are anthropic/claude-sonnet-4-5"),
        ("claude-sonnet-4-5=opus", "opus has no price"),
    ],
)
def test_a_what_if_that_cannot_be_answered_says_why(cli, sessions, typed, said):
    write(sessions, spent("2026-11-02", 15))
    result = cli("json", "global", "--what-if", typed)
    assert result.code == 2
    assert said in result.err


def test_check_speaks_in_cents_unless_they_hide_a_failure(cli, sessions):
    log = Log()
    log.turn((1_000_001, 0, 0, 0))
    write(sessions, log)
    assert cli("check", "--max-cost=4").text == "ok    cost: $3.00, limit $4.00\n"
    assert cli("check", "--max-cost=3").text == "FAIL  cost: $3.000003, limit $3.00\n"


def test_a_summary_for_a_pull_request_fits_a_screen(cli, sessions):
    write(sessions, spent("2026-10-01", 3))
    cli.output("json", "history", "-o", "a.json")
    dearest = spent("2026-10-31", 30)
    dearest.add("session_info", name="Big refactor")
    write(sessions, dearest, *(spent(f"2026-11-{day:02}", 3) for day in range(1, 31)))
    cli.output("json", "history", "-o", "b.json")
    result = cli("diff", "a.json", "b.json", "--format=markdown", "--tolerance=119.999")
    assert len(result.text.splitlines()) <= 24
    assert "| session Big refactor in acme-api | cost | none | $30.00 | +$30.00 |" in result.text
    assert "totals moved by 120, which is more than the tolerance of 119.999" in result.text


@pytest.mark.parametrize("command", ["snapshot", "json"])
@pytest.mark.parametrize("last_day", [None, "2026-11-30"])
def test_a_comparison_with_other_prices_verifies(cli, doubled, sessions, command, last_day):
    write(sessions, *[spent(last_day, 3)] if last_day else [])
    file = "saved.json" if command == "json" else "saved.html"
    options = "--month=2026-11", "--what-if=*sonnet*=claude-opus-4-5"
    cli.output(command, "global", *options, "-o", file)
    result = cli("verify", file)
    assert result.code == 0, result.text


def test_the_page_leads_with_findings_and_a_session_with_its_reasons(cli, sessions):
    log = Log()
    log.turn((0, 0, 0, 100_000))
    log.prompt(10 * MINUTE)
    log.reply((0, 0, 0, 100_000))
    log.add("session_info", name="Slow morning")
    write(sessions, log)
    page = cli.page("global")
    assert [one["id"] for one in page.select("section")[:2]] == ["overview", "findings"]
    [[finding, _, cost]] = cells(page, "findings")
    assert finding.startswith("Cache misses after a pause: context paid for again after 5 idle")
    assert finding.endswith("1 request in 1 session")
    assert cells(page, "cache-miss-pause") == [
        [f"Slow morning {log.id[:13]}", "acme-api", "1", cost]
    ]
    assert cost == "$0.3750"
    page = cli.page("session", log.id)
    assert "$0.75, went on writing to the cache" in page.select_one("#why").text
    assert "cache miss after a pause" in cells(page, "ledger")[-1][1]
