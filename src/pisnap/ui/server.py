"""The socket, and the HTTP server on it."""

import logging
import secrets
import socket
import sys
from collections.abc import Callable
from typing import Any

from waitress.channel import HTTPChannel
from waitress.server import BaseWSGIServer, create_server
from waitress.task import ErrorTask

from pisnap.ui.app import App
from pisnap.ui.guard import HEADERS, LOOPBACK, MEDIA_TYPE, Guard, Refusal
from pisnap.ui.reports import Logs

_LARGEST_REQUEST = 64 * 1024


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
    """Serve until a KeyboardInterrupt. `on_ready` gets the URL, and one that leads there once."""
    # Its messages hold the path of the request, and so the token.
    logging.getLogger("waitress").setLevel(logging.CRITICAL + 1)
    with socket.create_server((LOOPBACK, 0)) as listener:
        guard = Guard(
            listener.getsockname()[1], secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        )
        server = create_server(
            App(guard, logs, warn),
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
        server.run()
