"""The small JSON files that extensions keep, and the folders that hold them."""

import os
import re
from typing import TypeVar

import msgspec

from pisnap.facts.problems import Code, Located, Problem, unreadable
from pisnap.sources.lenient import BAD_JSON, forgiving_json, strict_json
from pisnap.textfiles import read_small

T = TypeVar("T")


def decode_record(data: bytes, shape: type[T]) -> T | None:
    """None unless it is JSON of this shape. Private text may hold a lone surrogate."""
    try:
        return msgspec.json.decode(data, type=shape)
    except BAD_JSON:
        pass
    try:
        value = forgiving_json.decode(data.decode("utf-8-sig", "replace"))
        return msgspec.json.decode(strict_json(value), type=shape)
    except BAD_JSON:
        return None


def fault_in(data: bytes, shape: type) -> str:
    """Which field is at fault. The decoder's own message would quote the value."""
    try:
        msgspec.json.decode(data, type=shape)
    except msgspec.ValidationError as error:
        field = re.search(r"(?:at `\$\.|required field `)([\w.\[\]]+)`$", str(error))
        return f"{field[1]} is missing or wrong" if field else "not of the expected shape"
    except BAD_JSON:
        return "not JSON"
    return ""


def read_record(path: str, shape: type[T], invalid: Code, problems: list[Located]) -> T | None:
    try:
        data = read_small(path)
    except OSError as error:
        problems.append(Located(path, unreadable(error)))
        return None
    record = decode_record(data, shape)
    if record is None:
        problems.append(Located(path, Problem(invalid, detail=fault_in(data, shape))))
    return record


def list_folder(folder: str | os.PathLike[str], problems: list[Located]) -> list[os.DirEntry[str]]:
    """In name order. A folder that is not there is empty."""
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        if os.path.lexists(folder):
            problem = unreadable(error)
            problems.append(Located(os.fspath(folder), problem))
        return []
