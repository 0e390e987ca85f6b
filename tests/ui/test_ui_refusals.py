"""What the browser view refuses. Every request goes to a server that the test itself started."""

import socket
import sys
from http.client import HTTPResponse
from urllib.parse import quote

import pytest
from werkzeug.test import Client

from pisnap.ui.app import App
from pisnap.ui.guard import Guard, Refusal
from tests.serving import PATIENCE_SECONDS, Reply, serving
from tools.pilog import Log

ECHO = "ECHO"
LOCAL = {"base_url": "http://127.0.0.1:1", "environ_base": {"REMOTE_ADDR": "127.0.0.1"}}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")


@pytest.fixture(scope="module")
def demo():
    with serving("--demo") as server:
        yield server


def assert_protected(reply):
    assert reply.headers["Cache-Control"] == "no-store"
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert reply.headers["Referrer-Policy"] == "no-referrer"
    assert reply.headers["X-Frame-Options"] == "DENY"
    assert reply.headers["Content-Security-Policy"] == "frame-ancestors 'none'"
    assert not {"Set-Cookie", "Location", "Access-Control-Allow-Origin"} & reply.headers.keys()


def assert_refused(reply, status):
    assert (reply.status, reply.json["status"]) == (status, status)
    assert reply.headers["Content-Type"] == "application/problem+json"
    assert list(reply.json) == ["type", "title", "status", "detail"]
    assert len(reply.body) < 250
    assert ECHO not in f"{reply.headers} {reply.body}".upper()
    assert_protected(reply)


def send(server, request):
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS) as connection:
        connection.sendall(request.encode())
        with HTTPResponse(connection) as response:
            response.begin()
            return Reply.of(response)


@pytest.mark.parametrize("path", ["", "api/v1/reports/global", "download/snapshot/global"])
def test_every_reply_is_protected_and_head_is_get_without_the_body(demo, path):
    got, head = demo.get(path), demo.get(path, method="HEAD")
    assert_protected(got)
    assert_protected(head)
    assert (head.status, head.headers["Content-Length"]) == (200, str(len(got.body)))


def test_a_wrong_token_looks_like_any_missing_page(demo):
    missing = demo.get(ECHO)
    assert_refused(missing, 404)
    wrong = ["", ECHO, demo.token[:-1], f"{demo.token}x", demo.token.swapcase(), "%FF%00"]
    for path in (*(f"/{token}/" for token in wrong), "/api/v1/reports/global"):
        reply = demo.get(path)
        assert (reply.status, reply.body) == (404, missing.body)


@pytest.mark.parametrize("host", ["echo.test:{}", "localhost:{}", "127.0.0.1", "127.0.0.1:{}0", ""])
def test_only_the_exact_host_is_served(demo, host):
    assert_refused(demo.get(headers={"Host": host.format(demo.port)}), 403)


def test_a_request_without_a_host_is_refused(demo):
    assert_refused(send(demo, f"GET {demo.root} HTTP/1.0\r\n\r\n"), 403)


def test_only_its_own_origin_is_served(demo):
    own = f"http://127.0.0.1:{demo.port}"
    assert demo.get(headers={"Origin": own}).status == 200
    for origin in ("http://echo.test", "null", "", f"{own}0", own.replace("http", "https")):
        assert_refused(demo.get(headers={"Origin": origin}), 403)


@linux_only
def test_another_peer_is_refused_whatever_it_claims(demo):
    claims = {"X-Forwarded-For": "127.0.0.1", "Forwarded": "for=127.0.0.1"}
    assert_refused(demo.get(headers=claims, source_address=("127.0.0.2", 0)), 403)


def test_a_peer_that_is_not_loopback_is_refused():
    request = {"HTTP_HOST": "127.0.0.1:1", "REQUEST_METHOD": "GET", "PATH_INFO": "/token/history"}
    guard = Guard(1, "token")
    assert guard.admit(request | {"REMOTE_ADDR": "127.0.0.1"}) == "history"
    with pytest.raises(Refusal, match="Only this machine"):
        guard.admit(request | {"REMOTE_ADDR": "192.0.2.1"})


