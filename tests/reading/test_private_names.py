"""No cloud account in a model's name, and no name of a Codex thread, also from old archives."""

import gzip
import shutil
from pathlib import Path

import pytest

from pisnap.facts.private import without_account
from pisnap.store import reading
from pisnap.store.archive import kinds
from pisnap.store.archive.folder import ArchiveFolder
from tests.agent_logs import PRIVATE, Codex
from tests.contracts import task
from tests.support import configure, write

BEDROCK = "arn:aws:bedrock:eu-west-1:123456789012"
PROFILE = "application-inference-profile/x7k2"


@pytest.mark.parametrize(
    ("logged", "shown"),
    [
        (f"{BEDROCK}:inference-profile/eu.anthropic.claude-v1:0", "eu.anthropic.claude-v1:0"),
        (f"{BEDROCK}:{PROFILE}", f"arn:aws:bedrock:eu-west-1::{PROFILE}"),
        ("arn%3Aaws-us-gov%3Abedrock%3Aus-1%3A123456789012%3Ainference-profile%2Fm", "m"),
        ("projects/acme-1/locations/global/publishers/google/models/gemini-3", "gemini-3"),
        ("projects/987654/locations/us-east5/endpoints/42", "endpoints/42"),
        ("projects/987654/models/tuned", "models/tuned"),
        (f"subscriptions/{'a' * 36}/resourceGroups/g/accounts/acme/deployments/gpt-5", "gpt-5"),
        ("https://acme.openai.azure.com/openai/deployments/gpt-5", "gpt-5"),
        ("accounts/acme/models/tuned", "models/tuned"),
        ("accounts/fireworks/models/glm-5", "accounts/fireworks/models/glm-5"),
        ("anthropic/claude-sonnet-4-5@20250929", "anthropic/claude-sonnet-4-5@20250929"),
    ],
)
def test_a_model_keeps_its_name_and_loses_its_account(logged, shown):
    assert without_account(f"cloud/{logged}") == f"cloud/{shown}"
    assert without_account(shown) == shown


@pytest.mark.parametrize(
    "priced", [f"{BEDROCK}:{PROFILE}", f"arn:aws:bedrock:eu-west-1::{PROFILE}"]
)
def test_an_archived_arn_is_shown_without_its_account_and_still_priced(cli, monkeypatch, priced):
    write(Path("logs"), task("2026-11-03T09:00", 5, 1, model=f"amazon-bedrock/{BEDROCK}:{PROFILE}"))
    with monkeypatch.context() as as_released:
        as_released.setattr(reading, "remove_private", lambda source, log: None)
        cli.output("archive", "--session-dir=logs", "--archive=old", "--no-cache")
    [stored] = Path("old/log").iterdir()
    assert b"123456789012" in gzip.decompress(stored.read_bytes())
    price = "from = 2026-01-01\ninput = 1\noutput = 1\noverride = true\n"
    configure(f'[[prices]]\nmodel = "{priced}"\n{price}')
    for where in ("--session-dir=logs", "--archive=old"):
        report = cli.json("history", where, "--model", priced)
        assert "123456789012" not in str(report)
        assert report["prices"]["used"][0]["model"].endswith(PROFILE)


def test_a_threads_name_in_an_archive_is_neither_shown_nor_cached(cli, home):
    Codex(0).turn(1, 40).turn(100, 40).save(Path("codex"))
    cli.output("archive", "--codex-dir=codex", "--archive=old")
    archive = ArchiveFolder(Path("old"), None, [])
    [(key, state)] = archive.of_kind(kinds.LOG)
    state.value.log.side_names = [(state.value.log.steps.at[-1], PRIVATE)]
    archive.add(key, state.value, state)
    shutil.rmtree("codex")
    assert [row["name"] for row in cli.json("history", "--archive=old")["sessions"]] == [None]
    files = (path for path in (home / "cache").rglob("*") if path.is_file())
    assert not any(PRIVATE.encode() in path.read_bytes() for path in files)
