"""The two ways to run: this machine's logs, whose facts are kept unasked, and named ones."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from pisnap.errors import FileError
from pisnap.store.archive import folder as archive_folder
from pisnap.store.archive import writer
from tests.agent_logs import ACME, Claude, Codex, stamp
from tests.contracts import Repository, needs_git
from tests.support import CORPUS, configure, tokens
from tools.pilog import Log
from tools.worklog import work_record, write_worklog

ALL = {"pi": 1, "claude": 20, "codex": 300}


def pi(sessions, count=1, cwd=ACME, at=-1):
    log = Log(stamp(at), cwd)
    log.turn((count, 0, 0, 0))
    return log.write(sessions)


@pytest.fixture
def logs(home, sessions):
    return {
        "pi": pi(sessions),
        "claude": Claude("c1").turn(0, 20).save(home / ".claude"),
        "codex": Codex(0).turn(60, 300).save(home / ".codex"),
    }


@pytest.fixture
def data(home):
    """The data folder of a user who has never run pisnap."""
    shutil.rmtree(home / "data")
    return home / "data" / "pisnap"


def read(cli, *options):
    report = cli.json("global", *options)
    rows = report.get("sources") or [{"name": "pi", "usage": report["totals"]}]
    return {row["name"]: tokens(row["usage"]) for row in rows}


def vanish(home):
    for name in (".pi", ".claude", ".codex"):
        shutil.rmtree(home / name)


def test_a_report_is_the_same_without_the_archive_with_it_and_from_it(cli, home, logs):
    without = cli.output("json", "history", "--no-archive")
    assert cli.output("json", "history") == cli.output("json", "history") == without
    vanish(home)
    assert cli.output("json", "history") == without
    assert read(cli, "--source", "codex") == {"codex": 300}
    assert cli("json", "history", "--no-archive").code == 3


def test_the_first_run_and_doctor_say_where_the_private_facts_are(cli, logs, data):
    first, second = cli("daily"), cli("daily")
    for said in (first.err, cli("doctor").text):
        assert str(data / "archive") in said
        assert "archive = false" in said
    assert second.err == ""
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in data.rglob("*")}
    assert modes == {(True, 0o700), (False, 0o600)}


@pytest.mark.parametrize("options", [["--no-archive"], ["--demo"], ["--logs", "~/.claude"], []])
def test_some_runs_keep_nothing(cli, logs, data, options):
    configure("" if options else "archive = false")
    assert cli("daily", *options).code == 0
    assert not data.exists()


def test_another_home_for_one_run_leaves_no_trace_in_the_next(cli, home, logs, monkeypatch):
    Claude("c2").turn(0, 4000).save(home / "other/claude")
    pi(home / "other/pi", 50000)
    assert read(cli) == ALL
    with monkeypatch.context() as changed:
        changed.setenv("CLAUDE_CONFIG_DIR", str(home / "other/claude"))
        changed.setenv("PI_CODING_AGENT_SESSION_DIR", str(home / "other/pi"))
        assert read(cli) == {"pi": 50000, "claude": 4000, "codex": 300}
        shutil.rmtree(home / "other")
        assert read(cli) == {"pi": 50000, "claude": 4000, "codex": 300}
    assert read(cli) == ALL


@pytest.mark.parametrize("agent", [".omp/agent", ".omp/profiles/work/agent", ".prime/agent"])
def test_a_relatives_home_is_read_beside_pis_and_may_vanish(cli, home, logs, agent):
    pi(home / agent / "sessions", 5000, at=9)
    assert read(cli)["pi"] == 5001
    shutil.rmtree(home / agent.partition("/")[0])
    assert read(cli)["pi"] == 5001


def test_a_deleted_log_of_a_colleague_stays_theirs(cli, logs):
    Claude("c2", "/home/bob/shop").turn(0, 4000).save(Path("logs/bob/.claude"))
    configure('logs = ["./logs/*"]\n[people]\nAnn = ["~/.claude"]\nBob = ["./logs/bob"]')
    assert read(cli, "--person", "Bob")["claude"] == 4000
    shutil.rmtree("logs/bob")
    assert read(cli, "--person", "Bob")["claude"] == 4000
    configure("")
    assert read(cli) == ALL


def test_a_log_that_is_cut_and_goes_on_keeps_both_parts(cli, home):
    log = Claude("c1").turn(0, 1).turn(100, 20)
    log.save(home / ".claude")
    assert read(cli) == {"claude": 21}
    del log.turn(200, 300).lines[:2]
    path = log.save(home / ".claude")
    assert read(cli) == {"claude": 321}
    path.unlink()
    assert read(cli) == {"claude": 321}
    cli.output("archive", "--archive", "team")
    assert read(cli, "--archive", "team") == {"claude": 321}


@pytest.fixture
def project(home):
    """A project with the sample's work log."""
    from pisnap.assets import asset_folder

    shutil.copytree(asset_folder("demo") / "projects/acme-api/.kankaku", home / "api/.kankaku")
    return home / "api"


