"""The WSGI application: from a request to a page, a download or a problem."""

import re
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import quote
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug.wrappers import Request, Response

from pisnap.config import Config
from pisnap.errors import PisnapError
from pisnap.ledger.projects import EXACTLY
from pisnap.query import FILTERS
from pisnap.render.html import render_html
from pisnap.render.json import render_json
from pisnap.report.dto.report import Report
from pisnap.report.dto.sessions import SHORT_ID_LENGTH
from pisnap.ui.addresses import Address
from pisnap.ui.choices import query_of
from pisnap.ui.guard import HEADERS, MEDIA_TYPE, METHODS, Guard, Refusal
from pisnap.ui.pages import Served, render_page
from pisnap.ui.reports import Logs, Made, NothingCurrent, Recent, make_report

_FAILED = "The report could not be made. The terminal that runs pisnap says why."
# The folders of an absolute path. A page may be on a shared screen; the terminal has them all.
_FOLDERS = re.compile(r"(?<![^\s'\"(])(?:[A-Za-z]:)?(?:[/\\][^\s/\\]+)+(?=[/\\]\S)")
_LONGEST_FILTERS = 60  # characters of up to three bytes, in a name of at most 255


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
            address = Address.parse(self.guard.root, path, parameters)
            return self._answer(address)
        except Exception as error:
            if path.startswith("api/") or "text/html" not in request.headers.get("Accept", ""):
                raise
            return self._explain(self._refusal(error), replace(address, form="page"))

    def _answer(self, address: Address) -> Response:
        query = query_of(address, self.logs.query)
        config = self.logs.read_config()
        try:
            made = make_report(self.logs, address, query, config, self.recent)
        except NothingCurrent:
            if address.form != "page":
                raise
            made = None
        if made and address.form != "page":
            return _export(made.report, address)
        served = Served(address, self.logs.query, config, self.logs.clients(config), made)
        return Response(render_page(served), mimetype="text/html")

    def _refusal(self, error: Exception) -> Refusal:
        if isinstance(error, Refusal):
            return error
        if isinstance(error, PisnapError | OSError):
            self.warn(str(error))
            return Refusal(422, _FAILED, _FOLDERS.sub("…", str(error)))
        # A bug, which the server's silenced log would hide.
        self.warn("".join(traceback.format_exception(error)).rstrip())
        return Refusal(500, _FAILED)

    def _explain(self, refusal: Refusal, address: Address) -> Response:
        config = Config()
        with suppress(PisnapError):  # the configuration may be what is wrong
            config = self.logs.read_config()
        served = Served(address, self.logs.query, config, self.logs.clients(config), None, refusal)
        return Response(render_page(served), _status(refusal), mimetype="text/html")


def _export(report: Report, address: Address) -> Response:
    if address.form == "snapshot":
        response, extension = Response(render_html(report), mimetype="text/html"), "html"
    else:
        response, extension = Response(render_json(report), mimetype="application/json"), "json"
    if address.form != "api":
        response.headers["Content-Disposition"] = _disposition(report, extension)
    return response


def _refuse(refusal: Refusal) -> Response:
    headers = {"Allow": ", ".join(METHODS)} if refusal.status == 405 else {}
    return Response(refusal.body(), _status(refusal), headers, mimetype=MEDIA_TYPE)


def _status(refusal: Refusal) -> str:
    return f"{refusal.status.value} {refusal.status.phrase}"


def _disposition(report: Report, extension: str) -> str:
    name = f"{_file_name(report)}.{extension}"
    plain = re.sub(r"[^A-Za-z0-9_.]+", "-", name)
    spelled = "" if name.isascii() else f"; filename*=UTF-8''{quote(name)}"
    return f'attachment; filename="{plain}"{spelled}'


def _file_name(report: Report) -> str:
    """What a download is called. Its filters are the report's, which give away no path."""
    options, days = report.options, report.range
    given = (value for row in FILTERS if row.name != "client" for value in row.values(options))
    filters = [re.sub(f"{re.escape(EXACTLY)}$", "-only", value) for value in given]
    filters.append(options.reference or "")
    described = "-".join(filters)[:_LONGEST_FILTERS]
    parts = [options.client, described, days.first, days.last]
    subject = [options.session[:SHORT_ID_LENGTH]] if options.session else parts
    words = ("pisnap", report.target, *subject)
    return re.sub(r"\W+", "-", "-".join(map(str, filter(None, words)))).strip("-")
