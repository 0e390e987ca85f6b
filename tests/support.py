"""Running pisnap as a user does, and reading what it gives back."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import pytest
from bs4 import BeautifulSoup

from pisnap.cli.main import main

ROOT = Path(__file__).parent.parent
CORPUS = ROOT / "tests" / "corpus"
NODE_MODULES = ROOT / ".tools" / "node_modules"
SCENARIOS = sorted(path.name for path in (CORPUS / "pi").iterdir())
# The options that read each corpus scenario.
_FLAGS = {"pi": "--agent-dir", "claude": "--claude-dir", "codex": "--codex-dir"}
EVERY_KIND = {
    f"{agent}-{path.name}": [f"{flag}={path}"]
    for agent, flag in _FLAGS.items()
    for path in sorted((CORPUS / agent).iterdir())
} | {
    "board": [f"--agent-dir={CORPUS / 'board' / 'agent'}"],
    "kankaku": [f"--project-dir={CORPUS / 'kankaku' / name}" for name in ("acme-api", "acme-web")],
    "umbra": [f"--project-dir={CORPUS / 'umbra' / 'acme-api'}"],
    "demo": ["--demo"],
}
BUCKETS = ("input", "output", "cacheRead", "cacheWrite")


class Result(NamedTuple):
    code: int
    out: bytes
    err: str

    @property
    def text(self):
        return self.out.decode()


class Cli:
    """The real entry point, in this process."""

    def __init__(self, capture):
        self._capture = capture

    def __call__(self, *arguments):
        code = main([str(argument) for argument in arguments])
        out, err = self._capture.readouterr()
        return Result(code, out, err.decode())

    def output(self, *arguments):
        result = self(*arguments)
        assert result.code == 0, result.err
        return result.out

    def json(self, *arguments):
        return json.loads(self.output("json", *arguments))

    def html(self, *arguments):
        return self.output("snapshot", *arguments, "-o", "-")

    def page(self, *arguments):
        return BeautifulSoup(self.html(*arguments), "html.parser")


def spawn(*arguments, env=None, **options):
    """The real entry point, in a process of its own."""
    command = [sys.executable, "-m", "pisnap", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, env=os.environ | (env or {}), **options)
    return Result(done.returncode, done.stdout, done.stderr.decode())


def scenario(name):
    """The option that reads a corpus scenario."""
    return f"--agent-dir={CORPUS / 'pi' / name}"


def expected(name):
    return json.loads((CORPUS / "pi" / name / "expected.json").read_bytes())


def write(folder, *logs):
    return [log.write(folder) for log in logs]


def start_afresh(sessions):
    """Remove some logs as if they had never been there: the data folder forgets them too."""
    for folder in (sessions, *Path.home().glob("data/pisnap/archive/*/")):
        shutil.rmtree(folder, ignore_errors=True)


def cost(usage):
    return Decimal(usage["cost"]["total"])


def tokens(usage):
    return usage["tokens"]["total"]


def by(key, rows):
    return {row[key]: row for row in rows}


def codes(report):
    return {row["code"]: row["count"] for row in report["diagnostics"]}


def cells(page, table, part="tbody"):
    rows = page.select(f"#{table}-table {part}:not(.unfold) tr")
    return [[cell.get_text(" ", strip=True) for cell in row.find_all(["th", "td"])] for row in rows]


def table(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def configure(text):
    Path("pisnap.toml").write_text(text, "utf-8")


def times(row):
    return [int(row[key]) for key in ("wallMs", "waitingMs", "workMs")]


def require(tool, found, target="browser"):
    if not found:
        missing = pytest.fail if os.environ.get("PISNAP_REQUIRE_BROWSER") else pytest.skip
        missing(f"{tool} is not installed; see `make {target}` in docs/development.md")
    return found
