"""What the browser view serves."""

import gc
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from pisnap.ui.pages import EVENTS_PER_PAGE, SESSIONS_PER_PAGE
from tests.serving import PATIENCE_SECONDS, serving
from tests.support import cells, configure, spawn, tokens, write
from tools.pilog import Log

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")


@pytest.fixture(scope="module")
def demo():
    with serving("--demo") as server:
        yield server


def worked(*arguments, size=100, **options):
    log = Log(*arguments, **options)
    log.turn((size, 0, 0, 0))
    return log


def listed(page):
    return [code.text for code in page.select("#sessions-table tbody code")]


@pytest.mark.parametrize(
    ("path", "arguments"),
    [
        ("global", "global"),
        ("global?preset=7&theme=dark", "global --preset 7 --theme dark"),
        ("global?preset=7&from=2026-11-03&to=&project=", "global --from 2026-11-03"),
        (
            "history?project=acme-*&project=dotfiles&sort=cost",
            "history --project acme-* --project dotfiles",
        ),
        ("current", "current"),
        ("current?scope=tree&preset=7", "current --scope tree"),
        ("sessions/290cccf5?from=2026-11-03&project=other", "session 290cccf5"),
        ("statements/acme?month=2026-11", "statement --client acme --month 2026-11"),
        (
            "statements/acme?month=2026-11&reference=2026-041",
            "statement --client acme --month 2026-11 --reference 2026-041",
        ),
        ("global?client=acme&model=*opus*&theme=system", "global --client acme --model *opus*"),
    ],
)
def test_downloads_and_the_api_are_the_command_lines_bytes(demo, cli, path, arguments):
    arguments = [*arguments.split(), "--demo"]
    data = cli.output("json", *arguments)
    assert demo.get(f"api/v1/reports/{path}").body == data
    links = [demo.get(link["href"]) for link in demo.page(path).select(".downloads a")]
    assert [reply.body for reply in links] == [cli.html(*arguments), data]
    for reply, extension in zip(links, ("html", "json"), strict=True):
        disposition = reply.headers["Content-Disposition"]
        assert re.fullmatch(rf'attachment; filename="pisnap-[\w-]+\.{extension}"', disposition)


def test_the_printed_url_serves_the_overview_with_no_redirect_and_no_script(demo, cli):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[\w-]{32}/", demo.url)
    snapshot = cli.page("global", "--demo")
    for page in (demo.page(), demo.page(demo.root.rstrip("/"))):
        assert page.select("script") == []
        assert page.select_one("#overview") == snapshot.select_one("#overview")


def test_every_link_leads_to_a_page(demo):
    paths = {link["href"] for link in demo.page("history").select("a[href^='/']")}
    assert len(paths) > 25
    assert {demo.get(path.partition("#")[0]).status for path in paths} == {200}


def test_options_are_where_the_pages_start_and_the_form_can_clear_them(cli):
    filters = "--month", "2026-11", "--project", "acme-*"
    lasting = "--demo", "--theme", "dark", "--tz", "Asia/Tokyo"
    with serving(*filters, *lasting, "--scope", "tree") as server:
        for path, arguments in {
            "global": ("global", *filters),
            "global?from=&to=&project=": ("global",),
            "current": ("current", "--scope", "tree"),
        }.items():
            expected = cli.output("json", *arguments, *lasting)
            assert server.get(f"api/v1/reports/{path}").body == expected
        assert server.page("current").select_one(".menu a")["href"].endswith("statements/acme")
        fields = {one["name"]: one["value"] for one in server.page().select(".choices input")}
    assert fields == {"from": "2026-11-01", "to": "2026-11-30", "project": "acme-*", "branch": ""}


def test_months_are_a_click_apart_and_a_statement_opens_on_the_latest(demo):
    def months(page):
        links = page.select("[aria-labelledby=month-label] a")
        return {link["title"]: link for link in links}

    def statement(path):
        return demo.page(path).select_one(".menu a")["href"].removeprefix(demo.root)

    offered = months(demo.page("global?preset=7"))
    assert list(offered) == ["October 2026", "November 2026", "December 2026"]
    assert not any(link.has_attr("aria-current") for link in offered.values())
    page = demo.page(offered["December 2026"]["href"])
    assert list(months(page)) == ["November 2026", "December 2026", "January 2027"]
    assert months(page)["December 2026"].has_attr("aria-current")
    assert [one["value"] for one in page.select("input[type=date]")] == ["2026-12-01", "2026-12-31"]

    assert list(months(demo.page("global?month=1970-01"))) == ["January 1970", "February 1970"]

    assert statement("global") == "statements/acme?month=2026-11"
    assert statement("global?preset=7") == "statements/acme?preset=7"


@pytest.mark.parametrize(
    ("settings", "path", "theme"),
    [
        ("", "", "system"),
        ('theme = "light"', "", "light"),
        ('theme = "dark"', "?theme=system", "system"),
    ],
)
def test_the_system_decides_the_theme_unless_one_is_set(sessions, settings, path, theme):
    worked().write(sessions)
    configure(settings)
    with serving() as server:
        page = server.page(path)
    assert page.select_one("#choose-theme [selected]")["value"] == theme
    assert ("prefers-color-scheme" in page.style.text) == (theme == "system")


