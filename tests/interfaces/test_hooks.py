"""Archiving when a session ends: the command itself, and real Claude Code and Pi running it."""

import json
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from filelock import FileLock, Timeout

from pisnap.cli.hooks import _turn
from tests import real_claude
from tests.agent_logs import Claude
from tests.interfaces.test_pi_package import add_program, install
from tests.real_claude import Messages, shell
from tests.real_pi import PI, Model
from tests.support import ROOT, configure, require, spawn, tokens

DATA = "data/pisnap"
PISNAP = f"PYTHONPATH={shlex.quote(str(ROOT / 'src'))} {shlex.quote(sys.executable)} -m pisnap"


def files_in(home):
    return {path for path in home.rglob("*") if path.is_file()}


def end_session(home, settings=None):
    """The files that the hook's command adds, for one session of 70 tokens."""
    Claude("a").turn(0, 70).save(home / ".claude")
    if settings:
        (home / "config/pisnap").mkdir(parents=True)
        (home / "config/pisnap/pisnap.toml").write_text(settings)
    before = files_in(home)
    assert spawn("session-ended", "claude") == (0, b"", "")
    return files_in(home) - before


@pytest.mark.parametrize("settings", [None, 'archive = "shared"', "mistyped ="])
def test_a_hook_writes_only_to_the_data_folder(cli, home, settings):
    configure("archive = false")  # in the session's folder, where it may be anyone's
    added = end_session(home, settings)
    assert {path.is_relative_to(home / DATA) for path in added} == {True}
    shutil.rmtree(home / ".claude")
    configure("")
    assert tokens(cli.json("global")["totals"]) == 70


@pytest.mark.parametrize(
    "settings", ["archive = false", "archive = false\nmistyped =", 'sources = ["pi"]']
)
def test_a_hook_keeps_nothing_against_the_users_settings(home, settings):
    assert end_session(home, settings) == set()


def hold_back(home):
    """A `pisnap` whose hook waits until the agent has gone, so an agent that waits would hang."""
    wait = f'until [ -e "$HOME/go" ]; do {shutil.which("sleep")} 0.1; done'
    hook = f'{wait}; {PISNAP} "$@"; echo $? > "$HOME/code"'
    add_program(home, "pisnap", f'case $1 in session-ended) {hook};; *) {PISNAP} "$@";; esac')


def let_go(home):
    (home / "go").touch()
    deadline, code = time.monotonic() + real_claude.PATIENCE_SECONDS, home / "code"
    while not (code.exists() and code.read_text()):
        assert time.monotonic() < deadline, "the hook did not run"
        time.sleep(0.1)
    assert code.read_text() == "0\n"


def spoilt_programs(home):
    add_program(home, "pisnap", "echo noise; echo noise >&2; exit 2")
    yield
    (home / "bin/pisnap").unlink()
    yield


def test_claude_code_archives_by_the_command_that_doctor_prints(cli, home):
    require("Claude Code", real_claude.PROGRAM, "claude")
    earlier = Claude("a").turn(0, 70).save(home / ".claude")
    [command] = [line for line in cli("doctor").text.splitlines() if "plugin install" in line]
    earlier.unlink()
    shutil.rmtree(home / DATA)
    with Messages() as model:
        env = model.environment(home) | {"XDG_DATA_HOME": str(home / "data")}
        hold_back(home)
        try:
            shell(command, Path.cwd(), env)
            assert shell("claude -p hello", Path.cwd(), env) == ("Done.\n", "")
        finally:
            (home / "go").touch()
        let_go(home)
        (home / ".claude/projects").rename(home / "deleted")
        used = real_claude.INPUT_TOKENS + real_claude.OUTPUT_TOKENS
        assert tokens(cli.json("global")["totals"]) == used
        for _ in spoilt_programs(home):
            assert shell("claude -p hello", Path.cwd(), env) == ("Done.\n", "")
    assert "plugin install" not in cli("doctor").text
    assert "firstStartTime" in json.loads((home / ".claude.json").read_bytes())


def test_pi_archives_when_a_session_ends(cli, home):
    def run_pi():
        done = subprocess.run(
            [*PI, "--print", "hello"], env=env, input=b"", capture_output=True, timeout=90
        )
        assert (done.returncode, done.stdout, done.stderr) == (0, b"Done.\n", b"")

    with Model() as model:
        env = install(home, model) | {"XDG_DATA_HOME": str(home / "data")}
        hold_back(home)
        try:
            run_pi()
        finally:
            let_go(home)
        shutil.rmtree(home / ".pi/agent/sessions")
        assert tokens(cli.json("global")["totals"]) == 111
        for _ in spoilt_programs(home):
            run_pi()
    assert "pi install" not in cli("doctor").text


def test_a_hook_leaves_its_work_to_one_that_is_waiting(tmp_path):
    with _turn(tmp_path, "pi") as is_needed:
        assert is_needed
        with pytest.raises(Timeout):
            FileLock(tmp_path / "pi-working").acquire(timeout=0)
        with FileLock(tmp_path / "pi-waiting", timeout=0), _turn(tmp_path, "pi") as is_third_needed:
            assert not is_third_needed