def test_forwarded_headers_change_nothing(demo):
    headers = {f"X-Forwarded-{name}": "echo.test" for name in ("For", "Host", "Proto", "Prefix")}
    assert demo.get(headers=headers | {"Forwarded": "host=echo.test"}).body == demo.get().body
    headers = {"Host": "echo.test", "X-Forwarded-Host": f"127.0.0.1:{demo.port}"}
    assert_refused(demo.get(headers=headers), 403)


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", ECHO])
def test_only_get_and_head_are_served(demo, method):
    reply = demo.get(method=method)
    assert_refused(reply, 405)
    assert reply.headers["Allow"] == "GET, HEAD"


@pytest.mark.parametrize(
    ("path", "status"),
    [
        *((f"history?{name}={ECHO}", 400) for name in ("from", "to", "month", "preset")),
        *((f"history?{name}={ECHO}", 400) for name in ("theme", "sort", "page")),
        ("history?page=0", 400),
        ("history?page=%C2%B2", 400),
        ("?from=2026-11-05&to=2026-11-01", 400),
        ("?to=9999-12-31", 400),
        pytest.param(f"?project={ECHO * 300}", 400, id="long-project"),
        (f"current?scope={ECHO}", 400),
        (f"sessions/{ECHO}", 404),
        ("sessions/", 404),
        ("sessions/%00%FF", 404),
        (f"statements/{ECHO}", 404),
        ("api/v1/reports/", 404),
    ],
)
def test_bad_input_gets_a_short_problem(demo, path, status):
    assert_refused(demo.get(path), status)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (f"{ECHO}\r\n\r\n", 400),
        (f"GET / HTTP/1.1\r\n {ECHO}\r\n\r\n", 400),
        (f"GET / HTTP/1.1\r\nTransfer-Encoding: {ECHO}\r\n\r\n", 501),
        ("POST / HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n", 413),
    ],
)
def test_a_malformed_request_gets_a_short_problem_too(demo, text, status):
    assert_refused(send(demo, text), status)


def test_no_request_can_name_a_file(sessions, home):
    inside, outside = Log(id="inside"), Log(id="outside")
    for log in (inside, outside):
        log.turn()
    outside.path = "outside.jsonl"
    files = inside.write(sessions), outside.write(home / "work")
    with serving() as server:
        assert server.get("sessions/inside").status == 200
        for name in (*map(str, files), "outside.jsonl", "../work/outside.jsonl", "~/work"):
            for prefix in ("sessions/", "api/v1/reports/sessions/", "statements/", "download/"):
                assert_refused(server.get(prefix + quote(name)), 404)
                assert_refused(server.get(prefix + quote(name, safe="")), 404)
        asked = f"api/v1/reports/history?session-dir={quote(str(home))}"
        assert_refused(server.get(asked), 400)


def test_the_token_is_new_each_run_and_is_neither_logged_nor_stored(demo, sessions, home):
    log = Log()
    log.turn()
    log.write(sessions)
    with serving("--debug") as server:
        paths = "", "current", "missing", "download/snapshot/global", "download/json/global"
        downloads = [server.get(path).body for path in paths][-2:]
        send(server, f"GET {server.root} HTTP/1.1\r\n {ECHO}\r\n\r\n")
        said = "".join(server.stop()).encode()
    assert server.token != demo.token
    stored = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    assert not any(server.token.encode() in data for data in (said, *stored, *downloads))


def test_the_link_for_the_browser_works_once():
    guard = Guard(1, "token", "ticket")
    app = App(guard, None, print)
    first, second = (Client(app).get("/ticket/", **LOCAL) for _ in range(2))
    assert (first.status_code, first.location) == (303, "http://127.0.0.1:1/token/")
    assert (second.status_code, b"token" in second.data) == (404, False)
