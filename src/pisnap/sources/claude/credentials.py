"""Who paid for a request, by its ids, the features it asked for and the log's routes.

A route line names a credential and no request. A session that is resumed with another credential
writes all its routes again, so the latest is not always the one in force. The features tell a
login from the rest, and the routes tell the rest apart.
"""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from pisnap.facts.log import Payer
from pisnap.sources.claude.shapes import ClaudeLine, SentRequest
from pisnap.sources.transcript import Response

_CREDENTIALS: dict[str, Payer] = {"login": "plan", "key": "key", "token": "token", "cloud": "cloud"}
_LOGIN_FEATURE = "oauth-"
_CLOUD_ID = re.compile(r"(?:msg|req)_(?:bdrk|vrtx)_")
# Bedrock's `us.anthropic.claude-...` and its ARNs, and Vertex's `claude-...@20250929`.
_CLOUD_MODEL = re.compile(r"arn:aws|(?:[a-z-]+\.)?anthropic\.claude|claude[\w.-]*@\d")


class Credentials:
    def __init__(self) -> None:
        self._routes: frozenset[Payer] = frozenset()
        self._is_login: dict[str | None, bool] = {}  # by a request's id, if it lists its features
        self._open: list[tuple[Response, bool | None, frozenset[Payer]]] = []

    def see_route(self, line: ClaudeLine) -> None:
        self._routes |= {_CREDENTIALS.get(line.credential or "", "")}

    def see_request(self, id: str | None, sent: SentRequest | None) -> None:
        if id and sent and sent.betas is not None:
            self._is_login[id] = any(name.startswith(_LOGIN_FEATURE) for name in sent.betas)

    def pass_on(self, id: str | None, to: str | None) -> None:
        """Let a later line stand for a request."""
        if to and id in self._is_login:
            self._is_login[to] = self._is_login[id]

    def see_response(
        self, response: Response, request: str | None, ids: Iterable[str | None] = ()
    ) -> None:
        model = response.action.model.partition("/")[2]
        if _CLOUD_MODEL.match(model) or any(_CLOUD_ID.match(id or "") for id in ids):
            self._open.append((response, False, frozenset(["cloud"])))
        else:
            self._open.append((response, self._is_login.get(request), self._routes))

    def settle(self) -> None:
        """Give each response its payer, once all routes are known."""
        for response, is_login, routes in self._open:
            if payer := _payer(is_login, routes or self._routes):
                response.action = replace(response.action, payer=payer)
                response.further = [
                    (replace(action, payer=payer), tally) for action, tally in response.further
                ]


def _payer(is_login: bool | None, routes: frozenset[Payer]) -> Payer:
    if is_login:
        return "plan"
    if is_login is not None:
        routes -= {"plan"}
        if routes <= {"key", "cloud"} and len(routes) != 1:
            return "key"  # a subagent's log has no routes; `Spend.payer` asks its launcher's
    return next(iter(routes)) if len(routes) == 1 else ""
