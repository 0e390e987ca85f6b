"""Every request is on the right client's statement, or on none."""

from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.agency import CLIENTS, CONFIG, MINUTE, SHARED, Agency, requests_in, steps
from tests.support import by, configure, cost, table, tokens, write
from tools.pilog import LOCAL, Log, ms
from tools.teams import write_card
from tools.worklog import work_record, write_worklog

ACME, BETA = "/home/dev/acme", "/home/dev/beta"
HERE = "--project-dir", "."


@pytest.fixture(autouse=True)
def clients():
    configure(CONFIG)


@pytest.fixture
def bills(cli, sessions):
    def bills(*logs, records=()):
        """The tokens of acme, of beta and of nobody."""
        write(sessions, *logs)
        write_worklog(Path(), records)
        rows = by("key", cli.json("global", *HERE)["clients"]["rows"])
        found = [tokens(rows[key]["usage"]) if key in rows else 0 for key in (*CLIENTS, None)]
        on_statements = (cli.json("statement", "--client", key, *HERE) for key in CLIENTS)
        assert [tokens(report["totals"]) for report in on_statements] == found[:2]
        return found

    return bills


def spent(log, count, **fields):
    log.turn((count, 0, 0, 0), took_ms=MINUTE, **fields)
    return log


def requests(cli, *options):
    return [int(row["input"]) for row in table(cli.output("csv", "ledger", *HERE, *options))]


@settings(max_examples=max(settings().max_examples, 150))
@given(steps, st.sets(st.integers(0, 12)))
def test_each_request_is_on_its_own_clients_statement_or_unassigned(cli, sessions, steps, deleted):
    agency = Agency().play(steps)
    kept = agency.write(sessions, Path(), deleted)
    shown = sorted(set().union(*map(requests_in, kept)))
    assert sorted(requests(cli)) == shown

    unassigned = set(shown)
    for client in CLIENTS:
        billed = requests(cli, "--client", client)
        report = cli.json("statement", "--client", client, *HERE)
        assert {agency.client_of[request] for request in billed} <= {client}
        assert tokens(report["totals"]) == sum(billed)
        unassigned -= set(billed)
        worked_ms = len(agency.minutes[client]) * MINUTE
        assert report["statement"]["time"]["rawMs"] <= worked_ms
        if len(kept) == len(agency.sessions + agency.subagents):
            assert report["statement"]["time"]["rawMs"] == worked_ms

    rest = by("key", cli.json("global", *HERE)["clients"]["rows"]).get(None)
    assert (tokens(rest["usage"]) if rest else 0) == sum(unassigned)
    # A request may be left out only if neither its session's log is there, nor a fork of that.
    named = {log.header.get("parentSession") for log in kept}
    for request in filter(agency.client_of.get, unassigned):
        log = agency.written_in[request]
        heirs = (one for one in kept if one.header.get("parentSession") == log.origin)
        assert log not in agency.sessions or log not in kept
        assert log.origin not in named or not any(request in requests_in(one) for one in heirs)


def test_an_older_fork_for_another_client_changes_no_byte_of_the_origins_statement(cli, sessions):
    gone = spent(Log("2026-11-10", ACME), 100)
    write(sessions, spent(gone.fork("2026-11-20"), 7))
    alone = cli.output("json", "statement", "--client", "acme")
    write(sessions, spent(gone.fork("2026-11-15", BETA), 20))
    assert cli.output("json", "statement", "--client", "acme") == alone
    assert cli("check", "--no-unassigned").code == 0


def test_history_that_only_another_clients_fork_holds_is_the_origins_and_names_only_it(bills, cli):
    fork = spent(spent(Log("2026-11-10", ACME), 100).fork("2026-11-15", BETA), 20)
    assert bills(fork) == [100, 20, 0]
    statement = cli.output("json", "statement", "--client", "acme")
    assert not any(word in statement for word in (b"beta", fork.id.encode()))
    assert tokens(cli.json("session", fork.id)["totals"]) == 20


