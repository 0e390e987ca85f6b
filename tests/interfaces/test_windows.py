"""What goes wrong on Windows. `make windows` runs these under Wine."""

import errno
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from pisnap import windows
from pisnap.assets import asset_folder
from pisnap.books import shelf
from tests.agent_logs import Claude
from tests.contracts import NOVEMBER, task
from tests.support import configure, spawn, tokens

pytestmark = pytest.mark.usefixtures("no_pdf")
windows_only = pytest.mark.skipif(os.name != "nt", reason="needs Windows; see `make windows`")
CLOSE = "close", *NOVEMBER, "--books=books"


def work_for(key, sessions):
    task("2026-11-02", 1).write(sessions)
    configure(f'issuer.name = "Studio"\n[clients."{key}"]\nprojects = "acme-*"\nrate = 60\n')


def folders():
    return sorted(path.parent.name for path in Path("books").glob("*/*/statement.json"))


def test_a_closed_pipe_is_quiet():
    read, write = os.pipe()
    os.close(read)
    command = [sys.executable, "-m", "pisnap", "schema"]
    done = subprocess.run(command, stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert (done.returncode, done.stderr) == (0, b"")


def test_standard_error_is_utf8_whatever_the_code_page():
    result = spawn("json", "global", "--logs=Zoë-光", env={"PYTHONIOENCODING": "cp1252"})
    assert "no such file or folder: Zoë-光" in result.err


@pytest.mark.parametrize(
    ("key", "name"),
    [("con", "con_"), ("NUL.", "NUL_"), ("Com1", "Com1_"), ("aux.io", "aux-io"), ("cone", "cone")],
)
def test_a_clients_files_avoid_the_names_of_devices(cli, sessions, key, name):
    work_for(key, sessions)
    cli.output("json", "statement", "--all-clients", *NOVEMBER, "--output=all")
    assert os.listdir("all") == [f"{name}.json"]
    cli.output(*CLOSE, "--reference=A-1")
    cli.output("void", "A-1", "--reason=Mistaken", "--books=books")
    cli.output(*CLOSE)
    assert folders() == [name, f"{name}.v2"]


@pytest.mark.skipif(os.name == "nt", reason="only another system can have made that folder")
def test_a_folder_with_the_name_of_a_device_is_followed_by_its_next_version(cli, sessions):
    work_for("con", sessions)
    with pytest.MonkeyPatch.context() as earlier_release:
        earlier_release.setattr(shelf, "_DEVICE", re.compile("none"))
        cli.output(*CLOSE, "--reference=A-1")
    cli.output("void", "A-1", "--reason=Mistaken", "--books=books")
    cli.output(*CLOSE)
    assert folders() == ["con", "con_.v2"]


def test_the_books_are_written_only_once_their_lock_is_free(cli, sessions, monkeypatch):
    work_for("acme", sessions)
    monkeypatch.setattr(shelf, "_LOCK_SECONDS", 0)
    with FileLock("books/.lock"):
        assert "another pisnap is writing" in cli(*CLOSE).err
    assert folders() == []
    cli.output(*CLOSE)
    assert folders() == ["acme"]


def test_xdg_names_the_configuration_folder_on_any_system(cli, home, monkeypatch):
    monkeypatch.setattr("platformdirs.user_config_path", lambda name: home / "AppData")
    Claude("a").turn(0, 70).save(home / ".claude")
    cli.output("init")
    assert Path((home / "config/pisnap/default.txt").read_text("utf-8").strip()).is_file()


@windows_only
def test_an_output_that_is_held_open_stays_and_the_message_says_why(cli):
    Path("days.json").write_text("before")
    with open("days.json"):
        result = cli("json", "global", "--demo", "--output=days.json")
    assert (result.code, Path("days.json").read_text()) == (3, "before")
    assert "close it, if another program has it open" in result.err


@pytest.mark.parametrize(
    ("path", "spelt"),
    [
        ("C:/Users/ann/../bob", r"\\?\C:\Users\bob"),
        (r"\\nas\logs\ann", r"\\?\UNC\nas\logs\ann"),
        (r"\\?\C:\Users", r"\\?\C:\Users"),
    ],
)
def test_a_drive_and_a_share_have_a_spelling_without_a_limit(monkeypatch, path, spelt):
    monkeypatch.setattr(windows, "IS_WINDOWS", True)
    assert windows.extended(path) == spelt


@pytest.fixture
def short_paths_only(monkeypatch):
    """The limit that Windows has by default, and Wine lacks."""

    def limited(call):
        def checked(path, *arguments, **options):
            spelt = os.path.abspath(path) if isinstance(path, str | Path) else ""
            if len(spelt) >= 260 and not spelt.startswith("\\\\?\\"):
                raise FileNotFoundError(errno.ENOENT, "The system cannot find the path specified")
            return call(path, *arguments, **options)

        return checked

    for name in ("os.stat", "os.scandir", "builtins.open") if os.name == "nt" else ():
        module, _, function = name.partition(".")
        monkeypatch.setattr(name, limited(getattr(sys.modules[module], function)))
    monkeypatch.setattr("os.path.realpath", os.path.abspath)  # Wine 8's fails on a long path


def test_a_log_with_a_long_path_is_read_and_archived(cli, home, short_paths_only):
    """Claude Code names a project's folder for the whole of its path, in up to 200 letters."""
    Claude("a", agent="b").turn(0, 70).save(home / ".claude")
    projects = Path(windows.extended(home / ".claude/projects"))
    (projects / "folder").rename(projects / ("x" * 200))
    assert tokens(cli.json("global")["totals"]) == 70
    shutil.rmtree(projects)
    assert tokens(cli.json("global")["totals"]) == 70
    kept = [str(path.relative_to(home / "data/pisnap")) for path in home.glob("data/**/*.gz")]
    assert max(map(len, kept)) < 120  # which leaves 140 for the data folder


@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell")
@pytest.mark.parametrize(
    ("start", "printed"),
    [('"$args"', "pisnap session-ended claude -WindowStyle Hidden\n"), ("throw 'missing'", "")],
)
def test_the_plugins_hook_also_runs_in_powershell(start, printed):
    plugin = json.loads((asset_folder("claude_plugin") / "hooks/hooks.json").read_bytes())
    [hook] = plugin["hooks"]["SessionEnd"][0]["hooks"]
    script = f"function Start-Process {{ {start} }}\n{hook['command']}"
    done = subprocess.run(
        ["pwsh", "-NoProfile", "-Command", script], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, printed, "")
