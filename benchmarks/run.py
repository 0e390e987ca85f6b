"""Times `pisnap snapshot global` beside ccusage and tokscale, and prints the ratios. Linux only."""

import argparse
import json
import os
import platform
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import claude_history
from benchmarks import history as pi_history
from benchmarks.claude_history import TOKENS_FILE
from tools.claudelog import ClaudeLog
from tools.pilog import Log, to_line

WORK = Path(tempfile.gettempdir(), f"pisnap-benchmarks-{os.getuid()}")
_PISNAP = str(Path(sys.executable).with_name("pisnap"))
_ARCH = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
_PEERS = {
    "ccusage": (f"@ccusage/ccusage-linux-{_ARCH}", "20.0.24"),
    "tokscale": (f"@tokscale/cli-linux-{_ARCH}-gnu", "4.17.0"),
}


def _pi_response(file: Path, nth: int) -> bytes:
    return to_line(Log(f"2026-07-0{nth}").reply())


def _claude_response(file: Path, nth: int) -> bytes:
    with file.open("rb") as lines:
        first = next(line for line in map(json.loads, lines) if "cwd" in line)
    log = ClaudeLog(f"2026-07-0{nth}", first["cwd"], id=first["sessionId"])
    log.reply()
    return log.to_bytes()


@contextmanager
def _appended(
    sessions: str, response: Callable[[Path, int], bytes], history: Path, nth: int
) -> Iterator[None]:
    files = sorted(history.glob(sessions), key=lambda path: path.stat().st_size)
    file = files[len(files) // 2]
    size = file.stat().st_size
    try:
        with file.open("ab") as log:
            log.write(response(file, nth))
        yield
    finally:
        os.truncate(file, size)


@contextmanager
def _inserted(history: Path, nth: int) -> Iterator[None]:
    """Add a message to OpenCode's database for a while. It stays in the write-ahead log."""
    sizes = "SELECT session_id FROM message GROUP BY 1 ORDER BY count(*)"
    with closing(sqlite3.connect(history / "opencode.db", isolation_level=None)) as database:
        sessions = database.execute(sizes).fetchall()
        session, at = sessions[len(sessions) // 2][0], time.time_ns() // 10**6
        data = json.dumps({"role": "user", "time": {"created": at}})
        row = f"new-{nth}", session, at, at, data
        database.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", row)
        try:
            yield
        finally:
            database.execute("DELETE FROM message WHERE id = ?", row[:1])


class Agent(NamedTuple):
    generator: str
    home: str  # where the programs look for its history
    # Adds the nth new entry to a history's session of median size, and takes it away afterwards.
    appended: Callable[[Path, int], AbstractContextManager[object]]
    shapes: Collection[str] = ()


AGENTS = {
    "pi": Agent(
        "benchmarks.history",
        ".pi/agent",
        partial(_appended, "sessions/**/*.jsonl", _pi_response),
        pi_history.SHAPES,
    ),
    "claude": Agent(
        "benchmarks.claude_history",
        ".claude",
        partial(_appended, "projects/*/*.jsonl", _claude_response),
        claude_history.SHAPES,
    ),
    "opencode": Agent("benchmarks.opencode_history", ".local/share/opencode", _inserted),
}


class Case(NamedTuple):
    name: str
    command: list[str]
    setting: Callable[[], AbstractContextManager[object]] = nullcontext  # until its round ends


class Sample(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float  # of the largest process


def install_peer(name: str) -> list[str]:
    package, version = _PEERS[name]
    binary = WORK / name / "node_modules" / package / "bin" / name
    if not binary.exists():
        npm = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", str(WORK / name)]
        subprocess.run([*npm, f"{package}@{version}"], check=True)
        binary.chmod(0o755)
    # Without a network they cannot spend time on fetching prices.
    return ["unshare", "--map-root-user", "--net", str(binary)]


def measure(command: list[str], home: Path) -> Sample:
    env = {"HOME": str(home), "PATH": os.environ["PATH"], "TOKSCALE_PRICING_CACHE_ONLY": "1"}
    started = time.perf_counter()
    process = subprocess.Popen(command, env=env, cwd=home, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    wall, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"failed: {' '.join(command)}")
    return Sample(wall, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)


@contextmanager
def emptied(*folders: Path) -> Iterator[None]:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    yield


def check_tokens(history: Path, home: Path) -> None:
    """Stop unless pisnap counts what the generator says it wrote."""
    measure([_PISNAP, "json", "global", "--no-archive", "-o", "out.json"], home)
    counted = json.loads((home / "out.json").read_bytes())["totals"]["tokens"]["total"]
    written = int((history / TOKENS_FILE).read_text())
    if counted != written:
        sys.exit(f"pisnap counts {counted:,} tokens, but {written:,} were written")
    print(f"pisnap counts the {written:,} tokens that were written.\n")


def cases(history: Path, home: Path, agent: str, with_peers: bool) -> list[Case]:
    """The commands to time. pisnap keeps its default archive, unless a folder is named."""
    page = [_PISNAP, "snapshot", "global", "-o", "out.html"]
    afresh = partial(emptied, home / ".cache", home / ".local/share/pisnap")
    appended = partial(AGENTS[agent].appended, history)
    own = [
        Case("pisnap, first run on a named folder", [*page, f"--logs={history}"], afresh),
        Case("pisnap, first run", page, afresh),
        Case("pisnap, second run", page),
        Case("pisnap, after an append", page, partial(appended, 1)),
        Case("pisnap daily, after an append", [_PISNAP, "daily"], partial(appended, 2)),
    ]
    if not with_peers:
        return own
    tokscale = [*install_peer("tokscale"), "models", "--json", "-c", agent, "--no-spinner"]
    return [
        Case("ccusage", [*install_peer("ccusage"), agent, "daily", "--json", "--offline"]),
        Case("tokscale, first run", tokscale, lambda: emptied(home / ".config")),
        Case("tokscale, repeat run", tokscale),
        *own,
    ]


def archive_cases(history: Path, home: Path, agent: str) -> list[Case]:
    """Reports that are worked out afresh: from a warm cache of the logs, and from an archive."""
    measure([_PISNAP, "archive", "--source", agent, "--archive=kept"], home)
    kept, logs = (
        sum(file.stat().st_size for file in folder.rglob("*.json*"))
        for folder in (home / "kept", history)
    )
    print(f"The archive takes {kept:,} bytes, {kept / logs:.2%} of the logs.")
    (home / "none").mkdir()
    report = [_PISNAP, "snapshot", "global", "-o", "out.html"]
    afresh = partial(emptied, home / ".cache/pisnap/results")
    alone = [*report, "--agent-dir=none", "--archive=kept"]
    return [
        Case("from the logs, warm cache", [*report, "--source", agent], afresh),
        Case("from the archive, warm cache", alone, afresh),
        Case("from the archive, no cache", [*alone, "--no-cache"]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--history", type=Path, help="a generated agent directory; it is written to"
    )
    parser.add_argument("--agent", choices=AGENTS, default="pi")
    shapes = sorted({shape for agent in AGENTS.values() for shape in agent.shapes})
    parser.add_argument("--shape", choices=shapes, help="of the history; ordinary by default")
    parser.add_argument("--size-mb", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--archive", action="store_true", help="time reports from an archive")
    arguments = parser.parse_args()
    agent = AGENTS[arguments.agent]
    if arguments.shape and arguments.shape not in agent.shapes:
        parser.error(f"--agent {arguments.agent} has no shape {arguments.shape}")

    name = f"{arguments.agent}-{arguments.shape or 'ordinary'}-{arguments.size_mb}"
    history = (arguments.history or WORK / name).absolute()
    if not history.exists():
        # In a process of its own, as a child's peak memory starts from its parent's.
        generate = [sys.executable, "-m", agent.generator, f"--size-mb={arguments.size_mb}"]
        shape = [f"--shape={arguments.shape}"] if arguments.shape else []
        subprocess.run([*generate, *shape, history], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        (home / agent.home).parent.mkdir(parents=True, exist_ok=True)
        (home / agent.home).symlink_to(history)
        if arguments.archive:
            plan = archive_cases(history, home, arguments.agent)
        else:
            plan = cases(history, home, arguments.agent, not arguments.no_peers)
        samples: dict[str, list[Sample]] = {case.name: [] for case in plan}
        # The programs take turns, so a busy spell slows them all. Round 0 fills the page cache.
        for _ in range(arguments.rounds + 1):
            with ExitStack() as settings:
                for case in plan:
                    settings.enter_context(case.setting())
                    samples[case.name].append(measure(case.command, home))
        if (history / TOKENS_FILE).exists():
            check_tokens(history, home)

    medians = {
        name: Sample(*map(statistics.median, zip(*taken[1:], strict=True)))
        for name, taken in samples.items()
    }
    baseline = medians[plan[0].name].wall
    print(f"| Median of {arguments.rounds} | Wall s | Ratio | CPU s | Peak MB |")
    print("|---|--:|--:|--:|--:|")
    for name, (wall, cpu, peak) in medians.items():
        print(f"| {name} | {wall:.2f} | {wall / baseline:.2f} | {cpu:.2f} | {peak:.0f} |")


if __name__ == "__main__":
    main()
