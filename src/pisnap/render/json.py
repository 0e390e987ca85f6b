"""A report or another document as JSON, and the schema that describes a report."""

import hashlib

import orjson

from pisnap.report.dto.base import Model
from pisnap.report.dto.report import SCHEMA, Report

_STYLE = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE


def render_json(report: Model) -> bytes:
    # A report of an older revision is written without the newer fields.
    is_revised = isinstance(report, Report)
    # Straight from the models: a copy as dicts would double the memory of a long ledger.
    return report.model_dump_json(indent=2, exclude_unset=is_revised).encode() + b"\n"


def fingerprint(report: Model) -> str:
    """The SHA-256 of the report's JSON file, as `sha256sum` prints it."""
    return hashlib.sha256(render_json(report)).hexdigest()


def render_schema() -> bytes:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema", "$comment": SCHEMA}
    return orjson.dumps(dialect | Report.model_json_schema(mode="serialization"), option=_STYLE)
