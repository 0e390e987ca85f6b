"""The socket, and the HTTP server on it."""

import logging
import secrets
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any

from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.server import BaseWSGIServer, create_server
from waitress.task import ErrorTask

from pisnap.ui.app import App
from pisnap.ui.guard import HEADERS, LOOPBACK, MEDIA_TYPE, Guard, Refusal
from pisnap.ui.reports import Logs

_LARGEST_REQUEST = 64 * 1024
_SECONDS_TO_NOTICE_A_SIGNAL = 0.2


class _Malformed(ErrorTask):
    """Waitress's own error pages would quote the request, and lack the headers."""

    def execute(self) -> None:
        request: Any = self.request  # the stubs mistake it for its error
        problem = Refusal(request.error.code, "The request could not be read.")
        body = problem.body()
        self.status = f"{problem.status.value} {problem.status.phrase}"
        headers = {"Content-Type": MEDIA_TYPE, "Connection": "close", **HEADERS}
        self.response_headers = list(headers.items())
        self.close_on_finish = True
        self.content_length = len(body)
        self.write(body)


class _Channel(HTTPChannel):
    error_task_class = _Malformed


def serve(logs: Logs, on_ready: Callable[[str, str], None], warn: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM. `on_ready` gets the URL, and one that leads there once."""
    # Its messages hold the path of the request, and so the token.
    logging.getLogger("waitress").setLevel(logging.CRITICAL + 1)
    # A signal is only noted: a KeyboardInterrupt is lost if it is raised in a finalizer.
    # SIGINT is asked for too, as a shell turns it off for what it starts in the background.
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: received.append(number))
    channels: dict[int, Any] = {}
    with socket.create_server((LOOPBACK, 0)) as listener:
        guard = Guard(
            listener.getsockname()[1], secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        )
        server = create_server(
            App(guard, logs, warn),
            map=channels,
            sockets=[listener],
            # A report is all computation: a second thread would add memory and no speed.
            threads=1,
            ident="pisnap",
            max_request_header_size=_LARGEST_REQUEST,
            max_request_body_size=_LARGEST_REQUEST,
            # Links hold the token, so a large page must not spill into a temporary file.
            outbuf_overflow=sys.maxsize,
        )
        assert isinstance(server, BaseWSGIServer)  # as there is one socket
        server.channel_class = _Channel
        on_ready(guard.url, guard.ticket_url)
        while not received:
            wasyncore.loop(_SECONDS_TO_NOTICE_A_SIGNAL, map=channels, count=1)
        server.task_dispatcher.shutdown()
