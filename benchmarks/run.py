"""Times `pisnap snapshot global` beside ccusage and tokscale, and prints the ratios. Linux only."""

import argparse
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from benchmarks.history import SHAPES
from tools.pilog import Log, to_line

WORK = Path(tempfile.gettempdir(), f"pisnap-benchmarks-{os.getuid()}")
_ARCH = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
_PEERS = {
    "ccusage": (f"@ccusage/ccusage-linux-{_ARCH}", "20.0.24"),
    "tokscale": (f"@tokscale/cli-linux-{_ARCH}-gnu", "4.17.0"),
}


class Case(NamedTuple):
    name: str
    command: list[str]
    setting: Callable[[], AbstractContextManager[object]] = nullcontext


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
def emptied(folder: Path) -> Iterator[None]:
    shutil.rmtree(folder, ignore_errors=True)
    yield


@contextmanager
def appended(history: Path) -> Iterator[None]:
    """One more response in a session of median size, taken away again afterwards."""
    files = sorted(history.glob("sessions/**/*.jsonl"), key=lambda path: path.stat().st_size)
    file = files[len(files) // 2]
    size = file.stat().st_size
    try:
        with file.open("ab") as log:
            log.write(to_line(Log("2026-07-01").reply()))
        yield
    finally:
        os.truncate(file, size)


def cases(history: Path, home: Path, with_peers: bool) -> list[Case]:
    pisnap = [str(Path(sys.executable).with_name("pisnap")), "snapshot", "global", "-o", "out.html"]
    own = [
        Case("pisnap, first run", pisnap, lambda: emptied(home / ".cache")),
        Case("pisnap, repeat run", pisnap),
        Case("pisnap, after an append", pisnap, lambda: appended(history)),
    ]
    if not with_peers:
        return own
    tokscale = [*install_peer("tokscale"), "models", "--json", "-c", "pi", "--no-spinner"]
    return [
        Case("ccusage", [*install_peer("ccusage"), "pi", "daily", "--json", "--offline"]),
        Case("tokscale, first run", tokscale, lambda: emptied(home / ".config")),
        Case("tokscale, repeat run", tokscale),
        *own,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--history", type=Path, help="a generated agent directory; it is written to"
    )
    parser.add_argument("--shape", choices=SHAPES, default="ordinary")
    parser.add_argument("--size-mb", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()

    history = arguments.history or WORK / f"{arguments.shape}-{arguments.size_mb}"
    if not history.exists():
        # In a process of its own, as a child's peak memory starts from its parent's.
        shape = f"--shape={arguments.shape}", f"--size-mb={arguments.size_mb}"
        subprocess.run([sys.executable, "-m", "benchmarks.history", history, *shape], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        (home / ".pi").mkdir()
        (home / ".pi" / "agent").symlink_to(history.absolute())
        plan = cases(history, home, not arguments.no_peers)
        samples: dict[str, list[Sample]] = {case.name: [] for case in plan}
        # The programs take turns, so a busy spell slows them all. Round 0 fills the page cache.
        for case in plan * (arguments.rounds + 1):
            with case.setting():
                samples[case.name].append(measure(case.command, home))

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
