"""The browser view's long lists: the history, and a session's ledger."""

import time

import pytest
from bs4 import BeautifulSoup
from werkzeug.test import Client

import pisnap
from pisnap.report.build import build_report
from pisnap.ui.app import App
from pisnap.ui.guard import Guard
from pisnap.ui.reports import Logs
from tests.serving import fields, serving
from tests.support import write
from tools.pilog import Log


def turns(count, *arguments):
    log = Log(*arguments)
    for _ in range(count):
        log.turn()
    return log


def ids(page):
    return [code.text for code in page.select("#sessions-table tbody code")]


def test_the_history_opens_on_its_list_which_a_first_link_skips_to():
    with serving("--demo") as server:
        page = server.page("history")
    assert page.select_one("main > *")["id"] == "sessions"
    assert page.a["href"] == "#sessions"


def test_the_history_is_searched_by_every_word_in_any_case(sessions):
    folders = "/w/api", "/w/web", "/w/api"
    logs = [turns(1, f"2026-11-0{day}T09:00", cwd) for day, cwd in enumerate(folders, 1)]
    for log, name in zip(logs, ("Fix Größe", "Fix login", "Export"), strict=True):
        log.add("session_info", name=name)
    write(sessions, *logs)
    with serving() as server:
        for search, expected in {
            "FIX": [1, 0],
            "api+fix": [0],
            "GR%C3%96SSE": [0],
            logs[2].id[:8]: [2],
            "sonnet": [2, 1, 0],
            "nothing": [],
        }.items():
            assert ids(server.page(f"history?q={search}")) == [logs[at].id for at in expected]
        page = server.page("history?q=fix&month=2026-11")
        assert "is in 2 of 3 sessions" in page.select_one("#found").text
        assert fields(page, "[role=search]") == {"q": "fix", "month": "2026-11"}
        assert len(ids(server.follow(server.follow(page, "Fix login"), "History"))) == 2
        assert len(ids(server.follow(page, "Clear the search"))) == 3


@pytest.mark.parametrize(
    ("table", "count", "is_short"),
    [
        ("sessions", 300, False),
        ("sessions", 301, True),
        ("ledger", 400, False),
        ("ledger", 402, True),
    ],
)
def test_a_download_says_when_it_lists_fewer_rows(sessions, table, count, is_short):
    if table == "ledger":
        write(sessions, log := turns(count // 2))
        path = f"sessions/{log.id}"
    else:
        write(sessions, *(turns(1, 1_790_000_000_000 + at * 10**6) for at in range(count)))
        path = "history"
    with serving() as server:
        notes = [note.text for note in server.page(path).select("#shortfall")]
        snapshot = BeautifulSoup(server.get(f"download/snapshot/{path}").body, "html.parser")
    listed = len(snapshot.select(f"#{table} tbody:not(.unfold) tr:not(.group, .rest)"))
    assert (listed < count) == is_short
    assert [f" {listed} of {count} " in note for note in notes] == [True] * is_short


def test_turning_a_page_makes_no_report_until_the_log_or_the_settings_change(sessions, monkeypatch):
    def counted(*arguments):
        built.append(build_report(*arguments))
        return built[-1]

    def last_event(page):
        reply = Client(app).get(
            f"/token/sessions/{log.id}?page={page}",
            base_url="http://127.0.0.1:1",
            environ_base={"REMOTE_ADDR": "127.0.0.1"},
        )
        times = BeautifulSoup(reply.text, "html.parser").select("#ledger tbody tr:not(.rest) th")
        return times[-1].text

    def save():
        file = log.write(sessions)
        # A file that was written within the clock's last tick is never taken as unchanged.
        time.sleep(0.02 if file.stat().st_ctime_ns % 10**7 else 2.1)

    built, log, configs = [], turns(130), [pisnap.Config()]
    monkeypatch.setattr("pisnap.ui.reports.build_report", counted)
    logs = Logs(
        locations_of=None,
        locations=pisnap.Locations(session_dirs=(sessions,)),
        reading=pisnap.Reading(),
        query=pisnap.Query(),
        read_config=lambda: configs[-1],
        load_current=None,
    )
    app = App(Guard(1, "token"), logs, print)
    save()
    # An event a second from 09:00:00, and 250 to a page.
    assert ([last_event(1), last_event(2)], len(built)) == (["09:04:10", "09:04:20"], 1)
    log.turn()
    save()
    assert (last_event(2), len(built)) == ("09:04:22", 2)
    configs.append(pisnap.Config(timezone="Asia/Tokyo"))
    assert (last_event(2), len(built)) == ("18:04:22", 3)
