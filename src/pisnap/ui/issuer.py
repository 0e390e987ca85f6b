"""The issuer's pages: the books and the reconciliation. They follow no filter."""

import re
from dataclasses import replace

from werkzeug.wrappers import Response

from pisnap.render.charges import (
    charges_values,
    render_charges_csv,
    render_charges_html,
)
from pisnap.render.csv import render_csv
from pisnap.render.json import render_json
from pisnap.render.register import margin_cells, margin_notes, signed
from pisnap.report.charges.build import configured_exports, latest_month, reconcile
from pisnap.store.loading import load
from pisnap.ui.choices import query_of
from pisnap.ui.downloads import attachment, download_listed
from pisnap.ui.guard import Refusal, not_found
from pisnap.ui.pages import Served, framed


def answer(served: Served) -> Response:
    if not served.offers(served.here.target):
        raise not_found()
    return _books(served) if served.here.target == "books" else _reconciliation(served)


def _books(served: Served) -> Response:
    form, typed = served.here.form, served.here.get("year")
    if typed and not re.fullmatch(r"[1-9][0-9]{3}", typed):
        raise Refusal(400, "`year` must be of the form YYYY.", parameter="year")
    if form == "snapshot" or not (read := served.logs.register_of(served.config)):
        raise not_found()
    register = read(int(typed) if typed else None)
    stem = f"pisnap-books-{typed}".rstrip("-")
    if form == "csv" and (table := served.here.get("table")):
        return download_listed(served.here, register, f"{stem}-{table}")
    if form == "csv":
        lines = render_csv("books", register.statements, is_for_client=False)
        return attachment(b"".join(lines), form, stem)
    if form != "page":
        return attachment(render_json(register), form, stem)
    whole = read(None) if typed else register
    values = {
        "document": "books.html",
        "report": None,
        "register": register,
        "shown": register,
        "years": sorted({row.month[:4] for row in whole.statements}),
        "names": {row.client: row.name for row in whole.margins},
        "signed": signed,
        "margin_cells": margin_cells,
        "margin_notes": list(margin_notes(register.margins)),
    }
    return Response(framed(served, values), mimetype="text/html")


def _reconciliation(served: Served) -> Response:
    """The page on the month in which the chosen range ends, or else the latest with a charge."""
    logs, config, form = served.logs, served.config, served.here.form
    query = query_of(served.here, logs.query)
    day = query.last or query.first or latest_month(configured_exports(config))
    history = load(logs.locations, reading=logs.reading)
    charges = reconcile(history, day.replace(day=1), config)
    stem = f"pisnap-reconcile-{charges.month}"
    if form == "snapshot":
        return attachment(render_charges_html(charges, query.theme or config.theme), form, stem)
    if form == "csv" and (table := served.here.get("table")):
        return download_listed(served.here, charges, f"{stem}-{table}")
    if form == "csv":
        return attachment(b"".join(render_charges_csv(charges)), form, stem)
    if form != "page":
        return attachment(render_json(charges), form, stem)
    values = charges_values(charges) | {
        "document": "reconcile.html",
        "report": None,
        "shown": charges,
    }
    values["command"] = [values["command"], *served.input_options]
    in_month = replace(served, here=served.here.in_month(day))
    return Response(framed(in_month, values, "charges"), mimetype="text/html")