def test_work_logs_and_reflogs_are_kept_for_runs_that_would_find_them(cli, sessions, project):
    (project / ".git/logs").mkdir(parents=True)
    (project / ".git/HEAD").write_text("ref: refs/heads/fix\n")
    move = f"{'a' * 40} {'b' * 40} A <a@a> 1700000000 +0000\tcheckout: moving from main to fix\n"
    (project / ".git/logs/HEAD").write_text(move)
    pi(sessions, cwd=str(project))
    whole, bare = (
        cli.output("json", "history", *more, "--no-archive") for more in ([], ["--no-discover"])
    )
    assert b'"fix"' in whole
    assert b'"fix"' not in bare
    assert cli.output("json", "history") == whole
    shutil.rmtree(project)
    assert cli.output("json", "history") == whole
    assert cli.output("json", "history", "--no-discover") == bare


@pytest.mark.parametrize("settings", ["", 'archive = "./kept"'])
@pytest.mark.parametrize("option", ["--project-dir", "--worklog"])
def test_a_named_project_or_work_log_is_not_kept(cli, logs, project, option, settings):
    configure(settings)
    before = cli.output("json", "history")
    named = project if option == "--project-dir" else project / ".kankaku/worklog.jsonl"
    assert cli.output("json", "history", option, named) != before
    assert cli.output("json", "history") == before


@needs_git
@pytest.mark.parametrize("option", ["--project-dir", "--worklog"])
def test_a_named_project_or_work_log_adds_no_file(cli, home, logs, data, option):
    Repository(project := home / "theirs")
    record = work_record("2026-11-04T09:00", "2026-11-04T09:05", project=str(project))
    worklog = write_worklog(project, [record])
    cli.output("json", "history")
    before = sorted(data.rglob("*"))
    cli.output("json", "history", option, project if option == "--project-dir" else worklog)
    assert sorted(data.rglob("*")) == before


def test_another_person_for_one_run_renames_nothing(cli, home, sessions, logs, project):
    pi(sessions, cwd=str(project), at=-2)
    cli.output("archive", "--archive=team", "--person=Ann")
    before = {path: path.read_bytes() for path in home.rglob("*.gz")}
    cli.output("json", "history", "--person=Bob")
    cli.output("archive", "--archive=team", "--person=Bob")
    assert {path: path.read_bytes() for path in home.rglob("*.gz")} == before


def test_a_shared_archive_gains_an_agent_and_its_older_facts_only_when_asked(cli, logs):
    assert cli("archive").code == 0
    cli.output("archive", "--source", "pi", "--archive", "team")
    logs["claude"].unlink()
    configure('archive = "./team"')
    assert read(cli) == ALL
    assert read(cli, "--archive", "team") == {"pi": 1}
    assert "Added Claude Code" in cli("archive").text
    assert read(cli, "--archive", "team") == ALL


