"""Sums that are kept between runs save work, and never change a byte."""

import json
import os
import shutil
import stat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pisnap
from pisnap.extensions.integrations.permission import REVIEW_LOG
from pisnap.ledger import core, selection
from pisnap.report.build import build_report
from pisnap.report.resolve import open_ledger
from pisnap.sources import discovery
from pisnap.store import cache, results
from tests.accounting.test_permission_waits import asked, calls, finish
from tests.histories import ACTIONS, World
from tests.support import EVERY_KIND, configure, spawn, start_afresh, write
from tools.claudelog import ClaudeLog
from tools.pilog import Log, ms, to_line
from tools.worklog import work_record, write_worklog

HOUR = 3_600_000
CLIENT = '[clients.acme]\nprojects = "acme-api"\nrate = 90\n'
SETTINGS = (
    "",
    CLIENT,
    '[clients.acme]\nprojects = "shop"\nrate = 90\n',
    'timezone = "Pacific/Auckland"',
    "[work]\nsilence_minutes = 1",
    '[[prices]]\nmodel = "*"\nfrom = 2026-01-01\ninput = 7\noutput = 9\noverride = true',
    '[[prices]]\nmodel = "*"\nfrom = 2026-01-01\ninput = 8\noutput = 9\noverride = true',
    '[people]\nann = ["~/.pi"]',
    '[worktrees]\n"~/acme-api" = ["~/shop"]',
)
COMMANDS = (
    ("json", "history"),
    ("json", "global", "--redact"),
    ("json", "global", "--preset", "7"),
    ("json", "global", "--to", "2026-11-02"),
    ("json", "global", "--from", "2026-11-03", "--to", "2026-11-04"),
    ("json", "global", "--branch", "main"),
    ("json", "global", "--model", "*sonnet*"),
    ("json", "global", "--project", "shop"),
    ("daily", "--json"),
)
CHANGES = ("overnight", "parallel", "claude", "delete", "cut", "configure", "checkout", "record")


def end_of(log):
    return ms(log.entries[-1]["timestamp"]) if log.entries else log.now


class Desk:
    """Logs, repositories and settings that change between runs."""

    def __init__(self, sessions):
        self.sessions, self.claude_logs = sessions, Path.home() / ".claude/projects"
        self.projects = Path.home() / "acme-api", Path.home() / "shop"
        start_afresh(sessions)
        for folder in (self.claude_logs, *self.projects):
            shutil.rmtree(folder, ignore_errors=True)
        self.world = World(tuple(folder.as_posix() for folder in self.projects))
        self.written, self.chats = {}, []
        configure("")
        self.change("start", 0)
        for action in ("delegate", "overnight", "claude", "fork elsewhere"):
            self.change(action, 1)

    def change(self, action, dice):
        if action in CHANGES:
            getattr(self, action)(dice)
        else:
            self.world.step(action, dice)
        for log in self.world.logs + self.world.children:
            if self.written.get(log.path) != len(log.entries):
                self.written[log.path] = len(log.entries)
                log.write(self.sessions)

    def overnight(self, dice):
        """A task with silences, which reaches into the next day."""
        log = self.world.logs[dice % len(self.world.logs)]
        log.now = self.world.now
        log.turn((200_000, 10, 0, 0), tools=["bash"])
        for _ in range(6):
            log.result(3 * HOUR, isError=True, durationMs=None)
            log.reply(tools=["bash"])
        self.world.now = log.now

    def parallel(self, dice):
        """A session at the same time as an earlier one."""
        start = end_of(self.world.logs[dice % len(self.world.logs)]) - 1 - dice % 1000
        log = Log(start, self.world.projects[dice % 2])
        log.turn(took_ms=HOUR)
        log.write(self.sessions)

    def claude(self, dice):
        self.world.now += 1000
        if not self.chats:
            self.chats.append(ClaudeLog(self.world.now, self.world.projects[0]))
        elif dice % 2:
            self.chats.append(self.chats[-1].fork(self.world.now))
        chat = self.chats[dice % len(self.chats)]
        chat.now = self.world.now
        chat.prompt()
        chat.reply((1 + dice, 10, 0, 0), took_ms=1 + dice % 90_000)
        self.world.now = chat.now
        chat.write(self.claude_logs)

    def delete(self, dice):
        """Remove a log, and at times the archive that would stand in for it."""
        if (logs := self._logs())[1:]:
            logs[dice % len(logs)].unlink()
        for archive in Path.home().glob("data/pisnap/archive/*/") if dice % 3 else ():
            shutil.rmtree(archive)

    def cut(self, dice):
        log = self._logs()[dice % len(self._logs())]
        lines = log.read_bytes().splitlines(keepends=True)
        log.write_bytes(b"".join(lines[: max(len(lines) - 1, 3)]))

    def configure(self, dice):
        configure(SETTINGS[dice % len(SETTINGS)])

    def checkout(self, dice):
        """The first project was on `main` until some time in the middle of a task."""
        git, at = self.projects[0] / ".git", (end_of(self.world.logs[0]) - dice % HOUR) // 1000
        (git / "logs").mkdir(parents=True, exist_ok=True)
        (git / "HEAD").write_text("ref: refs/heads/topic\n")
        entry = f"{'a' * 40} {'a' * 40} A <a@example.com> {{}} +0000\t{{}}\n"
        moves = entry.format(1, "commit"), entry.format(at, "checkout: moving from main to topic")
        (git / "logs/HEAD").write_text("".join(moves), newline="\n")

    def record(self, dice):
        log = self.world.logs[dice % len(self.world.logs)]
        span = end_of(log) - 1 - dice % HOUR, end_of(log)
        write_worklog(Path(log.cwd), [work_record(*span, project=log.cwd, sessionId=log.id)])

    def _logs(self):
        return sorted([*self.sessions.rglob("*.jsonl"), *self.claude_logs.rglob("*.jsonl")])


