"""Errors as Problem Details (RFC 9457)."""

from http import HTTPStatus

import orjson

MEDIA_TYPE = "application/problem+json"


class Refusal(Exception):
    """A request that gets no report. `detail` is fixed text, and never a part of the request."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = HTTPStatus(status)
        self.detail = detail

    def body(self) -> bytes:
        kind = {"type": "about:blank", "title": self.status.phrase, "status": self.status.value}
        return orjson.dumps(kind | {"detail": self.detail}, option=orjson.OPT_APPEND_NEWLINE)


def not_found() -> Refusal:
    return Refusal(404, "There is no such page.")
