"""Decoding JSON, in lines or in small files, into structs when some of its fields are wrong."""

import json
import re
from functools import cache
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec import Meta, Raw, Struct

from pisnap.facts.problems import Code, Located, Problem, unreadable
from pisnap.textfiles import read_small

S = TypeVar("S", bound=Struct)

# Types for the fields of shapes. The bounds are far beyond any real record.
Count = Annotated[int, Meta(ge=0, le=10**12)]
Milliseconds = Annotated[float, Meta(ge=0, le=1e12)]
NOTHING = Raw()
# A pattern for the JSON before a tool's output, which is a string or the first block of a list.
TEXT_START = rb'(?:"|\[\s*\{[^}]{0,40}"text":\s*")'

# What a JSON decoder raises for text it cannot take. msgspec's errors are ValueErrors.
BAD_JSON = (ValueError, RecursionError)

_FIELDS = msgspec.json.Decoder(dict[str, Raw])
_ITEMS = msgspec.json.Decoder(list[Raw])
_fields_of = cache(msgspec.structs.fields)

# Takes what Node and hand edits produce and msgspec refuses: lone surrogates, NaN, raw tabs.
forgiving_json = json.JSONDecoder(parse_constant=lambda _: None, strict=False)

T = TypeVar("T")


class Shape(Struct, rename="camel", gc=False):
    """The fields of a JSON object that a reader wants. All others are skipped."""


def strict_json(value: object) -> bytes:
    """Encode what `forgiving_json` decoded so that msgspec accepts it."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "replace")


def mended_json(data: bytes) -> bytes:
    """JSON rewritten so that msgspec accepts it. Raises BAD_JSON if it is beyond repair."""
    return strict_json(forgiving_json.decode(data.decode("utf-8-sig", "replace")))


def salvage(data: bytes | Raw, shape: type[S], faults: list[str], where: str = "") -> S:
    """Decode an object field by field, adding the path of each bad field to `faults`.

    A bad field takes its default; a required one, being a count, is 0. A number in quotes is
    read as the number, and is a fault all the same.
    """
    given = _FIELDS.decode(data)
    values: dict[str, Any] = {}
    for field in _fields_of(shape):
        path = f"{where}.{field.encode_name}"
        if field.required:
            values[field.name] = 0
        raw = given.get(field.encode_name)
        if raw is None or bytes(raw) == b"null":
            if field.required:
                faults.append(path)
            continue
        try:
            values[field.name] = _salvage_value(raw, field.type, faults, path)
        except BAD_JSON:
            faults.append(path)
    return shape(**values)


def _salvage_value(raw: Raw, annotation: Any, faults: list[str], path: str) -> Any:
    try:
        return msgspec.json.decode(raw, type=annotation)
    except msgspec.ValidationError:
        pass
    is_union = get_origin(annotation) in (Union, UnionType)
    options = get_args(annotation) if is_union else (annotation,)
    for option in options:
        if get_origin(option) is list:
            return _salvage_items(raw, get_args(option)[0], faults, path)
        if isinstance(option, type) and issubclass(option, Struct):
            return salvage(raw, option, faults, path)
    value = msgspec.json.decode(raw, type=annotation, strict=False)
    if isinstance(msgspec.json.decode(raw), str):
        faults.append(path)
    return value


def _salvage_items(raw: Raw, annotation: Any, faults: list[str], path: str) -> list[Any]:
    items = []
    for item in _ITEMS.decode(raw):
        try:
            items.append(_salvage_value(item, annotation, faults, path))
        except BAD_JSON:
            faults.append(path)
    return items


def is_given(data: Raw) -> bool:
    """Whether a field is there, and not null."""
    return bytes(data) not in (b"", b"null")


def text_in(data: Raw) -> str:
    """The string that `data` holds; empty for anything else."""
    try:
        return msgspec.json.decode(data, type=str)
    except BAD_JSON:
        return ""


def decode_loosely(data: bytes | Raw, shape: type[S]) -> S | None:
    """Whatever fits `shape`, for data whose form an extension is free to choose."""
    try:
        return salvage(data, shape, [])
    except BAD_JSON:
        return None


def decode_record(data: bytes, shape: type[T]) -> T | None:
    """The record in some JSON, or None if it has another shape. Lone surrogates are forgiven."""
    try:
        return msgspec.json.decode(data, type=shape)
    except BAD_JSON:
        pass
    try:
        return msgspec.json.decode(mended_json(data), type=shape)
    except BAD_JSON:
        return None


def fault_in(data: bytes, shape: type) -> str:
    """Which field of a record is at fault. The decoder's own message would quote the value."""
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