def test_what_a_deleted_fork_had_itself_inherited_is_nobodys(bills, cli):
    first = spent(Log("2026-11-10", ACME), 100)
    second = spent(first.fork("2026-11-11", BETA), 20)
    assert bills(spent(second.fork("2026-11-12"), 3)) == [0, 23, 100]
    assert cli("check", "--no-unassigned")[:2] == (1, b"FAIL  unassigned work: in beta\n")
    assert bills(first.fork("2026-11-13", "/home/dev/toy")) == [100, 23, 0]


def test_two_clients_folders_that_pi_spells_alike_leave_the_origin_unknown(cli, sessions):
    configure('[clients.acme]\nprojects = "/x/a/b"\n[clients.beta]\nprojects = "/x/a-b"')
    write(sessions, spent(spent(Log(cwd="/x/a/b"), 100).fork("2026-11-12", "/x/a-b"), 3))
    rows = cli.json("global")["clients"]["rows"]
    assert [(row["key"], tokens(row["usage"])) for row in rows] == [("beta", 3), (None, 100)]


@pytest.mark.parametrize("cwd", [ACME, BETA, "/tmp/scratch"])
def test_a_subagent_stays_its_deleted_launchers_whoever_forked_that(bills, cwd):
    parent = spent(Log("2026-11-10", ACME), 100, tools=["subagent"])
    child = spent(parent.child(), 40)
    child.header["cwd"] = cwd
    parent.collect(child)
    assert bills(child, spent(parent.fork("2026-11-20", BETA), 2)) == [140, 2, 0]


@pytest.mark.parametrize(
    ("fault", "wanted"),
    [
        ({"roleConfidence": "uncertain"}, [1, 40, 0]),
        ({"role": "subagent", "parentPid": 7, "client": None}, [1, 0, 40]),
        ({"wallMs": -1}, [1, 0, 40]),
        ({"sessionId": None}, [1, 40, 0]),
    ],
)
def test_any_record_ends_the_label_before_it(bills, fault, wanted):
    log, records = Log("2026-11-10", SHARED), []
    for count, fields in ((1, {"client": "acme"}), (40, {"client": "beta"} | fault)):
        start = log.now + 1000
        fields = {"sessionId": log.id, "project": SHARED} | fields
        records.append(work_record(start, spent(log, count).now) | fields)
    assert bills(log, records=records) == wanted


def test_a_record_for_an_id_in_one_project_leaves_its_namesakes_time_alone(cli, sessions):
    ours, theirs = (spent(Log(cwd=cwd, id="nightly"), 1) for cwd in (ACME, BETA))
    write(sessions, ours, theirs)
    write_worklog(
        Path(), [work_record("2026-11-02T09:00", ours.now, sessionId="nightly", project=ACME)]
    )
    assert cli.json("statement", "--client", "beta", *HERE)["work"]["inferredMs"] == MINUTE


def test_a_card_goes_to_the_session_with_its_owners_id_in_its_own_repository(cli, sessions):
    configure(CONFIG.replace("rate = 60", "show_cards = true"))
    write(
        sessions,
        *(spent(Log(cwd=cwd, id="nightly"), n * 10**6) for n, cwd in ((1, ACME), (9, BETA))),
    )
    moves = ("execute", "2026-11-02T08:00"), ("done", "2026-11-02T10:00")
    write_card(sessions.parent, 1, *moves, session="nightly", repository=ACME)
    (board,) = cli.json("global")["boards"]
    assert (board["cards"][0]["cost"], board["unallocatedCost"]) == ("3.000000000", "0.000000000")
    statements = (cli.json("statement", "--client", key)["statement"] for key in CLIENTS)
    assert [len(statement["delivered"]) for statement in statements] == [1, 0]


