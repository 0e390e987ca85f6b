"""Telling that an export and a log mean the same model."""

import re
from functools import lru_cache

_REMARK = re.compile(r"\(.*?\)|\[.*?\]")
_CLOUD_PREFIX = re.compile(r"^(?:[a-z-]+\.)+(?=claude)")
_SNAPSHOT = re.compile(r"-(?:latest|(?:20\d\d-?)?(?:0[1-9]|1[0-2])-?[0-3]\d(?:-v\d)?)$|(?<=\d)-v1$")


@lru_cache(maxsize=4096)
def model_key(name: str) -> str:
    """A name without provider, snapshot or variant: "Claude 3.5 Haiku" is claude-haiku-3-5."""
    bare = _REMARK.sub("", name.lower()).rpartition("/")[2].partition(":")[0]
    hyphenated = "-".join(re.findall(r"[^\W_]+", _CLOUD_PREFIX.sub("", bare)))
    words = _SNAPSHOT.sub("", hyphenated).split("-")
    if words[0] == "claude":  # whose version stands before or after the family
        words = sorted((word for word in words if word != "0"), key=str.isdigit)
    return "-".join(words) or name
