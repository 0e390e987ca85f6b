"""Walks through the README as a new user, and saves what pisnap writes and prints.

The logs of all four agents lie in their usual folders, in a scratch home. Two systems must give
the same files: `python -m tools.walk FOLDER`.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
DEMO, CORPUS = ROOT / "src/pisnap/demo", ROOT / "tests/corpus"
# A name that Windows reserves, and letters that its code page lacks.
TERMS = """
timezone = "Europe/Berlin"
books = "books"
issuer.name = "Müller 工房"
subscriptions.claude = { providers = ["anthropic"], sources = ["claude"], fee = "200" }
accounts.anthropic = { charges = ["charges/*.csv"], keys = ["agents"] }
clients.acme = { projects = ["/home/dev/acme-*"], rate = "120", bill_estimates = true }
clients.Con = { projects = ["/home/dev/northwind-*"], rate = "110", bill_estimates = true }
clients."光" = { projects = ["/home/dev/hikari-*"], rate = "90", bill_estimates = true }
"""
CLOSE = "close --month 2026-11 --date 2026-12-01"
WITH_LOGS = [
    "monthly",
    "snapshot statement --client acme --month 2026-11 --output acme.html",
    "snapshot global --output report.html",
    "json history --jobs 2 --no-cache",
    "reconcile --month 2026-11",
    CLOSE,
    "void 2026-001 --reason Mistaken",
    CLOSE,
    "verify books",
    "books",
    "csv invoices --for xero --month 2026-11",
    "session-ended claude",
]
FROM_THE_ARCHIVE = ["json global"]
_PRINT_PATHS = ("close", "verify")  # as their system spells them


def _furnish(home: Path) -> list[Path]:
    """Put each agent's logs where it keeps them, and return those folders."""
    with tarfile.open(CORPUS / "opencode/v2-plain.tar.xz") as packed:
        packed.extractall(opencode := home / ".local/share/opencode", filter="data")
    logs = {
        ".pi/agent": DEMO / "agent",
        ".claude": DEMO / "claude",
        ".codex": CORPUS / "codex/forks",
    }
    return [opencode, *(shutil.copytree(source, home / name) for name, source in logs.items())]


def _environment(home: Path) -> dict[str, str]:
    # Where WeasyPrint is installed, closed folders would hold a PDF as well.
    (hidden := home / "without-pdf").mkdir()
    (hidden / "weasyprint.py").write_text("raise ImportError")
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    return kept | {
        "HOME": str(home),
        "TZ": "UTC",
        "USERPROFILE": str(home),
        "WIN_PD_OVERRIDE_LOCAL_APPDATA": str(home / "AppData/Local"),  # for platformdirs
        "PYTHONPATH": os.pathsep.join(map(str, (hidden, ROOT / "src"))),
    }


def walk(output: Path, home: Path) -> None:
    folders, env, printed = _furnish(home), _environment(home), output / "printed"
    printed.mkdir(parents=True)

    def run(command: str) -> bytes:
        print(f"pisnap {command}", flush=True)
        arguments = [sys.executable, "-m", "pisnap", *shlex.split(command)]
        return subprocess.check_output(arguments, cwd=output, env=env)

    run("init")
    (output / "pisnap.toml").rename(output / "first.toml")
    (output / "pisnap.toml").write_bytes(TERMS.encode())
    shutil.copytree(DEMO / "charges", output / "charges")
    for number, command in enumerate(WITH_LOGS + FROM_THE_ARCHIVE):
        if number == len(WITH_LOGS):
            for folder in folders:
                shutil.rmtree(folder)
        name, text = command.split()[0], run(command)
        if name not in _PRINT_PATHS:
            (printed / f"{number:02}-{name}.txt").write_bytes(text)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="Zoë's home ") as scratch:
        walk(Path(sys.argv[1]).absolute(), Path(scratch))
