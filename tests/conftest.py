import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis.internal.conjecture import providers

from tests.support import Cli, require

pytest.register_assert_rewrite("tests.checks")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test sees the real user's logs, configuration or cache."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(
            ("PI_", "KANKAKU_", "XDG_", "CLAUDE_", "CODEX_", "OPENCODE_")
        ) or name in (
            "DISPLAY",
            "BROWSER",
            "CI",
        ):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    # As after a first run, which says on standard error where the facts are kept.
    (home / "data/pisnap/archive").mkdir(parents=True)
    (home / "data/pisnap/archive/README.txt").touch()
    (home / "work").mkdir()
    monkeypatch.chdir(home / "work")
    return home


@pytest.fixture
def sessions(home) -> Path:
    """The folder where Pi would keep this user's sessions."""
    folder = home / ".pi" / "agent" / "sessions"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def cli(capsysbinary) -> Cli:
    return Cli(capsysbinary)


@pytest.fixture
def no_pdf(monkeypatch):
    """Closed folders get no PDF, which takes seconds to make."""
    from pisnap.render.pdf import NoPdf

    def refuse(report):
        raise NoPdf("not installed")

    monkeypatch.setattr("pisnap.books.folder.render_pdf", refuse)


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    path = require("Chromium", os.environ.get("CHROMIUM") or shutil.which("chromium"))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


# Seeded and quick by default; `--hypothesis-profile fuzz` searches at random for much longer,
# and shrinks what it finds, which can take many minutes.
_PATIENT = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile(
    "seeded", max_examples=40, derandomize=True, phases=[Phase.explicit, Phase.generate], **_PATIENT
)
settings.register_profile(
    "fuzz", max_examples=int(os.environ.get("EXAMPLES", "3000")), derandomize=False, **_PATIENT
)
settings.load_profile("seeded")
# Even when seeded, Hypothesis draws literals from whichever of our modules are imported by then,
# which depends on the tests that a worker ran before. It has no setting for that.
providers.is_local_module_file = lambda path: False
