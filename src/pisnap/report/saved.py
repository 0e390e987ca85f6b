"""Saved JSON reports: opening one, and giving a new report the shape of an earlier revision."""

import json
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from typing import Any

from pydantic import ValidationError

from pisnap.errors import FileError
from pisnap.report.dto.base import REVISION, Model, Since, Usage
from pisnap.report.dto.report import SCHEMA, Report

LARGEST_FILE = 2**30  # bytes: of a saved report, or any file of the books


class DamagedReport(FileError):
    """The file is not a report as pisnap wrote it."""


def is_page(data: bytes) -> bool:
    return data.removeprefix(BOM_UTF8).lstrip().startswith(b"<")


def parse_json(data: bytes) -> object:
    try:
        return json.loads(data.decode("utf-8-sig"), object_pairs_hook=_without_duplicates)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise DamagedReport(f"it is damaged, or is not JSON ({where})") from None
    except (ValueError, RecursionError):
        raise DamagedReport("it is damaged, or is not JSON") from None


def parse_report(data: bytes) -> Report:
    """The report in a JSON file. Rendering it gives the bytes it would have given at the time."""
    if is_page(data):
        raise FileError("it is a page; give the JSON that `pisnap json` writes")
    saved = parse_json(data)
    schema = str(saved.get("schema")) if isinstance(saved, dict) else ""
    if not (isinstance(saved, dict) and re.fullmatch(r"pisnap\.report/\d{1,6}", schema)):
        raise DamagedReport("it is not a pisnap report")
    if schema != SCHEMA:
        raise FileError(f"its schema {schema} is newer than {SCHEMA}; upgrade pisnap to open it")
    if isinstance(revision := saved.get("revision"), int) and revision > REVISION:
        raise DamagedReport(f"its revision is newer than {REVISION}; upgrade pisnap to open it")
    try:
        report = Report.model_validate_json(data.removeprefix(BOM_UTF8), strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the report"
        if first["type"] == "extra_forbidden":
            raise DamagedReport(
                f"{place} is unknown; it was edited, or made by a newer pisnap"
            ) from None
        raise DamagedReport(f"it is damaged at {place}: {first['msg']}") from None
    if fault := next(_faults(report), None):
        raise DamagedReport(f"it was edited or is damaged: {fault}")
    return report


def parse_unedited(data: bytes) -> Report:
    """A report that is spelled as pisnap writes it: no "14000e-2", and no key by another name."""
    report = parse_report(data)
    if parse_json(data) != report.model_dump(mode="json", exclude_unset=True):
        raise DamagedReport("it was edited: no release writes one of its keys or values so")
    revision = revision_of(report)
    if revision < REVISION and fields_at(report, revision) != fields_at(report, REVISION):
        raise DamagedReport(f"it was edited: it has keys that revision {revision} did not have")
    return report


def revision_of(report: Report) -> int:
    """A report's revision. Releases 0.1 and 0.2 stated none, and only 0.2 wrote `prices`."""
    return report.revision or (2 if report.prices else 1)


def at_revision(report: Report, revision: int) -> Report:
    """A report less the fields, at any depth, that are newer than a revision."""
    if revision >= revision_of(report):
        return report
    return Report.model_validate(
        fields_at(report.model_copy(update={"revision": revision}), revision)
    )


def fields_at(value: Any, revision: int) -> Any:
    """Any part of a report, with each model as a dict of the fields that a revision has."""
    if isinstance(value, Model):
        names = value.model_fields_set - _newer_fields(type(value), revision)
        return {name: fields_at(getattr(value, name), revision) for name in names}
    if isinstance(value, dict):
        return {key: fields_at(member, revision) for key, member in value.items()}
    if isinstance(value, tuple | list):
        return tuple(fields_at(member, revision) for member in value)
    return value


def with_table_name(report: Report, name: str | None) -> Report:
    """A report that calls its price table by another name: two tables can give the same prices."""
    if not (name and report.prices and report.prices.table):
        return report
    return report.model_copy(update={"prices": report.prices.model_copy(update={"table": name})})


def forms_at(report: Report, revision: int) -> Iterator[Report]:
    """What a release of this revision could have written for the same figures.

    Up to 0.2, a report on one session named a fork's parent only if it had cause to read that log.
    """
    yield (report := at_revision(report, revision))
    is_one_session = report.target in ("current", "session")
    if revision <= 2 and is_one_session and any(row.forked_from for row in report.sessions):
        rows = tuple(row.model_copy(update={"forked_from": None}) for row in report.sessions)
        yield report.model_copy(update={"sessions": rows})


def shaped_like(saved: Report, rebuilt: Report) -> Report:
    """What a saved report must equal if its figures still hold."""
    table = saved.prices.table if saved.prices else None
    forms = list(forms_at(with_table_name(rebuilt, table), revision_of(saved)))
    return next((form for form in forms if form.sessions == saved.sessions), forms[0])


@cache
def _newer_fields(model: type[Model], revision: int) -> set[str]:
    return {
        name
        for name, field in model.model_fields.items()
        if any(isinstance(mark, Since) and mark.revision > revision for mark in field.metadata)
    }


def _without_duplicates(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A JSON object, unless it repeats a key: readers disagree on which of the two counts."""
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise DamagedReport(f"it was edited: an object has the duplicate key {key[:80]!r}")
    return members


def _faults(report: Report) -> Iterator[str]:
    whole, sums = _figures(report.totals), report.reconciliation
    if sum(whole[:4]) != report.totals.tokens.total:
        yield "the token types do not add up to the total"
    others = [report.other_sessions.usage] if report.other_sessions else []
    breakdowns = {
        "days": [row.usage for row in report.days],
        "projects": [row.usage for row in report.projects],
        "models": [row.usage for row in report.models],
        "sessions": [row.usage for row in report.sessions] + others,
    }
    for name in ("sources", "branches", "project_branches", "people"):
        if rows := getattr(report, name):
            breakdowns[name.replace("_", " ")] = [row.usage for row in rows]
    for name, usages in breakdowns.items():
        if _figures(*usages) != whole:
            yield f"the {name} do not add up to the totals"
    if _figures(report.totals, sums.copies, sums.rollups) != _figures(sums.logged):
        yield "the reconciliation does not add up"
    if (bill := report.statement) and sum(line.amount for line in bill.lines) != bill.total:
        yield "the statement's lines do not add up to its total"
    if bill:
        from babel.localedata import exists

        if report.work is None and bill.time.billed_ms is not None:
            yield "the statement has no work time"
        if not exists(bill.locale):
            yield "the statement's locale is unknown"
        for line in bill.lines:
            last_digit = Decimal(1).scaleb(int(line.amount.as_tuple().exponent))
            if abs(line.quantity * line.rate - line.amount) * 2 > last_digit:
                yield "an amount of the statement is not its quantity times its rate"


def _figures(*usages: Usage) -> list[int | Decimal]:
    buckets = ("input", "output", "cache_read", "cache_write", "total")
    costs = ("total", "effective", "estimated")
    counts = [sum(getattr(usage.tokens, bucket) for usage in usages) for bucket in buckets]
    return [*counts, *(sum(getattr(usage.cost, name) for usage in usages) for name in costs)]