@pytest.mark.parametrize("blocked", ["../data", "team"])
def test_an_archive_that_cannot_be_written_fails_no_report(cli, logs, data, blocked):
    configure('archive = "./team"')
    Path(blocked).touch()
    result = cli("json", "global", "--strict")
    assert result.code == 0
    assert "not archived: cannot write" in result.err
    assert result.out == cli.output("json", "global", "--no-archive")
    assert cli("archive").code == 3


def test_a_damaged_file_is_written_again_while_its_log_exists(cli, home, logs, data):
    cli.output("archive")
    for file in data.rglob("*.json.gz"):
        file.write_bytes(b"torn")
    assert read(cli, "--strict") == ALL
    vanish(home)
    assert read(cli, "--strict") == ALL


def test_a_run_reads_back_only_the_logs_that_have_changed(cli, home, sessions, logs, monkeypatch):
    for at in range(12):  # enough to be written together
        pi(sessions, 0, at=at)
    assert read(cli) == ALL
    latest, opened = archive_folder.latest_states, set()

    def noting(files, problems):
        opened.update(file.path for file in files if Path(file.path).parent.name == "log")
        return latest(files, problems)

    monkeypatch.setattr(archive_folder, "latest_states", noting)
    assert read(cli) == ALL
    assert not opened
    Claude("c1").turn(0, 20).turn(60, 5).save(home / ".claude")
    assert read(cli) == read(cli) == ALL | {"claude": 25}
    assert len(opened) == 1


@pytest.mark.parametrize("settings", ["", 'archive = "./team"'])
def test_a_disk_that_fills_up_among_many_logs_loses_none(
    cli, home, sessions, monkeypatch, settings
):
    configure(settings)
    for at in range(20):
        pi(sessions, at=at)
    write, room = writer.write_whole, list(range(5))

    def until_full(path, chunks, **options):
        try:
            room.pop()
        except IndexError:
            raise FileError(f"cannot write {path}: no space") from None
        write(path, chunks, **options)

    with monkeypatch.context() as patch:
        patch.setattr(writer, "write_whole", until_full)
        assert "not archived: cannot write" in cli("daily").err
    assert read(cli, "--strict") == {"pi": 20}
    shutil.rmtree(home / ".pi")
    assert read(cli, "--strict", *["--logs=team"] * bool(settings)) == {"pi": 20}


def test_first_runs_at_once_lose_nothing(cli, home, logs, data):
    command = [sys.executable, "-m", "pisnap", "archive"]
    runs = [subprocess.Popen(command, env=os.environ) for _ in range(3)]
    assert [run.wait() for run in runs] == [0, 0, 0]
    vanish(home)
    assert read(cli, "--strict") == ALL


@pytest.mark.parametrize("agent", ALL)
@pytest.mark.parametrize("shape", ["home", "folder", "file", "archive"])
def test_the_ci_recipe_works_for_any_agents_logs(cli, home, logs, agent, shape):
    named = {"home": home / f".{agent}", "folder": Path("sessions"), "archive": Path("kept")}
    Path("sessions").mkdir()
    path = named.get(shape, shutil.copy(logs[agent], "sessions"))
    cli.output("archive", "--source", agent, "--archive", "kept")
    inputs = "--logs", path, "--no-discover"
    assert read(cli, *inputs) == {agent: ALL[agent]}
    for name in ("saved.json", "now.json"):
        cli.output("json", "history", *inputs, "--month", "2026-10", "--strict", "--output", name)
    assert cli("diff", "saved.json", "now.json").code == 0
    assert cli("verify", "saved.json", *inputs).code == 0
    assert cli("check", *inputs, "--max-cost", "500", "--max-error-rate", "20").code == 0
    assert cli("check", *inputs, "--max-cost", "0").code == 1


