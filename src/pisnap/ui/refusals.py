"""Errors as Problem Details (RFC 9457)."""

from http import HTTPStatus

import orjson

MEDIA_TYPE = "application/problem+json"


class Refusal(Exception):
    """A request that gets no report.

    `detail` is fixed text, and never a part of the request. `cause` may quote it, and is only
    for the page that a browser gets.
    """

    def __init__(self, status: int, detail: str, cause: str = "") -> None:
        super().__init__(detail)
        self.status = HTTPStatus(status)
        self.detail = detail
        self.cause = cause or detail

    def body(self) -> bytes:
        kind = {"type": "about:blank", "title": self.status.phrase, "status": self.status.value}
        return orjson.dumps(kind | {"detail": self.detail}, option=orjson.OPT_APPEND_NEWLINE)


def not_found(cause: str = "") -> Refusal:
    return Refusal(404, "There is no such page.", cause)
