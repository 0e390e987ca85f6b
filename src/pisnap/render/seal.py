"""What a page says of itself: its seal, its command and the fingerprint of its JSON.

The seal is a checksum. It reveals an edit; only the logs can rule out a forgery. The pages of
every release are read back by the ids and the attributes that are named here, so templates must
keep them.
"""

import hashlib
import re
from codecs import BOM_UTF8
from html import unescape
from typing import Literal

BLANK = "0" * 64
_TAG = b'<code id="seal">'
_SEAL = re.compile(_TAG + rb"[0-9a-f]{64}")
_MARKUP = re.compile(r"<[^<>]*>")
_ROW_END = re.compile(r"</(?:tr|p|dd|li|h\d|div|title|text)>")
# Release 0.2 had this one price table, and its pages do not all name it.
_UNNAMED_TABLE = "2026-12-26, from genai-prices 0.4.0"


def sealed(page: bytes) -> bytes:
    """Fill in the SHA-256 of the page as it is with zeros in that place."""
    blank = _SEAL.sub(_TAG + BLANK.encode(), page)
    return _SEAL.sub(_TAG + hashlib.sha256(blank).hexdigest().encode(), blank)


def is_intact(page: bytes) -> bool:
    return _SEAL.search(page) is not None and sealed(page) == page


def as_written(page: bytes) -> bytes:
    """A page less what mail, editors and git do to its line ends and its first bytes."""
    return re.sub(rb"\r+\n?", b"\n", page.removeprefix(BOM_UTF8)).rstrip(b" \t\n") + b"\n"


def stated(page: bytes, id: Literal["command", "session-id", "fingerprint", "total"]) -> str:
    """The text of the element with this id; empty if there is none."""
    found = re.search(rf'id="{id}">(.*?)(?:</code>|</p>|\Z)', _decoded(page), re.DOTALL)
    return _text(found[1]) if found else ""


def price_table_of(page: bytes) -> str:
    return _meta(page, "price-table") or _UNNAMED_TABLE


def query_of(page: bytes) -> str:
    """A page's query, spelled as a command. A page from `close` holds it without showing it."""
    return _meta(page, "query") or stated(page, "command")


def text_rows(page: bytes) -> list[list[str]]:
    """The texts in each row or paragraph. Markup can hide text, so they prove nothing."""
    lines = _ROW_END.split(_decoded(page).rpartition("</style>")[2])
    rows = ([text for piece in _MARKUP.split(line) if (text := _text(piece))] for line in lines)
    return list(filter(None, rows))


def _meta(page: bytes, name: str) -> str:
    found = re.search(rf'<meta name="{name}" content="([^"]*)"', _decoded(page))
    return _text(found[1]) if found else ""


def _decoded(page: bytes) -> str:
    return page.decode("utf-8", "replace")


def _text(markup: str) -> str:
    # Python refuses to read a number of thousands of digits, even in a character reference.
    return unescape(re.sub(r"&#\d{9,}", "", _MARKUP.sub("", markup))).strip()
