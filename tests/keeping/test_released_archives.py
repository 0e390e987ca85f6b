"""Archives that a release wrote give the figures that it saved, and the same facts its bytes."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from pisnap.store.archive import format
from pisnap.store.archive.conversion import from_json, to_json
from pisnap.store.archive.files import find_files, latest_states, write_state
from tests.support import ROOT

RELEASED = ROOT / "tests" / "released"
SAVED = RELEASED / "0.2-archives"
LOGS = {
    "pi": [
        ("--agent-dir", "logs/agent"),
        ("--project-dir", "logs/acme-api"),
        ("--project-dir", "logs/acme-web"),
    ],
    "claude": [("--claude-dir", "logs")],
    "codex": [("--codex-dir", "logs")],
}


def logs_of(agent):
    return [f"{option}={SAVED / agent / path}" for option, path in LOGS[agent]]


def known_to(saved, report):
    """A report without the keys that were added after the saved one was made."""
    if isinstance(saved, dict) and isinstance(report, dict):
        return {key: known_to(saved[key], report[key]) for key in saved if key in report}
    if isinstance(saved, list) and isinstance(report, list) and len(saved) == len(report):
        return list(map(known_to, saved, report))
    return report


def assert_as_saved(cli, agent, target, *options):
    saved = json.loads((SAVED / agent / f"{target}.json").read_bytes())
    session = [saved["options"]["session"]] if target == "session" else []
    report = cli.json(target, *session, "--no-discover", *options)
    (saved["prices"] or {}).pop("table", None)
    assert known_to(saved, report) == saved


@pytest.mark.parametrize("with_logs", [False, True], ids=["alone", "with its logs"])
@pytest.mark.parametrize("target", ["history", "session"])
@pytest.mark.parametrize("agent", LOGS)
def test_a_released_archive_gives_its_saved_report(cli, agent, target, with_logs):
    logs = logs_of(agent) if with_logs else []
    if target == "session":  # the damage in a named project's work log would be listed too
        logs = logs[:1]
    assert_as_saved(cli, agent, target, "--archive", SAVED / agent / "archive", *logs)


@pytest.mark.parametrize("agent", LOGS)
def test_archiving_the_same_logs_into_a_released_archive_doubles_nothing(cli, agent):
    archive = shutil.copytree(SAVED / agent / "archive", "archive")
    cli.output("archive", "--archive", archive, "--no-discover", *logs_of(agent))
    assert_as_saved(cli, agent, "history", "--archive", archive)


def test_the_same_facts_are_written_as_the_same_bytes():
    """Otherwise files' names would differ, and a team on two releases would store all twice."""
    kinds, changes = set(), 0
    for archive in RELEASED.glob("**/archive"):
        for key, files in find_files(archive, []).items():
            kinds.add(key.kind)
            for file in files:
                chain = list(chain_of(file, files))
                [state] = latest_states(chain, [])
                [earlier] = latest_states(chain[1:], []) or [None]
                again = to_json(key.kind, from_json(key.kind, state.value))
                assert write_state(Path("again"), key, again, earlier).state == file.state
                changes += bool(earlier)
    assert changes
    assert kinds >= format.SHAPES.keys() - {p for paths in format.ADDITIONS.values() for p in paths}


def chain_of(file, files):
    """A file, and those that it builds on."""
    yield file
    if extends := json.loads(gzip.decompress(Path(file.path).read_bytes())).get("extends"):
        yield from chain_of(next(other for other in files if other.state == extends), files)
