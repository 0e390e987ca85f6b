"""Names and ids from logs: making them safe to keep, and telling random ids from chosen ones."""

import re
import unicodedata
from functools import lru_cache

MAX_NAME = 160

# Control characters, line separators, direction overrides, surrogates and non-characters.
_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufdd0-\ufdef\ufeff\ufffe\uffff]+"
)
# Most names and ids look like this, and need no cleaning.
_PLAIN = re.compile(rf"[\w.-]{{0,{MAX_NAME}}}", re.ASCII)
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# A folder's name may hold spaces. But a path has ended where a space follows a source file's
# extension, or comes before another path.
_EXTENSION = r"\.(?:c|cpp|cs|css|go|h|html|java|js|json|jsx|md|php|py|rb|rs|sh|sql|toml|tsx?|ya?ml)"
_FOLDER = rf"(?![^/\\]*(?:{_EXTENSION} [^/\\]*/| (?:[A-Za-z]:|~)[/\\]))[^\s/\\]+(?: [^\s/\\]+)*"
_LEADING_FOLDERS = re.compile(
    rf"(?:(?<![\w.~/\\])(?:[A-Za-z]:|~)|(?<![\w.~/\\<]))(?:[/\\]+{_FOLDER})+[/\\]"
)


def printable(text: str) -> str:
    """One line with nothing that a terminal, a browser or an encoder would act on."""
    return _UNSAFE.sub(" ", text)


def valid_unicode(path: str) -> str:
    """A path that can be stored, of the same length: "?" stands for each byte that is not UTF-8."""
    return path.encode("utf-8", "replace").decode()


@lru_cache(maxsize=4096)
def clean_name(text: str) -> str:
    """A printable name of bounded length, in which an absolute path keeps only its ending."""
    if _PLAIN.fullmatch(text):
        return text
    name = _COLOUR.sub("", unicodedata.normalize("NFC", text[: 4 * MAX_NAME]))
    name = " ".join(printable(name).split())
    name = _LEADING_FOLDERS.sub("…/", name)
    return name if len(name) <= MAX_NAME else name[: MAX_NAME - 1] + "…"


def is_random(session_id: str) -> bool:
    """Whether an id is a UUID, and not one that a user chose and may choose again elsewhere."""
    return _UUID.fullmatch(session_id) is not None
