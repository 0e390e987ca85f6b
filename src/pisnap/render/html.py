"""The report as one self-contained page."""

import base64
import hashlib
import re
from functools import cache, partial

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from pisnap import formats
from pisnap.assets import asset_folder
from pisnap.query import NO_BRANCH_NAME, NO_MODEL_NAME, UNASSIGNED
from pisnap.render import answers, charts, kinds, layout, words
from pisnap.render.command import command_parts, filters_in_words
from pisnap.render.json import fingerprint
from pisnap.render.localised import Localised
from pisnap.render.seal import BLANK, sealed
from pisnap.report import printed, views
from pisnap.report.dto.report import Report
from pisnap.report.dto.statement import REMAINDER

_FILTERS = (
    *(formats.money, formats.exact_money, formats.number, formats.compact, formats.percent),
    *(formats.change, formats.plural, formats.duration, formats.clock, formats.moment),
    *(formats.hours, formats.stopwatch),
    *(formats.month, formats.short_day, formats.full_day, formats.weekday),
    *(words.words, words.event_words, words.counted_things, words.estimate, words.unlogged),
    *(words.paid, words.paid_for_nobody),
)


def with_code(sentence: str) -> Markup:
    """A sentence that the terminal shows too, with its `commands and keys` set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(sentence))))


def render_html(report: Report) -> bytes:
    return sealed_page(document(report), page_values(report), stylesheet(report.options.theme))


def sealed_page(template: str, values: dict[str, object], css: str) -> bytes:
    page = environment().get_template(template)
    return sealed(page.render(values | head_values(css), seal=BLANK).encode())


def document(report: Report) -> str:
    return "statement.html" if report.statement else "report.html"


def page_values(report: Report) -> dict[str, object]:
    """What the templates need to show a report, in a snapshot or in the browser view."""
    return {
        "report": report,
        "command": command_parts(report),
        "filters": filters_in_words(report),
        "fingerprint": fingerprint(report),
        "room": lambda lines: lines,  # for a breakdown, of the lines that a snapshot gives it
        "locale": report.statement and Localised(report.statement),
        "usd": partial(formats.money, places=formats.places_for(report.totals.cost.effective)),
    }


def head_values(css: str, form_action: str = "none") -> dict[str, Markup]:
    """A page's stylesheet, and the policy that allows this very string and nothing else."""
    digest = base64.b64encode(hashlib.sha256(css.encode()).digest()).decode()
    rules = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'"
    return {"stylesheet": Markup(css), "policy": Markup(f"{rules}; form-action '{form_action}'")}


@cache
def stylesheet(theme: str, *extras: str) -> str:
    """Light tokens always come first, as paper is light whatever the screen's theme."""
    return "\n" + "".join(map(theme_rules, dict.fromkeys(("light", theme, "base", *extras))))


def theme_rules(name: str) -> str:
    """One file of `themes/`, less its comments and blank lines."""
    # Text mode turns CRLF into LF, as the browser does before it checks the hash.
    css = (asset_folder("themes") / f"{name}.css").read_text("utf-8-sig")
    lines = re.sub(r"/\*.*?\*/", "", css, flags=re.DOTALL).split("\n")
    return "".join(f"{line.rstrip()}\n" for line in lines if line.strip())


@cache
def environment() -> Environment:
    jinja = Environment(
        loader=FileSystemLoader(asset_folder("templates"), encoding="utf-8-sig"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        optimized=False,  # folding constants takes longer than it ever saves
    )
    jinja.filters.update({function.__name__: function for function in (*_FILTERS, with_code)})
    jinja.globals.update(
        answers=answers,
        charts=charts,
        formats=formats,
        kinds=kinds,
        layout=layout,
        views=views,
        printed=printed,
    )
    jinja.globals.update(
        no_model=NO_MODEL_NAME, no_branch=NO_BRANCH_NAME, nobody=UNASSIGNED, remainder=REMAINDER
    )
    return jinja
