"""Reading pisnap.toml, with errors that name the key and the fix."""

import os
import re
import tomllib
from decimal import Decimal
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from pisnap.arguments import AnyPath, as_path
from pisnap.config import Config
from pisnap.config.doubts import doubts
from pisnap.errors import UsageError, reason
from pisnap.textfiles import read_small

MAX_CONFIG_BYTES = 2**20
_LISTS = "changes", "no_charge", "adjustments", "prices"


def read_config(path: AnyPath) -> Config:
    path = as_path(path)
    try:
        text = re.sub(r"\r\n?", "\n", read_small(path, MAX_CONFIG_BYTES).decode())
        places = {"home": os.path.expanduser("~"), "folder": os.path.abspath(path.parent)}
        typed = tomllib.loads(text, parse_float=Decimal)
        config = Config.model_validate(typed, context=places)
        if doubtful := list(doubts(typed)):
            raise UsageError(f"{path}: {'; '.join(doubtful[:3])}")
        return config
    except OSError as error:
        raise UsageError(f"cannot read {path}: {reason(error)}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"{path} is not valid TOML: {error}{_syntax_hint(text, str(error))}"
        ) from None
    except ValidationError as error:
        raise UsageError(f"{path}: {'; '.join(map(_explain, error.errors()[:3]))}") from None
    except (RecursionError, ValueError):
        raise UsageError(f"{path} holds a value too deep or too long to read") from None


def _syntax_hint(text: str, error: str) -> str:
    place = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    key = line.partition("=")[0].strip()[:40]
    if "\xa0" in line:
        return "; the line holds a no-break space, as text copied from a web page can"
    if re.search(r"=\s*[1-9]\d*,\d{3}(?!\d)", line):
        return f"; in {key}, leave out a comma between thousands, and use a point for decimals"
    if comma := re.search(r"=\s*(\d+),(\d+)", line):
        return f"; {key} has a decimal comma: write {comma[1]}.{comma[2]}"
    if re.search(r'"[^"]*\\', line):
        return f"; in {key}, put a Windows path in 'single quotes'"
    if re.search(r"=\s*[^\s\d\"'\[{]", line):
        return f'; put the value of {key} in "straight quotes"'
    return ""


def _explain(error: ErrorDetails) -> str:
    *parents, last = location = error["loc"] or ("",)
    key = ".".join(str(step + 1) if isinstance(step, int) else step for step in location)
    if error["type"] == "extra_forbidden":
        known = _keys_at(parents)
        close = get_close_matches(str(last).lower().replace("-", "_"), known, n=1, cutoff=0.5)
        hint = f"did you mean {close[0]}?" if close else f"known keys are {', '.join(known)}"
        return f"unknown key {key} ({hint})"
    if error["type"] == "missing":
        return f"{key} is missing"
    if error["type"] == "tuple_type" and last in _LISTS:
        return f"{key} is a list; give each entry the heading [[{key}]], with two brackets"
    if error["type"] == "model_type":
        return f"{key} should be a table; its keys are {', '.join(_keys_at(list(location)))}"
    if error["type"] == "too_short":
        return f"{key} cannot be empty"
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "should")
    return f"{key.removesuffix('.[key]')}: {message}" if key else message


def _keys_at(location: list[int | str]) -> list[str]:
    section: type[BaseModel] = Config
    for step in location:
        if field := section.model_fields.get(str(step)):
            section = _section_in(field.annotation) or section
    return [field.alias or name for name, field in section.model_fields.items()]


def _section_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)
