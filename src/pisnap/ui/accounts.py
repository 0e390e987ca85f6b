"""The issuer's pages that are no report. They follow no filter, and write nothing."""

from dataclasses import replace

from werkzeug.wrappers import Response

from pisnap.render.charges import (
    charges_values,
    render_charges_csv,
    render_charges_html,
    render_charges_json,
)
from pisnap.report.charges.build import configured_exports, latest_month, reconcile
from pisnap.store.loading import load
from pisnap.ui.choices import query_of
from pisnap.ui.downloads import attachment
from pisnap.ui.guard import not_found
from pisnap.ui.pages import Served, framed


def answer(served: Served) -> Response:
    if not served.offers(served.here.target):
        raise not_found()
    return _reconciliation(served)


def _reconciliation(served: Served) -> Response:
    """For the month in which the chosen range ends, or else the latest with a charge."""
    logs, config, form = served.logs, served.config, served.here.form
    query = query_of(served.here, logs.query)
    day = query.last or query.first or latest_month(configured_exports(config))
    history = load(logs.locations, reading=logs.reading)
    charges = reconcile(history, day.replace(day=1), config, [])
    stem = f"pisnap-reconcile-{charges.month}"
    if form == "snapshot":
        return attachment(render_charges_html(charges, query.theme or config.theme), form, stem)
    if form == "csv":
        return attachment(b"".join(render_charges_csv(charges)), form, stem)
    if form != "page":
        return attachment(render_charges_json(charges), form, stem)
    values = charges_values(charges) | {"document": "reconcile.html", "report": None}
    values["command"] = [values["command"], *served.input_options]
    in_month = replace(served, here=served.here.in_month(day))
    return Response(framed(in_month, values, "charges"), mimetype="text/html")
