"""The branch of each request and minute, from real repositories."""

import shutil
import tomllib
from pathlib import Path

import pytest

from tests.agent_logs import Claude, Codex
from tests.contracts import (
    NOVEMBER,
    PEOPLE,
    Repository,
    agree,
    bill,
    go_on,
    items,
    minutes,
    needs_git,
    task,
)
from tests.support import configure, cost, table, write
from tools.worklog import work_record, write_worklog

pytestmark = needs_git

BY_BRANCH = 'rate = 60\nitemise = "branch"\n'


@pytest.fixture
def repository(home):
    return Repository(home.resolve() / "acme-api")


@pytest.fixture
def worked(repository, sessions):
    """On the 2nd, 4th and 6th, for $1, $2 and $4."""
    for day, dollars in (("02", 1), ("04", 2), ("06", 4)):
        write(sessions, task(f"2026-11-{day}T09:00", 10, dollars, repository.folder))
    return repository


def branches(cli, *options):
    return {row["name"]: cost(row["usage"]) for row in cli.json("global", *options)["branches"]}


def test_a_reflog_gives_inferred_branches(cli, worked):
    worked.git("2026-11-03", "switch", "-c", "ACME-7/login")
    worked.git("2026-11-05", "checkout", "main")
    assert branches(cli) == {"main": 5, "ACME-7/login": 2}
    assert all(row["isInferred"] for row in cli.json("global")["branches"])
    agree(BY_BRANCH)
    statement = bill(cli)
    assert items(statement) == [("main", 20, "25.00"), ("ACME-7/login", 10, "12.00")]
    assert statement["hasInferredBranches"]


def test_no_discover_reads_no_repository_unless_it_is_named(cli, worked):
    assert "main" not in branches(cli, "--no-discover")
    assert branches(cli, "--no-discover", "--project-dir", worked.folder) == {"main": 7}


def test_a_logged_branch_beats_the_reflog(cli, repository, home):
    log = Claude("one", str(repository.folder)).turn(0, 1000)
    log.lines = [line | {"gitBranch": "logged"} for line in log.lines]
    log.save(home / ".claude")
    [row] = cli.json("global", "--source", "claude")["branches"]
    assert (row["name"], row["isInferred"]) == ("logged", False)


def test_a_detached_head_is_no_branch(cli, worked):
    worked.git("2026-11-01", "tag", "v1")
    worked.git("2026-11-03", "checkout", "v1")
    assert branches(cli)["main"] == 1
    worked.git("2026-11-05", "checkout", "main")
    assert (branches(cli)["main"], "v1" in branches(cli)) == (5, False)


def test_renaming_a_branch_leaves_its_past_alone(cli, worked):
    worked.git("2026-11-05", "branch", "-m", "trunk")
    assert branches(cli) == {"main": 3, "trunk": 4}


def test_a_rebase_can_check_out_a_branch(cli, worked):
    worked.git("2026-10-02", "switch", "-c", "topic")
    worked.commit("2026-10-03")
    worked.git("2026-10-04", "switch", "main")
    worked.commit("2026-10-05")
    worked.git("2026-11-03", "rebase", "main", "topic")
    worked.git("2026-11-05", "switch", "main")
    assert branches(cli) == {"main": 5, "topic": 2}


def expire(repository, *moves):
    """Drop entries from the middle of the reflog, as `git gc` does."""
    path = repository.folder / ".git" / "logs" / "HEAD"
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(line for line in lines if not line.strip().endswith(moves)))


@pytest.mark.parametrize("is_last", [False, True])
def test_an_expired_checkout_leaves_no_branch_until_one_is_sure(cli, worked, is_last):
    worked.git("2026-11-01", "switch", "-c", "one")
    worked.git("2026-11-03", "switch", "-c", "two")
    worked.commit("2026-11-05")
    if not is_last:
        worked.git("2026-11-07", "switch", "main")
    expire(worked, b"one to two")
    assert branches(cli) == {"(no known branch)": 3, "two": 4}


