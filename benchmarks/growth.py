"""Measures how CPU time and memory grow with ten times the clients, labels or requests."""

import sys
import tempfile
from collections.abc import Callable
from multiprocessing import Process
from pathlib import Path

from benchmarks.run import measure
from tools.pilog import Log, ms
from tools.worklog import work_record, write_worklog

_START = ms("2026-01-01")
_MINUTE = 60_000
_REQUESTS_PER_SESSION = 1000


def clients(folder: Path, count: int) -> None:
    """Each with 16 projects of one session."""
    terms = (f'[clients.c{n}]\nprojects = "/w/c{n}-*"\nrate = 90\n' for n in range(count))
    (folder / "pisnap.toml").write_text('[issuer]\nname = "S"\n' + "".join(terms))
    for number in range(16 * count):
        log = Log(_START + 5 * _MINUTE * number, f"/w/c{number % count}-{number}")
        log.turn()
        log.write(folder / "sessions")


def labels(folder: Path, count: int) -> None:
    """One session whose label changes with every prompt."""
    (folder / "pisnap.toml").write_text('[issuer]\nname = "S"\n[clients.c0]\n[clients.c1]\n')
    log, records = Log(_START), []
    for number in range(count):
        log.prompt(9 * _MINUTE)
        start = log.now
        log.reply()
        records.append(work_record(start, log.now, sessionId=log.id, client=f"c{number % 2}"))
    log.write(folder / "sessions")
    write_worklog(folder, records)


def requests(folder: Path, count: int) -> None:
    """Each after a prompt of its own."""
    for number in range(count // _REQUESTS_PER_SESSION):
        log = Log(_START + 180 * _MINUTE * number, f"/w/p{number % 12}")
        for turn in range(_REQUESTS_PER_SESSION):
            log.turn((5 + turn % 90, 300 + turn, 20_000 + 90 * turn, 900), took_ms=2000 + turn)
        log.write(folder / "sessions")


_STATEMENTS = ["json", "statement", "--all-clients", "--from", "2026-01-01", "-o", "out"]
CASES: list[tuple[Callable[[Path, int], None], int, list[str]]] = [
    (clients, 120, _STATEMENTS),
    (labels, 8000, _STATEMENTS),
    (requests, 200_000, ["snapshot", "global", "-o", "out.html"]),
]


def main() -> None:
    pisnap = str(Path(sys.executable).with_name("pisnap"))
    print("| Of | Count | CPU s | Peak MB |\n|---|--:|--:|--:|")
    for write, base, arguments in CASES:
        for count in (base, 10 * base):
            with tempfile.TemporaryDirectory() as scratch:
                # In a process of its own, as a child's peak memory starts from its parent's.
                writer = Process(target=write, args=(Path(scratch), count))
                writer.start()
                writer.join()
                logs = "--session-dir", "sessions", "--project-dir", "."
                _, cpu, peak = measure([pisnap, *arguments, *logs], Path(scratch))
            print(f"| {write.__name__} | {count:,} | {cpu:.1f} | {peak:.0f} |")


if __name__ == "__main__":
    main()
