"""Who gets an answer, what every answer tells the browser, and how a request is refused."""

import hmac
from dataclasses import dataclass, field
from http import HTTPStatus
from wsgiref.types import WSGIEnvironment

import orjson

MEDIA_TYPE = "application/problem+json"
LOOPBACK = "127.0.0.1"
METHODS = ("GET", "HEAD")
HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "X-Frame-Options": "DENY",
    # A page's own policy is in its head, where a browser would ignore this one rule.
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


class Refusal(Exception):
    """A request that gets no report. Its body is Problem Details (RFC 9457).

    `detail` is fixed text, and never a part of the request. `cause` may quote it, and is only
    for the page that a browser gets, which offers to leave out the `parameter` that is at fault.
    """

    def __init__(
        self, status: int, detail: str, cause: str = "", parameter: str | None = None
    ) -> None:
        super().__init__(detail)
        self.parameter = parameter
        self.status = HTTPStatus(status)
        self.detail = detail
        self.cause = cause or detail

    def body(self) -> bytes:
        kind = {"type": "about:blank", "title": self.status.phrase, "status": self.status.value}
        return orjson.dumps(kind | {"detail": self.detail}, option=orjson.OPT_APPEND_NEWLINE)


def not_found(cause: str = "", parameter: str | None = None) -> Refusal:
    return Refusal(404, "There is no such page.", cause, parameter)


@dataclass
class Guard:
    port: int
    token: str = field(repr=False)
    # Other users can read a browser's command line, so that gets a token that works only once.
    ticket: str | None = field(default=None, repr=False)

    @property
    def host(self) -> str:
        return f"{LOOPBACK}:{self.port}"

    @property
    def root(self) -> str:
        return f"/{self.token}/"

    @property
    def url(self) -> str:
        return f"http://{self.host}{self.root}"

    @property
    def ticket_url(self) -> str:
        return f"http://{self.host}/{self.ticket}/"

    def admit(self, environ: WSGIEnvironment) -> str | None:
        """The path after the token, None for the ticket, or else a Refusal.

        No forwarding header is ever read.
        """
        if environ.get("REMOTE_ADDR") != LOOPBACK:
            raise Refusal(403, "Only this machine is served.")
        # A site that points its own name at this address still sends that name.
        if environ.get("HTTP_HOST") != self.host:
            raise Refusal(403, "Use the address that pisnap printed.")
        if environ.get("HTTP_ORIGIN") not in (None, f"http://{self.host}"):
            raise Refusal(403, "Other sites are not served.")
        if environ["REQUEST_METHOD"] not in METHODS:
            raise Refusal(405, "Only GET and HEAD are served.")
        # WSGI hands over the path's bytes as Latin-1.
        token, _, path = environ["PATH_INFO"].encode("latin-1")[1:].partition(b"/")
        if self.ticket and hmac.compare_digest(token, self.ticket.encode()):
            self.ticket = None
            return None
        if not hmac.compare_digest(token, self.token.encode()):
            raise not_found()
        return str(path.decode("utf-8", "replace"))
