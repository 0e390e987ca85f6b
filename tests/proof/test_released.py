"""What users saved with a release still opens, renders and verifies."""

import hashlib
import shutil

import pytest

import pisnap
from tests.support import CORPUS, ROOT, require

RELEASED = ROOT / "tests" / "released"


def each(*patterns):
    paths = sorted(path for pattern in patterns for path in RELEASED.glob(pattern))
    return pytest.mark.parametrize("saved", paths, ids=lambda path: path.name)


def logs_of(saved):
    release = saved.parent.parent
    return (
        *("--agent-dir", release / "agent", "--project-dir", release / "projects" / "acme-api"),
        *("--config", release / "pisnap.toml"),
    )


@each("*.json", "*/reports/*.json")
def test_a_saved_report_opens_whole_and_renders(cli, saved):
    data = saved.read_bytes()
    assert pisnap.render_json(pisnap.parse_report(data)) == data
    assert hashlib.sha256(data).hexdigest().encode() in cli.output("render", saved, "-o", "-")


@each("*/reports/*")
def test_a_saved_report_verifies(cli, saved):
    result = cli("verify", saved, *logs_of(saved))
    assert result.code == 0, result.text


@each("*/reports/[gmrs]*")
def test_a_report_on_november_verifies_without_the_logs_of_october(cli, saved, tmp_path):
    release = shutil.copytree(saved.parent.parent, tmp_path / "release")
    for log in release.glob("agent/sessions/*/2026-10-*.jsonl"):
        log.unlink()
    result = cli("verify", saved, *logs_of(release / "reports" / saved.name))
    assert result.code == 0, result.text


ARCHIVED = [
    *(f"--agent-dir={CORPUS / name}" for name in ("pi/subagents-foreground", "board/agent")),
    *(f"--project-dir={CORPUS / name}" for name in ("kankaku/acme-api", "umbra/acme-api")),
    f"--claude-dir={CORPUS / 'claude' / 'subagents'}",
    f"--codex-dir={CORPUS / 'codex' / 'forks'}",
]


@each("*/books/*/*/")
def test_a_closed_folder_verifies(cli, saved):
    require("ssh-keygen", shutil.which("ssh-keygen"))
    result = cli("verify", saved, "--signer", saved.parents[2] / "issuer.pub")
    assert result.code == 0, result.text


@each("*/archive")
def test_a_released_archive_has_the_figures_of_its_logs(cli, saved):
    kept, read = cli.json("history", "--archive", saved, "--strict"), cli.json("history", *ARCHIVED)
    for part in ("totals", "work", "sessions", "boards", "runs"):
        assert kept[part]
        assert kept[part] == read[part]