@pytest.fixture(autouse=True)
def files_have_settled(monkeypatch):
    monkeypatch.setattr(discovery, "time_ns", lambda: 0)


@pytest.fixture
def kept(home):
    return home / "cache/pisnap/results"


@pytest.fixture
def redone(monkeypatch):
    """The ids of the sessions whose requests were added up, and whose tasks were inferred."""
    spend_in, infer_tasks, ids = selection.spend_in, core.infer_tasks, (set(), set())

    def adding_up(stretch, filter):
        ids[0].add(stretch.attribution.session.id)
        return spend_in(stretch, filter)

    def inferring(stretches, *settings):
        ids[1].add(stretches[0].attribution.session.id)
        return infer_tasks(stretches, *settings)

    monkeypatch.setattr(selection, "spend_in", adding_up)
    monkeypatch.setattr(core, "infer_tasks", inferring)
    return ids


def checked(cli, *command):
    output = cli.output(*command)
    assert output == cli.output(*command, "--no-cache")
    return output


changes = st.tuples(st.sampled_from([*CHANGES, *CHANGES, *ACTIONS]), st.integers(0, 10**6))


@given(st.sampled_from(COMMANDS), st.lists(changes, min_size=3, max_size=6))
def test_any_changes_give_the_bytes_of_no_cache(cli, sessions, command, changes):
    desk = Desk(sessions)
    cli.output(*command)
    for change in changes:
        desk.change(*change)
        checked(cli, *command)


@pytest.mark.parametrize("change", [*CHANGES[:4], "record", "turn", "fork", "delegate"])
def test_each_change_of_the_logs_is_seen(cli, sessions, change):
    desk = Desk(sessions)
    configure(CLIENT)
    before = cli.output("json", "history")
    desk.change(change, 2)
    assert checked(cli, "json", "history") != before


def test_each_change_of_the_settings_is_seen(cli, sessions):
    desk, outputs = Desk(sessions), set()
    for number in range(len(SETTINGS)):
        desk.configure(number)
        outputs.add(checked(cli, "json", "history"))
    assert len(outputs) == len(SETTINGS)


def test_a_checkout_within_a_task_is_seen(cli, sessions):
    desk, outputs = Desk(sessions), set()
    for before_end_ms in (4000, 5000):
        desk.checkout(before_end_ms)
        outputs.add(checked(cli, "daily", "--json", "--branch", "main"))
    assert len(outputs) == 2


def test_a_price_table_that_is_edited_in_place_is_seen(cli, sessions):
    Desk(sessions)
    cli.output("prices", "--export", "table.json")
    configure('price_table = "./table.json"')
    before = cli.output("daily", "--json")
    table = json.loads(Path("table.json").read_bytes())
    for model in (model for vendor in table["vendors"] for model in vendor["models"]):
        model["rates"][-1]["output"] *= 2
    Path("table.json").write_text(json.dumps(table))
    assert checked(cli, "daily", "--json") != before


def test_a_wait_in_the_review_log_is_seen(cli, sessions):
    finish(calls("call_0"), 300).write(sessions)
    before = cli.output("daily", "--json")
    (review := sessions.parent / REVIEW_LOG).parent.mkdir(parents=True)
    review.write_bytes(b"".join(map(to_line, asked(21, 200))))
    assert checked(cli, "daily", "--json") != before


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_every_kind_of_log_reads_back_the_same(cli, kind, redone):
    arguments = "json", "history", *EVERY_KIND[kind]
    first = cli.output(*arguments)
    redone[0].clear()
    assert cli.output(*arguments) == first
    assert not redone[0] or kind == "demo"


