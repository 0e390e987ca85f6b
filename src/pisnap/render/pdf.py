"""A statement as a PDF, from the same template as its page."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from io import StringIO

from pisnap.errors import UsageError
from pisnap.render.html import render_html
from pisnap.report.dto.report import Report

# Where paper is US Letter, by Unicode's CLDR.
_LETTER = {"BZ", "CA", "CL", "CO", "CR", "GT", "MX", "NI", "PA", "PH", "PR", "SV", "US", "VE"}
# No browser has string(), so the page itself cannot name its footer this way.
_FOOTER = """
html { string-set: footer attr(data-footer) }
@page { @bottom-left { content: string(footer) } }
"""


class NoPdf(UsageError):
    """WeasyPrint, or a library that it needs, is not installed."""


def why_no_pdf() -> str | None:
    """What this machine lacks to make a PDF, and what to do about it."""
    try:
        with redirect_stdout(StringIO()):  # without Pango, it prints a banner there
            import_module("weasyprint")
    except ImportError:
        return (
            "a PDF needs WeasyPrint and Pango: install pisnap with its extra, as in "
            '`pip install ".[pdf]"`, or print the page from a browser'
        )
    except OSError:
        return (
            "a PDF needs the library Pango, which WeasyPrint could not load: install it with "
            "your system's package manager, or print the page from a browser"
        )
    return None


def render_pdf(report: Report) -> bytes:
    if (bill := report.statement) is None:
        raise UsageError("only a statement can be a PDF")
    if cause := why_no_pdf():
        raise NoPdf(cause)
    import weasyprint

    # It would list each rule that is for screens only.
    logging.getLogger("weasyprint").setLevel(logging.ERROR)
    paper = "letter" if _LETTER.intersection(bill.locale.split("_")) else "A4"
    page = weasyprint.HTML(string=render_html(report).decode())
    rules = weasyprint.CSS(string=f"{_FOOTER} @page {{ size: {paper} }}")
    document = page.render(stylesheets=[rules])
    # `total_in` reads this back, and version 1.4 leaves it uncompressed.
    document.metadata.keywords = [f"total {bill.total} {bill.currency}"]
    with _without_the_clock():
        data: bytes = document.write_pdf(pdf_version="1.4")
    return data


@contextmanager
def _without_the_clock() -> Iterator[None]:
    """Where HarfBuzz cannot subset fonts, fontTools does, and stamps them with this or the time."""
    name = "SOURCE_DATE_EPOCH"
    before, os.environ[name] = os.environ.get(name), "0"
    try:
        yield
    finally:
        del os.environ[name]
        os.environ.update({} if before is None else {name: before})
