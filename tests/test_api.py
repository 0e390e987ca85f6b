"""The Python API."""

from datetime import date

import pydantic
import pytest

import pisnap
from tests.support import CORPUS, scenario

LOCATIONS = pisnap.Locations(session_dirs=[CORPUS / "pi" / "forks" / "sessions"])


def test_load_project_and_render_give_the_commands_bytes(cli):
    history = pisnap.load(LOCATIONS)
    pisnap.project(history, pisnap.Query(models=("none",)))  # must leave the history as it was
    report = pisnap.project(history, pisnap.Query(target="history", last=date(2026, 11, 11)))
    arguments = "history", scenario("forks"), "--to", "2026-11-11"
    assert pisnap.render_json(report) == cli.output("json", *arguments)
    assert pisnap.render_html(report) == cli.html(*arguments)


def test_a_report_is_frozen():
    report = pisnap.project(pisnap.load(LOCATIONS))
    with pytest.raises(pydantic.ValidationError):
        report.totals.tokens.total = 0


def test_a_target_needs_the_matching_kind_of_history():
    with pytest.raises(pisnap.UsageError, match="load_session"):
        pisnap.project(pisnap.load(LOCATIONS), pisnap.Query(target="session"))


def test_every_public_name_exists():
    assert all(getattr(pisnap, name).__name__ == name for name in pisnap.__all__)