def test_only_the_changed_session_and_its_days_are_redone(cli, sessions, redone):
    logs = [Log(f"2026-11-0{start}") for start in ("2T09:00", "3T09:00", "3T11:00", "4T09:00")]
    for log in logs:
        log.turn()
    write(sessions, *logs)
    cli.output("daily")
    logs[1].turn()
    write(sessions, logs[1])
    for ids in redone:
        ids.clear()
    cli.output("daily")
    assert redone == ({logs[1].id}, {logs[1].id, logs[2].id})


def test_statements_and_the_books_never_use_them(cli, sessions, kept, monkeypatch, no_pdf):
    Desk(sessions)
    configure(f'[issuer]\nname = "Ann"\n{CLIENT}usage = "included"\n')
    monkeypatch.delattr(results.ResultCache, "fetch")
    month = "--month", "2026-11"
    cli.output("snapshot", "statement", "--client", "acme", *month, "-o", "statement.html")
    cli.output("csv", "statement", "--all-clients", *month)
    cli.output("verify", "statement.html")
    cli.output("close", *month, "--draft", "--output=books")
    workspace, query = pisnap.Workspace(), pisnap.Query(target="statement", client="acme")
    ledger = open_ledger(workspace.load(), query, workspace.config)
    build_report(ledger, query, results=results.ResultCache(kept.parent))
    assert not kept.exists()


DAMAGE = {
    "torn": lambda data: data[: len(data) // 2],
    "empty": lambda data: b"",
    "one value changed": lambda data: data[:-1] + bytes([data[-1] ^ 1]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_sums_are_worked_out_again(cli, sessions, kept, damage):
    Desk(sessions)
    report = cli.output("json", "history")
    whole = {file: file.read_bytes() for file in kept.iterdir()}
    for file, data in whole.items():
        file.write_bytes(DAMAGE[damage](data))
    assert cli.output("json", "history") == report
    assert {file: file.stat().st_size for file in whole} == {f: len(whole[f]) for f in whole} != {}


def test_the_sums_of_other_code_are_not_used(cli, sessions, monkeypatch, redone):
    Desk(sessions)
    cli.output("daily")
    redone[0].clear()
    monkeypatch.setattr(results, "code_fingerprint", lambda *names: b"newer")
    cli.output("daily")
    assert redone[0]


def test_another_process_finds_the_same_digests(cli, sessions, kept):
    Desk(sessions)
    configure(CLIENT)
    seen = []
    for seed in "12":
        assert spawn("json", "global", env={"PYTHONHASHSEED": seed}).code == 0
        seen.append({file: file.read_bytes() for file in kept.iterdir()})
    assert seen[0] == seen[1] != {}


def test_a_run_does_without_sums_that_cannot_be_read_or_written(cli, sessions, kept):
    Desk(sessions)
    report = cli.output("json", "history")
    for file in list(kept.iterdir()):
        file.unlink()
        file.mkdir()
    assert cli.output("json", "history") == report
    shutil.rmtree(kept)
    kept.touch()
    assert cli.output("json", "history") == report


def test_only_the_latest_are_kept(cli, sessions, kept, monkeypatch):
    Desk(sessions)
    monkeypatch.setattr(results, "MOST_FILES", 4)
    for day in "234":
        cli.output("daily", "--from", f"2026-11-0{day}")
    assert len(list(kept.iterdir())) == 4


@pytest.mark.parametrize("are_facts_damaged", [False, True])
def test_they_are_private_and_go_with_a_deleted_log(cli, sessions, kept, are_facts_damaged):
    def held():
        return b"".join(file.read_bytes() for file in kept.iterdir())

    configure("archive = false")
    stays, goes = Log(), Log("2026-11-03", "/home/dev/secret")
    for log in (stays, goes):
        log.turn(tools=["bash"])
    paths = write(sessions, stays, goes)
    cli.output("json", "history")
    assert (goes.id.encode() in held(), goes.text.encode() in held()) == (True, False)
    modes = {stat.S_IMODE(path.stat().st_mode) for path in (kept, *kept.iterdir())}
    assert modes == {0o600, 0o700} or os.name == "nt"
    paths[1].unlink()
    if are_facts_damaged:
        (kept.parent / cache.FILE_NAME).write_bytes(b"not a database" * 100)
    cli.output("daily", "--from", "2026-11-01")
    assert (goes.id.encode() in held(), b"secret" in held()) == (False, False)
