"""Short histories and terms, for statements that can be worked out by hand."""

import os
import shutil
import subprocess
from decimal import Decimal

import pytest

from tests.support import configure
from tools.pilog import SONNET, Log, ms

MINUTE = 60_000
API, WEB, SHOP = "/home/dev/acme-api", "/home/dev/acme-web", "/home/dev/shop"
NOVEMBER = "--month", "2026-11"
PEOPLE = "".join(
    ["[people]\n", *(f'{name} = "~/.pi/agent/sessions/{name}"\n' for name in ("Ann", "Bob"))]
)
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def task(start, minutes, dollars=0, cwd=API, *, model=SONNET, id=None, name=None, by=""):
    """A session of one prompt. Its usage is a thousand tokens, at this logged cost."""
    log = Log(start, str(cwd), id=id)
    log.path = f"{by}/{log.path}".lstrip("/")
    if name:
        log.add("session_info", 0, name=name)
    return go_on(log, 0, minutes, dollars, model)


def go_on(log, pause, minutes, dollars=0, model=SONNET):
    """A further prompt, after a pause of some minutes."""
    log.prompt(round(pause * MINUTE))
    cost = {"input": dollars, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": dollars}
    usage = {"input": 1000, "output": 0, "cacheRead": 0, "cacheWrite": 0, "cost": cost}
    log.reply(model=model, took_ms=round(minutes * MINUTE), usage=usage)
    return log


def agree(terms="", general="", projects='"acme-*"'):
    """No silence is cut, so a task lasts as long as it says."""
    configure(
        f'[issuer]\nname = "Studio"\n[work]\nsilence_minutes = 1440\n{general}\n'
        f"[clients.acme]\nprojects = {projects}\n{terms}\n"
    )


def bill(cli, *options):
    return cli.json("statement", "--client", "acme", *(options or NOVEMBER))["statement"]


def lines(statement):
    return [
        (line["kind"], Decimal(line["quantity"]), Decimal(line["rate"]), line["amount"])
        for line in statement["lines"]
    ]


def amounts(statement):
    return [(line["kind"], line["amount"]) for line in statement["lines"]]


def items(statement):
    return [(one["name"], one["workMs"] / MINUTE, one["amount"]) for one in statement["items"]]


def minutes(statement):
    return statement["time"]["rawMs"] / MINUTE


class Repository:
    """A real one, in which every command runs at a given time."""

    def __init__(self, folder, at="2026-10-01"):
        self.folder = folder
        folder.mkdir(parents=True)
        self.git(at, "init", "--initial-branch=main")
        self.commit(at)

    def commit(self, at):
        self.git(at, "commit", "--allow-empty", "-m", at)

    def git(self, at, *arguments, check=True):
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_COMMITTER_DATE": f"{ms(at) // 1000} +0000", "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.com", *arguments]
        subprocess.run(command, cwd=self.folder, env=env, check=check, capture_output=True)