def test_an_archive_fills_a_gap_as_far_as_it_saw(cli, worked):
    worked.git("2026-11-01", "switch", "-c", "one")
    worked.git("2026-11-03", "switch", "-c", "two")
    assert branches(cli) == {"one": 1, "two": 6}
    worked.git("2026-11-05", "switch", "-c", "three")
    worked.git("2026-11-07", "switch", "main")
    expire(worked, b"one to two", b"two to three")
    assert branches(cli) == branches(cli) == {"one": 1, "(no known branch)": 6}


def test_a_gap_takes_nothing_from_an_archive_that_saw_it_all(cli, worked):
    for day, name in (("01", "one"), ("03", "two"), ("05", "three")):
        worked.git(f"2026-11-{day}", "switch", "-c", name)
    before = cli.output("json", "global")
    expire(worked, b"one to two")
    assert cli.output("json", "global") == before


def test_a_rebase_that_is_under_way_changes_nothing(cli, worked):
    worked.commit("2026-10-02")
    worked.git("2026-12-01", "rebase", "--exec", "false", "HEAD~1", check=False)
    assert (worked.folder / ".git" / "rebase-merge").is_dir()
    assert branches(cli) == {"main": 7}


def test_a_later_checkout_leaves_a_closed_month_alone(cli, worked):
    closed = cli.output("json", "global", *NOVEMBER)
    worked.git("2026-12-01", "switch", "-c", "later")
    assert cli.output("json", "global", *NOVEMBER) == closed


def test_each_worktree_has_its_own_branch_and_init_makes_them_one_project(cli, worked, sessions):
    tree = worked.folder.with_name("scratch")
    worked.git("2026-11-03", "worktree", "add", "-b", "fix", str(tree))
    (tree / "src").mkdir()
    write(sessions, task("2026-11-04T11:00", 5, 8, tree / "src"))
    assert branches(cli) == {"main": 7, "fix": 8}
    cli.output("init")
    assert list(tomllib.loads(Path("pisnap.toml").read_text("utf-8"))["clients"]) == ["acme-api"]
    configure(Path("pisnap.toml").read_text("utf-8").replace('# rate = "90"', 'rate = "60"'))
    statement = cli.json("statement", "--client", "acme-api", *NOVEMBER)["statement"]
    assert items(statement) == [("acme-api", 35, "50.00")]


def test_reading_a_repository_starts_no_program(cli, worked, monkeypatch):
    def refuse(*arguments, **options):
        pytest.fail(f"a program was started: {arguments}")

    monkeypatch.setattr("subprocess.Popen.__init__", refuse)
    monkeypatch.setattr("os.system", refuse)
    assert branches(cli, "--jobs", "1") == {"main": 7}


@pytest.mark.parametrize(
    "damage", [b"", b"\xff\x00\n", b"a b c 99999999999 +0000\tcheckout: moving"]
)
def test_a_damaged_reflog_gives_no_branch(cli, worked, damage):
    (worked.folder / ".git" / "logs" / "HEAD").write_bytes(damage)
    assert "main" not in branches(cli)


def test_a_checkout_in_mid_task_splits_the_item_and_not_the_rounding(cli, repository, sessions):
    write(sessions, task("2026-11-02T09:00", 12, 3, repository.folder))
    repository.git("2026-11-02T09:04", "switch", "-c", "fix")
    agree(BY_BRANCH + 'rounding = { minutes = 15, mode = "up", per = "task" }')
    assert items(bill(cli)) == [("fix", 8, "13.00"), ("main", 4, "5.00")]


@pytest.mark.parametrize("time", ["agent", "attended"])
def test_a_checkout_does_not_change_time_with_unplaced_waiting(cli, repository, sessions, time):
    """The first task can have done its 45 minutes of work while the second one ran."""
    folder = str(repository.folder)
    write(sessions, task("2026-10-02", 1, 0, folder))
    first = work_record("2026-11-02T09:00", "2026-11-02T10:00", 15 * 60_000, project=folder)
    second = work_record("2026-11-02T09:00", "2026-11-02T09:45", project=folder, sessionId="b")
    write_worklog(repository.folder, [first, second])
    repository.git("2026-11-02T09:30", "switch", "-c", "fix")
    agree(f'rate = 60\ntime = "{time}"')
    assert minutes(bill(cli)) == 45


