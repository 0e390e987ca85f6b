"""The pieces of a line. Everything is rich's `Text`, so no name is ever read as markup."""

from collections.abc import Sequence
from decimal import Decimal

from rich.text import Text

from pisnap import formats
from pisnap.report.dto.report import Report
from pisnap.report.views import Amount

# The terminal's own palette, which suits its background whether light or dark.
ACCENT = "cyan"
ALERT = "red"
MUTED = "dim"
NOTICE = "yellow"
STRONG = "bold"

Piece = str | Text


def styled(text: str, style: str = "") -> Text:
    return Text.assemble((text, style))


def muted(text: str) -> Text:
    return styled(text, MUTED)


def joined(pieces: Sequence[Piece | None], separator: str = " ") -> Text:
    """The pieces that are not empty."""
    texts = (Text(piece) if isinstance(piece, str) else piece for piece in pieces if piece)
    return Text(separator).join(texts)


def count(value: int) -> Piece:
    return formats.number(value) if value else muted("0")


def status(text: str) -> Piece:
    if text in ("failed", "aborted", "interrupted", "cut-off"):
        return styled(text.replace("-", " "), ALERT)
    return muted(text) if text in ("unknown", "running") else text


def places(report: Report) -> int:
    """Whole cents would hide most of a report that cost less than a dollar."""
    return 4 if 0 < report.totals.cost.effective < Decimal(1) else 2


def cost(amount: Amount, places: int) -> Piece:
    """Unpriced tokens are never shown as free: they get the word, or a mark on the priced part."""
    if amount.unpriced and not amount.cost:
        return muted("unpriced")
    marks = ("*" if amount.unpriced else "") + ("~" if amount.estimated else "")
    return f"{marks}{formats.money(amount.cost, places)}"


def amounts(amount: Amount, places: int) -> tuple[Piece, Piece]:
    return formats.compact(amount.tokens), cost(amount, places)
