"""Reading in parallel."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from pisnap.cli import monitor
from pisnap.cli.main import main
from pisnap.workspace.machine import available_cores
from tests.support import SCENARIOS, scenario

ARGUMENTS = ["json", "history", *map(scenario, SCENARIOS), "--no-cache"]
PAGE = ["snapshot", "global", *map(scenario, SCENARIOS), "-o", "out.html"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="forks")

# The real entry point, with workers even for the small corpus, and whatever else a test adds.
SCRIPT = """
import multiprocessing, os, pathlib, signal, time
from pisnap.cli.main import run
from pisnap.sources.pi import source
from pisnap.store import reading
if __name__ == "__main__":
    # A shell turns Ctrl-C off for what it starts in the background, as CI may start the tests.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    reading.BYTES_PER_WORKER, reading._BATCH_BYTES = 1, 5000
    multiprocessing.set_start_method({method!r})
    {setup}
    read = source.SOURCE.read
    def in_a_worker(*arguments):
        if multiprocessing.parent_process():
            {action}
        return read(*arguments)
    source.SOURCE.read = in_a_worker
    run()
"""


def start(*arguments, base=ARGUMENTS, method="fork", **additions):
    nothing = dict.fromkeys(("setup", "action"), "pass")
    script = SCRIPT.format(method=method, **(nothing | additions))
    Path("script.py").write_text(script)
    command = [sys.executable, "script.py", *base, *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, start_new_session=True, **pipes)


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_any_number_of_workers_gives_the_same_bytes(cli, method):
    out, err = start("--jobs", "3", "--debug", method=method).communicate()
    assert b"3 workers" in err
    assert all(line.startswith(b"pisnap: debug") for line in err.splitlines())
    assert out == cli.output(*ARGUMENTS, "--jobs", "1")


def test_small_inputs_start_no_worker(cli):
    assert "0 workers" in cli(*ARGUMENTS, "--jobs", "8", "--debug").err


@linux_only
def test_the_work_of_a_killed_worker_is_done_again(cli):
    assert start("--jobs", "2", action="os._exit(9)").communicate() == (cli.output(*ARGUMENTS), b"")


@linux_only
def test_a_machine_without_semaphores_reads_all_the_same(cli):
    setup = "import _multiprocessing; del _multiprocessing.SemLock"
    assert start("--jobs", "2", setup=setup).communicate() == (cli.output(*ARGUMENTS), b"")


@linux_only
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_ctrl_c_while_workers_start_ends_quietly(method):
    setup = (
        "import concurrent.futures as futures; "
        "futures.as_completed = lambda _: (os.killpg(0, signal.SIGINT), time.sleep(600))"
    )
    process = start("--jobs", "2", method=method, setup=setup)
    _, err = process.communicate(timeout=60)
    assert (process.returncode, err.strip()) == (130, b"")


@linux_only
def test_ctrl_c_during_a_finalizer_ends_quietly():
    setup = (
        "import weakref; reading._read_all = "
        "lambda *_: weakref.finalize(set(), signal.raise_signal, signal.SIGINT)"
    )
    process = start(setup=setup)
    assert (*process.communicate(timeout=60), process.returncode) == (b"", b"", 130)


@linux_only
@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
@pytest.mark.parametrize("base", [[*ARGUMENTS, "-o", "out.json"], PAGE], ids=["json", "page"])
def test_stopping_a_run_leaves_no_worker_and_no_file(how, base):
    # Ctrl-C lets a worker finish the batch that it has begun.
    seconds = 0.2 if how == "ctrl-c" else 600
    action = f"pathlib.Path(f'{{os.getpid()}}.pid').touch(); time.sleep({seconds})"
    process = start("--jobs", "2", base=base, action=action)
    while len(list(Path().glob("*.pid"))) < 2:
        assert process.poll() is None
        time.sleep(0.02)
    if how == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    else:
        process.kill()
    # The pipes close only when the workers, which share them, are gone too.
    _, err = process.communicate(timeout=60)
    assert (process.returncode, err.strip()) == (130 if how == "ctrl-c" else -9, b"")
    assert {path.suffix for path in Path().iterdir()} == {".py", ".pid"}


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
    ],
)
def test_cores_respect_a_containers_quota(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert available_cores(tmp_path) == cores


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_run_shows_a_bar_only_on_a_terminal_and_erases_it(cli, monkeypatch, is_terminal):
    monkeypatch.setattr(monitor, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    err = cli(*ARGUMENTS).err
    assert ("Reading logs [" in err and err.endswith(" \r")) if is_terminal else err == ""


def test_ctrl_c_while_a_class_is_being_made_ends_quietly(cli, monkeypatch):
    class Interrupted:
        def __set_name__(self, owner, name):
            raise KeyboardInterrupt

    monkeypatch.setattr(
        "pisnap.cli.job.Job.project", lambda *_: type("Model", (), {"field": Interrupted()})
    )
    assert main(ARGUMENTS) == 130