def test_branches_reach_a_client_only_when_itemised(cli, worked):
    worked.git("2026-11-02T09:04", "switch", "-c", "secret")
    agree('rate = 60\nrounding = { minutes = 15, mode = "up", per = "task" }')
    command = "json", "statement", "--client", "acme", *NOVEMBER
    with_reflog = cli.output(*command)
    shutil.rmtree(worked.folder / ".git")
    assert cli.output(*command) == with_reflog


def test_a_branch_at_no_charge(cli, worked):
    worked.git("2026-11-04T09:04", "switch", "-c", "spike/cache")
    agree('rate = 60\nno_charge = [{ branch = "spike/*", reason = "An experiment" }]')
    assert bill(cli)["total"] == "15.00"


def test_work_with_no_known_branch_is_not_billed_while_a_rule_may_cover_it(cli, sessions):
    write(sessions, task("2026-11-02T09:00", 30, 5, id="gone"))
    rule = 'rate = 60\nno_charge = [{{ branch = "warranty/*", reason = "Warranty"{} }}]'
    agree(rule.format(""))
    assert bill(cli)["total"] == "0.00"
    said = cli("json", "statement", "--client", "acme").err
    assert "acme: 30 min and 1,000 tokens have no known branch" in said
    assert '`not_on_branch = ["gone"]`' in said
    for narrowed in ('not_on_branch = ["gone"]', 'project = "acme-web"', "to = 2026-10-31"):
        agree(rule.format(f", {narrowed}"))
        assert bill(cli)["total"] == "35.00"


def test_work_that_its_log_places_outside_git_is_billed(cli, home):
    def claude(id, at, cwd, branch):
        log = Claude(id, cwd).turn(at, 1, took=600)
        log.lines = [line | {"gitBranch": branch} for line in log.lines]
        log.save(home / ".claude")

    claude("plain", 0, "/p/acme-texts", "HEAD")
    Codex(1000, "/p/acme-plans").turn(1000, 1, took=120).save(home / ".codex")
    claude("later", 2000, "/p/acme-texts", "warranty/1")  # after `git init`
    claude("rebasing", 3000, "/p/acme-texts", "HEAD")
    Claude("silent", "/p/acme-old").turn(4000, 1, took=600).save(home / ".claude")
    agree('rate = 60\nno_charge = [{ branch = "warranty/*", reason = "Warranty" }]')
    assert bill(cli, "--month=2026-10")["total"] == "12.00"
    for agent in (".claude", ".codex"):
        shutil.rmtree(home / agent)
    assert bill(cli, "--month=2026-10")["total"] == "12.00"


def test_one_branch_can_be_gated(cli, worked):
    worked.git("2026-11-05", "switch", "-c", "pr/12")
    assert cli("check", "--branch", "pr/*", "--max-cost", "4").code == 0
    assert cli("check", "--branch", "refs/heads/pr/12", "--max-cost", "3.99").code == 1


@pytest.mark.parametrize(
    ("option", "dollars", "work_ms"),
    [
        ("--branch=main", 1, 600_000),
        ("--branch=fix", 6, 1_500_000),
        ("--person=ann", 3, 900_000),
        ("--session=bob-", 4, 1_200_000),
    ],
)
def test_filters_keep_cost_and_time(cli, repository, sessions, option, dollars, work_ms):
    write(sessions, go_on(task("2026-11-02T09:00", 10, 1, repository.folder, by="Ann"), 30, 5, 2))
    write(sessions, task("2026-11-03", 20, 4, repository.folder, by="Bob", id="bob-1"))
    repository.git("2026-11-02T09:20", "switch", "-c", "fix")
    agree("rate = 60", PEOPLE)
    assert cost(cli.json("global", option)["totals"]) == dollars
    assert sum(int(row["workMs"]) for row in table(cli.output("csv", "tasks", option))) == work_ms
    assert bill(cli, option, *NOVEMBER)["total"] == f"{work_ms // 60_000 + dollars}.00"


def test_an_archive_keeps_the_branches_of_a_repository_that_is_gone(cli, worked, sessions):
    worked.git("2026-11-03", "switch", "-c", "ACME-7/login")
    cli.output("archive", "--archive=kept")
    for folder in (worked.folder, sessions):
        shutil.rmtree(folder)
    assert branches(cli, "--archive=kept") == {"main": 1, "ACME-7/login": 6}
