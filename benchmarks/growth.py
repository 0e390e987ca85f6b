"""Measures how CPU time and memory grow with ten times the clients, labels, requests or months."""

import sys
import tempfile
from collections.abc import Callable
from datetime import date
from multiprocessing import Process
from pathlib import Path

import pisnap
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


def months(folder: Path, count: int) -> None:
    """Months up to December 2025, all but that one closed, of 20 sessions of 200 requests."""
    terms = (f'[clients.c{n}]\nprojects = "/w/c{n}"\nrate = 90\n' for n in range(4))
    (folder / "pisnap.toml").write_text('[issuer]\nname = "S"\n' + "".join(terms))
    firsts = [date(2025 - back // 12, 12 - back % 12, 1) for back in reversed(range(count))]
    for first in firsts:
        for day in range(1, 21):
            log = Log(f"{first:%Y-%m}-{day:02}", f"/w/c{day % 4}")
            for turn in range(200):
                log.turn((5 + turn, 300, 20_000 + 90 * turn, 900), took_ms=2000 + turn)
            log.write(folder / "sessions")
    workspace = pisnap.Workspace(folder / "pisnap.toml", logs=folder / "sessions", no_cache=True)
    history = workspace.load()
    for first in firsts[:-1]:
        closing = pisnap.Closing(month=first, books=folder / "books")
        outcome = pisnap.close(history, closing, workspace.config)
        assert outcome.is_closed, outcome.results


_STATEMENTS = ["json", "statement", "--all-clients", "--from", "2026-01-01", "-o", "out"]
CASES: list[tuple[Callable[[Path, int], None], int, list[str]]] = [
    (clients, 120, _STATEMENTS),
    (labels, 8000, _STATEMENTS),
    (requests, 200_000, ["snapshot", "global", "-o", "out.html"]),
    (months, 3, ["close", "--month", "2025-12", "--books", "books"]),
]


def main() -> None:
    """Print a table of the cases that the arguments name, or else of all."""
    program = str(Path(sys.executable).with_name("pisnap"))
    print("| Of | Count | CPU s | Peak MB |\n|---|--:|--:|--:|")
    for write, base, arguments in CASES:
        if sys.argv[1:] and write.__name__ not in sys.argv[1:]:
            continue
        for count in (base, 10 * base):
            with tempfile.TemporaryDirectory() as scratch:
                # In a process of its own, as a child's peak memory starts from its parent's.
                writer = Process(target=write, args=(Path(scratch), count))
                writer.start()
                writer.join()
                if writer.exitcode:
                    sys.exit(writer.exitcode)
                logs = "--session-dir", "sessions", "--project-dir", "."
                _, cpu, peak = measure([program, *arguments, *logs], Path(scratch))
            print(f"| {write.__name__} | {count:,} | {cpu:.1f} | {peak:.0f} |")


if __name__ == "__main__":
    main()
