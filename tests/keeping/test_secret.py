"""The key of `--redact` for a user who has configured none."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import pisnap
from pisnap.workspace.machine import data_folder
from pisnap.workspace.secret import own_secret
from tests.contracts import task
from tests.support import configure, write

REDACTED = "json", "global", "--redact"


@pytest.fixture(autouse=True)
def _work(sessions):
    write(sessions, task("2026-11-03T09:00", 5, 4))


def test_first_runs_at_once_get_one_private_secret():
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: own_secret(), range(8)))) == 1
    assert os.name == "nt" or (data_folder() / "redact-key").stat().st_mode & 0o077 == 0


def test_pseudonyms_last_as_long_as_the_secret(cli):
    first = cli.output(*REDACTED)
    assert cli.output(*REDACTED) == first
    workspace, query = pisnap.Workspace(), pisnap.Query(redact=True)
    report = pisnap.project(workspace.load(), query, workspace.config_for(query))
    assert pisnap.render_json(report) == first
    (data_folder() / "redact-key").unlink()
    assert cli.output(*REDACTED) != first


def test_a_redacted_file_verifies_only_with_its_secret(cli):
    cli.output(*REDACTED, "-o", "r.json")
    assert cli("verify", "r.json").code == 0
    (data_folder() / "redact-key").unlink()
    result = cli("verify", "r.json")
    assert (result.code, "redact_key" in result.text) == (1, True)


def test_in_ci_it_stops_and_prints_a_line_that_works(cli, monkeypatch):
    monkeypatch.setenv("CI", "true")
    result = cli(*REDACTED)
    assert result.code == 2
    configure(result.err.splitlines()[-1])
    assert b"acme" not in cli.output(*REDACTED)
    assert not (data_folder() / "redact-key").exists()


def test_python_refuses_to_redact_with_no_key():
    with pytest.raises(pisnap.UsageError, match="redact_key"):
        pisnap.project(pisnap.Workspace().load(), pisnap.Query(redact=True))
