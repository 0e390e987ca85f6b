"""What users saved with a release still opens, renders and verifies."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import pytest

import pisnap
from pisnap.prices.table import shipped_table
from pisnap.render import html
from pisnap.render.seal import sealed
from pisnap.report.sections import statement
from tests.support import CORPUS, ROOT, require

RELEASED = ROOT / "tests" / "released"


def each(*patterns):
    paths = sorted(path for pattern in patterns for path in RELEASED.glob(pattern))
    return pytest.mark.parametrize("saved", paths, ids=lambda path: str(path.relative_to(RELEASED)))


def logs_of(saved):
    release = saved.parent.parent
    if saved.parent.name == "extensions":
        release = RELEASED / "0.1"
    if (logs := release / "logs").exists():
        homes = {"agent": "ann", "claude": "bob", "codex": "cy"}
        named = [f"--{agent}-dir={logs / name}" for agent, name in homes.items()]
        return *named, "--no-discover", "--config", release / "pisnap.toml"
    return (
        *("--agent-dir", release / "agent", "--project-dir", release / "projects" / "acme-api"),
        *("--config", release / "pisnap.toml"),
    )


@each("*.json", "*/reports/*.json", "*/extensions/*.json")
def test_a_saved_report_opens_whole_and_renders(cli, saved):
    data = saved.read_bytes()
    assert pisnap.render_json(pisnap.parse_report(data)) == data
    assert hashlib.sha256(data).hexdigest().encode() in cli.output("render", saved, "-o", "-")


ARCHIVED = [
    *(f"--agent-dir={CORPUS / name}" for name in ("pi/subagents-foreground", "board/agent")),
    *(f"--project-dir={CORPUS / name}" for name in ("kankaku/acme-api", "umbra/acme-api")),
    f"--claude-dir={CORPUS / 'claude' / 'subagents'}",
    f"--codex-dir={CORPUS / 'codex' / 'forks'}",
]


@each("*/archive")
def test_a_released_archive_has_the_figures_of_its_logs(cli, saved):
    kept, read = cli.json("history", "--archive", saved, "--strict"), cli.json("history", *ARCHIVED)
    for part in ("totals", "work", "sessions", "boards", "runs"):
        assert kept[part]
        assert kept[part] == read[part]


# Release 0.2 corrected their figures: it added estimates, placed waiting and rounded a markup anew.
CORRECTED = re.compile(
    r"0\.1/reports/(global|history|redacted|statement-(estimate|folded))|waits/reports/[hs]"
)


@pytest.fixture
def later_release(monkeypatch):
    """Another stylesheet, and another name for the price table."""
    usual = html.stylesheet
    monkeypatch.setattr(html, "stylesheet", lambda theme: f"{usual(theme)}p {{ margin: 0 }}\n")
    monkeypatch.setattr(shipped_table(), "name", "a later table")


@each("*/reports/*", "*/extensions/*")
def test_a_saved_report_holds_unless_a_figure_was_corrected(cli, saved, later_release):
    result = cli("verify", saved, *logs_of(saved))
    if CORRECTED.search(saved.as_posix()):
        assert (result.code, "CHANGELOG.md" in result.text) == (1, True)
    else:
        assert result.code == {".json": 0, ".html": 4}[saved.suffix], result.text


@each("0.2-reports/reports/s*.json", "0.1/reports/session.json")
def test_the_page_that_is_rendered_of_saved_json_holds(cli, saved):
    cli.output("render", saved, "-o", "page.html")
    table = (json.loads(saved.read_bytes()).get("prices") or {}).get("table")
    code = 0 if table in (None, shipped_table().name) else 4
    assert cli("verify", "page.html", *logs_of(saved)).code == code


@each("*/books/*/*/")
def test_a_closed_folder_verifies(cli, saved, later_release, monkeypatch):
    require("ssh-keygen", shutil.which("ssh-keygen"))
    monkeypatch.setitem(statement._DESCRIPTIONS, "usage", "Use of models")
    keys = [f"--signer={key}" for key in saved.parents[2].glob("issuer.pub")]
    result = cli("verify", saved, *keys)
    assert result.code == 0, result.text
    bill = json.loads((saved / "statement.json").read_bytes())["statement"]
    assert f"Total: {bill['total']} {bill['currency']}" in result.text
    assert "The text of statement.html was not compared" in result.text


def forgeries(folder):
    """Each amount of a folder's page and JSON, and each cost of its evidence, raised in turn."""
    patterns = {
        "statement.html": r"(?<=>)-?(?=[\d,\s]+(?:€|Ft)<)",
        "statement.json": r'(?<="amount": ")-?|(?<=\n    "total": ")|(?<="difference": ")',
        "evidence.json": r'(?<="cost": ")',
    }
    for name, pattern in patterns.items():
        text = (folder / name).read_bytes().decode()
        places = [found.end() for found in re.finditer(pattern, text)]
        assert len(places) > 3
        yield from ((name, f"{text[:at]}1{text[at:]}".encode()) for at in places)


@each("0.2-unsigned/books/*/*/")
def test_a_changed_amount_fails_although_every_checksum_is_made_to_fit(saved):
    def digest(data):
        return hashlib.sha256(data).hexdigest()

    honest = {path.name: path.read_bytes() for path in saved.iterdir() if path.suffix}
    named = digest(honest["statement.json"]).encode()
    for name, forged in [("README.txt", b"No amount."), *forgeries(saved)]:
        files = honest | {name: forged}
        page = files["statement.html"].replace(named, digest(files["statement.json"]).encode())
        files["statement.html"] = sealed(page)
        sums = "".join(f"{digest(files[file])}  {file}\n" for file in sorted(files))
        for file, data in (files | {"SHA256SUMS": sums.encode()}).items():
            Path(file).write_bytes(data)
        assert pisnap.audit(Path()).holds == (name == "README.txt"), name


@pytest.mark.parametrize("release", ["0.2-signed", "0.2-unsigned"])
def test_a_released_month_is_unchanged_whichever_babel_closed_it(cli, release, later_release):
    shutil.copytree(RELEASED / release / "books", "books")
    logs = logs_of(RELEASED / "0.2-reports" / "reports" / "statement.json")
    result = cli("close", "--month=2026-11", "--output=books", *logs)
    assert (result.code, result.text.count("unchanged")) == (0, 2), result.text


@each("*-config/*.toml")
def test_a_released_configuration_keeps_its_meaning(saved, home):
    """The JSON beside it has each value as the release read it."""
    config = pisnap.read_config(saved).model_dump_json(by_alias=True, exclude_unset=True)
    config = config.replace(str(saved.parent), "FOLDER").replace(str(home), "HOME")
    assert json.loads(config) == json.loads(saved.with_suffix(".json").read_bytes())
