"""A statement as a PDF, from the same template as its page."""

import logging

from pisnap.errors import UsageError
from pisnap.render.html import render_html
from pisnap.report.dto.report import Report

# Where paper is US Letter, by Unicode's CLDR.
_LETTER = ("BZ", "CA", "CL", "CO", "CR", "GT", "MX", "NI", "PA", "PH", "PR", "SV", "US", "VE")


class NoPdf(UsageError):
    """WeasyPrint, or a library that it needs, is not installed."""


def render_pdf(report: Report) -> bytes:
    if (bill := report.statement) is None:
        raise UsageError("only a statement can be a PDF")
    try:
        import weasyprint
    except (ImportError, OSError):
        raise NoPdf(
            "a PDF needs WeasyPrint and Pango: install pisnap with its extra, as in "
            '`pip install ".[pdf]"`, or print the page from a browser'
        ) from None
    # It would list each rule that is for screens only.
    logging.getLogger("weasyprint").setLevel(logging.ERROR)
    paper = "letter" if bill.locale.rpartition("_")[2] in _LETTER else "A4"
    page = weasyprint.HTML(string=render_html(report).decode())
    document = page.render(stylesheets=[weasyprint.CSS(string=f"@page {{ size: {paper} }}")])
    document.metadata.keywords = [f"total {bill.total} {bill.currency}"]
    data: bytes = document.write_pdf(pdf_version="1.4")
    return data
