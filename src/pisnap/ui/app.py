"""The WSGI application: from a request to a page, a download or a problem."""

import re
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug.wrappers import Request, Response

from pisnap.config import Config
from pisnap.errors import PisnapError
from pisnap.ui import issuer
from pisnap.ui.addresses import Address
from pisnap.ui.choices import query_of, require_known_parameters
from pisnap.ui.downloads import (
    download,
    download_listed,
    download_table,
    file_name,
    is_commands_table,
)
from pisnap.ui.guard import HEADERS, MEDIA_TYPE, METHODS, Guard, Refusal
from pisnap.ui.pages import Served, render_page
from pisnap.ui.reports import Logs, Made, NothingCurrent, Recent, latest_day, load_for, make_report

_FAILED = "The report could not be made. The terminal that runs pisnap says why."
# The folders of an absolute path. A page may be on a shared screen; the terminal has them all.
_FOLDERS = re.compile(r"(?<![^\s'\"(])(?:[A-Za-z]:)?(?:[/\\][^\s/\\]+)+(?=[/\\]\S)")


@dataclass(frozen=True)
class App:
    guard: Guard
    logs: Logs
    warn: Callable[[str], None]
    recent: Recent[Made] = field(default_factory=Recent)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        try:
            # A page holds the token, so whoever is not admitted never gets one.
            if (path := self.guard.admit(environ)) is None:
                response = Response(status=303, headers={"Location": self.guard.url})
            else:
                response = self._admitted(path, Request(environ))
        except Exception as error:
            response = _refuse(self._refusal(error))
        response.headers.update(HEADERS)
        return response(environ, start_response)

    def _admitted(self, path: str, request: Request) -> Response:
        parameters = request.args.to_dict(flat=False)
        address = Address(self.guard.root, "page", "global", "", parameters)
        try:
            address = Address.parse(self.guard.root, path, parameters).as_submitted()
            require_known_parameters(address)
            return self._answer(address)
        except Exception as error:
            if path.startswith("api/") or "text/html" not in request.headers.get("Accept", ""):
                raise
            return self._explain(self._refusal(error), replace(address, form="page"))

    def _answer(self, address: Address) -> Response:
        if not address.is_report:
            return issuer.answer(Served(address, self.logs, self.logs.read_config()))
        query = query_of(address, self.logs.query)
        config = self.logs.read_config()
        try:
            made = make_report(self.logs, address, query, config, self.recent)
        except NothingCurrent:
            if address.form != "page":
                raise
            made = None
        if made and made.report.statement:
            self.logs.check_statement(made.report)
        table = address.get("table")
        if made and address.form == "csv" and not is_commands_table(address):
            return download_listed(address, made.report, file_name(made.report, table))
        if made and address.form == "csv":
            history = load_for(self.logs, address, query, config).chosen
            return download_table(table, made.report, history, made.query, config)
        if made and address.form != "page":
            return download(made.report, address.form)
        return Response(render_page(Served(address, self.logs, config, made)), mimetype="text/html")

    def _refusal(self, error: Exception) -> Refusal:
        if isinstance(error, Refusal):
            return error
        if isinstance(error, PisnapError | OSError):
            self.warn(str(error))
            cause = error.cause if isinstance(error, PisnapError) else str(error)
            return Refusal(422, _FAILED, _FOLDERS.sub("…", cause))
        # A bug, which the server's silenced log would hide.
        self.warn("".join(traceback.format_exception(error)).rstrip())
        return Refusal(500, _FAILED)

    def _explain(self, refusal: Refusal, address: Address) -> Response:
        config, latest = Config(), None
        with suppress(PisnapError, OSError):  # the configuration or the logs may be what is wrong
            config = self.logs.read_config()
            latest = latest_day(self.logs, config) if address.target == "statement" else None
        served = Served(address, self.logs, config, refusal=refusal, latest_day=latest)
        return Response(render_page(served), _status(refusal), mimetype="text/html")


def _refuse(refusal: Refusal) -> Response:
    headers = {"Allow": ", ".join(METHODS)} if refusal.status == 405 else {}
    return Response(refusal.body(), _status(refusal), headers, mimetype=MEDIA_TYPE)


def _status(refusal: Refusal) -> str:
    return f"{refusal.status.value} {refusal.status.phrase}"