@pytest.mark.parametrize("markup", ["", 'markup_percent = 50\nmarkup = "folded"\n'])
def test_a_clients_ledger_is_its_statements_and_marks_what_is_not_billed(cli, sessions, markup):
    configure(
        f'[providers]\nopenai = "subscription"\n[clients.acme]\nprojects = "{ACME}"\n{markup}'
        '[[prices]]\nmodel = "ollama/*"\nfrom = 2026-11-01\ninput = 2\noutput = 2'
    )
    log = spent(Log(cwd="/home/dev/toy"), 5).fork(ms("2026-11-03"), ACME)
    for model in ("anthropic/claude-sonnet-4-5", "openai/gpt-5.1-codex", LOCAL):
        spent(log, 1_000_000, model=model)
    log.turn((9, 0, 0, 0), "local/other")["message"]["usage"]["cost"] = None
    write(sessions, log)
    rows, factor = (
        table(cli.output("csv", "ledger", "--client", "acme")),
        Decimal("1.5" if markup else 1),
    )
    assert [
        (row["billed"], row["billing"], Decimal(row["billedCost"]) / factor) for row in rows
    ] == [
        ("yes", "usage", 3),
        ("no", "subscription", 0),
        ("yes", "estimate", 2),
        ("no", "unpriced", 0),
    ]
    report = cli.json("statement", "--client", "acme")
    assert (
        sum(Decimal(row["cost"]) for row in rows)
        == cost(report["totals"])
        == factor * Decimal("4.25")
    )
    tasks = table(cli.output("csv", "tasks", "--client", "acme"))
    assert [row["billed"] for row in tasks] == ["no"] * 4


def test_the_record_of_a_deleted_namesake_does_not_relabel_a_session_that_ran_meanwhile(bills):
    log = Log("2026-11-10T09:00", SHARED, id="nightly")
    log.turn((40, 0, 0, 0), took_ms=5 * MINUTE)
    fields = {"sessionId": "nightly", "project": SHARED}
    records = [
        work_record(f"2026-11-10T09:0{minute}", log.now, client=client, **fields)
        for minute, client in ((0, "acme"), (1, "beta"))
    ]
    assert bills(log, records=records) == [40, 0, 0]


def labelled(log, start, client, **fields):
    fields = {"sessionId": log.id, "project": log.cwd} | fields
    return work_record(start, log.now, client=client, **fields)


def launched_in_the_background(log):
    """Answer the open call with the launch of a run, and return that run's first subagent."""
    child = spent(log.child(), 40)
    run = child.summary()["runId"]
    log.result(details={"mode": "chain", "runId": run, "results": []})
    return child


def test_a_deleted_subagents_summary_goes_to_the_client_that_it_was_launched_for(bills):
    log = Log("2026-11-10T09:00", SHARED)
    child = launched_in_the_background(spent(log, 1, tools=["subagent"]))
    records = [labelled(log, "2026-11-10T09:00", "acme")]
    start = log.now + 1
    spent(log, 2, tools=["subagent_wait"]).collect(child)
    records.append(labelled(log, start, "beta"))
    assert bills(log, records=records) == [41, 2, 0]
    assert bills(log, child, records=records) == [41, 2, 0]


def test_a_fork_that_collects_its_origins_deleted_subagent_does_not_pay_for_it(bills):
    log = spent(Log("2026-11-10", ACME), 1, tools=["subagent"])
    child = launched_in_the_background(log)
    fork = spent(log.fork("2026-11-11", BETA), 2, tools=["subagent_wait"])
    fork.collect(child)
    assert bills(fork) == [41, 2, 0]
    assert bills(log, fork) == [41, 2, 0]


def test_a_later_step_of_a_chain_keeps_the_label_of_its_launch(bills):
    log = Log("2026-11-10T09:00", SHARED)
    first = launched_in_the_background(spent(log, 1, tools=["subagent"]))
    records = [labelled(log, "2026-11-10T09:00", "acme")]
    start = log.now + 1
    records.append(labelled(spent(log, 2), start, "beta"))
    second = spent(log.child(), 500)
    second.path = first.path.replace("run-0", "run-1")
    assert bills(log, first, second, records=records) == [541, 2, 0]


def test_a_long_id_that_a_user_chose_is_no_proof_across_projects(bills):
    id = "nightly-dependency-update-for-all-repositories"
    theirs = spent(Log("2026-11-10T09:00", SHARED, id=id), 40)
    record = labelled(theirs, "2026-11-10T09:00", "acme", project="/srv/other")
    assert bills(theirs, records=[record]) == [0, 0, 40]