@pytest.mark.parametrize("name", ["missing", "empty", "notes.txt"])
def test_a_named_path_without_logs_is_an_error(cli, home, logs, name):
    Path("empty").mkdir()
    Path("notes.txt").write_text("no log\n")
    result = cli("daily", "--logs", home / ".claude", "--logs", name)
    assert result.code == 3
    assert name in result.err


def test_the_sources_that_an_earlier_init_found_hide_no_agent_silently(cli, logs):
    Codex(9).turn(60, 4000).save(Path("logs/bob"))
    chosen = 'sources = ["pi"]\nlogs = ["./logs/*"]\n'
    configure(chosen)
    assert read(cli) == {"pi": 1}
    assert cli("daily").err == ""
    assert "Claude Code" in cli("doctor").text
    comment = "# The agents whose logs are read. `pisnap doctor` names any others that it finds.\n"
    configure(comment + chosen)
    assert read(cli) == {"pi": 1, "codex": 4000}
    assert "not read: the logs of Claude Code and Codex" in cli("daily").err


def test_work_logs_that_began_as_copies_are_both_kept(cli, home, sessions):
    def write(project, *days):
        times = ((f"2026-11-0{day}T09:00", f"2026-11-0{day}T09:10") for day in days)
        return write_worklog(home / project, [work_record(*span) for span in times])

    def minutes():
        return cli.json("global", "--month=2026-11")["work"]["workMs"] / 60_000

    pi(sessions, cwd=str(home / "api")), pi(sessions, cwd=str(home / "web"))
    paths = [write("api", 1, 2, 3), write("web", 1, 4)]
    assert minutes() == 40
    write("web", 1, 4, 5, 6)
    assert minutes() == 60
    files = sorted(home.rglob("*.gz"))
    assert (minutes(), sorted(home.rglob("*.gz"))) == (60, files)
    assert len({file.name.split("-")[1] for file in files if "worklog" in file.name}) == 2
    for path in paths:
        path.unlink()
    assert minutes() == 60


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not Unicode")
@pytest.mark.parametrize("name", [b"m\xfcller.jsonl", b"m\xfcller/log.jsonl"])
def test_a_log_whose_name_is_not_utf_8_is_counted_once_and_kept(cli, sessions, name):
    configure('archive = "team"')
    path = sessions / os.fsdecode(name)
    path.parent.mkdir(exist_ok=True)
    pi(sessions, 7).rename(path)
    assert read(cli) == read(cli) == {"pi": 7}
    path.unlink()
    assert read(cli) == read(cli, "--archive=team") == {"pi": 7}


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not Unicode")
def test_a_home_project_and_books_whose_names_are_not_utf_8(cli, home, monkeypatch, no_pdf):
    name = os.fsdecode(b"m\xfcller")
    shutil.copytree(CORPUS / "umbra/acme-api", project := home / name / name)
    run = next(project.rglob("run.json")).parent
    run.rename(run.with_name(name))
    monkeypatch.setenv("HOME", str(project.parent))
    monkeypatch.chdir(project)
    configure(
        f'archive = "team"\n[clients.acme]\nprojects = ["{ACME}"]\nrate = "90"\n'
        "bill_estimates = true"
    )
    pi(Path.home() / ".pi/agent/sessions", 7)
    Claude("one").turn(0, 20).save(Path.home() / ".claude")
    assert read(cli) == {"pi": 7, "claude": 20}
    cli.output("archive", "--project-dir=.", f"--logs={Path.home() / '.pi'}")
    cli.output("close", f"--month={stamp(0)[:7]}", f"--output={name}", "--force")
    cli.output("verify", name)
    for folder in (".pi", ".claude"):
        shutil.rmtree(Path.home() / folder)
    in_run = read(cli, "--project-dir=.", "--no-archive")["pi"]
    assert read(cli) == read(cli, "--archive=team") == {"pi": 7 + in_run, "claude": 20}
