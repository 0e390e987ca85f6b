"""The terminal views, and the bare command."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from rich.cells import cell_len

from tests.support import SCENARIOS, cost, scenario, spawn, write
from tools.pilog import Log

VIEWS = ("current", "ledger", "history", "global")
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")


@pytest.fixture(autouse=True)
def screen(monkeypatch):
    for name in ("NO_COLOR", "FORCE_COLOR", "PAGER", "LESS"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {"COLUMNS": "80", "LINES": "24", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)


def on_a_terminal(*arguments, **env):
    import pty

    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "pisnap", *arguments]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=os.environ | env) as process:
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 65536):
                shown += chunk
        except OSError:  # how Linux says that the other end was closed
            pass
    os.close(ours)
    assert process.returncode == 0
    return shown.decode().replace("\r\n", "\n")


def line_with(text, start):
    return next(line for line in text.splitlines() if line.lstrip().startswith(start))


def test_tasks_are_the_work_section_of_a_session(cli):
    tasks = cli("tui", "tasks", "290cccf5", "--demo").text
    assert tasks.startswith("Work time and recent tasks")
    assert tasks in cli("tui", "session", "290cccf5", "--demo").text


def test_the_overview_shows_the_reports_own_figures(cli):
    options = "global", "--demo", "--month", "2026-11", "--project", "acme-*"
    report, text = cli.json(*options), cli("tui", *options).text
    assert "November 2026" in text
    assert "Only projects matching acme-*" in text
    assert f"${cost(report['totals']):.2f}" in text.splitlines()[4]
    for row in (*report["models"], *report["projects"]):
        assert line_with(text, row["name"]).endswith(f"${cost(row['usage']):.2f}")
    for tool in report["tools"]:
        assert line_with(text, f"{tool['name']} ").split()[1] == str(tool["calls"])
    assert "│ ├ scout" in text
    assert "hikari" not in text


def test_the_sparkline_has_a_mark_for_every_day_and_peaks_on_the_dearest(cli, sessions):
    write(sessions, *(_log(f"2026-11-0{day}T09:00", size) for day, size in ((1, 1), (3, 3))))
    lines = cli("tui", "global").text.splitlines()
    start = next(at for at, line in enumerate(lines) if line.startswith("Cost per day"))
    assert [line.split() for line in lines[start + 1 : start + 4]] == [
        ["█████"],
        ["█████"],
        ["█████", "·", "█████"],
    ]
    assert lines[start + 5].endswith("on 3 Nov 2026.")


def test_a_range_too_long_to_draw_says_so_and_describes_what_it_drew(cli, sessions):
    write(sessions, _log("2026-01-01T09:00", 9), _log("2026-11-02T09:00"))
    text = cli("tui", "global", "--to", "2030-01-01").text
    assert "Cost per day, latest 80 days" in text
    assert line_with(text, "The highest bar").endswith("on 2 Nov 2026.")


def test_the_history_and_the_ledger_leave_nothing_out(cli):
    ids = [row["id"][:13] for row in cli.json("history", "--demo")["sessions"]]
    assert re.findall(r"\b\w{8}-\w{4}\b", cli("tui", "history", "--demo").text) == ids[::-1]
    events = cli.json("session", ids[0], "--demo")["session"]["ledger"]
    times = re.findall(r"^\d\d:\d\d:\d\d", cli("tui", "ledger", ids[0], "--demo").text, re.M)
    assert times == [event["at"][11:19] for event in events]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("width", [50, 80, 160])
def test_every_line_fits_and_no_figure_is_cut(cli, sessions, monkeypatch, view, width):
    log = Log(cwd="/" + "広" * 100)
    log.add("session_info", name="W" * 300)
    log.turn((9_000_000_000, 10, 0, 0), tools=["t" * 200])
    log.turn(model="p/" + "m" * 200)
    log.path = "a.jsonl"
    monkeypatch.setenv("PI_SESSION_FILE", str(log.write(sessions)))
    monkeypatch.setenv("COLUMNS", str(width))
    for options in ([], ["--demo"]):
        text = cli.output("tui", view, *options).decode()
        assert max(map(cell_len, text.splitlines())) <= width
        assert not re.search(r"\$[\d,.]*…", text)


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_scenario_can_be_shown(cli, name):
    assert b"Most expensive sessions" in cli.output("tui", "global", scenario(name))


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("options", ["--month 2020-01", "--model *opus*", "--from 1970-01-01"])
def test_empty_and_filtered_reports_can_be_shown(cli, view, options):
    assert b"Cost, USD" in cli.output("tui", view, "--demo", *options.split())


def test_unpriced_usage_is_not_shown_as_free(cli):
    shown = cli("tui", "global", "--demo", "--source", "pi").text
    assert line_with(shown, "ollama/").endswith("unpriced")


@pytest.mark.parametrize("view", VIEWS)
def test_escapes_and_markup_in_names_stay_inert(cli, sessions, monkeypatch, view):
    name = "[red]a[/b]:smile:\x1b[2J\x9b\x07"
    log = Log(cwd=f"/{name.replace('/', '')}", id=f"\x1b[2J{name}")
    log.add("session_info", name=name)
    log.turn(model=f"p/{name}", tools=[name])
    log.result()
    log.reply(tools=["subagent"])
    child = log.child(name)
    child.turn()
    log.collect(child)
    log.path = "a.jsonl"
    monkeypatch.setenv("PI_SESSION_FILE", str(log.write(sessions)))
    text = cli.output("tui", view).decode()
    assert "[red]a" in text
    assert ":smile:" in text
    assert text.replace("\n", "").isprintable()


def test_piped_output_is_plain_whatever_the_environment_asks():
    result = spawn("--demo", env={"FORCE_COLOR": "1", "PAGER": "false", "LC_ALL": "C"})
    assert (result.code, result.err) == (0, "")
    assert "\nRelease 2.4\n" in result.text
    assert "\x1b" not in result.text


@posix_only
def test_a_terminal_gets_colour_unless_it_says_no(cli):
    plain = cli("--demo").text
    coloured = on_a_terminal("--demo", "--no-pager")
    assert "\x1b[1;36m" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured).split() == plain.split()
    assert on_a_terminal("--demo", "--no-pager", NO_COLOR="1") == plain
    assert on_a_terminal("--demo", TERM="dumb") == plain


@posix_only
@pytest.mark.parametrize(("lines", "is_paged"), [("24", True), ("500", False)])
def test_only_output_longer_than_the_screen_is_paged(lines, is_paged):
    shown = on_a_terminal("--demo", PAGER="sed s/^/paged:/", LINES=lines, NO_COLOR="1")
    assert shown.startswith("paged:All work" if is_paged else "All work")


def test_bare_pisnap_ends_with_the_current_session(cli, sessions):
    write(sessions, _log(cwd=str(Path.cwd())), _log("2026-11-09T09:00"))
    assert "\nSession in work\n" in cli().text
    for options in ((), ("--demo", "--scope", "tree")):
        assert cli.output(*options).endswith(cli.output("tui", "current", *options))


def test_bare_pisnap_falls_back_to_the_overview_but_an_explicit_view_does_not(cli, sessions):
    write(sessions, _log())
    for result in (cli(), cli("--scope", "tree")):
        assert result.out.endswith(cli.output("tui", "global"))
        assert "this is the overview" in result.err
    assert cli("tui", "current").code == 3


def test_a_session_that_pi_has_not_written_yet_falls_back_too(cli, sessions, monkeypatch):
    write(sessions, _log())
    monkeypatch.setenv("PI_SESSION_FILE", str(sessions / "new.jsonl"))
    assert cli.output().endswith(cli.output("tui", "global"))


def test_without_any_log_bare_pisnap_says_where_it_looked(cli):
    assert cli() == cli("json", "global")
    assert cli().code == 3


@pytest.mark.parametrize(
    "arguments", ["tui everything", "tui session", "tui global x", "tui global --scope tree", "-x"]
)
def test_bad_usage_is_one_line_and_exit_2(cli, arguments):
    result = cli(*arguments.split())
    assert (result.code, result.out, result.err.count("\n")) == (2, b"", 1)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("", "snapshot"), ("tui l", "ledger"), ("--demo --pre", "--preset"), ("--ver", "--version")],
)
def test_the_shell_can_complete(typed, offered):
    words = {"COMP_WORDS": f"pisnap {typed}", "COMP_CWORD": str(len(typed.split(" ")))}
    result = spawn(env={"_PISNAP_COMPLETE": "bash_complete", **words})
    assert f"plain,{offered}" in result.text.splitlines()


def _log(start="2026-11-02T09:00", size=1, **options):
    log = Log(start, **options)
    log.turn((size * 100_000, 0, 0, 0))
    return log