def test_the_history_is_paged_and_sorted_with_no_session_lost(sessions):
    count = SESSIONS_PER_PAGE + 3
    logs = [worked(1_790_000_000_000 + at * 10**7, size=at * 7 % count + 1) for at in range(count)]
    write(sessions, *logs)
    by_size = [log.id for _, log in sorted(enumerate(logs), key=lambda one: one[0] * 7 % count)]
    with serving() as server:
        for query, expected in {
            "": [log.id for log in reversed(logs)],
            "sort=date": [log.id for log in logs],
            "sort=tokens": by_size,
            "sort=-cost": by_size[::-1],
        }.items():
            first = server.page(f"history?{query}")
            second = server.page(first.select_one("[rel=next]")["href"].partition("#")[0])
            assert listed(first) + listed(second) == expected
            assert second.select("[rel=next]") == []
        assert len(listed(server.page("history?page=99"))) == 3


def test_a_long_ledger_is_paged(sessions):
    log = Log()
    for _ in range(EVENTS_PER_PAGE // 2 + 1):
        log.turn()
    log.write(sessions)
    with serving() as server:
        pages = [server.page(f"sessions/{log.id}?page={number}") for number in (1, 2)]
    events = [page.select("#ledger-table tbody tr:not(.group, .rest)") for page in pages]
    assert list(map(len, events)) == [EVENTS_PER_PAGE, 2]
    assert cells(pages[0], "ledger")[-1][0] == "2 events on other pages"
    assert cells(pages[0], "ledger", "tfoot") == cells(pages[1], "ledger", "tfoot")


def test_a_reload_shows_new_activity_through_the_cache(sessions, home):
    log = worked()
    os.utime(log.write(sessions), (0, 0))
    with serving() as server:
        assert tokens(server.get("api/v1/reports/global").json["totals"]) == 100
        assert "No session here yet" in server.page("current").text
        assert server.get("api/v1/reports/current").status == 404
        log.turn((20, 0, 0, 0))
        write(sessions, log, worked(cwd=str(Path.cwd()), size=3))
        assert tokens(server.get("api/v1/reports/global").json["totals"]) == 123
        assert server.page("current").h1.text == "Session in work"
    assert (home / "cache" / "pisnap" / "facts.sqlite").exists()


def test_odd_and_shared_ids_lead_to_their_own_sessions(sessions):
    odd = worked(id="a/b?c#d%2F <é>.jsonl", size=1)
    odd.path = "odd.jsonl"
    twins = [worked(cwd=f"/work/{size}", id="twin", size=size) for size in (2, 3)]
    write(sessions, odd, *twins)
    with serving() as server:
        links = [link["href"] for link in server.page().select("#sessions-table a")]
        reports = [link.replace("/sessions/", "/api/v1/reports/sessions/", 1) for link in links]
        assert [tokens(server.get(path).json["totals"]) for path in reports] == [3, 2, 1]
        assert server.get("sessions/twin").status == 409


def test_a_script_learns_why_a_statement_failed_from_the_terminal_only(sessions):
    worked().write(sessions)
    client = '[clients.acme]\nprojects = ["/home/dev/acme-*"]\ncurrency = "EUR"\n'
    configure(client)
    with serving() as server:
        refused = server.get("statements/acme")
        configure(f'{client}exchange = {{ "2026-11" = "0.9" }}')
        assert server.get("statements/acme").status == 200
        _, said = server.stop()
    assert refused.status == 422
    assert b"2026-11" not in refused.body
    assert "2026-11" in said
    assert "Traceback" not in said


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_ends_it_cleanly(name):
    with serving("--demo") as server:
        server.process.send_signal(getattr(signal, name))
        out, err = server.process.communicate(timeout=PATIENCE_SECONDS)
    assert (server.process.returncode, out, err.count("\n")) == (0, "", 1)


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_that_comes_during_a_finalizer_ends_it_too(name):
    script = f"""
import signal, weakref
from pisnap.cli import main, ui
ui.say = lambda url: weakref.finalize(set(), signal.raise_signal, signal.{name})
main.run()
"""
    command = [sys.executable, "-c", script, "ui", "--demo", "--no-open"]
    done = subprocess.run(command, capture_output=True, timeout=PATIENCE_SECONDS)
    assert (done.returncode, done.stderr.count(b"\n")) == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "code"), [("", 3), ("--demo --client nobody", 2), ("--demo --theme blue", 2)]
)
def test_it_does_not_start_with_nothing_to_serve(arguments, code):
    result = spawn("ui", *arguments.split(), timeout=PATIENCE_SECONDS)
    assert (result.code, result.out) == (code, b"")
    assert "Traceback" not in result.err


@pytest.mark.parametrize(("options", "opens"), [([], 1), (["--no-open"], 0)])
def test_it_opens_the_url_collects_garbage_and_never_forks(cli, monkeypatch, options, opens):
    opened, seen = [], []

    def serve(logs, on_ready, warn):
        before = set(threading.enumerate())
        on_ready("http://url/", "http://once/")
        for thread in set(threading.enumerate()) - before:
            thread.join()
        seen.append((gc.isenabled(), logs.reading.jobs))

    monkeypatch.setattr("pisnap.ui.server.serve", serve)
    monkeypatch.setattr("pisnap.cli.ui.open_browser", opened.append)
    gc.disable()
    try:
        assert cli("ui", "--demo", "--jobs", "4", *options).text == "http://url/\n"
    finally:
        gc.enable()
    assert (opened, seen) == (["http://once/"] * opens, [(True, 1)])


@pytest.mark.parametrize("arguments", ["--help", "ui --help", "--demo"])
def test_no_other_command_imports_the_server(arguments):
    result = spawn(*arguments.split(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
    assert "click" in imported
    assert not imported & {"waitress", "werkzeug"}
