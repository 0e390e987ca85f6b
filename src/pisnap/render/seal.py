"""A page's checksum of itself. It reveals an edit; only the logs can rule out a forgery."""

import hashlib
import re

BLANK = "0" * 64
_TAG = b'<code id="seal">'
_SEAL = re.compile(_TAG + rb"[0-9a-f]{64}")


def sealed(page: bytes) -> bytes:
    """Fill in the SHA-256 of the page as it is with zeros in that place."""
    blank = _SEAL.sub(_TAG + BLANK.encode(), page)
    return _SEAL.sub(_TAG + hashlib.sha256(blank).hexdigest().encode(), blank)


def is_intact(page: bytes) -> bool:
    return _SEAL.search(page) is not None and sealed(page) == page
