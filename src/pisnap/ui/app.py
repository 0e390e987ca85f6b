"""The WSGI application: from a request to a page, a download or a problem."""

import re
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug.wrappers import Request, Response

from pisnap.errors import PisnapError
from pisnap.render.html import render_html
from pisnap.render.json import render_json
from pisnap.report.dto.report import Report
from pisnap.ui.addresses import Address
from pisnap.ui.choices import query_of
from pisnap.ui.guard import HEADERS, METHODS, Guard
from pisnap.ui.pages import Served, render_page
from pisnap.ui.problems import MEDIA_TYPE, Refusal
from pisnap.ui.reports import Logs, NothingCurrent, make_report

_FAILED = "The report could not be made. The terminal that runs pisnap says why."


@dataclass(frozen=True)
class App:
    guard: Guard
    logs: Logs
    warn: Callable[[str], None]

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        try:
            path = self.guard.admit(environ)
            parameters = Request(environ).args.to_dict(flat=False)
            response = self._answer(Address.parse(self.guard.root, path, parameters))
        except Refusal as refusal:
            response = _refuse(refusal)
        except (PisnapError, OSError) as error:
            # These messages name files and quote options, which a reply must not.
            self.warn(str(error))
            response = _refuse(Refusal(422, _FAILED))
        except Exception:  # a bug, which the server's silenced log would hide
            self.warn(traceback.format_exc().rstrip())
            response = _refuse(Refusal(500, _FAILED))
        response.headers.update(HEADERS)
        return response(environ, start_response)

    def _answer(self, address: Address) -> Response:
        query = query_of(address, self.logs.query)
        config = self.logs.read_config()
        try:
            made = make_report(self.logs, address, query, config)
        except NothingCurrent:
            if address.form != "page":
                raise
            made = None
        if made and address.form != "page":
            return _export(made.report, address)
        theme, clients = query.theme or config.theme, self.logs.clients(config)
        start = self.logs.query
        has_range = bool(start.first or start.last or start.preset)
        page = render_page(Served(address, query, theme, clients, made, has_range))
        return Response(page, mimetype="text/html")


def _export(report: Report, address: Address) -> Response:
    if address.form == "snapshot":
        response, extension = Response(render_html(report), mimetype="text/html"), "html"
    else:
        response, extension = Response(render_json(report), mimetype="application/json"), "json"
    if address.form != "api":
        name = f"{_file_name(report)}.{extension}"
        response.headers["Content-Disposition"] = f'attachment; filename="{name}"'
    return response


def _file_name(report: Report) -> str:
    options, days = report.options, report.range
    parts = [options.session[:13]] if options.session else [options.client, days.first, days.last]
    name = "-".join(map(str, filter(None, ("pisnap", report.target, *parts))))
    return re.sub(r"[^A-Za-z0-9_-]+", "-", name)


def _refuse(refusal: Refusal) -> Response:
    headers = {"Allow": ", ".join(METHODS)} if refusal.status == 405 else {}
    status = f"{refusal.status.value} {refusal.status.phrase}"
    return Response(refusal.body(), status, headers, mimetype=MEDIA_TYPE)
