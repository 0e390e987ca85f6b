"""The Python API."""

from datetime import date
from decimal import Decimal

import pydantic
import pytest

import pisnap
from tests.agent_logs import DAY, Claude
from tests.contracts import task
from tests.support import CORPUS, configure, scenario, write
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


@pytest.mark.parametrize("config", [None, "pisnap.toml", pisnap.Config(timezone="Asia/Tokyo")])
def test_a_workspace_has_every_agent_and_the_archive(cli, home, sessions, config):
    configure('timezone = "Asia/Tokyo"')
    write(sessions, task("2026-10-31T20:00", 5, 4), task("2026-11-30T20:00", 5, 9))
    log = Claude("c1").turn(3 * DAY, 20).save(home / ".claude")
    expected = cli.output("json", "global", "--month=2026-11", "--no-archive")
    pisnap.Workspace(config).load()
    log.unlink()
    workspace = pisnap.Workspace(config)
    report = pisnap.project(workspace.load(), pisnap.Query(month="2026-11"), workspace.config)
    assert report.totals.cost.total == 4
    assert pisnap.render_json(report) == expected


def test_a_workspace_reads_named_logs_alone_and_keeps_nothing(home, sessions):
    write(sessions, task("2026-11-03", 5, 4))
    write(home / "theirs", task("2026-11-04", 5, 9))
    assert pisnap.project(pisnap.Workspace(logs="~/theirs").load()).totals.cost.total == 9
    assert not list((home / "data").rglob("*.gz"))


def test_paths_and_filters_may_be_strings(home, sessions):
    [path] = write(sessions, log := task("2026-11-03", 5, 4, "/p/shop"))
    here = pisnap.Locations.like_pi({}, home=str(home), cwd=".")
    kept = pisnap.Locations(session_dirs=str(sessions), kept_archive="kept")
    for history, target in (
        (pisnap.load(kept, reading=pisnap.Reading(cache="cache")), "global"),
        (pisnap.load(pisnap.Locations(archives=["kept"])), "global"),
        (pisnap.load_session(here, str(path)), "session"),
        (pisnap.load_current(here, "/p/shop"), "current"),
    ):
        query = pisnap.Query(target=target, projects="shop")
        assert pisnap.project(history, query).totals.cost.total == 4
    assert pisnap.forget("kept", log.id) == log.id
