"""The slow path: getting every whole entry out of a line that the fast decoder refused."""

import re
from typing import Any

from pisnap.facts.instants import parse_instant, to_iso
from pisnap.facts.problems import Code
from pisnap.sources.lenient import BAD_JSON, S, forgiving_json, salvage, strict_json
from pisnap.textfiles import BROKEN_OFF, OVERSIZED

_TIMESTAMP = re.compile(rb'"timestamp"\s*:\s*"([^"]{10,40})"')
# Each failed attempt may scan the rest of the line, so their number is bounded.
_MAX_FRAGMENTS = 16
# Editors and crashes leave these around a line: white space, NULs, a byte-order mark, Ctrl-Z.
_PADDING = " \t\r\n\0\ufeff\x1a"
_GAP = re.compile(f"[{_PADDING}]+")


def repair(line: bytes, shape: type[S], start: re.Pattern[str]) -> tuple[list[S], list[Code]]:
    """The entries in a line, and what is wrong with it. `start` finds one after a torn one."""
    if line is OVERSIZED:
        return [], [Code.OVERSIZED_LINE]
    if line is BROKEN_OFF:
        return [], [Code.BROKEN_COMPRESSION]
    text = line.decode("utf-8", "replace")
    if not text.strip(_PADDING):
        # A run of NULs is what a crash leaves where data was lost.
        return [], [Code.UNREADABLE_LINE] if "\0" in text else []
    objects, is_torn = _whole_objects(text.strip(_PADDING), start)
    entries: list[S] = []
    faults: list[str] = []
    for fields in objects:
        at = parse_instant(fields.get("timestamp"))
        fields["timestamp"] = None if at is None else to_iso(at)
        try:
            entries.append(salvage(strict_json(fields), shape, faults))
        except BAD_JSON:
            is_torn = True
    codes = {Code.INVALID_USAGE if "usage" in path else Code.INVALID_FIELD for path in faults}
    if is_torn:
        codes.add(Code.UNREADABLE_LINE)
    if len(entries) + is_torn > 1:
        codes.add(Code.RECOVERED_LINE)
    return entries, sorted(codes)


def time_in_fragment(line: bytes) -> int | None:
    """When a torn line was written, if enough of it is left to tell."""
    found = _TIMESTAMP.search(line)
    return parse_instant(found[1].decode("ascii", "replace")) if found else None


def _whole_objects(text: str, start: re.Pattern[str]) -> tuple[list[dict[str, Any]], bool]:
    """The entries in `text`, and whether anything else was there."""
    objects = []
    fragments = position = 0
    while position < len(text) and fragments < _MAX_FRAGMENTS:
        try:
            value, end = forgiving_json.raw_decode(text, position)
        except BAD_JSON:
            value, end = None, position
        if isinstance(value, dict) and isinstance(value.get("type"), str) and value["type"]:
            objects.append(value)
            position = gap.end() if (gap := _GAP.match(text, end)) else end
            continue
        fragments += 1
        following = start.search(text, max(end, position + 1))
        position = following.start() if following else len(text)
    return objects, fragments > 0
