"""The Python API."""

from datetime import date
from decimal import Decimal

import pydantic
import pytest

import pisnap
from tests.support import CORPUS, scenario
from tools.pilog import Log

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


def test_an_agent_directory_alone_gives_its_sessions():
    history = pisnap.load(pisnap.Locations(agent_dirs=[CORPUS / "pi" / "forks"]))
    assert pisnap.project(history) == pisnap.project(pisnap.load(LOCATIONS))


def test_verify_diff_gates_advice_and_problems_need_no_command_line(sessions):
    log = Log()
    log.turn((1_000_000, 0, 0, 0))
    log.write(sessions).with_name("torn.jsonl").write_bytes(b"{")
    locations = pisnap.Locations(session_dirs=[sessions])
    history, config = pisnap.load(locations), pisnap.Config(clients={"shop": {"projects": "shop"}})
    report = pisnap.project(history)
    assert [found.problem.code for found in pisnap.problems(history)] == ["foreign-file"]
    assert pisnap.verify(pisnap.render_html(report), locations).holds
    assert [gate.passed for gate in pisnap.check(report, pisnap.Limits(max_cost=Decimal(2)))] == [
        False
    ]
    nothing = pisnap.project(history, pisnap.Query(projects=("shop",)))
    assert pisnap.diff(report, nothing).changes[0].delta == -3
    assert "unassigned to any client" in pisnap.advice(history, pisnap.Query(), config)[-1]