@pytest.mark.parametrize(
    ("parent", "wanted"), [(None, [40, 0, 0]), ("/logs/launcher.jsonl", [0, 0, 40])]
)
def test_a_subagent_without_its_launcher_is_not_billed_by_its_own_folder(bills, parent, wanted):
    child = spent(Log("2026-11-10", ACME).child(), 40)
    child.header |= {"cwd": BETA, "parentSession": parent}
    assert bills(child) == wanted


def test_a_subagents_own_report_agrees_with_the_statements(bills, cli):
    parent = spent(Log("2026-11-10", ACME), 100, tools=["subagent"])
    child = spent(parent.child(), 40)
    child.header["cwd"] = BETA
    assert bills(parent, child) == [140, 0, 0]
    own = [cli.json("session", child.id, "--client", key)["totals"] for key in CLIENTS]
    assert list(map(tokens, own)) == [40, 0]


@pytest.mark.parametrize(
    ("origin", "heir", "config", "wanted"),
    [
        (f"{ACME}/web", f"{ACME}-web", f'[clients.web]\nprojects = "{ACME}-web"', [0, 0, 100]),
        ("/tmp/tree", BETA, f'[worktrees]\n"{ACME}" = "/tmp/tree"', [100, 3, 0]),
        (f"{BETA}/tree", BETA, f'[worktrees]\n"{ACME}" = "{BETA}/tree"', [0, 3, 100]),
    ],
)
def test_a_flattened_path_proves_only_what_no_other_rule_could_explain(
    bills, origin, heir, config, wanted
):
    configure(CONFIG + config)
    assert bills(spent(spent(Log(cwd=origin), 100).fork("2026-11-12", heir), 3)) == wanted


def exported(log, start):
    export = log.fork(start)
    export.header["id"], export.path = log.id, "handover.jsonl"
    del export.header["parentSession"]
    return export


def named_in_full(log):
    log.path = log.path.replace(log.id[:8], log.id)
    return log


def test_an_export_of_a_fork_does_not_own_what_another_log_shows_it_inherited(bills):
    fork = named_in_full(spent(spent(Log("2026-11-10", ACME), 100).fork("2026-11-11", BETA), 20))
    assert bills(exported(fork, "2026-11-12"), fork.fork("2026-11-13")) == [0, 20, 100]


def test_another_clients_fork_takes_nothing_from_an_export(bills):
    gone = named_in_full(spent(Log("2026-11-10", ACME), 100))
    gone.path = Path(gone.path).name  # a folder of sessions that names no project
    fork = spent(gone.fork("2026-11-11", BETA), 20)
    assert bills(exported(gone, "2026-11-12"), fork) == [100, 20, 0]


def test_an_import_that_goes_on_in_another_clients_folder_is_that_clients(bills, cli):
    log = spent(Log("2026-11-10", ACME), 100)
    start = log.now + 1
    record = labelled(spent(log, 20), start, None, project=BETA)
    assert bills(log, records=[record]) == [100, 20, 0]
    assert b"acme" not in cli.output("json", "statement", "--client", "beta", *HERE)
    session = cli.json("session", log.id, *HERE)
    assert (tokens(session["totals"]), session["work"]["measuredTasks"]) == (120, 1)


def test_a_later_record_of_a_deleted_origin_leaves_a_closed_month_alone(bills):
    gone = spent(Log("2026-11-10", ACME), 100)
    gone.path = Path(gone.path).name
    fork = spent(gone.fork("2026-11-11", BETA), 20)
    later = work_record("2026-12-05T09:00", "2026-12-05T10:00", sessionId=gone.id, project=ACME)
    assert bills(fork) == bills(fork, records=[later]) == [0, 20, 100]


def test_time_that_was_measured_two_forks_back_is_not_inferred_again(cli, sessions):
    first = spent(Log("2026-11-10T09:00", ACME), 100)
    write_worklog(Path(), [labelled(first, "2026-11-10T09:00", None)])
    write(sessions, first.fork("2026-11-11", BETA).fork("2026-11-12"))
    assert cli.json("global", *HERE)["work"]["taskCount"] == 1
