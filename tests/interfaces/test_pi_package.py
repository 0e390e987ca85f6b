"""The package for Pi, in real Pi."""

import json
import shlex
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener, url2pathname

import pytest

from tests.real_pi import BIN, PATIENCE_SECONDS, PI, Model, Pi
from tests.support import ROOT, require, spawn

NEIGHBOUR = ("--extension", str(ROOT / "tests" / "pi_neighbour.js"))
VIEWS = ("", "today", "tasks", "sessions", "snapshot", "ui", "nonsense")


def install(home, model):
    """Install the package as the manual says. The environment's PATH is an empty folder."""
    require("Pi", (BIN / "pi").exists(), "pi")
    model.offer(home)
    (home / "bin").mkdir()
    env = {"HOME": str(home), "PATH": str(home / "bin"), "PI_OFFLINE": "1"}
    folder = spawn("pi-package").text.strip()
    subprocess.run([*PI, "install", folder], cwd=home, env=env, check=True, capture_output=True)
    return env


def add_program(home, name, script):
    (home / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
    (home / "bin" / name).chmod(0o755)


def recorded(home, kind=None):
    [file] = home.glob(".pi/agent/sessions/*/*.jsonl")
    entries = map(json.loads, file.read_bytes().splitlines())
    ours = [entry["data"] for entry in entries if entry.get("customType") == "pisnap"]
    return [data for data in ours if kind in (None, data["kind"])]


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    """A prompt that asks and switches branch, each view, a plain prompt, and one cut short."""
    home = tmp_path_factory.mktemp("pi")
    project = home / "shop [1]"
    seen = SimpleNamespace(home=home)
    with Model() as model:
        env = install(home, model)
        python = f"PYTHONPATH={shlex.quote(str(ROOT / 'src'))} exec {shlex.quote(sys.executable)}"
        add_program(home, "pisnap", f'{python} -m pisnap "$@"')
        (home / "bin" / "git").symlink_to(shutil.which("git"))
        subprocess.run(["git", "init", "-q", "-b", "main", project], env=env, check=True)
        (home / ".pi/agent/prompts").mkdir()
        (home / ".pi/agent/prompts/review.md").write_text("private")
        with Pi(project, env, *NEIGHBOUR) as pi:
            seen.too_early = pi.command("/pisnap")
            pi.send(type="prompt", message="call ask")
            dialog = pi.until(method="confirm")
            seen.status = pi.until(method="setStatus")["statusText"]
            seen.answered = time.time() * 1000
            pi.send(type="extension_ui_response", id=dialog["id"], confirmed=True)
            pi.until(type="agent_settled")
            seen.last_status = [e for e in pi.events if e.get("method") == "setStatus"][-1]
            seen.views = {view: pi.command(f"/pisnap {view}") for view in VIEWS}
            seen.ui_again = pi.command("/pisnap ui")
            seen.url = seen.views["ui"].split()[-1]
            with build_opener(ProxyHandler({})).open(seen.url) as response:
                seen.page = response.read()
            pi.prompt("hello")
            pi.send(type="prompt", message="call ask")
            pi.until(method="confirm")
        seen.requests, seen.events = model.requests, pi.events
    return seen


def test_the_command_names_a_package_without_dependencies(cli):
    folder = Path(cli.output("pi-package").decode().strip())
    package = json.loads((folder / "package.json").read_bytes())
    assert [(folder / name).is_file() for name in package["pi"]["extensions"]] == [True]
    assert "dependencies" not in package


def test_the_branch_is_recorded_when_it_changes(visit):
    assert recorded(visit.home, "branch") == [
        {"v": 1, "kind": "branch", "name": name} for name in ("main", "feature")
    ]


def test_a_wait_lies_within_its_prompt(visit):
    wait, prompt = recorded(visit.home, "wait")[0], recorded(visit.home, "prompt")[0]
    assert prompt["start"] <= wait["start"] < visit.answered
    assert visit.answered - 1 <= wait["end"] <= prompt["end"]


def test_leaving_pi_ends_the_open_wait_and_prompt(visit):
    waits, prompts = recorded(visit.home, "wait"), recorded(visit.home, "prompt")
    assert (len(waits), len(prompts)) == (2, 3)
    assert prompts[1]["end"] <= prompts[2]["start"] <= waits[1]["start"]
    assert waits[1]["end"] <= prompts[2]["end"]


def test_pisnap_measures_time_and_knows_branches_from_what_was_recorded(cli, visit):
    report = cli.json("global", "--agent-dir", visit.home / ".pi" / "agent")
    work, prompts = report["work"], recorded(visit.home, "prompt")
    assert work["wallMs"] == sum(one["end"] - one["start"] for one in prompts)
    assert work["waitingMs"] >= sum(
        one["end"] - one["start"] for one in recorded(visit.home, "wait")
    )
    assert (work["measuredTasks"], work["inferredMs"], report["diagnostics"]) == (3, 0, [])
    branches = {(one["name"], one["isInferred"]) for one in report["branches"]}
    assert branches == {("main", False), ("feature", False)}


def test_commands_are_recorded_once_by_name_and_source(visit):
    [entry] = recorded(visit.home, "commands")
    assert {"name": "pisnap", "source": "extension"} in entry["commands"]
    assert {"name": "review", "source": "prompt"} in entry["commands"]


def test_permissions_are_counts_since_the_last_entry(visit):
    entry = {"v": 1, "kind": "permissions", "counts": {"allowed": 2, "denied": 1}}
    assert recorded(visit.home, "permissions") == [entry, entry]
    assert "private" not in json.dumps(recorded(visit.home))


def test_the_status_line_shows_the_time_only_while_a_prompt_runs(visit):
    assert visit.status.startswith("prompt ")
    assert visit.status.endswith(" s, waiting for you")
    assert "statusText" not in visit.last_status


@pytest.mark.parametrize(
    ("view", "text"),
    [
        ("", "mock/mock-1"),
        ("today", "222"),
        ("tasks", "completed"),
        ("sessions", "shop [1]"),
        ("nonsense", "Usage: /pisnap [today|tasks|sessions|snapshot|ui]"),
    ],
)
def test_a_view_is_shown(visit, view, text):
    assert text in visit.views[view]


def test_an_unsaved_session_is_not_mistaken_for_another(visit):
    assert "saved nothing" in visit.too_early


def test_a_snapshot_is_written(visit):
    path = url2pathname(urlsplit(visit.views["snapshot"].split()[-1]).path)
    assert "mock-1" in Path(path).read_text("utf-8")


def test_one_server_runs_until_pi_ends(visit):
    assert b"<html" in visit.page
    assert visit.ui_again == visit.views["ui"]
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", urlsplit(visit.url).port)):
                return
        time.sleep(0.1)
    pytest.fail("the server outlived Pi")


def test_the_model_sees_only_the_prompts(visit):
    # The third request follows every view.
    roles = [message["role"] for message in visit.requests[2]["messages"][1:]]
    assert roles == ["user", "assistant", "tool", "assistant", "user"]
    assert "Tokens" not in json.dumps(visit.requests)
    assert "extension_error" not in {event["type"] for event in visit.events}


def test_pi_works_without_pisnap_and_whatever_git_does(home):
    with Model() as model, Pi(home / "work", install(home, model)) as pi:
        pi.prompt("git is missing")
        for view in ("", "ui"):
            assert pi.command(f"/pisnap {view}") == "The pisnap program is not on Pi's PATH."
        add_program(home, "git", f"exec {shutil.which('sleep')} 100")
        pi.prompt("git hangs")
        assert recorded(home, "branch") == []
        add_program(home, "git", "exit 128")
        pi.prompt("there is no repository")
    assert [entry["name"] for entry in recorded(home, "branch")] == [None]
    assert len(recorded(home, "prompt")) == len(model.requests) == 3
    assert "extension_error" not in {event["type"] for event in pi.events}


def test_a_sleep_of_the_machine_is_recorded_as_waiting(home):
    with Model() as model, Pi(home / "work", install(home, model), *NEIGHBOUR) as pi:
        pi.prompt("call sleep")
    [wait], [prompt] = recorded(home, "wait"), recorded(home, "prompt")
    assert prompt["start"] <= wait["start"] <= wait["end"] - 7_200_000
    assert wait["end"] <= prompt["end"]
